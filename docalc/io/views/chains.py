"""Proofs and checked derivations as HTML: each step beside the graph that licenses it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Final

from docalc.calculus.kernel import Verdict
from docalc.calculus.proof import Line, Proof, fold
from docalc.graph.separation import Separation
from docalc.io.views.elements import Html, Mathematics, figure, folded, html, math, notes, table, tag, verbatim
from docalc.io.views.layout import INSTALL, can_draw
from docalc.io.views.scene import scene_of
from docalc.language.claims import Claim
from docalc.language.tree import Term
from docalc.solve.verify.report import CheckedStep, Verification

MOST_LINES: Final = 200
_LONGEST_PROOF: Final = 8_000_000
_NODES_BESIDE_A_STEP: Final = 40
_PICTURES_OF_A_STEP: Final = 3
_SMALL_STEPS: Final = 12
_YES: Final = ("identified", "valid", "holds", "sharp", "consistent")
_NO: Final = ("unidentifiable", "invalid", "does not hold", "rejected")


def verdict(word: str) -> Html:
    kind, sign = ("yes", "✓") if word in _YES else ("no", "✗") if word in _NO else ("open", "?")
    return tag(f"span.verdict.{kind}", f"{sign} {word}")


def proof_steps(proof: Proof) -> Html:
    chains = [(chain, fold(chain.steps)) for chain in proof.chains]
    parts = (e for chain, _ in chains for step in chain.steps for e in (step.left, step.right))
    # The ends come first, so that their definitions have the numbers that they have in the headline.
    printer = Mathematics([proof.start, proof.end, *(chain.start for chain, _ in chains), *parts])
    verdicts = iter(proof.verdicts)

    def rows() -> Iterator[Html]:
        for chain, lines in chains:
            heading = f"Lemma {chain.name}" if chain.name else "Main chain" * bool(proof.lemmas)
            yield html(tag("h3", heading), tag("div.start", printer.show(chain.start)))
            for line in lines:
                yield _line(printer, line, list(islice(verdicts, len(line.steps))))

    shown, room = [], _LONGEST_PROOF
    for row in islice(rows(), MOST_LINES):
        shown.append(row)
        if (room := room - len(row)) < 0:
            break
    left_out = sum(len(lines) + 1 for _, lines in chains) - len(shown)
    return html(
        _preamble(proof.assumptions, proof.provisos),
        *shown,
        notes([f"{left_out:,} more lines are not typeset."] * bool(left_out)),
        printer.where(),
        folded("The proof as text", verbatim(proof)),
    )


def _line(printer: Mathematics, line: Line, verdicts: Sequence[Verdict]) -> Html:
    rows = ([v.step.rule, printer.show(v.step.left, " = ", v.step.right), v.separation] for v in verdicts)
    detail = table(["Rule", "Rewrites", ""], rows, most=_SMALL_STEPS)
    faults = [tag("p", verdict("invalid"), v.reason) for v in verdicts if not v.holds]
    separations = list(dict.fromkeys(v.separation for v in verdicts if v.separation is not None))
    since = notes(f"since {separation}" for separation in separations[:_PICTURES_OF_A_STEP] if separation)
    text = html(printer.show(" = ", line.result), tag("p.rule", line.citation), *faults, since)
    count = f"{len(verdicts):,} small step{'s' * (len(verdicts) > 1)}"
    return _beside("invalid" if faults else "valid", html(text, folded(count, detail)), separations)


def checked_steps(result: Verification) -> Html:
    printer = Mathematics([*result.claim, *(c.start for c in result.chains), *(step.right for step in result.steps)])
    rows, number, left_out = [], 0, 0
    for chain in result.chains:
        if number < MOST_LINES:
            rows += [tag("h3", chain.name and f"Lemma {chain.name}"), tag("div.start", printer.show(chain.start))]
        for step in chain.steps:
            number += 1
            # However long the derivation, its faults are shown.
            if number <= MOST_LINES or (not step and len(rows) < 3 * MOST_LINES):
                cited = f", cites {', '.join(step.citations)}" * bool(step.citations)
                place = tag("p.rule", verdict(step.status), f"step {number}, line {step.line}{cited}")
                rows.append(checked_step(step, html(printer.show(" = ", step.right), place)))
            else:
                left_out += 1
    more = notes([f"{left_out:,} later steps are not shown."] * bool(left_out))
    return html(_preamble(result.assumptions, ()), *rows, more, printer.where())


def checked_step(step: CheckedStep, heading: Html | None = None) -> Html:
    model = html(tag("p.rule", "The counter-model"), verbatim(step.model)) if step.model else None
    detail = folded("Its proof in small steps", verbatim(step.proof.text(full=True))) if step.proof else None
    text = html(heading, tag("p.lines", step.reason), model, detail)
    return _beside(step.status, text, step.separations if step.failed is None else [step.failed])


def _beside(status: str, text: Html, separations: Sequence[Separation]) -> Html:
    drawn = separations[:_PICTURES_OF_A_STEP] if can_draw() else ()
    figures = [figure(scene_of(separation), most=_NODES_BESIDE_A_STEP) for separation in drawn]
    more = [f"{len(separations) - len(drawn):,} more graphs are not drawn."] * (0 < len(drawn) < len(separations))
    return tag(f"div.beside.step.{status}", tag("div", text), tag("aside", *figures, notes(more)))


def _preamble(assumptions: Iterable[Claim], provisos: Iterable[Term]) -> Html:
    missing = [f"The graph beside each step is missing. {INSTALL}"] * (not can_draw())
    assumed = (html("Assuming ", math(claim)) for claim in assumptions)
    return notes([*missing, *assumed, *(html("Provided that ", math(term, " > 0")) for term in provisos)])
