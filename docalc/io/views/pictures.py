"""Pictures of graphs and of the evidence in them. Nothing is told by colour alone."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import cached_property
from html import escape
from os import PathLike
from pathlib import PurePath
from textwrap import wrap
from typing import Final

from docalc.display import Displayable
from docalc.errors import DocalcError
from docalc.graph.graph import Names
from docalc.graph.quoting import dot_id, dot_label
from docalc.io.files import write_whole
from docalc.io.views.layout import Curve, Layout, graphviz, layout_of, leaving
from docalc.io.views.scene import Link, Scene, Subject, scene_of
from docalc.language import markup
from docalc.language.latex import latex_name

FORMATS: Final = ("svg", "png", "pdf", "dot", "tikz", "tex")
_INK, _ACCENT, _FAINT, _SHADE, _TINT = "#1f2933", "#c2410c", "#a8b0b9", "#d5dae0", "#e3eefc"
_ARROWHEAD: Final = 9
_LONGEST_SIDE: Final = 8000
# Formulas use look-alikes for these, which MathJax also knows. A TikZ picture is for TeX alone.
_TEX_GLYPHS: Final = {
    markup.escape("^"): r"\text{\ttfamily\char94}",
    markup.escape("~"): r"\text{\ttfamily\char126}",
    '"': r"{\ttfamily\char34}",
}
_UNPRINTABLE: Final = re.compile("[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]")


def draw(subject: Subject, *, incoming: Names = (), outgoing: Names = ()) -> Picture:
    """A picture of a graph, or of the evidence in a result, with the edges into `incoming` and out of `outgoing` cut.

    >>> draw(dc.Graph.parse("X -> Z -> Y; X <-> Y"), incoming="X")
    <Picture of X, Z, Y. Dotted edges are cut.>
    """
    return Picture(scene_of(subject, incoming, outgoing))


@dataclass(frozen=True, repr=False)
class Picture(Displayable):
    """A scene, with its caption below it if it is `captioned`."""

    scene: Scene
    captioned: bool = True

    def save(self, path: str | PathLike[str]) -> None:
        """Write the file in the format of its suffix."""
        write_whole(path, self.render(PurePath(path).suffix[1:]))

    def render(self, format: str) -> bytes:
        """One of `FORMATS`. SVG, PNG and PDF need the `draw` extra; "tex" is the same as "tikz"."""
        format = format.lower()
        if format not in FORMATS:
            raise DocalcError(f"'{format}' is no format for a picture. Use one of: {', '.join(FORMATS)}.")
        text = _UNPRINTABLE.sub("\ufffd", self._tikz() if format in ("tikz", "tex") else self._dot())
        if format not in ("svg", "png", "pdf"):
            return text.encode()
        drawing = graphviz(text)
        if format == "png":
            drawing.graph_attr.update(dpi=192, size=_LONGEST_SIDE / 192)
        drawn: bytes = drawing.draw(format=format, prog="nop2")
        # Graphviz repeats each name in a comment and a title, where it does not escape all of them.
        return (
            re.sub(rb'(?s)<(!--.*?--|title>.*?</title|!DOCTYPE.*?)>\n| id="\w+"', b"", drawn)
            if format == "svg"
            else drawn
        )

    def __repr__(self) -> str:
        return f"<Picture of {', '.join(self.scene.nodes)}. {self.scene.caption}".replace("\n", " ").rstrip() + ">"

    @cached_property
    def _layout(self) -> Layout:
        return layout_of(self.scene)

    def _is_oval(self, node: str) -> bool:
        return self._layout.sizes[node].real < 64 and not self.scene.look(node).square

    def _path(self, link: Link, head: float) -> list[complex]:
        """The first tip, the four points of a cubic that stops `head` short of each arrow's tip, and the last tip."""
        curve = self._layout.curves[link]
        tips, stops = [], []
        for node, side, room in (link.tail, curve, head * link.is_arc), (link.head, Curve(*curve[::-1]), head):
            size = self._layout.sizes[node] + (11 + 11j if self.scene.look(node).double else 3 + 3j)
            t = leaving(side, size, is_oval=self._is_oval(node))
            tips.append(side.at(t, t))
            stops.append(t + room / (2 * abs(side.at(t, 1) - side.at(t, 0))))
        s, t = stops[0], 1 - stops[1]
        start, control, end = curve.at(s, s), curve.at(s, t), curve.at(t, t)
        return [tips[0], start, (start + 2 * control) / 3, (end + 2 * control) / 3, end, tips[1]]

    def _caption(self) -> tuple[list[str], complex]:
        """The lines of the caption, and the middle of its upper edge."""
        places, sizes, curves = self._layout
        points = [places[node] + side * sizes[node] / 2 for node in places for side in (-1, 1)]
        points += [curve.at(0.5, 0.5) for curve in curves.values()]
        if not (self.captioned and points):
            return [], 0
        left, right = min(p.real for p in points), max(p.real for p in points)
        width = max(44, int((right - left) / 6))
        lines = [line for sentence in self.scene.caption.splitlines() for line in wrap(sentence, width)]
        return lines, complex((left + right) / 2, min(p.imag for p in points) - 14)

    def _dot(self) -> str:
        scene, (places, sizes, _) = self.scene, self._layout
        font = 'fontname="Helvetica,Arial,sans-serif"'
        lines = [
            "graph [layout=nop2, pad=0.08]",
            f'node [{font}, fontsize=14, fixedsize=shape, color="{_INK}", fontcolor="{_INK}", fillcolor=white]',
            f'edge [color="{_INK}", arrowsize=0.8]',
        ]
        lines += [f"{dot_id(node)} [{self._dot_node(node, places[node], sizes[node])}]" for node in scene.nodes]
        for link in scene.links:
            first, *cubic, last = map(_pair, self._path(link, _ARROWHEAD + 2 * (link in scene.trail)))
            marks = [f'pos="{f"s,{first} " * link.is_arc}e,{last} {" ".join(cubic)}"']
            marks += ["dir=both"] * link.is_arc
            if scene.is_cut(link):
                marks.append(f'style=dotted, penwidth=1.5, color="{_FAINT}"')
            else:
                marks += ["style=dashed"] * link.is_arc + [f'penwidth=2.6, color="{_ACCENT}"'] * (link in scene.trail)
            lines.append(f"{dot_id(link.tail)} -> {dot_id(link.head)} [{', '.join(marks)}]")
        caption, top = self._caption()
        if caption:
            name = max(scene.nodes, key=len) + " (caption)"
            text, place = dot_label("\n".join(caption)), _pair(top - 6.5j * len(caption))
            lines.append(f'{dot_id(name)} [shape=plain, fixedsize=false, fontsize=11, label={text}, pos="{place}"]')
        return "digraph {\n" + "".join(f"  {line};\n" for line in lines) + "}\n"

    def _dot_node(self, node: str, place: complex, size: complex) -> str:
        look, (text, subscript), is_oval = self.scene.look(node), self.scene.label(node), self._is_oval(node)
        base, lowered = (escape(part).replace("\\", "\\\\").replace("\n", "<br/>") for part in (text, subscript))
        style = "filled" + ",dashed" * look.dashed + ",rounded" * (not is_oval and not look.square)
        marks = [
            f'<{base}<sub><font point-size="11">{lowered}</font></sub>>' if subscript else dot_label(text),
            f'pos="{_pair(place)}", width={size.real / 72:.3f}, height={size.imag / 72:.3f}',
            f'shape={"ellipse" if is_oval else "box"}, style="{style}"',
            *[f'fillcolor="{_SHADE if look.shaded else _TINT}"'] * (look.shaded or look.heavy),
            *["penwidth=2.2"] * look.heavy,
            *["peripheries=2"] * look.double,
        ]
        return "label=" + ", ".join(marks)

    def _tikz(self) -> str:
        scene, (places, sizes, _) = self.scene, self._layout
        lines = []
        for node in scene.nodes:
            look, (text, subscript), size = scene.look(node), scene.label(node), sizes[node]
            style = ["draw", "fill=black!15" if look.shaded else "fill=blue!8" if look.heavy else "fill=white"]
            style += ["dashed"] * look.dashed + ["very thick"] * look.heavy + ["double"] * look.double
            if self._is_oval(node):
                outline = f"({_pair(places[node])}) ellipse ({size.real / 2:g} and {size.imag / 2:g})"
            else:
                outline = f"({_pair(places[node] - size / 2)}) rectangle +({_pair(size)})"
                style += ["rounded corners=8pt"] * (not look.square)
            label = r"\\".join(f"${{{latex_name(line)}}}$" for line in text.split("\n"))
            if subscript:
                label = rf"{label[:-1]}_{{\mathit{{{markup.escape(subscript)}}}}}$"
            lines.append(rf"\path[{', '.join(style)}] {outline}; \node at ({_pair(places[node])}) {{{label}}};")
        for link in scene.links:
            _, start, one, other, end, _ = map(_pair, self._path(link, 0))
            style = ["dashed"] * link.is_arc + ["ultra thick, red!75!black"] * (link in scene.trail)
            style = ["<->" if link.is_arc else "->", *(["dotted, thick, black!35"] if scene.is_cut(link) else style)]
            lines.append(rf"\draw[{', '.join(style)}] ({start}) .. controls ({one}) and ({other}) .. ({end});")
        caption, top = self._caption()
        if caption:
            text = r"\\".join(rf"$\mathrm{{{markup.escape(line)}}}$" for line in caption)
            lines.append(rf"\node[below, font=\footnotesize] at ({_pair(top)}) {{{text}}};")
        begin = (
            "% Needs \\usepackage{amsmath,tikz}\n\\begin{tikzpicture}[x=0.75pt, y=0.75pt, >=stealth, align=center]\n"
        )
        body = "".join(f"  {line}\n" for line in lines)
        for escaped, glyph in _TEX_GLYPHS.items():
            body = body.replace(escaped, glyph)
        return begin + body + "\\end{tikzpicture}\n"


def _pair(point: complex) -> str:
    return f"{point.real:z.1f},{point.imag:z.1f}"
