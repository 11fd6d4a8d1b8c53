"""The checker. It tests side conditions and never searches.

"Valid" means true in every finite structural model of the graph with independent errors and P(v) > 0.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from itertools import combinations
from typing import NamedTuple

from docalc.calculus import algebra, counterfactual, probability
from docalc.calculus.rules import DO_RULES, do_calculus
from docalc.calculus.steps import Refusal, Rule, Site, Step
from docalc.graph.graph import Graph
from docalc.graph.separation import Separation
from docalc.graph.variables import Event, Symbol, Value
from docalc.language.claims import Claim, Independence, Monotone
from docalc.language.tree import Expr, Term, term


class Verdict(NamedTuple):
    """The kernel's word on a step: the separation that it rests on or fails by, and the terms taken to be positive.

    `shaped` tells a step that has its rule's form, and fails a side condition, from one of another form.
    """

    step: Step
    holds: bool
    shaped: bool = True
    reason: str = ""
    separation: Separation | None = None
    provisos: tuple[Term, ...] = ()


def _instance(site: Site, free: frozenset[Symbol]) -> dict[Symbol, Value]:
    """The step's values for the free symbols of a lemma or assumption, whose distinct symbols must stay distinct."""
    values = {symbol: symbol for symbol in free} | dict(site.step.values)
    by_node: dict[str, list[Value]] = {}
    for symbol in sorted(free):
        value = values[symbol]
        if not site.is_value_of(symbol.node, value):
            raise Refusal(f"{value} is no value of {symbol.node}")
        by_node.setdefault(symbol.node, []).append(value)
    for node, images in by_node.items():
        if not all(site.differ(a, b) for a, b in combinations(images, 2)):
            raise Refusal(f"it needs values of {node} that are known to differ")
    return values


def _lemma(site: Site, left: Expr, right: Expr) -> bool:
    if site.step.source not in site.lemmas:
        raise Refusal(f"no lemma {site.step.source} is proved before it")
    start, end = site.lemmas[str(site.step.source)]
    values = _instance(site, start.free | end.free)
    return start.substitute(values) == left and end.substitute(values) == right


def _assumption(site: Site, left: Expr, right: Expr) -> bool:
    claim = site.step.source
    if not isinstance(claim, Independence | Monotone) or claim not in site.assumptions:
        raise Refusal(f"{claim} is not assumed")
    if isinstance(claim, Monotone):
        return counterfactual.assumed_monotone(site, claim, left, right)
    return counterfactual.assumed_independence(site, claim.substitute(_instance(site, claim.free)), left, right)


_CHECKS: dict[Rule, Callable[[Site, Expr, Expr], bool]] = {
    **dict.fromkeys(DO_RULES, do_calculus),
    Rule.MARGINALISING: probability.marginalising,
    Rule.CHAIN: probability.chain_rule,
    Rule.CONDITIONING: probability.conditioning,
    Rule.DOMAIN: probability.domain,
    Rule.ALGEBRA: algebra.algebra,
    Rule.CANCELLING: algebra.cancelling,
    Rule.DEFINITION: algebra.definition,
    Rule.LEMMA: _lemma,
    Rule.ASSUMPTION: _assumption,
    Rule.CONSISTENCY: counterfactual.same_units,
    Rule.EXCLUSION: counterfactual.same_units,
    Rule.INDEPENDENCE: counterfactual.independence,
}


def _require_transport_as_condition(graph: Graph, step: Step) -> None:
    """A transport node is no random variable: it is 1 where a term has it as a condition, and 0 elsewhere."""
    switches = {Event(node, "1") for node in graph.names(graph.marked["transport"])}
    for node in (*step.left.walk(), *step.right.walk()) if switches else ():
        if isinstance(node, Term):
            rest = term(
                node.outcomes, (e for e in node.given if e._replace(world=frozenset()) not in switches), node.do
            )
            if graph.mask(name for name, _ in rest.assignments()) & graph.marked["transport"]:
                raise Refusal(f"{node} has a transport node elsewhere than among its conditions")


def check(
    graph: Graph, step: Step, assumptions: Iterable[Claim] = (), lemmas: dict[str, tuple[Expr, Expr]] | None = None
) -> Verdict:
    """Whether the step is an instance of its rule. `lemmas` has the two ends of each chain proved so far."""
    refusal = None
    for left, right in ((step.left, step.right), (step.right, step.left)):
        site = Site(graph, step, tuple(assumptions), lemmas or {})
        try:
            _require_transport_as_condition(graph, step)
            if _CHECKS[step.rule](site, left, right):
                return Verdict(step, True, separation=site.separation, provisos=tuple(site.provisos))
        except Refusal as refused:
            refusal = refusal or refused
    if refusal:
        return Verdict(step, False, reason=str(refusal), separation=refusal.separation)
    return Verdict(step, False, shaped=False, reason=f"it does not have the form of {step.rule}")


def replay(
    graph: Graph,
    start: Expr,
    steps: Iterable[Step],
    assumptions: tuple[Claim, ...] = (),
    lemmas: dict[str, tuple[Expr, Expr]] | None = None,
) -> list[Verdict]:
    """A verdict on each step of a chain, in which each must begin at the line where the one before it ended."""
    verdicts, line, free = [], start, start.free if graph.domains else frozenset()
    for step in steps:
        begins_there, line = step.before == line, step.after
        free |= line.free if graph.domains else frozenset()
        if not begins_there:
            verdicts.append(Verdict(step, False, shaped=False, reason="it does not begin at the line before it"))
        elif graph.crowded(free):
            reason = f"the chain has more free symbols of {graph.crowded(free)} than it has values"
            verdicts.append(Verdict(step, False, reason=reason))
        else:
            verdicts.append(check(graph, step, assumptions, lemmas))
    return verdicts
