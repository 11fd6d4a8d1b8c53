"""The two ends of a program's range, with the evidence for each."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from docalc.data.counts import Array
from docalc.errors import DataError
from docalc.solve.bounds.fitting import ROUNDING, Fitter
from docalc.solve.bounds.polynomials import estimate, is_constant
from docalc.solve.bounds.program import DENOMINATOR, FIRST_CONSTRAINT, NUMERATOR, Program
from docalc.solve.bounds.simplex import Matrix, Simplex, too_hard

LOWER, UPPER = 1, -1
_LARGEST_COST = 1e4
_PRECISION, _SMALL = 1e-5, 1e-2
"""Rounding may move bounds by this share of their size, or of a small size if they are smaller still."""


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
    error: float
    """The most by which the solution misses a constraint."""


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
        sides = [[estimate(weight) for weight in side.values()] for side in program.polynomials[:FIRST_CONSTRAINT]]
        self._signs = (1, -1) if min(sides[DENOMINATOR]) < 0 else (1,)
        above, below = (max(map(abs, side), default=1) or 1 for side in sides)
        # HiGHS's tolerances are absolute, so the query's rows are brought to sizes at which those mean the same.
        self._scales = np.ones(program.height)
        self._scales[[NUMERATOR, DENOMINATOR]] = min(max(above, 1), _LARGEST_COST) / above, 1 / below
        self._unit = float(self._scales[DENOMINATOR] / self._scales[NUMERATOR])
        self._sensitivity = above / below
        self._fitter: Fitter | None = None

    def range(self, weights: Array, *, relax: bool, may_pinch: bool = True) -> Range | None:
        """None if the denominator is zero in every model."""
        moved = 0.0
        if not np.isfinite(weights).all():
            return None
        if (ends := self._ends(weights)) is None:
            self._fitter = self._fitter or Fitter(self.program, self._simplex)
            weights, moved = self._fitter.fitted(weights, relax=relax, may_pinch=may_pinch)
            ends = self._ends(weights)
        if ends is None:
            if is_constant(self.program.polynomials[DENOMINATOR]):
                raise too_hard("the weights span too many orders of magnitude")
            return None
        lower, upper = ends
        if (error := max(lower.error, upper.error) * self._sensitivity) > _PRECISION * max(
            abs(lower.value), abs(upper.value), _SMALL
        ):
            raise DataError(
                f"Rounding could move these bounds by {error:.2g}: the query rests on probabilities, or differences, "
                "that are too small for the solver. Condition on commoner events, or pool rare values."
            )
        if upper.value - lower.value < 1e-12 * (self._unit + abs(lower.value)) < np.inf:
            upper = upper._replace(value=lower.value)
        is_rounding = moved <= ROUNDING and moved * self._sensitivity <= ROUNDING * max(1, abs(upper.value))
        return Range(lower, upper, 0.0 if is_rounding else float(moved), weights)

    def _ends(self, weights: Array) -> tuple[End, End] | None:
        matrix = self.program.matrix(weights)
        scaled = matrix._replace(values=matrix.values * self._scales[matrix.rows])
        lower = self._end(matrix, scaled, LOWER)
        upper = lower and self._end(matrix, scaled, UPPER)
        return (lower, upper) if lower and upper else None

    def _end(self, matrix: Matrix, scaled: Matrix, side: int) -> End | None:
        """Scaling all columns so that the denominator is ±1 makes a ratio linear (Charnes and Cooper's change)."""
        sums, found = np.zeros(matrix.shape[0]), []
        for sign in self._signs:
            sums[[NUMERATOR, DENOMINATOR]] = np.nan, sign
            optimum = self._simplex.minimise((side, sign), side * sign * scaled.row(NUMERATOR), scaled, sums)
            if optimum.value < np.inf:
                found.append((optimum, sign))
        if not found:
            return None
        least, point, _ = min((optimum for optimum, _ in found), key=lambda optimum: optimum.value)
        bound = 0.0 if -1e-15 < least < 1e-12 else side * least
        if np.isinf(bound):
            return End(bound, (), None, 0.0)
        proofs = tuple(
            Certificate(
                side, side * value * self._unit + 0.0, sign, matrix, -duals / self._scales[NUMERATOR], self._reasons
            )
            for (value, _, duals), sign in found
        )
        if not all(proof.check() for proof in proofs):
            raise too_hard("its certificate does not add up")
        error = max(np.abs(matrix.times(point)[FIRST_CONSTRAINT:]).max(initial=0), -point.min())
        return End(bound * self._unit, proofs, point if self._attains(scaled, point, bound) else None, error)

    def _attains(self, matrix: Matrix, point: Array, bound: float) -> bool:
        """Whether the flows, taken as independent, satisfy the constraints and give the query this value."""
        if self.program.is_linear:
            return True
        rows = matrix.times(self.program.as_product(point) / point[0])
        off = abs(rows[NUMERATOR] - bound * rows[DENOMINATOR]) / max(1, abs(bound))
        return bool(off < 1e-9 * abs(rows[DENOMINATOR]) and np.abs(rows[FIRST_CONSTRAINT:]).max() < 1e-9)
