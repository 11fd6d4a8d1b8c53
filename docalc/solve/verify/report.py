"""What `verify` and `equal` return."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum
from fractions import Fraction
from textwrap import indent
from typing import TYPE_CHECKING, NamedTuple

from docalc.calculus.proof import Proof
from docalc.display import Displayable
from docalc.graph.graph import Graph
from docalc.graph.separation import Path, Separation
from docalc.graph.variables import Symbol
from docalc.language.claims import Claim
from docalc.language.tree import Expr, Term

if TYPE_CHECKING:
    from docalc.data.model import Model


class Status(StrEnum):
    """From best to worst."""

    VALID = "valid"
    UNDECIDED = "undecided"
    INVALID = "invalid"


def worst(statuses: Iterable[Status]) -> Status:
    return max(statuses, key=list(Status).index, default=Status.VALID)


@dataclass(frozen=True, repr=False)
class CheckedStep(Displayable):
    """One `left = right`, and the verdict on it.

    `proof` has the kernel steps from left to right whenever the equation was proved, even if not by the cited rule.
    It rests on `separations`, and takes the cross-world `provisos` to be positive. `failed` is the separation that
    a rule needed and lacks. `model` is one in which the sides are the two `numbers`, with the free symbols `at`
    these values. `lemma` names the chain that the step belongs to.
    """

    status: Status
    reason: str
    left: Expr
    right: Expr
    line: int = 0
    text: str = ""
    citations: tuple[str, ...] = ()
    lemma: str | None = None
    proof: Proof | None = None
    separations: tuple[Separation, ...] = ()
    provisos: tuple[Term, ...] = ()
    failed: Separation | None = None
    model: Model | None = None
    numbers: tuple[Fraction, Fraction] | None = None
    at: tuple[tuple[Symbol, str], ...] = ()

    @property
    def path(self) -> Path | None:
        """The open path that stops the rule."""
        return None if self.failed is None else self.failed.path

    @property
    def explanation(self) -> str:
        """The status and the reason, with the model if there is one."""
        return f"{self.status}: {self.reason}" + (f"\n{indent(str(self.model), '  ')}" if self.model else "")

    def __bool__(self) -> bool:
        return self.status is Status.VALID

    def __str__(self) -> str:
        return f"{self.left} = {self.right}\n{self.explanation}"

    def __repr__(self) -> str:
        return str(self)


class CheckedChain(NamedTuple):
    """`start = ... = ...`, named if it is a lemma."""

    name: str | None
    start: Expr
    steps: tuple[CheckedStep, ...]

    @property
    def end(self) -> Expr:
        return self.steps[-1].right if self.steps else self.start


@dataclass(frozen=True, repr=False)
class Verification(Displayable):
    """The verdict on a derivation. It is true if every step is valid."""

    graph: Graph
    assumptions: tuple[Claim, ...]
    chains: tuple[CheckedChain, ...]

    @property
    def steps(self) -> tuple[CheckedStep, ...]:
        """One for each `=`, in the order of the text."""
        return tuple(step for chain in self.chains for step in chain.steps)

    @property
    def status(self) -> Status:
        return worst(step.status for step in self.steps)

    @property
    def claim(self) -> tuple[Expr, Expr]:
        """The two ends of the last chain."""
        return self.chains[-1].start, self.chains[-1].end

    @property
    def summary(self) -> str:
        steps = self.steps
        faults = [(number, step) for number, step in enumerate(steps, 1) if step.status is self.status and not step]
        if not faults:
            assumed = ", under its assumptions" if self.assumptions else ""
            # A forgotten = starts a new chain, and leaves the link unchecked.
            lone = [f" No = joins {chain.start} to anything." for chain in self.chains if not chain.steps][:1]
            checked = f"{len(steps)} step{'s' * (len(steps) != 1)} checked"
            return f"The derivation is valid{assumed}: {checked}.{''.join(lone)}"
        places = ", ".join(f"step {number} (line {step.line})" for number, step in faults[:5])
        return f"The derivation is {self.status} at {places}{f' and {len(faults) - 5} more' * (len(faults) > 5)}."

    def __bool__(self) -> bool:
        return self.status is Status.VALID

    def __str__(self) -> str:
        from docalc.language.text import TextPrinter

        printer = TextPrinter([chain.start for chain in self.chains])
        lines = [f"  assume {claim}" for claim in self.assumptions]
        for name, start, steps in self.chains:
            lines += [f"  lemma {name}:"] * bool(name) + [f"  {printer.formula(start)}"]
            for step in steps:
                mark = {Status.VALID: " ", Status.UNDECIDED: "?", Status.INVALID: "!"}[step.status]
                cited = f"  [{', '.join(step.citations)}]" if step.citations else ""
                lines += [f"{mark} = {' '.join(step.text.split())}{cited}", indent(step.explanation, " " * 6)]
        return "\n".join([*lines, self.summary])

    def __repr__(self) -> str:
        return str(self)
