"""Counter-examples, judged by enumerating the noise of the models that come back."""

import pickle
import random
from collections import Counter
from fractions import Fraction
from itertools import pairwise, product

import pytest
from naive import naive, units_of
from oracle import random_graph

import docalc as dc
from docalc.solve.counterexample.equations import Bit, Equations

BOW = "X -> Y; X <-> Y"
REENTRANT = "A <-> B <-> C <-> V; X -> A; X <-> W <-> V; V -> X; B -> W -> V; W -> Y; A -> Y; C -> Y"


def pair_for(text, query, **options):
    return dc.identify(dc.Graph.parse(text), query, **options).counterexample()


def check(pair):
    graph, joints = pair.graph, []
    for model, claimed in zip(pair, pair.values, strict=True):
        assert model.graph == graph and model.exact
        for name in model.noise:
            readers = tuple(node for node, mechanism in model.mechanisms.items() if name in mechanism.inputs)
            assert len(readers) < 2 or readers in graph.bidirected or readers[::-1] in graph.bidirected
        units, whole, seen = units_of(model), Counter(), Counter()
        for weight, value in units:
            row = {node: value(node, frozenset()) for node in graph.nodes}
            whole[tuple(row.values())] += weight
            seen[tuple(row[node] for node in graph.observed)] += weight
        assert all(whole[cell] > 0 for cell in product(*(model.domains[node] for node in graph.nodes)))
        assert naive(pair.query, units, model.domains, pair.at) == claimed
        joints.append(seen)
    assert joints[0] == joints[1]
    assert pair.values[0] != pair.values[1]


@pytest.mark.parametrize(
    ("text", "query"),
    [
        (BOW, "P(y|do(x))"),
        (BOW, "ATE(X,Y)"),
        (BOW, "ETT(X,Y)"),
        (BOW, "P(y|do(x)) / P(y|do(x'))"),
        (BOW, "P(Y=yes|do(X=high)) - P(Y=yes|do(X=low))"),
        (BOW, "E[Y|do(X=1)] - E[Y|X=1]"),
        (BOW + '; X [values="0,1,2"]; Y [values="1,0,2"]', "E[Y|do(X=2)] - E[Y|do(X=1)]"),
        (BOW + "; U1 -> N1; N1 -> X", "P(y|do(x))"),
        ("X -> Y; X -> M -> Y; M <-> Y", "CDE(X,Y,M=0)"),
        (BOW + "; X -> S; S [selection]", "P(y|do(x),S)"),
        (BOW + "; L -> X; L [latent]", "P(y|do(x,l))"),
        ("X -> Z; X <-> Z; Y -> Z", "P(y|do(x),z)"),
        ("X -> Z; X <-> Z; Z <- A -> W <-> Y", "P(y|do(x),z,w)"),
        ("X -> L -> Y; X <- K <- U -> Y; U [latent]; L [latent]; K [latent]", "P(y|do(x))"),
        ("X -> Y; X <- L <-> Y; L [latent]", "P(y|do(x))"),
        ("X -> W -> Y; U -> X; U -> Y; W <-> Y; U [latent]", "P(y|do(x))"),
    ],
)
def test_the_models_agree_on_the_data_and_differ_on_the_query(text, query):
    check(pair_for(text, query))


def test_random_effects_get_binary_models():
    rng, found = random.Random(0), 0
    while found < 60:
        graph = random_graph(rng, 3, 6, arcs=5, latent=1)
        nodes = rng.sample(graph.observed, len(graph.observed))
        ys, xs = rng.randint(1, 2), rng.randint(1, 2)
        if len(nodes) < ys + xs:
            continue
        given = "".join(f",{node}" for node in nodes[ys + xs :][: rng.randint(0, 2)])
        result = dc.identify(graph, f"P({','.join(nodes[:ys])}|do({','.join(nodes[ys : ys + xs])}){given})")
        if result.status == "unidentifiable":
            check(pair := result.counterexample())
            assert all(len(pair[0].domains[node]) == 2 for node in graph.observed)
            found += 1


def test_a_path_that_reenters_the_hedge_takes_a_second_bit():
    check(pair := pair_for(REENTRANT, "P(y|do(x,v))"))
    assert [node for node, values in pair[0].domains.items() if len(values) > 2] == ["W"]
    with pytest.raises(dc.QueryError, match="needs 4 values of W"):
        pair_for(REENTRANT + '; W [values="0,1"]', "P(y|do(x,v))")


def test_a_long_chain_keeps_its_exact_difference():
    nodes = [f"V{k}" for k in range(1200)]
    pair = dc.identify(dc.Graph(pairwise(nodes), [("V0", "V1")]), "P(V1199=1|do(V0=1))").counterexample()
    assert pair.values == (Fraction(1, 2), (1 - Fraction(4, 5) ** 1199) / 2)
    assert "1/2 - about 3.191e-117" in str(pair)


def test_the_pair_unpacks_and_pickles():
    first, _ = pair = pickle.loads(pickle.dumps(pair_for(BOW, "P(y|do(x))")))
    assert first.probability(pair.stated) == pair.values[0]
    assert str(pair.stated) == "P(Y=1|do(X=1))"


@pytest.mark.parametrize(
    ("text", "query", "given", "message"),
    [
        ("X -> Y", "P(y|do(x))", None, "is identified"),
        ("X -> Y", "PN(X,Y)", None, "worlds clash"),
        ("U -> Y; U -> X; U [latent]", "P(y|do(u))", None, "no source measures"),
        (BOW + "; Z -> X", "P(y|do(x))", ["P(X,Y,Z)", "P(X,Y|do(Z))"], "not for experiments"),
    ],
)
def test_there_is_no_pair_and_it_says_why(text, query, given, message):
    with pytest.raises(dc.QueryError, match=message):
        pair_for(text, query, given=given)


def test_the_check_tells_different_distributions_apart():
    a, b, fair, rare = Bit("A"), Bit("B"), Fraction(1, 2), Fraction(1, 10)
    linked = Equations({a: ("U",), b: (a, "N")}, {"U": fair, "N": rare})
    assert linked.is_positive()
    assert linked.agrees(Equations({a: ("U", "N"), b: ("U",)}, linked.noise), [a, b])
    assert not linked.agrees(Equations(linked.sources, {"U": fair, "N": 2 * rare}), [a, b])
    assert not linked.agrees(Equations({a: ("U",), b: ("N",)}, linked.noise), [a, b])
    assert not Equations({a: ("U",), b: (a,)}, linked.noise).is_positive()
