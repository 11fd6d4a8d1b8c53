"""The models at which sharp bounds are reached."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from math import prod

import numpy as np

from docalc import limits
from docalc.data.counts import Array
from docalc.data.domains import Domains
from docalc.data.model import Model, Response
from docalc.errors import DataError, LimitError
from docalc.graph.graph import Graph
from docalc.language.tree import Expr
from docalc.solve.bounds.diagram import Block, types
from docalc.solve.bounds.ends import Solver
from docalc.solve.bounds.lifting import lifted
from docalc.solve.bounds.polynomials import Constraint, Quotient
from docalc.solve.bounds.problem import Problem
from docalc.solve.bounds.program import Program
from docalc.solve.bounds.question import Question
from docalc.solve.bounds.quotients import ONE
from docalc.solve.bounds.tables import Counted, Tables

Flows = Sequence[tuple[Block, Array]]


@dataclass(frozen=True, eq=False)
class Attaining:
    """The flows at each end, on the `reduced` graph. They settle the mechanisms of the nodes in `settled`.

    Without them the bounds are one value, which any model attains if it fits and gives the query a value.
    """

    question: Question
    tables: Tables
    query: Expr
    reduced: Graph | None = None
    settled: tuple[str, ...] = ()
    ends: tuple[Flows, Flows] = ((), ())

    def models(self) -> tuple[Model, Model] | None:
        """Each district has one noise, its response type. The other nodes' types are any that fit the data."""
        if self.question.freedom:
            return None
        graph = self.question.graph
        counted = Counted(graph, self.tables)
        if self.reduced is None:
            with suppress(DataError, LimitError):
                return (model, model) if (model := self._any_model(counted)) else None
            return None
        problem = Problem(graph, counted, (), {})
        shared, _ = _solution(problem, problem.facts(graph.all & ~graph.mask(self.settled)))
        lower, upper = (self._model(counted.domains, flows, shared) for flows in self.ends)
        return lower, upper

    def _any_model(self, counted: Counted) -> Model | None:
        graph = counted.graph
        problem = Problem(graph, counted, self.question.claims, {})
        if counted.broken_independences(graph, relax=True) or not all(map(problem.knows_strata, counted.sources)):
            return None
        flows, fits = _solution(problem, [*problem.facts(graph.all), *problem.stated])
        model = self._model(counted.domains, (), flows) if fits else None
        return model if model and model.values(self.query) else None

    def _model(self, domains: Domains, own: Flows, shared: Flows) -> Model:
        graph, noise, mechanisms = self.question.graph, {}, {}
        for district in graph.districts(graph.measured):
            names = graph.names(district)
            origin, flows = (self.reduced, own) if self.reduced and names[0] in self.settled else (graph, shared)
            inside = [(b, flow.tolist()) for b, flow in flows if origin.order[b.coordinates[0].position] in names]
            drawn, name = types(inside), f"U[{','.join(names)}]"
            while name in self.question.whole.index:
                name += "*"
            noise[name], tables = [share for share, _ in drawn], {}
            for node in names:
                parents = origin.names(origin.parents[origin.index[node]])
                shape = [len(drawn), *(len(domains[parent]) for parent in parents)]
                limits.CELLS.check(prod(shape), f"They are the responses of {node} in a model that attains a bound.")
                table = np.zeros(shape, np.min_scalar_type(len(domains[node])))
                tables[origin.index[node]], mechanisms[node] = (parents, table), Response((name, *parents), table)
            for state, (_, responses) in enumerate(drawn):
                for (position, inputs), value in responses.items():
                    parents, table = tables[position]
                    table[state, *map(domains.position, parents, inputs)] = value
        model = Model(graph, domains={node: domains[node] for node in graph.nodes}, noise=noise, mechanisms=mechanisms)
        return lifted(self.question.whole, model)


def _solution(problem: Problem, rows: list[Constraint]) -> tuple[Flows, bool]:
    """Flows that meet the constraints as nearly as chance allows, and whether they do so exactly."""
    program = Program(Quotient({}, ONE), rows, problem.values)
    found = Solver(program).range(program.weights[:, 0], relax=False)
    if found is None or found.lower.point is None:
        return (), False
    return program.flows(found.lower.point), not found.moved
