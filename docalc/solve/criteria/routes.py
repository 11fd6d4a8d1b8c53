"""The paths between exposure and outcome, and what blocks each."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Final, NamedTuple

from docalc.errors import QueryError, listing, suggestion
from docalc.graph.graph import Graph, Names
from docalc.graph.masks import Mask, closure, members
from docalc.graph.separation import Frontier, Path, reach
from docalc.graph.variables import joined
from docalc.solve.criteria.effect import Effect, effect_of
from docalc.solve.criteria.listing import Listing, selection_notes

_KINDS: Final = ("all", "causal", "back-door")


@dataclass(frozen=True, repr=False)
class MarkedPath(Path):
    """A path, with the nodes on it that decide whether it is open."""

    blocking: tuple[str, ...]
    """Conditions on the path that are not colliders."""
    closed_colliders: tuple[str, ...]
    open_colliders: tuple[str, ...]
    """Colliders that are conditions, or ancestors of one."""

    @property
    def is_causal(self) -> bool:
        return set(self.edges) == {"->"}

    @property
    def is_open(self) -> bool:
        return not self.blocking and not self.closed_colliders

    @property
    def verdict(self) -> str:
        """In words: "biasing, blocked by Z and the collider C"."""

        def colliders(names: tuple[str, ...]) -> str:
            return f"the collider{'s' * (len(names) > 1)} {listing(names)}" if names else ""

        if self.is_open:
            state = f"opened at {colliders(self.open_colliders)}" if self.open_colliders else "open"
        else:
            state = "blocked by " + " and ".join(
                filter(None, (listing(self.blocking), colliders(self.closed_colliders)))
            )
        return f"{'causal' if self.is_causal else 'biasing'}, {state}"

    def __repr__(self) -> str:
        return f"<Path {self}: {self.verdict}>"


class _Step(NamedTuple):
    """An edge as it is drawn, and the node that it leads to."""

    edge: str
    position: int


class _Search:
    """Depth-first search that never enters two dead ends in a row from one node.

    It first takes the step that looks nearest to the outcome. On coming back, it keeps only the steps from which
    the outcome can still be reached without crossing the path so far. So the wait for a path is polynomial.
    """

    def __init__(self, paths: Paths) -> None:
        self.graph = graph = paths.graph
        self.kind, self.starts, self.ends = paths.kind, paths.effect.causes, paths.effect.effects
        self.blocking = (paths.given | graph.marked["transport"]) & ~self.ends if paths.only_open else 0
        self.opening = graph.ancestors(paths.given) if paths.only_open else graph.all
        self.only_open = paths.only_open
        trail: list[Frontier] = []
        reach(graph, self.ends, 0, within=~self.starts, ancestral=True, trail=trail)
        self.distance = {p: far for far, (a, b) in reversed(list(enumerate(trail))) for p in members(a | b)}
        self.adjacent = [a | b | c for a, b, c in zip(graph.parents, graph.children, graph.siblings, strict=True)]
        self.ever_viable = self._viable(~self.starts)

    def _viable(self, within: Mask) -> Frontier:
        """The nodes from which a wanted path goes on to the outcome, if entered by a tail, and by an arrowhead."""
        graph, blocking, opening = self.graph, self.blocking, self.opening
        if self.kind == "causal":
            return 0, graph.ancestors(self.ends, within & ~blocking)
        if not self.only_open:
            connected = closure(self.adjacent, self.ends, within)
            return connected, connected
        # A collider is open even if the way down from it to a condition crosses the path. So first find the nodes
        # that pass a walk in any direction, and then walk on from all of them.
        passing = graph.ancestors(self.ends, within & ~(opening | blocking))
        passing = reach(graph, passing, blocking, within=within & opening, ancestral=True) & ~blocking
        trail: list[Frontier] = []
        reach(graph, passing, blocking, within=within, trail=trail)
        tails = heads = 0
        for by_tail, by_head in trail:
            tails, heads = tails | by_tail, heads | by_head
        return (tails | heads) & ~blocking, tails & ~blocking | heads & opening

    def _steps(self, last: _Step, within: Mask) -> list[_Step]:
        """The steps that may follow, the most promising last."""
        graph, (edge, position) = self.graph, last
        by_tail, by_head = (nodes & within for nodes in self.ever_viable)
        may_descend = not self.blocking >> position & 1 if edge else self.kind != "back-door"
        may_climb = self.kind != "causal" and (not edge.endswith(">") or self.opening >> position & 1)
        steps = [_Step("->", child) for child in members(graph.children[position] & by_head if may_descend else 0)]
        if may_climb:
            steps += [_Step("<-", parent) for parent in members(graph.parents[position] & by_tail)]
            steps += [_Step("<->", sibling) for sibling in members(graph.siblings[position] & by_head)]
        return sorted(steps, key=lambda step: self.distance.get(step.position, len(graph.order)))[::-1]

    def routes(self, start: int) -> Iterator[list[_Step]]:
        route, within = [_Step("", start)], ~self.starts
        pending = [self._steps(route[0], within)]
        vetted = [False]
        while route:
            if pending[-1]:
                route.append(step := pending[-1].pop())
                within ^= 1 << step.position
                if self.ends >> step.position & 1:
                    yield route
                pending.append([] if self.ends >> step.position & 1 else self._steps(step, within))
                vetted.append(False)
                continue
            within ^= 1 << route.pop().position
            del pending[-1], vetted[-1]
            if route and pending[-1] and not vetted[-1]:
                by_tail, by_head = self._viable(within)
                pending[-1] = [s for s in pending[-1] if (by_tail if s.edge == "<-" else by_head) >> s.position & 1]
                vetted[-1] = True


@dataclass(frozen=True, repr=False)
class Paths(Listing[MarkedPath]):
    effect: Effect
    given: Mask
    kind: str
    only_open: bool

    def __iter__(self) -> Iterator[MarkedPath]:
        search, opening = _Search(self), self.graph.ancestors(self.given)
        for start in members(self.effect.causes):
            yield from (self._marked(route, opening) for route in search.routes(start))

    def _marked(self, route: list[_Step], opening: Mask) -> MarkedPath:
        order, held = self.graph.order, self.given | self.graph.marked["transport"]
        blocking: list[str] = []
        closed: list[str] = []
        opened: list[str] = []
        for (into, position), (onward, _) in pairwise(route[1:]):
            if into.endswith(">") and onward.startswith("<"):
                (opened if opening >> position & 1 else closed).append(order[position])
            elif held >> position & 1:
                blocking.append(order[position])
        nodes, edges = tuple(order[step.position] for step in route), tuple(step.edge for step in route[1:])
        return MarkedPath(self.graph, nodes, edges, tuple(blocking), tuple(closed), tuple(opened))

    @property
    def _wanted(self) -> str:
        return "open " * self.only_open + ("" if self.kind == "all" else f"{self.kind} ") + "path"

    @property
    def heading(self) -> str:
        exposure, outcome, given = (
            joined(self.graph.names(nodes), ", ") for nodes in (self.effect.causes, self.effect.effects, self.given)
        )
        return f"{self._wanted.capitalize()}s from {exposure} to {outcome}" + (f", given {given}" if given else "")

    def line(self, item: MarkedPath) -> str:
        return f"{item}  ({item.verdict})"

    @property
    def absence(self) -> str:
        return f"There is no {self._wanted}."

    @property
    def notes(self) -> tuple[str, ...]:
        return selection_notes(self.graph, self.given)


def paths(
    graph: Graph,
    exposure: Names | None = None,
    outcome: Names | None = None,
    *,
    given: Names | None = None,
    kind: str = "all",
    only_open: bool = False,
) -> Paths:
    """The paths from exposure to outcome that meet neither on the way, lazily and with polynomial delay.

    `given` defaults to the nodes marked as adjusted. `kind` is "all", "causal" or "back-door".

    >>> paths(Graph.parse("X -> Y; X <- Z -> Y"), "X", "Y", given="Z")
    Paths from X to Y, given Z:
      X -> Y  (causal, open)
      X <- Z -> Y  (biasing, blocked by Z)
    """
    if kind not in _KINDS:
        raise QueryError(f"There is no kind of path '{kind}'. {suggestion(str(kind), _KINDS)}")
    effect = effect_of(graph, exposure, outcome, hidden_too=True)
    conditions = effect.adjusted if given is None else graph.mask(given)
    if clash := conditions & (effect.causes | effect.effects):
        raise QueryError(f"An end of the paths cannot be given: {listing(graph.names(clash))}.")
    return Paths(graph, effect, conditions, kind, only_open)
