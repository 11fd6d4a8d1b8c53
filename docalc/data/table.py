"""A table of rows, counts or probabilities."""

from __future__ import annotations

import csv
from collections.abc import Iterable, Sequence
from fractions import Fraction
from os import PathLike
from typing import Any

import numpy as np

from docalc.data.counts import Counts, code_type
from docalc.display import Displayable
from docalc.errors import DataError, suggestion
from docalc.graph.variables import reading_order


class Table(Displayable):
    def __init__(self, columns: Sequence[str], rows: list[Sequence[Any]], weight: str | None) -> None:
        self._header, self._rows, self.weight = list(columns), rows, weight
        self.columns = tuple(name for name in columns if name != weight)

    @staticmethod
    def read(path: str | PathLike[str], *, weight: str | None = None, encoding: str = "utf-8-sig") -> Table:
        with open(path, encoding=encoding, newline="") as file:
            header, *rows = filter(None, csv.reader(file))
        return Table.from_rows(header, rows, weight=weight)

    @staticmethod
    def from_rows(columns: Sequence[str], rows: Iterable[Sequence[Any]], *, weight: str | None = None) -> Table:
        """`weight` names one of the columns."""
        return Table(columns, list(rows), weight)

    @staticmethod
    def from_counts(counts: Counts) -> Table:
        cells = zip(counts.codes.tolist(), counts.weights.tolist(), strict=True)
        rows = [[*(labels[k] for labels, k in zip(counts.levels, cell, strict=True)), n] for cell, n in cells]
        return Table.from_rows([*counts.nodes, "weight"], rows, weight="weight")

    def _column(self, name: str) -> list[Any]:
        if name not in self._header:
            raise DataError(f"The table has no column {name}. {suggestion(name, self._header)}")
        position = self._header.index(name)
        return [row[position] for row in self._rows]

    def counts(self, nodes: Iterable[str], *, exact: bool = False, averaged: str | None = None) -> Counts:
        def numbers(cells: list[Any]) -> Any:
            read = [cell if hasattr(cell, "free_symbols") else Fraction(str(cell)) for cell in cells]
            return np.array(read, object if exact or not all(isinstance(n, Fraction) for n in read) else float)

        names = tuple(node for node in nodes if node != averaged)
        columns = [list(map(str, self._column(node))) for node in names]
        levels = tuple(tuple(sorted(set(column), key=reading_order)) for column in columns)
        codes = np.empty((len(self._rows), len(names)), code_type(levels))
        for axis, column in enumerate(columns):
            codes[:, axis] = [levels[axis].index(cell) for cell in column]
        weights = numbers(self._column(self.weight) if self.weight else [1] * len(self._rows))
        size = int(weights.sum()) if all(n % 1 == 0 for n in weights) else None
        y = None if averaged is None else numbers(self._column(averaged))
        sums = (None, None) if y is None else (weights * y, weights * y * y)
        return Counts(names, levels, codes, weights, size, 0, *sums).merged()
