"""Stored graphs, formulas and proofs come back whole, and no damage to one makes a false proof valid."""

import copy
import json
import random
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import pytest
from expression_trees import expression, graphs
from hypothesis import given, settings, strategies as st
from oracle import Units, random_graph

import docalc as dc
from docalc.calculus.steps import Rule
from docalc.io.json.reader import from_json, load_graph, load_proof
from docalc.io.json.replay import Replay
from docalc.io.json.writer import to_json
from docalc.solve.simplify import simplification
from docalc.solve.stepwise import derive
from docalc.strategies.questions import counterfactual, effect

STORED = Path(__file__).parent / "stored"
FRONT_DOOR = dc.Graph.parse("X -> Z -> Y; X <-> Y")


def stored(name):
    """These files were written by a release, and must never be changed to suit a later one."""
    return (STORED / name).read_text("utf-8")


def test_a_stored_graph_opens_whole():
    for graph in dc.Graph.parse(stored("version-1.dag")), from_json(stored("version-1.graph.json")):
        assert graph == dc.Graph(
            [("blood pressure", "年齢"), ("年齢", "Y"), ("X", "blood pressure"), ("U", "年齢")]
            + [tuple(ends) for ends in ("UX", "WY", "YS", "TW")],
            [("X", "Y")],
            marks=dict(latent="U", exposure="X", outcome="Y", adjusted="W", selection="S", transport="T"),  # noqa: C408
            domains={"X": "01"},
        )
        assert (graph.positions, graph.labels) == ({"Y": (1, 2)}, {"Y": "Recovery"})


def test_a_stored_formula_opens_whole():
    graph, expr = from_json(stored("version-1.formula.json"))
    assert graph == from_json(stored("version-1.graph.json")) == load_graph(stored("version-1.formula.json"))
    assert expr == dc.parse(json.loads(stored("version-1.formula.json"))["text"], graph)
    assert [len(term.outcomes | term.given | term.do) for term in expr.terms()] == [2, 5]


def test_a_stored_proof_opens_whole():
    proof = load_proof(stored("version-1.proof.json"))
    assert proof.holds
    assert proof.start == dc.parse("P(b|do(A=1)) - 0.5 E[F|do(c)]", proof.graph)
    assert proof.end == dc.parse(
        "P(b|A=1) - 0.5 sum_f f sum_d P(d|c) q1(d,f) where q1(d,f) = sum_c P(f|c,d) P(c)", proof.graph
    )
    assert list(map(str, proof.assumptions)) == ["B_{a} ⫫ A", "monotone(X,Y)"]
    assert (len(proof.lemmas), len(proof.verdicts), len({v.step.rule for v in proof.verdicts})) == (9, 39, 15)


def test_a_stored_derivation_opens_whole():
    checked = dc.verify(None, stored("version-1.derivation"))
    assert (checked.status, len(checked.steps), len(checked.assumptions)) == ("valid", 6, 1)
    assert [chain.name for chain in checked.chains] == ["ignorable", "mediator", None]


@settings(derandomize=True, max_examples=150, deadline=None)
@given(graphs(), st.integers(0, 10**6))
def test_formulas_come_back_as_they_print(graph, seed):
    expr = dc.parse(expression(random.Random(seed), list(graph.nodes), 3), graph)
    back = from_json(to_json(expr, graph=graph))
    assert back == (graph, expr)
    assert str(back) == str(expr)


def proofs(seed, count):
    """From each solver, on random graphs, some with latent nodes or declared values."""
    rng = random.Random(seed)
    while count > 0:
        graph = random_graph(rng, 3, 4, arcs=2, latent=1)
        if rng.random() < 0.4:
            marks = {"latent": graph.latent}
            domains = dict.fromkeys(graph.nodes, "01")
            graph = dc.Graph(graph.directed, graph.bidirected, nodes=graph.nodes, marks=marks, domains=domains)
        found = []
        with suppress(dc.QueryError):
            query = rng.choice([effect, counterfactual])(graph, rng.choice)
            if (identified := dc.identify(graph, query)).formula is not None:
                found = [
                    identified.proof,
                    simplification(graph, query),
                    dc.equal(graph, identified.formula, query).proof,
                ]
        for proof in found:
            if proof and proof.steps:
                count -= 1
                yield proof


def test_proofs_come_back_step_for_step():
    napkins = dc.Graph.parse("A -> B -> W -> Z -> X -> Y; W <-> X; W <-> Y; A <-> W; A <-> Z; A <-> Y")
    selected = dc.Graph.parse("X -> Y; Z -> X; Z -> Y; Z -> S; S [selection]")
    moved = dc.Graph.parse("T -> Z -> Y; Z -> X -> Y; X <-> Y; T [transport]")
    special = [
        dc.identify(napkins, "P(z|do(b))").proof,
        dc.identify(selected, "P(y|do(x))", given=["P(X,Y,Z|S)", "P(Z)"]).proof,
        dc.identify(moved, "P(y|do(x),T)", given=["P(Y,Z|do(X))", "P(Z|T)"]).proof,
        dc.identify(dc.Graph.parse("x -> X -> Y; x -> Y"), "P(Y|do(X))").proof,
        load_proof(stored("version-1.proof.json")),
    ]
    for proof in (*filter(None, special), *proofs(0, 60)):
        back = load_proof(text := to_json(proof))
        assert back.holds
        assert (back.graph, back.chains, back.assumptions) == (proof.graph, proof.chains, proof.assumptions)
        assert str(back) == str(proof)
        assert to_json(back) == text


def test_shared_parts_are_stored_once():
    def size(levels):
        text = "; ".join(f"q{k + 1}(x) = q{k}(x) + q{k}(x) q{k}(x)" for k in range(1, levels))
        expr = dc.parse(f"q{levels}(x) where q1(x) = P(x); {text}", FRONT_DOOR)
        saved = to_json(expr, graph=FRONT_DOOR)
        assert from_json(saved).expr == expr
        return len(saved)

    assert size(1000) < 12 * size(100)


JUNK = [
    None,
    True,
    -1,
    0,
    1,
    10**30,
    0.5,
    "",
    "1",
    "0",
    "x",
    "X",
    "hole",
    "\ud800",
    [],
    [[]],
    [0],
    [0, 0],
    {},
    {"a": 1},
]


def places(value):
    for key in range(len(value)) if isinstance(value, list) else value:
        yield value, key
        if isinstance(value[key], list | dict):
            yield from places(value[key])


def damaged(rng, document):
    """Mostly changes that leave the JSON well formed, since those are the ones that reach the kernel."""
    document = copy.deepcopy(document)
    for _ in range(rng.randint(1, 3)):
        every = list(places(document))
        holder, key = rng.choice(every)
        old, way = holder[key], rng.random()
        if way < 0.1:
            holder[key] = copy.deepcopy(rng.choice(JUNK))
        elif way < 0.25:
            del holder[key]
        elif type(old) is int and way < 0.6:
            holder[key] = old + rng.choice([-2, -1, 1, 2])
        elif isinstance(old, list) and old and way < 0.7:
            old.append(copy.deepcopy(rng.choice(old)))
        else:
            alike = [h[k] for h, k in every if type(h[k]) is type(old) and (k == key or way > 0.85)]
            holder[key] = copy.deepcopy(rng.choice(alike))
    return json.dumps(document)


def fuzz(seed, count, tries):
    rng, outcomes = random.Random(seed), Counter()
    for proof in proofs(seed, count):
        document = json.loads(to_json(proof))
        for _ in range(tries):
            text = damaged(rng, document)
            try:
                replay = Replay(read := load_proof(text))
                assert str(replay) and to_json(replay)
            except dc.DocalcError:
                outcomes["refused"] += 1
                continue
            outcomes[replay.status] += 1
            changed = (read.graph, read.start, read.end) != (proof.graph, proof.start, proof.end)
            values = {v for e in (read.start, read.end) for t in e.terms() for _, v in t.assignments()}
            numeric = all(v in ("0", "1") for v in values if isinstance(v, str))
            if read.holds and changed and numeric and set(read.graph.domains.values()) <= {("0", "1"), ("1", "0")}:
                units = Units(read.graph)
                if all(units.value(p, at) for p in read.provisos for at in units.assignments(p.free)):
                    outcomes["compared"] += 1
                    assert units.agree(read.start, read.end), text
    return outcomes


def test_damage_gives_an_error_or_a_true_verdict():
    outcomes = fuzz(1, 20, 80)
    assert min(outcomes[kind] for kind in ("refused", "invalid", "compared")) > 20


@pytest.mark.parametrize("name", ["version-1.proof.json", "version-1.formula.json", "version-1.graph.json"])
def test_damage_to_any_document_is_never_a_crash(name):
    rng, text, read = random.Random(2), stored(name), 0
    for _ in range(60):
        cut = rng.randrange(len(text))
        for variant in damaged(rng, json.loads(text)), text[:cut] + rng.choice(["", "0", '"', "]"]) + text[cut + 1 :]:
            with suppress(dc.DocalcError):
                thing = from_json(variant)
                read += bool(str(Replay(thing) if isinstance(thing, dc.Proof) else thing))
    assert 0 < read < 120


X, X1, X2, Y, ACTUAL, P_X, P_X1, P_X2, HOLE, NEXT = range(10)
BASE = [["symbol", "X", 0], ["symbol", "X", 1], ["symbol", "X", 2], ["symbol", "Y", 0], ["world", []]]
BASE += [["term", [symbol], [], ACTUAL] for symbol in (X, X1, X2)] + [["hole"]]


def forged(parts=(), steps=(), *, graph="X -> Y", start=P_X, **keys):
    document = json.loads(to_json(dc.Graph.parse(graph)))
    return json.dumps(document | {"kind": "proof", "parts": [*BASE, *parts], "start": start, "steps": [*steps]} | keys)


def step(left=P_X, right=P_X, rule="algebra", **keys):
    return {"rule": rule, "left": left, "right": right} | keys


def test_the_forgeries_start_from_a_valid_proof():
    assert load_proof(forged(steps=[step()])).holds
    assert not load_proof(forged(steps=[step(right=P_X1)])).holds


REFUSED = {
    "Upgrade docalc": forged(version=2),
    "no format version 0": forged(version=0),
    "version: expected a whole number, but found true": forged(version=True),
    "not docalc's": "[]",
    "Line 1, column 12: this is not whole JSON": '{"format": ',
    "nests too deeply": "[" * 100_000,
    "number that is too long": "9" * 100_000,
    "a key twice": forged()[:-1] + ', "start": 6}',
    "holds no proof": to_json(FRONT_DOOR),
    'no key "bidireted"': forged().replace("bidirected", "bidireted"),
    "cycle": forged().replace('[["X", "Y"]]', '[["X", "Y"], ["Y", "X"]]'),
    r"parts\[9\]: 9 is not the position of an earlier part": forged([["negative", NEXT]]),
    "-1 is not the position": forged(start=-1),
    "fewer than no primes": forged([["symbol", "X", -1]]),
    "Too many primes": forged([["symbol", "X", 10**9]]),
    "no node x": forged([["symbol", "x", 0]]),
    "X has no value 2": forged([["value", "X", "2"]], graph='X -> Y; X [values="0,1"]'),
    "set twice": forged([["world", [X, X1]], ["term", [Y], [], NEXT]]),
    "One world gives it one value": forged([["world", [X, X1]], ["event", Y, NEXT], ["term", [NEXT + 1], [X], ACTUAL]]),
    "at least one outcome": forged([["term", [], [X], ACTUAL]]),
    "transport node": forged(graph="X -> Y; X [transport]"),
    "a decimal without a sign": forged([["number", "1e999999999"]]),
    "include each of its free symbols": forged([["definition", [], P_X]]),
    "of that parameter's node": forged([["definition", [X], P_X], ["use", NEXT, [Y]]]),
    "left: part 8, of the kind hole": forged(steps=[step(left=HOLE)]),
    "of the kind frame": forged([["negative", HOLE], ["sum", [X], NEXT]]),
    r"context\[0\]: part 5, of the kind term": forged(steps=[step(context=[P_X])]),
    "more than one hole": forged([["ratio", HOLE, HOLE]], [step(context=[NEXT])]),
    "no rule by ID": forged(steps=[step(rule="by ID")]),
    "a value of the same node": forged(steps=[step(values=[[X, Y]])]),
    "lemma's name": forged(lemmas=[{"name": "a\nb", "start": P_X, "steps": []}]),
    "Too many symbols in the formula": forged([["ratio", k, k] for k in (P_X, *range(NEXT, NEXT + 60))]),
    "Too many symbols in the proof": forged(
        [["ratio", k, k] for k in (P_X, *range(NEXT, NEXT + 16))], [step(NEXT + 16, NEXT + 16)] * 4000
    ),
    "Too many levels": forged([["negative", k] for k in (P_X, *range(NEXT, NEXT + 5000))]),
    r"steps\[0\]: Too many levels": forged([["negative", HOLE]], [step(context=[NEXT] * 5000)]),
}


@pytest.mark.parametrize("message", REFUSED)
def test_malformed_proofs_are_refused_by_name(message):
    with pytest.raises(dc.DocalcError, match=message):
        load_proof(REFUSED[message])


def test_three_different_values_of_a_binary_node_prove_nothing():
    """No line has more than two of x, x' and x'', and each step is sound. Together they give P(x') = 1 - P(x')."""
    graph = dc.Graph.parse('X [values="0,1"]')
    ends = ["P(x')", "1 - P(x)", "P(x'')", "1 - P(x')"]
    links = [dc.equal(graph, ends[k], ends[k + 1]).proof for k in range(3)]
    assert all(load_proof(to_json(link)).holds for link in links)
    with pytest.raises(dc.ParseError, match="3 different values, but X has only 2"):
        load_proof(to_json(replace(links[0], steps=tuple(step for link in links for step in link.steps))))


@pytest.mark.parametrize("kinds", [["negative"], ["ratio", "product"], ["sum", "product"], ["addition", "product"]])
def test_the_deepest_proof_stays_within_the_recursion_limit(kinds):
    parts, last = [], P_X
    for _ in range(119):
        for kind in kinds:
            parts.append([kind, *{"negative": [], "sum": [[X]]}.get(kind, [P_X1]), last])
            last = NEXT + len(parts) - 1
    twin = [[kind, *(f + len(parts) if isinstance(f, int) and f >= NEXT else f for f in rest)] for kind, *rest in parts]
    replay = Replay(load_proof(forged([*parts, *twin], [step(last + len(parts), last)], start=last)))
    assert "is valid" in str(replay)


def test_a_proof_is_read_against_the_graph_that_is_given():
    saved = to_json(dc.identify(FRONT_DOOR, "P(y|do(x))").proof)
    assert load_proof(saved.encode("utf-8-sig"), dc.Graph.parse("X -> Z -> Y")).holds
    faults = Replay(load_proof(saved, dc.Graph.parse("X -> Z -> Y; X <-> Y; Z <-> Y"))).faults
    assert {(verdict.step.rule, str(verdict.separation.path)) for verdict in faults.values()} == {(Rule.TWO, "Y <-> Z")}


def test_results_that_no_command_prints():
    def data(thing, **options):
        return json.loads(to_json(thing, **options))

    assert data(dc.rule(FRONT_DOOR, 2, y="Y", z="X"))["path"]["edges"] == ["<->"]
    start = derive(FRONT_DOOR, "P(z|do(x))")
    assert data(next(start.applications(2)))["result"] == "P(z|x)"
    assert load_proof(to_json(start.apply(2, "X"))).end == dc.parse("P(z|x)", FRONT_DOOR)
    model = dc.Model.random(FRONT_DOOR)
    assert data(model.values("P(x)"))["values"][1] == {"at": {"x": "1"}, "value": str(model.probability("P(X=1)"))}
    assert data(model)["domains"]["X"] == ["0", "1"]
    for thing in dc.parse("P(x)", FRONT_DOOR), object():
        with pytest.raises(dc.QueryError):
            to_json(thing)
