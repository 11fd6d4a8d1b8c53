"""Latent projection: the graph that remains when some nodes are unseen."""

from docalc import limits
from docalc.graph.graph import Graph
from docalc.graph.masks import Mask, members, neighbours


def project(graph: Graph, hidden: Mask) -> Graph:
    """Draw a directed path through hidden nodes as an arrow, and a hidden common cause as an arc.

    The hidden nodes stay, without edges, and every node keeps its position, so masks mean the same in both graphs.
    """
    # What a node shows up as: itself if it is seen, else the seen nodes that it reaches first.
    shown = [0] * len(graph.order)
    for position in reversed(range(len(shown))):
        shown[position] = neighbours(shown, graph.children[position]) if hidden >> position & 1 else 1 << position
    heads, siblings = [0] * len(shown), [0] * len(shown)
    for position, seen_as in enumerate(shown):
        heads[position] = 0 if hidden >> position & 1 else neighbours(shown, graph.children[position])
        joined = seen_as | neighbours(shown, graph.siblings[position])
        for end in members(seen_as):
            siblings[end] |= joined & ~((2 << end) - 1)
    limits.EDGES.check(sum(mask.bit_count() for mask in heads + siblings), "They arise from the latent nodes.")
    arrows, arcs = (
        [(node, other) for node, ends in zip(graph.order, adjacent, strict=True) for other in graph.names(ends)]
        for adjacent in (heads, siblings)
    )
    return Graph(arrows, arcs, nodes=graph.order, marks={mark: graph.names(on) for mark, on in graph.marked.items()})
