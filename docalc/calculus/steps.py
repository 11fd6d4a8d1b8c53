"""A step is plain data: one rule, used on one part of a line."""

from __future__ import annotations

from collections.abc import Container
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Final, NamedTuple, TypeAlias

from docalc.graph.graph import Graph
from docalc.graph.separation import Separation
from docalc.graph.variables import Symbol, Value
from docalc.language.claims import Claim
from docalc.language.tree import Expr, Sum, Term


class Rule(StrEnum):
    """All that the kernel knows. Each is an equation, and may be used in either direction."""

    ONE = "rule 1"
    TWO = "rule 2"
    THREE = "rule 3"
    MARGINALISING = "marginalising"
    CHAIN = "chain rule"
    CONDITIONING = "conditioning"
    DOMAIN = "domain"
    ALGEBRA = "algebra"
    CANCELLING = "cancelling"
    DEFINITION = "definition"
    LEMMA = "lemma"
    ASSUMPTION = "assumption"
    CONSISTENCY = "consistency"
    EXCLUSION = "exclusion"
    INDEPENDENCE = "independence"


@dataclass(frozen=True, eq=False, repr=False)
class Hole(Expr):
    """The place in a context where a step works."""


HOLE: Final = Hole()
Context: TypeAlias = tuple[Expr, ...]
"""What surrounds a step, outermost first. Each frame has HOLE as a child: `(summed([z], HOLE), f * HOLE)`."""


def fill(context: Context, expr: Expr) -> Expr:
    for frame in reversed(context):
        if type(frame) is not Hole:
            expr = frame.with_children([expr if type(child) is Hole else child for child in frame.children])
    return expr


class Step(NamedTuple):
    """`left = right` by `rule`, inside `context`.

    `source` is the lemma's name or the assumed claim. `values` instantiates its free symbols, or lists the values
    of the summed symbol for the domain rule. A `folded` step is not printed: it joins the line of the next step.
    """

    rule: Rule
    left: Expr
    right: Expr
    context: Context = ()
    source: str | Claim | None = None
    values: tuple[tuple[Symbol, Value], ...] = ()
    folded: bool = False

    def __repr__(self) -> str:
        return f"<Step {self.left} = {self.right} by {self.rule}>"

    @property
    def before(self) -> Expr:
        return fill(self.context, self.left)

    @property
    def after(self) -> Expr:
        return fill(self.context, self.right)


def differ(a: Value, b: Value, *, bound: Container[Symbol]) -> bool:
    """Two values are known to differ if both are stated or both are free. Under a sum, x' may equal x."""
    if isinstance(a, str) or isinstance(b, str):
        return isinstance(a, str) and isinstance(b, str) and a != b
    return a != b and a.node == b.node and a not in bound and b not in bound


class Refusal(Exception):
    """The step has the shape of its rule, but a side condition fails."""

    def __init__(self, reason: str, separation: Separation | None = None) -> None:
        super().__init__(reason)
        self.separation = separation


@dataclass
class Site:
    """What a rule may know about its step, and the evidence that it leaves."""

    graph: Graph
    step: Step
    assumptions: tuple[Claim, ...]
    lemmas: dict[str, tuple[Expr, Expr]]
    separation: Separation | None = None
    provisos: list[Term] = field(default_factory=list)

    def differ(self, a: Value, b: Value) -> bool:
        sums = [frame for frame in self.step.context if isinstance(frame, Sum)]
        return differ(a, b, bound={symbol for frame in sums for symbol in frame.symbols.intersection((a, b))})

    def is_value_of(self, node: str, value: Value) -> bool:
        return value in self.graph.domains.get(node, (value,)) if isinstance(value, str) else value.node == node

    def require(self, separation: Separation) -> None:
        if not separation.holds:
            raise Refusal(f"it needs {separation.claim}, but the path {separation.path} is open", separation)
        self.separation = separation
