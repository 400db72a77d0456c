"""What kinetrace.record, and a report on its files, tell their user."""

import re

import pytest
import torch

from harness import run
from kinetrace.profiler import FlightRecorder
from kinetrace.record import _arguments
from recorded import python

RECORD = ("-m", "kinetrace.record")


def report(path):
    return " ".join(run("report", path).stdout.split())


@pytest.mark.parametrize(
    ("output", "cause"),
    [("new/", "is a folder"), (".", "is a folder"), ("model.pt", "not a recording")],
)
def test_an_output_that_is_something_else_is_refused(output, cause, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "model.pt").write_text("weights")
    with pytest.raises(SystemExit):
        _arguments.parse(["-o", output, "--keep-steps", "1", "-m", "train"])
    assert cause in capsys.readouterr().err


def test_an_unwritable_output_is_named_at_the_start_and_as_the_cause(tmp_path):
    (tmp_path / "file").touch()
    script = "import sys\nprint('running', file=sys.stderr)"
    done = python(*RECORD, "-o", "file/run.ktrace", "--after", "600", script, cwd=tmp_path)
    before, after = done.stderr.split("running\n")
    assert done.returncode == 0
    assert "cannot be written" in before
    assert "cannot be written" in after


def test_workers_are_not_called_ranks_and_an_idle_parent_announces_no_file(tmp_path):
    script = """
        import multiprocessing, torch

        fork = multiprocessing.get_context("fork")
        barrier = fork.Barrier(2)

        def work():
            torch.ones(1)
            barrier.wait()
            torch.ones(1)

        workers = [fork.Process(target=work) for _ in range(2)]
        [worker.start() for worker in workers]
        [worker.join() for worker in workers]
    """
    done = python(*RECORD, "-o", "job/run.ktrace", "--keep-steps", "1", script, cwd=tmp_path)
    announced = re.findall(r"wrote the last steps to .*/(\S+)", done.stderr)
    assert len(announced) == 2
    assert set(announced) == {path.name for path in (tmp_path / "job").iterdir()}
    assert "one at a time" in done.stderr
    text = report(tmp_path / "job")
    assert "Report on one file at a time" in text
    assert "rank<N>" not in text


def test_a_ring_without_an_end_is_no_cause_for_a_warning(tmp_path):
    with FlightRecorder(tmp_path / "run.ktrace", memory_mb=1) as recorder:
        for _ in range(3):
            torch.ones(1)
            recorder.step()
        text = report(tmp_path / "run.ktrace")
    assert "was killed or is still running" in text
    assert "Warning" not in text
