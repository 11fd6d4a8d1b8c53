"""The sources as masks, and the terms that rules 1-3 alone read from them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

from docalc.calculus.rules import cuts
from docalc.calculus.steps import Rule
from docalc.graph.graph import Graph
from docalc.graph.masks import Mask, upstream
from docalc.graph.separation import reach, separated
from docalc.language.sources import roles
from docalc.language.tree import Term
from docalc.solve.identification.plan import Move, Plan

Goal: TypeAlias = tuple[Mask, Mask, Mask]
"""A term's outcomes, interventions and conditions."""

# Each rule walks the graph, so a term counts once more against the budget for every so many nodes.
_NODES_PER_TERM = 64


class Source(NamedTuple):
    """The table P(measured|do(forced),strata). Its selection and transport nodes are among the strata."""

    term: Term
    measured: Mask
    forced: Mask
    strata: Mask

    @property
    def named(self) -> Mask:
        return self.measured | self.forced | self.strata


class Catalogue:
    """One query's sources. `spent` is how much of the budget has gone, and `price` what one term adds to it."""

    def __init__(self, graph: Graph, terms: Sequence[Term]) -> None:
        self.graph = graph
        self.sources = [Source(term, *roles(graph, term)) for term in terms]
        self.spent, self.price = 0, 1 + len(graph.order) // _NODES_PER_TERM
        self._read: dict[Goal, Plan | None] = {}

    def needed(self, y: Mask, do: Mask, given: Mask) -> Mask:
        """The interventions and conditions on whose values the term can depend."""
        within = upstream(self.graph.lineage, y | given)
        return (do | given) & reach(self.graph, y, do | given, cut_in=do, within=within)

    def read(self, y: Mask, do: Mask, given: Mask) -> Plan | None:
        """The term as one term of a source, with as few conditions as can be."""
        if (y, do, given) not in self._read:
            self.spent += self.price
            self._read[y, do, given] = self._first_reading(y, do, given)
        return self._read[y, do, given]

    def _first_reading(self, y: Mask, do: Mask, given: Mask) -> Plan | None:
        measuring = [source for source in self.sources if not y & ~source.measured]
        needed = self.needed(y, do, given) if measuring else 0
        # A node that the term does not need would stay in the formula as an arbitrary symbol.
        for source in sorted(measuring, key=lambda source: (source.named & ~source.measured & ~needed).bit_count()):
            if not needed & ~source.named:
                reading = Plan(Move.READ, y, source.forced, source.strata | needed & ~source.forced)
                if plan := self.bridge(reading, do, given):
                    return plan
        return None

    def bridge(self, plan: Plan, do: Mask, given: Mask) -> Plan | None:
        """The plan under other interventions and conditions, if rules 1-3 show that its value is the same.

        The two terms meet at the one that has the interventions of either and the conditions of both. Each gets
        there by dropping conditions, turning others into interventions, and adding interventions.
        """
        near, far = _approach(plan.do, plan.given, do, given), _approach(do, given, plan.do, plan.given)
        rules = (Rule.ONE, Rule.TWO, Rule.THREE, Rule.THREE, Rule.TWO, Rule.ONE)
        for rule, (x, w) in zip(rules, [*near[1:], *far[-2::-1]], strict=True):
            if z := x ^ plan.do | w ^ plan.given:
                held, seen = x & ~z, w & ~z
                cut_in, cut_out = cuts(self.graph, rule, z, held, seen)
                if not separated(self.graph, plan.y, z, held | seen, cut_in=cut_in, cut_out=cut_out):
                    return None
                plan = plan.by_rule(rule, x, w)
        return plan


def _approach(do: Mask, given: Mask, other_do: Mask, other_given: Mask) -> list[tuple[Mask, Mask]]:
    shared = given & other_given
    return [(do, given), (do, shared | given & other_do), (do | given & other_do, shared), (do | other_do, shared)]


def total_probability(y: Mask, upper: Plan, lower: Plan) -> Plan:
    """The marginal on y of the product of a conditional and the plan for its further conditions."""
    return Plan(Move.CHAIN, upper.y | lower.y, lower.do, lower.given, (upper, lower)).marginal(y)
