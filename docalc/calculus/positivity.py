"""What may be conditioned on or cancelled.

Every rule holds exactly if a quotient by zero is read as zero, except those that call this module.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from itertools import combinations

from docalc.calculus.steps import Refusal, Site
from docalc.graph.variables import Event, Value, assignments, joined
from docalc.graph.worlds import Worlds
from docalc.language.claims import Monotone
from docalc.language.tree import (
    Addition,
    Expr,
    Number,
    Product,
    Ratio,
    Sum,
    Term,
    Use,
    factors_of,
    term,
)


def note_division(site: Site, events: frozenset[Event]) -> bool:
    """Refuse events that contradict themselves. True if they cross worlds, which adds the proviso P(events) > 0."""
    if not events or (divisor := term(events)).is_regular:
        return False
    if Worlds(site.graph, events).contradicts(site.differ):
        raise Refusal(f"it divides by the probability of {joined(events)}, which is impossible")
    site.provisos.append(divisor)
    return True


def require_possible(site: Site, events: frozenset[Event]) -> None:
    """Refuse events that may contradict themselves: at some value of their symbols, or for want of values."""
    if not note_division(site, events):
        return
    graph, worlds = site.graph, Worlds(site.graph, events)
    values: dict[str, set[Value]] = defaultdict(set)
    for node, value in assignments(events):
        values[node].add(value)
    unknown = Counter(graph.order[copy.position] for n, copy in enumerate(worlds.copies) if n not in worlds.values)
    may_coincide = [node for node in values if not all(site.differ(a, b) for a, b in combinations(values[node], 2))]
    must_coincide = [node for node, domain in graph.domains.items() if len(values[node]) + unknown[node] > len(domain)]
    ordered = [claim.effect for claim in site.assumptions if isinstance(claim, Monotone)]
    blurred = Worlds(graph, events, blurred=may_coincide + must_coincide + ordered)
    if blurred.clashes or any(len(values[effect]) > 1 for effect in ordered):
        raise Refusal(f"it divides by the probability of {joined(events)}, which may be impossible")


def require_positive(site: Site, expr: Expr) -> None:
    """Refuse what is not positive by its form. A cross-world term passes only as a whole factor."""
    for factor in factors_of(expr):
        if isinstance(factor, Term):
            require_possible(site, frozenset.union(*factor.in_worlds()))
            continue
        for body in factor.bodies():
            if not all(map(_keeps_positive, body.walk())):
                raise Refusal(f"it cancels {factor}, which may be zero")


def _keeps_positive(node: Expr) -> bool:
    if isinstance(node, Term):
        return node.is_regular
    return node.value > 0 if isinstance(node, Number) else isinstance(node, Product | Ratio | Sum | Addition | Use)
