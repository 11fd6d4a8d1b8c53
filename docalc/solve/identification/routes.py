"""The route from any expression to a formula: each term that no source provides is rewritten in its place."""

from __future__ import annotations

from docalc import limits
from docalc.calculus.proof import Lemma
from docalc.calculus.steps import Rule
from docalc.graph.variables import Symbol
from docalc.language.tree import Expr, Sum, Term, Use
from docalc.solve.chain import Chain, in_children
from docalc.solve.identification.effects import Sources
from docalc.solve.identification.plan import Plan
from docalc.solve.identification.verdict import Failure
from docalc.solve.identification.witnesses import Witness
from docalc.solve.identification.writing import Route, Writer

_CANCELLING_BUDGET = 2_000


class Router:
    """Finds one query's route. A term that has none stays as it is, and is listed in `failures`."""

    def __init__(self, sources: Sources, query: Expr) -> None:
        self.sources, self.query = sources, query
        self.failures: list[Failure] = []
        self.plans: list[Plan] = []
        self.crosses_worlds = False
        self._unfolded = 0

    def after_cancelling(self) -> Route | None:
        """The query's route, if its failing terms cancel or sum out."""
        from docalc.solve.rewrite.bench import Bench, Budget
        from docalc.solve.rewrite.shorten import shortened

        shorter = shortened(Bench(self.sources.graph, Budget(_CANCELLING_BUDGET)), self.query)
        failures, self.failures, self.plans = self.failures, [], []
        second = self.route(shorter.end) if shorter.steps else None
        if second is not None and not self.failures:
            return _after(shorter, second)
        self.failures = failures
        return None

    def route(self, expr: Expr, bound: frozenset[Symbol] = frozenset(), depth: int = 0) -> Route:
        if isinstance(expr, Term):
            return _unchanged(expr) if expr.is_regular and self.sources.provide(expr) else self._term(expr, bound)
        if isinstance(expr, Use) and not all(map(self.sources.provide, expr.terms())):
            self._unfolded += 1
            limits.NESTING.check(depth, "The definitions of a query are written out to identify it.")
            limits.SUMMANDS.check(self._unfolded)
            return _after(
                Chain(expr).then(Rule.DEFINITION, body := expr.unfolded()), self.route(body, bound, depth + 1)
            )
        if not expr.children:
            return _unchanged(expr)
        inner = bound | expr.symbols if isinstance(expr, Sum) else bound
        routes = [self.route(child, inner, depth + 1) for child in expr.children]
        formula = expr.with_children([route.formula for route in routes])
        return Route(formula, lambda lemmas: in_children(expr, [route.prove(lemmas) for route in routes]))

    def _term(self, term: Term, bound: frozenset[Symbol]) -> Route:
        graph, free = self.sources.graph, self.query.free
        outcome: Plan | Chain | Witness
        if term.is_regular:
            outcome = self.sources.plan(term, is_factor=self.crosses_worlds)
        else:
            from docalc.solve.identification.counterfactuals import reduce

            self.crosses_worlds = True
            outcome = reduce(graph, self.sources.hidden_from(term), term, bound, free)
        if isinstance(outcome, Plan):
            self.plans.append(outcome)
            return Writer(graph, free, bound).route(outcome, term)
        if isinstance(outcome, Witness):
            if not self.sources.provide(term):
                self.failures.append(Failure(term, bound, outcome))
            return _unchanged(term)
        known = len(self.failures)
        rest = self.route(outcome.end, bound)
        if len(self.failures) == known:
            return _after(outcome, rest)
        # Each factor of a counterfactual term is needed, so the failure of one is that of the term.
        firmest = max((failure.witness for failure in self.failures[known:]), key=lambda witness: witness.conclusive)
        self.failures[known:] = [Failure(term, bound, firmest)]
        return _unchanged(term)


def _unchanged(expr: Expr) -> Route:
    return Route(expr, lambda _: Chain(expr))


def _after(chain: Chain, rest: Route) -> Route:
    def prove(lemmas: list[Lemma]) -> Chain:
        return Chain(chain.start).extend(chain).extend(rest.prove(lemmas))

    return Route(rest.formula, prove)
