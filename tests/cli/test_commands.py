"""Inputs, flags, messages and exit statuses."""

import csv
import gzip
import json
import os
import re
import resource

import pytest

from harness import EXAMPLE, columns, kernel, run, table, write_trace


def test_version_and_help():
    assert run("--version").stdout.startswith("kinetrace 0.")
    assert "report" in run("--help").stdout
    assert "--no-collectives" in run("report", "--help").stdout


def test_tables_describes_one_table_or_all():
    assert "flow_start" in run("tables", "events").stdout
    assert "flow_start" not in run("tables", "health").stdout
    assert {"events", "ops_summary", "health"} <= set(run("tables").stdout.splitlines())


def test_tables_as_json_and_csv_have_the_columns_of_the_real_table():
    described = json.loads(run("tables", "--format", "json").stdout)
    of_steps = [row for row in described if row["table"] == "steps"]
    assert [row["column"] for row in of_steps] == list(table("steps", EXAMPLE)[0])
    assert of_steps[0]["type"] == "int64"
    assert all(row["definition"] and row["table_description"] for row in described)
    as_csv = run("tables", "steps", "--format", "csv").stdout
    assert list(csv.DictReader(as_csv.splitlines())) == of_steps


def test_no_definition_leans_on_the_column_before_it():
    leans = re.compile(
        r"^(The same|The rest|Likewise|Ditto|Of|That|Those|These|Their|Both)\b"
        r"|\bof (that|those|these)( in|[.,;])"
        r"|\b(the next|the previous|the \w+ above)( two| three)?[.,;]"
    )
    described = json.loads(run("tables", "--format", "json").stdout)
    leaning = [row for row in described if leans.search(row["definition"])]
    assert columns(leaning, "table column definition") == []


@pytest.mark.parametrize(
    ("arguments", "hint"),
    [
        (["table", "op_summary", EXAMPLE], "'ops_summary'"),
        (["tables", "kernel"], "'kernel_summary'"),
        (["report", EXAMPLE, "--no-colectives"], "'--no-collectives'"),
        (["report", "--thread=2"], "'--threads'"),
        (["report", EXAMPLE, "--fail-above", "5"], "belongs to 'diff'"),
        (["table", EXAMPLE, "health"], "name comes first"),
        (["table", "ops_sumary", EXAMPLE], "'ops_summary'"),
        (["reprot", EXAMPLE], "'report'"),
        (["trace.json"], "'report trace.json'"),
        (["table", "health", EXAMPLE, "--format", "xml"], "csv"),
        (["report", EXAMPLE, "--threads", "0"], "--threads"),
        (["report"], "TRACE"),
        (["completion", "fish"], "bash,zsh"),
        (["mcp"], "pip install 'kinetrace[mcp]'"),
        ([], "--help"),
    ],
)
def test_bad_usage_exits_2_with_a_hint(arguments, hint):
    done = run(*arguments)
    assert (done.returncode, done.stdout) == (2, "")
    assert hint in done.stderr


@pytest.mark.parametrize(
    ("content", "cause"), [(None, "no such file"), ("", "empty"), ('{"a": 1}', "no traceEvents")]
)
def test_bad_input_exits_1_naming_file_and_cause(tmp_path, content, cause):
    trace = tmp_path / "t.json"
    if content is not None:
        trace.write_text(content)
    done = run("report", trace, "-o", tmp_path / "out")
    assert (done.returncode, done.stdout) == (1, "")
    assert str(trace) in done.stderr
    assert cause in done.stderr
    assert not (tmp_path / "out").exists()


def test_content_not_name_tells_the_format_also_on_standard_input(tmp_path):
    packed = tmp_path / "trace.txt"
    packed.write_bytes(gzip.compress(EXAMPLE.read_bytes()))
    expected = table("ops_summary", EXAMPLE)
    assert table("ops_summary", packed) == expected
    assert table("ops_summary", "-", input=EXAMPLE.read_text()) == expected
    with packed.open() as file:
        assert table("ops_summary", "-", stdin=file) == expected


def test_strict_fails_on_a_warning_but_not_on_a_note(tmp_path):
    unlinked = write_trace(tmp_path / "unlinked.json", [kernel("k")])
    assert run("report", unlinked).returncode == 0
    assert "no launch call" in run("table", "ops_summary", unlinked).stderr
    assert run("table", "ops_summary", unlinked, "--quiet").stderr == ""
    assert run("report", unlinked, "--strict").returncode == 3
    assert run("report", write_trace(tmp_path / "empty.json", []), "--strict").returncode == 0


def test_no_collectives_says_how_much_it_left_out():
    (left_out,) = table("health", EXAMPLE, "--no-collectives")
    by_name = {row["name"]: row["device_time_ns"] for row in table("ops_summary", EXAMPLE)}
    assert left_out["device_time_ns"] == by_name["record_param_comms"]
    assert "left out" in run("table", "ops_summary", EXAMPLE, "--no-collectives").stderr
    summary = " ".join(run("report", EXAMPLE, "--no-collectives").stdout.split())
    assert f"left out = {sum(by_name.values()):,} ns" in summary


def test_a_folder_gives_the_rows_of_all_ranks_and_names_what_it_left_out(tmp_path):
    write_trace(tmp_path / "rank10.json", [kernel("b")])
    write_trace(tmp_path / "rank2.json", [kernel("a")])
    (tmp_path / "train.log").write_text("loss 0.3")
    rows = table("ops_summary", tmp_path)
    assert [(row["rank"], row["name"]) for row in rows] == [(2, "a"), (10, "b")]
    last = table("health", tmp_path)[-1]
    assert (last["rank"], last["code"]) == (None, "skipped_file")
    assert "train.log" in last["message"]


def test_two_files_of_one_rank_are_a_warning_and_our_own_report_is_none(tmp_path):
    write_trace(tmp_path / "a.json", [])
    for _ in range(2):
        assert run("report", tmp_path, "-o", tmp_path / "r.json", "--strict").returncode == 0
    write_trace(tmp_path / "b.json", [])
    assert table("health", tmp_path)[-1]["code"] == "duplicate_rank"


def test_a_closed_pipe_is_quiet():
    read_end, write_end = os.pipe()
    os.close(read_end)
    done = run("table", "events", EXAMPLE, stdout=write_end)
    os.close(write_end)
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize(
    ("opening", "filler"),
    [
        (b"", b" "),
        (b'{"traceEvents": [', b"\n"),
        (b'{"traceEvents": [{"ph": "X", "name": "', b"x"),
        (b'{"traceEvents": [{"ph": "X", "args": ', b"["),
        (b'{"traceEvents": [{"ph": "X", "args": [', b"1,"),
        (b'{"traceEvents": [', b"\0"),
        (b'{"note": "', b"x"),
    ],
)
def test_gigabytes_in_a_small_gzip_file_are_refused_under_a_memory_cap(tmp_path, opening, filler):
    bomb = tmp_path / "bomb.json.gz"
    bomb.write_bytes(gzip.compress(opening) + gzip.compress(filler * (1 << 23)) * 512)
    cap = 600 << 20
    done = run(
        *("report", bomb, "--threads", "2"),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (cap, cap)),
    )
    assert done.returncode == 1
    assert "past the limit at byte" in done.stderr
