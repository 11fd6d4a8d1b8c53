"""The linear programs that a problem with numbers can take, tightest first."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import partial
from typing import NamedTuple

import numpy as np

from docalc.language.claims import Claim
from docalc.language.tree import Expr
from docalc.solve.bounds.diagram import linked
from docalc.solve.bounds.polynomials import STEPS, Constraint, Coordinate, Pattern, Polynomial, Weight, patterns_in
from docalc.solve.bounds.problem import Problem
from docalc.solve.bounds.program import Program
from docalc.solve.bounds.question import Question
from docalc.solve.bounds.sources import Cell
from docalc.solve.bounds.tables import Counted


class Form(NamedTuple):
    """By default each district has a free distribution of response types, and every assumption is used."""

    implied: bool = False
    """With what the arcs missing inside a district imply."""
    split: bool = False
    """With one distribution for each value of a district's parents. They agree only on the query's patterns."""
    weakened: bool = False
    """Without the assumptions' constraints that multiply unknowns."""


class Posed:
    """A query on some counts. Every form's first constraints are the `facts`, one for each of `patterns`."""

    def __init__(self, question: Question, counted: Counted, query: Expr, fitted: Mapping[Pattern, Weight]) -> None:
        self._again = partial(Posed, question, counted, query)
        with np.errstate(divide="ignore", invalid="ignore"):  # a replicate may empty the query's condition
            self.problem = problem = Problem(counted.graph, counted, question.claims, fitted)
            self._query = problem.quotient(query)
        self.open_nodes = problem.open_nodes(self._query)
        self.nodes = question.constrained(counted.graph, self.open_nodes)
        self._implied = problem.independences(self._query, self.nodes)
        self.products = [row.reason for row in problem.stated if _is_assumed_product(row)]
        self.facts = problem.facts(self.nodes)
        self.patterns = [patterns_in([fact.polynomial])[0] for fact in self.facts]

    def refitted(self, facts: Iterable[Weight]) -> Posed:
        """With other numbers for the facts. The query holds some of them too, or else a probability could pass 1."""
        return self._again(dict(zip(self.patterns, facts, strict=False)))

    @property
    def forms(self) -> list[Form]:
        has_parents = any(_context(fact) for fact in self.facts)
        full = [*[Form(implied=True)] * bool(self._implied), Form(), *[Form(split=True)] * has_parents]
        return full + [form._replace(weakened=True) for form in full if self.products]

    def program(self, form: Form) -> Program:
        stated = [row for row in self.problem.stated if not (form.weakened and _is_assumed_product(row))]
        rows = [*(self._split(stated) if form.split else self.facts), *stated, *self._implied * form.implied]
        return Program(self._query, rows, self.problem.values)

    def _split(self, stated: list[Constraint]) -> list[Constraint]:
        """Each context gets coordinates of its own, and its own copy of the patterns that the query reads."""
        read = dict.fromkeys(patterns_in([*self._query, *(row.polynomial for row in stated)]))
        near: dict[Pattern, tuple[Pattern, ...]] = {}
        for group in linked([*read, *self.patterns]):
            near |= dict.fromkeys(group, tuple(pattern for pattern in group if pattern in read))
        facts, done = [], set()
        agreements: list[Polynomial] = []
        for pattern, fact in zip(self.patterns, self.facts, strict=True):
            context = _context(fact)
            renamed = {(_copy(pattern, context),) if m else m: weight for m, weight in fact.polynomial.items()}
            facts.append(fact._replace(polynomial=renamed))
            if context and (context, id(near[pattern])) not in done:
                done.add((context, id(near[pattern])))
                agreements += [{(_copy(p, context),): 1, (p,): -1} for p in near[pattern]]
                STEPS.check(20 * len(agreements))
        return [*facts, *(Constraint(row, "one distribution of response types for all strata") for row in agreements)]


def _is_assumed_product(row: Constraint) -> bool:
    return isinstance(row.reason, Claim) and max(map(len, row.polynomial)) > 1


def _context(fact: Constraint) -> tuple[str, ...]:
    """The parents of a c-factor's cell, each followed by its value."""
    if not isinstance(cell := fact.reason, Cell):
        return ()
    inside = {node for conditional in cell.chain for node in conditional.outcomes}
    return tuple(part for node in cell.chain[-1].given if node not in inside for part in (node, cell.values[node]))


def _copy(pattern: Pattern, context: tuple[str, ...]) -> Pattern:
    return tuple((Coordinate(position, inputs + context), value) for (position, inputs), value in pattern)
