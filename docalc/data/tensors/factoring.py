"""Exact cells in their simplest form, as far as that is affordable."""

from __future__ import annotations

from fractions import Fraction
from math import comb, prod
from typing import Any, Final

_MOST_TERMS: Final = 3000


def tidied(cell: Any) -> Any:
    """A Fraction, or a sympy expression. That is factored, unless multiplying it out would take too many terms."""
    if isinstance(cell, int | Fraction):
        return Fraction(cell)
    import sympy

    joined = sympy.together(cell)
    parts = [factor.as_base_exp()[0] for factor in sympy.Mul.make_args(joined)]
    return sympy.factor(joined) if all(_most_terms(part) <= _MOST_TERMS for part in parts) else cell


def _most_terms(polynomial: Any) -> int:
    terms, degree = _terms_and_degree(polynomial)
    return min(terms, comb(len(polynomial.free_symbols) + degree, degree))


def _terms_and_degree(polynomial: Any) -> tuple[int, int]:
    """Upper bounds on both, once it is multiplied out."""
    if polynomial.is_Add or polynomial.is_Mul:
        terms, degrees = zip(*map(_terms_and_degree, polynomial.args), strict=True)
        return (sum(terms), max(degrees)) if polynomial.is_Add else (prod(terms), sum(degrees))
    if polynomial.is_Pow and polynomial.exp.is_Integer:
        power, (count, degree) = abs(int(polynomial.exp)), _terms_and_degree(polynomial.base)
        return comb(count + power - 1, power), degree * power
    return 1, int(not polynomial.is_number)
