"""Putting `assume` lines to use in a leap, on joint probabilities."""

from __future__ import annotations

from docalc.calculus.steps import HOLE, Rule
from docalc.graph.variables import Event, Symbol, Variable, fresh, reading_order
from docalc.graph.worlds import Worlds
from docalc.language.claims import Independence, Monotone
from docalc.language.tree import ZERO, Expr, Term, summed, term
from docalc.solve.chain import Chain
from docalc.solve.rewrite.bench import Bench, everywhere, first, linked
from docalc.solve.rewrite.flat import joint_form
from docalc.solve.rewrite.terms import decided
from docalc.solve.rewrite.values import complement


def under_assumptions(bench: Bench, expr: Expr) -> Chain:
    """Joint probabilities, with what is assumed independent taken apart, and what monotonicity forbids removed."""
    chain = joint_form(bench, expr)
    for _ in range(len(bench.assumptions) + 1):
        for claim in bench.assumptions:
            step = everywhere(bench, chain.end, lambda inner, joint: _using(inner, claim, joint))  # noqa: B023
            if step.steps:
                chain.extend(step).extend(joint_form(bench, step.end))
    return chain


def _using(bench: Bench, claim: Independence | Monotone, joint: Term) -> Chain | None:
    if joint.given:
        return None
    if isinstance(claim, Monotone):
        return _monotone(bench, claim, joint)
    return first(_ignorable(bench, claim.substitute(dict(v)), joint) for v in bench.instances(claim.free, joint))


def _ignorable(bench: Bench, claim: Independence, joint: Term) -> Chain | None:
    """P(a,b) = sum_c P(a|c) P(b,c), given A ⫫ B | C. If A's subscript sets B, that value becomes a condition."""
    side, other = sorted((claim.left, claim.right), key=lambda side: not any(variable.world for variable in side))
    worlds = Worlds(bench.graph)
    variables = sorted({*side, *other, *claim.given, *(event.variable for event in claim.stated)}, key=reading_order)
    names = {worlds.copy(variable): variable for variable in variables}
    events = {e._replace(world=names.get(worlds.copy(e.variable), e).world) for e in joint.in_worlds()[0]}
    a, b = ({event for event in events if event.variable in part} for part in (side, other))
    if not a or not claim.stated <= events:
        return None
    settings = frozenset.intersection(*(event.world for event in a))
    as_set = {Event(n, held) for n, held in settings if Variable(n) in other and not isinstance(held, Variable)}
    if b == as_set:
        return None
    taken, c = set(joint.free), events - a - b
    for node, world in sorted(claim.given - {event.variable for event in c}, key=reading_order):
        taken.add(symbol := fresh(node, taken | claim.free))
        c.add(Event(node, symbol, world))
    symbols: frozenset[Symbol] = frozenset(taken) - joint.free
    inner, rest = bench.inside(symbols), (term(b | c) * HOLE,) if b | c else ()
    chain = Chain(term(a | b | c)).then(Rule.CHAIN, term(a, b | c) * term(b | c) if b | c else term(a))
    for before, after in ((b | c, c), (c, as_set | c)):
        if before != after:
            if not (step := inner.step(Rule.ASSUMPTION, term(a, before), term(a, after))):
                return None
            chain.extend(step, rest)
    whole = Chain(joint).then(Rule.EXCLUSION, term(events)).then(Rule.MARGINALISING, summed(symbols, chain.start))
    return whole.extend(chain, (summed(symbols, HOLE),))


def _monotone(bench: Bench, claim: Monotone, joint: Term, depth: int = 1) -> Chain | None:
    """Drop an event on the effect whose alternatives are all impossible, or come to such terms by a complement."""
    if chain := decided(bench, joint):
        return chain
    events = sorted((event for event in joint.outcomes if event.node == claim.effect), key=reading_order)
    values = bench.graph.domains.get(claim.effect, ())
    if len(events) < 2 or any(event.value not in values for event in events):
        return None
    for event in events:
        others = [term(joint.outcomes - {event} | {event._replace(value=v)}) for v in values if v != event.value]
        if all(bench.step(Rule.ASSUMPTION, other, ZERO) for other in others):
            chain = complement(bench, joint, event, values)
            return chain and chain.extend(everywhere(bench, chain.end, decided))
    if depth and (chain := complement(bench, joint, events[0], values)):
        rest = everywhere(bench, chain.end, lambda inner, other: _monotone(inner, claim, other, depth - 1))
        return linked(joint, [chain, rest]) if rest.steps else None
    return None
