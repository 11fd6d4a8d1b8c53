"""From a plan to its formula, and to the kernel steps that prove it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

from docalc import limits
from docalc.calculus.proof import Lemma
from docalc.calculus.steps import HOLE, Rule
from docalc.graph.graph import Graph
from docalc.graph.masks import Mask, first, members
from docalc.graph.variables import Event, Setting, Symbol, Value, fresh
from docalc.language.tree import Definition, Expr, Product, Ratio, Term, Use, product, summed
from docalc.solve.chain import Chain, in_children
from docalc.solve.identification.plan import Move, Plan

# A formula with more terms than this prints the parts that it uses twice as definitions.
_LONGEST_WRITTEN_OUT = 40


class Route(NamedTuple):
    """A formula, and the way to it: `prove` gives the chain, and adds the lemmas that it cites to the list."""

    formula: Expr
    prove: Callable[[list[Lemma]], Chain]


class Scope(NamedTuple):
    """The value of each node, by position, and the symbols that a new sum must not reuse."""

    values: dict[int, Value]
    taken: frozenset[Symbol]


class Writer:
    """Writes one plan. `spare` has the symbol for a node whose value does not matter, where it is not the plain one."""

    def __init__(self, graph: Graph, spare: dict[str, Symbol]) -> None:
        self.graph, self.spare = graph, spare
        self.uses: dict[Plan, Use] = {}
        self.lemma_names: dict[Plan, str] = {}

    def route(self, plan: Plan, term: Term, taken: frozenset[Symbol]) -> Route:
        """The route from the term, which the plan is for."""
        index = self.graph.index
        values = {index[item[0]]: item[1] for part in (term.outcomes, term.given, term.do) for item in part}
        scope = Scope(values, taken)  # type: ignore[arg-type]
        if plan.size > _LONGEST_WRITTEN_OUT:
            self._define_shared_parts(plan)

        def prove(lemmas: list[Lemma]) -> Chain:
            self._prove_shared_parts(lemmas)
            return self.chain(plan, scope)

        return Route(self.formula(plan, scope), prove)

    def _events(self, nodes: Mask, scope: Scope) -> frozenset[Event]:
        order, values = self.graph.order, scope.values
        return frozenset([Event(order[position], values[position]) for position in members(nodes)])

    def term(self, y: Mask, do: Mask, given: Mask, scope: Scope) -> Term:
        order, values = self.graph.order, scope.values
        settings = frozenset([Setting(order[position], values[position]) for position in members(do)])
        return Term(self._events(y, scope), self._events(given, scope), settings)

    def _any_value(self, position: int) -> Value:
        node = self.graph.order[position]
        return self.spare.get(node) or Symbol(node) if self.graph.measured >> position & 1 else "1"

    def _inner(self, plan: Plan, scope: Scope) -> tuple[Scope, frozenset[Symbol]]:
        """The scope of the plan's parts, and the symbols that it sums over."""
        new = 0
        for part in plan.parts:
            new |= part.y | part.do | part.given
        new &= ~(plan.y | plan.do | plan.given)
        if not new:
            return scope, frozenset()
        if plan.move is Move.MARGINAL:
            added: dict[int, Value] = {p: fresh(self.graph.order[p], scope.taken) for p in members(new)}
        else:
            added = {p: self._any_value(p) for p in members(new) if p not in scope.values}
        symbols = frozenset([value for value in added.values() if isinstance(value, Symbol)])
        return Scope(scope.values | added, scope.taken | symbols), symbols

    def _combined(self, plan: Plan, symbols: frozenset[Symbol], parts: Sequence[Expr]) -> Expr:
        if plan.move is Move.MARGINAL:
            return summed(symbols, parts[0])
        return Ratio(*parts) if plan.move is Move.RATIO else product(parts)

    def formula(self, plan: Plan, scope: Scope) -> Expr:
        if plan.move is Move.READ:
            return self.term(plan.y, plan.do, plan.given, scope)
        if plan in self.uses:
            return self.uses[plan].substitute(self._arguments(plan, scope))
        inner, symbols = self._inner(plan, scope)
        if isinstance(plan.move, Rule):
            return self.formula(plan.parts[0], inner)
        return self._combined(plan, symbols, [self.formula(part, inner) for part in _in_print_order(plan)])

    def chain(self, plan: Plan, scope: Scope) -> Chain:
        chain = Chain(self.term(plan.y, plan.do, plan.given, scope))
        if plan.move is Move.READ:
            return chain
        if plan in self.lemma_names:
            values = self._arguments(plan, scope)
            return chain.then(
                Rule.LEMMA, self.formula(plan, scope), source=self.lemma_names[plan], values=values.items()
            )
        inner, symbols = self._inner(plan, scope)
        parts = [self.chain(part, inner) for part in _in_print_order(plan)]
        if isinstance(plan.move, Rule):
            return chain.then(plan.move, parts[0].start).extend(parts[0])
        opened = self._combined(plan, symbols, [part.start for part in parts])
        if plan.move is Move.MARGINAL:
            is_total_probability = bool(parts[0].steps) and parts[0].steps[0].rule is Rule.CHAIN
            chain.then(Rule.MARGINALISING, opened, folded=is_total_probability)
            return chain.extend(parts[0], (summed(symbols, HOLE),))
        if plan.move is Move.SPLIT:
            chain.extend(self._factorised(plan, scope))
        else:
            chain.then(Rule.CHAIN if plan.move is Move.CHAIN else Rule.CONDITIONING, opened)
        return chain.extend(in_children(opened, parts))

    def _factorised(self, plan: Plan, scope: Scope) -> Chain:
        """A joint as a product of c-factors.

        The chain rule cuts it, in topological order, into stretches that each lie in one part. Rules 2 and 3 put
        each stretch under its part's interventions, and the chain rule joins the stretches of each part again.
        """
        parts = _in_print_order(plan)
        stretches: dict[Plan, list[Chain]] = {part: [] for part in parts}
        before = plan.given
        while remaining := plan.y & ~before:
            part = next(part for part in parts if part.y & first(remaining))
            stretch = part.y & remaining & ~self.graph.descendants(remaining & ~part.y, ~plan.do)
            own, others = before & (part.y | part.given), before & ~(part.y | part.given)
            chain = Chain(self.term(stretch, plan.do, before, scope))
            chain.then(Rule.TWO, self.term(stretch, plan.do | others, own, scope))
            for do in (plan.do | others | part.do, part.do):
                chain.then(Rule.THREE, self.term(stretch, do, own, scope))
            stretches[part].append(chain)
            before |= stretch
        every = [chain for part in parts for chain in stretches[part]]
        whole = Chain(self.term(plan.y, plan.do, plan.given, scope)).then(
            Rule.CHAIN, product(chain.start for chain in every)
        )
        joins = [
            Chain(product(chain.end for chain in stretches[part])).then(
                Rule.CHAIN, self.term(part.y, part.do, part.given, scope)
            )
            for part in parts
        ]
        return whole.extend(in_children(Product(()), every)).extend(in_children(Product(()), joins))

    def _own_scope(self, plan: Plan) -> Scope:
        values = {position: self._any_value(position) for position in members(plan.y | plan.do | plan.given)}
        return Scope(values, frozenset(value for value in values.values() if isinstance(value, Symbol)))

    def _arguments(self, plan: Plan, scope: Scope) -> dict[Symbol, Value]:
        """The values here of the symbols that are free in a shared part's lemma."""
        symbols = self._own_scope(plan).taken | self.uses[plan].free
        return {symbol: scope.values.get(self.graph.index[symbol.node], symbol) for symbol in sorted(symbols)}

    def _define_shared_parts(self, plan: Plan) -> None:
        plans = list(plan.bottom_up())
        limits.FORMULA.check(sum((part.y | part.do | part.given).bit_count() for part in plans if not part.parts))
        users = Counter(part for user in plans for part in user.parts)
        height: dict[Plan, int] = {}
        for shared in plans:
            height[shared] = 1 + max((height[part] for part in shared.parts), default=0)
            if (users[shared] > 1 and shared.size > 2) or height[shared] > 60:
                body = self.formula(shared, self._own_scope(shared))
                parameters = sorted(body.free, key=lambda symbol: self.graph.index[symbol.node])
                self.uses[shared] = Use(Definition(parameters, body), tuple(parameters))
                height[shared] = 0

    def _prove_shared_parts(self, lemmas: list[Lemma]) -> None:
        self.lemma_names = {}
        for plan, use in self.uses.items():
            chain = self.chain(plan, self._own_scope(plan)).then(Rule.DEFINITION, use)
            self.lemma_names[plan] = f"L{len(lemmas) + 1}"
            lemmas.append(Lemma(self.lemma_names[plan], chain.start, tuple(chain.steps)))


def _in_print_order(plan: Plan) -> Sequence[Plan]:
    """Single terms go before the sums of a product, so that the last sum needs no brackets."""
    if plan.size == len(plan.parts) or plan.move is Move.RATIO:
        return plan.parts
    return sorted(plan.parts, key=lambda part: part.size > 1)
