"""Bounds from tables, against the textbook program and the true values of random models."""

import itertools
import math
import pickle
import random

import numpy as np
import pytest
from bounds_oracle import Skewed, Types, random_query, table_of
from oracle import Units, random_graph

import docalc as dc
from docalc.solve.bounds import diagram, numeric, program

BOW = dc.Graph.parse("X -> Y; X <-> Y")
EXOGENOUS = dc.Graph.parse("X -> Y")
INSTRUMENT = dc.Graph.parse("Z -> X -> Y; X <-> Y")


def counts(columns, *rows):
    return dc.Table.from_rows([*columns, "n"], rows, weight="n")


def two_by_two(*cells):
    return counts("XY", *((x, y, n) for (x, y), n in zip(np.ndindex(2, 2), cells, strict=True)))


def sample_of(units, size, seed, columns=None, do=()):
    exact = table_of(units, columns, do)
    cells = exact.counts([column for column in exact.columns if column != "weight"])
    drawn = np.random.default_rng(seed).multinomial(size, cells.weights / cells.weights.sum())
    return counts(cells.nodes, *((*cell, n) for cell, n in zip(cells.codes.tolist(), drawn.tolist(), strict=True)))


def ends(result):
    return result.lower, result.upper


def assert_evidence(graph, result, units, sources):
    """The certificates add up, and the models are the graph's, fit each source and attain the ends."""
    assert all(certificate.check() for certificate in result.certificates)
    assert result.models or not result.sharp or result.lower == result.upper
    for model, end in zip(result.models or (), ends(result), strict=False):
        assert model.graph == graph
        for noise in model.noise:
            readers = [node for node, mechanism in model.mechanisms.items() if noise in mechanism.inputs]
            assert len(readers) < 2 or set(readers) in map(set, graph.bidirected)
        assert model.probability(result.query) == pytest.approx(end, abs=1e-7)
        for source in sources:
            table, term = model.probability(source), dc.parse(source, graph)
            for key, value in table.items():
                truth = units.value(term, dict(zip(table.symbols, map(int, key), strict=True)))
                assert value == pytest.approx(truth, abs=1e-8)


def joint(nodes, do=()):
    return f"P({','.join(node for node in nodes if node not in do)}{''.join(f'|do({node})' for node in do)})"


@pytest.mark.parametrize("seed", range(100))
def test_the_truth_is_inside_and_the_evidence_holds(seed):
    rng = random.Random(seed)
    graph = random_graph(rng, 3, 4, arcs=2, latent=1)
    units, nodes = rng.choice([Units, Skewed])(graph, seed), graph.observed
    query, arm = dc.parse(random_query(rng, graph), graph), [rng.choice(nodes[:-1])]
    designs = [[(nodes, [])], [(nodes, []), (nodes, arm)], [(nodes, []), (nodes[-1:], arm)]]
    data = {joint(*design): table_of(units, *design) for design in rng.choice(designs)}
    divisor = units.value(query.denominator, {}) if hasattr(query, "denominator") else 1
    if not divisor or not all(units.mass(term.given, term.do, {}) for term in query.terms()):
        query = dc.parse(f"PNS({arm[0]},{nodes[-1]})", graph)
    result = dc.bounds(graph, query, data)
    assert result.lower - 1e-8 <= units.value(query, {}) <= result.upper + 1e-8
    assert not result.relaxed
    assert_evidence(graph, result, units, data)


@pytest.mark.parametrize("seed", range(30))
def test_never_looser_than_consistency(seed):
    rng = random.Random(seed)
    graph = random_graph(rng, 4, 5, arcs=3)
    units, (x, y) = Skewed(graph, seed), (rng.choice(graph.observed[:-1]), graph.observed[-1])
    result = dc.bounds(graph, f"P({y}=1|do({x}=1))", table_of(units))
    seen = [units.value(dc.parse(f"P({x}=1,{y}={value})", graph), {}) for value in (0, 1)]
    assert seen[1] - 1e-8 <= result.lower <= result.upper <= 1 - seen[0] + 1e-8


@pytest.mark.parametrize("model", [Units, Skewed])
@pytest.mark.parametrize(
    ("text", "roots", "size"),
    [
        ("Z -> X -> Y; X <-> Y", "Z", 2),
        ("Z -> X -> Y; X <-> Y", "Z", 3),
        ("Z -> X -> Y; C -> X; C -> Y; X <-> Y", "ZC", 2),
        ("Z -> X -> Y; C -> Y; X <-> Y", "ZC", 2),
        ("U [latent]; Z -> X -> M -> Y; X -> Y; U -> X; U -> M; U -> Y", "Z", 2),
        ("U [latent]; Z -> X -> Y; Z -> W; U -> X; U -> W; U -> Y", "Z", 2),
        ("X -> Y; C -> Y", "XC", 2),
    ],
)
def test_agrees_with_the_program_over_all_types(text, roots, size, model):
    graph = dc.Graph.parse(text)
    units = model(graph, 3, size)
    types, table = Types(units, roots), table_of(units)
    treated, untreated = ("Y", 1, {"X": 1}), ("Y", 0, {"X": 0})
    for query, numerator, denominator in [
        ("P(Y=1|do(X=1)) + P(Y=0|do(X=0))", types.chance(treated) + types.chance(untreated), None),
        ("P(Y_{X=1}=1,Y_{X=0}=0,X=1)", types.chance(treated, untreated, ("X", 1, {})), None),
        ("P(Y_{X=1}=1|Y_{X=0}=0)", types.chance(treated, untreated), types.chance(untreated)),
    ]:
        result = dc.bounds(graph, query, table)
        assert ends(result) == pytest.approx(types.range(numerator, denominator), abs=2e-6)
        assert result.sharp
        assert_evidence(graph, result, units, [joint(graph.observed)])


@pytest.mark.parametrize("measured", [["Y"], ["C", "Y"]])
def test_a_survey_and_a_trial(measured):
    graph = dc.Graph.parse("C -> X -> Y; C -> Y; X <-> Y")
    units = Skewed(graph, 5)
    types = Types(units, "C")
    for x in (0, 1):
        types.fit(measured, {"X": x})
    data = {"P(C,X,Y)": table_of(units), joint(measured, "X"): table_of(units, measured, "X")}
    result = dc.bounds(graph, "PNS(X,Y)", data)
    assert ends(result) == pytest.approx(types.range(types.chance(("Y", 1, {"X": 1}), ("Y", 0, {"X": 0}))))
    assert result.sharp
    assert_evidence(graph, result, units, data)


def test_a_trial_in_another_population():
    graph = dc.Graph.parse("T [transport]; T -> C -> Y; X -> Y; X <-> Y")
    units = Units(graph, 1)
    data = {"P(C,X,Y)": table_of(units), "P(C,Y|do(X),T)": table_of(units, "CY", "X", switched="T")}
    alone, both = (dc.bounds(graph, "PN(X,Y)", tables) for tables in (data["P(C,X,Y)"], data))
    assert alone.lower < both.lower <= units.value(both.query, {}) <= both.upper <= alone.upper
    assert both.sharp
    assert_evidence(graph, both, units, data)


def test_a_selected_sample_says_nothing_until_its_share_is_known():
    graph = dc.Graph.parse("S [selection]; X -> Y -> S; X -> S")
    result = dc.bounds(graph, "P(Y=1|do(X=1))", {"P(X,Y|S)": two_by_two(10, 20, 30, 40)})
    assert ends(result) == pytest.approx((0, 1))


def test_a_conditional_source():
    units = Units(INSTRUMENT, 2)
    table = table_of(units)
    result = dc.bounds(INSTRUMENT, "ATE(X,Y)", {"P(X,Y|Z)": table})
    assert ends(result) == pytest.approx(ends(dc.bounds(INSTRUMENT, "ATE(X,Y)", table)))


def test_an_instrument_that_is_only_associated_narrows_as_much():
    table = table_of(Units(INSTRUMENT, 4))
    result = dc.bounds(dc.Graph.parse("Z <-> X -> Y; X <-> Y"), "ATE(X,Y)", table)
    assert ends(result) == pytest.approx(ends(dc.bounds(INSTRUMENT, "ATE(X,Y)", table)))
    assert not result.sharp
    assert "no one hidden parent covers" in str(result)


def test_a_product_of_two_districts():
    """PNS on X -> M -> Y is a b + c d, where a and b are the shares that comply and c and d those that defy."""
    graph = dc.Graph.parse("X -> M -> Y")
    rows = [(x, m, y, [3, 7][x == m] * [2, 8][m == y]) for x, m, y in np.ndindex(2, 2, 2)]
    result = dc.bounds(graph, "PNS(X,Y)", counts("XMY", *rows))
    assert ends(result) == pytest.approx((0.4 * 0.6, 0.7 * 0.8 + 0.3 * 0.2))
    assert result.sharp
    assert [model.probability("PNS(X,Y)") for model in result.models] == pytest.approx(ends(result))


def test_a_hidden_node_with_declared_values_is_not_taken_to_be_free():
    graph = dc.Graph.parse('U [latent, values="0,1"]; U -> X -> Y; U -> Y')
    assert not dc.bounds(graph, "ATE(X,Y)", two_by_two(1, 2, 3, 4)).sharp


def test_an_identified_query_is_a_point():
    graph = dc.Graph.parse("X -> Z -> Y; X <-> Y")
    units = Units(graph)
    result = dc.bounds(graph, "P(Y=1|do(X=1))", table_of(units))
    assert result.lower == result.upper == pytest.approx(units.value(result.query, {}))
    assert result.sharp and result.identification.proof.holds
    assert_evidence(graph, result, units, ["P(X,Z,Y)"])


@pytest.mark.parametrize(
    "text",
    [
        "U [latent]; L [latent]; U -> X -> L -> Y; U -> L",
        "U [latent]; V [latent]; L [latent]; D [latent]; Z -> U -> X -> L -> Y -> D; U <-> V -> Y",
        "U [latent]; S [selection]; Z -> X -> Y -> S; X <-> U -> Y",
    ],
)
def test_hidden_nodes_carry_the_models(text):
    graph = dc.Graph.parse(text)
    units = Units(graph)
    result = dc.bounds(graph, "PNS(X,Y)", table_of(units))
    assert result.sharp and result.lower < result.upper
    assert_evidence(graph, result, units, [joint(graph.observed)])


def test_a_long_hidden_chain_carries_the_models():
    nodes = ["X", *(f"M{k}" for k in range(300)), "Y"]
    graph = dc.Graph(itertools.pairwise(nodes), [("X", "Y")])
    result = dc.bounds(graph, "P(Y=1|do(X=1))", two_by_two(40, 20, 10, 30))
    assert [model.probability(result.query) for model in result.models] == pytest.approx((0.3, 0.9))


def test_a_single_value_has_models_that_meet_the_assumptions_and_every_source():
    result = dc.bounds(BOW, "P(Y=1|X=1)", two_by_two(40, 20, 10, 30), assume="monotone(X,Y)")
    assert [model.probability("P(Y_{X=1}=0,Y_{X=0}=1)") for model in result.models] == [0, 0]
    units = Units(BOW)
    data = {"P(X,Y)": table_of(units), "P(Y|do(X))": table_of(units, do="X")}
    result = dc.bounds(BOW, "ETT(X,Y)", data)
    assert result.lower == result.upper and result.models
    assert_evidence(BOW, result, units, data)


def test_a_selection_node_is_too_small_to_be_a_free_hidden_parent():
    graph = dc.Graph.parse("S [selection]; S -> X -> Y; S -> Y")
    assert not dc.bounds(graph, "ATE(X,Y)", two_by_two(1, 2, 3, 4)).sharp


@pytest.mark.parametrize("unit", [1e-17, 1e-12, 1e9, 1e25])
def test_the_outcome_may_have_any_scale(unit):
    table = counts("XY", (0, 0, 4), (0, unit, 2), (1, 0, 1), (1, unit, 3))
    result = dc.bounds(BOW, "ATE(X,Y)", table)
    assert (result.lower / unit, result.upper / unit) == pytest.approx((-0.3, 0.7))
    assert all(certificate.check() for certificate in result.certificates)


def test_a_condition_too_rare_for_the_solver_is_refused():
    def rare(size):
        return two_by_two(size - 1, 1, size - 3, 3)

    assert ends(dc.bounds(EXOGENOUS, "PN(X,Y)", rare(10**9))) == pytest.approx((2 / 3, 1))
    with pytest.raises(dc.DataError, match="too small for the solver"):
        dc.bounds(EXOGENOUS, "PN(X,Y)", rare(10**14))


def test_an_outcome_that_never_varied_is_not_taken_to_be_constant():
    table = counts("XY", (0, 0, 5), (1, 0, 5))
    with pytest.raises(dc.DataError, match="Y is always 0"):
        dc.bounds(BOW, "ATE(X,Y)", table)
    declared = dc.Graph.parse('Y [values="0,1"]; X -> Y; X <-> Y')
    assert ends(dc.bounds(declared, "ATE(X,Y)", table)) == pytest.approx((-0.5, 0.5))


def test_an_empty_stratum_contributes_its_whole_range():
    graph = dc.Graph.parse("C -> X -> Y; C -> Y")
    table = counts("CXY", (0, 0, 0, 20), (0, 1, 0, 10), (0, 1, 1, 30), (1, 0, 0, 15), (1, 0, 1, 25))
    with pytest.raises(dc.DataError, match="bounds"):
        dc.evaluate(graph, "P(Y=1|do(X=1))", table)
    result = dc.bounds(graph, "P(Y=1|do(X=1))", table)
    assert ends(result) == pytest.approx((0.6 * 0.75, 0.6 * 0.75 + 0.4))
    assert result.sharp
    with pytest.raises(dc.DataError, match="undefined"):
        dc.bounds(graph, "P(Y_{X=0}=1|C=1,X=1,Y=1)", table)


def test_free_symbols_give_a_table():
    result = dc.bounds(BOW, "P(Y_x=1|x',y)", two_by_two(40, 20, 40, 0))
    assert set(result) == {("0", "1", "0"), ("1", "0", "0"), ("1", "0", "1")}
    assert set(result.undefined) == {("0", "1", "1")}
    assert (result.lower[1, 0, 0], result.upper[1, 0, 0], result.sharp) == (0, pytest.approx(1), True)
    assert "undefined" in str(result)


def test_ratios():
    table = two_by_two(40, 20, 10, 30)
    assert ends(dc.bounds(BOW, "P(Y=1|do(X=1)) / P(Y=1|do(X=0))", table)) == pytest.approx((0.3 / 0.6, 0.9 / 0.2))
    unbounded = dc.bounds(BOW, "1 / (P(Y=1|do(X=1)) - P(Y=1|do(X=0)))", table)
    assert ends(unbounded) == (-math.inf, math.inf) and not unbounded.sharp
    assert ends(dc.bounds(BOW, "1 / (P(Y=1|do(X=1)) - 1)", table)) == pytest.approx((-10, -1 / 0.7))


def test_values_are_matched_as_numbers_and_expectations_use_them():
    table = counts("XY", (0, "0.5", 1), (0, "10", 1), (1, "0.5", 1), (1, "10", 1))
    assert ends(dc.bounds(BOW, "E[Y|do(X=1.0)]", table)) == pytest.approx((2.625 + 0.25, 2.625 + 5))


def test_monotonicity():
    table = two_by_two(40, 20, 10, 30)
    result = dc.bounds(BOW, "ATE(X,Y)", table, assume="monotone(X,Y)")
    assert ends(result) == pytest.approx((0, 0.7))
    assert [model.probability("P(Y_{X=1}=0,Y_{X=0}=1)") for model in result.models] == [0, 0]


def test_monotonicity_follows_the_declared_order_of_words():
    rows = [("no", "bad", 30), ("no", "good", 10), ("yes", "bad", 10), ("yes", "good", 30)]
    query, graph = (
        "P(Y_{X=yes}=good,Y_{X=no}=bad)",
        dc.Graph.parse('X [values="no,yes"]; Y [values="bad,good"]; X -> Y'),
    )
    assert ends(dc.bounds(graph, query, counts("XY", *rows), assume="monotone(X,Y)")) == pytest.approx((0.5, 0.5))
    assert "Y as bad < good" in str(dc.bounds(graph, query, counts("XY", *rows), assume="monotone(X,Y)"))
    with pytest.raises(dc.QueryError, match="the order of the values of Y"):
        dc.bounds(EXOGENOUS, query, counts("XY", *rows), assume="monotone(X,Y)")


@pytest.mark.parametrize(("no", "yes"), [("no", "yes"), ("no", "Yes"), ("FALSE", "TRUE")])
def test_no_comes_before_yes(no, yes):
    table = counts("XY", (yes, yes, 30), (yes, no, 10), (no, yes, 20), (no, no, 40))
    result = dc.bounds(BOW, f'P(Y="{yes}"|do(X="{yes}"))', table, assume="monotone(X,Y)")
    assert ends(result) == pytest.approx((0.5, 0.9))


def test_an_assumption_that_gives_way_is_named():
    result = dc.bounds(BOW, "ATE(X,Y)", two_by_two(4, 2, 1, 3), assume="Y ⫫ X")
    assert result.relaxed and "the data break the assumption Y ⫫ X" in str(result)


def test_an_assumption_too_large_to_use_does_not_widen_the_bounds(monkeypatch):
    monkeypatch.setattr(program, "PRODUCTS", program.PRODUCTS._replace(most=1))
    table = table_of(Units(INSTRUMENT, 1))
    result = dc.bounds(INSTRUMENT, "ATE(X,Y)", table, assume="Y_{X=0} ⫫ Y_{X=1}")
    assert ends(result) == pytest.approx(ends(dc.bounds(INSTRUMENT, "ATE(X,Y)", table)))
    assert not result.sharp and "Not used in full: Y_{X=0} ⫫ Y_{X=1}" in str(result)


def test_without_defiers_the_effect_on_compliers_is_the_wald_ratio():
    table = counts(
        "ZXY", *((*cell, n) for cell, n in zip(np.ndindex(2, 2, 2), [50, 30, 8, 12, 18, 12, 20, 50], strict=True))
    )
    query = "E[Y_{X=1} - Y_{X=0} | X_{Z=1}=1, X_{Z=0}=0]"
    assert ends(dc.bounds(INSTRUMENT, query, table, assume="monotone(Z,X)")) == pytest.approx((0.4, 0.4))


def test_independence_assumptions():
    table = two_by_two(40, 20, 10, 30)
    exogenous = ends(dc.bounds(EXOGENOUS, "PN(X,Y)", table))
    assert ends(dc.bounds(BOW, "PN(X,Y)", table, assume="<Y_x,Y_x'> ⫫ X")) == pytest.approx(exogenous)
    result = dc.bounds(BOW, "PNS(X,Y)", table, assume=["<Y_x,Y_x'> ⫫ X", "Y_{X=0} ⫫ Y_{X=1}"])
    assert result.lower - 1e-9 <= 0.75 * 2 / 3 <= result.upper + 1e-9
    graph = dc.Graph.parse("C -> X -> Y; C -> Y")
    units = Units(graph)
    result = dc.bounds(graph.rewired(graph.directed, [("X", "Y")]), "ATE(X,Y)", table_of(units), assume="Y_x ⫫ X | C")
    assert ends(result) == pytest.approx([units.value(result.query, {})] * 2)


@pytest.mark.parametrize(
    ("graph", "data", "assume", "message"),
    [
        (
            INSTRUMENT,
            counts("ZXY", (0, 0, 0, 90), (0, 1, 1, 10), (1, 0, 1, 80), (1, 1, 0, 20)),
            [],
            "instrument inequality: P(X=0,Y=0|Z=0) + P(X=0,Y=1|Z=1) can be at most 1, but is 1.7",
        ),
        (EXOGENOUS, two_by_two(40, 60, 60, 40), ["Y_x ⫫ X", "monotone(X,Y)"], "the assumption monotone(X,Y):"),
        (EXOGENOUS, two_by_two(0.24, 0.26, 0.25, 0.25), ["monotone(X,Y)"], "the assumption monotone(X,Y):"),
        (BOW, two_by_two(400, 100, 100, 400), ["Y ⫫ X"], "the assumption Y ⫫ X"),
        (
            dc.Graph.parse("X -> M -> Y"),
            counts("XMY", *((x, m, y, [20, 80][x == m] * [8, 2][m == y]) for x, m, y in np.ndindex(2, 2, 2))),
            ["monotone(X,Y)"],
            "the assumption monotone(X,Y)",
        ),
        (
            BOW,
            {"P(X,Y)": two_by_two(10, 10, 900, 10), "P(Y|do(X))": two_by_two(50, 50, 10, 90)},
            [],
            "fits the sources P(x,y), P(y|do(x)) together",
        ),
        (
            dc.Graph.parse("Z -> Y; X -> Y"),
            counts("ZXY", *((z, x, y, [10, 90][z == x]) for z, x, y in np.ndindex(2, 2, 2))),
            [],
            "the graph implies X ⫫ Z",
        ),
    ],
)
def test_data_that_no_model_fits_are_named(graph, data, assume, message):
    with pytest.raises(dc.DataError) as error:
        dc.bounds(graph, "PNS(X,Y)", data, assume=assume)
    assert message in str(error.value)
    result = dc.bounds(graph, "PNS(X,Y)", data, assume=assume, relax=True)
    assert result.relaxed and not result.sharp
    assert -1e-9 <= result.lower <= result.upper <= 1


def test_an_assumption_is_checked_though_the_query_is_identified():
    with pytest.raises(dc.DataError, match="monotone"):
        dc.bounds(EXOGENOUS, "ATE(X,Y)", two_by_two(20, 80, 80, 20), assume="monotone(X,Y)")


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("text", ["C -> Y; X -> Y", "W -> Z -> X -> Y; W <-> X; W <-> Y", "C -> X -> Y; C -> Y"])
def test_equalities_that_a_sample_breaks_are_relaxed(text, seed):
    graph = dc.Graph.parse(text)
    units, nodes = Units(graph, seed), graph.observed
    exact = {joint(nodes): table_of(units), joint(nodes, "X"): table_of(units, do="X")}
    drawn = {joint(nodes): sample_of(units, 50_000, seed), joint(nodes, "X"): sample_of(units, 50_000, seed, do="X")}
    result = dc.bounds(graph, "PN(X,Y)", drawn)
    assert result.relaxed and not result.sharp and "Relaxed" in str(result)
    assert ends(result) == pytest.approx(ends(dc.bounds(graph, "PN(X,Y)", exact)), abs=0.06)
    assert -1e-9 <= result.lower <= result.upper <= 1 + 1e-9


def test_thin_strata_that_break_an_inequality_by_chance_do_not_pinch_the_bounds():
    graph = dc.Graph.parse("A -> X; B -> X; X -> Y; C -> Y; X <-> Y")
    model = dc.Model.random(graph, 1)
    truth = model.probability("ATE(X,Y)")
    results = [dc.bounds(graph, "ATE(X,Y)", model.sample(60, seed=seed)) for seed in range(6)]
    coarsened = [result for result in results if "inequality by chance" in str(result)]
    assert coarsened and all(result.lower < truth < result.upper for result in coarsened)


def test_an_instrument_is_kept_when_covariates_must_go():
    graph = dc.Graph.parse("Z -> X -> Y; X <-> Y; " + "; ".join(f"C{k} -> X; C{k} -> Y" for k in range(6)))
    notes = dc.bounds(graph, "ATE(X,Y)", dc.Model.random(graph).sample(2_000)).notes
    assert "had to be left out" in notes[0] and "Z" not in notes[0]


def test_an_interval_covers_the_range_and_is_seeded():
    units = Units(INSTRUMENT, 1)
    lower, upper = ends(dc.bounds(INSTRUMENT, "ATE(X,Y)", table_of(units)))
    results = [
        dc.bounds(INSTRUMENT, "ATE(X,Y)", sample_of(units, 2000, seed), interval=0.9, replicates=40)
        for seed in range(20)
    ]
    assert sum(r.interval.lower <= lower and upper <= r.interval.upper for r in results) >= 15
    assert all(r.lower - 0.1 < r.interval.lower and r.interval.upper < r.upper + 0.1 for r in results)
    again = dc.bounds(INSTRUMENT, "ATE(X,Y)", sample_of(units, 2000, 0), interval=0.9, replicates=40)
    assert again.interval == results[0].interval
    assert "no sample size" in str(dc.bounds(INSTRUMENT, "ATE(X,Y)", table_of(units), interval=0.9))


def test_replicates_are_solved_in_batches(monkeypatch):
    table, sizes, ranges = sample_of(Units(INSTRUMENT, 1), 500, 0), [], numeric._ranges
    whole = dc.bounds(INSTRUMENT, "ATE(X,Y)", table, interval=0.9, replicates=50).interval
    monkeypatch.setattr(numeric, "_NUMBERS_AT_ONCE", 1_000)
    monkeypatch.setattr(numeric, "_ranges", lambda own, count: sizes.append(own.weights.size) or ranges(own, count))
    assert dc.bounds(INSTRUMENT, "ATE(X,Y)", table, interval=0.9, replicates=50).interval == pytest.approx(whole)
    assert len(sizes) > 1 and max(sizes) < 1_200


def test_an_interval_resamples_each_source():
    survey = two_by_two(4_000_000, 2_000_000, 1_000_000, 3_000_000)
    result = dc.bounds(
        BOW, "PNS(X,Y)", {"P(X,Y)": survey, "P(Y|do(X))": two_by_two(65, 35, 35, 65)}, interval=0.95, replicates=200
    )
    assert result.lower - result.interval.lower == pytest.approx(1.96 * math.sqrt(2 * 0.65 * 0.35 / 100), rel=0.3)


def test_a_false_certificate_fails():
    lower, upper = dc.bounds(BOW, "P(Y=1|do(X=1))", two_by_two(40, 20, 10, 30)).certificates
    assert lower.check() and upper.check() and lower.uses
    assert not type(lower)(**vars(lower) | {"bound": lower.bound + 1e-4}).check()
    assert not type(upper)(**vars(upper) | {"bound": upper.bound - 1e-4}).check()


def test_strata_and_arms_add_to_the_program():
    graph = dc.Graph.parse("Z -> X -> Y; X <-> Y; A -> X; B -> X; C -> X; A -> Y; B -> Y; C -> Y")
    result = dc.bounds(graph, "ATE(X,Y)", dc.Model.random(graph, levels={"Z": 6}))
    assert result.sharp and result.certificates[0].matrix.shape[1] < 1000


def test_the_graph_is_reduced_and_the_models_are_whole():
    graph = dc.Graph.parse("A -> B -> Z -> X -> Y -> D; X <-> Y; A <-> B")
    units = Units(graph)
    result = dc.bounds(graph, "ATE(X,Y)", table_of(units))
    assert ends(result) == pytest.approx(ends(dc.bounds(INSTRUMENT, "ATE(X,Y)", table_of(units, "ZXY"))))
    assert result.certificates[0].matrix.shape[1] < 40
    assert_evidence(graph, pickle.loads(pickle.dumps(result)), units, ["P(A,B,Z,X,Y,D)"])


def test_a_missing_column_is_a_hidden_node():
    result = dc.bounds(dc.Graph.parse("C -> X -> Y; C -> Y"), "P(Y=1|do(X=1))", two_by_two(40, 20, 10, 30))
    assert ends(result) == pytest.approx((0.3, 0.9))
    assert "Not in the data: C" in str(result)


def test_past_a_limit_the_program_is_relaxed_and_then_refused(monkeypatch):
    units = Skewed(INSTRUMENT, 1, 3)
    table = table_of(units)
    widths = []
    for steps in (400_000, 800, 130):
        monkeypatch.setattr(diagram, "STEPS", diagram.STEPS._replace(most=steps))
        result = dc.bounds(INSTRUMENT, "ATE(X,Y)", table)
        assert result.sharp == (not widths) and result.lower < units.value(result.query, {}) < result.upper
        widths.append(result.upper - result.lower)
    assert widths[0] - 1e-9 <= widths[1] < widths[2]
    monkeypatch.setattr(program.limits, "PROGRAM", program.limits.PROGRAM._replace(most=5))
    with pytest.raises(dc.LimitError, match=r"unknowns in the linear program: \d+"):
        dc.bounds(INSTRUMENT, "ATE(X,Y)", table)


@pytest.mark.parametrize(
    ("graph", "query", "options", "message"),
    [
        (BOW, "P(Y=7|do(X=1))", {}, "Y has no value 7"),
        (INSTRUMENT, "ATE(Z,Y)", {}, "no column Z"),
        (dc.Graph.parse("A -> B"), "ATE(A,B)", {}, "None of the table's columns"),
        (dc.Graph.parse("U [latent]; X -> U -> Y"), "PNS(X,Y)", {"assume": "monotone(X,U)"}, "latent"),
        (BOW, "ATE(X,Y)", {"assume": ["monotone(X,W)"]}, "W"),
        (BOW, "ATE(X,Y)", {"interval": 95}, "between 0 and 1"),
        (BOW, "ATE(X,Y)", {"given": ["P(X,Y)"]}, "keys of the data"),
    ],
)
def test_bad_input(graph, query, options, message):
    with pytest.raises(dc.DocalcError, match=message):
        dc.bounds(graph, query, two_by_two(1, 2, 3, 4), **options)
