"""From a built graph and query to the formula of P(Y|do(X)), and to its replayed proof."""

from __future__ import annotations

import random
import tracemalloc
from collections.abc import Callable, Iterator
from statistics import median
from typing import NamedTuple

import docalc as dc
from benchmarks.harness import Edge, Options, Row, best_time, capped_time, networks, random_diagram

INSTANCES = 5
# The largest graphs on which a call of the peer ends within seconds.
PYAGRUM_MOST, Y0_MOST = 20, 300


class Problem(NamedTuple):
    nodes: list[str]
    arrows: list[Edge]
    arcs: list[Edge]
    x: str
    y: str

    @property
    def graph(self) -> dc.Graph:
        return dc.Graph(self.arrows, self.arcs, nodes=self.nodes)


def posed(
    rng: random.Random, nodes: list[str], arrows: list[Edge], arcs: list[Edge], *, confounded: bool
) -> Problem | None:
    """Y is the late node with most ancestors and X an ancestor with an arc; None unless the effect is identifiable."""
    graph = dc.Graph(arrows, arcs, nodes=nodes)
    late = graph.order[-max(1, min(5, len(nodes) // 5)) :] if nodes[0] == "V0" else graph.order
    y = max(late, key=lambda node: graph.lineage[graph.index[node]].bit_count())
    causes = [x for x in graph.names(graph.lineage[graph.index[y]]) if x != y and graph.siblings[graph.index[x]]]
    if not causes:
        return None
    x = rng.choice(causes)
    extra = [(x, y)] if confounded and not {(x, y), (y, x)} & set(arcs) else []
    problem = Problem(nodes, arrows, arcs + extra, x, y)
    return problem if dc.identify(problem.graph, dc.P(y, do=x)).formula else None


def drawn(draw: Callable[[random.Random], Problem | None], seed: str) -> list[Problem]:
    rng, problems = random.Random(seed), []
    while len(problems) < INSTANCES:
        if problem := draw(rng):
            problems.append(problem)
    return problems


def docalc_call(problem: Problem, part: str = "formula") -> Callable[[], object]:
    graph, query = problem.graph, dc.P(problem.y, do=problem.x)
    return lambda: getattr(dc.identify(graph, query), part)


def antecedent_call(problem: Problem) -> Callable[[], object]:
    from antecedent import Admg
    from antecedent.transport.advanced import SelectionDiagram, identify_classical

    graph = Admg.from_edges(problem.nodes, problem.arrows, problem.arcs)
    diagram = SelectionDiagram("s", "t", problem.nodes)
    return lambda: identify_classical(graph, diagram, outcomes=[problem.y], treatments=[problem.x]).formula


def pyagrum_call(problem: Problem) -> Callable[[], object]:
    import pyagrum

    dag, number = pyagrum.DAG(), {}
    for node in problem.nodes:
        number[node] = dag.addNode()
        dag.setName(number[node], node)
    for tail, head in problem.arrows:
        dag.addArc(number[tail], number[head])
    model = pyagrum.CausalModel(dag, [(f"U{k}", list(arc)) for k, arc in enumerate(problem.arcs)], True)
    return lambda: pyagrum.CausalImpact(model, on=problem.y, doing=problem.x).isIdentified()


def y0_call(problem: Problem) -> Callable[[], object]:
    from y0.algorithm.identify import identify_outcomes
    from y0.dsl import Variable
    from y0.graph import NxMixedGraph

    graph = NxMixedGraph.from_str_edges(nodes=problem.nodes, directed=problem.arrows, undirected=problem.arcs)
    return lambda: identify_outcomes(graph, Variable(problem.x), Variable(problem.y))


def compared(job: str, size: str, problems: list[Problem]) -> Row:
    count = len(problems[0].nodes)
    peers = {"antecedent": antecedent_call}
    peers |= {"pyAgrum": pyagrum_call} if count <= PYAGRUM_MOST else {}
    peers |= {"y0": y0_call} if count <= Y0_MOST else {}
    ours = [best_time(docalc_call(problem), repeats=200) for problem in problems]
    theirs = {name: [capped_time(call(problem)) for problem in problems] for name, call in peers.items()}
    least = min(min(times) / own for own, *times in zip(ours, *theirs.values(), strict=True))
    note = f"least lead on one graph {least:.1f}x"
    return Row(job, size, median(ours), {name: median(times) for name, times in theirs.items()}, note)


def with_arcs(rng: random.Random, arrows: list[Edge]) -> Problem | None:
    nodes = sorted({node for arrow in arrows for node in arrow})
    arcs = {tuple(sorted(rng.sample(nodes, 2))) for _ in range(len(nodes) // 4)}
    return posed(rng, nodes, arrows, [(a, b) for a, b in sorted(arcs)], confounded=rng.random() < 0.5)


def run(options: Options) -> Iterator[Row]:
    for confounded, job in ((False, "identify"), (True, "identify, no adjustment set")):
        for size in (5, 10) if options.quick else (5, 10, 20, 50, 100, 300, 1000):
            problems = drawn(lambda rng: posed(rng, *random_diagram(rng, size), confounded=confounded), f"{job}/{size}")  # noqa: B023
            yield compared(job, f"{size} nodes", problems)
            if size == 100:
                ours = median(best_time(docalc_call(problem, "proof")) for problem in problems)
                theirs = median(best_time(y0_call(problem)) for problem in problems)
                yield Row(f"{job}, with the proof replayed", "100 nodes", ours, {"y0, formula only": theirs})
            if size == 1000:
                tracemalloc.start()
                for problem in problems:
                    docalc_call(problem, "proof")()
                peak = tracemalloc.get_traced_memory()[1]
                tracemalloc.stop()
                ours = median(best_time(docalc_call(problem, "proof")) for problem in problems)
                yield Row(f"{job}, with the proof replayed", "1000 nodes", ours, note=f"{peak / 1e6:.1f} MB allocated")
    for name, arrows in networks(options).items():
        problems = drawn(lambda rng: with_arcs(rng, arrows), name)  # noqa: B023
        yield compared("identify, a network with arcs added", f"{name}, {len(problems[0].nodes)} nodes", problems)
