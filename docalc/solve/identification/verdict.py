"""Whether a whole expression is unidentifiable, given that some of its terms are.

That does not follow in general, since such terms can cancel, or be multiplied by a difference that the graph makes
zero. It is claimed only for one such term, and for a contrast of one outcome between two worlds.
"""

from __future__ import annotations

from typing import NamedTuple

from docalc.calculus.algebra import monomials
from docalc.calculus.steps import Refusal
from docalc.errors import QueryError
from docalc.graph.graph import Graph
from docalc.graph.variables import Symbol
from docalc.graph.worlds import Worlds
from docalc.language.tree import Expr, Magnitude, Negative, Product, Ratio, Sum, Term, factors_of
from docalc.solve.identification.witnesses import Undecided, Witness


class Failure(NamedTuple):
    """A term that is not identified, and the symbols that sums around it bind."""

    term: Term
    bound: frozenset[Symbol]
    witness: Witness


def overall_witness(graph: Graph, formula: Expr, failures: list[Failure]) -> Witness:
    """`formula` is the expression with all but the failing terms identified."""
    (term, _, witness), *others = failures
    if formula is term or not witness.conclusive:
        return witness
    averaged = {node.body: node.symbols for node in formula.walk() if _is_expectation(node) and isinstance(node, Sum)}
    alone = {factor: symbols for body, symbols in averaged.items() for factor in factors_of(body)}
    is_unsummed = all(failed.free & bound <= alone.get(failed, frozenset()) for failed, bound, _ in failures)
    try:
        matters = any(_mentions(monomial.canonical(), term) for monomial in monomials(formula))
    except Refusal as refusal:
        raise QueryError(f"The query has no value, as {refusal}: it comes to {formula}.") from None
    is_contrast = len(others) == 1 and others[0].witness.conclusive and _are_two_worlds(graph, term, others[0].term)
    may_vanish = _times_a_difference(formula, {failure.term for failure in failures})
    if is_unsummed and matters and not may_vanish and (not others or is_contrast):
        return witness
    return Undecided(f"The term {term} is not identifiable, but the whole expression may be. {witness}")


def _is_expectation(node: Expr) -> bool:
    return isinstance(node, Sum) and node.symbols <= {
        f.symbol for f in factors_of(node.body) if isinstance(f, Magnitude)
    }


def _times_a_difference(formula: Expr, failed: set[Term]) -> bool:
    """Whether one of the terms has a factor, or a numerator over it, with a minus inside."""
    for node in formula.walk():
        parts = node.children if isinstance(node, Product | Ratio) else ()
        failing = [not failed.isdisjoint(part.terms()) for part in parts]
        for part, fails in zip(parts[:1] if isinstance(node, Ratio) else parts, failing, strict=False):
            nodes = (inner for body in part.bodies() for inner in body.walk())
            if sum(failing) > fails and any(isinstance(inner, Negative) for inner in nodes):
                return True
    return False


def _mentions(expr: Expr, term: Term) -> bool:
    """Whether the expression has the term, at whatever symbols."""
    nodes = sorted(node for node, _ in term.assignments())
    return any(sorted(node for node, _ in other.assignments()) == nodes for other in expr.terms())


def _are_two_worlds(graph: Graph, one: Term, other: Term) -> bool:
    """Whether the terms ask, under the same conditions, about two copies of one node that need not agree."""
    if one.given != other.given or len(one.outcomes) != 1 or len(other.outcomes) != 1:
        return False
    numbering = Worlds(graph)
    (a, copy_a), (b, copy_b) = (
        (event.node, Worlds(graph, given, numbering=numbering).copy(event.variable))
        for (event,), given in (one.in_worlds(), other.in_worlds())
    )
    return a == b and copy_a != copy_b
