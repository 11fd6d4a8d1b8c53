"""Nodes with values and subscripts: the atoms of twin networks and of expressions."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from typing import NamedTuple, TypeAlias


class Verbatim(str):
    """A node name whose symbol keeps its case, because another node differs from it only in case."""

    __slots__ = ()


class Symbol(NamedTuple):
    """An unknown value of a node: `x`, `x'`. It is free unless a sum or a definition binds it."""

    node: str
    primes: int = 0

    def __str__(self) -> str:
        return _symbol_text(*self)

    @property
    def letters(self) -> str:
        """The spelling without primes: `Z1` has the symbol `z1`, while a word stays as it is."""
        return _letters(self.node)


Value: TypeAlias = str | Symbol
"""A stated value is its label, as text."""


class Setting(NamedTuple):
    """A node held at a value, or at what it would be in another world."""

    node: str
    value: Value | Variable

    def __str__(self) -> str:
        return _PLAIN.item(self)


World: TypeAlias = frozenset[Setting]
ACTUAL: World = frozenset()


class Variable(NamedTuple):
    """A node in a world: `Y`, `Y_x`, `Y_{X=1,M_{X=0}}`."""

    node: str
    world: World = ACTUAL

    def __str__(self) -> str:
        return _PLAIN.variable(self)


class Event(NamedTuple):
    """A node takes a value in a world."""

    node: str
    value: Value
    world: World = ACTUAL

    def __str__(self) -> str:
        return _PLAIN.item(self)

    @property
    def variable(self) -> Variable:
        return Variable(self.node, self.world)


_LETTER = re.compile(r"[A-Z]\d*")
_BARE_NAME = re.compile(r"[^\W\d][\w.]*")
_BARE_LABEL = re.compile(r"-?[0-9]+(\.[0-9]+)?")
_KEYWORD = re.compile(
    r"(do|ind|indep|vs|versus|sum|where|[Aa]ssume|[Ll]emma)(\..*)?|(?i:by|rules?([0-9].*)?)|sum_.*|_.*|.*[_.]|.*Σ.*"
)


def _in_quotes(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'


@lru_cache(maxsize=1 << 15, typed=True)
def quoted(name: str) -> str:
    """A node name as an expression spells it."""
    return name if _BARE_NAME.fullmatch(name) and not _KEYWORD.fullmatch(name) else _in_quotes(name)


def label(value: str) -> str:
    """A stated value as an expression spells it. Quotes keep a word from being read as a symbol."""
    return value if _BARE_LABEL.fullmatch(value) else _in_quotes(value)


@lru_cache(maxsize=1 << 15, typed=True)
def _letters(node: str) -> str:
    return node.lower() if _LETTER.fullmatch(node) and not isinstance(node, Verbatim) else node


@lru_cache(maxsize=1 << 15, typed=True)
def _symbol_text(node: str, primes: int) -> str:
    return quoted(_letters(node)) + "'" * primes


def reading_order(item: object) -> tuple[str, str]:
    """A sort key under which `z2` comes before `z10`, whatever the hash seed."""
    return _padded(text := str(item)), text


@lru_cache(maxsize=1 << 16)
def _padded(text: str) -> str:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(12), text).casefold()


def joined(items: Iterable[object], separator: str = ",") -> str:
    return separator.join(sorted(map(str, items), key=reading_order))


Item: TypeAlias = Event | Setting | Symbol


class Speller:
    """Spells variables and events in plain text. A printer changes how names, labels, symbols and lists look."""

    def name(self, node: str) -> str:
        return quoted(node)

    def label(self, value: str) -> str:
        return label(value)

    def symbol(self, symbol: Symbol) -> str:
        return _symbol_text(symbol.node, symbol.primes)

    def variable(self, variable: Variable) -> str:
        return self._subscripted(*variable) if variable.world else self.name(variable.node)

    def item(self, item: Item) -> str:
        if isinstance(item, Symbol):
            return self.symbol(item)
        value, world = item.value, item.world if isinstance(item, Event) else ACTUAL
        if isinstance(value, Symbol) and not world:
            return self.symbol(value)
        if isinstance(value, Variable):
            # A bare name in a subscript is a symbol, so a node held at its actual value keeps its empty braces.
            return self._subscripted(*value)
        return self._equation(Variable(item.node, world), value)

    def _equation(self, variable: Variable, value: Value) -> str:
        spelled = self.label(value) if isinstance(value, str) else self.symbol(value)
        if isinstance(value, Symbol) and spelled[-1] == '"':
            # After `=`, quotes would force a stated value, and so backticks take their place.
            spelled = "`" + spelled[1:-1].replace("`", "\\`") + "`"
        return f"{self.variable(variable)}={spelled}"

    def _subscripted(self, node: str, world: World) -> str:
        return f"{self.name(node)}_{{{self._listed(world)}}}"

    def _listed(self, items: Iterable[Item]) -> str:
        return ",".join([text for *_, text in sorted(map(place_of, items))])


_PLAIN = Speller()


def place_of(item: Item) -> tuple[bool, str, str]:
    """An item's place in a list, the same in every notation: nested settings last, and then by its plain text."""
    text = _PLAIN.item(item)
    return type(item[1]) is Variable, _padded(text), text


def settings_in(world: World) -> Iterator[Setting]:
    """The settings of a world and of the worlds nested in it."""
    for setting in world:
        yield setting
        if isinstance(setting.value, Variable):
            yield from settings_in(setting.value.world)


def assignments(events: Iterable[Event]) -> Iterator[tuple[str, Value]]:
    """Every value that the events give to a node, in their subscripts too."""
    worlds = set()
    for node, value, world in events:
        yield node, value
        worlds.add(world)
    for world in worlds:
        yield from ((node, held) for node, held in settings_in(world) if not isinstance(held, Variable))


def substitute_world(world: World, values: Mapping[Symbol, Value]) -> World:
    def replaced(value: Value | Variable) -> Value | Variable:
        if isinstance(value, Variable):
            return Variable(value.node, substitute_world(value.world, values))
        return values.get(value, value) if isinstance(value, Symbol) else value

    return frozenset(Setting(node, replaced(value)) for node, value in world) if world else world


def substitute_events(events: Iterable[Event], values: Mapping[Symbol, Value]) -> frozenset[Event]:
    return frozenset(
        Event(node, values.get(value, value) if isinstance(value, Symbol) else value, substitute_world(world, values))
        for node, value, world in events
    )


def fresh(node: str, taken: frozenset[Symbol] | set[Symbol]) -> Symbol:
    """The node's symbol with the fewest primes that is not taken."""
    symbol = Symbol(node)
    while symbol in taken:
        symbol = Symbol(node, symbol.primes + 1)
    return symbol
