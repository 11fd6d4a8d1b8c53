"""Set aside what two sides share, and hand what differs to the tactics."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from itertools import product as choices
from typing import TypeAlias

from docalc.calculus.algebra import Monomial
from docalc.calculus.steps import HOLE
from docalc.graph.variables import Symbol
from docalc.language.tree import (
    Addition,
    Expr,
    Negative,
    Product,
    Ratio,
    Sum,
    Term,
    factors_of,
    number,
    rename_apart,
    summands_of,
)
from docalc.solve.chain import Chain
from docalc.solve.rewrite.bench import Bench, first, inside, linked, same
from docalc.solve.rewrite.flat import (
    apart,
    beside,
    multiplied_out,
    polynomial_written,
    quotient,
    renamed,
    written,
)
from docalc.solve.rewrite.terms import free_outcomes

Tactic: TypeAlias = Callable[[Bench, Expr, Expr], Chain | None]


class Matcher:
    """Tries the tactics on the smallest parts that differ, and then on ever larger ones."""

    def __init__(self, tactics: Sequence[Tactic]) -> None:
        self.tactics = tactics
        self.failed: set[tuple[Expr, Expr]] = set()

    def match(self, bench: Bench, left: Expr, right: Expr) -> Chain | None:
        bench.budget.spend(1)
        if left is right or (not left.children and left == right):
            return Chain(left)
        if self.failed and (left, right) in self.failed:
            return None
        chain = self._as_written(bench, left, right)
        if not chain and divides_by_addition(left) != divides_by_addition(right):
            # Multiplying out would copy that divisor into every summand.
            chain = self._whole(bench, left, right)
        if not chain and (left.children or right.children):
            chain = Chain(left) if same(left, right) else self._regrouped(bench, left, right)
        return chain or self._whole(bench, left, right)

    def _whole(self, bench: Bench, left: Expr, right: Expr) -> Chain | None:
        if self.failed and (left, right) in self.failed:
            return None
        chain = first(tactic(bench, left, right) for tactic in self.tactics)
        if not chain:
            self.failed.add((left, right))
        return chain

    def _as_written(self, bench: Bench, left: Expr, right: Expr) -> Chain | None:
        if isinstance(left, Sum) and isinstance(right, Sum) and left.symbols == right.symbols:
            chain = self.match(bench.inside(left.symbols), left.body, right.body)
            return chain and inside((Sum(left.symbols, HOLE),), chain)
        if isinstance(left, Ratio | Negative) and type(left) is type(right):
            chains = []
            for mine, theirs in zip(left.children, right.children, strict=True):
                if not (chain := self.match(bench, mine, theirs)):
                    return None
                chains.append(chain)
            return bench.together(left, chains)
        if isinstance(left, Addition) or isinstance(right, Addition):
            chain = self._members(bench, Addition(()), summands_of(left), summands_of(right))
        elif isinstance(left, Product) or isinstance(right, Product):
            chain = self._members(bench, Product(()), factors_of(left), factors_of(right))
        else:
            return None
        return chain and linked(left, [chain], right)

    def _members(self, bench: Bench, kind: Expr, left: Sequence[Expr], right: Sequence[Expr]) -> Chain | None:
        """Match equal factors or summands, then those with the same outcomes, then all that is left as one."""
        # Hashing a sum costs as much as matching it, so that is done only when the members cannot all pair off.
        hashed = [member for member in right if not member.children or len(left) != len(right)]
        spare, chains = Counter(hashed), dict[int, Chain]()
        for place, member in enumerate(left):
            if (not member.children or len(left) != len(right)) and spare[member]:
                spare[member] -= 1
                chains[place] = Chain(member)
        theirs = [*spare.elements(), *(member for member in right if member.children and len(left) == len(right))]
        if len(left) - len(chains) > 1 and len(theirs) > 1:
            theirs = self._pair_off(bench, left, theirs, chains)
        if not chains:
            return None
        if (mine := [place for place in range(len(left)) if place not in chains]) or theirs:
            if not (rest := self.match(bench, kind.with_children([left[k] for k in mine]), kind.with_children(theirs))):
                return None
            chains[min(mine, default=len(left))] = rest
        return bench.together(kind, [chains[place] for place in sorted(chains)])

    def _pair_off(self, bench: Bench, left: Sequence[Expr], theirs: list[Expr], chains: dict[int, Chain]) -> list[Expr]:
        """Add a chain for each member that leads to one with the same outcomes, and return those not reached."""
        alike: dict[Hashable, list[Expr]] = {}
        for member in theirs:
            alike.setdefault(free_outcomes(member), []).append(member)
        for place, member in enumerate(left):
            candidates = [] if place in chains else alike.get(free_outcomes(member), [])
            if len(candidates) > 1:
                candidates.sort(key=lambda other: (other != member, len(other.free ^ member.free)))
            for index, candidate in enumerate(candidates):
                if chain := self.match(bench, member, candidate):
                    chains[place] = chain
                    del candidates[index]
                    break
        return [member for candidates in alike.values() for member in candidates]

    def _regrouped(self, bench: Bench, left: Expr, right: Expr) -> Chain | None:
        """Match again after algebra, which may have moved sums and factors and renamed bound symbols."""
        mine, theirs = multiplied_out(bench, left), multiplied_out(bench, right)
        if len(mine) == len(theirs) == 1:
            free = left.free | right.free
            chain = first(self._in_frame(bench, *framed) for framed in _framings(apart(mine[0], free), theirs[0], free))
        else:
            summands = (summands_of(polynomial_written(side)) if side else () for side in (mine, theirs))
            chain = self._members(bench, Addition(()), *summands)
        return chain and linked(left, [chain], right)

    def _in_frame(self, bench: Bench, frame: Monomial, left: Expr, right: Expr) -> Chain | None:
        bench = bench.inside(frame.bound)
        if same(left, right):
            return beside(frame, Chain(left))
        chain = self._as_written(bench, left, right) or self._whole(bench, left, right)
        return chain and beside(frame, chain)


def divides_by_addition(expr: Expr) -> bool:
    return isinstance(expr, Ratio) and isinstance(expr.denominator, Addition)


def _shared(left: Sequence[Expr], right: Sequence[Expr]) -> tuple[list[Expr], list[Expr], list[Expr]]:
    """What both lists have, and what is left of each."""
    spare, shared, mine = Counter(right), [], []
    for member in left:
        if spare[member]:
            spare[member] -= 1
            shared.append(member)
        else:
            mine.append(member)
    return shared, mine, list(spare.elements())


def _framings(left: Monomial, right: Monomial, free: frozenset[Symbol]) -> Iterator[tuple[Monomial, Expr, Expr]]:
    """A frame that both monomials share, and what each has inside it: first with every sum that can be shared."""
    names = _corresponding(left, right)
    common = frozenset(names.values())
    right = renamed(right, names | rename_apart(right.bound - names.keys(), free | left.bound))
    for _ in range(2):
        mine, theirs = (side._replace(bound=side.bound - common).parts() for side in (left, right))
        above, *tops = _shared(*([written(p) for p in parts if p.bound or p.above] for parts in (mine, theirs)))
        below, *bottoms = _shared(*([p.below[0] for p in parts if p.below and not p.bound] for parts in (mine, theirs)))
        for factors, side in (
            [(above, left)] if left.coefficient == right.coefficient else zip(tops, (left, right), strict=True)
        ):
            factors += factors_of(number(side.coefficient))
        yield Monomial(bound=common, above=tuple(above), below=tuple(below)), *map(quotient, tops, bottoms)  # type: ignore[misc]
        needed = common & frozenset[Symbol]().union(*(factor.free for factor in above + below))
        if needed == common:
            return
        common = needed


def _corresponding(left: Monomial, right: Monomial) -> dict[Symbol, Symbol]:
    """For bound symbols of the right side, the one of the left side that is used most like it."""
    by_node: dict[str, tuple[list[Symbol], list[Symbol]]] = {}
    for place, side in enumerate((left, right)):
        for symbol in sorted(side.bound):
            by_node.setdefault(symbol.node, ([], []))[place].append(symbol)
    names: dict[Symbol, Symbol] = {}
    for mine, theirs in by_node.values():
        options = list(choices(mine, theirs))
        if len(options) > 1:
            my_uses, their_uses = ({s: _uses(m, s) for s in side} for m, side in ((left, mine), (right, theirs)))
            likeness = {(a, b): (-(my_uses[a] & their_uses[b]).total(), a != b) for a, b in options}
            options.sort(key=likeness.__getitem__)
        for a, b in options:
            if b not in names and a in mine:
                names[b] = a
                mine.remove(a)
    return names


def _uses(monomial: Monomial, symbol: Symbol) -> Counter[Hashable]:
    """The terms that have the symbol, described roughly, closely and exactly."""
    uses: Counter[Hashable] = Counter()
    for factor in monomial.above + monomial.below:
        for node in factor.walk() if symbol in factor.free else ():
            if isinstance(node, Term) and symbol in node.free:
                rough = frozenset(event.node for event in node.outcomes)
                close = rough, *(frozenset(item.node for item in part) for part in (node.given, node.do))
                uses.update([rough, close, (close, node.free - monomial.bound)])
            elif not node.children and symbol in node.free:
                uses[frozenset(other.node for other in node.free)] += 1
    return uses
