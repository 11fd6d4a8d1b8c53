"""Bounds from tables."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from math import isclose
from typing import NamedTuple

import numpy as np

from docalc.data.counts import Array
from docalc.data.estimation import intervals
from docalc.data.estimation.intervals import Interval
from docalc.data.progress import progress
from docalc.errors import LimitError, listing
from docalc.language.tree import Expr
from docalc.solve.bounds.attaining import Attaining
from docalc.solve.bounds.ends import Range, Solver
from docalc.solve.bounds.fitting import Fitter
from docalc.solve.bounds.forms import Form, Posed
from docalc.solve.bounds.program import FIRST_CONSTRAINT, Program
from docalc.solve.bounds.question import Question, Stage
from docalc.solve.bounds.quotients import UndefinedError
from docalc.solve.bounds.result import Bounds
from docalc.solve.bounds.simplex import Simplex
from docalc.solve.bounds.tables import Counted, Tables

_NOISE = 1e-9


class _Solved(NamedTuple):
    stage: Stage
    counted: Counted
    posed: Posed
    form: Form
    program: Program
    range: Range
    replicates: Array
    """A row for each replicate: its lower and its upper bound, or NaN."""
    broken: list[str]
    """Notes on what the tables break, besides the program's constraints."""
    pinched: bool

    @property
    def relaxations(self) -> list[str]:
        moved = f"Relaxed: the nearest data that fit a model differ by up to {self.range.moved:.2g}."
        return self.broken + [moved] * bool(self.range.moved)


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
        below, above = self._tightest(query, main) if doubt or main.broken else (main, main)
        lower, upper = below.range.lower, above.range.upper
        doubt = doubt or ("the data were relaxed" if main.relaxations else None)
        is_point = isclose(lower.value, upper.value, rel_tol=1e-12, abs_tol=1e-14)
        sharp = not doubt or (is_point and not main.relaxations)
        interval, remarks = self._interval(query, below, above)
        if dropped := sum(study.counts.dropped for study in main.counted.studies):
            remarks.append(f"Left out for missing cells: {dropped:,} row{'s' * (dropped > 1)}.")
        return Bounds(
            query,
            lower.value,
            lower.value if is_point else upper.value,
            sharp,
            tuple(question.claims),
            (*question.notes(None if sharp else doubt), *main.relaxations, *remarks),
            relaxed=bool(main.relaxations),
            interval=interval,
            certificates=lower.certificates + upper.certificates,
            attaining=None if doubt else self._attaining(main),
        )

    def finest(self, query: Expr) -> _Solved:
        """Fitting a sample that breaks an inequality pinches the bounds together, so fewer strata are tried first."""
        answers = self.question.answers(lambda stage: self._solved(stage, query, relax=self.relax))
        first = next(answers)
        if self.relax or not first.pinched:
            return first
        other = next((solved for solved in answers if not solved.pinched), None)
        note = "Relaxed: with more nodes in the program, the sample breaks an inequality by chance."
        return first if other is None else other._replace(broken=[*other.broken, note])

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

    def _attaining(self, solved: _Solved) -> Attaining:
        reduced = solved.counted.graph
        settled = reduced.names(solved.posed.nodes & self.question.intact(reduced))
        lower, upper = (solved.program.flows(end.point) for end in solved.range[:2] if end.point is not None)
        return Attaining(self.question.graph, self.tables, reduced, settled, (lower, upper))

    def _solved(
        self, stage: Stage, query: Expr, *, relax: bool, replicates: int = 0, first: Form = Form.INDEPENDENT
    ) -> _Solved:
        """In the first form, from `first` on, that is within the limits."""
        counted = Counted(self.question.pooled(stage.graph), self.tables, replicates=replicates, seed=self.seed)
        broken = counted.broken_independences(stage.graph, relax=relax)
        claims, gap = listing((str(claim) for claim, _ in broken), 3), max((gap for _, gap in broken), default=0)
        notes = [f"Relaxed: the data break {claims}, by up to {gap:.2g}."] * bool(broken)
        pose = partial(Posed, self.question, counted, query)
        posed = pose({})

        def in_form(form: Form) -> _Solved:
            program = posed.program(form)
            found, ends, facts = _ranges(program, len(posed.facts), replicates, relax)
            pinched = False
            if facts is not None:
                pinched = not relax and Fitter(program, Simplex()).breaks_inequality(program.weights[:, 0])
                # The query holds some of these numbers too. It must hold the same, or a probability could pass 1.
                moved, fitted = found.moved if found else 0.0, facts if replicates else facts[:, 0].tolist()
                program = pose(dict(zip(posed.patterns, fitted, strict=True))).program(form)
                found, ends, _ = _ranges(program, 0, replicates, True)
                found = found and found._replace(moved=max(moved, found.moved))
            if found is None:
                raise UndefinedError.of(query)
            return _Solved(stage, counted, posed, form, program, found, ends[1:], notes, pinched)

        *tighter, last = [form for form in posed.forms if form >= first]
        for form in tighter:
            with suppress(LimitError):
                return in_form(form)
        return in_form(last)

    def _interval(self, query: Expr, below: _Solved, above: _Solved) -> tuple[Interval | None, list[str]]:
        """From the low end of the lower bound's replicates to the high end of the upper bound's."""
        if self.level is None:
            return None, []
        if reason := intervals.why_no_interval(below.counted.studies):
            return None, [f"No interval: {reason}."]
        again = partial(self._solved, query=query, relax=True, replicates=self.replicates)
        low = again(below.stage, first=below.form).replicates
        high = low if above is below else again(above.stage, first=above.form).replicates
        # Quantiles interpolate, which infinite bounds would spoil.
        ends = np.clip([low[:, 0], high[:, 1]], -1e300, 1e300)
        lower, upper = (intervals.percentile_interval(end, self.level) for end in ends)
        if not (lower and upper):
            return None, ["No interval: most replicates leave the query undefined."]
        least, most = (np.inf * end if abs(end) > 1e200 else end for end in (lower.lower, upper.upper))
        notes = [f"{lower.undefined:,} replicates left the query undefined and were set aside."] * bool(lower.undefined)
        return lower._replace(lower=least, upper=most), notes


def _ranges(program: Program, count: int, replicates: int, relax: bool) -> tuple[Range | None, Array, Array | None]:
    """The estimate's range, the ends of it and of each replicate, and the first `count` facts if any had to move."""
    solver, constants = Solver(program), program.constants[FIRST_CONSTRAINT:][:count]
    weights = np.broadcast_to(program.weights, (len(program.weights), 1 + replicates))
    ends, facts, first, moved = np.full((1 + replicates, 2), np.nan), -weights[constants], None, False
    for number in progress(range(1 + replicates), "Resampling") if replicates else [0]:
        if found := solver.range(weights[:, number], relax=relax):
            first = first if number else found
            ends[number], facts[:, number] = (found.lower.value, found.upper.value), -found.weights[constants]
            moved |= found.moved > 0
    return first, ends, np.where(facts < 1e-13, 0, facts) if moved else None


def _unattained(solved: _Solved) -> str | None:
    found = solved.range
    if solved.form is Form.SPLIT:
        return "the program was too large unless each value of the instruments was taken on its own"
    if np.isinf([found.lower.value, found.upper.value]).any():
        return "a bound is infinite"
    is_attained = found.lower.point is not None and found.upper.point is not None
    return None if is_attained else "products of unknown probabilities were relaxed"
