"""Dense tensors with named axes, whose cells may be undefined.

A cell is undefined where its `gaps` entry is not 0; the entry says why (see `evaluation.Causes`). Below `UNBOUNDED`
the cell is an unknown but bounded number, so zero times it is zero. From `UNBOUNDED` up it spoils all that it meets.
A tensor is constant along any axis that it lacks.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping
from fractions import Fraction
from typing import Final, NamedTuple, TypeAlias

import numpy as np

from docalc.data.counts import Array

Axis: TypeAlias = Hashable
"""Anything but an int, which is a position along an axis."""
Sizes: TypeAlias = dict[Axis, int]
UNBOUNDED: Final = 1 << 60
_ROUNDING: Final = 2e-15


class Recoded(NamedTuple):
    """An axis read through another: at position i of `axis`, it has position `positions[i]`."""

    axis: Axis
    positions: tuple[int, ...]


Place: TypeAlias = int | Recoded | Axis


class Cells(NamedTuple):
    """Numbers and their gaps, in arrays that broadcast. The value of an undefined cell means nothing."""

    values: Array
    gaps: Array | None = None

    def at(self, index: Array | tuple[Array | int | slice, ...]) -> Cells:
        values = np.asarray(self.values[index], self.values.dtype)
        return Cells(values, None if self.gaps is None else np.asarray(self.gaps[index]))

    @property
    def is_zero(self) -> Array:
        zero = np.asarray(self.values == 0)
        return zero if self.gaps is None else zero & (self.gaps == 0)


def _result(values: object, *operands: Cells) -> Cells:
    """The values, undefined wherever an operand is. numpy gives a bare object for an array with no axes."""
    array = np.asarray(values, np.result_type(*[operand.values for operand in operands]))
    gaps = None
    for operand in operands:
        if operand.gaps is not None:
            gaps = np.maximum(np.zeros(array.shape, np.int64) if gaps is None else gaps, operand.gaps)
    return Cells(array, None if gaps is None else np.asarray(gaps))


def plus(a: Cells, b: Cells) -> Cells:
    """Floats that cancel but for rounding give zero, so that dividing by their difference is still caught."""
    values, gaps = _result(a.values + b.values, a, b)
    return Cells(
        np.where(abs(values) < _ROUNDING * abs(a.values), 0, values) if values.dtype == float else values, gaps
    )


def negative(a: Cells) -> Cells:
    return _result(-a.values, a)


def unbounded(a: Cells) -> Cells:
    return a if a.gaps is None else Cells(a.values, np.where(a.gaps == 0, 0, a.gaps | UNBOUNDED))


def spoilt(a: Cells, *others: Cells) -> Cells:
    """a, but undefined wherever one of the others is unbounded."""
    gaps = [np.where(b.gaps >= UNBOUNDED, b.gaps, 0) for b in others if b.gaps is not None]
    return _result(a.values, a, *(Cells(a.values, each) for each in gaps))


def where_defined(a: Cells) -> Cells:
    return Cells(a.values if a.gaps is None else np.where(a.gaps == 0, a.values, 0))


def definedness(a: Cells) -> Cells:
    return where_defined(Cells(np.ones_like(a.values), a.gaps))


def with_causes(a: Cells, b: Cells) -> Cells:
    """a, with its gaps explained by those of b where b has any."""
    return (
        a
        if a.gaps is None or b.gaps is None
        else Cells(a.values, np.where(a.gaps * b.gaps.astype(bool), b.gaps, a.gaps))
    )


def times(a: Cells, b: Cells) -> Cells:
    values, gaps = _result(a.values * b.values, a, b)
    return Cells(values, None if gaps is None else np.where((a.is_zero | b.is_zero) & (gaps < UNBOUNDED), 0, gaps))


def divided(a: Cells, b: Cells) -> Cells:
    """a / b, where every zero of b is already a gap. Only 0/0 can be bounded."""
    if b.gaps is None:
        return _result(a.values / b.values, a, b)
    one = Fraction(1) if b.values.dtype == object else 1.0
    values, gaps = _result(a.values / np.where(b.gaps == 0, b.values, np.asarray(one)), a, b)
    known = np.asarray(a.values != 0) & (True if a.gaps is None else a.gaps == 0)
    assert gaps is not None
    return Cells(values, np.where(known & (b.gaps != 0), gaps | UNBOUNDED, gaps))


class Tensor(NamedTuple):
    """An array with a name for each axis."""

    axes: tuple[Axis, ...]
    values: Array
    gaps: Array | None = None

    @staticmethod
    def of(axes: Iterable[Axis], cells: Cells) -> Tensor:
        values, gaps = cells
        return Tensor(tuple(axes), values, gaps if gaps is not None and gaps.any() else None)

    @property
    def sizes(self) -> Sizes:
        return dict(zip(self.axes, self.values.shape, strict=True))

    @property
    def spoils(self) -> bool:
        return self.gaps is not None and bool(self.gaps.max() >= UNBOUNDED)

    @property
    def cells(self) -> Cells:
        return Cells(self.values, self.gaps)

    def along(self, axes: Iterable[Axis]) -> Cells:
        """The cells, arranged to broadcast over these axes, which include its own."""
        own = {axis: position for position, axis in enumerate(self.axes)}
        order = [own.get(axis) for axis in axes]
        moved = [position for position in order if position is not None]
        shape = [1 if position is None else self.values.shape[position] for position in order]
        gaps = None if self.gaps is None else self.gaps.transpose(moved).reshape(shape)
        return Cells(self.values.transpose(moved).reshape(shape), gaps)

    def select(self, places: Mapping[Axis, Place]) -> Tensor:
        """Fix, rename or recode axes. Axes that come to share a name are read along their diagonal."""
        return placed(self.cells, [places.get(axis, axis) for axis in self.axes])


def placed(cells: Cells, places: list[Place]) -> Tensor:
    """The tensor in which each dimension of the cells has its place. One of a single position is dropped."""
    if {int, Recoded}.isdisjoint(map(type, places)) and len(set(places)) == len(places) and 1 not in cells.values.shape:
        return Tensor(tuple(places), *cells)
    index: list[int | slice] = []
    axes = []
    for place, size in zip(places, cells.values.shape, strict=True):
        if type(place) is Recoded:
            return _gathered(cells, places)
        if type(place) is int:
            index.append(place)
        elif size == 1:
            index.append(0)
        else:
            index.append(slice(None))
            axes.append(place)
    if len(set(axes)) < len(axes):
        return _gathered(cells, places)
    return Tensor(tuple(axes), *cells.at(tuple(index)))


def _gathered(cells: Cells, places: list[Place]) -> Tensor:
    read = [
        place if isinstance(place, int | Recoded) else Recoded(place, tuple(range(size)))
        for place, size in zip(places, cells.values.shape, strict=True)
    ]
    axes = tuple({place.axis: None for place in read if isinstance(place, Recoded) and len(place.positions) > 1})
    index = [
        place if isinstance(place, int) else np.reshape(place.positions, [-1 if a == place.axis else 1 for a in axes])
        for place in read
    ]
    return Tensor(axes, *cells.at(tuple(index)))
