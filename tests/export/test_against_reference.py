"""`kinetrace tracelens` against TraceLens's own output. Every difference is listed here."""

import ast
import csv
import json
import re

import openpyxl
import pytest

from harness import EXAMPLE, ROOT, SHARED, needs_shared, run
from program import Program

KEY = ("name", "Input Dims", "Input type", "Input Strides", "Concrete Inputs", "thread_name")
SHEETS = {
    "gpu_timeline": ("type",),
    "ops_summary": ("name",),
    "ops_unique_args": KEY,
    "unified_perf_summary": KEY,
    "kernel_summary": ("Parent cpu_op", "Kernel name", "Kernel stream"),
    "GEMM": ("name", "param: M", "param: N", "param: K", "param: stride_A", "param: stride_B"),
}
COSTS = r"GFLOPS|Data Moved|FLOPS/Byte|TB/s|TFLOPS/s|Compute Spec|perf_params|has_perf_model"
SHARES = "Percent"
# The trace, the row and the columns that may differ, as patterns; and why.
EXCUSED = [
    ("", "", "UID", "ours counts spans, and theirs all events"),
    ("", "", "Cumulative", "rows of equal time may change places"),
    ("qwen", "", "Percent of total", "F1"),
    ("normalization", "_time$", "", "F2"),
    (
        "normalization",
        r"miopen_batch_norm|aten::(batch|instance)_norm|aten::mean",
        "",
        "F2, F10, F11",
    ),
    ("normalization", "aten::sum", COSTS, "F10"),
    ("normalization", "", SHARES, "F2"),
    ("", "_flash_attention_forward|_local_scalar_dense", "[Cc]ategor", "F5"),
    ("vit", "aten::convolution", COSTS, "F10"),
    ("qwen", "aten::mean", COSTS, "F10"),
    ("", "triton_", "Compute Spec|perf_params", "their spelling for these kernels alone"),
    ("", "aten::cat", "[Cc]ategor", "only we model it"),
    ("", "index_select|embedding", "", "only we model them, and the outer one has the row"),
    ("normalization", "Synthetic Op|aten::mse_loss$|aten::mse_loss ", "", "it has an op"),
]


def sheet(folder, name):
    csv.field_size_limit(1 << 30)
    with (folder / f"{name}.csv").open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def is_close(ours, theirs, column):
    if isinstance(theirs, str) and theirs != ours:
        try:
            ours, theirs = (
                ast.literal_eval(re.sub(r"np\.float64", "", text)) for text in (ours, theirs)
            )
        except (SyntaxError, ValueError):
            return False
    if isinstance(theirs, dict):
        return ours.keys() == theirs.keys() and all(
            is_close(ours[k], theirs[k], column) for k in ours
        )
    if isinstance(theirs, list):
        pairs = zip(ours, theirs, strict=False)
        return len(ours) == len(theirs) and all(is_close(a, b, column) for a, b in pairs)
    # TraceLens adds times in doubles, which is good to about a nanosecond.
    room = 0.03 if "std" in column else 0.011 if "details" in column else 1e-9
    room = {"time ms": 1e-6, "percent": 1e-4}.get(column, room)
    return ours == theirs or ours == pytest.approx(theirs, rel=2e-3, abs=room)


def differences(ours, theirs, key):
    ours, theirs = ({" ".join(row[k] for k in key): row for row in rows} for rows in (ours, theirs))
    for row in ours.keys() ^ theirs.keys():
        yield row, "the whole row", row in ours, row in theirs
    for row in ours.keys() & theirs.keys():
        only_we_model = theirs[row].get("has_perf_model") == "False"
        for column, value in theirs[row].items():
            is_new = (only_we_model or value == "") and re.search(COSTS, column)
            if not is_new and not is_close(ours[row][column], value, column):
                yield row, column, ours[row][column][:200], value[:200]


@needs_shared
@pytest.mark.parametrize(
    "name", ["h100-bert", "h100-vit", "h100-qwen", "mi300-normalization", "compile-triton"]
)
def test_it_agrees_with_tracelens(name, tmp_path):
    trace, reference = SHARED / f"traces/{name}.json.gz", SHARED / "traces/tracelens" / name
    flags = "--output_csvs_dir", tmp_path, "--enable_kernel_summary", "--short_kernel_study"
    assert run("tracelens", "--profile_json_path", trace, *flags).returncode == 0
    unexcused = []
    for file in reference.iterdir():
        theirs = sheet(reference, file.stem)
        # All that this one holds are copies inside other modelled ops (F8).
        if not theirs or (name, file.stem) == ("mi300-normalization", "UnaryElementwise"):
            continue
        ours = sheet(tmp_path, file.stem)
        assert ours[0].keys() == theirs[0].keys(), file.stem
        found = differences(ours, theirs, SHEETS[file.stem]) if file.stem in SHEETS else ()
        unexcused += [
            (file.stem, row[:90], column, *values)
            for row, column, *values in found
            if not any(all(map(re.search, rule[:3], (name, row, column))) for rule in EXCUSED)
        ]
    assert not unexcused, "\n".join(map(str, unexcused))


def test_by_default_it_writes_a_workbook_beside_the_trace(tmp_path):
    (tmp_path / "a.json").write_bytes(EXAMPLE.read_bytes())
    peaks = {"name": "x", "mem_bw_gbps": 3000, "max_achievable_tflops": {"matrix_bf16": 900}}
    (tmp_path / "arch.json").write_text(json.dumps(peaks))
    flags = "--micro_idle_thresh_us", 5, "--gpu_arch_json_path", tmp_path / "arch.json"
    done = run("tracelens", "--profile_json_path", tmp_path / "a.json", *flags)
    assert "leave out 24 communication kernels" in done.stderr
    book = openpyxl.load_workbook(tmp_path / "a_perf_report.xlsx")
    times = {row[0]: row[1] for row in book["gpu_timeline"].values}
    idle = times["total_time"] - times["busy_time"]
    assert times["micro_idle_time"] + times["macro_idle_time"] == pytest.approx(idle)
    assert "Pct Roofline_mean" in next(book["GEMM"].values)
    assert "coll_analysis" in book.sheetnames
    assert "kernel_summary" not in book.sheetnames


@needs_shared
def test_unlinked_work_is_left_out_aloud_or_counted(tmp_path):
    def total(*flags):
        trace = SHARED / "traces/h100-qwen.json.gz"
        done = run("tracelens", "--profile_json_path", trace, "--output_csvs_dir", tmp_path, *flags)
        rows = sheet(tmp_path, "ops_summary")
        time = sum(float(row["total_direct_kernel_time_sum"]) for row in rows)
        return round(time, 1), "509 events" in done.stderr

    assert [total(), total("--include_unlinked_kernels")] == [(31905.5, True), (45647.3, False)]


def test_a_gpu_can_be_named_for_the_roofline(tmp_path):
    def columns(*flags):
        trace = ROOT / "examples/h200-train.json.gz"
        done = run("tracelens", "--profile_json_path", trace, "--output_csvs_dir", tmp_path, *flags)
        assert done.returncode == 0, done.stderr
        return (tmp_path / "GEMM.csv").read_text().splitlines()[0].split(",")

    assert "Pct Roofline_mean" not in columns()
    assert "Pct Roofline_mean" in columns("--device-spec", "H200")


def test_sheets_of_many_rows_are_whole_and_in_order(tmp_path):
    program = Program()
    for size in range(1, 701):
        # Only the shortest, which is the last row, tells its transposes.
        name = "nvjet_tst_128x64_64x8_2x1_v_bz_TNT" if size == 1 else "gemm"
        program.op("aten::mm", size, name, dims=[[size, 8], [8, 8]])
    flags = "--output_csvs_dir", tmp_path, "--output_xlsx_path", tmp_path / "r.xlsx"
    run("tracelens", "--profile_json_path", program.write(tmp_path / "t.json"), *flags)
    rows = list(csv.DictReader((tmp_path / "GEMM.csv").read_text().splitlines()))
    assert [int(row["param: M"]) for row in rows] == list(range(700, 0, -1))
    assert [row["param: transpose"] for row in rows[-2:]] == ["", "(True, False)"]
    sheet = openpyxl.load_workbook(tmp_path / "r.xlsx")["GEMM"]
    assert [cell.value for cell in sheet["B"]] == ["param: M", *range(700, 0, -1)]


def test_any_other_flag_is_refused_by_name():
    done = run("tracelens", "--profile_json_path", EXAMPLE, "--detect_recompute")
    assert (done.returncode, "'--detect_recompute'" in done.stderr) == (2, True)
