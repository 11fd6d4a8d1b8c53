"""The patterns whose probability the data give."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from math import prod

from docalc.graph.graph import Graph
from docalc.graph.masks import Mask, neighbours
from docalc.graph.variables import Event, Setting, Symbol
from docalc.language.tree import Expr, Term
from docalc.solve.bounds.polynomials import Constraint, Coordinate, Pattern, Quotient, Weight, constant
from docalc.solve.bounds.quotients import ONE, Arithmetic, Stated, UndefinedError
from docalc.solve.bounds.sources import Evidence
from docalc.solve.identify import identify


def nodes_of(pattern: Pattern) -> Mask:
    return sum({1 << coordinate.position for coordinate, _ in pattern})


def restricted(pattern: Pattern, nodes: Mask) -> Pattern:
    return tuple([response for response in pattern if nodes >> response[0].position & 1])


class Factors:
    """A pattern that could hold in one world is a cell of a c-factor, which a source or `identify` may give.

    `facts` has a constraint for every cell of the sources' own c-factors, and for every other that has been asked for.
    """

    def __init__(self, graph: Graph, evidence: Evidence, fitted: Mapping[Pattern, Weight]) -> None:
        """`fitted` has numbers to use in place of the data's, where those fit no model."""
        self._graph, self._evidence, self._fitted = graph, evidence, fitted
        self._parents = [graph.names(parents) for parents in graph.parents]
        self._arithmetic = Arithmetic(evidence.domains, evidence.number, self._provided)
        self._formulas: dict[Term, Expr | None] = {}
        self._known: dict[Pattern, Weight | None] = {(): 1}
        self.facts: list[tuple[Pattern, Constraint]] = []
        self.thinnest = float("inf")
        """The fewest units that any of those numbers was counted from."""
        for source in evidence.sources:
            for chain in source.chains() if source.factorises else ():
                positions = [graph.index[conditional.outcomes[0]] for conditional in chain]
                for cell in evidence.cells(source, chain):
                    pattern = self._pattern(positions, {**cell.values, **source.population})
                    self._learn(pattern, cell.weight, cell, cell.units)
                    self.thinnest = min(self.thinnest, cell.units)

    def _pattern(self, positions: list[int], values: Mapping[str, str]) -> Pattern:
        inputs = (tuple([values[parent] for parent in self._parents[position]]) for position in positions)
        return tuple((Coordinate(p, at), values[self._graph.order[p]]) for p, at in zip(positions, inputs, strict=True))

    def _learn(self, pattern: Pattern, weight: Weight, reason: object, units: float) -> None:
        weight = self._fitted.get(pattern, weight)
        self._known.setdefault(pattern, weight)
        self.facts.append((pattern, Constraint({(pattern,): 1, **constant(-weight)}, reason, units)))

    def probability(self, pattern: Pattern) -> Weight | None:
        """None if the data leave it open."""
        if pattern not in self._known:
            self._known[pattern] = self._derived(pattern)
        return self._known[pattern]

    def parts(self, pattern: Pattern) -> list[Pattern]:
        """The pattern split into parts that share no hidden parent, and so are independent."""
        return [restricted(pattern, nodes) for nodes in self._graph.districts(nodes_of(pattern))]

    def _derived(self, pattern: Pattern) -> Weight | None:
        earlier = (self._known.get(pattern[:length]) for length in range(1, len(pattern)))
        if any(weight is not None and not constant(weight) for weight in earlier):
            return 0
        if len(parts := self.parts(pattern)) > 1:
            weights: list[Weight] = [self.probability(part) for part in parts]
            return None if any(weight is None for weight in weights) else prod(weights)
        values: Stated = {}
        for (position, inputs), value in pattern:
            names = (self._graph.order[position], *self._parents[position])
            for node, label in zip(names, (value, *inputs), strict=True):
                if values.setdefault(Symbol(node), label) != label:
                    return None
        factor = self._c_factor(nodes_of(pattern), values)
        if (weight := self.identified(factor, values)) is not None:
            self._learn(pattern, weight, factor.substitute(values), self.thinnest)
        return self._known.get(pattern)

    def _c_factor(self, nodes: Mask, values: Stated) -> Term:
        graph = self._graph
        parents, transport = neighbours(graph.parents, nodes) & ~nodes, graph.marked["transport"]
        return Term(
            frozenset(Event(node, Symbol(node)) for node in graph.names(nodes)),
            frozenset(Event(node, "1") for node in graph.names(parents & transport) if values[Symbol(node)] == "1"),
            frozenset(Setting(node, Symbol(node)) for node in graph.names(parents & ~transport)),
        )

    def identified(self, term: Term, values: Stated) -> Weight | None:
        """The term's value, if it has a formula that no empty stratum spoils."""
        if term not in self._formulas:
            sources = [source.term for source in self._evidence.sources]
            self._formulas[term] = identify(self._graph, term, given=sources).formula if sources else None
        if (formula := self._formulas[term]) is None:
            return None
        # The value does not depend on the formula's own free symbols, but it may be defined only at some.
        arbitrary, domains = sorted(formula.free - term.free), self._evidence.domains
        for choice in range(max((len(domains[symbol.node]) for symbol in arbitrary), default=1)):
            chosen = {symbol: domains[symbol.node][choice % len(domains[symbol.node])] for symbol in arbitrary}
            with suppress(UndefinedError):
                numerator, denominator = self._arithmetic.quotient(formula, values | chosen)
                if denominator:
                    return numerator.get((), 0)
        return None

    def _provided(self, term: Term, values: Stated) -> Quotient:
        stated = term.substitute(values)
        assert isinstance(stated, Term)
        weight = self._evidence.probability(stated)
        return Quotient({}, {}) if weight is None else Quotient(constant(weight), ONE)
