"""The unknowns of a bounding problem, and polynomials in them.

A unit's response type says what each node does at each value of its parents. Types are independent between districts,
so the probability of any event is a polynomial in the probabilities of patterns, each within one district.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple, TypeAlias

from docalc.limits import Limit

STEPS = Limit(400_000, "steps to build the linear program")

Weight: TypeAlias = Any
"""A float, an array with the estimate and then its bootstrap replicates, or a sympy expression."""


class Coordinate(NamedTuple):
    """One entry of a response type: the node at a position of the graph, at these values of its parents."""

    position: int
    inputs: tuple[str, ...]


Response: TypeAlias = tuple[Coordinate, str]
Pattern: TypeAlias = tuple[Response, ...]
"""Responses in one district that all hold, sorted."""
Monomial: TypeAlias = tuple[Pattern, ...]
"""The product of the probabilities of some patterns, sorted."""
Polynomial: TypeAlias = dict[Monomial, Weight]


class Quotient(NamedTuple):
    numerator: Polynomial
    denominator: Polynomial


class Constraint(NamedTuple):
    """`polynomial` is zero, because of `reason`: a cell of a table, a claim that is assumed, or the graph."""

    polynomial: Polynomial
    reason: object
    units: float | None = None
    """How many units its numbers were counted from: infinite for probabilities, and None if it holds no numbers."""


def estimate(weight: Weight) -> Any:
    """The weight without its replicates."""
    return weight[0] if getattr(weight, "ndim", 0) else weight


def constant(weight: Weight) -> Polynomial:
    is_zero = not weight.any() if getattr(weight, "ndim", 0) else weight == 0
    return {} if is_zero else {(): weight}


def is_constant(polynomial: Polynomial) -> bool:
    return not any(polynomial)


def scaled(polynomial: Polynomial, factor: Weight) -> Polynomial:
    return {monomial: weight * factor for monomial, weight in polynomial.items()}


def added(polynomials: Iterable[Polynomial]) -> Polynomial:
    total: Polynomial = {}
    for polynomial in polynomials:
        for monomial, weight in polynomial.items():
            total[monomial] = total[monomial] + weight if monomial in total else weight
        STEPS.check(len(total))
    return {monomial: weight for monomial, weight in total.items() if constant(weight)}


def multiplied(left: Polynomial, right: Polynomial) -> Polynomial:
    STEPS.check(len(left) * len(right))
    return added({tuple(sorted(a + b)): v * w for b, w in right.items()} for a, v in left.items())


def patterns_in(polynomials: Iterable[Polynomial]) -> list[Pattern]:
    return list(dict.fromkeys(pattern for each in polynomials for monomial in each for pattern in monomial))
