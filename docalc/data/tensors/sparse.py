"""Tensors too wide to hold whole. Each is a rule that extends given rows by the cells that are not zero."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from math import prod
from typing import Final, NamedTuple, TypeAlias

import numpy as np

from docalc import limits
from docalc.data.counts import Array, add_up, number_cells
from docalc.data.tensors.dense import Axis, Cells, Place, Recoded, Sizes, Tensor, divided, times

ADVICE: Final = "State values for some symbols, or use fewer or coarser covariates."


class Rows(NamedTuple):
    """Positions along some axes, with a cell for each row, and the row of the input that it came from."""

    columns: dict[Axis, Array]
    origin: Array
    cells: Cells

    @staticmethod
    def ones(columns: dict[Axis, Array], length: int) -> Rows:
        return Rows(columns, np.arange(length), Cells(np.ones(length, np.int8)))

    @property
    def length(self) -> int:
        return len(self.origin)

    def take(self, index: Array) -> Rows:
        columns = {axis: column[index] for axis, column in self.columns.items()}
        return Rows(columns, self.origin[index], self.cells.at(index))

    def expanded(self, sizes: Sizes) -> Rows:
        """Each row once for every position along those of the axes that it lacks."""
        new = {axis: size for axis, size in sizes.items() if axis not in self.columns}
        if not new:
            return self
        each = prod(new.values()) if self.length else 0
        limits.JOINED.check(self.length * each, ADVICE)
        rows = self.take(np.repeat(np.arange(self.length), each))
        rest = np.arange(each)
        for axis, size in new.items():
            rest, position = np.divmod(rest, size)
            rows.columns[axis] = np.tile(position.astype(np.min_scalar_type(-1 - size)), self.length)
        return rows

    def joined(self, factor: Factor, combine: Callable[[Cells, Cells], Cells] = times) -> Rows:
        """The rows extended by the factor's axes and combined with its cells. Those where it is zero may go."""
        sparse = factor if isinstance(factor, Sparse) else listing_of(factor)
        rows = self.expanded(sparse.needs)
        found = sparse.extend(Rows.ones({a: rows.columns[a] for a in sparse.sizes if a in rows.columns}, rows.length))
        columns = {a: found.columns[a] if a in found.columns else c[found.origin] for a, c in rows.columns.items()}
        cells = combine(rows.cells.at(found.origin), found.cells)
        return Rows(columns | found.columns, rows.origin[found.origin], cells)

    def summed(self, kept: Sizes, dropped: Collection[Axis]) -> Rows:
        """Without the dropped axes. Rows of one origin that agree along `kept` are added up."""
        span = int(self.origin.max(initial=0)) + 1
        cell, distinct = number_cells(_matrix([self.columns[axis] for axis in kept], self.length), [*kept.values()])
        group, first = number_cells(_matrix([self.origin, cell], self.length), [span, len(distinct)])
        values, gaps = self.cells
        values = values if values.dtype == float else values.astype(object)
        merged = {axis: column[first] for axis, column in self.columns.items() if axis not in dropped}
        worst = None
        if gaps is not None:
            np.maximum.at(worst := np.zeros(len(first), np.int64), group, gaps)
        return Rows(merged, self.origin[first], Cells(add_up(values, group, len(first)), worst))


class Sparse:
    """`extend` takes rows of ones that hold the axes in `needs`, and gives them the other axes and their cells."""

    def __init__(self, sizes: Sizes, needs: Sizes, extend: Callable[[Rows], Rows], parts: Sequence[Factor] = ()):
        self.sizes, self.needs, self.extend = sizes, needs, extend
        self.spoils: bool = any(part.spoils for part in parts)
        """Whether a cell may be unbounded."""
        inner = [part for part in parts if isinstance(part, Sparse)]
        self.depth: int = 1 + max((part.depth for part in inner), default=0)
        self.lookups: int = 1 + sum(part.lookups for part in inner)
        limits.NESTING.check(self.depth, ADVICE)
        limits.LOOKUPS.check(self.lookups, ADVICE)

    def select(self, places: Mapping[Axis, Place]) -> Sparse:
        """As `Tensor.select`."""
        read = {axis: places.get(axis, axis) for axis in self.sizes}
        sizes: Sizes = {}
        needs: Sizes = {}
        for axis, place in read.items():
            if isinstance(place, Recoded):
                sizes[place.axis] = needs[place.axis] = len(place.positions)
            elif not isinstance(place, int):
                if place in sizes or axis in self.needs:
                    needs[place] = self.sizes[axis]
                sizes[place] = self.sizes[axis]

        def extend(rows: Rows) -> Rows:
            known = {}
            for axis, place in read.items():
                if isinstance(place, Recoded):
                    known[axis] = np.array(place.positions)[rows.columns[place.axis]]
                elif isinstance(place, int):
                    known[axis] = np.full(rows.length, place, np.min_scalar_type(-1 - place))
                elif place in rows.columns:
                    known[axis] = rows.columns[place]
            found = self.extend(Rows.ones(known, rows.length))
            columns = {axis: column[found.origin] for axis, column in rows.columns.items()}
            return found._replace(columns=columns | {read[a]: found.columns[a] for a in read if a not in known})

        return Sparse(sizes, needs, extend, [self])


Factor: TypeAlias = Tensor | Sparse


def sizes_of(factors: Iterable[Factor]) -> Sizes:
    sizes: Sizes = {}
    for factor in factors:
        sizes.update(zip(factor.axes, factor.values.shape) if type(factor) is Tensor else factor.sizes)  # noqa: B905
    return sizes


def _matrix(columns: Sequence[Array], length: int) -> Array:
    return np.stack(columns).T if columns else np.empty((length, 0), np.int8)


def listing(sizes: Sizes, columns: Mapping[Axis, Array], cells: Cells) -> Sparse:
    """The tensor that has these cells at these distinct positions, and is zero elsewhere."""
    length = len(cells.values)

    def extend(rows: Rows) -> Rows:
        both = [np.concatenate([columns[axis], column]) for axis, column in rows.columns.items()]
        key, distinct = number_cells(_matrix(both, length + rows.length), [sizes[axis] for axis in rows.columns])
        own, sought = key[:length], key[length:]
        per_key = np.bincount(own, minlength=len(distinct))
        matches = per_key[sought]
        limits.JOINED.check(total := int(matches.sum()), ADVICE)
        origin = np.repeat(np.arange(rows.length), matches)
        shift = (np.cumsum(per_key) - per_key)[sought] - (np.cumsum(matches) - matches)
        entry = np.argsort(own, kind="stable")[shift[origin] + np.arange(total)]
        return Rows({axis: columns[axis][entry] for axis in sizes}, origin, cells.at(entry))

    return Sparse(sizes, {}, extend)


def listing_of(tensor: Tensor) -> Sparse:
    filled = ~tensor.cells.is_zero
    positions = np.argwhere(filled).astype(np.min_scalar_type(-1 - max(filled.shape, default=0)))
    return listing(tensor.sizes, dict(zip(tensor.axes, positions.T, strict=True)), tensor.cells.at(filled))


def cells_at(factor: Factor, rows: Rows) -> Cells:
    """The factor's cell in each row. The rows hold all of its axes."""
    found = Rows.ones({axis: rows.columns[axis] for axis in factor.sizes}, rows.length).joined(factor)
    return scattered(found.cells, (found.origin,), (rows.length,))


def scattered(cells: Cells, index: tuple[Array, ...], shape: tuple[int, ...]) -> Cells:
    """Zeros, but for these cells at these distinct positions."""

    def spread(entries: Array) -> Array:
        array = np.zeros(shape, entries.dtype)
        array[index] = entries
        return array

    return Cells(spread(cells.values), None if cells.gaps is None else spread(cells.gaps))


def pointwise(operation: Callable[..., Cells], factors: Sequence[Factor]) -> Sparse:
    sizes = sizes_of(factors)

    def extend(rows: Rows) -> Rows:
        return rows._replace(cells=operation(*[cells_at(factor, rows) for factor in factors]))

    return Sparse(sizes, sizes, extend, factors)


Flag: TypeAlias = Callable[[dict[Axis, Array], int], Array]
"""Gives a gap for each of so many zero denominators, from their positions."""


def flagged(cells: Cells, positions: Callable[[Array], dict[Axis, Array]], flag: Flag) -> Cells:
    """The cells, with each zero made a gap."""
    zero = cells.is_zero
    if not zero.any():
        return cells
    gaps = np.zeros(zero.shape, np.int64) if cells.gaps is None else cells.gaps.copy()
    gaps[zero] = flag(positions(zero), int(zero.sum()))
    return Cells(cells.values, gaps)


def with_gaps(denominator: Sparse, flag: Flag) -> Sparse:
    def extend(rows: Rows) -> Rows:
        def positions(zero: Array) -> dict[Axis, Array]:
            return {axis: column[zero] for axis, column in rows.columns.items()}

        return rows._replace(cells=flagged(cells_at(denominator, rows), positions, flag))

    return Sparse(denominator.sizes, denominator.sizes, extend, [denominator])


def quotient(numerator: Factor, denominator: Factor) -> Sparse:
    """Sparse within each stratum of the denominator, and undefined throughout one in which it is a gap."""
    sizes = sizes_of([numerator, denominator])

    def extend(rows: Rows) -> Rows:
        rows = rows._replace(cells=cells_at(denominator, rows))
        empty = np.zeros(rows.length, bool) if rows.cells.gaps is None else rows.cells.gaps != 0
        defined = rows.take(~empty).joined(numerator, lambda below, above: divided(above, below))
        if not empty.any():
            return defined
        undefined = rows.take(empty).expanded(sizes)
        return _stacked(defined, undefined._replace(cells=divided(cells_at(numerator, undefined), undefined.cells)))

    needs = denominator.sizes | (numerator.needs if isinstance(numerator, Sparse) else {})
    return Sparse(sizes, needs, extend, [numerator, denominator])


def _stacked(*parts: Rows) -> Rows:
    columns = {axis: np.concatenate([part.columns[axis] for part in parts]) for axis in parts[0].columns}
    values = np.concatenate([part.cells.values for part in parts])
    gaps = [np.zeros(part.length, np.int64) if part.cells.gaps is None else part.cells.gaps for part in parts]
    return Rows(columns, np.concatenate([part.origin for part in parts]), Cells(values, np.concatenate(gaps)))


def sum_product(factors: Sequence[Factor], summed: Collection[Axis]) -> Sparse:
    kept = {axis: size for axis, size in sizes_of(factors).items() if axis not in summed}
    sparse = [factor for factor in factors if isinstance(factor, Sparse)]
    made = {axis for factor in sparse for axis in factor.sizes if axis not in factor.needs}
    needs = {axis: size for axis, size in kept.items() if axis not in made}
    return Sparse(kept, needs, lambda rows: join(rows, factors, summed)[0], factors)


def join(rows: Rows, factors: Sequence[Factor], summed: Collection[Axis], most: int = 0) -> tuple[Rows, bool]:
    """Multiply the factors into the rows, those that add the fewest rows first, and sum each axis once it is done.

    With `most`, only about so many rows are carried along, and the second result tells whether any were left out.
    """
    pending, sizes, given, thinned = list(factors), sizes_of(factors), set(rows.columns), False

    def growth(factor: Factor) -> tuple[int, int]:
        needs = factor.needs if isinstance(factor, Sparse) else factor.sizes
        new = [axis for axis in factor.sizes if axis not in rows.columns]
        return prod(needs.get(axis, 1) for axis in new), len(new)

    while pending:
        if most and rows.length > most:
            rows, thinned = rows.take(np.random.default_rng(0).choice(rows.length, most, replace=False)), True
        rows = rows.joined(pending.pop(min(range(len(pending)), key=lambda k: growth(pending[k]))))
        if (zero := rows.cells.is_zero).any():
            rows = rows.take(~zero)
        awaited = sizes_of(pending)
        if done := {axis for axis in rows.columns if axis in summed and axis not in awaited}:
            rows = rows.summed({a: sizes[a] for a in rows.columns if a not in done and a not in given}, done)
    return rows, thinned
