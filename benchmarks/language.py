"""Reading and printing formulas, beside y0's parser and printers."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from benchmarks.harness import Options, Row, best_time
from docalc.graph.graph import Graph
from docalc.language.parser import parse, parse_derivation


def run(options: Options) -> Iterator[Row]:
    from y0.parser import parse_y0

    # y0's parser knows only a fixed list of names: a letter and at most one digit.
    names = [f"{letter}{digit}" for letter in "ABCDFGHIJKLMNORSTUVWXYZ" for digit in range(10)]
    graph = Graph(nodes=names)
    parse("1", graph).to_sympy()  # loads the grammar and sympy
    for size in (5,) if options.quick else (5, 20, 200):
        terms = [f"P({names[k]}|{','.join(names[max(0, k - 3) : k])})" for k in range(1, size + 1)]
        bound = ",".join(names[1:size])
        ours, theirs = f"sum_{{{bound}}} {' '.join(terms)}", f"Sum[{bound}]({' * '.join(terms)})"
        expr, peer, label = parse(ours, graph), parse_y0(theirs), f"{size} terms"
        yield Row("parse", label, best_time(partial(parse, ours, graph)), {"y0": best_time(partial(parse_y0, theirs))})
        yield Row("print text", label, best_time(expr.__str__), {"y0": best_time(peer.to_text)})
        yield Row("print LaTeX", label, best_time(expr.latex), {"y0": best_time(peer.to_latex)})
        yield Row("export to sympy", label, best_time(expr.to_sympy))
        derivation = ours + f"\n= {ours}  [algebra]" * 200
        yield Row(
            "parse a derivation", f"200 steps of {label}", best_time(partial(parse_derivation, derivation, graph))
        )
