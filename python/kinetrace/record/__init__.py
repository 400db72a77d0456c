"""Records a script that was not edited, and the processes that it starts."""

from __future__ import annotations

import argparse
import runpy
import sys
import types
from pathlib import Path

if sys.platform == "win32":
    raise ImportError(
        "kinetrace.record needs forks and signals, which Windows lacks. "
        "Use kinetrace.profiler.profile in the script."
    )

from kinetrace.record import _arguments, _run


def _run_script(options: argparse.Namespace) -> None:
    """As Python itself would. runpy.run_path takes __main__ away again before the exit handlers."""
    sys.argv = [options.script, *options.arguments]
    script = sys.modules["__main__"] = types.ModuleType("__main__")
    if options.is_module:
        runpy._run_module_as_main(options.script)  # type: ignore[attr-defined]
        return
    path = Path(options.script).absolute()
    sys.path[0] = str(path.resolve().parent)
    script.__file__ = str(path)
    exec(compile(path.read_bytes(), path, "exec", dont_inherit=True), vars(script))


def main() -> None:
    options = _arguments.parse(sys.argv[1:])
    _run.leave_outer_run()
    run = _run.Run.create(options)
    from kinetrace.record import _process  # It imports PyTorch, which --help need not wait for.

    try:
        _process.record_first_process(run)
    except (ValueError, RuntimeError, OSError) as error:
        _arguments.make_parser().error(str(error))
    try:
        _run_script(options)
    except RuntimeError as error:
        if "Profiler is already enabled" in str(error):
            _run.say(
                "the script starts a profiler of its own while kinetrace.record is recording. "
                "Switch it off, or change its import to kinetrace.profiler and run it directly."
            )
        raise
