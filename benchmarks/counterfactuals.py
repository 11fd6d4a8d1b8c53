"""Counterfactual identification from all experiments, beside y0's ID* and IDC*."""

from __future__ import annotations

import random
from collections.abc import Callable, Iterator
from contextlib import suppress
from statistics import median

import docalc as dc
from benchmarks.harness import Options, Row, best_time, capped_time, random_diagram

Y0_MOST = 50


def calls(seed: str, size: int, worlds: int, *, conditional: bool) -> tuple[Callable[[], object], Callable[[], object]]:
    """One factual event, and in each other world a late node under an intervention on one of its ancestors."""
    rng = random.Random(seed)
    nodes, arrows, arcs = random_diagram(rng, size)
    graph = dc.Graph(arrows, arcs, nodes=nodes)
    late = [node for node in nodes[size // 2 :] if graph.parents[graph.index[node]]]
    pairs = [(y, rng.choice(graph.names(graph.lineage[graph.index[y]])[:-1])) for y in rng.sample(late, worlds - 1)]
    fact = rng.choice([node for node in nodes if node not in dict(pairs)])
    events = ",".join(f"{y}_{{{x}=0}}=0" for y, x in pairs)
    query = dc.parse(f"P({events}{'|' if conditional else ','}{fact}=0)", graph)

    from y0.algorithm.identify import Unidentifiable, id_star, idc_star
    from y0.dsl import Variable
    from y0.graph import NxMixedGraph

    theirs = NxMixedGraph.from_str_edges(nodes=nodes, directed=arrows, undirected=arcs)
    outcomes = {Variable(y) @ -Variable(x): -Variable(y) for y, x in pairs}
    evidence = {Variable(fact): -Variable(fact)}

    def peer() -> object:
        with suppress(Unidentifiable, ZeroDivisionError):
            return idc_star(theirs, outcomes, evidence) if conditional else id_star(theirs, outcomes | evidence)
        return None

    return lambda: dc.identify(graph, query, given="experiments"), peer


def run(options: Options) -> Iterator[Row]:
    for conditional, job, peer in ((False, "joint", "y0 id_star"), (True, "conditional", "y0 idc_star")):
        for size, worlds in [(10, 2)] if options.quick else [(10, 2), (10, 4), (20, 4), (50, 4), (1000, 4)]:
            pairs = [calls(f"{size}/{k}", size, worlds, conditional=conditional) for k in range(5)]
            ours = [best_time(own) for own, _ in pairs]
            peers = {peer: median(capped_time(call) for _, call in pairs)} if size <= Y0_MOST else {}
            note = f"slowest {max(ours) * 1e3:.2g} ms"
            yield Row(f"counterfactual, {job}", f"{size} nodes, {worlds} worlds", median(ours), peers, note)
