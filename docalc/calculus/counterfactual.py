"""The rules that relate worlds, and the use of assumptions about them."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction
from itertools import permutations

from docalc.calculus.positivity import note_division, require_possible
from docalc.calculus.probability import Events
from docalc.calculus.steps import Refusal, Rule, Site
from docalc.errors import QueryError
from docalc.graph import twin
from docalc.graph.graph import Graph
from docalc.graph.variables import Setting, Variable, assignments, joined
from docalc.graph.worlds import Worlds
from docalc.language.claims import Independence, Monotone
from docalc.language.tree import ONE, ZERO, Expr, Product, Term, magnitude


def same_units(site: Site, left: Expr, right: Expr) -> bool:
    """Two terms are equal when their events hold in the same units; impossible ones are 0, certain ones 1.

    Exclusion sees that from the subscripts alone, and so covers effectiveness and two events on one variable.
    Consistency also uses the values that the events state. With marginalising, it un-nests.
    """
    if not isinstance(left, Term) or not (isinstance(right, Term) or right in (ZERO, ONE)):
        return False
    numbering = Worlds(site.graph)

    def merged(events: Events) -> Worlds:
        return Worlds(site.graph, events, use_values=site.step.rule is Rule.CONSISTENCY, numbering=numbering)

    outcomes, given = left.in_worlds()
    joint, evidence = merged(outcomes | given), merged(given)
    if isinstance(right, Term):
        other_outcomes, other_given = right.in_worlds()
        if evidence.facts != merged(other_given).facts:
            raise Refusal("the conditions of the two terms do not hold in the same units")
        if joint.facts != merged(other_outcomes | other_given).facts:
            raise Refusal("the events of the two terms do not hold in the same units")
    elif right == ZERO:
        if not joint.contradicts(site.differ):
            raise Refusal(f"the events {joined(outcomes | given)} are not known to contradict each other")
        note_division(site, given)
    else:
        if joint.facts != evidence.facts:
            raise Refusal(f"the events {joined(outcomes)} are not certain")
        require_possible(site, given)
    return True


def _splits(site: Site, left: Expr, right: Expr) -> Iterator[tuple[Events, Events, Events]]:
    """The (a, b, c) for which the step reads P(a|b,c) = P(a|c), or P(a,b|c) = P(a|c) P(b|c)."""
    if not isinstance(left, Term):
        return
    outcomes, given = left.in_worlds()
    if isinstance(right, Term):
        a, c = right.in_worlds()
        if a == outcomes and c < given:
            require_possible(site, given)
            yield a, given - c, c
    elif isinstance(right, Product):
        factors = [factor.in_worlds() for factor in right.factors if isinstance(factor, Term)]
        if len(factors) == len(right.factors) == 2:
            (a, c), (b, other_c) = factors
            if a | b == outcomes and c == other_c == given:
                yield a, b, c


def _variables(events: Events) -> frozenset[Variable]:
    return frozenset(event.variable for event in events)


def independence(site: Site, left: Expr, right: Expr) -> bool:
    """Events are independent when the conditions separate them in the merged many-worlds graph."""
    for a, b, c in _splits(site, left, right):
        site.require(twin.separation(site.graph, _variables(a), _variables(b), stated=c))
        return True
    return False


def assumed_independence(site: Site, claim: Independence, left: Expr, right: Expr) -> bool:
    """The claim, by symmetry, decomposition and weak union. Two such steps give contraction."""
    for a, b, c in _splits(site, left, right):
        one, other, extra = _variables(a), _variables(b), _variables(c - claim.stated) - claim.given
        on_its_sides = (one <= claim.left and other <= claim.right) or (one <= claim.right and other <= claim.left)
        has_its_conditions = claim.stated <= c and claim.given <= _variables(c)
        if not (on_its_sides and has_its_conditions and extra <= claim.left | claim.right):
            raise Refusal(f"it does not follow from {claim} by symmetry, decomposition and weak union")
        return True
    return False


def rank(graph: Graph, node: str, value: str) -> Fraction:
    """A value's place in the order that monotonicity refers to: that of numbers, or else the declared one."""
    declared = graph.domains.get(node, ())
    with suppress(QueryError):
        return {label: magnitude(node, label) for label in (*declared, value)}[value]
    if value not in declared:
        raise QueryError(f'monotone needs the order of the values of {node}. Declare it: {node} [values="low,high"].')
    return Fraction(declared.index(value))


def assumed_monotone(site: Site, claim: Monotone, left: Expr, right: Expr) -> bool:
    """No unit has a smaller effect under a greater cause."""
    if not (isinstance(left, Term) and right == ZERO):
        return False
    outcomes, given = left.in_worlds()
    if not _defies(site.graph, claim, outcomes | given):
        raise Refusal(f"the events do not contradict {claim}")
    if _defies(site.graph, claim, given):
        raise Refusal(f"it divides by the probability of {joined(given)}, which {claim} rules out")
    note_division(site, given)
    return True


def _defies(graph: Graph, claim: Monotone, events: Events) -> bool:
    worlds, responses = Worlds(graph, events), []
    for node, cause in set(assignments(events)):
        if node == claim.cause and isinstance(cause, str):
            effect = worlds.outcome(Variable(claim.effect, frozenset({Setting(node, cause)})))
            if isinstance(effect, str):
                responses.append((rank(graph, node, cause), rank(graph, claim.effect, effect)))
    return any(x < greater_x and y > its_y for (x, y), (greater_x, its_y) in permutations(responses, 2))
