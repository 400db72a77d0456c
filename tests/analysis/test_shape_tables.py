"""The tables of GEMMs, attention and convolutions."""

import pytest

from harness import SHARED, columns, host, kernel, needs_shared, run, table, write_trace
from program import BF16

H100 = [{"id": 0, "name": "NVIDIA H100 80GB HBM3"}]


def calls(folder, *described):
    """Each is an op's name, its args, its kernel's name and that one's duration."""
    events = []
    for at, (op, args, kernel_name, duration) in enumerate(described, 1):
        start = 10_000 * at
        events += [
            host("cpu_op", op, start, 4, **args),
            host("cuda_runtime", "cudaLaunchKernel", start + 1, 1, correlation=at),
            kernel(kernel_name, start + 3, duration, correlation=at),
        ]
    return write_trace(folder / "t.json", events, deviceProperties=H100)


def inputs(*given, strides=None):
    """A list is a bf16 tensor's shape, and a string the value of any other argument."""
    args = {
        "Input Dims": [one if isinstance(one, list) else [] for one in given],
        "Input type": [BF16 if isinstance(one, list) else "Scalar" for one in given],
        "Concrete Inputs": ["" if isinstance(one, list) else one for one in given],
    }
    return args | ({"Input Strides": strides} if strides else {})


def test_gemms_have_a_row_per_shape_and_layout(tmp_path):
    def mm(left_stride, right_strides):
        return inputs([4096, 1024], [1024, 2048], strides=[[left_stride, 1], right_strides])

    trace = calls(
        tmp_path,
        ("aten::mm", mm(1024, [1, 1024]), "gemm_a", 30),
        ("aten::mm", mm(3072, [1, 1024]), "gemm_a", 50),
        ("aten::mm", mm(1024, [2048, 1]), "gemm_a", 25),
        ("aten::mm", mm(1024, [4096, 2]), "gemm_a", 22),
        ("aten::mm", mm(1024, [2048, 1]), "gemm_b", 35),
        ("aten::bmm", inputs([8, 16, 32], [8, 32, 64]), "nvjet_tst_128x64_64x8_2x1_v_bz_TNT", 20),
        ("aten::mm", {}, "gemm_a", 10),
        ("aten::add", inputs([4], [4], "1"), "add", 500),
    )
    rows = table("gemms", trace)
    assert columns(rows, "m n k batch transposes kernel count device_time_ns") == [
        (4096, 2048, 1024, 1, "NT", "gemm_a", 2, 80_000),
        (4096, 2048, 1024, 1, "NN", "gemm_b", 2, 60_000),
        (4096, 2048, 1024, 1, None, "gemm_a", 1, 22_000),
        (16, 64, 32, 8, "NT", "nvjet_tst_128x64_64x8_2x1_v_bz_TNT", 1, 20_000),
        (None, None, None, None, None, "gemm_a", 1, 10_000),
    ]
    assert [row["kernel_names"] for row in rows[:2]] == [1, 2]
    rate = 2 * 4096 * 2048 * 1024 / 40e-6 / 1e12
    assert (rows[0]["dtype"], rows[0]["tflops_per_s"]) == ("bf16", pytest.approx(rate))
    assert rows[0]["roofline_percent"] == pytest.approx(100 * rate / 989.4, rel=1e-3)
    assert rows[-1]["roofline_percent"] is None
    assert "record_shapes=True" in rows[-1]["roofline_note"]


def test_attention_has_its_heads_and_lengths(tmp_path):
    query, key = [2, 32, 128, 64], [2, 8, 512, 64]
    op = "aten::_scaled_dot_product_flash_attention"
    backward = inputs(query, query, key, key, query, *6 * [""], "True")
    trace = calls(
        tmp_path,
        (op, inputs(query, key, key, "0.", "False"), "flash_fwd_kernel", 30),
        (op + "_backward", backward, "flash_bwd_kernel", 20),
    )
    assert columns(
        table("attention", trace),
        "pass batch heads kv_heads query_length kv_length head_dim is_causal",
    ) == [("forward", 2, 32, 8, 128, 512, 64, False), ("backward", 2, 32, 8, 128, 512, 64, True)]


def test_convolutions_that_differ_in_stride_alone_are_apart(tmp_path):
    def convolution(stride):
        return inputs(
            [8, 3, 32, 32], [16, 3, 3, 3], "", stride, "[1, 1]", "[1, 1]", "False", "[0, 0]", "1"
        )

    trace = calls(
        tmp_path,
        ("aten::convolution", convolution("[1, 1]"), "conv", 30),
        ("aten::convolution", convolution("[2, 2]"), "conv", 20),
    )
    assert columns(table("convolutions", trace), "pass input_shape weight_shape stride groups") == [
        ("forward", [8, 3, 32, 32], [16, 3, 3, 3], [1, 1], 1),
        ("forward", [8, 3, 32, 32], [16, 3, 3, 3], [2, 2], 1),
    ]


@needs_shared
def test_the_largest_gemm_of_a_real_model():
    row = table("gemms", SHARED / "traces/h100-qwen.json.gz")[0]
    assert columns([row], "m n k batch dtype transposes module count") == [
        (8944, 2816, 1024, 1, "bf16", "NT", "Qwen2MLP.Linear", 48)
    ]
    assert round(row["roofline_percent"]) == 62
    assert row["kernel"].startswith("sm90_xmma_gemm_bf16")


@needs_shared
@pytest.mark.parametrize("name", ["mi300-resnet-train", "v100-resnet-2021", "h100-bert"])
def test_a_call_with_flops_has_all_its_kernels_in_one_row(name):
    trace = SHARED / f"traces/{name}.json.gz"
    ops = [row for row in table("unified_perf", trace) if row["flops"]]
    for shapes, categories in [
        ("gemms", {"GEMM"}),
        ("attention", {"SDPA_fwd", "SDPA_bwd"}),
        ("convolutions", {"CONV_fwd", "CONV_bwd"}),
    ]:
        rows = [row for row in table(shapes, trace) if row["tflops_per_s"]]
        times = [row["device_time_ns"] for row in ops if row["category"] in categories]
        assert (sum(row["count"] for row in rows), sum(row["device_time_ns"] for row in rows)) == (
            len(times),
            sum(times),
        )


@needs_shared
def test_the_gemms_of_an_op_without_shapes_have_a_row_each():
    trace = SHARED / "traces/vllm-decode.json.gz"
    capture = "--capture", SHARED / "traces/vllm-decode-capture.json.gz"
    largest = columns(table("kernel_summary", trace)[:2], "name count device_time_ns")
    assert columns(table("gemms", trace, *capture)[:2], "kernel count device_time_ns") == largest
    assert not [row for row in table("attention", trace, *capture) if "cache" in row["kernel"]]
    assert "no FLOP count; pass --model" in " ".join(run("report", trace, *capture).stdout.split())
