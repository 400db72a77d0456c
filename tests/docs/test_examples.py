"""The manual's Python and JSON examples work, and its samples of output are today's."""

import doctest
import re
import signal

import pytest
import torch
from distributed import LocalCluster

from harness import ROOT, table
from manual import (
    PAGES,
    PLACEHOLDERS,
    REAL_EXAMPLE,
    SAMPLE,
    Folder,
    PublicTracesAbsentError,
    blocks,
    current_output,
    name_of,
)

SAMPLES = [(page, sample) for page in PAGES for sample in SAMPLE.finditer(page.read_text())]


@pytest.fixture(autouse=True)
def in_a_readers_folder(tmp_path, monkeypatch):
    Folder(tmp_path)
    (tmp_path / "README.md").symlink_to(ROOT / "README.md")
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(("page", "sample"), SAMPLES, ids=[one["command"] for _, one in SAMPLES])
def test_a_sample_of_output_is_current(page, sample):
    try:
        assert sample["text"] == current_output(sample), f"{name_of(page)}: run ./dev docs"
    except PublicTracesAbsentError as why:
        pytest.skip(str(why))


@pytest.mark.parametrize("name", ["tutorial", "serving", "training"])
def test_a_guide_explains_lines_that_its_sample_has(name):
    text = (ROOT / f"docs/{name}.md").read_text()
    shown = " ".join(" ".join(sample["text"] for sample in SAMPLE.finditer(text)).split())
    tables = re.findall(r"^\| Line \|.*?\n\n", text, re.DOTALL | re.MULTILINE)
    quoted = re.findall(r"^\| `([^`]+)` \|", "".join(tables), re.MULTILINE)
    assert quoted
    assert [words for words in quoted if words not in shown] == []


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "pycon")], ids=name_of)
def test_the_interactive_examples_run(page):
    results = doctest.testfile(str(page), module_relative=False, optionflags=doctest.ELLIPSIS)
    assert (results.failed, results.attempted > 0) == (0, True)


def run_example(name, **names):
    (example,) = blocks(ROOT / f"docs/{name}.md", "python")
    exec(example, names)
    return names


def test_each_page_with_a_python_block_has_its_test():
    """Those below, and tests/profiler/test_frameworks.py."""
    pages = {page.stem for page in PAGES if blocks(page, "python")}
    assert pages == {"flight-recorder", "training", "jobs", "frameworks"}


def test_the_flight_recorder_dumps_at_a_nan():
    handler = signal.getsignal(signal.SIGUSR2)
    batches = torch.tensor([1, 1, 1, 1, torch.nan, 1])
    run_example("flight-recorder", batches=batches, train=torch.neg)
    assert signal.getsignal(signal.SIGUSR2) == handler
    assert [row["step"] for row in table("steps", "run.1.ktrace")] == [1, 2, 3, 4]


def test_a_rank_records_four_steps(tmp_path, monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    torch.distributed.init_process_group("gloo", f"file://{tmp_path}/store", rank=0, world_size=1)
    try:
        run_example("training", loader=torch.ones(20, 4), train_step=torch.distributed.all_reduce)
    finally:
        torch.distributed.destroy_process_group()
    assert [row["step"] for row in table("steps", "job")] == [12, 13, 14, 15]


def test_a_job_loads_on_a_cluster(tmp_path):
    PLACEHOLDERS["job/"](tmp_path / "job")
    options = {"n_workers": 1, "processes": False, "dashboard_address": None}
    with LocalCluster(host="127.0.0.1", protocol="tcp", **options) as cluster:
        names = run_example("jobs", address=cluster.scheduler_address)
    assert names["slowest"][0]["rank"] == 2


def with_file_of(name, flag, shown, tmp_path):
    (tmp_path / "mine.json").write_text(blocks(ROOT / f"docs/{name}.md", "json")[0])
    return table(shown, REAL_EXAMPLE, flag, tmp_path / "mine.json")


def test_the_device_spec_is_used(tmp_path):
    assert with_file_of("roofline", "--device-spec", "devices", tmp_path)[0]["spec"] == "Mine"


def test_the_rules_are_accepted(tmp_path):
    assert with_file_of("attribution", "--rules", "ops_summary", tmp_path)[0]["name"] == "aten::mm"
