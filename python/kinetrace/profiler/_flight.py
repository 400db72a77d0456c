"""The flight recorder: always on, with the last few steps in a file of fixed size."""

from __future__ import annotations

import json
import os
import time
from pathlib import Path
from signal import Signals, valid_signals
from typing import Any

from torch.profiler import ProfilerActivity, record_function, supported_activities

from kinetrace import _engine
from kinetrace.profiler import _ranks, _shim
from kinetrace.profiler._cycle import Cycle
from kinetrace.profiler._options import Options, checked_output, native_collector
from kinetrace.profiler._shim import Channel


class FlightRecorder:
    """Keeps the last few steps. Call step() after each, as with `profile`.

    An exception that leaves its `with` block also causes a dump.

    Args:
        output: Holds the steps until stop(), and stays if the process is killed. Dumps are
            numbered: run.ktrace gives run.1.ktrace, run.2.ktrace ...
        steps: How many whole steps are kept, besides the one that is running.
        slower_than: Dump after any step but the first that took more seconds than this.
        most_slow_dumps: The maximum number of dumps that slow steps may cause.
        signal: Dump on this signal, even while Python hangs.
        memory_mb: The buffer's size. If the steps need more, their oldest records are dropped, and
            `health` counts them.
        device_collector: "native" or the path of a collector, to keep GPU events too.
    """

    __module__ = "kinetrace.profiler"

    def __init__(
        self,
        output: str | os.PathLike[str],
        *,
        steps: int = 3,
        slower_than: float | None = None,
        most_slow_dumps: int = 5,
        signal: int | None = None,
        memory_mb: float = 64,
        record_shapes: bool = False,
        profile_memory: bool = False,
        with_stack: bool = False,
        with_modules: bool = False,
        device_collector: str | os.PathLike[str] | None = None,
    ) -> None:
        for name, value in (
            ("steps", steps),
            ("memory_mb", memory_mb),
            ("slower_than", slower_than),
        ):
            if value is not None and not 0 < value < 2**31:
                raise ValueError(f"{name} must be a number above 0, not {value}.")
        uncatchable = {one for one in Signals if one.name in ("SIGKILL", "SIGSTOP")}
        if signal is not None and signal not in valid_signals() - uncatchable:
            raise ValueError(f"the signal {signal!r} cannot be caught. Use signal.SIGUSR2.")
        if device_collector == "torch":
            raise ValueError(
                "PyTorch's collector delivers its events only when it stops, so a flight recorder "
                'cannot use it. Pass device_collector="native".'
            )
        activities = supported_activities() if device_collector else {ProfilerActivity.CPU}
        self._output = checked_output(output)
        self._options = Options(
            frozenset(activities),
            native=native_collector(device_collector, dict.fromkeys(activities)),
            record_shapes=record_shapes,
            profile_memory=profile_memory,
            with_stack=with_stack,
            with_modules=with_modules,
        )
        self._kept = {
            "kept_steps": steps,
            "kept_bytes": int(memory_mb * 1e6),
            "dump_signal": int(signal or 0),
        }
        self._slower_than = slower_than
        self._slow_dumps_left = most_slow_dumps
        self._cycle: Cycle | None = None
        self._step_region: Any = None
        self.step_num = 0

    def __enter__(self) -> FlightRecorder:
        self.start()
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if isinstance(error, Exception | KeyboardInterrupt) and self._is_running():
            self.dump()
        self.stop()

    def start(self) -> None:
        if _shim.load() is None:
            raise RuntimeError(
                "the flight recorder needs kinetrace's own recorder. "
                "`python -m kinetrace.profiler build` says what is missing."
            )
        cycle = Cycle(self._options, self)
        metadata = {"flight_recorder": json.dumps({"steps": self._kept["kept_steps"]})}
        cycle.start(_ranks.path_for_rank(self._output), metadata, False, **self._kept)
        self._cycle = cycle
        self._begin_step()

    def step(self) -> None:
        if not self._is_running():
            return
        self._step_region.__exit__(None, None, None)
        seconds = time.perf_counter() - self._step_start
        _engine.begin_step(Channel.TIMELINE)
        # The first step warms up, and is always slow.
        is_slow = (
            self._slower_than is not None and seconds > self._slower_than and self.step_num > 0
        )
        if is_slow and self._slow_dumps_left > 0:
            self._slow_dumps_left -= 1
            self.dump()
        self.step_num += 1
        self._begin_step()

    def dump(self) -> Path | None:
        """Writes the kept steps, and keeps recording. None if the file could not be written."""
        if not self._is_running():
            raise RuntimeError("the flight recorder is not running. Dump before it stops.")
        path = _engine.dump_steps(Channel.TIMELINE)
        return None if path is None else Path(os.fsdecode(path))

    def stop(self) -> None:
        """Discards the kept steps and removes the `output` file. Dumps stay."""
        if self._cycle and self._is_running():
            self._cycle.check_thread()
            self._step_region.__exit__(None, None, None)
            self._cycle.stop()

    def _update_ring(self) -> None:
        """Puts the newest records into the file. It uses up one of the kept steps."""
        _engine.begin_step(Channel.TIMELINE)

    def _is_running(self) -> bool:
        return self._cycle is not None and Cycle.running is self._cycle

    def _begin_step(self) -> None:
        if self._cycle:
            self._cycle.step()
        self._step_start = time.perf_counter()
        self._step_region = record_function(f"ProfilerStep#{self.step_num}").__enter__()
