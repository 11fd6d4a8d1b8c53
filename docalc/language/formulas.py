"""From the syntax tree of a formula to an expression."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

from lark import Token, Tree

from docalc import limits
from docalc.graph.graph import Graph
from docalc.graph.variables import Symbol, Variable, fresh
from docalc.language.layout import place
from docalc.language.names import Index, spelling
from docalc.language.shorthands import SHORTHANDS, expand, mean
from docalc.language.terms import Conditions, Terms
from docalc.language.tree import (
    ONE,
    Definition,
    Expr,
    Magnitude,
    Negative,
    Number,
    Ratio,
    Use,
    addition,
    product,
    summed,
)
from docalc.language.written import PLAIN_TERM, Item, Mention, Mistake, plain_mentions

DIGITS = limits.Limit(1_000, "digits in a number")
_DIVISION = ("/", "÷", "∕", r"\div")
_LABEL = re.compile(r"[1-9][0-9]*(\.[0-9]+)?")


class Call(NamedTuple):
    """`q1(x,y)`, as a use or as the head of a definition."""

    name: str
    items: Sequence[Item]
    at: int


def call_in(node: Any) -> Call | None:
    """The call that a node of the syntax tree is. A bare `q1` may turn out to be a symbol."""
    if isinstance(node, Mention):
        name = node.name.replace("_", "") + node.digits
        is_bare = node.form == "name" and not (node.primes or node.subscripts)
        return Call(name, (), node.at) if is_bare and re.fullmatch("q[0-9]+", name) else None
    if isinstance(node, Token) and node.type == "PLAIN_USE":
        name, _, inside = node[:-1].partition("(")
        return Call(name, plain_mentions(inside, place(node) + len(name) + 1), place(node))
    if isinstance(node, Tree) and node.data == "use":
        head, items = node.children
        return Call("q" + re.sub("[^0-9]", "", head), items or (), place(head))
    return None


class _Monomial(NamedTuple):
    """A summand inside E[ ]."""

    negative: bool = False
    constants: tuple[Expr, ...] = ()
    variables: tuple[Variable, ...] = ()


class Formulas:
    """Reads the formulas of one text, which share their `where` definitions."""

    def __init__(self, graph: Graph) -> None:
        self.terms = Terms(graph)
        self.definitions: dict[str, Definition] = {}
        self._known: dict[str, Expr] = {}

    def formula(self, node: Tree[Any], depth: int = 0) -> Expr:
        if node.data == "product":
            return self._product(node.children, depth)
        signed = _signed(node)
        return addition(
            [Negative(self._product(part, depth + 2)) if minus else self._product(part, depth + 1) for minus, part in signed]
        )

    def define(self, head: Call, body: Tree[Any]) -> None:
        indices = [self.terms.index(item if isinstance(item, Mention) else self.terms.resolved(item)) for item in head.items]
        self._bind(indices)
        parameters, expr = self._unbind(self.formula(body), indices)
        if len(set(parameters)) < len(parameters):
            raise Mistake(head.at, f"{head.name} has the same parameter twice.")
        if missing := expr.free - set(parameters):
            wanted = ",".join(map(str, [*parameters, *sorted(missing)]))
            raise Mistake(head.at, f"each free symbol must be a parameter. Write {head.name}({wanted}).")
        self.definitions[head.name] = Definition(parameters, expr)

    def _product(self, pieces: Sequence[Any], depth: int) -> Expr:
        """Factors, operators and sums, side by side. Each sum takes all that follows it."""
        outer: list[tuple[list[Expr], bool, list[Index]]] = []
        factors: list[Expr] = []
        operator: Token | None = None
        divided, previous = False, None
        for piece in pieces:
            kind = piece.type if type(piece) is Token else piece.data if type(piece) is Tree else "atom"
            if kind == "OPERATOR":
                operator = piece
                continue
            dividing = operator in _DIVISION
            if operator is None and factors and (divided or kind in ("NUMBER", "group") or len(factors) == 1):
                _check_juxtaposition(previous, piece, divided)
            if kind in ("PLAIN_SUM", "sum"):
                if dividing and outer:
                    raise Mistake(_start(piece), _TWO_SUMS)
                depth += bool(factors or not outer)
                outer.append((factors, dividing, self._bind(self._indices(piece))))
                factors = []
            elif dividing:
                depth += 2 if len(factors) > 1 else 1
                factors = [Ratio(product(factors), self._factor(piece, kind, depth + 1))]
            else:
                factors.append(self._factor(piece, kind, depth + (len(pieces) > 1)))
            limits.NESTING.check(depth, "Name the inner parts with `where`.")
            operator, divided, previous = None, dividing and bool(factors), piece
        return self._close_sums(product(factors), outer)

    def _close_sums(self, expr: Expr, outer: list[tuple[list[Expr], bool, list[Index]]]) -> Expr:
        pending: set[Symbol] = set()
        for factors, dividing, indices in reversed(outer):
            if pending and any(index.lent or index.own in pending for index in indices):
                expr, pending = summed(pending, expr), set()
            symbols, expr = self._unbind(expr, indices)
            pending.update(symbols)
            if factors:
                expr, pending = summed(pending, expr), set()
                expr = Ratio(product(factors), expr) if dividing else product([*factors, expr])
        return summed(pending, expr)

    def _indices(self, node: Any) -> list[Index]:
        mentions = plain_mentions(node[5:-1], place(node) + 5) if isinstance(node, Token) else node.children[1:]
        indices = [self.terms.index(mention) for mention in mentions]
        seen: set[object] = set()
        for index in indices:
            if (key := index.own or spelling(index.mention)) in seen:
                raise Mistake(index.mention.at, f"the sum names {index.mention.name} twice. Give one of them a prime.")
            seen.add(key)
        return indices

    def _bind(self, indices: list[Index]) -> list[Index]:
        self.terms.scope.append({spelling(index.mention): index for index in indices})
        return indices

    def _unbind(self, body: Expr, indices: list[Index]) -> tuple[list[Symbol], Expr]:
        """The symbols of the indices, and the body in which they replace their stand-ins."""
        self.terms.scope.pop()
        symbols = []
        for index in indices:
            symbol, lent = index.own, index.lent
            if lent and lent.node:
                if symbol in body.free:
                    both = f"{index.own.node if index.own else ''} and {lent.node}"
                    raise Mistake(index.mention.at, f"{index.mention.name} is a value of both {both}. Use two symbols.")
                symbol = fresh(lent.node, {*body.free, *symbols, *(other.own for other in indices if other.own)})
                body = body.substitute({lent: symbol, Symbol("", lent.primes): symbol})
            if symbol is None:
                raise self.terms.unknown(index.mention)
            symbols.append(symbol)
        return symbols, body

    def _factor(self, node: Any, kind: str, depth: int) -> Expr:
        if kind in ("PLAIN_TERM", "PLAIN_USE"):
            return self._known.get(node.value) or self._plain(node)
        if kind == "NUMBER":
            DIGITS.check(len(node))
            return Number(Fraction(node))
        if kind == "atom":
            return self._atom(node)
        if call := call_in(node):
            return self._use(call)
        head, inside, *rest = node.children
        if kind == "group":
            return self.formula(inside, depth)
        if kind == "fraction":
            return Ratio(self.formula(inside.children[1], depth + 1), self.formula(rest[0].children[1], depth + 1))
        if kind == "term":
            outcomes = [self.terms.event(item) for item in inside]
            return self.terms.term(outcomes, self.terms.conditions(rest[0]), place(head))
        conditions = self.terms.conditions(rest[0])
        if kind == "shorthand":
            name = max((name for name in SHORTHANDS if name in head), key=len)
            return expand(self.terms, name, inside, conditions, place(head))
        return addition([self._mean(monomial, conditions, place(head)) for monomial in self._monomials(inside)])

    def _plain(self, token: Token) -> Expr:
        loans, found = self.terms.loans, PLAIN_TERM.fullmatch(token)
        call = call_in(token)
        expr = self._use(call) if call else self.terms.plain_term(found, place(token)) if found else ONE
        if loans == self.terms.loans:
            self._known[token.value] = expr
        return expr

    def _atom(self, mention: Mention) -> Expr:
        call, graph = call_in(mention), self.terms.graph
        if call and call.name in self.definitions:
            return self._use(call)
        if mention == Mention(mention.name, mention.at) and mention.name in SHORTHANDS and not self.terms.read(mention):
            marked = [Mention(node, mention.at) for node in (*graph.exposure, *graph.outcome)]
            is_clear = len(graph.exposure) == len(graph.outcome) == 1
            return expand(self.terms, mention.name, marked if is_clear else (), Conditions(), mention.at)
        if mention.name == "p" and mention.subscripts:
            raise Mistake(mention.at, "a probability is written with a capital, as in P(y).")
        return Magnitude(self.terms.symbol(mention))

    def _use(self, call: Call) -> Use:
        if (definition := self.definitions.get(call.name)) is None:
            raise Mistake(call.at, f"{call.name} is not defined. Add `where {call.name}(...) = ...`.")
        parameters = definition.parameters
        if len(call.items) != len(parameters):
            wanted = f"{call.name}({','.join(map(str, parameters))})"
            raise Mistake(call.at, f"expected one value for each parameter of {wanted}, but found {len(call.items)}.")
        return Use(definition, tuple(self.terms.argument(p.node, item) for p, item in zip(parameters, call.items, strict=True)))

    def _mean(self, monomial: _Monomial, conditions: Conditions, at: int) -> Expr:
        means = [mean(self.terms, monomial.variables, conditions, at)] if monomial.variables else []
        expr = product([*monomial.constants, *means])
        return Negative(expr) if monomial.negative else expr

    def _monomials(self, node: Tree[Any]) -> list[_Monomial]:
        """What stands inside E[ ], multiplied out."""
        monomials = []
        for minus, pieces in _signed(node):
            found, operator, previous = [_Monomial(minus)], None, None
            divided = False
            for piece in pieces:
                if isinstance(piece, Token) and piece.type == "OPERATOR":
                    operator = piece
                    continue
                if operator is None and previous is not None:
                    _check_juxtaposition(previous, piece, divided)
                divided = operator in _DIVISION
                found = _multiplied(found, self._reciprocal(piece) if divided else self._random_factor(piece))
                operator, previous = None, piece
            monomials += found
            limits.SUMMANDS.check(len(monomials))
        return monomials

    def _random_factor(self, node: Any) -> list[_Monomial]:
        if isinstance(node, Mention):
            return [_Monomial(variables=(self.terms.variable(node),))]
        if isinstance(node, Token) and node.type == "NUMBER":
            return [_Monomial(constants=(self._factor(node, "NUMBER", 0),))]
        if isinstance(node, Tree) and node.data == "group":
            return self._monomials(node.children[1])
        if isinstance(node, Tree) and node.data == "fraction":
            return _multiplied(self._random_factor(node.children[1]), self._reciprocal(node.children[2]))
        raise Mistake(
            _start(node),
            "E[ ] holds variables and numbers only. To average a term, write the sum, as in sum_z E[Y|x,z] P(z).",
        )

    def _reciprocal(self, node: Any) -> list[_Monomial]:
        monomials = self._random_factor(node)
        if any(monomial.variables for monomial in monomials):
            raise Mistake(_start(node), "E[ ] can only divide by a number. Write the sum, as in sum_x P(x) / x.")
        return [_Monomial(constants=(Ratio(ONE, addition([self._mean(m, Conditions(), 0) for m in monomials])),))]


_TWO_SUMS = "`sum_w a / sum_w b` could be `(sum_w a) / (sum_w b)` or `sum_w (a / sum_w b)`. Add the brackets."


def _multiplied(left: list[_Monomial], right: list[_Monomial]) -> list[_Monomial]:
    limits.SUMMANDS.check(len(left) * len(right))
    limits.NESTING.check(max(len(m.constants) + len(m.variables) for m in left), "E[ ] has too many factors.")
    return [
        _Monomial(a.negative != b.negative, a.constants + b.constants, a.variables + b.variables)
        for a in left
        for b in right
    ]


def _signed(node: Tree[Any]) -> Iterable[tuple[bool, list[Any]]]:
    """The products of a formula, each with whether a minus precedes it."""
    minus = False
    for child in [node] if node.data == "product" else node.children:
        if isinstance(child, Token):
            minus = child != "+"
        else:
            yield minus, child.children


def _start(node: Any) -> int:
    return node.at if isinstance(node, Mention) else place(node if isinstance(node, Token) else node.children[0])


def _check_juxtaposition(left: Any, right: Any, divided: bool) -> None:
    if divided:
        raise Mistake(_start(right), "`a/b c` could be `(a/b) c` or `a/(b c)`. Add the brackets.")
    if isinstance(right, Token) and right.type == "NUMBER":
        raise Mistake(_start(right), f"a number starts its product or follows an operator. To multiply, write * {right}.")
    for node in (left, right):
        if _is_label(node):
            raise Mistake(_start(node), "this could be an equation's label or a factor. Remove it, or multiply with *.")


def _is_label(node: Any) -> bool:
    if not isinstance(node, Tree) or node.data != "group" or node.children[0] != "(":
        return False
    inside = node.children[1].children
    return len(inside) == 1 and isinstance(inside[0], Token) and bool(_LABEL.fullmatch(inside[0]))
