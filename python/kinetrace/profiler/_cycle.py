"""One period of recording on the timeline's channel."""

from __future__ import annotations

import atexit
import contextlib
import json
import os
import platform
import threading
import warnings
import weakref
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, ClassVar

import torch
from torch.autograd import profiler as autograd_profiler
from torch.profiler import ProfilerActivity

from kinetrace import _engine
from kinetrace._errors import TraceError
from kinetrace.profiler import _forks, _frames, _own_cost, _ranks, _shim
from kinetrace.profiler._native_collector import NativeCollector
from kinetrace.profiler._options import Options
from kinetrace.profiler._shim import Channel, Want
from kinetrace.profiler._torch_collector import TorchCollector


def check_no_other_profiler() -> None:
    if Cycle.running and Cycle.running.owner() is None:  # As when a notebook's cell runs again.
        Cycle.running.stop()
    if (
        Cycle.running
        or torch.autograd._profiler_enabled()
        or autograd_profiler._is_profiler_enabled
    ):
        other = "another kinetrace profiler" if Cycle.running else "PyTorch's profiler"
        raise RuntimeError(
            f"kinetrace cannot start: {other} is recording in this process. Stop that one first."
        )


class Cycle:
    """Making one is the warm-up. A file that fails is no error: the recorder has said so."""

    running: ClassVar[Cycle | None] = None

    def __init__(self, options: Options, owner: object) -> None:
        check_no_other_profiler()
        self.owner = weakref.ref(owner)
        self._options = options
        self._shim = _shim.load()
        if options.with_flops and self._shim is None:
            raise ValueError(
                "with_flops needs kinetrace's own recorder. "
                "`python -m kinetrace.profiler build` says what is missing."
            )
        self._hook: _engine.FrameHook | None = None
        self._has_frames = bool(self._shim and (options.with_stack or options.with_modules))
        if self._has_frames:
            _frames.check_hook_is_free()
        needs_torch = options.torch_collector is not None or self._shim is None
        self._cost = self._measure_cost(needs_torch)
        self._native = NativeCollector(options.native) if options.native else None
        if self._native:
            self._native.warn_of_failure("Only the CPU is recorded.")
        self._torch = TorchCollector(options, self._shim is None) if needs_torch else None
        self._knows_process_group = False
        self.first_byte = 0
        self.failure: str | None = None

    def start(
        self, path: Path, metadata: Mapping[str, str], appends: bool = False, **kept: int
    ) -> None:
        check_no_other_profiler()
        self.path = path
        self._forgets_at_stop = bool(kept)
        with contextlib.suppress(OSError):  # Opening the file says what is wrong.
            path.parent.mkdir(parents=True, exist_ok=True)
            self.first_byte = path.stat().st_size if appends else 0
        if self._torch:
            self._torch.start()
        self.failure = _engine.start_recording(
            Channel.TIMELINE, os.fsencode(path), appends, False, **kept
        )
        self.has_file = self.failure is None
        Cycle.running = self
        self._thread = threading.current_thread()
        if self._torch:
            _engine.expect_collector()
        if self._native:
            self._native.keep()
        facts = {"host_name": platform.node(), "torch_version": torch.__version__}
        described = {key: json.dumps(text) for key, text in facts.items()}
        if self._cost:
            described["recorder_cost"] = json.dumps(self._cost)
        for key, value in {**described, **self._options.metadata(), **metadata}.items():
            self.add_metadata(key, value)
        self._has_own_job_info = "distributedInfo" in metadata
        self._describe_job()
        self._first_op = self._ops_so_far()
        self._record_host(True)

    def is_nearly_full(self, steps_in_cycle: int) -> bool:
        """Whether PyTorch's collector needs a stop after the next step, with that many done."""
        ops = self._ops_so_far() - self._first_op
        return self._torch is not None and self._torch.is_nearly_full(steps_in_cycle, ops)

    @property
    def has_torch_collector(self) -> bool:
        return self._torch is not None

    def add_metadata(self, key: str, value: str) -> None:
        if Cycle.running is self:
            _engine.add_metadata(Channel.TIMELINE, key, value)

    def step(self) -> None:
        """The process group may have come up since the start, and may be gone by the stop."""
        if self._torch:
            self._torch.step()
        if not self._knows_process_group and _ranks.is_distributed():
            self._describe_job()

    def toggle(self, enable: bool, activities: Iterable[Any]) -> None:
        activities = list(activities)
        if self._torch:
            self._torch.toggle(enable, activities)
        if self._native and any(one != ProfilerActivity.CPU for one in activities):
            self._native.toggle(enable)
        if ProfilerActivity.CPU in activities:
            self._record_host(enable)

    def check_thread(self) -> None:
        """PyTorch keeps a profiler's state in the thread that started it."""
        if self._thread is not threading.current_thread() and self._thread.is_alive():
            raise RuntimeError(
                f"the recording was started on the thread {self._thread.name}, and only that one "
                "can stop it."
            )

    def stop(self) -> None:
        if Cycle.running is not self:
            return
        try:
            self._record_host(False)
            self.step()
            if self._native:
                self._native.stop(waits=not self._forgets_at_stop)  # The GPU may hang.
            if self._torch:
                self._torch.stop()
        finally:
            Cycle.running = None
            self.failure = _engine.stop_recording(Channel.TIMELINE) or self.failure
        if self._torch and not self.failure:
            try:
                self._torch.add_to(self.path, self.first_byte)
            except (OSError, TraceError) as error:
                message = f"kinetrace: what PyTorch's collector recorded is lost. {error}"
                warnings.warn(message, RuntimeWarning, stacklevel=2)
        self._torch = None

    def discard(self) -> None:
        """Ends a warm-up. PyTorch's collector lets go of the device only at a stop."""
        if self._native:
            self._native.stop()
        if self._torch and not torch.autograd._profiler_enabled():
            self._torch.start()
            self._torch.stop()

    def _ops_so_far(self) -> int:
        return self._shim.ops_so_far() if self._shim else 0

    def _measure_cost(self, is_beside_pytorch: bool) -> dict[str, int]:
        options = self._options
        if self._shim is None or not options.has_host:
            return {}
        wanted = self._detail() | (Want.SHAPES if options.has_observer else Want.NOTHING)
        cost = _own_cost.cost_per_event(self._shim, wanted, options.with_stack)
        return cost and {**cost, "beside_pytorch": is_beside_pytorch}

    def _describe_job(self) -> None:
        self._knows_process_group = _ranks.is_distributed()
        if not self._has_own_job_info and (info := _ranks.distributed_info()):
            self.add_metadata("distributedInfo", info)

    def _record_host(self, is_on: bool) -> None:
        is_on = is_on and self._options.has_host and self.has_file
        if self._hook:
            _frames.stop(self._hook)
            self._hook = None
        if self._shim:
            self._shim.want(Channel.TIMELINE, self._wants() if is_on else Want.NOTHING)
        if not self._torch:
            autograd_profiler._set_is_profiler_enabled(is_on)  # Inductor asks before it records.
        if is_on and self._has_frames:
            self._hook = _frames.start(self._options.with_stack)

    def _detail(self) -> Want:
        options = self._options
        wanted = Want.TIMELINE
        if options.record_shapes or options.with_flops:
            wanted |= Want.SHAPES
        if options.with_flops:
            wanted |= Want.FLOPS
        return wanted

    def _wants(self) -> Want:
        options = self._options
        wanted = self._detail()
        if self._native:
            wanted |= Want.OP_STACK
        # A thread has one profiler state, and PyTorch's collector needs it for itself.
        if not self._torch:
            wanted |= Want.PROFILER_STATE | (
                Want.MEMORY if options.profile_memory else Want.NOTHING
            )
        return wanted


def _forget_in_child() -> None:
    cycle, Cycle.running = Cycle.running, None
    if cycle and cycle._hook:
        _frames.stop(cycle._hook)
    if cycle and not cycle._torch:
        autograd_profiler._set_is_profiler_enabled(False)


@atexit.register
def _stop_at_exit() -> None:
    if Cycle.running:
        Cycle.running.stop()


_forks.call_in_child(_forget_in_child)
