"""Turning Python's values into the texts and files that the engine takes."""

from __future__ import annotations

import json
import operator
import os
from collections.abc import Iterable, Mapping
from numbers import Real
from pathlib import Path
from typing import Any, NoReturn, SupportsIndex

from kinetrace import _cluster, _profilers
from kinetrace._errors import TraceError

FilePath = str | bytes | os.PathLike[str] | os.PathLike[bytes]
Steps = str | range | slice | tuple[int | None, int | None]

_STEPS_EXAMPLE = "(11, 13) or range(11, 13), for steps 11 and 12"


def refuse(name: str, expected: str, value: object) -> NoReturn:
    raise TypeError(f"{name} takes {expected}, not {value!r:.80}.")


def _is_integer(value: object) -> bool:
    return isinstance(value, SupportsIndex) and not isinstance(value, bool)


def at_least_one(name: str, value: int) -> int:
    if not _is_integer(value):
        refuse(name, "a whole number such as 4", value)
    if operator.index(value) < 1:
        raise ValueError(f"{name} must be at least 1, not {value}.")
    return min(int(value), 1 << 20)


def flag(name: str, value: object) -> bool:
    if isinstance(value, str | bytes):
        refuse(name, "True or False", value)
    return bool(value)


def text(name: str, value: str | None, example: str) -> str:
    if not isinstance(value, str | None):
        refuse(name, f"a string such as {example!r}", value)
    return value or ""


def names(name: str, value: str | Iterable[str], example: str) -> list[str]:
    """From a list of them, or from one text with commas between them."""
    listed = value.split(",") if isinstance(value, str) else value
    found = list(listed) if isinstance(listed, Iterable) else []
    if not found or not all(isinstance(one, str) for one in found):
        refuse(name, f"a list of names such as {example}", value)
    return found


def step_bounds(first: Any, end: Any) -> str:
    if not all(bound is None or _is_integer(bound) for bound in (first, end)):
        refuse("steps", f"whole numbers, as in {_STEPS_EXAMPLE}", (first, end))
    return ":".join("" if one is None else str(operator.index(one)) for one in (first, end))


def steps(value: Steps | None) -> str:
    if isinstance(value, str | None):
        return value or ""
    if isinstance(value, range | slice):
        if value.step not in (None, 1):
            raise ValueError(f"steps must follow each other, unlike {value}.")
        return step_bounds(value.start, value.stop)
    if isinstance(value, tuple) and len(value) == 2:
        return step_bounds(*value)
    refuse("steps", _STEPS_EXAMPLE, value)


def parallel_sizes(value: str | Mapping[str, int] | None) -> str:
    if isinstance(value, str | None):
        return value or ""
    if not isinstance(value, Mapping) or not all(map(_is_integer, value.values())):
        refuse("parallel", "a dict such as {'tp': 8, 'pp': 2}", value)
    return ",".join(f"{kind}={size}" for kind, size in value.items())


def what_ifs(changes: Mapping[str, float]) -> list[str]:
    expected = "a dict such as {'aten::mm': 0.5}, which halves that op's time"
    if not isinstance(changes, Mapping):
        refuse("what_if", expected, changes)
    texts = []
    for target, factor in changes.items():
        name = f"function:{target.__name__}" if hasattr(target, "__name__") else target
        if not isinstance(name, str) or isinstance(factor, bool | None | list | tuple):
            refuse("what_if", expected, changes)
        texts.append(f"{name}={float(factor) if isinstance(factor, Real) else factor}")
    return texts


def path(name: str, value: object, expected: str) -> bytes:
    if not isinstance(value, str | bytes | os.PathLike):
        refuse(name, expected, value)
    expanded = os.path.expanduser(os.fsencode(value))  # noqa: PTH111 (pathlib takes no bytes)
    if b"\0" in expanded:
        raise TraceError(f"{value!r:.80}: a path cannot hold a NUL byte. Give the file's name.")
    return expanded


def output_paths(name: str, outputs: Iterable[object]) -> list[bytes]:
    expected = "a path such as 'report.html', 'report.xlsx', 'report.json' or a folder's"
    paths = [path(name, one, expected) for one in outputs]
    for one in paths:
        if one.lower().endswith((b".md", b".csv", b".pdf", b".txt")):
            raise ValueError(f"{name} takes {expected}; {os.fsdecode(one)!r} would be a folder.")
    return paths


class InputFiles:
    """The files of one `load`. What is given as an object is written to a temporary one."""

    def __init__(self) -> None:
        self._temporary: dict[_profilers.Export, str] = {}  # With what messages call each.

    @property
    def has_profiler(self) -> bool:
        return _profilers.LABEL in self._temporary.values()

    def trace(self, name: str, source: object) -> bytes:
        if _profilers.is_profiler(source):
            return self._keep(_profilers.export(source), _profilers.LABEL)
        if not isinstance(source, str | bytes | os.PathLike):
            raise TypeError(
                f"{name} takes a path, a folder, a finished profiler itself or a list of these, "
                f"not {type(source).__name__}."
            )
        found = path(name, source, "a path")
        if b"*" in found and not _cluster.is_url(found) and not os.path.lexists(found):
            raise TraceError(
                f"{os.fsdecode(found)!r}: no such file. For a pattern, pass glob.glob(pattern)."
            )
        return found

    def json_file(self, name: str, value: Any, expected: str) -> bytes:
        """A Hugging Face config has to_dict()."""
        if value is None:
            return b""
        content = value.to_dict() if hasattr(value, "to_dict") else value
        if not isinstance(content, Mapping):
            return path(name, value, expected)
        file = _profilers.Export()
        Path(file.path).write_text(json.dumps(dict(content), default=str))
        return self._keep(file, f"the {name} argument")

    def relabelled(self, message: str) -> str:
        for file, label in self._temporary.items():
            message = message.replace(file.path, label)
        return message

    def _keep(self, file: _profilers.Export, label: str) -> bytes:
        self._temporary[file] = label
        return os.fsencode(file.path)
