"""What a table is reduced to: the weight of each combination of values that occurs."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from docalc.errors import DataError, suggestion

Array: TypeAlias = NDArray[Any]


@dataclass(frozen=True, eq=False)
class Counts:
    """A sparse table over some nodes: cell i has the value `levels[j][codes[i, j]]` of node j, and weight `weights[i]`.

    Cells are distinct and sorted. One of weight zero is left out, though its values stay among the levels.
    """

    nodes: tuple[str, ...]
    levels: tuple[tuple[str, ...], ...]
    codes: Array
    weights: Array
    """Not normalised: float64, or an object array of Fractions or of sympy expressions."""
    sample_size: int | None = None
    """The number of units, which probabilities, survey weights and symbols do not tell."""
    dropped: int = 0
    """The rows left out for their missing cells."""
    totals: Array | None = None
    """For an averaged outcome Y, the weighted sum of Y in each cell."""
    squares: Array | None = None
    """Likewise of Y²."""

    def marginal(self, nodes: Iterable[str]) -> Counts:
        """The counts of these nodes, in this order, with the others summed out."""
        kept = tuple(nodes)
        for node in kept:
            if node not in self.nodes:
                raise DataError(f"These counts have no node {node}. {suggestion(node, self.nodes)}")
        axes = [self.nodes.index(node) for node in kept]
        levels = tuple(self.levels[axis] for axis in axes)
        return replace(self, nodes=kept, levels=levels, codes=self.codes[:, axes]).merged()

    def merged(self) -> Counts:
        """The same counts with equal cells added up, in order, and without those of no weight."""
        cell, first = number_cells(self.codes, [len(labels) for labels in self.levels])
        weights = add_up(self.weights, cell, len(first))
        occurs = np.flatnonzero(weights != 0)
        totals, squares = (
            None if sums is None else add_up(sums, cell, len(first))[occurs] for sums in (self.totals, self.squares)
        )
        return replace(self, codes=self.codes[first[occurs]], weights=weights[occurs], totals=totals, squares=squares)


def number_cells(codes: Array, sizes: Sequence[int]) -> tuple[Array, Array]:
    """For each row of codes its rank among the distinct rows, and for each rank a row that has it."""
    key, span = np.zeros(len(codes), np.int64), 1
    for column, size in zip(codes.T, sizes, strict=True):
        if span * size >= 2**62:
            key, span = np.unique(key, return_inverse=True)[1], len(codes)
        key *= size
        key += column
        span *= size
    if span <= 4 * len(codes):  # few possible cells: marking them beats sorting
        row = np.full(span, -1)
        row[key] = np.arange(len(codes))
        return (np.cumsum(row >= 0) - 1)[key], row[row >= 0]
    _, first, rank = np.unique(key, return_index=True, return_inverse=True)
    return rank, first


def add_up(values: Array, group: Array, groups: int) -> Array:
    """The sum of the values in each group."""
    if values.dtype != object:
        return np.bincount(group, values, groups)
    sums = np.zeros(groups, object)
    np.add.at(sums, group, values)
    return sums


def code_type(levels: Iterable[Sequence[object]]) -> np.dtype[Any]:
    """The smallest signed type that holds a position among any of these."""
    return np.min_scalar_type(-1 - max(map(len, levels), default=0))
