"""An index gives what its traces give, and a damaged one gives nothing."""

import gzip
import json
import re
import struct
import zlib
from concurrent.futures import ThreadPoolExecutor

import pytest

import kinetrace
from harness import EXAMPLE, ROOT, SHARED, columns, needs_shared, run, table
from job import data_parallel

INPUTS = ROOT / "tests/fuzz/inputs"


def index_of(trace, folder, name="run.ktindex"):
    done = run("index", trace, "-o", folder / name)
    assert done.returncode == 0, done.stderr
    return folder / name


def everything(trace, folder, *flags):
    done = run("report", trace, "-o", folder / "report.json", *flags)
    assert done.returncode == 0, done.stderr
    return done.stdout, json.loads((folder / "report.json").read_text())["tables"]


def with_change_in_part(index, change):
    """The index of one file, with `change` made to the part and its checksums right again."""
    data = index.read_bytes()
    offset, column_bytes, message_bytes, _, directory = struct.unpack("<5Q", data[-48:-8])
    part = change(data[offset:directory])
    end = struct.pack("<5QI", offset, column_bytes, message_bytes, zlib.crc32(part), directory, 1)
    index.write_bytes(data[:offset] + part + end + struct.pack("<I", zlib.crc32(end)))


@pytest.fixture
def job(tmp_path):
    return data_parallel(slow={2: 500}).write(tmp_path / "job")


@pytest.mark.parametrize(
    "trace",
    [
        ROOT / "examples/h200-train.json.gz",
        *(INPUTS / name for name in ("merged_job.json", "cut_gzip.json.gz", "quotes_in_name.json")),
        *(INPUTS / name for name in ("ascend.json", "nsys.sqlite", "xplane.xplane.pb")),
        ROOT / "tests/recordings/v2-overflow.ktrace",
        ROOT / "tests/recordings/v2-ring.ktrace.gz",
    ],
    ids=lambda trace: trace.name,
)
def test_every_table_is_the_same(trace, tmp_path):
    index = index_of(trace, tmp_path)
    for flags in ([], ["--all-tables"], ["--no-collectives"], ["--what-if", "host=0.5"]):
        assert everything(index, tmp_path, *flags) == everything(trace, tmp_path, *flags)


@needs_shared
def test_a_real_serving_trace_is_the_same_under_options(tmp_path):
    trace = SHARED / "traces/vllm-piecewise.json.gz"
    index = index_of(trace, tmp_path)
    for flags in (["--all-tables"], ["--device-spec", "V100"], ["--steps", "0:1"]):
        assert everything(index, tmp_path, *flags) == everything(trace, tmp_path, *flags)


def test_rules_apply_to_an_index(tmp_path):
    rules = tmp_path / "rules.json"
    rules.write_text('{"communication": ["gelu"]}')
    index = index_of(EXAMPLE, tmp_path)
    with_rules = everything(index, tmp_path, "--rules", rules)
    assert with_rules == everything(EXAMPLE, tmp_path, "--rules", rules)
    assert with_rules != everything(index, tmp_path)


def test_a_job_keeps_its_ranks_and_its_lost_files(job, tmp_path):
    (job / "rank1.json").write_bytes(bytes(100))
    (job / "notes.txt").write_text("loss 0.3")
    index = index_of(job, tmp_path)
    assert index.is_file()
    for flags in ([], ["--all-tables"], ["--steps", "1:3"]):
        assert everything(index, tmp_path, *flags) == everything(job, tmp_path, *flags)
    assert "unreadable_file" in {row["code"] for row in table("health", index)}


def test_other_commands_take_an_index(job, tmp_path):
    index = index_of(job, tmp_path)
    for command, name in (("export", "out.json"), ("report", "out.html")):
        written = []
        for trace in (job, index):
            assert run(command, trace, "-o", tmp_path / name).returncode == 0
            written.append((tmp_path / name).read_bytes())
        assert written[0] == written[1]
    query = "select count(*) from events join steps using (rank, step)"
    assert run("sql", query, index).stdout == run("sql", query, job).stdout != ""
    assert run("diff", job, index).returncode == 0
    single = index_of(EXAMPLE, tmp_path, "single")
    done = run("tracelens", "--profile_json_path", single, "--output_csvs_dir", tmp_path / "sheets")
    assert done.returncode == 0, done.stderr


def test_python_loads_an_index(job, tmp_path):
    index = index_of(job, tmp_path)
    expected = kinetrace.load(job).summary()
    with ThreadPoolExecutor(2) as pool:
        assert kinetrace.load(index, executor=pool).summary() == expected
    loaded = kinetrace.load(index)
    index.unlink()
    assert loaded.summary() == expected
    assert len(loaded.table("events")) == len(kinetrace.load(job).table("events"))


def test_traces_go_before_an_index_that_lies_beside_them(job):
    index = index_of(job, job, "all.ktindex")
    (job / "rank3.json").unlink()
    for content in (index.read_bytes(), b"damaged"):
        index.write_bytes(content)
        assert columns(table("ranks", job), "rank") == [(0,), (1,), (2,)]
        notes = [row["message"] for row in table("health", job) if row["code"] == "skipped_file"]
        assert [
            f"index was skipped, as its folder also has traces ({index})" in n for n in notes
        ] == [True]


def test_an_index_in_the_folder_is_made_again_unless_a_trace_would_be_lost(job):
    index_of(job, job, "all.ktindex")
    index = index_of(job, job, "all.ktindex")
    assert table("health", index) == table("health", *job.glob("*.json"))
    (job / "rank3.json").unlink()
    done = run("index", job, "-o", index)
    assert (done.returncode, f"holds {job}/rank3.json" in done.stderr) == (1, True)
    assert len(table("ranks", index)) == 4


def test_one_part_of_a_job_can_be_named(job, tmp_path):
    index = index_of(job, tmp_path)
    assert table("events", f"{index}/2") == table("events", job / "rank2.json")
    assert "it has no part 4. Name one from 0 to 3" in run("report", f"{index}/4").stderr


def test_stored_results_are_used_only_by_the_code_that_computed_them(tmp_path):
    index = index_of(EXAMPLE, tmp_path)
    expected = everything(EXAMPLE, tmp_path)
    # The first column has the spans' starts.
    with_change_in_part(index, lambda part: bytes(80) + part[80:])
    assert everything(index, tmp_path) == expected
    with_change_in_part(index, lambda part: re.sub(rb"(?<=\x1a\x40)[0-9a-f]{64}", b"0" * 64, part))
    assert everything(index, tmp_path) != expected


@pytest.mark.parametrize("of_job", [False, True])
def test_any_damage_is_refused(of_job, job, tmp_path):
    index = index_of(job if of_job else EXAMPLE, tmp_path)
    whole = index.read_bytes()
    places = [*range(16, len(whole), len(whole) // 9), *range(len(whole) - 48, len(whole), 5)]
    changed = [whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :] for at in places]
    for damaged in (*changed, whole[:12], whole[:-1], whole[:5000], whole + b"\n"):
        index.write_bytes(damaged)
        done = run("report", index)
        assert (done.returncode, done.stdout) == (1, "")
        assert f"{index}: the index is damaged or cut off" in done.stderr


def test_a_newer_or_packed_index_is_refused_by_name(tmp_path):
    index = index_of(EXAMPLE, tmp_path)
    whole = index.read_bytes()
    for content, cause in (
        (whole[:8] + b"\2" + whole[9:], "in format 2"),
        (gzip.compress(whole), "compressed or piped"),
        (b"?" + whole[1:], "an index with a damaged beginning"),
    ):
        index.write_bytes(content)
        done = run("report", index)
        assert done.returncode == 1
        assert cause in done.stderr


def test_only_an_earlier_index_is_replaced(tmp_path):
    trace = tmp_path / "trace.json"
    trace.write_bytes(EXAMPLE.read_bytes())
    index = index_of(trace, tmp_path, "index.json")
    (tmp_path / "train.py").write_text("import torch")
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}
    for words in (
        ("index", trace, "-o", trace),
        ("index", index, "-o", index),
        ("index", index, "-o", trace),
        ("index", trace, "-o", tmp_path / "train.py"),
        ("report", trace, "-o", index),
        ("index", ROOT / "README.md", "-o", index),
    ):
        assert run(*words).returncode == 1
    assert run("index", trace, "-o", tmp_path / "run.ktindex.gz").returncode == 2
    assert run("index", trace).returncode == 2
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before


def test_the_sample_of_format_1_opens_whole():
    """Its results are of other code, so all comes from its columns."""
    sample = ROOT / "tests/recordings/v1.ktindex"
    sources = [INPUTS / "quotes_in_name.json", ROOT / "tests/recordings/v2-overflow.ktrace"]
    for part, source in enumerate([*sources, INPUTS / "nsys.sqlite", INPUTS / "ascend.json"]):
        for name in ("events", "event_args", "devices", "ops_summary"):
            assert table(name, f"{sample}/{part}") == table(name, source)
        assert columns(table("health", f"{sample}/{part}"), "code count") == columns(
            table("health", source), "code count"
        )
