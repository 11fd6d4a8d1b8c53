"""From the query back to the sources, by a few moves that each take many rules at once."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from docalc.calculus.steps import Rule
from docalc.graph.masks import Mask, last, members, upstream
from docalc.solve.identification.engine import inseparable
from docalc.solve.identification.plan import Plan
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
        needed = self.catalogue.needed(y, do, given)
        if (do | given) & ~needed and (plain := self.solve(y, do & needed, given & needed, depth)):
            yield self.catalogue.bridge(plain, do, given)
        yield self._by_blocks(y, do, given, depth)
        for source in self.catalogue.sources:
            for outcomes in self._peelable(source, y, do, given):
                yield self._by_adjusting(source, outcomes, (y, do, given), depth)
        conditions = given & self.graph.measured
        if conditions and (joint := self.solve(y | conditions, do, given & ~conditions, depth)):
            yield joint.over(self._marginal(joint, conditions, depth))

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

    def _peelable(self, source: Source, y: Mask, do: Mask, given: Mask) -> list[Mask]:
        """The outcomes that the source may give conditionally on the others: all that it has, or the latest ones."""
        measured = y & source.measured
        later = measured & ~upstream(self.graph.lineage, y & ~measured | source.strata)
        latest = later & ~upstream(self.graph.lineage, do | given)
        choices = (measured, later, latest, later and last(later))
        return [outcomes for outcomes in dict.fromkeys(choices) if outcomes]

    def _by_adjusting(self, source: Source, outcomes: Mask, goal: Goal, depth: int) -> Plan | None:
        """sum_z P(outcomes|rest,z) P(rest,z), with covariates z that let a source give the first factor."""
        catalogue, graph, (y, do, given) = self.catalogue, self.graph, goal
        if catalogue.spent >= self.most_spent:
            return None
        rest, before = y & ~outcomes, upstream(graph.lineage, y | do | given | source.strata)
        covariates = source.named & graph.measured & before & ~(y | do | given)
        covariates &= catalogue.needed(outcomes, do, given | rest | covariates)
        upper = catalogue.read(outcomes, do, given | rest | covariates)
        if upper is None:
            return None
        for position in members(covariates) if covariates.bit_count() <= _MOST_MINIMISED else ():
            fewer = covariates & ~(1 << position)
            if shorter := catalogue.read(outcomes, do, given | rest | fewer):
                upper, covariates = shorter, fewer
        lower = self.solve(rest | covariates, do, given, depth)
        return lower and total_probability(y, upper, lower)
