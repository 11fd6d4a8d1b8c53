"""Algebra, with each term as an unknown: reorder, distribute, move factors across sums, rename bound symbols.

Two expressions are equal by algebra when they multiply out to the same monomials. Nothing cancels on the way:
that is a rule of its own, since it needs positivity.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable
from fractions import Fraction
from itertools import chain, product as choices
from math import prod
from typing import NamedTuple

from docalc import limits
from docalc.calculus.positivity import require_positive
from docalc.calculus.steps import Refusal, Site
from docalc.graph.variables import Symbol
from docalc.language.tree import (
    ONE,
    Addition,
    Expr,
    Negative,
    Number,
    Product,
    Ratio,
    Sum,
    Use,
    addition,
    number,
    product,
    rename_apart,
    summed,
)


class Monomial(NamedTuple):
    """coefficient * sum_bound (above / below). Only below can a factor be a sum or an addition."""

    coefficient: Fraction = Fraction(1)
    bound: frozenset[Symbol] = frozenset()
    above: tuple[Expr, ...] = ()
    below: tuple[Expr, ...] = ()

    def parts(self) -> list[Monomial]:
        """The smallest pieces that share no bound symbol, without the coefficient."""
        factors = self.above + self.below
        users: dict[Symbol, list[int]] = {symbol: [] for symbol in sorted(self.bound)}
        for place, factor in enumerate(factors):
            for symbol in factor.free & self.bound:
                users[symbol].append(place)
        parts = [Monomial(bound=frozenset([symbol])) for symbol in users if not users[symbol]]
        unplaced = set(range(len(factors)))
        for start in range(len(factors)):
            if start in unplaced:
                places, bound = [start], set[Symbol]()
                unplaced.remove(start)
                for place in places:
                    for symbol in (factors[place].free & self.bound) - bound:
                        bound.add(symbol)
                        places += [user for user in users[symbol] if user in unplaced]
                        unplaced.difference_update(users[symbol])
                above = tuple(factors[place] for place in sorted(places) if place < len(self.above))
                below = tuple(factors[place] for place in sorted(places) if place >= len(self.above))
                parts.append(Monomial(Fraction(1), frozenset(bound), above, below))
        return parts

    def canonical(self) -> Expr:
        """The parts as one tree, without the coefficient. Each sum is as narrow as it can be."""
        return product(
            summed(part.bound, product([*part.above, *(Ratio(ONE, factor) for factor in part.below)]))
            for part in self.parts()
        )


def monomials(expr: Expr) -> list[Monomial]:
    """The expression multiplied out, with like monomials collected and every bound symbol named apart."""
    return _collected(_expand(expr, set(expr.free)))


def _expand(expr: Expr, taken: set[Symbol], *, inverted: bool = False) -> list[Monomial]:
    if isinstance(expr, Product):
        return _multiplied([_expand(factor, taken, inverted=inverted) for factor in expr.factors])
    if isinstance(expr, Ratio):
        above, below = (expr.denominator, expr.numerator) if inverted else (expr.numerator, expr.denominator)
        return _multiplied([_expand(above, taken), _expand(below, taken, inverted=True)])
    if isinstance(expr, Negative):
        return [m._replace(coefficient=-m.coefficient) for m in _expand(expr.operand, taken, inverted=inverted)]
    if not isinstance(expr, Sum | Addition | Number):
        return [Monomial(below=(expr,)) if inverted else Monomial(above=(expr,))]
    if inverted:
        return _inverse(_collected(_expand(expr, taken)), taken)
    if isinstance(expr, Number):
        return [Monomial(expr.value)]
    if isinstance(expr, Addition):
        return [monomial for summand in expr.summands for monomial in _expand(summand, taken)]
    renamed = rename_apart(expr.symbols & taken, chain(taken, expr.symbols))
    bound = {renamed.get(symbol, symbol) for symbol in expr.symbols}
    taken |= bound
    return [m._replace(bound=m.bound | bound) for m in _expand(expr.body.substitute(renamed), taken)]


def _multiplied(polynomials: list[list[Monomial]]) -> list[Monomial]:
    limits.SUMMANDS.check(prod(map(len, polynomials)))
    return [
        Monomial(
            prod([m.coefficient for m in chosen if m.coefficient != 1], start=Fraction(1)),
            frozenset().union(*[m.bound for m in chosen]),
            tuple(chain.from_iterable(m.above for m in chosen)),
            tuple(chain.from_iterable(m.below for m in chosen)),
        )
        for chosen in choices(*polynomials)
    ]


def _inverse(polynomial: list[Monomial], taken: set[Symbol]) -> list[Monomial]:
    if not polynomial:
        raise Refusal("it divides by zero")
    if len(polynomial) > 1:
        scale = min(abs(m.coefficient) for m in polynomial)
        return [
            Monomial(1 / scale, below=(addition(number(m.coefficient / scale) * m.canonical() for m in polynomial),))
        ]
    (monomial,) = polynomial
    inverses = [
        _expand(part.below[0], taken) if part.below and not part.bound else [Monomial(below=(part.canonical(),))]
        for part in monomial.parts()
    ]
    return _multiplied([[Monomial(1 / monomial.coefficient)], *inverses])


def _collected(polynomial: list[Monomial]) -> list[Monomial]:
    if len(polynomial) > 1:
        like: dict[Hashable, Monomial] = {}
        for monomial in polynomial:
            known = like.setdefault(key := monomial.canonical().key, monomial._replace(coefficient=Fraction(0)))
            like[key] = known._replace(coefficient=known.coefficient + monomial.coefficient)
        polynomial = list(like.values())
    return [monomial for monomial in polynomial if monomial.coefficient]


def algebra(site: Site, left: Expr, right: Expr) -> bool:
    one, other = (Counter((m.coefficient, m.canonical()) for m in monomials(side)) for side in (left, right))
    return one == other


def cancelling(site: Site, left: Expr, right: Expr) -> bool:
    """e / e = 1, where e is positive."""
    if not (isinstance(left, Ratio) and right == ONE and left.numerator == left.denominator):
        return False
    require_positive(site, left.denominator)
    return True


def definition(site: Site, left: Expr, right: Expr) -> bool:
    """q(x) = the body of q at x."""
    return isinstance(left, Use) and left.unfolded() == right
