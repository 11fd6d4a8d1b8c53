"""Reading E[...]: by linearity, a sum of the means of products of variables."""

from __future__ import annotations

from typing import NamedTuple

from docalc import limits
from docalc.graph.variables import Variable
from docalc.language.pieces import Syntax, number_in, pieces_of, signed, start_of
from docalc.language.shorthands import mean
from docalc.language.terms import Conditions, Terms
from docalc.language.tree import ONE, Expr, Negative, Ratio, addition, product
from docalc.language.written import Mistake

DEGREE = limits.Limit(100, "factors in one product inside E[ ]")
DIVISIONS = limits.Limit(5, "levels of division inside E[ ]")


class _Monomial(NamedTuple):
    negative: bool = False
    constants: tuple[Expr, ...] = ()
    variables: tuple[Variable, ...] = ()


def expectation(terms: Terms, inside: Syntax, conditions: Conditions, at: int) -> Expr:
    return _total(terms, _monomials(terms, inside, 0), conditions, at)


def _total(terms: Terms, monomials: list[_Monomial], conditions: Conditions, at: int) -> Expr:
    summands = []
    for negative, constants, variables in monomials:
        expr = product([*constants, mean(terms, variables, conditions, at) if variables else ONE])
        summands.append(Negative(expr) if negative else expr)
    return addition(summands)


def _monomials(terms: Terms, formula: Syntax, divisions: int) -> list[_Monomial]:
    """The formula, multiplied out."""
    monomials = []
    for minus, part in signed(formula):
        found = [_Monomial(minus)]
        for kind, node, divides in pieces_of(part):
            found = _times(found, (_reciprocal if divides else _factor)(terms, kind, node, divisions))
        monomials += found
        limits.SUMMANDS.check(len(monomials))
    return monomials


def _factor(terms: Terms, kind: str, node: Syntax, divisions: int) -> list[_Monomial]:
    if kind == "atom":
        return [_Monomial(variables=(terms.averaged(node),))]
    if kind == "NUMBER":
        return [_Monomial(constants=(number_in(node),))]
    if kind == "group":
        return _monomials(terms, node.children[1], divisions)
    if kind == "fraction":
        _, above, below = node.children
        return _times(_factor(terms, "group", above, divisions), _reciprocal(terms, "group", below, divisions))
    advice = "To average a term, write the sum, as in sum_z E[Y|x,z] P(z)."
    raise Mistake(start_of(node), f"E[ ] holds variables and numbers only. {advice}")


def _reciprocal(terms: Terms, kind: str, node: Syntax, divisions: int) -> list[_Monomial]:
    DIVISIONS.check(divisions + 1)
    monomials = _factor(terms, kind, node, divisions + 1)
    if any(monomial.variables for monomial in monomials):
        raise Mistake(start_of(node), "E[ ] can only divide by a number. Write the sum, as in sum_x P(x) / x.")
    return [_Monomial(constants=(Ratio(ONE, _total(terms, monomials, Conditions(), 0)),))]


def _times(left: list[_Monomial], right: list[_Monomial]) -> list[_Monomial]:
    limits.SUMMANDS.check(len(left) * len(right))
    DEGREE.check(sum(max(len(m.constants) + len(m.variables) for m in side) for side in (left, right)))
    return [
        _Monomial(a.negative != b.negative, a.constants + b.constants, a.variables + b.variables)
        for a in left
        for b in right
    ]
