"""From a source's raw groups to clean counts."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple

import numpy as np

from docalc.data.counts import Array, Counts, code_type
from docalc.data.reading.bins import bands_of_cuts, binned, quantile_cuts
from docalc.data.reading.cells import decimal_mark, missing_among, read_numbers, text_of
from docalc.data.reading.groups import SAMPLE_ROWS, BadCell, Column, Groups, Request, Source, first_mark
from docalc.data.reading.labels import VERBATIM, is_continuous, levels_of, refuse_slip
from docalc.data.reading.summaries import refuse_summaries
from docalc.errors import ContinuousColumnError, DataError, listing


class _Sums(NamedTuple):
    weights: Array
    totals: Array | None
    squares: Array | None
    units: int | None


@dataclass
class Tally:
    """A source, and how to read its columns, which are positions in its header."""

    source: Source
    name: str
    weight: int | None
    drop: bool
    bins: dict[int, int | tuple[float, ...]]
    verbatim: frozenset[int]
    decimal: str | None
    semicolons: bool
    _marks: dict[int, str | None] = field(default_factory=dict)
    _searched: bool = False

    def counts(self, nodes: Mapping[str, int], outcome: int | None, *, exact: bool) -> Counts:
        keys = tuple(nodes.values())
        for key in keys:  # before a scan that would keep a group for every row
            self._refuse_continuous(key, self.source.sample(key), None)
        self._refuse_summaries_beside(keys)
        cuts = {key: self.cuts(key) for key in keys if key in self.bins}
        request = Request(keys, self.weight, outcome, cuts=cuts, exact=exact)
        groups, dropped = self._complete_groups(request)
        self._searched = True
        weights, totals, squares, units = self._sums(request, groups)
        if weights.dtype == object and not exact:  # symbols, which no float may join
            return self.counts(nodes, outcome, exact=True)
        columns = []
        for key, column in zip(keys, groups.keys, strict=True):
            if key in cuts:
                columns.append(binned(self._numbers(key, column.values), column.codes, cuts[key]))
                continue
            self._refuse_continuous(key, column.values, units if self.weight is None else None)
            with self._blaming(key):
                if key not in self.verbatim:
                    refuse_slip(column, groups.rows)
                columns.append(
                    levels_of(column, verbatim=key in self.verbatim, mark=self.decimal, semicolons=self.semicolons)
                )
        levels = tuple(tuple(column.values) for column in columns)
        codes = np.empty((len(weights), len(keys)), code_type(levels), order="F")
        for axis, column in enumerate(columns):
            codes[:, axis] = column.codes
        return Counts(tuple(nodes), levels, codes, weights, units, dropped, totals, squares).merged()

    def cuts(self, column: int) -> tuple[float, ...]:
        """The cut points of a binned column. Quantiles are those of all its numbers, whatever else is missing."""
        if isinstance(wanted := self.bins[column], int):
            apart: Collection[int] | Literal["all"] = "all"
            if not 0 < len(self.source.sample(column)) <= SAMPLE_ROWS / 2:  # too many to hold: a rough pass first
                apart = bands_of_cuts(*self._distribution(column, ()), wanted)
            self.bins[column] = wanted = quantile_cuts(*self._distribution(column, apart), wanted)
        return wanted

    def _distribution(self, column: int, apart: Collection[int] | Literal["all"]) -> tuple[Array, Array]:
        """The mean and the weight of each group of the column's numbers."""
        request = Request((), self.weight, column, apart=apart)
        weights, totals, _, _ = self._sums(request, replace(self, drop=True)._complete_groups(request)[0])
        if totals is None or weights.dtype == object:
            raise DataError(f"{self.name}: weights with symbols have no quantiles. Give cut points instead.")
        occurs = weights > 0
        return totals[occurs] / weights[occurs], weights[occurs]

    def _refuse_summaries_beside(self, keys: Collection[int]) -> None:
        """A total row is marked in one column, which a query may well not use."""
        unused = [k for k in range(len(self.source.header)) if k not in {*keys, *self.verbatim, self.weight}]
        for column, cell in self.source.summary_marks(unused).items() if unused and not self._searched else ():
            if len(sample := self.source.sample(column)) > SAMPLE_ROWS / 2:  # names of units, too many to group by
                names = Column.of([*sample, cell]).values
                ones, no_gaps = np.ones(len(names)), np.zeros(len(names), bool)
                with self._blaming(column):
                    refuse_summaries(Column.of(names), ones, no_gaps, weighted=False)
            else:
                replace(self, drop=True)._complete_groups(Request((column,), self.weight))

    def _complete_groups(self, request: Request) -> tuple[Groups, int]:
        """The groups without missing cells, and the number of rows in the others."""
        measures = [k for k in (request.weight, request.outcome) if k is not None]
        marks = {k: self._mark(k, self.source.sample(k)) for k in (*measures, *request.cuts)}
        groups = self.source.group(replace(request, marks=marks))
        if not groups.rows.sum():
            raise DataError(f"{self.name} has a header but no rows.")
        positions = [*request.keys, *measures]
        columns = [column for column in (*groups.keys, groups.weight, groups.outcome) if column is not None]
        absent = [
            missing_among(values, numeric=k in marks, verbatim=k in self.verbatim and k not in marks)
            for k, (values, _) in zip(positions, columns, strict=True)
        ]
        incomplete = np.zeros(len(groups.rows), bool)
        for gaps, column in zip(absent, columns, strict=True):
            if gaps.any():
                incomplete |= gaps[column.codes]
        self._refuse_other_rows(request, groups, incomplete)
        if not incomplete.any():
            return groups, 0
        if not self.drop or incomplete.all():
            raise self._missing_cells(positions, columns, absent, groups.rows, incomplete)
        return _without(groups, incomplete), int(groups.rows[incomplete].sum())

    def _refuse_other_rows(self, request: Request, groups: Groups, incomplete: Array) -> None:
        """Totals and repeated headers are no units."""
        for key, column in zip(request.keys, groups.keys, strict=True):
            words = [cell for cell in column.values if isinstance(cell, str)] if key not in self.verbatim else []
            with self._blaming(key):
                for word in words:
                    if word.strip().lstrip("\ufeff") == self.source.header[key] and self._repeats_header(
                        request, groups
                    ):
                        raise BadCell(
                            word, f"the header is repeated. Delete the row or, if it holds values, {VERBATIM}."
                        )
                if first_mark(words):
                    weights = np.zeros(len(incomplete))
                    if not incomplete.all():
                        known = self._sums(request, _without(groups, incomplete)).weights
                        weights = weights.astype(known.dtype)
                        weights[~incomplete] = known
                    refuse_summaries(column, weights, incomplete, weighted=self.weight is not None)

    def _repeats_header(self, request: Request, groups: Groups) -> bool:
        named = np.ones(len(groups.rows), bool)
        for key, (values, codes) in zip(request.keys, groups.keys, strict=True):
            named &= np.array([text_of(cell) == self.source.header[key] for cell in values])[codes]
        return bool(named.any()) and (len(request.keys) > 1 or 20 * groups.rows[named].sum() < groups.rows.sum())

    def _missing_cells(
        self, positions: list[int], columns: list[Column], absent: list[Array], rows: Array, incomplete: Array
    ) -> DataError:
        found, spelt = {}, False
        for k, (values, codes), gaps in zip(positions, columns, absent, strict=True):
            if gaps.any():
                cells = [values[j] for j in np.flatnonzero(gaps).tolist()]
                written = listing(sorted({repr(text_of(cell)) for cell in cells if isinstance(cell, str)} - {"''"}))
                place = self.source.place(k, cells[0])
                notes = "; ".join(filter(None, [written and f"written {written}", place and f"see {place}"]))
                found[k] = f"{rows[gaps[codes]].sum():,} in {self.source.header[k]}" + (f" ({notes})" if notes else "")
                spelt |= bool(written) and k != self.weight
        fix = (
            "No row is complete."
            if incomplete.all()
            else f'Fill them in, or drop those {rows[incomplete].sum():,} of {rows.sum():,} rows with missing="drop" '
            "(--missing drop)."
        )
        keep = f" If such a word is a value, {VERBATIM}." if spelt else ""
        return DataError(f"{self.name} has missing cells: {listing(found.values())}. {fix}{keep}")

    def _sums(self, request: Request, groups: Groups) -> _Sums:
        """Multiply the engine's sums by the cells that it left to Python."""
        rows = groups.rows.astype(object if request.exact else float)
        weights, totals, squares, parts = groups.sums or (rows, rows, rows, np.zeros(1))
        w = read_numbers([1], ".", exact=request.exact)
        codes = np.zeros(len(rows), np.int8)
        if groups.weight is not None and request.weight is not None:
            cells, codes = groups.weight
            w = self._numbers(request.weight, cells, exact=request.exact, symbols=True)
            with self._blaming(request.weight):
                for k in np.flatnonzero(w < 0 if w.dtype != object else [_is_negative(n) for n in w])[:1]:
                    raise BadCell(cells[k], f"the weight {text_of(cells[k])} is negative.")
        weights = weights * w[codes]
        total = weights.sum()
        if total == 0 or total == np.inf:
            raise DataError(f"{self.name}: the weights add up to {total}.")
        whole = not parts.any() and not hasattr(total, "free_symbols") and not (w % 1).any()
        units = int(total) if whole and (self.weight is None or total > 1) else None
        if groups.outcome is None or request.outcome is None:
            return _Sums(weights, None, None, units)
        y = self._numbers(request.outcome, groups.outcome.values, exact=request.exact)[groups.outcome.codes]
        return _Sums(weights, totals * w[codes] * y, squares * w[codes] * y * y, units)

    def _mark(self, column: int, cells: Sequence[Any]) -> str | None:
        """In a weight, 1.486 may well be a count. Elsewhere it is a decimal, unless the file's commas are taken."""
        if self._marks.get(column) is None:
            likely = column != self.weight and not self.semicolons
            self._marks[column] = self.decimal or decimal_mark(cells, dot_is_likely=likely)
        return self._marks[column]

    def _numbers(self, column: int, cells: Sequence[Any], *, exact: bool = False, symbols: bool = False) -> Array:
        with self._blaming(column):
            return read_numbers(cells, self._mark(column, cells), exact=exact, symbols=symbols)

    def _refuse_continuous(self, column: int, cells: Sequence[Any], rows: int | None) -> None:
        if column not in self.bins and column not in self.verbatim and is_continuous(cells, rows):
            name = self.source.header[column]
            raise ContinuousColumnError(
                f"{self.name}: the column {name} is continuous, with values such as {text_of(cells[1])}. "
                f"Cut it into intervals with bins={{{name!r}: 4}} (--bin {name}=4). An outcome can "
                f"stay as it is inside E[...]. If each value is a category, {VERBATIM}."
            )

    @contextmanager
    def _blaming(self, column: int) -> Iterator[None]:
        try:
            yield
        except BadCell as bad:
            place = [
                self.name,
                self.source.place(column, bad.cell),
                f"column {self.source.header[column] or column + 1}",
            ]
            raise DataError(f"{', '.join(filter(None, place))}: {bad}") from None


def _without(groups: Groups, dropped: Array) -> Groups:
    kept = ~dropped
    weight, outcome = (None if column is None else column.where(kept) for column in (groups.weight, groups.outcome))
    keys = [column.where(kept) for column in groups.keys]
    return Groups(keys, groups.rows[kept], weight, outcome, [sums[kept] for sums in groups.sums])


def _is_negative(number: Any) -> bool:
    return bool(number.is_negative if hasattr(number, "is_negative") else number < 0)
