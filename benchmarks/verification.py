"""Checking derivations and simplifying, which no peer does, and the full mutation test."""

from __future__ import annotations

import random
import sys
import time
from collections import Counter
from collections.abc import Iterator
from functools import partial
from itertools import count, islice
from pathlib import Path
from statistics import median

from benchmarks.harness import Options, Row, best_time, random_diagram
from docalc.graph.graph import Graph
from docalc.graph.variables import Event, Symbol
from docalc.language.tree import Expr, Term, product, summed, term
from docalc.solve.identify import Identification, identify
from docalc.solve.simplify import simplify
from docalc.solve.verify import equal, verify

ROOT = Path(__file__).parent.parent
MUTANTS = 3000


def effects(size: int, treatments: int = 1) -> Iterator[Identification]:
    """In random diagrams, identified effects on the last node of some of its later ancestors."""
    for seed in count():
        rng = random.Random(seed)
        nodes, arrows, arcs = random_diagram(rng, size)
        graph = Graph(arrows, arcs, nodes=nodes)
        if causes := graph.names(graph.ancestors(graph.mask(nodes[-1])))[:-1]:
            treated = sorted({rng.choice(causes[len(causes) // 3 :]) for _ in range(treatments)})
            result = identify(graph, f"P({nodes[-1]}|do({','.join(treated)}))")
            if result.formula is not None:
                yield result


def g_formula(graph: Graph, effect: Expr) -> Expr:
    """Every ancestor given all before it, less the treatment. It is wrong where an arc confounds the treatment."""
    assert isinstance(effect, Term)
    (outcome,), (treatment,) = effect.outcomes, effect.do
    events = [Event(node, Symbol(node)) for node in graph.names(graph.ancestors(graph.mask(outcome.node)))]
    factors = [term([event], events[:place]) for place, event in enumerate(events) if event.node != treatment.node]
    return summed({Symbol(event.node) for event in events} - effect.free, product(factors))


def slowest(job: str, size: str, times: list[float], note: str = "") -> Row:
    return Row(job, size, max(times), note=f"slowest of {len(times)}; median {median(times) * 1e3:.3g} ms{note}")


def leaps(size: int, how_many: int) -> Iterator[Row]:
    results = list(islice(effects(size), how_many))
    equations = {
        "effect = identified formula": [(r.graph, r.query, r.formula) for r in results],
        "effect = g-formula": [(r.graph, r.query, g_formula(r.graph, r.query)) for r in results],
        "identified formula = g-formula": [(r.graph, r.formula, g_formula(r.graph, r.query)) for r in results],
        "effect = conditional": [(r.graph, r.query, str(r.query).replace("do(", "")[:-1]) for r in results],
    }
    for name, problems in equations.items():
        times = [best_time(partial(equal, *problem), repeats=2) for problem in problems]
        statuses = Counter(equal(*problem).status for problem in problems)
        note = "".join(f"; {number} {status}" for status, number in sorted(statuses.items()))
        yield slowest(f"leap, {name}", f"{size} nodes", times, note)
    times = [best_time(partial(simplify, r.graph, g_formula(r.graph, r.query)), repeats=2) for r in results]
    yield slowest("simplify the g-formula", f"{size} nodes", times)


def mutations(how_many: int, *, assuming: bool) -> Iterator[Row]:
    sys.path.insert(0, str(ROOT / "tests"))
    import mutation

    outcome = mutation.assumed_outcome if assuming else mutation.outcome
    job = f"mutation test{' with assumptions' * assuming}, brute force included"
    start = time.process_time()
    found = Counter(outcome(seed)[:3] for seed in range(how_many))
    note = "; ".join(
        f"{str(truth).lower()}, {'cited' if cited else 'uncited'}, {status}: {number}"
        for (truth, cited, status), number in sorted(found.items())
    )
    yield Row(job, f"{how_many:,} steps", time.process_time() - start, note=note)


def run(options: Options) -> Iterator[Row]:
    for path in sorted((ROOT / "examples").glob("*.derivation")):
        check = partial(verify, None, path.read_text("utf-8"))
        yield Row("verify a textbook derivation", path.stem, best_time(check), note=check().status)
    yield from leaps(10, 3) if options.quick else leaps(20, 30)
    for size in (10,) if options.quick else (10, 100, 1000):
        texts = [(result.graph, str(result.proof)) for result in islice(effects(size, max(2, size // 20)), 10)]
        yield slowest("verify a printed proof", f"{size} nodes", [best_time(partial(verify, *t)) for t in texts])
    yield from mutations(10 if options.quick else MUTANTS, assuming=False)
    yield from mutations(10 if options.quick else MUTANTS // 3, assuming=True)
