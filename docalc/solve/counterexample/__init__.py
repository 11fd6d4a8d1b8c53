"""Two models that show an effect to be unidentifiable: they agree on all that is observed, and differ on it.

`identification.hedges` finds a small hedge. `wiring` lays parities of bits along it, as two sets of `equations`, in
which positivity and agreement are linear algebra. `coding` turns the bits into the nodes' own values, to evaluate the
query and to build the models. The first pair that differs on the query is the answer.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping
from fractions import Fraction
from itertools import islice, product
from typing import Final, Self

from docalc.data.evaluation import Evaluator
from docalc.data.model import Model
from docalc.display import Displayable
from docalc.errors import DocalcError, QueryError, listing
from docalc.graph.graph import Graph
from docalc.graph.masks import members
from docalc.graph.variables import Event, Setting, Symbol, reading_order
from docalc.language.sources import roles
from docalc.language.tree import Expr, Term
from docalc.solve.counterexample.coding import Coded, Coding, fraction, side_by_side
from docalc.solve.counterexample.wiring import seen_bits, wire
from docalc.solve.identification.hedges import Effect, Forest, Links
from docalc.solve.identify import Identification, Status

# How many districts of a term, hedges of a district and values of the query's symbols are compared.
_DISTRICTS, _FORESTS, _VALUES = 8, 4, 8


class Counterexample(Displayable, tuple[Model, Model]):
    """A pair of models. With its symbols at the values in `at` the query is `stated`, and has the two `values`.

    `equations` is both models as text, short enough to check by hand.
    """

    def __new__(cls, models: tuple[Model, Model], *_: object) -> Self:
        return super().__new__(cls, models)

    def __init__(
        self,
        models: tuple[Model, Model],
        query: Expr,
        at: Mapping[Symbol, str],
        values: tuple[Fraction, Fraction],
        equations: str,
    ) -> None:
        self.graph: Final = models[0].graph
        self.query: Final = query
        self.at: Final = dict(at)
        self.stated: Final = query.substitute(at)
        self.values: Final = values
        self.equations: Final = equations

    def __str__(self) -> str:
        one, other = map(fraction, self.values)
        return (
            f"Two positive models agree on P({listing(self.graph.observed)}), "
            f"but {self.stated} is {one} in the first and {other} in the second.\n{self.equations}"
        )

    __repr__ = __str__


def counterexample(identification: Identification) -> Counterexample:
    """Two strictly positive models of the graph, in fractions, with one observed joint and two values of the query.

    Their nodes are parities of bits along a small hedge. A node has two values unless it declares more, is a latent
    one that several of the hedge's edges pass through, or must both belong to the hedge and lead out of it. The
    pair is checked by linear algebra, in polynomial time.

    >>> pair = dc.identify(dc.Graph.parse("X -> Y; X <-> Y"), "P(y|do(x))").counterexample()
    >>> [model.probability("P(Y=1|do(X=1))") for model in pair]
    [Fraction(1, 2), Fraction(1, 10)]
    """
    graph, query = identification.graph, identification.query
    if identification.status is Status.IDENTIFIED:
        raise QueryError(f"{query} is identified, so models that agree on the data agree on it. See its proof.")
    parts = [roles(graph, source) for source in identification.sources]
    if not parts or any(do or given & ~graph.measured for _, do, given in parts):
        raise QueryError(
            "Counter-examples are for observations of one population, and not for experiments or selected samples. "
            f"The reason here: {identification.witness}"
        )
    failure: DocalcError | None = None
    for forest, links in sorted(_candidates(graph, query), key=lambda candidate: _size(*candidate)):
        try:
            if pair := _checked(graph, query, forest, links):
                return pair
        except DocalcError as error:
            failure = failure or error
    raise failure or QueryError(
        f"docalc has no counter-example for {query}: it builds them on hedges among the observed nodes, and none "
        f"changes this query. The reason here: {identification.witness}"
    )


def _size(forest: Forest, links: Links) -> tuple[int, int]:
    return (forest.outer & links.carriers).bit_count(), (forest.outer | links.nodes).bit_count()


def _candidates(graph: Graph, query: Expr) -> Iterator[tuple[Forest, Links]]:
    """Hedges of the query's effects, each also with a link from any treatment whose values the query compares."""
    terms = query.terms()
    values = Counter(node for node, _ in {pair for term in terms for pair in term.assignments()})
    compared = graph.mask(node for node in values if values[node] > 1)
    effects = dict.fromkeys(Effect.of(graph, part) for term in terms for part in _effects_in(graph, term))
    for effect in filter(None, effects):
        for district, hull in islice(effect.obstacles(), _DISTRICTS):
            for forest in islice(effect.forests(district, hull), _FORESTS):
                for contrasted in (None, *members(compared & effect.do)[:_FORESTS]):
                    yield forest, effect.links(forest, contrasted)


def _effects_in(graph: Graph, term: Term) -> Iterator[Term]:
    """The term's effect in each of its worlds, among the observed nodes. What differs on one often differs on it."""
    observed = set(graph.observed)
    outcomes, given = term.in_worlds()
    for world in sorted({event.world for event in outcomes}, key=lambda world: sorted(map(str, world))):
        y, w = (
            frozenset(Event(event.node, "") for event in events if event.world == world and event.node in observed)
            for events in (outcomes, given)
        )
        yield Term(y, w, frozenset(Setting(node, "") for node, _ in world if node in observed))


def _checked(graph: Graph, query: Expr, forest: Forest, links: Links) -> Counterexample | None:
    """The models of a hedge, if they differ on the query."""
    first, second = wire(graph, forest, links)
    if not (first.is_positive() and second.is_positive() and first.agrees(second, seen_bits(graph, first))):
        raise AssertionError(f"docalc has a fault: its two models for {query} do not agree on what is observed.")
    coding = Coding(graph, query, first.sources)
    pair = Coded(coding, first), Coded(coding, second)
    for at in islice(_assignments(coding, query), _VALUES):
        stated = query.substitute(at)
        one, other = (e.table(e.factor(stated), ()).get(()) for e in map(Evaluator, pair))
        if one is not None and other is not None and one != other:
            models = pair[0].model(), pair[1].model()
            return Counterexample(models, query, at, (one, other), side_by_side(coding, first, second))
    return None


def _assignments(coding: Coding, query: Expr) -> Iterator[dict[Symbol, str]]:
    """Values for the free symbols, distinct for those of one node, with 1 before 0."""
    symbols: dict[str, list[Symbol]] = {}
    for symbol in sorted(query.free, key=reading_order):
        symbols.setdefault(symbol.node, []).append(symbol)
    choices = [((values := coding.domains[node])[1::-1] + values[2:], values) for node in symbols]
    for chosen in product(*choices):
        yield {s: v for own, row in zip(symbols.values(), chosen, strict=True) for s, v in zip(own, row, strict=False)}
