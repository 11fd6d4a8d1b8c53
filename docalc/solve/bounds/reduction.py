"""The part of the graph that a question needs, and coarser ones for when that is too much."""

from __future__ import annotations

from collections.abc import Iterator
from functools import reduce
from itertools import combinations
from operator import and_

from docalc.graph.graph import Graph
from docalc.graph.masks import Mask, last, members, neighbours

_MOST_NODES = 200
_OTHERS_KEPT = (12, 6, 4, 3, 2, 1, 0)


def needed(graph: Graph, named: Mask, treated: Mask) -> Mask:
    """The named nodes, the districts of their ancestors that a treatment reaches, and those districts' parents.

    Any other ancestor is the same in all worlds, so only its effect on the joint distribution of these matters.
    """
    reached = graph.descendants(neighbours(graph.children, treated)) & graph.ancestors(named)
    districts = graph.district(reached)
    return named | districts | neighbours(graph.parents, districts)


def subsets(graph: Graph, named: Mask, whole: Mask) -> Iterator[Mask]:
    """The whole set, and then the named nodes with ever fewer of the others nearest to them."""
    if whole.bit_count() <= _MOST_NODES:
        yield whole
    others: list[int] = []
    seen = frontier = named
    while frontier and len(others) < max(_OTHERS_KEPT):
        frontier = (neighbours(graph.parents, frontier) | neighbours(graph.siblings, frontier)) & whole & ~seen
        # An instrument, which points at fewer of the named nodes, narrows bounds more than one confounder of many.
        others += sorted(members(frontier), key=lambda other: ((graph.children[other] & named).bit_count(), -other))
        seen |= frontier
    for count in sorted({min(count, len(others)) for count in _OTHERS_KEPT}, reverse=True):
        if (kept := named | sum(1 << position for position in others[:count])) != whole:
            yield kept


def onto(graph: Graph, kept: Mask) -> Graph:
    """The projection onto some nodes. A transport node that is not kept is a constant, and so confounds nothing."""
    if constants := graph.marked["transport"] & ~kept:
        names, graph = graph.names(kept), graph.rewired(graph.directed, graph.bidirected, keep=~constants)
        kept = graph.mask(names)
    return graph if kept == graph.all else graph.project(graph.names(graph.all & ~kept))


def with_joint_covariates(graph: Graph, treated: Mask) -> Graph:
    """The graph with an arrow between each two of the covariates that come before everything that is open.

    Their joint distribution is then the table's own, and only the strata that occur are visited.
    """
    later = graph.descendants(treated)
    while (grown := graph.descendants(graph.district(later))) != later:
        later = grown
    covariates = graph.names(graph.measured & ~later)
    if len(covariates) < 2:
        return graph
    arcs = [arc for arc in graph.bidirected if arc[0] not in covariates]
    return graph.rewired([*graph.directed, *combinations(covariates, 2)], arcs)


def all_confounded(graph: Graph) -> Graph:
    """The graph with an arc between each two nodes. Bounds on it use consistency and the missing arrows alone."""
    return graph.rewired(graph.directed, combinations(graph.names(graph.all & ~graph.marked["transport"]), 2))


def cover(graph: Graph, hidden: Mask, district: Mask) -> Mask:
    """One node, or the ends of one arc, that reach the whole district, directly or through hidden nodes; else 0.

    Only with one can the district's response types have any joint distribution.
    """
    reaching = [graph.ancestors(1 << position, hidden) for position in members(district)]
    if common := reduce(and_, reaching):
        return last(common)
    arcs = (1 << end | 1 << other for end in members(reaching[0]) for other in members(graph.siblings[end]))
    return next((arc for arc in arcs if all(arc & nodes for nodes in reaching)), 0)
