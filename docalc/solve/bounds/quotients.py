"""A whole query as one polynomial over another."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from fractions import Fraction
from functools import reduce
from itertools import product
from math import prod
from typing import Final

from docalc import limits
from docalc.data.domains import Domains, number_of
from docalc.errors import DataError
from docalc.graph.variables import Symbol
from docalc.language.tree import Addition, Expr, Magnitude, Negative, Number, Product, Ratio, Sum, Term, Use
from docalc.solve.bounds.polynomials import (
    STEPS,
    Polynomial,
    Quotient,
    Weight,
    added,
    constant,
    is_constant,
    multiplied,
    scaled,
)

Stated = dict[Symbol, str]
ONE: Final[Polynomial] = {(): 1}


class UndefinedError(DataError):
    """A query that divides by zero."""

    @staticmethod
    def of(query: Expr) -> UndefinedError:
        return UndefinedError(
            f"{query} is undefined: its condition or denominator is zero in every model that fits the data. "
            "Condition on values that occur."
        )


def divided(numerator: Polynomial, denominator: Polynomial) -> Quotient:
    """A denominator that the data fix is divided out. One that is zero stays, to mark the quotient as undefined."""
    if denominator and denominator is not ONE and is_constant(denominator):
        return Quotient({monomial: weight / denominator[()] for monomial, weight in numerator.items()}, ONE)
    return Quotient(numerator, denominator)


@dataclass
class Arithmetic:
    """Does a query's arithmetic on the quotients that `term` gives for its probabilities."""

    domains: Domains
    number: Callable[[Fraction], Weight]
    term: Callable[[Term, Stated], Quotient]
    _uses: dict[Expr, Quotient] = field(default_factory=dict)
    _steps: int = 0

    def quotient(self, expr: Expr, values: Stated, depth: int = 0) -> Quotient:
        def parts(*each: tuple[Expr, Stated]) -> list[Quotient]:
            return [self.quotient(child, stated, depth + 1) for child, stated in each]

        limits.NESTING.check(depth // 2, "Write the query with fewer definitions.")
        match expr:
            case Term():
                return self.term(expr, values)
            case Number(value):
                return Quotient(constant(self.number(value)), ONE)
            case Magnitude(symbol):
                return Quotient(constant(self.number(number_of(symbol.node, values[symbol]))), ONE)
            case Sum(symbols, body):
                bound = sorted(symbols)
                self._steps += 10 * prod(len(self.domains[symbol.node]) for symbol in bound)
                STEPS.check(self._steps)
                choices = product(*(self.domains[symbol.node] for symbol in bound))
                return _sum(parts(*((body, values | dict(zip(bound, each, strict=True))) for each in choices)))
            case Use():
                if (use := expr.substitute(values)) not in self._uses and isinstance(use, Use):
                    [self._uses[use]] = parts((use.unfolded(), {}))
                return self._uses[use]
        children = parts(*((child, values) for child in expr.children))
        match expr:
            case Negative():
                return Quotient(scaled(children[0].numerator, -1), children[0].denominator)
            case Addition():
                return _sum(children)
            case Product():
                return _product(children)
        assert isinstance(expr, Ratio)
        (top, top_under), (bottom, bottom_under) = children
        if not (top_under and bottom_under and bottom):
            raise UndefinedError.of(expr.substitute(values))
        if top_under is bottom_under:
            return divided(top, bottom)
        return divided(_times(top, bottom_under), _times(bottom, top_under))


def _times(left: Polynomial, right: Polynomial) -> Polynomial:
    return right if left is ONE else left if right is ONE else multiplied(left, right)


def _product(factors: list[Quotient]) -> Quotient:
    if any(under and not top for top, under in factors):  # zero times an undefined probability is zero
        return Quotient({}, ONE)
    return Quotient(*(reduce(_times, side) for side in zip(*factors, strict=True)))


def _sum(summands: list[Quotient]) -> Quotient:
    """Probabilities with one condition share their denominator, as one object, and add up over it."""
    alike: dict[int, list[Quotient]] = {}
    for summand in summands:
        alike.setdefault(id(summand.denominator), []).append(summand)

    def plus(a: Quotient, b: Quotient) -> Quotient:
        crossed = added([_times(a.numerator, b.denominator), _times(b.numerator, a.denominator)])
        return Quotient(crossed, _times(a.denominator, b.denominator))

    return reduce(plus, (Quotient(added(top for top, _ in same), same[0].denominator) for same in alike.values()))
