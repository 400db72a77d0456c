"""Ties a Recording to its process: to steps, forks, signals and every way of ending."""

from __future__ import annotations

import atexit
import contextlib
import os
from pathlib import Path
from typing import NoReturn

import torch

from kinetrace.profiler import _optimizer_steps, _options, _ranks, _shim
from kinetrace.profiler._cycle import Cycle
from kinetrace.record import _files, _named_steps, _recorders, _signals, _torch_hooks
from kinetrace.record._recording import Recording
from kinetrace.record._run import Member, Run, say


class _Process:
    """Hooks are set once, and a forked child inherits them, so they look the recording up here."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._recording: Recording | None = None
        self._watcher: _signals.Watcher | None = None
        # Collecting a parent's recording would end its open step in the child's file.
        self._inherited: list[Recording | None] = []

    def set_hooks(self) -> None:
        _shim.load()  # Its own hook for forks has to run before ours.
        _signals.call_in_forked_child(self._after_fork)
        if self._run.options.step_on:
            _named_steps.call_before_each(self._run.options.step_on, self._step)
        else:
            _optimizer_steps.call_after_each(self._step)
        _torch_hooks.call_after_device_start(
            lambda: self._recording.note_device() if self._recording else None
        )
        _torch_hooks.call_on_process_group(
            lambda rank, size: self._recording.note_rank(rank, size) if self._recording else None,
            lambda: self._recording.describe_process_group() if self._recording else None,
        )
        _torch_hooks.call_in_data_loader_worker(
            lambda: self._recording.note_data_loader() if self._recording else None
        )
        atexit.register(self._finish)  # Threads and exit handlers outlive the script's last line.
        exit_at_once = os._exit

        def finish_and_exit(status: int) -> NoReturn:  # As multiprocessing's forked children end.
            try:
                self._finish()
            finally:
                exit_at_once(status)

        os._exit = finish_and_exit

    def start(self, is_first: bool) -> None:
        run = self._run
        if run.is_toggled:
            run.read_window()
        recording = Recording(run, is_first)
        self._watcher = _signals.Watcher(
            self._finish,
            run.options.signal,
            self._pass_signal_on if is_first else lambda: None,
            recording.tick if run.has_window else None,
        )
        recording.member.takes_signal = self._watcher.has_handlers
        self._recording = recording
        recording.start()

    def _step(self) -> None:
        if self._recording:
            self._recording.step()

    def _after_fork(self) -> None:
        self._inherited.append(self._recording)
        self._recording = None
        if self._watcher:
            self._watcher.leave_in_child()
            self._watcher = None
        _ranks.disown_process_group()
        # PyTorch's profiler stays on in the child, and cannot be stopped there.
        has_profiler = (
            torch.autograd._profiler_enabled() or torch.autograd.profiler._is_profiler_enabled
        )
        if self._run.options.no_follow or has_profiler or Cycle.running:
            return
        try:
            self.start(is_first=False)
        except (RuntimeError, ValueError, OSError) as error:
            say(f"process {os.getpid()} is not recorded: {error}")

    def _pass_signal_on(self) -> None:
        if self._run.is_toggled:
            self._run.toggle_window()
            return
        for member in self._run.members():
            if member.pid != os.getpid() and member.takes_signal and self._run.is_running(member):
                with contextlib.suppress(OSError):
                    os.kill(member.pid, self._run.options.signal)

    def _finish(self) -> bool:
        recording = self._recording
        if recording is None or recording.member.pid != os.getpid():
            return True
        if recording.is_interrupted:
            return False
        was_finished = recording.member.has_finished
        recording.finish()
        if recording.is_first and not was_finished:
            try:
                _conclude(self._run, recording)
            except OSError as error:
                say(f"the files of the run could not be sorted into ranks and helpers: {error}")
            self._run.end()
        return True


def _conclude(run: Run, first: Recording) -> None:
    """Does what killed processes could not, and says what there is to read."""
    output = Path(run.options.output)
    others = [member for member in run.members() if member.key != first.member.key]
    ended = [member for member in others if not run.is_running(member)]
    for member in ended:
        if not member.has_finished:
            _files.remove_if_without_ops(member)
    members = [first.member, *others]
    _files.set_helpers_aside(members, [first.member, *ended], output)
    paths = [Path(file) for member in members for file in member.files]
    written = sorted(path for path in paths if path.parent == output.parent) or sorted(paths)
    own = _ranks.path_for_rank(output)
    is_stale = own.is_file() and own.stat().st_mtime < run.created
    if is_stale and written:
        _files.keep_as_earlier(own, output)
    if len(written) == 1:
        say(f"wrote {written[0]}; `kinetrace report` reads it")
    elif written:
        names = ", ".join(path.name for path in written[:4]) + ", ..." * (len(written) > 4)
        is_job = any(member.rank is not None for member in members)
        advice = "" if is_job else ". They are not ranks, so report on one at a time"
        say(f"wrote {len(written)} files in {written[0].parent}: {names}{advice}")
    else:
        stale = f", and {own} is from an earlier run" if is_stale else ""
        say(f"{_why_nothing(run, first, members)}. Nothing was recorded{stale}.")


def _why_nothing(run: Run, first: Recording, members: list[Member]) -> str:
    options = run.options
    if cause := _files.why_unwritable(Path(options.output)):
        return cause
    if options.step_on and not any(member.has_stepped for member in members):
        return (
            f"no module or annotation named {options.step_on!r} was called outside a compiled graph"
        )
    if options.steps and first.step_number < options.steps[0]:
        if any(member.has_stepped for member in members[1:]):
            return f"no process reached step {options.steps[0]}"
        return f"the script ended in step {first.step_number}"
    return "no op ran in the requested period" if run.has_window else "no op was recorded"


def record_first_process(run: Run) -> None:
    options = run.options
    # Recording may begin much later, and a mistake in the options should show now.
    output = _options.checked_output(options.output)
    begins_later = run.has_window or options.steps or options.step_on
    if begins_later and (cause := _files.why_unwritable(output)):
        say(f"{cause}. The script runs anyway.")
    if options.keep_steps is None:
        _recorders.make_profile(options, 0, False, False, None)
    else:
        _recorders.make_flight_recorder(options, _ranks.path_for_rank(output), False)
    _files.clear_earlier_run(
        output,
        _ranks.path_for_rank(output),
        _ranks.from_environment(),
        run.created,
        keeps_all=options.keep_steps is not None,
    )
    process = _Process(run)
    process.set_hooks()
    run.begin()
    process.start(is_first=True)


def record_child() -> None:
    """sitecustomize.py calls this once the process has imported PyTorch."""
    process = _Process(Run.inherited())
    process.set_hooks()
    process.start(is_first=False)
