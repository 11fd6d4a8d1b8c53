"""DuckDB's connections."""

from __future__ import annotations

import glob
import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from typing import TYPE_CHECKING, Any, TypeVar

from docalc.data.progress import watching
from docalc.errors import DataError

if TYPE_CHECKING:
    import duckdb

Fetched = TypeVar("Fetched")
_LEAN_MB_PER_CORE = 16


class Unreadable(DataError):
    """A file that DuckDB cannot read as it stands."""


@cache
def _connection(process: int, *, lean: bool) -> duckdb.DuckDBPyConnection:
    """One of each kind for each process, since its threads do not survive a fork. It never fetches an extension."""
    import duckdb

    spill = os.path.join(tempfile.gettempdir(), f"docalc-{process}-{os.urandom(4).hex()}")
    config: dict[str, Any] = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
    if lean:
        config["memory_limit"] = f"{_LEAN_MB_PER_CORE * max(2, os.cpu_count() or 1)}MB"
    return duckdb.connect(config=config | {"temp_directory": "" if lean else spill})


def answer(name: str, query: str, fetch: Callable[[duckdb.DuckDBPyConnection], Fetched]) -> Fetched:
    """The result of a query on a text file, in memory that grows with its groups and not with its rows.

    DuckDB keeps text that it has read until it nears its memory limit. So the query first runs under a low limit,
    and again without one only if its groups do not fit.
    """
    import duckdb

    with cursor(name, lean=True) as engine, suppress(duckdb.OutOfMemoryException):
        return fetch(engine.execute(query))
    with cursor(name) as engine:
        return fetch(engine.execute(query))


@contextmanager
def cursor(name: str, *, lean: bool = False) -> Iterator[duckdb.DuckDBPyConnection]:
    """A cursor for reading the named file, with a progress bar."""
    import duckdb

    with _connection(os.getpid(), lean=lean).cursor() as own:
        own.execute(
            "SET enable_progress_bar_print = false; SET enable_progress_bar = true; SET progress_bar_time = 500"
        )
        try:
            with watching(own.query_progress, f"Reading {name}"):
                yield own
        except duckdb.Error as error:
            raise Unreadable(f"Cannot read {name}: {str(error).splitlines()[0]}") from None
        except RuntimeError as error:
            if str(error) == "Query interrupted":  # DuckDB's word for Ctrl-C
                own.interrupt()
                raise KeyboardInterrupt from None
            raise


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def only(path: str) -> str:
    """Arguments that make a reader take this one file: to DuckDB `d[1].csv` is a pattern, and `X=1/` a column."""
    return f"{literal(glob.escape(path))}, hive_partitioning = false"
