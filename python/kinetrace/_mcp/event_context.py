"""One event, with what holds it, what it holds and what runs beside it."""

from __future__ import annotations

from typing import Any

from kinetrace import _engine
from kinetrace._mcp.answers import Answer, shortened
from kinetrace._trace import Trace

_LONGEST_NAME = 160
_MOST_RELATIVES = 15


def add_event_context(
    answer: Answer, trace: Trace, rank: int | None, window: int, id: int, count: int, seconds: float
) -> None:
    spans = _spans_of(trace, rank, window)
    if not 0 <= id < len(spans):
        raise ValueError(f"there is no event {id}; the ids go from 0 to {len(spans) - 1}.")

    def select(query: str) -> list[dict[str, Any]]:
        return list(trace._query(query, max(count, 1), seconds)[0])

    def brief(one: int) -> dict[str, Any]:
        if len(spans.name(one)) > _LONGEST_NAME:
            answer.note_cut(f"Other events' names are cut after {_LONGEST_NAME} characters.")
        return {
            "id": one,
            "name": shortened(spans.name(one), _LONGEST_NAME),
            "category": spans.category(one),
            "start_ns": spans.start(one),
            "duration_ns": spans.duration(one),
        }

    start = spans.start(id)
    this = f"rank = {spans.rank()} and id = {id} and start_ns is {_literal(start)}"
    event = select(f"select * from events where {this}")[0]
    answer.add("event", {key: event[key] for key in event if key != "name"})
    answer.add("name", spans.name(id), longest=2_000)
    answer.add("args", spans.args(id), longest=3_000)
    origin = id
    for work in select(f"select * from device_events where {this}"):
        answer.add("device_event", {key: work[key] for key in work if key not in event})
        origin = next((work[key] for key in ("launch_id", "owner_id") if work[key] is not None), id)

    callers = [] if origin == id else [origin]
    while (parent := spans.parent(callers[-1] if callers else id)) is not None:
        callers.append(parent)
    for key, ids in (
        ("callers", callers),
        ("children", spans.children(id)),
        ("kernels", spans.work(id)),
    ):
        answer.add_rows(key, [brief(one) for one in ids[:_MOST_RELATIVES]])
        if len(ids) > _MOST_RELATIVES:
            answer.note_cut(f"{key}: the first {_MOST_RELATIVES} of {len(ids)} rows. Use sql.")
    answer.add("python_stack", spans.stack(origin), longest=2_000)

    if start is None or count == 0:
        return
    beside = f"rank = {spans.rank()} and " + " and ".join(
        f"{key} is {_literal(event[key])}" for key in ("pid", "tid", "parent_id")
    )
    # Ranges on a stream and Python frames on a thread lie over other events, not beside them.
    for overlay in ("gpu_user_annotation", "python_function"):
        beside += f" and category {'is' if event['category'] == overlay else 'is not'} '{overlay}'"
    for key, sign, order in (("before", "<", "desc"), ("after", ">", "asc")):
        nearest = select(
            f"select id, substr(name, 1, {_LONGEST_NAME + 1}) as name, category, start_ns, "
            f"duration_ns from events where {beside} and (start_ns, id) {sign} ({start}, {id}) "
            f"order by start_ns {order}, id {order} limit {count}"
        )
        for row in nearest:
            if len(row["name"]) > _LONGEST_NAME:
                row["name"] = row["name"][:_LONGEST_NAME] + "…"
                answer.note_cut(f"Other events' names are cut after {_LONGEST_NAME} characters.")
        answer.add_rows(key, nearest)


def _spans_of(trace: Trace, rank: int | None, window: int) -> _engine.Spans:
    ranks = sorted(set(trace.ranks))
    if rank is None and len(ranks) == 1:
        rank = ranks[0]
    if rank not in ranks:
        raise ValueError(f"each rank has its own ids, so pass `rank`, one of {ranks}.")
    files = [spans for spans in trace._spans if spans.rank() == rank]
    if not 0 <= window < len(files):
        raise ValueError(f"`window` must be from 0 to {len(files) - 1} on rank {rank}.")
    return files[window]


def _literal(number: int | None) -> str:
    return "null" if number is None else str(int(number))
