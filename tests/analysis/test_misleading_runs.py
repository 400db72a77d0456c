"""Runs that look like one fault and are another, or none."""

import pytest

from harness import SHARED, columns, needs_shared, run, table
from program import Program

ELEMENTWISE = "void at::native::vectorized_elementwise_kernel<4>(int)"
LOADER = "enumerate(DataLoader)#_MultiProcessingDataLoaderIter.__next__"


def codes(trace):
    return [row["code"] for row in table("findings", trace)]


@pytest.mark.parametrize("period", [4, 12])
def test_a_stall_that_comes_back_is_part_of_the_pace(period, tmp_path):
    program = Program()
    for step in program.steps(36):
        program.pause(LOADER, 45_000 if step % period == period - 1 else 10)
        program.op("aten::mm", 10_000)
        program.item()
    trace = program.write(tmp_path / "trace.json")
    mean = 10e6 + 45e6 / period
    assert table("verdict", trace)[0]["step_ns"] == pytest.approx(mean, rel=0.01)
    (loading,) = table("findings", trace)
    assert loading["code"] == "data_loading"
    assert loading["saving_ns"] == pytest.approx(loading["saving_percent"] / 100 * mean, rel=0.01)
    assert "on average" in run("report", trace).stdout


def launch_bound(path, span="forward", captures=False, widths=(3,)):
    program = Program()
    for step in program.steps(6):
        if captures and step == 0:
            program.call("cudaStreamBeginCapture")
            program.call("cudaStreamEndCapture")
        with program.span(span):
            for width in widths * 30:
                program.now += 30
                program.op("aten::conv1d", 3, "conv", [[8, 64, 100], [64, 64, width]])
    return program.write(path)


@pytest.mark.parametrize(
    "options", [{"span": "get_batch_loss_metrics"}, {"captures": True}, {"widths": (3, 4, 5)}]
)
def test_what_does_not_stand_in_the_way_of_a_graph(options, tmp_path):
    (found,) = table("findings", launch_bound(tmp_path / "trace.json", **options))
    assert found["code"] == "host_bound"
    assert found["advice"].startswith("Replay the step")


def test_kernels_with_a_sync_between_them_are_no_chain(tmp_path):
    program = Program()
    for _ in program.steps(3):
        for _ in range(8):
            program.op("aten::add", 500, ELEMENTWISE)
            program.item()
    assert "fusable_kernels" not in codes(program.write(tmp_path / "trace.json"))


def test_an_op_of_many_kernels_is_no_warm_up(tmp_path):
    program = Program()
    with program.span("aten::lstm", "cpu_op"):
        for _ in range(1000):
            program.now += 25
            program.op("aten::addmm", 5)
    assert "warm_up" not in codes(program.write(tmp_path / "trace.json"))


def test_diff_leaves_a_warm_up_out(tmp_path):
    for name, first in (("base", 10), ("new", 200_000)):
        program = Program()
        for step in program.steps(6):
            program.pause("setup", first if step == 0 else 10)
            program.op("aten::mm", 10_000)
            program.item()
        program.write(tmp_path / f"{name}.json")
    assert (
        run("diff", tmp_path / "base.json", tmp_path / "new.json", "--fail-above", "1").returncode
        == 0
    )


@needs_shared
def test_attention_that_is_written_out_is_named():
    assert "unfused_attention" in codes(SHARED / "traces/h100-owlv2.json.gz")[:3]


@needs_shared
def test_no_verdict_rests_on_microseconds_of_a_long_step():
    trace = SHARED / "traces/cpu-only.json.gz"
    assert "does not show" in table("verdict", trace)[0]["sentence"]
    assert columns(table("findings", trace), "code saving_ns") == [("unexplained", None)]
