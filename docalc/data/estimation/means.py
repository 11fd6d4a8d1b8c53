"""Expectations of an outcome that is never tabulated, from its total in each cell.

Where a formula is linear in the distribution of Y, `sum_y y f(y)` is f with each cell's total of Y in place of its
weight, and `sum_y f(y)` is f with the weight. `empirical.MOMENTS` makes those f at Y=1 and at Y=0.
"""

from __future__ import annotations

from docalc.data.estimation.empirical import MOMENTS
from docalc.graph.variables import Symbol, Value
from docalc.language import tree
from docalc.language.tree import Definition, Expr, Magnitude, Term


class _NotLinear(Exception):
    pass


def averaged_nodes(query: Expr) -> list[str]:
    return sorted({part.symbol.node for body in query.bodies() for part in body.walk() if isinstance(part, Magnitude)})


def by_moments(formula: Expr, node: str) -> Expr | None:
    """The formula with each sum over the node replaced by a moment, or None if it needs the node's distribution."""
    rewriter = _Rewriter(node)
    try:
        for definition in tree.definitions_in([formula]):
            rewriter.define(definition)
        rewritten, degree = rewriter.rewrite(formula)
    except _NotLinear:
        return None
    return None if degree else rewritten


class _Rewriter:
    """Beside each rewritten part go the node's symbols that are free in it. It is linear in each of them."""

    def __init__(self, node: str) -> None:
        self.node = node
        self.definitions: dict[Definition, Definition] = {}

    def define(self, definition: Definition) -> None:
        body, linear = self.rewrite(definition.body)
        _require(linear == {symbol for symbol in definition.parameters if symbol.node == self.node})
        self.definitions[definition.meaning] = Definition(definition.parameters, body)

    def _symbols(self, values: list[Value]) -> set[Symbol]:
        symbols = {value for value in values if isinstance(value, Symbol) and value.node == self.node}
        _require(len(symbols) == len(values))
        return symbols

    def rewrite(self, expr: Expr) -> tuple[Expr, set[Symbol]]:
        own = {symbol for symbol in expr.free if symbol.node == self.node}
        match expr:
            case Term(outcomes, given, do):
                _require(
                    own == self._symbols([e.value for e in outcomes if e.node == self.node or e.value in own])
                    and len(own) <= 1
                )
                _require(all(item[0] != self.node and item[1] not in own for item in (*given, *do)))
                return expr, own
            case tree.Use(definition, arguments):
                pairs = zip(definition.parameters, arguments, strict=True)
                _require(own == self._symbols([v for parameter, v in pairs if parameter.node == self.node or v in own]))
                return tree.Use(self.definitions[definition.meaning], arguments), own
            case tree.Sum(symbols, body):
                bound = {symbol for symbol in symbols if symbol.node == self.node}
                factors, moments = list(tree.factors_of(body)), {}
                for symbol in bound:
                    moments[symbol] = MOMENTS[weighted := Magnitude(symbol) in factors]
                    if weighted:
                        factors.remove(Magnitude(symbol))
                inner, linear = self.rewrite(tree.product(factors))
                _require(bound <= linear)
                return tree.summed(symbols - bound, inner.substitute(moments)), own
        parts = [self.rewrite(child) for child in expr.children]
        if isinstance(expr, tree.Addition):
            _require(all(linear == own for _, linear in parts))
        else:
            _require(sum(len(linear) for _, linear in parts) == len(own))
            _require(not (isinstance(expr, tree.Ratio) and parts[1][1]))
        return expr.with_children([part for part, _ in parts]), own


def _require(condition: bool) -> None:
    if not condition:
        raise _NotLinear
