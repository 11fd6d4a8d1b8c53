"""What needs additions: declared domains, complements and common denominators."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import TypeAlias

from docalc.calculus.algebra import Monomial
from docalc.calculus.steps import HOLE, Rule
from docalc.graph.variables import Event, Symbol, Value, fresh, reading_order
from docalc.language.tree import ONE, Expr, Magnitude, Ratio, Sum, Term, addition, product, term
from docalc.solve.chain import Chain
from docalc.solve.rewrite.bench import Bench, everywhere, in_parts, inside, linked, named_values, weight
from docalc.solve.rewrite.flat import added_up, apart, marginal, multiplied_out, without, written

Values: TypeAlias = Mapping[str, Sequence[Value]]
Normalise: TypeAlias = Callable[[Bench, Expr], Chain]


def values_to_spell(bench: Bench, *sides: Expr) -> Values:
    """The values of each declared node that is not merely summed over: labels, or else free symbols x, x', ..."""
    named, free = named_values(sides), frozenset[Symbol]().union(*(side.free for side in sides))
    nodes = [node for side in sides for node in side.walk()]
    counted = {node.symbol.node for node in nodes if isinstance(node, Magnitude)}
    counted |= {s.node for node in nodes if isinstance(node, Sum) for s in node.symbols - node.body.free}
    spelled: dict[str, Sequence[Value]] = {}
    for node, labels in bench.graph.domains.items():
        symbols = {symbol for symbol in free - bench.bound if symbol.node == node}
        if node in counted or any(isinstance(value, str) for value in named.get(node, ())):
            spelled[node] = labels
        elif symbols:
            while len(symbols) < len(labels):
                symbols.add(fresh(node, symbols | bench.bound))
            spelled[node] = sorted(symbols)
    return spelled


def _domain_step(bench: Bench, symbol: Symbol, body: Expr, values: Sequence[Value]) -> Chain | None:
    bench.budget.spend(weight(body) * len(values))
    spelled = addition(body.substitute({symbol: value}) for value in values)
    return bench.step(Rule.DOMAIN, Sum(frozenset([symbol]), body), spelled, values=tuple((symbol, v) for v in values))


def spelled_out(bench: Bench, expr: Expr, values: Values) -> Chain:
    """Write each sum over one of these nodes as an addition, outermost first."""
    reserved = frozenset(v for options in values.values() for v in options if isinstance(v, Symbol))
    if isinstance(expr, Sum) and (expr.symbols & reserved or any(s.node in values for s in expr.symbols)):
        whole = apart(Monomial(bound=expr.symbols, above=(expr.body,)), reserved)
        symbol = min(s for s in whole.bound if s.node in values)
        if step := _domain_step(
            bench, symbol, written(without(whole, Monomial(bound=frozenset([symbol])))), values[symbol.node]
        ):
            return step.extend(spelled_out(bench, step.end, values))
    return in_parts(bench, expr, lambda inner, child: spelled_out(inner, child, values))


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


def without_last_values(bench: Bench, expr: Expr, values: Values, normalise: Normalise) -> Chain:
    """Remove each node's last value from the outcomes. What remains is free of the constraint that they add to 1."""

    def eliminated(bench: Bench, joint: Term) -> Chain | None:
        last = [event for event in joint.outcomes if event.node in values and event.value == values[event.node][-1]]
        event = min(last, key=reading_order, default=None)
        return event and complement(bench, joint, event, values[event.node])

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
