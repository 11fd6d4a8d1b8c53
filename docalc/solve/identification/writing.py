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
from docalc.graph.variables import ACTUAL, Event, Setting, Symbol, Value, fresh
from docalc.language.tree import Definition, Expr, Product, Ratio, Term, Use, product, summed
from docalc.solve.chain import Chain, in_children
from docalc.solve.identification.plan import Move, Plan

# A formula with more terms than this prints the parts that it uses twice as definitions.
_LONGEST_WRITTEN_OUT = 40
# A part nested deeper than this becomes a definition too, which keeps the text within the parser's limit.
_DEEPEST_WRITTEN_OUT = 60
_PRODUCT = Product(())


class Route(NamedTuple):
    """A formula, and the way to it: `prove` gives the chain, and adds the lemmas that it cites to the list."""

    formula: Expr
    prove: Callable[[list[Lemma]], Chain]


class Scope(NamedTuple):
    """The event of each node that has a value, under the node's mask, and the symbols that a new sum must not reuse."""

    events: dict[Mask, Event]
    taken: frozenset[Symbol]

    def of(self, nodes: Mask) -> list[Event]:
        found = []
        while nodes:
            found.append(self.events[node := nodes & -nodes])
            nodes ^= node
        return found

    def term(self, y: Mask, do: Mask, given: Mask) -> Term:
        settings = frozenset([Setting(node, value) for node, value, _ in self.of(do)]) if do else ACTUAL
        return Term(frozenset(self.of(y)), frozenset(self.of(given)), settings)


class Writer:
    """Writes one plan, for a term of a query that has these free symbols, under sums that bind those."""

    def __init__(self, graph: Graph, free: frozenset[Symbol], bound: frozenset[Symbol]) -> None:
        self.graph, self.free, self.bound = graph, free, bound
        self.uses: dict[Plan, Use] = {}
        self.lemma_names: dict[Plan, str] = {}

    def route(self, plan: Plan, term: Term) -> Route:
        """The route from the term, which the plan is for."""
        index, events = self.graph.index, {}
        for event in term.outcomes | term.given:
            events[1 << index[event.node]] = event
        for node, value in term.do:
            events[1 << index[node]] = Event(node, value)  # type: ignore[arg-type]
        scope = Scope(events, self.free | self.bound)
        if plan.size > _LONGEST_WRITTEN_OUT:
            self._define_shared_parts(plan)

        def prove(lemmas: list[Lemma]) -> Chain:
            self._prove_shared_parts(lemmas)
            return self.chain(plan, scope)

        return Route(self.formula(plan, scope), prove)

    def _at_any_value(self, nodes: Mask, scope: Scope) -> Scope:
        """The scope with a free symbol for each node that has no value yet. A selection or transport node is 1."""
        events, taken = dict(scope.events), set(scope.taken)
        for position in members(nodes):
            if 1 << position not in events:
                node = self.graph.order[position]
                symbol = min((s for s in self.free if s.node == node), default=fresh(node, self.bound))
                events[1 << position] = Event(node, symbol if self.graph.measured >> position & 1 else "1")
                taken.add(symbol)
        return Scope(events, frozenset(taken))

    def _past_rule(self, plan: Plan, scope: Scope) -> Scope:
        """The scope after a rule, which may bring in nodes whose values do not matter."""
        part = plan.parts[0]
        new = (part.do | part.given) & ~(plan.do | plan.given)
        return self._at_any_value(new, scope) if new else scope

    def _under_sum(self, plan: Plan, scope: Scope) -> tuple[Scope, frozenset[Symbol]]:
        """The scope of a marginal's part, and the new symbols that it sums over."""
        events, symbols = dict(scope.events), []
        for position in members(plan.parts[0].y & ~plan.y):
            symbols.append(symbol := fresh(self.graph.order[position], scope.taken))
            events[1 << position] = Event(symbol.node, symbol)
        return Scope(events, scope.taken.union(symbols)), frozenset(symbols)

    def formula(self, plan: Plan, scope: Scope) -> Expr:
        while type(plan.move) is Rule and plan not in self.uses:
            plan, scope = plan.parts[0], self._past_rule(plan, scope)
        if not plan.parts:
            return scope.term(plan.y, plan.do, plan.given)
        if plan in self.uses:
            return self.uses[plan].substitute(self._arguments(plan, scope))
        if plan.move is Move.MARGINAL:
            inner, symbols = self._under_sum(plan, scope)
            return summed(symbols, self.formula(plan.parts[0], inner))
        return _combined(plan, [self.formula(part, scope) for part in _in_print_order(plan)])

    def chain(self, plan: Plan, scope: Scope) -> Chain:
        chain = Chain(scope.term(plan.y, plan.do, plan.given))
        if not plan.parts:
            return chain
        if plan in self.lemma_names:
            values = self._arguments(plan, scope).items()
            return chain.then(Rule.LEMMA, self.formula(plan, scope), source=self.lemma_names[plan], values=values)
        if isinstance(plan.move, Rule):
            rest = self.chain(plan.parts[0], self._past_rule(plan, scope))
            return chain.then(plan.move, rest.start).extend(rest)
        if plan.move is Move.MARGINAL:
            inner, symbols = self._under_sum(plan, scope)
            rest = self.chain(plan.parts[0], inner)
            is_total_probability = bool(rest.steps) and rest.steps[0].rule is Rule.CHAIN
            chain.then(Rule.MARGINALISING, summed(symbols, rest.start), folded=is_total_probability)
            return chain.extend(rest, (summed(symbols, HOLE),))
        parts = [self.chain(part, scope) for part in _in_print_order(plan)]
        opened = _combined(plan, [part.start for part in parts])
        if plan.move is Move.SPLIT:
            chain.extend(self._factorised(plan, scope))
        else:
            chain.then(Rule.CHAIN if plan.move is Move.CHAIN else Rule.CONDITIONING, opened)
        return chain.extend(in_children(opened if plan.move is Move.RATIO else _PRODUCT, parts))

    def _factorised(self, plan: Plan, scope: Scope) -> Chain:
        """A joint as a product of c-factors.

        The chain rule cuts it, in topological order, into stretches that each lie in one part. Rules 2 and 3 put
        each stretch under its part's interventions, and the chain rule joins the stretches of each part again.
        """
        parts = _in_print_order(plan)
        stretches: dict[Plan, list[Chain]] = {part: [] for part in parts}
        terms = {part: scope.term(part.y, part.do, part.given) for part in parts}
        joint = scope.term(plan.y, plan.do, plan.given)
        # The sets grow stretch by stretch, since to build each anew would take most of the time.
        before, earlier, earlier_set = plan.given, joint.given, scope.term(0, plan.given, 0).do
        own_set = {part: scope.term(0, part.y | part.given, 0).do for part in parts}
        while remaining := plan.y & ~before:
            part = next(part for part in parts if part.y & first(remaining))
            stretch = part.y & remaining & ~self.graph.descendants(remaining & ~part.y, ~plan.do)
            outcomes, own = frozenset(scope.of(stretch)), earlier & (terms[part].outcomes | terms[part].given)
            held = joint.do | earlier_set - own_set[part]
            chain = Chain(Term(outcomes, earlier, joint.do)).then(Rule.TWO, Term(outcomes, own, held))
            for do in (held | terms[part].do, terms[part].do):
                chain.then(Rule.THREE, Term(outcomes, own, do))
            stretches[part].append(chain)
            before, earlier, earlier_set = (
                before | stretch,
                earlier | outcomes,
                earlier_set | scope.term(0, stretch, 0).do,
            )
        every = [chain for part in parts for chain in stretches[part]]
        whole = Chain(joint).then(Rule.CHAIN, product(chain.start for chain in every))
        joins = [Chain(product(chain.end for chain in stretches[part])).then(Rule.CHAIN, terms[part]) for part in parts]
        return whole.extend(in_children(_PRODUCT, every)).extend(in_children(_PRODUCT, joins))

    def _own_scope(self, plan: Plan) -> Scope:
        return self._at_any_value(plan.y | plan.do | plan.given, Scope({}, frozenset()))

    def _arguments(self, plan: Plan, scope: Scope) -> dict[Symbol, Value]:
        """The values here of the symbols that are free in a shared part's lemma."""
        symbols = sorted(self._own_scope(plan).taken | self.uses[plan].free)
        here = ((symbol, scope.events.get(self.graph.mask(symbol.node))) for symbol in symbols)
        return {symbol: event.value for symbol, event in here if event}

    def _define_shared_parts(self, plan: Plan) -> None:
        plans = list(plan.bottom_up())
        limits.FORMULA.check(sum((part.y | part.do | part.given).bit_count() for part in plans if not part.parts))
        users = Counter(part for user in plans for part in user.parts)
        height: dict[Plan, int] = {}
        for shared in plans:
            height[shared] = 1 + max((height[part] for part in shared.parts), default=0)
            if (users[shared] > 1 and shared.size > 2) or height[shared] > _DEEPEST_WRITTEN_OUT:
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


def _combined(plan: Plan, parts: list[Expr]) -> Expr:
    return Ratio(*parts) if plan.move is Move.RATIO else product(parts)


def _in_print_order(plan: Plan) -> Sequence[Plan]:
    """Single terms go before the sums of a product, so that the last sum needs no brackets."""
    if plan.size == len(plan.parts) or plan.move is Move.RATIO:
        return plan.parts
    return sorted(plan.parts, key=lambda part: part.size > 1)
