"""The split of a step into causes, the typical step, and what the summary says of them."""

import json
import re

import pytest

from harness import SHARED, columns, kernel, needs_shared, run, table, write_trace
from program import Program

LOADER = "enumerate(DataLoader)#_SingleProcessDataLoaderIter.__next__"


def budget_of(*arguments):
    rows = table("budget", *arguments)
    return {row["cause"]: row["time_ns"] for row in rows if row["rank"] == rows[0]["rank"]}


def test_each_moment_has_its_cause(tmp_path):
    program = Program()
    for _ in program.steps(5):
        program.pause(LOADER, 3000)
        program.op("aten::copy_", 500, "Memcpy HtoD (Pinned -> Device)")
        program.op("aten::mm", 4000, "gemm")
        program.op("aten::mul", 1000, "elementwise_kernel")
        program.item()
        program.pause("log", 2500)
    trace = program.write(tmp_path / "trace.json")
    budget = budget_of(trace)
    expected = {"matrix_kernels": 4000, "data_loading": 3000, "host_code": 2500}
    expected |= {"elementwise_kernels": 1000, "copies": 500}
    assert list(budget)[:5] == list(expected)
    for cause, microseconds in expected.items():
        assert budget[cause] == pytest.approx(1000 * microseconds, abs=10_000)
    (verdict,) = table("verdict", trace)
    assert sum(budget.values()) == verdict["step_ns"] == table("steps", trace)[1]["elapsed_ns"]
    assert verdict["sentence"] == (
        "The step is bound by GPU compute (45%), and loses 27% to data loading."
    )


def test_compute_hides_communication_which_hides_copies(tmp_path):
    copy = kernel("Memcpy DtoH (Device -> Pinned)", 0, 100) | {"cat": "gpu_memcpy", "tid": 9}
    events = [kernel("gemm", 10, 20), kernel("ncclKernel_AllReduce", 20, 50) | {"tid": 8}, copy]
    assert budget_of(write_trace(tmp_path / "trace.json", events)) == {
        "communication": 40_000,
        "copies": 40_000,
        "matrix_kernels": 20_000,
    }


def with_slow_steps(slow_steps):
    program = Program()
    for step in program.steps(12):
        program.pause(LOADER, 30_000 if step in slow_steps else 1)
        program.op("my::op", 2000 + step)
        program.item()
    return program


def test_an_outlier_is_named_and_sets_no_saving(tmp_path):
    trace = with_slow_steps({7}).write(tmp_path / "trace.json")
    (verdict,) = table("verdict", trace)
    assert (
        2_000_000 < verdict["step_min_ns"] < verdict["step_ns"] < verdict["step_max_ns"] < 2_100_000
    )
    assert verdict["outliers"].startswith(
        "Step 7 is an outlier of 32.0 ms, with 30.0 ms more in data"
    )
    assert columns(table("findings", trace), "code saving_ns") == [("outlier_step", None)]


def test_what_comes_again_and_again_is_no_outlier(tmp_path):
    trace = with_slow_steps({3, 7, 11}).write(tmp_path / "trace.json")
    assert table("verdict", trace)[0]["outliers"] is None
    first = table("findings", trace)[0]
    assert (first["code"], first["saving_percent"] > 50) == ("data_loading", True)


def test_idle_time_without_cpu_events_is_said_to_be_unexplained(tmp_path):
    events = [kernel("gemm", 1000 * index, 300) for index in range(10)]
    trace = write_trace(tmp_path / "trace.json", events)
    finding = table("findings", trace)[-1]
    assert (finding["code"], finding["saving_ns"]) == ("unexplained", None)
    assert "ProfilerActivity.CPU" in finding["advice"]
    summary = " ".join(run("report", trace).stdout.split())
    assert "No check found a fix" not in summary
    for reason in ("no CPU events", "unknown GPU", "no shapes"):
        assert reason in summary


def test_no_findings_is_said_with_the_checks_that_could_not_run(tmp_path):
    program = Program()
    for _ in program.steps(3):
        program.op("my::op", 1000)
    summary = run("report", program.write(tmp_path / "trace.json")).stdout
    assert "No check found a fix" in summary
    assert "Not checked: roofline and alignment (no shapes)." in summary


def real_traces():
    jobs = [
        SHARED / "traces" / name for name in ("dlrm-8-ranks", "gloo-4-ranks", "two-of-many-ranks")
    ]
    return sorted([*SHARED.glob("traces/*.json.gz"), *SHARED.glob("pairs/*.json.gz"), *jobs])


@needs_shared
@pytest.mark.parametrize("trace", real_traces(), ids=lambda path: path.name)
def test_on_a_real_trace_the_budget_closes_and_the_savings_keep_within_it(trace, tmp_path):
    summary = " ".join(run("report", trace, "-o", tmp_path / "report.json").stdout.split())
    tables = json.loads((tmp_path / "report.json").read_text())["tables"]
    (verdict,) = tables["verdict"]
    if verdict["sentence"] != "The trace does not show the step's bottleneck.":
        split = re.search(r"Elapsed time: (.*?)\.", summary)[1]
        assert sum(map(int, re.findall(r"(\d+)%", split))) == 100
    budget = [row for row in tables["budget"] if row["rank"] == tables["budget"][0]["rank"]]
    assert sum(row["time_ns"] for row in budget) == verdict["step_ns"]
    for row in tables["what_if"]:
        assert row["predicted_ns"] == pytest.approx(row["step_ns"], rel=0.01)

    findings = tables["findings"]
    assert all(row["saving_high_ns"] <= row["cause_ns"] for row in findings if row["saving_ns"])
    assert len({row["code"] for row in findings}) == len(findings)
    counted = [row for row in tables["steps"] if row["in_averages"] and row["idle_ns"] is not None]
    for row in findings:
        if row["saving_ns"] is None:
            continue
        assert (
            0
            <= row["saving_low_ns"]
            <= row["saving_ns"]
            <= row["saving_high_ns"]
            <= verdict["step_ns"]
        )
        if counted and len(tables["ranks"]) == 1 and row["code"] in ("host_bound", "blocking_sync"):
            assert row["saving_high_ns"] <= max(step["idle_ns"] for step in counted)

    def on_gpus(kind):
        return sum(row["time_ns"] for row in tables["gpu_timeline"] if row["type"] == kind)

    if on_gpus("idle_time") > 0.3 * on_gpus("total_time"):
        about_kernels = {"fusable_kernels", "fp32_matmul", "below_roofline", "misaligned_gemm"}
        assert {row["code"] for row in findings} - about_kernels - {"untrustworthy"}


@needs_shared
def test_kernels_behind_unrecorded_work_are_no_idle_gpu():
    trace = SHARED / "traces/sglang-decode.json.gz"
    assert next(iter(budget_of(trace))) == "matrix_kernels"
    assert columns(table("findings", trace), "code saving_ns") == [("unexplained", None)]
