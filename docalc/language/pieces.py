"""The shapes in a formula's syntax tree, and those that have two readings."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import Any, NamedTuple, TypeAlias

from lark import Token, Tree

from docalc import limits
from docalc.language.tree import Number
from docalc.language.written import Item, Mention, Mistake, plain_mentions

Syntax: TypeAlias = Any
"""A Lark tree, a token or a mention. The grammar says which stands where."""

DIGITS = limits.Limit(1_000, "digits in a number")
LABEL_OR_FACTOR = "this could be an equation's label or a factor. Remove it, or multiply with *."
SUMS = ("plain sum", "sum")
_PLAIN_KINDS = {"P": "plain term", "q": "plain use", "s": "plain sum"}
_DIVISION = frozenset(["/", "÷", "∕", r"\div"])
_LABEL = re.compile(r"[1-9][0-9]*(\.[0-9]+)?")


class Call(NamedTuple):
    """`q1(x,y)`, as a use or as the head of a definition."""

    name: str
    items: Sequence[Item]
    at: int


class Plain(NamedTuple):
    """One term, use or sum sign of a PLAIN token."""

    text: str
    at: int


Piece: TypeAlias = tuple[str, Syntax, bool]
"""A sum sign or a factor: its kind, its node, and whether a division sign precedes it."""


def start_of(node: Syntax) -> int:
    while isinstance(node, Tree):
        node = node.children[0]
    return int(node.start_pos or 0 if isinstance(node, Token) else node.at)


def call_in(node: Syntax) -> Call | None:
    """The call that a node is. A bare `q1` may turn out to be a symbol."""
    if isinstance(node, Mention):
        is_bare = node.form == "name" and not (node.primes or node.subscripts)
        number = re.fullmatch("q_?([0-9]+)", node.name + node.digits) if is_bare else None
        return Call(f"q{number[1]}", (), node.at) if number else None
    if isinstance(node, Plain) and node.text[0] == "q":
        name, _, inside = node.text[:-1].partition("(")
        return Call(name, plain_mentions(inside, start_of(node) + len(name) + 1), start_of(node))
    if getattr(node, "data", None) == "use":
        head, items = node.children
        return Call("q" + re.sub("[^0-9]", "", head), items or (), start_of(head))
    return None


def number_in(token: Token) -> Number:
    DIGITS.check(len(token))
    return Number(Fraction(token))


def signed(formula: Syntax) -> Iterator[tuple[bool, Syntax]]:
    """The products of a formula, each with whether a minus precedes it."""
    minus = False
    for child in [formula] if formula.data == "product" else formula.children:
        if isinstance(child, Token):
            minus = child != "+"
        else:
            yield minus, child


def pieces_of(product: Syntax) -> list[Piece]:
    pieces: list[Piece] = []
    operator, first_sum = None, None
    for node in product.children:
        kind = node.type if type(node) is Token else str(node.data) if type(node) is Tree else "atom"
        if kind == "OPERATOR":
            operator = node
            continue
        row = _plain_pieces(node) if kind == "PLAIN" else [(kind, node, False)]
        kind, node, _ = row[0]
        if pieces and pieces[-1][0] in SUMS:
            if operator:
                raise Mistake(start_of(operator), "expected what the sum adds up, but found an operator.")
        elif pieces and not operator:
            _check_side_by_side(pieces[-1], kind, node)
        if operator in _DIVISION:
            row[0] = kind, node, True
            if kind in SUMS and first_sum:
                both = "`(sum_w a) / (sum_w b)` or `sum_w (a / sum_w b)`"
                raise Mistake(start_of(node), f"`sum_w a / sum_w b` could be {both}. Add the brackets.")
            if kind not in SUMS and len(row) > 1:
                _check_side_by_side(row[0], *row[1][:2])
        first_sum = first_sum or next((piece for piece in row if piece[0] in SUMS), None)
        pieces += row
        operator = None
    if pieces[-1][0] in SUMS:
        raise Mistake(start_of(pieces[-1][1]), "this sum has nothing to add up.")
    return pieces


def _plain_pieces(token: Token) -> list[Piece]:
    pieces, at = [], start_of(token)
    for text in token.split():
        pieces.append((_PLAIN_KINDS[text[0]], Plain(text, at), False))
        at += len(text) + 1
    return pieces


def _check_side_by_side(previous: Piece, kind: str, node: Syntax) -> None:
    previous_kind, previous_node, divided = previous
    if divided:
        raise Mistake(start_of(node), "`a/b c` could be `(a/b) c` or `a/(b c)`. Add the brackets.")
    if kind == "NUMBER":
        advice = f"To multiply, write * {node}."
        raise Mistake(start_of(node), f"a number starts its product or follows an operator. {advice}")
    if previous_kind == "group":
        _check_group(previous_node)
    if kind == "group":
        _check_group(node)


def _check_group(group: Syntax) -> None:
    bracket, inside = group.children
    only = inside.children[0]
    if bracket[-1] == "(" and len(inside.children) == 1 and isinstance(only, Token) and _LABEL.fullmatch(only):
        raise Mistake(start_of(group), LABEL_OR_FACTOR)
