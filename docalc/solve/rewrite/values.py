"""What needs additions: declared domains, complements and common denominators."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import TypeAlias

from docalc.calculus.algebra import Monomial
from docalc.calculus.steps import HOLE, Rule
from docalc.graph.variables import Event, Symbol, Value, fresh, reading_order
from docalc.language.tree import ONE, Addition, Expr, Magnitude, Negative, Ratio, Sum, Term, addition, product, term
from docalc.solve.chain import Chain
from docalc.solve.rewrite.bench import Bench, everywhere, first, in_parts, inside, linked, named_values, weight
from docalc.solve.rewrite.flat import added_up, apart, marginal, multiplied_out, without, written

Values: TypeAlias = Mapping[str, Sequence[Sequence[Value]]]
Normalise: TypeAlias = Callable[[Bench, Expr], Chain]


def values_to_spell(bench: Bench, *sides: Expr) -> Values:
    """For each declared node that is not merely summed over, its values: as labels, as free symbols x, x', or both."""
    named, free = named_values(sides), frozenset[Symbol]().union(*(side.free for side in sides))
    nodes = [node for side in sides for node in side.walk()]
    counted = {node.symbol.node for node in nodes if isinstance(node, Magnitude)}
    counted |= {s.node for node in nodes if isinstance(node, Sum) for s in node.symbols - node.body.free}
    spelled: dict[str, list[Sequence[Value]]] = {}
    for node, labels in bench.graph.domains.items():
        if node in counted or any(isinstance(value, str) for value in named.get(node, ())):
            spelled[node] = [labels]
        if symbols := {symbol for symbol in free - bench.bound if symbol.node == node}:
            while len(symbols) < len(labels):
                symbols.add(fresh(node, symbols | bench.bound))
            spelled.setdefault(node, []).append(sorted(symbols))
    return spelled


def _domain_step(bench: Bench, symbol: Symbol, body: Expr, values: Sequence[Value]) -> Chain | None:
    bench.budget.spend(weight(body) * len(values))
    spelled = addition(body.substitute({symbol: value}) for value in values)
    return bench.step(Rule.DOMAIN, Sum(frozenset([symbol]), body), spelled, values=tuple((symbol, v) for v in values))


def spelled_out(bench: Bench, expr: Expr, values: Values) -> Chain:
    """Write each sum over one of these nodes as an addition, outermost first."""
    if isinstance(expr, Sum) and any(symbol.node in values for symbol in expr.symbols):
        reserved = frozenset(value for ways in values.values() for value in ways[0] if isinstance(value, Symbol))
        whole = apart(Monomial(bound=expr.symbols, above=(expr.body,)), reserved)
        symbol = min(s for s in whole.bound if s.node in values)
        body = written(whole._replace(bound=whole.bound - {symbol}))
        if step := _domain_step(bench, symbol, body, values[symbol.node][0]):
            return linked(expr, [step.extend(spelled_out(bench, step.end, values))])
    return in_parts(bench, expr, lambda inner, child: spelled_out(inner, child, values))


def by_treatment(bench: Bench, joint: Term, values: Values) -> Chain | None:
    """P(a) = P(a,X=0) + P(a,X=1) + ..., for a node that a subscript sets and no event states."""
    events, given = joint.in_worlds()
    held = {setting.node for event in events for setting in event.world} - {event.node for event in events}
    if given or (node := min(held & values.keys(), default=None)) is None:
        return None
    symbol = fresh(node, joint.free | {value for value in values[node][0] if isinstance(value, Symbol)})
    spelled = _domain_step(bench, symbol, term(events | {Event(node, symbol)}), values[node][0])
    whole = spelled and bench.step(Rule.MARGINALISING, joint, spelled.start)
    return spelled and whole and whole.extend(spelled)


def complement(bench: Bench, joint: Term, event: Event, values: Sequence[Value]) -> Chain | None:
    """P(a,V=v) = P(a) - P(a,V=v') - ..., for every other value of V."""
    symbol = fresh(event.node, joint.free | {value for value in values if isinstance(value, Symbol)})
    body = term(joint.outcomes - {event} | {event._replace(value=symbol)}, joint.given, joint.do)
    spelled = _domain_step(bench, symbol, body, values)
    whole = spelled and bench.step(Rule.MARGINALISING, spelled.start, marginal(body, frozenset([symbol])))
    if not (spelled and whole):
        return None
    others = addition([HOLE, *(-body.substitute({symbol: value}) for value in values if value != event.value)])
    return linked(joint, [inside((others,), spelled.backwards().extend(whole))]).as_one_line()


def positive_divisors(bench: Bench, expr: Expr) -> Chain:
    """In a quotient, write 1 - P(v|a) as P(v'|a) if V has two values. A difference cannot be cancelled; that can."""
    values = values_to_spell(bench, expr) if bench.graph.domains else {}

    def rewrite(bench: Bench, part: Expr, in_quotient: bool) -> Chain | None:
        match part:
            case Addition((one, Negative(Term(outcomes) as rest))) if in_quotient and one == ONE and len(outcomes) == 1:
                (event,) = outcomes
                for way in (way for way in values.get(event.node, ()) if len(way) == 2 and event.value in way):
                    other = event._replace(value=way[way[0] == event.value])
                    chain = complement(bench, term([other], rest.given, rest.do), other, way)
                    return chain and linked(part, [chain.backwards()])
        return in_parts(bench, part, partial(rewrite, in_quotient=in_quotient or isinstance(part, Ratio)))

    return (values and rewrite(bench, expr, False)) or Chain(expr)


def without_last_values(bench: Bench, expr: Expr, values: Values, normalise: Normalise) -> Chain:
    """Remove each node's last value from the outcomes. What remains is free of the constraint that they add to 1."""

    def eliminated(bench: Bench, joint: Term) -> Chain | None:
        events = sorted((event for event in joint.outcomes if event.node in values), key=reading_order)
        return first(complement(bench, joint, e, way) for e in events for way in values[e.node] if e.value == way[-1])

    chain = Chain(expr)
    while (step := everywhere(bench, chain.end, eliminated)).steps:
        chain.extend(step).extend(normalise(bench, step.end))
    return chain


def over_common_denominator(bench: Bench, left: Expr, right: Expr) -> tuple[Expr, Chain, Chain] | None:
    """The least denominator that clears both sides, and for each a chain to a ratio that has it."""
    polynomials = [multiplied_out(bench, side) for side in (left, right)]
    common: Counter[Expr] = Counter()
    for monomial in (monomial for polynomial in polynomials for monomial in polynomial):
        common |= Counter(_outer_divisors(monomial))
    denominator, sides = product(common.elements()), []
    for side, polynomial in zip((left, right), polynomials, strict=True):
        chains, numerators = [], []
        for monomial in polynomial:
            own = _outer_divisors(monomial)
            missing = product((common - Counter(own)).elements())
            one = Chain(ONE) if missing == ONE else bench.step(Rule.CANCELLING, ONE, Ratio(missing, missing))
            if not one:
                return None
            chains.append(inside((written(monomial) * HOLE,), one))
            numerators.append(Chain(written(without(monomial, Monomial(below=own))) * missing))
        ratio = Ratio(added_up(polynomial, numerators).start, denominator)
        sides.append(linked(side, [added_up(polynomial, chains).as_one_line()], ratio))
    return (denominator, sides[0], sides[1]) if common else None


def _outer_divisors(monomial: Monomial) -> tuple[Expr, ...]:
    return tuple(factor for factor in monomial.below if not factor.free & monomial.bound)
