"""Expressions as text that parses back to an equal tree."""

from __future__ import annotations

import re

from docalc.graph.variables import Symbol, quoted
from docalc.language.printer import Printer
from docalc.language.tree import Expr, Ratio

_RESERVED = re.compile(r"(?:Pr?|[Eℙ𝑃𝔼𝐸]|P(?:NS|N|S)|AT[ET]|ETT|N[DI]E|CDE|q_?[0-9]+)")


def to_text(expr: Expr) -> str:
    return TextPrinter([expr]).whole(expr)


class TextPrinter(Printer):
    """Plain text, in ASCII but for names and the sign of independence."""

    BAR, COMMA, SPACE, TIMES, SEMICOLON = "|", ",", " ", " * ", "; "
    DO, EXPECTATION, MONOTONE, WHERE = "do", "E", "monotone", " where "
    INDEPENDENT, SET = "⫫", "<%s>"

    def _alone(self, spelled: str) -> str:
        return f'"{spelled}"' if _RESERVED.fullmatch(spelled) else spelled

    def _sum_sign(self, symbols: frozenset[Symbol]) -> str:
        listed = self._listed(symbols)
        return f"sum_{listed}" if re.fullmatch(r"[^\W_]+'*", listed) else f"sum_{{{listed}}}"

    def _ratio(self, ratio: Ratio) -> str:
        return f"{self._factor(ratio.numerator)} / {self._factor(ratio.denominator)}"

    def _brackets(self, text: str) -> str:
        return f"({text})"

    def _definition_name(self, number: int) -> str:
        return f"q{number}"


class ExactPrinter(TextPrinter):
    """Spells a symbol as its node, for a tree that has not met its graph, where both X and x may be nodes."""

    def symbol(self, symbol: Symbol) -> str:
        return quoted(symbol.node) + "'" * symbol.primes
