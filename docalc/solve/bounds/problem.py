"""A query on one graph, and everything that constrains it: the data, the assumptions and the graph's independences."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import combinations, islice, pairwise, product
from math import prod

from docalc.calculus.counterfactual import rank
from docalc.data.domains import Domains
from docalc.errors import DataError
from docalc.graph.graph import Graph
from docalc.graph.masks import Mask, members
from docalc.graph.variables import Event, Setting, Symbol, Variable, World, joined, reading_order
from docalc.language import tree
from docalc.language.claims import Claim, Independence, Monotone
from docalc.language.tree import Expr, Term
from docalc.solve.bounds.diagram import linked
from docalc.solve.bounds.events import Events
from docalc.solve.bounds.factors import Factors, nodes_of, restricted
from docalc.solve.bounds.polynomials import (
    STEPS,
    Constraint,
    Pattern,
    Polynomial,
    Quotient,
    Weight,
    added,
    constant,
    is_constant,
    multiplied,
    patterns_in,
    scaled,
)
from docalc.solve.bounds.quotients import ONE, Arithmetic, Stated, UndefinedError, divided
from docalc.solve.bounds.sources import Evidence, Source, transport_nodes

_ANSWERS = ({"no", "yes"}, {"n", "y"}, {"false", "true"})
"""In each pair the lesser is also the first in the alphabet."""
_MOST_JOINT_RESPONSES = 81
_MOST_INDEPENDENCES = 3_000


def choices(symbols: Iterable[Symbol], domains: Domains) -> Iterator[Stated]:
    """Each way to give values to free symbols. Those of one node differ."""
    ordered = sorted(symbols, key=reading_order)
    STEPS.check(100 * prod(len(domains[symbol.node]) for symbol in ordered), "State values for some symbols.")
    for labels in product(*(domains[symbol.node] for symbol in ordered)):
        if len({(symbol.node, label) for symbol, label in zip(ordered, labels, strict=True)}) == len(ordered):
            yield dict(zip(ordered, labels, strict=True))


class Problem:
    """`stated` has the constraints that are more than a cell of a c-factor."""

    def __init__(
        self, graph: Graph, evidence: Evidence, claims: Sequence[Claim], fitted: Mapping[Pattern, Weight]
    ) -> None:
        self.graph, self.evidence, self._domains = graph, evidence, evidence.domains
        self.values = [self._domains[node] for node in graph.order]
        self._factors = Factors(graph, evidence, fitted)
        self._events = Events(graph, self._domains, self._factors.probability)
        self._home = dict.fromkeys(transport_nodes(graph), "0")
        self.stated = [row for source in evidence.sources if not source.factorises for row in self._cells(source)]
        for claim in claims:
            self.stated += self._monotone(claim) if isinstance(claim, Monotone) else self._independent(claim)

    @property
    def steps(self) -> int:
        """No more numbers than this were made while events were expanded."""
        return self._events.steps

    def probability(self, events: Iterable[Event]) -> Polynomial:
        """A transport node is held at the value that an event gives it, and else at 0."""
        population, rest = dict(self._home), []
        for event in events:
            if event.node in population:
                population[event.node] = str(event.value)
            else:
                rest.append(self._spelt_event(event))
        if not rest:
            return ONE
        if population:
            return self._events.probability(tree.term(rest, do=map(Setting._make, population.items())).in_worlds()[0])
        return self._events.probability(rest)

    def _label(self, node: str, value: object) -> str:
        return self._domains[node][self._domains.position(node, str(value))]

    def _spelt_event(self, event: Event) -> Event:
        return Event(event.node, self._label(event.node, event.value), self._spelt(event.world))

    def _spelt(self, world: World) -> World:
        """The world with each value spelt as in its domain."""
        return frozenset(
            Setting(node, v._replace(world=self._spelt(v.world)) if isinstance(v, Variable) else self._label(node, v))
            for node, v in world
        )

    def quotient(self, query: Expr) -> Quotient:
        for node, value in sorted({pair for term in query.terms() for pair in term.assignments()}, key=str):
            if isinstance(value, str):
                self._label(node, value)  # in order, so that the same misspelt value is always the one reported
        found = Arithmetic(self._domains, self.evidence.number, self._term).quotient(query, {})
        if not found.denominator:
            raise UndefinedError.of(query)
        return found

    def _term(self, term: Term, values: Stated) -> Quotient:
        stated = term.substitute(values)
        assert isinstance(stated, Term)
        outcomes, given = stated.in_worlds()
        found = divided(self.probability(outcomes | given), self.probability(given))
        self._check_domains(found)
        if is_constant(found.denominator):
            return found
        # A conditional probability can be identified though neither of its two sides is.
        weight = self._factors.identified(
            tree.term(map(self._spelt_event, outcomes), map(self._spelt_event, given)), {}
        )
        return found if weight is None else Quotient(constant(weight), ONE)

    def _check_domains(self, quotient: Quotient) -> None:
        """Were a node's one value in the data taken for its only one, no treatment could change it."""
        for (position, inputs), value in (response for pattern in patterns_in(quotient) for response in pattern):
            if inputs and len(self.values[position]) == 1:
                node = self.graph.order[position]
                raise DataError(
                    f"{node} is always {value} in the data, but need not be under another treatment. "
                    f'Declare its values in the graph: {node} [values="{value},..."].'
                )

    def _cells(self, source: Source) -> Iterator[Constraint]:
        for cell in self.evidence.cells(source, [source.table]):
            term = cell.formula()
            assert isinstance(term, Term)
            outcomes, given = term.in_worlds()
            joint, stratum = divided(self.probability(outcomes | given), self.probability(given))
            yield Constraint(added([joint, scaled(stratum, -cell.weight)]), cell, cell.units)

    def _monotone(self, claim: Monotone) -> Iterator[Constraint]:
        """No unit's effect falls as its cause rises. The terms of that probability are not negative, so each is 0."""
        for causes in pairwise(self._ascending(claim.cause)):
            before, after = (frozenset([Setting(claim.cause, cause)]) for cause in causes)
            for low, high in combinations(self._ascending(claim.effect), 2):
                falls = self.probability([Event(claim.effect, high, before), Event(claim.effect, low, after)])
                # Fitting cannot move the cells inside a product, so there the constraint itself may give.
                yield from (Constraint({m: 1}, claim, self._factors.thinnest if len(m) > 1 else None) for m in falls)

    def _ascending(self, node: str) -> Sequence[str]:
        """No comes before yes unless the graph says otherwise. Any other order is the one that proofs use."""
        values = self._domains[node]
        if node not in self.graph.domains and {label.casefold() for label in values} in _ANSWERS:
            return sorted(values, key=str.casefold)
        return sorted(values, key=partial(rank, self.graph, node))

    def _independent(self, claim: Independence) -> Iterator[Constraint]:
        """P(a,b|c) = P(a|c) P(b|c), multiplied by P(c). It is linear where the data give P(a|c) or P(b|c)."""

        def outcomes(variables: frozenset[Variable]) -> list[list[Event]]:
            each = [[Event(n, v, world) for v in self._domains[n]] for n, world in sorted(variables, key=str)]
            STEPS.check(100 * prod(map(len, each)))
            return [list(events) for events in product(*each)]

        for values in choices(claim.free, self._domains):
            stated = claim.substitute(values)
            for a, b, given in product(*map(outcomes, (stated.left, stated.right, stated.given))):
                c = [*given, *stated.stated]
                share, under = divided(self.probability(b + c), self.probability(c))
                joint = multiplied(self.probability(a + b + c), under)
                if row := added([joint, scaled(multiplied(self.probability(a + c), share), -1)]):
                    yield Constraint(row, claim, self._factors.thinnest)

    def knows_strata(self, source: Source) -> bool:
        """Whether the data give the probability of each stratum of a conditional source."""
        if not source.given | source.selected:
            return True
        terms = (cell.formula() for cell in self.evidence.cells(source, [source.table]))
        return all(is_constant(self.probability(t.in_worlds()[1])) for t in terms if isinstance(t, Term))

    def open_nodes(self, query: Quotient) -> Mask:
        """The districts of the patterns that the data leave open."""
        patterns = patterns_in([*query, *(row.polynomial for row in self.stated)])
        return self.graph.district(sum({1 << pattern[0][0].position for pattern in patterns}))

    def facts(self, nodes: Mask) -> list[Constraint]:
        """The cells of c-factors, in the districts of some nodes."""
        return [fact for pattern, fact in self._factors.facts if nodes >> pattern[0][0].position & 1]

    def independences(self, query: Quotient, nodes: Mask) -> list[Constraint]:
        """What the arcs missing within these nodes' districts imply, as far as the data make it linear."""
        graph = self.graph
        loose = sum(d for d in graph.districts(nodes) if any(d & ~graph.siblings[p] != 1 << p for p in members(d)))
        if not loose:
            return []
        patterns = patterns_in([*query, *(row.polynomial for row in [*self.stated, *self.facts(loose)])])
        pairs = islice(self._independent_pairs([p for p in patterns if nodes_of(p) & loose]), _MOST_INDEPENDENCES)
        return [self._apart(*pair) for pair in dict.fromkeys(pairs)]

    def _independent_pairs(self, patterns: list[Pattern]) -> Iterator[tuple[Pattern, Pattern]]:
        """Patterns that the data give, each with patterns of its district that share no hidden parent with it."""
        graph, factors = self.graph, self._factors
        for pattern in patterns:
            for part in factors.parts(pattern):
                if part != pattern and factors.probability(part) is not None:
                    yield part, restricted(pattern, ~nodes_of(part))
        for group in linked(patterns):
            district = graph.district(nodes_of(group[0]))
            for position in members(district):
                far = district & ~graph.siblings[position] & ~(1 << position)
                for near, other in ((1 << position, far), (far, 1 << position)) if far else ():
                    parts = dict.fromkeys(restricted(pattern, near) for pattern in group)
                    if given := [part for part in parts if part and factors.probability(part) is not None]:
                        yield from product(given, self._responses([restricted(p, other) for p in group]))

    def _responses(self, patterns: list[Pattern]) -> list[Pattern]:
        """Every joint response at the patterns' coordinates, or if those are too many, the patterns themselves."""
        coordinates = sorted({coordinate for pattern in patterns for coordinate, _ in pattern})
        each = [[(c, value) for value in self._domains[self.graph.order[c.position]]] for c in coordinates]
        found = product(*each) if prod(map(len, each)) <= _MOST_JOINT_RESPONSES else dict.fromkeys(patterns)
        return [pattern for pattern in found if pattern]

    def _apart(self, given: Pattern, other: Pattern) -> Constraint:
        row = added([{(tuple(sorted(given + other)),): 1}, scaled({(other,): -1}, self._factors.probability(given))])
        sides = (joined(self.graph.names(nodes_of(pattern)), ", ") for pattern in (given, other))
        return Constraint(row, "the lack of a hidden parent of {} and {}".format(*sides), self._factors.thinnest)
