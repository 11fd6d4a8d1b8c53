"""The pieces of a page: text, mathematics, tables and figures, as HTML that needs no script and no download."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from html import escape
from itertools import islice
from typing import Any, Final

from latex2mathml.converter import convert

from docalc.data.evaluation import shown
from docalc.graph.variables import Event, Setting, Symbol, label
from docalc.io.views.layout import INSTALL, can_draw
from docalc.io.views.pictures import Picture
from docalc.io.views.scene import MOST_NODES, Scene
from docalc.language.claims import Claim
from docalc.language.latex import LatexPrinter, latex_name
from docalc.language.tree import Expr

MOST_ROWS: Final = 200
_LONGEST_TEXT: Final = 100_000
_LONGEST_FORMULA: Final = 200_000
# Few fonts have this sign, so the style sheet draws it.
_INDEPENDENT: Final = '<span class="independent">⫫</span>'
_STAND_IN: Final = re.compile(r"<mtext>@(\d+)</mtext>")
_BREAKS: Final = re.compile(r"[({\[]|[)}\]]|\\,|(?= [-+=] )")


class Html(str):
    """Markup. Any other text is escaped when it is put into an element."""

    __slots__ = ()


def html(*parts: object) -> Html:
    """The parts in a row. None is nothing."""
    return Html(
        "".join(p if isinstance(p, Html) else escape(str(p)).replace("⫫", _INDEPENDENT) for p in parts if p is not None)
    )


def tag(name: str, *parts: object) -> Html:
    """An element such as "p" or "p.note", or nothing if it would be empty."""
    name, *classes = name.split(".")
    content, attribute = html(*parts), f' class="{" ".join(classes)}"' if classes else ""
    return Html(f"<{name}{attribute}>{content}</{name}>" if content or name in ("td", "th") else "")


def folded(summary: str, *parts: object) -> Html:
    return tag("details", tag("summary", summary), *parts) if html(*parts) else Html()


def section(heading: str, *parts: object) -> Html:
    return tag("section", tag("h2", heading), *parts) if html(*parts) else Html()


def notes(lines: Iterable[object]) -> Html:
    return html(*(tag("p.note", line) for line in lines))


def verbatim(thing: object) -> Html:
    text = str(thing)
    more = len(text) - _LONGEST_TEXT
    return html(tag("pre", text[:_LONGEST_TEXT]), notes([f"{more:,} more characters are not shown."] * (more > 0)))


def table(heads: Sequence[object], rows: Iterable[Sequence[object]], *, most: int = MOST_ROWS) -> Html:
    body = [tag("tr", *(tag("td", cell) for cell in row)) for row in islice(rows, most + 1)]
    grid = tag("div.wide", tag("table", tag("tr", *(tag("th", head) for head in heads)), *body[:most]))
    return html(grid if body else None, notes([f"Only the first {most} rows are shown."] * (len(body) > most)))


def figure(scene: Scene, *, most: int = MOST_NODES) -> Html:
    """The picture with its caption or, without Graphviz, how to get it."""
    if not can_draw():
        return tag("p.note", "A picture is missing here. ", INSTALL)
    scene = replace(scene, most=most)
    svg = Picture(scene, captioned=False).render("svg").decode()
    described = f'<svg role="img" aria-label="{escape(scene.caption or "The causal graph")}"'
    return tag("figure", Html(described + svg.partition("<svg")[2]), tag("figcaption", scene.caption))


class Mathematics(LatexPrinter):
    """Formulas as MathML that wraps at the end of a line. They share one numbering of their definitions.

    Names and lists pass through latex2mathml as numbered stand-ins: it would not escape the first, and it is slow.
    """

    INDEPENDENT, SET = r"\text{⫫}", "⟨%s⟩"

    def __init__(self, expressions: Iterable[Expr]) -> None:
        super().__init__(expressions)
        self._stand_ins: dict[str, str] = {}
        self._ready: list[str] = []

    def _stand_in(self, mathml: str) -> str:
        if mathml not in self._stand_ins:
            self._stand_ins[mathml] = rf"\text{{@{len(self._ready)}}}"
            self._ready.append(mathml)
        return self._stand_ins[mathml]

    def _restored(self, latex: str) -> str:
        return _STAND_IN.sub(lambda found: self._ready[int(found[1])], _mathml(latex))

    def name(self, node: str) -> str:
        return latex_name(node) if "\\" not in latex_name(node) else self._stand_in(tag("mtext.name", node))

    def label(self, value: str) -> str:
        return value if label(value) == value else self._stand_in(tag("mtext", f"“{value}”"))

    def symbol(self, symbol: Symbol) -> str:
        # A font's prime is raised already, and browsers would raise it again as a superscript.
        return self.name(symbol.letters) + "′" * symbol.primes

    def _listed(self, items: Iterable[Event | Setting | Symbol]) -> str:
        return self._stand_in("<mo>,</mo>".join(map(self._restored, super()._listed(items).split(self.COMMA))))

    def _sum_sign(self, symbols: frozenset[Symbol]) -> str:
        return rf"\sum\limits_{{{self._listed(symbols)}}}\,"

    def _spelling(self, part: Expr | Claim | str) -> str:
        return part if isinstance(part, str) else self.formula(part) if isinstance(part, Expr) else self.claim(part)

    def show(self, *parts: Expr | Claim | str) -> Html:
        """Expressions and claims, with LaTeX between them."""
        shown, room = [], _LONGEST_FORMULA
        for piece in _pieces("".join(map(self._spelling, parts))):
            mathml = self._restored(piece)
            if (room := room - len(mathml)) < 0:
                shown.append(str(tag("span.note", "… The rest is too long to typeset.")))
                break
            shown.append(f'<math displaystyle="true">{mathml}</math>')
        return tag("span", Html("<wbr>".join(shown)))

    def where(self) -> Html:
        return table(["where"], ([self.show(definition)] for definition in self.definitions()))


def math(*parts: Expr | Claim | str) -> Html:
    """One formula, with its definitions."""
    printer = Mathematics([part for part in parts if isinstance(part, Expr)])
    return html(printer.show(*parts), printer.where())


def number(value: Any) -> Html:
    """A number in bold, or a sympy formula of probabilities as mathematics."""
    if not hasattr(value, "free_symbols") or value.is_number or value.free_symbols:
        return tag("b", shown(value))
    from sympy.printing.latex import LatexPrinter as SympyPrinter

    from docalc.language.symbolic import Shared

    if value.has(Shared):
        return tag("b", value)
    printer = Mathematics([])

    class Stacking(SympyPrinter):  # type: ignore[misc]
        """MathML does not wrap inside brackets, so the arguments of max and min stand one below another."""

        printmethod = None

        def _print_Probability(self, probability: Any) -> str:
            return printer.formula(probability.term)

        def _print_Max(self, extreme: Any) -> str:
            rows = r" \\ ".join(sorted(map(self._print, extreme.args), key=lambda row: (len(row), row)))
            return rf"\{type(extreme).__name__.lower()}\left\{{\begin{{array}}{{l}}{rows}\end{{array}}\right\}}"

        _print_Min = _print_Max

    return printer.show(Stacking().doprint(value))


def _pieces(latex: str) -> Iterator[str]:
    """The factors and summands outside all brackets. MathML does not wrap, so each becomes an element."""
    depth = start = 0
    for found in _BREAKS.finditer(latex):
        depth += (found[0] in ("(", "{", "[")) - (found[0] in (")", "}", "]"))
        if not depth and found[0] in ("", r"\,") and found.start() > start:
            yield latex[start : found.start()]
            start = found.end()
    yield latex[start:]


@lru_cache(maxsize=4096)
def _mathml(latex: str) -> str:
    # An empty group before a sign keeps the space around it.
    inside = convert("{}" * bool(re.match(" [-+=] ", latex)) + latex).partition("<mrow>")[2].rpartition("</mrow>")[0]
    upright = re.sub(r"<mo>(do|E|monotone)</mo>", r'<mi mathvariant="normal">\1</mi>', inside)
    return re.sub("⫫|&#x02AEB;", _INDEPENDENT, upright)
