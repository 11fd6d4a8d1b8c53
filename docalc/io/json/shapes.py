"""Decoded JSON, checked for its shape. An error says where in the document it is: `steps[3]: left: ...`."""

import json
from collections.abc import Callable
from typing import Any, Final, TypeVar

from docalc.errors import DocalcError, ParseError, suggestion

Data = dict[str, Any]
Item = TypeVar("Item")
_NAMES: Final = {dict: "an object", list: "a list", str: "a string", int: "a whole number", bool: "true or false"}


def typed(value: object, wanted: type[Item]) -> Item:
    if type(value) is not wanted:
        raise ParseError(f"expected {_NAMES[wanted]}, but found {_NAMES.get(type(value)) or json.dumps(value)}.")
    return value


def within(place: str, read: Callable[..., Item], *arguments: object) -> Item:
    try:
        return read(*arguments)
    except DocalcError as error:
        raise type(error)(f"{place}: {error}") from None


def field(data: Data, key: str, wanted: type[Item], *, optional: bool = False) -> Item:
    if key not in data and not optional:
        raise ParseError(f'"{key}" is missing.')
    return within(key, typed, data[key], wanted) if key in data else wanted()


def each(data: Data, key: str, read: Callable[[Any], Item], *, optional: bool = True) -> tuple[Item, ...]:
    items = field(data, key, list, optional=optional)
    return tuple([within(f"{key}[{place}]", read, item) for place, item in enumerate(items)])


def string(value: object) -> str:
    return typed(value, str)


def strings(value: object) -> list[str]:
    return list(map(string, typed(value, list)))


def pair(value: object, read: Callable[[Any], Item]) -> tuple[Item, Item]:
    if len(items := typed(value, list)) != 2:
        raise ParseError(f"expected a pair, but found {len(items)} items.")
    return read(items[0]), read(items[1])


def refuse_others(data: Data, *keys: str) -> None:
    """A misspelt key must not pass for one that was left out."""
    for key in sorted(data.keys() - keys):
        raise ParseError(f'there is no key "{key}". {suggestion(key, keys)}')
