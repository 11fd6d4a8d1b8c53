"""Identification on graphs of awkward shapes: the formula, its text, and its replayed proof."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from itertools import combinations, pairwise

import docalc as dc
from benchmarks.harness import Options, Row, best_time

Shape = tuple[dc.Graph, str]


def names(size: int) -> list[str]:
    return [f"V{k}" for k in range(size)]


def chain(size: int) -> Shape:
    nodes = names(size)
    return dc.Graph(pairwise(nodes), [(nodes[0], nodes[-1])]), f"P({nodes[-1]}|do({nodes[0]}))"


def dense(size: int) -> Shape:
    nodes = names(size // 10)
    return dc.Graph(combinations(nodes, 2)), f"P({nodes[-1]}|do({nodes[len(nodes) // 2]}))"


def layered(size: int) -> Shape:
    last = size // 2
    arrows = [(f"{a}{k}", f"{b}{k + 1}") for k in range(last) for a in "AB" for b in "AB"]
    return dc.Graph(arrows, [(f"A{last // 2}", f"B{last}")]), f"P(B{last}|do(A{last // 2}))"


def one_district(size: int) -> Shape:
    nodes = names(size)
    arrows = [*pairwise(nodes), (nodes[-1], "X"), ("X", "M"), ("M", "Y")]
    return dc.Graph(arrows, [*pairwise(nodes), (nodes[-1], "X"), (nodes[0], "Y")]), "P(Y|do(X))"


def two_districts(size: int) -> Shape:
    nodes = names(size // 10 * 2 + 1)
    return dc.Graph(pairwise(nodes), zip(nodes, nodes[2:], strict=False)), f"P({nodes[-1]}|do(V0))"


def many_treatments(size: int) -> Shape:
    """Each of a sequence of treatments follows the last outcome."""
    nodes = names(size // 5 + 1)
    arrows = [*pairwise(nodes), *zip(nodes[::2], nodes[2::2], strict=False)]
    return dc.Graph(arrows), f"P({nodes[-1]}|do({','.join(nodes[1::2])}))"


def nested_napkins(size: int) -> Shape:
    """Each level of the napkin is only a c-factor of the level around it."""
    levels = range(size // 20)
    spine = [*(f"{letter}{k}" for k in reversed(levels) for letter in "WZ"), "X", "Y"]
    arcs = [("W0", "X"), *((f"W{k}", "Y") for k in levels), *((f"W{k + 1}", f"Z{k}") for k in levels[:-1])]
    return dc.Graph(pairwise(spine), arcs), "P(Y|do(X))"


def timed(make: Callable[[int], Shape], size: int) -> Row:
    graph, text = make(size)
    query = dc.parse(text, graph)
    formula = dc.identify(graph, query).formula
    assert formula is not None
    printing = best_time(formula.__str__)
    proof = best_time(lambda: dc.identify(graph, query).proof)
    note = f"{len(formula.terms())} terms; text {printing * 1e3:,.2f} ms; with the proof replayed {proof * 1e3:,.0f} ms"
    job = f"identify, {make.__name__.replace('_', ' ')}"
    return Row(job, f"{len(graph.nodes)} nodes", best_time(lambda: dc.identify(graph, query)), note=note)


def run(options: Options) -> Iterator[Row]:
    for make in (chain, dense, layered, one_district, two_districts, many_treatments, nested_napkins):
        for size in (50,) if options.quick else (500, 5000):
            yield timed(make, size)
