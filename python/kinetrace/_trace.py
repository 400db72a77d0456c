from __future__ import annotations

import warnings
from collections.abc import Iterable, Mapping
from concurrent.futures import Executor
from functools import cached_property, partial
from typing import Any, Protocol

from kinetrace import _arguments, _cluster, _display, _engine, _profilers
from kinetrace._arguments import FilePath, Steps
from kinetrace._errors import TraceError, TraceWarning
from kinetrace._events import Events
from kinetrace._sql import Database, Parameters
from kinetrace._table import Table

_SPELLING = "Name a Python function, or spell it as the tables do, such as GEMM or aten::mm."


class Profiler(Protocol):
    def export_chrome_trace(self, path: str) -> Any: ...


class ModelConfig(Protocol):
    def to_dict(self) -> dict[str, Any]: ...


Source = FilePath | Profiler


class Trace:
    """One trace, or the traces of a job's ranks. `load` makes it."""

    __module__ = "kinetrace"

    def __init__(self, job: _engine.Job) -> None:
        self._job = job
        self._spans = job.spans()
        # No method of this object, which the database would then keep alive in a cycle.
        self._table_named = partial(_table_named, job, {})

    @property
    def ranks(self) -> list[int]:
        """One for each file, in order. The windows of a schedule have the same rank."""
        return self._job.ranks()

    @property
    def table_names(self) -> list[str]:
        return self._job.table_names()

    def table(self, name: str) -> Table:
        """The table, with the rows of all ranks. It is computed when first asked for."""
        if not isinstance(name, str):
            raise TypeError(f"a table is named by one of table_names, not by {name!r:.80}.")
        return self._table_named(name)

    def what_if(self, changes: Mapping[str, float]) -> Table:
        """The table `what_if` for these changes: {"aten::mm": 0.5} halves that op's time.

        It reads no file. A change that names nothing in the trace gets a TraceWarning, and nulls.
        """
        texts = _arguments.what_ifs(changes)
        self._need_traces("what_if")
        table = Table("what_if", self._job.what_if(texts))
        predicted = {row["change"] for row in table if row["predicted_ns"] is not None}
        for change in sorted({row["change"] for row in table} - predicted - {"all"}):
            message = f"{_engine.printable(change)} names nothing in the trace. {_SPELLING}"
            warnings.warn(TraceWarning(message), stacklevel=2)
        return table

    def steps(self, first: int | Steps | None = None, end: int | None = None) -> Trace:
        """The steps from `first` up to but not including `end`, as a trace of their own.

        They are numbered as in the table `steps`. It also takes both as a tuple or a range, and
        reads no file.
        """
        if end is None and isinstance(first, str | range | slice | tuple):
            bounds = _arguments.steps(first)
        else:
            bounds = _arguments.step_bounds(first, end)
        self._need_traces("steps")
        return Trace(self._job.steps(bounds))

    def report(
        self, *outputs: FilePath, tables: Iterable[str] | None = None, all_tables: bool = False
    ) -> None:
        """Write the full report, as `kinetrace report -o` does: all outputs whole, or none.

        Args:
            outputs: Each ends in .html, .xlsx or .json; any other is a folder of CSV files.
            tables: Only these, in all outputs but a page.
            all_tables: Include the tables that have a row per event.
        """
        if not outputs:
            raise TypeError("report() takes a path such as 'report.html'. For text, see summary().")
        chosen = [] if tables is None else _arguments.names("tables", tables, "['gemms', 'steps']")
        paths = _arguments.output_paths("report()", outputs)
        self._job.write_report(paths, chosen, _arguments.flag("all_tables", all_tables))

    def sql(
        self,
        query: str,
        parameters: Parameters | None = None,
        *,
        tables: Mapping[str, object] | None = None,
    ) -> Table:
        """Query the tables with DuckDB. A list gives the values of `?`, a dict those of `$name`.

        Args:
            tables: More tables for this query, by name: data frames, or those of another trace.
        """
        return self._database.run(query, parameters, tables or {})

    def _query(self, sql: str, most_rows: int, seconds: float) -> tuple[Table, bool]:
        """One read-only query as `kinetrace sql` runs it, and whether it had more rows."""
        cells, is_cut = self._job.query(sql, most_rows, seconds)
        return Table("query", cells), is_cut

    def events(self, rank: int | None = None) -> Events:
        """The events of all ranks, or of one, in the order of the table `events`."""
        if not self._spans:
            raise ValueError(_cluster.NO_EVENTS)
        if rank is not None and rank not in self.ranks:
            raise ValueError(f"there is no rank {rank!r}; the ranks are {self.ranks}.")
        return Events([spans for spans in self._spans if rank in (None, spans.rank())])

    def summary(self, width: int = 80) -> str:
        """The screen that `kinetrace report` shows."""
        return self._job.summary(_arguments.at_least_one("width", width))

    def __repr__(self) -> str:
        ranks = self.ranks
        which = f"rank {ranks[0]}" if len(ranks) == 1 else f"{len(ranks)} ranks"
        held = f"{len(self.events()):,} events" if self._spans else "summaries only"
        return f"<kinetrace.Trace of {which}, {held}>"

    def _repr_html_(self) -> str:
        return _display.summary_as_html(self.summary(100))

    def _need_traces(self, method: str) -> None:
        if not self._spans:
            raise ValueError(
                f"{method}() needs the traces, which stay on the executor's workers. "
                f"Pass {method}=... to load()."
            )

    @cached_property
    def _database(self) -> Database:
        return Database(self._table_named)


def load(
    source: Source | Iterable[Source],
    *,
    no_collectives: bool = False,
    capture: Source | None = None,
    device_spec: FilePath | Mapping[str, Any] | None = None,
    model: FilePath | Mapping[str, Any] | ModelConfig | None = None,
    parallel: str | Mapping[str, int] | None = None,
    phase: str | None = None,
    rules: FilePath | Mapping[str, Any] | None = None,
    steps: Steps | None = None,
    step_annotation: str | None = None,
    what_if: Mapping[str, float] | None = None,
    threads: int | None = None,
    executor: Executor | None = None,
) -> Trace:
    """Read a trace file, a folder with one per rank, a finished profiler, or a list of these.

    Raises TraceError if it cannot be used, and issues a TraceWarning for each warning of `health`.

    Args:
        no_collectives: Leave communication kernels out of the op tables.
        capture: A trace of the CUDA graph capture, which gives replayed kernels ops and shapes.
        device_spec: The GPU for the roofline: a name such as "H100", or its peaks as a JSON file
            or a dict.
        model: A Hugging Face config, its dict or its config.json, for the shapes that a serving
            trace lacks.
        parallel: How that model is split, such as {"tp": 8, "pp": 2} or "tp=8,pp=2".
        phase: The serving steps to analyze: "prefill", "decode" or "mixed".
        rules: Your own rules for categories and communication kernels: a JSON file or a dict.
        steps: Only these. (3, 5), range(3, 5) and "3:5" all mean steps 3 and 4.
        step_annotation: The annotation around each step, if that is not ProfilerStep.
        what_if: For the table of that name: {"aten::mm": 0.5} halves that op's time.
        threads: Use at most this many; by default, one per core.
        executor: Reads each file on its workers. Only summaries come back, without events.
    """
    most_threads = 0 if threads is None else _arguments.at_least_one("threads", threads)
    files = _arguments.InputFiles()
    request = dict(
        no_collectives=_arguments.flag("no_collectives", no_collectives),
        device_spec=files.json_file("device_spec", device_spec, "a name such as 'H100', or a path"),
        model=files.json_file("model", model, "a config, or a path such as 'config.json'"),
        parallel=_arguments.parallel_sizes(parallel),
        phase=_arguments.text("phase", phase, "decode"),
        rules=files.json_file("rules", rules, "a dict, or a path such as 'rules.json'"),
        steps=_arguments.steps(steps),
        step_annotation=_arguments.text("step_annotation", step_annotation, "train_step"),
        what_if=_arguments.what_ifs(what_if or {}),
        capture=b"" if capture is None else files.trace("capture", capture),
    )
    paths = [files.trace("load()", one) for one in _listed(source)]
    try:
        job = _cluster.load_job(paths, request, most_threads, executor)
    except TraceError as error:
        raise TraceError(files.relabelled(str(error))) from None
    for code, message in job.warnings():
        warnings.warn(TraceWarning(files.relabelled(message), code), stacklevel=2)
    trace = Trace(job)
    if (
        files.has_profiler
        and not executor
        and all(event.category == "Trace" for event in trace.events())
    ):
        warnings.warn(TraceWarning(_profilers.NOTHING_RECORDED), stacklevel=2)
    return trace


def diff(
    base: Trace | Source | Iterable[Source],
    new: Trace | Source | Iterable[Source],
    *,
    totals: bool = False,
    host: bool = False,
    causes: bool = False,
    findings: bool = False,
    output: FilePath | list[FilePath] | tuple[FilePath, ...] = (),
    **options: Any,
) -> Table:
    """What changed, the largest change first: the table `diff`.

    With `totals` it is `diff_summary` instead, with `host` `diff_host`, with `causes`
    `diff_causes`, and with `findings` `diff_findings`.
    Each side is a Trace, or what `load` takes; `options` are those of `load`.
    `output` also writes the whole comparison there, as in `Trace.report`.
    """
    paths = _arguments.output_paths(
        "output", output if isinstance(output, list | tuple) else [output]
    )
    if options and (isinstance(base, Trace) or isinstance(new, Trace)):
        raise ValueError("a loaded trace has its options already. Pass them to load().")
    before, after = (one if isinstance(one, Trace) else load(one, **options) for one in (base, new))
    asked = {
        "diff_summary": totals,
        "diff_host": host,
        "diff_causes": causes,
        "diff_findings": findings,
    }
    name = next((name for name, is_asked in asked.items() if is_asked), "diff")
    return Table(name, before._job.diff(after._job, paths)[name])


def _listed(source: object) -> list[object]:
    is_one = isinstance(source, str | bytes | dict) or hasattr(source, "read")
    if is_one or _profilers.is_profiler(source) or not isinstance(source, Iterable):
        return [source]
    if sources := list(source):
        return sources
    raise TraceError("the list of traces is empty. Check the pattern or folder that it came from.")


def _table_named(job: _engine.Job, computed: dict[str, Table], name: str) -> Table:
    if name in _engine.table_names() and name not in job.table_names():
        raise ValueError(f"{name} is made from the events, and {_cluster.NO_EVENTS}")
    if name not in computed:
        computed[name] = Table(name, job.table(name))
    return computed[name]
