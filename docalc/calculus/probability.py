"""The laws of probability, for events in any worlds."""

from __future__ import annotations

from itertools import combinations

from docalc.calculus.positivity import note_division, require_possible
from docalc.calculus.steps import Refusal, Site
from docalc.graph.variables import Event, Symbol, assignments
from docalc.language.tree import ONE, Expr, Product, Ratio, Sum, Term, addition

Events = frozenset[Event]


def comparable(*terms: Term) -> list[tuple[Events, Events]]:
    """The outcomes and conditions of each term. A `do` that all of them share can stay implicit."""
    if all(term.do == terms[0].do for term in terms):
        return [(term.outcomes, term.given) for term in terms]
    return [term.in_worlds() for term in terms]


def marginalising(site: Site, left: Expr, right: Expr) -> bool:
    """sum_z P(y,z|w) = P(y|w), and sum_z P(z|w) = 1."""
    if not (isinstance(left, Sum) and isinstance(left.body, Term)):
        return False
    if isinstance(right, Term):
        (outcomes, given), remainder = comparable(left.body, right)
    elif right == ONE:
        outcomes, given = left.body.in_worlds()
        remainder = frozenset(), given
    else:
        return False
    dropped = {
        e for e in outcomes if e.value in left.symbols and isinstance(e.value, Symbol) and e.value.node == e.node
    }
    if remainder != (outcomes - dropped, given):
        return False
    elsewhere = assignments([*remainder[0], *given, *(event._replace(value="") for event in dropped)])
    once_each = len(dropped) == len({event.value for event in dropped}) == len(left.symbols)
    if not once_each or any(value in left.symbols for _, value in [*elsewhere, *left.body.do]):
        raise Refusal("each summed symbol must occur exactly once in the term, as an outcome")
    if right == ONE:
        require_possible(site, given)
    return True


def chain_rule(site: Site, left: Expr, right: Expr) -> bool:
    """P(a,b,c|w) = P(a|w) P(b|a,w) P(c|a,b,w), for any number of factors."""
    terms = [factor for factor in right.children if isinstance(factor, Term)]
    if not (isinstance(left, Term) and isinstance(right, Product) and len(terms) == len(right.factors)):
        return False
    (outcomes, given), *factors = comparable(left, *terms)
    so_far: Events = frozenset()
    for factor_outcomes, factor_given in sorted(factors, key=lambda factor: len(factor[1])):
        if factor_given != given | so_far:
            return False
        so_far |= factor_outcomes
    if so_far != outcomes:
        return False
    for term in terms:
        if not term.is_regular:
            note_division(site, term.in_worlds()[1])
    return True


def conditioning(site: Site, left: Expr, right: Expr) -> bool:
    """P(a|b,w) = P(a,b|w) / P(b|w)."""
    if not (isinstance(left, Term) and isinstance(right, Ratio)):
        return False
    if not (isinstance(right.numerator, Term) and isinstance(right.denominator, Term)):
        return False
    (a, given), joint, (b, w) = comparable(left, right.numerator, right.denominator)
    if joint != (a | b, w) or given != b | w:
        return False
    if not left.is_regular:
        note_division(site, left.in_worlds()[1])
    return True


def domain(site: Site, left: Expr, right: Expr) -> bool:
    """sum_x f(x) = f(a) + f(b) + ..., where the values all differ and are as many as X is declared to have."""
    if not (isinstance(left, Sum) and len(left.symbols) == 1):
        return False
    (symbol,) = left.symbols
    values = [value for _, value in site.step.values]
    if right != addition(left.body.substitute({symbol: value}) for value in values):
        return False
    declared = site.graph.domains.get(symbol.node, ())
    belong = all(site.is_value_of(symbol.node, value) for value in values)
    if not (declared and len(values) == len(declared) and belong):
        raise Refusal(f"the summands must cover the declared values of {symbol.node}")
    if not all(site.differ(a, b) for a, b in combinations(values, 2)):
        raise Refusal(f"the values of {symbol.node} are not known to differ")
    return True
