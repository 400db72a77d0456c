"""The benchmarks of docs/performance.md. Run them with ./dev bench [PART]..."""

import gzip
import json
import os
import shutil
import statistics
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

from advice import check_live_runs, check_pairs, check_pipelines
from cores import check_cores
from formats import MAKERS, check_importer
from growth import check_growth
from measure import Command, check, measure, show
from peers import ORJSON, show_peers
from view import check_view

ROOT = Path(__file__).parents[1]
SHARED = ROOT.parent / "shared"
WORK = ROOT / "build/bench"
JOB_SOURCE = SHARED / "traces/mi300-resnet-train.json.gz"
PROGRAM = ROOT / "build/release/kinetrace"
RELEASED_TREE = ROOT / "build/released"
RELEASED = RELEASED_TREE / "build/release/kinetrace"
GZIP = "gzip -dc"
ROUNDS = 7

PANDAS = """
import kinetrace, pandas, pyarrow, sys, time
start = time.perf_counter()
frame = kinetrace.load(sys.argv[1]).table("events").to_pandas()
print(time.perf_counter() - start)
"""

EVENTS = """
import kinetrace, sys, time
trace = kinetrace.load(sys.argv[1])
start = time.perf_counter()
flow_id = trace.events()[-1].flow_id
print(time.perf_counter() - start)
"""

WHAT_IF = """
import kinetrace, sys, time
start = time.perf_counter()
trace = kinetrace.load(sys.argv[1])
loaded = time.perf_counter()
trace.what_if({"GEMM": 0.5})
first = time.perf_counter()
trace.what_if({"host": 0.5})
print((time.perf_counter() - first) / (loaded - start))
"""

SUMMARY = """
import os, sys
from kinetrace import _engine
print(len(_engine.summarize(os.fsencode(sys.argv[1]), b"rank", _engine.Request(), 0)))
"""


def cached(name: str, make: Callable[[Path], object]) -> Path:
    path = WORK / name
    if not path.exists():
        print(f"making {path.relative_to(ROOT)}", file=sys.stderr)
        unfinished = path.with_name("unfinished-" + name)
        make(unfinished)
        unfinished.rename(path)
    return path


def scaled(copies: int, name: str = "h100-owlv2") -> Path:
    scale: Command = [sys.executable, SHARED / "tools/scale_trace.py"]
    source = SHARED / f"traces/{name}.json.gz"
    return cached(
        f"{name}-x{copies}.json.gz",
        lambda path: subprocess.check_call([*scale, source, path, str(copies)]),
    )


def broken(copies: int) -> Path:
    """The scaled trace with a bare quote in the name of every event."""

    def make(path: Path) -> None:
        with gzip.open(scaled(copies)) as clean, gzip.open(path, "wb", compresslevel=4) as out:
            while lines := clean.readlines(1 << 24):
                out.write(b"".join(lines).replace(b'\n      "name": "', b'\n      "name": "q"'))

    return cached(f"h100-owlv2-x{copies}-broken.json.gz", make)


def unpacked(trace: Path) -> Path:
    def make(path: Path) -> None:
        with gzip.open(trace) as packed, path.open("wb") as plain:
            shutil.copyfileobj(packed, plain)

    return cached(trace.stem, make)


def report(trace: Path, output: str = "report", program: Path = PROGRAM) -> Command:
    return [program, "report", trace, "-o", WORK / output, "--quiet"]


def unpack(trace: Path) -> Command:
    return ["sh", "-c", 'exec gzip -dc "$0" >/dev/null', trace]


def bench_report() -> list[bool]:
    """report on h100-owlv2 at ten times its length"""
    ten = scaled(10)
    commands = {
        GZIP: unpack(ten),
        "report -o DIR": report(ten),
        "the last release, -o DIR": report(ten, program=RELEASED),
        "report -o report.html": report(ten, "report.html"),
        "report -o DIR, plain JSON": report(unpacked(ten)),
    }
    results = measure(commands, ROUNDS)
    show(results, GZIP)
    baseline, tables, _, page, _ = results.values()
    return [
        check("time, against gzip -dc", tables.median / baseline.median, 0.27),
        check("peak memory", tables.peak_mb, 150, " MB"),
        check("time for the page, against gzip -dc", page.median / baseline.median, 0.30),
        *check_page(WORK / "report.html"),
    ]


def check_page(page: Path) -> list[bool]:
    seconds = measure({"page": [sys.executable, ROOT / "bench/open_page.py", page]}, 3)["page"]
    return [
        check("the page's size", page.stat().st_size / 1e6, 5, " MB"),
        check("until the page is drawn", seconds.median, 2, " s"),
    ]


def bench_huge() -> list[bool]:
    """report -o DIR on h100-owlv2 at one, ten and ninety times its length, which is 5 GB"""
    commands = {f"report, x{copies}": report(scaled(copies)) for copies in (1, 10, 90)}
    results = measure({GZIP: unpack(scaled(90))} | commands, 3)
    show(results, GZIP)
    _, one, ten, ninety = results.values()
    print(f"  time per event, x1 against x10: {10 * one.median / ten.median:.2f}")
    return [
        check("time per event, x90 against x10", ninety.median / 9 / ten.median, 1.05),
        check("peak memory", ninety.peak_mb, 900, " MB"),
    ]


def without_output(*words: str | Path) -> Command:
    return ["sh", "-c", 'exec "$@" >/dev/null', "sh", PROGRAM, *words]


def bench_index() -> list[bool]:
    """An index of the 5 GB trace"""
    trace, index = scaled(90), WORK / "x90.ktindex"
    commands: dict[str, Command] = {
        "summary from the JSON": without_output("report", trace),
        "index": [PROGRAM, "index", trace, "-o", index, "--quiet"],
        "summary from the index": without_output("report", index),
        "-o report.html from the index": report(index, "report.html"),
        "--no-collectives from the index": without_output("report", index, "--no-collectives"),
    }
    results = measure(commands, 3)
    show(results, "summary from the JSON")
    print(f"  the index has {index.stat().st_size / 1e6:.0f} MB")
    index.unlink()
    from_json, _, from_index, *_ = results.values()
    return [check("summary, against the JSON", from_index.median / from_json.median, 0.1)]


def bench_cores() -> list[bool]:
    """How much more cores can give"""
    ten, serving = scaled(10), scaled(112, "vllm-piecewise")
    traces = [unpacked(ten), ten, unpacked(serving)]
    return check_cores(PROGRAM, {trace.name: report(trace)[1:] for trace in traces})


def bench_view() -> list[bool]:
    """view on h100-owlv2 at ten and ninety times its length"""
    traces = {scaled(10): 5, scaled(90): 3}
    return [
        met
        for trace, rounds in traces.items()
        for met in check_view(PROGRAM, trace, list(report(trace)), rounds)
    ]


def bench_kernels() -> list[bool]:
    """report -o DIR on vllm-piecewise at 112 times its length, which is 500 MB"""
    trace = scaled(112, "vllm-piecewise")
    results = measure({GZIP: unpack(trace), "report": report(trace)}, ROUNDS)
    show(results, GZIP)
    baseline, tables = results.values()
    return [
        check("time, against gzip -dc", tables.median / baseline.median, 0.35),
        check("peak memory", tables.peak_mb, 220, " MB"),
    ]


def simulated_job(ranks: int) -> Path:
    """One real rank again and again, each with a number and a clock of its own."""

    def make(folder: Path) -> None:
        trace = json.loads(gzip.decompress(JOB_SOURCE.read_bytes()))
        events = gzip.compress(json.dumps(trace["traceEvents"], indent=2).encode() + b"}", 4)
        folder.mkdir()
        for rank in range(ranks):
            head = {
                "distributedInfo": {"rank": rank, "world_size": ranks},
                "deviceProperties": trace["deviceProperties"],
                "baseTimeNanoseconds": trace["baseTimeNanoseconds"] + 1000 * (rank % 97),
            }
            opening = json.dumps(head)[:-1] + ', "traceEvents": '
            (folder / f"rank{rank}.json.gz").write_bytes(gzip.compress(opening.encode()) + events)

    return cached(f"job-{ranks}", make)


def text_mb(trace: Path) -> float:
    with gzip.open(trace) as text:
        return sum(len(piece) for piece in iter(lambda: text.read(1 << 24), b"")) / 1e6


def bench_job() -> list[bool]:
    """report -o DIR on simulated jobs of 64 and 1,024 ranks"""
    commands = {
        "one file, owlv2 x10": report(scaled(10)),
        "64 ranks": report(simulated_job(64)),
        "1,024 ranks": report(simulated_job(1024)),
    }
    results = measure(commands, 3)
    show(results, "one file, owlv2 x10")
    single, few, many = results.values()
    rank = simulated_job(64) / "rank0.json.gz"
    summary = subprocess.check_output([sys.executable, "-c", SUMMARY, rank], text=True)
    rank_mb = text_mb(rank)
    print(f"  a rank is {rank_mb:.1f} MB of JSON, and its summary {int(summary) / 1e3:.0f} kB")
    slowdown = many.median / (1024 * rank_mb) / (single.median / text_mb(scaled(10)))
    subprocess.check_call(report(simulated_job(1024), "job.html"))
    return [
        *check_page(WORK / "job.html"),
        check("time per byte, against one file", slowdown, 1.1),
        check("peak memory", many.peak_mb, 1000, " MB"),
        check("time per rank, 1,024 against 64", many.median / 16 / few.median, 1.1),
    ]


def bench_export() -> list[bool]:
    """export of simulated jobs of 16 and 128 ranks as one timeline, and report on that"""
    for suffix in ("json.gz", "pftrace"):
        merged = {ranks: WORK / f"merged-{ranks}.{suffix}" for ranks in (16, 128)}
        commands: dict[str, Command] = {}
        for ranks, file in merged.items():
            export: Command = [PROGRAM, "export", simulated_job(ranks), "-o", file, "--quiet"]
            commands |= {f"export {file.name}": export, f"report {file.name}": report(file)}
        show(measure(commands, 1), next(iter(commands)))
        for file in merged.values():
            file.unlink()
    return []


def bench_peers() -> list[bool]:
    """Other ways to read the ten-times trace"""
    trace = scaled(10)
    show_peers(trace, {GZIP: unpack(trace), "report": report(trace)}, WORK)
    return []


def bench_repair() -> list[bool]:
    """report -o DIR when every event needs repair"""
    commands = {
        GZIP: unpack(broken(10)),
        "report, x10": report(broken(10)),
        "report, x2": report(broken(2)),
    }
    results = measure(commands, 3)
    show(results, GZIP)
    baseline, large, small = results.values()
    print(f"  time per event, x10 against x2: {large.median / 5 / small.median:.2f} (1 is linear)")
    return [check("time, against gzip -dc", large.median / baseline.median, 1)]


def bench_python() -> list[bool]:
    """The Python package on the ten-times trace"""
    scripts = {
        "orjson.loads": ORJSON,
        "load + events to pandas": PANDAS,
        "events()[-1].flow_id": EVENTS,
    }
    commands: dict[str, Command] = {
        name: [sys.executable, "-c", script, scaled(10)] for name, script in scripts.items()
    }
    results = measure(commands, 5)
    show(results, "orjson.loads")
    baseline, to_pandas, events = results.values()
    print(f"  events()[-1].flow_id takes {events.median * 1e6:.0f} microseconds")
    share = measure({"what-if": [sys.executable, "-c", WHAT_IF, scaled(10)]}, 5)["what-if"].median
    return [
        check("to pandas, against orjson.loads", to_pandas.median / baseline.median, 1 / 3),
        check("a second what-if, against the load", share, 1 / 4),
    ]


def bench_ktrace() -> list[bool]:
    """Reading recordings of 2 million events, for the smallest table"""
    targets = []
    for detail in ("plain", "shapes"):
        record: Command = [sys.executable, ROOT / "bench/recorder.py", detail]
        recording = cached(f"{detail}.ktrace", partial(write_with, record))
        commands: dict[str, Command] = {
            name: ["sh", "-c", 'exec "$0" table devices "$1" >/dev/null', program, recording]
            for name, program in (("the last release", RELEASED), (f"this tree, {detail}", PROGRAM))
        }
        results = measure(commands, ROUNDS)
        show(results, "the last release")
        before, now = results.values()
        targets.append(check("time, against the last release", now.median / before.median, 1 / 2))
    return targets


def write_with(command: Command, path: Path) -> None:
    subprocess.check_call([*command, path])


def bench_shapes() -> list[bool]:
    """Ten times the input, in each way in which a trace can be large"""
    return check_growth(PROGRAM, SHARED / "tools/shapes.py", WORK)


def bench_tracelens() -> list[bool]:
    """TraceLens's sheets of a simulated trace with 100,000 shapes"""
    trace = WORK / "many-shapes/trace.json.gz"
    if not trace.exists():
        unfinished = trace.with_name("unfinished.json.gz")
        subprocess.check_call(
            [sys.executable, SHARED / "tools/shapes.py", "shapes", "100000", unfinished]
        )
        unfinished.rename(trace)
    sheets: Command = [PROGRAM, "tracelens", "--profile_json_path", trace, "--output_csvs_dir"]
    more_sheets = "--enable_kernel_summary", "--short_kernel_study"
    commands: dict[str, Command] = {
        "report": ["sh", "-c", '"$0" report "$1" >/dev/null', PROGRAM, trace],
        "tracelens": [*sheets, WORK / "sheets/usual"],
        "tracelens, all sheets": [*sheets, WORK / "sheets/all", *more_sheets],
    }
    results = measure(commands, rounds=3)
    shutil.rmtree(WORK / "sheets")
    show(results, "report")
    return [
        check(
            f"{name}: memory against report", results[name].peak_mb / results["report"].peak_mb, 2
        )
        for name in ("tracelens", "tracelens, all sheets")
    ]


def bench_advice() -> list[bool]:
    """Forecasts against what a fix really saved"""
    return (
        check_pairs(PROGRAM, SHARED / "pairs")
        + check_live_runs(PROGRAM, WORK / "advice")
        + check_pipelines(PROGRAM, WORK / "advice")
    )


def bench_build() -> list[bool]:
    """./dev run --version in a clean copy, without ccache"""
    script = """set -e; cd "$1"; copy=$(mktemp -d); trap 'rm -r "$copy"' EXIT
    cp -r dev CMake* cmake src "$copy"
    CCACHE_DISABLE=1 "$copy/dev" run --version >/dev/null 2>&1"""
    trees = {"the last release": RELEASED_TREE, "this tree": ROOT}
    results = measure({name: ["sh", "-c", script, "sh", tree] for name, tree in trees.items()}, 1)
    show(results, "the last release")
    before, now = results.values()
    return [check("time, against the last release", now.median / before.median, 1 / 2)]


def recorder_figures(measurement: str) -> dict[str, float]:
    command = [sys.executable, str(ROOT / "bench/recorder.py"), measurement]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode != 0:
        sys.exit(done.stderr)
    figures: dict[str, float] = json.loads(done.stdout)
    return figures


def bench_recorder() -> list[bool]:
    """The recorder beside PyTorch's, on tiny ops"""
    targets = []
    added = recorder_figures("added")
    for kind, at_most in (("plain", 0.45), ("shapes", 0.5), ("et", 0.15)):
        ours, stock = added[f"ours {kind}"], added[f"stock {kind}"]
        targets.append(
            check(
                f"added per event, {kind}: {ours:.0f} against {stock:.0f} ns", ours / stock, at_most
            )
        )
    rounds = [(recorder_figures("ours"), recorder_figures("stock")) for _ in range(3)]
    for kind, at_most in (("stop and export", 1 / 10), ("key_averages", 1 / 20)):
        ours, stock = (statistics.median(pair[side][kind] for pair in rounds) for side in (0, 1))
        targets.append(check(f"{kind}: {ours:.3f} against {stock:.2f} s", ours / stock, at_most))
    flight = recorder_figures("flight")
    label = "flight recorder, added to a step of {step:.2f} s (quartiles {low:.1f} and {high:.1f})"
    targets.append(check(label.format(**flight), flight["added"], 2, "%"))
    memory = recorder_figures("memory")
    label = f"memory growth over {memory['events']:,} events in a file of {memory['file']:.0f} MB"
    return [*targets, check(label, memory["growth"], 64, " MB")]


def bench_formats() -> list[bool]:
    """importing other profilers' files of 2 million kernels"""
    kineto = unpacked(scaled(112, "vllm-piecewise"))
    files = (cached(name, make) for name, make in MAKERS.items())
    return [met for file in files for met in check_importer(file, kineto)]


PARTS = {
    "advice": bench_advice,
    "report": bench_report,
    "view": bench_view,
    "huge": bench_huge,
    "index": bench_index,
    "cores": bench_cores,
    "kernels": bench_kernels,
    "shapes": bench_shapes,
    "tracelens": bench_tracelens,
    "job": bench_job,
    "export": bench_export,
    "formats": bench_formats,
    "peers": bench_peers,
    "repair": bench_repair,
    "python": bench_python,
    "recorder": bench_recorder,
    "ktrace": bench_ktrace,
    "build": bench_build,
}


def main(names: list[str]) -> None:
    if not (SHARED / "traces").is_dir():
        sys.exit("The benchmarks need the public traces in ../shared.")
    if unknown := set(names) - set(PARTS):
        sys.exit(f"No part is named {', '.join(unknown)}. The parts are {', '.join(PARTS)}.")
    WORK.mkdir(parents=True, exist_ok=True)
    print(f"{os.cpu_count()} cores. Median wall time (range), peak RSS, ratio to the baseline.")
    targets: list[bool] = []
    for name in names or PARTS:
        print(f"\n{PARTS[name].__doc__}", flush=True)
        targets += PARTS[name]()
    shutil.rmtree(WORK / "report", ignore_errors=True)
    if targets:
        print(f"\n{sum(targets)} of {len(targets)} targets met.")


if __name__ == "__main__":
    main(sys.argv[1:])
