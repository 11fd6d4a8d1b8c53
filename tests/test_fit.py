"""The test of a graph against data: its arithmetic, its false alarms and its power."""

import itertools
import pickle
from collections import Counter
from fractions import Fraction

import numpy as np
import pytest
import sympy

from docalc.data.estimation.association import Strata, chi_squared_tail
from docalc.data.table import Table
from docalc.errors import DataError
from docalc.graph.graph import Graph
from docalc.solve.fit import check

CHAIN = Graph.parse("X -> Z -> Y")


def table_of(options=None, **columns):
    return Table.from_rows(list(columns), np.stack(list(columns.values()), axis=1).tolist(), **options or {})


def strata_of(stratum, x, y):
    cells, counts = np.unique(np.stack([np.unique(stratum, return_inverse=True)[1], x, y]), axis=1, return_counts=True)
    return Strata(*cells, counts.astype(float))


@pytest.mark.parametrize("degrees", [0.01, 1, 2, 7.5, 300])
@pytest.mark.parametrize("spread", [-0.5, 0, 1, 3, 25])
def test_chi_squared_tail(degrees, spread):
    statistic = max(degrees + spread * (2 * degrees) ** 0.5, 0.001)
    wanted = sympy.uppergamma(sympy.Float(degrees / 2, 30), sympy.Float(statistic / 2, 30)) / sympy.gamma(degrees / 2)
    assert chi_squared_tail(statistic, degrees) == pytest.approx(float(wanted), rel=1e-8, abs=0)


def pearson(x, y):
    n, xs, ys, both = len(x), Counter(x), Counter(y), Counter(zip(x, y, strict=True))
    return (n - 1) / n * sum((both[a, b] - xs[a] * ys[b] / n) ** 2 / (xs[a] * ys[b] / n) for a in xs for b in ys)


@pytest.mark.parametrize("words", ["01 01", "001 011", "012 001", "0011 0001", "001122 000012", "0000112 0112223"])
def test_moments_are_those_of_all_pairings(words):
    x, y = ([int(digit) for digit in word] for word in words.split())
    every = [pearson(x, shuffled) for shuffled in itertools.permutations(y)]
    mean, variance = strata_of([0] * len(x), x, y).moments()
    assert (mean[0], variance[0]) == pytest.approx((np.mean(every), np.var(every)), abs=1e-9)


def test_one_coincidence_of_rare_values_has_its_exact_tail():
    rare = [1] + [0] * 49
    assert strata_of([0] * 50, rare, rare).test(matters_below=0.05).p_value == pytest.approx(1 / 50, rel=0.15)


@pytest.mark.parametrize(("units", "strata", "levels"), [(1000, 2, 2), (200, 100, 2), (100, 10, 4)])
def test_false_alarms_in_dense_and_sparse_strata(units, strata, levels):
    rng, alarms = np.random.default_rng(0), 0
    for _ in range(200):
        z = rng.integers(strata, size=units)
        x, y = rng.binomial(levels - 1, rng.uniform(0.05, 0.95, strata)[z], (2, units))
        alarms += strata_of(z, x, y).test(matters_below=0.05).p_value <= 0.05
    assert 2 <= alarms <= 16


def test_power_for_faint_and_for_cancelling_dependence():
    rng = np.random.default_rng(1)
    z, x = rng.integers(1000, size=3000), rng.integers(2, size=3000)
    assert check(CHAIN, table_of({"verbatim": "Z"}, X=x, Z=z, Y=rng.binomial(1, 0.4 + 0.15 * x))).status == "rejected"
    assert check(CHAIN, table_of(X=x, Z=z % 2, Y=rng.binomial(1, 0.4 + 0.15 * (x ^ z % 2)))).status == "rejected"


def test_the_missing_arrow_comes_first_and_holm_is_applied():
    rng = np.random.default_rng(2)
    a = rng.integers(2, size=4000)
    b = rng.binomial(1, 0.2 + 0.6 * a)
    c = rng.binomial(1, 0.2 + 0.6 * b)
    table = table_of(A=a, B=b, C=c, D=rng.binomial(1, 0.1 + 0.4 * c + 0.3 * a))
    assert check(Graph.parse("A -> B -> C -> D; A -> D"), table).status == "consistent"
    fit = pickle.loads(pickle.dumps(check(Graph.parse("A -> B -> C -> D"), table)))
    worst = fit.findings[0]
    assert {variable.node for variable in worst.claim.left | worst.claim.right} == {"A", "D"}
    assert (worst.degrees_of_freedom, worst.adjusted_p_value) == (2, 3 * worst.p_value)
    assert str(fit).startswith("The graph does not fit")


def test_probabilities_get_no_p_value():
    cells = itertools.product((0, 1), repeat=3)
    rows = [[x, z, y, Fraction((1 + 2 * (x == z)) * (1 + 3 * (z == y)), 40)] for x, z, y in cells]
    table = Table.from_rows(["X", "Z", "Y", "p"], rows, weight="p")
    assert check(CHAIN, table).status == "consistent"
    (finding,) = check(Graph.parse("X -> Z <- Y"), table).findings
    assert (finding.status, finding.p_value, finding.distance) == ("undecided", None, pytest.approx(0.15))


def test_wide_bins_do_not_refute_a_true_graph():
    rng = np.random.default_rng(3)
    z = rng.normal(size=5000)
    x, y = z + rng.normal(size=(2, 5000)) > 0
    assert check(CHAIN, table_of({"bins": {"Z": 2}}, X=x, Z=z, Y=y)).status == "undecided"


def test_nothing_to_test():
    table = table_of(X=[0, 1], Z=[0, 1], Y=[0, 1])
    assert check(CHAIN, table).status == "undecided"
    assert "none to test" in str(check(Graph.parse("X -> Z -> Y; X <-> Y"), table))
    with pytest.raises(DataError, match=r"W \[latent\]"):
        check(Graph.parse("W -> X -> Z"), table)
