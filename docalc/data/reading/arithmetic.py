"""Fractions and symbols in a cell, read by `grammar/cell.lark`."""

from __future__ import annotations

import re
from fractions import Fraction
from typing import Any

from lark import Token, Transformer, v_args

from docalc import limits
from docalc.errors import ParseError
from docalc.graph.syntax import parse_text, parser


@v_args(inline=True)
class _Value(Transformer[Token, Any]):
    """Stays with Fractions until a symbol turns up, so that 1/3 does not wait for sympy."""

    def number(self, text: Token) -> Fraction:
        return Fraction(text)

    def symbol(self, name: Token) -> Any:
        from sympy import Symbol

        return Symbol(str(name))

    def add(self, a: Any, b: Any) -> Any:
        return a + b

    def subtract(self, a: Any, b: Any) -> Any:
        return a - b

    def multiply(self, a: Any, b: Any) -> Any:
        return a * b

    def negate(self, a: Any) -> Any:
        return -a

    def divide(self, a: Any, b: Any) -> Any:
        if b == 0:
            raise ParseError("It divides by zero.")
        return a / b

    def power(self, base: Any, exponent: Token) -> Any:
        if not exponent.isdigit() or len(exponent) > 9:
            raise ParseError("An exponent must be a small whole number.")
        inner = max(map(int, re.findall(r"\*\*(\d+)", str(base))), default=1)
        limits.POWER.check(inner * int(exponent))
        limits.CELL_TEXT.check(len(str(base)) * int(exponent))  # about the length of the power, written out
        return base ** int(exponent)


_VALUE = _Value()


def calculated(text: str) -> Any:
    """The cell's value: a Fraction, or a sympy expression."""
    limits.CELL_TEXT.check(len(text))
    depth = 0
    for character in text:
        depth += (character == "(") - (character == ")")
        limits.NESTING.check(depth)
    try:
        return parse_text(parser("cell", ("cell",), _VALUE), text, "cell", {"NUMBER": "a number", "NAME": "a symbol"})
    except ValueError:  # Python will not print thousands of digits
        raise ParseError("A number in it is too large.") from None
