"""The CUPTI collector against torch.profiler, and both collectors under stress."""

import os
import runpy
from collections import Counter
from pathlib import Path

import pytest
import torch

import kinetrace
from harness import ROOT
from recorded import python, strict_json

pytestmark = pytest.mark.gpu
both_collectors = pytest.mark.parametrize("who", ["native", "torch"])
allows_health_warnings = pytest.mark.filterwarnings("ignore::kinetrace.TraceWarning")
STRESS = runpy.run_path(str(Path(__file__).with_name("on_gpu_stress.py")))


def run_scene(script, who, scene, folder):
    """Returns what it said."""
    path = os.pathsep.join([str(ROOT / "tests/support"), os.environ.get("PYTHONPATH", "")])
    env = {"PYTHONPATH": path, "NCCL_SOCKET_IFNAME": "lo", "TORCHINDUCTOR_COMPILE_THREADS": "1"}
    done = python(Path(__file__).with_name(script), who, scene, cwd=folder, env=env)
    assert done.returncode == 0, done.stderr
    return done.stderr


def record(scene, folder):
    for who in ("native", "torch"):
        assert "collector failed" not in run_scene("on_gpu.py", who, scene, folder)
    return [kinetrace.load(folder / f"{name}.json") for name in ("native", "torch", "after")]


def warnings_of(trace):
    return {row["code"] for row in trace.table("health") if row["severity"] == "warning"}


def owners_of(trace):
    return Counter(row["owner_name"] for row in trace.table("device_events"))


def work_of(trace):
    rows = trace.table("device_events")
    return Counter((row["name"], row["owner_name"], row["link"]) for row in rows)


@pytest.mark.parametrize("scene", ["training", "graph", "streams", "compiled"])
def test_it_sees_what_torch_profiler_sees(scene, tmp_path):
    ours, theirs, theirs_after_ours = record(scene, tmp_path)
    assert work_of(ours) == work_of(theirs) == work_of(theirs_after_ours) != {}
    assert not warnings_of(ours)
    assert ours.table("devices")[0]["name"] == theirs.table("devices")[0]["name"]
    from_events, from_file = strict_json(tmp_path / "flows.json")
    assert from_events == from_file

    events = ours.events()
    launches = {
        event.flow_id: event for event in events if event.flow_type == 2 and event.flow_start
    }
    for kernel in (event for event in events if event.category == "kernel"):
        call = launches[kernel.flow_id]
        assert -20_000 < kernel.start_ns - call.start_ns < 1e9  # They share a clock.
        if scene != "graph":
            assert kernel.args["External id"] == call.parent.args["External id"]
    if scene == "graph":
        assert sum("graph node id" in event.args for event in events) >= 6
    if scene == "streams":
        on_device = [event.args for event in events if event.device_index is not None]
        assert any(args.get("Collective name") == "allreduce" for args in on_device)
        awaited = max(args.get("wait_on_cuda_event_record_corr_id", -2) for args in on_device)
        assert awaited > (0 if int(torch.version.cuda.split(".")[0]) >= 13 else -2)


@both_collectors
@allows_health_warnings
def test_every_cycle_has_all_its_kernels(who, tmp_path):
    said = run_scene("on_gpu_stress.py", who, "cycles", tmp_path)
    is_repaired = tuple(map(int, torch.version.cuda.split(".")[:2])) >= (13, 2)
    replayed = STRESS["REPLAYS"] * STRESS["SMALL_GRAPH"]
    for cycle in range(STRESS["CYCLES"]):
        trace = kinetrace.load(tmp_path / f"cycle{cycle}.json")
        events = trace.events()
        kernels = [event for event in events if event.category == "kernel"]
        assert len(kernels) == STRESS["LAUNCHES"] + replayed
        assert "untimed_event" not in warnings_of(trace)
        if who == "torch" and cycle > 0 and not is_repaired:
            continue  # Kineto passes CUPTI's wrong ids on.
        assert owners_of(trace)["aten::sin_"] == STRESS["LAUNCHES"]
        by_id = Counter(kernel.args.get("correlation") for kernel in kernels)
        launches = [event for event in events if event.name.startswith("cudaGraphLaunch")]
        by_launch = [by_id[launch.args.get("correlation", -1)] for launch in launches]
        if cycle == 0 or is_repaired or "no graph launch" not in said:
            assert by_launch == [STRESS["SMALL_GRAPH"]] * STRESS["REPLAYS"]


@both_collectors
def test_kernels_of_other_threads_have_their_ops(who, tmp_path):
    run_scene("on_gpu_stress.py", who, "threads", tmp_path)
    expected = dict.fromkeys(["aten::sin_", "aten::cos_", "aten::neg_"], STRESS["LAUNCHES"])
    assert owners_of(kinetrace.load(tmp_path / "run.ktrace")) == expected


@both_collectors
@allows_health_warnings
def test_full_buffers_lose_nothing_unsaid(who, tmp_path):
    run_scene("on_gpu_stress.py", who, "overflow", tmp_path)
    trace = kinetrace.load(tmp_path / "run.ktrace")
    steps = list(trace.table("steps"))
    launched = [1 + count * STRESS["LARGE_GRAPH"] for count in (1, STRESS["FLOOD_REPLAYS"], 1)]
    short = [s for s, count in zip(steps, launched, strict=True) if s["work_count"] != count]
    if who == "native":
        assert steps[0]["work_count"] == launched[0]
        assert not short or warnings_of(trace) & {"dropped_records", "untimed_event"}
    elif short or (tmp_path / "kineto_stopped").exists():
        assert "collector_overflow" in warnings_of(trace)
        assert not any(step["complete"] for step in short)
    else:
        pytest.skip("this Kineto kept up, so its buffers never filled")


@allows_health_warnings
def test_after_torch_profiler_it_refuses_or_has_the_right_clock(tmp_path):
    said = run_scene("on_gpu_stress.py", "native", "after_torch_profiler", tmp_path)
    trace = kinetrace.load(tmp_path / "run.ktrace")
    if "CUPTI allows one client" in said:
        assert "lost_collection" in warnings_of(trace)
    else:
        assert (owners_of(trace), warnings_of(trace)) == ({"aten::sin_": 1}, set())
