"""Writing reports from Python, and the values that its arguments take."""

import json
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor

import numpy
import openpyxl
import pytest

import kinetrace
from harness import EXAMPLE, ROOT, host, kernel, run, write_trace
from job import data_parallel
from program import Program

REAL = ROOT / "examples/h200-train.json.gz"


def test_every_output_is_the_command_lines(tmp_path):
    names = ["r.html", "r.json", "r.xlsx", "csv"]
    ours, theirs = tmp_path / "python", tmp_path / "command"
    for folder in (ours, theirs):
        folder.mkdir()
    handler = signal.getsignal(signal.SIGINT)
    kinetrace.load(REAL).report(*(ours / name for name in names))
    assert signal.getsignal(signal.SIGINT) is handler
    assert run("report", REAL, *(f"-o{theirs / name}" for name in names)).returncode == 0
    for name in ["r.html", "r.json", "csv/gemms.csv"]:
        assert (ours / name).read_bytes() == (theirs / name).read_bytes()
    first, second = (openpyxl.load_workbook(folder / "r.xlsx") for folder in (ours, theirs))
    assert [list(sheet.values) for sheet in first] == [list(sheet.values) for sheet in second]


def test_a_report_is_of_the_chosen_steps_and_tables_even_when_the_file_is_gone(tmp_path):
    trace = kinetrace.load(shutil.copy(REAL, tmp_path / "t.json.gz"))
    (tmp_path / "t.json.gz").unlink()
    trace.steps(5).report(tmp_path / "r.json", tmp_path / "r.html", tables=["steps"])
    tables = json.loads((tmp_path / "r.json").read_text())["tables"]
    assert {name: [row["step"] for row in rows] for name, rows in tables.items()} == {
        "steps": [5, 6]
    }


@pytest.mark.parametrize("has_workers", [False, True])
def test_no_output_is_written_if_one_would_replace_an_input(tmp_path, monkeypatch, has_workers):
    monkeypatch.chdir(tmp_path)
    shutil.copy(EXAMPLE, "t.json")
    (tmp_path / "rules.json").write_text("{}")
    with ThreadPoolExecutor(1) as workers:
        trace = kinetrace.load(
            "t.json", rules="rules.json", executor=workers if has_workers else None
        )
    monkeypatch.chdir(tmp_path.parent)
    for taken in ("t.json", "rules.json"):
        with pytest.raises(kinetrace.TraceError, match="would replace it"):
            trace.report(tmp_path / "r.html", tmp_path / taken)
    with pytest.raises(ValueError, match="would be a folder"):
        trace.report(tmp_path / "r.md")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["rules.json", "t.json"]


def test_a_job_that_workers_read_has_reports_without_events(tmp_path):
    with ThreadPoolExecutor(2) as executor:
        job = kinetrace.load(data_parallel(size=2).write(tmp_path / "job"), executor=executor)
    job.report(tmp_path / "r.html", tmp_path / "r.xlsx")
    assert "ranks" in openpyxl.load_workbook(tmp_path / "r.xlsx").sheetnames
    with pytest.raises(ValueError, match="summaries only"):
        job.report(tmp_path / "r.json", tables=["events"])


def test_a_diff_is_written_as_the_command_line_writes_it(tmp_path):
    kinetrace.diff(EXAMPLE, REAL, output=tmp_path / "python.html")
    run("diff", EXAMPLE, REAL, "-o", tmp_path / "command.html")
    assert (tmp_path / "python.html").read_bytes() == (tmp_path / "command.html").read_bytes()


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        ((4, 6), [4, 5]),
        ((numpy.int64(5), None), [5, 6]),
        (range(5, 6), [5]),
        (slice(None, 6), [4, 5]),
        ("5:", [5, 6]),
    ],
)
def test_steps_are_python_values(steps, expected):
    assert [row["step"] for row in kinetrace.load(REAL, steps=steps).table("steps")] == expected


def test_files_of_options_can_be_dicts():
    trace = kinetrace.load(
        EXAMPLE, rules={"categories": [{"category": "mine", "ops": ["aten::mm"]}]}
    )
    assert trace.table("ops_summary")[0]["category"] == "mine"
    with pytest.raises(kinetrace.TraceError, match=r"^the model argument: "):
        kinetrace.load(EXAMPLE, model={"hidden_size": 8}, parallel={"tp": 2})


@pytest.mark.parametrize(
    ("argument", "shown"),
    [
        ({"steps": (1, 2, 3)}, r"steps takes .*\(11, 13\)"),
        ({"steps": (1.5, 3)}, r"steps takes .*\(11, 13\)"),
        ({"steps": [4, 6]}, r"steps takes .*\(11, 13\)"),
        ({"no_collectives": "no"}, "no_collectives takes True or False"),
        ({"steps": 5}, r"steps takes .*\(11, 13\)"),
        ({"parallel": 8}, r"parallel takes .*\{'tp': 8"),
        ({"phase": ["decode"]}, "phase takes .*'decode'"),
        ({"step_annotation": 3}, "step_annotation takes a string"),
        ({"what_if": "host=0.5"}, r"what_if takes .*\{'aten::mm': 0.5\}"),
        ({"what_if": {"host": None}}, r"what_if takes .*\{'aten::mm': 0.5\}"),
        ({"device_spec": 100}, "device_spec takes .*'H100'"),
        ({"model": 7}, "model takes .*config.json"),
        ({"capture": 7}, "capture takes a path"),
        ({"threads": "2"}, "threads takes a whole number"),
    ],
)
def test_a_wrong_type_is_shown_the_right_one(argument, shown):
    with pytest.raises(TypeError, match=shown):
        kinetrace.load(EXAMPLE, **argument)


@pytest.mark.parametrize(
    ("outputs", "options"), [((), {}), ((None,), {}), (("r.xlsx",), {"tables": 3})]
)
def test_a_wrong_report_is_shown_the_right_one(outputs, options):
    with pytest.raises(TypeError, match="such as"):
        kinetrace.load(EXAMPLE).report(*outputs, **options)


def test_a_what_if_takes_the_bare_name_of_a_function(tmp_path):
    def compute(): ...  # Which is also the name of a class of kernels.

    program = Program()
    for _ in program.steps(3):
        for frame in [
            "data.py(12): compute",
            "other.py(3): compute_more",
            "<built-in function sleep>",
        ]:
            with program.span(frame, "python_function"):
                program.now += 1000
        program.op("aten::mm", 100)
        program.item()
    trace = kinetrace.load(program.write(tmp_path / "t.json"))
    for name in ["data.py(12): compute", "function:compute", compute, "sleep"]:
        assert trace.what_if({name: 0.5})[0]["saving_ns"] == 501_000


def test_a_diff_of_runs_on_the_cpu_has_their_ops(tmp_path):
    base, new = (
        write_trace(tmp_path / f"{time}.json", [host("cpu_op", "aten::mm", 10, time)])
        for time in (100, 40)
    )
    assert [(row["name"], row["change_ns"]) for row in kinetrace.diff(base, new)] == [
        ("aten::mm", -60_000)
    ]
    assert kinetrace.diff(base, new, totals=True)[1]["change_ns"] is None


@pytest.mark.filterwarnings("ignore::kinetrace.TraceWarning")
def test_a_table_at_a_prompt_has_short_names_and_readable_times(tmp_path):
    events = [
        kernel(f"void ns::gemm<{'long, ' * 30}{size}>(int)", size, 1500) for size in (64, 128)
    ]
    shown = repr(kinetrace.load(write_trace(tmp_path / "t.json", events)).table("kernel_summary"))
    assert ("ns::gemm [64]" in shown, "ns::gemm [128]" in shown, "1.50 ms" in shown) == (True,) * 3
