"""Identification from several sources. It is complete when each is a joint over all the observed nodes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from docalc.calculus.steps import Rule
from docalc.graph.graph import Graph
from docalc.graph.masks import Mask, neighbours
from docalc.language.sources import roles
from docalc.language.tree import Term
from docalc.solve.identification.engine import (
    Stuck,
    as_ratio,
    derive,
    descend,
    multiplied,
    relevant,
    split,
)
from docalc.solve.identification.joints import Joint
from docalc.solve.identification.plan import Plan
from docalc.solve.identification.witnesses import Hedge, MissingFactor, Witness, braced


class Study(NamedTuple):
    """A source, widened to all the observed nodes. `population` has its transport nodes."""

    source: Term
    joint: Joint
    population: Mask
    is_whole: bool

    @classmethod
    def of(cls, graph: Graph, source: Term, observed: Mask) -> Study:
        measured, forced, given = roles(graph, source)
        population, nodes = given & graph.marked["transport"], observed & ~forced
        return cls(source, Joint(graph, nodes, forced), population, measured == nodes and given == population)

    def altered(self, population: Mask) -> Mask:
        """The nodes whose mechanism in the study is not the one that they have in the population."""
        return self.joint.forced | neighbours(self.joint.graph.children, self.population ^ population)

    def gives(self, districts: list[Mask], causes: Mask, population: Mask) -> Mask:
        """The union of those districts whose c-factors follow from the study."""
        graph, altered = self.joint.graph, self.altered(population)
        upstream = graph.ancestors(causes & ~altered, self.joint.nodes)
        return sum(d for d in districts if not d & altered and descend(graph, d, graph.district(d, upstream)) == d)

    def derive(self, y: Mask, do: Mask, given: Mask, population: Mask) -> Plan:
        """The plan for a term all of whose districts the study gives."""
        plan = derive(self.joint, y, do, given)
        assert isinstance(plan, Plan)
        if self.population:
            plan = plan.with_conditions(lambda conditions: conditions | self.population)
        return plan.by_rule(Rule.ONE, do, given | self.population & population).by_rule(
            Rule.ONE, do, given | population
        )


def hedge(graph: Graph, stuck: Stuck, causes: Mask) -> Hedge:
    """What the hull has beside the `causes` of the outcome is cut off from it by treatments, which are in it too."""
    treatments = stuck.hull & ~causes & neighbours(graph.parents, stuck.hull & causes)
    return Hedge(graph.project(), graph.names(stuck.district), graph.names(stuck.hull), graph.names(treatments))


def fuse(graph: Graph, studies: Sequence[Study], y: Mask, do: Mask, given: Mask, population: Mask) -> Plan | Witness:
    """A plan for P(y|do(do),given) in the population, in which each c-factor comes from a study that gives it."""
    moved, kept, causes = as_ratio(graph, y, do, given)
    districts = graph.districts(causes)
    offers = [(study, study.gives(districts, causes, population)) for study in studies]
    if missing := next((d for d in districts if not any(d & offer for _, offer in offers)), 0):
        return MissingFactor(graph.names(missing), tuple(_obstacle(s, missing, causes, population) for s in studies))
    if plans := [_alone(study, y, do, given, kept, population) for study, offer in offers if offer == causes]:
        return min(plans, key=lambda plan: plan.size)
    plan = together(graph, offers, y | kept, moved, causes, population)
    if kept:
        marginal = fuse(graph, studies, kept, moved, 0, population)
        if not isinstance(marginal, Plan):
            return marginal
        plan = plan.over(marginal)
    return plan.by_rule(Rule.TWO, do, given | population)


def _alone(study: Study, y: Mask, do: Mask, given: Mask, kept: Mask, population: Mask) -> Plan:
    if not study.altered(population) & relevant(study.joint.graph, y | given, do):
        return study.derive(y, do, given, population)
    return study.derive(y, do | given & ~kept, kept, population).by_rule(Rule.TWO, do, given | population)


def together(graph: Graph, offers: list[tuple[Study, Mask]], y: Mask, do: Mask, causes: Mask, population: Mask) -> Plan:
    """Take the districts from as few studies as a greedy choice finds."""
    shares: list[tuple[Study, Mask]] = []
    while causes:
        study, offer = max(offers, key=lambda offered: (offered[1] & causes).bit_count())
        shares.append((study, offer & causes))
        causes &= ~offer
    terms = split(graph, y, [share for _, share in shares])
    parts = [
        study.derive(shown, inputs, 0, population) for (study, _), (shown, inputs) in zip(shares, terms, strict=True)
    ]
    return multiplied(y, do, parts) if len(parts) > 1 else parts[0].from_do(do)


def _obstacle(study: Study, district: Mask, causes: Mask, population: Mask) -> tuple[Term, Hedge | str]:
    graph = study.joint.graph
    if forced := district & study.joint.forced:
        return study.source, f"it sets {braced(graph.names(forced))}."
    if altered := district & study.altered(population):
        return study.source, f"the mechanism of {braced(graph.names(altered))} differs in its population."
    if not district & roles(graph, study.source)[0]:
        return study.source, f"it does not measure {braced(graph.names(district))}."
    return study.source, hedge(graph, Stuck(district, descend(graph, district, study.joint.nodes)), causes)
