"""Generated files are current, and the docs say what the code does."""

import re
import subprocess

from harness import EXAMPLE, ROOT, run
from kinetrace import _engine


def test_tables_md_is_current():
    written = (ROOT / "docs/tables.md").read_text()
    assert run("tables", "--format", "markdown").stdout == written, "run ./dev docs"


def test_the_simulated_example_is_current():
    generated = subprocess.check_output([ROOT / "build/release/tests/simulate_trace"])
    assert generated == EXAMPLE.read_bytes(), "run ./dev docs"


def test_each_folder_includes_only_from_those_before_it():
    architecture = (ROOT / "docs/architecture.md").read_text()
    folders = re.findall(r"^\| `src/(\w+)/`", architecture, re.MULTILINE)
    assert sorted(folders) == sorted(path.name for path in (ROOT / "src").iterdir())
    for position, folder in enumerate(folders):
        for source in (ROOT / "src" / folder).rglob("*.*"):
            included = set(re.findall(r'#include "(\w+)/', source.read_text()))
            assert included <= set(folders[: position + 1]), source


def test_the_stub_names_what_the_module_has():
    def public(namespace):
        return {name for name in namespace if not name.startswith("_")}

    stub = {}
    imported = {"annotations", "Any", "Literal", "Sequence"}
    text = (ROOT / "python/kinetrace/_engine.pyi").read_text()
    exec("from __future__ import annotations\n" + text, stub)
    assert public(vars(_engine)) == public(stub) - imported | {"version"}
    for name in ("FrameHook", "Job", "Spans", "Table"):
        assert public(vars(getattr(_engine, name))) == public(vars(stub[name]))
