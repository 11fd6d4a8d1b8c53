"""Listing minimal adjustment sets beside pgmpy and pyAgrum, and the other criteria on large networks."""

import random
import warnings
from collections.abc import Iterator
from functools import partial
from itertools import count
from statistics import median

from benchmarks.harness import Options, Row, best_time, networks, random_edges
from docalc.graph.graph import Graph
from docalc.solve import criteria

INSTANCES = 5
DAGITTY_MS = {15: 11, 30: 13}  # measured earlier with dagitty 0.3.4 in R, on graphs of these sizes


def effects(graph: Graph, rng: random.Random, how_many: int) -> list[tuple[str, str]]:
    """The node with the most ancestors, as the outcome of some of them that are confounded with it."""
    outcome = max(graph.order, key=lambda node: graph.ancestors(graph.mask(node)).bit_count())
    causes = graph.names(graph.ancestors(graph.mask(outcome)))[:-1]
    confounded = [cause for cause in causes if not criteria.check_adjustment(graph, cause, outcome)]
    return [(cause, outcome) for cause in rng.sample(confounded, min(how_many, len(confounded)))]


def problems(size: int) -> Iterator[tuple[Graph, str, str]]:
    for rng in map(random.Random, count()):
        graph = Graph(random_edges(rng, size, 2 * size))
        yield from ((graph, *effect) for effect in effects(graph, rng, 1))


def all_minimal(graph: Graph, exposure: str, outcome: str) -> list[frozenset[str]]:
    return list(map(frozenset, criteria.adjustment_sets(graph, exposure, outcome)))


def peer_times(graph: Graph, exposure: str, outcome: str) -> dict[str, float]:
    import pyagrum
    from pgmpy.base import DAG
    from pgmpy.inference import CausalInference

    dag = pyagrum.DAG()
    ids = [dag.addNode() for _ in graph.order]
    for tail, head in graph.directed:
        dag.addArc(ids[graph.index[tail]], ids[graph.index[head]])
    calls = {
        "pgmpy": partial(CausalInference(DAG(graph.directed)).get_all_backdoor_adjustment_sets, exposure, outcome),
        "pyAgrum": partial(
            pyagrum.DoorCriteria.enumerateBackdoorSets, dag, ids[graph.index[exposure]], ids[graph.index[outcome]]
        ),
    }
    with warnings.catch_warnings(action="ignore", category=FutureWarning):
        assert set(calls["pgmpy"]()) == set(all_minimal(graph, exposure, outcome))
        return {name: best_time(call) for name, call in calls.items()}


def first(criterion, graph: Graph, exposure: str, outcome: str) -> object:
    found = criterion(graph, exposure, outcome)
    return found.take(1) if isinstance(found, criteria.Listing) else found


def run(options: Options) -> Iterator[Row]:
    for size in (10,) if options.quick else (10, 15, 30):
        drawn = [problem for problem, _ in zip(problems(size), range(INSTANCES), strict=False)]
        ours = median(best_time(partial(all_minimal, *problem)) for problem in drawn)
        # Both peers try subsets, which at 30 nodes can take hours.
        theirs = [peer_times(*problem) for problem in drawn if size <= 15]
        peers = {name: median(times[name] for times in theirs) for name in (theirs[0] if theirs else ())}
        note = f"DAGitty, not rerun here: {DAGITTY_MS[size]} ms" if size in DAGITTY_MS else ""
        yield Row("all minimal adjustment sets", f"{size} nodes", ours, peers, note)
    for name, arrows in networks(options).items():
        graph = Graph(arrows)
        asked = effects(graph, random.Random(0), INSTANCES)
        for job, criterion in (
            ("first adjustment set", criteria.adjustment_sets),
            ("optimal adjustment set", criteria.optimal_adjustment_set),
            ("first front-door set", criteria.front_door_sets),
            ("first instrument", criteria.instruments),
        ):
            slowest = max(best_time(partial(first, criterion, graph, *effect)) for effect in asked)
            yield Row(job, f"{name}, {len(graph.nodes):,} nodes", slowest, note=f"slowest of {len(asked)} effects")
