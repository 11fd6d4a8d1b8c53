"""Expressions built in Python, with no text and no graph. Combine them with + - * and /."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, TypeAlias

from docalc.errors import QueryError
from docalc.graph.variables import Event, Setting, Symbol, Value, Variable, World
from docalc.language.shorthands import mean_events, weighted
from docalc.language.terms import Conditions
from docalc.language.tree import Expr, Term, summed, term

Part: TypeAlias = "str | Variable | Event | Symbol | Mapping[Any, object] | Iterable[Part]"
"""A name, a potential outcome, a mapping of either to stated values, or a list of any of these."""


def P(*outcomes: Part, do: Part = (), given: Part = ()) -> Term:
    """A probability. A name stands for its symbol, and may end in primes; a mapping states values.

    >>> print(P("Y", do="X", given=["Z'", {"W": 1}]))
    P(y|do(x),W=1,z')
    >>> print(P({potential("Y", {"X": 0}): 0}, given={"X": 1, "Y": 1}))
    P(Y_{X=0}=0|X=1,Y=1)
    """
    return term(_events(outcomes), _events(given), _world(do))


def E(*variables: Part, do: Part = (), given: Part = ()) -> Expr:
    """The expectation of a variable, or of the product of several.

    >>> print(E("Y", do={"X": 1}) - E("Y", do={"X": 0}))
    E[Y|do(X=1)] - E[Y|do(X=0)]
    """
    named = list(_events(variables))
    if not named or any(event.value != Symbol(event.node) for event in named):
        raise QueryError('E takes variables, with no values, as in E("Y"). For a stated value, use P({"Y": 1}).')
    conditions = Conditions(list(_events(given)), _world(do))
    events = mean_events([event.variable for event in named], conditions)
    return weighted([events[event.variable] for event in named], term(events.values(), *conditions))


def potential(node: str, *settings: Part) -> Variable:
    """What the node would be under these settings. A potential outcome among them makes a nested one.

    >>> print(potential("Y", {"X": 1}, potential("M", {"X": 0})))
    Y_{X=1,M_{X=0}}
    """
    return Variable(_symbol(node).node, _world(settings))


def sum_over(names: str | Symbol | Iterable[str | Symbol], expr: Expr) -> Expr:
    """The sum over every value of each name's symbol.

    >>> print(sum_over("Z", P("Y", given=["X", "Z"]) * P("Z")))
    sum_z P(y|x,z) P(z)
    """
    if not isinstance(expr, Expr):
        raise QueryError(f"sum_over takes names and then an expression, but got {type(expr).__name__}.")
    symbols = [
        _symbol(name)
        for name in (names if isinstance(names, Iterable) and not isinstance(names, str | Symbol) else [names])
    ]
    # "z" binds the symbol of the node Z, as it does in text.
    alike = {(symbol.node.casefold(), symbol.primes): symbol for symbol in sorted(expr.free)}
    return summed([s if s in expr.free else alike.get((s.node.casefold(), s.primes), s) for s in symbols], expr)


def _symbol(name: object) -> Symbol:
    if isinstance(name, Symbol):
        return name
    if not isinstance(name, str) or not name.rstrip("'"):
        raise QueryError(f'Expected the name of a node, but got {name!r}. State a value with a mapping: {{"X": 1}}.')
    return Symbol(name.rstrip("'"), len(name) - len(name.rstrip("'"))) if name[-1] == "'" else Symbol(name)


def _parts(part: object) -> Iterator[Event | Variable]:
    if isinstance(part, Event | Variable):
        yield part
    elif isinstance(part, Mapping):
        for key, value in part.items():
            node, world = key if isinstance(key, Variable) else Variable(_symbol(key).node)
            yield Event(node, _value(node, value), world)
    elif isinstance(part, Iterable) and not isinstance(part, str | bytes | Symbol):
        for inner in part:
            yield from _parts(inner)
    elif part is not None:
        symbol = _symbol(part)
        yield Event(symbol.node, symbol)


def _value(node: str, value: object) -> Value:
    if isinstance(value, Symbol) and value.node == node:
        return value
    if value is None or (isinstance(value, Iterable) and not isinstance(value, str)):
        raise QueryError(f"Expected one value of {node}, but got {value!r}.")
    return str(value)


def _events(part: object) -> Iterator[Event]:
    return (p if isinstance(p, Event) else Event(p.node, Symbol(p.node), p.world) for p in _parts(part))


def _world(part: object) -> World:
    settings: dict[str, Setting] = {}
    for item in _parts(part):
        if isinstance(item, Event) and item.world:
            raise QueryError(f"A potential outcome cannot be set to a value: {item}. Set {item.node} itself.")
        setting = Setting(item.node, item.value if isinstance(item, Event) else item)
        if settings.setdefault(item.node, setting) != setting:
            raise QueryError(f"{item.node} is set twice, as {settings[item.node]} and {setting}. Keep one of them.")
    return frozenset(settings.values())
