"""One term of the do-calculus, from whatever sources there are."""

from __future__ import annotations

from functools import cached_property
from math import inf
from typing import Final, Literal, TypeAlias

from docalc.calculus.steps import Rule
from docalc.errors import QueryError
from docalc.graph.graph import Graph
from docalc.graph.masks import Mask, neighbours
from docalc.graph.separation import reach
from docalc.language.sources import observational, provider, roles
from docalc.language.tree import Term
from docalc.solve.identification.engine import Stuck, as_ratio, derive, inseparable
from docalc.solve.identification.fusion import Study, fuse, hedge
from docalc.solve.identification.joints import Joint
from docalc.solve.identification.plan import Move, Plan
from docalc.solve.identification.witnesses import Undecided, Unmeasured, Witness

Given: TypeAlias = tuple[Term, ...] | Literal["experiments"] | None
DEFAULT_BUDGET: Final = 100_000


class Sources:
    """What the formula may use: the observed joint (None), every experiment, or the listed terms."""

    def __init__(self, graph: Graph, given: Given, budget: int = DEFAULT_BUDGET) -> None:
        if not (isinstance(budget, int | float) and 0 <= budget < inf):
            raise QueryError(f"The budget is a number of terms, such as {10 * DEFAULT_BUDGET}; got {budget!r}.")
        self.graph, self.given, self.budget = graph, given, int(budget)

    @cached_property
    def terms(self) -> tuple[Term, ...]:
        if self.given == "experiments":
            return ()
        return (observational(self.graph),) if self.given is None else self.given

    def provide(self, term: Term) -> bool:
        if isinstance(self.given, tuple):
            return provider(self.graph, self.given, term) is not None
        if not term.is_single_world or (term.do and self.given is None):
            return False
        y, do, given = roles(self.graph, term)
        return not ((y | do | given) & ~self.graph.measured or do & (y | given))

    def hidden_from(self, term: Term) -> Mask:
        """The nodes that no source shows, but for the observed ones to which the term gives a value."""
        graph = self.graph
        if not isinstance(self.given, tuple):
            return graph.marked["latent"] | graph.marked["selection"]
        shown = graph.mask(node for source in self.given for node, _ in source.assignments())
        named = graph.mask(node for node, _ in term.assignments()) & graph.measured
        return graph.all & ~(shown | named | graph.marked["transport"])

    def plan(self, term: Term, *, is_factor: bool) -> Plan | Witness:
        """The plan for a regular term that no source provides as it stands.

        If it `is_factor` of a counterfactual, a witness is conclusive only if it holds against the whole: partial
        sources may give a sum of several factors, though they do not give each.
        """
        graph = self.graph
        y, do, given = roles(graph, term)
        if not (y | do | given) & ~graph.measured & ~graph.marked["transport"]:
            return self._measured(y, do, given, is_factor)
        # Rules 1-3 may rid the term of its latent and selection nodes.
        population = given & graph.marked["transport"]
        idle = given & ~graph.measured & ~reach(graph, y, do | given, cut_in=do)
        conditions = given & ~idle & ~population
        kept = inseparable(graph, y, do, conditions)
        moved = do | conditions & ~kept
        inputs = moved & neighbours(graph.parents, graph.ancestors(y | kept, ~moved))
        hidden = (y | kept | inputs) & ~graph.measured
        if hidden & graph.marked["latent"] or (hidden and not isinstance(self.given, tuple)):
            return Unmeasured(graph.names(hidden))
        # No factor of a counterfactual has a selection node.
        plan = (self._search if hidden else self._measured)(y, inputs, kept | population, is_factor and not hidden)
        if not isinstance(plan, Plan):
            return plan
        plan = plan.by_rule(Rule.THREE, moved, plan.given).by_rule(Rule.TWO, do, conditions | population)
        return plan.by_rule(Rule.ONE, do, given)

    def _measured(self, y: Mask, do: Mask, given: Mask, is_factor: bool) -> Plan | Witness:
        graph = self.graph.visible
        population = given & graph.marked["transport"]
        if self.given is None and not population:
            plan = derive(Joint(graph, graph.measured), y, do, given)
            if not isinstance(plan, Stuck):
                return plan
            _, _, causes = as_ratio(graph, y, do, given)
            return hedge(graph, plan, causes)
        if self.given == "experiments":
            return self._from_experiments(y, do, given, population)
        studies = [Study.of(graph, source, graph.measured) for source in self.terms]
        found = fuse(graph, studies, y, do, given & ~population, population)
        whole = [study for study in studies if study.is_whole]
        if len(whole) < len(studies):
            # Selection tells nothing more than the whole joint does, unless it is itself a cause.
            if isinstance(found, Witness) and not neighbours(self.graph.children, self.graph.marked["selection"]):
                return found
            found = fuse(graph, whole, y, do, given & ~population, population)
            if isinstance(found, Witness):
                return self._search(y, do, given, is_factor)
        if isinstance(found, Witness) or len(studies) == 1 or found.size == 1:
            return found
        from docalc.solve.identification.search import shorten

        return shorten(self.graph, self.terms, found)

    def _from_experiments(self, y: Mask, do: Mask, given: Mask, population: Mask) -> Plan | Witness:
        graph = self.graph.visible
        _, _, causes = as_ratio(graph, y, do, given & ~population)
        if altered := causes & neighbours(graph.children, population):
            return Unmeasured(graph.names(population & neighbours(graph.parents, altered)))
        plan = Plan(Move.READ, y, do, given & ~population)
        return plan.by_rule(Rule.ONE, do, given)

    def _search(self, y: Mask, do: Mask, given: Mask, is_factor: bool) -> Plan | Witness:
        from docalc.solve.identification.search import search

        found = search(self.graph, self.terms, y, do, given, self.budget)
        if is_factor and isinstance(found, Witness) and found.conclusive:
            return Undecided(f"The sources do not give one of the terms that the query was split into. {found}")
        return found
