"""Scripts in processes of their own: unedited, distributed, killed, and without a compiler."""

import signal
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import kinetrace
from recorded import nodes_of, ops_of, python, strict_json

RECORD = ("-m", "kinetrace.record", "--host-only")
TRAIN = """
    import atexit, os, pickle, sys, torch
    class Derived(torch.optim.SGD):
        def step(self):
            super().step()
    os.chdir("/")
    atexit.register(lambda: print(os.path.exists(__file__), pickle.loads(pickle.dumps(Derived))))
    model = torch.nn.Linear(4, 4)
    optimizers = [Derived([model.weight]), torch.optim.SGD([model.bias])]
    for _ in range(6):
        model(torch.ones(4)).sum().backward()
        for optimizer in optimizers:
            optimizer.step()
    print(__name__, sys.argv)
    sys.exit(7)
"""


def steps_in(trace):
    return sorted(event.name for event in trace.events() if event.name.startswith("ProfilerStep"))


def test_an_unedited_script_runs_as_it_would_and_has_steps(tmp_path):
    flags = ("-o", "out/run.ktrace", "--steps", "2:4", "--execution-trace", "et.json")
    done = python(*RECORD, *flags, TRAIN, "--", "-o", cwd=tmp_path)
    assert (done.returncode, done.stdout) == (
        7,
        "__main__ ['train.py', '--', '-o']\nTrue <class '__main__.Derived'>\n",
    )
    trace = kinetrace.load(tmp_path / "out")
    assert steps_in(trace) == ["ProfilerStep#2", "ProfilerStep#3"]
    assert [row["code"] for row in trace.table("health")] == ["no_device_work"]
    assert len(nodes_of(tmp_path / "et.json")) == len(trace.events()) - 1


def test_a_script_can_keep_only_its_last_steps(tmp_path):
    assert python(*RECORD, "--keep-steps", "1", TRAIN, cwd=tmp_path).returncode == 7
    assert steps_in(kinetrace.load(tmp_path / "run.1.ktrace")) == [
        "ProfilerStep#5",
        "ProfilerStep#6",
    ]


@pytest.mark.parametrize(
    "words", [["missing.py"], ["--steps", "3", TRAIN], ["--slower-than", "1", TRAIN]]
)
def test_bad_usage_runs_nothing(tmp_path, words):
    done = python(*RECORD, *words, cwd=tmp_path)
    assert (done.returncode, done.stdout, list(tmp_path.glob("*.ktrace"))) == (2, "", [])


def test_a_script_with_a_profiler_of_its_own_goes_on(tmp_path):
    (tmp_path / "own.py").write_text(
        "import torch\n"
        "optimizer = torch.optim.SGD([torch.ones(1)])\n"
        "with torch.profiler.profile():\n"
        "    [optimizer.step() for _ in range(5)]\n"
    )
    done = python(*RECORD, "--steps", "2:4", "-m", "own", cwd=tmp_path)
    assert (done.returncode, done.stderr.count("the script goes on")) == (0, 1)


def test_under_torchrun_each_rank_has_a_file(tmp_path):
    script = """
        import torch, torch.distributed as dist
        dist.init_process_group("gloo")
        model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(4, 4))
        optimizer = torch.optim.SGD(model.parameters())
        for _ in range(3):
            model(torch.ones(4)).sum().backward()
            optimizer.step()
        dist.destroy_process_group()
    """
    torchrun = (
        "-m",
        "torch.distributed.run",
        "--standalone",
        "--local-addr=127.0.0.1",
        "--nproc-per-node=2",
    )
    flags = ("-o", "job/run.ktrace", "--steps", "1:3", "--execution-trace", "et.json")
    done = python(
        *torchrun, *RECORD, *flags, script, cwd=tmp_path, env={"GLOO_SOCKET_IFNAME": "lo"}
    )
    assert done.returncode == 0, done.stderr
    assert sorted(path.name for path in (tmp_path / "job").iterdir()) == [
        "run.rank0.ktrace",
        "run.rank1.ktrace",
    ]
    trace = kinetrace.load(tmp_path / "job")
    assert trace.ranks == [0, 1]
    reductions = [event for event in trace.events(1) if event.name == "gloo:all_reduce"]
    assert [event.input_shapes for event in reductions] == [[[20]]] * 2
    first = nodes_of(tmp_path / "et.rank1.json")[0]
    assert first["name"] == "## process_group:init ##"
    assert '"group_size": 2' in first["inputs"]["values"][0]


def test_after_kill_9_all_but_the_last_second_opens(tmp_path):
    script = """
        import os, time, torch
        start = time.time()
        while time.time() < start + 2:
            torch.ones(1)
            time.sleep(0.01)
        print(time.time_ns(), flush=True)
        os.kill(os.getpid(), 9)
    """
    before = time.time_ns()
    done = python(*RECORD, script, cwd=tmp_path)
    assert done.returncode == -signal.SIGKILL
    with pytest.warns(kinetrace.TraceWarning, match="recording is unfinished"):
        events = kinetrace.load(tmp_path / "run.ktrace").events()
    starts = [event.start_ns for event in events if event.name == "aten::ones"]
    assert before < min(starts) < int(done.stdout) - 10**9 < max(starts) < int(done.stdout)


def test_when_the_disk_fills_the_job_goes_on_and_what_was_written_opens(tmp_path):
    script = """
        import resource, torch
        resource.setrlimit(resource.RLIMIT_FSIZE, (300_000, 300_000))
        for _ in range(100_000):
            torch.empty(1)
        print("finished")
    """
    done = python(*RECORD, script, cwd=tmp_path)
    assert (done.returncode, done.stdout) == (0, "finished\n")
    assert done.stderr.count("recording has stopped") == 1
    with pytest.warns(kinetrace.TraceWarning, match="recording is unfinished"):
        assert len(kinetrace.load(tmp_path / "run.ktrace").events()) > 1000


def test_a_profiler_that_is_never_stopped_is_finished_at_exit(tmp_path):
    script = """
        import torch
        from kinetrace.profiler import ExecutionTraceObserver, profile
        observer = ExecutionTraceObserver().register_callback("et.json")
        profile(output="run.ktrace", with_stack=True, execution_trace_observer=observer).start()
        torch.empty(1)
    """
    assert python(script, cwd=tmp_path).returncode == 0
    assert "truncated" not in [
        row["code"] for row in kinetrace.load(tmp_path / "run.ktrace").table("health")
    ]
    assert [node["name"] for node in nodes_of(tmp_path / "et.json")] == ["aten::empty"]


def test_with_no_compiler_there_is_one_warning_and_the_same_api(tmp_path):
    script = """
        import torch, warnings
        from kinetrace.profiler import ExecutionTraceObserver, profile
        warnings.simplefilter("always", RuntimeWarning)
        for _ in range(2):
            observer = ExecutionTraceObserver().register_callback("et.json")
            with profile(record_shapes=True, execution_trace_observer=observer) as profiler:
                torch.ones(3, requires_grad=True).neg().sum().backward()
        profiler.export_chrome_trace("trace.json.gz")
        print(sum(event.flow_start for event in profiler.events()), profiler.key_averages()[0].key)
    """
    done = python(script, cwd=tmp_path, env={"KINETRACE_CACHE": "cache", "CXX": "no-such-compiler"})
    assert done.stdout == "2 aten::ones\n", done.stderr
    assert done.stderr.count("there is no C++ compiler") == 1
    assert [
        op["args"]["Record function id"] for op in ops_of(strict_json(tmp_path / "trace.json.gz"))
    ] == [node["attrs"]["rf_id"] for node in nodes_of(tmp_path / "et.json")]


def test_ranks_that_start_together_build_once(tmp_path):
    compiler = tmp_path / "slow-compiler"
    compiler.write_text('#!/bin/sh\necho ran >>runs\nsleep 3\nfor last; do :; done\n: >"$last"\n')
    compiler.chmod(0o755)

    def build(compiler, cache):
        variables = {"KINETRACE_CACHE": cache, "CXX": str(compiler)}
        return python("-m", "kinetrace.profiler", "build", cwd=tmp_path, env=variables)

    with ThreadPoolExecutor() as pool:
        first, second, failed = pool.map(build, [compiler, compiler, "false"], ["a", "a", "b"])
    built = sorted(map(str, tmp_path.glob("a/*.so")))  # The shim, and any device collector.
    assert sorted(first.stdout.split()) == sorted(second.stdout.split()) == built != []
    assert (tmp_path / "runs").read_text() == "ran\n" * len(built)
    assert (failed.returncode, list(tmp_path.glob("b/*.so"))) == (1, [])
    assert str(next(tmp_path.glob("b/*.log"))) in failed.stderr
