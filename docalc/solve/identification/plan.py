"""A plan says how one term of the do-calculus comes from others, down to those that a source provides."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from enum import Enum, auto

from docalc.calculus.steps import Rule
from docalc.graph.masks import Mask


class Move(Enum):
    """The moves beside rules 1-3."""

    READ = auto()  # a source provides the term
    MARGINAL = auto()  # a sum of the part, which has more outcomes
    CHAIN = auto()  # a product, each part conditioned on the outcomes of those after it
    RATIO = auto()  # a joint over a marginal
    SPLIT = auto()  # a product of c-factors: each part has whole districts, and sets their parents


class Plan:
    """P(y|do(do),given), by `move` from `parts`. `size` counts its formula's terms. A part may be shared."""

    __slots__ = ("do", "given", "move", "parts", "size", "y")

    def __init__(self, move: Move | Rule, y: Mask, do: Mask, given: Mask, parts: tuple[Plan, ...] = ()) -> None:
        self.move, self.y, self.do, self.given, self.parts = move, y, do, given, parts
        self.size: int = 0 if parts else 1
        for part in parts:
            self.size += part.size

    def by_rule(self, rule: Rule, do: Mask, given: Mask) -> Plan:
        """The plan for the term with these interventions and conditions, which the rule turns into this one."""
        return self if do == self.do and given == self.given else Plan(rule, self.y, do, given, (self,))

    def from_do(self, do: Mask) -> Plan:
        """The same under other interventions, where those that differ are no ancestors of the term's nodes."""
        if do == self.do:
            return self
        plan = self
        while plan.move is Rule.THREE:
            plan = plan.parts[0]
        return plan.by_rule(Rule.THREE, do & plan.do, self.given).by_rule(Rule.THREE, do, self.given)

    def marginal(self, y: Mask) -> Plan:
        return self if y == self.y else Plan(Move.MARGINAL, y, self.do, self.given, (self,))

    def over(self, marginal: Plan) -> Plan:
        """This joint, conditioned on the outcomes of its marginal."""
        return Plan(Move.RATIO, self.y & ~marginal.y, self.do, self.given | marginal.y, (self, marginal))

    def bottom_up(self) -> Iterator[Plan]:
        """Each distinct plan below this one and then itself, parts first."""
        seen: set[Plan] = set()
        pending = [(self, False)]
        while pending:
            plan, ready = pending.pop()
            if ready:
                yield plan
            elif plan not in seen:
                seen.add(plan)
                pending += [(plan, True), *((part, False) for part in reversed(plan.parts))]

    def with_conditions(self, change: Callable[[Mask], Mask]) -> Plan:
        """The plan with the conditions of every term changed alike, as when all are in another population."""
        changed: dict[Plan, Plan] = {}
        for plan in self.bottom_up():
            changed[plan] = Plan(
                plan.move, plan.y, plan.do, change(plan.given), tuple(map(changed.__getitem__, plan.parts))
            )
        return changed[self]


def chained(parts: list[Plan]) -> Plan:
    """The joint of the parts' outcomes, where each part is conditioned on those after it."""
    y = 0
    for part in parts:
        y |= part.y
    return Plan(Move.CHAIN, y, parts[-1].do, parts[-1].given, tuple(parts)) if len(parts) > 1 else parts[0]
