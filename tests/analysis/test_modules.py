"""Time by module, by annotation and in short kernels."""

import pytest

from harness import SHARED, columns, host, needs_shared, op_with_kernel, table, write_trace


def frame(name, start, duration, tid=1):
    return host("python_function", name, start, duration, tid)


def backward(number, start, duration):
    name = "autograd::engine::evaluate_function: MmBackward0"
    return host(
        "cpu_op", name, start, duration, 2, **{"Sequence number": number, "Fwd thread id": 1}
    )


@pytest.fixture
def training(tmp_path):
    forward = op_with_kernel("aten::mm", 20, duration=1)
    forward[0]["args"] = {"Sequence number": 7, "Fwd thread id": 0}
    events = [
        host("user_annotation", "step", 1, 999),
        host("user_annotation", "backward", 100, 200),
        host("user_annotation", "backward", 105, 190),
        frame("nn.Module: Net_0", 10, 60),
        frame("nn.Module: Linear_0", 15, 20),
        *forward,
        *op_with_kernel("aten::relu", 50, duration=2),
        backward(7, 110, 100),
        frame("torch/utils/checkpoint.py(1): recompute_fn", 115, 30, 2),
        frame("nn.Module: Linear_0", 116, 20, 2),
        *op_with_kernel("aten::mm", 120, duration=4, tid=2),
        *op_with_kernel("aten::mm", 160, duration=8, tid=2),
        *op_with_kernel("aten::add_", 400, duration=16),
    ]
    return write_trace(tmp_path / "trace.json", events)


def test_backward_and_recomputed_work_go_to_the_forward_module(training):
    names = "module parent device_time_ns forward_ns backward_ns recompute_ns self_ns"
    assert columns(table("modules", training), names) == [
        ("Net_0", None, 15000, 3000, 12000, 4000, 2000),
        ("Linear_0", "Net_0", 13000, 1000, 12000, 4000, 13000),
        (None, None, 16000, 16000, 0, 0, 16000),
    ]


def test_a_module_inside_one_of_its_class_counts_once(tmp_path):
    events = [
        frame("nn.Module: Sequential_0", 10, 100),
        frame("nn.Module: Sequential_1", 15, 40),
        frame("nn.Module: Block_3D_0", 18, 10),
        *op_with_kernel("aten::mm", 20, duration=1),
        *op_with_kernel("aten::relu", 40, duration=2),
        frame("nn.Module: Block_3D_1", 60, 20),
        *op_with_kernel("aten::mm", 65, duration=4),
        *op_with_kernel("aten::add_", 400, duration=8),
    ]
    rows = table("modules_by_class", write_trace(tmp_path / "trace.json", events))
    assert columns(rows, "class instances device_time_ns self_ns cpu_time_ns cpu_percent") == [
        ("Sequential", 2, 7000, 2000, 12000, 75),
        ("Block_3D", 2, 5000, 5000, 8000, 50),
        (None, None, 8000, 8000, 4000, 25),
    ]


def test_a_module_that_an_op_calls_has_the_cpu_time_of_its_own_ops(tmp_path):
    events = [
        host("cpu_op", "CheckpointFunction", 10, 500),
        frame("nn.Module: Linear_0", 20, 450),
        host("cpu_op", "aten::linear", 30, 400),
        host("cpu_op", "aten::addmm", 40, 300),
    ]
    rows = table("modules", write_trace(tmp_path / "trace.json", events))
    assert columns(rows, "module cpu_time_ns") == [("Linear_0", 400_000), (None, 100_000)]


def test_an_annotation_holds_what_the_backward_thread_launches_meanwhile(training):
    assert columns(table("annotations", training), "name count host_ns device_time_ns") == [
        ("step", 1, 999_000, 31000),
        ("backward", 1, 200_000, 12000),
    ]


def test_short_kernels_are_those_under_ten_microseconds(training):
    assert columns(table("short_kernels", training), "owner_name count device_time_ns") == [
        ("aten::mm", 3, 13000),
        ("aten::relu", 1, 2000),
    ]


@needs_shared
def test_recomputation_is_what_tracelens_finds():
    trace = SHARED / "traces/mi300-resnet-train.json.gz"
    modules = table("modules", trace)
    marked = sum(r["device_time_ns"] for r in table("unified_perf", trace) if r["is_recompute"])
    assert marked == sum(row["recompute_ns"] for row in modules if row["depth"] == 0)
    assert marked == pytest.approx(4_122_238, rel=0.025)  # TraceLens loses ROCm's fills.
    assert sum(row["self_ns"] for row in modules) == table("devices", trace)[0]["device_time_ns"]
    convolutions = [row for row in modules if (row["module"] or "").startswith("Conv2d")]
    assert all(row["backward_ns"] > row["recompute_ns"] for row in convolutions)
    assert len(convolutions) == 20
