"""A proof as text and as LaTeX. Nothing here is trusted: what it prints is checked again when it is read."""

from __future__ import annotations

from docalc.calculus.proof import Proof, fold
from docalc.language.latex import LatexPrinter
from docalc.language.markup import escape
from docalc.language.text import TextPrinter
from docalc.language.tree import Expr

_WIDEST_ALIGNED = 80
Rows = list[tuple[Expr, str]]


def _rows(proof: Proof, full: bool) -> list[tuple[str, Rows]]:
    """For each chain its name, and its lines with their citations."""
    return [
        (chain.name, [(chain.start, ""), *((line.result, line.citation) for line in fold(chain.steps, full=full))])
        for chain in proof.chains
    ]


def proof_text(proof: Proof, *, full: bool) -> str:
    chains = _rows(proof, full)
    printer = TextPrinter([expr for _, rows in chains for expr, _ in rows])
    lines = [f"assume {claim}" for claim in proof.assumptions]
    for name, ((start, _), *rows) in chains:
        texts = [f"= {printer.formula(expr)}" for expr, _ in rows]
        width = max((len(text) for text in texts if len(text) <= _WIDEST_ALIGNED), default=0)
        lines += [f"lemma {name}:"] if name else []
        lines.append(printer.formula(start))
        lines += [f"{text:<{width}}  [{citation}]" for text, (_, citation) in zip(texts, rows, strict=True)]
        lines += [""] if name else []
    if definitions := printer.definitions():
        lines.append("where " + ";\n      ".join(definitions))
    return "\n".join(lines)


def proof_latex(proof: Proof, *, full: bool) -> str:
    chains = _rows(proof, full)
    printer = LatexPrinter([expr for _, rows in chains for expr, _ in rows])
    lines = [rf"&\text{{assume }} {printer.claim(claim)}" for claim in proof.assumptions]
    for name, ((start, _), *rows) in chains:
        lines += [rf"&\text{{lemma {escape(name)}:}}"] if name else []
        steps = [rf"&= {printer.formula(expr)} && \text{{[{escape(citation)}]}}" for expr, citation in rows]
        lines += [" ".join([printer.formula(start), *steps[:1]]), *steps[1:]]
    for place, definition in enumerate(printer.definitions()):
        lines.append((r"&\quad " if place else r"&\text{where } ") + definition)
    return "\\begin{align*}\n" + " \\\\\n".join(lines) + "\n\\end{align*}"
