"""kinetrace link, judged by Chakra's own reader."""

import ast
import gzip
import json
from collections import Counter

import pytest
from chakra.schema.protobuf import et_def_pb2 as chakra

from chakra_files import ET, attributes, link
from harness import EXAMPLE, SHARED, kernel, needs_shared, run, table, write_trace
from kinetrace.profiler import ExecutionTraceObserver, profile, record_function
from recorded import CPU, ODD_NAMES, nodes_of, training_step


def simple_et(path, *names):
    nodes = [
        {"id": at + 3, "name": name, "parent": 2, "rf_id": at + 1, "tid": 1}
        for at, name in enumerate(names)
    ]
    path.write_text(json.dumps({"schema": "1.0.1", "nodes": nodes}, indent=1, sort_keys=True))
    return path


def op(name, start, **args):
    return {
        "ph": "X",
        "cat": "cpu_op",
        "name": name,
        "pid": 9,
        "tid": 9,
        "ts": start,
        "dur": 5,
        "args": args,
    }


def test_our_own_pair_matches_whole(tmp_path):
    step = training_step()
    observer = ExecutionTraceObserver().register_callback(tmp_path / "et.json")
    with profile(activities=CPU, execution_trace_observer=observer, output=tmp_path / "run.ktrace"):
        step()
        for name in ODD_NAMES:
            with record_function(name, f"it's {name}"):
                pass
    done, metadata, nodes = link(
        tmp_path / "et.json", tmp_path / "run.ktrace", tmp_path / "out.et.gz"
    )
    written = nodes_of(tmp_path / "et.json")
    assert f"Matched {len(written)} of {len(written)} nodes by record function id" in done.stdout
    assert (done.stderr, metadata["schema"]) == ("", "1.1.1-chakra.0.0.4")
    assert [(n.id, n.name, ast.literal_eval(n.inputs.values)) for n in nodes] == [
        (node["id"], node["name"], node["inputs"]["values"]) for node in written
    ]
    self_time = sum(row["self_ns"] for row in table("host_ops", tmp_path / "run.ktrace"))
    assert sum(attributes(node)["duration_ns"] for node in nodes) == self_time


def test_the_recording_of_an_observer_that_never_finished_is_both_inputs(tmp_path):
    step = training_step()
    observer = ExecutionTraceObserver().register_callback(tmp_path / "et.json")
    observer.start()
    step()
    (tmp_path / "left.ktrace").hardlink_to(tmp_path / "et.json.ktrace")
    observer.cleanup()
    _, _, nodes = link(tmp_path / "left.ktrace", tmp_path / "left.ktrace", tmp_path / "out.et")
    assert [node.name for node in nodes] == [
        node["name"] for node in nodes_of(tmp_path / "et.json")
    ]


def test_by_names_the_right_one_of_like_steps_is_found(tmp_path):
    step = ["a", "b", "a", "c"] * 5
    names = [name for number in range(3) for name in (f"ProfilerStep#{number}", *step)]
    timeline = write_trace(
        tmp_path / "t.json",
        [op(name, 10 + 10 * at) | {"dur": 1 + at // 21} for at, name in enumerate(names)],
    )
    et = simple_et(tmp_path / "et.json", "ProfilerStep#1", *step[:7], "only here", *step[9:])
    done, _, nodes = link(et, timeline, tmp_path / "out.et")
    assert "Matched 19 of 20 nodes by names in order" in done.stdout
    assert Counter(node.duration_micros for node in nodes) == {2: 19, 0: 1}
    assert run("link", et, timeline, "-o", tmp_path / "out.et", "--strict").returncode == 3


def test_work_that_no_node_launched_is_counted(tmp_path):
    events = [
        op("a", 10, **{"External id": 4}),
        kernel("mine", **{"External id": 4}),
        kernel("stray", 30, 7),
    ]
    timeline = write_trace(tmp_path / "t.json", events)
    done, _, nodes = link(simple_et(tmp_path / "et.json", "a"), timeline, tmp_path / "out.et")
    assert [(node.name, list(node.data_deps)) for node in nodes] == [("a", []), ("mine", [3])]
    assert "Left out 1 kernel or copy (7.00 µs)" in done.stdout


@needs_shared
@pytest.mark.parametrize(
    ("name", "timeline", "matched", "collectives"),
    [
        ("cpu-loop", "cpu-loop.json.gz", "144 of 144", {}),
        ("cpu-train", "cpu-train.json.gz", "4,700 of 4,700", {}),
        ("simple-add", "simple-add.json.gz", "36 of 36", {}),
        ("gloo-rank0", "../gloo-4-ranks/rank0.json.gz", "885 of 886", {"ALL_REDUCE": 5}),
        (
            "dlrm-rank0",
            "../dlrm-8-ranks/rank0.json.gz",
            "1,667 of 1,672",
            {"ALL_TO_ALL": 5, "ALL_REDUCE": 3},
        ),
    ],
)
def test_public_pairs(tmp_path, name, timeline, matched, collectives):
    done, _, nodes = link(ET / f"{name}.et.json.gz", ET / timeline, tmp_path / "out.et")
    assert f"Matched {matched} nodes" in done.stdout
    assert "from process" not in done.stderr
    on_device = [attributes(node) for node in nodes if not attributes(node)["is_cpu_op"]]
    work = table("device_events", ET / timeline)
    assert sorted(node["duration_ns"] for node in on_device) == sorted(
        row["duration_ns"] for row in work
    )
    found = [attributes(node) for node in nodes if node.type == chakra.COMM_COLL_NODE]
    assert all(node["comm_size"] > 0 for node in found)
    assert (
        Counter(chakra.CollectiveCommType.Name(node["comm_type"]) for node in found) == collectives
    )


@needs_shared
def test_names_that_break_pytorchs_json_are_kept(tmp_path):
    done, _, nodes = link(
        ET / "odd-names.et.json.gz", ET / "odd-names.json.gz", tmp_path / "out.et"
    )
    assert "Matched 116 of 116" in done.stdout
    assert "nodes of the execution trace were repaired" in done.stderr
    assert {'say "hi"', "C:\\dir\\x", "tail\\", "one\ntwo", "a\tb", "a\x01b"} <= {
        node.name for node in nodes
    }


@needs_shared
def test_a_cut_file_keeps_its_whole_nodes(tmp_path):
    text = gzip.decompress((ET / "cpu-loop.et.json.gz").read_bytes())[:50_000]
    (tmp_path / "cut.json").write_bytes(b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n"))
    done, _, nodes = link(tmp_path / "cut.json", ET / "cpu-loop.json.gz", tmp_path / "out.et")
    assert len(nodes) == text.count(b"\n      }") - 1
    assert "cut off" in done.stderr


@needs_shared
def test_another_ranks_timeline_is_doubted_and_another_programs_refused(tmp_path):
    other_rank = SHARED / "traces/gloo-4-ranks/rank1.json.gz"
    assert (
        "another rank"
        in link(ET / "gloo-rank0.et.json.gz", other_rank, tmp_path / "out.et")[0].stderr
    )
    done = run(
        "link", ET / "dlrm-rank0.et.json.gz", ET / "simple-add.json.gz", "-o", tmp_path / "out.et"
    )
    assert (done.returncode, "not from the same run" in done.stderr) == (1, True)


def test_refusals_leave_no_file(tmp_path):
    et = simple_et(tmp_path / "et.json", "aten::add")
    other = write_trace(tmp_path / "t.json", [op("aten::mul", 10, **{"Record function id": 1})])
    with profile(activities=CPU, output=tmp_path / "run.ktrace"), record_function("a"):
        pass
    for inputs, output, status, words in [
        ((EXAMPLE, et), "out.et", 1, "it is a timeline"),
        ((et, et), "out.et", 1, "not a PyTorch trace"),
        ((et, other), "out.et", 1, "not from the same run"),
        ((tmp_path / "run.ktrace", other), "out.et", 1, "with no execution trace"),
        ((et, tmp_path), "out.et", 1, "one rank at a time"),
        ((et, other), "et.json", 2, "Chakra protobuf"),
        ((et,), "out.et", 2, "TRACE is required"),
    ]:
        done = run("link", *inputs, "-o", tmp_path / output)
        assert (done.returncode, words in done.stderr) == (status, True), done.stderr
    assert sorted(path.name for path in tmp_path.iterdir()) == ["et.json", "run.ktrace", "t.json"]
