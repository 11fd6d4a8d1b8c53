"""Expressions and claims as LaTeX mathematics, which docalc reads back and latex2mathml converts."""

from __future__ import annotations

import re
from functools import lru_cache

from docalc.graph.variables import Symbol, World, label
from docalc.language.claims import Claim
from docalc.language.markup import escape
from docalc.language.printer import Printer
from docalc.language.tree import Expr, Ratio

_LETTER = re.compile(r"([A-Za-z])([0-9]*)")


def to_latex(expr: Expr) -> str:
    r"""The formula, with its `where` clause and without dollar signs.

    >>> from docalc.language.builder import P
    >>> print(to_latex(P("Y", do="X", given={"Z1": 0})))
    P(y \mid \operatorname{do}(x), Z_{1}=0)
    """
    return LatexPrinter([expr]).whole(expr)


def claim_to_latex(claim: Claim) -> str:
    return LatexPrinter([]).claim(claim)


@lru_cache(maxsize=1 << 15)
def latex_name(name: str) -> str:
    r"""A node's name, whatever characters it holds.

    >>> print(latex_name("Z1"), latex_name("50%_x"))
    Z_{1} \mathit{50\%\_x}
    """
    if letter := _LETTER.fullmatch(name):
        return f"{letter[1]}_{{{letter[2]}}}" if letter[2] else name
    return rf"\mathit{{{escape(name)}}}"


class LatexPrinter(Printer):
    """Needs only amsmath. Stated values that are words are in typewriter type, which reads back as quotes do."""

    BAR, COMMA, SPACE, TIMES, SEMICOLON = r" \mid ", ", ", r"\,", r" \cdot ", r";\quad "
    DO, EXPECTATION = r"\operatorname{do}", r"\operatorname{E}"
    MONOTONE, WHERE = r"\operatorname{monotone}", r" \quad\text{where}\quad "
    INDEPENDENT, SET = r"\perp\mkern-10mu\perp", r"\langle %s \rangle"

    def name(self, node: str) -> str:
        return latex_name(node)

    def label(self, value: str) -> str:
        return value if label(value) == value else rf"\mathtt{{{escape(value)}}}"

    def symbol(self, symbol: Symbol) -> str:
        return latex_name(symbol.letters) + "'" * symbol.primes

    def _subscripted(self, node: str, world: World) -> str:
        name = self.name(node)
        # An empty group keeps Z_{1}{}_{x} from being a double subscript.
        return f"{name}{'{}' * (name[1:2] == '_')}_{{{self._listed(world)}}}"

    def _alone(self, spelled: str) -> str:
        if spelled in ("P", "E"):
            return rf"\mathit{{{spelled}}}"
        # Typewriter type reads back as quotes do.
        use = re.fullmatch(r"q_\{([0-9]+)\}|\\mathit\{q(\\_[0-9]+)\}", spelled)
        return rf"\mathtt{{q{use[1] or use[2]}}}" if use else spelled

    def _sum_sign(self, symbols: frozenset[Symbol]) -> str:
        return rf"\sum_{{{self._listed(symbols)}}}"

    def _ratio(self, ratio: Ratio) -> str:
        return rf"\frac{{{self.formula(ratio.numerator)}}}{{{self.formula(ratio.denominator)}}}"

    def _factor(self, expr: Expr) -> str:
        return self._ratio(expr) if isinstance(expr, Ratio) else super()._factor(expr)

    def _brackets(self, text: str) -> str:
        return rf"\left({text}\right)"

    def _definition_name(self, number: int) -> str:
        return f"q_{{{number}}}"
