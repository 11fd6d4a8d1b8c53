"""The models at which sharp bounds are reached."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from math import prod

import numpy as np

from docalc import limits
from docalc.data.counts import Array
from docalc.data.domains import Domains
from docalc.data.model import Model, Response
from docalc.graph.graph import Graph
from docalc.graph.masks import members
from docalc.solve.bounds.diagram import Block, types
from docalc.solve.bounds.ends import Solver
from docalc.solve.bounds.polynomials import Quotient
from docalc.solve.bounds.problem import Problem
from docalc.solve.bounds.program import Program
from docalc.solve.bounds.quotients import ONE
from docalc.solve.bounds.tables import Counted, Tables

Flows = Sequence[tuple[Block, Array]]


@dataclass(frozen=True, eq=False)
class Attaining:
    """The flows at each end, on the `reduced` graph. They settle the mechanisms of the nodes in `settled`."""

    graph: Graph
    tables: Tables
    reduced: Graph
    settled: tuple[str, ...] = ()
    ends: tuple[Flows, Flows] = ((), ())

    def models(self) -> tuple[Model, Model]:
        """Each district has one noise, its response type. The other nodes' types are any that fit the data."""
        graph = self.graph
        problem = Problem(graph, Counted(graph, self.tables), (), {})
        facts = problem.facts(graph.all & ~graph.mask(self.settled))
        program = Program(Quotient({}, ONE), facts, problem.values)
        found = Solver(program).range(program.weights[:, 0], relax=False)
        assert found is not None and found.lower.point is not None
        shared = program.flows(found.lower.point)
        lower, upper = (self._model(problem.evidence.domains, flows, shared) for flows in self.ends)
        return lower, upper

    def _model(self, domains: Domains, own: Flows, shared: Flows) -> Model:
        graph, noise, mechanisms = self.graph, {}, {}
        for district in graph.districts(graph.all):
            names = graph.names(district)
            origin, flows = (self.reduced, own) if names[0] in self.settled else (graph, shared)
            inside = [(b, flow.tolist()) for b, flow in flows if origin.order[b.coordinates[0].position] in names]
            drawn, name = types(inside), f"U[{','.join(names)}]"
            while name in graph.index:
                name += "*"
            noise[name], tables = [share for share, _ in drawn], {}
            for node in (graph.order[position] for position in members(district)):
                parents = origin.names(origin.parents[origin.index[node]])
                shape = [len(drawn), *(len(domains[parent]) for parent in parents)]
                limits.CELLS.check(prod(shape), f"They are the responses of {node} in a model that attains a bound.")
                table = np.zeros(shape, np.min_scalar_type(len(domains[node])))
                tables[origin.index[node]], mechanisms[node] = (parents, table), Response((name, *parents), table)
            for state, (_, responses) in enumerate(drawn):
                for (position, inputs), value in responses.items():
                    parents, table = tables[position]
                    table[state, *map(domains.position, parents, inputs)] = value
        return Model(graph, domains={node: domains[node] for node in graph.nodes}, noise=noise, mechanisms=mechanisms)
