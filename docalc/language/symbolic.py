"""Expressions as sympy objects. No text is ever handed to sympy to be evaluated."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import Any

import sympy
from sympy.core.function import AppliedUndef, UndefinedFunction
from sympy.core.symbol import Str

from docalc.graph.variables import Event, Setting, Symbol, Value, Variable, Verbatim, World, reading_order
from docalc.language.latex import latex_name, to_latex
from docalc.language.text import to_text
from docalc.language.tree import (
    Addition,
    Definition,
    Expr,
    Magnitude,
    Negative,
    Number,
    Product,
    Ratio,
    Sum,
    Term,
    Use,
    definitions_in,
)


def to_sympy(expr: Expr) -> Any:
    """The expression in sympy's `Sum`, `Mul` and `Add`, over a `Probability` for each term.

    A sum over z runs from 0 to `n_Z - 1`, so substituting the size lets `doit` write it out. A `where` definition
    stays a function, `q1(x,y)`, whose `definition` is a `Lambda`; `doit` unfolds it.

    >>> from docalc.language.builder import P, sum_over
    >>> total = to_sympy(sum_over("Z", P("Y", given="Z") * P("Z")))
    >>> total
    Sum(P(y|z)*P(z), (z, 0, n_Z - 1))
    >>> total.subs(size_of("Z"), 2).doit()
    P(y|Z=0)*P(Z=0) + P(y|Z=1)*P(Z=1)
    """
    functions: dict[Definition, Any] = {}
    for number, definition in enumerate(definitions_in([expr]), 1):
        # `meaning` takes part in the function's equality, so the q1 of two formulas are not confused.
        function = UndefinedFunction(f"q{number}", bases=(Shared,), meaning=definition.meaning)
        function.definition = sympy.Lambda(
            tuple(map(_value, definition.parameters)), _convert(definition.body, functions)
        )
        functions[definition.meaning] = function
    return _convert(expr, functions)


def size_of(node: str) -> Any:
    """The sympy symbol for how many values the node has."""
    return sympy.Symbol(f"n_{node}") if _PLAIN.fullmatch(node) else _Escaped(f"n_{node}")


class Probability(sympy.Expr):  # type: ignore[misc]
    """A term. Its arguments are the outcomes, the conditions and do(), as tuples of (node, value, subscript)."""

    is_commutative = True
    is_nonnegative = True

    @property
    def term(self) -> Term:
        """The term, with whatever has been substituted for its symbols as stated values."""
        outcomes, given = (frozenset(_read_event(*event) for event in part) for part in self.args[:2])
        return Term(outcomes, given, _read_world(self.args[2]))

    def _sympystr(self, printer: Any) -> str:
        return to_text(self.term)

    def _latex(self, printer: Any) -> str:
        return to_latex(self.term)

    def _pretty(self, printer: Any) -> Any:
        return printer._print(Str(to_text(self.term)))

    def _eval_simplify(self, **options: Any) -> Probability:
        return self

    def doit(self, **hints: Any) -> Probability:
        return self


class Shared(AppliedUndef):  # type: ignore[misc]
    """A use of a `where` definition."""

    def doit(self, **hints: Any) -> Any:
        parameters, body = self.definition.args
        bound = {symbol for total in body.atoms(sympy.Sum) for symbol in total.variables}
        if any(argument.free_symbols & bound for argument in self.args):
            body = body.as_dummy()
        body = body.subs(dict(zip(parameters, self.args, strict=True)), simultaneous=True)
        return body.doit(**hints) if hints.get("deep", True) else body


class _Escaped(sympy.Symbol):  # type: ignore[misc]
    """A symbol whose name sympy would take for LaTeX."""

    def _latex(self, printer: Any) -> str:
        name = self.name.rstrip("'")
        primes = self.name[len(name) :]
        return latex_name(re.sub(r"\\(.)", r"\1", name[1:-1]) if name[0] == '"' else name) + str(primes)


_PLAIN = re.compile(r"[A-Za-z][A-Za-z0-9]*'*")


def _convert(expr: Expr, functions: dict[Definition, Any]) -> Any:
    parts = [_convert(child, functions) for child in expr.children]
    match expr:
        case Term():
            return Probability(_listed(expr.outcomes), _listed(expr.given), _listed(expr.do))
        case Number():
            return sympy.Rational(expr.value.numerator, expr.value.denominator)
        case Magnitude():
            return _value(expr.symbol)
        case Use():
            return functions[expr.definition.meaning](*map(_value, expr.arguments))
        case Sum():
            # sympy lists the innermost limit first.
            symbols = sorted(expr.symbols, key=reading_order, reverse=True)
            return sympy.Sum(parts[0], *[(_value(symbol), 0, size_of(symbol.node) - 1) for symbol in symbols])
        case Ratio():
            return parts[0] / parts[1]
        case Negative():
            return -parts[0]
    assert isinstance(expr, Product | Addition)
    return sympy.Mul(*parts) if isinstance(expr, Product) else sympy.Add(*parts)


class _Label(sympy.AtomicExpr):  # type: ignore[misc]
    """A stated value that is no whole number."""

    is_commutative = True

    def __new__(cls, text: str) -> Any:
        label = super().__new__(cls)
        label.text = text
        return label

    def __getnewargs__(self) -> tuple[str]:
        return (self.text,)

    def _hashable_content(self) -> tuple[str]:
        return (self.text,)

    def _sympystr(self, printer: Any) -> str:
        return str(self.text)

    def _latex(self, printer: Any) -> str:
        return latex_name(self.text)


def _value(value: Value) -> Any:
    if isinstance(value, str):
        return sympy.Integer(int(value)) if re.fullmatch(r"0|-?[1-9][0-9]{0,17}", value) else _Label(value)
    name = str(value)
    return sympy.Symbol(name) if _PLAIN.fullmatch(name) else _Escaped(name)


def _listed(items: Iterable[Event | Setting]) -> Any:
    """Tuples of (node, value, subscript). A nested setting has an empty tuple for its value."""

    def entry(item: Event | Setting) -> Any:
        if isinstance(item.value, Variable):
            return sympy.Tuple(Str(item.node), sympy.Tuple(), _listed(item.value.world))
        return sympy.Tuple(Str(item.node), _value(item.value), _listed(item.world if isinstance(item, Event) else ()))

    return sympy.Tuple(*map(entry, sorted(items, key=lambda item: (item.node, str(item)))))


def _read_event(node: Any, value: Any, world: Any) -> Event:
    if isinstance(value, sympy.Symbol):
        primes = len(value.name) - len(value.name.rstrip("'"))
        for name in (str(node.name), Verbatim(node.name)):
            if str(Symbol(name, primes)) == value.name:
                return Event(name, Symbol(name, primes), _read_world(world))
    return Event(node.name, str(value), _read_world(world))


def _read_world(settings: Any) -> World:
    def setting(node: Any, value: Any, world: Any) -> Setting:
        event = _read_event(node, value, world)
        return Setting(event.node, event.variable if isinstance(value, sympy.Tuple) else event.value)

    return frozenset(setting(*entry) for entry in settings)
