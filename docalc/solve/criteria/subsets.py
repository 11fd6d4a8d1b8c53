"""Listing the sets of nodes that have a property, given a quick way to find one.

Between two sets, that way is tried at most a quadratic number of times.
"""

from collections.abc import Callable, Iterator
from typing import TypeAlias

from docalc.graph.graph import Graph
from docalc.graph.masks import Mask, members
from docalc.graph.separation import nearest_separator
from docalc.solve.criteria.listing import depth_first

Finder: TypeAlias = Callable[[Mask, Mask], Mask | None]
"""From the nodes that a set must hold and the others that it may hold, to such a set, or None if there is none."""
_Found: TypeAlias = tuple[Mask, Mask, Mask]
"""A set, and the two constraints under which it was found."""


def all_sets(find: Finder, forced: Mask, optional: Mask) -> Iterator[Mask]:
    """Each set once. Any other set first differs from a found one at some node, and that splits the search."""

    def attempt(forced: Mask, optional: Mask) -> list[_Found]:
        nodes = find(forced, optional)
        return [] if nodes is None else [(nodes, forced, optional)]

    def others(found: _Found) -> Iterator[_Found]:
        nodes, forced, optional = found
        for position in members(optional):
            node = 1 << position
            optional ^= node
            yield from attempt(forced | node & ~nodes, optional)
            forced |= node & nodes

    return (nodes for nodes, _, _ in depth_first(attempt(forced, optional), others))


def minimal_cuts(nearest: Callable[[Mask], Mask | None], forced: Mask) -> Iterator[Mask]:
    """Each minimal cut once. `nearest(moved)` is the one nearest to one side, of those with `moved` on that side.

    Any other cut leaves a member of the nearest on that side, so each member in turn is moved there, while those
    before it must stay. Cuts only move away, so if the nearest has lost a member that must stay, all have.
    """

    def attempt(moved: Mask, staying: Mask) -> list[_Found]:
        nodes = nearest(moved)
        return [] if nodes is None or staying & ~nodes else [(nodes, moved, staying)]

    def farther(found: _Found) -> Iterator[_Found]:
        nodes, moved, staying = found
        for position in members(nodes & ~staying):
            yield from attempt(moved | 1 << position, staying)
            staying |= 1 << position

    return (nodes for nodes, _, _ in depth_first(attempt(0, forced), farther))


def minimal_separators(
    graph: Graph, near: Mask, far: Mask, optional: Mask, forced: Mask = 0, *, cut_out: Mask = 0
) -> Iterator[Mask]:
    """Each set that holds `forced`, separates the two sides, and needs every other member; nearest to `near` first."""

    def nearest(moved: Mask) -> Mask | None:
        nodes = nearest_separator(graph, near | moved, far, optional, forced, cut_out=cut_out)
        return None if nodes is None else nodes | forced

    return minimal_cuts(nearest, forced)
