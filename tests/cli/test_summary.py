"""Where the summary says that the time went."""

import re

import pytest

from harness import SHARED, host, kernel, needs_shared, run, table, write_trace
from job import data_parallel
from program import Program


def summary(*arguments, width=100):
    done = run("report", *arguments, env={"COLUMNS": str(width)})
    assert done.returncode == 0, done.stderr
    return done.stdout


def section(text, heading):
    """The rows below a heading, each split at two spaces or a bar."""
    lines = text[text.index(heading) :].split("\n\n")[0].splitlines()[1:]
    return [re.split(r"[ █▏▎▍▌▋▊▉]{2,}", line[2:]) for line in lines if line[:2] in ("  ", "* ")]


def training(queued=0):
    """Each of two steps has 3 ms of GEMM and 1 ms of elementwise kernels."""
    program = Program()
    if queued:
        program.events.append(kernel("leftover_gemm", program.now + 1, queued, correlation=9999))
        program.free_at[7] = program.now + 1 + queued
    for _ in program.steps(2):
        program.pause("load", 500)
        with program.span("forward"):
            program.op("aten::mm", 3000, "gemm")
        with program.span("Optimizer.step#SGD.step"):
            program.op("aten::add", 1000, "void at::native::vectorized_elementwise_kernel<4>(int)")
        program.item()
    return program


@pytest.mark.parametrize("queued", [0, 8000])
def test_shares_are_of_the_steps(tmp_path, queued):
    trace = training(queued).write(tmp_path / "t.json")
    shown = summary(trace)
    assert section(shown, "GPU time by category") == [
        ["GEMM", "6.00 ms", "75.0%"],
        ["elementwise", "2.00 ms", "25.0%"],
    ]
    assert [row[0] for row in section(shown, "Top ops")] == ["aten::mm", "aten::add"]
    assert ("Before the first step: 8.00 ms (50.0% of all GPU time)" in shown) == bool(queued)
    assert f"= {8_000_000 + 1000 * queued:,} ns total" in shown
    assert "DOES NOT" not in shown

    by_category = {row["category"]: row for row in table("ops_summary_by_category", trace)}
    gemm = by_category["GEMM"]
    assert (gemm["device_time_ns"], gemm["in_steps_ns"]) == (6_000_000 + 1000 * queued, 6_000_000)
    assert (gemm["percent"], gemm["percent_of_steps"]) == (87.5 if queued else 75, 75)
    times = {row["type"]: row["in_steps_ns"] for row in table("gpu_timeline", trace)}
    assert times["busy_time"] == 8_000_000
    assert times["idle_time"] == sum(row["in_steps_ns"] for row in table("idle", trace))


def test_a_launch_that_is_lost_in_a_step_is_not_work_from_before(tmp_path):
    program = training()
    launches = [event for event in program.events if event["name"] == "cudaLaunchKernel"]
    program.events.remove(launches[2])
    assert "Before the first step" not in summary(program.write(tmp_path / "t.json"))


def test_work_that_was_launched_before_the_first_step_is_apart(tmp_path):
    program = Program()
    program.op("aten::uniform_", 5000)
    program.item()
    for _ in program.steps(2):
        program.op("aten::mm", 2500, "gemm")
    shown = summary(program.write(tmp_path / "t.json"))
    assert "Before the first step: 5.00 ms (50.0%" in shown
    assert "aten::uniform_" not in shown


def test_only_what_a_step_launched_is_in_the_steps(tmp_path):
    program = training()
    program.op("aten::sort", 2000)
    # It was queued before recording began, on a stream that the steps do not use.
    program.events.append(
        kernel("ncclDevKernel_AllReduce", 1100, 6000, correlation=1) | {"tid": 20}
    )
    for event in program.events[:-1]:
        if "correlation" in event["args"]:
            event["args"]["correlation"] += 10
    trace = program.write(tmp_path / "t.json")
    shown = summary(trace)
    assert "Before the first step: 6.00 ms (37.5% of all GPU time)" in shown
    assert "Between and after the steps: 2.00 ms (12.5% of all GPU time)" in shown
    assert "Adds up: 8.00 ms in ops + 8.00 ms outside the steps" in shown
    assert sum(row["in_steps_ns"] for row in table("ops_summary", trace)) == sum(
        row["device_time_ns"] for row in table("steps", trace)
    )


def test_an_annotation_keeps_its_brackets(tmp_path):
    program = Program()
    program.pause("Trainer::step(batch)", 100)
    assert "  Trainer::step(batch) " in summary(program.write(tmp_path / "t.json"))


def test_annotations_are_the_users_own(tmp_path):
    trace = training().write(tmp_path / "t.json")
    assert section(summary(trace), "Your annotations") == [
        ["forward", "12.0 µs", "2", "6.00 ms", "75.0%"],
        ["load", "1.00 ms", "2", "0 ns", "0.0%"],
    ]
    assert [row[0] for row in section(summary(trace, "--step-annotation", "load"), "Your an")] == [
        "forward"
    ]


def test_a_step_is_no_op_on_the_cpu(tmp_path):
    events = [
        host("user_annotation", "ProfilerStep#1", 100, 1000),
        host("user_annotation", "mine", 150, 400),
        host("cpu_op", "aten::mm", 200, 300),
    ]
    shown = summary(write_trace(tmp_path / "t.json", events))
    assert section(shown, "CPU time by category") == [
        ["between ops", "700 µs", "70.0%"],
        ["GEMM", "300 µs", "30.0%"],
    ]
    assert [row[0] for row in section(shown, "Top ops")] == ["aten::mm"]
    assert section(shown, "Your annotations") == [["mine", "1", "400 µs", "40.0%"]]
    assert "ProfilerStep" not in shown


def test_ops_on_the_cpu_have_categories_without_kernels_to_go_by(tmp_path):
    names = ["aten::_to_copy", "aten::view", "aten::mul_", "aten::sum", "MmBackward0", "my::op"]
    events = [host("cpu_op", name, 100 * at, 90 - at) for at, name in enumerate(names, 1)]
    rows = section(summary(write_trace(tmp_path / "t.json", events)), "CPU time by category")
    assert [row[0] for row in rows] == [
        *("copies and casts", "views and allocation", "elementwise", "reduce", "autograd", "other")
    ]


def test_collectives_go_by_their_kind(tmp_path):
    job = data_parallel(size=2)
    for _ in job.steps(1, first=6):
        job.meet(name="_allgather_base")
    folder = job.write(tmp_path / "job")
    shown = summary(folder)
    assert [row[0] for row in section(shown, "Top ops")] == ["aten::mm", "all-reduce", "all-gather"]
    assert "record_param_comms" not in shown + run("report", folder, "--format", "markdown").stdout
    kinds = table("collectives_by_kind", folder)
    assert [(row["name"], row["count"]) for row in kinds] == 2 * [
        ("all-reduce", 12),
        ("all-gather", 1),
    ]
    assert sum(row["device_time_ns"] for row in kinds) == sum(
        row["device_time_ns"]
        for row in table("ops_summary", folder)
        if row["name"] == "record_param_comms"
    )


def bars_of(shown):
    return {
        int(rank): (len(bar), rest)
        for rank, bar, rest in re.findall(r"rank (\d+) GPU 0 +([█▓▒░]+) +(.*)", shown)
    }


def test_the_bars_of_ranks_have_one_scale(tmp_path):
    (tmp_path / "job").mkdir()
    for rank, duration in enumerate([1000, 500]):
        write_trace(tmp_path / f"job/rank{rank}.json", [kernel("k", 10, duration)])
    bars = bars_of(summary(tmp_path / "job"))
    assert abs(bars[0][0] - 2 * bars[1][0]) <= 1


def test_the_straggler_is_marked_however_high_its_rank(tmp_path):
    bars = bars_of(summary(data_parallel(size=12, slow={10: 600}).write(tmp_path / "job")))
    assert len(bars) == 8
    assert [rank for rank, (_, rest) in bars.items() if rest.endswith("← straggler")] == [10]


@needs_shared
def test_the_work_before_the_step_of_a_real_trace():
    shown = summary(SHARED / "traces/h100-qwen.json.gz")
    assert "Before the first step: 13.7 ms (30.1% of all GPU time)" in shown
    assert "busy 90.7% of 35.2 ms" in shown


@needs_shared
def test_a_gpu_that_was_behind_on_unrecorded_kernels_is_not_called_idle():
    shown = summary(SHARED / "traces/sglang-decode.json.gz")
    assert re.search(r"GPU 93% busy.*: busy 9[23]\.\d% of 10\.\d ms", shown, re.DOTALL)


@needs_shared
def test_a_job_on_cpus_has_a_bar_for_the_waiting_of_each_rank():
    lines = re.findall(
        r"^  rank (\d) .* waits .*?( ← straggler)?$",
        summary(SHARED / "traces/gloo-4-ranks"),
        re.MULTILINE,
    )
    assert lines == [("0", ""), ("1", ""), ("2", " ← straggler"), ("3", "")]


@needs_shared
def test_savings_that_exceed_their_sum_are_explained():
    explained = "as one fix lets another take effect"
    assert explained in summary(SHARED / "traces/h100-qwen.json.gz", width=132)
    assert explained not in summary(SHARED / "traces/nccl-metadata.json.gz", width=132)
