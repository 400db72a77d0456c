"""What to record."""

from __future__ import annotations

import dataclasses
import json
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from torch.profiler import ProfilerActivity, supported_activities

# The keys of the exported file itself.
_RESERVED_KEYS = (
    "traceEvents",
    "schemaVersion",
    "displayTimeUnit",
    "baseTimeNanoseconds",
    "kinetrace",
)

# Kineto's names, by which `activities` is narrowed, in the order of KtKind.
_KINDS = (
    ["CONCURRENT_KERNEL"],
    ["GPU_MEMCPY"],
    ["GPU_MEMSET"],
    ["CUDA_RUNTIME", "XPU_RUNTIME", "PRIVATEUSE1_RUNTIME"],
    ["CUDA_DRIVER", "XPU_DRIVER", "PRIVATEUSE1_DRIVER"],
    ["CUDA_SYNC", "XPU_SYNC", "PRIVATEUSE1_SYNC"],
    ["COLLECTIVE_COMM"],
    ["OVERHEAD"],
)
_KIND_BITS = {name: 1 << kind for kind, names in enumerate(_KINDS) for name in names} | {
    "EXTERNAL_CORRELATION": 0  # It is always on.
}


@dataclasses.dataclass(frozen=True)
class Native:
    activity: Any  # None if no device is named.
    library: Path | None  # None for our own.
    kinds: int


@dataclasses.dataclass(frozen=True)
class Options:
    activities: frozenset[Any] = frozenset([ProfilerActivity.CPU])
    record_shapes: bool = False
    profile_memory: bool = False
    with_stack: bool = False
    with_flops: bool = False
    with_modules: bool = False
    has_observer: bool = False
    native: Native | None = None
    # What else PyTorch's collector is given. With both, it runs only if the native one cannot.
    torch_collector: dict[str, Any] | None = None

    @property
    def has_host(self) -> bool:
        return ProfilerActivity.CPU in self.activities

    def metadata(self) -> dict[str, str]:
        flags = ("record_shapes", "profile_memory", "with_stack", "with_flops", "with_modules")
        return {flag: "1" for flag in flags if getattr(self, flag)}


def parse_activities(activities: Iterable[Any] | None) -> dict[Any, list[str] | None]:
    """Each activity, with the kinds of event that it is narrowed to."""
    parsed: dict[Any, list[str] | None] = {}
    for item in supported_activities() if activities is None else activities:
        for activity, kinds in item.items() if isinstance(item, dict) else [(item, None)]:
            if not isinstance(activity, ProfilerActivity):
                raise TypeError(f"{activity!r:.80} in activities is not a ProfilerActivity.")
            if activity == ProfilerActivity.CPU and kinds is not None:
                raise ValueError("kinetrace cannot filter ProfilerActivity.CPU; pass it alone.")
            parsed[activity] = kinds
    return parsed


def native_collector(choice: Any, activities: dict[Any, list[str] | None]) -> Native | None:
    """What `device_collector` asks for, unless that is PyTorch's collector alone."""
    if choice is None or choice == "torch":
        return None
    if not isinstance(choice, str | os.PathLike) or (
        isinstance(choice, str) and choice != "native" and "/" not in choice and "." not in choice
    ):
        raise ValueError(
            f'device_collector must be "torch", "native" or a library path, not {choice!r:.80}.'
        )
    devices = [activity for activity in activities if activity != ProfilerActivity.CPU]
    if len(devices) > 1:
        raise ValueError(
            'a native collector records one kind of device. Name one in activities, or use "torch".'
        )
    activity = devices[0] if devices else None
    names = activities.get(activity)
    if names is None:
        # PTI's driver view has every poll of Level Zero, and hides who launched a kernel.
        has_driver = activity != ProfilerActivity.XPU
        names = [name for name in _KIND_BITS if has_driver or not name.endswith("_DRIVER")]
    kinds = 0
    for name in names:
        if name not in _KIND_BITS:
            raise ValueError(
                f"a native collector records {', '.join(_KIND_BITS)}; not {name!r:.80}."
            )
        kinds |= _KIND_BITS[name]
    library = None if choice == "native" else Path(choice).expanduser().absolute()
    return Native(activity, library, kinds)


def check_experimental_config(config: Any, has_collector: bool) -> None:
    """Its fields cannot be read by name, so each that we honour is found by setting it."""
    honoured = ["verbose", "profile_all_threads"]  # We always keep stacks and see every thread.
    if has_collector:
        honoured.append("enable_cuda_sync_events")
    kind = type(config)
    allowed = [kind(**{name: True}).__getstate__() for name in honoured] + [kind().__getstate__()]
    for value, *choices in zip(config.__getstate__(), *allowed, strict=True):
        if value not in choices:
            raise ValueError(
                f"of experimental_config, kinetrace honours only {', '.join(honoured)}. "
                "Leave the rest out, or use torch.profiler for this run."
            )


def checked_output(path: str | os.PathLike[str]) -> Path:
    """Absolute, as the program may change its folder before the recording starts."""
    if Path(path).suffix in (".gz", ".zst", ".json"):
        raise ValueError(
            f"{path}: a recording is neither JSON nor compressed. Name it NAME.ktrace; "
            "export_chrome_trace writes JSON."
        )
    return Path(path).expanduser().absolute()


def checked_metadata(key: str, value: str) -> tuple[str, str]:
    """The key, and the value as JSON that every reader takes."""
    if key in _RESERVED_KEYS:
        raise ValueError(
            f"the metadata key {key!r} is reserved by the trace format. Choose another."
        )
    try:
        # JSON has no inf or nan, though Python writes them.
        parsed = json.loads(value, parse_constant=str)
        text = json.dumps(parsed, allow_nan=False, ensure_ascii=False)
    except ValueError as error:
        raise ValueError(
            f"the metadata {key!r} is not JSON ({error}). For plain text, use add_metadata."
        ) from None
    return key.encode(errors="replace").decode(), text.encode(errors="replace").decode()
