"""The command line of `python -m kinetrace.record`."""

from __future__ import annotations

import argparse
import contextlib
import math
import signal
from pathlib import Path

_MAGIC = b"\x89KTR"  # How a recording begins.

_DESCRIPTION = """Records a script that was not edited, and the processes that it starts.
Each step of its optimizer ends a ProfilerStep, unless --step-on names something else."""

_EXAMPLES = """examples:
  python -m kinetrace.record -o run.ktrace train.py --epochs 1
  python -m kinetrace.record -o run.ktrace --steps 10:15 train.py
  python -m kinetrace.record -o run.ktrace --keep-steps 3 --slower-than 2 train.py
  python -m kinetrace.record -o job/run.ktrace --step-on Sampler --after 60 --for 5 serve.py
  torchrun --nproc-per-node 8 -m kinetrace.record -o job/run.ktrace train.py"""


def _step_range(text: str) -> tuple[int, int]:
    first, _, end = text.partition(":")
    if first.isdecimal() and end.isdecimal() and int(first) < int(end):
        return int(first), int(end)
    raise argparse.ArgumentTypeError(f"{text!r} is not a range such as 10:15")


def _signal_named(name: str) -> int:
    try:
        number = signal.Signals["SIG" + name.upper().removeprefix("SIG")]
    except KeyError:
        raise argparse.ArgumentTypeError(f"{name!r} is not a signal such as USR2") from None
    if number in (signal.SIGKILL, signal.SIGSTOP):
        raise argparse.ArgumentTypeError(f"{number.name} cannot be caught. Use USR2")
    return number


def _output(text: str) -> str:
    path = Path(text).expanduser()
    with contextlib.suppress(OSError):  # The recorder reports a path that it cannot write.
        if text.endswith("/") or path.is_dir():
            raise argparse.ArgumentTypeError(
                f"{text!r} is a folder. Name a file in it, such as {path / 'run.ktrace'}"
            )
        # An earlier run's files are found by name and moved away, which must not hit a checkpoint.
        if path.suffix != ".ktrace" and path.is_file():
            with path.open("rb") as file:
                if file.read(len(_MAGIC)) not in (b"", _MAGIC):
                    raise argparse.ArgumentTypeError(
                        f"{text!r} exists and is not a recording. Choose a name such as run.ktrace"
                    )
    return text


def _seconds(text: str) -> float:
    try:
        if 0 <= float(text) < math.inf:
            return float(text)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{text!r} is not a number of seconds")


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "python -m kinetrace.record",
        description=_DESCRIPTION,
        epilog=_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    add = parser.add_argument
    add(
        "-o",
        "--output",
        type=_output,
        default="run.ktrace",
        help="the recording (default: run.ktrace)",
    )
    add("--no-follow", action="store_true", help="do not record the processes that SCRIPT starts")
    add(
        "--step-on",
        metavar="NAME",
        help="begin a step at each call of this nn.Module (class or path) or record_function",
    )
    add("--host-only", action="store_true", help="record only the CPU, without kernels and copies")
    add(
        "--device-collector",
        metavar="NAME",
        help="what records GPU events: torch, native, or the path of a collector",
    )
    add("--no-shapes", action="store_true", help="do not record the ops' input shapes")
    add("--memory", action="store_true", help="record allocations")
    add("--stack", action="store_true", help="record Python frames and modules")
    add("--modules", action="store_true", help="record nn.Module calls")
    add("--execution-trace", metavar="ET.json", help="write an execution trace too")
    add("-m", dest="is_module", action="store_true", help="SCRIPT names a module")
    add("script", metavar="SCRIPT")
    add("arguments", nargs=argparse.REMAINDER, metavar="ARGS").required = False
    add = parser.add_argument_group("when to record (default: all the time)").add_argument
    add("--steps", type=_step_range, metavar="A:B", help="only steps A up to B, counted from 0")
    add(
        "--after",
        type=_seconds,
        metavar="SECONDS",
        help="start recording this long after SCRIPT starts",
    )
    add(
        "--for",
        dest="duration",
        type=_seconds,
        metavar="SECONDS",
        help="stop recording after this long",
    )
    add(
        "--signal",
        type=_signal_named,
        help="start recording on this signal, and stop on the next one. With --keep-steps, write "
        "the kept steps on this signal (default: USR2)",
    )
    add = parser.add_argument_group("flight recorder").add_argument
    add(
        "--keep-steps",
        type=int,
        metavar="N",
        help="keep only the last N steps, and write them at the end",
    )
    add(
        "--slower-than",
        type=float,
        metavar="SECONDS",
        help="also write the kept steps after any step that takes longer than this",
    )
    return parser


def parse(words: list[str]) -> argparse.Namespace:
    parser = make_parser()
    options = parser.parse_args(words)
    if words[-len(options.arguments) - 1] == "--":  # argparse takes it for its own.
        options.arguments.insert(0, "--")
    if not options.is_module and not Path(options.script).is_file():
        parser.error(f"{options.script}: no such file. For a module, put -m before its name.")
    if options.keep_steps is None and options.slower_than is not None:
        parser.error("--slower-than needs --keep-steps.")
    is_timed = options.after is not None or options.duration is not None
    if is_timed and (options.steps or options.keep_steps is not None):
        parser.error("--after and --for cannot be combined with --steps or --keep-steps.")
    if options.signal and (options.steps or options.after is not None):
        parser.error("--signal cannot be combined with --steps or --after.")
    if options.step_on == "":
        parser.error("--step-on takes the name of a module or an annotation.")
    if options.keep_steps is not None and (options.steps or options.execution_trace):
        parser.error("--keep-steps cannot be combined with --steps or --execution-trace.")
    if options.device_collector and options.host_only:
        parser.error("--device-collector cannot be combined with --host-only.")
    if options.device_collector == "torch" and options.keep_steps is not None:
        parser.error("--keep-steps takes --device-collector native, or the path of a collector.")
    numbers = (options.keep_steps, options.slower_than, options.duration)
    if any(value is not None and not value > 0 for value in numbers):
        parser.error("--keep-steps, --slower-than and --for take numbers above 0.")
    if options.keep_steps is not None:
        options.signal = options.signal or signal.SIGUSR2
    return options
