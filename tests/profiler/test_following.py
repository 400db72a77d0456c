"""kinetrace.record follows the processes that a script starts."""

import os
import signal
import warnings
from pathlib import Path

import kinetrace
from kinetrace.record import _files
from kinetrace.record._run import Member
from recorded import python

RECORD = ("-m", "kinetrace.record", "-o", "job/run.ktrace")
LOOPBACK = {"GLOO_SOCKET_IFNAME": "lo"}


def names_in(path):
    with warnings.catch_warnings():
        warnings.simplefilter("error")  # Such as that the recording is unfinished.
        return [event.name for event in kinetrace.load(path).events()]


def files_in(folder):
    return sorted(path.name for path in folder.iterdir() if path.is_file())


def test_mp_spawn_gives_one_job_of_its_ranks(tmp_path):
    script = """
        import os, torch, torch.distributed as dist, torch.multiprocessing as mp

        def train(rank):
            torch.ones(1).neg()
            store = "file://" + os.path.abspath("store")
            dist.init_process_group("gloo", init_method=store, rank=rank, world_size=2)
            model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(4, 4))
            optimizer = torch.optim.SGD(model.parameters())
            for batch in torch.utils.data.DataLoader(
                torch.ones(3, 4), num_workers=1, multiprocessing_context="fork"
            ):
                model(batch).sum().backward()
                optimizer.step()
            dist.destroy_process_group()

        if __name__ == "__main__":
            mp.spawn(train, nprocs=2)
    """
    job = tmp_path / "job"
    job.mkdir()
    for earlier in ("run.ktrace", "run.rank0.ktrace", "run.rank5.ktrace", "run.pid1.ktrace"):
        (job / earlier).write_text("of an earlier run")
    done = python(*RECORD, script, cwd=tmp_path, env=LOOPBACK)
    assert done.returncode == 0, done.stderr
    assert files_in(job) == ["run.rank0.ktrace", "run.rank1.ktrace"]
    trace = kinetrace.load(job)
    assert trace.ranks == [0, 1]
    assert len(trace.table("collectives")) >= 3
    for rank in trace.ranks:
        names = [event.name for event in trace.events(rank)]
        assert (names.count("aten::neg"), names.count("Optimizer.step#SGD.step")) == (1, 3)
    loaders = list((job / "run.others").iterdir())
    assert [names_in(path).count("aten::stack") for path in loaders] == [3, 3]


def test_each_process_that_runs_ops_has_a_whole_file_however_it_starts_and_ends(tmp_path):
    script = """
        import ctypes, multiprocessing, os, subprocess, sys, time, torch

        def work(name):
            with torch.profiler.record_function(name):
                torch.ones(1)

        def leave_at_once():
            work("_exit")
            os._exit(3)

        def hang_outside_python(is_ready):
            work("hung")
            lock, libc = ctypes.create_string_buffer(64), ctypes.CDLL(None)
            libc.pthread_mutex_lock(lock)
            is_ready.set()
            libc.pthread_mutex_lock(lock)

        if __name__ == "__main__":
            fork = multiprocessing.get_context("fork")
            with fork.Pool(2) as pool:  # One worker stays idle, and SIGTERM ends both.
                pool.apply(work, ["pool"])
            is_ready = fork.Event()
            children = [
                fork.Process(target=leave_at_once),
                multiprocessing.get_context("forkserver").Process(target=work, args=["server"]),
                fork.Process(target=hang_outside_python, args=[is_ready]),
                fork.Process(target=time.sleep, args=[1000]),
            ]
            for child in children:
                child.start()
            children[3].terminate()
            is_ready.wait()
            time.sleep(0.2)
            children[2].terminate()
            print([child.join() or child.exitcode for child in children], flush=True)
            look = "import sys, sitecustomize as own; print(own.MARK, *sorted(sys.modules))"
            subprocess.run([sys.executable, "-c", look], check=True)
            subprocess.run([sys.executable, "-c", "import train; train.work('run')"], check=True)
    """
    (tmp_path / "site").mkdir()
    (tmp_path / "site/sitecustomize.py").write_text("MARK = 'own'")
    done = python(*RECORD, script, cwd=tmp_path, env={"PYTHONPATH": str(tmp_path / "site")})
    assert done.returncode == 0, done.stderr
    statuses, modules = done.stdout.splitlines()
    assert statuses == str([3, 0, -int(signal.SIGTERM), -int(signal.SIGTERM)])
    assert modules.startswith("own ")
    assert not {"torch", "kinetrace"} & set(modules.split())
    expected = {"pool", "_exit", "server", "hung", "run"}
    found = [sorted(expected & set(names_in(path))) for path in (tmp_path / "job").iterdir()]
    assert sorted(found) == [[name] for name in sorted(expected)]


def test_following_can_be_switched_off(tmp_path):
    script = """
        import multiprocessing, os, torch
        child = multiprocessing.get_context("fork").Process(target=torch.zeros, args=[1])
        child.start()
        child.join()
        torch.ones(1)
        print("_startup" in os.environ.get("PYTHONPATH", ""))
    """
    done = python(*RECORD, "--no-follow", script, cwd=tmp_path)
    assert (done.stdout, files_in(tmp_path / "job")) == ("False\n", ["run.ktrace"])
    assert "aten::zeros" not in names_in(tmp_path / "job")


def test_a_signal_to_the_parent_makes_each_flight_recorder_write(tmp_path):
    script = """
        import glob, multiprocessing, os, signal, time, torch, torch.distributed as dist

        def train(rank):
            store = "file://" + os.path.abspath("store")
            dist.init_process_group("gloo", init_method=store, rank=rank, world_size=2)
            for _ in range(5):
                with torch.profiler.record_function("batch"):
                    dist.all_reduce(torch.ones(1))
            barrier.wait()
            barrier.wait()

        fork = multiprocessing.get_context("fork")
        barrier = fork.Barrier(3)
        children = [fork.Process(target=train, args=[rank]) for rank in range(2)]
        [child.start() for child in children]
        barrier.wait()
        os.kill(os.getpid(), signal.SIGUSR2)
        while len(glob.glob("job/*.1.ktrace")) < 2:
            time.sleep(0.05)
        barrier.wait()
        [child.join() for child in children]
    """
    flags = ("--keep-steps", "1", "--step-on", "batch")
    done = python(*RECORD, *flags, script, cwd=tmp_path, env=LOOPBACK)
    assert done.returncode == 0, done.stderr
    assert files_in(tmp_path / "job") == [
        f"run.rank{rank}.{dump}.ktrace" for rank in (0, 1) for dump in (1, 2)
    ]
    trace = kinetrace.load(tmp_path / "job/run.rank1.2.ktrace")
    steps = [event.name for event in trace.events() if event.name.startswith("ProfilerStep")]
    assert (trace.ranks, steps) == ([1], ["ProfilerStep#3", "ProfilerStep#4"])


def test_a_rank_clears_only_its_own_files_of_an_earlier_run(tmp_path):
    names = ["run.rank0.ktrace", "run.rank0.1.ktrace", "run.rank1.ktrace", "run.rank2.ktrace"]
    for name in [*names, "run.pid7.ktrace", "run.best.ktrace", "run.pid8.ktrace"]:
        (tmp_path / name).touch()
        os.utime(tmp_path / name, (0, 200 if name == "run.pid8.ktrace" else 0))
    _files.clear_earlier_run(tmp_path / "run.ktrace", tmp_path / names[0], (0, 2), 100, False)
    assert files_in(tmp_path) == [
        "run.best.ktrace",
        "run.pid8.ktrace",
        "run.rank0.ktrace",
        "run.rank1.ktrace",
    ]
    assert files_in(tmp_path / "run.earlier") == ["run.rank0.1.ktrace"]


def test_a_launcher_that_would_pass_for_a_rank_is_set_aside(tmp_path):
    def member(name, **facts):
        (tmp_path / name).touch()
        return Member(0, [str(tmp_path / name)], **facts)

    members = [
        member("run.ktrace", has_device=True),
        member("run.rank1.ktrace", rank=1),
        member("run.rank0.ktrace", rank=0, has_process_group=True),
        member("run.pid1.ktrace"),
    ]
    _files.set_helpers_aside(members, members, tmp_path / "run.ktrace")
    assert files_in(tmp_path / "run.others") == ["run.ktrace", "run.rank1.ktrace"]
    assert all(Path(one.files[0]).is_file() for one in members)
