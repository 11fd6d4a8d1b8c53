"""From the query back to the sources, by a few moves that each take many rules at once."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from docalc.calculus.steps import Rule
from docalc.graph.masks import Mask, last, members, upstream
from docalc.solve.identification.engine import inseparable
from docalc.solve.identification.plan import Move, Plan
from docalc.solve.identification.search.blocks import Blocks
from docalc.solve.identification.search.catalogue import Catalogue, Goal, Source, total_probability

_DEEPEST = 24
# Until this many terms have been tried, a goal that has a plan still looks for a shorter one.
_COMPARED = 150
# A larger set of covariates is used as it is, without trying to leave each one out.
_MOST_MINIMISED = 16


class Goals:
    """Plans for a query and for the terms that it leads to. This is quick, and not complete."""

    def __init__(self, catalogue: Catalogue, most_spent: int) -> None:
        self.catalogue, self.graph, self.most_spent = catalogue, catalogue.graph, most_spent
        self.blocks = Blocks(catalogue, most_spent)
        self._plans: dict[Goal, Plan | None] = {}

    def solve(self, y: Mask, do: Mask, given: Mask, depth: int = 0) -> Plan | None:
        catalogue, goal = self.catalogue, (y, do, given)
        if plan := catalogue.read(y, do, given):
            return plan
        if goal not in self._plans and depth < _DEEPEST and catalogue.spent < self.most_spent:
            # A goal that leads back to itself finds that it has no plan.
            self._plans[goal] = best = None
            for plan in filter(None, self._ways(y, do, given, depth + 1)):
                self._plans[goal] = best = plan if best is None or plan.size < best.size else best
                if best.size <= 2 or catalogue.spent > _COMPARED * catalogue.price:
                    break
        return self._plans.get(goal)

    def _ways(self, y: Mask, do: Mask, given: Mask, depth: int) -> Iterator[Plan | None]:
        """Plans for the term, the likeliest to be short first."""
        catalogue = self.catalogue
        adjusted = []
        for source in catalogue.sources:
            for outcomes in self._last_outcomes(source, y, do, given):
                if upper := self._adjusted(source, outcomes, (y, do, given)):
                    adjusted.append(upper)
                    lower = catalogue.read(upper.given & ~given, do, given)
                    yield lower and total_probability(y, upper, lower)
        yield self._by_blocks(y, do, given, depth)
        needed = catalogue.needed(y, do, given)
        upstream_of_needed = upstream(self.graph.lineage, given & needed)
        yield self._recast(y, (do, given), (do & (needed | upstream_of_needed), given & needed), depth)
        for upper in adjusted:
            lower = self.solve(upper.given & ~given, do, given, depth)
            yield lower and total_probability(y, upper, lower)
        conditions = given & self.graph.measured
        if conditions and (joint := self.solve(y | conditions, do, given & ~conditions, depth)):
            yield joint.over(self._marginal(joint, conditions, depth))
        for source in catalogue.sources:
            if source.measured & (y | do | given) and not y & source.forced:
                conditions = (do | given) & needed & ~source.forced | source.strata & ~y
                yield self._recast(y, (do, given), (source.forced, conditions), depth)

    def _recast(self, y: Mask, form: tuple[Mask, Mask], other: tuple[Mask, Mask], depth: int) -> Plan | None:
        """The term's plan by way of other interventions and conditions, if those leave its value the same."""
        bridge = self.catalogue.bridge
        if other == form or not bridge(Plan(Move.READ, y, *other), *form):
            return None
        plan = self.solve(y, *other, depth)
        return plan and bridge(plan, *form)

    def _marginal(self, joint: Plan, y: Mask, depth: int) -> Plan:
        own = self.solve(y, joint.do, joint.given, depth)
        return own if own is not None and own.size <= joint.size else joint.marginal(y)

    def _by_blocks(self, y: Mask, do: Mask, given: Mask, depth: int) -> Plan | None:
        population = given & self.graph.marked["transport"]
        if (y | do | given) & ~self.graph.measured & ~population:
            return None
        kept = inseparable(self.graph, y, do, given & ~population)
        plan = self.blocks.effect(
            y | kept, do | given & ~population & ~kept, population, partial(self.solve, depth=depth)
        )
        if plan is None:
            return None
        return (plan.over(self._marginal(plan, kept, depth)) if kept else plan).by_rule(Rule.TWO, do, given)

    def _last_outcomes(self, source: Source, y: Mask, do: Mask, given: Mask) -> list[Mask]:
        """The outcomes that the source may give conditionally on the others: all that it has, or the latest ones."""
        measured = y & source.measured
        later = measured & ~upstream(self.graph.lineage, y & ~measured | source.strata)
        latest = later & ~upstream(self.graph.lineage, do | given)
        choices = (measured, later, latest, later and last(later))
        return [outcomes for outcomes in dict.fromkeys(choices) if outcomes]

    def _adjusted(self, source: Source, outcomes: Mask, goal: Goal) -> Plan | None:
        """Some of the goal's outcomes, given the others and covariates from the source, as one term of a source."""
        catalogue, graph, (y, do, given) = self.catalogue, self.graph, goal
        if catalogue.spent >= self.most_spent:
            return None
        conditions = given | y & ~outcomes
        covariates = source.named & graph.measured & upstream(graph.lineage, y | do | given | source.strata)
        covariates &= ~(y | do | given)
        covariates &= catalogue.needed(outcomes, do, conditions | covariates)
        plan = catalogue.read(outcomes, do, conditions | covariates)
        for position in members(covariates) if plan and covariates.bit_count() <= _MOST_MINIMISED else ():
            if shorter := catalogue.read(outcomes, do, conditions | covariates & ~(1 << position)):
                plan, covariates = shorter, covariates & ~(1 << position)
        return plan
