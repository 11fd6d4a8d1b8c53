"""One separation query on a built graph, beside networkx and the compiled ciflypy."""

from __future__ import annotations

import random
from collections.abc import Iterator
from functools import partial
from statistics import median

import docalc as dc
from benchmarks.harness import Options, Row, best_time, random_edges

QUERIES = 20
D_CONNECTION = """
EDGES --> <--
SETS X, Z
START <-- AT X
OUTPUT ...
--> | <-- | current in Z
... | ... | current not in Z
"""


def run(options: Options) -> Iterator[Row]:
    import ciflypy
    import networkx as nx

    table = ciflypy.Ruletable(D_CONNECTION, table_as_string=True)
    for size in (10,) if options.quick else (10, 100, 1000, 10000):
        rng = random.Random(size)
        nodes, arrows = [f"V{k}" for k in range(size)], random_edges(rng, size, 2 * size)
        graph, dag = dc.Graph(arrows, nodes=nodes), nx.DiGraph(arrows)
        dag.add_nodes_from(nodes)
        numbered = ciflypy.Graph({"-->": [(int(a[1:]), int(b[1:])) for a, b in arrows]}, table)
        times: dict[str, list[float]] = {"docalc": [], "ciflypy": [], "networkx": []}
        for k in range(QUERIES):
            # Half of the queries condition on random nodes, and half on the parents of the later node.
            x, y, *others = rng.sample(sorted(set(dag) - set(nx.isolates(dag))), 2 + max(2, size // 10))
            x, y = sorted([x, y], key=graph.index.__getitem__)
            given = others if k % 2 else [parent for parent in dag.pred[y] if parent != x]
            sets = {"X": [int(x[1:])], "Z": [int(node[1:]) for node in given]}
            calls = {
                "docalc": partial(graph.separates, x, y, given),
                "ciflypy": partial(lambda sets, y: y not in ciflypy.reach(numbered, sets, table), sets, int(y[1:])),  # noqa: B023
                "networkx": partial(nx.is_d_separator, dag, {x}, {y}, set(given)),
            }
            assert len({call() for call in calls.values()}) == 1
            for name, call in calls.items():
                times[name].append(best_time(call, patience=0.05))
        ours, *theirs = (median(seconds) for seconds in times.values())
        for name, seconds in zip(list(times)[1:], theirs, strict=True):
            yield Row("separation", f"{size} nodes", ours, {name: seconds})
