"""The one identification engine: split a term into c-factors, get each from a joint, multiply.

It is complete. Each district of the outcome's ancestors must be identified on its own, and descending through
ancestral sets and their districts either reaches it or stops at a hedge. What makes the formulas short is that
districts stay together wherever one rule or one adjustment serves them all.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from docalc.calculus.steps import Rule
from docalc.graph.graph import Graph
from docalc.graph.masks import Mask, neighbours
from docalc.graph.separation import reach
from docalc.solve.identification.joints import Factor, Joint
from docalc.solve.identification.plan import Move, Plan, chained

# Splits nest no deeper than this; then every district that needs it is split off at once.
_DEEPEST_SPLIT = 6
# A formula of this many terms is taken without a look at other ways to it.
_SHORT_ENOUGH = 4


class Stuck(NamedTuple):
    """A district that a joint does not give: it lies in `hull`, a larger district of nothing but its ancestors."""

    district: Mask
    hull: Mask


def derive(joint: Joint, y: Mask, do: Mask, given: Mask) -> Plan | Stuck:
    """A plan for P(y|do(do),given) from the joint, whose own interventions must be among `do` or without effect."""
    plan = joint.adjust(y, joint.effective(y | given, do), given)
    if plan is not None:
        return plan.from_do(do)
    if not given:
        return _Search().unadjusted(joint, y, do, 0)
    kept = inseparable(joint.graph, y, do, given)
    if kept != given:
        moved = derive(joint, y, do | given & ~kept, kept)
        return moved if isinstance(moved, Stuck) else moved.by_rule(Rule.TWO, do, given)
    above = derive(joint, y | given, do, 0)
    if isinstance(above, Stuck):
        return above
    if (plan := conditioned(joint.graph, above, given)) is not None:
        return plan
    below = derive(joint, given, do, 0)
    if isinstance(below, Stuck):
        return below
    unaffected = given & ~joint.graph.descendants(do)
    if unaffected and unaffected != given:
        shorter_above, shorter_below = (conditioned(joint.graph, plan, unaffected) for plan in (above, below))
        if shorter_above and shorter_below:
            return shorter_above.over(shorter_below)
    return above.over(below)


def conditioned(graph: Graph, plan: Plan, w: Mask) -> Plan | None:
    """The plan with the outcomes w as conditions, if they come first in it: then their own factors just drop out."""
    if not w:
        return plan
    if plan.move is Move.RATIO or (plan.move is Move.SPLIT and graph.descendants(plan.y & ~w, ~plan.do) & w):
        return None
    remaining = [part for part in plan.parts if part.y & ~w]
    if plan.move is Move.CHAIN and w & ~(remaining[-1].y | remaining[-1].given):
        return None
    parts = [part for original in remaining if (part := conditioned(graph, original, original.y & w))]
    if len(parts) < len(remaining):
        return None
    return (
        chained(parts)
        if plan.move is Move.CHAIN
        else Plan(plan.move, plan.y & ~w, plan.do, plan.given | w, tuple(parts))
    )


def inseparable(graph: Graph, y: Mask, do: Mask, given: Mask) -> Mask:
    """The conditions that rule 2 cannot turn into interventions. With only those, the term is a ratio of effects."""
    within = graph.ancestors(y | given, ~do)
    return given & reach(graph, y, 0, cut_out=given, within=within, ancestral=True)


def relevant(graph: Graph, y: Mask, do: Mask) -> Mask:
    """The nodes whose mechanisms decide y under the interventions."""
    return graph.ancestors(y, ~do & graph.measured)


def as_ratio(graph: Graph, y: Mask, do: Mask, given: Mask) -> tuple[Mask, Mask, Mask]:
    """Once rule 2 has moved what it can: the interventions, the conditions that are left, and the relevant nodes."""
    kept = inseparable(graph, y, do, given)
    moved = do | given & ~kept
    return moved, kept, relevant(graph, y | kept, moved)


def split(graph: Graph, y: Mask, groups: list[Mask]) -> list[tuple[Mask, Mask]]:
    """For groups of whole districts of the relevant nodes: what each must show of itself, and its inputs."""
    inputs = [neighbours(graph.parents, group) & ~group & graph.measured for group in groups]
    shown = y
    for mask in inputs:
        shown |= mask
    return [(shown & group, mask) for group, mask in zip(groups, inputs, strict=True)]


def multiplied(y: Mask, do: Mask, parts: list[Plan]) -> Plan:
    """P(y|do(do)) from the plans for the terms of a `split`."""
    shown = 0
    for part in parts:
        shown |= part.y
    return Plan(Move.SPLIT, shown, do, parts[0].given, tuple(parts)).marginal(y)


def descend(graph: Graph, district: Mask, nodes: Mask) -> Mask:
    """The smallest c-factor around the district that a joint of `nodes` gives: the district, or its hull."""
    while (smaller := graph.district(district, graph.ancestors(district, nodes))) != nodes:
        nodes = smaller
    return nodes


class _Search:
    """One query's way down, with a small allowance for comparing ways."""

    def __init__(self) -> None:
        self.comparisons = 6

    def effect(self, joint: Joint, y: Mask, do: Mask, depth: int) -> Plan | Stuck:
        plan = joint.adjust(y, joint.effective(y, do), 0)
        return self.unadjusted(joint, y, do, depth) if plan is None else plan.from_do(do)

    def unadjusted(self, joint: Joint, y: Mask, do: Mask, depth: int) -> Plan | Stuck:
        """P(y|do(do)), for which no adjustment set exists in the joint."""
        graph = joint.graph
        causes = relevant(graph, y, do | joint.forced)
        x = joint.effective(y, do)
        is_one_district = graph.district(causes & -causes, causes) == causes
        while True:
            upstream = graph.ancestors(y, joint.nodes)
            hull = graph.district(causes, upstream)
            if hull & x and not is_one_district:
                return self.compare(joint, y, do, depth, causes, hull, upstream)
            if hull == upstream:
                return Stuck(causes, hull)
            joint = Factor(joint, hull)
            x &= hull
            if (plan := joint.adjust(y, x, 0)) is not None:
                return plan.from_do(do)

    def compare(
        self, joint: Joint, y: Mask, do: Mask, depth: int, causes: Mask, hull: Mask, upstream: Mask
    ) -> Plan | Stuck:
        """The shortest of a few ways to a term whose treatments are confounded with some of its districts."""
        x = joint.effective(y, do)
        best: Plan | None = None
        for groups in _groupings(joint.graph, y, x & hull, causes, upstream, depth):
            parts = []
            for shown, inputs in split(joint.graph, y, groups):
                part = self.effect(joint, shown, inputs, depth + 1)
                if isinstance(part, Stuck):
                    return part
                parts.append(part)
            plan = multiplied(y, x | joint.forced, parts).from_do(do)
            best = plan if best is None or plan.size < best.size else best
            self.comparisons -= 1
            if best.size <= _SHORT_ENOUGH or self.comparisons <= 0:
                return best
        assert best is not None
        if hull != upstream:
            inner = self.effect(Factor(joint, hull), y, do, depth + 1)
            best = inner if isinstance(inner, Plan) and inner.size < best.size else best
        return best


def _groupings(
    graph: Graph, y: Mask, confounded: Mask, causes: Mask, upstream: Mask, depth: int
) -> Iterator[list[Mask]]:
    """Ways to part the districts of `causes`, the likeliest to be short first."""
    tainted = graph.district(confounded, upstream)
    front = graph.district(neighbours(graph.children, confounded) & causes, causes)
    if front != causes and depth < _DEEPEST_SPLIT:
        # As in the front-door formula: the treatment's children, with the causes that serve only them, and the rest.
        rest = grown = (y | tainted | graph.ancestors(confounded)) & causes & ~front
        while grown:
            grown = graph.district(graph.ancestors(grown, causes & ~front), causes) & ~rest
            rest |= grown
        if rest:
            yield [causes & ~rest, rest]
        if rest != causes & ~front:
            yield [front, causes & ~front]
    clean = causes & ~tainted
    yield ([clean] if clean else []) + graph.districts(causes & tainted)
