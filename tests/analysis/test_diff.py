import json

import pytest

import kinetrace
from harness import EXAMPLE, SHARED, columns, needs_shared, run
from program import Program


def trace(path, ops, steps=4):
    program = Program()
    for step in program.steps(steps):
        for name, duration in ops:
            program.op(name, duration + step % 2 * 2)
    return program.write(path)


@pytest.fixture
def pair(tmp_path):
    base = [("slower", 99), ("more", 49), ("gone", 9), ("f at 0x7f0012345678", 19)]
    new = [("slower", 299), *[("more", 49)] * 3, ("fresh", 29), ("f at 0x7f00aaaaaaaa", 20)]
    return trace(tmp_path / "base.json", base), trace(tmp_path / "new.json", new, steps=6)


def test_changes_are_per_step_explained_and_add_up(pair):
    rows = json.loads(run("diff", *pair, "--format", "json").stdout)
    assert columns(rows, "name change_ns from_calls_ns from_speed_ns status significant") == [
        ("slower", 200_000, 0, 200_000, "changed", True),
        ("more", 100_000, 100_000, 0, "changed", True),
        ("fresh", 30_000, 30_000, 0, "added", True),
        ("gone", -10_000, -10_000, 0, "removed", True),
        ("f at 0x…", 1000, 0, 1000, "changed", False),
    ]
    assert list(kinetrace.diff(*pair)) == rows
    assert kinetrace.diff(*pair, totals=True)[1]["change_ns"] == 321_000


def test_a_function_that_an_edit_has_moved_is_the_same_function(tmp_path):
    def script(shift, duration):
        program = Program()
        for _ in program.steps(2):
            for line, time in [(10, duration), (30, 2000)]:
                with program.span(f"model.py({line + shift}): forward", "python_function"):
                    program.now += time
                program.op("aten::mm", 10)
        return program.write(tmp_path / f"{shift}.json")

    rows = kinetrace.diff(script(0, 1000), script(3, 1500), host=True)
    assert columns([row for row in rows if "forward" in row["name"]], "name change_ns") == [
        ("model.py(13): forward", 500_000),
        ("model.py(33): forward", 0),
    ]


def test_a_change_of_gpu_is_told(pair):
    base, new = pair
    assert "ran on" not in run("diff", base, new).stdout
    new.write_text(new.read_text().replace("H100 80GB HBM3", "A10"))
    for form in ("text", "markdown"):
        shown = " ".join(run("diff", base, new, "--format", form).stdout.split())
        assert "The base ran on NVIDIA H100 80GB HBM3, and the new run on NVIDIA A10." in shown


def test_gpu_runs_are_not_compared_by_cpu_time_when_all_kernels_are_left_out(tmp_path):
    program = Program()
    program.op("record_param_comms", 100, "ncclDevKernel_AllReduce")
    path = program.write(tmp_path / "t.json")
    assert list(kinetrace.diff(path, path, no_collectives=True)) == []
    assert run("diff", path, path, "--no-collectives").returncode == 0


def test_one_step_has_no_spread(pair):
    assert {row["significant"] for row in kinetrace.diff(*pair, steps="1:2")} == {None}


def test_it_gates_on_step_time(pair):
    def status(*arguments):
        return run("diff", *arguments).returncode

    assert [status(*pair, "--fail-above", limit) for limit in (150, 200)] == [3, 0]
    assert status(*reversed(pair), "--fail-above", 0) == 0


def test_a_trace_against_itself_shows_no_change():
    assert {row["status"] for row in kinetrace.diff(EXAMPLE, EXAMPLE)} == {"same"}
    assert "No op's GPU time has changed" in run("diff", EXAMPLE, EXAMPLE).stdout


@needs_shared
def test_kernels_that_moved_into_a_graph_are_rows():
    done = run("diff", SHARED / "traces/diff-base.json.gz", SHARED / "traces/diff-new.json.gz")
    assert done.stdout.startswith("Step time    77.5 ms → 118 ms")
    assert any("volta_sgemm" in line and "added" in line for line in done.stdout.splitlines())


def test_a_slower_host_is_explained(tmp_path):
    for name, loading in ("base", 1000), ("new", 3000):
        program = Program()
        for _ in program.steps(3):
            program.pause("next_batch", loading)
            program.op("my::op", 10)
        program.write(tmp_path / name)
    first = kinetrace.diff(tmp_path / "base", tmp_path / "new", host=True)[0]
    assert (first["name"], first["change_ns"]) == ("next_batch", 2_000_000)


def test_the_gate_refuses_what_it_cannot_compare(pair, tmp_path):
    program = Program()
    program.op("slower", 10)
    done = run("diff", pair[0], program.write(tmp_path / "no-steps.json"), "--fail-above", 5)
    assert (done.returncode, "no-steps.json: has no complete step" in done.stderr) == (1, True)
    assert run("diff", *pair, "--fail-above", "nan").returncode == 2
