"""The timeline in Chromium: served by `kinetrace view`, and inside a page."""

import contextlib
import re
import subprocess
import sys

import pytest
from playwright.sync_api import expect

from harness import EXAMPLE, ROOT, SHARED, columns, host, needs_shared, table, write_trace
from pages import HOSTILE, downloaded, unfold_all, values_in
from program import Program
from viewing import viewing

REAL = ROOT / "examples/h200-train.json.gz"
GUTTER, RULER, ROW, GAP = 185, 22, 17, 5  # Pixels, as in timeline_picture.js.


@pytest.fixture
def open_view(browser):
    page = browser.new_page()
    noticed = []
    page.on("console", lambda message: noticed.append(message.text))
    page.on("pageerror", lambda error: noticed.append(error.stack))
    with contextlib.ExitStack() as servers:

        def of(*arguments):
            view = servers.enter_context(viewing(*arguments))
            page.goto(view.url)
            return settled(page), view

        yield of
        page.close()
    assert noticed == []


@pytest.fixture(params=["served", "embedded"])
def open_either(request):
    opener = request.getfixturevalue("open_view" if request.param == "served" else "open_page")
    return lambda *arguments: settled(opener(*arguments)[0])


def settled(page):
    page.wait_for_selector(".timeline[aria-busy=false]")
    return page


def fact(page, name):
    return page.locator(f".facts dt:text-is('{name}') + dd")


def canvas_in_sight(page):
    canvas = page.locator(".timeline canvas")
    canvas.scroll_into_view_if_needed()
    page.wait_for_timeout(500)  # While the page scrolls, the wheel is the page's.
    return canvas.bounding_box()


def test_an_op_row_leads_to_its_kernel_with_shapes_and_roofline_and_back(open_either):
    page = open_either(REAL)
    first = table("ops_summary", REAL)[0]
    page.locator("#ops .jump").first.click()
    expect(page.locator(".chosen h3").first).to_have_text(first["name"])
    expect(page.locator(".found")).to_contain_text(f"{first['count']} events")
    op = int(fact(page, "Where").inner_text().rpartition(" ")[2])
    kernel = next(row for row in table("device_events", REAL) if row["owner_id"] == op)
    page.keyboard.press("]")
    expect(fact(page, "Where")).to_contain_text(f"id {kernel['id']}")
    expect(fact(page, "Duration")).to_contain_text(f"({kernel['duration_ns']:,} ns)")
    call = next(row for row in table("unified_perf", REAL) if row["uid"] == op)
    expect(fact(page, "Roofline")).to_contain_text(f"{call['roofline_percent']:.1f}%")
    expect(fact(page, "Inputs")).to_contain_text(f"{call['input_dims'][0][0]}\u00d7")
    expect(fact(page, "correlation")).to_have_text(re.compile(r"^\d+$"))
    expect(page.locator(".stack-trace li").first).to_have_text(first["name"])
    page.keyboard.press("[")
    expect(fact(page, "Where")).to_contain_text(f"id {kernel['launch_id']}")


def test_a_backward_kernel_leads_to_its_forward_op(open_either):
    page = open_either(REAL)
    page.get_by_label("Search the timeline").fill("MmBackward0")
    page.get_by_role("button", name="Longest").click()
    backward = int(fact(page, "Where").inner_text().rpartition(" ")[2])
    fact(page, "Kernels").get_by_role("button").first.click()
    expect(fact(page, "Launch")).to_be_visible()
    fact(page, "Forward op").get_by_role("button").click()
    forward = table("events", REAL)[backward]["forward_id"]
    expect(fact(page, "Where")).to_contain_text(f"id {forward}")


def test_a_finding_and_a_step_lead_to_their_events(open_either):
    page = open_either(EXAMPLE)
    page.locator(".finding").first.get_by_role("button").click()
    expect(fact(page, "Where")).to_contain_text(
        f"id {table('findings', EXAMPLE)[0]['event_ids'][0]}"
    )
    unfold_all(page)
    page.locator("[data-table=steps] .jump").nth(1).click()
    gpu = page.locator("[data-table=range_gpu]")
    expect(gpu).to_be_visible()
    assert sum(map(int, values_in(gpu, "time_ns"))) == table("steps", EXAMPLE)[1]["device_time_ns"]


def test_keys_zoom_and_move_and_a_dragged_range_has_its_ops(open_either):
    page = open_either(EXAMPLE)
    box = canvas_in_sight(page)
    page.mouse.move(box["x"] + GUTTER - 5, box["y"] + 60)
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] + 5, box["y"] + 60, steps=3)
    page.mouse.up()
    gpu = page.locator("[data-table=range_gpu]")
    expect(gpu).to_be_visible()
    expected = columns(table("ops_summary", EXAMPLE), "name device_time_ns")
    shown = zip(values_in(gpu, "name"), map(int, values_in(gpu, "time_ns")), strict=True)
    assert list(shown) == expected

    pictures = set()
    for key in "wwdas":
        page.keyboard.press(key)
        pictures.add(settled(page).locator(".timeline canvas").screenshot())
    assert len(pictures) == 3  # A undoes D, and S undoes W.
    expect(page.locator(".extent")).to_have_text(re.compile(r"^25\.\d\sms of 42\.\d\sms$"))

    cpu = page.locator("[data-table=range_cpu]")
    cpu.get_by_role("searchbox").fill("ProfilerStep")
    assert values_in(cpu, "name") == []
    assert downloaded(gpu)[1].splitlines()[1].startswith("{},{},".format(*expected[0]))


def test_a_gap_in_a_stream_tells_its_length_and_what_ran_meanwhile(open_either, tmp_path):
    program = Program()
    program.op("aten::relu", 100)
    program.item()
    program.pause("tokenize", 5000)
    program.op("aten::relu", 100)
    trace = program.write(tmp_path / "gap.json")
    page = open_either(trace)
    box = canvas_in_sight(page)
    page.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] - GAP - ROW / 2)
    expect(page.locator(".timeline .readout")).to_contain_text(re.compile(r"idle for 5\.\d+\sms"))
    assert values_in(page.locator("[data-table=range_cpu]"), "name")[0] == "tokenize"


def test_the_ruler_starts_at_0_though_an_annotation_precedes_all_ops(open_either, tmp_path):
    events = [host("user_annotation", "load", 10, 5000), host("cpu_op", "aten::mm", 4000, 10)]
    page = open_either(write_trace(tmp_path / "late.json", events))
    page.evaluate(
        "written = []; CanvasRenderingContext2D.prototype.fillText = (x) => written.push(x); 0"
    )
    page.locator(".timeline").get_by_role("button", name="All").click()
    ticks = [text for text in settled(page).evaluate("written") if text.endswith(" ms")]
    assert float(ticks[0].split()[0]) == 0


def test_names_stay_text(open_either, tmp_path):
    program = Program()
    program.op(HOSTILE, 100, HOSTILE, **{HOSTILE: HOSTILE})
    page = open_either(program.write(tmp_path / "trace.json"))
    page.get_by_label("Search the timeline").fill("<IMG")
    page.get_by_role("button", name="Longest").click()
    expect(page.locator(".facts dt", has_text="<img")).to_have_count(1)
    assert page.locator("img").count() == 0


def serving(steps):
    program = Program()
    for step in range(steps):
        is_prefill = step % 10 == 0
        marker = "context_1(512)_generation_0(0)" if is_prefill else "context_0(0)_generation_8(8)"
        with program.span(f"execute_{marker}"):
            for _ in range(200):
                program.op("prefill_op" if is_prefill else "decode_op", 40 if is_prefill else 2)
            program.item()
    return program


def test_a_page_of_a_long_trace_holds_a_step_of_each_phase(open_page, tmp_path):
    page, tables = open_page(serving(200).write(tmp_path / "serve.json"))
    parts = settled(page).get_by_label("The part to show").locator("option").all_inner_texts()
    assert [part.partition(", ")[2] for part in parts] == [
        "a typical decode step",
        "a typical prefill step",
    ]
    page.get_by_label("Search the timeline").fill("prefill_op")
    page.keyboard.press("Enter")
    expect(page.locator(".found")).to_contain_text("200 events")
    expect(page.get_by_label("The part to show")).to_have_value(parts[1])
    unfold_all(page)
    page.locator("[data-table=steps] .jump").nth(5).click()
    expect(page.locator(".timeline .readout")).to_contain_text("not in this page")
    page.locator("#ops .jump").first.click()
    expect(page.locator(".timeline .readout")).not_to_contain_text("not in this page")
    assert len(tables["steps"]) == 200


def test_a_diff_shows_both_runs(open_page):
    page, _ = open_page(EXAMPLE, REAL, command="diff")
    runs = set()
    settled(page).get_by_label("Search the timeline").fill("ProfilerStep")
    for _ in range(6):
        before = page.locator(".chosen").inner_text()
        page.get_by_role("button", name="Next").click()
        expect(page.locator(".chosen")).not_to_have_text(before, use_inner_text=True)
        runs.add(fact(page, "Where").inner_text().partition(",")[0])
    assert runs == {"Base", "New"}


def test_a_trace_of_the_cpu_alone_has_shapes_modules_and_a_timeline(open_page, tmp_path):
    shapes = {"Input Dims": [[8, 16], [16, 4]], "Input type": ["float", "float"]}
    events = [
        host("python_function", "nn.Module: Net_0", 10, 100),
        host("python_function", "nn.Module: Linear_0", 20, 50),
        host("cpu_op", "aten::matmul", 25, 40),
        host("cpu_op", "aten::mm", 26, 38, **shapes),
        host("cpu_op", "aten::relu", 80, 7),
        host("cpu_op", "aten::sum", 120, 3),
    ]
    page, tables = open_page(write_trace(tmp_path / "cpu.json", events))
    times = [("Net_0", 47_000), ("Linear_0", 40_000), (None, 3000)]
    assert columns(tables["modules"], "module cpu_time_ns") == times
    assert values_in(page.locator("[data-table=modules]"), "cpu_time_ns") == [
        "47000",
        "40000",
        "3000",
    ]
    page.locator("#ops").get_by_role("button", name="aten::mm").click()
    expect(page.locator("[data-table=host_shapes]")).to_contain_text("8\u00d716, 16\u00d74")
    page.locator("#ops .jump").first.click()
    expect(page.locator(".stack-trace")).to_contain_text("nn.Module: Linear_0")


def test_a_small_job_has_every_window_in_its_page(open_page, tmp_path):
    (job := tmp_path / "job").mkdir()
    for window in range(3):
        start = 1000 * (window + 1)
        events = [
            host("user_annotation", f"ProfilerStep#{window}", start, 100),
            host("cpu_op", "aten::relu", start + 10, 7),
        ]
        write_trace(job / f"{window}.json", events, distributedInfo={"rank": 0})
    page = settled(open_page(job)[0])
    page.locator(".timeline input").fill("aten::relu")
    page.keyboard.press("Enter")
    expect(page.locator(".found")).to_contain_text("3 events")


@needs_shared
def test_from_the_whole_ten_times_benchmark_to_one_short_kernel(open_view, tmp_path):
    trace = tmp_path / "x10.json"
    scale = [SHARED / "tools/scale_trace.py", SHARED / "traces/h100-owlv2.json.gz", trace, "10"]
    subprocess.check_call([sys.executable, *scale])
    page, view = open_view(trace)
    kernels = table("device_events", trace)
    trace.unlink()
    kernel = min(kernels[len(kernels) // 2 :], key=lambda row: abs(row["duration_ns"] - 2000))
    assert kernel["duration_ns"] < 2100

    (outline,) = view.ask("outline")
    place = view.ask("event", trace=0, id=kernel["id"])["place"]
    above = outline["tracks"][: place["track"]]
    box = canvas_in_sight(page)
    y = box["y"] + RULER + sum(ROW * track.get("depth", 1) + GAP for track in above) + ROW / 2
    width = round(box["width"]) - GUTTER
    start, end = outline["windows"][0]["from"], outline["windows"][0]["to"]
    middle = place["start"] + place["duration"] / 2

    def point_at_it():
        x = round(width * (middle - start) / (end - start))
        page.mouse.move(round(box["x"]) + GUTTER + x, y)
        return start + x * (end - start) / width

    while end - start > 50 * place["duration"]:
        around = point_at_it()
        page.mouse.wheel(0, -138.629436)  # That halves the range.
        start, end = (around + start) / 2, (around + end) / 2
        page.wait_for_timeout(30)
    point_at_it()
    settled(page).mouse.down()
    page.mouse.up()
    expect(fact(page, "Where")).to_contain_text(f"id {kernel['id']}")
    fact(page, "Launch").get_by_role("button").click()
    expect(fact(page, "Where")).to_contain_text(f"id {kernel['launch_id']}")
    page.locator(".finding").first.get_by_role("button").click()
    expect(fact(page, "Where")).not_to_contain_text(f"id {kernel['launch_id']}")
