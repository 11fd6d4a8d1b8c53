import pickle
import random
from fractions import Fraction
from pathlib import Path

import mutation
import pytest
from oracle import Units, random_graph

import docalc as dc
from docalc.calculus.steps import Rule
from docalc.solve.chain import Chain
from docalc.solve.verify import judge

EXAMPLES = Path(__file__).parent.parent / "examples"
BINARY = 'X [values="0,1"]; Y [values="0,1"]; '
BOW = "X -> Y; X <-> Y"
BACK_DOOR = "Z -> X -> Y; Z -> Y"
CONFOUNDED = BACK_DOOR + "; X <-> Y"
FRONT_DOOR = "X -> Z -> Y; X <-> Y"
MEDIATED = "X -> M -> Y; X -> Y; W -> M; W -> Y"
COMPLETE = "A -> B -> C -> D; A -> C; A -> D; B -> D"
TRANSPORTED = "T [transport]; T -> Z; " + CONFOUNDED
CONTRACTION = "assume A ⫫ B | C\nassume A ⫫ D | B,C\n"
MONOTONE = "assume monotone(X,Y)\n"


def step_of(graph, text, **options):
    return dc.verify(dc.Graph.parse(graph), text, **options).steps[-1]


def statuses(graph, text):
    return [step.status for step in dc.verify(dc.Graph.parse(graph), text).steps]


VALID = [
    (FRONT_DOOR, "P(y|do(x)) = sum_z P(z|x) sum_x' P(y|x',z) P(x')"),
    (FRONT_DOOR, "P(y|do(x)) = sum_{z,x'} P(z|x) P(x',z,y) / P(z|x')"),
    (FRONT_DOOR, "P(Y_x=y|x') = sum_z P(z|x) P(y|x',z)"),
    (FRONT_DOOR, "P(y|do(x)) = sum_z P(z|x) q1(y,z) where q1(y,z) = sum_x P(y|x,z) P(x)"),
    (FRONT_DOOR, "P(x|y) = P(y|x) P(x) / (sum_x' P(y|x') P(x')) [Bayes]"),
    (FRONT_DOOR, "P(y)/P(x) + P(z)/P(y) = (P(y) P(y) + P(z) P(x)) / (P(x) P(y))"),
    (FRONT_DOOR, "(P(x) P(y) + P(x) P(z)) / (P(y) + P(z)) = P(x) [algebra]"),
    (FRONT_DOOR, "sum_z P(y|do(x),z) P(z|do(x)) = sum_z' P(z'|x) P(y|do(x,z')) [rule 2]"),
    (FRONT_DOOR, "P(y|do(z)) = sum_x P(y|do(z),x) P(x) [rule 3]"),
    (FRONT_DOOR, "P(y|do(z)) = sum_x P(y|z,x) P(x) [rule 3, back-door]"),
    (FRONT_DOOR, "0.1 + 1/5 = 0.3"),
    ("A -> B -> C", "P(a,b,c) = P(a) P(b|a) P(c|b) [chain rule]"),
    ("A -> B -> C -> D; B <-> D", "sum_b P(d|a,b,c) P(b|a) = sum_b P(d|a',b,c) P(b|a')"),
    (BACK_DOOR, "E[Y|do(x)] = sum_{y,z} y P(x,y,z) / P(x|z)"),
    (MEDIATED, "NDE(X,Y,M) = sum_{w,m} (E[Y|X=1,m,w] - E[Y|X=0,m,w]) P(m|X=0,w) P(w)"),
    (MEDIATED, "P(Y_{x,M_{x'}}=y) = sum_m P(Y_{x,m}=y, M_{x'}=m) [un-nesting]"),
    (TRANSPORTED, "P(y|do(x),T) = sum_z P(y,z|do(x)) P(z|T) / P(z)"),
    ("S [selection]; Z -> S; " + BACK_DOOR, "P(y|do(x)) = sum_z P(y|x,z,S) P(z)"),
    (CONFOUNDED, "assume Y_x ⫫ X | Z\nP(y|do(x)) = sum_z P(x,y,z) / P(x|z)"),
    (CONFOUNDED, "assume Y_x ⫫ X | Z\nP(Y_x=y|x') = sum_z P(y|x,z) P(z|x')"),
    (CONFOUNDED, "assume {Y_x,Y_x'} ⫫ X | Z\nE[Y_{X=0}|X=1] = sum_z E[Y|X=0,z] P(z|X=1)"),
    (COMPLETE, CONTRACTION + "P(a|b,c,d) = P(a|c)"),
    (COMPLETE, CONTRACTION + "P(b,d|a,c) = P(b,d|c)"),
    (COMPLETE, "assume A ⫫ {B,D} | C\nP(b|a,c,d) = P(b|c,d) [independence]"),
    (BINARY + BOW, "P(Y_x=y|x') = (P(y|do(x)) - P(x,y)) / P(x')"),
    (BINARY + BOW, "PNS(X,Y) = P(X=1,Y=1) PN(X,Y) + P(X=0,Y=0) PS(X,Y)"),
    (BINARY + BOW, "P(x) + P(x') + P(X=1) = 2 - P(X=0)"),
    (BINARY + BOW, MONOTONE + "PN(X,Y) = (P(Y=1) - P(Y=1|do(X=0))) / P(X=1,Y=1)"),
    (BINARY + "X -> Y", MONOTONE + "PS(X,Y) = (P(Y=1|X=1) - P(Y=1|X=0)) / (1 - P(Y=1|X=0))"),
    (BINARY + "X -> Y", "E[Y|do(x)] = P(Y=1|x)"),
    (BINARY + BOW, MONOTONE + "PNS(X,Y) = P(Y_{X=1}=1) - P(Y_{X=0}=1) [assumption]"),
    (BINARY + "X -> Y", "(P(y|x)/(1-P(y|x))) / (P(y|x')/(1-P(y|x'))) = (P(x|y)/(1-P(x|y))) / (P(x|y')/(1-P(x|y')))"),
    (BINARY + BOW, "PNS(X,Y) = P(X=1,Y=1) PN(X,Y) + P(X=0,Y=0) PS(X,Y) [consistency]"),
    (BINARY + BOW, "E[Y] = E[Y_{X=1}|X=1] P(X=1) + E[Y_{X=0}|X=0] P(X=0) [consistency]"),
    (BINARY + BOW, "P(Y_x=y|x') = (P(y|do(x)) - P(x,y)) / P(x') [consistency]"),
    (BACK_DOOR, "assume Z ⫫ X\nP(y|do(x)) = P(y|x)"),
    (BACK_DOOR, "assume Y ⫫ X | Z\nP(y|do(x)) = P(y)"),
    ('X [values="off,on"]; Y [values="poor,good"]; X -> Y', MONOTONE + "P(Y_{X=on}=poor, Y_{X=off}=good) = 0"),
]


@pytest.mark.parametrize(("graph", "text"), VALID)
def test_a_valid_step_has_a_proof_that_holds_and_reads_back(graph, text):
    step = step_of(graph, text)
    assert step.status == "valid", step.reason
    assert step.proof.holds
    assert (step.proof.start, step.proof.end) == (step.left, step.right)
    assert dc.verify(dc.Graph.parse(graph), step.proof).status == "valid"


FALSE = [
    (FRONT_DOOR, "P(y|do(x)) = sum_z P(z|x) sum_x' P(y|x,z) P(x')"),
    (FRONT_DOOR, "P(Y_x=y|x') = sum_z P(z|x') P(y|x,z)"),
    (FRONT_DOOR, "sum_x' P(X=x,X=x') = 0"),
    (FRONT_DOOR, "0.1 + 0.2 = 0.30001"),
    (BOW, "P(x) + P(x') = 1"),
    (BOW, "P(Y=yes) + P(Y=no) = 1"),
    (BOW, "sum_x 1 = 2"),
    (MEDIATED, "NDE(X,Y,M) = sum_m (E[Y|X=1,m] - E[Y|X=0,m]) P(m|X=0)"),
    (TRANSPORTED, "P(y|do(x),T) = P(y|do(x))"),
    (CONFOUNDED, "assume Y_x ⫫ X | Z\nP(y|do(x)) = P(y|x)"),
    (BOW, "assume Y ⫫ X\nP(y|do(x)) = P(y)"),
    (BOW, "assume Y_{X=0} ⫫ X\nATE(X,Y) = E[Y|X=1] - E[Y|X=0]"),
    (BINARY + BOW, "assume Y_x ⫫ X\nPN(X,Y) = PNS(X,Y) / P(Y=1|X=1)"),
    (BINARY + "X -> Y", "PNS(X,Y) = P(Y=1|X=1) - P(Y=1|X=0)"),
    (BINARY + BOW, MONOTONE + "PNS(X,Y) = P(Y=1|X=1) - P(Y=1|X=0)"),
    ('X [values="a,b,c"]; ' + BOW, "P(y|do(x)) = P(y|x)"),
]


@pytest.mark.parametrize(("graph", "text"), FALSE)
def test_a_false_step_has_a_model_that_gives_its_two_numbers(graph, text):
    step, whole = step_of(graph, text), dc.Graph.parse(graph)
    assert step.status == "invalid"
    assert step.reason.startswith("false")
    assert step.proof is None
    assert step.numbers == tuple(step.model.probability(s.substitute(dict(step.at))) for s in (step.left, step.right))
    assert step.numbers[0] != step.numbers[1]
    assert set(step.model.graph.directed) <= set(whole.directed)
    assert set(step.model.graph.bidirected) <= set(whole.bidirected)
    assert all(set(step.model.domains[node]) == set(values) for node, values in whole.domains.items())


def test_a_counter_model_obeys_the_assumptions():
    model = step_of(BINARY + BOW, MONOTONE + "P(y|do(x)) = P(y|x)").model
    assert model.probability("P(Y_{X=1}=0,Y_{X=0}=1)") == 0
    model = step_of(CONFOUNDED, "assume Y_x ⫫ X | Z\nP(y|do(x)) = P(y|x)").model
    assert not any(model.probability("P(Y_x=y|x',z) - P(Y_x=y|z)").values())


def test_a_counter_model_is_shrunk():
    graph = "; ".join(f"V{a} -> V{b}" for b in range(12) for a in range(max(0, b - 3), b))
    step = step_of(graph, "P(v11|do(v9)) = P(v11|v9)")
    assert len(step.model.graph.directed) <= 4
    assert all(isinstance(number, Fraction) for number in step.numbers)


def test_an_assumption_is_not_used_by_composition_or_intersection():
    composed = "assume Y_{X=0} ⫫ X\nassume Y_{X=1} ⫫ X\nP(Y_{X=0}=0,Y_{X=1}=1|X=1) = P(Y_{X=0}=0,Y_{X=1}=1)"
    report = dc.verify(dc.Graph.parse(BOW), composed)
    assert report.status == "invalid"
    assert all(mutation.obeys(mutation.ModelUnits(report.steps[0].model), claim) for claim in report.assumptions)
    assert step_of(COMPLETE, "assume A ⫫ B | C\nassume A ⫫ C | B\nP(a|b,c) = P(a)").status == "undecided"


def test_the_wald_ratio_is_the_effect_among_compliers():
    graph = BINARY + 'Z [values="0,1"]; Z -> ' + BOW
    text = "E[Y_{X=1} - Y_{X=0}|X_{Z=1}=1,X_{Z=0}=0] = (E[Y|Z=1] - E[Y|Z=0]) / (E[X|Z=1] - E[X|Z=0])"
    step = step_of(graph, "assume monotone(Z,X)\n" + text)
    assert (step.status, list(map(str, step.provisos))) == ("valid", ["P(X_{Z=0}=0,X_{Z=1}=1)"])
    assert step_of(graph, text).status == "invalid"


def test_a_forgotten_equals_sign_is_pointed_out():
    summary = dc.verify(dc.Graph.parse(BOW), "P(y|do(x))\nP(y|x) = P(x,y) / P(x)").summary
    assert summary.endswith("1 step checked. No = joins P(y|do(x)) to anything.")


def test_a_path_between_worlds_is_said_to_be_in_the_twin_network():
    assert "in the twin network, but the path" in step_of(BOW, "P(Y_x=y|x') = P(Y_x=y) [independence]").reason


def test_a_refusal_to_cancel_is_explained():
    step = step_of("X; Y", "(P(x) - P(y)) / (P(x) - P(y)) = 1")
    assert step.status == "undecided"
    assert "which may be zero" in step.reason


def test_dividing_by_an_impossible_event_is_invalid():
    step = step_of("X -> Y", "P(y) = P(y) P(Y_{X=1}=0,X=1,Y=1) / P(Y_{X=1}=0,X=1,Y=1)")
    assert (step.status, step.reason) == ("invalid", "it divides by P(X=1,Y=1,Y_{X=1}=0), which is 0.")


def test_a_cross_world_divisor_is_a_proviso_also_through_a_lemma():
    lemma = "lemma L:\nP(y) P(Y_{X=1}=1,X=0) / P(Y_{X=1}=1,X=0) = P(y)\n"
    steps = dc.verify(dc.Graph.parse(BOW), lemma + "P(Y=0) P(Y_{X=1}=1,X=0) / P(Y_{X=1}=1,X=0) = P(Y=0) [by L]").steps
    assert [list(map(str, step.provisos)) for step in steps] == [["P(X=0,Y_{X=1}=1)"]] * 2


def test_a_valid_step_names_its_rule_and_mutilated_graph():
    step = step_of(FRONT_DOOR, "P(y|do(x),z) = P(y|do(x,z))")
    assert step.reason == "by rule 2, since Y ⫫ Z | X in the graph without the arrows into X and out of Z."
    assert [separation.graph.directed for separation in step.separations] == [(("X", "Z"),)]


@pytest.mark.parametrize(
    ("text", "licence"),
    [
        ("P(x|do(z)) = P(x) [rule 2]", "rule 3"),
        ("P(z|do(x)) = P(z|x) [algebra]", "rule 2"),
        ("P(z|do(x)) = P(z|x) [rule 3, as nothing confounds them]", "rule 2"),
        ("P(y) = sum_z P(y,z) [rule 1]", "marginalising"),
        ("lemma L:\nP(z|do(x)) = P(z|x)\nP(x|do(z)) = P(x) [by L]", "rule 3"),
    ],
)
def test_a_true_step_with_the_wrong_citation_is_invalid(text, licence):
    step = step_of(FRONT_DOOR, text)
    assert step.status == "invalid"
    assert step.reason.startswith("true, but not by the cited rule")
    assert f"It follows by {licence}" in step.reason


def test_a_cited_rule_that_does_part_of_the_work_is_not_said_to_fail():
    reason = step_of("X -> Y", "P(Y_x=y|x') = P(y|x) [consistency]").reason
    assert reason.startswith("true, but not by the cited rule alone. It follows by")


def test_a_failed_citation_is_named_as_it_was_cited():
    assert "consistency does not give" in step_of(BOW, "P(Y_x=y|x') = P(y|x) [consistency]").reason.lower()


def test_checking_goes_on_past_a_bad_step():
    text = "P(y|do(x))\n= sum_z P(y|do(x),z) P(z|do(x))\n= sum_z P(y|x,z) P(z|do(x)) [rule 2]\n= sum_z P(y|x,z) P(z|x)"
    report = dc.verify(dc.Graph.parse(FRONT_DOOR), text)
    assert [(step.status, step.line) for step in report.steps] == [("valid", 2), ("invalid", 3), ("valid", 4)]
    assert str(report.steps[1].path) == "Y <-> X"
    assert [line for line in str(report).splitlines() if line[0] == "!"] == ["! = sum_z P(y|x,z) P(z|do(x))  [rule 2]"]
    assert tuple(map(str, report.claim)) == ("P(y|do(x))", "sum_z P(y|x,z) P(z|x)")
    assert str(pickle.loads(pickle.dumps(report))) == str(report)


def test_a_lemma_serves_at_other_values_and_at_several_places():
    lemmas = "lemma A:\nP(z|do(x)) = P(z|x)\nlemma B:\nP(y|do(z)) = sum_{x} P(x,y,z) / P(z|x)\n"
    step = step_of(FRONT_DOOR, lemmas + "P(Y=1|do(z)) P(z|do(X=0)) = sum_x P(z|X=0) P(x,Y=1,z) / P(z|x) [by A, by B]")
    assert step.status == "valid"
    assert step.proof.holds


def test_an_unproved_lemma_proves_nothing():
    assert (
        statuses(FRONT_DOOR, "lemma L:\nP(y|do(x)) = P(y|x)\nP(y|do(x)) P(z) = P(y|x) P(z) [by L]") == ["invalid"] * 2
    )
    assert statuses(FRONT_DOOR, "lemma L:\nP(y|do(x)) = P(y|x)\nP(y|do(x)) P(z) = P(y|x) P(z)") == ["invalid"] * 2
    assert statuses(FRONT_DOOR, "lemma L:\nP(z|do(x)) = P(z|x) [by L]") == ["invalid"]


def test_a_lemma_on_distinct_values_is_not_used_under_a_sum():
    assert statuses(BOW, "lemma L:\nP(x,x') = 0\nsum_x' P(x,x') = sum_x' 0 [by L]") == ["valid", "invalid"]


def test_valid_rests_on_the_kernel_and_not_on_the_search(monkeypatch):
    def forged(bench, left, right):
        return Chain(left).then(Rule.TWO, right)

    monkeypatch.setattr(judge, "SHORT", (forged,))
    assert step_of(BOW, "P(y|do(x)) = P(y|x)").status == "invalid"


def test_the_budget_ends_in_undecided():
    graph = "; ".join(f"V{k} -> V{k + 1}" for k in range(40)) + "; V0 <-> V2"
    text = "P(v40|do(v0)) = sum_{v1,v0'} P(v1|v0) P(v40,v0',v1) / P(v1|v0')"
    step = step_of(graph, text, budget=10)
    assert step.status == "undecided"
    assert "the budget of 10 ran out on the normal form" in step.reason
    assert step_of(graph, text).status == "valid"
    with pytest.raises(dc.QueryError, match="budget"):
        step_of(graph, text, budget=-1)


def test_hard_steps_share_one_budget():
    graph = "; ".join(f"V{k} -> V{k + 1}" for k in range(120)) + "; V0 <-> V2"
    text = "P(v120|do(v0)) = sum_{v1,v0'} P(v1|v0) P(v120,v0',v1) / P(v1|v0')\n"
    first, *_, last = dc.verify(dc.Graph.parse(graph), text * 4, budget=6000).steps
    assert "the budget of 6,000 ran out" in first.reason
    assert "the budget of 3,000, all that earlier steps left, ran out" in last.reason


def test_equal():
    graph = dc.Graph.parse(CONFOUNDED)
    sides = "P(y|do(x))", dc.parse("sum_z P(y|x,z) P(z)", graph)
    assert dc.equal(graph, *sides).status == "invalid"
    assert dc.equal(graph, *sides, assume="Y_x ⫫ X | Z").proof.holds


@pytest.mark.parametrize("path", sorted(EXAMPLES.glob("*.derivation")), ids=lambda path: path.stem)
def test_examples(path):
    assert dc.verify(None, path.read_text("utf-8")).status == ("invalid" if "slip" in path.stem else "valid")


@pytest.mark.parametrize("seed", range(25))
def test_printed_proofs_verify_without_leaps(seed):
    rng = random.Random(seed)
    while not (proof := dc.identify(graph := random_graph(rng, 5, 8, 6), mutation.random_query(rng, graph)).proof):
        pass
    for text in (str(proof), proof.text(full=True)):
        report = dc.verify(graph, text)
        assert (report.status, report.claim) == ("valid", (proof.start, proof.end))
        assert all(step.proof.graph is graph for step in report.steps)
    assert dc.equal(graph, proof.start, proof.end)


def test_the_lines_of_a_leap_hold_by_brute_force():
    step = step_of(FRONT_DOOR, "P(y|do(x)) = sum_{z,x'} P(z|x) P(x',z,y) P(y|z) P(z) / (P(z|x') P(y,z))")
    assert step.proof.graph.latent == ("U1",)
    units = Units(step.proof.graph)
    assert all(units.agree(step.left, line.result) for line in step.proof.lines)


def test_mutations():
    outcomes = [mutation.outcome(seed) for seed in range(60)]
    assert {outcome.truth for outcome in outcomes} == {True, False}
    for truth, cited, status, graph, text in outcomes:
        assert status == ("valid" if truth else "invalid") or (truth and cited), f"{text} in {graph}"


def test_mutations_with_assumptions_and_declared_values():
    outcomes = [mutation.assumed_outcome(seed) for seed in range(50)]
    assert {outcome.truth for outcome in outcomes} == {True, False}
    for truth, _, status, graph, text in outcomes:
        assert status == ("valid" if truth else "invalid"), f"{text} in {graph}"
