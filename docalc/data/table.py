"""A table of rows, counts or probabilities, wherever it lives."""

from __future__ import annotations

import math
import os
import re
from collections.abc import Collection, Iterable, Mapping, Sequence, Sized
from dataclasses import replace
from typing import Any, Literal, TypeAlias, TypedDict, Unpack

import numpy as np

from docalc import limits
from docalc.data.counts import Counts, number_cells
from docalc.data.reading.bins import checked_bins
from docalc.data.reading.cells import is_number, text_of
from docalc.data.reading.groups import SAMPLE_ROWS, Column, InMemory, Request, Source
from docalc.data.reading.tally import Tally
from docalc.display import Displayable
from docalc.errors import DataError, listing, suggestion

Bins: TypeAlias = int | Sequence[float]
_CROSS_TABLE_ROWS = 100_000
_SHARE = r"(?i:%|pct|perc|percent(age)?|prob|probability|prop|proportion|share)"
_WEIGHT_NAME = re.compile(
    rf"n|N|p|{_SHARE}|(?i:counts?|freq|frequency|weights?|wt|total|cases|num|number|anzahl|aantal|effectif)"
)


class Options(TypedDict, total=False):
    """How to read a table. Each option that names a column also takes the node that `columns` maps to it."""

    weight: str | None
    """The column of counts or probabilities. Without it each row is one unit."""
    columns: Mapping[str, str] | None
    """The column of each node that goes by another name in the table."""
    missing: Literal["refuse", "drop"]
    """What to do with rows that lack a cell which the query needs."""
    bins: Mapping[str, Bins] | None
    """For a numeric column, a number of quantile bins, or cut points."""
    verbatim: str | Iterable[str]
    """Columns whose cells are all labels, even if they look like `NA`, a total, a measurement or one another."""
    decimal: Literal[".", ","] | None
    """The decimal mark, where the numbers do not show it."""


class Table(Displayable):
    """Data, as one row for each unit or with a column of weights. Labels are text.

    >>> table = Table.from_rows(["X", "Y", "n"], [[0, "no", 3], [0, "yes", 1], [1, "yes", 4]], weight="n")
    >>> counts = table.counts(["Y"])
    >>> counts.levels, counts.weights.tolist(), counts.sample_size
    ((('no', 'yes'),), [3.0, 5.0], 8)

    Only the columns that a query uses are counted, so a fault in a cell is found when it first matters.
    """

    def __init__(self, source: Source, name: str, options: Options, *, semicolons: bool = False) -> None:
        for option in options.keys() - Options.__annotations__.keys():
            raise TypeError(f"A table has no option {option}. {suggestion(option, Options.__annotations__)}")
        if (missing := options.get("missing", "refuse")) not in ("refuse", "drop"):
            raise DataError(f'missing= must be "refuse" or "drop"; got {missing!r}.')
        if (decimal := options.get("decimal")) not in (None, ".", ","):
            raise DataError(f'The decimal mark must be "." or ","; got {decimal!r}.')
        for option, example in (("columns", '{"X": "dose"}'), ("bins", '{"age": 4}')):
            if not isinstance(options.get(option) or {}, Mapping):
                raise DataError(f"{option}= takes a mapping, such as {example}.")
        self.name, self._header = name, source.header
        self._mapped: dict[str, int] = {}
        self._mapped = {node: self._position(column) for node, column in (options.get("columns") or {}).items()}
        named, verbatim = options.get("weight"), options.get("verbatim", ())
        weight = None if named is None else self._position(named)
        self.weight = None if weight is None else self._header[weight]
        self.columns = tuple(column for k, column in enumerate(self._header) if column and k != weight)
        self._tally = Tally(
            source,
            name,
            weight,
            missing == "drop",
            {self._position(column): checked_bins(column, n) for column, n in (options.get("bins") or {}).items()},
            frozenset(map(self._position, [verbatim] if isinstance(verbatim, str) else verbatim)),
            decimal,
            semicolons,
        )
        self._counted: dict[tuple[tuple[str, ...], bool, str | None], Counts] = {}

    @staticmethod
    def read(
        path: str | os.PathLike[str],
        *,
        encoding: str = "utf-8-sig",
        separator: str | None = None,
        sheet: str | int | None = None,
        **options: Unpack[Options],
    ) -> Table:
        """Open CSV, TSV (either may be gzipped), Parquet or a workbook; "-" is standard input."""
        from docalc.data.reading.files import open_file, source_in

        if not isinstance(path, str | os.PathLike):
            raise DataError(
                f"Table.read takes a path, but got {type(path).__name__}. For a frame use Table.from_frame."
            )
        file = open_file(os.fspath(path))
        source, separator = source_in(file, encoding, separator, sheet)
        return Table(source, file.name, options, semicolons=separator == ";")

    @staticmethod
    def from_frame(frame: Any, **options: Unpack[Options]) -> Table:
        """Use a pandas, polars, PyArrow, DuckDB, Dask or Spark frame, without copying it. Leave it unchanged after."""
        from docalc.data.reading.frames import Frame

        return Table(Frame(frame), "The frame", options)

    @staticmethod
    def from_rows(columns: Sequence[str], rows: Iterable[Sequence[Any]], /, **options: Unpack[Options]) -> Table:
        """Use rows of Python values. A weight is a number, a sympy expression, or text such as `p*(1-q)`."""
        held = list(rows)
        for number, row in enumerate(held, 1):
            if isinstance(row, Mapping) or not isinstance(row, Sized):
                raise DataError(f"Row {number} must be a list of cells, but is of type {type(row).__name__}.")
            if len(row) != len(columns):
                raise DataError(f"Row {number} has {len(row)} cells, but the columns are {listing(map(str, columns))}.")
        source = InMemory.of([text_of(column) for column in columns], held, "row", range(1, len(held) + 1))
        return Table(source, "The table", options)

    @staticmethod
    def from_counts(counts: Counts) -> Table:
        """A table that has these counts. Counts of units stand for that many rows."""
        columns = [Column(levels, codes) for levels, codes in zip(counts.levels, counts.codes.T, strict=True)]
        options: Options = {"verbatim": counts.nodes}
        if counts.sample_size is not None:
            return Table(InMemory(counts.nodes, columns, counts.weights.astype(np.int64)), "The table", options)
        weight = "weight"
        while weight in counts.nodes:
            weight += "_"
        columns.append(Column.of(counts.weights.tolist()))
        source = InMemory((*counts.nodes, weight), columns, np.ones(len(counts.weights), np.int64))
        return Table(source, "The table", options | {"weight": weight})

    def has(self, node: str) -> bool:
        """Whether some column holds this node."""
        return bool(set(self._matches(node)) - {self._tally.weight})

    def is_binned(self, node: str) -> bool:
        return self._position(node) in self._tally.bins

    def counts(self, nodes: Iterable[str], *, exact: bool = False, averaged: str | None = None) -> Counts:
        """The weight of each combination of these nodes' values, by one group-by where the data lives.

        `exact` reads the weights as Fractions. An `averaged` node is not grouped by, but summed in each cell.
        """
        wanted = tuple(node for node in dict.fromkeys(nodes) if node != averaged)
        key = (wanted, exact, averaged)
        if key not in self._counted:
            wider = (
                counts
                for (known, *how), counts in self._counted.items()
                if how == [exact, averaged] and not counts.dropped and set(wanted) <= set(known)
            )
            found = min(wider, key=lambda counts: len(counts.codes), default=None)
            self._counted[key] = found.marginal(wanted) if found else self._count(*key)
        return self._counted[key]

    def _count(self, nodes: tuple[str, ...], exact: bool, averaged: str | None) -> Counts:
        owners: dict[int | None, str] = {self._tally.weight: "the weight"}
        positions = {}
        for node in nodes if averaged is None else (*nodes, averaged):
            positions[node] = k = self._position(node, f" If it has another name, map it: columns={{{node!r}: ...}}.")
            if owners.setdefault(k, node) != node:
                raise DataError(f"{self.name}: the column {self._header[k]} cannot be both {owners[k]} and {node}.")
        outcome = None if averaged is None else positions.pop(averaged)
        counts = self._tally.counts(positions, outcome, exact=exact)
        if not self._counted and self.weight is None and (counts.sample_size or 0) <= _CROSS_TABLE_ROWS:
            self._refuse_forgotten_weight(owners, (counts.sample_size or 0) + counts.dropped)
        # Whole percentages would pass for a sample of a hundred.
        return replace(counts, sample_size=None) if re.fullmatch(_SHARE, self.weight or "") else counts

    def _matches(self, name: str) -> list[int]:
        if name in self._mapped:
            return [self._mapped[name]]
        if name in self._header:
            return [k for k, column in enumerate(self._header) if column == name]
        return [k for k, column in enumerate(self._header) if _loosely(column) == _loosely(name)]

    def _position(self, name: str, advice: str = "") -> int:
        if not isinstance(name, str | int):
            raise DataError(f"An option names a column by its header, but got a {type(name).__name__}.")
        found = self._matches(name)
        if len(found) > 1:
            places = " and ".join(f"{self._header[k]} (column {k + 1})" for k in found)
            raise DataError(f"{self.name}: {name} could be {places}. Rename all but one.")
        if not found:
            named = [column for column in self._header if column]
            nearest = suggestion(str(name), named)
            hint = f" {nearest}" if nearest.startswith("Did") else ""
            raise DataError(f"{self.name} has no column {name}. Its header is: {listing(named, 40)}.{hint}{advice}")
        return found[0]

    def _refuse_forgotten_weight(self, used: Collection[int | None], rows: int) -> None:
        """Read as one unit a row, a table of counts would give a wrong number that looks right."""
        for k, name in enumerate(self._header):
            if k in used or k in self._tally.verbatim or not _WEIGHT_NAME.fullmatch(name) or len(self.columns) < 2:
                continue
            if self._is_cross_table(k, [j for j in used if j is not None], rows):
                raise DataError(
                    f"{self.name} has one row for each combination of values, and a column {self._header[k]}. If that "
                    f"holds counts or probabilities, say weight={self._header[k]!r} (--weight {self._header[k]}). "
                    "If each row is one unit, name the column in verbatim= (--verbatim)."
                )

    def _is_cross_table(self, weight: int, used: Collection[int], rows: int) -> bool:
        """Whether there are numbers in this column, and one row for each combination of values in some others.

        Those are the used ones, with or without the rest that repeat: row numbers and percentages make no difference.
        """
        source = self._tally.source
        named = [k for k, name in enumerate(self._header) if name and not _WEIGHT_NAME.fullmatch(name)]
        rest = [k for k in named if k not in used and len(source.sample(k)) < min(rows, SAMPLE_ROWS / 2)]
        weights, *keys = source.group(Request((weight, *used, *rest))).keys

        def crossed(columns: list[Column]) -> bool:
            sizes = [len(column.values) for column in columns]
            distinct = len(number_cells(np.stack([column.codes for column in columns], axis=1), sizes)[1])
            return distinct == rows and 2 * rows >= math.prod(sizes) and (len(sizes) == 1 or max(sizes) < rows)

        counts = any(map(is_number, set(map(text_of, weights.values)) - {"0", "1"}))
        return counts and any(crossed(columns) for columns in (keys[: len(used)], keys) if columns)

    def to_frame(self, backend: str = "pandas") -> Any:
        """The rows, uncleaned, in a "pandas", "polars" or "pyarrow" frame. Equal rows may come together."""
        from docalc.data.reading.frames import frame_of

        named = tuple(self._header.index(column) for column in dict.fromkeys(self._header) if column)
        groups = self._tally.source.group(Request(named))
        limits.CELLS.check(int(groups.rows.sum()) * len(named), "Use Table.counts instead.")
        cells = {self._header[k]: column for k, column in zip(named, groups.keys, strict=True)}
        return frame_of(cells, groups.rows, backend)

    def __str__(self) -> str:
        kind = "one row for each unit" if self.weight is None else f"weighted by {self.weight}"
        return f"{self.name}: {listing(self.columns)}; {kind}"

    def __repr__(self) -> str:
        return f"<Table {self}>"


def _loosely(name: object) -> str:
    return " ".join(text_of(name).casefold().split())
