"""What the text and LaTeX printers share: the order of things, the brackets, and the numbering of definitions."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from fractions import Fraction
from typing import ClassVar

from docalc.graph.variables import (
    Event,
    Item,
    Setting,
    Speller,
    Symbol,
    Value,
    Variable,
    assignments,
    place_of,
    reading_order,
)
from docalc.language.claims import Claim, Monotone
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
    factors_of,
)


class Printer(Speller, ABC):
    """Prints several expressions, which share one numbering of their `where` definitions."""

    BAR: ClassVar[str]
    COMMA: ClassVar[str]
    SPACE: ClassVar[str]
    TIMES: ClassVar[str]
    DO: ClassVar[str]
    EXPECTATION: ClassVar[str]
    INDEPENDENT: ClassVar[str]
    MONOTONE: ClassVar[str]
    SET: ClassVar[str]
    WHERE: ClassVar[str]
    SEMICOLON: ClassVar[str]

    def __init__(self, expressions: Iterable[Expr]) -> None:
        self._expressions = list(expressions)
        self._numbers: dict[Definition, int] = {}
        self._spelled: dict[Item, tuple[tuple[bool, str, str], str]] = {}
        self._terms: dict[tuple[object, ...], str] = {}

    @abstractmethod
    def _alone(self, spelled: str) -> str:
        """A name that stands as a factor, kept from looking like P, E or q1."""

    @abstractmethod
    def _sum_sign(self, symbols: frozenset[Symbol]) -> str: ...

    @abstractmethod
    def _ratio(self, ratio: Ratio) -> str: ...

    @abstractmethod
    def _brackets(self, text: str) -> str: ...

    @abstractmethod
    def _definition_name(self, number: int) -> str: ...

    def whole(self, expr: Expr) -> str:
        """The formula with its `where` clause."""
        text = self.formula(expr)
        return text + self.WHERE + self.SEMICOLON.join(self.definitions()) if self._numbers else text

    def definitions(self) -> list[str]:
        """Each `q1(x,y) = ...`, after those that it uses."""
        return [f"{self._use(d, d.parameters)} = {self.formula(d.body)}" for d in definitions_in(self._expressions)]

    def formula(self, expr: Expr) -> str:
        """The expression, with no `where` clause."""
        if isinstance(expr, Term):
            return self._term(expr)
        if isinstance(expr, Product | Sum):
            return self._product(expr)
        if isinstance(expr, Ratio):
            return self._ratio(expr)
        if isinstance(expr, Addition | Negative):
            return self._addition(expr.summands if isinstance(expr, Addition) else [expr])
        if isinstance(expr, Use):
            return self._use(expr.definition, expr.arguments)
        if isinstance(expr, Magnitude):
            return self._alone(self.symbol(expr.symbol))
        assert isinstance(expr, Number)
        return _decimal(expr.value)

    def claim(self, claim: Claim) -> str:
        if isinstance(claim, Monotone):
            return f"{self.MONOTONE}({self.name(claim.cause)}{self.COMMA}{self.name(claim.effect)})"
        left, right = (
            (self.SET % ", ".join(side) if len(side) > 1 else side[0])
            for side in (sorted(map(self.variable, side), key=reading_order) for side in (claim.left, claim.right))
        )
        stated = (self._equation(event.variable, event.value) for event in claim.stated)
        conditions = ", ".join(sorted([*map(self.variable, claim.given), *stated], key=reading_order))
        return f"{left} {self.INDEPENDENT} {right}" + (f" {self.BAR.strip()} {conditions}" if conditions else "")

    def _listed(self, items: Iterable[Item]) -> str:
        known, spelled = self._spelled, []
        for item in items:
            if (entry := known.get(item)) is None:
                entry = known[item] = place_of(item), self.item(item)
            spelled.append(entry)
        spelled.sort()
        return self.COMMA.join([text for _, text in spelled])

    def _term(self, term: Term) -> str:
        key = term.outcomes, term.given, term.do
        if key not in self._terms:
            self._terms[key] = f"P({self._listed(term.outcomes)}{self._conditions(term)})"
        return self._terms[key]

    def _conditions(self, term: Term) -> str:
        parts = [f"{self.DO}({self._listed(term.do)})"] if term.do else []
        parts += [self._listed(term.given)] if term.given else []
        return self.BAR + self.COMMA.join(parts) if parts else ""

    def _use(self, definition: Definition, arguments: Sequence[Value]) -> str:
        if not self._numbers:
            self._numbers = {d.meaning: number for number, d in enumerate(definitions_in(self._expressions), 1)}
        pairs = zip(definition.parameters, arguments, strict=True)
        listed = self.COMMA.join([self._listed([Setting(parameter.node, value)]) for parameter, value in pairs])
        return f"{self._definition_name(self._numbers[definition.meaning])}({listed})"

    def _product(self, expr: Expr) -> str:
        """Factors side by side. A sum that comes last needs no brackets, and is followed in a loop."""
        parts: list[str] = []
        while True:
            factors = expr.factors if isinstance(expr, Product) else (expr,)
            last = factors[-1]
            is_open = isinstance(last, Sum) and not averaged(last)
            for position, factor in enumerate(factors[:-1] if is_open else factors):
                parts += [self.TIMES if isinstance(factor, Number) else self.SPACE] if position else []
                parts.append(self._factor(factor))
            if not (is_open and isinstance(last, Sum)):
                return "".join(parts)
            parts += [self.SPACE * (len(factors) > 1), self._sum_sign(last.symbols), " "]
            expr = last.body

    def _factor(self, expr: Expr) -> str:
        if isinstance(expr, Term):
            return self._term(expr)
        if isinstance(expr, Sum) and (found := averaged(expr)):
            variables, term = found
            inside = self.SPACE.join(self._alone(self.variable(variable)) for variable in variables)
            return f"{self.EXPECTATION}[{inside}{self._conditions(term)}]"
        text = self.formula(expr)
        return text if isinstance(expr, Number | Magnitude | Use) else self._brackets(text)

    def _addition(self, summands: Sequence[Expr]) -> str:
        parts = []
        later: set[Symbol] = set()
        for summand in reversed(summands):
            operand = summand.operand if isinstance(summand, Negative) else summand
            text = self.formula(operand)
            # A reader may take a sum to reach past the sign, when a later summand has its symbol.
            misleads = isinstance(operand, Addition | Negative) or not later.isdisjoint(_left_open(operand))
            parts += [self._brackets(text) if misleads else text, " - " if isinstance(summand, Negative) else " + "]
            later |= summand.free
        parts[-1] = parts[-1].strip(" +")
        return "".join(reversed(parts))


def _left_open(expr: Expr) -> set[Symbol]:
    """The symbols of the sums that reach to the end of the expression."""
    symbols: set[Symbol] = set()
    while isinstance(last := expr.factors[-1] if isinstance(expr, Product) else expr, Sum) and not averaged(last):
        symbols |= last.symbols
        expr = last.body
    return symbols


def averaged(expr: Sum) -> tuple[list[Variable], Term] | None:
    """The variables whose product this sum averages, and their term, if it is an expectation."""
    factors = factors_of(expr.body)
    if len(factors) < 2 or not (isinstance(factors[0], Magnitude) or isinstance(factors[1], Magnitude)):
        return None
    symbols = [factor.symbol for factor in factors if isinstance(factor, Magnitude)]
    term = next((factor for factor in factors if isinstance(factor, Term)), None)
    if term is None or len(symbols) != len(factors) - 1 or len(symbols) > 20 or set(symbols) != expr.symbols:
        return None
    variables = {event.value: event.variable for event in term.outcomes}
    context = [*term.given, Event("", "", term.do), *(Event("", "", event.world) for event in term.outcomes)]
    is_clean = expr.symbols.isdisjoint(value for _, value in assignments(context))
    if is_clean and variables.keys() == expr.symbols and len(set(variables.values())) == len(term.outcomes):
        return [variables[symbol] for symbol in symbols], term
    return None


def _decimal(value: Fraction) -> str:
    places = 0
    while 10**places % value.denominator and places <= value.denominator.bit_length():
        places += 1
    digits = str(value.numerator * 10**places // value.denominator).zfill(places + 1)
    return f"{digits[:-places]}.{digits[-places:]}" if places else digits
