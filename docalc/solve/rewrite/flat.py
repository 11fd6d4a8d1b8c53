"""Rewriting on multiplied-out form, where each monomial is one sum over a quotient of products."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import TypeAlias

from docalc.calculus.algebra import Monomial, monomials
from docalc.calculus.steps import HOLE, Rule
from docalc.graph.variables import Event, Symbol
from docalc.language.tree import (
    ONE,
    Addition,
    Expr,
    Negative,
    Product,
    Ratio,
    Sum,
    Term,
    addition,
    number,
    product,
    rename_apart,
    summed,
    term,
)
from docalc.solve.chain import Chain, in_children
from docalc.solve.rewrite.bench import Bench, Exhausted, everywhere, first, inside, linked, weight

Move: TypeAlias = Callable[[Bench, Monomial], Chain | None]
"""A chain that makes progress, from what algebra equates with the monomial less its coefficient."""

_DEEPEST = 24


def multiplied_out(bench: Bench, expr: Expr) -> list[Monomial]:
    bench.budget.spend(weight(expr))
    polynomial = monomials(expr)
    bench.budget.spend(sum(len(m.above) + len(m.below) for m in polynomial))
    return polynomial


def quotient(above: Iterable[Expr], below: Sequence[Expr]) -> Expr:
    return Ratio(product(above), product(below)) if below else product(above)


def written(monomial: Monomial) -> Expr:
    """The monomial as one sum, without its coefficient."""
    return summed(monomial.bound, quotient(monomial.above, monomial.below))


def added_up(polynomial: Sequence[Monomial], chains: Sequence[Chain]) -> Chain:
    """The chains, one for each monomial, with its coefficient and added."""
    scaled = [
        inside((*([Negative(HOLE)] if m.coefficient < 0 else []), number(abs(m.coefficient)) * HOLE), chain)
        for m, chain in zip(polynomial, chains, strict=True)
    ]
    return in_children(Addition(()), scaled)


def polynomial_written(polynomial: Sequence[Monomial], write: Callable[[Monomial], Expr] = written) -> Expr:
    return added_up(polynomial, [Chain(write(m)) for m in polynomial]).start if polynomial else addition([])


def renamed(monomial: Monomial, names: dict[Symbol, Symbol]) -> Monomial:
    above, below = (tuple(f.substitute(names) for f in side) for side in (monomial.above, monomial.below))
    return Monomial(monomial.coefficient, frozenset(names.get(s, s) for s in monomial.bound), above, below)


def apart(monomial: Monomial, taken: frozenset[Symbol]) -> Monomial:
    """The monomial, binding none of the taken symbols."""
    if not monomial.bound & taken:
        return monomial
    used = taken.union(monomial.bound, *(factor.free for factor in monomial.above + monomial.below))
    return renamed(monomial, rename_apart(monomial.bound & taken, used))


def without(monomial: Monomial, piece: Monomial) -> Monomial:
    """The monomial less some of its own factors and symbols."""

    def less(factors: tuple[Expr, ...], gone: tuple[Expr, ...]) -> tuple[Expr, ...]:
        rest = list(factors)
        for factor in gone:
            del rest[next(place for place, other in enumerate(rest) if other is factor)]
        return tuple(rest)

    above, below = less(monomial.above, piece.above), less(monomial.below, piece.below)
    return Monomial(monomial.coefficient, monomial.bound - piece.bound, above, below)


def beside(rest: Monomial, inner: Chain) -> Chain:
    """The chain as one more factor under the sum of `rest`."""
    return inside((summed(rest.bound, HOLE), quotient([HOLE], rest.below), product([*rest.above, HOLE])), inner)


def settled(bench: Bench, expr: Expr, moves: Sequence[Move]) -> Chain:
    """Use the first move that applies, in each monomial and denominator, until none does or the budget is gone."""
    done: set[Expr] = set()

    def in_denominators(bench: Bench, monomial: Monomial) -> Chain | None:
        inner = bench.inside(monomial.bound)
        chains = [
            settle(inner, f) if isinstance(f, Sum | Addition) and f not in done else Chain(f) for f in monomial.below
        ]
        done.update(chain.start for chain in chains if not chain.steps)
        if not any(chain.steps for chain in chains):
            return None
        context = (summed(monomial.bound, HOLE), Ratio(product(monomial.above), HOLE))
        return inside(context, bench.together(Product(()), chains))

    def settle(bench: Bench, expr: Expr) -> Chain:
        rounds: list[Chain] = []
        while True:
            polynomial, chains = [], []
            with suppress(Exhausted):
                polynomial = multiplied_out(bench, rounds[-1].end if rounds else expr)
                chains = [first(move(bench, m) for move in (in_denominators, *moves)) for m in polynomial]
            if not any(chains):
                return linked(expr, rounds)
            bench.budget.left -= len(chains) * sum(len(chain.steps) for chain in chains if chain) // 32
            rounds.append(
                added_up(polynomial, [c or Chain(written(m)) for c, m in zip(chains, polynomial, strict=True)])
            )

    return settle(bench, expr)


def cancel(bench: Bench, monomial: Monomial) -> Chain | None:
    """Cancel each denominator against a factor, or against a part of the sum that shares only its free symbols."""
    chains, inner = [], bench.inside(monomial.bound)
    for divisor in monomial.below:
        if not any(divisor is factor for factor in monomial.below):
            continue
        rest = without(monomial, Monomial(below=(divisor,)))
        bench.budget.spend(1 + len(rest.above) // (4 if isinstance(divisor, Sum) else 32))
        if isinstance(divisor, Sum):
            nodes = sorted(symbol.node for symbol in divisor.symbols)
            parts = rest._replace(bound=rest.bound - divisor.free).parts()
            twins = (p for p in parts if sorted(s.node for s in p.bound) == nodes and p.canonical() == divisor)
        else:
            twins = (Monomial(above=(factor,)) for factor in rest.above if factor == divisor)
        if (twin := next(twins, None)) and (chain := inner.step(Rule.CANCELLING, Ratio(written(twin), divisor), ONE)):
            chains.append(chain)
            monomial = without(rest, twin)
    return beside(monomial, bench.together(Product(()), chains).as_one_line()) if chains else None


def marginal(joint: Term, symbols: frozenset[Symbol]) -> Expr:
    """The term without the outcomes whose values are these symbols."""
    outcomes = [event for event in joint.outcomes if event.value not in symbols]
    return term(outcomes, joint.given, joint.do) if outcomes else ONE


def sum_out(bench: Bench, monomial: Monomial) -> Chain | None:
    """Sum out symbols that are outcomes of one term and occur nowhere else, and then those that this frees."""
    uses = Counter(symbol for factor in monomial.above + monomial.below for symbol in factor.free)
    chain, inner, start = Chain(ONE), bench.inside(monomial.bound), monomial
    for factor in reversed(start.above * 2):
        if not isinstance(factor, Term) or chain.end != ONE or len(chain.steps) == _DEEPEST:
            continue
        values = Counter(value for _, value in factor.assignments())
        outcomes = {event.value for event in factor.outcomes}
        symbols = frozenset(s for s in factor.free & monomial.bound if s in outcomes and uses[s] == values[s] == 1)
        if symbols and (step := inner.step(Rule.MARGINALISING, Sum(symbols, factor), marginal(factor, symbols))):
            chain = inside((Sum(symbols, HOLE), factor * HOLE), chain).extend(step)
            monomial = without(monomial, Monomial(bound=symbols, above=(factor,)))
            uses.subtract(factor.free)
    return beside(monomial, chain.as_one_line()) if chain.steps else None


def as_joints(bench: Bench, conditional: Term) -> Chain | None:
    """P(a|b) = P(a,b) / P(b). A transport node is no random variable, and stays a condition."""
    switches = switches_of(bench, conditional)
    if not (given := conditional.given - switches):
        return None
    above, below = (term(events, switches, conditional.do) for events in (conditional.outcomes | given, given))
    return bench.step(Rule.CONDITIONING, conditional, Ratio(above, below))


def switches_of(bench: Bench, conditional: Term) -> frozenset[Event]:
    transport = bench.graph.marked["transport"]
    return frozenset(event for event in conditional.given if transport and bench.graph.mask(event.node) & transport)


def joint_form(bench: Bench, expr: Expr) -> Chain:
    """The normal form under the laws of probability alone: joint probabilities, cancelled and summed out."""
    chain = everywhere(bench, expr, as_joints).as_one_line()
    return chain.extend(settled(bench, chain.end, (cancel, sum_out)))
