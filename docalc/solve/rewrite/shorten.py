"""The shortest form that the moves reach, and how to write a multiplied-out result for a reader."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial

from docalc.calculus.algebra import Monomial, monomials
from docalc.calculus.rules import DO_RULES
from docalc.calculus.steps import Refusal, Rule, Step
from docalc.errors import LimitError
from docalc.graph.variables import Event, Setting, Symbol, Variable, World, reading_order, settings_in
from docalc.language.tree import Addition, Expr, Sum, Term, Use, rename_apart, summed, term
from docalc.solve.chain import Chain
from docalc.solve.rewrite.bench import Bench, Exhausted, everywhere, first, in_parts, linked
from docalc.solve.rewrite.flat import cancel, polynomial_written, quotient, renamed, settled, sum_out
from docalc.solve.rewrite.merging import divide, eliminate, merge
from docalc.solve.rewrite.terms import INDEPENDENT, SAME_UNITS, decided, moved_where_possible, pairs

_MOVES = (cancel, sum_out, divide, eliminate, merge)
_DEEPEST = 8


def size(expr: Expr) -> tuple[int, int, int]:
    """How many terms it has; then how many values and sums they name; then how many of those are interventions."""
    terms = values = interventions = 0
    for body in expr.bodies():
        for node in body.walk():
            if isinstance(node, Term):
                events = node.outcomes | node.given
                held = len(node.do) + sum(1 for event in events for _ in settings_in(event.world))
                terms, values = terms + 1, values + len(node.outcomes) + len(node.given) + held
                interventions += held
            elif isinstance(node, Use):
                terms, values = terms + 1, values + len(node.arguments)
            else:
                values += len(node.symbols) if isinstance(node, Sum) else not node.children
    return terms, values, interventions


def shortened(bench: Bench, expr: Expr) -> Chain:
    """A chain to an expression of no greater `size`, which is the least reached when the budget runs out.

    It adds no intervention and no free symbol, but may join terms, or turn an intervention into a condition.
    """
    best = Chain(expr)
    with suppress(Exhausted, LimitError, Refusal):
        if any(isinstance(node, Addition) for node in expr.walk()):
            # Multiplying out may only make it longer, so the parts get their own chance first.
            best = in_parts(bench, expr, shortened)
        bench.budget.spend(1)
        reached = None
        for chain in reductions(bench, best.end, before=best):
            if reached != (reached := len(chain.steps)) and size(end := arranged(chain.end)) < size(best.end):
                best = _then_arranged(expr, chain, end)
    return best


def _then_arranged(start: Expr, chain: Chain, end: Expr) -> Chain:
    """Algebra that removes terms gets a line of its own, lest it hide what the rule before it did."""
    whole = linked(start, [chain])
    if str(last := whole.steps[-1].after if whole.steps else start) != str(end):
        if whole.steps and size(end)[0] == size(last)[0]:
            whole.steps[-1] = whole.steps[-1]._replace(folded=True)
        whole.steps.append(Step(Rule.ALGEBRA, last, end))
    whole.end = end
    return whole


def reductions(bench: Bench, expr: Expr, before: Chain | None = None) -> Iterator[Chain]:
    """One chain as it grows: by the laws alone, then with the graph. Joining terms can hide a sum, so it comes last."""
    chain = linked(before.start, [before]) if before else Chain(expr)
    yield chain.extend(settled(replace(bench, rules=bench.rules - set(DO_RULES)), expr, _MOVES[:-1]))
    for moves in (_MOVES[:-1], _MOVES):
        yield chain.extend(everywhere(bench, chain.end, trimmed))
        while (more := settled(bench, chain.end, moves)).steps:
            yield chain.extend(more)
            if not (more := everywhere(bench, chain.end, trimmed)).steps:
                break
            yield chain.extend(more)


def trimmed(bench: Bench, start: Term) -> Chain:
    """The term without its needless conditions, interventions and subscripts."""
    chain = Chain(start)
    while isinstance(here := chain.end, Term):
        if here.is_regular:
            moves = ((Rule.THREE, pairs(here.do)), (Rule.ONE, pairs(here.given)), (Rule.TWO, pairs(here.do)))
            step = next((c for move in moves if (c := moved_where_possible(bench, here, *move)).steps), None)
        else:
            step = decided(bench, here) or first(bench.any_step(rules, here, t) for rules, t in _smaller_terms(here))
        if not step:
            break
        chain.extend(step)
    return chain


def _smaller_terms(here: Term) -> Iterator[tuple[tuple[Rule, ...], Term]]:
    """The term less one event or one setting, with the rules that might allow it."""
    outcomes, given = here.in_worlds()
    for event in sorted(outcomes, key=reading_order):
        if len(outcomes) > 1:
            yield SAME_UNITS, term(outcomes - {event}, given)
        yield from ((SAME_UNITS, term(outcomes - {event} | {other}, given)) for other in _smaller_events(event))
    for event in sorted(given, key=reading_order):
        yield (*SAME_UNITS, *INDEPENDENT), term(outcomes, given - {event})
        yield from ((SAME_UNITS, term(outcomes, given - {event} | {other})) for other in _smaller_events(event))
    for world in sorted({event.world for event in outcomes | given}, key=lambda world: str(Variable("", world))):
        moved_outcomes, moved_given = ([e._replace(world=world) for e in events] for events in (outcomes, given))
        if (shared := term(moved_outcomes, moved_given)).is_regular:
            yield SAME_UNITS, shared


def _smaller_events(event: Event) -> Iterator[Event]:
    return (event._replace(world=world) for world in _smaller_worlds(event.world))


def _smaller_worlds(world: World) -> Iterator[World]:
    for setting in sorted(world, key=reading_order):
        yield (rest := world - {setting})
        if isinstance(inner := setting.value, Variable):
            yield from (rest | {Setting(setting.node, Variable(inner.node, w))} for w in _smaller_worlds(inner.world))


def arranged(expr: Expr, taken: frozenset[Symbol] | None = None, *, nested: bool = True) -> Expr:
    """The same by algebra, with one bar to a quotient and few primes; if `nested`, with sums moved inwards."""
    outside = expr.free if taken is None else taken
    return polynomial_written(monomials(expr), partial(_arranged, taken=outside, depth=_DEEPEST * nested))


def _arranged(monomial: Monomial, taken: frozenset[Symbol], depth: int) -> Expr:
    above, below = list[Expr](), list[Expr]()
    for part in monomial.parts():
        if not part.bound:
            above += part.above
            below += [arranged(factor, taken, nested=depth > 0) for factor in part.below]
            continue
        part = renamed(part, rename_apart(part.bound, taken))
        uses = {symbol: set[int]() for symbol in part.bound}
        for place, factor in enumerate(part.above + part.below):
            for symbol in factor.free & part.bound:
                uses[symbol].add(place)
        # The sum that can close first is the one whose factors are fewest, and have fewest other symbols.
        innermost = min(part.bound, key=lambda s: (len(uses[s]), -s.primes, s))
        outer = frozenset(s for s in part.bound if not uses[s] <= uses[innermost]) if depth else frozenset()
        outer = outer or part.bound
        above.append(
            summed(outer, _arranged(part._replace(bound=part.bound - outer), taken | outer, max(depth - 1, 0)))
        )
    return quotient(sorted(above, key=_place), below)


def _place(factor: Expr) -> tuple[bool, int]:
    """As a textbook has it: numeric values, then terms with the most conditions first, and sums last."""
    if isinstance(factor, Term):
        return False, -len(factor.given) - len(factor.do)
    return isinstance(factor, Sum), -sys.maxsize
