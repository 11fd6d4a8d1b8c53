"""Moves that leave a monomial with fewer terms or sums, by the chain rule and the independences of the graph."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from itertools import combinations, product as choices

from docalc.calculus.algebra import Monomial
from docalc.calculus.steps import HOLE, Rule
from docalc.graph.variables import Event, Symbol
from docalc.language.tree import ONE, Expr, Product, Ratio, Sum, Term, product, term
from docalc.solve.chain import Chain
from docalc.solve.rewrite.bench import Bench, inside, linked
from docalc.solve.rewrite.flat import beside, marginal, without
from docalc.solve.rewrite.terms import conditioned, expansion, pairs

_AT_ONCE = 128
"""A round that the budget cuts short is lost, so it is kept to so many pieces."""


def _on_disjoint_pieces(
    bench: Bench, monomial: Monomial, pieces: Iterator[Monomial], rewrite: Callable[[Bench, Monomial], Chain | None]
) -> Chain | None:
    """Rewrite pieces that share no factor, all in one round."""
    chains, inner, used = [], bench.inside(monomial.bound), set[int]()
    for piece in pieces:
        factors = list(map(id, piece.above + piece.below))
        if used.isdisjoint(factors) and (chain := rewrite(inner, piece)):
            used.update(factors)
            chains.append(chain)
            monomial = without(monomial, piece)
            if len(chains) == _AT_ONCE:
                break
    # These steps reorder factors, so replaying each of them compares the whole line.
    bench.budget.left -= len(monomial.above) * sum(len(chain.steps) for chain in chains) // 8
    return beside(monomial, bench.together(Product(()), chains)) if chains else None


def _terms(factors: tuple[Expr, ...]) -> list[Term]:
    return [factor for factor in factors if isinstance(factor, Term)]


def joined(bench: Bench, one: Term, other: Term) -> Chain | None:
    """P(a|c) P(b|a,d) = P(a,b|c,d), where the rules let each factor take the conditions of the other."""
    if one.is_regular and other.is_regular:
        outcomes = one.outcomes | other.outcomes
        given = pairs(one.given | other.given) - pairs(outcomes)
        joint = conditioned(Term(outcomes), pairs(one.do | other.do) - pairs(outcomes) - given, given)
        if not joint.is_regular:
            return None
    else:
        (a, c), (b, d) = one.in_worlds(), other.in_worlds()
        joint = term(a | b, (c | d) - a - b)
    chain = (
        expansion(bench, joint, one * other) if len(joint.outcomes) == len(one.outcomes) + len(other.outcomes) else None
    )
    return chain and chain.backwards()


def merge(bench: Bench, monomial: Monomial) -> Chain | None:
    """Join two terms where one has the outcome of the other as a condition, or all of its conditions."""

    def related(one: Term, other: Term) -> bool:
        return one.given <= other.given or not pairs(one.outcomes).isdisjoint(pairs(other.given) | pairs(other.do))

    def pieces() -> Iterator[Monomial]:
        for side in ("above", "below"):
            terms = _terms(getattr(monomial, side))
            bench.budget.spend(len(terms) ** 2 // 16)
            found = [(a, b) for a, b in combinations(terms, 2) if a is not b and (related(a, b) or related(b, a))]
            yield from (Monomial(above=two) if side == "above" else Monomial(below=two) for two in found)

    def merged(bench: Bench, piece: Monomial) -> Chain | None:
        chain = joined(bench, *_terms(piece.above + piece.below))
        return inside((Ratio(ONE, HOLE),), chain) if chain and piece.below else chain

    return _on_disjoint_pieces(bench, monomial, pieces(), merged)


def eliminate(bench: Bench, monomial: Monomial) -> Chain | None:
    """Sum out a symbol that several terms have, by joining them one at a time with the term whose outcome it is."""
    users: dict[Symbol, list[Expr]] = {symbol: [] for symbol in monomial.bound}
    for factor in monomial.above:
        for symbol in factor.free & monomial.bound:
            users[symbol].append(factor)
    held = frozenset[Symbol]().union(*(factor.free for factor in monomial.below))
    order = sorted(users.keys() - held, key=lambda s: (len(users[s]), -bench.graph.index[s.node], s))
    pieces = (Monomial(bound=frozenset([symbol]), above=tuple(users[symbol])) for symbol in order)
    return _on_disjoint_pieces(bench, monomial, pieces, _eliminated)


def _eliminated(bench: Bench, piece: Monomial) -> Chain | None:
    (symbol,), terms, index = piece.bound, _terms(piece.above), bench.graph.index
    holders = [factor for factor in terms if any(event.value == symbol for event in factor.outcomes)]
    if len(holders) != 1 or len(terms) != len(piece.above):
        return None
    holder, aside, lines = holders[0], list[Term](), []
    pending = sorted((t for t in terms if t is not holder), key=lambda t: -max(index[e.node] for e in t.outcomes))
    while pending:
        other = pending.pop()
        if not (chain := joined(bench, holder, other)):
            # The holder's other outcomes may come before a condition of `other`: set them aside.
            own = frozenset(event for event in holder.outcomes if event.value == symbol)
            if not (others := holder.outcomes - own):
                return None
            early, late = term(others, holder.given, holder.do), term(own, holder.given | others, holder.do)
            if not ((split := bench.step(Rule.CHAIN, holder, early * late)) and (chain := joined(bench, late, other))):
                return None
            lines.append(inside((Sum(piece.bound, HOLE), product([*aside, HOLE, other, *pending])), split))
            aside.append(early)
        lines.append(inside((Sum(piece.bound, HOLE), product([*aside, HOLE, *pending])), chain))
        assert isinstance(chain.end, Term)
        holder = chain.end
    last = bench.step(Rule.MARGINALISING, Sum(piece.bound, holder), marginal(holder, piece.bound))
    return last and linked(Sum(piece.bound, product(terms)), [*lines, inside((product([*aside, HOLE]),), last)])


def divide(bench: Bench, monomial: Monomial) -> Chain | None:
    """P(a,b|c) / P(b|c) = P(a|b,c), P(a,b|c) / P(a|b,c) = P(b|c), and the same upside down."""
    bench.budget.spend(len(monomial.above) * len(monomial.below) // 16)
    pieces = (
        Monomial(above=(a,), below=(b,))
        for a, b in choices(_terms(monomial.above), _terms(monomial.below))
        if pairs(a.outcomes) <= pairs(b.outcomes) or pairs(b.outcomes) <= pairs(a.outcomes)
    )
    return _on_disjoint_pieces(bench, monomial, pieces, _divided)


def _divided(bench: Bench, piece: Monomial) -> Chain | None:
    above, below = _terms(piece.above + piece.below)
    upright = len(above.outcomes) >= len(below.outcomes)
    whole, part = (above, below) if upright else (below, above)
    shared = frozenset(event for event in whole.outcomes if event[:2] in pairs(part.outcomes))
    outcomes = whole.outcomes - shared
    conditions: list[frozenset[Event]] = [whole.given | shared, whole.given]
    for rest in [term(outcomes, given, whole.do) for given in conditions] if outcomes else [ONE]:
        if split := expansion(bench, whole, part * rest):
            one = bench.step(Rule.CANCELLING, Ratio(part, part), ONE)
            context, left_over = (Ratio(HOLE, part), rest * HOLE) if upright else (Ratio(part, HOLE), Ratio(HOLE, rest))
            return one and linked(Ratio(above, below), [inside((context,), split), inside((left_over,), one)])
    return None
