"""Names as they were written, before a graph gives them a meaning."""

from __future__ import annotations

import re
from typing import Literal, NamedTuple, TypeAlias

from docalc import limits


class Mistake(Exception):
    """Something wrong at an offset of the text. The parser turns it into an error that shows the place."""

    def __init__(self, at: int, message: str) -> None:
        self.at, self.message = at, message


class Mention(NamedTuple):
    """`x'`, `Y_{x}`, `1`, `X=1` or `X=2 vs 0`."""

    name: str
    at: int
    form: Literal["name", "quoted", "number"] = "name"
    primes: int = 0
    subscripts: tuple[tuple[Item, ...], ...] = ()
    values: tuple[Mention, ...] = ()
    digits: str = ""
    """The 1 of `z_{1}`: the end of the name z1, or else a subscript."""


class Intervention(NamedTuple):
    """`do(...)`."""

    items: tuple[Item, ...]
    at: int


Item: TypeAlias = Mention | Intervention

_ITEMS = r"(?:[A-Za-z]\w*+'*+(?:=[0-9]++)?(?:, ?(?=\w)|(?= ?\||\))))++"
SIMPLE_TERM = re.compile(
    rf"P\(({_ITEMS})(?<![, ])(?: ?\| ?(?=\w)(?:do\(({_ITEMS})\)(?:, ?(?=\w)|(?=\))))?({_ITEMS})?)?(?<![, |])\)"
)
"""The commonest terms, which are read without Lark: the groups are the outcomes, do() and the conditions."""


def check_nesting(depth: int) -> None:
    limits.NESTING.check(depth, "Name the inner parts with `where`.")


def plain_mention(text: str, at: int) -> Mention:
    """One item of a simple term, a use or a sum: a name, its primes, and perhaps a whole number."""
    written, _, value = text.partition("=")
    name = written.rstrip("'")
    values = (Mention(value, at + len(written) + 1, "number"),) if value else ()
    return Mention(name.lstrip(), at + name.startswith(" "), "name", len(written) - len(name), (), values)


def plain_mentions(text: str, at: int) -> list[Mention]:
    mentions = []
    for item in text.split(","):
        mentions.append(plain_mention(item, at))
        at += len(item) + 1
    return mentions
