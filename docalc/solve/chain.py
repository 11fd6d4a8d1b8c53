"""How solvers write kernel steps: a chain that grows, and chains on the parts of an expression joined into one."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Self

from docalc.calculus.proof import fold
from docalc.calculus.rules import DO_RULES
from docalc.calculus.steps import HOLE, Context, Rule, Step, fill
from docalc.graph.variables import Symbol, Value
from docalc.language.claims import Claim
from docalc.language.tree import Expr


class Chain:
    """`start = ... = end`. Nothing is checked here: the kernel does that when the proof is replayed."""

    def __init__(self, start: Expr) -> None:
        self.start = self.end = start
        self.steps: list[Step] = []

    def then(
        self,
        rule: Rule,
        result: Expr,
        *,
        folded: bool = False,
        source: str | Claim | None = None,
        values: Iterable[tuple[Symbol, Value]] = (),
    ) -> Self:
        """Rewrite the whole line by one rule, unless that changes nothing."""
        if result != self.end:
            self.steps.append(Step(rule, self.end, result, (), source, tuple(values), folded))
        self.end = result
        return self

    def extend(self, inner: Chain, context: Context = (), *, folded: bool = False) -> Self:
        """Go on with a chain that starts at the line's end, or at the part of it that `context` surrounds."""
        self.steps += [
            step._replace(context=context + step.context, folded=folded or step.folded) for step in inner.steps
        ]
        self.end = fill(context, inner.end)
        return self

    def as_one_line(self) -> Self:
        """Fold all the steps under the last."""
        last = len(self.steps) - 1
        self.steps = [step._replace(folded=place < last) for place, step in enumerate(self.steps)]
        return self

    def backwards(self) -> Chain:
        """The same chain read from its end, with the same lines."""
        chain = Chain(self.end)
        chain.end = self.start
        for line in reversed(fold(self.steps)):
            for place, step in reversed(list(enumerate(line.steps))):
                chain.steps.append(step._replace(left=step.right, right=step.left, folded=place > 0))
        return chain


def frame(parent: Expr, children: Sequence[Expr], place: int) -> Expr:
    """The parent with these children, and the hole at `place`."""
    return parent.with_children([*children[:place], HOLE, *children[place + 1 :]])


def in_children(parent: Expr, chains: Sequence[Chain]) -> Chain:
    """Rewrite each child of `parent` by its chain. Uses of one do-calculus rule on several children share a line."""
    current = [chain.start for chain in chains]
    whole = Chain(parent.with_children(current))
    pending = {place: fold(chain.steps)[::-1] for place, chain in enumerate(chains) if chain.steps}
    while pending:
        leader = next(iter(pending))
        citation = pending[leader][-1].citation
        places = [p for p in pending if pending[p][-1].citation == citation] if citation in DO_RULES else [leader]
        for place in places:
            line, around = pending[place].pop(), frame(parent, current, place)
            whole.steps += [step._replace(context=(around, *step.context), folded=True) for step in line.steps]
            current[place] = line.result
            if not pending[place]:
                del pending[place]
        whole.steps[-1] = whole.steps[-1]._replace(folded=False)
    whole.end = parent.with_children([chain.end for chain in chains])
    return whole
