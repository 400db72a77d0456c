"""Predictions and findings for a job as a whole."""

import pytest

from harness import SHARED, columns, needs_shared, run, table
from job import Job, data_parallel

LOADER = "enumerate(DataLoader)#_SingleProcessDataLoaderIter.__next__"


def job_saving(folder, change):
    first = table("what_if", folder, "--what-if", change)[0]
    assert (first["rank"], first["change"]) == (None, change)
    return first["saving_ns"]


def step_of(folder):
    return table("what_if", folder)[0]["step_ns"]


def test_only_the_rank_that_others_wait_for_saves_time(tmp_path):
    folder = data_parallel(slow={2: 500}).write(tmp_path / "slow", clocks={1: 7000, 2: -3000})
    healthy = data_parallel().write(tmp_path / "healthy")
    assert job_saving(folder, "rank:1:aten::mm=0.5") == 0
    # Once it has caught up, the others set the pace.
    gain = step_of(folder) - step_of(healthy)
    assert job_saving(folder, "rank:2:aten::mm=0.5") == pytest.approx(gain, rel=0.02)
    assert job_saving(folder, "aten::mm=0.5") == pytest.approx(1_510_000, rel=0.01)
    assert job_saving(folder, "rank:1:aten::mm=2") == pytest.approx(-1_020_000, rel=0.03)
    assert job_saving(folder, "communication=0.5") == pytest.approx(100_000, rel=0.02)
    assert (
        "What if rank:1:aten::mm=0.5"
        in run("report", folder, "--what-if=rank:1:aten::mm=0.5").stdout
    )


def pipeline(first_stage):
    job = Job(2)
    for _ in job.steps(5):
        job.ranks[0].op("first", first_stage)
        job.send(0, 1)
        job.ranks[1].op("second", 2000)
        job.send(1, 0)
    return job


def test_sends_and_receives_join_the_stages_of_a_pipeline(tmp_path):
    folder, faster = (pipeline(time).write(tmp_path / str(time)) for time in (1000, 500))
    assert job_saving(folder, "first=0.5") == pytest.approx(
        step_of(folder) - step_of(faster), rel=0.02
    )


@pytest.mark.parametrize(
    ("change", "status", "message"),
    [("rank:9:host=0.5", 0, "names nothing"), ("rank:x:host=0.5", 2, "form rank:N:NAME=FACTOR")],
)
def test_a_rank_that_is_not_there_is_told(tmp_path, change, status, message):
    done = run("report", data_parallel().write(tmp_path), "--what-if", change)
    assert (done.returncode, message in done.stderr) == (status, True)


def loading_on(ranks):
    job = Job(4)
    for _ in job.steps(6):
        for rank in ranks:
            job.ranks[rank].pause(LOADER, 9000)
        job.compute(10_000)
        job.meet()
    return job


def test_a_fault_of_all_ranks_is_one_finding_of_the_job(tmp_path):
    folder = loading_on(range(4)).write(tmp_path)
    (finding,) = (row for row in table("findings", folder) if row["code"] == "data_loading")
    assert finding["rank"] is None
    assert finding["saving_ns"] == pytest.approx(8_000_000, rel=0.01)


def test_a_fault_that_makes_a_rank_late_is_one_finding_too(tmp_path):
    folder = loading_on([3]).write(tmp_path)
    (finding,) = table("findings", folder)
    assert (finding["code"], finding["rank"]) == ("straggler", 3)
    assert "num_workers" in finding["advice"]
    budget = {
        row["cause"]: row["percent"] for row in table("budget", folder) if row["rank"] is None
    }
    assert budget["waiting_for_ranks"] == pytest.approx(3 * budget["data_loading"], rel=0.02)
    assert budget["communication"] < 1


def test_a_clock_that_drifts_makes_no_straggler(tmp_path):
    job = Job(3, has_sequence=True)
    for _ in job.steps(200):
        job.compute(10_000)
        job.meet()
    for event in job.ranks[1].events:
        event["ts"], event["dur"] = (round(event[key] * 1.0001, 3) for key in ("ts", "dur"))
    folder = job.write(tmp_path)
    ranks = table("ranks", folder)
    assert ranks[1]["clock_drift_ppm"] == pytest.approx(100, abs=2)
    assert max(row["wait_ns"] for row in table("collective_calls", folder)) < 20_000
    assert abs(job_saving(folder, "rank:1:aten::mm=0.5")) < 5000


@needs_shared
def test_a_late_start_is_told_from_slowness():
    folder = SHARED / "traces/dlrm-8-ranks"
    assert job_saving(folder, "rank:2:host=0.5") < 0.05 * step_of(folder)
    assert job_saving(folder, "host=0.5") > 0.3 * step_of(folder)
    ranks = table("ranks", folder)
    assert ranks[7]["late_start_ns"] == pytest.approx(7_500_000, rel=0.05)
    assert not any(row["is_straggler"] for row in ranks)
    found = columns(table("findings", folder), "code rank")
    assert (found[0], found[-1]) == (("host_bound", None), ("late_start", 7))
