"""The stored forms of a graph, a formula and a proof. `reader` reads them back; docs/formats.md defines them.

A formula or a proof has one list of `parts`. Each part is written once, and refers to earlier ones by position.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, Final, NamedTuple

from docalc.calculus.proof import Lemma, Proof
from docalc.calculus.steps import Step
from docalc.graph.graph import Graph
from docalc.graph.variables import Event, Setting, Symbol, Value, Variable, World
from docalc.io.json.shapes import Data
from docalc.language.claims import Claim
from docalc.language.tree import Definition, Expr, Magnitude, Number, Sum, Term, Use, definitions_in

VERSION: Final = 1


class Formula(NamedTuple):
    """An expression with the graph that gives it its meaning."""

    graph: Graph
    expr: Expr

    def __str__(self) -> str:
        return str(self.expr)


def header(kind: str) -> Data:
    return {"format": "docalc", "version": VERSION, "kind": kind}


def graph_data(graph: Graph) -> Data:
    return {
        "nodes": graph.nodes,
        "directed": graph.directed,
        "bidirected": graph.bidirected,
        "marks": {mark: graph.names(nodes) for mark, nodes in graph.marked.items() if nodes},
        "domains": graph.domains,
        "positions": graph.positions,
        "labels": graph.labels,
    }


def formula_data(formula: Formula) -> Data:
    graph, expr = formula
    parts = _Parts([expr])
    root = parts.expr(expr)
    return {"text": str(expr), "latex": expr.latex(), "graph": graph_data(graph), "parts": parts.listed, "root": root}


def proof_data(proof: Proof) -> Data:
    steps = [step for chain in proof.chains for step in chain.steps]
    parts = _Parts([*(c.start for c in proof.chains), *(e for s in steps for e in (s.left, s.right, *s.context))])
    lemmas = [{"name": lemma.name} | parts.chain(lemma) for lemma in proof.lemmas]
    main = parts.chain(proof.chains[-1])
    assumptions = list(map(_claim, proof.assumptions))
    return {
        "graph": graph_data(proof.graph),
        "parts": parts.listed,
        "assumptions": assumptions,
        "lemmas": lemmas,
    } | main


def _claim(claim: Claim) -> str:
    from docalc.language.text import ExactPrinter

    return ExactPrinter([]).claim(claim)


class _Parts:
    """Gives each distinct part its position. Sets are put in order first, so the hash seed plays no role."""

    def __init__(self, expressions: list[Expr]) -> None:
        self._positions: dict[tuple[Any, ...], int] = {}
        self._items: dict[Event | Setting | Symbol, int] = {}
        self._worlds: dict[World, int] = {}
        # Equal trees may differ in the order of their factors, which a reader should get back. So they go by identity.
        self._trees: dict[int, int] = {}
        self._definitions: dict[Definition, int] = {}
        for definition in definitions_in({id(expr): expr for expr in expressions}.values()):
            parameters = tuple(self._value(symbol.node, symbol) for symbol in definition.parameters)
            self._definitions[definition.meaning] = self._part("definition", parameters, self.expr(definition.body))

    @property
    def listed(self) -> list[tuple[Any, ...]]:
        return list(self._positions)

    def _part(self, *part: object) -> int:
        return self._positions.setdefault(part, len(self._positions))

    def _value(self, node: str, value: Value | Variable) -> int:
        if isinstance(value, Variable):
            return self._part("variable", node, self._world(value.world))
        return self._part("symbol", *value) if isinstance(value, Symbol) else self._part("value", node, value)

    def _world(self, world: World) -> int:
        if world not in self._worlds:
            self._worlds[world] = self._part("world", self._set(world))
        return self._worlds[world]

    def _set(self, items: Iterable[Event | Setting | Symbol]) -> tuple[int, ...]:
        known = self._items
        for item in sorted((item for item in items if item not in known), key=lambda item: (item.node, str(item))):
            position = self._value(item.node, item if isinstance(item, Symbol) else item.value)
            in_world = isinstance(item, Event) and item.world
            known[item] = self._part("event", position, self._world(in_world)) if in_world else position
        return tuple(sorted(map(known.__getitem__, items)))

    def expr(self, expr: Expr) -> int:
        if id(expr) not in self._trees:
            self._trees[id(expr)] = self._part(type(expr).__name__.lower(), *self._fields(expr))
        return self._trees[id(expr)]

    def _fields(self, expr: Expr) -> tuple[object, ...]:
        if isinstance(expr, Term):
            return self._set(expr.outcomes), self._set(expr.given), self._world(expr.do)
        if isinstance(expr, Sum):
            return self._set(expr.symbols), self.expr(expr.body)
        if isinstance(expr, Use):
            pairs = zip(expr.definition.parameters, expr.arguments, strict=True)
            return self._definitions[expr.definition.meaning], tuple(self._value(p.node, a) for p, a in pairs)
        if isinstance(expr, Magnitude):
            return (self._value(expr.symbol.node, expr.symbol),)
        return (str(expr),) if isinstance(expr, Number) else tuple([self.expr(child) for child in expr.children])

    def chain(self, chain: Lemma) -> Data:
        return {"start": self.expr(chain.start), "steps": list(map(self._step, chain.steps))}

    def _step(self, step: Step) -> Data:
        optional = {
            "context": list(map(self.expr, step.context)),
            "source": step.source if isinstance(step.source, str | None) else _claim(step.source),
            "values": [[self._value(s.node, s), self._value(s.node, value)] for s, value in step.values],
            "folded": step.folded,
        }
        required = {"rule": step.rule.value, "left": self.expr(step.left), "right": self.expr(step.right)}
        return required | {key: value for key, value in optional.items() if value}
