"""Spans as objects, with the attributes of PyTorch's FunctionEvent."""

from __future__ import annotations

import bisect
import enum
import itertools
import json
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, overload

from kinetrace import _engine

_NS_PER_US = 1000


class DeviceType(enum.Enum):
    """PyTorch's names and numbers. A member equals its namesake in torch.autograd.DeviceType."""

    __module__ = "kinetrace"

    CPU = 0
    CUDA = 1
    XPU = 12
    MTIA = 19
    PrivateUse1 = 20

    def __eq__(self, other: object) -> bool:
        return type(other).__name__ == "DeviceType" and getattr(other, "name", None) == self.name

    def __hash__(self) -> int:
        return hash(self.value)

    def __int__(self) -> int:
        return int(self.value)


_DEVICE_TYPES: dict[str | None, DeviceType] = {
    "cuda": DeviceType.CUDA,
    "rocm": DeviceType.CUDA,  # As PyTorch has it.
    "xpu": DeviceType.XPU,
    "mtia": DeviceType.MTIA,
    "privateuse1": DeviceType.PrivateUse1,
}


class Interval(NamedTuple):
    """Microseconds since the first event of the rank began."""

    start: float
    end: float

    def elapsed_us(self) -> float:
        return round(self.end - self.start, 3)


class Kernel(NamedTuple):
    """A kernel, copy or memset. Its duration is in microseconds."""

    name: str
    device: int | None
    duration: float


class Event:
    """One event. It reads from the trace's memory, and keeps that alive."""

    __module__ = "kinetrace"
    __slots__ = ("_id", "_spans")

    def __init__(self, spans: _engine.Spans, id: int) -> None:
        self._spans = spans
        self._id = id

    @property
    def id(self) -> int:
        """With `rank`, its key in the tables."""
        return self._id

    @property
    def rank(self) -> int:
        return self._spans.rank()

    @property
    def name(self) -> str:
        return self._spans.name(self._id)

    key = name

    @property
    def is_user_annotation(self) -> bool:
        return self.category in ("user_annotation", "gpu_user_annotation")

    @property
    def category(self) -> str | None:
        """`cpu_op`, `user_annotation`, `cuda_runtime`, `kernel` ..."""
        return self._spans.category(self._id) or None

    @property
    def args(self) -> dict[str, Any]:
        """A new dict of all that the file holds on it."""
        args: dict[str, Any] = json.loads(self._spans.args(self._id))
        return args

    @property
    def start_ns(self) -> int | None:
        return self._spans.start(self._id)

    @property
    def duration_ns(self) -> int | None:
        return self._spans.duration(self._id)

    @property
    def time_range(self) -> Interval | None:
        """None if its times cannot be right."""
        start, duration = self.start_ns, self.duration_ns
        if start is None or duration is None:
            return None
        start -= self._spans.first_start()
        return Interval(start / _NS_PER_US, (start + duration) / _NS_PER_US)

    @property
    def thread(self) -> int | None:
        """The operating system's id of the thread; on a GPU, the stream."""
        return self._spans.tid(self._id)

    @property
    def device_type(self) -> DeviceType | None:
        """None on a device whose back end the trace does not tell."""
        return _DEVICE_TYPES.get(self._spans.backend()) if self._is_on_device else DeviceType.CPU

    @property
    def device_index(self) -> int | None:
        """The `device` of the tables; None on the CPU."""
        return self._spans.device(self._id) if self._is_on_device else None

    @property
    def flow_id(self) -> int:
        """The flow that starts or ends here; 0 if none does."""
        return self._spans.flow_id(self._id)

    @property
    def flow_type(self) -> int:
        """0: no flow. 1: forward to backward. 2: launch to kernel."""
        return self._spans.flow_type(self._id)

    @property
    def flow_start(self) -> bool:
        return self._spans.flow_start(self._id)

    @property
    def cpu_parent(self) -> Event | None:
        parent = self._spans.parent(self._id)
        return None if parent is None else self._relative(parent)

    @property
    def cpu_children(self) -> list[Event]:
        return [self._relative(child) for child in self._spans.children(self._id)]

    parent = cpu_parent
    children = cpu_children

    @property
    def kernels(self) -> list[Kernel]:
        """The kernels that this op owns, or that this call launched and no op owns."""
        spans = self._spans
        return [
            Kernel(spans.name(work), spans.device(work), (spans.duration(work) or 0) / _NS_PER_US)
            for work in spans.work(self._id)
        ]

    @property
    def structured_input_shapes(self) -> list[Any]:
        """The shape of each input; for a list of tensors, a list of shapes."""
        return self._list_arg("Input Dims", "Input dims")

    @property
    def input_shapes(self) -> list[list[int]]:
        """The same with `[]` for a list of tensors. Empty without `record_shapes=True`."""
        return without_tensor_lists(self.structured_input_shapes)

    @property
    def input_dtypes(self) -> list[str]:
        return self._list_arg("Input type")

    @property
    def structured_input_strides(self) -> list[Any]:
        return self._list_arg("Input Strides")

    @property
    def concrete_inputs(self) -> list[str]:
        """The value of each input that is a number or a list of them, as text; else `""`."""
        return self._list_arg("Concrete Inputs")

    @property
    def sequence_nr(self) -> int:
        """What pairs an op with its backward function; -1, as in PyTorch, if it has none."""
        number = self.args.get("Sequence number")
        return number if isinstance(number, int) else -1

    @property
    def fwd_thread(self) -> int | None:
        """For a backward function, PyTorch's number of the thread that ran the forward op."""
        thread: int | None = self.args.get("Fwd thread id")
        return thread

    @property
    def flops(self) -> int:
        """What kinetrace.profiler estimated under `with_flops=True`; else 0, as in PyTorch."""
        flops: int = self.args.get("Flops", 0)
        return flops

    @property
    def cpu_time_total(self) -> float | None:
        """Microseconds, as are the three below."""
        return 0.0 if self._is_on_device else _microseconds(self.duration_ns)

    @property
    def self_cpu_time_total(self) -> float | None:
        if self._is_on_device or self.category == "Trace":  # That covers the whole recording.
            return 0.0
        return _microseconds(self._spans.self_time(self._id))

    @property
    def device_time_total(self) -> float | None:
        """On the CPU, the time of its `kernels` and its descendants'. On a GPU, its duration."""
        on_host = self._spans.total_device_time
        return _microseconds(self.duration_ns if self._is_on_device else on_host(self._id))

    @property
    def self_device_time_total(self) -> float | None:
        on_host = self._spans.own_device_time
        return _microseconds(self.duration_ns if self._is_on_device else on_host(self._id))

    cpu_time = cpu_time_total
    device_time = device_time_total

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Event) and (self._spans, self._id) == (other._spans, other._id)

    def __hash__(self) -> int:
        return hash((self._spans, self._id))

    def __repr__(self) -> str:
        return (
            f"<kinetrace.Event id={self._id} name={self.name!r} category={self.category!r} "
            f"duration_ns={self.duration_ns}>"
        )

    @property
    def _is_on_device(self) -> bool:
        return self._spans.side(self._id) == "device"

    def _relative(self, id: int) -> Event:
        return Event(self._spans, id)

    def _list_arg(self, *spellings: str) -> list[Any]:
        args = self.args
        return next((args[key] for key in spellings if isinstance(args.get(key), list)), [])


class Events(Sequence[Event]):
    """A lazy sequence: an Event is made when it is asked for, and a slice is lazy too."""

    __module__ = "kinetrace"

    def __init__(self, ranks: list[_engine.Spans], positions: Sequence[int] | None = None) -> None:
        self._ranks = ranks
        self._firsts = [0, *itertools.accumulate(map(len, ranks))]
        self._positions = range(self._firsts[-1]) if positions is None else positions

    def __len__(self) -> int:
        return len(self._positions)

    @overload
    def __getitem__(self, index: int) -> Event: ...
    @overload
    def __getitem__(self, index: slice) -> Events: ...
    def __getitem__(self, index: int | slice) -> Event | Events:
        if isinstance(index, slice):
            return Events(self._ranks, self._positions[index])
        try:
            return self._event_at(self._positions[index])
        except IndexError:
            raise IndexError(f"there is no event {index} among {len(self):,}") from None

    def __iter__(self) -> Iterator[Event]:
        return map(self._event_at, self._positions)

    def __repr__(self) -> str:
        return f"<kinetrace.Events, {len(self):,} of them>"

    def _event_at(self, position: int) -> Event:
        rank = bisect.bisect_right(self._firsts, position) - 1
        return Event(self._ranks[rank], position - self._firsts[rank])


def without_tensor_lists(shapes: list[Any]) -> list[list[int]]:
    return [one if isinstance(one, list) and list not in map(type, one) else [] for one in shapes]


def _microseconds(time_ns: int | None) -> float | None:
    return None if time_ns is None else time_ns / _NS_PER_US
