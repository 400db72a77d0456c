"""A summary and the first rows of a table, for a prompt and for a notebook."""

from __future__ import annotations

import html
from numbers import Number
from typing import TYPE_CHECKING

from kinetrace import _engine

if TYPE_CHECKING:
    from kinetrace._table import Cells

_SHOWN_ROWS = 20
_WIDEST_IN_TEXT = 48
_WIDEST_IN_HTML = 64
_LONGEST_TOOLTIP = 2000
_PROSE = {"message"}  # Wrapped, not cut.


def as_text(name: str, cells: Cells) -> str:
    names = cells.column_names()
    rows = cells.rows(0, _SHOWN_ROWS)
    if "explain_value" in names:  # DuckDB has drawn a query plan.
        plan = str(rows[0][-1]) if rows else ""
        return "\n".join(map(_engine.printable, plan.splitlines()))
    columns = []
    for at, column in enumerate(names):
        is_whole = column in _PROSE or len(names) == 1
        values = [row[at] for row in rows]
        texts = [
            _engine.printable(column),
            *_texts(column, values, None if is_whole else _WIDEST_IN_TEXT),
        ]
        width = max(map(len, texts))
        align = str.rjust if any(_is_number(row[at]) for row in rows) else str.ljust
        columns.append([align(text, width) for text in texts])
    lines = ["  ".join(line).rstrip() for line in zip(*columns, strict=True)]
    return "\n".join([*lines, _caption(name, cells)])


def as_html(name: str, cells: Cells) -> str:
    names = cells.column_names()
    rows = cells.rows(0, _SHOWN_ROWS)
    sides = [
        "right" if any(_is_number(row[at]) for row in rows) else "left" for at in range(len(names))
    ]
    header = "".join(
        f'<th style="text-align:{side}">{html.escape(column)}</th>'
        for column, side in zip(names, sides, strict=True)
    )
    columns = [
        _html_cells(column, [row[at] for row in rows], sides[at]) for at, column in enumerate(names)
    ]
    body = "".join(f"<tr>{''.join(row)}</tr>" for row in zip(*columns, strict=True))
    # The classes keep a notebook from reading a name between dollar signs as mathematics.
    return (
        '<div class="tex2jax_ignore mathjax_ignore" style="overflow-x:auto">'
        f"<table><thead><tr>{header}</tr></thead><tbody>{body}</tbody></table>"
        f"<p>{html.escape(_caption(name, cells))}</p></div>"
    )


def summary_as_html(summary: str) -> str:
    title, _, rest = summary.partition("\n")
    return (
        '<pre class="tex2jax_ignore mathjax_ignore" style="overflow-x:auto;white-space:pre">'
        f"<b>{html.escape(title)}</b>\n{html.escape(rest)}</pre>"
    )


def _html_cells(column: str, values: list[object], side: str) -> list[str]:
    if column in _PROSE:
        style = "text-align:left;min-width:30em"
        return [
            f'<td style="{style}">{html.escape(one)}</td>' for one in _texts(column, values, None)
        ]
    cells = []
    for value, shown in zip(values, _texts(column, values, _WIDEST_IN_HTML), strict=True):
        whole = _engine.printable(value) if isinstance(value, str) else shown
        tooltip = (
            "" if shown == whole else f' title="{html.escape(_clip(whole, _LONGEST_TOOLTIP))}"'
        )
        cells.append(
            f'<td style="text-align:{side};white-space:nowrap"{tooltip}>{html.escape(shown)}</td>'
        )
    return cells


def _texts(column: str, values: list[object], width: int | None) -> list[str]:
    """With a width, kernels' names are shortened, and no two texts are cut alike."""
    texts = [_text(column, value) for value in values]
    if width is None:
        return texts
    distinct = list(dict.fromkeys(texts))
    shown = dict(zip(distinct, _engine.readable_names(distinct, width), strict=True))
    return [shown[text] for text in texts]


def _caption(name: str, cells: Cells) -> str:
    count = cells.row_count()
    first = f"the first {_SHOWN_ROWS} of " if count > _SHOWN_ROWS else ""
    return f"{name}: {first}{count:,} {'row' if count == 1 else 'rows'}"


def _is_number(value: object) -> bool:
    return isinstance(value, Number) and not isinstance(value, bool)


def _text(column: str, value: object) -> str:
    if value is None:
        return "-"
    is_time = _is_number(value) and _engine.is_column_of_times(column)
    if is_time and isinstance(value, int | float) and abs(value) < 2**63:
        return _engine.time_cell(round(value))
    if isinstance(value, float):
        return f"{value:,.2f}" if abs(value) >= 0.1 else f"{value:.2g}"
    is_amount = column.endswith(("count", "bytes"))
    return f"{value:,}" if is_amount and _is_number(value) else _engine.printable(str(value))


def _clip(text: str, width: int) -> str:
    return text if len(text) <= width else text[: width - 1] + "…"
