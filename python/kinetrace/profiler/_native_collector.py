"""A collector behind kinetrace_collector.h: ours for CUDA or XPU, or a vendor's library."""

from __future__ import annotations

import atexit
import contextlib
import json
import os
import uuid
import warnings
from typing import Any, ClassVar

import torch
from torch.profiler import ProfilerActivity

from kinetrace import _engine
from kinetrace.profiler import _build
from kinetrace.profiler._options import Native
from kinetrace.profiler._shim import Channel


class NativeCollector:
    """Making one begins its warm-up. What fails gives a warning, and the CPU is still recorded."""

    _running: ClassVar[NativeCollector | None] = None  # The engine runs one at a time.

    def __init__(self, native: Native) -> None:
        self._native = native
        self._devices: Any = {
            ProfilerActivity.CUDA: torch.cuda,
            ProfilerActivity.XPU: torch.xpu,
        }.get(native.activity)
        self.failure = self._start()

    def keep(self) -> None:
        """Ends the warm-up, once the recording has started."""
        if NativeCollector._running is not self and not self.failure:
            self.failure = self._start()
            self.warn_of_failure("Only the CPU is recorded.")
        if self.failure:
            _engine.note_collector_failure()
        _engine.keep_collected()

    def toggle(self, enable: bool) -> None:
        if not enable:
            self.stop()
        elif NativeCollector._running is not self and not self.failure:
            self.keep()

    def stop(self, waits: bool = True) -> None:
        """With `waits` off, a GPU that hangs cannot block it; unfinished kernels have no times."""
        if NativeCollector._running is not self:
            return
        NativeCollector._running = None
        # A device that has failed raises here, and again at the program's own next call.
        with contextlib.suppress(RuntimeError):
            if waits:
                self._wait_for_devices()
        self.failure = _engine.stop_collector()
        self.warn_of_failure("Some kernels may be missing.")
        with contextlib.suppress(RuntimeError):
            self._describe_devices()

    def warn_of_failure(self, consequence: str) -> None:
        if self.failure:
            cause = self.failure.removesuffix(".") + "."
            message = f"kinetrace: the device collector failed: {cause} {consequence}"
            warnings.warn(message, RuntimeWarning, stacklevel=2)

    def _start(self) -> str | None:
        try:
            if not self._native.library and (obstacle := self._why_no_device()):
                return obstacle
            library = self._native.library or _library_for(self._native.activity)
            uuids = self._uuids()
        except (_build.BuildError, RuntimeError) as error:
            return str(error)
        failure = _engine.start_collector(os.fsencode(library), self._native.kinds, uuids)
        NativeCollector._running = None if failure else self
        return failure

    def _why_no_device(self) -> str | None:
        """A vendor's library can crash without one."""
        if self._devices is None:
            return None
        if self._devices._is_in_bad_fork():
            return (
                "this process was forked from one that had used the GPU. "
                'Start it with the "spawn" method.'
            )
        # Unlike is_available(), this leaves CUDA unstarted, so the program can still fork.
        if self._devices.device_count() == 0:
            return "PyTorch finds no such device or driver here."
        return None

    def _uuids(self) -> list[bytes]:
        if self._devices is not torch.xpu:
            return []
        devices = map(torch.xpu.get_device_properties, range(torch.xpu.device_count()))
        return [uuid.UUID(str(one.uuid)).bytes for one in devices if hasattr(one, "uuid")]

    def _wait_for_devices(self) -> None:
        devices = self._devices
        if devices is None or not devices.is_initialized():
            return
        for index in range(devices.device_count()):
            # Waiting for an unused GPU would take memory on it.
            if devices is not torch.cuda or torch._C._cuda_hasPrimaryContext(index):
                devices.synchronize(index)

    def _describe_devices(self) -> None:
        devices = self._devices
        if devices is None or not devices.is_initialized():
            return
        listed = [
            {"id": index, **_properties(devices.get_device_properties(index))}
            for index in range(devices.device_count())
        ]
        _engine.add_metadata(Channel.TIMELINE, "deviceProperties", json.dumps(listed))


def _properties(device: Any) -> dict[str, Any]:
    keys = {
        "name": "name",
        "total_memory": "totalGlobalMem",
        "major": "computeMajor",
        "minor": "computeMinor",
        "multi_processor_count": "numSms",
        "warp_size": "warpSize",
    }
    return {key: getattr(device, name) for name, key in keys.items() if hasattr(device, name)}


def _library_for(activity: Any) -> os.PathLike[str]:
    if activity == ProfilerActivity.XPU:
        return _build.built_pti_collector()
    if activity == ProfilerActivity.CUDA and not torch.version.hip:
        return _build.built_cupti_collector()
    raise _build.BuildError(
        'kinetrace has collectors of its own for NVIDIA and Intel GPUs, and "activities" names '
        'neither. Pass device_collector="torch", or the path of a collector.'
    )


# A profiler that is left in its warm-up is never stopped.
atexit.register(_engine.stop_collector)
