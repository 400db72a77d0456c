"""Reading a job's files from URLs, and on the workers of an executor."""

from __future__ import annotations

import contextlib
import os
import re
import tempfile
from collections.abc import Iterator, Mapping
from concurrent.futures import Executor, as_completed
from pathlib import Path
from typing import Any

from kinetrace import _engine
from kinetrace._errors import TraceError
from kinetrace._extras import require

NO_EVENTS = "events stay on the executor's workers. Load the ranks of interest without one."

_REQUEST_FILES = ("capture", "device_spec", "model", "rules")


def is_url(path: bytes) -> bool:
    return re.match(rb"[a-z][a-z0-9+:]*://", path) is not None


def load_job(
    paths: list[bytes], request: Mapping[str, Any], threads: int, executor: Executor | None
) -> _engine.Job:
    """`request` has the arguments of `_engine.Request`, which unlike that can be pickled."""
    if executor is None:
        with contextlib.ExitStack() as copies:
            local = [copies.enter_context(_local_copy(file, file)) for file in _files_of(paths)]
            files, labels = zip(*local, strict=True)
            return _engine.Job(files, _engine.Request(**request), threads, labels=labels)
    if not isinstance(executor, Executor):
        raise TypeError(
            f"executor must be a concurrent.futures.Executor, not {type(executor).__name__}. "
            "A Dask client's is client.get_executor()."
        )
    request = {
        key: _absolute(value) if key in _REQUEST_FILES and os.path.lexists(value) else value
        for key, value in request.items()
    }
    trace_files = _files_of(paths)
    positions = {
        executor.submit(_summarize, _absolute(file), file, request, threads): position
        for position, file in enumerate(trace_files)
    }
    gatherer = _engine.Gatherer()
    try:
        for future in as_completed(positions):
            gatherer.add(positions.pop(future), future.result())
    finally:
        for future in positions:
            future.cancel()
    return gatherer.finish([*trace_files, *filter(None, map(request.get, _REQUEST_FILES))])


def _absolute(path: bytes) -> bytes:
    """A worker has a working folder of its own."""
    return path if is_url(path) else os.fsencode(Path(os.fsdecode(path)).absolute())


def _summarize(path: bytes, label: bytes, request: Mapping[str, Any], threads: int) -> bytes:
    with _local_copy(path, label) as local:
        return _engine.summarize(*local, _engine.Request(**request), threads)


def _files_of(paths: list[bytes]) -> list[bytes]:
    files = []
    for path in paths:
        files += _files_at(os.fsdecode(path)) if is_url(path) else _engine.list_job_files([path])
    return files


def _files_at(url: str) -> list[bytes]:
    system, path = require("fsspec", extra="dask").core.url_to_fs(url)
    if system.isfile(path):
        return [os.fsencode(url)]
    names = [
        system.unstrip_protocol(name)
        for name in sorted(system.glob(path) if "*" in path else system.find(path, maxdepth=1))
        if not Path(name).name.startswith(".")
    ]
    if not names:
        raise TraceError(f"{url}: no file is there. Check the address and your access to it.")
    return [os.fsencode(name) for name in names]


@contextlib.contextmanager
def _local_copy(path: bytes, label: bytes) -> Iterator[tuple[bytes, bytes]]:
    """A path and what messages call it. A file that cannot be fetched is then a lost rank."""
    if not is_url(path):
        yield path, label
        return
    system, remote = require("fsspec", extra="dask").core.url_to_fs(os.fsdecode(path))
    with tempfile.TemporaryDirectory(prefix="kinetrace-") as folder:
        # The name can tell the rank.
        local = Path(folder, Path(remote).name)
        try:
            system.get_file(remote, str(local))
        except OSError as error:
            local.unlink(missing_ok=True)
            label += os.fsencode(f" (fetching it failed with {error!r})")
        yield os.fsencode(local), label
