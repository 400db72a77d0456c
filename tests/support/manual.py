"""The pages of the manual, their code blocks, and the files that their commands name.

Run it to write the samples of the program's output into the pages again: python manual.py
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from engine import GPT_OSS_20B, SMALL, Engine, decode, forward_pass, prefill, write_config
from harness import EXAMPLE, KINETRACE, ROOT, SHARED
from job import data_parallel
from stopped_job import StoppedJob

PAGES = [
    ROOT / "README.md",
    ROOT / "CONTRIBUTING.md",
    ROOT / "examples/README.md",
    *sorted((ROOT / "docs").glob("*.md")),
]
REAL_EXAMPLE = ROOT / "examples/h200-train.json.gz"
RECORDED = ROOT / "tests/docs/recorded"
SCRIPTS = ROOT / "tests/docs/scripts"

BLOCK = re.compile(r"^```(?P<language>\w*)\n(?P<text>.*?)^```$", re.DOTALL | re.MULTILINE)
SAMPLE = re.compile(
    r"^<!-- output(?:, first (?P<paragraphs>\d+) paragraphs)?: (?P<command>[^\n]+) -->\n"
    r"```\n(?P<text>.*?)^```$",
    re.DOTALL | re.MULTILINE,
)


class PublicTracesAbsentError(Exception):
    pass


def name_of(page):
    return str(page.relative_to(ROOT))


def blocks(page, language):
    found = BLOCK.finditer(page.read_text())
    return [block["text"] for block in found if block["language"] == language]


def prose(page):
    return BLOCK.sub("", page.read_text())


@dataclass(frozen=True)
class Command:
    text: str

    @property
    def words(self):
        return shlex.split(self.text.replace("\\\n", ""), comments=True)

    @property
    def outputs(self):
        pairs = zip(self.words, self.words[1:], strict=False)
        return [name for flag, name in pairs if flag == "-o" or flag.startswith("--output")]


def commands_in(block):
    """A command goes on after a backslash, and while a quote is open."""
    commands, lines = [], []
    for line in block.splitlines():
        lines.append(line)
        command = Command("\n".join(lines))
        try:
            if not line.endswith("\\"):
                commands += [command] if command.words else []
                lines = []
        except ValueError:
            continue
    assert not lines, f"an unfinished command: {lines}"
    return commands


def copy_of(source):
    return lambda path: (shutil.copytree if source.is_dir() else shutil.copy)(source, path)


def write_server(folder):
    engine = Engine()
    engine.step(prefill(4000), forward_pass(300))
    for _ in range(8):
        engine.step(decode(32), forward_pass())
    folder.mkdir()
    engine.write(folder / "rank0.json")


def write_gpt_oss(folder):
    folder.mkdir()
    write_config(folder, GPT_OSS_20B)


def write_hung_job(folder):
    job = StoppedJob(4, StoppedJob.gloo)
    job.gloo(ranks=[0, 1, 3], length=None)
    job.add(2, "train.py(7): load_batch", category="python_function")
    job.write(folder)


def write_collector(path):
    path.write_text(blocks(ROOT / "docs/collectors.md", "c")[0])


# What the names in the pages' commands stand for. A public trace goes by its own name.
PLACEHOLDERS = {
    "TRACE": copy_of(REAL_EXAMPLE),
    "trace.json.gz": copy_of(REAL_EXAMPLE),
    "before.json.gz": copy_of(REAL_EXAMPLE),
    "after.json.gz": copy_of(REAL_EXAMPLE),
    "main.json.gz": copy_of(EXAMPLE),
    "branch.json.gz": copy_of(REAL_EXAMPLE),
    "before.ktrace": copy_of(RECORDED / "before.ktrace.gz"),
    "after.ktrace": copy_of(RECORDED / "after.ktrace.gz"),
    "run.ktrace": copy_of(RECORDED / "after.ktrace.gz"),
    "job/": lambda path: data_parallel(slow={2: 500}).write(path),
    "hung-job/": write_hung_job,
    "pipeline/": copy_of(RECORDED / "pipeline"),
    "vllm/": write_server,
    "traces/": write_server,
    "before/": write_server,
    "after/": write_server,
    "config.json": lambda path: write_config(path.parent, SMALL),
    "gpt-oss-20b/": write_gpt_oss,
    "mine.c": write_collector,
} | {script.name: copy_of(script) for script in SCRIPTS.glob("*.py")}

# `./dev run` would build first, and `gh` would post to GitHub.
STAND_INS = {
    "dev": '[ "$1" = run ] && shift && exec kinetrace "$@"',
    ".bin/gh": "cat",
}


class Folder:
    """A reader's folder: the examples, and each placeholder from when a command first names it."""

    def __init__(self, path):
        self.path = path
        shutil.copytree(ROOT / "examples", path / "examples")
        (path / ".bin").mkdir()
        for name, script in STAND_INS.items():
            (path / name).write_text(f"#!/bin/sh\n{script}\n")
            (path / name).chmod(0o755)
        programs = [
            path / ".bin",
            KINETRACE.parent,
            Path(sys.executable).parent,
            os.environ["PATH"],
        ]
        unset = {"COLUMNS", "LINES", "DISPLAY", "WAYLAND_DISPLAY"}
        self.environment = {key: os.environ[key] for key in os.environ.keys() - unset} | {
            "PATH": os.pathsep.join(map(str, programs)),
            "GLOO_SOCKET_IFNAME": "lo",
            "OMP_NUM_THREADS": "1",  # On a busy machine, threads would wait for each other.
        }

    def provide(self, command):
        for name in set(command.words) - set(command.outputs):
            if name in PLACEHOLDERS:
                if not os.path.lexists(self.path / name):
                    PLACEHOLDERS[name](self.path / name)
            elif name.endswith(".json.gz") and not (self.path / name).exists():
                if not (SHARED / "traces").is_dir():
                    raise PublicTracesAbsentError("the public traces in ../shared are absent")
                (self.path / name).symlink_to(SHARED / "traces" / name)

    def start(self, script, shell="bash"):
        return subprocess.Popen(
            [shell, "-e", "-o", "pipefail", "-c", script],
            cwd=self.path,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
        )

    def files(self):
        """When each was written."""
        paths = (path for path in self.path.rglob("*") if path.is_file())
        return {str(path.relative_to(self.path)): path.stat().st_mtime_ns for path in paths}

    def run(self, command, shell="bash"):
        """Checks that it succeeds and writes its outputs, or else something. Returns its stdout."""
        self.provide(command)
        before = self.files()
        with self.start(command.text, shell) as process:
            try:
                printed, messages = process.communicate(timeout=300)
            finally:
                process.kill()
        assert process.returncode == 0, f"{command.text}\n{messages}"
        written = [name for name, time in self.files().items() if before.get(name) != time]
        for output in command.outputs:
            # The ranks of a job write run.rank0.ktrace and so on for run.ktrace.
            start = output.removesuffix("ktrace")
            assert any(name.startswith(start) for name in written), f"{command.text}: no {output}"
        assert printed or written, f"{command.text}: it printed and wrote nothing"
        return printed


def current_output(sample):
    with tempfile.TemporaryDirectory() as path:
        printed = Folder(Path(path)).run(Command(sample["command"]))
    count = sample["paragraphs"] and int(sample["paragraphs"])
    return "\n\n".join(printed.rstrip("\n").split("\n\n")[:count]) + "\n"


def rewrite_samples(page):
    def renewed(sample):
        try:
            return (
                sample.string[sample.start() : sample.start("text")]
                + current_output(sample)
                + "```"
            )
        except PublicTracesAbsentError as why:
            print(f"{name_of(page)}: a sample stays as it is, as {why}", file=sys.stderr)
            return sample[0]

    text = page.read_text()
    if (new_text := SAMPLE.sub(renewed, text)) != text:
        page.write_text(new_text)


if __name__ == "__main__":
    for one in PAGES:
        rewrite_samples(one)
