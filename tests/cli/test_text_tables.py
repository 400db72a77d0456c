"""Tables as people read them in a terminal."""

import csv
import io
import json
import re

import pytest

from harness import EXAMPLE, ROOT, SHARED, kernel, needs_shared, run, write_trace

REAL = ROOT / "examples/h200-train.json.gz"
TEMPLATED = "void at::native::vectorized_elementwise_kernel<4, at::native::MulFunctor<{}> >(int)"


def text(*arguments, width=None):
    done = run(*arguments, env={"COLUMNS": str(width)} if width else {})
    assert done.returncode == 0, done.stderr
    return done.stdout


def kernels_named(folder, names):
    return write_trace(
        folder / "t.json", [kernel(name, 10 * at + 1) for at, name in enumerate(names)]
    )


@pytest.mark.parametrize("width", [30, 80, 200])
def test_no_line_of_any_table_is_wider_than_the_terminal(width):
    names = {row["table"] for row in json.loads(text("tables", "--format", "json"))}
    for name in sorted(name for name in names if not name.startswith("diff")):
        lines = text("table", name, REAL, "--limit", 30, width=width).splitlines()
        assert 0 < max(map(len, lines)) <= width, name


@pytest.mark.parametrize(
    "arguments", [["--help"], ["report", "--help"], ["tracelens", "--help"], ["tables"]]
)
def test_help_fits_the_terminal(arguments):
    assert max(map(len, text(*arguments, width=80).splitlines())) <= 80


def test_text_is_short_and_readable_and_csv_is_exact(tmp_path):
    name = TEMPLATED.format("float")
    trace = write_trace(tmp_path / "t.json", [kernel(name, duration=1234.567)])
    arguments = ["table", "kernel_summary", trace, "--columns", "name,device_time_ns"]
    assert text(*arguments).split() == [
        *("name", "device_time_ns", "vectorized_elementwise_kernel<MulFunctor>", "1.23", "ms")
    ]
    _, row = csv.reader(io.StringIO(text(*arguments, "--format", "csv")))
    assert row == [name, "1234567"]


def test_a_point_in_time_keeps_its_digits_and_a_sum_of_times_is_a_time():
    query = "select min(start_ns) as first_ns, sum(duration_ns) from steps"
    (exact,) = json.loads(text("sql", query, REAL, "--format", "json"))
    assert re.search(rf"^{exact['first_ns']} +\d\d\.\d ms$", text("sql", query, REAL), re.MULTILINE)


def test_a_pipe_is_told_apart_from_its_rows_that_names_are_shortened(tmp_path):
    done = run("table", "kernel_summary", kernels_named(tmp_path, [TEMPLATED.format("float")]))
    assert (len(done.stdout.splitlines()), "names are shortened" in done.stderr) == (2, True)


def test_a_narrow_table_keeps_its_time():
    assert " ms" in text("table", "ops_unique_args", REAL, width=60).splitlines()[2]


def test_only_a_time_gets_a_unit():
    query = "select -1500 as change_ns, 2500.0 as mean_ns, 3000 / duration_ns * 0 + 7000, start_ns"
    row = text("sql", query + " from steps limit 1", EXAMPLE).splitlines()[1]
    assert re.fullmatch(r" *-1\.50 µs +2\.50 µs +7,000 +\d+", row)


@pytest.mark.parametrize(
    "names",
    [
        [TEMPLATED.format(element) for element in ("float", "double", "float*", "float**")],
        [f"{'x' * 90}{first}{'y' * 90}{second}" for first in "ab" for second in "ab"],
        [f"{'名' * 60}{last}" for last in "前後中"],
        ["a" * 200, "a" * 201, "a" * 202, "\x1b", "\\x1b", "\\x1b #2"],
    ],
)
@pytest.mark.parametrize("width", [None, 40, 80])
def test_no_two_names_look_the_same(tmp_path, names, width):
    trace = kernels_named(tmp_path, names)
    lines = text("table", "kernel_summary", trace, "--columns", "name", width=width).splitlines()
    assert len(set(lines[1 : 1 + len(names)])) == len(names)


def test_a_cut_name_keeps_where_it_differs(tmp_path):
    trace = kernels_named(
        tmp_path, [f"Cijk_{'Alik_' * 20}MT{size}x64_{'SN_' * 20}" for size in (128, 256)]
    )
    shown = text("table", "kernel_summary", trace, width=80)
    assert ("…MT128x64" in shown, "…MT256x64" in shown) == (True, True)


def test_every_column_is_shown_or_named():
    shown = text("table", "unified_perf_summary", REAL, width=80)
    header = text("table", "unified_perf_summary", REAL, "--format", "csv").splitlines()[0]
    notes = " ".join(shown[shown.index("In every row: rank = 0") :].split())
    hidden = re.search(r"No room for: (.*?)\.", notes)[1].split(", ")
    shown_columns = ["name", "category", "count", "device_time_ns", "roofline_percent"]
    assert shown.splitlines()[1].split() == ["name", "category", "count", "time_ns", "percent"]
    constant = re.findall(r"(\w+) = ", notes)
    unknown = re.search(r"Unknown in every row: (.*?)\.", notes)[1].split(", ")
    assert sorted(shown_columns + constant + unknown + hidden) == sorted(header.split(","))
    assert "--format csv" in notes
    assert "No room" not in text("table", "unified_perf_summary", REAL)


@needs_shared
def test_a_gemm_has_its_sizes_its_percent_of_peak_and_its_kernel_in_80_columns():
    shown = text("table", "gemms", SHARED / "traces/h100-qwen.json.gz", width=80)
    assert re.search(r"^8944  2816  1024 .* 61\.71  sm90_xmma_gemm", shown, re.MULTILINE)


def test_one_wide_row_has_a_line_for_each_column():
    lines = text("table", "gemms", REAL, "--limit", 1, width=80).splitlines()
    assert [line.split()[0] for line in lines[:5]] == ["rank", "m", "n", "k", "batch"]
    empty = text("sql", f"select '' as blank, '{'x' * 90}' as long", EXAMPLE, width=80)
    assert empty.startswith('blank  ""\n')


@pytest.mark.parametrize("width", [None, 80])
def test_an_empty_table_says_so(width):
    assert text("table", "convolutions", EXAMPLE, width=width) == "No rows.\n"
    assert text("sql", "select * from steps where 0", EXAMPLE, width=width) == "No rows.\n"


def test_tables_opens_with_every_name_on_the_first_screen():
    names = {row["table"] for row in json.loads(text("tables", "--format", "json"))}
    listed, _, definitions = text("tables", width=80).partition("Their columns follow.")
    assert set(listed.split()) == names
    assert listed.count("\n") < 23
    assert "saving_ns" in definitions
    assert text("tables", "gemms").startswith("gemms\n")
