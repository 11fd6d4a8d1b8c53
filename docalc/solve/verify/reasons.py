"""The words of a verdict."""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction

from docalc.calculus.kernel import Verdict
from docalc.calculus.steps import Rule, Step
from docalc.errors import listing
from docalc.graph.graph import Graph
from docalc.graph.separation import Separation
from docalc.graph.twin import TwinNetwork
from docalc.graph.variables import joined
from docalc.solve.verify.report import CheckedStep

_MOST_NAMED = 20


def listed(words: Sequence[str]) -> str:
    return f"{listing(words[:-1])} and {words[-1]}" if len(words) > 1 else words[0]


def by_rules(steps: Sequence[Step], separations: Sequence[Separation]) -> str:
    claims = [_claim(s) for s in separations if (s.left | s.right | s.given).bit_count() <= _MOST_NAMED][:3]
    if rest := len(separations) - len(claims):
        claims.append(f"and {rest} more" if claims else "the separations that it needs hold")
    return f"by {listed(_rules(steps) or ['algebra'])}" + (f", since {'; '.join(claims)}" if claims else "")


def by_leap(graph: Graph, steps: Sequence[Step]) -> str:
    cited = _rules([step for step in steps if step.source])
    drawn = ", each arc drawn as a latent node" if graph.bidirected else ""
    return f"by {listed([*cited, 'the truncated factorisation'])}{drawn}, in {len(steps):,} kernel steps"


def refused(refusal: Verdict) -> str:
    separation = refusal.separation
    return refusal.reason if separation is None else refusal.reason.replace(separation.claim, _claim(separation))


def false(step: CheckedStep, refusal: Verdict | None) -> str:
    """The rule that nearly applied, if any did, and the two numbers of the counter-model."""
    assert step.numbers
    left, right = _side_by_side(*step.numbers)
    at = f" at {joined((f'{symbol}={value}' for symbol, value in step.at), ', ')}" if step.at else ""
    nearly = ""
    if refusal:
        rule, before, after = refusal.step[:3]
        nearly = f"{rule.capitalize()} does not give {before} = {after}, as {refused(refusal)}. "
    return f"false. {nearly}In the model below{at}, the left side is {left} and the right side is {right}."


def _claim(separation: Separation) -> str:
    is_twin = isinstance(separation.whole, TwinNetwork) and separation.claim.endswith("graph")
    return separation.claim.removesuffix("graph") + "twin network" if is_twin else separation.claim


def _rules(steps: Sequence[Step]) -> list[str]:
    names = dict.fromkeys(
        f"lemma {step.source}" if step.rule is Rule.LEMMA else f"assuming {step.source}" if step.source else step.rule
        for step in steps
        if step.rule is not Rule.ALGEBRA
    )
    if Rule.MARGINALISING in names and Rule.CHAIN in names:
        return ["total probability", *(name for name in names if name not in (Rule.MARGINALISING, Rule.CHAIN))]
    return ["the chain rule" if name == Rule.CHAIN else name for name in names]


def _side_by_side(left: Fraction, right: Fraction) -> tuple[str, str]:
    """Two different numbers as text: fractions if they are short, else decimals that tell them apart."""

    def shown(number: Fraction, digits: int) -> str:
        if 10**6 % number.denominator == 0:
            return f"{float(number):.12g}"
        return str(number) if number.denominator < 1000 else f"about {float(number):.{digits}g}"

    for digits in range(4, 16):
        if f"{float(left):.{digits}g}" != f"{float(right):.{digits}g}":
            return shown(left, digits), shown(right, digits)
    return shown(left, 6), f"{'more' if right > left else 'less'} by a little"
