"""Costs from a step's marker and a model's config, and the table `efficiency`."""

import json

import pytest

from engine import (
    ACTIVATION,
    ATTENTION,
    GEMM,
    GPT_OSS_20B,
    GPT_OSS_120B,
    NORM,
    QWEN3_8B,
    SMALL,
    Engine,
    decode,
    forward_pass,
    write_config,
)
from harness import SHARED, columns, needs_shared, op_with_kernel, run, table, write_trace
from program import BF16, Program

TRACES = SHARED / "traces"
FP8 = "c10::Float8_e4m3fn"


def costs(tmp_path, marker, config, *flags, kernels=None):
    engine = Engine()
    engine.step(marker, kernels or forward_pass(1000))
    trace = engine.write(tmp_path / "trace.json")
    flags = "--model", write_config(tmp_path, config), *flags
    return table("unified_perf", trace, *flags), table("efficiency", trace, *flags)[0]


def flops_of(rows, name):
    return [row["flops"] for row in sorted(rows, key=lambda row: row["uid"]) if row["name"] == name]


def test_each_gemm_of_a_layer_gets_its_own_shape(tmp_path):
    rows, used = costs(tmp_path, decode(16), SMALL)
    weights = [1024 * 1536, 1024 * 1024, 1024 * 8192, 4096 * 1024] * 4 + [1024 * 32000]
    assert flops_of(rows, GEMM) == [2 * 16 * count for count in weights]
    assert flops_of(rows, ATTENTION) == [4 * 16_000 * 8 * 128] * 4
    flops = 2 * 16 * sum(weights) + 4 * 4 * 16_000 * 1024
    assert used["mfu_percent"] == pytest.approx(100 * flops / 989.4e3 / used["mean_step_ns"])
    cache = 4 * 16_000 * 2 * 2 * 128 * 2
    assert used["floor_ns"] == pytest.approx((2 * sum(weights) + cache) / 3350, rel=0.03)


def test_the_table_of_gemms_has_the_sizes_of_the_model(tmp_path):
    costs(tmp_path, decode(16), SMALL)
    rows = table("gemms", tmp_path / "trace.json", "--model", write_config(tmp_path, SMALL))
    assert sorted(columns(rows, "m n k count")) == [
        (16, 1024, 1024, 4),
        (16, 1024, 4096, 4),
        (16, 1536, 1024, 4),
        (16, 8192, 1024, 4),
        (16, 32000, 1024, 1),
    ]


def test_the_total_holds_where_kernels_and_products_do_not_pair_up(tmp_path):
    unfused = forward_pass(
        1000, [NORM, GEMM, GEMM, GEMM, ATTENTION, GEMM, GEMM, GEMM, ACTIVATION, GEMM]
    )
    shared, _ = costs(tmp_path, decode(16), SMALL, kernels=unfused)
    exact, _ = costs(tmp_path, decode(16), SMALL)
    assert sum(flops_of(shared, GEMM)) == pytest.approx(sum(flops_of(exact, GEMM)))


@pytest.mark.parametrize("window", [None, 64, 5000])
def test_attention_counts_the_pairs_that_the_mask_leaves(window, tmp_path):
    queries, keys = 100, 130
    lengths = f"sq{3 * queries}sk{3 * keys}sqsq{3 * queries**2}sqsk{3 * queries * keys}"
    marker = f"execute_300_context_3({lengths})_generation_0(sq0sk0sqsq0sqsk0)"
    rows, _ = costs(tmp_path, marker, SMALL | {"sliding_window": window})
    pairs = sum(min(position, window or keys) for position in range(keys - queries + 1, keys + 1))
    assert flops_of(rows, ATTENTION) == [4 * 3 * pairs * 1024] * 4


def test_latent_attention_reads_one_small_cache(tmp_path):
    latent = {
        "kv_lora_rank": 512,
        "qk_rope_head_dim": 64,
        "qk_nope_head_dim": 128,
        "v_head_dim": 128,
    }
    rows, _ = costs(tmp_path, decode(1, 10_000), SMALL | latent)
    row = next(row for row in rows if row["name"] == ATTENTION)
    assert row["flops"] == 2 * 10_000 * 8 * (576 + 512)
    assert row["bytes"] == pytest.approx(10_000 * 576 * 2, rel=0.01)


def test_decode_attention_is_unknown_without_the_caches_length(tmp_path):
    rows, used = costs(tmp_path, "step[DECODE bs=16]", SMALL)
    assert flops_of(rows, ATTENTION) == [None] * 4
    assert "true figures are higher" in used["note"]


def test_parallel_sizes_divide_the_work(tmp_path):
    whole, _ = costs(tmp_path, decode(16), SMALL)
    half, _ = costs(tmp_path, decode(16), SMALL, "--parallel", "tp=2")
    assert [2 * flops for flops in flops_of(half, GEMM)] == flops_of(whole, GEMM)
    stage, _ = costs(tmp_path, decode(16), SMALL | {"num_hidden_layers": 8}, "--parallel", "pp=2")
    assert flops_of(stage, GEMM) == flops_of(whole, GEMM)


def test_a_model_that_does_not_fit_gives_no_figure(tmp_path):
    _, used = costs(tmp_path, decode(16), QWEN3_8B)
    assert (used["mfu_percent"], used["modelled_percent"]) == (None, 0)
    health = table("health", tmp_path / "trace.json", "--model", tmp_path)
    assert any("4 attention layers ran, and the config has 36" in row["message"] for row in health)
    _, used = costs(tmp_path, decode(16), SMALL | {"hidden_size": 1 << 20})
    assert used["mfu_percent"] is None
    assert "exceed" in used["note"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("{", "not JSON"),
        ("[]", 'no "hidden_size"'),
        (json.dumps(SMALL | {"num_attention_heads": -1}), '"num_attention_heads" needs'),
        (json.dumps(SMALL | {"num_experts": 2, "num_experts_per_tok": 4}), "more experts"),
    ],
)
def test_a_bad_config_is_refused_by_name(text, cause, tmp_path):
    (tmp_path / "config.json").write_text(text)
    done = run("report", write_trace(tmp_path / "t.json", []), "--model", tmp_path / "config.json")
    assert done.returncode == 1
    assert "config.json" in done.stderr
    assert cause in done.stderr


@needs_shared
@pytest.mark.parametrize(
    ("name", "config"),
    [
        ("sglang-decode", QWEN3_8B),
        ("vllm-decode", GPT_OSS_20B),
        ("vllm-piecewise", GPT_OSS_20B),
        ("b200-eager", {"text_config": GPT_OSS_120B}),
    ],
)
def test_real_serving_traces_get_costs_that_the_hardware_allows(name, config, tmp_path):
    arguments = TRACES / f"{name}.json.gz", "--model", write_config(tmp_path, config)
    (used,) = table("efficiency", *arguments)
    assert used["modelled_percent"] >= 80
    assert 0 < used["mfu_percent"] < 100
    rows = [row for row in table("unified_perf", *arguments) if row["flops"]]
    assert all(0 <= row["roofline_percent"] <= 100 for row in rows if row["category"] != "transfer")


@needs_shared
def test_the_model_gives_the_shapes_that_the_capture_recorded(tmp_path):
    trace = TRACES / "vllm-decode.json.gz"

    def dense_flops(*flags):
        rows = table("unified_perf", trace, *flags)
        return sum(
            row["flops"] or 0
            for row in rows
            if row["name"].startswith(("Cijk", "aten::mm", "aten::addmm"))
        )

    captured = dense_flops("--capture", TRACES / "vllm-decode-capture.json.gz")
    assert dense_flops("--model", write_config(tmp_path, GPT_OSS_20B)) == pytest.approx(
        captured, rel=1e-3
    )


@needs_shared
def test_every_real_trace_is_categorized_and_below_its_roofline():
    for trace in [*TRACES.glob("*.json.gz"), TRACES / "dlrm-8-ranks", TRACES / "two-of-many-ranks"]:
        shares = table("ops_summary_by_category", trace)
        assert all(row["percent"] <= 5 for row in shares if row["category"] == "other"), trace
        assert all(
            (row["roofline_percent"] or 0) <= 100 for row in table("unified_perf_summary", trace)
        ), trace


def tensor(*dims, element=BF16):
    return element, list(dims)


PAGED = [tensor(4096, 32, 128), *[tensor(900, 256, 8, 128)] * 2, tensor(9, element="int"), ""]
SQUARE = [tensor(2, 4, 64, 32, element=FP8)] * 3


@pytest.mark.parametrize(
    ("name", "inputs", "flops"),
    [
        ("aten::_flash_attention_forward", [*PAGED, 512, 2048, 0.0, False], 4 * 4096 * 2048 * 4096),
        (
            "aten::_scaled_dot_product_flash_attention",
            [*SQUARE, "", "", "", 0.0, True],
            2 * 8 * 64 * 64 * 32,
        ),
        ("triton_tem_fused_flex_attention_0", [tensor(2, 4, 64, 32)] * 3, 4 * 8 * 64 * 64 * 32),
        (
            "triton_tem_fused_flex_attention_backward_1",
            [tensor(2, 4, 64, 32)] * 3,
            10 * 8 * 64 * 64 * 32,
        ),
        (
            "aten::_scaled_grouped_mm_v2",
            [tensor(64, 32, element=FP8), tensor(4, 32, 16, element=FP8)],
            2 * 64 * 32 * 16,
        ),
        (
            "aten::_scaled_addmm_",
            [tensor(8, 16), tensor(8, 32, element=FP8), tensor(32, 16, element=FP8)],
            2 * 8 * 32 * 16 + 8 * 16,
        ),
        (
            "vllm::inplace_fused_experts",
            [tensor(10, 64), tensor(8, 256, 64), tensor(8, 64, 128), tensor(10, 2), tensor(10, 2)],
            2 * 20 * 3 * 64 * 128,
        ),
        (
            "_C::paged_attention_v1",
            [tensor(2, 8, 64)] * 4 + [2, 0.1, "", "", 16, 1000],
            4 * 2 * 1000 * 8 * 64,
        ),
    ],
)
def test_formulas_of_serving_ops(name, inputs, flops, tmp_path):
    (row,) = table(
        "unified_perf", write_trace(tmp_path / "t.json", op_with_kernel(name, 10, inputs))
    )
    assert row["flops"] == flops


def test_recomputation_is_in_hfu_and_not_in_mfu(tmp_path):
    program = Program()
    dims = [[4096, 4096]] * 2
    for _ in program.steps(2):
        program.op("aten::mm", 500, GEMM, dims)
        with program.span("torch/utils/checkpoint.py(1): recompute_fn", "python_function"):
            program.op("aten::mm", 500, GEMM, dims)
        program.op("custom::op", 1000)
    (used,) = table("efficiency", program.write(tmp_path / "trace.json"))
    assert used["mfu_percent"] == pytest.approx(100 * 2 * 4096**3 / 989.4e3 / 2e6, rel=0.01)
    assert used["hfu_percent"] == pytest.approx(2 * used["mfu_percent"])
    assert columns([used], "phase modelled_percent floor_ns") == [(None, 50, None)]


@pytest.mark.parametrize(
    ("kernel", "quantization", "bits", "unit"),
    [
        ("marlin::Marlin<half>", {"quant_method": "gptq", "bits": 8}, 8, "matrix_bf16"),
        ("marlin::Marlin<half>", {"quant_method": "awq", "bits": 4}, 4.25, "matrix_bf16"),
        ("_block_matmul", {"quant_method": "fp8"}, 8, "matrix_fp8"),
        (GEMM, {"quant_method": "fp8"}, 16, "matrix_bf16"),
    ],
)
def test_the_kernel_and_the_config_together_give_the_weights_type(
    kernel, quantization, bits, unit, tmp_path
):
    kernels = [(kernel if name == GEMM else name, time) for name, time in forward_pass(1000)]
    rows, _ = costs(
        tmp_path, decode(1), SMALL | {"quantization_config": quantization}, kernels=kernels
    )
    row = next(row for row in rows if row["flops"] == 2 * 1024 * 8192)
    assert row["bytes"] == pytest.approx(1024 * 8192 * bits / 8, rel=0.01)
    assert row["compute_unit"] == unit


def test_a_gemm_between_a_layers_two_attention_kernels_makes_no_new_layer(tmp_path):
    layer = [NORM, GEMM, ATTENTION, GEMM, ATTENTION, GEMM, NORM, GEMM, GEMM]
    _, used = costs(tmp_path, decode(16), SMALL, kernels=forward_pass(1000, layer))
    assert used["modelled_percent"] > 80
