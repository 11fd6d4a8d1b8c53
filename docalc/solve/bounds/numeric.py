"""Bounds from tables."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from docalc.data import intervals
from docalc.data.intervals import Interval
from docalc.data.progress import progress
from docalc.errors import LimitError, listing
from docalc.language.tree import ZERO, Expr
from docalc.solve.bounds.attaining import Attaining
from docalc.solve.bounds.ends import Range, Solver
from docalc.solve.bounds.problem import Problem
from docalc.solve.bounds.program import Program
from docalc.solve.bounds.question import Question, Stage
from docalc.solve.bounds.quotients import Stated, UndefinedError
from docalc.solve.bounds.result import Bounds
from docalc.solve.bounds.tables import Counted, Tables

_NOISE = 1e-9


class _Solved(NamedTuple):
    counted: Counted
    solver: Solver
    range: Range
    relaxations: list[str]
    doubt: str | None
    settled: tuple[str, ...]


@dataclass(frozen=True)
class Numeric:
    """A question, its tables and the options of `bounds`."""

    question: Question
    tables: Tables
    relax: bool
    level: float | None
    replicates: int
    seed: int

    def bounds(self, query: Expr, values: Stated) -> Bounds:
        main = below = above = self.question.first_that_fits(lambda s: self._solved(s, query, values, self.relax))
        lower, upper = main.range[:2]
        doubt = main.doubt or (None if not main.relaxations else "the data were relaxed")
        if not doubt and (lower.point is None or upper.point is None):
            is_infinite = np.isinf([lower.value, upper.value]).any()
            doubt = "a bound is infinite" if is_infinite else "products of unknown probabilities were relaxed"
        if doubt and upper.value - lower.value > _NOISE:
            # A relaxation can forget what consistency alone implies.
            with suppress(LimitError, UndefinedError):
                plain = self._solved(self.question.coarsest, query, values, True)
                if lower.value + _NOISE < plain.range.lower.value <= upper.value:
                    below, lower = plain, plain.range.lower
                if lower.value <= plain.range.upper.value < upper.value - _NOISE:
                    above, upper = plain, plain.range.upper
        attaining = None
        if not doubt and lower.point is not None and upper.point is not None:
            flows = main.solver.program.flows(lower.point), main.solver.program.flows(upper.point)
            attaining = Attaining(self.question.graph, self.tables, main.counted.graph, main.settled, flows)
        is_point = upper.value - lower.value <= 1e-12 * max(1, abs(lower.value)) and np.isfinite(lower.value)
        sharp = not doubt or bool(is_point and not main.relaxations)
        interval, remarks = self._interval(below, above)
        if dropped := sum(study.counts.dropped for study in main.counted.studies):
            remarks.append(f"Left out for missing cells: {dropped:,} row{'s' * (dropped > 1)}.")
        return Bounds(
            query.substitute(values),
            lower.value,
            lower.value if is_point else upper.value,
            sharp,
            tuple(self.question.claims),
            (*self.question.notes(None if sharp else doubt), *main.relaxations, *remarks),
            relaxed=bool(main.relaxations),
            interval=interval,
            certificates=lower.certificates + upper.certificates,
            attaining=attaining,
        )

    def relaxations(self) -> list[str]:
        """What had to be relaxed for the data to fit the graph and the assumptions."""
        return self.question.first_that_fits(lambda stage: self._solved(stage, ZERO, {}, self.relax)).relaxations

    def _solved(self, stage: Stage, query: Expr, values: Stated, relax: bool) -> _Solved:
        question, graph = self.question, self.question.pooled(stage.graph)
        counted = Counted(graph, self.tables, replicates=self.replicates if self.level else 0, seed=self.seed)
        broken = counted.broken_independences(stage.graph, relax=relax)
        with np.errstate(divide="ignore", invalid="ignore"):  # a replicate may empty the query's condition
            problem = Problem(graph, counted, question.claims)
            quotient = problem.quotient(query, values)
        open_nodes = problem.open_nodes(quotient)
        nodes = question.constrained(graph, open_nodes)
        stated = [*problem.facts(nodes), *problem.stated]
        program = None
        if implied := problem.independences(quotient, nodes):
            with suppress(LimitError):
                program = Program(quotient, [*problem.facts(nodes), *problem.stated, *implied], problem.values)
        solver = Solver(program or Program(quotient, stated, problem.values))
        if (found := solver.range(relax=relax)) is None:
            raise UndefinedError.of(query.substitute(values))
        relaxations = []
        if broken:
            claims, gap = listing((str(claim) for claim, _ in broken), 3), max(gap for _, gap in broken)
            relaxations.append(f"Relaxed: the data break {claims}, by up to {gap:.2g}.")
        if found.moved:
            relaxations.append(f"Relaxed: the nearest data that fit a model differ by up to {found.moved:.2g}.")
        settled = graph.names(nodes & question.intact(graph))
        return _Solved(counted, solver, found, relaxations, question.doubt(stage, problem, open_nodes), settled)

    def _interval(self, below: _Solved, above: _Solved) -> tuple[Interval | None, list[str]]:
        """From the low end of the lower bound's replicates to the high end of the upper bound's."""
        if self.level is None:
            return None, []
        if reason := intervals.why_no_interval(below.counted.studies):
            return None, [f"No interval: {reason}."]
        ends = np.full((2, self.replicates), np.nan)
        for replicate in progress(range(self.replicates), "Resampling"):
            low = below.solver.range(replicate + 1, relax=True)
            high = low if above is below else above.solver.range(replicate + 1, relax=True)
            if low and high:
                ends[:, replicate] = low.lower.value, high.upper.value
        # Quantiles interpolate, which infinite bounds would spoil.
        huge = np.finfo(float).max / 4
        lower, upper = (intervals.percentile_interval(np.clip(end, -huge, huge), self.level) for end in ends)
        if not (lower and upper):
            return None, ["No interval: most replicates leave the query undefined."]
        least, most = (np.inf * end if abs(end) > 1e290 else end for end in (lower.lower, upper.upper))
        notes = [f"{lower.undefined:,} replicates left the query undefined and were set aside."] * bool(lower.undefined)
        return lower._replace(lower=least, upper=most), notes
