"""Test a rule, a criterion or an identification function against exact models, and shrink what breaks it."""

from __future__ import annotations

import random
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from itertools import product
from typing import Final, Generic, NamedTuple, TypeAlias, TypedDict, TypeVar, Unpack, cast

import numpy as np
from hypothesis import HealthCheck, Phase, Verbosity, find, settings, strategies as st
from hypothesis.errors import NoSuchExample

from docalc.data.evaluation import Evaluator
from docalc.data.model import Model
from docalc.data.tensors.contraction import whole
from docalc.display import Displayable
from docalc.errors import QueryError
from docalc.graph.graph import Graph
from docalc.graph.variables import Event, Symbol, Variable, fresh
from docalc.language.claims import Independence
from docalc.language.parser import parse, parse_claim
from docalc.language.tree import Expr, Term, term
from docalc.strategies import questions
from docalc.strategies.generators import graphs, models
from docalc.strategies.questions import Choose, RuleInstance

Drawn = TypeVar("Drawn")
Equation: TypeAlias = tuple[str | Expr, str | Expr]
_QUESTIONS_PER_NODE: Final = 20


@dataclass(frozen=True, repr=False)
class Refutation(Displayable):
    """In this model of the graph, the two `sides` that the `instance` equates have the two `values`."""

    graph: Graph
    instance: RuleInstance | Independence | Term
    model: Model
    sides: tuple[Expr, Expr]
    values: tuple[Fraction, Fraction]

    def __str__(self) -> str:
        numbers = "".join(f"\n  {side} = {value}" for side, value in zip(self.sides, self.values, strict=True))
        return f"Refuted in the graph {self.graph}, for {self.instance}:{numbers}\nin this model:\n{self.model}"

    __repr__ = __str__


@dataclass(frozen=True, repr=False)
class NoRefutation(Displayable):
    """So many `instances` were asserted in so many `graphs`, and all held. It is false as a truth value."""

    graphs: int
    instances: int

    def __bool__(self) -> bool:
        return False

    def __str__(self) -> str:
        if not self.instances:
            return f"Nothing was tested: the function asserted nothing in {self.graphs:,} graphs."
        return f"No counter-example in {self.instances:,} instances on {self.graphs:,} graphs. That is no proof."

    __repr__ = __str__


class Options(TypedDict, total=False):
    """Each size up to `max_nodes` is tried in turn, on `examples` graphs whose nodes have `levels` values."""

    max_nodes: int
    max_arcs: int
    levels: int
    examples: int
    seed: int


def refute_rule(
    condition: Callable[[Graph, RuleInstance], object],
    equation: int | Callable[[RuleInstance], Equation],
    **options: Unpack[Options],
) -> Refutation | NoRefutation:
    """The smallest case found in which the condition is true and the equation false.

    The equation is that of rule 1, 2 or 3, or a function that gives two sides. The options are `max_nodes=4`,
    `max_arcs=3`, `levels=2` values a node, `examples=100` graphs of each size, and `seed=0`.
    """
    if isinstance(equation, int):
        equation = partial(RuleInstance.equation, rule=equation)

    def asserted(graph: Graph, instance: RuleInstance) -> _Assertion | None:
        return _equated(graph, *equation(instance)) if condition(graph, instance) else None

    return _Trial(questions.rule_instance, asserted, **options).run()


def refute_independence(
    criterion: Callable[[Graph, Independence], object],
    *,
    claim: str | None = None,
    nodes: Iterable[str] = (),
    counterfactual: bool = True,
    **options: Unpack[Options],
) -> Refutation | NoRefutation:
    """The smallest case found in which the criterion accepts a claim that is false.

    To test one `claim` in every graph, list the `nodes` that it names. The other options are those of `refute_rule`.
    """
    if claim is not None and not nodes:
        raise QueryError('List the nodes that the claim names, as in nodes=["T", "Y"].')

    def question(graph: Graph, choose: Choose) -> Independence:
        if claim is None:
            return questions.claim(graph, choose, counterfactual=counterfactual)
        if not isinstance(parsed := parse_claim(claim, graph), Independence):
            raise QueryError(f"{parsed} is no independence claim. Write one such as Y ⫫ X | Z.")
        return parsed

    def asserted(graph: Graph, instance: Independence) -> _Assertion | None:
        return _factorised(instance) if criterion(graph, instance) else None

    return _Trial(question, asserted, **options).run(nodes)


def refute_identification(
    function: Callable[[Graph, Term], str | Expr | None],
    *,
    conditional: bool = True,
    counterfactual: bool = False,
    **options: Unpack[Options],
) -> Refutation | NoRefutation:
    """The smallest case found in which the function's formula differs from its query. None is no answer, and passes.

    The queries are effects, or with `counterfactual` cross-world terms. The other options are those of `refute_rule`.
    """

    def asserted(graph: Graph, query: Term) -> _Assertion | None:
        return None if (formula := function(graph, query)) is None else _equated(graph, query, formula)

    build = questions.counterfactual if counterfactual else questions.effect
    return _Trial(partial(build, conditional=conditional), asserted, **options).run()


class _Assertion(NamedTuple):
    """left = right, at all values of the symbols in which those that are `distinct` differ within each node."""

    left: Expr
    right: Expr
    distinct: frozenset[Symbol]

    def broken(self, evaluator: Evaluator) -> tuple[Expr, Expr] | None:
        """The sides at the first values where both are defined, and differ."""
        gap = whole(evaluator.factor(difference := self.left - self.right))
        differs = (gap.values != 0) & (True if gap.gaps is None else gap.gaps == 0)
        symbols = [*cast("tuple[Symbol, ...]", gap.axes), *sorted(difference.free.difference(gap.axes))]
        domains = [evaluator.domains[symbol.node] for symbol in symbols]
        for cell in np.argwhere(differs):
            fixed = [[values[k]] for values, k in zip(domains, cell, strict=False)]
            for labels in product(*fixed, *domains[len(cell) :]):
                at = dict(zip(symbols, labels, strict=True))
                if len({(symbol.node, at[symbol]) for symbol in self.distinct}) == len(self.distinct):
                    return self.left.substitute(at), self.right.substitute(at)
        return None


def _equated(graph: Graph, *sides: str | Expr) -> _Assertion:
    left, right = (parse(side, graph) for side in sides)
    return _Assertion(left, right, left.free | right.free)


def _factorised(claim: Independence) -> _Assertion:
    """P(a,b|c) = P(a|c) P(b|c), where each variable has a symbol of its own."""
    taken, events = set(claim.free), dict[Variable, Event]()
    for variable in sorted(claim.left | claim.right | claim.given, key=str):
        taken.add(symbol := fresh(variable.node, taken))
        events[variable] = Event(variable.node, symbol, variable.world)
    a, b, c = ({events[variable] for variable in side} for side in (claim.left, claim.right, claim.given))
    c |= claim.stated
    return _Assertion(term(a | b, c), term(a, c) * term(b, c), claim.free)


Instance = TypeVar("Instance", RuleInstance, Independence, Term)


@dataclass
class _Trial(Generic[Instance]):
    """Whether a graph fails depends on the graph alone, which is what lets Hypothesis shrink it well."""

    question: Callable[[Graph, Choose], Instance]
    asserted: Callable[[Graph, Instance], _Assertion | None]
    max_nodes: int = 4
    max_arcs: int = 3
    levels: int = 2
    examples: int = 100
    seed: int = 0

    def __post_init__(self) -> None:
        if self.examples < 1:
            raise QueryError(f"A trial needs one or more examples; got {self.examples}.")
        self._failures: dict[Graph, tuple[Instance, _Assertion, Model] | None] = {}
        self._tested = 0

    def run(self, nodes: Iterable[str] = ()) -> Refutation | NoRefutation:
        named = [nodes] if isinstance(nodes, str) else list(nodes)
        graphs(max_nodes=self.max_nodes, max_arcs=self.max_arcs, nodes=named)  # Refuses sizes that no graph has.
        for size in range(max(2, len(named)), self.max_nodes + 1):
            sized = graphs(min_nodes=size, max_nodes=size, max_arcs=self.max_arcs, nodes=named)
            if (graph := self._least(sized, self._fails)) is not None:
                return self._refutation(self._pruned(graph))
        return NoRefutation(len(self._failures), self._tested)

    def _least(self, strategy: st.SearchStrategy[Drawn], fails: Callable[[Drawn], object]) -> Drawn | None:
        quiet = settings(
            max_examples=self.examples,
            database=None,
            deadline=None,
            derandomize=False,
            phases=(Phase.generate, Phase.shrink),
            suppress_health_check=list(HealthCheck),
            verbosity=Verbosity.quiet,
        )
        with suppress(NoSuchExample):
            return find(strategy, lambda drawn: bool(fails(drawn)), settings=quiet, random=random.Random(self.seed))
        return None

    def _fails(self, graph: Graph) -> bool:
        if graph not in self._failures:
            self._failures[graph] = next(self._failing(graph), None)
        return self._failures[graph] is not None

    def _failing(self, graph: Graph) -> Iterator[tuple[Instance, _Assertion, Model]]:
        """The instances that fail in a model with no coincidences, the shortest first."""
        rng = random.Random(self.seed)
        instances = {self.question(graph, rng.choice) for _ in range(_QUESTIONS_PER_NODE * len(graph.nodes))}
        model = Model.random(graph, self.seed, levels=self.levels)
        evaluator = Evaluator(model)
        for instance in sorted(instances, key=lambda instance: (len(str(instance)), str(instance))):
            if assertion := self.asserted(graph, instance):
                self._tested += 1
                if assertion.broken(evaluator):
                    yield instance, assertion, model

    def _pruned(self, graph: Graph) -> Graph:
        """Hypothesis makes its choices small. This makes sure that no edge of the graph is needless."""
        while smaller := next(filter(self._fails, _with_an_edge_less(graph)), None):
            graph = smaller
        return graph

    def _refutation(self, graph: Graph) -> Refutation:
        failure = self._failures[graph]
        assert failure is not None
        instance, assertion, model = failure
        model = self._least(models(graph, levels=self.levels), lambda m: assertion.broken(Evaluator(m))) or model
        sides = assertion.broken(Evaluator(model))
        assert sides is not None
        return Refutation(graph, instance, model, sides, (model.probability(sides[0]), model.probability(sides[1])))


def _with_an_edge_less(graph: Graph) -> Iterator[Graph]:
    for arc in graph.bidirected:
        yield graph.rewired(graph.directed, (other for other in graph.bidirected if other != arc))
    for arrow in graph.directed:
        yield graph.rewired((other for other in graph.directed if other != arrow), graph.bidirected)
