"""Ways to lead from one side to the other, from a single rule to the normal form."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from docalc.calculus.rules import DO_RULES
from docalc.calculus.steps import HOLE, Rule
from docalc.graph.variables import Symbol, Value
from docalc.language.claims import Monotone
from docalc.language.tree import (
    Addition,
    Expr,
    Magnitude,
    Number,
    Product,
    Ratio,
    Term,
    Use,
    definitions_in,
)
from docalc.solve.chain import Chain
from docalc.solve.rewrite.assumed import under_assumptions
from docalc.solve.rewrite.bench import Bench, Instance, everywhere, first, in_parts, inside, linked, same, unfolded
from docalc.solve.rewrite.flat import cancel, joint_form, settled, sum_out
from docalc.solve.rewrite.normal import identified, normal_form, written_out
from docalc.solve.rewrite.shorten import reductions, trimmed
from docalc.solve.rewrite.terms import (
    INDEPENDENT,
    SAME_UNITS,
    decided,
    expansion,
    independent_factors,
    unnesting,
)
from docalc.solve.rewrite.values import (
    Normalise,
    Values,
    by_treatment,
    over_common_denominator,
    positive_divisors,
    spelled_out,
    values_to_spell,
    without_last_values,
)
from docalc.solve.verify.matching import Matcher, Tactic, divides_by_addition

_LAWS = (Rule.MARGINALISING, Rule.CHAIN, Rule.CONDITIONING, Rule.CANCELLING, Rule.DEFINITION)


def one_rule(bench: Bench, left: Expr, right: Expr) -> Chain | None:
    if isinstance(left, Term) and isinstance(right, Term):
        return bench.any_step((*DO_RULES, *SAME_UNITS, *INDEPENDENT), left, right)
    return bench.any_step((*_LAWS, *SAME_UNITS, Rule.ASSUMPTION), left, right)


def by_algebra(bench: Bench, left: Expr, right: Expr) -> Chain | None:
    if not has_arithmetic(left, right) and _outlines(left) != _outlines(right):
        return None
    return Chain(left) if same(left, right) else bench.step(Rule.ALGEBRA, left, right)


def _outlines(expr: Expr) -> Counter[tuple[int, int, frozenset[str]]]:
    """A rough count of the terms, which algebra on one monomial cannot change."""
    terms = (node for node in expr.walk() if isinstance(node, Term))
    return Counter((len(t.given), len(t.do), frozenset(event.node for event in t.outcomes)) for t in terms)


def from_a_term(bench: Bench, left: Expr, right: Expr) -> Chain | None:
    """Derive one side from the other, which is a single term."""
    if not isinstance(left, Term):
        chain = from_a_term(bench, right, left) if isinstance(right, Term) else None
        return chain and chain.backwards()
    factors = [factor for factor in right.children if isinstance(factor, Term)]
    is_product = isinstance(right, Product) and len(factors) == len(right.factors)
    by_rule_one = all(part.is_regular for part in (left, *factors)) and Rule.ONE in bench.rules
    chain = independent_factors(bench, left, factors) if is_product and not by_rule_one else None
    return chain or expansion(bench, left, right) or unnesting(bench, left, right)


def meeting(normalise: Normalise, finish: Tactic, bench: Bench, left: Expr, right: Expr) -> Chain | None:
    """Bring both sides to one form, and `finish` from there."""
    down, up = normalise(bench, left), normalise(bench, right)
    middle = finish(bench, down.end, up.end)
    return middle and linked(left, [down, middle, up.backwards()], right)


def by_lemma(bench: Bench, left: Expr, right: Expr) -> Chain | None:
    """One instance of a lemma, or else one at each place where its first side stands."""
    for name, ends in bench.lemmas.items() if Rule.LEMMA in bench.rules else ():
        for here, there in ((left, right), (right, left)):
            chain = first(
                _bridged(bench, here, step, there)
                for values in _instances(bench, ends, here, there)
                if (step := _instance_of(name, ends, values))
                and bench.step(Rule.LEMMA, step.start, step.end, name, values)
            ) or _bridged(bench, here, _at_each_place(bench, here, name, there), there)
            if chain:
                return chain if here is left else chain.backwards()
    return None


def _bridged(bench: Bench, left: Expr, middle: Chain, right: Expr) -> Chain | None:
    if middle.steps and by_algebra(bench, left, middle.start) and by_algebra(bench, middle.end, right):
        return linked(left, [middle], right)
    return None


def _instance_of(name: str, ends: tuple[Expr, Expr], values: Instance) -> Chain:
    start, end = (side.substitute(dict(values)) for side in ends)
    return Chain(start).then(Rule.LEMMA, end, source=name, values=values)


def _instances(bench: Bench, ends: tuple[Expr, Expr], here: Expr, there: Expr) -> Iterator[Instance]:
    """Values for a lemma's free symbols. Where its first side is a term, `here` decides those of that term."""
    start, end = ends
    known: dict[Symbol, Value] = {}
    if isinstance(start, Term) and start.is_regular:
        if not isinstance(here, Term):
            return
        values = dict(here.assignments())
        known = {symbol: values.get(symbol.node, symbol) for symbol in sorted(start.free)}
        if start.substitute(known) != here:
            return
    for rest in bench.instances((start.free | end.free) - known.keys(), here, there):
        yield (*known.items(), *rest)


def _at_each_place(bench: Bench, here: Expr, name: str, there: Expr) -> Chain:
    ends = bench.lemmas[name]
    kept = {node for node in there.walk() if type(node) is type(ends[0])}

    def rewrite(bench: Bench, part: Expr) -> Chain:
        if type(part) is type(ends[0]) and part not in kept:
            for values in _instances(bench, ends, part, there):
                step = _instance_of(name, ends, values)
                if step.start == part and bench.step(Rule.LEMMA, part, step.end, name, values):
                    return step
        return in_parts(bench, part, rewrite)

    return rewrite(bench, here)


def _tidied(bench: Bench, expr: Expr) -> Chain:
    chain = everywhere(bench, expr, decided)
    return chain.extend(settled(bench, chain.end, (cancel, sum_out)))


def has_arithmetic(*sides: Expr) -> bool:
    return any(isinstance(node, Addition | Magnitude | Number) for side in sides for node in side.walk())


def as_polynomials(normalise: Normalise, bench: Bench, left: Expr, right: Expr) -> Chain | None:
    """Finish from normal forms: by algebra, else with declared domains spelled out and denominators cleared."""
    if (chain := by_algebra(bench, left, right)) or not has_arithmetic(left, right):
        return chain
    values = values_to_spell(bench, left, right)

    def spelled(bench: Bench, expr: Expr) -> Chain:
        chain = spelled_out(bench, expr, values)
        return chain.extend(normalise(bench, chain.end)) if chain.steps else chain

    def reduced(bench: Bench, expr: Expr) -> Chain:
        chain = normalise(bench, expr)
        return chain.extend(without_last_values(bench, chain.end, values, normalise))

    def cleared(bench: Bench, left: Expr, right: Expr) -> Chain | None:
        if chain := by_algebra(bench, left, right):
            return chain
        if not (found := over_common_denominator(bench, left, right)):
            return meeting(reduced, by_algebra, bench, left, right)
        denominator, down, up = found
        middle = meeting(reduced, by_algebra, bench, down.end.children[0], up.end.children[0])
        return middle and linked(left, [down, inside((Ratio(HOLE, denominator),), middle), up.backwards()], right)

    return meeting(spelled, cleared, bench, left, right)


def by_laws(bench: Bench, left: Expr, right: Expr) -> Chain | None:
    """The laws of probability, which need no graph."""
    for one, other in ((left, right), (right, left)):
        # The laws never carry a term of the do-calculus into another world.
        if (
            isinstance(one, Term)
            and one.is_regular
            and all(t.is_regular and len(t.do) != len(one.do) for t in other.terms())
        ):
            return None
    finish = partial(meeting, joint_form, partial(as_polynomials, joint_form))
    return meeting(_tidied, by_algebra, bench, left, right) or meeting(positive_divisors, finish, bench, left, right)


def by_shortening(bench: Bench, left: Expr, right: Expr) -> Chain | None:
    def reduced(bench: Bench, expr: Expr) -> Chain:
        return [*reductions(bench, expr)][-1]

    return meeting(reduced, Matcher((one_rule, from_a_term, by_algebra)).match, bench, left, right)


def by_assumptions(bench: Bench, left: Expr, right: Expr) -> Chain | None:
    """The `assume` lines and the laws of probability, with no use of the graph's separations."""
    if not bench.assumptions:
        return None
    return meeting(under_assumptions, partial(as_polynomials, joint_form), bench, left, right)


def by_consistency(bench: Bench, left: Expr, right: Expr) -> Chain | None:
    """Consistency on joint probabilities, if need be after splitting them by the treatment that was received."""
    bench = replace(bench, rules=bench.rules - {*DO_RULES, *INDEPENDENT})

    def consistent(values: Values, bench: Bench, expr: Expr) -> Chain:
        chain = joint_form(bench, expr)
        chain.extend(everywhere(bench, chain.end, partial(by_treatment, values=values)))
        chain.extend(everywhere(bench, chain.end, trimmed))
        return chain.extend(joint_form(bench, chain.end))

    finish = partial(as_polynomials, joint_form)
    ways: tuple[Values, ...] = ({}, values_to_spell(bench, left, right))
    return first(meeting(partial(consistent, values), finish, bench, left, right) for values in ways)


def _observed_under_assumptions(bench: Bench, expr: Expr) -> Chain:
    """A claim about observed variables bears on an effect through its identified formula."""
    if all(isinstance(claim, Monotone) for claim in bench.assumptions):
        return Chain(expr)
    chain = everywhere(bench, expr, lambda b, t: identified(b, t) if t.do or not t.is_single_world else None)
    chain.extend(written_out(bench, chain.end))
    return chain.extend(under_assumptions(bench, chain.end))


def by_normal_form(bench: Bench, left: Expr, right: Expr) -> Chain | None:
    finish = partial(meeting, normal_form, partial(as_polynomials, normal_form))

    def with_or_without(bench: Bench, left: Expr, right: Expr) -> Chain | None:
        if (chain := finish(bench, left, right)) or not bench.assumptions:
            return chain
        ways = (under_assumptions, _observed_under_assumptions)
        return first(meeting(assuming, finish, bench, left, right) for assuming in ways)

    return meeting(written_out, with_or_without, bench, left, right)


def as_ratios(bench: Bench, left: Expr, right: Expr) -> Chain | None:
    """Match numerators and denominators apart, where one side divides by a difference, which cannot be cancelled."""
    for here, there in ((left, right), (right, left)):
        if divides_by_addition(there) and not divides_by_addition(here):
            joints = joint_form(bench, here)
            if not (found := over_common_denominator(bench, joints.end, joints.end)):
                return None
            ratio = found[1].end
            below = by_normal_form(bench, ratio.children[1], there.children[1])
            if below and (above := by_normal_form(bench, ratio.children[0], there.children[0])):
                chain = linked(here, [joints, found[1], bench.together(ratio, [above, below])], there)
                return chain if here is left else chain.backwards()
    return None


def by_definitions(bench: Bench, left: Expr, right: Expr) -> Chain | None:
    """Write out the uses that only one side has, outermost definitions first, until the sides match."""
    down, up = Chain(left), Chain(right)
    while True:
        mine, theirs = ({node for node in side.end.walk() if isinstance(node, Use)} for side in (down, up))
        if not (differing := mine ^ theirs):
            return None
        nested = {d.meaning for d in definitions_in(use.definition.body for use in differing)}
        outermost = {use for use in differing if use.definition.meaning not in nested}
        for side in (down, up):
            side.extend(unfolded(bench, side.end, outermost.__contains__))
        if middle := Matcher(_DIRECT).match(bench, down.end, up.end):
            return linked(left, [down, middle, up.backwards()], right)


_DIRECT = (one_rule, by_lemma, from_a_term, by_algebra, by_laws)
SHORT = (*_DIRECT, by_definitions)
"""The tactics whose proofs a person would write."""
WHEN_CITED = {Rule.ASSUMPTION: by_assumptions, Rule.CONSISTENCY: by_consistency}
"""Slower tactics, tried only for a step that cites their rule. Otherwise the normal form does their work."""
SIMPLIFYING = (one_rule, by_lemma, from_a_term, by_shortening)
LEAP = (one_rule, by_lemma, from_a_term, as_ratios, by_normal_form)
