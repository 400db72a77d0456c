"""Every command of the manual is run as it is printed, and does what it should."""

import json
import re
import shutil
import signal

import pytest

from harness import ROOT, table
from manual import (
    PAGES,
    Command,
    Folder,
    PublicTracesAbsentError,
    blocks,
    commands_in,
    name_of,
    prose,
)
from viewing import View

# By the words that they begin with.
NOT_RUN = {
    "./dev test": "it runs these tests",
    "sudo apt-get install": "it needs root and the network",
    "micromamba create": "it needs the network",
    "pip install": "it needs the network and a build of minutes; ./dev wheel tries its own wheel",
    "vllm serve": "it needs vLLM and a GPU",
    "vllm bench serve": "it needs a running vLLM server",
    "SGLANG_TORCH_PROFILER_DIR=./traces python": "it needs SGLang and a GPU",
    "python -m sglang.bench_serving": "it needs a running SGLang server",
    "python -m kinetrace.record -o traces/run.ktrace --step-on Sampler": "it records SGLang",
}

TUTORIAL = ROOT / "docs/tutorial.md"
# These also give whole commands in their text and tables.
GUIDES = {"README.md", "docs/tutorial.md", "docs/serving.md", "docs/training.md", "docs/hangs.md"}

# Loading the completion prints nothing, so the shell is asked what it has learnt.
COMPLETION = {
    "bash": "{}\ncomplete -p kinetrace",
    "zsh": "set +e; autoload compinit; compinit -u -D\n{}\nprint -n $_comps[kinetrace]",
}


def block_commands(page):
    return [command for block in blocks(page, "sh") for command in commands_in(block)]


def inline_commands(page):
    whole = r"`((?:kinetrace|\./dev run) \w+ [^`]+)`"
    found = re.findall(whole, prose(page)) if name_of(page) in GUIDES else []
    return [Command(" ".join(text.split())) for text in found]


def exemption(command):
    text = " ".join(command.words) + " "
    return next((start for start in NOT_RUN if text.startswith(start + " ")), None)


def runnable_commands(page):
    commands = block_commands(page) + inline_commands(page)
    return [command for command in commands if not exemption(command)]


def check_view(folder, command):
    folder.provide(command)
    with folder.start(f"exec {command.text}") as process:
        try:
            view = View(process)
            status, page = view.request(f"/?token={view.token}")
            assert (status, "<html" in page) == (200, True)
            process.send_signal(signal.SIGINT)
            assert process.wait(60) in (0, -signal.SIGINT)
        finally:
            process.kill()


def check(folder, command):
    match command.words:
        case ["kinetrace", "view", *_]:
            check_view(folder, command)
        case ["source", "<(kinetrace", "completion", rest]:
            shell = rest.rstrip(")")
            if shutil.which(shell) is None:
                pytest.skip(f"{shell} is not installed")
            assert "kinetrace" in folder.run(Command(COMPLETION[shell].format(command.text)), shell)
        case _:
            folder.run(command)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if page != TUTORIAL and runnable_commands(page)], ids=name_of
)
def test_the_commands_of_a_page_run_in_their_order(page, tmp_path):
    folder, absent = Folder(tmp_path), None
    for command in runnable_commands(page):
        try:
            check(folder, command)
        except PublicTracesAbsentError as why:
            absent = why
    if absent:
        pytest.skip(str(absent))


def test_each_exemption_is_still_needed():
    used = {exemption(command) for page in PAGES for command in block_commands(page)}
    assert used - {None} == set(NOT_RUN)


def test_no_block_hides_its_commands_under_another_language():
    languages = {name for page in PAGES for name in re.findall(r"```(\w+)", page.read_text())}
    assert languages <= {"sh", "python", "pycon", "json", "diff", "c", "cpp"}


def apply_diff(diff, script):
    def side(mark):
        return "".join(line[1:] for line in diff.splitlines(True) if line[0] in (" ", mark))

    text = script.read_text()
    assert text.count(side("-")) == 1
    script.write_text(text.replace(side("-"), side("+")))


def test_the_tutorial_finds_the_slow_code_and_its_fix_helps(tmp_path):
    folder, losses = Folder(tmp_path), []
    for language, text in re.findall(r"```(sh|diff)\n(.*?)```", TUTORIAL.read_text(), re.DOTALL):
        if language == "diff":
            apply_diff(text, tmp_path / "train.py")
        for command in commands_in(text) if language == "sh" else []:
            if "kinetrace.record" in command.words:
                losses.append(folder.run(command))
            else:
                check(folder, command)
    for command in inline_commands(TUTORIAL):
        check(folder, command)
    slow, fixed = (float(text.removeprefix("final loss ")) for text in losses)
    assert fixed == pytest.approx(slow, abs=1e-3), "the fix changes what the model computes"

    first = table("findings", tmp_path / "before.ktrace")[0]
    assert f"`{first['code']}`" in prose(TUTORIAL)
    assert (first["code"], "attention_mask" in first["evidence"]) == ("host_code", True)

    folder.run(Command("kinetrace diff before.ktrace after.ktrace -o diff.json"))
    tables = json.loads((tmp_path / "diff.json").read_text())["tables"]
    assert {row["code"]: row["status"] for row in tables["diff_findings"]}["host_code"] == "gone"
    # The step becomes three to five times as fast, which leaves room for a busy machine.
    (step,) = (row for row in tables["diff_summary"] if row["measure"] == "step_time")
    assert step["new_ns"] < 0.8 * step["base_ns"]
