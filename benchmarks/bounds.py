"""Bounds from a table that is already counted, and as formulas."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

import docalc as dc
from benchmarks.harness import Options, Row, best_time

INSTRUMENT = "Z -> X -> Y; X <-> Y"


def stratified(count: int) -> str:
    return "; ".join([INSTRUMENT, *(f"C{k} -> X; C{k} -> Y" for k in range(count))])


def run(options: Options) -> Iterator[Row]:
    jobs: list[tuple[str, str, str, int | dict[str, int]]] = [
        ("instrument", "2 values each", INSTRUMENT, 2),
        ("instrument", "3 values each", INSTRUMENT, 3),
        ("instrument", "5 values each", INSTRUMENT, 5),
        ("instrument", "20 values each", INSTRUMENT, 20),
        ("instrument", "200 arms", INSTRUMENT, {"Z": 200}),
        ("instrument", "8 strata", stratified(3), 2),
        ("instrument", "256 strata", stratified(8), 2),
    ]
    for job, size, text, levels in jobs[:2] if options.quick else jobs:
        graph = dc.Graph.parse(text)
        call = partial(dc.bounds, graph, "ATE(X,Y)", dc.Model.random(graph, levels=levels).table())
        note = "sharp" if call().sharp else "relaxed"  # the first call also imports the solver
        yield Row(f"bounds, {job}", size, best_time(call), note=note)
    chain = dc.Graph.parse("X -> M -> Y")
    table = dc.Model.random(chain).table()
    yield Row("bounds, PNS through a mediator", "2 values each", best_time(lambda: dc.bounds(chain, "PNS(X,Y)", table)))
    graph, replicates = dc.Graph.parse(INSTRUMENT), 20 if options.quick else 1000
    sample = dc.Model.random(graph).sample(10_000)
    call = partial(dc.bounds, graph, "ATE(X,Y)", sample, interval=0.95, replicates=replicates)
    yield Row("bounds with an interval, instrument", f"{replicates:,} replicates", best_time(call))
    yield Row(
        "bounds as formulas, instrument", "2 values each", best_time(lambda: dc.bounds(graph, "ATE(X,Y)"), patience=2)
    )
