"""Values on tables and models: Bayesian networks, many covariates, and the cost and coverage of the bootstrap."""

from __future__ import annotations

import random
import time
import tracemalloc
from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np

import docalc as dc
from benchmarks.harness import Options, Row, best_time, random_diagram
from docalc.data.counts import Counts

ALARM_EFFECTS = [
    ("CO", "BP"),
    ("VENTLUNG", "BP"),
    ("SAO2", "HRBP"),
    ("CATECHOL", "BP"),
    ("VENTALV", "EXPCO2"),
    ("LVFAILURE", "BP"),
]
DESIGNS = {
    "back-door": "Z -> X; Z -> Y; X -> Y",
    "front-door": "X -> Z -> Y; X <-> Y",
    "napkin": "W -> Z -> X -> Y; W <-> X; W <-> Y",
}
EFFECT = "E[Y|do(X=1)] - E[Y|do(X=0)]"


def run(options: Options) -> Iterator[Row]:
    if options.files:
        yield from alarm(options.files / "alarm.bif", ALARM_EFFECTS[-2:] if options.quick else ALARM_EFFECTS)
    for size in (7, 20):
        yield exact_model(size)
    yield many_covariates(10_000 if options.quick else 1_000_000)
    yield bootstrap_cost(options.scratch, 10_000 if options.quick else 5_000_000)
    for design in [*DESIGNS, "continuous outcome"]:
        yield coverage(design, 20 if options.quick else 1000)


def alarm(path: Path, effects: list[tuple[str, str]]) -> Iterator[Row]:
    import pyagrum

    model, network = dc.Model.read(path), pyagrum.loadBN(str(path))
    reading = {"pyAgrum": best_time(partial(pyagrum.loadBN, str(path)))}
    yield Row("Read a BIF file", "ALARM", best_time(partial(dc.Model.read, path)), reading)
    causal = pyagrum.CausalModel(network)
    for x, y in effects:
        ours = partial(model.probability, f"P({y}|do({x}))")
        theirs = partial(pyagrum.causalImpact, causal, on=y, doing=x)
        table, (_formula, tensor, _) = ours(), theirs()
        nodes = [symbol.node for symbol in table.symbols]
        gap = max(abs(value - tensor[dict(zip(nodes, key, strict=True))]) for key, value in table.items())
        assert gap < 1e-6, f"docalc and pyAgrum differ by {gap} on {x}, {y}"
        yield Row("Effect in ALARM", f"{x} on {y}", best_time(ours), {"pyAgrum": best_time(theirs)})


def exact_model(size: int) -> Row:
    nodes, arrows, arcs = random_diagram(random.Random(size), size)
    model = dc.Model.random(dc.Graph(arrows, arcs, nodes=nodes))
    seconds = best_time(partial(model.probability, f"PN({nodes[1]},{nodes[-1]})"))
    return Row("Exact PN in a random model", f"{size} nodes", seconds)


def many_covariates(rows: int) -> Row:
    """Thirty binary covariates, in strata of about twenty rows so that each has both treatments."""
    names, rng = [f"Z{k}" for k in range(30)], np.random.default_rng(0)
    graph = dc.Graph([*((z, end) for z in names for end in "XY"), ("X", "Y")], pairwise(names))
    strata = np.repeat(rng.integers(2, size=(rows // 20, 30), dtype=np.int8), 20, axis=0)
    codes = np.column_stack([strata, np.arange(rows) % 2, rng.integers(2, size=rows)]).astype(np.int8)
    table = dc.Table.from_counts(Counts((*names, "X", "Y"), (("0", "1"),) * 32, codes, np.ones(rows), rows))
    tracemalloc.start()
    seconds = best_time(partial(dc.evaluate, graph, EFFECT, table), repeats=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return Row("Adjust for 30 covariates", f"{rows:,} rows", seconds, note=f"{peak / 1e6:.0f} MB allocated at most")


def bootstrap_cost(scratch: Path, rows: int) -> Row:
    graph, path = dc.Graph.parse(DESIGNS["front-door"]), scratch / "bootstrap.csv"
    cells = np.full((rows, 6), list(b"0,0,0\n"), np.uint8)
    cells[:, ::2] += np.random.default_rng(0).integers(2, size=(rows, 3), dtype=np.uint8)
    path.write_bytes(b"X,Z,Y\n" + cells.tobytes())
    reading = best_time(lambda: dc.Table.read(path).counts("XZY"), repeats=3, patience=3)
    table = dc.Table.read(path)
    dc.evaluate(graph, EFFECT, table)  # the table keeps its counts, so the file is not read again
    seconds = best_time(partial(dc.evaluate, graph, EFFECT, table, interval=0.95))
    return Row("1,000 bootstrap replicates", f"{rows:,} rows", seconds, note=f"reading the CSV: {reading * 1e3:.0f} ms")


def coverage(design: str, samples: int, rows: int = 2000) -> Row:
    """Each sample comes from another random model. The continuous outcome is the back-door's plus skewed noise."""
    graph = dc.Graph.parse(DESIGNS.get(design, DESIGNS["back-door"]))
    covered = refused = 0
    start = time.process_time()
    for seed in range(samples):
        model = dc.Model.random(graph, seed)
        table = model.sample(rows, seed=seed)
        if design not in DESIGNS:
            counts = table.counts("ZXY")
            units = np.repeat(counts.codes, counts.weights.astype(int), axis=0).tolist()
            noise = np.random.default_rng([seed, 1]).exponential(size=rows)
            table = dc.Table.from_rows("ZXY", [[z, x, y + e] for (z, x, y), e in zip(units, noise, strict=True)])
        try:
            interval = dc.evaluate(graph, EFFECT, table, interval=0.95, seed=samples + seed).interval
        except dc.DataError:
            interval = None
        refused += interval is None
        covered += interval is not None and interval.lower <= model.probability(EFFECT) <= interval.upper
    note = f"covers {covered / (samples - refused):.1%} of {samples - refused:,} samples; {refused} had no interval"
    return Row(f"95% interval, {design}", f"{rows:,} rows", (time.process_time() - start) / samples, note=note)
