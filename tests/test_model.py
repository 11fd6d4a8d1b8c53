"""Models against enumeration of their noise."""

import pickle
import random
from fractions import Fraction
from itertools import pairwise, permutations

import numpy as np
import pytest
from naive import assert_agrees, random_expression, small_graph, units_of

import docalc as dc
from docalc.data.model import Model, Response


def tiny_model(rng):
    """Few noise states, so that many events are impossible."""
    graph = small_graph(rng, 3, 1)
    domains = {node: "012"[: rng.choice([1, 2, 2, 3])] for node in graph.nodes}
    noise = {name: [p := Fraction(rng.randint(1, 6), 7), 1 - p] for name in ["u", *(f"u{n}" for n in graph.nodes)]}
    mechanisms = {}
    for node in graph.nodes:
        inputs = [*(a for a, b in graph.directed if b == node), f"u{node}", *["u"] * (node in graph.bidirected[0])]
        shape = [len(domains.get(name) or noise[name]) for name in inputs]
        table = np.reshape(rng.choices(range(len(domains[node])), k=np.prod(shape)), shape)
        mechanisms[node] = Response(tuple(inputs), table)
    return Model(graph, domains=domains, noise=noise, mechanisms=mechanisms)


@pytest.mark.parametrize("seed", range(60))
def test_any_expression_equals_enumeration(seed):
    rng = random.Random(seed)
    model = tiny_model(rng)
    expr = random_expression(rng, model.domains, worlds=True, depth=seed % 3)
    assert_agrees(model.values(expr), expr, units_of(model), model.domains, rng)


@pytest.mark.parametrize("seed", range(10))
def test_a_random_model_is_positive_and_has_only_the_graphs_independences(seed):
    graph = small_graph(random.Random(seed), 4, 1)
    model = Model.random(graph, seed, levels={"B": 3})
    assert min(model.probability("P(A,B,C,D)").values()) > 0
    for a, b, c in permutations("ABCD", 3):
        equal = not any(model.probability(f"P({a}|{b},{c}) - P({a}|{c})").values())
        assert equal == dc.independent(graph, f"{a} ⫫ {b} | {c}").holds


def test_a_random_model_is_generic_across_worlds():
    graph = dc.Graph.parse("X -> M -> Y; X -> Y")
    for seed in range(10):
        model = Model.random(graph, seed)
        assert model.probability("P(Y_{X=1}=1,Y_{X=0}=1) - P(Y_{X=1}=1) P(Y_{X=0}=1)") != 0
        assert model.probability("P(Y_{X=1}=0,Y_{X=0}=1)") > 0
    assert str(Model.random(graph, 1)) == str(pickle.loads(pickle.dumps(Model.random(graph, 1)))) != str(model)


def test_marks_and_declared_domains():
    graph = dc.Graph.parse('U [latent]; T [transport]; S [selection]; X [values="lo,hi"]; U -> X -> Y -> S; T -> Y')
    model = Model.random(graph, levels=3)
    assert model.domains == {"U": tuple("012"), "T": ("0", "1"), "S": ("0", "1"), "X": ("lo", "hi"), "Y": tuple("012")}
    assert model.probability("P(X=lo|T)") == model.probability("sum_u P(X=lo|u) P(u)")
    assert len({model.probability(q) for q in ("P(Y=1)", "P(Y=1|T)", "P(Y=1|S)")}) == 3
    assert model.sample(5).columns == ("X", "Y")


def test_long_and_wide_models_stay_exact():
    chain = Model.random(dc.Graph(pairwise(f"V{k}" for k in range(1500))))
    assert sum(chain.probability("P(V1499|do(V0=1))").values()) == 1
    assert "about 0." in str(chain.probability("P(V1499)"))
    wide = Model.random(dc.Graph([(f"P{k}", child) for k in range(8) for child in "XY"], [("X", "Y")]), levels=3)
    assert sum(wide.probability("P(x,y)").values()) == 1


def firing_squad():
    functions = {
        "Order": lambda court: court,
        "A": lambda Order, nervous: Order or nervous,
        "B": lambda Order: Order,
        "Dead": lambda A, B: A or B,
    }
    quarter = Fraction(1, 4)
    return Model.from_functions(
        functions, {"court": {0: 3 * quarter, 1: quarter}, "nervous": {False: 3 * quarter, True: quarter}}
    )


def test_what_would_have_happened():
    outcome = firing_squad().what_if({"Dead": True}, do={"A": 0})
    assert outcome["A"] == {"0": 1} and outcome["Dead"] == {"0": Fraction(3, 7), "1": Fraction(4, 7)}
    with pytest.raises(dc.DataError, match="B=1, Dead=0, which is empty"):
        firing_squad().what_if({"Dead": 0, "B": 1}, do={"A": 0})


def test_shared_noise_in_functions_is_an_arc():
    model = Model.from_functions({"X": lambda u: u, "Y": lambda X, u: X + u}, {"u": {0: 0.5, 1: 0.5}})
    assert model.graph == dc.Graph.parse("X -> Y; X <-> Y")
    assert model.probability("E[Y|do(X=1)]") == 1.5


def test_probability_tables_answer_only_what_they_determine():
    tables = {
        "Z": {0: 0.5, 1: 0.5},
        "X": {0: {0: 0.75, 1: 0.25}, 1: {0: 0.25, 1: 0.75}},
        "Y": {(z, x): {0: 1 - (1 + x + 2 * x * z) / 8, 1: (1 + x + 2 * x * z) / 8} for z in (0, 1) for x in (0, 1)},
        "Copy": {0: {0: 1}, 1: {1: 1}},
    }
    model = Model.from_tables(dc.Graph.parse("Z -> X; Z -> Y; X -> Y; X -> Copy"), tables)
    assert model.probability("P(Y_{X=1}=1|X=0)") == pytest.approx(0.75 * 2 / 8 + 0.25 * 4 / 8)
    assert model.probability("PNS(X,Copy)") == 1
    with pytest.raises(dc.QueryError, match="Y in two worlds"):
        model.probability("PNS(X,Y)")
    assert float(dc.evaluate(model.graph, "E[Y]", model.sample(50_000))) == pytest.approx(
        model.probability("E[Y]"), abs=0.01
    )


@pytest.mark.parametrize("source", ["P(X,Y)", "P(Y|do(X))", "P(X,Y|S)", "P(Y|X,T)"])
def test_samples_follow_the_exact_table(source):
    graph = dc.Graph.parse("T [transport]; S [selection]; X -> Y -> S; X <-> Y; T -> Y")
    model = Model.random(graph, 2)
    drawn, exact = model.sample(100_000, seed=1, source=source), model.table(source)
    assert drawn.counts("XY").sample_size == 100_000
    seen, wanted = (table.counts("XY").weights.reshape(2, 2) for table in (drawn, exact))
    assert seen / seen.sum(1, keepdims=True) == pytest.approx(wanted / wanted.sum(1, keepdims=True), abs=0.015)


@pytest.mark.parametrize(
    "change, message",
    [
        ({"noise": {"u": [0.5, 0.6]}}, "add up to 1.1"),
        ({"noise": {"u": [1.5, -0.5]}}, "negative"),
        ({"noise": {"u": ["a", 1]}}, "must be numbers"),
        ({"domains": {"X": "01"}}, "values of Y are not known"),
        ({"Y": Response(("X",), [0, 2])}, "from 0 to 1"),
        ({"Y": Response(("X",), [0, 1, 1])}, "shape"),
        ({"Y": Response(("u",), [0, 1])}, "X, Y share the noise u"),
        ({"X": Response(("Y",), [0, 1])}, "not Y"),
    ],
)
def test_a_bad_model_is_refused(change, message):
    parts = {"domains": {"X": "01", "Y": "01"}, "noise": {"u": [0.5, 0.5]}}
    parts |= {"X": Response(("u",), [0, 1]), "Y": Response(("X",), [0, 1])} | change
    mechanisms = {node: parts.pop(node) for node in "XY"}
    with pytest.raises(dc.DataError, match=message):
        Model(dc.Graph.parse("X -> Y"), mechanisms=mechanisms, **parts)
