"""Joint distributions that terms can be read from: a source, or a c-factor got from one.

Q[T] = P(t|do(v\\t)) is the c-factor of the nodes T. If T is a union of districts of an ancestral set, Q[T] is a
product of conditionals of the joint, and is itself a joint that further c-factors can be got from.
"""

from __future__ import annotations

from docalc import limits
from docalc.calculus.steps import Rule
from docalc.graph.graph import Graph
from docalc.graph.masks import Mask, neighbours, upstream
from docalc.graph.separation import nearest_separator, reach, separated
from docalc.solve.identification.plan import Move, Plan, chained

# Deeper than this, a c-factor is written out once and shared, which keeps the formula's size polynomial.
_DEEPEST_TAILORED = 2
# Later factors of a product take the conditions nearest to them, which costs no walk through the whole graph.
_MOST_MINIMISED = 8


class Joint:
    """A source: the distribution of `nodes` under do(`forced`)."""

    depth = 0

    def __init__(self, graph: Graph, nodes: Mask, forced: Mask = 0) -> None:
        self.graph, self.nodes, self.forced = graph, nodes, forced

    def read(self, y: Mask, given: Mask) -> Plan:
        """P(y|do(forced),given)."""
        return Plan(Move.READ, y, self.forced, given)

    def needed(self, y: Mask, given: Mask) -> Mask:
        """The conditions that rule 1 cannot drop."""
        within = upstream(self.graph.lineage, y | given)
        return given & reach(self.graph, y, given | self.forced, cut_in=self.forced, within=within)

    def observe(self, y: Mask, x: Mask, given: Mask, *, prune: bool = True) -> Plan:
        """P(y|do(forced,x),given), where rule 2 makes x a condition."""
        conditions = x | given
        plan = self.read(y, self.needed(y, conditions) if prune and conditions else conditions)
        return plan.by_rule(Rule.ONE, self.forced, conditions).by_rule(Rule.TWO, self.forced | x, given)

    def effective(self, y: Mask, do: Mask) -> Mask:
        """The interventions beside `forced` that reach y. Rule 3 drops the others."""
        x = do & ~self.forced & upstream(self.graph.lineage, y)
        if x & (x - 1) or (x and self.forced):
            return x & neighbours(self.graph.parents, self.graph.ancestors(y, ~(do | self.forced)))
        return x

    def blocker(self, y: Mask, x: Mask, allowed: Mask, given: Mask) -> Mask | None:
        """A minimal set of allowed nodes that, with `given`, blocks the back doors from x to y."""
        graph, forced = self.graph, self.forced
        near_x = nearest_separator(graph, x, y, allowed, given | forced, cut_in=forced, cut_out=x)
        if near_x is None or not near_x & (near_x - 1) or not near_x & ~neighbours(graph.parents, y):
            return near_x
        near_y = nearest_separator(graph, y, x, allowed, given | forced, cut_in=forced, cut_out=x)
        return near_y if near_y is not None and near_y.bit_count() <= near_x.bit_count() else near_x

    def adjust(self, y: Mask, x: Mask, given: Mask) -> Plan | None:
        """P(y|do(forced,x),given) by rule 2, or by adjustment for what x does not affect, if either applies.

        Whenever an adjustment set exists, so does one without descendants of x, so none is missed.
        """
        if not x:
            return self.observe(y, 0, given)
        graph, forced, do = self.graph, self.forced, self.forced | x
        affected = graph.descendants(x, ~forced)
        later, earlier = y & affected, y & ~affected
        if earlier and separated(graph, y, x, given | forced, cut_in=forced, cut_out=x):
            return self.observe(y, x, given)
        covariates = self.blocker(later, x, self.nodes & ~affected, given | earlier) if later else None
        if covariates is None:
            return None
        strata = earlier | covariates
        before, after = given & ~affected, given & affected
        if strata and after and not separated(graph, strata, after, before | do, cut_in=do):
            return None
        outcome = self.observe(later, x, given | strata, prune=bool(given | earlier))
        if not strata:
            return outcome
        weight = self.observe(strata, 0, before).from_do(do).by_rule(Rule.ONE, do, given)
        return Plan(Move.CHAIN, later | strata, do, given, (outcome, weight)).marginal(y)


class Factor(Joint):
    """The c-factor of `nodes`, which are whole districts of a set that is ancestral in the `outer` joint."""

    def __init__(self, outer: Joint, nodes: Mask) -> None:
        self.outside = neighbours(outer.graph.parents, nodes) & outer.nodes & ~nodes
        super().__init__(outer.graph, nodes, outer.forced | self.outside)
        self.outer, self.depth = outer, outer.depth + 1
        self._plans: dict[tuple[Mask, Mask], Plan] = {}
        self._whole = self._product(nodes) if self.depth > _DEEPEST_TAILORED else None

    def read(self, y: Mask, given: Mask) -> Plan:
        if (y, given) not in self._plans:
            self._plans[y, given] = self._derive(y, given)
        return self._plans[y, given]

    def _derive(self, y: Mask, given: Mask) -> Plan:
        if self._whole is None:
            direct = self.outer.adjust(y, self.outer.effective(y | given, self.forced), given)
            if direct is not None:
                return direct.from_do(self.forced)
        if given:
            return self.read(y | given, 0).over(self.read(given, 0))
        return self._product(y) if self._whole is None else self._whole.marginal(y)

    def _product(self, y: Mask) -> Plan:
        """The marginal of y by the chain rule, with one factor for each stretch between two interventions.

        From the last stretch back, each factor keeps only the nodes that y or a later factor needs.
        """
        stretches: list[tuple[Mask, Mask]] = []
        wanted, conditions = y, 0
        while wanted:
            x, earlier, blockers = self._last_stretch(wanted, minimise=len(stretches) < _MOST_MINIMISED)
            stretches.append((wanted & ~earlier, x))
            wanted, conditions = wanted & earlier | blockers, conditions + blockers.bit_count()
            limits.FORMULA.check(conditions)
        factors, before = [], 0
        for stretch, x in reversed(stretches):
            factors.append(self.outer.observe(stretch, x, before).from_do(self.forced))
            before |= stretch
        return chained(factors[::-1]).marginal(y)

    def _last_stretch(self, wanted: Mask, *, minimise: bool) -> tuple[Mask, Mask, Mask]:
        """The interventions upstream of `wanted`, the nodes before those, and which of them the rest needs."""
        outer, graph = self.outer, self.graph
        every = self.outside & graph.ancestors(wanted, ~outer.forced)
        earlier = graph.ancestors(every, ~outer.forced) & self.nodes
        if not earlier:
            return every, 0, 0
        blockers = outer.blocker(wanted & ~earlier, every, earlier, wanted & earlier) if minimise else None
        return (
            every,
            earlier,
            earlier & outer.needed(wanted & ~earlier, every | earlier) if blockers is None else blockers,
        )
