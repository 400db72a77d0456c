"""`kinetrace mcp` as a process, through the SDK's own client."""

import json
import subprocess
import sys

import pytest
from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters

from harness import EXAMPLE, kernel, op_with_kernel, run, table, write_trace

SERVER = StdioServerParameters(command=sys.executable, args=["-m", "kinetrace", "mcp"])


class Agent:
    def __init__(self, portal, client):
        self.portal, self.client = portal, client

    def call(self, tool, arguments):
        plain = json.loads(json.dumps(arguments, default=str))
        result = self.portal.call(self.client.call_tool, tool, plain)
        [content] = result.content
        assert len(content.text) <= 20_000
        return result.is_error, content.text

    def ask(self, tool, **arguments):
        is_error, text = self.call(tool, arguments)
        assert not is_error, text
        return json.loads(text)

    def refusal(self, tool, **arguments):
        is_error, text = self.call(tool, arguments)
        assert is_error, text
        return text


@pytest.fixture(scope="module")
def agent():
    with (
        start_blocking_portal() as portal,
        portal.wrap_async_context_manager(Client(SERVER)) as client,
    ):
        yield Agent(portal, client)


def rows(part):
    return [dict(zip(part["columns"], row, strict=True)) for row in part["rows"]]


def test_tools_are_described_and_read_only(agent):
    tools = agent.portal.call(agent.client.list_tools).tools
    names = "open_trace summary findings describe_tables sql events_around what_if diff"
    assert [tool.name for tool in tools] == names.split()
    for tool in tools:
        assert tool.annotations.read_only_hint
        assert all(one["description"] for one in tool.input_schema["properties"].values())


def test_answers_agree_with_the_command_line(agent):
    screen = run("report", EXAMPLE, env={"COLUMNS": "110"}).stdout
    assert agent.ask("summary", trace=EXAMPLE) == {"summary": screen, "cut": []}
    found = rows(agent.ask("findings", trace=EXAMPLE)["findings"])
    assert [row["title"] for row in found] == [row["title"] for row in table("findings", EXAMPLE)]
    predicted = agent.ask("what_if", trace=EXAMPLE, changes={"GEMM": 0.5})
    assert rows(predicted["what_if"]) == table("what_if", EXAMPLE, "--what-if", "GEMM=0.5")
    assert "names_nothing_in_the_trace" in agent.ask("what_if", trace=EXAMPLE, changes={"no": 0})


def test_describe_tables(agent):
    listed = agent.ask("describe_tables")
    assert listed["cut"] == []
    assert {"events", "findings"} <= {row["table"] for row in rows(listed["tables"])}
    columns = rows(agent.ask("describe_tables", tables=["steps"])["columns"])
    assert [row["column"] for row in columns] == list(table("steps", EXAMPLE)[0])
    assert "ops_summary" in agent.refusal("describe_tables", tables=["ops"])


def test_diff(agent, tmp_path):
    base = write_trace(tmp_path / "a.json", op_with_kernel("aten::mm", 10))
    new = write_trace(tmp_path / "b.json", op_with_kernel("aten::mm", 10, duration=9))
    [change] = rows(agent.ask("diff", base=base, new=new)["diff"])
    assert (change["name"], change["change_ns"]) == ("aten::mm", 4000)


def test_a_trace_stays_loaded_until_it_changes_or_four_others_come(agent, tmp_path):
    paths = [write_trace(tmp_path / f"{at}.json", [kernel("old")]) for at in range(5)]
    order = (0, 1, 2, 3, 0, 4, 0, 1)
    states = [agent.ask("open_trace", trace=paths[at])["state"] for at in order]
    assert states == ["loaded"] * 4 + ["kept", "loaded", "kept", "loaded"]
    write_trace(paths[0], [kernel("newer")])
    answer = agent.ask("summary", trace=paths[0])
    assert "newer" in answer["summary"]
    assert "changed" in answer["note"]
    write_trace(tmp_path / "0.json", [kernel("a")], distributedInfo={"rank": 0})
    for path in paths[1:]:
        path.unlink()
    assert agent.ask("open_trace", trace=tmp_path)["ranks"] == [0]
    write_trace(tmp_path / "1.json", [kernel("b")], distributedInfo={"rank": 1})
    assert agent.ask("open_trace", trace=tmp_path)["ranks"] == [0, 1]


def test_options_hold_until_the_next_open(agent, tmp_path):
    path = write_trace(tmp_path / "a.json", [kernel("ncclDevKernel_AllReduce"), kernel("k", 20)])
    agent.ask("open_trace", trace=path, no_collectives=True)
    assert "collectives left out" in agent.ask("summary", trace=path)["summary"]
    agent.ask("open_trace", trace=path)
    assert "collectives left out" not in agent.ask("summary", trace=path)["summary"]


def test_bad_input_is_explained(agent, tmp_path):
    (tmp_path / "a.json").write_text('{"a": 1}')
    assert "no traceEvents" in agent.refusal("summary", trace=tmp_path / "a.json")
    for name in (tmp_path / "missing.json", "-", "", f"file://{EXAMPLE}"):
        assert "no such file" in agent.refusal("summary", trace=name)
    assert "not a range of steps" in agent.refusal("open_trace", trace=EXAMPLE, steps="x")
    assert "ids go from" in agent.refusal("events_around", trace=EXAMPLE, id=-1)


def test_sql_is_exact_and_says_what_was_cut(agent, tmp_path):
    def ask(query, **more):
        return agent.ask("sql", trace=EXAMPLE, query=query, **more)

    total = sum(row["device_time_ns"] for row in table("kernel_summary", EXAMPLE))
    answer = ask("select sum(device_time_ns), 1700000000000000001 from kernel_summary")
    assert (answer["result"]["rows"], answer["cut"]) == ([[total, 1700000000000000001]], [])
    assert "first 3 of more than 3" in ask("select id from events", limit=3)["cut"][0]
    wide = ask("select hex(zeroblob(5000)) from events", limit=500)
    assert 0 < len(wide["result"]["rows"]) < 20
    assert len(wide["cut"]) == 2


def test_sql_only_reads(agent, tmp_path):
    out = tmp_path / "out.db"
    for query in ("delete from events", f"attach '{out}' as o", f"vacuum into '{out}'"):
        agent.refusal("sql", trace=EXAMPLE, query=query)
    assert not out.exists()
    assert "nothing" in agent.refusal("sql", trace=EXAMPLE, query="select nothing_here from steps")


def test_events_around_follow_a_kernel_to_its_op_and_back(agent, tmp_path):
    events = [one for at in (1, 2, 3) for one in op_with_kernel(f"op{at}", 10 * at)]
    events.append(kernel("range", 22, 8) | {"cat": "gpu_user_annotation"})
    for rank in (0, 1):
        write_trace(tmp_path / f"{rank}.json", events, distributedInfo={"rank": rank})

    def ids(answer, *keys):
        return [[row["id"] for row in rows(answer[key])] for key in keys]

    assert "pass `rank`" in agent.refusal("events_around", trace=tmp_path, id=5)
    of_kernel = agent.ask("events_around", trace=tmp_path, id=5, rank=1)
    assert of_kernel["device_event"]["owner_name"] == "op2"
    assert ids(of_kernel, "callers", "before", "after") == [[4, 3], [2], [8]]
    of_op = agent.ask("events_around", trace=tmp_path, id=6, rank=1)
    assert ids(of_op, "children", "kernels", "before", "after") == [[7], [8], [3, 0], []]


def test_without_a_client_it_prints_nothing_and_ends():
    done = subprocess.run([SERVER.command, *SERVER.args], input=b"", capture_output=True)
    assert (done.returncode, done.stdout) == (0, b"")


def test_without_the_extra_it_names_the_pip_command():
    script = "import sys; sys.modules['mcp'] = None; from kinetrace.__main__ import main; "
    done = subprocess.run(
        [sys.executable, "-c", script + "sys.exit(main())", "mcp"], capture_output=True, text=True
    )
    assert (done.returncode, done.stdout) == (2, "")
    assert "pip install 'kinetrace[mcp]'" in done.stderr
