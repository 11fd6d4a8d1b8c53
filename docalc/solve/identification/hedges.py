"""The few edges that keep an effect from being identified: a small hedge, and the links that tie it to the outcome.

Any graph with those edges leaves the effect unidentifiable. So counter-models need no others, and a remedy must
touch one of them. Nodes are positions here, and the graph is the latent projection.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from heapq import heappop, heappush
from typing import NamedTuple, TypeAlias

from docalc.graph.graph import Graph
from docalc.graph.masks import Mask, members
from docalc.graph.separation import Path, Separation
from docalc.language.sources import roles
from docalc.language.tree import Term
from docalc.solve.identification.engine import as_ratio, descend

Pair: TypeAlias = tuple[int, int]
_State: TypeAlias = tuple[int, bool]
"""A node on a walk, and whether the walk entered it by an arrowhead."""


class Effect(NamedTuple):
    """P(y|do(do),given), where rule 2 can turn no condition into an intervention. `causes` decide y and `given`."""

    graph: Graph
    y: Mask
    do: Mask
    given: Mask
    causes: Mask

    @classmethod
    def of(cls, graph: Graph, term: Term) -> Effect | None:
        """None unless the term is of the do-calculus, on measured nodes. Its population is ignored."""
        if not term.is_regular:
            return None
        y, do, given = roles(graph, term)
        given &= ~graph.marked["transport"]
        if (y | do | given) & ~graph.measured:
            return None
        return cls(graph.visible, y, *as_ratio(graph.visible, y, do, given))

    def obstacles(self, forced: Mask = 0) -> Iterator[tuple[Mask, Mask]]:
        """Each district of the causes that the joint under do(`forced`) does not give, with its hull."""
        graph = self.graph
        upstream = graph.ancestors(self.causes & ~forced, graph.measured & ~forced)
        for block in graph.districts(graph.district(self.do & upstream, upstream)):
            for district in graph.districts(block & self.causes):
                if (hull := descend(graph, district, block)) != district:
                    yield district, hull

    def forests(self, district: Mask, hull: Mask) -> Iterator[Forest]:
        """A small hedge inside the hull for each of its treatments, the nearest to the district first."""
        graph = self.graph
        child = _tree(graph.parents, district, hull)
        for treatment in (node for node in child if self.do >> node & 1):
            root = treatment
            while root in child:
                root = child[root]
            sibling = _tree(graph.siblings, 1 << root, district)
            sibling |= _tree(graph.siblings, district, hull)
            nodes, pending, arrows, arcs = 1 << root, [treatment], [], []
            while pending:
                if not nodes >> (node := pending.pop()) & 1:
                    nodes |= 1 << node
                    arcs.append((node, sibling[node]))
                    if node in child:
                        known = graph.children[node] & nodes
                        arrows.append((node, known.bit_length() - 1 if known else child[node]))
                        pending.append(arrows[-1][1])
                    pending.append(sibling[node])
            yield Forest(root, nodes & district, nodes & ~district, arrows, arcs)

    def links(self, forest: Forest, contrasted: int | None = None) -> Links:
        """Links that show the parity of the inner nodes in the outcome, and that of a `contrasted` treatment too.

        They keep out of the outer nodes if they can.
        """
        for avoided in (forest.outer, 0):
            links = Links(self, forest.inner, avoided)
            if links.tie(forest.inner, self.y) and (
                contrasted is None or links.tie(1 << contrasted, self.y | links.nodes) or not avoided
            ):
                return links
        raise AssertionError("docalc has a fault: a cause of the effect is not tied to its outcome.")


class Forest(NamedTuple):
    """A hedge with no edge to spare: a tree of arcs, with `inner` a subtree, and an arrow out of each outer node."""

    root: int
    inner: Mask
    outer: Mask
    arrows: list[Pair]
    arcs: list[Pair]


class Links:
    """Edges along which bits are added up, so that each node cancels unless it is an outcome or a condition.

    A node among the `carriers` has a sum of its own, and is then read once more. Any other is read twice.
    """

    def __init__(self, effect: Effect, inner: Mask, avoided: Mask) -> None:
        self.effect, self.carriers = effect, inner
        self.arrows: list[Pair] = []
        self.arcs: list[Pair] = []
        graph, y, given = effect.graph, effect.y & ~avoided, effect.given & ~avoided
        passable = effect.causes & ~(avoided | effect.y | effect.given)
        to_outcome = graph.ancestors(y, passable)
        self._onward = _tree(graph.parents, y, passable) | _tree(graph.parents, given, passable & ~to_outcome)
        self._usable = to_outcome | graph.ancestors(given, passable)

    @property
    def nodes(self) -> Mask:
        return self.carriers | sum({1 << tail for tail, _ in self.arrows})

    def tie(self, starts: Mask, goals: Mask) -> bool:
        """Add a walk between the sets, and lead every loose end down to an outcome or a condition."""
        walk = None if self.carriers & ~self._usable else self._walk(starts, goals)
        if walk is None:
            return False
        for (node, _), (following, by_head), is_arc in walk:
            edge = (node, following) if by_head else (following, node)
            (self.arcs if is_arc else self.arrows).append(edge)
            self.carriers |= 1 << edge[1] | is_arc << node
        read = {tail for tail, _ in self.arrows}
        for node in members(self.carriers):
            while node in self._onward and node not in read:
                read.add(node)
                self.arrows.append((node, node := self._onward[node]))
                self.carriers |= 1 << node
        return True

    def _walk(self, starts: Mask, goals: Mask) -> list[tuple[_State, _State, bool]] | None:
        """The steps of a shortest open walk among those with the fewest forks and arcs.

        No loose end can then run into one of its forks, since that would give a walk with one fork less.
        """
        graph, y, _, given, causes = self.effect
        came: dict[_State, tuple[_State, bool]] = {}
        queue = [(0, 0, (node, True), (node, True), False) for node in members(starts)]
        while queue:
            forks, length, state, previous, by_arc = heappop(queue)
            if state in came:
                continue
            came[state] = previous, by_arc
            node, by_head = state
            if (goals if by_head else y) >> node & 1:
                steps = []
                while (previous := came[state][0]) != state:
                    steps.append((previous, state, came[state][1]))
                    state = previous
                return steps
            # A node that is entered by its tail has been charged as a fork. It is none if the walk climbs on.
            climbed = forks + by_head
            if not given >> node & 1:
                for child in members(graph.children[node] & self._usable):
                    heappush(queue, (forks, length + 1, (child, True), state, False))
            if self._usable >> node & 1:
                for parent in members(graph.parents[node] & causes & ~given):
                    heappush(queue, (climbed, length + 1, (parent, False), state, False))
                for sibling in members(graph.siblings[node] & self._usable):
                    heappush(queue, (climbed, length + 1, (sibling, True), state, True))
        return None


def _tree(adjacent: Sequence[Mask], roots: Mask, within: Mask) -> dict[int, int]:
    """For each node that a breadth-first search from the roots finds, the one that it was found from."""
    origin: dict[int, int] = {}
    queue, unseen = members(roots), within & ~roots
    for node in queue:
        found = members(adjacent[node] & unseen)
        unseen &= ~adjacent[node]
        origin |= dict.fromkeys(found, node)
        queue += found
    return origin


def underlying(graph: Graph, edge: Pair, *, is_arc: bool) -> Path:
    """The path, through unseen nodes only, that an edge of the graph's projection stands for."""
    a, b = edge
    if (graph.siblings if is_arc else graph.children)[a] >> b & 1:
        return Path(graph, (graph.order[a], graph.order[b]), ("<->" if is_arc else "->",))
    tail = 0 if is_arc else 1 << a
    path = Separation(graph, 1 << a, 1 << b, 0, cut_in=tail, cut_out=graph.measured & ~tail).path
    assert path is not None
    return path
