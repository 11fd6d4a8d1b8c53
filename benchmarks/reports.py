"""Pictures and HTML reports, with nothing cached from an earlier one."""

from __future__ import annotations

from collections.abc import Callable, Iterator

import docalc as dc
from benchmarks import shapes
from benchmarks.harness import Options, Row, best_time
from docalc.io.views import elements, layout
from docalc.io.views.pictures import draw
from docalc.io.views.report import html_report

# For each shape, the size at which it has about 30 nodes.
_THIRTY = {
    shapes.chain: 30,
    shapes.dense: 300,
    shapes.layered: 28,
    shapes.one_district: 27,
    shapes.two_districts: 150,
    shapes.many_treatments: 150,
    shapes.nested_napkins: 280,
}


def _cold(call: Callable[[], object]) -> float:
    def afresh() -> None:
        for cache in layout._layered, layout._routed, elements._mathml:
            cache.cache_clear()
        call()

    return best_time(afresh)


def _rows(graph: dc.Graph, query: str, name: str) -> Iterator[Row]:
    size = f"{name}, {len(graph.nodes):,} nodes"
    yield Row("draw as SVG", size, _cold(lambda: draw(graph).render("svg")))
    yield Row("identify, prove and report", size, _cold(lambda: html_report(dc.identify(graph, query))))


def run(options: Options) -> Iterator[Row]:
    for shape, size in _THIRTY.items():
        yield from _rows(*shape(size), shape.__name__.replace("_", " "))
    if not options.quick:
        yield from _rows(*shapes.chain(5000), "chain")
        yield from _rows(*shapes.layered(300), "layered")
