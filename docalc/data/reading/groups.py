"""The one question that is put to data wherever it lives, a group-by, and the raw answer."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, Protocol

import numpy as np

from docalc.data.counts import Array, code_type
from docalc.errors import DataError

SAMPLE_ROWS = 2000
MARK = r"(?i)^\s*(?:(?:grand|sub|overall)?[ -]?tota(?:l[se]?|al)|sum|summe|gesamt|all|overall|mean|average):?\s*$"
"""What may mark a row of totals or averages, in the syntax that Python and every engine share."""
BANDS, TINY = 2048, 1e-300
"""The band of a number y is BANDS * ln(|y| + TINY), made whole in any way."""


class Column(NamedTuple):
    """Raw cells, each spelt out once: entry i is `values[codes[i]]`."""

    values: Sequence[Any]
    codes: Array

    @staticmethod
    def of(cells: Sequence[Any]) -> Column:
        try:
            position = {cell: k for k, cell in enumerate(dict.fromkeys(cells))}
        except TypeError as error:
            raise DataError(f"A cell holds more than one value ({error}).") from None
        values = list(position)
        return Column(values, np.fromiter(map(position.__getitem__, cells), code_type([values]), len(cells)))

    def where(self, kept: Array) -> Column:
        return Column(self.values, self.codes[kept]).trimmed()

    def trimmed(self) -> Column:
        """Without the values that no entry has."""
        codes = self.codes
        used = np.bincount(codes, minlength=len(self.values)) > 0
        values = [self.values[k] for k in np.flatnonzero(used).tolist()]
        return Column(values, (np.cumsum(used) - 1).astype(codes.dtype)[codes])


class BadCell(Exception):
    """A raw cell and what is wrong with it. The table adds the place."""

    def __init__(self, cell: Any, message: str) -> None:
        super().__init__(message)
        self.cell = cell


@dataclass(frozen=True)
class Request:
    """A group-by. Columns are positions in the header."""

    keys: tuple[int, ...]
    weight: int | None = None
    outcome: int | None = None
    marks: Mapping[int, str | None] = field(default_factory=dict)
    """The decimal mark of each numeric column, as far as it is known."""
    cuts: Mapping[int, Sequence[float]] = field(default_factory=dict)
    """For these keys, an engine may replace each number by any other in the same bin."""
    exact: bool = False
    """Whether the engine must leave all arithmetic to Python."""
    apart: Collection[int] | Literal["all"] | None = None
    """Unless None, outcomes of different signs or bands stay in different groups. In these bands, all do."""


class Groups(NamedTuple):
    """The answer to a request. Groups need not be distinct.

    An engine adds up the weights w and outcomes y that are plain numbers. It takes any other as 1, and groups by its
    raw cell instead. So Python alone reads or refuses odd cells, and then multiplies the sums by what it read.
    """

    keys: list[Column]
    rows: Array
    weight: Column | None = None
    outcome: Column | None = None
    sums: Sequence[Array] = ()
    """The sums of w, wy, wy² and the fractional part of w; none if the engine did no arithmetic."""


class Source(Protocol):
    """A place where data lives."""

    header: tuple[str, ...]

    def group(self, request: Request) -> Groups: ...

    def sample(self, column: int) -> Sequence[Any]:
        """The distinct cells that can be had without a scan."""

    def summary_marks(self, columns: Sequence[int]) -> dict[int, str]:
        """For those of the columns that have one anywhere, a cell that matches `MARK`."""

    def place(self, column: int, cell: Any) -> str:
        """Where the cell first occurs, such as "line 7", or nothing if rows have no numbers."""


class InMemory:
    """Rows that are small enough to hold. Each is a group of its own, and numpy merges them later."""

    def __init__(
        self, header: Iterable[str], columns: list[Column], repeats: Array, unit: str = "", numbers: Sequence[int] = ()
    ) -> None:
        self.header, self.columns, self.repeats = tuple(header), columns, repeats
        self.unit, self.numbers = unit, numbers

    @staticmethod
    def of(
        header: Sequence[str], rows: Sequence[Sequence[Any]], unit: str = "", numbers: Sequence[int] = ()
    ) -> InMemory:
        columns = [Column.of([row[k] for row in rows]) for k in range(len(header))]
        return InMemory(header, columns, np.ones(len(rows), np.int64), unit, numbers)

    def group(self, request: Request) -> Groups:
        weight, outcome = (None if k is None else self.columns[k] for k in (request.weight, request.outcome))
        return Groups([self.columns[k] for k in request.keys], self.repeats, weight, outcome)

    def sample(self, column: int) -> Sequence[Any]:
        return self.columns[column].values

    def summary_marks(self, columns: Sequence[int]) -> dict[int, str]:
        return {k: cell for k in columns if (cell := first_mark(self.sample(k)))}

    def place(self, column: int, cell: Any) -> str:
        values, codes = self.columns[column]
        rows = np.flatnonzero(np.array([value is cell or value == cell for value in values], bool)[codes])
        return f"{self.unit} {self.numbers[rows[0]]}" if len(rows) and self.numbers else ""


def first_mark(cells: Iterable[Any]) -> str | None:
    return next(filter(re.compile(MARK).match, (cell for cell in cells if isinstance(cell, str))), None)


def representatives(cuts: Sequence[float]) -> list[float]:
    """A number in each bin."""
    return [float(np.nextafter(cuts[0], -np.inf)), *cuts] if cuts else [0.0]
