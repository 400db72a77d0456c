"""Answers of a bounded size that say what was cut from them."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import Any

from kinetrace._table import Table

MOST_CHARACTERS = 20_000
MOST_ROWS = 500
LONGEST_TEXT = 1_000


def _as_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def shortened(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[:most]}…[{len(text) - most} more characters]"


class Answer:
    """A JSON object. Its parts share MOST_CHARACTERS, in the order in which they are added."""

    def __init__(self) -> None:
        self._parts: dict[str, Any] = {}
        self._cuts: list[str] = []
        self._room = MOST_CHARACTERS - 2_000  # The rest is for the keys and for `cut`.

    def add(self, key: str, value: object, longest: int = LONGEST_TEXT) -> None:
        value = self._bounded(key, value, longest)
        if self._take_room(value):
            self._parts[key] = value
        else:
            self.note_cut(f"{key}: left out, as the answer is full.")

    def add_rows(
        self,
        key: str,
        rows: Table | Sequence[dict[str, Any]],
        most: int = MOST_ROWS,
        *,
        remedy: str = "",
        has_more: bool = False,
    ) -> None:
        """Adds {"columns": [...], "rows": [[...], ...]}. With `has_more` the total is unknown."""
        columns = rows.columns if isinstance(rows, Table) else list(rows[0] if rows else ())
        if not self._take_room(columns):
            self.note_cut(f"{key}: left out, as its column names do not fit. {remedy}".strip())
            return
        shown = []
        for row in rows[:most]:
            cells = [self._bounded(key, cell, LONGEST_TEXT) for cell in row.values()]
            if not self._take_room(cells):
                break
            shown.append(cells)
        self._parts[key] = {"columns": columns, "rows": shown}
        if has_more or len(shown) < len(rows):
            total = f"more than {len(rows)}" if has_more else len(rows)
            self.note_cut(f"{key}: the first {len(shown)} of {total} rows. {remedy}".strip())

    def note_cut(self, text: str) -> None:
        if text not in self._cuts:
            self._cuts.append(text)

    def text(self) -> str:
        return _as_json(self._parts | {"cut": self._cuts})

    def _take_room(self, value: object) -> bool:
        size = len(_as_json(value)) + 1
        if size > self._room:
            return False
        self._room -= size
        return True

    def _bounded(self, key: str, value: object, longest: int) -> object:
        if not isinstance(value, str | list | dict):
            return value
        text = value if isinstance(value, str) else _as_json(value)
        if len(text) <= longest:
            return value
        self.note_cut(f"{key}: text is cut after {longest} characters.")
        return shortened(text, longest)
