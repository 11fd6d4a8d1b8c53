"""The textbook name of a plan."""

from __future__ import annotations

from docalc.calculus.steps import Rule
from docalc.graph.graph import Graph
from docalc.solve.identification.plan import Move, Plan
from docalc.solve.identification.witnesses import braced


def _past_rules(plan: Plan) -> Plan:
    while isinstance(plan.move, Rule):
        plan = plan.parts[0]
    return plan


def method_of(graph: Graph, plan: Plan) -> str:
    core = _past_rules(plan)
    reads = [part for part in plan.bottom_up() if part.move is Move.READ]
    if any(read.do or read.given & ~graph.measured for read in reads):
        return "do-calculus on the sources"
    if core.move is Move.READ:
        return "no confounding" if core.given & plan.do else "no effect" if plan.do else "conditional independence"
    product = core.parts[0] if core.move is Move.MARGINAL else core
    summed = product.y & ~core.y
    if product.move is Move.CHAIN and product.size == len(product.parts) and product.do & ~plan.do == 0:
        outcome, weight = reads[0], reads[-1]
        is_adjustment = len(reads) == 2 and summed and plan.do & outcome.given and not weight.given & plan.do
        return f"back-door over {braced(graph.names(summed))}" if is_adjustment else "g-formula"
    if product.move is Move.SPLIT and [part.size for part in product.parts] == [1, 2]:
        front, rest = product.parts
        if _past_rules(rest).move is Move.MARGINAL and _past_rules(rest).parts[0].y & plan.do and not front.y & plan.y:
            covariates = f", given {braced(graph.names(summed & ~front.y))}" if summed & ~front.y else ""
            return f"front-door through {braced(graph.names(front.y))}{covariates}"
    return "c-factors"
