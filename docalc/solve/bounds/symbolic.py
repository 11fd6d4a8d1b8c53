"""Bounds without a table."""

from __future__ import annotations

from docalc.data.domains import Domains
from docalc.solve.bounds.formulas import Symbols, formulas
from docalc.solve.bounds.problem import Problem
from docalc.solve.bounds.question import Question, Stage
from docalc.solve.bounds.quotients import Stated
from docalc.solve.bounds.result import Bounds
from docalc.solve.bounds.sources import Source
from docalc.solve.identify import Identification


class Symbolic:
    """A node is binary unless it declares its values."""

    def __init__(self, question: Question, identification: Identification) -> None:
        self._question, self._identification = question, identification
        graph = question.graph
        self.domains = Domains({node: graph.domains.get(node, ("0", "1")) for node in graph.nodes})

    def bounds(self, values: Stated) -> Bounds:
        question, found = self._question, self._identification
        if found.formula is None:
            return next(question.answers(lambda stage: self._on(stage, values)))
        value = found.formula.substitute(values).to_sympy()
        query = found.query.substitute(values)
        return Bounds(query, value, value, True, tuple(question.claims), identification=found, graph=question.whole)

    def _on(self, stage: Stage, values: Stated) -> Bounds:
        question, graph = self._question, self._question.pooled(stage.graph)
        symbols = Symbols([s for term in question.sources if (s := Source(graph, term)).outcomes], self.domains)
        problem = Problem(graph, symbols, question.claims, {})
        quotient = problem.quotient(question.query.substitute(values))
        nodes = problem.open_nodes(quotient)
        lower, upper, exact, unused = formulas(
            quotient, [*problem.facts(nodes), *problem.stated], problem.values, symbols
        )
        doubt = question.doubt(stage, problem, nodes) or (None if exact else "the program's matrix depends on the data")
        sharp = not doubt or lower == upper
        notes = question.notes(None if sharp else doubt, unused)
        query = question.query.substitute(values)
        return Bounds(query, lower, upper, sharp, tuple(question.claims), notes, graph=question.whole)
