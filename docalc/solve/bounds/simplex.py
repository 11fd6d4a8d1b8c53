"""Linear programs, solved by HiGHS."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from docalc.data.counts import Array
from docalc.errors import LimitError

_OPTIONS = {
    "output_flag": False,
    "ipm_iteration_limit": 200,
    "dual_feasibility_tolerance": 1e-10,
    "small_matrix_value": 1e-12,
}
_WORTH_PRESOLVING = 400
_WORTH_INTERIOR_POINTS = 1_500
_ITERATIONS = 5_000
_POLISHING = 1_500
"""After interior points HiGHS may go on by simplex. That takes a few iterations, unless it has stalled."""
_TOLERANCES = (1e-10, 1e-8)
"""A program that fails is tried again from scratch with more room for rounding."""


class Matrix(NamedTuple):
    """A sparse matrix."""

    rows: Array
    columns: Array
    values: Array
    shape: tuple[int, int]

    def times(self, point: Array) -> Array:
        return np.bincount(self.rows, self.values * point[self.columns], self.shape[0])

    def weighted(self, multipliers: Array) -> Array:
        """The sum of the rows, each times its multiplier."""
        return np.bincount(self.columns, self.values * multipliers[self.rows], self.shape[1])

    def row(self, number: int) -> Array:
        return self.weighted(np.arange(self.shape[0]) == number)

    def beside(self, other: Matrix) -> Matrix:
        """This matrix with the other's columns after its own."""
        shifted = other.rows, other.columns + self.shape[1], other.values
        rows, columns, values = map(np.concatenate, zip(self[:3], shifted, strict=True))
        return Matrix(rows, columns, values, (self.shape[0], self.shape[1] + other.shape[1]))


class Optimum(NamedTuple):
    """The least cost, which is infinite if there is no solution and minus infinite if there is no least."""

    value: float
    point: Array
    duals: Array


class Simplex:
    """Solves one program after another, each from the basis of the last one that had the same `purpose`."""

    def __init__(self) -> None:
        import highspy

        self._api: Any = highspy
        self._solver = self._api.Highs()
        self._bases: dict[object, Any] = {}
        for option, value in _OPTIONS.items():
            self._solver.setOptionValue(option, value)

    def minimise(
        self, purpose: object, cost: Array, matrix: Matrix, sums: Array, *, least: Any = 0.0, most: Any = np.inf
    ) -> Optimum:
        """Over the points between `least` and `most` at which each row has its sum. A sum of NaN frees its row."""
        solver, statuses = self._solver, self._api.HighsModelStatus
        (height, width), order = matrix.shape, np.argsort(matrix.columns, kind="stable")
        free = np.isnan(sums)
        passed = solver.passModel(
            *(width, height, len(order), self._api.MatrixFormat.kColwise, self._api.ObjSense.kMinimize, 0.0, cost),
            *(np.full(width, least), np.full(width, most), np.where(free, -np.inf, sums), np.where(free, np.inf, sums)),
            *(np.searchsorted(matrix.columns[order], np.arange(width)), matrix.rows[order], matrix.values[order]),
            np.zeros(width, np.int32),
        )
        if passed == self._api.HighsStatus.kError:  # it would go on with the program before this one
            raise too_hard("a coefficient is out of range")
        # Presolve removes dependent rows, on which a large program stalls. For a small one it costs more than it saves.
        solver.setOptionValue("presolve", "on" if width > _WORTH_PRESOLVING else "off")
        if is_warm := purpose in self._bases:
            solver.setBasis(self._bases[purpose])
        for tolerance in _TOLERANCES:
            is_simplex = is_warm or width <= _WORTH_INTERIOR_POINTS
            solver.setOptionValue("solver", "simplex" if is_simplex else "ipm")
            solver.setOptionValue("simplex_iteration_limit", _ITERATIONS + height if is_simplex else _POLISHING)
            solver.setOptionValue("primal_feasibility_tolerance", tolerance)
            solver.run()
            if (status := solver.getModelStatus()) == statuses.kOptimal:
                self._bases[purpose], solution = solver.getBasis(), solver.getSolution()
                point = np.array(solution.col_value)
                return Optimum(float(cost @ point), point, np.array(solution.row_dual))
            if status == statuses.kIterationLimit and not is_warm:
                break
            solver.clearSolver()
            is_warm = False
        if status not in (statuses.kInfeasible, statuses.kUnbounded):
            raise too_hard(solver.modelStatusToString(status))
        return Optimum(np.inf if status == statuses.kInfeasible else -np.inf, np.zeros(width), np.zeros(height))


def too_hard(outcome: str) -> LimitError:
    return LimitError(f"HiGHS did not solve the linear program: {outcome.lower()}. Use fewer or coarser variables.")
