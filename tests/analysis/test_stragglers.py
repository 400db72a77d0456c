import subprocess
import sys

import pytest

from harness import columns, table
from job import Job, data_parallel

TRAINING = """
import os, sys, time
import torch, torch.distributed as dist
from kinetrace.profiler import ProfilerActivity, profile, record_function, schedule

folder, rank, delay = sys.argv[1], int(sys.argv[2]), float(sys.argv[3])
torch.set_num_threads(1)
dist.init_process_group("gloo", f"file://{folder}/.store", rank=rank, world_size=4)
model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(64, 64))
plan = schedule(wait=1, warmup=1, active=8, repeat=1)
output = f"{folder}/{rank}.ktrace"
with profile(activities=[ProfilerActivity.CPU], schedule=plan, output=output) as profiler:
    for _ in range(10):
        with record_function("prepare"):
            time.sleep(0.03)
        if rank == 1 and delay:
            with record_function("write_metrics"):
                time.sleep(delay)
        model(torch.randn(8, 64)).sum().backward()
        profiler.step()
dist.barrier()
os._exit(0)
"""


def stragglers(folder):
    return [row["rank"] for row in table("ranks", folder) if row["is_straggler"]]


def test_a_slow_device_is_named_with_its_op_and_the_time_to_gain(tmp_path):
    folder = data_parallel(slow={2: 500}).write(tmp_path / "slow")
    healthy = data_parallel().write(tmp_path / "healthy")
    assert (stragglers(folder), stragglers(healthy)) == ([2], [])
    first = table("findings", folder)[0]
    assert first["title"] == "Rank 2 is a straggler, delayed by aten::mm"
    gain = table("ranks", folder)[0]["step_ns"] - table("ranks", healthy)[0]["step_ns"]
    assert first["saving_ns"] == pytest.approx(gain, rel=0.02)
    waits = table("ranks", folder)
    assert waits[2]["wait_caused_ns"] == sum(row["wait_ns"] for row in waits)
    assert columns(table("ops_spread", folder), "name max_rank")[0] == ("aten::mm", 2)


def test_being_late_once_or_by_turns_is_not_enough(tmp_path):
    job = Job(4)
    for step in job.steps(8):
        job.compute(slow={step % 4: 500} | ({1: 9000} if step == 3 else {}))
        job.meet()
    assert stragglers(job.write(tmp_path)) == []


@pytest.mark.parametrize("is_pipeline", [False, True])
def test_those_that_wait_for_a_straggler_are_none_in_their_next_group(tmp_path, is_pipeline):
    job = Job(8, has_sequence=True)
    for _ in job.steps(5):
        job.compute(slow={0: 500})
        for first in (0, 4):
            job.send(first, first + 1) if is_pipeline else job.meet(range(first, first + 4))
        for rank in range(4):
            job.meet([rank, rank + 4], stream=21)
    assert stragglers(job.write(tmp_path)) == [0]


def test_clocks_are_tied_through_later_ranks(tmp_path):
    job = Job(4, has_sequence=True)
    for _ in job.steps(5):
        for pair in [0, 3], [1, 2], [2, 3]:
            job.meet(pair)
    rows = table("ranks", job.write(tmp_path, clocks={1: 5000, 2: -3000}))
    assert [row["clock_offset_ns"] for row in rows] == [0, 5_000_000, -3_000_000, 0]


def test_the_critical_path_goes_to_whichever_rank_came_last(tmp_path):
    job = Job(3)
    for step in job.steps(4):
        job.compute(slow={step % 2: 500 * (1 + step % 2)}, jitter=0)
        job.meet()
    folder = job.write(tmp_path, clocks={1: 7000})
    path = table("critical_path", folder)
    compute = {row["rank"]: row["time_ns"] for row in path if row["bound_by"] == "compute"}
    assert compute == {0: 2 * 1_500_000, 1: 2 * 2_000_000}
    alone = table("critical_path", folder / "rank0.json")
    assert sum(row["time_ns"] for row in path) == sum(row["time_ns"] for row in alone)


@pytest.mark.parametrize("delay", [0.05, 0])
def test_a_real_gloo_job(tmp_path, delay):
    ranks = [
        subprocess.Popen([sys.executable, "-c", TRAINING, tmp_path, str(rank), str(delay)])
        for rank in range(4)
    ]
    assert [rank.wait(timeout=300) for rank in ranks] == [0] * 4
    assert len(table("collectives", tmp_path)) == 8
    assert stragglers(tmp_path) == ([1] if delay else [])
    if delay:
        titles = [row["title"] for row in table("findings", tmp_path)]
        assert "Rank 1 is a straggler, delayed by write_metrics" in titles
