"""Rules 1-3 and the laws of probability, each in both directions."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import permutations

from docalc.calculus.steps import HOLE, Rule
from docalc.graph.separation import reach
from docalc.graph.variables import ACTUAL, Event, Setting, Symbol, World
from docalc.language.sources import roles
from docalc.language.tree import ONE, Expr, Product, Ratio, Sum, Term, Use, factors_of, product, summed, term
from docalc.solve.chain import Chain
from docalc.solve.stepwise.places import TOTAL_PROBABILITY, Family, Place, by_node, single

Events = frozenset[Event]


def ordinary(place: Place) -> Iterator[Family]:
    match expr := place.expr:
        case Term():
            yield from _do_calculus(place, expr) if expr.is_regular else ()
            yield from _expansions(place, expr)
        case Product():
            for first, second, rest in pairs(expr):
                if joint := _joined(first, second):
                    chain = merged(first * second, Rule.CHAIN, joint, rest)
                    yield single(Rule.CHAIN, nodes_of(second.outcomes), chain, first * second)
        case Sum():
            yield from _contractions(expr)
        case Ratio():
            yield from _quotients(expr)
        case Use():
            yield single(Rule.DEFINITION, (), Chain(expr).then(Rule.DEFINITION, expr.unfolded()))


def nodes_of(events: Iterable[Event]) -> set[str]:
    return {event.node for event in events}


def worlds_of(expr: Term) -> list[World]:
    """The worlds of the term's events, and then the actual one."""
    worlds = sorted({event.world for part in expr.in_worlds() for event in part}, key=lambda w: sorted(map(str, w)))
    return list(dict.fromkeys([*worlds, ACTUAL]))


def _do_calculus(place: Place, expr: Term) -> Iterator[Family]:
    graph, named = place.graph, {node for node, _ in expr.assignments()}
    absent = {n: [Event(n, value) for value in place.values(n)] for n in place.random_nodes() if n not in named}
    switches = graph.names(graph.marked["selection"] | graph.marked["transport"])
    observable = absent | {node: [Event(node, "1")] for node in switches if node not in named}
    conditions = by_node(expr.given)
    settable = {node: events for node, events in conditions.items() if node not in switches}
    interventions = by_node(Event(node, value) for node, value in expr.do)  # type: ignore[arg-type]

    def toggled(rule: Rule, events: Events) -> Chain:
        given = expr.given if rule is Rule.THREE else expr.given ^ events
        do = expr.do if rule is Rule.ONE else expr.do ^ {Setting(event.node, event.value) for event in events}
        return Chain(expr).then(rule, Term(expr.outcomes, given, do))

    y, x, w = roles(graph, expr)
    connected = reach(graph, y, x | w, cut_in=x)
    upstream = connected & graph.ancestors(y | w, ~x)
    for rule, choices, hopeless in (
        (Rule.ONE, conditions, 0),
        (Rule.ONE, observable, connected),
        (Rule.TWO, interventions, 0),
        (Rule.TWO, settable, 0),
        (Rule.THREE, interventions, 0),
        (Rule.THREE, absent, upstream),
    ):
        yield Family(rule, choices, partial(toggled, rule), hopeless=frozenset(graph.names(hopeless)))


def _expansions(place: Place, expr: Term) -> Iterator[Family]:
    outcomes, given = expr.in_worlds()

    def summed_over(events: Events, *, split: bool) -> Chain:
        symbols = [event.value for event in events if isinstance(event.value, Symbol)]
        inner = Chain(term(outcomes | events, given))
        chain = Chain(expr).then(Rule.MARGINALISING, summed(symbols, inner.start))
        if split:
            inner.then(Rule.CHAIN, term(outcomes, given | events) * term(events, given))
        return chain.extend(inner, (summed(symbols, HOLE),))

    def factorised(events: Events) -> Chain:
        if events == outcomes:
            return Chain(expr)
        return Chain(expr).then(Rule.CHAIN, term(outcomes - events, given | events) * term(events, given))

    def divided(events: Events) -> Chain:
        return Chain(expr).then(
            Rule.CONDITIONING, term(outcomes | events, given - events) / term(events, given - events)
        )

    for world in worlds_of(expr):
        present = {*dict(world), *(event.node for event in outcomes | given if event.world == world)}
        absent = {n: [Event(n, place.unused(n), world)] for n in place.random_nodes() if n not in present}
        yield Family(TOTAL_PROBABILITY, absent, partial(summed_over, split=True))
        yield Family(Rule.MARGINALISING, absent, partial(summed_over, split=False))
    yield Family(Rule.CHAIN, by_node(outcomes), factorised)
    yield Family(Rule.CONDITIONING, by_node(given), divided)


def pairs(expr: Expr) -> Iterator[tuple[Term, Term, list[Expr]]]:
    """Each two terms where the first has the second's conditions; and the factors, with one hole for both."""
    factors = factors_of(expr)
    terms = [(k, factor, factor.in_worlds()[1]) for k, factor in enumerate(factors) if isinstance(factor, Term)]
    for (i, first, its_given), (j, second, given) in permutations(terms, 2):
        if given <= its_given:
            yield first, second, [HOLE if k == min(i, j) else f for k, f in enumerate(factors) if k != max(i, j)]


def merged(both: Expr, rule: Rule, joint: Term, rest: list[Expr], **source: object) -> Chain:
    """A product in which two factors become one term."""
    inner = Chain(both).then(rule, joint, **source)  # type: ignore[arg-type]
    return Chain(product(both if factor is HOLE else factor for factor in rest)).extend(inner, (product(rest),))


def _joined(first: Term, second: Term) -> Term | None:
    """P(a,b|w), if the terms are P(a|b,w) and P(b|w)."""
    (a, given), (b, w) = first.in_worlds(), second.in_worlds()
    return term(a | b, w) if given == b | w else None


def _summed_out(expr: Sum, factor: Term, rest: list[Expr], events: Events) -> Chain:
    """The sum without these outcomes of one factor. `rest` is the summed product, with a hole for that factor."""
    outcomes, given = factor.in_worlds()
    symbols = {symbol for symbol in expr.symbols if any(event.value == symbol for event in events)}
    inner = Chain(summed(symbols, factor))
    inner.then(Rule.MARGINALISING, term(outcomes - events, given) if outcomes - events else ONE)
    context = summed(expr.symbols - symbols, HOLE), product(rest)
    return Chain(expr).then(Rule.ALGEBRA, inner.steps[0]._replace(context=context).before).extend(inner, context)


def _contractions(expr: Sum) -> Iterator[Family]:
    def summable(events: Events, rest: list[Expr]) -> dict[str, list[Event]]:
        own = expr.symbols.difference(*(factor.free for factor in rest))
        return by_node(event for event in events if event.value in own)

    factors = factors_of(expr.body)
    for k, factor in enumerate(factors):
        if isinstance(factor, Term):
            rest = [*factors[:k], HOLE, *factors[k + 1 :]]
            choices = summable(factor.in_worlds()[0], rest)
            yield Family(Rule.MARGINALISING, choices, partial(_summed_out, expr, factor, rest))
    for first, second, rest in pairs(expr.body):
        weights = second.in_worlds()[0]
        if (joint := _joined(first, second)) and len(summable(weights, rest)) == len(weights):
            chain = Chain(expr).extend(merged(first * second, Rule.CHAIN, joint, rest), (summed(expr.symbols, HOLE),))
            assert isinstance(chain.end, Sum)
            yield single(
                TOTAL_PROBABILITY, nodes_of(weights), chain.extend(_summed_out(chain.end, joint, rest, weights))
            )


def _quotients(expr: Ratio) -> Iterator[Family]:
    above, below = expr.children
    if isinstance(above, Term) and isinstance(below, Term):
        (joint, w), (b, given) = above.in_worlds(), below.in_worlds()
        if b < joint and w == given:
            yield single(Rule.CONDITIONING, nodes_of(b), Chain(expr).then(Rule.CONDITIONING, term(joint - b, b | w)))
    for shared in dict.fromkeys(factor for factor in factors_of(above) if factor in factors_of(below)):
        top, bottom = list(factors_of(above)), list(factors_of(below))
        top.remove(shared)
        bottom.remove(shared)
        rest = product(top) / product(bottom) if bottom else product(top)
        chain = Chain(expr).then(Rule.ALGEBRA, rest * (shared / shared))
        chain.extend(Chain(shared / shared).then(Rule.CANCELLING, ONE), (rest * HOLE,))
        yield single(Rule.CANCELLING, {node for t in shared.terms() for node in nodes_of(t.outcomes)}, chain)
