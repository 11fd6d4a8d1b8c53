"""What each data source says about response types, whether its cells are numbers or symbols."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from typing import NamedTuple, Protocol

from docalc.data.domains import Domains
from docalc.graph.graph import Graph
from docalc.graph.masks import members, neighbours
from docalc.graph.variables import Event, Setting, Symbol
from docalc.language.sources import roles
from docalc.language.tree import Expr, Term, product
from docalc.solve.bounds.polynomials import Weight


class Conditional(NamedTuple):
    """P(outcomes | given) within a source. `given` may hold nodes that the source sets."""

    outcomes: tuple[str, ...]
    given: tuple[str, ...]


class Source:
    """A source's term, less the outcomes that a reduced graph lacks."""

    def __init__(self, graph: Graph, whole: Term) -> None:
        self.graph, self.whole = graph, whole
        self.term = Term(frozenset(e for e in whole.outcomes if e.node in graph.index), whole.given, whole.do)
        self.outcomes, self.do, given = roles(graph, self.term)
        self.given, self.selected = given & graph.measured, given & graph.marked["selection"]
        self.population = {node: str(int(given & graph.mask(node) > 0)) for node in transport_nodes(graph)}

    @property
    def factorises(self) -> bool:
        """Whether the table is a product of c-factors, so that it constrains each district on its own."""
        graph, held = self.graph, self.do | self.graph.marked["transport"]
        return not (
            self.selected
            or neighbours(graph.parents, self.outcomes) & ~(self.outcomes | self.given | held)
            or neighbours(graph.parents, self.given) & ~(self.given | held)
            or neighbours(graph.siblings, self.given) & self.outcomes
        )

    def chains(self) -> Iterator[list[Conditional]]:
        """For each outcome, the c-factor of its district among the outcomes up to it: a conditional per member.

        Where a stratum is empty a whole district's c-factor is undefined, but these earlier ones still hold.
        """
        graph = self.graph
        own: dict[int, Conditional] = {}
        for position in members(self.outcomes):
            district = graph.district(1 << position, self.outcomes & (2 << position) - 1)
            blanket = (district ^ 1 << position | neighbours(graph.parents, district)) & graph.measured
            own[position] = Conditional((graph.order[position],), graph.names(blanket))
            yield [own[member] for member in members(district)]

    @property
    def table(self) -> Conditional:
        return Conditional(self.graph.names(self.outcomes), self.graph.names(self.do | self.given))


class Cell(NamedTuple):
    """A product of conditionals of one source, at some values. The last of them names all the nodes."""

    source: Source
    chain: Sequence[Conditional]
    values: Mapping[str, str]
    weight: Weight = None
    units: float = float("inf")

    def formula(self, domains: Domains | None = None) -> Expr:
        """The value does not depend on the source's other strata: they take a first value, else stay symbols."""
        graph, source, chain = self.source.graph, self.source, self.chain
        outcomes = graph.mask(node for conditional in chain for node in conditional.outcomes)
        outside = graph.mask(chain[-1].given) & ~outcomes
        if not graph.descendants(outcomes, ~source.do) & outside:
            chain = [Conditional(graph.names(outcomes), graph.names(outside))]

        def event(node: str) -> Event:
            return Event(node, self.values.get(node, domains[node][0] if domains else Symbol(node)))

        do = frozenset(Setting(node, event(node).value) for node in graph.names(source.do))
        marks = [stated for stated in source.term.given if isinstance(stated.value, str)]
        strata = [graph.names(graph.mask(given) & ~source.do | source.given) for _, given in chain]
        return product(
            Term(frozenset(map(event, conditional.outcomes)), frozenset([*map(event, given), *marks]), do)
            for conditional, given in zip(chain, strata, strict=True)
        )

    def __str__(self) -> str:
        return str(self.formula())


class Evidence(Protocol):
    """The sources on one graph, and their contents."""

    sources: list[Source]
    domains: Domains

    def number(self, value: Fraction) -> Weight: ...

    def cells(self, source: Source, chain: Sequence[Conditional]) -> Iterator[Cell]:
        """The cells at which the product is defined. A large table's cells of weight zero may be left out."""

    def probability(self, term: Term) -> Weight | None:
        """A term that a source provides, at stated values. None if its stratum is empty."""


def transport_nodes(graph: Graph) -> tuple[str, ...]:
    return graph.names(graph.marked["transport"])
