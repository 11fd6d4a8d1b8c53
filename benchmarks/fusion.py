"""From a built graph, and the query and sources as text, to the verdict and formula."""

from __future__ import annotations

import random
from collections import Counter
from collections.abc import Iterable, Iterator
from statistics import median
from typing import NamedTuple

import docalc as dc
from benchmarks.harness import Edge, Options, Row, best_time, random_diagram
from docalc.solve.identification.search import Unfound

INSTANCES = 5
# Seconds that dosearch 1.0.12 took on one instance of each family, on a two-core AMD EPYC: by default, and with its
# heuristic. They are a stated baseline, and are not measured in this run. From 10 nodes it mostly ran past 15 s.
DOSEARCH = {
    ("marginals", True): {6: (0.049, 0.027), 8: (2.498, 1.050)},
    ("marginals", False): {6: (0.054, 0.052), 8: (3.846, 3.735)},
    ("experiment", True): {6: (0.026, 0.013), 8: (1.605, 0.441)},
    ("experiment", False): {6: (0.031, 0.032), 8: (2.232, 2.088)},
}


class Problem(NamedTuple):
    graph: dc.Graph
    query: str
    sources: list[str]

    def status(self) -> str:
        return str(dc.identify(self.graph, self.query, given=self.sources).status)


def source(measured: Iterable[str], do: Iterable[str] = (), given: Iterable[str] = ()) -> str:
    conditions = [*(f"do({node})" for node in do), *given]
    return f"P({','.join(measured)}{'|' if conditions else ''}{','.join(conditions)})"


def covariate_family(rng: random.Random, size: int, family: str, *, identifiable: bool) -> Problem:
    """X -> M -> Y, and covariates in a random tree that both sources measure, each pointing into those three."""
    covariates = [f"C{k}" for k in range(size - 3)]
    arrows: list[Edge] = [("X", "M"), ("M", "Y"), *((node, rng.choice("XMY")) for node in covariates)]
    arrows += [(rng.choice(covariates[:k]), covariates[k]) for k in range(1, len(covariates))]
    if family == "marginals":
        graph, first = dc.Graph(arrows + [("X", "Y")] * (not identifiable)), source(["X", "M", *covariates])
    else:
        graph, first = (
            dc.Graph(arrows, [("X", "M")] + [("M", "Y")] * (not identifiable)),
            source(["M", *covariates], "X"),
        )
    return Problem(graph, "P(Y|do(X))", [first, source(["M", "Y", *covariates])])


def late_effect(rng: random.Random, graph: dc.Graph) -> tuple[str, str]:
    """The node with most ancestors, and one of those."""
    y = max(graph.observed, key=lambda node: graph.lineage[graph.index[node]].bit_count())
    return rng.choice(graph.names(graph.lineage[graph.index[y]])[:-1]), y


def five_joints(rng: random.Random, size: int) -> Problem:
    """An observed joint and four experiments, for an effect that needs at least two of them."""
    while True:
        nodes, arrows, arcs = random_diagram(rng, size)
        y = late_effect(rng, graph := dc.Graph(arrows, arcs, nodes=nodes))[1]
        causes = set(graph.names(graph.lineage[graph.index[y]]))
        bows = rng.sample([arrow for arrow in arrows if arrow[1] in causes], 4)
        treatments = sorted({tail for tail, _ in bows})
        sources = [source(nodes), *(source([node for node in nodes if node != x], [x]) for x in treatments)]
        problem = Problem(dc.Graph(arrows, arcs + bows, nodes=nodes), source([y], treatments), sources)
        if len(sources) == 5 and problem.status() == "identified":
            return problem


def scattered(rng: random.Random, size: int) -> Problem:
    """A random graph, and four studies that each miss a random fifth of its nodes, so that few nodes are alike.

    Two are experiments, and one is a selected sample.
    """
    nodes, arrows, arcs = random_diagram(rng, size)
    graph = dc.Graph([*arrows, (rng.choice(nodes), "S")], arcs, nodes=nodes, marks={"selection": "S"})
    x, y = late_effect(rng, graph)

    def study(do: list[str], given: str = "") -> str:
        return source([node for node in rng.sample(nodes, size * 4 // 5) if node not in do], do, given)

    return Problem(graph, source([y], [x]), [study([]), study([], "S"), study(rng.sample(nodes, 1)), study([x])])


def row(job: str, size: int, problems: list[Problem], peers: dict[str, float] | None = None) -> Row:
    times = [best_time(problem.status) for problem in problems]
    verdicts = Counter(problem.status() for problem in problems)
    note = ", ".join(f"{count} {status}" for status, count in sorted(verdicts.items()))
    return Row(job, f"{size} nodes", median(times), peers or {}, f"{note}; slowest {max(times) * 1e3:,.1f} ms")


def reach_row(size: int, count: int) -> Row:
    """Each problem is run once, since one that spends the whole budget takes seconds."""
    rng, times, verdicts = random.Random(f"scattered/{size}"), [], Counter[str]()

    def decide(problem: Problem) -> None:
        result = dc.identify(problem.graph, problem.query, given=problem.sources)
        if not isinstance(result.witness, Unfound):
            verdicts[str(result.status)] += 1
        else:
            verdicts["rules exhausted" if result.witness.exhausted else "out of budget"] += 1

    while len(times) < count:
        problem = scattered(rng, size)
        # A problem that one term of a source answers says nothing about the search.
        if dc.identify(problem.graph, problem.query, given=problem.sources, budget=0).status != "identified":
            times.append(best_time(lambda: decide(problem), repeats=1))  # noqa: B023
    note = ", ".join(f"{number} {verdict}" for verdict, number in sorted(verdicts.items()))
    return Row("fusion, scattered studies", f"{size} nodes", median(times), note=f"{note}; slowest {max(times):.2f} s")


def run(options: Options) -> Iterator[Row]:
    for (family, identifiable), stated in DOSEARCH.items():
        job = f"fusion, {family}, {'identifiable' if identifiable else 'not identifiable'}"
        for size in (6, 8) if options.quick else (6, 8, 12, 30, 300):
            rng = random.Random(f"{family}/{size}")
            problems = [covariate_family(rng, size, family, identifiable=identifiable) for _ in range(INSTANCES)]
            peers = dict(zip(("dosearch (stated)", "its heuristic (stated)"), stated.get(size, ()), strict=False))
            yield row(job, size, problems, peers)
    for size in (30,) if options.quick else (30, 100, 1000):
        rng = random.Random(f"joints/{size}")
        yield row("fusion, five joints", size, [five_joints(rng, size) for _ in range(INSTANCES)])
    for size in (6,) if options.quick else (6, 8, 10, 12, 20, 30, 100):
        yield reach_row(size, 20)
