"""The pieces of a page: text, mathematics, tables and figures, as HTML that needs no script and no download."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from html import escape
from itertools import islice
from typing import Final

from latex2mathml.converter import convert

from docalc.graph.variables import Symbol, label
from docalc.io.layout import INSTALL, can_draw
from docalc.io.pictures import Picture
from docalc.io.scene import MOST_NODES, Scene
from docalc.language.claims import Claim
from docalc.language.latex import LatexPrinter, latex_name
from docalc.language.tree import Expr

MOST_ROWS: Final = 200
_LONGEST_TEXT: Final = 100_000
_LONGEST_FORMULA: Final = 20_000
_STAND_IN: Final = re.compile(r"<mtext>@(\w*)</mtext>")
_BREAKS: Final = re.compile(r"[({\[]|[)}\]]|\\,|(?= [-+=] )")


class Html(str):
    """Markup. Any other text is escaped when it is put into an element."""

    __slots__ = ()


def html(*parts: object) -> Html:
    """The parts in a row. None is nothing."""
    return Html("".join(p if isinstance(p, Html) else escape(str(p)) for p in parts if p is not None))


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

    Users' text passes through latex2mathml in hexadecimal, since that would neither escape it nor keep its letters.
    """

    INDEPENDENT, SET = r"\mathrel{⫫}", "⟨%s⟩"

    def name(self, node: str) -> str:
        return latex_name(node) if "\\" not in latex_name(node) else _stand_in(node)

    def label(self, value: str) -> str:
        return value if label(value) == value else _stand_in(f"“{value}”")

    def symbol(self, symbol: Symbol) -> str:
        return self.name(symbol.letters) + "'" * symbol.primes

    def show(self, *parts: Expr | Claim | str) -> Html:
        """Expressions and claims, with LaTeX between them."""
        spelled = (
            p if isinstance(p, str) else self.formula(p) if isinstance(p, Expr) else self.claim(p) for p in parts
        )
        shown, room = [], _LONGEST_FORMULA
        for piece in _pieces("".join(spelled)):
            if (room := room - len(piece)) < 0:
                shown.append(tag("span.note", "… The rest is too long to typeset."))
                break
            shown.append(_mathml(piece))
        return tag("span.math", Html(" ".join(shown)))

    def where(self) -> Html:
        rows = ([self.show(definition)] for definition in self.definitions())
        return table(["where"], rows)


def math(*parts: Expr | Claim | str) -> Html:
    """One formula, with its definitions."""
    printer = Mathematics([part for part in parts if isinstance(part, Expr)])
    return html(printer.show(*parts), printer.where())


def _stand_in(text: str) -> str:
    return rf"\text{{@{text.encode(errors='replace').hex()}}}"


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
def _mathml(latex: str) -> Html:
    def restored(found: re.Match[str]) -> str:
        return f'<mtext class="name">{escape(bytes.fromhex(found[1]).decode())}</mtext>'

    converted = convert(latex).replace('display="inline"', 'displaystyle="true"')
    return Html(
        _STAND_IN.sub(restored, re.sub(r"<mo>(do|E|monotone)</mo>", r'<mi mathvariant="normal">\1</mi>', converted))
    )
