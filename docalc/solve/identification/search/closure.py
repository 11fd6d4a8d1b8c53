"""Every term that follows from the sources by rules 1-3, marginalising, conditioning and the chain rule.

Terms are derived in the order of their formulas' sizes. A rule moves one atom at a time: a single node, which loses
nothing, or a set of nodes that are treated as one, which can miss a formula but never gives a wrong one.
"""

from __future__ import annotations

from collections import defaultdict
from heapq import heappop, heappush
from typing import NamedTuple

from docalc.calculus.steps import Rule
from docalc.graph.masks import Mask, neighbours, upstream
from docalc.graph.separation import Frontier, reach, separated
from docalc.solve.identification.plan import Move, Plan
from docalc.solve.identification.search.catalogue import Catalogue, Goal, total_probability


class Origin(NamedTuple):
    """How a term was derived. The move is None for rules 1-3."""

    size: int
    move: Move | None
    first: Goal
    second: Goal


class Closure:
    """One search for a goal, which is made of whole atoms, as the sources are."""

    def __init__(self, catalogue: Catalogue, goal: Goal, atoms: list[Mask]) -> None:
        self.catalogue, self.graph, self.goal, self.atoms = catalogue, catalogue.graph, goal, atoms
        self.known: dict[Goal, Origin] = {}
        self.pending: list[tuple[int, int, Goal]] = []
        self._settable = self.graph.measured | goal[1]
        self._by_conditions: defaultdict[tuple[Mask, Mask], list[tuple[Goal, int]]] = defaultdict(list)
        self._by_nodes: defaultdict[tuple[Mask, Mask], list[tuple[Goal, int]]] = defaultdict(list)
        self._plans: dict[tuple[Goal, Mask], Plan] = {}
        nodes = sum(atoms)
        for _, measured, forced, strata in catalogue.sources:
            if measured & nodes:
                term = measured & nodes, forced & nodes, strata
                self._offer(term, 1, Move.READ, term, term)

    def run(self, most_terms: int, *, shorter_than: float) -> Plan | None:
        """The goal's plan, or None. If nothing is `pending` then, no further term can be derived."""
        known, pending = self.known, self.pending
        while pending and len(known) < most_terms and pending[0][0] < shorter_than and pending[0][2] != self.goal:
            size, _, term = heappop(pending)
            if size == known[term].size:
                self._apply_rules(term, size)
                self._divide(term, size)
                self._multiply(term, size)
        self.catalogue.spent += len(known) * self.catalogue.price
        return self._plan(self.goal, self.goal[0]) if self.goal in known else None

    def _offer(self, term: Goal, size: int, move: Move | None, first: Goal, second: Goal) -> None:
        origin = self.known.get(term)
        if origin is None or size < origin[0]:
            self.known[term] = Origin(size, move, first, second)
            y, do, given = self.goal
            distance = (term[0] ^ y).bit_count() + (term[1] ^ do).bit_count() + (term[2] ^ given).bit_count()
            heappush(self.pending, (size, distance, term))

    def _apply_rules(self, term: Goal, size: int) -> None:
        """One walk from the outcomes settles nearly every rule for every atom."""
        graph, (y, do, given) = self.graph, term
        trail: list[Frontier] = []
        reached = reach(graph, y, do | given, cut_in=do, trail=trail)
        by_arrowhead = 0
        for _, heads in trail:
            by_arrowhead |= heads
        causes = upstream(graph.lineage, y | given)
        if causes & do:
            causes = graph.ancestors(y | given, ~do)
            causes |= neighbours(graph.parents, causes)
        for atom in self.atoms:
            if atom & y:
                continue
            if not atom & (reached | do):
                self._offer((y, do, given ^ atom), size, None, term, term)
            if atom & self._settable:
                if not atom & causes:
                    self._offer((y, do ^ atom, given), size, None, term, term)
                exchanged = y, do ^ atom, given ^ atom
                if (atom & given and not atom & by_arrowhead) or (
                    atom & do
                    and self.known.get(exchanged, (size + 1,))[0] > size
                    and separated(graph, y, atom, (do | given) ^ atom, cut_in=do ^ atom, cut_out=atom)
                ):
                    self._offer(exchanged, size, None, term, term)

    def _divide(self, term: Goal, size: int) -> None:
        """Sum an atom out, or condition on it. What is left of one term of a source is still one term."""
        y, do, given = term
        origin = self.known[term]
        joint = origin.first if origin.move is Move.RATIO else term
        for atom in self.atoms:
            if atom & y and atom != y:
                self._offer((y ^ atom, do, given), size, Move.MARGINAL, term, term)
                marginal = (given | atom) & ~joint[2], do, joint[2]
                below = marginal if size > 1 and marginal in self.known else joint
                total = 1 if size == 1 else self.known[joint].size + self.known[below].size
                self._offer((y ^ atom, do, given | atom), max(size, total), Move.RATIO, joint, below)

    def _multiply(self, term: Goal, size: int) -> None:
        y, do, given = term
        for upper, other in self._by_conditions.get((do, y | given), ()):
            self._offer((upper[0] | y, do, given), size + other, Move.CHAIN, upper, term)
        for lower, other in self._by_nodes.get((do, given), ()):
            self._offer((y | lower[0], do, lower[2]), size + other, Move.CHAIN, term, lower)
        self._by_conditions[do, given].append((term, size))
        self._by_nodes[do, y | given].append((term, size))

    def _plan(self, term: Goal, y: Mask) -> Plan:
        """The plan for the term's marginal on y, without the nodes of an atom that it does not need."""
        if (term, y) not in self._plans:
            self._plans[term, y] = self.catalogue.read(y, term[1], term[2]) or self._retrace(term, y)
        return self._plans[term, y]

    def _retrace(self, term: Goal, y: Mask) -> Plan:
        (_, do, given), (_, move, first, second) = term, self.known[term]
        if move is Move.MARGINAL:
            return self._plan(first, y)
        if move is Move.RATIO:
            conditions = given & ~first[2] & self.catalogue.needed(y, do, given)
            joint = self._plan(first, y | conditions)
            return (joint.over(self._plan(second, conditions)) if conditions else joint).by_rule(Rule.ONE, do, given)
        if move is Move.CHAIN:
            return self._product(first, second, y)
        start = first
        while self.known[start].move is None:
            start = self.known[start].first
        bridge = self.catalogue.bridge
        plan = bridge(self._plan(start, y), do, given) or bridge(self._plan(first, y), do, given)
        assert plan is not None
        return plan

    def _product(self, upper: Goal, lower: Goal, y: Mask) -> Plan:
        (outcomes, do, conditions), (covariates, _, given) = upper, lower
        if not y & outcomes:
            return self._plan(lower, y)
        covariates &= y | self.catalogue.needed(y & outcomes, do, conditions)
        factor = self.catalogue.read(y & outcomes, do, given | covariates) or self.catalogue.bridge(
            self._plan(upper, y & outcomes), do, given | covariates
        )
        assert factor is not None
        return total_probability(y, factor, self._plan(lower, covariates)) if covariates else factor
