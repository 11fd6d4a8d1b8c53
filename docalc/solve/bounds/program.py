"""From polynomials in the probabilities of patterns to the rows and columns of a linear program.

The columns are the number 1 and the flow on each branch of each block's diagram. A product of patterns is not linear
in those. It gets a column for every product of their blocks' branches, and each equation of a block is multiplied by
the other blocks' columns. Every model satisfies the result, which may have further solutions: it is a relaxation.
"""

from __future__ import annotations

from collections.abc import Sequence
from math import prod
from typing import NamedTuple

import numpy as np

from docalc import limits
from docalc.data.counts import Array
from docalc.limits import Limit
from docalc.solve.bounds.diagram import Block, Diagram, blocks_of
from docalc.solve.bounds.polynomials import Constraint, Monomial, Quotient, Weight, patterns_in
from docalc.solve.bounds.simplex import Matrix

PRODUCTS = Limit(12_000, "products of unknowns in the linear program")
NUMERATOR, DENOMINATOR, FIRST_CONSTRAINT = range(3)
_PLUS, _MINUS = range(2)


class _Entries(NamedTuple):
    """Entries of the matrix. Each holds the place of its value among the weights, so that replicates share them."""

    rows: Array
    columns: Array
    slots: Array


class Program:
    """Row 0 is the query's numerator and row 1 its denominator. Every other row is zero, and no column is negative.

    The constraints come first, then the balance of flow, and from `linear_rows` on the equations of products.
    `weights[:, r]` are the numbers of replicate r, of which the first is the estimate.
    """

    def __init__(self, query: Quotient, constraints: Sequence[Constraint], values: Sequence[tuple[str, ...]]) -> None:
        self.constraints = constraints
        self.polynomials = [*query, *(constraint.polynomial for constraint in constraints)]
        self.blocks = blocks_of(patterns_in(self.polynomials), values)
        self._home = {
            pattern: (number, block.diagram.completing[place])
            for number, block in enumerate(self.blocks)
            for place, pattern in enumerate(block.patterns)
        }
        self._sizes = [len(block.diagram.branches) for block in self.blocks]
        self._start: dict[tuple[int, ...], int] = {(): 0}
        self.width = 1
        for number, size in enumerate(self._sizes):
            self._start[number,], self.width = self.width, self.width + size
        limits.PROGRAM.check(self.width)
        self._linear_columns, self.height = self.width, len(self.polynomials)
        self._local: dict[int, list[int]] = {}
        self.constants: list[int] = []
        weights: list[Weight] = [1.0, -1.0]
        stated = self._stated(weights)
        balances = {diagram: _balance(diagram) for diagram in {block.diagram for block in self.blocks}}
        parts = [stated, *(self._tensored((k,), 0, balances[block.diagram]) for k, block in enumerate(self.blocks))]
        self.linear_rows = self.height
        products = [blocks for blocks in self._start if len(blocks) > 1]
        multiplied = sorted({number for blocks in products for number in blocks})
        equations = {k: self._equations(k, stated, balances[self.blocks[k].diagram]) for k in multiplied}
        parts += [self._tensored(blocks, axis, equations[k]) for blocks in products for axis, k in enumerate(blocks)]
        rows, columns, self._slots = map(np.concatenate, zip(*parts, strict=True))
        cells, self._cell = np.unique(rows * self.width + columns, return_inverse=True)
        self._rows, self._columns = np.divmod(cells, self.width)
        self.weights = np.empty((len(weights), max(getattr(weight, "size", 1) for weight in weights)))
        for slot, weight in enumerate(weights):
            self.weights[slot] = weight

    @property
    def is_linear(self) -> bool:
        return self.width == self._linear_columns

    def _stated(self, weights: list[Weight]) -> _Entries:
        """The polynomials' rows. Each has a constant, at `constants[row]` among the weights, for fitting to move."""
        rows: list[int] = []
        columns: list[int] = []
        slots: list[int] = []
        for row, polynomial in enumerate(self.polynomials):
            self.constants.append(len(weights))
            for monomial, weight in {(): 0.0, **polynomial}.items():
                found = self._columns_of(monomial)
                columns += found
                rows += [row] * len(found)
                slots += [len(weights)] * len(found)
                weights.append(weight)
            homes = {self._home[pattern][0] for monomial in polynomial for pattern in monomial}
            if row >= FIRST_CONSTRAINT and len(homes) == 1 and max(map(len, polynomial)) == 1:
                self._local.setdefault(homes.pop(), []).append(row)
        return _Entries(np.array(rows), np.array(columns), np.array(slots))

    def _columns_of(self, monomial: Monomial) -> list[int]:
        """The columns that add up to the monomial."""
        homes = sorted(self._home[pattern] for pattern in monomial)
        start, places = self._reserved(tuple(number for number, _ in homes)), [0]
        for number, branches in homes:
            places = [place * self._sizes[number] + branch for place in places for branch in branches]
        return [start + place for place in places]

    def _reserved(self, blocks: tuple[int, ...]) -> int:
        """The first column of the product of some blocks. The products of fewer of them get their columns too."""
        if blocks not in self._start:
            self._start[blocks] = self.width
            self.width += prod(self._sizes[number] for number in blocks)
            PRODUCTS.check(self.width - self._linear_columns)
            for axis in range(len(blocks)):
                self._reserved(blocks[:axis] + blocks[axis + 1 :])
        return self._start[blocks]

    def _equations(self, number: int, stated: _Entries, balance: _Entries) -> _Entries:
        """All the equations that name just this block, over its own columns."""
        own = np.isin(stated.rows, self._local.get(number, []))
        rows = np.unique(stated.rows[own], return_inverse=True)[1] + balance.rows.max() + 1
        columns = np.maximum(stated.columns[own] - self._start[number,], -1)
        return _Entries(*map(np.concatenate, zip(balance, (rows, columns, stated.slots[own]), strict=True)))

    def _tensored(self, blocks: tuple[int, ...], axis: int, equations: _Entries) -> _Entries:
        """New rows: the equations of one block, whose column -1 is the number 1, times each column of the others."""
        rows, columns, slots = equations
        first = self.height
        if len(blocks) == 1:
            self.height += len(self.blocks[blocks[0]].diagram.leaving)
            return _Entries(rows + first, (columns + self._start[blocks]) * (columns >= 0), slots)
        sizes = [self._sizes[number] for number in blocks]
        others, inner = np.arange(prod(sizes) // sizes[axis])[:, None], prod(sizes[axis + 1 :])
        inside = self._start[blocks] + (others // inner * sizes[axis] + columns) * inner + others % inner
        without = self._start[blocks[:axis] + blocks[axis + 1 :]] + others
        count = int(rows.max()) + 1
        self.height += count * len(others)
        spread = first + others * count + rows
        return _Entries(spread.ravel(), np.where(columns >= 0, inside, without).ravel(), np.tile(slots, len(others)))

    def matrix(self, weights: Array) -> Matrix:
        values = np.bincount(self._cell, weights[self._slots])
        return Matrix(self._rows, self._columns, values, (self.height, self.width))

    def flows(self, point: Array) -> list[tuple[Block, Array]]:
        """Each block with its flow, at a solution."""
        starts = (self._start[number,] for number in range(len(self.blocks)))
        return [(b, point[s : s + n] / point[0]) for b, s, n in zip(self.blocks, starts, self._sizes, strict=True)]

    def as_product(self, point: Array) -> Array:
        """The point with the same flows at which each product's column is truly the product."""
        flows, exact = self.flows(point), point.copy()
        for blocks, start in self._start.items():
            if len(blocks) > 1:
                outer = point[:1]
                for number in blocks:
                    outer = np.outer(outer, flows[number][1]).ravel()
                exact[start : start + len(outer)] = outer
        return exact


def _balance(diagram: Diagram) -> _Entries:
    """What leaves a node is what enters it, and 1 enters the root."""
    entries = [(0, -1, _MINUS)]
    for number, branch in enumerate(diagram.branches):
        entries += [(branch.origin, number, _PLUS), *((target, number, _MINUS) for target in branch.targets)]
    return _Entries(*np.array(entries).T)
