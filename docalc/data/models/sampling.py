"""Tables made from a model: its exact distribution, or units drawn from it."""

from __future__ import annotations

from collections.abc import Mapping
from numbers import Integral
from typing import Final

import numpy as np

from docalc import limits
from docalc.data.counts import Array, Counts, code_type
from docalc.data.estimation.intervals import check_seed
from docalc.data.estimation.studies import columns_of
from docalc.data.evaluation import Evaluator
from docalc.data.model import Model
from docalc.data.models.mechanisms import Chances
from docalc.data.table import Table
from docalc.data.tensors.contraction import whole
from docalc.errors import DataError
from docalc.language.sources import observational, read_source, roles
from docalc.language.tree import Expr, Term

_BATCH: Final = 1 << 16
_RAREST: Final = 1e-4


def _source(model: Model, written: str | Expr | None) -> Term:
    return observational(model.graph) if written is None else read_source(model.graph, written)


def _table(model: Model, nodes: tuple[str, ...], codes: Array, weights: Array, size: int | None) -> Table:
    levels = tuple(model.domains[node] for node in nodes)
    return Table.from_counts(Counts(nodes, levels, codes.astype(code_type(levels)), weights, size).merged())


def exact_table(model: Model, written: str | Expr | None) -> Table:
    """A stratum that the model makes impossible has no rows."""
    source = _source(model, written)
    nodes = columns_of(model.graph, source)
    symbol = dict(source.assignments())
    limits.CELLS.check(np.prod([len(model.domains[node]) for node in nodes], dtype=object), "Draw a sample instead.")
    tensor = whole(Evaluator(model).factor(source))
    shape = [len(model.domains[node]) for node in nodes]
    values, gaps = tensor.along(symbol[node] for node in nodes)
    weights = np.broadcast_to(values if gaps is None else np.where(gaps == 0, values, 0), shape)
    if not (occurs := weights != 0).any():
        raise DataError(f"The conditions of {source} never hold in this model.")
    return _table(model, nodes, np.argwhere(occurs), weights[occurs], None)


def sampled_table(model: Model, size: int, seed: int, written: str | Expr | None) -> Table:
    """Units are drawn until enough pass the source's selection nodes."""
    if not isinstance(size, Integral) or size < 1:
        raise DataError(f"A sample needs a whole number of units, one or more; got {size!r}.")
    check_seed(seed)
    graph, source, rng = model.graph, _source(model, written), np.random.default_rng(seed)
    limits.DRAWS.check(size * len(graph.nodes))
    _, do, given = roles(graph, source)
    nodes, selection = columns_of(graph, source), graph.names(given & graph.marked["selection"])
    levels = tuple(model.domains[node] for node in nodes)
    batches, drawn, kept = [], 0, 0
    while kept < size:
        if drawn * _RAREST > kept + 100:
            raise DataError(f"Hardly any unit passes the selection in {source}. Use the model's exact table.")
        count = _BATCH if selection else min(size - kept, _BATCH)
        held = {node: rng.integers(len(model.domains[node]), size=count) for node in graph.names(do)}
        held |= {
            n: np.full(count, model.domains.position(n, "1")) for n in graph.names(given & graph.marked["transport"])
        }
        units = _units(model, rng, count, held)
        passes = np.ones(count, bool)
        for node in selection:
            passes &= units[node] == model.domains.position(node, "1")
        codes = np.stack([units[node][passes][: size - kept] for node in nodes], axis=1).astype(code_type(levels))
        batches.append(Counts(nodes, levels, codes, np.ones(len(codes))).merged())
        drawn, kept = drawn + count, kept + len(codes)
    codes, weights = np.concatenate([b.codes for b in batches]), np.concatenate([b.weights for b in batches])
    return _table(model, nodes, codes, weights, size)


def _units(model: Model, rng: np.random.Generator, count: int, held: Mapping[str, Array]) -> dict[str, Array]:
    """The state of each noise and the position of each node's value, in so many units."""
    units = dict(held)
    for name, chances in model.noise.items():
        units[name] = rng.choice(len(chances), count, p=chances.astype(float)).astype(np.min_scalar_type(len(chances)))
    for node, mechanism in model.mechanisms.items():
        if node in held:
            continue
        case = tuple(units[name] for name in mechanism.inputs)
        if isinstance(mechanism, Chances):
            steps = np.cumsum(mechanism.table, -1)[..., :-1].astype(float)[case]
            units[node] = (rng.random((count, 1)) >= steps).sum(1, dtype=np.min_scalar_type(steps.shape[-1]))
        else:
            units[node] = np.broadcast_to(mechanism.table[case], count)
    return units
