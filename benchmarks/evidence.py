"""Counter-models, remedies and listing the next steps of a derivation. No peer does these jobs."""

from __future__ import annotations

import random
from collections.abc import Iterator
from functools import partial
from itertools import islice, pairwise

from benchmarks.harness import Options, Row, best_time, random_diagram
from docalc.graph.graph import Graph
from docalc.solve.identify import identify
from docalc.solve.remedies import remedies
from docalc.solve.stepwise import derive


def confounded(size: int) -> tuple[Graph, str]:
    """A random diagram, with an arc from an early ancestor of the outcome to a child of it that is one too."""
    nodes, arrows, arcs = random_diagram(random.Random(size), size)
    plain = Graph(arrows, nodes=nodes)
    outcome = max(nodes, key=lambda node: plain.ancestors(plain.mask(node)).bit_count())
    causes = set(plain.names(plain.ancestors(plain.mask(outcome))))
    bow = next(arrow for arrow in arrows if arrow[1] in causes)
    return Graph(arrows, [*arcs, bow], nodes=nodes), f"P({outcome}|do({bow[0]}))"


def one_hedge(size: int) -> tuple[Graph, str]:
    """A chain whose only hedge has every node."""
    nodes = [f"V{k}" for k in range(size)]
    arcs = [*zip(nodes, nodes[2:], strict=False), (nodes[-2], nodes[-1])]
    return Graph(pairwise(nodes), arcs), f"P({nodes[-1]}|do(V0))"


def first_steps(graph: Graph, query: str) -> None:
    list(islice(derive(graph, query).applications(), 20))


def run(options: Options) -> Iterator[Row]:
    for size in (10,) if options.quick else (10, 100, 1000):
        for shape, build in (("random", confounded), ("one hedge", one_hedge)):
            graph, query = build(size)
            label = f"{size} nodes, {shape}"
            yield Row("counter-example", label, best_time(identify(graph, query).counterexample))
            yield Row("remedies", label, best_time(partial(remedies, graph, query)))
            yield Row("first 20 rule applications", label, best_time(partial(first_steps, graph, query)))
