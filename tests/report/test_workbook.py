import json

import openpyxl
import pytest
from openpyxl.utils.escape import unescape

from harness import EXAMPLE, kernel, run, table, write_trace


def workbook(trace, folder, *flags):
    done = run("report", trace, "-o", folder / "r.xlsx", "-o", folder / "r.json", *flags)
    assert done.returncode == 0, done.stderr
    return openpyxl.load_workbook(folder / "r.xlsx")


def test_it_holds_every_table_with_rows_and_their_definitions(tmp_path):
    book = workbook(EXAMPLE, tmp_path, "--all-tables")
    tables = json.loads((tmp_path / "r.json").read_text())["tables"]
    filled = [name for name, rows in tables.items() if rows]
    assert book.sheetnames == ["summary", *filled, "definitions"]
    assert len(filled) < len(tables)
    sheet = book["ops_summary"]
    header, *rows = sheet.values
    assert [row[:5] for row in rows] == [tuple(row.values())[:5] for row in tables["ops_summary"]]
    assert (sheet.freeze_panes, sheet.auto_filter.ref) == ("A2", sheet.dimensions)
    assert sheet.cell(2, header.index("device_time_ns") + 1).number_format == "#,##0"
    header, first, *_ = book["device_events"].values
    assert first[header.index("start_ns")] == str(tables["device_events"][0]["start_ns"])
    assert ("ops_summary", "percent") in [row[:2] for row in book["definitions"].values]


def test_names_stay_text(tmp_path):
    names = ["=1+1", "<r><t>&</r>", "a\0\x01b", "_x0041_", "007", "\uffff", "é" * 40_000]
    events = [kernel(name, 10 * index + 1) for index, name in enumerate(names)]
    book = workbook(write_trace(tmp_path / "t.json", events), tmp_path, "--all-tables")
    *cells, long = book["device_events"]["C"][1:]
    assert [(unescape(cell.value), cell.data_type) for cell in cells] == [
        (name, "s") for name in names[:-1]
    ]
    assert long.value == "é" * 16_000 + " [cut at Excel's limit for a cell: 48000 more bytes]"


def test_it_opens_on_the_findings_and_the_categories(tmp_path):
    sheet = workbook(EXAMPLE, tmp_path).active
    assert sheet.title == "summary"
    rows = {row[0]: row[1:] for row in sheet.values}
    for finding in table("findings", EXAMPLE):
        assert rows[finding["title"]][:2] == pytest.approx(
            (finding["saving_ns"] / 1e6, finding["saving_percent"] / 100)
        )
        assert "Try: " + finding["advice"] in rows
    for row in table("ops_summary_by_category", EXAMPLE):
        assert rows[row["category"]][:2] == pytest.approx(
            (row["in_steps_ns"] / 1e6, row["percent_of_steps"] / 100)
        )
    links = [cell for (cell,) in sheet.iter_rows(max_col=1) if cell.hyperlink]
    assert [cell.value for cell in links] == sheet.parent.sheetnames[1:]
    assert links[0].hyperlink.location == "'findings'!A1"


def test_names_stay_text_in_the_summary(tmp_path):
    names = ["=1+1", "<r><t>&</r>", "@x"]
    events = [kernel(name, 10 * index + 1) for index, name in enumerate(names)]
    sheet = workbook(write_trace(tmp_path / "t.json", events), tmp_path)["summary"]
    cells = {cell.value: cell.data_type for cell in sheet["A"]}
    assert [cells[f"{name} (no op)"] for name in names] == ["s"] * 3


def test_tables_chooses_the_sheets_and_leaves_the_page_whole(tmp_path):
    chosen = ["--tables", "steps, events,convolutions", "--tables", "steps"]
    book = workbook(EXAMPLE, tmp_path, *chosen, "-o", tmp_path / "csv", "-o", tmp_path / "r.html")
    assert book.sheetnames == ["summary", "steps", "events", "definitions"]
    assert [row[0] for row in book["summary"].values][-1].endswith("no sheet: convolutions.")
    expected = ["steps", "events", "convolutions"]
    assert list(json.loads((tmp_path / "r.json").read_text())["tables"]) == expected
    assert sorted(path.stem for path in (tmp_path / "csv").iterdir()) == sorted(expected)
    run("report", EXAMPLE, "-o", tmp_path / "whole.html")
    assert (tmp_path / "r.html").read_bytes() == (tmp_path / "whole.html").read_bytes()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["-o", "r.xlsx", "--tables", "gemm"], "Did you mean 'gemms'?"),
        (["-o", "r.html", "--tables", "gemms"], "report.xlsx"),
        (["--tables", "gemms"], "report.xlsx"),
        (["-o", "r.xlsx", "--tables", "gemms", "--all-tables"], "not both"),
    ],
)
def test_a_choice_that_cannot_work_is_refused(tmp_path, flags, message):
    done = run("report", EXAMPLE, *flags, cwd=tmp_path)
    assert (done.returncode, message in done.stderr, list(tmp_path.iterdir())) == (2, True, [])


def test_a_diff_opens_on_the_change_in_step_time(tmp_path):
    assert run("diff", EXAMPLE, EXAMPLE, "-o", tmp_path / "d.xlsx").returncode == 0
    book = openpyxl.load_workbook(tmp_path / "d.xlsx")
    assert book.active["A2"].value.startswith("Step time")
    assert all(sheet.max_row > 1 for sheet in book)
