"""kinetrace.profiler.profile, against real PyTorch."""

import cProfile
import gc
import os
import sys
import tempfile
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from torch._C._profiler import _ExperimentalConfig

import kinetrace
from kinetrace.profiler import (
    ProfilerActivity,
    profile,
    record_function,
    schedule,
    tensorboard_trace_handler,
)
from recorded import CPU, ODD_NAMES, exported, ops_of, strict_json, training_step

both_ways = pytest.mark.parametrize("beside", [False, True], ids=["alone", "beside"])


def names(events, prefix=""):
    return [event.name for event in events if event.name.startswith(prefix)]


def mark(name):
    with record_function(name):
        pass


@both_ways
@pytest.mark.parametrize("accumulates", [False, True])
def test_cycles_follow_the_schedule_as_pytorchs_do(tmp_path, beside, accumulates):
    def run(kind, **options):
        seen = []
        with kind(
            activities=CPU,
            schedule=schedule(skip_first=1, wait=1, warmup=1, active=2),
            on_trace_ready=lambda p: seen.append((p.step_num, sorted(names(p.events(), "at ")))),
            acc_events=accumulates,
            **options,
        ) as profiler:
            for number in range(11):
                seen.append(profiler.current_action)
                mark(f"at {number}")
                profiler.step()
        return seen

    assert run(
        profile, device_collector="torch" if beside else None, output=tmp_path / "a.ktrace"
    ) == run(torch.profiler.profile)
    whole = kinetrace.load(tmp_path / "a.ktrace")
    assert names(whole.events(), "ProfilerStep") == [f"ProfilerStep#{n}" for n in (3, 4, 7, 8, 11)]


def test_the_handler_writes_each_cycle_with_its_metadata(tmp_path):
    handler = tensorboard_trace_handler(tmp_path / "logs", "worker", use_gzip=True)
    ids = iter("ab")
    with profile(
        activities=CPU,
        schedule=schedule(wait=0, warmup=1, active=1, repeat=2),
        on_trace_ready=handler,
        custom_trace_id_callback=lambda: next(ids),
    ) as profiler:
        profiler.preset_metadata_json("always", '{"x": [1, NaN]}')
        profiler.add_metadata("once", 'a "b" \\ \n ü')
        for _ in range(4):
            profiler.step()
    first, second = map(strict_json, sorted((tmp_path / "logs").glob("worker.*.pt.trace.json.gz")))
    assert (first["once"], "once" in second) == ('a "b" \\ \n ü', False)
    assert first["always"] == second["always"] == {"x": [1, "NaN"]}
    assert (first["trace_id"], second["trace_id"], profiler.get_trace_id()) == ("a", "b", "b")


@both_ways
def test_any_name_survives_in_valid_json(tmp_path, beside):
    with profile(activities=CPU, device_collector="torch" if beside else None) as profiler:
        for name in [*ODD_NAMES, b"caf\xe9"]:
            mark(name)
    expected = [*ODD_NAMES, "caf\ufffd"]
    assert [op["name"] for op in ops_of(exported(profiler, tmp_path))] == expected
    assert names(profiler.events()) == expected


def test_a_recording_its_export_and_the_profiler_load_alike(tmp_path):
    step = training_step()
    with profile(activities=CPU, record_shapes=True, output=tmp_path / "a.ktrace") as profiler:
        step()
    profiler.export_chrome_trace(tmp_path / "a.json.gz")
    sources = (profiler, tmp_path / "a.ktrace", tmp_path / "a.json.gz")
    tables = [list(kinetrace.load(source).table("events")) for source in sources]
    assert tables[0] == tables[1] == tables[2]
    flows = Counter((event.flow_type, event.flow_start) for event in profiler.events())
    assert flows[1, True] == flows[1, False] > 10


def test_every_thread_is_recorded_even_one_that_has_ended():
    handed_over = record_function("handed over")
    with profile(activities=CPU) as profiler:
        threads = [threading.Thread(target=mark, args=[f"thread {n}"]) for n in range(20)]
        handed_over.__enter__()
        threads.append(threading.Thread(target=handed_over.__exit__, args=[None] * 3))
        for thread in threads:
            thread.start()
            thread.join()
    by_name = {event.name: event for event in profiler.events()}
    assert [by_name[f"thread {n}"].thread for n in range(20)] == [t.native_id for t in threads[:20]]
    assert by_name["handed over"].thread == threading.get_native_id()
    assert "finished" not in by_name["handed over"].args


@pytest.mark.filterwarnings("ignore:This process.*fork")
def test_a_forked_child_leaves_the_recording_alone_and_can_make_its_own(tmp_path):
    with profile(activities=CPU, with_stack=True) as profiler:
        mark("x before")
        if (child := os.fork()) == 0:
            try:
                mark("x unrecorded")
                profiler.stop()
                with profile(activities=CPU, output=tmp_path / "child.ktrace"):
                    mark("x child")
            finally:
                os._exit(0)
        os.waitpid(child, 0)
        mark("x after")
    assert names(profiler.events(), "x ") == ["x before", "x after"]
    assert names(kinetrace.load(tmp_path / "child.ktrace").events(), "x ") == ["x child"]


def test_stacks_and_modules(tmp_path):
    step = training_step()
    with profile(activities=CPU, with_stack=True) as profiler:
        step()
    stacks = {row.key: row.stack for row in profiler.key_averages(group_by_stack_n=99)}
    stack = stacks["aten::gelu"]
    assert stack[0] == "<built-in function gelu>"
    assert stack[1].startswith("torch/nn/modules/activation.py(")
    assert [frame for frame in stack if "nn.Module" in frame] == [
        "nn.Module: GELU_0",
        "nn.Module: Sequential_0",
    ]
    assert any(frame.endswith("): test_stacks_and_modules") for frame in stack)
    assert stacks["aten::gelu_backward"] == stack

    profiler.export_stacks(tmp_path / "stacks.txt")
    lines = (tmp_path / "stacks.txt").read_text().splitlines()
    assert any(line.split(" ")[0].endswith("<built-in_function_gelu>") for line in lines)

    with profile(activities=CPU, with_modules=True) as profiler:
        step()
    frames = [event for event in profiler.events() if event.category == "python_function"]
    assert names(frames[:1]) == ["nn.Module: Sequential_0"]
    assert frames[0].children == frames[1:]
    assert len(frames) == 6


@both_ways
def test_collection_can_be_paused(beside):
    with profile(activities=CPU, device_collector="torch" if beside else None) as profiler:
        mark("first")
        profiler.toggle_collection_dynamic(False, CPU)
        mark("paused")
        profiler.toggle_collection_dynamic(True, CPU)
        mark("last")
    assert names(profiler.events()) == ["first", "last"]


def test_beside_the_collector_allocations_fall_inside_our_ops():
    with profile(activities=CPU, profile_memory=True, device_collector="torch") as profiler:
        kept = [torch.empty(1000) for _ in range(200)]
    (empty,) = (row for row in profiler.key_averages() if row.key == "aten::empty")
    assert (empty.count, empty.self_cpu_memory_usage) == (len(kept), 200 * 4000)


@pytest.mark.parametrize("other", [profile, torch.profiler.profile])
def test_starting_beside_another_profiler_is_an_error(other):
    with other(activities=CPU) as running:
        with pytest.raises(RuntimeError, match="Stop that one first"):
            profile(activities=CPU).start()
        mark("unharmed")
    assert "unharmed" in names(running.events())


def test_stacks_beside_cprofile_are_an_error():
    with cProfile.Profile():
        hook_is_taken = sys.getprofile() is not None
        if not hook_is_taken:
            pytest.skip("this Python's cProfile leaves the hook free")
        with pytest.raises(RuntimeError, match="cProfile"):
            profile(activities=CPU, with_stack=True).start()


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: profile(activities=[]), "empty"),
        (lambda: profile(output="run.ktrace.gz"), "compressed"),
        (lambda: profile(activities=[{ProfilerActivity.CPU: ["cpu_op"]}]), "cannot filter"),
        (
            lambda: profile(experimental_config=_ExperimentalConfig(capture_overload_names=True)),
            "only verbose",
        ),
        (lambda: profile().add_metadata_json("key", "{broken"), "not JSON"),
        (lambda: profile().add_metadata("traceEvents", "x"), "reserved by the trace format"),
        (lambda: profile().key_averages(group_by_overload_name=True), "overload"),
        (lambda: profile().export_stacks("unwritten"), "with_stack"),
    ],
)
def test_what_cannot_be_honoured_raises(call, words):
    profile(experimental_config=_ExperimentalConfig(verbose=True))
    with pytest.raises(ValueError, match=words):
        call()


def test_results_are_refused_until_there_are_some():
    with profile(activities=CPU) as profiler, pytest.raises(RuntimeError, match="not finished"):
        profiler.events()
    with pytest.raises(kinetrace.TraceError, match="not finished"):
        kinetrace.load(profile())


@both_ways
@pytest.mark.parametrize("output", ["/dev/full", "/proc/no/such.ktrace", "train.py"])
def test_a_path_that_fails_is_said_and_stops_nothing(tmp_path, capfd, monkeypatch, output, beside):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "train.py").write_text("mine")
    with profile(
        activities=CPU, output=output, device_collector="torch" if beside else None
    ) as profiler:
        torch.ones(1)
    assert f"{output}: " in capfd.readouterr().err
    assert (tmp_path / "train.py").read_text() == "mine"
    with pytest.warns(RuntimeWarning, match="nothing was recorded"):
        profiler.export_chrome_trace("trace.json")
    with pytest.warns(RuntimeWarning, match="nothing was recorded"):
        assert (profiler.key_averages().table(), list(profiler.events())) == ("", [])
    assert not torch.autograd._profiler_enabled()


def test_an_export_that_fails_warns_and_can_be_tried_again(tmp_path):
    with profile(activities=CPU, output=tmp_path / "a.ktrace") as profiler:
        mark("kept")
    for path, cause in (
        (tmp_path / "no/t.json", "cannot be written"),
        (tmp_path / "a.ktrace", "is a recording"),
    ):
        with pytest.warns(RuntimeWarning, match=cause):
            profiler.export_chrome_trace(path)
    assert [op["name"] for op in ops_of(exported(profiler, tmp_path))] == ["kept"]


def test_the_temporary_recording_goes_with_the_profiler(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    with profile(activities=CPU) as profiler:
        mark("kept")
    events = profiler.events()
    assert len(list(tmp_path.glob("*/*.ktrace"))) == 1
    del profiler
    gc.collect()
    assert (list(tmp_path.iterdir()), names(events)) == ([], ["kept"])


def test_a_recording_that_was_replaced_is_not_taken_for_its_own(tmp_path):
    with profile(activities=CPU, output=tmp_path / "a.ktrace") as first:
        mark("first")
    with profile(activities=CPU, output=tmp_path / "a.ktrace"):
        mark("second")
    with pytest.raises(kinetrace.TraceError, match="no longer holds"):
        first.key_averages()


def test_when_the_collectors_export_fails_the_file_says_so(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", "/proc/missing")
    profiler = profile(activities=CPU, output=tmp_path / "a.ktrace", device_collector="torch")
    with pytest.warns(RuntimeWarning, match="is lost"), profiler:
        mark("kept")
    with pytest.warns(kinetrace.TraceWarning, match="lost the events of its device collector"):
        assert names(kinetrace.load(tmp_path / "a.ktrace").events(), "k") == ["kept"]


def test_only_its_own_thread_stops_it_and_an_abandoned_one_gives_way():
    profile(activities=CPU).start()
    with profile(activities=CPU) as profiler, ThreadPoolExecutor() as pool:
        assert "only that one" in str(pool.submit(profiler.stop).exception())
        mark("kept")
    assert names(profiler.events()) == ["kept"]


@pytest.mark.gpu
def test_on_a_gpu_kernels_have_the_owners_that_pytorch_gives_them(tmp_path):
    step = training_step("cuda")

    def owners(kind, **options):
        with kind(activities=[*CPU, ProfilerActivity.CUDA], **options) as profiler:
            step()
            torch.cuda.synchronize()
        exported(profiler, tmp_path)
        trace = kinetrace.load(tmp_path / "trace.json")
        assert [row for row in trace.table("health") if row["severity"] == "warning"] == []
        rows = trace.table("device_events")
        return profiler, Counter((row["name"], row["owner_name"], row["link"]) for row in rows)

    _, theirs = owners(torch.profiler.profile)
    profiler, mine = owners(profile, device_collector="torch")
    assert mine == theirs
    assert mine.total() > 20
    averages = profiler.key_averages()
    on_host, on_device = (
        sum(
            r.self_device_time_total
            for r in averages
            if r.device_type.name == side and not r.is_user_annotation
        )
        for side in ("CPU", "CUDA")
    )
    assert on_host == pytest.approx(on_device)
    assert "Self CUDA" in averages.table(sort_by="self_cuda_time_total")
    for call in (event for event in profiler.events() if event.name == "cudaLaunchKernel"):
        assert call.args["External id"] == call.parent.args["Record function id"]
