"""`evaluate`, from the query to the printed number."""

import os
import pickle
import random
import subprocess
import sys
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
import sympy
from naive import small_graph

import docalc as dc
from docalc.data.tensors import contraction

FRONT_DOOR = dc.Graph.parse("X -> Z -> Y; X <-> Y")
BACK_DOOR = dc.Graph.parse("Z -> X; Z -> Y; X -> Y")
NAPKIN = dc.Graph.parse("W -> Z -> X -> Y; W <-> X; W <-> Y")
PAIR = dc.Graph.parse("X -> Y")
EFFECT = "E[Y|do(X=1)] - E[Y|do(X=0)]"


def counts(columns, text):
    """Rows such as `010:7`, the labels and then the weight."""
    rows = [[*cell, weight] for cell, weight in (row.split(":") for row in text.split())]
    return dc.Table.from_rows([*columns, "n"], rows, weight="n")


SMOKING = counts("XZY", "001:38 000:342 101:18 100:2 011:1 010:19 111:323 110:57")


@pytest.mark.parametrize("seed", range(25))
def test_the_number_from_a_table_is_the_models_own(seed):
    rng = random.Random(seed)
    graph = small_graph(rng, 5, 2)
    model = dc.Model.random(graph, seed, levels={"B": 3})
    x, z = rng.sample("ABCD", 2)
    for query in [f"P(E|do({x}))", f"P(E|do({x}),{z})", f"ETT({x},E)", f"E[E|do({x}=1)] / E[E|do({x}=0)]"]:
        if dc.identify(graph, query).status == "identified":
            assert dict(dc.evaluate(graph, query, model.table(), exact=True).values) == dict(model.values(query))


def test_floats_rationals_and_tables_of_values():
    assert float(dc.evaluate(FRONT_DOOR, "P(Y=1|do(X=1))", SMOKING)) == pytest.approx(0.4525)
    assert dc.evaluate(FRONT_DOOR, EFFECT, SMOKING, exact=True).value == sympy.Rational(-9, 200)
    table = dc.evaluate(FRONT_DOOR, "P(y|do(x))", SMOKING)
    assert table.value[0, 1] == pytest.approx(0.4975)
    with pytest.raises(dc.QueryError, match="a value for each x, y"):
        float(table)


def test_free_symbols_of_one_node_differ_and_bound_ones_need_not():
    assert list(dc.evaluate(FRONT_DOOR, "P(Y_x=1|x')", SMOKING).values) == [("0", "1"), ("1", "0")]
    assert float(dc.evaluate(FRONT_DOOR, "sum_{x,x'} P(x,x')", SMOKING)) == pytest.approx(1)
    assert dict(dc.evaluate(FRONT_DOOR, "P(x|do(x))", SMOKING).values) == {("0",): 1, ("1",): 1}


@pytest.mark.parametrize("query, wanted", [("1/4", 0.25), ("P(X=0,X=1)", 0), ("P(Y=1|do(Y=1))", 1)])
def test_a_constant_is_exact_and_certain(query, wanted):
    estimate = dc.evaluate(FRONT_DOOR, query, SMOKING, exact=True, interval=0.9, replicates=10)
    assert estimate.value == sympy.Rational(wanted) and estimate.interval[:2] == (wanted, wanted)


def test_symbols_in_cells_give_a_simplified_expression():
    table = counts("XY", "00:(1-p)*(1-a) 01:(1-p)*a 10:p*(1-b) 11:p*b")
    estimate = dc.evaluate(PAIR, EFFECT, table, interval=0.95)
    assert estimate.value == sympy.Symbol("b") - sympy.Symbol("a") and estimate.interval is None
    with pytest.raises(dc.QueryError, match="depends on a, b"):
        float(estimate)


def test_a_symbolic_result_too_large_to_factor_is_still_right():
    cells = [*np.ndindex(2, 2, 2, 2)]
    names = [sympy.Symbol(f"n{k}") for k in range(16)]
    symbolic, numeric = (
        dc.Table.from_rows("WZXYn", [[*cell, n] for cell, n in zip(cells, weights, strict=True)], weight="n")
        for weights in (names, range(1, 17))
    )
    value = dc.evaluate(NAPKIN, EFFECT, symbolic).value
    assert value.subs(zip(names, range(1, 17), strict=True)) == dc.evaluate(NAPKIN, EFFECT, numeric, exact=True).value


def test_an_unidentifiable_query_gives_its_witness_and_points_to_bounds():
    bow = dc.Graph.parse("X -> Y; X <-> Y")
    with pytest.raises(dc.QueryError, match="bounds") as raised:
        dc.evaluate(bow, "P(y|do(x))", SMOKING)
    assert str(dc.identify(bow, "P(y|do(x))").witness) in str(raised.value)


def test_an_empty_stratum_is_named_unless_it_has_no_weight():
    table = counts("ZXY", "000:1 001:1 010:1 011:3 100:1 101:1 200:0")
    with pytest.raises(dc.DataError, match=r"X=1, Z=1, which is empty.*bounds"):
        dc.evaluate(BACK_DOOR, "P(Y=1|do(X=1))", table)
    assert float(dc.evaluate(BACK_DOOR, "P(Y=1|do(X=0))", table)) == pytest.approx(0.5)


@pytest.mark.parametrize("query", ["P(Y=1|X=1) / P(Y=1|X=0)", "P(X=0,Y=1) (P(X=0,Y=1) / P(X=0,Y=1))"])
def test_any_other_division_by_zero_is_an_error(query):
    with pytest.raises(dc.DataError, match=r"denominator .* is zero"):
        dc.evaluate(PAIR, query, counts("XY", "00:1 10:1 11:1"))


@pytest.mark.parametrize("small", [contraction.SMALL, 1], ids=["dense", "sparse"])
def test_zero_does_not_excuse_the_users_own_ratio(small, monkeypatch):
    monkeypatch.setattr(contraction, "SMALL", small)
    with pytest.raises(dc.DataError, match=r"denominator .* is zero"):
        dc.evaluate(PAIR, "sum_{x,y} P(x,y) (P(x) / P(x,y))", counts("XY", "00:1 10:1 11:1"))


def test_true_and_false_are_one_and_zero():
    frame = pd.DataFrame({"X": [True, True, False], "Y": [True, False, False]})
    for query in ("ATE(X,Y)", "P(Y=1|do(X=1))", "E[Y|do(X=True)]", "P(Y=true|X=TRUE)"):
        assert float(dc.evaluate(PAIR, query, frame)) == 0.5


@pytest.mark.parametrize(
    "cells, options, mean",
    [("1.200 800", {"decimal": ","}, 1000), ("10% 20%", {}, 0.15), ("1 4", {"bins": {"Y": [2]}}, 2.5)],
)
def test_an_outcome_with_few_values_is_read_as_one_with_many(cells, options, mean):
    table = dc.Table.from_rows("Y", [[cell] for cell in cells.split()], **options)
    assert float(dc.evaluate(PAIR, "E[Y]", table)) == pytest.approx(mean)


def test_an_age_band_is_no_number():
    with pytest.raises(dc.DataError, match="row 1, column Y: '18_24' is not a number"):
        dc.evaluate(PAIR, "E[Y]", dc.Table.from_rows("Y", [["18_24"], ["25_34"]]))


def test_a_lone_table_is_said_to_be_unselected():
    assert "whole population" in str(dc.evaluate(dc.Graph.parse("X -> Y -> S; S [selection]"), EFFECT, SMOKING))


def test_sources_need_the_same_bins():
    outcomes, ages = (dc.Table.from_rows("ZXY", [[z, 1, 1], [z + 1, 0, 0]], bins={"Z": 2}) for z in (0, 5))
    with pytest.raises(dc.DataError, match="the same cut points"):
        dc.evaluate(BACK_DOOR, EFFECT, {"P(Y|X,Z)": outcomes, "P(Z)": ages})


def test_rounding_does_not_hide_a_zero_denominator():
    with pytest.raises(dc.DataError, match="is zero"):
        dc.evaluate(PAIR, "1 / (P(X=0) + P(X=1) - P(X=2))", counts("X", "0:1 1:2 2:3 3:4"))


def test_an_arbitrary_symbol_is_averaged_over_where_the_formula_is_defined():
    cells = {(w, z, x, y): 1 + (3 * w + 5 * z + x + 2 * y * z) % 7 for w, z, x, y in np.ndindex(2, 3, 2, 2)}
    cells |= {(w, 2, 1, y): 0 for w, y in np.ndindex(2, 2)}
    n = np.reshape(list(cells.values()), (2, 3, 2, 2))
    q = np.einsum("wzxy,wz,w->zxy", n, 1 / n.sum((2, 3)), n.sum((1, 2, 3)))[:2, 1]
    table = dc.Table.from_rows("WZXYn", [[*cell, k] for cell, k in cells.items()], weight="n")
    wanted = np.average(q[:, 1] / q.sum(1), weights=n.sum((0, 2, 3))[:2])
    assert float(dc.evaluate(NAPKIN, "P(Y=1|do(X=1))", table)) == pytest.approx(wanted)


def test_a_formula_that_is_defined_nowhere_says_why():
    with pytest.raises(dc.DataError, match=r"stratum W=., Z=., which is empty"):
        dc.evaluate(NAPKIN, "P(Y=1|do(X=1))", counts("WZXY", "0011:1 0000:1 1111:1 1100:1"))


def test_stated_values_must_exist_even_if_the_formula_drops_them():
    with pytest.raises(dc.DataError, match=r"Y has no value 7\. Its values are 0, 1"):
        dc.evaluate(PAIR, "P(X=1|do(Y=7))", SMOKING)
    assert float(dc.evaluate(PAIR, "P(X=1.0)", SMOKING)) == 0.5
    with pytest.raises(dc.QueryError, match="one value"):
        dc.evaluate(PAIR, "P(X=1,X=1.0)", SMOKING)
    twins = dc.Table.from_rows("X", [["1.0"], ["1.00"], ["a"]], verbatim="X")
    with pytest.raises(dc.DataError, match="could be"):
        dc.evaluate(PAIR, "P(X=1)", twins)


def test_declared_domains_count():
    graph = dc.Graph.parse('X -> Y; X [values="0,1,2"]; Y [values="1,0,2"]')
    assert dict(dc.evaluate(graph, "P(y|do(X=0))", counts("XY", "00:3 01:1 11:1")).values) == {
        ("1",): 0.25,
        ("0",): 0.75,
        ("2",): 0,
    }
    with pytest.raises(dc.DataError, match="X=2, which is empty"):
        dc.evaluate(graph, "P(Y=1|do(X=2))", SMOKING)
    with pytest.raises(dc.DataError, match="the graph declares 0, 1, 2"):
        dc.evaluate(graph, "P(Y=1|do(X=1))", counts("XY", "10:1 31:1"))


def test_a_table_may_lack_a_column_that_another_formula_avoids():
    graph = dc.Graph.parse("A -> X; A -> B; B -> Y; X -> Y")
    model = dc.Model.random(graph)
    for kept in "AB":
        estimate = dc.evaluate(graph, EFFECT, model.table(f"P(X,Y,{kept})"), exact=True)
        assert estimate.value == model.probability(EFFECT)
    with pytest.raises(dc.DataError, match="has no column"):
        dc.evaluate(graph, EFFECT, model.table("P(X,Y)"))


@pytest.mark.parametrize(
    "text, sources",
    [
        ("Z -> X -> Y; Z <-> X; Z <-> Y", ["P(X,Z,Y)", "P(X,Y|do(Z))"]),
        ("T [transport]; T -> Z; Z -> Y; Z -> X; X -> Y; X <-> Y", ["P(Z,X,Y)", "P(Z,Y|do(X),T)"]),
        ("S [selection]; X -> S; X -> Y", ["P(X,Y|S)"]),
        ("Z -> X; Z -> Y; X -> Y", ["P(Y|X,Z)", "P(Z)"]),
    ],
)
def test_one_table_per_source(text, sources):
    graph = dc.Graph.parse(text)
    model = dc.Model.random(graph, 3)
    truth = model.probability(EFFECT)
    assert dc.evaluate(graph, EFFECT, {s: model.table(s) for s in sources}, exact=True).value == truth
    samples = {s: model.sample(20_000, seed=k, source=s) for k, s in enumerate(sources)}
    interval = dc.evaluate(graph, EFFECT, samples, interval=0.999).interval
    assert interval.lower < truth < interval.upper < interval.lower + 0.2


def test_errors_name_the_source():
    outcomes = counts("ZXY", "000:1 011:1 100:1 111:1")
    with pytest.raises(dc.DataError, match=r"source P\(z\).* no column Z"):
        dc.evaluate(BACK_DOOR, EFFECT, {"P(Y|X,Z)": outcomes, "P(Z)": counts("W", "0:1")})
    with pytest.raises(
        dc.DataError, match=r"source P\(z\): Z has the values a, b, but the source P\(y\|x,z\) has 0, 1"
    ):
        dc.evaluate(BACK_DOOR, EFFECT, {"P(Y|X,Z)": outcomes, "P(Z)": counts("Z", "a:1 b:1")})


def test_paths_frames_and_models_are_data(tmp_path):
    frame = pd.DataFrame({"X": [0, 0, 1, 1], "Y": [0, 1, 1, 1]})
    frame.to_csv(tmp_path / "rows.csv", index=False)
    assert float(dc.evaluate(PAIR, EFFECT, frame)) == float(dc.evaluate(PAIR, EFFECT, tmp_path / "rows.csv")) == 0.5
    model = dc.Model.random(NAPKIN)
    assert dc.evaluate(NAPKIN, EFFECT, model, exact=True).value == model.probability(EFFECT)


@pytest.mark.parametrize("graph", [FRONT_DOOR, BACK_DOOR, NAPKIN], ids=["front-door", "back-door", "napkin"])
@pytest.mark.parametrize("query", [EFFECT, "E[Y|do(X=1),Z=0]", "E[Y_{X=1}|X=0]", "E[Y|do(x)] / E[Y]"])
def test_a_continuous_outcome_gives_what_its_levels_would(graph, query):
    if dc.identify(graph, query).status != "identified":
        query = "E[Y|Z=1]"
    rng = random.Random(0)
    rows = [[*rng.choices("01", k=3), f"{rng.gauss(1, 5):.2f}"] for _ in range(150)]
    averaged, tabulated = (dc.Table.from_rows("WZXY", rows, verbatim=columns) for columns in ([], "Y"))
    wanted = dc.evaluate(graph, query, tabulated, exact=True).values
    assert dict(dc.evaluate(graph, query, averaged, exact=True).values) == dict(wanted)


@pytest.mark.parametrize("query", ["sum_y y y P(y)", "E[X|y]", "sum_y y P(y) P(y)", "E[Y] + P(y)"])
def test_a_continuous_outcome_is_refused_outside_a_mean(query):
    table = dc.Table.from_rows("XY", [[k % 2, k / 7] for k in range(100)])
    with pytest.raises(dc.DataError, match="Y is continuous"):
        dc.evaluate(PAIR, query, table)


def test_the_result_prints_converts_and_pickles():
    estimate = dc.evaluate(FRONT_DOOR, "P(Y=1|do(x))", SMOKING, interval=0.95)
    assert "Rows: 800" in str(estimate) and "with 20 rows" in str(estimate) and "95% interval" in str(estimate)
    assert str(pickle.loads(pickle.dumps(estimate))) == str(estimate)
    for backend in ("pandas", "polars"):
        frame = estimate.to_frame(backend)
        assert list(frame.columns) == ["X", "value", "lower", "upper"]
        assert list(frame["value"]) == pytest.approx([0.4975, 0.4525])


def test_the_thinnest_stratum_is_one_that_the_query_uses():
    table = counts("ZXY", "000:1 010:4 011:5 100:9 110:3 111:4")
    thinnest = dc.evaluate(BACK_DOOR, "P(Y=1|do(X=1))", table).thinnest
    assert (thinnest.values, thinnest.weight) == ({"X": "1", "Z": "1"}, 7)


def test_intervals_are_seeded_and_match_the_binomial():
    table = counts("XY", "00:500 01:500 10:8000 11:2000")
    first, again, other = (
        dc.evaluate(PAIR, "P(Y=1|do(X=1))", table, interval=0.95, seed=s).interval for s in (1, 1, 2)
    )
    assert first == again != other
    assert first[:2] == pytest.approx([0.2 - 1.96 * 0.004, 0.2 + 1.96 * 0.004], abs=0.001)


def test_replicates_that_empty_a_stratum_are_counted_but_arms_never_empty():
    table = counts("XY", "00:50 01:50 10:1 11:1")
    survey = dc.evaluate(PAIR, EFFECT, table, interval=0.95)
    assert survey.interval.undefined == pytest.approx(1000 * (100 / 102) ** 102, abs=35)
    assert "may be too narrow" in str(survey)
    assert dc.evaluate(PAIR, EFFECT, {"P(Y|do(X))": table}, interval=0.95).interval.undefined == 0
    thin = counts("ZXY", "000:30 010:1 100:30 111:1 200:30 211:1")
    assert "No interval: most replicates" in str(dc.evaluate(BACK_DOOR, EFFECT, thin, interval=0.95))


def test_probabilities_get_no_interval():
    estimate = dc.evaluate(PAIR, EFFECT, counts("XY", "00:0.2 01:0.3 10:0.1 11:0.4"), interval=0.95)
    assert estimate.interval is None and "no sample size" in str(estimate)


@pytest.mark.parametrize("options", [{"interval": 95}, {"interval": True}, {"replicates": 0}, {"seed": -1}])
def test_bad_interval_options(options):
    with pytest.raises(dc.QueryError):
        dc.evaluate(PAIR, EFFECT, SMOKING, **{"interval": 0.95} | options)


@pytest.mark.parametrize("graph", [FRONT_DOOR, BACK_DOOR, NAPKIN, None], ids=["front", "back", "napkin", "continuous"])
def test_intervals_cover_about_as_often_as_they_say(graph):
    """Half the 50% intervals should cover, which shows both too narrow and too wide in few samples."""
    model, covered = dc.Model.random(graph or PAIR, 1), 0
    truth = model.probability(EFFECT) if graph else Fraction(1)
    for seed in range(80):
        y = np.random.default_rng(seed).exponential(size=120)
        rows = [] if graph else [[k % 2, value * (1 + k % 2)] for k, value in enumerate(y)]
        table = model.sample(1500, seed=seed) if graph else dc.Table.from_rows("XY", rows)
        interval = dc.evaluate(model.graph, EFFECT, table, interval=0.5, replicates=200, seed=999).interval
        covered += interval.lower <= truth <= interval.upper
    assert 29 <= covered <= 51


def test_floats_do_not_depend_on_the_hash_seed():
    code = (
        "import docalc as dc; g = dc.Graph.parse('W -> Z -> X -> Y; W <-> X; W <-> Y');"
        "m = dc.Model.random(g, levels=3);"
        "r = dc.evaluate(g, 'P(y|do(x))', m.sample(900), interval=0.9, replicates=50);"
        "print(r, r.values.cells, r.intervals, m)"
    )
    runs = {subprocess.check_output([sys.executable, "-c", code], env=os.environ | {"PYTHONHASHSEED": s}) for s in "12"}
    assert len(runs) == 1


def test_a_variance_lost_to_rounding_gives_no_interval():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"X": rng.integers(2, size=5000), "Y": rng.normal(size=5000)})
    graph = dc.Graph.parse("X -> Y")
    assert dc.evaluate(graph, "ATE(X,Y)", frame, interval=0.95).interval
    shifted = dc.evaluate(graph, "ATE(X,Y)", frame.assign(Y=frame.Y + 1e9), interval=0.95)
    assert not shifted.intervals and "subtract a constant" in shifted.no_interval


@pytest.mark.parametrize("kind", ["bool", "float16"])
def test_outcomes_of_other_types_are_numbers(kind):
    frame = pd.DataFrame({"X": [0, 1, 1, 0], "Y": np.array([1, 0, 1, 1], kind)})
    graph = dc.Graph.parse("X -> Y; X <-> Y")
    assert float(dc.evaluate(graph, "E[Y|X=1]", frame)) == 0.5
    found = dc.bounds(graph, "E[Y|do(X=1)]", frame)
    assert (found.lower, found.upper) == pytest.approx((0.25, 0.75))
