"""The effect that a criterion is asked about, and the sets of nodes that answer."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Set
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from docalc.display import Displayable
from docalc.errors import QueryError, listing
from docalc.graph.graph import Graph, Names, require_graph
from docalc.graph.masks import Mask, neighbours
from docalc.graph.separation import Path, Separation
from docalc.graph.variables import joined, reading_order


@dataclass(frozen=True)
class Effect:
    """The total effect of some nodes on others or, if `direct`, only that along the arrows between them."""

    graph: Graph
    causes: Mask
    effects: Mask
    direct: bool = False

    @property
    def exposure(self) -> tuple[str, ...]:
        return self.graph.names(self.causes)

    @property
    def outcome(self) -> tuple[str, ...]:
        return self.graph.names(self.effects)

    def __str__(self) -> str:
        kind = "direct effect" if self.direct else "effect"
        return f"the {kind} of {joined(self.exposure, ', ')} on {joined(self.outcome, ', ')}"

    @cached_property
    def carriers(self) -> Mask:
        """The nodes that pass the effect on or receive it: those after the exposure on its causal paths."""
        if self.direct:
            return self.effects
        return self.graph.descendants(self.causes) & self.graph.ancestors(self.effects, ~self.causes) & ~self.causes

    @cached_property
    def forbidden(self) -> Mask:
        """The carriers and their descendants. Adjusting for one distorts the effect itself."""
        return self.graph.descendants(self.carriers, ~self.causes)

    def biasing_graph(self, conditions: Mask) -> tuple[Graph, Mask]:
        """The graph without the first arrow of each causal path, as a graph and the nodes whose arrows out are cut.

        It serves for conditioning on any part of `conditions`. Cutting all arrows out of the exposure needs no copy,
        and is the same unless another of them leads to an ancestor of the nodes in question.
        """
        graph = self.graph
        side_effects = neighbours(graph.children, self.causes) & ~(self.carriers | self.causes)
        if not graph.descendants(side_effects) & (self.causes | self.effects | conditions):
            return graph, self.causes
        return self._without_first_arrows, 0

    @cached_property
    def _without_first_arrows(self) -> Graph:
        graph = self.graph
        tails, heads = set(self.exposure), set(graph.names(self.carriers))
        arrows = [(tail, head) for tail, head in graph.directed if tail not in tails or head not in heads]
        # Declaring the nodes in order keeps each at its bit.
        marks = {"transport": graph.names(graph.marked["transport"])}
        return Graph(arrows, graph.bidirected, nodes=graph.order, marks=marks)

    def open_path(self, given: Mask) -> Path | None:
        """A biasing path that `given`, which holds nothing forbidden, leaves open."""
        graph, cut_out = self.biasing_graph(given)
        path = Separation(graph, self.causes, self.effects, given, cut_out=cut_out).path
        return path and Path(self.graph, path.nodes, path.edges)

    def covariates(self, names: Names) -> Mask:
        """Nodes that a caller wants to use, which must be observed and apart from the effect's own."""
        nodes = observed(self.graph, names)
        if clash := nodes & (self.causes | self.effects):
            raise QueryError(f"The set cannot hold the exposure or outcome: {listing(self.graph.names(clash))}.")
        return nodes

    def choices(self, include: Names | None, exclude: Names) -> tuple[Mask, Mask]:
        """The nodes that a set must hold, by default those marked as adjusted, and the others that it may."""
        banned = self.graph.mask(exclude)
        forced = self.covariates(self.graph.names(self.adjusted & ~banned) if include is None else include)
        if forced & banned:
            raise QueryError(f"Both included and excluded: {listing(self.graph.names(forced & banned))}.")
        return forced, self.graph.measured & ~(self.causes | self.effects | forced | banned)

    @property
    def adjusted(self) -> Mask:
        """The covariates that the graph marks as adjusted."""
        return self.graph.marked["adjusted"] & ~(self.causes | self.effects)


def effect_of(
    graph: Graph, exposure: Names | None, outcome: Names | None, *, direct: bool = False, hidden_too: bool = False
) -> Effect:
    causes, effects = (
        marked_or_named(graph, mark, names, hidden_too=hidden_too)
        for mark, names in (("exposure", exposure), ("outcome", outcome))
    )
    if causes & effects:
        raise QueryError(f"Both exposure and outcome: {listing(graph.names(causes & effects))}. Choose one.")
    return Effect(graph, causes, effects, direct)


def marked_or_named(graph: Graph, mark: str, names: Names | None, *, hidden_too: bool = False) -> Mask:
    marked = require_graph(graph).marked[mark]
    names = graph.names(marked) if names is None else names
    if nodes := graph.mask(names) if hidden_too else observed(graph, names):
        return nodes
    raise QueryError(f"There is no {mark}. Name one, or mark it in the graph with [{mark}].")


def observed(graph: Graph, names: Names) -> Mask:
    nodes = graph.mask(names)
    for mark in ("latent", "selection", "transport") if nodes & ~graph.measured else ():
        for name in graph.names(nodes & graph.marked[mark]):
            raise QueryError(f"{name} is a {mark} node, so the data have no column for it. Use observed nodes.")
    return nodes


@dataclass(frozen=True, eq=False, repr=False)
class NodeSet(Displayable, Set[str]):
    """Nodes that serve to find an effect. It is a set of names, and compares equal to any other with the same."""

    effect: Effect
    mask: Mask

    @cached_property
    def nodes(self) -> tuple[str, ...]:
        return tuple(sorted(self.effect.graph.names(self.mask), key=reading_order))

    def __iter__(self) -> Iterator[str]:
        return iter(self.effect.graph.names(self.mask))

    def __len__(self) -> int:
        return self.mask.bit_count()

    def __contains__(self, name: Any) -> bool:
        return name in self.effect.graph.index and bool(self.mask >> self.effect.graph.index[name] & 1)

    def __hash__(self) -> int:
        return hash(frozenset(self))

    @classmethod
    def _from_iterable(cls, names: Iterable[Any]) -> frozenset[Any]:
        """What `&`, `|` and `-` give: plain names, since the result need not serve."""
        return frozenset(names)

    def __str__(self) -> str:
        return "{" + ", ".join(self.nodes) + "}"

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self}>"
