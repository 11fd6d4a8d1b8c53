"""From the syntax tree of a formula to an expression."""

from __future__ import annotations

from typing import NamedTuple

from docalc.graph.graph import Graph
from docalc.graph.variables import Symbol, fresh
from docalc.language.expectations import expectation
from docalc.language.layout import syntax_tree
from docalc.language.names import Index
from docalc.language.pieces import SUMS, Call, Plain, Syntax, call_in, number_in, pieces_of, signed, start_of
from docalc.language.shorthands import SHORTHANDS, expand
from docalc.language.terms import Conditions, Terms
from docalc.language.tree import Definition, Expr, Magnitude, Negative, Ratio, Use, addition, product, summed
from docalc.language.written import SIMPLE_TERM, Mention, Mistake, check_nesting, plain_mentions


def _shallow(expr: Expr) -> Expr:
    """Checked as it grows, a tree never gets deep enough to overflow Python's stack."""
    if expr.children:
        check_nesting(expr.height)
    return expr


class _OpenSum(NamedTuple):
    """A sum whose body is still being read, with the factors before it and, if it divides them, its numerator."""

    indices: list[Index]
    before: list[Expr]
    numerator: Expr | None


class Formulas:
    """Reads the formulas of one text, which share their `where` definitions."""

    def __init__(self, graph: Graph) -> None:
        self.terms = Terms(graph)
        self._definitions: dict[str, Definition] = {}
        self._known: dict[str, Expr] = {}
        self._known_indices: dict[str, list[Index]] = {}

    def formula(self, node: Syntax) -> Expr:
        if node.data == "product":
            return self._product(node)
        summands = []
        for minus, part in signed(node):
            expr = self._product(part)
            summands.append(Negative(expr) if minus else expr)
        return _shallow(addition(summands))

    def define(self, head: Call, body: Syntax) -> None:
        if stated := next((item for item in head.items if isinstance(item, Mention) and item.values), None):
            raise Mistake(stated.at, "expected a symbol such as x, with no subscript or value.")
        indices = self.terms.bind(self.terms.indices(head.items))
        parameters, expr = self._unbind(indices, self.formula(body))
        if missing := expr.free - set(parameters):
            wanted = ",".join(map(str, [*parameters, *sorted(missing)]))
            raise Mistake(head.at, f"each free symbol must be a parameter. Write {head.name}({wanted}).")
        self._definitions[head.name] = Definition(parameters, expr)

    def _product(self, node: Syntax) -> Expr:
        """Each sum takes all that follows it. A division takes the factors since the last ratio."""
        sums: list[_OpenSum] = []
        factors: list[Expr] = []
        since = 0
        for kind, piece, divides in pieces_of(node):
            numerator = None
            if divides:
                since = min(since, len(factors) - 1)
                numerator, factors[since:] = product(factors[since:]), []
            if kind in SUMS:
                sums.append(_OpenSum(self.terms.bind(self._indices(piece)), factors, numerator))
                factors, since = [], 0
                continue
            factor = self._factor(kind, piece)
            factors.append(factor if numerator is None else _shallow(Ratio(numerator, factor)))
            since = len(factors) if divides else since
        return self._close(sums, product(factors)) if sums else _shallow(product(factors))

    def _indices(self, sign: Syntax) -> list[Index]:
        if not isinstance(sign, Plain):
            return self.terms.indices(sign.children[1:])
        if sign.text not in self._known_indices:
            listed = sign.text[len("sum_") :].strip("{}")
            mentions = plain_mentions(listed, sign.at + sign.text.index(listed, len("sum_")))
            self._known_indices[sign.text] = self.terms.indices(mentions)
        return [Index(index.mention, index.spelling, index.own) for index in self._known_indices[sign.text]]

    def _close(self, sums: list[_OpenSum], expr: Expr) -> Expr:
        """Wrap the open sums round their body. Those in a row become one sum, built once."""
        row: set[Symbol] = set()
        repeats = 0
        for indices, before, numerator in reversed(sums):
            if row and any(index.lent or index.own in row for index in indices):
                expr, row = summed(row, expr), set()
                check_nesting(repeats := repeats + 1)
            symbols, expr = self._unbind(indices, expr)
            row.update(symbols)
            if before or numerator:
                expr, row = summed(row, expr), set()
                expr = _shallow(product([*before, expr if numerator is None else Ratio(numerator, expr)]))
        return _shallow(summed(row, expr))

    def _unbind(self, indices: list[Index], body: Expr) -> tuple[list[Symbol], Expr]:
        """The symbols of the indices, and the body in which they replace their stand-ins."""
        self.terms.unbind(indices)
        symbols: list[Symbol] = []
        for index in indices:
            symbol, lent = index.own, index.lent
            if lent and lent.node:
                if symbol and symbol in body.free:
                    both = f"{symbol.node} and {lent.node}"
                    raise Mistake(index.mention.at, f"{index.mention.name} is a value of both {both}. Use two symbols.")
                symbol = fresh(lent.node, {*body.free, *symbols, *(other.own for other in indices if other.own)})
                body = body.substitute({lent: symbol, Symbol("", lent.primes): symbol})
            if symbol is None:
                raise self.terms.unknown(index.mention)
            symbols.append(self.terms.varying(symbol, index.mention.at))
        return symbols, body

    def _factor(self, kind: str, node: Syntax) -> Expr:
        if kind in ("plain term", "plain use"):
            return self._known.get(node.text) or self._plain(node)
        if kind == "NUMBER":
            return number_in(node)
        if kind == "atom":
            return self._atom(node)
        if call := call_in(node):
            return self._use(call)
        head, inside, *rest = node.children
        if kind == "group":
            return self.formula(inside)
        if kind == "fraction":
            return _shallow(Ratio(self._factor("group", inside), self._factor("group", rest[0])))
        outcomes = [self.terms.event(item) for item in inside] if kind == "term" else []
        conditions, at = self.terms.conditions(rest[0]), start_of(head)
        if kind == "shorthand":
            return expand(self.terms, max((s for s in SHORTHANDS if s in head), key=len), inside, conditions, at)
        return (
            self.terms.term(outcomes, conditions, at) if outcomes else expectation(self.terms, inside, conditions, at)
        )

    def _plain(self, plain: Plain) -> Expr:
        loans, call = self.terms.loans, call_in(plain)
        expr = self._use(call) if call else self.lone_term(plain)
        if loans == self.terms.loans:
            self._known[plain.text] = expr
        return expr

    def lone_term(self, plain: Plain) -> Expr:
        try:
            if found := SIMPLE_TERM.fullmatch(plain.text):
                return self.terms.simple_term(found)
            return self._factor("term", syntax_tree(plain.text, "term", lines=False))
        except Mistake as mistake:
            raise Mistake(plain.at + mistake.at, mistake.message) from None

    def _atom(self, mention: Mention) -> Expr:
        call, graph = call_in(mention), self.terms.graph
        if call and call.name in self._definitions:
            return self._use(call)
        if mention.name in SHORTHANDS and mention == Mention(mention.name, mention.at) and not self.terms.read(mention):
            is_marked = len(graph.exposure) == len(graph.outcome) == 1
            marked = [Mention(node, mention.at) for node in (*graph.exposure, *graph.outcome) if is_marked]
            return expand(self.terms, mention.name, marked, Conditions(), mention.at)
        return Magnitude(self.terms.varying(self.terms.symbol(mention), mention.at))

    def _use(self, call: Call) -> Use:
        if (definition := self._definitions.get(call.name)) is None:
            raise Mistake(call.at, f"{call.name} is not defined. Add `where {call.name}(...) = ...`.")
        parameters = definition.parameters
        if len(call.items) != len(parameters):
            wanted = f"{call.name}({','.join(map(str, parameters))})"
            raise Mistake(call.at, f"expected one value for each parameter of {wanted}, but found {len(call.items)}.")
        pairs = zip(parameters, call.items, strict=True)
        return Use(definition, tuple([self.terms.argument(parameter.node, item) for parameter, item in pairs]))
