"""The one DuckDB connection."""

from __future__ import annotations

import glob
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING

from docalc.data.progress import watching
from docalc.errors import DataError

if TYPE_CHECKING:
    import duckdb


class Unreadable(DataError):
    """A file that DuckDB cannot read as it stands."""


@cache
def _connection(process: int) -> duckdb.DuckDBPyConnection:
    """One for each process, since its threads do not survive a fork. It never fetches an extension."""
    import duckdb

    spill = os.path.join(tempfile.gettempdir(), f"docalc-{process}-{os.urandom(4).hex()}")
    return duckdb.connect(
        config={"autoinstall_known_extensions": False, "autoload_known_extensions": False, "temp_directory": spill}
    )


@contextmanager
def cursor(name: str) -> Iterator[duckdb.DuckDBPyConnection]:
    """A cursor for reading the named file, with a progress bar."""
    import duckdb

    with _connection(os.getpid()).cursor() as own:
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
