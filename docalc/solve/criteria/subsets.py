"""Listing the sets of nodes that have a property, given a quick way to find one."""

from collections.abc import Callable, Iterator
from typing import NamedTuple, TypeAlias

from docalc.graph.graph import Graph
from docalc.graph.masks import Mask, members
from docalc.graph.separation import nearest_separator
from docalc.solve.criteria.listing import depth_first

Finder: TypeAlias = Callable[[Mask, Mask], Mask | None]
"""From the nodes that a set must hold and the others that it may hold, to such a set, or None if there is none."""


class _Found(NamedTuple):
    nodes: Mask
    forced: Mask
    optional: Mask


def subsets(find: Finder, forced: Mask, optional: Mask, *, supersets: bool) -> Iterator[Mask]:
    """Each set once. Any other set first differs from a found one at some node, and that splits the search.

    Without `supersets`, no search is made for supersets of a set already found. Every minimal set is still reached.
    Between two sets there are at most quadratically many calls of `find`.
    """

    def attempt(forced: Mask, optional: Mask) -> list[_Found]:
        nodes = find(forced, optional)
        return [] if nodes is None else [_Found(nodes, forced, optional)]

    def others(found: _Found) -> Iterator[_Found]:
        nodes, forced, optional = found
        for position in members(optional if supersets else optional & nodes):
            node = 1 << position
            optional ^= node
            yield from attempt(forced | node & ~nodes, optional)
            forced |= node & nodes

    return (found.nodes for found in depth_first(attempt(forced, optional), others))


def minimal_separators(
    graph: Graph, near: Mask, far: Mask, optional: Mask, forced: Mask = 0, *, cut_out: Mask = 0
) -> Iterator[Mask]:
    """Each set that holds `forced`, separates the two sides, and needs every other member. The delay is polynomial.

    The first lies nearest to `near`. Any other leaves a member of it on the near side, so each member in turn is
    moved there, while those before it must stay. Separators only move away from `near`, so if the nearest one has
    lost a member that must stay, all have.
    """

    def attempt(side: Mask, staying: Mask) -> list[tuple[Mask, Mask, Mask]]:
        nodes = nearest_separator(graph, side, far, optional, forced, cut_out=cut_out)
        return [] if nodes is None or staying & ~nodes else [(nodes, side, staying)]

    def farther(found: tuple[Mask, Mask, Mask]) -> Iterator[tuple[Mask, Mask, Mask]]:
        nodes, side, staying = found
        for position in members(nodes & ~staying):
            yield from attempt(side | 1 << position, staying)
            staying |= 1 << position

    return (nodes | forced for nodes, _, _ in depth_first(attempt(near, 0), farther))
