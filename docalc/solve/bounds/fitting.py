"""When no model reproduces the data: relax what chance explains, and name what it does not."""

from __future__ import annotations

from collections.abc import Collection

import numpy as np

from docalc.data.counts import Array
from docalc.errors import DataError, listing
from docalc.language.claims import Claim
from docalc.solve.bounds.polynomials import estimate
from docalc.solve.bounds.program import FIRST_CONSTRAINT, Program
from docalc.solve.bounds.simplex import Matrix, Simplex
from docalc.solve.bounds.sources import Cell

ROUNDING = 1e-7
WITHOUT_SAMPLE_SIZE = 0.01
"""How far a table of probabilities may be from an equality: it may have been rounded, or made from a sample."""
RELAX_ADVICE = "To bound the query for the nearest data that do fit, pass relax=True."
_STANDARD_ERRORS = 5


class PinchedError(Exception):
    """The nearest fit is further away than the equalities alone would put it, which pinches the bounds together."""


class Fitter:
    """Moves the constants of a program's constraints as little as makes it solvable.

    `sums` has a 0 for each row that is in force, and NaN for the others.
    """

    def __init__(self, program: Program, simplex: Simplex) -> None:
        self._program, self._simplex = program, simplex
        self._every = np.where(np.arange(program.height) < FIRST_CONSTRAINT, np.nan, 0)
        self._linear = np.where(np.arange(program.height) < program.linear_rows, self._every, np.nan)
        self._linear[[row for row, p in enumerate(program.polynomials) if any(len(m) > 1 for m in p)]] = np.nan
        self._rows = np.arange(len(program.constraints)) + FIRST_CONSTRAINT
        soft = [(row, c) for row, c in enumerate(program.constraints, FIRST_CONSTRAINT) if c.units is not None]
        self._soft = np.array([row for row, _ in soft], int)
        self._constants = np.array(program.constants)[self._soft]
        units = np.array([constraint.units for _, constraint in soft], float)
        share = np.array([estimate(c.reason.weight) if isinstance(c.reason, Cell) else 0.5 for _, c in soft], float)

        def allowance(errors: float, rounding: float) -> Array:
            chance = errors * np.sqrt(np.abs(share * (1 - share)) / units) + errors**2 / (2 * units)
            return np.where(np.isinf(units), rounding, chance)

        # Every sample breaks the equalities, so only a gross breach is a fault. One that breaks an inequality is
        # suspect much sooner, though less so the more inequalities there are to break.
        self._for_equalities = allowance(_STANDARD_ERRORS, WITHOUT_SAMPLE_SIZE)
        self._for_inequalities = allowance(np.sqrt(1.2 * np.log(max(2, len(soft)))), WITHOUT_SAMPLE_SIZE / 10)
        self._prices = self._for_equalities.min(initial=1) / self._for_equalities

    def _matrix(self, weights: Array) -> Matrix:
        """Without the query, whose coefficients may be of any size."""
        matrix = self._program.matrix(weights)
        return matrix._replace(values=matrix.values * (matrix.rows >= FIRST_CONSTRAINT))

    def fitted(self, weights: Array, *, relax: bool, may_pinch: bool) -> tuple[Array, float]:
        """The new weights, and the largest move."""
        program, weights, largest = self._program, weights.copy(), 0.0
        # Products repeat the linear equations with no room to move, so those are fitted first.
        for sums in [self._linear] if program.is_linear else [self._linear, self._every]:
            matrix = self._matrix(weights)
            if (moves := self._moves(matrix, sums, relax, may_pinch or sums is self._every)) is None:
                raise self._contradiction(matrix, sums, relax)
            weights[self._constants] += moves
            largest = max(largest, np.abs(moves).max(initial=0))
        return weights, largest

    def _moves(self, matrix: Matrix, sums: Array, relax: bool, may_pinch: bool = True) -> Array | None:
        """None if they are more than chance explains."""
        moves = self._nearest(matrix, sums)
        if relax or moves is None or np.abs(moves).max(initial=0) <= ROUNDING:
            return moves
        # With negative probabilities allowed, only the equalities are left to break.
        signed = self._nearest(matrix, sums, least_flow=-np.inf)
        equalities_hold = signed is not None and np.abs(signed).max() <= ROUNDING
        allowance = self._for_inequalities if equalities_hold else self._for_equalities
        allowed = moves if (np.abs(moves) <= allowance).all() else self._nearest(matrix, sums, most_move=allowance)
        if may_pinch or allowed is None or signed is None or (abs(moves) - abs(signed)) @ self._prices <= ROUNDING:
            return allowed
        raise PinchedError

    def _nearest(
        self, matrix: Matrix, sums: Array, *, least_flow: float = 0.0, most_move: Array | float = np.inf
    ) -> Array | None:
        count, width = len(self._soft), matrix.shape[1]
        signs = np.repeat([1.0, -1.0], count)
        slack = Matrix(np.tile(self._soft, 2), np.arange(2 * count), signs, (len(sums), 2 * count))
        optimum = self._simplex.minimise(
            ("fit", least_flow),
            np.r_[np.zeros(width), self._prices, self._prices],
            matrix.beside(slack),
            sums,
            least=np.r_[1, np.full(width - 1, least_flow), np.zeros(2 * count)],
            most=np.r_[1, np.full(width - 1, np.inf), np.full((2, count), most_move).ravel()],
        )
        return None if np.isinf(optimum.value) else np.subtract(*optimum.point[width:].reshape(2, count))

    def _assuming(self, sums: Array, claims: Collection[Claim]) -> Array:
        dropped = [isinstance(c.reason, Claim) and c.reason not in claims for c in self._program.constraints]
        sums = sums.copy()
        sums[self._rows[dropped]] = np.nan
        return sums

    def _contradiction(self, matrix: Matrix, sums: Array, relax: bool) -> DataError:
        constraints = self._program.constraints
        claims = list(dict.fromkeys(c.reason for c in constraints if isinstance(c.reason, Claim)))
        suspects = [[], *([claim] for claim in claims)] if claims else []
        blamed = next((s for s in suspects if self._moves(matrix, self._assuming(sums, s), relax) is None), claims)
        sums = self._assuming(sums, blamed)
        cells, inequality = self._inequality(matrix, sums)
        moves = self._nearest(matrix, sums)
        if not cells and moves is not None:
            worst = constraints[self._soft[np.abs(moves).argmax()] - FIRST_CONSTRAINT].reason
            inequality = f"the nearest model is off by {np.abs(moves).max():.3g} at {worst}"
        sources = list(dict.fromkeys(str(cell.source.whole) for cell in cells))
        if blamed:
            cause = f"The data contradict the assumption{'s' * (len(blamed) > 1)} {' and '.join(map(str, blamed))}"
        elif len(sources) > 1:
            cause = f"No model of the graph fits the sources {listing(sources)} together"
        else:
            cause = f"No model of the graph fits the data{', which break an instrument inequality' * bool(cells)}"
        advice = f"Check the {'assumption' if blamed else 'graph'}. {RELAX_ADVICE * (moves is not None)}"
        return DataError(f"{cause}{': ' * bool(inequality)}{inequality}. {advice}".rstrip())

    def _inequality(self, matrix: Matrix, sums: Array) -> tuple[list[Cell], str]:
        """A sum of cells that is too large. Ask each cell for at least its weight, less a shortfall that all share."""
        cells, sums = {}, sums.copy()
        for row, (polynomial, reason, _) in enumerate(self._program.constraints, FIRST_CONSTRAINT):
            if isinstance(reason, Cell) and () in polynomial:
                cells[row] = reason
            elif not isinstance(reason, Claim):
                sums[row] = np.nan
        count, width = len(cells), matrix.shape[1]
        columns, signs = np.r_[np.zeros(count, int), 1 : count + 1], np.repeat([1.0, -1.0], count)
        slack = Matrix(np.tile(np.array(list(cells), int), 2), columns, signs, (len(sums), count + 1))
        one, cost = np.arange(width + count + 1) == 0, 1.0 * (np.arange(width + count + 1) == width)
        shortfall, _, duals = self._simplex.minimise(
            "inequality", cost, matrix.beside(slack), sums, least=1.0 * one, most=np.where(one, 1, np.inf)
        )
        if not ROUNDING < shortfall < np.inf:
            return [], ""
        used = {row: duals[row] / duals[list(cells)].max() for row in cells if duals[row] > ROUNDING}
        total = sum(times * estimate(cells[row].weight) for row, times in used.items())
        terms = [f"{times:.4g} {cells[row]}".removeprefix("1 ") for row, times in used.items()]
        side = " + ".join(terms[:8]) + " + ..." * (len(terms) > 8)
        most = round(total - shortfall * sum(used.values()), 9) + 0.0
        return [cells[row] for row in used], f"{side} can be at most {most:.6g}, but is {total:.6g}"
