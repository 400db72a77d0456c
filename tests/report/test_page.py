"""The HTML report, in Chromium."""

import re

import pytest
from playwright.sync_api import expect

import kinetrace
from harness import EXAMPLE, ROOT, SHARED, needs_shared, op_with_kernel, write_trace
from job import data_parallel
from pages import HOSTILE, unfold_all, values_in
from program import Program
from stopped_job import StoppedJob

REAL = ROOT / "examples/h200-train.json.gz"


def test_the_numbers_are_those_of_the_json_report(open_page):
    page, tables = open_page(REAL)
    unfold_all(page)
    for name, column in [
        ("ops_summary", "in_steps_ns"),
        ("kernel_summary", "count"),
        ("idle", "time_ns"),
        ("critical_path", "time_ns"),
        ("steps", "start_ns"),
    ]:
        shown = values_in(page.locator(f"[data-table={name}]"), column)
        assert shown == [str(row[column]) for row in tables[name][:12]]
    first = tables["findings"][0]
    expect(page.locator(".finding").first).to_contain_text(first["title"])
    for column in ("saving_ns", "saving_low_ns", "saving_high_ns"):
        expect(page.locator(".finding").first).to_contain_text(f"{first[column] / 1e6:#.3g} ms")
    expect(page.locator("#summary")).to_contain_text(tables["verdict"][0]["sentence"])


def test_a_table_sorts_filters_and_opens_by_keyboard(open_page):
    page, tables = open_page(REAL)
    ops = page.locator("[data-table=ops_summary]")
    counts = sorted(row["count"] for row in tables["ops_summary"])
    for expected in counts[::-1], counts:
        ops.get_by_role("button", name="count").press("Enter")
        assert values_in(ops, "count") == [str(count) for count in expected[:12]]
    expect(ops.locator(".explanation")).to_contain_text("count How many op calls")
    ops.get_by_role("searchbox").fill("ADDMM")
    assert values_in(ops, "name") == ["aten::addmm"]
    ops.get_by_role("button", name="aten::addmm").press("Enter")
    for name, column in ("op_kernels", "kernel"), ("ops_unique_args", "input_dims"):
        rows = [row for row in tables[name] if row["name"] == "aten::addmm"]
        assert len(values_in(ops.locator(f"[data-table={name}]"), column)) == len(rows) > 0
    page.keyboard.press("Enter")
    expect(ops.locator("[data-table]")).to_have_count(0)


def test_the_strip_zooms_and_tells_what_ran(open_page):
    page, _ = open_page(EXAMPLE)
    strip = page.locator("#timeline canvas")
    whole = strip.screenshot()
    for key in "+", "+", "ArrowUp":
        strip.press(key)
    assert strip.screenshot() != whole
    expect(page.locator("#timeline .tools")).to_contain_text("10.7 ms of 42.8 ms")
    expect(page.locator("#timeline .readout")).to_contain_text("GPU 0, ")


def test_the_strip_holds_all_of_the_device_and_of_the_path():
    trace = kinetrace.load(REAL)

    def total(table, where="true"):
        return trace.sql(f"select sum(time_ns) as ns from {table} where {where}")[0]["ns"]

    assert total("activity", "lane = 'critical path'") == total("critical_path")
    for kinds, kind in ("idle%", "idle_time"), ("compute", "computation_time"):
        in_strip = total("activity", f"lane = 'device 0' and kind like '{kinds}'")
        assert in_strip == total("gpu_timeline", f"type = '{kind}'")


def test_names_stay_text(open_page, tmp_path):
    program = Program()
    for _ in program.steps(2):
        program.pause(HOSTILE, 5000)
        program.op(HOSTILE, 100, HOSTILE)
    trace = program.write(tmp_path / "<b>.json")
    page, _ = open_page(trace)
    unfold_all(page)
    page.locator("#ops .opener").click()
    assert values_in(page.locator("[data-table=op_kernels]"), "kernel") == [HOSTILE]
    assert (page.title(), page.locator("img, h1 b").count()) == ("<b>.json", 0)
    assert "<img" not in kinetrace.load(trace)._repr_html_()


def test_a_section_without_data_is_left_out_and_the_footer_says_how_to_record_it(
    open_page, tmp_path
):
    page, _ = open_page(write_trace(tmp_path / "bare.json", op_with_kernel("aten::mm", 10)))
    shown = page.locator("section").evaluate_all("all => all.map(one => `#${one.id}`)")
    assert page.locator("nav a").evaluate_all("all => all.map(one => one.hash)") == shown
    assert "#ops" in shown
    assert not {"#roofline", "#memory", "#modules", "#ranks", "#annotations"} & set(shown)
    for flag in "record_shapes", "profile_memory", "with_stack":
        expect(page.locator("footer")).to_contain_text(flag)
    page, _ = open_page(write_trace(tmp_path / "empty.json", []))
    assert page.locator("section").evaluate_all("all => all.map(one => one.id)") == ["health"]
    expect(page.locator("footer")).to_contain_text("ProfilerActivity.CUDA")


def test_sections_come_and_go_with_the_rank(open_page, tmp_path):
    job = data_parallel(size=2)
    job.ranks[1].pause("checkpoint", 50)
    page, _ = open_page(job.write(tmp_path / "job"))
    for rank in 1, 0, 1:
        page.get_by_label("The rank to show").select_option(f"rank {rank}")
        expect(page.locator("#ops + #annotations")).to_have_count(rank)
        expect(page.locator("nav").get_by_text("Annotations")).to_have_count(rank)
        expect(page.locator("#summary")).to_contain_text("summed over the ranks")


def test_a_large_job_shows_its_straggler(open_page, tmp_path):
    page, _ = open_page(data_parallel(size=300, steps=3, slow={211: 500}).write(tmp_path / "job"))
    expect(page.locator("#ranks .readout")).to_contain_text("Rank 210\u2013212, step")
    assert values_in(page.locator("[data-table=ranks]"), "rank")[0] == "211"
    expect(page.locator("#timeline h2")).to_contain_text("rank 211")
    page.get_by_label("The rank to show").select_option("rank 0")
    expect(page.locator("#timeline h2")).to_contain_text("rank 0")
    expect(page.locator("#timeline canvas")).to_be_visible()


def test_a_page_of_many_long_names_is_cut_and_says_so(open_page, tmp_path):
    program = Program()
    for number in range(6000):
        program.op(f"op {number} {'x' * 900}", 10, f"kernel {number} {'<' * 900}")
    page, _ = open_page(program.write(tmp_path / "long.json"))
    expect(page.locator("[data-table=ops_summary]")).to_contain_text("of 6,000 rows")


def test_the_figures_are_of_the_whole_though_tables_are_cut(open_page, tmp_path):
    program = Program()
    for step in program.steps(2500):
        program.pause(f"request {step}", 100 if step < 2000 else 1000)
        program.op("my::op", 10)
    page, tables = open_page(program.write(tmp_path / "long.json"))
    longest = max(row["elapsed_ns"] for row in tables["steps"])
    expect(page.locator("header")).to_contain_text(f"108 µs to {longest / 1e6:.2f} ms")
    for total in (
        max(row["time_ns"] for row in tables["gpu_timeline"]),
        sum(row["time_ns"] for row in tables["critical_path"]),
    ):
        expect(page.locator("#time")).to_contain_text(f"· {total / 1e6:.0f} ms")


def test_windows_are_one_rank_and_no_path_or_machine_is_told(open_page, tmp_path):
    folder = tmp_path / "job"
    for window in range(2):
        facts = {"baseTimeNanoseconds": 10**18 + window * 10**9, "host_name": "node17"}
        data_parallel(size=2, first=10 * window).write(folder, name=f"{window}-{{}}.json", **facts)
    (folder / "train.log").write_text("loss 0.3")
    page, _ = open_page(folder)
    assert values_in(page.locator("[data-table=ops_summary]"), "count") == ["24", "24"]
    expect(page.locator("#health")).to_contain_text("(train.log")
    assert [secret for secret in (str(tmp_path), "node17") if secret in page.content()] == []


def test_light_and_dark(open_page):
    page, _ = open_page(EXAMPLE)
    background = "getComputedStyle(document.body).backgroundColor"
    light = page.evaluate(background)
    page.emulate_media(color_scheme="dark")
    assert page.evaluate(background) != light
    page.get_by_label("Switch between light and dark").click()
    assert page.evaluate(background) == light


@needs_shared
@pytest.mark.parametrize(
    "name",
    [
        "h100-bert",
        "mi300-resnet-train",
        "vllm-decode",
        "dlrm-8-ranks",
        "cpu-only",
        "mtia-inference",
    ],
)
def test_real_traces_fit_a_phone(open_page, name):
    page, _ = open_page(SHARED / "traces" / (name if "ranks" in name else f"{name}.json.gz"))
    page.set_viewport_size({"width": 360, "height": 700})
    unfold_all(page)
    page.wait_for_function("() => document.documentElement.scrollWidth === 360")
    text = page.locator("body").inner_text()
    assert [word for word in ("NaN", "undefined", "Infinity", "[object") if word in text] == []
    labels = " ".join(
        page.locator("h2, h3:not(.finding *), th, nav, summary, .legend").all_inner_texts()
    )
    assert re.findall(r"\b(?:device|host)\b", labels, re.IGNORECASE) == []


def test_a_hang_comes_first(open_page, tmp_path):
    job = StoppedJob(12, StoppedJob.gloo)
    job.gloo(ranks=range(11), length=None)
    page, _ = open_page(job.write(tmp_path / "job"))
    first = page.locator("section").first
    expect(first.locator("h3")).to_contain_text("rank 11 never arrived at gloo:all_reduce")
    expect(first).to_contain_text("Ranks 0 to 10 have waited 60.0 s")
    assert values_in(first, "state")[0] == "waiting"
