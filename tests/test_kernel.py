"""Each rule's accepted form, and for each side condition a false step that only it stops."""

import pytest
from oracle import Units

import docalc as dc
from docalc.calculus.kernel import check
from docalc.calculus.proof import Lemma, Proof
from docalc.calculus.steps import HOLE, Rule, Step
from docalc.graph.variables import Event, Symbol
from docalc.language.tree import ONE, ZERO, Sum, Term, summed

FRONT_DOOR = "X -> Z -> Y; X <-> Y"
BACK_DOOR = "Z -> X -> Y; Z -> Y"
BOW = "X -> Y; X <-> Y; Z; W"
BINARY = 'X [values="0,1"]; X -> Y'
TRANSPORT = "T [transport]; T -> Z; T -> W; X -> Y; Z -> Y"
X, X1 = Symbol("X"), Symbol("X", 1)
UNDER_SUM = (summed([X1], HOLE),)

ACCEPTED = [
    (Rule.ONE, "X -> Z -> Y", "P(y|z,x) = P(y|z)"),
    (Rule.ONE, "W -> X -> Y; X <-> Y", "P(y|do(x),w) = P(y|do(x))"),
    (Rule.ONE, TRANSPORT, "P(y|z,T) = P(y|z)"),
    (Rule.ONE, TRANSPORT, "P(z|w,T) = P(z|T)"),
    (Rule.TWO, FRONT_DOOR, "P(z|do(x)) = P(z|x)"),
    (Rule.TWO, FRONT_DOOR, "P(y|do(x),z) = P(y|do(x,z))"),
    (Rule.TWO, BACK_DOOR, "P(y|do(x),z) = P(y|x,z)"),
    (Rule.THREE, FRONT_DOOR, "P(x|do(z)) = P(x)"),
    (Rule.THREE, FRONT_DOOR, "P(y|do(x,z)) = P(y|do(z))"),
    (Rule.THREE, "Z -> X -> W; Z <-> Y", "P(y|do(z,x),w) = P(y|do(x),w)"),
    (Rule.MARGINALISING, BOW, "sum_{z,w} P(y,z,w|do(x)) = P(y|do(x))"),
    (Rule.MARGINALISING, BOW, "sum_y P(y|x) = 1"),
    (Rule.MARGINALISING, BOW, "sum_x' P(y_x,x') = P(y|do(x))"),
    (Rule.CHAIN, BOW, "P(x,y,z|w) = P(y|x,z,w) P(z|w) P(x|z,w)"),
    (Rule.CHAIN, BOW, "P(y_x,x') = P(y_x|x') P(x')"),
    (Rule.CONDITIONING, BOW, "P(y|do(x),z,w) = P(y,z|do(x),w) / P(z|do(x),w)"),
    (Rule.ALGEBRA, BOW, "sum_{z,x} P(y|x) P(x) P(z|w) = (sum_z P(z|w)) sum_x' P(x') P(y|x')"),
    (Rule.ALGEBRA, BOW, "2 (P(x) - P(y)) / P(z) + P(y) / P(z) = (2 P(x)) / P(z) - P(y) / P(z)"),
    (Rule.ALGEBRA, BOW, "P(x) / (P(y) / (sum_z P(y|z))) = sum_z (P(y|z) P(x)) / P(y)"),
    (Rule.ALGEBRA, BOW, "P(x) / (2 P(y) + 2 P(z)) = P(x) / (2 (P(z) + P(y)))"),
    (Rule.ALGEBRA, BOW, "P(x) / (4 P(y)) + 0 P(z) = (0.25 P(x)) / P(y)"),
    (Rule.ALGEBRA, BOW, "(sum_x P(y|x)) (sum_x P(z|x)) = sum_{x,x'} P(y|x') P(z|x)"),
    (Rule.CANCELLING, BOW, "(sum_x P(y|x)) / (sum_x' P(y|x')) = 1"),
    (Rule.CANCELLING, BOW, "P(Y_{X=0}=0,Y_{X=1}=1) / P(Y_{X=0}=0,Y_{X=1}=1) = 1"),
    (Rule.DEFINITION, BOW, "q1(X=1,y) = P(y|X=1) where q1(x,y) = P(y|x)"),
    (Rule.CONSISTENCY, BOW, "P(y_x|x) = P(y|x)"),
    (Rule.CONSISTENCY, BOW, "P(Y_x=y,x,y') = 0"),
    (Rule.CONSISTENCY, BOW, "P(Y_{X=1}=1|X=1,Y=1) = 1"),
    (Rule.CONSISTENCY, "X -> M -> Y; X -> Y", "P(Y_{X=1,M_{X=0}}=y,M_{X=0}=m) = P(Y_{X=1,m}=y,M_{X=0}=m)"),
    (Rule.EXCLUSION, FRONT_DOOR, "P(Y_{x,z}=y,x') = P(y_z,x')"),
    (Rule.EXCLUSION, BOW, "P(X_x=x) = 1"),
    (Rule.INDEPENDENCE, BACK_DOOR, "P(y_x|x',z) = P(y_x|z)"),
    (Rule.INDEPENDENCE, FRONT_DOOR, "P(z_x,y_z',x') = P(z_x) P(y_z',x')"),
    (Rule.INDEPENDENCE, "A -> Z -> B -> Y; Z -> Y; Z <-> B", "P(Y_{a,b}=y|b',z,a) = P(Y_{a,b}=y|z,a)"),
]

REFUSED = [
    (Rule.ONE, BOW, "P(y|x) = P(y)"),
    (Rule.ONE, "X -> Z; Y -> Z", "P(y|x,z) = P(y|z)"),
    (Rule.ONE, BOW, "P(y|z) = P(x)"),
    (Rule.ONE, BOW, "P(y|do(x),z) = P(y)"),
    (Rule.ONE, BOW, "P(y|x,z) = P(y|x')"),
    (Rule.ONE, BOW, "P(y|z) = P(y|do(x))"),
    (Rule.ONE, BOW, "P(y_x|x',z) = P(y_x|z)"),
    (Rule.ONE, "X -> Y", "P(y|do(x),x') = P(y|do(x))"),
    (Rule.ONE, "X -> Y; Z", "P(y_x,z|y') = P(y_x,z)"),
    (Rule.ONE, "X -> M -> Y", "P(y_x|m,x') = P(y_x|m)"),
    (Rule.ONE, TRANSPORT, "P(y|T) = P(y)"),
    (Rule.TWO, BOW, "P(y|do(x)) = P(y|x)"),
    (Rule.TWO, "X -> Y", "P(y|do(x)) = P(y|x')"),
    (Rule.TWO, "X -> Y", "P(y|do(x)) = P(y)"),
    (Rule.TWO, "X -> Y; Z -> Y", "P(y|do(x,z)) = P(y|do(z'),x)"),
    (Rule.TWO, "X -> Y; X <-> Z; Z <-> Y", "P(y|do(x),z) = P(y|x,z)"),
    (Rule.THREE, BOW, "P(y|do(x)) = P(y)"),
    (Rule.THREE, "Z -> W; Z <-> Y", "P(y|do(z),w) = P(y|w)"),
    (Rule.THREE, BOW, "P(y|do(z),x) = P(y)"),
    (Rule.THREE, BOW, "P(y|do(z,x)) = P(y|do(x'))"),
    (Rule.MARGINALISING, BOW, "sum_x P(y|x) = P(y)"),
    (Rule.MARGINALISING, BOW, "sum_{x,z} P(y,z) = P(y)"),
    (Rule.MARGINALISING, BOW, "sum_z P(y,z|x) = P(y)"),
    (Rule.MARGINALISING, BOW, "sum_z P(y,z,x) = P(y)"),
    (Rule.MARGINALISING, BOW, "sum_y P(y_x,y) = 1"),
    (Rule.MARGINALISING, BOW, "sum_x P(y_x,x) = P(y_x)"),
    (Rule.MARGINALISING, BOW, "sum_x P(x,y|do(x)) = P(y|do(x))"),
    (Rule.MARGINALISING, BOW, "sum_y P(y_x|y) = 1"),
    (Rule.MARGINALISING, BOW, "sum_x P(X_x=x,z) = P(z)"),
    (Rule.MARGINALISING, BOW, "sum_y P(y|x) = 2"),
    (Rule.MARGINALISING, BOW, "sum_z P(z|X=0,X=1) = 1"),
    (Rule.CHAIN, BOW, "P(x,y) = P(x) P(y)"),
    (Rule.CHAIN, BOW, "P(x,y,z) = P(y|x) P(x)"),
    (Rule.CHAIN, BOW, "P(x,y) = P(y|x) P(x) * 2"),
    (Rule.CHAIN, BOW, "P(x,y) = P(y|x) + P(x)"),
    (Rule.CHAIN, BOW, "P(y,z|do(x)) = P(y|z) P(z|do(x))"),
    (Rule.CHAIN, BOW, "P(y,X=0,X=1) = P(y|X=0,X=1) P(X=0,X=1)"),
    (Rule.CONDITIONING, BOW, "P(y|x) = P(y) / P(x)"),
    (Rule.CONDITIONING, BOW, "P(y|x,z) = P(x,y) / P(x)"),
    (Rule.CONDITIONING, BOW, "P(y|x) = P(x,y|z) / P(x)"),
    (Rule.CONDITIONING, BOW, "P(y|X=0,X=1) = P(y,X=0,X=1) / P(X=0,X=1)"),
    (Rule.ALGEBRA, BOW, "sum_x P(y|x) P(x) = P(x) sum_x P(y|x)"),
    (Rule.ALGEBRA, BOW, "(sum_x P(y|x)) (sum_x P(x)) = sum_x P(y|x) P(x)"),
    (Rule.ALGEBRA, BOW, "P(x) sum_x P(y|x) = sum_x P(y|x) P(x)"),
    (Rule.ALGEBRA, BOW, "sum_x P(y) = P(y)"),
    (Rule.ALGEBRA, BOW, "sum_x 1 / P(x) = 1 / (sum_x P(x))"),
    (Rule.ALGEBRA, BOW, "P(x) P(x) = P(x)"),
    (Rule.ALGEBRA, BOW, "P(x) + P(x) = P(x)"),
    (Rule.ALGEBRA, BOW, "P(x) - P(y) = P(x) + P(y)"),
    (Rule.ALGEBRA, BOW, "P(x) / P(y) = P(x) P(y)"),
    (Rule.ALGEBRA, BOW, "P(x) / 2 = 2 P(x)"),
    (Rule.ALGEBRA, BOW, "1 / (P(x) + 2 P(y)) = 1 / (P(x) + P(y))"),
    (Rule.ALGEBRA, BOW, "P(x) / P(x) = 1"),
    (Rule.ALGEBRA, BOW, "P(x) / (P(y) - P(y)) = 0"),
    (Rule.CANCELLING, BOW, "P(x) / P(y) = 1"),
    (Rule.CANCELLING, BOW, "P(x) / P(x) = 2"),
    (Rule.CANCELLING, BOW, "0 / 0 = 1"),
    (Rule.CANCELLING, BOW, "(P(x) - P(y)) / (P(x) - P(y)) = 1"),
    (Rule.CANCELLING, BOW, "P(Y_{X=1}=0,X=1,Y=1) / P(Y_{X=1}=0,X=1,Y=1) = 1"),
    (Rule.CANCELLING, BOW, "P(Y_x=0,X=1,Y=1) / P(Y_x=0,X=1,Y=1) = 1"),
    (Rule.CANCELLING, BOW, "(sum_z P(X=0,X=1,z)) / (sum_z P(X=0,X=1,z)) = 1"),
    (Rule.CANCELLING, BINARY, "P(Y_{X=0}=1,Y_{X=1}=1,Y=0) / P(Y_{X=0}=1,Y_{X=1}=1,Y=0) = 1"),
    (Rule.CANCELLING, BOW, "q1(x) / q1(x) = 1 where q1(x) = P(x) - P(X=1)"),
    (Rule.DEFINITION, BOW, "q1(x') = P(x) where q1(x) = P(x)"),
    (Rule.CONSISTENCY, BOW, "P(y_x) = P(y)"),
    (Rule.CONSISTENCY, BOW, "P(y_x|x') = P(y|x')"),
    (Rule.CONSISTENCY, BOW, "P(y,x) = P(y|x)"),
    (Rule.CONSISTENCY, BOW, "P(Y_x=y,x',y') = 0"),
    (Rule.CONSISTENCY, BOW, "P(x,X=1) = 0"),
    (Rule.CONSISTENCY, BOW, "P(x,X=1) = P(X=1)"),
    (Rule.CONSISTENCY, BOW, "P(Y_x=y|x',y) = 1"),
    (Rule.CONSISTENCY, BOW, "P(y|y) = 2"),
    (Rule.CONSISTENCY, BOW, "P(X=0|X=0,X=1) = 1"),
    (Rule.CONSISTENCY, BOW, "P(y|X=0,X=1) = 0"),
    (Rule.EXCLUSION, BOW, "P(y_x|x) = P(y|x)"),
    (Rule.EXCLUSION, FRONT_DOOR, "P(Y_{x}=y,x') = P(y,x')"),
    (Rule.INDEPENDENCE, BOW, "P(y_x|x') = P(y_x)"),
    (Rule.INDEPENDENCE, "X -> Y", "P(y_x,Y_x'=y') = P(y_x) P(Y_x'=y')"),
    (Rule.INDEPENDENCE, BOW, "P(y_x|z) = P(y)"),
    (Rule.INDEPENDENCE, BOW, "P(y_x|z,w) = P(y_x|z')"),
    (Rule.INDEPENDENCE, BOW, "P(y_x|Z=0,Z=1) = P(y_x)"),
    (Rule.INDEPENDENCE, BOW, "P(y_x|z,Z=1) = P(y_x)"),
    (Rule.INDEPENDENCE, BOW, "P(y_x,z,w) = P(y_x) P(z)"),
    (Rule.INDEPENDENCE, BOW, "P(y_x,z|x) = P(y_x) P(z)"),
    (Rule.INDEPENDENCE, BOW, "P(y_x,z) = P(y_x) P(z|z')"),
    (Rule.INDEPENDENCE, BOW, "P(y_x,z) = P(y_x) P(z) * 2"),
    (Rule.INDEPENDENCE, BOW, "P(y_x,z) = P(y_x) + P(z)"),
]


def step_of(rule, graph, equation, **details):
    graph = dc.Graph.parse(graph)
    sides, _, definitions = equation.partition(" where ")
    left, right = (dc.parse(side + (definitions and f" where {definitions}"), graph) for side in sides.split(" = "))
    return graph, Step(rule, left, right, **details)


def holds(rule, graph, equation, assume=(), **details):
    graph, step = step_of(rule, graph, equation, **details)
    claims = [dc.parse_claim(claim, graph) for claim in assume]
    return check(graph, step._replace(source=claims[0]) if claims else step, claims).holds


@pytest.mark.parametrize(("rule", "graph", "equation"), ACCEPTED)
def test_accepted_in_both_directions_and_true(rule, graph, equation):
    graph, step = step_of(rule, graph, equation)
    assert check(graph, step).holds
    assert check(graph, Step(rule, step.right, step.left)).holds
    assert Units(graph).agree(step.left, step.right)


@pytest.mark.parametrize(("rule", "graph", "equation"), REFUSED)
def test_refused(rule, graph, equation):
    assert not holds(rule, graph, equation)


def test_a_failed_rule_gives_its_open_path_and_another_form_is_told_apart():
    verdict = check(*step_of(Rule.TWO, BOW, "P(y|do(x)) = P(y|x)"))
    assert verdict.shaped and str(verdict.separation.path) == "Y <-> X"
    assert not check(*step_of(Rule.THREE, BOW, "P(y|do(x)) = P(y|x)")).shaped


def test_a_rule_gives_the_separation_that_it_rests_on():
    assert check(*step_of(Rule.ONE, "X -> Z -> Y", "P(y|z,x) = P(y|z)")).separation.claim == "Y ⫫ X | Z in the graph"


def test_a_bound_prime_may_equal_its_symbol():
    assert holds(Rule.CONSISTENCY, BOW, "P(x,x') = 0")
    assert not holds(Rule.CONSISTENCY, BOW, "P(x,x') = 0", context=UNDER_SUM)
    assert not holds(Rule.CONSISTENCY, BOW, "P(x,x') = 0", context=(summed([X], HOLE),))


def test_dividing_by_a_cross_world_event_leaves_a_proviso():
    graph, step = step_of(Rule.CONDITIONING, BOW, "P(z|y_x,x') = P(z,y_x,x') / P(y_x,x')")
    assert Proof(graph, step.left, (step,)).provisos == (dc.parse("P(y_x,x')", graph),)


def test_a_symbol_sums_out_only_its_own_node():
    stray = Sum(frozenset([X]), Term(frozenset([Event("Y", X)])))
    assert not check(dc.Graph.parse(BOW), Step(Rule.MARGINALISING, stray, ONE)).holds


def test_symbols_of_two_nodes_may_be_equal():
    both = Term(frozenset([Event("X", X), Event("X", Symbol("Y"))]))
    assert not check(dc.Graph.parse(BOW), Step(Rule.CONSISTENCY, both, ZERO)).holds


def test_a_transport_node_is_never_an_outcome():
    y, t = Event("Y", Symbol("Y")), Event("T", "1")
    conditional, joint, marginal = Term(frozenset([y]), frozenset([t])), Term(frozenset([y, t])), Term(frozenset([t]))
    assert not check(dc.Graph.parse(TRANSPORT), Step(Rule.CONDITIONING, conditional, joint / marginal)).holds


@pytest.mark.parametrize(
    ("graph", "equation", "values", "context", "expected"),
    [
        (BINARY, "sum_x P(y|x) = P(y|X=0) + P(y|X=1)", ["0", "1"], (), True),
        (BINARY, "sum_x P(y|x) = P(y|x) + P(y|x')", [X, X1], (), True),
        (BINARY, "sum_x P(y|x) = P(y|x) + P(y|x')", [X, X1], UNDER_SUM, False),
        (BINARY, "sum_x P(y|x) = P(y|x) + P(y|X=1)", [X, "1"], (), False),
        (BINARY, "sum_x P(y|x) = P(y|X=0) + P(y|X=0)", ["0", "0"], (), False),
        (BINARY, "sum_x P(y|x) = P(y|X=0) + P(y|X=0)", ["0", "1"], (), False),
        (BINARY, "sum_x P(y|x) = P(y|X=0)", ["0"], (), False),
        (BINARY, "sum_x P(y) = P(y) + P(y)", ["0", "2"], (), False),
        (BINARY, "sum_x P(y) = P(y) + P(y)", [Symbol("Y"), Symbol("Y", 1)], (), False),
        (BINARY, "sum_{x,y} P(y|x) = P(y|X=0) + P(y|X=1)", ["0", "1"], (), False),
        ("X -> Y", "sum_x P(y|x) = P(y|X=0) + P(y|X=1)", ["0", "1"], (), False),
        ("X -> Y", "sum_x P(y|x) = 0", [], (), False),
    ],
)
def test_a_sum_is_written_out_over_its_declared_domain(graph, equation, values, context, expected):
    assert holds(Rule.DOMAIN, graph, equation, values=tuple((X, v) for v in values), context=context) == expected


@pytest.mark.parametrize(
    ("claim", "equation", "expected"),
    [
        ("Y_x ⫫ X | Z", "P(y_x|x',z) = P(y_x|z)", True),
        ("Y_x ⫫ X | Z", "P(x'|y_x,z) = P(x'|z)", True),
        ("Y_x ⫫ <X,W> | Z", "P(y_x|x',z,w) = P(y_x|z,w)", True),
        ("Y_x ⫫ X | Z=1", "P(y_x,x'|Z=1) = P(y_x|Z=1) P(x'|Z=1)", True),
        ("Y_x ⫫ X | Z", "P(y_x|x') = P(y_x)", False),
        ("Y_x ⫫ X | Z=1", "P(y_x|x') = P(y_x)", False),
        ("Y_x ⫫ X | Z", "P(y_x|x',z,w) = P(y_x|z,w)", False),
        ("Y_x ⫫ X | Z", "P(y_x|x',z,w) = P(y_x|z)", False),
        ("Y_x ⫫ X | Z", "P(x',w|y_x,z) = P(x',w|z)", False),
        ("Y_x ⫫ X | Z", "P(x'|y_x,w,z) = P(x'|z)", False),
        ("Y_{X=0} ⫫ X", "P(Y_{X=0}=0,Y_{X=1}=1|X=1) = P(Y_{X=0}=0,Y_{X=1}=1)", False),
        ("monotone(X,Y)", "P(Y_{X=1}=0,Y_{X=0}=1) = 0", True),
        ("monotone(X,Y)", "P(Y_{X=1}=0,X=0,Y=1) = 0", True),
        ("monotone(X,Y)", "P(Y_{X=1}=0|Y_{X=0}=1) = 0", True),
        ("monotone(X,Y)", "P(z|Y_{X=1}=0,Y_{X=0}=1) = 0", False),
        ("monotone(X,Y)", "P(Y_{X=1}=0,Y_{X=0}=1|Z=0,Z=1) = 0", False),
        ("monotone(X,Y)", "P(Y_{X=1}=1,Y_{X=0}=0) = 0", False),
        ("monotone(X,Y)", "P(Y_{X=1}=1,Y_{X=0}=1) = 0", False),
        ("monotone(X,Y)", "P(Y_{X=1}=0,Y_{X=0}=1) = 1", False),
        ("monotone(Z,Y)", "P(Y_{X=1}=0,Y_{X=0}=1) = 0", False),
    ],
)
def test_assumptions(claim, equation, expected):
    assert holds(Rule.ASSUMPTION, BOW, equation, [claim]) == expected


def test_only_a_stated_assumption_can_be_used():
    graph, step = step_of(Rule.ASSUMPTION, BOW, "P(y_x|x') = P(y_x)")
    assert not check(graph, step._replace(source=dc.parse_claim("Y_x ⫫ X", graph))).holds


@pytest.mark.parametrize(("effect", "events"), [("Y", "Y_{X=1}=0,Y_{X=0}=1"), ("M", "X=0,M=1,Y_{X=1}=1,Y_{X=1,M=1}=0")])
def test_what_monotonicity_rules_out_cannot_be_cancelled(effect, events):
    graph, step = step_of(Rule.CANCELLING, 'X -> M -> Y; X -> Y; M [values="0,1"]', f"P({events}) / P({events}) = 1")
    assert check(graph, step).holds
    assert not check(graph, step, [dc.parse_claim(f"monotone(X,{effect})", graph)]).holds


def test_a_chain_has_no_more_free_symbols_than_declared_values():
    graph, first = step_of(Rule.DOMAIN, BINARY, "P(x) + P(x') = sum_x P(x)", values=((X, X), (X, X1)))
    third = Symbol("X", 2)
    second = Step(Rule.DOMAIN, first.right, first.left.substitute({X1: third}), values=((X, X), (X, third)))
    assert Proof(graph, first.left, (first,)).holds and Proof(graph, second.left, (second,)).holds
    assert not Proof(graph, first.left, (first, second)).holds


@pytest.mark.parametrize(("value", "expected"), [("1", True), ("7", False)])
def test_a_lemma_takes_only_declared_values(value, expected):
    graph, proved = step_of(Rule.CANCELLING, BINARY, "P(x) / P(x) = 1")
    step = Step(Rule.LEMMA, proved.left.substitute({X: value}), ONE, source="L", values=((X, value),))
    assert Proof(graph, step.left, (step,), (Lemma("L", proved.left, (proved,)),)).holds == expected


@pytest.mark.parametrize(
    ("equation", "values", "context", "expected"),
    [
        ("P(x,x') = 0", {}, (), True),
        ("P(X=0,X=1) = 0", {X: "0", X1: "1"}, (), True),
        ("P(X=1) = 0", {X: "1", X1: "1"}, (), False),
        ("P(x,x') = 0", {}, UNDER_SUM, False),
        ("P(x,y) = 0", {}, (), False),
        ("P(x,x') = 1", {}, (), False),
    ],
)
def test_a_lemma_keeps_its_distinct_symbols_distinct(equation, values, context, expected):
    graph, proved = step_of(Rule.CONSISTENCY, BOW, "P(x,x') = 0")
    _, step = step_of(Rule.LEMMA, BOW, equation, source="L", values=tuple(values.items()), context=context)
    assert Proof(graph, step.before, (step,), (Lemma("L", proved.left, (proved,)),)).holds == expected
    assert not Proof(graph, step.before, (step,)).holds


def test_a_lemma_takes_values_of_the_right_node_and_never_cites_itself():
    graph, proved = step_of(Rule.EXCLUSION, BOW, "P(X_x=x) = 1")
    values = {X: Symbol("Y")}
    step = Step(Rule.LEMMA, proved.left.substitute(values), ONE, source="L", values=tuple(values.items()))
    assert not Proof(graph, step.left, (step,), (Lemma("L", proved.left, (proved,)),)).holds
    circular = Step(Rule.LEMMA, dc.parse("P(x)", graph), ONE, source="L")
    assert not Proof(graph, circular.left, (circular,), (Lemma("L", circular.left, (circular,)),)).holds


def test_each_step_begins_where_the_last_one_ended():
    graph, step = step_of(Rule.TWO, FRONT_DOOR, "P(z|do(x)) = P(z|x)")
    assert Proof(graph, step.left, (step,)).holds
    assert not Proof(graph, dc.parse("P(y|do(x))", graph), (step,)).holds
    assert not Proof(graph, step.left, (step, step)).holds


@pytest.mark.parametrize(
    ("number", "sets"),
    [
        (4, {"y": "Y", "z": "X"}),
        (1, {"y": "Y", "z": []}),
        (1, {"y": "Y", "z": "Y"}),
        (2, {"y": "Y", "z": "X", "w": "X"}),
    ],
)
def test_a_rule_needs_disjoint_sets(number, sets):
    with pytest.raises(dc.QueryError):
        dc.rule(dc.Graph.parse(BOW), number, **sets)
