"""The engine on tables, dense and sparse, against sums written out in full."""

import random
import tracemalloc
from fractions import Fraction
from itertools import pairwise, product

import numpy as np
import pytest
from naive import assert_agrees, random_expression, units_in

import docalc as dc
from docalc.data.counts import Counts
from docalc.data.estimation.empirical import Empirical
from docalc.data.estimation.studies import read_studies, tables_of
from docalc.data.evaluation import Evaluator
from docalc.data.tensors import contraction
from docalc.data.tensors.dense import Tensor
from docalc.graph.variables import Symbol
from docalc.language import tree


def values_on(table, graph, expr, **options):
    evaluator = Evaluator(Empirical(graph, *read_studies(graph, tables_of(graph, table), graph.nodes, **options)))
    return evaluator.table(evaluator.factor(expr), expr.free)


@pytest.mark.parametrize("small", [contraction.SMALL, 3, 1], ids=["dense", "mixed", "sparse"])
@pytest.mark.parametrize("seed", range(45))
def test_any_expression_equals_the_sums_in_full(seed, small, monkeypatch):
    monkeypatch.setattr(contraction, "SMALL", small)
    rng, exact = random.Random(seed), seed % 2 == 0
    domains = {node: "012"[: rng.choice([1, 2, 2, 3])] for node in "ABCD"}
    cells = list(product(*domains.values()))
    weights = [rng.choice([0, 0, 1, 2, 7] if seed % 3 else [1, 2, 7]) for _ in cells[1:]] + [1]
    table = dc.Table.from_rows(
        [*domains, "n"], [[*cell, n] for cell, n in zip(cells, weights, strict=True)], weight="n"
    )
    rows = [
        (Fraction(n, sum(weights)), dict(zip(domains, c, strict=True))) for c, n in zip(cells, weights, strict=True)
    ]
    # Sums cancel exactly only in fractions.
    expr = random_expression(rng, domains, worlds=False, depth=2, ratios=exact)
    values = values_on(table, dc.Graph(nodes=domains), expr, exact=exact)
    assert_agrees(values, expr, units_in(rows), domains, rng, 0 if exact else 1e-9)


def test_a_chain_has_more_axes_than_the_alphabet_has_letters():
    step = np.array([[0.9, 0.1], [0.3, 0.7]])
    names = [f"v{k}" for k in range(5000)]
    total = contraction.contract([Tensor(pair, step) for pair in pairwise(names)], set(names[1:-1]))
    assert total.along([names[0], names[-1]]).values == pytest.approx(np.linalg.matrix_power(step, 4999))


def test_a_hub_has_more_factors_than_one_call_takes():
    factors = [Tensor(("hub", f"leaf{k}"), np.array([[0.5, 0.5], [0.5, 0.51]])) for k in range(700)]
    total = contraction.contract(factors, {axis for factor in factors for axis in factor.axes})
    assert total.values == pytest.approx(1 + 1.01**700)


def test_too_many_cells_are_refused_before_they_are_allocated():
    names = [f"v{k}" for k in range(40)]
    with pytest.raises(dc.LimitError, match="table cells"):
        contraction.contract([Tensor((a, b), np.ones((2, 2))) for a in names for b in names if a < b], set(names))


def test_hundreds_of_nested_definitions_are_each_evaluated_once():
    graph, x, other = dc.Graph(nodes="X"), Symbol("X"), Symbol("X", 1)
    body = dc.parse("P(x)", graph)
    for _ in range(600):
        inner = tree.Definition([x], body)
        body = tree.Use(inner, (x,)) / tree.summed([other], tree.Use(inner, (other,)))
    table = dc.Table.from_rows("X", [[0], [1], [1]])
    assert dict(values_on(table, graph, body, exact=True)) == {("0",): Fraction(1, 3), ("1",): Fraction(2, 3)}


COVARIATES = [f"Z{k}" for k in range(70)]
WIDE = dc.Graph([*((z, end) for z in COVARIATES for end in "XY"), ("X", "Y")], pairwise(COVARIATES))


def wide_table(strata, *, lacking=False):
    """Each stratum has every X and Y, with known weights. With `lacking`, the last has no treated unit."""
    rng = np.random.default_rng(0)
    cells = np.tile([[0, 0], [0, 1], [1, 0], [1, 1]], (strata, 1))
    codes = np.hstack([np.repeat(rng.integers(2, size=(strata, len(COVARIATES))), 4, axis=0), cells]).astype(np.int8)
    weights = rng.integers(20, 40, (strata, 2, 2)).astype(float)
    effect = (weights[:, 1, 1] / weights[:, 1].sum(1)) @ weights.sum((1, 2)) / weights.sum()
    weights[-1, 1] *= not lacking
    counts = Counts((*COVARIATES, "X", "Y"), (("0", "1"),) * 72, codes, weights.ravel(), int(weights.sum()))
    return dc.Table.from_counts(counts.merged()), effect, codes[-1]


def test_many_covariates_take_memory_in_proportion_to_the_rows():
    table, effect, _ = wide_table(500)
    tracemalloc.start()
    estimate = dc.evaluate(WIDE, "P(Y=1|do(X=1))", table, interval=0.95, replicates=20)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert float(estimate) == pytest.approx(effect)
    assert estimate.interval.lower < effect + 0.005 and effect - 0.005 < estimate.interval.upper < effect + 0.02
    assert peak < 100e6


def test_one_empty_stratum_among_sparse_ones_is_named():
    table, _, last = wide_table(500, lacking=True)
    with pytest.raises(dc.DataError, match=f"X=1, Z0={last[0]}, Z1={last[1]}, Z2={last[2]}, .* is empty.*bounds"):
        dc.evaluate(WIDE, "P(Y=1|do(X=1))", table)
    assert 0 < float(dc.evaluate(WIDE, "P(Y=1|do(X=0))", table)) < 1


def test_an_empty_stratum_is_named_where_there_are_too_many_to_list():
    names = ",".join(COVARIATES)
    query = f"sum_{{{names}}} P(Y=1|X=1,{names}) " + " ".join(f"P({z})" for z in COVARIATES)
    assert "is empty" in values_on(wide_table(50)[0], WIDE, dc.parse(query, WIDE)).undefined[()]
