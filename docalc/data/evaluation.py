"""The value of an expression, from anything that gives the probabilities of events: tables or a model."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import reduce
from itertools import combinations, product
from math import prod
from numbers import Rational
from typing import Any, Protocol, TypeAlias

import numpy as np

from docalc import limits
from docalc.data.counts import Array
from docalc.data.domains import Domains
from docalc.data.tensors.contraction import contract, pointwise, quotient, whole
from docalc.data.tensors.dense import (
    UNBOUNDED,
    Axis,
    Cells,
    Tensor,
    definedness,
    negative,
    placed,
    plus,
    where_defined,
    with_causes,
)
from docalc.data.tensors.sparse import ADVICE, Factor, Flag, sizes_of
from docalc.display import Displayable
from docalc.errors import DataError
from docalc.graph.variables import Symbol, Value, joined, reading_order, substitute_events, substitute_world
from docalc.language import tree
from docalc.language.tree import Definition, Expr, Term

Labels: TypeAlias = tuple[str, ...]


class Distribution(Protocol):
    """What an expression is evaluated on."""

    @property
    def domains(self) -> Domains: ...

    @property
    def exact(self) -> bool:
        """Whether cells are objects, Fractions or sympy expressions, and not floats."""

    def masses(self, term: Term) -> tuple[Factor, Factor | None]:
        """A numerator and a denominator for the term, with its symbols as axes. None stands for 1."""


class Causes:
    """Numbers the divisions by zero, so that a gap which reaches the answer can be explained."""

    def __init__(self) -> None:
        self._starts = [1]
        self._divisions: list[tuple[Callable[[dict[Axis, int]], str], dict[Axis, Array]]] = []

    def flag(self, describe: Callable[[dict[Axis, int]], str]) -> Flag:
        def gaps(columns: dict[Axis, Array], count: int) -> Array:
            self._divisions.append((describe, columns))
            self._starts.append(self._starts[-1] + count)
            return np.arange(*self._starts[-2:])

        return gaps

    def explain(self, gap: int) -> str:
        number = bisect_right(self._starts, gap % UNBOUNDED) - 1
        describe, columns = self._divisions[number]
        return describe({axis: int(column[gap % UNBOUNDED - self._starts[number]]) for axis, column in columns.items()})


@dataclass(frozen=True, eq=False, repr=False)
class ValueTable(Displayable, Mapping[Labels, Any]):
    """A number for each way to give values to some symbols. Symbols of one node have distinct values.

    A key has one label per symbol: `table["1", "0"]`. `undefined` has the cause for each key that has no number.
    """

    symbols: tuple[Symbol, ...]
    cells: dict[Labels, Any]
    undefined: dict[Labels, str]

    def __getitem__(self, key: object) -> Any:
        return self.cells[tuple(map(str, key if isinstance(key, tuple) else (key,)))]

    def __iter__(self) -> Iterator[Labels]:
        return iter(self.cells)

    def __len__(self) -> int:
        return len(self.cells)

    def __str__(self) -> str:
        rows = [[*key, shown(value)] for key, value in self.cells.items()]
        return aligned([[*map(str, self.symbols), "value"], *rows, *([*key, "undefined"] for key in self.undefined)])

    __repr__ = __str__

    def require_defined(self, advice: str = "") -> None:
        for key, cause in self.undefined.items():
            at = ", ".join(f"{symbol}={label}" for symbol, label in zip(self.symbols, key, strict=True))
            raise DataError(f"There is no value{' at ' + at if at else ''}: {cause}. {advice}".rstrip())


def shown(value: object) -> str:
    if isinstance(value, Rational) and int(value.denominator).bit_length() > 1000:
        return f"about {int(value.numerator) / int(value.denominator):.6g}"
    return f"{value:.6g}" if isinstance(value, float) else str(value)


def aligned(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


class Evaluator:
    """Turns expressions into tensors over their free symbols, bottom up. Each definition is evaluated once.

    0/0 is undefined. Zero times an undefined conditional probability is zero, and so is zero times a ratio 0/0 under
    `bounded_ratios`, which says that the ratios are conditional probabilities too, as identification makes them.
    """

    def __init__(self, distribution: Distribution, *, bounded_ratios: bool = False) -> None:
        self.distribution, self.domains, self.bounded_ratios = distribution, distribution.domains, bounded_ratios
        self.causes = Causes()
        self._definitions: dict[Definition, tuple[tuple[Symbol, ...], Factor]] = {}
        self._terms: dict[Term, Factor] = {}
        self.widest = 1
        """The most cells that a dense part has had."""

    def factor(self, expr: Expr) -> Factor:
        for definition in () if isinstance(expr, Term) else tree.definitions_in([expr]):
            if definition.meaning not in self._definitions:
                self._definitions[definition.meaning] = definition.parameters, self._factor(definition.body)
        return self._factor(expr)

    def _factor(self, expr: Expr) -> Factor:
        factor = self._computed(expr)
        self.widest = max(self.widest, factor.values.size if isinstance(factor, Tensor) else 1)
        return factor

    def _computed(self, expr: Expr) -> Factor:
        match expr:
            case Term():
                if expr not in self._terms:
                    self._terms[expr] = self._term(expr)
                return self._terms[expr]
            case tree.Sum(symbols, body):
                return self.total([self._factor(part) for part in tree.factors_of(body) or [body]], symbols)
            case tree.Product(factors):
                return contract([self._factor(part) for part in factors])
            case tree.Addition(summands):
                return pointwise(lambda *cells: reduce(plus, cells), *[self._factor(part) for part in summands])
            case tree.Negative(operand):
                return pointwise(negative, self._factor(operand))
            case tree.Ratio(above, below):
                flag = self.causes.flag(lambda at: self._zero_denominator(below, at))
                return quotient(self._factor(above), self._factor(below), flag, bounded=self.bounded_ratios)
            case tree.Use(definition, arguments):
                parameters, factor = self._definitions[definition.meaning]
                pairs = zip(parameters, arguments, strict=True)
                return factor.select({own: self.domains.place(own.node, value) for own, value in pairs})
            case tree.Magnitude(symbol):
                return placed(Cells(self.array(self.domains.numbers(symbol.node))), [symbol])
        assert isinstance(expr, tree.Number)
        return Tensor((), self.array(expr.value))

    def array(self, numbers: Fraction | list[Fraction]) -> Array:
        try:
            return np.array(numbers, object if self.distribution.exact else float)
        except OverflowError:
            raise DataError("A number is too large for floating point. Ask for an exact result.") from None

    def total(self, factors: list[Factor], symbols: frozenset[Symbol]) -> Factor:
        """The product of the factors, summed over every value of the symbols."""
        if idle := symbols.difference(sizes_of(factors)):
            factors = [*factors, Tensor((), self.array(Fraction(prod(len(self.domains[s.node]) for s in idle))))]
        return contract(factors, symbols)

    def average(self, factor: Factor, symbols: frozenset[Symbol], weight: Expr) -> Factor:
        """The weighted mean over those values of the symbols at which the factor is defined."""
        share = self.factor(weight)
        parts = [pointwise(operation, factor) for operation in (where_defined, definedness)]
        above, below = (self.total([share, part], symbols) for part in parts)
        flag = self.causes.flag(lambda _: f"the formula is defined for no {joined(symbols, ', ')} that occurs")
        mean = quotient(above, below, flag, bounded=False)
        if isinstance(mean, Tensor) and mean.gaps is None:
            return mean
        return pointwise(with_causes, mean, self.total([share, factor], symbols))

    def _term(self, term: Term) -> Factor:
        numerator, denominator = self.distribution.masses(term)
        if denominator is None:
            return numerator
        flag = self.causes.flag(lambda at: self._empty_stratum(term, at))
        return quotient(numerator, denominator, flag, bounded=True)

    def _labels(self, symbols: Iterable[Symbol], at: dict[Axis, int]) -> dict[Symbol, Value]:
        return {s: self.domains[s.node][at.get(s, 0)] for s in symbols if s in at or len(self.domains[s.node]) == 1}

    def _empty_stratum(self, term: Term, at: dict[Axis, int]) -> str:
        values = self._labels(term.free, at)
        arm = [f"do({joined(substitute_world(term.do, values), ', ')})"] if term.do else []
        stratum = [joined(substitute_events(term.given, values), ", ")] if term.given else []
        return f"{term} needs the stratum {', '.join(arm + stratum)}, which is empty"

    def _zero_denominator(self, denominator: Expr, at: dict[Axis, int]) -> str:
        values = joined((f"{s.node}={label}" for s, label in self._labels(denominator.free, at).items()), ", ")
        text = str(denominator).partition(" where ")[0]
        return f"the denominator {text if len(text) <= 200 else text[:200] + '…'} is zero{values and ' at ' + values}"

    def positions(self, symbols: Sequence[Symbol]) -> list[tuple[int, ...]]:
        """Each way to give the symbols values, distinct for those of one node."""
        sizes = [len(self.domains[symbol.node]) for symbol in symbols]
        limits.VALUES.check(prod(sizes), ADVICE)
        pairs = [(i, j) for i, j in combinations(range(len(symbols)), 2) if symbols[i].node == symbols[j].node]
        return [at for at in product(*map(range, sizes)) if all(at[i] != at[j] for i, j in pairs)]

    def table(self, factor: Factor, free: Iterable[Symbol]) -> ValueTable:
        """The factor's cells, over symbols that include its axes."""
        symbols = tuple(sorted(free, key=reading_order))
        positions, tensor = self.positions(symbols), whole(factor)
        order = [symbols.index(axis) for axis in tensor.axes]
        domains = [self.domains[symbol.node] for symbol in symbols]
        table = ValueTable(symbols, {}, {})
        for at in positions:
            key, index = (
                tuple([labels[k] for labels, k in zip(domains, at, strict=True)]),
                tuple([at[k] for k in order]),
            )
            if tensor.gaps is not None and tensor.gaps[index]:
                table.undefined[key] = self.causes.explain(int(tensor.gaps[index]))
            else:
                value = tensor.values.item(index)
                table.cells[key] = (
                    (Fraction if self.distribution.exact else float)(value) if type(value) is int else value
                )
        return table
