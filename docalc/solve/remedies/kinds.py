"""The three kinds of remedy: what each may change, and which of those changes could break a hedge."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from itertools import count, islice, pairwise
from typing import ClassVar, Final

from docalc.errors import listing
from docalc.graph.graph import Graph
from docalc.graph.masks import Mask, members
from docalc.graph.separation import Path
from docalc.graph.variables import Event, Setting, Symbol
from docalc.language.sources import observational
from docalc.language.tree import Expr, Term
from docalc.solve.identification.hedges import Effect, Forest, Pair, underlying
from docalc.solve.identification.witnesses import Unmeasured
from docalc.solve.identify import Status, identify
from docalc.solve.remedies.hitting import SmallestSets
from docalc.solve.remedies.result import Link, Options, Remedy

_HEDGES_PER_TEST: Final = 16


class Kind(ABC):
    """A search among sets of `items`, each set a mask over their places."""

    none: ClassVar[str]
    largest: ClassVar[int | None] = None

    def __init__(self, graph: Graph, query: Expr, excluded: Mask) -> None:
        self.graph, self.query, self.excluded = graph, query, excluded
        self.upstream = graph.ancestors(graph.mask(node for t in query.terms() for node, _ in t.assignments()))
        self.items = list(self.candidates())
        self._bits = {item: 1 << place for place, item in enumerate(self.items)}
        self._passed: dict[Mask, Remedy] = {}

    @abstractmethod
    def candidates(self) -> Iterable[str | Link]: ...

    @abstractmethod
    def blamed(self, nodes: tuple[str, ...], edges: tuple[Link, ...]) -> Iterator[Iterable[str | Link]]:
        """For each hedge that the change leaves, the items that could break it."""

    @abstractmethod
    def remedy(self, nodes: tuple[str, ...], edges: tuple[Link, ...]) -> Remedy:
        """The change, with what `identify` then says."""

    def is_hopeless(self) -> bool:
        return False

    def options(self, limit: int, budget: int) -> Options:
        sets = SmallestSets(self._test, budget)
        found = tuple(self._passed[chosen] for chosen in islice(sets.search(self.largest), limit + 1))
        if len(found) > limit:
            return Options(found[:limit], False, f"Stopped at the limit of {limit:,}; there are more.")
        if not sets.cut_short:
            return Options(found, True, "" if found else self.none)
        spent = f"Stopped at the budget of {budget:,} trials"
        if not found and self.largest is None and (chosen := sets.greedy()) is not None:
            return Options((self._passed[chosen],), False, f"{spent}; a smaller set may do.")
        return Options(found, False, f"{spent}; there may be {'more' if found else 'one'}.")

    def _test(self, chosen: Mask) -> list[Mask]:
        items = [self.items[place] for place in members(chosen)]
        change = tuple(i for i in items if isinstance(i, str)), tuple(i for i in items if isinstance(i, Link))
        if conflicts := [self._mask(blamed) for blamed in islice(self.blamed(*change), _HEDGES_PER_TEST)]:
            return conflicts
        remedy = self.remedy(*change)
        if remedy.identification.status is Status.IDENTIFIED:
            self._passed[chosen] = remedy
            return []
        # No hedge says what to try, as when worlds clash.
        if not chosen and self.is_hopeless():
            return [0]
        if isinstance(witness := remedy.identification.witness, Unmeasured) and self.largest is None:
            return [self._mask(witness.nodes) & ~chosen]
        return [self._mask(self.items) & ~chosen]

    def _mask(self, items: Iterable[str | Link]) -> Mask:
        return sum({self._bits.get(item, 0) for item in items})

    def effects(self, graph: Graph) -> list[Effect]:
        return list(filter(None, dict.fromkeys(Effect.of(graph, term) for term in self.query.terms())))

    def hedges(self, graph: Graph, forced: Mask = 0) -> Iterator[tuple[Effect, Forest]]:
        for effect in self.effects(graph):
            for district, hull in effect.obstacles(forced):
                yield effect, next(effect.forests(district, hull))

    def arcs(self) -> list[Link]:
        """The arcs that matter to the query."""
        return [_arc(a, b) for a, b in self.graph.bidirected if not self.graph.mask((a, b)) & ~self.upstream]


def _arc(a: str, b: str) -> Link:
    return Link(min(a, b), "<->", max(a, b))


def _behind(graph: Graph, arrows: list[Pair], arcs: list[Pair]) -> list[Path]:
    return [underlying(graph, e, is_arc=edges is arcs) for edges in (arrows, arcs) for e in edges]


def _links(paths: list[Path]) -> Iterator[Link]:
    for path in paths:
        for (a, b), mark in zip(pairwise(path.nodes), path.edges, strict=True):
            yield _arc(a, b) if mark == "<->" else Link(a, mark, b) if mark == "->" else Link(b, "->", a)


class Measurements(Kind):
    none = "No measurement would do."

    def candidates(self) -> Iterable[str | Link]:
        return [*self.graph.names(self.graph.marked["latent"] & self.upstream & ~self.excluded), *self.arcs()]

    def _measured(self, nodes: Iterable[str], arcs: Iterable[Link]) -> tuple[Graph, dict[Link, str]]:
        """The graph in which those are observed nodes, and the name of each arc's parent."""
        graph = self.graph
        unused = (f"U{k}" for k in count(1) if f"u{k}" not in graph.by_folded_name)
        parents = dict(zip(arcs, unused, strict=False))
        marked = graph.marked | {"latent": graph.marked["latent"] & ~graph.mask(nodes)}
        return Graph(
            [*graph.directed, *((name, end) for arc, name in parents.items() for end in (arc.tail, arc.head))],
            [ends for ends in graph.bidirected if _arc(*ends) not in parents],
            nodes=graph.nodes,
            marks={mark: graph.names(on) for mark, on in marked.items()},
            domains=graph.domains,
            positions=graph.positions,
            labels=graph.labels,
        ), parents

    def blamed(self, nodes: tuple[str, ...], edges: tuple[Link, ...]) -> Iterator[Iterable[str | Link]]:
        graph, _ = self._measured(nodes, edges)
        for _, forest in self.hedges(graph):
            paths = _behind(graph, forest.arrows, forest.arcs)
            yield [*(node for path in paths for node in path.nodes[1:-1]), *_links(paths)]

    def remedy(self, nodes: tuple[str, ...], edges: tuple[Link, ...]) -> Remedy:
        graph, parents = self._measured(nodes, edges)
        named = [*nodes, *(f"{name} (the hidden parent of {arc})" for arc, name in parents.items())]
        return Remedy(f"measure {listing(named)}", nodes, edges, identify(graph, self.query))

    def is_hopeless(self) -> bool:
        every = self._measured((item for item in self.items if isinstance(item, str)), self.arcs())[0]
        return identify(every, self.query).status is Status.UNIDENTIFIABLE


class Removals(Kind):
    none = "No single edge's absence would do."
    largest = 1

    def candidates(self) -> Iterable[str | Link]:
        arrows = (Link(tail, "->", head) for tail, head in self.graph.directed if self.graph.mask(head) & self.upstream)
        return [*arrows, *self.arcs()]

    def _without(self, edges: tuple[Link, ...]) -> Graph:
        arrows = ((tail, head) for tail, head in self.graph.directed if (tail, "->", head) not in edges)
        return self.graph.rewired(arrows, (ends for ends in self.graph.bidirected if _arc(*ends) not in edges))

    def blamed(self, nodes: tuple[str, ...], edges: tuple[Link, ...]) -> Iterator[Iterable[str | Link]]:
        graph = self._without(edges)
        for effect, forest in self.hedges(graph):
            links = effect.links(forest)
            yield _links(_behind(graph, forest.arrows + links.arrows, forest.arcs + links.arcs))

    def remedy(self, nodes: tuple[str, ...], edges: tuple[Link, ...]) -> Remedy:
        return Remedy(f"without {listing(map(str, edges))}", nodes, edges, identify(self._without(edges), self.query))


class Experiments(Kind):
    none = "No one experiment would do."

    def candidates(self) -> Iterable[str | Link]:
        # The experiment must give each district that the observations do not, and so can set none of its nodes.
        allowed = self.upstream & self.graph.measured & ~self.excluded
        for effect in self.effects(self.graph):
            allowed &= ~sum(district for district, _ in effect.obstacles())
        return self.graph.names(allowed)

    def blamed(self, nodes: tuple[str, ...], edges: tuple[Link, ...]) -> Iterator[Iterable[str | Link]]:
        return (self.graph.names(forest.outer) for _, forest in self.hedges(self.graph, self.graph.mask(nodes)))

    def remedy(self, nodes: tuple[str, ...], edges: tuple[Link, ...]) -> Remedy:
        sources = [observational(self.graph)]
        if nodes and (recorded := sources[0].outcomes - {Event(node, Symbol(node)) for node in nodes}):
            sources.append(Term(recorded, do=frozenset(Setting(node, Symbol(node)) for node in nodes)))
        return Remedy(f"experiment on {listing(nodes)}", nodes, edges, identify(self.graph, self.query, given=sources))

    def is_hopeless(self) -> bool:
        return identify(self.graph, self.query, given="experiments").status is Status.UNIDENTIFIABLE
