import pytest

from harness import EXAMPLE, columns, host, run, table, write_trace
from program import Program


@pytest.fixture
def ahead(tmp_path):
    """The host is done with three steps before the device is with the first."""
    program = Program()
    for step in program.steps(3):
        with program.span("iteration"):
            program.op("my::op", 1000 * (step + 1))
    return program.write(tmp_path / "trace.json")


def test_a_step_lasts_until_its_work_is_done(ahead):
    assert columns(table("steps", ahead), "step duration_ns elapsed_ns busy_ns device_time_ns") == [
        (0, 8000, 1_008_000, 1_000_000, 1_000_000),
        (1, 8000, 2_001_000, 2_000_000, 2_000_000),
        (2, 8000, 3_001_000, 3_000_000, 3_000_000),
    ]


@pytest.mark.parametrize("named", [(), ("--step-annotation", "iteration")])
def test_steps_narrow_every_table(ahead, named):
    rows = table("ops_summary", ahead, "--steps", "1:2", *named)
    assert columns(rows, "count device_time_ns") == [(1, 2_000_000)]
    assert ("my::op", 2) in columns(table("host_ops", ahead, "--steps", "1:"), "name count")


@pytest.mark.parametrize(
    ("flags", "status", "message"),
    [
        (("--steps", "7:9"), 1, "Its steps are 0 to 2"),
        (("--steps", "2:1"), 2, "not a range of steps"),
        (("--what-if", "my::op"), 2, "not of the form NAME=FACTOR"),
        (("--what-if", "host=nan"), 2, "not of the form NAME=FACTOR"),
        (("--what-if", "my::opp=1"), 0, "names nothing"),
        (("--step-annotation", "nope"), 0, "no event with the name"),
        (("--what-if", "my::op=0.5"), 0, "2.00 ms → 1.00 ms"),
    ],
)
def test_what_the_flags_say(ahead, flags, status, message):
    done = run("report", ahead, *flags, env={"COLUMNS": "200"})
    assert (done.returncode, message in done.stdout + done.stderr) == (status, True)


def test_each_gap_has_its_cause_and_culprit(tmp_path):
    program = Program()
    program.op("my::a", 500)
    program.item()
    program.op("my::b", 10)
    program.pause("tokenize", 300)
    program.op("my::c", 100)
    program.op("my::d", 100)
    program.stream_waits(9, 7)
    program.op("my::e", 100, stream=9)
    program.free_at[9] += 5000
    program.op("my::f", 100, stream=9)
    trace = program.write(tmp_path / "trace.json")
    assert columns(table("idle", trace), "cause culprit") == [
        ("unknown", None),
        ("host", "tokenize"),
        ("sync", "aten::item"),
        ("launch_latency", "cudaLaunchKernel"),
        ("dependency", "my::d"),
    ]
    assert columns(table("launches", trace), "name count max_queue_depth") == [
        ("cudaLaunchKernel", 6, 1)
    ]


def test_a_sync_record_tells_which_event_a_stream_waits_for(tmp_path):
    program = Program()
    program.op("my::awaited", 100)
    program.call("cudaEventRecord")
    program.op("my::later", 50)
    program.call("cudaStreamWaitEvent")
    facts = {"wait_on_stream": 7, "wait_on_cuda_event_record_corr_id": 2}
    record = host(
        "cuda_sync", "Stream Wait Event", program.now, 1, correlation=4, stream=9, **facts
    )
    program.events.append(record | {"pid": 0})
    program.free_at[9] = program.free_at[7] + 500
    program.op("my::waiting", 1000, stream=9)
    trace = program.write(tmp_path / "trace.json")
    changes = "--what-if", "my::later=100", "--what-if", "my::awaited=11"
    assert columns(table("what_if", trace, *changes), "saving_ns")[:2] == [
        (-3449_000,),
        (-1000_000,),
    ]


def test_the_path_of_a_training_step_goes_through_the_backward_thread():
    bounds = {row["name"]: row["bound_by"] for row in table("critical_path", EXAMPLE)}
    assert (bounds["aten::gelu_backward"], bounds["record_param_comms"]) == (
        "compute",
        "communication",
    )


def test_the_peak_and_what_was_live_then(tmp_path):
    def change(time, size, total, address):
        args = {"Bytes": size, "Total Allocated": total, "Addr": address, "Device Type": 1}
        event = host("cpu_instant_event", "[memory]", time, 0, **args, **{"Device Id": 0})
        return event | {"ph": "i"}

    events = [
        host("python_function", "nn.Module: Linear_0", 5, 20),
        host("cpu_op", "aten::linear", 10, 10),
        host("cpu_op", "aten::empty", 11, 2),
        host("cpu_op", "aten::cat", 30, 10),
        *(change(12, 30, 130, 1), change(15, 5, 135, 2), change(16, -5, 130, 2)),
        *(change(35, 50, 180, 2), change(45, -30, 150, 1)),
    ]
    trace = write_trace(tmp_path / "trace.json", events)
    assert columns(table("memory", trace), "device peak_bytes peak_op") == [("0", 180, "aten::cat")]
    assert columns(table("memory_at_peak", trace), "op module bytes") == [
        ("[from before the recording]", None, 100),
        ("aten::cat", None, 50),
        ("aten::linear", "Linear_0", 30),
    ]


def test_chosen_steps_keep_their_times_and_numbers(ahead):
    for named in (), ("--step-annotation", "iteration"):
        whole = columns(table("steps", ahead, *named), "step elapsed_ns")
        assert (
            columns(table("steps", ahead, "--steps", "1:", *named), "step elapsed_ns") == whole[1:]
        )


def test_work_from_before_the_recording_is_in_no_step(tmp_path):
    program = Program()
    program.free_at[7] = 50_000
    for _ in program.steps(2):
        program.op("my::op", 1000)
    trace = program.write(tmp_path / "trace.json")
    assert [row["elapsed_ns"] for row in table("steps", trace)] == [1_000_000, 1_001_000]


def test_time_between_annotated_steps_is_a_warning(tmp_path):
    program = Program()
    for _ in range(3):
        program.pause("next_batch", 9000)
        program.pause("train", 1000)
    rows = table("health", program.write(tmp_path / "trace.json"), "--step-annotation", "train")
    assert ("between_steps", 2) in columns(rows, "code count")


def test_changes_to_the_host_multiply(tmp_path):
    program = Program()
    with program.span("outer", "cpu_op"):
        program.pause("inner", 998)
    changes = [f"--what-if={change}" for change in ("host=0.5", "host:outer=0.5", "inner=0.5")]
    rows = table("what_if", program.write(tmp_path / "trace.json"), *changes)
    assert rows[-1]["predicted_ns"] == (1000 / 8 + 2 / 4) * 1000


def test_a_host_bound_path_runs_along_the_backward_thread(tmp_path):
    backward = "autograd::engine::evaluate_function: MmBackward0"
    events = [
        host("cpu_op", "aten::mm", 100, 10),
        host("cpu_op", backward, 120, 500, tid=2),
        host("cpu_op", "aten::add_", 630, 10),
    ]
    path = table("critical_path", write_trace(tmp_path / "trace.json", events))
    assert columns(path, "name bound_by time_ns")[0] == (backward, "host", 500_000)
