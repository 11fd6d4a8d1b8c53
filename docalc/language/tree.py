"""The one expression tree.

Nodes are frozen, and equal up to the names of bound symbols and the order of factors and summands. Build them with
the lower-case functions at the end, which flatten what nests needlessly, so that one meaning has one tree.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from fractions import Fraction
from functools import cached_property
from numbers import Real
from typing import Any, Final, TypeAlias
from weakref import WeakValueDictionary

from docalc.display import Displayable
from docalc.errors import QueryError
from docalc.graph.variables import (
    ACTUAL,
    Event,
    Setting,
    Symbol,
    Value,
    Variable,
    World,
    assignments,
    fresh,
    substitute_events,
    substitute_world,
)

Values: TypeAlias = Mapping[Symbol, Value]
Operand: TypeAlias = "Expr | int | float | Fraction"


@dataclass(frozen=True, eq=False, repr=False)
class Expr(Displayable):
    """A formula. `+ - * /` combine formulas and numbers; `str` gives text that parses back to an equal one."""

    @property
    def children(self) -> tuple[Expr, ...]:
        return ()

    def with_children(self, children: Sequence[Expr]) -> Expr:
        return self

    @cached_property
    def free(self) -> frozenset[Symbol]:
        """The symbols that no sum binds."""
        return self._free()

    def _from_the_leaves(self, cached: str) -> None:
        """Fill a cached property below this node, the deepest first, so that computing it here does not recurse."""
        unknown = [self]
        for node in unknown:
            unknown += [child for child in node.children if cached not in child.__dict__ and child.children]
        for node in reversed(unknown[1:]):
            getattr(node, cached)

    def _free(self) -> frozenset[Symbol]:
        self._from_the_leaves("free")
        return frozenset().union(*[child.free for child in self.children])

    @cached_property
    def height(self) -> int:
        """The levels of nesting, which bound the brackets that it prints. A sum and its product are one level."""
        self._from_the_leaves("height")
        below = factors_of(self.body) if isinstance(self, Sum) else self.children
        return 1 + max([child.height if child.children else 0 for child in below], default=0)

    def substitute(self, values: Values) -> Expr:
        """Replace free symbols, renaming any bound symbol that would capture a replacement."""
        relevant = {symbol: values[symbol] for symbol in self.free if values.get(symbol, symbol) != symbol}
        return self._substitute(relevant) if relevant else self

    def _substitute(self, values: Values) -> Expr:
        return self.with_children([child.substitute(values) for child in self.children])

    def walk(self) -> Iterator[Expr]:
        """This node and all below it, in reading order. The bodies of definitions are not entered."""
        pending: list[Expr] = [self]
        while pending:
            yield (node := pending.pop())
            pending += reversed(node.children)

    def bodies(self) -> list[Expr]:
        """All that is printed for it: itself, and the body of each definition that it rests on."""
        return [self, *(definition.body for definition in definitions_in([self]))]

    def terms(self) -> list[Term]:
        """Every P(...) as printed, those of the `where` definitions too."""
        return [node for body in self.bodies() for node in body.walk() if isinstance(node, Term)]

    @cached_property
    def key(self) -> Hashable:
        """What equality compares."""
        return self._key({})

    def key_under(self, bound: Mapping[Symbol, Symbol]) -> Hashable:
        """The key, where enclosing sums have given their symbols canonical names."""
        relevant = {symbol: bound[symbol] for symbol in self.free if symbol in bound}
        return self._key(relevant) if relevant else self.key

    def _key(self, bound: Mapping[Symbol, Symbol]) -> Hashable:
        keys = [child.key_under(bound) for child in self.children]
        parts: Hashable = frozenset(Counter(keys).items()) if isinstance(self, Product | Addition) else tuple(keys)
        return self.__class__.__name__, parts

    def _place_of(self, symbol: Symbol) -> Hashable:
        """Where in a leaf the symbol stands."""
        return 0

    def _same_as_written(self, other: Expr) -> bool:
        """A quick test that is enough when two trees share most of their nodes."""
        if type(self) is not type(other):
            return False
        mine, theirs = self.children, other.children
        if not mine:
            return self.key == other.key
        return (
            len(mine) == len(theirs)
            and getattr(self, "symbols", None) == getattr(other, "symbols", None)
            and all(a is b or a._same_as_written(b) for a, b in zip(mine, theirs, strict=True))
        )

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Expr) or type(self) is not type(other):
            return False
        return self is other or self._same_as_written(other) or self.key == other.key

    def __hash__(self) -> int:
        return hash(self.key)

    def __reduce__(self) -> tuple[Any, ...]:
        # Cached keys hold hashes, which differ between processes.
        return type(self), tuple(getattr(self, field.name) for field in fields(self))

    def __str__(self) -> str:
        from docalc.language.text import to_text

        return to_text(self)

    def __repr__(self) -> str:
        return f"<Expr {self}>"

    def latex(self) -> str:
        from docalc.language.latex import to_latex

        return to_latex(self)

    def to_sympy(self) -> Any:
        from docalc.language.symbolic import to_sympy

        return to_sympy(self)

    def __add__(self, other: Operand) -> Expr:
        return addition([self, _operand(other)])

    def __radd__(self, other: Operand) -> Expr:
        return _operand(other) + self

    def __sub__(self, other: Operand) -> Expr:
        return self + Negative(_operand(other))

    def __rsub__(self, other: Operand) -> Expr:
        return _operand(other) - self

    def __mul__(self, other: Operand) -> Expr:
        return product([self, _operand(other)])

    def __rmul__(self, other: Operand) -> Expr:
        return _operand(other) * self

    def __truediv__(self, other: Operand) -> Expr:
        return Ratio(self, _operand(other))

    def __rtruediv__(self, other: Operand) -> Expr:
        return _operand(other) / self

    def __neg__(self) -> Expr:
        return Negative(self)


@dataclass(frozen=True, eq=False, repr=False)
class Term(Expr):
    """P(outcomes | do, given), in one world or across several.

    `do` holds in every event, so P(y|do(x),z) is P(y_x|z_x). It is empty when the events have their own worlds.
    """

    outcomes: frozenset[Event]
    given: frozenset[Event] = frozenset()
    do: World = ACTUAL

    @cached_property
    def is_single_world(self) -> bool:
        return not any(event.world for event in self.outcomes | self.given)

    @cached_property
    def is_regular(self) -> bool:
        """Whether this is a term of the do-calculus: in one world, with no node named twice. It is positive."""
        parts = (self.outcomes, self.given, self.do)
        return self.is_single_world and len({item.node for part in parts for item in part}) == sum(map(len, parts))

    def in_worlds(self) -> tuple[frozenset[Event], frozenset[Event]]:
        """The outcomes and conditions, with `do` written as their subscripts."""
        if not self.do:
            return self.outcomes, self.given
        return _under(self.do, self.outcomes), _under(self.do, self.given)

    def assignments(self) -> Iterator[tuple[str, Value]]:
        """Every (node, value) that the term names, in `do` and subscripts too."""
        yield from assignments(self.outcomes | self.given)
        yield from ((node, value) for node, value in self.do if not isinstance(value, Variable))

    def _free(self) -> frozenset[Symbol]:
        return frozenset([value for _, value in self.assignments() if isinstance(value, Symbol)])

    def _substitute(self, values: Values) -> Term:
        outcomes, given = substitute_events(self.outcomes, values), substitute_events(self.given, values)
        do = substitute_world(self.do, values)
        return Term(outcomes, given, do) if self.is_single_world else term(outcomes, given)

    def _key(self, bound: Mapping[Symbol, Symbol]) -> Hashable:
        renamed = self._substitute(bound) if bound else self
        return renamed.outcomes, renamed.given, renamed.do

    def _place_of(self, symbol: Symbol) -> Hashable:
        plain = Event(symbol.node, symbol)
        if self.is_single_world:
            return plain in self.outcomes, plain in self.given
        return frozenset(
            (event.node, event.value == symbol)
            for event in self.outcomes
            if (symbol.node, symbol) in assignments([event])
        )


@dataclass(frozen=True, eq=False, repr=False)
class Number(Expr):
    """A decimal that is not negative. `number` makes a tree of any fraction."""

    value: Fraction

    def _key(self, bound: Mapping[Symbol, Symbol]) -> Hashable:
        return self.value


@dataclass(frozen=True, eq=False, repr=False)
class Magnitude(Expr):
    """A symbol's numeric value: the first y of `sum_y y P(y)`, which is how E[Y] is held."""

    symbol: Symbol

    def _free(self) -> frozenset[Symbol]:
        return frozenset([self.symbol])

    def _substitute(self, values: Values) -> Expr:
        value = values[self.symbol]
        return Magnitude(value) if isinstance(value, Symbol) else number(magnitude(self.symbol.node, value))

    def _key(self, bound: Mapping[Symbol, Symbol]) -> Hashable:
        return Magnitude, bound.get(self.symbol, self.symbol)


@dataclass(frozen=True, eq=False, repr=False)
class Product(Expr):
    factors: tuple[Expr, ...]

    @property
    def children(self) -> tuple[Expr, ...]:
        return self.factors

    def with_children(self, children: Sequence[Expr]) -> Expr:
        return product(children)


@dataclass(frozen=True, eq=False, repr=False)
class Ratio(Expr):
    numerator: Expr
    denominator: Expr

    @property
    def children(self) -> tuple[Expr, ...]:
        return self.numerator, self.denominator

    def with_children(self, children: Sequence[Expr]) -> Expr:
        return Ratio(*children)


@dataclass(frozen=True, eq=False, repr=False)
class Addition(Expr):
    """a + b + ...; a difference has a `Negative` summand."""

    summands: tuple[Expr, ...]

    @property
    def children(self) -> tuple[Expr, ...]:
        return self.summands

    def with_children(self, children: Sequence[Expr]) -> Expr:
        return addition(children)


@dataclass(frozen=True, eq=False, repr=False)
class Negative(Expr):
    operand: Expr

    @property
    def children(self) -> tuple[Expr, ...]:
        return (self.operand,)

    def with_children(self, children: Sequence[Expr]) -> Expr:
        return Negative(*children)


@dataclass(frozen=True, eq=False, repr=False)
class Sum(Expr):
    """The sum of the body over every value of each symbol."""

    symbols: frozenset[Symbol]
    body: Expr

    @property
    def children(self) -> tuple[Expr, ...]:
        return (self.body,)

    def with_children(self, children: Sequence[Expr]) -> Expr:
        return summed(self.symbols, *children)

    def _free(self) -> frozenset[Symbol]:
        return self.body.free - self.symbols

    def _substitute(self, values: Values) -> Expr:
        incoming = {value for value in values.values() if isinstance(value, Symbol)}
        renamed = rename_apart(self.symbols & incoming, incoming | self.body.free | self.symbols)
        return Sum(frozenset(renamed.get(s, s) for s in self.symbols), self.body.substitute({**values, **renamed}))

    def _key(self, bound: Mapping[Symbol, Symbol]) -> Hashable:
        # A canonical name has negative primes, counting down per node, and so is never a real symbol.
        lowest: dict[str, int] = {}
        for node, primes in bound.values():
            lowest[node] = min(primes, lowest.get(node, 0))
        inner = dict(bound)
        for symbol in self._by_role(bound, lowest):
            lowest[symbol.node] = lowest.get(symbol.node, 0) - 1
            inner[symbol] = Symbol(symbol.node, lowest[symbol.node])
        return Sum, frozenset(inner[symbol] for symbol in self.symbols), self.body.key_under(inner)

    def _by_role(self, bound: Mapping[Symbol, Symbol], lowest: Mapping[str, int]) -> Iterable[Symbol]:
        """The symbols, with those of one node ordered by how they are used and not by their primes."""
        count = Counter(symbol.node for symbol in self.symbols)
        if len(count) == len(self.symbols):
            return self.symbols
        role = dict.fromkeys(self.symbols, 0)
        pending: list[tuple[Expr, frozenset[Symbol], int]] = [(self.body, frozenset(), 0)]
        while pending:
            node, inner, depth = pending.pop()
            if node.children:
                inner |= node.symbols if isinstance(node, Sum) else frozenset()
                below = node.denominator if isinstance(node, Ratio) else None
                pending += [(child, inner, depth + 1 + (child is below)) for child in node.children]
                continue
            anonymous = {s: Symbol(s.node, lowest.get(s.node, 0) - 1) for s in node.free & (self.symbols | inner)}
            shape = hash(node.key_under({**bound, **anonymous}))
            for symbol in node.free & self.symbols - inner:
                role[symbol] += hash((shape, depth, node._place_of(symbol)))
        return sorted(self.symbols, key=lambda s: (role[s] if count[s.node] > 1 else 0, s))


class Definition:
    """A shared part, `q1(x,y) = body`, whose parameters are all of its free symbols. Printers number them."""

    _meanings: Final[WeakValueDictionary[Hashable, Definition]] = WeakValueDictionary()

    def __init__(self, parameters: Sequence[Symbol], body: Expr) -> None:
        self.parameters: Final = tuple(parameters)
        self.body: Final = body
        if len(set(parameters)) < len(parameters) or not body.free <= set(parameters):
            raise QueryError("A definition's parameters must be all different, and include each of its free symbols.")
        names = {symbol: Symbol(symbol.node, -1 - place) for place, symbol in enumerate(parameters)}
        # Equal definitions share one representative, so comparing them never descends a long chain of them.
        self.meaning: Final[Definition] = self._meanings.setdefault(
            (tuple(names.values()), body.key_under(names)), self
        )

    def __reduce__(self) -> tuple[Any, ...]:
        # Pickling the definitions that it uses first, in order, keeps the recursion shallow.
        return _restored, (definitions_in([self.body]), self.parameters, self.body)


def _restored(_used: list[Definition], parameters: tuple[Symbol, ...], body: Expr) -> Definition:
    return Definition(parameters, body)


@dataclass(frozen=True, eq=False, repr=False)
class Use(Expr):
    """A definition applied to one value per parameter."""

    definition: Definition
    arguments: tuple[Value, ...]

    def unfolded(self) -> Expr:
        """The definition's body at these arguments. The uses inside it stay folded."""
        return self.definition.body.substitute(dict(zip(self.definition.parameters, self.arguments, strict=True)))

    def _free(self) -> frozenset[Symbol]:
        return frozenset(value for value in self.arguments if isinstance(value, Symbol))

    def _substitute(self, values: Values) -> Use:
        return Use(self.definition, tuple(values.get(a, a) if isinstance(a, Symbol) else a for a in self.arguments))

    def _key(self, bound: Mapping[Symbol, Symbol]) -> Hashable:
        return self.definition.meaning, self._substitute(bound).arguments

    def _place_of(self, symbol: Symbol) -> Hashable:
        return self.arguments.index(symbol)


ZERO: Final = Number(Fraction(0))
ONE: Final = Number(Fraction(1))


def term(outcomes: Iterable[Event], given: Iterable[Event] = (), do: Iterable[Setting] = ()) -> Term:
    """A term in its one form: a world that all the events share is its `do`; otherwise each has its subscript."""
    outcomes, given, do = frozenset(outcomes), frozenset(given), frozenset(do)
    if not outcomes:
        raise QueryError("A probability needs at least one outcome.")
    if not any(event.world for event in outcomes | given) and _is_flat(do):
        return Term(outcomes, given, do)
    outcomes, given = _under(do, outcomes), _under(do, given)
    shared, *others = {event.world for event in outcomes | given}
    if others or not _is_flat(shared):
        return Term(outcomes, given)
    outcomes, given = (frozenset(Event(node, value) for node, value, _ in events) for events in (outcomes, given))
    return Term(outcomes, given, shared)


def _is_flat(world: World) -> bool:
    return not any(isinstance(value, Variable) for _, value in world)


def _under(do: World, events: frozenset[Event]) -> frozenset[Event]:
    """The events with `do` in force, in nested subscripts too. A variable's own subscript wins."""

    def joined(world: World) -> World:
        if not world:
            return do
        own = {n: Variable(v.node, joined(v.world)) if isinstance(v, Variable) else v for n, v in world}
        return frozenset(Setting(node, value) for node, value in {**dict(do), **own}.items())

    return frozenset(Event(node, value, joined(world)) for node, value, world in events) if do else events


def factors_of(expr: Expr) -> tuple[Expr, ...]:
    """The factors of a product; none for 1, and itself for anything else."""
    if isinstance(expr, Product):
        return expr.factors
    return () if isinstance(expr, Number) and expr.value == 1 else (expr,)


def summands_of(expr: Expr) -> tuple[Expr, ...]:
    return expr.summands if isinstance(expr, Addition) else (expr,)


def product(factors: Iterable[Expr]) -> Expr:
    flat = tuple(factors)
    if not {Product, Number}.isdisjoint(map(type, flat)):
        flat = tuple([part for factor in flat for part in factors_of(factor)])
    return Product(flat) if len(flat) > 1 else flat[0] if flat else ONE


def addition(summands: Iterable[Expr]) -> Expr:
    flat = tuple([part for summand in summands for part in summands_of(summand)])
    return Addition(flat) if len(flat) > 1 else flat[0] if flat else ZERO


def summed(symbols: Iterable[Symbol], body: Expr) -> Expr:
    symbols = frozenset(symbols)
    if not symbols:
        return body
    if isinstance(body, Sum):
        renamed = rename_apart(symbols & body.symbols, symbols | body.symbols | body.free)
        return Sum(symbols | {renamed.get(s, s) for s in body.symbols}, body.body.substitute(renamed))
    return Sum(symbols, body)


def number(value: int | float | Fraction) -> Expr:
    """A number as the parser would read it: a decimal, else a ratio of integers, under a minus if need be."""
    exact = Fraction(str(value)) if isinstance(value, float) else Fraction(value)
    if exact < 0:
        return Negative(number(-exact))
    if 10 ** exact.denominator.bit_length() % exact.denominator == 0:
        return Number(exact)
    return Ratio(Number(Fraction(exact.numerator)), Number(Fraction(exact.denominator)))


def magnitude(node: str, value: str) -> Fraction:
    """A stated value as a number."""
    try:
        if len(value.lower().partition("e")[2]) <= 4:
            return Fraction(value)
    except (ValueError, ZeroDivisionError):
        pass
    raise QueryError(f"An expectation needs numbers, but {node} has the value {value!r}. Ask for P({node}=...).")


def _operand(value: Operand) -> Expr:
    if isinstance(value, Expr):
        return value
    try:
        return number(Fraction(str(value)) if isinstance(value, Real) else Fraction(value))
    except (TypeError, ValueError, ArithmeticError):
        raise QueryError(
            "An expression combines only with another, or with a finite number. Parse text first."
        ) from None


def rename_apart(symbols: Iterable[Symbol], taken: Iterable[Symbol]) -> dict[Symbol, Symbol]:
    """A new name for each symbol, none of them taken."""
    renamed: dict[Symbol, Symbol] = {}
    if ordered := sorted(symbols):
        used = set(taken)
        for symbol in ordered:
            renamed[symbol] = fresh(symbol.node, used)
            used.add(renamed[symbol])
    return renamed


def definitions_in(expressions: Iterable[Expr]) -> list[Definition]:
    """The distinct definitions that the expressions rest on, each after those that it uses."""

    def used_by(expr: Expr) -> list[tuple[Definition, bool]]:
        return [(node.definition, False) for node in expr.walk() if isinstance(node, Use)][::-1]

    found: dict[Definition, Definition] = {}
    for expr in expressions:
        pending = used_by(expr)
        while pending:
            definition, ready = pending.pop()
            if ready:
                found.setdefault(definition.meaning, definition)
            elif definition.meaning not in found:
                pending += [(definition, True), *used_by(definition.body)]
    return list(found.values())
