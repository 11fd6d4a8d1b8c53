"""The one separation routine, and the open path that it finds."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from docalc.display import Displayable
from docalc.graph.masks import EVERYTHING, Mask, last, neighbours, upstream
from docalc.graph.variables import joined

if TYPE_CHECKING:
    from docalc.graph.graph import Graph

Frontier = tuple[Mask, Mask]


def reach(
    graph: Graph,
    sources: Mask,
    given: Mask,
    *,
    cut_in: Mask = 0,
    cut_out: Mask = 0,
    within: Mask = EVERYTHING,
    until: Mask = 0,
    ancestral: bool = False,
    trail: list[Frontier] | None = None,
) -> Mask:
    """The nodes that an open walk from `sources` reaches, the members of `given` that it meets included.

    The walk is in the graph without arrowheads at `cut_in` and arrows out of `cut_out`, stays inside `within`,
    and ends early on meeting `until`. A node is visited at most twice, entered by a tail and by an arrowhead,
    so the cost is linear. Transport nodes are constants, so they block like `given` unless a walk starts there.

    With `ancestral`, every collider is open. If `within` is exactly the ancestors of the three sets of a claim,
    that leaves its verdict unchanged, and the walk is one in their moral graph.
    """
    parents, children, siblings = graph.parents, graph.children, graph.siblings
    given = (given | graph.marked["transport"]) & ~sources
    free, may_descend, may_climb = ~given, ~(given | cut_out), ~cut_in
    colliders = EVERYTHING if ancestral else given
    unseen_tails, unseen_heads = within & ~(sources | cut_out), within & ~(sources | cut_in)
    reached, by_tail, by_head = sources, sources, 0
    while by_tail or by_head:
        if trail is not None:
            trail.append((by_tail, by_head))
        if reached & until:
            break
        climbing = (by_tail & free | by_head & colliders) & may_climb
        descending = (by_tail | by_head) & may_descend
        by_tail = by_head = 0
        # `neighbours`, written out: this loop is where docalc spends most of its time.
        while climbing:
            position = climbing.bit_length() - 1
            climbing ^= 1 << position
            by_tail |= parents[position]
            by_head |= siblings[position]
        while descending:
            position = descending.bit_length() - 1
            descending ^= 1 << position
            by_head |= children[position]
        by_tail &= unseen_tails
        by_head &= unseen_heads
        unseen_tails ^= by_tail
        unseen_heads ^= by_head
        reached |= by_tail | by_head
    return reached


def separated(
    graph: Graph,
    left: Mask,
    right: Mask,
    given: Mask,
    *,
    cut_in: Mask = 0,
    cut_out: Mask = 0,
    trail: list[Frontier] | None = None,
) -> bool:
    """Whether `given` blocks every path between the two sets in the mutilated graph."""
    within = upstream(graph.lineage, left | right | given)
    found = reach(graph, left, given, cut_in=cut_in, cut_out=cut_out, within=within, until=right, trail=trail)
    return not found & right


@dataclass(frozen=True)
class Path(Displayable):
    """Nodes of a graph, and between each two the edge as it is drawn: "->", "<-" or "<->"."""

    graph: Graph
    nodes: tuple[str, ...]
    edges: tuple[str, ...]

    def __str__(self) -> str:
        return self.nodes[0] + "".join(f" {edge} {node}" for edge, node in zip(self.edges, self.nodes[1:], strict=True))

    def __repr__(self) -> str:
        return f"<Path {self}>"


@dataclass(frozen=True, repr=False)
class Separation(Displayable):
    """The claim that `given` separates two sets in a mutilation of `whole`, and its verdict."""

    whole: Graph
    left: Mask
    right: Mask
    given: Mask
    cut_in: Mask = 0
    cut_out: Mask = 0

    def _walk(self, trail: list[Frontier] | None = None) -> bool:
        return separated(
            self.whole, self.left, self.right, self.given, cut_in=self.cut_in, cut_out=self.cut_out, trail=trail
        )

    @cached_property
    def holds(self) -> bool:
        return self._walk()

    def __bool__(self) -> bool:
        return self.holds

    @property
    def graph(self) -> Graph:
        """The mutilated graph."""
        return self.whole.mutilate(incoming=self.whole.names(self.cut_in), outgoing=self.whole.names(self.cut_out))

    @cached_property
    def path(self) -> Path | None:
        """An open path between the sets, or None if they are separated."""
        trail: list[Frontier] = []
        return None if self._walk(trail) else self._retrace(trail)

    def _retrace(self, trail: list[Frontier]) -> Path:
        """Go back through the frontiers, and cut out the loops by which the walk visited a collider's descendant."""
        graph = self.whole
        given = (self.given | graph.marked["transport"]) & ~self.left
        by_tail, by_head = trail.pop()
        node = last((by_tail | by_head) & self.right)
        entered_by_head = not node & by_tail
        edge_after: dict[Mask, str] = {node: ""}
        for by_tail, by_head in reversed(trail):
            position = node.bit_length() - 1
            climbing = (by_tail & ~given | by_head & given) & ~self.cut_in
            descending = (by_tail | by_head) & ~(given | self.cut_out)
            if entered_by_head and descending & graph.parents[position]:
                node, edge = last(descending & graph.parents[position]), "->"
                entered_by_head = not node & by_tail
            else:
                edge, adjacent = ("<->", graph.siblings) if entered_by_head else ("<-", graph.children)
                node = last(climbing & adjacent[position])
                entered_by_head = bool(node & given)
            edge_after.setdefault(node, edge)
            while next(reversed(edge_after)) != node:
                edge_after.popitem()
        nodes = tuple(graph.order[node.bit_length() - 1] for node in reversed(edge_after))
        return Path(graph, nodes, tuple(reversed(edge_after.values()))[:-1])

    @property
    def claim(self) -> str:
        """The separation in words: "Y ⫫ Z | X in the graph without arrows into X"."""
        left, right, given, cut_in, cut_out = (
            joined(self.whole.names(mask), ", ")
            for mask in (self.left, self.right, self.given, self.cut_in, self.cut_out)
        )
        cuts = " and ".join(f"{side} {names}" for side, names in (("into", cut_in), ("out of", cut_out)) if names)
        where = f" without the arrows {cuts}" if cuts else ""
        return f"{left} ⫫ {right}{f' | {given}' if given else ''} in the graph{where}"

    def __str__(self) -> str:
        return self.claim if self.holds else f"{self.claim} fails: the path {self.path} is open"

    def __repr__(self) -> str:
        return f"<Separation {self}>"


def nearest_separator(
    graph: Graph, near: Mask, far: Mask, allowed: Mask, forced: Mask = 0, *, cut_in: Mask = 0, cut_out: Mask = 0
) -> Mask | None:
    """A minimal subset of `allowed` that, with `forced`, separates the sets; None if no subset does.

    If any subset separates them, so does the one of all their ancestors. Of those, only what a walk from one
    side meets is needed, and of that only what a walk from the other side meets. The cost is linear.
    """
    ends = near | far | forced
    within = mutilated_ancestors(graph, ends, cut_in, cut_out)
    candidates = allowed & within & ~ends
    for start, end in ((near, far), (far, near)):
        given = candidates | forced
        met = reach(graph, start, given, cut_in=cut_in, cut_out=cut_out, within=within, until=end, ancestral=True)
        if met & end:
            return None
        candidates &= met
        if not candidates:
            break
    return candidates


def mutilated_ancestors(graph: Graph, of: Mask, cut_in: Mask = 0, cut_out: Mask = 0) -> Mask:
    """The set and its ancestors in the mutilated graph."""
    if not cut_in and not cut_out & ~of:
        return upstream(graph.lineage, of)
    reached = frontier = of
    while frontier:
        frontier = neighbours(graph.parents, frontier & ~cut_in) & ~(reached | cut_out)
        reached |= frontier
    return reached
