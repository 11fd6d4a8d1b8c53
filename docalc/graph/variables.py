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
        return quoted(self.letters) + "'" * self.primes

    @property
    def letters(self) -> str:
        """The spelling without primes: `Z1` has the symbol `z1`, while a word stays as it is."""
        is_letter = _LETTER.fullmatch(self.node) and not isinstance(self.node, Verbatim)
        return self.node.lower() if is_letter else self.node


Value: TypeAlias = str | Symbol
"""A stated value is its label, as text."""


class Setting(NamedTuple):
    """A node held at a value, or at what it would be in another world."""

    node: str
    value: Value | Variable

    def __str__(self) -> str:
        return f"{quoted(self.node)}={label(self.value)}" if isinstance(self.value, str) else str(self.value)


World: TypeAlias = frozenset[Setting]
ACTUAL: World = frozenset()


class Variable(NamedTuple):
    """A node in a world: `Y`, `Y_x`, `Y_{X=1,M_{X=0}}`."""

    node: str
    world: World = ACTUAL

    def __str__(self) -> str:
        return quoted(self.node) + _subscript(self.world)


class Event(NamedTuple):
    """A node takes a value in a world."""

    node: str
    value: Value
    world: World = ACTUAL

    def __str__(self) -> str:
        if isinstance(self.value, str):
            return f"{self.variable}={label(self.value)}"
        return f"{self.variable}={symbol_as_value(str(self.value))}" if self.world else str(self.value)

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


def symbol_as_value(spelled: str) -> str:
    """A symbol after `=`, where quotes would force a stated value, and so backticks take their place."""
    return "`" + spelled[1:-1].replace("`", "\\`") + "`" if spelled[-1] == '"' else spelled


def reading_order(item: object) -> list[str]:
    """A sort key under which `z2` comes before `z10`, whatever the hash seed."""
    text = str(item)
    return [re.sub(r"\d+", lambda digits: digits[0].zfill(12), text).casefold(), text]


def joined(items: Iterable[object], separator: str = ",") -> str:
    return separator.join(sorted(map(str, items), key=reading_order))


def _subscript(world: World) -> str:
    if not world:
        return ""
    # A bare name in a subscript is a symbol, so a node held at its actual value needs its empty braces.
    nested = {s: f"{s.value}{'' if s.value.world else '_{}'}" for s in world if isinstance(s.value, Variable)}
    return "_{" + ",".join(filter(None, [joined(world - nested.keys()), joined(nested.values())])) + "}"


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
