"""One load answers many questions."""

import pickle
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

import kinetrace
from harness import EXAMPLE, ROOT, op_with_kernel, write_trace
from recorded import python

REAL = ROOT / "examples/h200-train.json.gz"


@pytest.fixture
def without_its_file(tmp_path):
    copy = shutil.copy(REAL, tmp_path)
    trace = kinetrace.load(copy)
    (tmp_path / REAL.name).unlink()
    return trace


def test_a_what_if_reads_no_file_and_equals_that_of_a_load(without_its_file):
    for changes in ({"host": 0.5}, {"GEMM": 0.25, "aten::copy_": 2}, {}):
        expected = kinetrace.load(REAL, what_if=changes).table("what_if")
        assert list(without_its_file.what_if(changes)) == list(expected)
    assert [row["change"] for row in without_its_file.table("what_if")] == ["none"]


def test_steps_read_no_file_and_equal_those_of_a_load(without_its_file):
    chosen, expected = without_its_file.steps(5, 7), kinetrace.load(REAL, steps="5:7")
    for name in chosen.table_names:
        assert list(chosen.table(name)) == list(expected.table(name)), name
    assert [row["step"] for row in chosen.steps(end=6).table("steps")] == [5]
    assert len(without_its_file.table("steps")) == 3


def test_wrong_questions_say_what_is_right(without_its_file):
    with pytest.raises(kinetrace.TraceError, match="4 to 6"):
        without_its_file.steps(10, 12)
    with pytest.raises(ValueError, match="not a range of steps"):
        without_its_file.steps(5, 5)
    with pytest.raises(TypeError, match="a dict such as"):
        without_its_file.what_if("host=0.5")
    with pytest.raises(ValueError, match="from 0 to 1000"):
        without_its_file.what_if({"host": -1})
    with pytest.warns(kinetrace.TraceWarning, match="aten::nm=0.5 names nothing"):
        assert without_its_file.what_if({"aten::nm": 0.5})[0]["predicted_ns"] is None


def test_a_job_on_workers_says_where_to_pass_steps():
    with ThreadPoolExecutor(1) as executor:
        job = kinetrace.load(EXAMPLE, executor=executor)
    with pytest.raises(ValueError, match=r"Pass steps=\.\.\. to load"):
        job.steps(1, 2)


def test_every_kind_of_table_pickles(without_its_file):
    trace = without_its_file
    tables = [trace.table(name) for name in trace.table_names]
    tables += [trace.sql("select 1.5 as x, null as y"), kinetrace.diff(trace, trace.steps(5))]
    for table in tables:
        copy = pickle.loads(pickle.dumps(table))
        assert (copy.name, copy.columns, list(copy)) == (table.name, table.columns, list(table))
        assert copy.to_arrow().schema == table.to_arrow().schema


def test_a_damaged_pickle_is_refused(without_its_file):
    stored = pickle.dumps(without_its_file.table("ops_summary"))
    with pytest.raises(kinetrace.TraceError, match="damaged"):
        pickle.loads(stored.replace(b"aten::mm", b"aten::nn"))


def test_ctrl_c_stops_a_computation_and_leaves_the_trace_usable(tmp_path):
    events = [event for at in range(1, 20_000) for event in op_with_kernel("aten::mm", 10 * at)]
    script = """
import kinetrace, signal, sys, time
trace = kinetrace.load(sys.argv[1])
signal.signal(signal.SIGALRM, signal.default_int_handler)
signal.setitimer(signal.ITIMER_REAL, 0.3)
try: trace.what_if({f"op{number}": 0.5 for number in range(200_000)})  # It would take minutes.
except KeyboardInterrupt: pass
time.sleep(1)
before = time.process_time()
time.sleep(0.5)
print(time.process_time() - before < 0.25, trace.table("ops_summary")[0]["count"])
"""
    assert (
        python(script, write_trace(tmp_path / "t.json", events), cwd=tmp_path).stdout
        == "True 19999\n"
    )
