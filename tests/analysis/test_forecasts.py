"""What a fix is said to save, when it is advised, and where the finding points."""

import json
import random

import pytest

from harness import SHARED, host, needs_shared, run, table, write_trace
from program import Program

LOADER = "enumerate(DataLoader)#_SingleProcessDataLoaderIter.__next__"


def findings_of(trace):
    return {row["code"]: row for row in table("findings", trace)}


def launching(shape_of_step=lambda step: 64, has_sync=False, name_of_step=lambda step: "k"):
    program = Program()
    for step in program.steps(6):
        for index in range(20):
            program.now += 50
            program.op("my::op", 10, name_of_step(step), dims=[[8, shape_of_step(step)]])
            if has_sync and index == 10:
                program.item()
    return program


@pytest.mark.parametrize(
    ("options", "obstacle"),
    [
        ({}, None),
        ({"shape_of_step": lambda step: 64 * (1 + step % 2)}, None),
        ({"shape_of_step": lambda step: 64 + step}, "grow from call to call"),
        ({"shape_of_step": lambda step: 64 * (1 + step)}, "shapes differ from step to step"),
        ({"name_of_step": lambda step: f"k{step}"}, "different kernels"),
        ({"has_sync": True}, "aten::item syncs with the GPU"),
    ],
)
def test_a_graph_is_advised_only_where_it_can_be_captured(tmp_path, options, obstacle):
    finding = findings_of(launching(**options).write(tmp_path / "trace.json"))["host_bound"]
    assert ("as a CUDA graph" in finding["advice"]) == (obstacle is None)
    assert (obstacle or "") in finding["advice"]
    # A graph leaves 20 kernels of 10 µs and their gaps, of 1,082 µs.
    assert finding["saving_percent"] == pytest.approx(50 if obstacle else 80.5, abs=2)


def test_a_slow_first_call_is_warm_up_and_nothing_else(tmp_path):
    program = Program()
    for token in range(30):
        with program.span("aten::mm", "cpu_op"):
            program.now += 72_000 if token == 0 else 0
            program.op("aten::mm", 10, "gemm", dims=[[1, 64], [64, 10 + token]])
        program.now += 300
    found = findings_of(program.write(tmp_path / "trace.json"))
    assert list(found) == ["warm_up", "host_bound"]
    assert found["warm_up"]["saving_ns"] == pytest.approx(72_000_000, rel=0.01)
    assert found["host_bound"]["saving_high_ns"] < 30 * 310_000
    assert "static KV cache" in found["host_bound"]["advice"]


@pytest.mark.parametrize(("loading", "step_after"), [(20_000, 11_000), (200_000, 50_000)])
def test_workers_hide_loading_up_to_their_throughput(tmp_path, loading, step_after):
    program = Program()
    for _ in program.steps(5):
        program.pause(LOADER, loading)
        program.op("my::op", 10_000)
        program.item()
    saving = findings_of(program.write(tmp_path / "trace.json"))["data_loading"]["saving_ns"]
    assert saving == pytest.approx(1000 * (loading + 10_000 - step_after), rel=0.01)


@pytest.mark.parametrize(("durations", "fused"), [([900, 100], 900), ([100] * 40, 1000)])
def test_a_fused_chain_still_moves_its_bytes_once(tmp_path, durations, fused):
    program = Program()
    for _ in program.steps(4):
        for duration in durations:
            program.op("aten::mul", duration, "elementwise_kernel")
    saving = findings_of(program.write(tmp_path / "trace.json"))["fusable_kernels"]["saving_ns"]
    assert saving == pytest.approx(1000 * (sum(durations) - fused), rel=0.02)


def test_reduced_precision_is_not_advised_for_what_memory_bounds(tmp_path):
    program = Program()
    for _ in program.steps(4):
        program.op("aten::mm", 30, "sgemm", [[1, 4096], [4096, 4096]], "float")
    assert "fp32_matmul" not in findings_of(program.write(tmp_path / "trace.json"))


def test_a_bottleneck_behind_the_first_is_named_as_the_next(tmp_path):
    program = Program()
    for _ in program.steps(5):
        for _ in range(20):
            program.now += 100
            program.op("aten::mm", 90, "volta_sgemm_128x64_nn")
    first, following = table("findings", program.write(tmp_path / "trace.json"))
    assert (first["code"], first["saving_when_next_ns"]) == ("host_bound", None)
    assert (following["code"], following["saving_ns"] < 100_000) == ("fp32_matmul", True)
    assert following["saving_when_next_ns"] == pytest.approx(20 * 60_000, rel=0.03)


def test_overlapping_fixes_save_less_together_than_their_sum(tmp_path):
    program = Program()
    for _ in program.steps(5):
        for _ in range(40):
            program.now += 5
            with program.span("aten::mul", "cpu_op"):
                program.now += 5
                program.call("cudaLaunchKernel", 80)
            name, start = "elementwise_kernel", program.now
            work = host("kernel", name, start, 10, 7, correlation=program.correlation)
            program.events.append(work | {"pid": 0})
    trace = program.write(tmp_path / "trace.json")
    savings = [row["saving_ns"] for row in table("findings", trace)]
    (verdict,) = table("verdict", trace)
    assert max(savings) <= verdict["first_three_saving_ns"] < verdict["step_ns"] < sum(savings)


def on_cpu(name, category, duration):
    program = Program()
    for _ in program.steps(5):
        with program.span(name, category):
            program.now += duration
        with program.span("aten::mm", "cpu_op"):
            program.now += 1000
    return program


def test_without_gpu_events_a_long_item_and_slow_python_are_found(tmp_path):
    (wait,) = table("findings", on_cpu("aten::item", "cpu_op", 1300).write(tmp_path / "a.json"))
    assert (wait["code"], wait["saving_ns"]) == ("blocking_sync", None)
    frame = "train.py(3): augment"
    (code,) = table("findings", on_cpu(frame, "python_function", 1000).write(tmp_path / "b.json"))
    assert (code["code"], code["source"]) == ("host_code", frame)
    assert code["saving_percent"] == pytest.approx(50, abs=1)


def test_the_cost_of_recording_python_calls_is_no_saving(tmp_path):
    events = []
    for step in range(4):
        start = 10_000 * step
        events.append(host("user_annotation", f"ProfilerStep#{step}", start, 10_000))
        events.append(host("python_function", "train.py(3): count", start, 6000))
        events += [
            host("python_function", "<built-in function len>", start + call, 0.1)
            for call in range(6000)
        ]
        events.append(host("cpu_op", "aten::mm", start + 6000, 4000))
    trace = write_trace(tmp_path / "trace.json", events)
    (finding,) = table("findings", trace)
    # Calls of 0.1 µs cost 0.4 µs each to record.
    assert table("verdict", trace)[0]["step_without_profiler_ns"] == pytest.approx(7.6e6, rel=0.02)
    assert finding["saving_ns"] == pytest.approx(3.6e6, rel=0.03)
    assert finding["saving_high_ns"] == pytest.approx(6e6, rel=0.01)


@pytest.mark.parametrize(
    ("around", "source"),
    [
        (
            ["train.py(7): evaluate", "nn.Module: Head_0", "torch/nn/functional.py(1): relu"],
            "train.py(7): evaluate",
        ),
        (["nn.Module: Head_0", "torch/nn/functional.py(1): relu"], "Head_0"),
        ([], "validation"),
    ],
)
def test_a_finding_leads_to_its_events_and_its_line(tmp_path, around, source):
    program = Program()
    for _ in program.steps(4):
        with program.span("validation"):
            start = program.now
            program.now += 5
            for _ in range(4):
                program.op("aten::mul", 100, "elementwise_kernel")
            program.now += 5
            for depth, name in enumerate(around):
                length = program.now - start - 2 * depth
                program.events.append(host("python_function", name, start + depth, length))
    trace = program.write(tmp_path / "trace.json")
    finding = findings_of(trace)["fusable_kernels"]
    events = {row["id"]: row["name"] for row in table("events", trace)}
    assert [events[one] for one in finding["event_ids"]] == ["elementwise_kernel"]
    assert finding["source"] == source


@pytest.mark.parametrize("seed", range(25))
def test_no_saving_exceeds_the_time_of_its_cause(tmp_path, seed):
    draw = random.Random(seed)
    most = {
        code: draw.choice([0, 0, 300, 3000, 20_000])
        for code in ("data_loading", "host_code", "allocator", "fp32_matmul", "fusable_kernels")
    }
    gap, has_sync = draw.choice([1, 30, 150]), draw.random() < 0.5
    program = Program()
    for _ in program.steps(draw.randint(1, 6)):
        time = {code: draw.randint(limit * 3 // 4, limit) + 1 for code, limit in most.items()}
        program.pause(LOADER, time["data_loading"])
        program.call("cudaMalloc", time["allocator"])
        program.op("aten::mm", time["fp32_matmul"], "volta_sgemm_128x64_nn")
        program.pause("metrics", time["host_code"])
        for _ in range(10):
            program.now += gap
            program.op("aten::mul", time["fusable_kernels"] // 10 + 1, "elementwise_kernel")
        if has_sync:
            program.item()
    trace = program.write(tmp_path / "trace.json")
    idle = max(row["idle_ns"] for row in table("steps", trace)) / 1000
    most |= {"host_bound": idle, "blocking_sync": idle}
    most["host_code"] += gap
    most["fusable_kernels"] += 50  # Its launches.
    for row in table("findings", trace):
        if row["saving_ns"] is not None:
            assert row["saving_low_ns"] <= row["saving_ns"] <= row["saving_high_ns"]
            assert row["saving_high_ns"] <= 1000 * (most[row["code"]] + 10), row


def pairs():
    listing = SHARED / "pairs/pairs.json"
    return json.loads(listing.read_text()) if listing.exists() else []


@needs_shared
@pytest.mark.parametrize("pair", pairs(), ids=lambda pair: pair["finding"])
def test_a_real_fix_saves_what_was_forecast_and_diff_says_why(pair, tmp_path):
    before, after = (SHARED / "pairs" / pair[side] for side in ("before", "after"))
    finding = table("findings", before)[0]
    assert finding["code"] == pair["finding"]
    measured = pair["before_step_ns"] - pair["after_step_ns"]
    assert finding["saving_low_ns"] <= measured <= finding["saving_high_ns"]
    assert finding["saving_high_ns"] - finding["saving_low_ns"] <= 0.2 * pair["before_step_ns"]
    assert finding["saving_percent"] == pytest.approx(pair["saving_percent"], abs=5)

    assert run("diff", before, after, "-o", tmp_path / "diff.json").returncode == 0
    tables = json.loads((tmp_path / "diff.json").read_text())["tables"]
    causes = tables["diff_causes"]
    assert causes[0]["cause"] == {"host_bound": "launches"}.get(pair["finding"], pair["finding"])
    change = tables["diff_summary"][0]["change_ns"]
    assert sum(row["change_ns"] for row in causes) == pytest.approx(change, abs=2)
    assert (tables["diff_findings"][0]["code"], tables["diff_findings"][0]["status"]) == (
        pair["finding"],
        "gone",
    )
    matched = sum(row["base_ns"] for row in tables["diff"] if row["status"] != "removed")
    assert matched >= 0.95 * tables["diff_summary"][1]["base_ns"]


@needs_shared
def test_real_models_get_the_advice_that_their_owners_would_give():
    assert table("findings", SHARED / "traces/h100-qwen.json.gz")[0]["code"] == "fusable_kernels"
    assert (
        "autocast"
        in findings_of(SHARED / "traces/v100-resnet-2021.json.gz")["fp32_matmul"]["advice"]
    )
    assert list(findings_of(SHARED / "traces/vllm-decode-capture.json.gz")) == ["graph_capture"]
