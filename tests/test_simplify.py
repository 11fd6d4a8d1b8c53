import random

import mutation
import pytest
from oracle import Units, random_graph

import docalc as dc
from docalc.graph.variables import Event, Symbol
from docalc.language import tree

CHAIN = "Z -> X -> M -> Y; Z -> Y"
BINARY = 'X [values="0,1"]; X -> Y'
NAPKIN = "W -> Z -> X -> Y; W <-> X; W <-> Y"


@pytest.mark.parametrize(
    ("graph", "text", "short"),
    [
        (CHAIN, "sum_{z,m} P(y|z,x,m) P(m|z,x) P(z)", "sum_z P(y|x,z) P(z)"),
        (CHAIN, "P(y|do(x,m),z)", "P(y|m,z)"),
        (CHAIN, "P(y|do(x))", "P(y|do(x))"),
        (CHAIN, "P(x|y) P(y) / P(x)", "P(y|x)"),
        (CHAIN, "P(x) / P(x,y)", "1 / P(y|x)"),
        (CHAIN, "P(y|do(x)) - sum_z P(y|x,z) P(z)", "0"),
        (CHAIN, "sum_z P(z) (P(m|x,z) - P(m|x',z))", "P(m|x) - P(m|x')"),
        (CHAIN, "sum_z P(z) (P(y|x,z) - P(y|x',z))", "sum_z P(z) (P(y|x,z) - P(y|x',z))"),
        (CHAIN, "sum_z E[Y|x,z,m] P(z)", "sum_z E[Y|m,z] P(z)"),
        (CHAIN, "P(y) + P(y) + 1/2 + 1/4", "2 P(y) + 0.75"),
        (CHAIN, "q1(x,y) where q1(x,y) = sum_m P(y|m,x) P(m|x)", "P(y|x)"),
        (CHAIN, "P(M_{x,y}=m|z)", "P(m|x)"),
        (CHAIN, "P(Y_x=y|x)", "P(y|x)"),
        (CHAIN, "P(Y_{x,M_{x}}=y)", "P(y|do(x))"),
        (CHAIN, "P(Y_{X=1}=1,X=1,Y=0)", "0"),
        (CHAIN, "sum_z P(Y_x=y|z) P(z)", "P(y|do(x))"),
        (CHAIN, "sum_x' P(x,x') P(y|x')", "P(x,y)"),
        (BINARY, "1 - P(X=0)", "P(X=1)"),
        (BINARY, "P(y|x) P(x) + P(y|x') P(x')", "P(y)"),
        ("X -> Y", "P(x) + P(x')", "P(x) + P(x')"),
        (NAPKIN, "P(y|do(x))", "P(y|do(x))"),
        (
            NAPKIN,
            "(sum_w P(w) P(x|w,z) P(y|w,z,x)) / (sum_{w,y} P(w) P(x|w,z) P(y|w,z,x))",
            "(sum_w P(x,y|w,z) P(w)) / (sum_w P(x|w,z) P(w))",
        ),
    ],
)
def test_examples(graph, text, short):
    graph = dc.Graph.parse(graph)
    assert dc.simplify(graph, text) == dc.parse(short, graph)


def test_a_factor_of_zero_does_not_hide_the_rule_beside_it():
    graph = dc.Graph.parse("X -> Y")
    proof = dc.simplification(graph, "P(X=0,X=1) P(y|do(x))")
    assert (proof.end, dc.verify(graph, proof).status) == (tree.ZERO, "valid")


def test_the_raw_formula_of_a_back_door_graph_becomes_the_adjustment_formula():
    graph = dc.Graph.parse("A -> Z -> X -> M -> Y; Z -> B -> Y; C -> Y; Z -> Y; A <-> X")
    events = [Event(node, Symbol(node)) for node in graph.order]
    factors = [tree.term([event], events[:place]) for place, event in enumerate(events) if event.node != "X"]
    raw = tree.summed(map(Symbol, "AZMBC"), tree.product(factors))
    assert dc.simplify(graph, raw) == dc.parse("sum_z P(y|x,z) P(z)", graph)


def test_a_spent_budget_still_gives_an_equal_expression():
    graph = dc.Graph.parse(CHAIN)
    start = dc.parse("sum_{z,m} P(y|z,x,m) P(m|z,x) P(z) P(x,z) / P(x|z)", graph)
    results = [dc.simplify(graph, start, budget=budget) for budget in range(0, 400, 25)]
    assert results[0] == start != results[-1]
    assert all(Units(graph).agree(start, result) for result in results)


@pytest.mark.parametrize("seed", range(40))
def test_the_result_is_equal_no_longer_and_proved(seed):
    rng = random.Random(seed)
    graph, steps = mutation.derivation(rng) if seed % 2 else (random_graph(rng, 3, 5), None)
    start = rng.choice(steps)[rng.randrange(2)] if steps else dc.parse(mutation.random_query(rng, graph), graph)
    if start.terms() and mutation.is_defined(graph, changed := mutation.changed(rng, graph, start)):
        start = dc.parse(str(changed), graph)
    proof = dc.simplification(graph, start)
    assert mutation.is_true(graph, start, proof.end, range(2))
    assert len(str(proof.end)) <= len(str(start))
    assert len(proof.end.terms()) <= len(start.terms())
    report = dc.verify(graph, str(proof))
    assert (report.status, report.claim) == ("valid", (start, proof.end))
