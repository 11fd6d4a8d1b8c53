"""Deriving step by step: what is listed is true and complete, and what is applied verifies."""

import pickle
import random
from itertools import combinations, islice, pairwise

import pytest
from oracle import Units, random_graph

import docalc as dc
from docalc.solve.stepwise import derive

FRONT_DOOR = dc.Graph.parse("X -> Z -> Y; X <-> Y")
BACK_DOOR = dc.Graph.parse("Z -> X -> Y; Z -> Y")


def assert_verifies(derivation):
    proof = derivation.proof
    report = dc.verify(proof.graph, str(proof))
    assert proof.holds and report.status == "valid", proof
    assert tuple(report.claim) == (proof.start, derivation.line)


@pytest.mark.parametrize("start", ["P({a}|do({b}))", "P({a},{c}|{b})", "P({a}_{{{b}=1,{c}_{{{b}=0}}}}=1|{b}=0)"])
def test_random_walks_keep_the_value(start):
    for seed in range(12):
        rng = random.Random(seed)
        graph = random_graph(rng, 3, 4, arcs=2)
        derivation, units = (
            derive(graph, start.format(**dict(zip("abc", graph.nodes[::-1], strict=False)))),
            Units(graph),
        )
        for _ in range(3):
            listed = list(islice(derivation.applications(), 60))
            rule = rng.choice(sorted({application.rule for application in listed}))
            derivation = derivation.apply(rng.choice([a for a in listed if a.rule == rule]))
            assert units.agree(derivation.proof.start, derivation.line), derivation
        assert_verifies(derivation)


def test_rules_1_to_3_are_listed_on_every_set_that_they_allow():
    def subsets(nodes):
        return [set(chosen) for size in range(1, 7) for chosen in combinations(nodes, size)]

    for seed in range(60):
        rng = random.Random(seed)
        graph = random_graph(rng, 5, 6)
        y, *rest = rng.sample(graph.nodes, len(graph.nodes))
        cut = rng.randint(1, 3)
        x, w, absent = set(rest[:cut]), set(rest[cut:3]), rest[3:]
        derivation = derive(graph, f"P({y}|{','.join([f'do({node})' for node in x] + list(w))})")
        for number, pools in ((1, (w, absent)), (2, (x, w)), (3, (x, absent))):
            candidates = [z for pool in pools for z in subsets(pool)]
            allowed = {frozenset(z) for z in candidates if dc.rule(graph, number, y=y, z=z, x=x - z, w=w - z)}
            listed = list(derivation.applications(number))
            assert {frozenset(a.nodes) for a in listed} == allowed
            assert [len(a.nodes) for a in listed] == sorted(len(a.nodes) for a in listed)
            assert all(a.separation.holds for a in listed)


@pytest.mark.parametrize(
    ("start", "rule", "nodes", "result"),
    [
        ("P(y|x)", "total probability", "Z", "sum_z P(y|x,z) P(z|x)"),
        ("P(y|x)", "marginalising", "Z", "sum_z P(y,z|x)"),
        ("P(y,z|x)", "chain rule", "Z", "P(y|x,z) P(z|x)"),
        ("P(y|x,z)", "conditioning", "X", "P(x,y|z) / P(x|z)"),
        ("P(y|do(x),z)", 2, "X", "P(y|x,z)"),
        ("P(Y_x=y|x)", "consistency", "X", "P(y|x)"),
        ("P(Z_x=z|y)", "exclusion", "X", "P(z|y)"),
        ("P(Y_x=y|x,z)", "independence", "X", "P(Y_x=y|z)"),
    ],
)
def test_rules_work_in_both_directions(start, rule, nodes, result):
    forward = derive(BACK_DOOR, start).apply(rule, nodes)
    assert forward.line == dc.parse(result, BACK_DOOR)
    assert forward.apply(rule, nodes, to=start).line == forward.proof.start


@pytest.mark.parametrize(
    ("start", "rule", "nodes", "result"),
    [
        ("sum_{x,z} P(y,z|x) P(x)", "marginalizing", "Z", "sum_x P(y|x) P(x)"),
        ("sum_z P(z|x) P(y)", "marginalising", "Z", "P(y)"),
        ("P(x) P(y) / P(x)", "cancelling", None, "P(y)"),
        ("P(Y_{X_{Z=0}}=1)", "un-nesting", "X", "sum_x P(Y_x=1, X_{Z=0}=x)"),
        ("P(Y_{X=1}=1, X=1, Y=0)", "consistency", (), "0"),
        ("P(X_{X=1}=1, y)", "exclusion", "X", "P(y)"),
        ("q1(x) where q1(x) = P(x)", "definition", None, "P(x)"),
    ],
)
def test_other_rules(start, rule, nodes, result):
    derivation = derive(BACK_DOOR, start).apply(rule, nodes, to=result)
    assert_verifies(derivation)


def test_a_new_sum_captures_nothing():
    for start in ("P(x) P(y)", "sum_x P(x) P(y)", "sum_x' P(x') P(y) P(x)"):
        derivation = derive(BACK_DOOR, start).apply("total probability", "X", on="P(y)")
        assert derivation.line.free == derivation.proof.start.free
        assert Units(BACK_DOOR).agree(derivation.line, derivation.proof.start)
    assert not list(derive(BACK_DOOR, "sum_z P(y,z) P(x|z)").applications("marginalising", "Z", on="P(y,z)"))
    assert "marginalising" not in {a.rule for a in derive(BACK_DOOR, "sum_z P(y,z|x) P(x,y|z)").applications(None, "Z")}


def test_an_assumption_is_a_rule():
    graph = dc.Graph.parse("X -> Y; X <-> Y")
    done = derive(graph, "P(Y_x=y)", assume="Y_x ⫫ X").apply("assumption", "X").apply("consistency", "X")
    assert done.line == dc.parse("P(y|x)", graph)
    assert_verifies(done)
    assert derive(graph, "P(Y_{X=1}=0,Y_{X=0}=1)", assume="monotone(X,Y)").apply("assumption").line == dc.parse(
        "0", graph
    )


def test_the_listing_is_lazy():
    nodes = [f"V{k}" for k in range(300)]
    listed = derive(dc.Graph(pairwise(nodes)), "P(V1|do(V0))").applications(3)
    assert [len(a.nodes) for a in islice(listed, 300)] == [1] * 298 + [2] * 2


def test_a_derivation_is_immutable_and_pickles():
    start = derive(FRONT_DOOR, "P(z|do(x))")
    longer = pickle.loads(pickle.dumps(start.apply(2).apply("total probability", "Y")))
    assert not start.proof.steps and longer.proof.holds and len(longer.proof.lines) == 2


def test_refusals_say_why():
    start = derive(FRONT_DOOR, "P(y|do(x))")
    for call, message in [
        (lambda: start.apply(2, "X"), "Y <-> X is open"),
        (lambda: start.apply(4), "rule 1, rule 2"),
        (lambda: start.apply(None), "no rule None"),
        (lambda: start.apply("chain"), "chain rule"),
        (lambda: start.apply(2, "Q"), "no node Q"),
        (lambda: derive(FRONT_DOOR, "P(y)").apply("total probability"), "several"),
        (lambda: start.apply("algebra", to="P(y|x)"), "Algebra alone"),
        (lambda: start.apply(next(derive(FRONT_DOOR, "P(y)").applications())), "for the line"),
        (lambda: start.apply(next(derive(dc.Graph.parse("X -> Y"), "P(y|do(x))").applications(2))), "another graph"),
    ]:
        with pytest.raises(dc.QueryError, match=message):
            call()
