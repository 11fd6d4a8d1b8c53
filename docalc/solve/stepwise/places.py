"""The parts of a line, and the families of rewrites that can be tried at one."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, Final, NamedTuple, TypeVar

from docalc.calculus.steps import Context
from docalc.graph.graph import Graph
from docalc.graph.variables import Symbol, Value, fresh, reading_order
from docalc.language.claims import Claim
from docalc.language.tree import Expr, Sum
from docalc.solve.chain import Chain, frame

TOTAL_PROBABILITY: Final = "total probability"
UN_NESTING: Final = "un-nesting"
Item = TypeVar("Item")


class Family(NamedTuple):
    """Uses of one rule that differ in a set of nodes. `make` gets one of the `choices` for each node of the set.

    A family that is `whole` has one set only, of all its nodes. `part` is what is rewritten, if not the whole place.
    A listing skips the `hopeless` nodes, which spares a walk through the graph for each.
    """

    rule: str
    choices: Mapping[str, Sequence[Any]]
    make: Callable[[frozenset[Any]], Chain]
    whole: bool = False
    part: Expr | None = None
    hopeless: frozenset[str] = frozenset()


def single(rule: str, nodes: Iterable[str], chain: Chain, part: Expr | None = None) -> Family:
    return Family(rule, dict.fromkeys(sorted(nodes, key=reading_order), (None,)), lambda _: chain, True, part)


def by_node(items: Iterable[Item], node: Callable[[Item], str] = lambda item: item.node) -> dict[str, list[Item]]:  # type: ignore[attr-defined]
    choices: dict[str, list[Item]] = {}
    for item in sorted(items, key=lambda item: (reading_order(node(item)), str(item))):
        choices.setdefault(node(item), []).append(item)
    return choices


class Place(NamedTuple):
    """A part of the line. `known` has each node's values that are stated, free or bound by a sum around the part."""

    graph: Graph
    assumptions: tuple[Claim, ...]
    expr: Expr
    context: Context
    known: Mapping[str, tuple[Value, ...]]

    def values(self, node: str) -> tuple[Value, ...]:
        """What a rule may give to a node that it brings in: a value that is in use here, else a new symbol."""
        return self.known.get(node) or (Symbol(node),)

    def unused(self, node: str) -> Symbol:
        """A symbol for a new sum, which neither captures nor hides another."""
        return fresh(node, {value for value in self.known.get(node, ()) if isinstance(value, Symbol)})

    def random_nodes(self) -> tuple[str, ...]:
        return self.graph.names(self.graph.measured | self.graph.marked["latent"])


def places(graph: Graph, assumptions: tuple[Claim, ...], start: Expr, line: Expr) -> Iterator[Place]:
    """Each part of the line, in reading order. Symbols that were free at the `start` are still in use."""
    stated = [(n, v) for expr in (start, line) for t in expr.terms() for n, v in t.assignments() if isinstance(v, str)]
    free = [(symbol.node, symbol) for symbol in start.free | line.free]
    pending = [Place(graph, assumptions, line, (), _with({}, [*stated, *free]))]
    while pending:
        yield (place := pending.pop())
        expr, children = place.expr, place.expr.children
        known = _with(place.known, [(s.node, s) for s in expr.symbols]) if isinstance(expr, Sum) else place.known
        pending += [
            place._replace(expr=child, context=(*place.context, frame(expr, children, k)), known=known)
            for k, child in reversed(list(enumerate(children)))
        ]


def _with(known: Mapping[str, tuple[Value, ...]], more: list[tuple[str, Value]]) -> dict[str, tuple[Value, ...]]:
    values = dict(known)
    for node, value in sorted(more, key=lambda pair: reading_order(pair[1])):
        values[node] = tuple(dict.fromkeys([*values.get(node, ()), value]))
    return values
