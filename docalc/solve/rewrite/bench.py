"""Where rewriting happens: what may be used, how much work is left, and how to try one kernel step."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import product as choices
from typing import Final, TypeAlias

from docalc import limits
from docalc.calculus.kernel import Verdict, check
from docalc.calculus.steps import HOLE, Context, Rule, Step, fill
from docalc.errors import QueryError
from docalc.graph.graph import Graph
from docalc.graph.variables import Symbol, Value
from docalc.language.claims import Claim, Independence
from docalc.language.tree import Expr, Sum, Term, Use, summed
from docalc.solve.chain import Chain, in_children

Instance: TypeAlias = tuple[tuple[Symbol, Value], ...]
DEFAULT_BUDGET: Final = 100_000


class Exhausted(Exception):
    """The budget has run out."""


@dataclass
class Budget:
    """Work is counted in terms written or compared, so the same input stops at the same place on any machine."""

    left: int

    def spend(self, work: int) -> None:
        self.left -= work
        if self.left < 0:
            raise Exhausted


def checked_budget(budget: int) -> int:
    if not isinstance(budget, int) or budget < 0:
        raise QueryError(f"The budget must be a whole number that is not negative; got {budget!r}.")
    return budget


@dataclass(frozen=True)
class Bench:
    """`lemmas` has the two ends of each proved chain. `bound` has the symbols that sums around the work bind.

    `refusals` collects the steps that had the form of their rule, and failed its side condition.
    """

    graph: Graph
    budget: Budget
    rules: frozenset[Rule] = frozenset(Rule)
    assumptions: tuple[Claim, ...] = ()
    lemmas: dict[str, tuple[Expr, Expr]] = field(default_factory=dict)
    bound: frozenset[Symbol] = frozenset()
    refusals: list[Verdict] = field(default_factory=list)

    def inside(self, symbols: frozenset[Symbol]) -> Bench:
        return self if symbols <= self.bound else replace(self, bound=self.bound | symbols)

    def step(
        self, rule: Rule, left: Expr, right: Expr, source: str | Claim | None = None, values: Instance = ()
    ) -> Chain | None:
        """The chain of this one step, if the rule may be used and the kernel accepts it."""
        if rule not in self.rules:
            return None
        if rule is Rule.ASSUMPTION and source is None:
            return first(self.step(rule, left, right, *use) for use in self._uses_of_assumptions(left, right))
        self.budget.spend(weight(left) + weight(right) + len(self.graph.order) // 64)
        step = Step(rule, left, right, (summed(self.bound, HOLE),), source, values)
        verdict = check(self.graph, step, self.assumptions, self.lemmas)
        if verdict.holds:
            return Chain(left).then(rule, right, source=source, values=values)
        if verdict.shaped:
            self.refusals.append(verdict)
        return None

    def together(self, parent: Expr, chains: Sequence[Chain]) -> Chain:
        """The chains as the children of `parent`. Each step then has all the others around it."""
        self.budget.spend((32 + len(chains)) * sum(len(chain.steps) for chain in chains) // 32)
        return in_children(parent, chains)

    def any_step(self, rules: Iterable[Rule], left: Expr, right: Expr) -> Chain | None:
        return first(self.step(rule, left, right) for rule in rules)

    def _uses_of_assumptions(self, left: Expr, right: Expr) -> Iterator[tuple[Claim, Instance]]:
        for claim in self.assumptions if isinstance(left, Term) or isinstance(right, Term) else ():
            free = claim.free if isinstance(claim, Independence) else frozenset()
            yield from ((claim, values) for values in self.instances(free, left, right))

    def instances(self, symbols: frozenset[Symbol], *near: Expr) -> Iterator[Instance]:
        """The ways to give the symbols values that the expressions name, and then spare values."""
        named = named_values(near)

        def candidates(symbol: Symbol) -> Iterable[Value]:
            found, spare = named.get(symbol.node, []), sorted(s for s in symbols if s.node == symbol.node)
            stated = len(spare) > 1 and any(isinstance(value, str) for value in found)
            return dict.fromkeys([*found, *(self.graph.domains.get(symbol.node, "01") if stated else spare)])

        ordered = sorted(symbols)
        for values in choices(*map(candidates, ordered)):
            self.budget.spend(1)
            yield tuple(zip(ordered, values, strict=True))


Rewrite: TypeAlias = Callable[[Bench, Expr], Chain | None]


def first(chains: Iterable[Chain | None]) -> Chain | None:
    return next(filter(None, chains), None)


def weight(expr: Expr) -> int:
    """The work of writing an expression: one for each of its nodes, and one for each eight events of a term."""
    return sum(1 + (len(n.outcomes) + len(n.given) + len(n.do)) // 8 if isinstance(n, Term) else 1 for n in expr.walk())


def named_values(expressions: Iterable[Expr]) -> dict[str, list[Value]]:
    """The values that terms and uses give to each node, bound ones too, in a fixed order."""
    pairs: set[tuple[str, Value]] = set()
    for node in (node for expr in expressions for node in expr.walk()):
        if isinstance(node, Term):
            pairs.update(node.assignments())
        elif isinstance(node, Use):
            pairs.update(zip((p.node for p in node.definition.parameters), node.arguments, strict=True))
    named: dict[str, list[Value]] = {}
    for name, value in sorted(pairs, key=lambda pair: (pair[0], isinstance(pair[1], str), pair[1])):
        named.setdefault(name, []).append(value)
    return named


def inside(context: Context, inner: Chain) -> Chain:
    """The chain, with the context around each of its lines."""
    return Chain(fill(context, inner.start)).extend(inner, context)


def linked(left: Expr, chains: Sequence[Chain], right: Expr | None = None) -> Chain:
    """From `left` through the chains to `right`, where each gap between them is algebra."""
    whole = Chain(left)

    def regroup(result: Expr, folded: bool) -> bool:
        if moved := not same(whole.end, result):
            whole.steps.append(Step(Rule.ALGEBRA, whole.end, result, folded=folded))
        whole.end = result
        return moved

    for chain in chains:
        regroup(chain.start, True)
        whole.extend(chain)
    if right is not None and regroup(right, False) and len(whole.steps) > 1:
        whole.steps[-2] = whole.steps[-2]._replace(folded=True)
    return whole


def same(one: Expr, other: Expr) -> bool:
    """`==`, which is slow to say no under sums, after a quick look."""
    return one is other or (weight(one) == weight(other) and one == other)


def in_parts(bench: Bench, expr: Expr, rewrite: Rewrite) -> Chain:
    """Rewrite each child of the expression."""
    inner = bench.inside(expr.symbols) if isinstance(expr, Sum) else bench
    chains = [rewrite(inner, child) or Chain(child) for child in expr.children]
    return bench.together(expr, chains) if any(chain.steps for chain in chains) else Chain(expr)


def everywhere(bench: Bench, expr: Expr, rewrite: Callable[[Bench, Term], Chain | None]) -> Chain:
    """Rewrite each term, outside definitions."""
    if isinstance(expr, Term):
        return rewrite(bench, expr) or Chain(expr)
    return in_parts(bench, expr, lambda inner, child: everywhere(inner, child, rewrite))


def unfolded(bench: Bench, expr: Expr, wanted: Callable[[Use], bool] = lambda _: True) -> Chain:
    """Write out the wanted uses of definitions, one level deep. Work stops before the nesting nears its limit."""

    def rewrite(bench: Bench, part: Expr) -> Chain:
        bench.budget.spend(1)
        if isinstance(part, Use) and wanted(part):
            bench.budget.spend(weight(part.definition.body))
            return Chain(part).then(Rule.DEFINITION, part.unfolded())
        return in_parts(bench, part, rewrite)

    chain = rewrite(bench, expr).as_one_line()
    if _depth(chain.end) > limits.NESTING.most // 2:
        raise Exhausted
    return chain


def _depth(expr: Expr) -> int:
    return 1 + max(map(_depth, expr.children), default=0)
