"""Time that looks like the program's fault and is not, and advice that has been taken already."""

import pytest

from harness import SHARED, columns, host, kernel, needs_shared, table
from program import Program


def findings_of(program, tmp_path):
    return {row["code"]: row for row in table("findings", program.write(tmp_path / "trace.json"))}


def time_on_path(trace, bound_by):
    return sum(
        row["time_ns"] for row in table("critical_path", trace) if row["bound_by"] == bound_by
    )


def poll_until(program, time, call):
    while program.now < time:
        program.call(call)
        program.call("cudaGetLastError", 1)
        program.now += 20
    program.call(call)


@pytest.mark.parametrize("call", ["cudaEventQuery", "cudaStreamQuery", "hipEventQuery"])
def test_a_thread_that_polls_waits_for_the_gpu(tmp_path, call):
    program = Program()
    for _ in program.steps(4):
        program.op("my::op", 2000)
        poll_until(program, program.free_at[7], call)
    trace = program.write(tmp_path / "trace.json")
    assert time_on_path(trace, "compute") == 8_000_000
    (faster,) = table("what_if", trace, "--what-if", "my::op=0.5")
    assert faster["saving_ns"] == 1_000_000


def test_polls_that_go_on_after_the_kernel_and_a_watchdogs_hold_nothing_up(tmp_path):
    program = Program()
    for _ in program.steps(4):
        program.op("my::op", 1000)
        poll_until(program, program.now + 3000, "cudaEventQuery")
    watchdog = range(1000, program.now, 100)
    program.events += [host("cuda_runtime", "cudaEventQuery", at, 2, tid=9) for at in watchdog]
    assert time_on_path(program.write(tmp_path / "trace.json"), "compute") == 0


@pytest.mark.parametrize(
    ("marker", "first_on_cpu", "first_on_gpu", "is_warm_up"),
    [
        ("execute_context_1(2048)_generation_0(0)", 30_000, 2000, False),
        ("step[EXTEND bs=1 toks=2048]", 30_000, 2000, False),
        ("generate", 0, 30_000, False),
        ("generate", 30_000, 2000, True),
    ],
)
def test_a_long_first_step_is_warm_up_only_if_it_has_no_more_to_do(
    tmp_path, marker, first_on_cpu, first_on_gpu, is_warm_up
):
    program = Program()
    for step in program.steps(6):
        with program.span(marker if step == 0 or marker == "generate" else "step[DECODE bs=1]"):
            program.now += first_on_cpu if step == 0 else 0
            program.op("my::op", first_on_gpu if step == 0 else 2000)
            program.item()
    assert ("warm_up" in findings_of(program, tmp_path)) == is_warm_up


def with_slow_call(overhead, call):
    program = Program()
    for step in program.steps(6):
        if step == 3:
            with program.span("aten::empty", "cpu_op"):
                record = host("overhead", overhead, program.now + 1, 30_000, tid=0)
                program.events.append(record | {"pid": -1})
                program.call(call, 30_002)
        program.op("my::op", 1000)
        program.item()
    return program


@pytest.mark.parametrize("call", ["cudaLaunchKernel", "cudaMalloc"])
def test_the_profilers_own_stall_is_named_and_sets_no_saving(tmp_path, call):
    found = findings_of(with_slow_call("Activity Buffer Request", call), tmp_path)
    assert set(found) - {"untrustworthy"} == {"idle_gpu"}
    assert found["idle_gpu"]["saving_ns"] is None
    # A launch without a kernel makes its step incomplete, and so no outlier.
    is_named = (
        "more in profiler overhead (Activity Buffer Request)" in found["idle_gpu"]["evidence"]
    )
    assert is_named == (call == "cudaMalloc")
    trace = tmp_path / "trace.json"
    assert table("idle", trace)[0]["culprit"] == "Activity Buffer Request"
    assert time_on_path(trace, "profiler") == 30_000_000
    assert ("profiler_stall", 1) in columns(table("health", trace), "code count")


def test_loading_a_module_is_the_programs_own(tmp_path):
    program = with_slow_call("Lazy Function Loading", "cuModuleLoad")
    assert "warm_up" in findings_of(program, tmp_path)
    assert time_on_path(tmp_path / "trace.json", "profiler") == 0


def test_a_frame_whose_return_was_lost_ends_with_its_caller(tmp_path):
    program = Program()
    for _ in program.steps(3):
        with program.span("train.py(9): evaluate", "python_function"):
            program.now += 3000
        program.op("my::op", 500)
    program.events += [
        host("python_function", "train.py(1): main", 100, program.now),
        host("python_function", "train.py(2): peek", 200, 100),
        host("python_function", "train.py(3): load_batch", 210, program.now - 210),
        host("python_function", "train.py(4): read", 220, program.now - 220),
    ]
    assert "data_loading" not in findings_of(program, tmp_path)
    trace = tmp_path / "trace.json"
    assert table("idle", trace)[0]["culprit"] == "train.py(9): evaluate"
    assert ("lost_return", 2) in columns(table("health", trace), "code count")
    assert columns(table("events", trace)[-2:], "duration_ns") == [(90_000,), (80_000,)]


@pytest.mark.parametrize(
    ("replayed", "advice"), [(0, "as a CUDA graph"), (1, "outside them"), (9, "already")]
)
def test_graphs_are_advised_as_far_as_they_are_not_in_use(tmp_path, replayed, advice):
    program = Program()
    for _ in program.steps(4):
        for _ in range(5):
            program.now += 100
            program.op("my::op", 10)
        program.now += 20
        if replayed:
            program.call("cudaGraphLaunch")
        for node in range(replayed):
            program.events.append(
                kernel("k", program.now + node, 1, correlation=program.correlation)
            )
    assert advice in findings_of(program, tmp_path)["host_bound"]["advice"]


@pytest.mark.parametrize(("call", "is_advised"), [("cudaMalloc", True), ("cuMemMap", False)])
def test_expandable_segments_are_not_advised_where_they_are_on(tmp_path, call, is_advised):
    program = Program()
    for _ in program.steps(4):
        program.call(call, 1000)
        program.op("my::op", 1000)
        program.item()
    advice = findings_of(program, tmp_path)["allocator"]["advice"]
    assert ("expandable_segments" in advice) == is_advised


def test_a_free_cpu_does_not_move_kernels_before_the_steps_that_were_left_out(tmp_path):
    program = Program()
    for _ in program.steps(3):
        program.now += 900
        program.op("my::op", 1000)
    trace = program.write(tmp_path / "trace.json")
    (row,) = table("what_if", trace, "--steps", "1:", "--what-if", "host=0")
    assert row["predicted_ns"] >= 1_000_000


@needs_shared
def test_no_prediction_is_below_the_work_of_one_stream():
    trace = SHARED / "traces/v100-resnet-2021.json.gz"
    steps = table("steps", trace)
    (row,) = table("what_if", trace, "--what-if", "host=0")
    work = sum(step["busy_ns"] for step in steps) / len(steps)
    assert work <= row["predicted_ns"] < 1.03 * work


def test_gpu_times_are_unknown_in_a_trace_without_kernels(tmp_path):
    program = Program()
    for _ in program.steps(2):
        with (
            program.span("nn.Module: Linear_0", "python_function"),
            program.span("aten::mm", "cpu_op"),
        ):
            program.now += 10
    trace = program.write(tmp_path / "trace.json")
    assert columns(table("modules", trace), "calls device_time_ns forward_ns self_ns") == [
        (2, None, None, None)
    ]
    for name in ("steps", "annotations"):
        assert {row["device_time_ns"] for row in table(name, trace)} == {None}
