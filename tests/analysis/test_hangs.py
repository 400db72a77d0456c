"""Which rank a hung job waits for. The recordings are simulated."""

from concurrent.futures import ThreadPoolExecutor

import pytest

import kinetrace
from harness import EXAMPLE, columns, kernel, run, table
from job import data_parallel
from stopped_job import SECOND, StoppedJob

WAITS = "state collective waits_for"


def verdict(folder):
    """The code and title of the finding about a hang, if there is one."""
    rows = [row for row in table("findings", folder) if "hang" in row["code"]]
    return (rows[0]["code"], rows[0]["title"].partition(": ")[2]) if rows else None


def gloo_without_rank_2():
    job = StoppedJob(4, StoppedJob.gloo)
    job.gloo(ranks=[0, 1, 3], length=None)
    return job


def test_the_rank_that_never_arrived_is_the_whole_answer(tmp_path):
    job = gloo_without_rank_2()
    job.add(2, "train.py(7): load_batch", category="python_function")
    job.add(2, "torch/serialization.py(9): load", category="python_function", offset=1)
    job.add(2, "next \x1b[2J batch", category="user_annotation", offset=2)
    job.add(2, "aten::index", offset=3)
    folder = job.write(tmp_path)
    rows = table("hang", folder)
    waiting = ("waiting", "gloo:all_reduce", "2")
    assert columns(rows, WAITS) == [waiting, waiting, ("stalled", None, None), waiting]
    assert columns(rows, "never_arrived step op annotation frame")[2] == (
        True, 9, "aten::index", "next \x1b[2J batch", "train.py(7): load_batch",
    )  # fmt: skip
    assert columns(table("findings", folder), "code rank") == [("hang", 2)]
    summary = run("report", folder).stdout
    assert summary.splitlines()[1] == "The job hangs: rank 2 never arrived at gloo:all_reduce."
    assert "\x1b" not in summary
    assert "--steps :9" in " ".join(summary.split())
    assert table("hang", folder, "--steps", ":9") == []


def test_without_an_open_op_the_last_one_says_where(tmp_path):
    place = table("hang", gloo_without_rank_2().write(tmp_path))[2]["place"]
    assert place == "It is in Python code, 60.0 s after aten::mm, in step 9."


@pytest.mark.parametrize(
    ("seconds", "expected"),
    [
        (0.5, None),
        (3, ("possible_hang", "rank 2 has not arrived at gloo:all_reduce")),
        (11, ("hang", "rank 2 never arrived at gloo:all_reduce")),
    ],
)
def test_the_length_of_the_wait_decides(tmp_path, seconds, expected):
    folder = gloo_without_rank_2().write(tmp_path, after=seconds)
    assert verdict(folder) == expected
    assert ("No sign of a hang" in run("report", folder).stdout) == (expected is None)


def test_a_rank_that_still_runs_ops_may_only_be_slow(tmp_path):
    job = gloo_without_rank_2()
    job.add(2, "aten::add", 10, offset=60 * SECOND - 100)
    folder = job.write(tmp_path)
    assert verdict(folder)[0] == "possible_hang"
    assert columns(table("hang", folder), "state never_arrived")[2] == ("running", True)


def test_a_kernel_that_ends_after_the_open_spans_does_not_hide_them(tmp_path):
    job = gloo_without_rank_2()
    job.events[2].append(kernel("k", job.now + 60 * SECOND - 5, 10))
    assert columns(table("hang", job.write(tmp_path)), "state step")[2] == ("running", 9)


def test_a_rank_that_died_and_one_without_a_file(tmp_path):
    died = gloo_without_rank_2().write(tmp_path / "died", ends={2: 0})
    assert columns(table("hang", died), "state ends_early_ns")[2] == ("ended_early", 60 * 10**9)
    assert verdict(died) == ("hang", "rank 2 never arrived at gloo:all_reduce")
    lost = gloo_without_rank_2().write(tmp_path / "lost", without=[2])
    assert columns(table("hang", lost), "state never_arrived")[2] == ("missing", None)
    assert verdict(lost)[1].endswith("there is no recording of rank 2")
    bystander = gloo_without_rank_2().write(tmp_path / "bystander", without=[0])
    assert verdict(bystander) == ("hang", "rank 2 never arrived at gloo:all_reduce")


def test_a_timeout_is_a_hang_and_a_late_arrival_is_not(tmp_path):
    for name, expected in ("timeout", "hang"), ("late", None):
        job = StoppedJob(3, StoppedJob.gloo)
        job.gloo(ranks=[0, 1], length=60 * SECOND)
        if name == "late":
            job.add(2, "gloo:all_reduce", 500, "user_annotation", tid=10, offset=60 * SECOND - 2000)
        assert (verdict(job.write(tmp_path / name)) or [None])[0] == expected


def test_gloo_ranks_in_different_collectives_or_all_in_one(tmp_path):
    job = gloo_without_rank_2()
    job.gloo("barrier", ranks=[2], length=None)
    assert verdict(job.write(tmp_path / "a")) == ("hang", "the ranks wait in different collectives")
    job = gloo_without_rank_2()
    job.gloo(ranks=[2], length=None)
    assert verdict(job.write(tmp_path / "b"))[1].startswith("every rank has arrived")


def test_a_gloo_chain_is_followed_by_the_worker_threads_history(tmp_path):
    job = StoppedJob(3, lambda job: (job.gloo(group=2), job.gloo(group=1)), [(0, 1), (1, 2)])
    job.gloo(group=2, ranks=[1], length=None)
    job.gloo(group=1, ranks=[0], length=None)
    assert columns(table("hang", job.write(tmp_path)), "group waits_for never_arrived") == [
        ("1", "1", False), ("2", "2", False), (None, None, True),
    ]  # fmt: skip


def test_gloo_does_not_say_from_whom_it_receives(tmp_path):
    job = StoppedJob(2, StoppedJob.gloo)
    job.gloo("recv", ranks=[1], length=None)
    folder = job.write(tmp_path)
    assert columns(table("hang", folder), WAITS)[1] == ("waiting", "gloo:recv", None)
    assert verdict(folder)[1] == "rank 0 is elsewhere while others wait in gloo:recv"


@pytest.mark.parametrize("has_kernels", [False, True])
@pytest.mark.parametrize("has_sequence", [False, True])
def test_an_nccl_chain_whose_cpus_ran_ahead(tmp_path, has_sequence, has_kernels):
    def body(job):
        job.nccl(group=2)
        job.nccl("_allgather_base", group=1)

    job = StoppedJob(4, body, [(0, 1), (1, 2)], has_sequence, has_kernels)
    job.events[1] = [event for event in job.events[1] if event["ts"] >= 700_000]  # A step less.
    job.nccl(group=2, ranks=[1], runs=False)
    job.nccl("_allgather_base", group=1, runs=False)
    job.add(0, "aten::item")
    job.add(0, "cudaEventQuery", 2, "cuda_runtime", tid=5, offset=60 * SECOND - 10)
    folder = job.write(tmp_path)
    rows = table("hang", folder)
    assert columns(rows, WAITS + " never_arrived") == [
        ("waiting", "_allgather_base", "1", False),
        ("waiting", "allreduce", "2", False),
        ("stalled", None, None, True),
        ("stalled", None, None, False),
    ]
    assert rows[1]["sequence"] == (104 if has_sequence else None)
    assert verdict(folder) == ("hang", "rank 2 never arrived at allreduce")


@pytest.mark.parametrize("other", [{"name": "broadcast"}, {"elements": 65}])
def test_nccl_calls_that_differ(tmp_path, other):
    job = StoppedJob(3, StoppedJob.nccl)
    job.nccl(ranks=[0, 2])
    job.nccl(ranks=[1], **other)
    job.nccl()
    folder = job.write(tmp_path)
    assert columns(table("hang", folder), "sequence waits_for") == [
        (104, "1"), (104, "0, 2"), (104, "1"),
    ]  # fmt: skip
    assert verdict(folder) == ("hang", "the ranks wait in different collectives")


@pytest.mark.parametrize(("has_kernels", "after"), [(False, 90), (True, 20), (True, 90)])
def test_only_gpu_events_show_that_all_are_inside_one_collective(tmp_path, has_kernels, after):
    job = StoppedJob(2, StoppedJob.nccl, has_kernels=has_kernels)
    job.nccl(runs=False)
    job.nccl("broadcast", runs=False)
    for rank in range(2):
        job.add(rank, "aten::item")
    folder = job.write(tmp_path, after=after)
    is_known = has_kernels and after > 65  # Until then finished kernels may be held back.
    call = ("allreduce", "") if is_known else (None, None)
    assert columns(table("hang", folder), "collective waits_for") == [call] * 2
    assert ("do not show whether" in table("findings", folder)[0]["advice"]) != is_known


def test_a_pause_of_all_ranks_is_not_blamed_on_kernels_that_are_not_yet_reported(tmp_path):
    job = StoppedJob(2, StoppedJob.nccl, has_kernels=True)
    job.nccl(runs=False)
    assert verdict(job.write(tmp_path))[1].startswith("no rank makes progress")


def test_an_nccl_receive_waits_for_its_sender(tmp_path):
    def body(job):
        job.nccl("send", ranks=[0], **{"Dst Rank": 1})
        job.nccl("recv", ranks=[1], **{"Src Rank": 0})

    job = StoppedJob(3, body)
    job.nccl("recv", ranks=[1], **{"Src Rank": 0})
    assert verdict(job.write(tmp_path)) == ("hang", "rank 0 never arrived at recv")


def test_cpus_that_are_apart_at_a_dump_are_no_hang(tmp_path):
    job = StoppedJob(3, StoppedJob.nccl)
    job.nccl(ranks=[0])
    assert verdict(job.write(tmp_path, after=0.05, ends={1: 5, 2: 0.2})) is None


def test_whole_traces_have_no_rows(tmp_path):
    assert table("hang", EXAMPLE) == table("hang", data_parallel().write(tmp_path)) == []


def test_the_unfinished_step_adds_no_waiting(tmp_path):
    job = gloo_without_rank_2()
    job.add(2, "gloo:all_reduce", None, "user_annotation", tid=10, offset=SECOND // 2)
    assert [row["wait_ns"] for row in table("ranks", job.write(tmp_path))] == [0] * 4


def test_workers_send_what_it_takes(tmp_path):
    job = StoppedJob(3, lambda job: job.nccl(group=1), [(0, 1)])
    job.nccl(group=1, ranks=[0])
    folder = job.write(tmp_path)
    with ThreadPoolExecutor(2) as pool:
        remote = kinetrace.load(folder, executor=pool)
    assert list(remote.table("hang")) == list(kinetrace.load(folder).table("hang"))
    assert list(remote.sql("select rank from hang where never_arrived")) == [{"rank": 1}]
