"""Reading a graph from text, beside Graphviz's own parser and pgmpy's reader of DAGitty."""

import random
from collections.abc import Iterator
from functools import partial

from benchmarks.harness import Options, Row, best_time, random_edges
from docalc.graph.graph import Graph


def graphviz_edges(text: str) -> object:
    import pygraphviz

    return pygraphviz.AGraph(string=text).edges()


def run(options: Options) -> Iterator[Row]:
    from pgmpy.base import DAG

    for size in (10,) if options.quick else (10, 100, 1000, 10_000):
        arrows = random_edges(random.Random(size), size, 2 * size)
        plain = "".join(f"{tail} -> {head}\n" for tail, head in arrows)
        weighted = plain.replace("\n", " [weight=2]\n")
        for job, text, peer, read in (
            ("read DOT", f"digraph {{\n{plain}}}", "pygraphviz", graphviz_edges),
            ("read DOT, an attribute on each edge", f"digraph {{\n{weighted}}}", "pygraphviz", graphviz_edges),
            ("read DAGitty", f"dag {{\n{plain}}}", "pgmpy", DAG.from_dagitty),
        ):
            peers = {} if peer == "pgmpy" and size > 1000 else {peer: best_time(partial(read, text))}
            yield Row(job, f"{size:,} nodes", best_time(partial(Graph.parse, text)), peers)
