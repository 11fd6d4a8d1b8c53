"""Proofs: chains of steps that the kernel can replay, and the lines that a reader sees."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from docalc.calculus.steps import Rule, Step
from docalc.display import Displayable
from docalc.graph.graph import Graph
from docalc.language.claims import Claim
from docalc.language.tree import Expr, Term

if TYPE_CHECKING:
    from docalc.calculus.kernel import Verdict

_NAMED_TOGETHER = {
    frozenset({Rule.MARGINALISING, Rule.CHAIN}): "total probability",
    frozenset({Rule.MARGINALISING, Rule.CONSISTENCY}): "un-nesting",
}


class Line(NamedTuple):
    """One printed `= result [citation]`, and the kernel steps folded under it."""

    steps: tuple[Step, ...]

    @property
    def result(self) -> Expr:
        return self.steps[-1].after

    @property
    def citation(self) -> str:
        """The rules used. Algebra goes without saying."""
        steps = [step for step in self.steps if step.rule is not Rule.ALGEBRA] or self.steps
        names = dict.fromkeys(f"by {step.source}" if step.rule is Rule.LEMMA else str(step.rule) for step in steps)
        return _NAMED_TOGETHER.get(frozenset(step.rule for step in steps), ", ".join(names))


def fold(steps: Sequence[Step], *, full: bool = False) -> list[Line]:
    """The lines to print: one for each step if `full`, else one for each step that is not folded."""
    ends = [place + 1 for place, step in enumerate(steps) if full or not step.folded or place + 1 == len(steps)]
    return [Line(tuple(steps[begin:end])) for begin, end in zip([0, *ends], ends, strict=False)]


class Lemma(NamedTuple):
    """A named chain, which later chains may cite at any values of its free symbols."""

    name: str
    start: Expr
    steps: tuple[Step, ...]

    @property
    def end(self) -> Expr:
        return self.steps[-1].after if self.steps else self.start


@dataclass(frozen=True, eq=False, repr=False)
class Proof(Displayable):
    """A chain of steps from `start` to `end`, after its assumptions and lemmas.

    `holds` is the kernel's verdict. `str(proof)` is a derivation that `docalc.verify` accepts.
    """

    graph: Graph
    start: Expr
    steps: tuple[Step, ...] = ()
    lemmas: tuple[Lemma, ...] = ()
    assumptions: tuple[Claim, ...] = ()

    @property
    def chains(self) -> tuple[Lemma, ...]:
        """The lemmas, and then the main chain, whose name is empty."""
        return (*self.lemmas, Lemma("", self.start, self.steps))

    @property
    def end(self) -> Expr:
        return self.chains[-1].end

    @property
    def lines(self) -> list[Line]:
        return fold(self.steps)

    @cached_property
    def verdicts(self) -> tuple[Verdict, ...]:
        """The kernel's verdict on every step of every chain, in order."""
        from docalc.calculus.kernel import replay

        proved: dict[str, tuple[Expr, Expr]] = {}
        verdicts: list[Verdict] = []
        for chain in self.chains:
            verdicts += replay(self.graph, chain.start, chain.steps, self.assumptions, proved)
            proved[chain.name] = chain.start, chain.end
        return tuple(verdicts)

    @property
    def holds(self) -> bool:
        return all(verdict.holds for verdict in self.verdicts)

    @property
    def provisos(self) -> tuple[Term, ...]:
        """The cross-world probabilities that the proof divides by, and so takes to be positive."""
        return tuple(dict.fromkeys(proviso for verdict in self.verdicts for proviso in verdict.provisos))

    def text(self, *, full: bool = False) -> str:
        """The derivation, with every kernel step on a line of its own if `full`."""
        from docalc.calculus.printing import proof_text

        return proof_text(self, full=full)

    def latex(self, *, full: bool = False) -> str:
        """The derivation as an `align*` environment."""
        from docalc.calculus.printing import proof_latex

        return proof_latex(self, full=full)

    def __str__(self) -> str:
        return self.text()

    def __repr__(self) -> str:
        return f"<Proof of {self.start} = {self.end}>"
