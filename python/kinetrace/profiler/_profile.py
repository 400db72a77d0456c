"""`profile`: a schedule that starts and stops cycles, and the results of the last."""

from __future__ import annotations

import contextlib
import json
import os
import platform
import shutil
import tempfile
import time
import uuid
import warnings
import weakref
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from torch.profiler import ProfilerAction, ProfilerActivity, record_function

from kinetrace._errors import TraceError
from kinetrace.profiler import _options, _ranks, _shim
from kinetrace.profiler._cycle import Cycle
from kinetrace.profiler._event_list import ProfilerEvents
from kinetrace.profiler._observer import ExecutionTraceObserver
from kinetrace.profiler._results import Results

_RECORDING = (ProfilerAction.RECORD, ProfilerAction.RECORD_AND_SAVE)
_STACK_METRICS = {
    "self_cpu_time_total": "self_cpu_time_total",
    **{
        f"self_{device}_time_total": "self_device_time_total"
        for device in ("device", "cuda", "xpu")
    },
}


class profile:
    """Takes the arguments of torch.profiler.profile, and two more.

    Args:
        output: Record to this .ktrace file, which keeps every cycle and survives a crash. Each rank
            of a job adds its number to the name. By default a temporary file is used.
        device_collector: What records kernels: "torch" for PyTorch's collector, "native" for
            kinetrace's own, or the path of a library with kinetrace_collector.h's interface.
    """

    __module__ = "kinetrace.profiler"

    def __init__(
        self,
        *,
        activities: Iterable[Any] | None = None,
        schedule: Callable[[int], Any] | None = None,
        on_trace_ready: Callable[[Any], object] | None = None,
        record_shapes: bool = False,
        profile_memory: bool = False,
        with_stack: bool = False,
        with_flops: bool = False,
        with_modules: bool = False,
        experimental_config: Any = None,
        execution_trace_observer: Any = None,
        acc_events: bool = False,
        use_cuda: bool | None = None,
        custom_trace_id_callback: Callable[[], str] | None = None,
        post_processing_timeout_s: float | None = None,
        output: str | os.PathLike[str] | None = None,
        device_collector: str | os.PathLike[str] | None = None,
    ) -> None:
        narrowed = _options.parse_activities(activities)
        if use_cuda is not None:
            warnings.warn("use_cuda is deprecated; use activities.", FutureWarning, stacklevel=2)
            narrowed.pop(ProfilerActivity.CUDA, None)
            narrowed.update({ProfilerActivity.CUDA: None} if use_cuda else {})
        if not narrowed:
            raise ValueError("activities is empty. Name at least ProfilerActivity.CPU.")
        if ProfilerActivity.CPU not in narrowed and (with_stack or with_modules or with_flops):
            raise ValueError("stacks, modules and FLOPs need ProfilerActivity.CPU in activities.")
        native = _options.native_collector(device_collector, narrowed)
        has_collector = device_collector is not None or set(narrowed) != {ProfilerActivity.CPU}
        if experimental_config is not None:
            _options.check_experimental_config(experimental_config, has_collector)
        collector = {
            "activities": [
                one if kinds is None else {one: kinds} for one, kinds in narrowed.items()
            ],
            "experimental_config": experimental_config,
            "post_processing_timeout_s": post_processing_timeout_s,  # Ours has no such work.
        }

        self.execution_trace_observer = (
            execution_trace_observer or ExecutionTraceObserver.build_execution_trace_obs_from_env()
        )
        self._options = _options.Options(
            frozenset(narrowed),
            record_shapes,
            profile_memory,
            with_stack,
            with_flops,
            with_modules,
            self.execution_trace_observer is not None,
            native,
            {key: value for key, value in collector.items() if value is not None}
            if has_collector and device_collector in (None, "torch")
            else None,
        )
        self.activities = set(narrowed)
        self.record_shapes, self.profile_memory = record_shapes, profile_memory
        self.with_stack, self.with_flops, self.with_modules = with_stack, with_flops, with_modules
        self.acc_events = acc_events
        self.on_trace_ready = on_trace_ready
        self.custom_trace_id_callback = custom_trace_id_callback
        self.record_steps = schedule is not None
        self.schedule = schedule or (lambda step: ProfilerAction.RECORD)
        self.step_num = 0
        self.current_action = self._action_at(0)
        self.preset_metadata: dict[str, str] = {}

        self._output = None if output is None else _options.checked_output(output)
        self._path: Path | None = None
        self._has_file = False
        self._process: int | None = None  # That has started it, and not yet stopped it.
        self._cycle: Cycle | None = None
        self._is_recording = False
        self._step_region: Any = None
        self._trace_id: str | None = None
        self._waiting_metadata: dict[str, str] = {}
        self._last_cycle: Results | None = None
        self._all_cycles: Results | None = None

    def __enter__(self) -> profile:
        self.start()
        return self

    def __exit__(self, *exception: object) -> None:
        try:
            self.stop()
        finally:
            if self.execution_trace_observer:
                self.execution_trace_observer.cleanup()

    def start(self) -> None:
        if self._process is not None:
            raise RuntimeError("this profiler has already started. Call stop() first.")
        _shim.load()  # Here, and not in the middle of a run.
        self._enter(self.current_action)
        self._process = os.getpid()
        self._begin_step()

    def stop(self) -> None:
        if self._process != os.getpid():
            return
        if self._cycle and self._is_recording:
            self._cycle.check_thread()
        self._process = None
        self._end_step()
        if self._cycle and self._is_recording:
            self._finish_cycle(self._cycle)
        self._enter(ProfilerAction.NONE)

    def step(self) -> None:
        previous = self.current_action
        self.current_action = self._action_at(self.step_num + 1)
        self.step_num += 1
        if self._process != os.getpid():
            return
        self._end_step()
        goes_on = previous == ProfilerAction.RECORD and self.current_action in _RECORDING
        if self._cycle and self._is_recording and not goes_on:
            self._finish_cycle(self._cycle)
        if self._process is None:  # on_trace_ready has stopped it.
            return
        self._enter(self.current_action)
        self._begin_step()

    def toggle_collection_dynamic(self, enable: bool, activities: Iterable[Any]) -> None:
        if self._cycle and self._is_recording:
            self._cycle.toggle(enable, activities)

    def add_metadata(self, key: str, value: str) -> None:
        self.add_metadata_json(key, json.dumps(value))

    def add_metadata_json(self, key: str, value: str) -> None:
        """Adds metadata to the cycle that is recording, or else to the next one."""
        key, value = _options.checked_metadata(key, value)
        if self._cycle and self._is_recording:
            self._cycle.add_metadata(key, value)
        else:
            self._waiting_metadata[key] = value

    def preset_metadata_json(self, key: str, value: str) -> None:
        """Adds metadata to every later cycle."""
        self.preset_metadata.update([_options.checked_metadata(key, value)])

    def set_custom_trace_id_callback(self, callback: Callable[[], str]) -> None:
        self.custom_trace_id_callback = callback

    def get_trace_id(self) -> str | None:
        return self._trace_id

    def export_chrome_trace(
        self, path: str | os.PathLike[str], use_python_export: bool = False
    ) -> None:
        """Writes the last cycle, completely or not at all. It can be called repeatedly."""
        if use_python_export:
            raise ValueError("kinetrace has one exporter. Leave use_python_export out.")
        with _warning_if_unwritten():
            self._results(self._last_cycle).write_timeline(path)

    def export_stacks(
        self, path: str | os.PathLike[str], metric: str = "self_cpu_time_total"
    ) -> None:
        if metric not in _STACK_METRICS:
            raise ValueError(f"metric must be one of {', '.join(_STACK_METRICS)}, not {metric!r}.")
        if not self.with_stack:
            raise ValueError("export_stacks() needs a recording with with_stack=True.")
        with _warning_if_unwritten():
            text = self._results(self._all_cycles).folded_stacks(_STACK_METRICS[metric])
            Path(path).write_text(text, encoding="utf-8")

    def export_memory_timeline(self, path: str, device: str | None = None) -> None:
        raise NotImplementedError(
            "kinetrace has no export_memory_timeline, which PyTorch has deprecated. With "
            "profile_memory=True, export_chrome_trace and key_averages show the allocations."
        )

    def events(self) -> ProfilerEvents:
        """An EventList in order of start time, whose events are created on demand."""
        return self._results(self._all_cycles).events()

    def key_averages(
        self,
        group_by_input_shape: bool = False,
        group_by_stack_n: int = 0,
        group_by_overload_name: bool = False,
    ) -> Any:
        """PyTorch's own EventList of FunctionEventAvg, so table() works as in PyTorch."""
        if group_by_overload_name:
            raise ValueError("kinetrace keeps no overload names in a timeline.")
        results = self._results(self._all_cycles)
        return results.key_averages(bool(group_by_input_shape), max(group_by_stack_n, 0))

    def _resume(self, path: Path, appends: bool, step: int) -> None:
        """Before start(): goes on from that step, in a file that may have been begun."""
        self._path, self._has_file, self.step_num = path, appends, step
        self.current_action = self._action_at(step)

    def _note_renamed(self, path: Path) -> None:
        """The file stays open, but is opened by name for kernels and for the next cycle."""
        self._path = path
        if self._cycle:
            self._cycle.path = path

    def _action_at(self, step: int) -> Any:
        action = self.schedule(step)
        if action not in (ProfilerAction.NONE, ProfilerAction.WARMUP, *_RECORDING):
            raise ValueError(f"the schedule gave {action!r} for step {step}, not a ProfilerAction.")
        return action

    def _enter(self, action: Any) -> None:
        if action == ProfilerAction.NONE:
            if self._cycle:
                self._cycle.discard()
            self._cycle = None
            return
        self._cycle = self._cycle or Cycle(self._options, self)
        if action in _RECORDING and not self._is_recording:
            self._start_cycle(self._cycle)

    def _start_cycle(self, cycle: Cycle) -> None:
        make_id = self.custom_trace_id_callback or (lambda: uuid.uuid4().hex.upper())
        self._trace_id = make_id()
        metadata = {
            "trace_id": json.dumps(self._trace_id),
            **self.preset_metadata,
            **self._waiting_metadata,
        }
        appends = self._has_file and (self.acc_events or self._output is not None)
        if self._path is None:
            self._path = (
                _ranks.path_for_rank(self._output) if self._output else _temporary_recording(self)
            )
        cycle.start(self._path, metadata, appends)
        self._has_file |= cycle.has_file
        self._is_recording = True
        self._waiting_metadata = {}
        if self.execution_trace_observer:
            self.execution_trace_observer.start()

    def _finish_cycle(self, cycle: Cycle) -> None:
        cycle.check_thread()
        self._cycle = None
        self._is_recording = False
        if self.execution_trace_observer:
            self.execution_trace_observer.stop()
        cycle.stop()
        failure = None if cycle.has_file else cycle.failure
        self._last_cycle = self._all_cycles = Results(
            cycle.path, cycle.first_byte, self._options, failure
        )
        if self.acc_events and self._has_file:
            self._all_cycles = Results(cycle.path, 0, self._options, None)
        if self.on_trace_ready:
            self.on_trace_ready(self)

    def _begin_step(self) -> None:
        if self._cycle and self._is_recording:
            self._cycle.step()
        if self.record_steps:
            self._step_region = record_function(f"ProfilerStep#{self.step_num}").__enter__()

    def _end_step(self) -> None:
        if self._step_region:
            self._step_region.__exit__(None, None, None)
        self._step_region = None

    def _results(self, results: Results | None) -> Results:
        if results is None or self._is_recording:
            raise RuntimeError(
                "the profiler has not finished a recording. Ask after its `with` block or in "
                "on_trace_ready, and check that its schedule reached an active step."
            )
        return results


def tensorboard_trace_handler(
    dir_name: str | os.PathLike[str],
    worker_name: str | None = None,
    use_gzip: bool = False,
    use_python_export: bool = False,
) -> Callable[[Any], None]:
    """For on_trace_ready: exports each cycle to <worker>.<time>.pt.trace.json in that folder."""
    if use_python_export:
        raise ValueError("kinetrace has one exporter. Leave use_python_export out.")

    def export(profiler: Any) -> None:
        worker = worker_name or f"{platform.node()}_{os.getpid()}"
        name = f"{worker}.{time.time_ns()}.pt.trace.json{'.gz' if use_gzip else ''}"
        with _warning_if_unwritten():
            Path(dir_name).mkdir(parents=True, exist_ok=True)
            profiler.export_chrome_trace(str(Path(dir_name, name)))

    return export


@contextlib.contextmanager
def _warning_if_unwritten() -> Iterator[None]:
    """Exports run inside training loops, which a full disk must not end."""
    try:
        yield
    except (OSError, TraceError) as error:
        warnings.warn(f"kinetrace wrote no file: {error}", RuntimeWarning, stacklevel=4)


def _temporary_recording(owner: object) -> Path:
    """It goes when `owner` does, so after a crash it is still there."""
    try:
        folder = tempfile.mkdtemp(prefix="kinetrace-")
    except OSError:
        return Path(os.environ.get("TMPDIR", "/tmp"), f"kinetrace-{uuid.uuid4().hex}.ktrace")
    process = os.getpid()

    def remove() -> None:
        if os.getpid() == process:  # A forked child has a copy of the owner.
            shutil.rmtree(folder, ignore_errors=True)

    weakref.finalize(owner, remove)
    return Path(folder, "profile.ktrace")
