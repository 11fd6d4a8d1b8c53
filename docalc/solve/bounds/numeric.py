"""Bounds from tables."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from math import isclose
from typing import NamedTuple

import numpy as np

from docalc.data.counts import Array
from docalc.data.estimation import intervals
from docalc.data.estimation.intervals import Interval
from docalc.errors import LimitError, listing
from docalc.language.claims import Claim
from docalc.language.tree import Expr
from docalc.solve.bounds.attaining import Attaining
from docalc.solve.bounds.ends import Range, Solver
from docalc.solve.bounds.fitting import ROUNDING, PinchedError
from docalc.solve.bounds.forms import Form, Posed
from docalc.solve.bounds.program import FIRST_CONSTRAINT, Program
from docalc.solve.bounds.question import Question, Stage
from docalc.solve.bounds.quotients import UndefinedError
from docalc.solve.bounds.result import Bounds
from docalc.solve.bounds.tables import Counted, Tables

_NOISE = 1e-9
_NUMBERS_AT_ONCE = 1 << 22
"""A batch of replicates holds about this many numbers in each of its arrays."""
_LEAST_BATCH, _UNKNOWNS_AT_ONCE = 20, 20_000
"""A batch is solved soon enough for a progress bar, and is still worth building the program again for."""


class _Solved(NamedTuple):
    stage: Stage
    counted: Counted
    posed: Posed
    form: Form
    program: Program
    range: Range
    relaxations: list[str]
    """Notes on what the tables break."""


@dataclass(frozen=True)
class Numeric:
    """A question, its tables and the options of `bounds`. The queries that it takes have no free symbols."""

    question: Question
    tables: Tables
    relax: bool
    level: float | None
    replicates: int
    seed: int

    def bounds(self, query: Expr) -> Bounds:
        question, main = self.question, self.finest(query)
        doubt = question.doubt(main.stage, main.posed.problem, main.posed.open_nodes) or _unattained(main)
        below, above = self._tightest(query, main) if doubt or main.relaxations else (main, main)
        lower, upper = below.range.lower, above.range.upper
        doubt = doubt or ("the data were relaxed" if main.relaxations else None)
        is_point = isclose(lower.value, upper.value, rel_tol=1e-12)
        sharp = not doubt or (is_point and not main.relaxations)
        interval, remarks = self._interval(query, below, above)
        remarks += dropped_rows(sum(study.counts.dropped for study in main.counted.studies))
        return Bounds(
            query,
            lower.value,
            lower.value if is_point else upper.value,
            sharp,
            tuple(question.claims),
            (
                *question.notes(None if sharp else doubt, main.posed.products * main.form.weakened),
                *main.relaxations,
                *remarks,
            ),
            graph=question.whole,
            relaxed=bool(main.relaxations),
            interval=interval,
            certificates=lower.certificates + upper.certificates,
            attaining=self._attaining(query, main, is_solved=not doubt) if sharp else None,
        )

    def finest(self, query: Expr) -> _Solved:
        """Fitting a sample that breaks an inequality pinches the bounds together, so fewer strata are tried first."""

        def unpinched(stage: Stage) -> _Solved | None:
            with suppress(PinchedError):
                return self._solved(stage, query, relax=self.relax, may_pinch=False)
            return None

        answers = self.question.answers(unpinched)
        if first := next(answers):
            return first
        if other := next(filter(None, answers), None):
            note = "Relaxed: with more nodes in the program, the sample breaks an inequality by chance."
            return other._replace(relaxations=[*other.relaxations, note])
        return next(self.question.answers(lambda stage: self._solved(stage, query, relax=False)))

    def _tightest(self, query: Expr, main: _Solved) -> tuple[_Solved, _Solved]:
        """A relaxation can forget what consistency alone implies, so each end is also tried on the coarsest graph."""
        lower, upper = main.range.lower.value, main.range.upper.value
        if upper - lower > _NOISE and not main.stage.confounded:
            with suppress(LimitError, UndefinedError):
                plain = self._solved(self.question.coarsest, query, relax=True)
                return (
                    plain if lower + _NOISE < plain.range.lower.value <= upper else main,
                    plain if lower <= plain.range.upper.value < upper - _NOISE else main,
                )
        return main, main

    def _attaining(self, query: Expr, solved: _Solved, *, is_solved: bool) -> Attaining:
        if not is_solved:
            return Attaining(self.question, self.tables, query)
        reduced = solved.counted.graph
        settled = reduced.names(solved.posed.nodes & self.question.intact(reduced))
        lower, upper = (solved.program.flows(end.point) for end in solved.range[:2] if end.point is not None)
        return Attaining(self.question, self.tables, query, reduced, settled, (lower, upper))

    def _solved(self, stage: Stage, query: Expr, *, relax: bool, may_pinch: bool = True) -> _Solved:
        """In the first form that is within the limits."""
        counted = Counted(self.question.pooled(stage.graph), self.tables)
        broken = counted.broken_independences(stage.graph, relax=relax)
        claims, gap = listing((str(claim) for claim, _ in broken), 3), max((gap for _, gap in broken), default=0)
        notes = [f"Relaxed: the data break {claims}, by up to {gap:.2g}."] * bool(broken)
        posed = Posed(self.question, counted, query, {})

        def in_form(form: Form) -> _Solved:
            program = posed.program(form)
            found, strained = Solver(program).range(program.weights[:, 0], relax=relax, may_pinch=may_pinch), []
            if found and (moved := found.moved):
                program = posed.refitted(_facts(program, found.weights[:, None])[:, 0].tolist()).program(form)
                if found := Solver(program).range(program.weights[:, 0], relax=True):
                    strained = _strains(program, found, max(moved, found.moved), self.question.claims)
            if found is None:
                raise UndefinedError.of(query)
            return _Solved(stage, counted, posed, form, program, found, notes + strained)

        *tighter, last = posed.forms
        for form in tighter:
            with suppress(LimitError):
                return in_form(form)
        return in_form(last)

    def _replicated(self, query: Expr, solved: _Solved) -> Array:
        """A row for each replicate: its lower and its upper bound, or NaN. They are drawn and solved in batches."""
        counted = solved.counted
        cells = sum(len(study.counts.weights) for study in counted.studies)
        numbers = max(cells, counted.steps, solved.posed.problem.steps, len(solved.program.weights))
        at_once = max(1, min(_NUMBERS_AT_ONCE // numbers, _LEAST_BATCH + _UNKNOWNS_AT_ONCE // solved.program.width))
        ends = np.full((self.replicates, 2), np.nan)
        batches = intervals.resamples(counted.studies, self.replicates, seed=self.seed, at_once=at_once)
        for number, drawn in enumerate(batches):
            posed = Posed(self.question, Counted(counted.graph, self.tables, drawn), query, {})
            program, count = posed.program(solved.form), len(drawn[0].weights)
            own, weights, moved = _ranges(program, count)
            if moved:
                own, _, _ = _ranges(posed.refitted(_facts(program, weights)).program(solved.form), count)
            ends[number * at_once :][:count] = own[1:]
        return ends

    def _interval(self, query: Expr, below: _Solved, above: _Solved) -> tuple[Interval | None, list[str]]:
        """From the low end of the lower bound's replicates to the high end of the upper bound's."""
        if self.level is None:
            return None, []
        if reason := intervals.why_no_interval(below.counted.studies):
            return None, [f"No interval: {reason}."]
        low = self._replicated(query, below)
        high = low if above is below else self._replicated(query, above)
        # Quantiles interpolate, which infinite bounds would spoil.
        ends = np.clip([low[:, 0], high[:, 1]], -1e300, 1e300)
        lower, upper = (intervals.percentile_interval(end, self.level) for end in ends)
        if not (lower and upper):
            return None, ["No interval: most replicates leave the query undefined."]
        least, most = (np.inf * end if abs(end) > 1e200 else end for end in (lower.lower, upper.upper))
        notes = [f"{lower.undefined:,} replicates left the query undefined and were set aside."] * bool(lower.undefined)
        return lower._replace(lower=least, upper=most), notes


def dropped_rows(count: int) -> list[str]:
    return [f"Left out for missing cells: {count:,} row{'s' * (count > 1)}."] * bool(count)


def _ranges(program: Program, replicates: int) -> tuple[Array, Array, bool]:
    """The ends and the fitted weights of the estimate and of each replicate, and whether any weight had to move."""
    solver, weights = Solver(program), np.broadcast_to(program.weights, (len(program.weights), 1 + replicates)).copy()
    ends, moved = np.full((1 + replicates, 2), np.nan), False
    for number in range(1 + replicates):
        if found := solver.range(weights[:, number], relax=True):
            ends[number], weights[:, number] = (found.lower.value, found.upper.value), found.weights
            moved |= found.moved > 0
    return ends, weights, moved


def _facts(program: Program, weights: Array) -> Array:
    """The probability that each constraint on one pattern states, at these weights."""
    facts = -weights[program.constants[FIRST_CONSTRAINT:]]
    return np.where(facts < 1e-13, 0, facts)


def _strains(program: Program, found: Range, moved: float, claims: Sequence[Claim]) -> list[str]:
    """What was moved: the data, or where no change of theirs would do, an assumption itself."""
    moves = np.abs(found.weights - program.weights[:, 0])[program.constants[FIRST_CONSTRAINT:]]
    gave = [row.reason for row, move in zip(program.constraints, moves, strict=True) if move > ROUNDING]
    if bent := listing(str(claim) for claim in claims if claim in gave):
        return [f"Relaxed: the data break the assumption {bent}, so the constraints give by up to {moved:.2g}."]
    fitting = " and ".join(["a model", *map(str, claims)])
    return [f"Relaxed: the nearest data that fit {fitting} differ by up to {moved:.2g}."]


def _unattained(solved: _Solved) -> str | None:
    found = solved.range
    if solved.form.weakened:
        return "the program was too large with the products of unknowns that the assumptions need"
    if solved.form.split:
        return "the program was too large unless each value of the instruments was taken on its own"
    if np.isinf([found.lower.value, found.upper.value]).any():
        return "a bound is infinite"
    is_attained = found.lower.point is not None and found.upper.point is not None
    return None if is_attained else "products of unknown probabilities were relaxed"
