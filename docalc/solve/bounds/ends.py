"""The two ends of a program's range, with the evidence for each."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from docalc.data.counts import Array
from docalc.solve.bounds.fitting import ROUNDING, Fitter
from docalc.solve.bounds.polynomials import estimate, is_constant
from docalc.solve.bounds.program import DENOMINATOR, FIRST_CONSTRAINT, NUMERATOR, Program
from docalc.solve.bounds.simplex import Matrix, Simplex, too_hard

LOWER, UPPER = 1, -1


@dataclass(frozen=True, eq=False, repr=False)
class Certificate:
    """The proof of one bound: a multiplier for each row of the linear program.

    Every model gives the columns values that are not negative, and at which all rows but the first two are zero. Those
    are the query's numerator N and denominator D. If N − bound · D, plus the multiples of the other rows, has no
    negative coefficient, then N / D ≥ bound. An upper bound is a lower bound of −N, and `sign` is that of D.
    """

    side: int
    """1 for a lower bound, and −1 for an upper."""
    bound: float
    sign: int
    matrix: Matrix
    multipliers: Array
    reasons: tuple[object, ...]
    """Why rows 2, 3, ... hold: a cell of a table, an assumption or the graph. The later rows balance the flows."""

    def check(self, *, tolerance: float = 1e-8) -> bool:
        """Add up the rows. This needs no solver."""
        multipliers = self.multipliers.copy()
        multipliers[[NUMERATOR, DENOMINATOR]] = self.side * self.sign * np.array([1, -self.bound])
        return bool(self.matrix.weighted(multipliers).min() >= -tolerance * np.abs(multipliers).max())

    @property
    def uses(self) -> list[tuple[str, float]]:
        """The constraints that the proof rests on, with their multipliers."""
        own = zip(self.reasons, self.multipliers[FIRST_CONSTRAINT:].tolist(), strict=False)
        return [(str(reason), times) for reason, times in own if abs(times) > ROUNDING]

    def __repr__(self) -> str:
        return f"<Certificate that the query is at {'least' if self.side == LOWER else 'most'} {self.bound:.6g}>"


class End(NamedTuple):
    """`point` holds the flows of a model that attains the value, if one was found."""

    value: float
    certificates: tuple[Certificate, ...]
    point: Array | None


class Range(NamedTuple):
    lower: End
    upper: End
    moved: float
    """The most by which a constraint was relaxed."""
    weights: Array


class Solver:
    """Finds a program's range for the estimate or a replicate, starting each search from the last one's basis."""

    def __init__(self, program: Program) -> None:
        self.program, self._simplex = program, Simplex()
        self._reasons = tuple(constraint.reason for constraint in program.constraints)
        may_be_negative = any(estimate(weight) < 0 for weight in program.polynomials[DENOMINATOR].values())
        self._signs = (1, -1) if may_be_negative else (1,)
        self._fitter: Fitter | None = None

    def range(self, weights: Array, *, relax: bool) -> Range | None:
        """None if the denominator is zero in every model."""
        moved = 0.0
        if not np.isfinite(weights).all():
            return None
        if (ends := self._ends(weights)) is None:
            self._fitter = self._fitter or Fitter(self.program, self._simplex)
            weights, moved = self._fitter.fitted(weights, relax=relax)
            ends = self._ends(weights)
        if ends is None and is_constant(self.program.polynomials[DENOMINATOR]):
            raise too_hard("the weights span too many orders of magnitude")
        return None if ends is None else Range(*ends, float(moved) if moved > ROUNDING else 0.0, weights)

    def _ends(self, weights: Array) -> tuple[End, End] | None:
        matrix = self.program.matrix(weights)
        lower = self._end(matrix, LOWER)
        upper = lower and self._end(matrix, UPPER)
        return (lower, upper) if lower and upper else None

    def _end(self, matrix: Matrix, side: int) -> End | None:
        """Scaling all columns so that the denominator is ±1 makes a ratio linear (Charnes and Cooper's change)."""
        sums, found = np.zeros(matrix.shape[0]), []
        for sign in self._signs:
            sums[[NUMERATOR, DENOMINATOR]] = np.nan, sign
            optimum = self._simplex.minimise((side, sign), side * sign * matrix.row(NUMERATOR), matrix, sums)
            if optimum.value < np.inf:
                found.append((optimum, sign))
        if not found:
            return None
        least, point, _ = min((optimum for optimum, _ in found), key=lambda optimum: optimum.value)
        bound = 0.0 if abs(least) < 1e-15 else side * least
        if np.isinf(bound):
            return End(bound, (), None)
        proofs = [Certificate(side, side * o.value + 0.0, sign, matrix, -o.duals, self._reasons) for o, sign in found]
        if not all(proof.check() for proof in proofs):
            raise too_hard("its certificate does not add up")
        return End(bound, tuple(proofs), point if self._attains(matrix, point, bound) else None)

    def _attains(self, matrix: Matrix, point: Array, bound: float) -> bool:
        """Whether the flows, taken as independent, satisfy the constraints and give the query this value."""
        if self.program.is_linear:
            return True
        rows = matrix.times(self.program.as_product(point) / point[0])
        off = abs(rows[NUMERATOR] - bound * rows[DENOMINATOR])
        return bool(off < 1e-9 * abs(rows[DENOMINATOR]) and np.abs(rows[FIRST_CONSTRAINT:]).max() < 1e-9)
