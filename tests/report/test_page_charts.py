"""The HTML report's charts: categories, the roofline and a diff's bars."""

import itertools

import pytest
from playwright.sync_api import expect

from engine import Engine, decode, forward_pass
from harness import EXAMPLE, ROOT, SHARED, host, kernel, needs_shared, write_trace
from pages import unfold_all, values_in
from program import Program

REAL = ROOT / "examples/h200-train.json.gz"


def chart_lines(page):
    return [" ".join(line.split()) for line in page.locator(".bar-chart li").all_inner_texts()]


def boxes_of(locator):
    return locator.evaluate_all("all => all.map(one => one.getBoundingClientRect().toJSON())")


def test_the_first_screen_has_gpu_time_by_category_which_leads_to_the_ops(open_page):
    page, tables = open_page(REAL)
    expect(page.locator(".bar-chart")).to_be_in_viewport(ratio=1)
    categories = tables["ops_summary_by_category"]
    widths = [box["width"] for box in boxes_of(page.locator(".bar-chart .meter > div"))]
    lines = chart_lines(page)
    for line, width, row in zip(lines[:9], widths, categories, strict=False):
        assert line.startswith(f"{row['category']} {row['percent']:.1f}%")
        assert width / widths[0] == pytest.approx(
            row["percent"] / categories[0]["percent"], abs=0.01
        )
    assert lines[9].startswith(f"the rest {sum(row['percent'] for row in categories[9:]):.1f}%")
    page.locator(".bar-chart").get_by_role("button", name="softmax").click()
    ops = page.locator("[data-table=ops_summary]")
    expect(ops).to_be_in_viewport()
    assert set(values_in(ops, "category")) == {"softmax"}


def test_without_kernels_the_chart_has_cpu_time_and_a_step_is_no_op(open_page, tmp_path):
    events = [
        host("user_annotation", "ProfilerStep#1", 10, 1000),
        host("cpu_op", "aten::mm", 20, 300),
        host("cpu_op", "aten::relu", 400, 100),
    ]
    page, _ = open_page(write_trace(tmp_path / "cpu.json", events))
    assert chart_lines(page) == [
        "between ops 60.0% 600 µs",
        "GEMM 30.0% 300 µs",
        "elementwise 10.0% 100 µs",
    ]
    assert values_in(page.locator("[data-table=host_ops]"), "name") == ["aten::mm", "aten::relu"]
    expect(page.locator("#phases, #annotations")).to_have_count(0)


def test_work_from_before_the_first_step_is_in_no_share(open_page, tmp_path):
    program = Program()
    program.events.append(kernel("queued_gemm", 900, 3000, stream=7))
    program.free_at[7] = 3900
    for _ in program.steps(2):
        program.op("aten::mm", 750, "gemm")
        program.op("aten::relu", 250, "elementwise_kernel")
        program.pause("sleep", 1)
        program.item()
    page, _ = open_page(program.write(tmp_path / "trace.json"))
    assert chart_lines(page) == ["GEMM 75.0% 1.50 ms", "elementwise 25.0% 500 µs"]
    expect(page.locator("#summary")).to_contain_text("Another 3.00 ms of GPU time is from before")
    expect(page.locator("#time .legend").first).to_contain_text("compute 2.00 ms")
    assert values_in(page.locator("[data-table=ops_summary]"), "percent_of_steps") == ["75", "25"]
    unfold_all(page)
    before = page.locator("[data-table=ops_outside_steps]")
    assert values_in(before, "name") + values_in(before, "outside_steps_ns") == [
        "queued_gemm",
        "3000000",
    ]


def test_the_busy_share_at_the_top_is_that_of_the_steps(open_page, tmp_path):
    program = Program()
    program.op("aten::zero_", 10)
    program.pause("build the model", 100_000)
    for _ in program.steps(3):
        program.op("aten::mm", 1000, "gemm")
        program.item()
    page, tables = open_page(program.write(tmp_path / "trace.json"))
    expect(page.locator("header")).to_contain_text(
        f"{tables['phases'][0]['gpu_busy_percent']:.1f}%"
    )


def test_each_op_is_plotted_and_labelled_against_its_own_roof(open_page, tmp_path):
    program = Program()
    dims = [[4096, 4096], [4096, 4096]]
    program.op("aten::mm", 4100, "dgemm", dims=dims, element="double")
    program.op("aten::mm", 278, "gemm", dims=dims)
    program.op("aten::add", 300, "elementwise_kernel", dims=dims)
    page, _ = open_page(program.write(tmp_path / "trace.json"))
    plots = page.locator("#roofline figure")
    expect(plots.locator("h3")).to_contain_text(["fp64 matrix", "bf16 vector", "bf16 matrix"])
    expect(plots.locator(".point-label")).to_contain_text([": 50%", ": 10%", ": 50%"])
    for plot in plots.all():
        expect(plot.locator(".roof")).to_have_count(1)
        expect(plot.locator(".point")).to_have_count(1)
    # Both reach half of their peak, so they lie as far below their roofs, at very unlike speeds.
    fp64, bf16 = (
        float(plot.locator(".point").get_attribute("cy"))
        - float(plot.locator(".roof").get_attribute("points").rpartition(",")[2])
        for plot in (plots.first, plots.last)
    )
    assert fp64 == pytest.approx(bf16, abs=1)
    assert fp64 > 20


@pytest.mark.parametrize("width", [1280, 360])
@pytest.mark.parametrize(
    "trace",
    [REAL, pytest.param(SHARED / "traces/mi300-resnet-train.json.gz", marks=needs_shared)],
)
def test_the_rooflines_labels_stay_inside_and_apart(open_page, trace, width):
    page, _ = open_page(trace)
    page.set_viewport_size({"width": width, "height": 700})
    page.wait_for_timeout(300)
    plots = page.locator("#roofline svg").all()
    assert len(plots) == 2
    for plot in plots:
        (frame,), labels = boxes_of(plot), boxes_of(plot.locator(".point-label"))
        assert len(labels) >= (5 if width > 1000 else 2)
        assert all(frame["left"] < one["left"] and one["right"] < frame["right"] for one in labels)
        for a, b in itertools.combinations(labels, 2):
            across = min(a["right"], b["right"]) - max(a["left"], b["left"])
            assert across <= 0 or abs(a["top"] - b["top"]) >= 12


def loading_then_computing(path, loading, computing):
    program = Program()
    for _ in program.steps(4):
        program.pause("enumerate(DataLoader)#_SingleProcessDataLoaderIter.__next__", loading)
        program.op("aten::mm", computing, "gemm")
        program.item()
    return program.write(path)


def test_a_diff_opens_with_the_step_and_its_bars_share_one_scale(open_page, tmp_path):
    base = loading_then_computing(tmp_path / "base.json", 6000, 10_000)
    new = loading_then_computing(tmp_path / "new.json", 800, 11_200)
    page, _ = open_page(base, new, command="diff")
    expect(page.locator("section p").first).to_contain_text("A step takes 4.00 ms (25.0%) less")
    expect(page.locator("header .bad")).to_have_count(0)
    lines = page.locator(".changes li")
    expect(lines.first).to_contain_text("step time")
    expect(lines.first.locator(".good")).to_be_in_viewport()
    expect(page.locator("#device .changes .number")).to_have_text("+1.20 ms")
    changes = [float(text.split()[0]) for text in lines.locator(".number").all_inner_texts()]
    bars = boxes_of(lines.locator(".change"))
    zero, pixels_per_ms = bars[0]["right"], bars[0]["width"] / 4
    for change, bar in zip(changes, bars, strict=True):
        ends = sorted([zero, zero + change * pixels_per_ms])
        assert [bar["left"], bar["right"]] == pytest.approx(ends, abs=1)


def test_a_diff_has_the_numbers_of_its_tables(open_page):
    page, tables = open_page(EXAMPLE, REAL, command="diff")
    unfold_all(page)
    for name in "diff", "diff_host", "diff_causes":
        shown = values_in(page.locator(f"[data-table={name}]"), "change_ns")
        assert shown == [str(row["change_ns"]) for row in tables[name][:12]]
    expect(page.locator("header")).to_contain_text("step time: 14.3 ms → 19.5 ms")


def test_a_diff_of_servers_has_their_phases_or_warns_of_unlike_loads(open_page, tmp_path):
    def server(cached):
        engine = Engine()
        for _ in range(4):
            engine.step(decode(8, cached), forward_pass())
        return engine.write(tmp_path / f"{cached}.json")

    page, _ = open_page(server(1000), server(1001), command="diff")
    assert values_in(page.locator("[data-table=diff_phases]"), "phase") == ["decode"]
    expect(page.locator("#causes .is-warning")).to_have_count(0)
    page, _ = open_page(server(1000), server(8000), command="diff")
    expect(page.locator("#causes .is-warning")).to_contain_text("loads differ")


def test_a_diff_without_kernels_has_no_gpu_section(open_page, tmp_path):
    base, new = (
        write_trace(tmp_path / f"{time}.json", [host("cpu_op", "aten::mm", 10, time)])
        for time in (400, 300)
    )
    page, _ = open_page(base, new, command="diff")
    expect(page.locator("section p").first).to_contain_text("The run takes 100 µs (25.0%) less")
    expect(page.locator("#device")).to_have_count(0)
    assert values_in(page.locator("[data-table=diff_host]"), "change_ns") == ["-100000"]
