"""Advice for serving engines, against simulated runs with and without each fix."""

import pytest

from engine import GEMM, LAYER, SMALL, Engine, decode, forward_pass, write_config
from harness import table

ALL_REDUCE = "void vllm::cross_device_reduce_1stage<__nv_bfloat16, 8>(int)"


def serve(path, marker=None, kernels=None, **options):
    engine = Engine()
    for _ in range(8):
        engine.step(marker or decode(32), kernels or forward_pass(100), **options)
    return engine.write(path)


def findings(trace, *flags):
    return {row["code"]: row for row in table("findings", trace, *flags)}


def saved(before, after):
    return table("verdict", before)[0]["step_ns"] - table("verdict", after)[0]["step_ns"]


def test_a_healthy_engine_gets_no_advice(tmp_path):
    assert findings(serve(tmp_path / "trace.json", scheduling=1500, waits=False)) == {}


@pytest.mark.parametrize(
    ("marker", "flag"),
    [(decode(32), "--async-scheduling"), ("step[DECODE bs=32]", "--disable-overlap-schedule")],
)
def test_the_scheduler_between_steps(marker, flag, tmp_path):
    before = serve(tmp_path / "before.json", marker, scheduling=1500)
    after = serve(tmp_path / "after.json", marker, scheduling=1500, waits=False)
    (found,) = findings(before).values()
    assert found["code"] == "scheduler"
    assert flag in found["advice"]
    assert found["saving_ns"] == pytest.approx(saved(before, after), rel=0.15)
    assert table("budget", before)[1]["cause"] == "scheduler"


def test_overlap_is_not_advised_where_it_cannot_hide_the_scheduler(tmp_path):
    found = findings(serve(tmp_path / "trace.json", scheduling=20_000, waits=False))["scheduler"]
    assert "--async-scheduling" not in found["advice"]


@pytest.mark.parametrize(
    ("marker", "flag"),
    [(decode(32), "--enforce-eager"), ("step[DECODE bs=32]", "--disable-cuda-graph")],
)
def test_decode_outside_graphs(marker, flag, tmp_path):
    before = serve(tmp_path / "before.json", marker, forward_pass(10), launch_time=40)
    found = findings(before)["host_bound"]
    assert found["title"].startswith("Decode runs outside")
    assert flag in found["advice"]
    gain = saved(before, serve(tmp_path / "after.json", marker, forward_pass(10)))
    assert found["saving_low_ns"] <= gain <= found["saving_high_ns"]


def test_a_batch_above_the_largest_graph(tmp_path):
    engine = Engine()
    engine.step(decode(8), forward_pass(10))
    for _ in range(6):
        engine.step(decode(600), forward_pass(10), launch_time=40)
    advice = findings(engine.write(tmp_path / "trace.json"))["host_bound"]["advice"]
    assert "up to 1024 tokens, with --max-cudagraph-capture-size" in advice
    assert "--enforce-eager" not in advice


def test_padding_matters_only_where_rows_cost_time(tmp_path):
    large = serve(tmp_path / "large.json", decode(260), waits=False, grid=[512, 1, 1])
    assert {step["padded_tokens"] for step in table("steps", large)} == {512}
    found = findings(large)["padded_batch"]
    assert "260 tokens is padded to 512" in found["evidence"]
    assert "--cudagraph-capture-sizes" in found["advice"]
    small = [(name, 100 if name == GEMM else 4) for name, _ in forward_pass()]
    assert (
        findings(serve(tmp_path / "small.json", decode(5), small, waits=False, grid=[8, 1, 1]))
        == {}
    )


def test_all_reduce_at_a_small_batch(tmp_path):
    for name, mentions_nccl in (
        (ALL_REDUCE, False),
        ("ncclDevKernel_AllReduce_Sum_bf16_RING_LL", True),
    ):
        kernels = forward_pass(layer=[*LAYER, name, name])
        trace = serve(tmp_path / "trace.json", decode(2), kernels, waits=False)
        found = findings(trace)["exposed_communication"]
        assert "small batch" in found["title"]
        assert "--tensor-parallel-size" in found["advice"]
        assert ("--disable-custom-all-reduce" in found["advice"]) == mentions_nccl
        assert [row["parallelism"] for row in table("parallelism", trace)] == ["tensor"]


def test_gemms_far_below_the_bandwidth_floor(tmp_path):
    model = "--model", write_config(tmp_path, SMALL)
    found = findings(serve(tmp_path / "slow.json", waits=False), *model)["slow_decode_gemm"]
    assert found["saving_low_ns"] == 0
    quick = [(name, 9 if name == GEMM else 100) for name, _ in forward_pass()]
    quick[-1] = (GEMM, 25)
    assert findings(serve(tmp_path / "quick.json", kernels=quick, waits=False), *model) == {}
