"""The summary and the progress bar, in a real pseudo-terminal."""

import contextlib
import fcntl
import os
import pty
import re
import struct
import subprocess
import termios
import time

import pytest

from harness import (
    EXAMPLE,
    KINETRACE,
    SHARED,
    kernel,
    needs_shared,
    op_with_kernel,
    run,
    write_trace,
)


def in_terminal(*arguments, width=80, env=None, feed=None):
    screen, terminal = pty.openpty()
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", 24, width, 0, 0))
    with subprocess.Popen(
        [KINETRACE, *arguments],
        stdin=subprocess.PIPE,
        stdout=terminal,
        stderr=terminal,
        env={"TERM": "xterm"} | (env or {}),
    ) as process:
        os.close(terminal)
        if feed:
            feed(process.stdin)
        process.stdin.close()
        shown = b""
        with contextlib.suppress(OSError):  # How a terminal says that its program has gone.
            while piece := os.read(screen, 4096):
                shown += piece
    os.close(screen)
    return shown.decode().replace("\r\n", "\n")


@pytest.mark.parametrize("width", [20, 40, 60, 80, 200])
def test_the_summary_fits_the_width(width):
    lines = re.sub(r"\x1b\[\d+m", "", in_terminal("report", EXAMPLE, width=width)).splitlines()
    assert 0.9 * min(width, 100) <= max(map(len, lines)) <= width
    assert len(lines) <= 24 or width < 60


@needs_shared
@pytest.mark.parametrize("width", [80, 200])
def test_the_first_screen_of_every_real_trace_has_the_time_by_category(width):
    traces = SHARED / "traces"
    for trace in [*traces.glob("*.gz"), *traces.glob("*ranks")]:
        shown = in_terminal("report", trace, width=width, env={"NO_COLOR": "1"})
        assert "time by category" in shown, trace
        assert len(shown.splitlines()) < 24, trace
        assert max(map(len, shown.splitlines())) <= width, trace


@needs_shared
def test_a_low_terminal_has_the_first_advice_and_a_whole_diff():
    traces = SHARED / "traces"
    shown = " ".join(
        in_terminal("report", traces / "h100-qwen.json.gz", env={"NO_COLOR": "1"}).split()
    )
    assert "modeling_qwen2.py(218): forward Compile that code" in shown
    diff = in_terminal("diff", traces / "diff-base.json.gz", traces / "diff-new.json.gz", "-q")
    assert len(diff.splitlines()) < 24


def test_a_warning_is_wrapped_in_a_terminal_and_one_line_in_a_log(tmp_path):
    trace = write_trace(
        tmp_path / "t.json", [kernel("k", correlation=1), *op_with_kernel("op", 50)]
    )
    lines = in_terminal("table", "steps", trace, width=60).splitlines()
    assert ("kinetrace: warning" in "".join(lines), max(map(len, lines)) <= 60) == (True, True)
    assert len(run("table", "steps", trace).stderr.splitlines()) == 1


def test_names_that_are_cut_stay_apart(tmp_path):
    events = [kernel(f"Cijk_{'Alik_' * 20}MT{size}x64_{'SN_' * 20}") for size in (128, 256)]
    summary = run("report", write_trace(tmp_path / "t.json", events)).stdout
    assert "…MT128x64" in summary
    assert "…MT256x64" in summary


def test_colour_is_only_for_terminals_that_want_it():
    assert "\x1b[" in in_terminal("report", EXAMPLE)
    assert "\x1b" not in in_terminal("report", EXAMPLE, env={"NO_COLOR": "1"})
    assert "\x1b" not in run("report", EXAMPLE).stdout


def test_a_trace_without_device_work_shows_host_ops(tmp_path):
    op = kernel("aten::mm") | {"cat": "cpu_op"}
    summary = run("report", write_trace(tmp_path / "cpu.json", [op])).stdout
    assert re.search(r"Top ops by CPU self time.*\n  aten::mm .* 5\.00 µs 100\.0%", summary)


@pytest.mark.parametrize(
    "command", [["report"], ["table", "events"], ["table", "events", "--format", "csv"]]
)
def test_text_from_a_trace_cannot_control_the_terminal(tmp_path, command):
    events = [kernel("\x1b[2J"), kernel("x") | {"cat": "\x1b[2J"}]
    trace = write_trace(tmp_path / "t.json", events, deviceProperties=[{"id": 0, "name": "\x9b"}])
    shown = in_terminal(*command, trace, env={"NO_COLOR": "1"})
    assert "\\x1b[2J" in shown
    assert not {"\x1b", "\x9b"} & set(shown)


def test_progress_shows_after_a_second_and_is_wiped():
    def feed_slowly(pipe):
        time.sleep(1.5)
        pipe.write(EXAMPLE.read_bytes())

    assert re.match(r"\rReading .*\r +\r", in_terminal("report", "-", feed=feed_slowly))
