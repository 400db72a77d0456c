"""PyTorch's EventList over a recording, with no object per event until one is asked for."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from torch.autograd.profiler_util import EventList, FunctionEventAvg

from kinetrace._events import Events, without_tensor_lists
from kinetrace.profiler._function_event import (
    Call,
    EventSource,
    ProfilerEvent,
    device_name,
    device_type_named,
)
from kinetrace.profiler._options import Options

_NS_PER_US = 1000


def _after_filling(name: str) -> Callable[..., Any]:
    """A method of `list`, which sees only what the list really holds."""

    def method(self: ProfilerEvents, *args: Any, **kwargs: Any) -> Any:
        for one in (self, *args):
            if isinstance(one, ProfilerEvents):
                one._fill()
        return getattr(list, name)(self, *args, **kwargs)

    return method


class ProfilerEvents(Events, EventList):  # type: ignore[misc]
    """Reading makes events one by one. A change makes them all, and then it is an ordinary list."""

    def __init__(
        self, source: EventSource | None, options: Options, ids: Sequence[int] | None = None
    ) -> None:
        EventList.__init__(self, **_table_options(options))
        self._tree_built = True
        self._source, self._options = source, options
        self._is_whole = ids is None
        if ids is None:
            ids = memoryview(source.spans.ids_by_start()).cast("I") if source else ()
        self._positions = ids
        self._is_filled = False

    def __len__(self) -> int:
        return list.__len__(self) if self._is_filled else len(self._positions)

    def __getitem__(self, index: Any) -> Any:
        if self._is_filled:
            return list.__getitem__(self, index)
        if isinstance(index, slice):
            return ProfilerEvents(self._source, self._options, self._positions[index])
        return super().__getitem__(index)

    def __iter__(self) -> Iterator[Any]:
        return list.__iter__(self) if self._is_filled else super().__iter__()

    def __radd__(self, other: object) -> Any:
        self._fill()
        return NotImplemented  # The list on the left goes on, in place if it is a `+=`.

    def __reduce__(self) -> tuple[Any, ...]:
        return EventList, (), vars(self._plain([])), iter(self)

    append, extend, insert, remove = map(_after_filling, ("append", "extend", "insert", "remove"))
    pop, clear, sort, reverse = map(_after_filling, ("pop", "clear", "sort", "reverse"))
    __setitem__, __delitem__, copy = map(_after_filling, ("__setitem__", "__delitem__", "copy"))
    __add__, __iadd__, __mul__ = map(_after_filling, ("__add__", "__iadd__", "__mul__"))
    __rmul__, __imul__, __eq__ = map(_after_filling, ("__rmul__", "__imul__", "__eq__"))
    __ne__, __lt__, __le__ = map(_after_filling, ("__ne__", "__lt__", "__le__"))
    __gt__, __ge__ = map(_after_filling, ("__gt__", "__ge__"))

    @property
    def self_cpu_time_total(self) -> Any:
        return self.key_averages().self_cpu_time_total

    def table(self, *args: Any, **kwargs: Any) -> Any:
        return self._calls().table(*args, **kwargs)

    def total_average(self) -> Any:
        return self.key_averages().total_average()

    def key_averages(
        self,
        group_by_input_shapes: bool = False,
        group_by_stack_n: int = 0,
        group_by_overload_name: bool = False,
    ) -> Any:
        if group_by_overload_name:
            raise ValueError("kinetrace keeps no overload names in a timeline.")
        grouping = bool(group_by_input_shapes), max(group_by_stack_n, 0)
        is_changed = self._is_filled or (self._source and self._source.has_renamed_events())
        if is_changed or not self._is_whole:
            return self._calls().key_averages(*grouping)
        return averages(self._source, self._options, *grouping)

    def export_stacks(self, path: str | os.PathLike[str], metric: str) -> None:
        self._calls().export_stacks(path, metric)

    def export_chrome_trace(self, path: str | os.PathLike[str]) -> None:
        """Writes a bare list of events, as PyTorch does, but escapes every name."""
        spans = [
            {
                "name": event.trace_name,
                "ph": "X",
                "ts": times.start,
                "dur": times.elapsed_us(),
                "tid": event.thread,
                "pid": "CPU functions",
                "args": {},
            }
            for event in self
            if event.trace_name is not None and (times := event.time_range)
        ]
        Path(path).write_text(json.dumps(spans), encoding="utf-8")

    def _event_at(self, position: int) -> ProfilerEvent:
        assert self._source
        return self._source.event(position)

    def _fill(self) -> None:
        if not self._is_filled:
            list.extend(self, iter(self))
            self._is_filled = True

    def _calls(self) -> Any:
        calls = (Call.of(one) if isinstance(one, ProfilerEvent) else one for one in self)
        return self._plain([call for call in calls if call is not None])

    def _plain(self, events: list[Any]) -> Any:
        plain = EventList(events, **_table_options(self._options))
        plain._tree_built = True
        return plain


def averages(
    source: EventSource | None, options: Options, by_input_shape: bool, stack_depth: int
) -> Any:
    """key_averages() of a whole recording, summed by the engine."""
    rows = source.spans.averages(by_input_shape, stack_depth) if source else []
    device = device_name(options)
    return EventList(
        [_average(row, device, by_input_shape) for row in rows], **_table_options(options)
    )


def _table_options(options: Options) -> dict[str, Any]:
    return {
        "use_device": device_name(options),
        "profile_memory": options.profile_memory,
        "with_flops": options.with_flops,
    }


def _average(row: tuple[Any, ...], device: str | None, has_shapes: bool) -> Any:
    name, is_on_device, is_annotation, dims, stack, count, flops, *totals = row
    host_time, device_time, host_memory, device_memory = totals
    average = FunctionEventAvg()
    average.key, average.count, average.flops, average.stack = name, count, flops, stack
    average.is_user_annotation = is_annotation
    average.use_device = device
    average.node_id = -1
    average.overload_name = ""
    average.input_shapes = without_tensor_lists(json.loads(dims or "[]")) if has_shapes else ""
    if is_on_device:
        average.device_type = device_type_named(device)
    average.cpu_time_total, average.self_cpu_time_total = (t / _NS_PER_US for t in host_time)
    average.device_time_total, average.self_device_time_total = (
        t / _NS_PER_US for t in device_time
    )
    average.cpu_memory_usage, average.self_cpu_memory_usage = host_memory
    average.device_memory_usage, average.self_device_memory_usage = device_memory
    return average
