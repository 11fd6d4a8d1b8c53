"""The rules that relate worlds, and the use of assumptions, each in both directions."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import partial

from docalc.calculus.steps import HOLE, Rule
from docalc.graph.variables import Event, Setting, Symbol, Variable, World, reading_order
from docalc.language.claims import Claim, Monotone
from docalc.language.tree import ONE, ZERO, Product, Term, summed, term
from docalc.solve.chain import Chain
from docalc.solve.stepwise.ordinary import Events, merged, nodes_of, pairs, worlds_of
from docalc.solve.stepwise.places import UN_NESTING, Family, Place, by_node, single


def counterfactual(place: Place) -> Iterator[Family]:
    expr = place.expr
    grounds: list[tuple[Rule, Claim | None]] = [(Rule.INDEPENDENCE, None)]
    grounds += [(Rule.ASSUMPTION, claim) for claim in place.assumptions]
    if isinstance(expr, Term):
        yield from _subscripts(place, expr)
        yield from _certainties(expr)
        yield from _nesting(place, expr)
        for rule, claim in grounds:
            if isinstance(claim, Monotone):
                yield single(rule, (claim.cause, claim.effect), Chain(expr).then(rule, ZERO, source=claim))
            else:
                yield from _independence(place, expr, rule, claim)
    for first, second, rest in pairs(expr) if isinstance(expr, Product) else ():
        (a, given), (b, other_given) = first.in_worlds(), second.in_worlds()
        for rule, claim in grounds if given == other_given else ():
            chain = merged(first * second, rule, term(a | b, given), rest, source=claim)
            yield single(rule, nodes_of(b), chain, first * second)


def _moved(expr: Term, events: Events, world: World, more: Iterable[Event] = ()) -> Term:
    """The term with those events in another world."""
    outcomes, given = ({e._replace(world=world) if e in events else e for e in part} for part in expr.in_worlds())
    return term([*outcomes, *more], given)


def _subscripts(place: Place, expr: Term) -> Iterator[Family]:
    """Add or drop subscripts, on all the events of a world or on one of them."""
    every = frozenset.union(*expr.in_worlds())
    stated = by_node({Setting(event.node, event.value) for event in every})

    def toggled(rule: Rule, events: Events, world: World, settings: World) -> Chain:
        return Chain(expr).then(rule, _moved(expr, events, world ^ settings))

    for world in worlds_of(expr):
        together = frozenset(event for event in every if event.world == world)
        held = by_node(world)
        for events in filter(None, dict.fromkeys([together, *(frozenset([e]) for e in sorted(together, key=str))])):
            taken = {*held, *nodes_of(events)}
            absent = {n: [Setting(n, v) for v in place.values(n)] for n in place.random_nodes() if n not in taken}
            known = {n: settings for n, settings in stated.items() if n not in taken}
            directions = {
                Rule.EXCLUSION: (held, absent),
                Rule.CONSISTENCY: ({n: held[n] for n in held if n in stated}, known),
            }
            for rule, both in directions.items():
                yield from (Family(rule, choices, partial(toggled, rule, events, world)) for choices in both)


def _certainties(expr: Term) -> Iterator[Family]:
    """Drop events that the others imply, as X_x = x is implied; and find the term impossible."""
    outcomes, given = expr.in_worlds()

    def dropped(rule: Rule, events: Events) -> Chain:
        return Chain(expr).then(rule, term(outcomes - events, given - events) if outcomes - events else ONE)

    for rule in () if expr.is_regular else (Rule.EXCLUSION, Rule.CONSISTENCY):
        yield Family(rule, by_node(outcomes | given), partial(dropped, rule))
        yield single(rule, (), Chain(expr).then(rule, ZERO))


def _nesting(place: Place, expr: Term) -> Iterator[Family]:
    """P(Y_{M_x}=y) = sum_m P(Y_m=y, M_x=m); and by consistency, the way back to a nested subscript."""
    outcomes, given = expr.in_worlds()
    for event in sorted(outcomes | given, key=reading_order):
        for setting in sorted(event.world, key=str):
            node, held = setting
            others = event.world - {setting}
            if isinstance(held, Variable):
                symbol: Symbol = place.unused(node)
                named = Event(node, symbol, held.world)
                inner = Chain(term([*outcomes, named], given))
                chain = Chain(expr).then(Rule.MARGINALISING, summed([symbol], inner.start))
                inner.then(
                    Rule.CONSISTENCY, _moved(expr, frozenset([event]), others | {Setting(node, symbol)}, [named])
                )
                yield single(UN_NESTING, [node], chain.extend(inner, (summed([symbol], HOLE),)))
            for other in sorted(outcomes | given, key=reading_order):
                if other.world and other != event and (other.node, other.value) == setting:
                    nested = _moved(expr, frozenset([event]), others | {Setting(node, other.variable)})
                    yield single(Rule.CONSISTENCY, [node], Chain(expr).then(Rule.CONSISTENCY, nested))


def _independence(place: Place, expr: Term, rule: Rule, claim: Claim | None) -> Iterator[Family]:
    outcomes, given = expr.in_worlds()

    def toggled(events: Events) -> Chain:
        return Chain(expr).then(rule, term(outcomes, given ^ events), source=claim)

    def parted(events: Events) -> Chain:
        if events == outcomes:
            return Chain(expr)
        return Chain(expr).then(rule, term(outcomes - events, given) * term(events, given), source=claim)

    yield Family(rule, by_node(given), toggled)
    yield Family(rule, by_node(outcomes), parted)
    if claim is None or isinstance(claim, Monotone):
        variables = [Variable(n, world) for world in worlds_of(expr) for n in place.random_nodes()]
    else:
        variables = [*claim.left, *claim.right]
    present = {event.variable for event in outcomes | given}
    absent = (v for v in variables if v not in present and v.node not in dict(v.world))
    yield Family(rule, by_node(Event(n, value, world) for n, world in absent for value in place.values(n)), toggled)
