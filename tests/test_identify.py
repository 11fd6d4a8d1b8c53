import itertools
import os
import pickle
import random
import subprocess
import sys

import networkx as nx
import pytest
from oracle import Units, random_graph
from test_soundness import COUNT, equations, is_positive

import docalc as dc
from benchmarks import shapes
from docalc import limits
from docalc.language.tree import term

FRONT_DOOR = "X -> Z -> Y; X <-> Y"
NAPKIN = "W -> Z -> X -> Y; W <-> X; W <-> Y"
BOW = "X -> Y; X <-> Y"


def identify(graph, query, **options):
    return dc.identify(dc.Graph.parse(graph), query, **options)


@pytest.mark.parametrize(
    ("graph", "query", "formula", "method"),
    [
        ("X -> Y", "P(y|do(x))", "P(y|x)", "no confounding"),
        ("Y -> X", "P(y|do(x))", "P(y)", "no effect"),
        ("W -> X -> Y; Z -> X; W -> Y; Z -> Y", "P(y|do(x))", "sum_{w,z} P(y|w,x,z) P(w,z)", "back-door over {W, Z}"),
        (FRONT_DOOR, "P(y|do(x))", "sum_z P(z|x) sum_x' P(y|x',z) P(x')", "front-door through {Z}"),
        (FRONT_DOOR, "P(Y=1|do(X=0))", "sum_z P(z|X=0) sum_x P(Y=1|x,z) P(x)", "front-door through {Z}"),
        ("U [latent]; U -> X -> Z -> Y; U -> Y", "P(y|do(x'))", "sum_z P(z|x') sum_x P(y|x,z) P(x)", None),
        (NAPKIN, "P(y|do(x))", "(sum_w P(x,y|w,z) P(w)) / (sum_w P(x|w,z) P(w))", "c-factors"),
        ("A -> Z -> B -> Y; A -> Y; Z <-> Y", "P(y|do(a,b))", "sum_z P(y|a,b,z) P(z|a)", "g-formula"),
        (
            "A -> X -> Z -> Y; A -> Z; X <-> Y; A <-> Y",
            "P(y|do(x),a)",
            "sum_z P(z|a,x) sum_x' P(y|a,x',z) P(x'|a)",
            None,
        ),
        ("U [latent]; U -> X -> Y", "P(y|do(x),u)", "P(y|x)", None),
        ("X; Y", "P(y|x)", "P(y|x)", "the data as given"),
        ("X -> Y", "P(y_x|x')", "P(y|x)", "counterfactual factorisation"),
        ("X -> M -> Y; X -> Y", "P(Y_{X=1,M_{X=0}}=y)", "sum_m P(y|m,X=1) P(m|X=0)", None),
        (BOW, "P(Y_{X=1}=0,X=1,Y=1)", "0", None),
        (BOW, "P(Y_{X=1}=1|X=1,Y=1)", "1", None),
        ("Z -> X -> Y; Z -> Y", "P(y_x|x')", "sum_z P(y|x,z) P(z|x')", None),
        (FRONT_DOOR, "P(y_x|x')", "sum_z P(z|x) P(y|x',z)", None),
        (BOW, "P(x|do(X=1))", "P(x|X=1)", None),
        (BOW, "P(Y_{X=1}=y,X=1,Y=0)", "P(X=1,Y=0) P(y|Y=0)", None),
        ("X -> Y", "ATE(X,Y)", "E[Y|X=1] - E[Y|X=0]", None),
    ],
)
def test_textbook_formulas(graph, query, formula, method):
    result = identify(graph, query)
    assert result.formula == dc.parse(formula, result.graph)
    assert method in (None, result.method)
    assert dc.verify(result.graph, str(result.proof)).status == "valid"


def test_the_front_door_proof_has_a_textbooks_length():
    proof = identify(FRONT_DOOR, "P(y|do(x))").proof
    assert len(str(proof).splitlines()) <= 8 < len(proof.text(full=True).splitlines())
    for text in (proof.text(full=True), proof.latex()):
        assert dc.verify(proof.graph, text).status == "valid"


def test_the_napkin_says_that_its_z_is_arbitrary():
    assert "for any z" in str(identify(NAPKIN, "P(y|do(x))"))


@pytest.mark.parametrize(
    ("graph", "query", "status", "words"),
    [
        (BOW, "P(y|do(x))", "unidentifiable", "{X, Y} and {Y} form a hedge"),
        (BOW, "ATE(X,Y)", "unidentifiable", "hedge"),
        (BOW, "ETT(X,Y)", "unidentifiable", "clash"),
        ("X -> Y", "PNS(X,Y)", "unidentifiable", "Y_{X=0} and Y_{X=1} share noise"),
        ('X [values="0,1"]; ' + BOW, "P(Y_{X=0}=1|X=1)", "unidentifiable", "binary X"),
        ("U [latent]; U -> Y", "P(y|do(u))", "unidentifiable", "no source measures"),
        ("X -> Y", "P(Y_{X=1}=1,Y_{X=0}=0) - P(Y_{X=1}=0,Y_{X=0}=1)", "undecided", "may be"),
        (BOW, "P(Y_{X=1}=1) + P(Y_{X=1}=0)", "undecided", "may be"),
        (BOW, "P(y|do(x)) P(y|do(x))", "unidentifiable", "hedge"),
        ("X -> M -> Y; X <-> M; X <-> Y; X -> Y", "P(y|do(x))", "unidentifiable", "what X does"),
    ],
)
def test_a_failure_has_its_reason(graph, query, status, words):
    result = identify(graph, query)
    assert (result.status, result.formula, result.proof) == (status, None, None)
    assert words in str(result.witness)


@pytest.mark.parametrize(
    "query",
    [
        "P(y|do(x)) - P(y|do(x))",
        "sum_y P(y|do(x))",
        "P(y|do(x)) / P(y|do(x))",
        "P(y|do(x,w)) - P(y|do(x,w'))",
        "P(y|do(x)) P(X=0,X=1)",
        "sum_y P(y,w|do(x))",
    ],
)
def test_unidentifiable_terms_that_cancel_are_not_called_unidentifiable(query):
    assert identify(BOW + "; W", query).status != "unidentifiable"


def test_a_sum_that_cancels_an_unidentifiable_term_is_identified():
    result = identify(BOW + "; W", "sum_y P(y,w|do(x))")
    assert str(result.formula) == "P(w)" and result.proof.holds


def test_dividing_by_zero_is_an_error():
    with pytest.raises(dc.QueryError, match="divides by zero"):
        identify(BOW, "P(Y=1|do(X=1)) / 0")


def test_impossible_evidence_is_an_error():
    with pytest.raises(dc.QueryError, match="impossible"):
        identify("X -> Y", "P(X=0|Y_{X=1}=0,X=1,Y=1)")


def test_marks_stand_for_the_query():
    assert str(identify("X [exposure]; Y [outcome]; X -> Y", None).formula) == "P(y|x)"
    with pytest.raises(dc.QueryError, match="exposure"):
        identify("X -> Y", None)


def has_hedge(graph, y, x):
    """By the definition: a bidirected set with a treatment, all of it upstream of a district of Y's causes."""
    dag, arcs = nx.DiGraph(graph.directed), nx.Graph(graph.bidirected)
    for network in (dag, arcs):
        network.add_nodes_from(graph.nodes)

    def upstream(targets, within):
        return set(targets).union(*(nx.ancestors(dag.subgraph(within), node) for node in targets))

    for inner in nx.connected_components(arcs.subgraph(upstream(y, set(graph.nodes) - set(x)))):
        others = set(graph.nodes) - inner
        for size in range(1, len(others) + 1):
            for outer in map(inner.union, itertools.combinations(others, size)):
                if nx.is_connected(arcs.subgraph(outer)) and upstream(inner, outer) == outer:
                    return True
    return False


def has_adjustment_set(graph, y, x):
    """By brute force over the complete criterion, for sets of treatments."""
    dag = nx.DiGraph([*graph.directed, *((arc, end) for arc in graph.bidirected for end in arc)])
    dag.add_nodes_from(graph.nodes)
    cut = nx.DiGraph(dag)
    cut.remove_edges_from(dag.in_edges(x))
    causal = set().union(*(nx.descendants(cut, node) for node in x)) & {
        y,
        *nx.ancestors(dag.subgraph(set(dag) - set(x)), y),
    }
    allowed = set(graph.nodes) - {y, *x} - causal.union(*(nx.descendants(cut, node) for node in causal))
    dag.remove_edges_from(itertools.product(x, causal))
    subsets = (set(s) for size in range(len(allowed) + 1) for s in itertools.combinations(allowed, size))
    return any(nx.is_d_separator(dag, set(x), {y}, subset) for subset in subsets)


def test_effects_are_identified_exactly_when_there_is_no_hedge_and_briefly():
    for seed in range(300):
        rng = random.Random(seed)
        graph = random_graph(rng, 4, 7, arcs=6)
        y, x = graph.nodes[-1], rng.sample(graph.nodes[:-1], rng.randint(1, 3))
        result = dc.identify(graph, dc.P(y, do=x))
        assert (result.status == "unidentifiable") == has_hedge(graph, [y], x), graph
        if has_adjustment_set(graph, y, x):
            assert len(result.formula.terms()) <= 2, graph


def test_conditional_effects_equal_brute_force():
    for seed in range(150):
        rng = random.Random(seed)
        graph = random_graph(rng, 5, 6, arcs=4, latent=1)
        x, *rest = rng.sample(graph.observed[:-1], len(graph.observed) - 1)
        result = dc.identify(graph, dc.P(graph.observed[-1], do=x, given=rest[: rng.randint(1, 2)]))
        if result.formula:
            assert result.proof.holds and Units(graph, seed).agree(result.query, result.formula, 2), graph


@pytest.mark.parametrize("size", [40, 60])
def test_nested_napkins_equal_brute_force(size):
    graph, query = shapes.nested_napkins(size)
    result = dc.identify(graph, query)
    assert result.proof.holds
    model = dc.Model.random(graph, seed=0)
    at = dict.fromkeys(result.formula.free, "1")
    assert model.probability(result.formula.substitute(at)) == model.probability(result.query.substitute(at))


def test_deep_formulas_share_their_parts():
    result = dc.identify(*shapes.nested_napkins(300))
    assert "where" in str(result.formula) and len(result.formula.terms()) < 30
    assert dc.parse(str(result.formula), result.graph) == result.formula == pickle.loads(pickle.dumps(result.formula))
    for text in (str(result.proof), result.proof.latex()):
        report = dc.verify(result.graph, text)
        assert (report.status, tuple(report.claim)) == ("valid", (result.query, result.formula))


@pytest.mark.parametrize("shape", [shapes.chain, shapes.layered, shapes.one_district])
def test_thousands_of_nodes(shape):
    result = dc.identify(*shape(5000))
    assert len(result.formula.terms()) == 3 and result.proof.holds


def test_a_formula_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(limits, "FORMULA", limits.FORMULA._replace(most=500))
    with pytest.raises(dc.LimitError, match="symbols in the formula"):
        dc.identify(*shapes.two_districts(500))


def test_results_pickle():
    for result in (identify(NAPKIN, "P(y|do(x))"), identify(BOW, "P(y|do(x))")):
        assert str(pickle.loads(pickle.dumps(result))) == str(result)
    assert pickle.loads(pickle.dumps(identify(NAPKIN, "P(y|do(x))").proof)).holds


def test_output_does_not_depend_on_the_hash_seed():
    script = """if True:
        import docalc as dc
        graph = dc.Graph.parse("A -> X -> M -> Y; X -> N -> Y; A -> Y; X -> Y; A <-> X; B -> M; B -> N")
        for query in ["P(y,m|do(x,n),b)", "NDE(X,Y,M)", "P(y_x,m|x',a,n)", "PNS(X,Y)", "P(y_x,m_x',n_x''|b)"]:
            result = dc.identify(graph, query)
            print(result, result.proof)
        print(dc.independent(graph, "<Y_x,Y_x'> ind <X,M_b> | B"))
    """
    environments = (os.environ | {"PYTHONHASHSEED": str(seed), "PYTHONUTF8": "1"} for seed in range(4))
    assert len({subprocess.check_output([sys.executable, "-c", script], env=env) for env in environments}) == 1


def test_counterfactuals_with_symbols_and_nesting_equal_brute_force():
    identified = 0
    for seed in range(COUNT):
        rng = random.Random(seed)
        graph = random_graph(rng, 3, 4, arcs=2, latent=1)
        query, _ = next(equations(rng, graph.observed))
        try:
            result = dc.identify(graph, query := term(query.outcomes, query.given if seed % 2 else (), query.do))
        except dc.QueryError:
            continue
        units = Units(graph, seed)
        if result.formula and (not query.given or is_positive(units, term(query.given, do=query.do))):
            identified += 1
            assert units.agree(query, result.formula), (graph, query)
            assert dc.verify(graph, str(result.proof)).status == "valid", (graph, query)
    assert identified > COUNT / 3


@pytest.mark.parametrize(
    ("graph", "query", "given", "answer"),
    [
        ("X -> U -> Y; X -> Y; U [latent]", "NDE(X,Y,U)", None, "unidentifiable"),
        ("X -> U -> Y; U [latent]", "P(Y_{X=1,U_{X=0}}=y)", None, "P(y|X=0)"),
        ("X -> U -> M -> Y; X -> Y; U [latent]", "P(Y_{X=1,U_{X=0}}=y)", None, "sum_m P(y|m,X=1) P(m|X=0)"),
        ("X -> Y; T -> X; T [transport]", "P(Y_x=y|x',T)", None, "P(y|x)"),
        ("X -> Y; T -> Y; T [transport]", "P(Y_x=y|x',T)", None, "unidentifiable"),
        (
            "Z -> X -> Y; Z -> Y; T -> Z; T [transport]",
            "P(Y_x=y|x',T)",
            ["P(X,Y,Z)", "P(X,Z|T)"],
            "(sum_z P(y|x,z) P(x',z|T)) / P(x'|T)",
        ),
        ("Z -> X -> Y; Z -> Y; Z -> S; S [selection]", "P(Y_x=y|x',S)", None, "unidentifiable"),
        ("Z -> X -> Y; Z -> Y; Z -> S; S [selection]", "P(Y_x=y|x',S)", ["P(X,Y,Z|S)"], "undecided"),
        # The difference is zero, by Verma's constraint.
        (
            f"{BOW}; A -> B -> C -> D; B <-> D",
            "P(y|do(x)) ((sum_b P(d|a,b,c) P(b|a)) - sum_b P(d|a',b,c) P(b|a'))",
            None,
            "undecided",
        ),
    ],
)
def test_counterfactuals_with_marked_nodes_and_vanishing_factors(graph, query, given, answer):
    result = identify(graph, query, given=given)
    if result.formula is None:
        assert result.status == answer
    else:
        assert result.formula == dc.parse(answer, result.graph)
        assert result.proof.holds and Units(result.graph).agree(result.query, result.formula)


def test_counterfactuals_through_latent_nodes_and_in_another_population_equal_brute_force():
    identified = 0
    for seed in range(COUNT):
        rng = random.Random(seed)
        base = random_graph(rng, 4, 4, arcs=1)
        first, hidden, third, last = base.nodes
        marks = {"latent": hidden, "transport": "T"}
        graph = dc.Graph(
            [*base.directed, ("T", rng.choice(base.nodes))], base.bidirected, marks=marks, nodes=base.nodes
        )
        nested = dc.potential(last, {first: 1}, dc.potential(rng.choice([hidden, third]), {first: 0}))
        query = dc.P(nested, given=[{"T": 1}] * (seed % 2) + [third] * (seed % 3 == 0))
        result = dc.identify(graph, query, given=[dc.P(first, third, last), dc.P(first, third, last, given={"T": 1})])
        if result.formula:
            identified += 1
            assert result.proof.holds and Units(graph, seed).agree(query, result.formula), (graph, query)
    assert identified > COUNT / 4
