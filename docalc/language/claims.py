"""What is written besides formulas: independence claims, monotonicity, and derivations."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from docalc.display import Displayable
from docalc.graph.graph import Graph
from docalc.graph.variables import (
    Event,
    Symbol,
    Variable,
    assignments,
    quoted,
    substitute_events,
    substitute_world,
)
from docalc.language.tree import Expr, Values


@dataclass(frozen=True, repr=False)
class Independence(Displayable):
    """left ⫫ right, at every value of `given` and at the `stated` values."""

    left: frozenset[Variable]
    right: frozenset[Variable]
    given: frozenset[Variable] = frozenset()
    stated: frozenset[Event] = frozenset()

    @property
    def free(self) -> frozenset[Symbol]:
        variables = (Event(node, "", world) for node, world in self.left | self.right | self.given)
        return frozenset(v for _, v in assignments([*variables, *self.stated]) if isinstance(v, Symbol))

    def substitute(self, values: Values) -> Independence:
        left, right, given = (
            frozenset(Variable(node, substitute_world(world, values)) for node, world in side)
            for side in (self.left, self.right, self.given)
        )
        return Independence(left, right, given, substitute_events(self.stated, values))

    def __str__(self) -> str:
        from docalc.language.text import TextPrinter

        return TextPrinter([]).claim(self)

    def __repr__(self) -> str:
        return f"<Independence {self}>"


@dataclass(frozen=True)
class Monotone(Displayable):
    """In every unit, the effect is no smaller under a greater value of the cause."""

    cause: str
    effect: str

    def __str__(self) -> str:
        return f"monotone({quoted(self.cause)},{quoted(self.effect)})"


Claim: TypeAlias = Independence | Monotone


class WrittenStep(NamedTuple):
    """One `= result [citation]`, with its line and its text as the author wrote it, less the citation.

    Citations are in lower case with single spaces, one per comma: ("rule 2", "consistency"). In "by NAME" the
    lemma's name keeps its case.
    """

    result: Expr
    citations: tuple[str, ...]
    line: int
    text: str


class WrittenChain(NamedTuple):
    """`start = ... = ...`, named if it is a lemma."""

    name: str | None
    start: Expr
    steps: tuple[WrittenStep, ...]


class WrittenDerivation(NamedTuple):
    """A derivation as it was read, before any of it is checked."""

    graph: Graph
    assumptions: tuple[Claim, ...]
    chains: tuple[WrittenChain, ...]
