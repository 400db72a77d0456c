"""The HTML report's tables: their filters, bars and CSV files."""

import csv
import io

import pytest
from playwright.sync_api import expect

from harness import ROOT, SHARED, host, needs_shared, op_with_kernel, run, write_trace
from job import Job, data_parallel
from pages import downloaded, unfold_all, values_in
from program import Program

REAL = ROOT / "examples/h200-train.json.gz"


def view_of(page, name):
    return page.locator(f"[data-table={name}]")


def cells_of(text):
    """JavaScript and C++ spell some floats differently, as 1e-7 and 1e-07."""

    def value(field):
        try:
            return field if field.lstrip("-").isdigit() else float(field)
        except ValueError:
            return field

    return [list(map(value, row)) for row in csv.reader(io.StringIO(text))]


def test_every_table_downloads_as_the_command_line_writes_it(open_page):
    page, _ = open_page(REAL)
    unfold_all(page)
    views = page.locator("[data-table]").all()
    assert len(views) == page.locator("table").count() > 12
    for view in views:
        name = view.get_attribute("data-table")
        page.wait_for_timeout(120)  # Chromium allows ten downloads a second.
        file, text = downloaded(view)
        assert file == f"{name}.csv"
        assert cells_of(text) == cells_of(run("table", name, REAL, "--format", "csv").stdout)


def test_a_csv_file_quotes_text_and_disarms_formulas_whatever_the_filter(open_page, tmp_path):
    program = Program()
    for name in [
        "=1+1",
        "  @SUM(A1)",
        "-x",
        "+x",
        "\tx",
        'a "b", c',
        "a;b",
        "a\r\nb",
        "é=",
        "\n=1",
    ]:
        program.op(name, 10)
    trace = program.write(tmp_path / "trace.json")
    page, _ = open_page(trace)
    unfold_all(page)
    view_of(page, "host_ops").get_by_role("searchbox").fill("sum")
    _, text = downloaded(view_of(page, "host_ops"))
    with (tmp_path / "expected.csv").open("wb") as expected:
        run("table", "host_ops", trace, "--format", "csv", stdout=expected)
    assert text == (tmp_path / "expected.csv").read_bytes().decode()
    assert ",'=1+1," in text


def test_a_csv_file_keeps_digits_that_a_double_would_lose(open_page, tmp_path):
    size = 1_000_003
    matrices = [("float", [size, size])] * 2
    page, tables = open_page(
        write_trace(
            tmp_path / "t.json",
            op_with_kernel("aten::addmm", 10, [("float", [size]), *matrices, 1, 1]),
        )
    )
    (row,) = csv.DictReader(io.StringIO(downloaded(view_of(page, "unified_perf_summary"))[1]))
    flops = tables["unified_perf_summary"][0]["flops"]
    assert row["flops"] == str(flops) != page.evaluate(f"String({flops})")


@pytest.mark.parametrize(
    ("names", "told"),
    [([f"op {n}" for n in range(2100)], "only a part of 2,100 rows"), (["x" * 2100], "shortened")],
)
def test_a_partial_csv_file_says_so(open_page, tmp_path, names, told):
    program = Program()
    for name in names:
        program.op(name, 10)
    ops = view_of(open_page(program.write(tmp_path / "trace.json"))[0], "ops_summary")
    expect(ops).to_contain_text(told)
    expect(ops.locator(".download")).to_have_text("CSV (partial)")
    assert downloaded(ops)[0] == "ops_summary-partial.csv"


def test_a_rank_of_a_job_downloads_under_its_number(open_page, tmp_path):
    page, _ = open_page(data_parallel(slow={2: 500}).write(tmp_path / "job"))
    file, text = downloaded(view_of(page, "ops_summary"))
    assert file == "ops_summary-rank2.csv"
    assert {row["rank"] for row in csv.DictReader(io.StringIO(text))} == {"2"}


def test_filters_match_category_and_dtype_where_no_column_shows_them(open_page, tmp_path):
    program = Program()
    program.op("aten::mm", 40, dims=[[64, 64], [64, 64]])
    program.op("aten::bmm", 30, dims=[[2, 64, 64], [2, 64, 64]], element="c10::Half")
    program.op("aten::tanh", 20, "elementwise_kernel", dims=[[64]], element="float")
    for number in range(3):
        program.op("aten::neg", 1, "elementwise_kernel", dims=[[number + 1]], element="double")
        program.op("aten::sigmoid", 1, dims=[[number + 1]], element="double")
        program.op(f"my::op{number}", 1)
    page, _ = open_page(program.write(tmp_path / "trace.json"))
    for name in "ops_summary", "unified_perf_summary":
        for text, expected in [
            ("gemm", ["aten::mm", "aten::bmm"]),
            ("bf16", ["aten::mm"]),
            ("BFloat16", ["aten::mm"]),
            ("fp32", ["aten::tanh"]),
            ("GEMM fp16", ["aten::bmm"]),
        ]:
            view_of(page, name).get_by_role("searchbox").fill(text)
            assert values_in(view_of(page, name), "name") == expected, (name, text)


def test_a_share_is_a_bar_of_that_length_in_a_track(open_page):
    page, tables = open_page(REAL)
    tracks = view_of(page, "ops_summary").locator(".meter").all()
    assert len(tracks) == 12
    for track, row in zip(tracks, tables["ops_summary"], strict=False):
        whole, bar = track.bounding_box(), track.locator("div").bounding_box()
        assert bar["x"] == whole["x"]
        assert 100 * bar["width"] / whole["width"] == pytest.approx(row["percent"], abs=0.1)


def test_kernels_have_short_names_that_differ_and_are_found_by_their_full_ones(open_page, tmp_path):
    program = Program()
    for size in range(6):
        program.op("my::op", 60 - size, f"void at::native::tile<{size}, Config>(float*, int)")
    page, _ = open_page(program.write(tmp_path / "trace.json"))
    unfold_all(page)
    kernels = view_of(page, "kernel_summary")
    kernels.get_by_role("searchbox").fill("config")
    expect(kernels.locator("tbody td:first-child")).to_have_text([f"tile [{n}]" for n in range(6)])


def test_collectives_go_by_their_kind(open_page, tmp_path):
    job = Job(2)
    for _ in job.steps(2):
        job.compute(jitter=0)
        job.meet(transfer=300)
        job.send(0, 1)
    page, tables = open_page(job.write(tmp_path / "job"))
    page.get_by_label("The rank to show").select_option("rank 0")
    kinds = [row["name"] for row in tables["collectives_by_kind"] if row["rank"] == 0]
    assert len(kinds) == 2
    ops = view_of(page, "ops_summary")
    assert values_in(ops, "name") == ["aten::mm", *kinds]
    assert sum(map(float, values_in(ops, "percent_of_steps"))) == pytest.approx(100)
    assert values_in(view_of(page, "collectives_by_kind"), "name") == kinds
    ops.get_by_role("button", name=kinds[0]).click()
    expect(view_of(page, "op_kernels")).to_contain_text("ncclDevKernel_AllReduce")
    unfold_all(page)
    expect(page.locator("body")).not_to_contain_text("record_param_comms", use_inner_text=True)


def test_modules_are_summed_by_class_beside_the_tree(open_page, tmp_path):
    events = [host("python_function", "nn.Module: Net_0", 5, 100)]
    for number in range(3):
        events.append(host("python_function", f"nn.Module: Linear_{number}", 10 + 20 * number, 10))
        events += op_with_kernel("aten::mm", 11 + 20 * number)
    page, _ = open_page(write_trace(tmp_path / "trace.json", events))
    classes = view_of(page, "modules_by_class")
    rows = zip(
        *(values_in(classes, name) for name in ("class", "instances", "in_steps_ns")), strict=True
    )
    assert sorted(rows) == [("Linear", "3", "15000"), ("Net", "1", "15000")]
    assert values_in(view_of(page, "modules"), "in_steps_ns") == ["15000", "5000", "5000", "5000"]


def test_a_module_inside_one_of_its_own_name_is_listed_once(open_page, tmp_path):
    events = [
        host("python_function", "nn.Module: Net_0", start, 60 - 2 * start) for start in (5, 10)
    ]
    events += op_with_kernel("aten::mm", 6) + op_with_kernel("aten::mm", 20, duration=20)
    page, _ = open_page(write_trace(tmp_path / "trace.json", events))
    expect(view_of(page, "modules").locator(".opener")).to_have_count(1)


@needs_shared
def test_convolutions_have_their_shapes(open_page):
    page, _ = open_page(SHARED / "traces/mi300-resnet-train.json.gz")
    first = view_of(page, "convolutions").locator("tbody tr").first
    expect(first).to_contain_text("10x64x56x56".replace("x", "\u00d7"))


def test_gemms_attention_and_annotations_are_open(open_page):
    page, tables = open_page(REAL)
    for name, column in ("gemms", "m"), ("gemms", "kernel"), ("attention", "head_dim"):
        expect(view_of(page, name)).to_be_visible()
        assert values_in(view_of(page, name), column) == [
            str(row[column]) for row in tables[name][:12]
        ]
    expect(view_of(page, "convolutions")).to_have_count(0)
    names = [row["name"] for row in tables["annotations"]]
    names.remove("ProfilerStep")
    assert values_in(view_of(page, "annotations"), "name") == names
