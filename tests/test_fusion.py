"""Identification from several sources, against brute force and criteria that share no logic with it."""

import pickle
import random
from collections import Counter
from itertools import pairwise
from math import inf

import networkx as nx
import pytest
from fusion_oracle import (
    derivable,
    locally_identifiable,
    marked_graph,
    random_query,
    random_source,
    some,
    transportable,
)
from oracle import Units

import docalc as dc
from docalc.language.sources import provider, read_source, roles
from docalc.solve.identification.effects import Sources
from docalc.solve.identification.search import Unfound, search
from docalc.solve.identification.search.catalogue import Catalogue
from docalc.solve.identification.search.closure import Closure
from docalc.solve.identification.search.goals import Goals
from docalc.solve.identification.search.refutation import AlwaysSelected, NeverTogether
from docalc.solve.identification.witnesses import MissingFactor, Unmeasured, Witness


def identified(graph, query, sources, **options):
    """The result, once its proof and its use of the sources are checked."""
    result = dc.identify(graph, str(query), given=list(map(str, sources)), **options)
    if result.formula is not None:
        assert result.proof.holds
        assert all(provider(graph, result.sources, term) for term in result.formula.terms())
    return result


def posed(graph, query, sources):
    return [read_source(graph, str(source)) for source in sources], roles(graph, dc.parse(str(query), graph))


def searched(graph, query, sources, budget=100_000):
    terms, goal = posed(graph, query, sources)
    return search(graph, terms, *goal, budget)


def partial_problem(seed, smallest, largest):
    rng = random.Random(seed)
    graph = marked_graph(
        rng, smallest, largest, selection=rng.choice([0, 1, 1, 2]), transport=rng.choice([0, 0, 1]), arcs=2, latent=1
    )
    return graph, random_query(rng, graph), [random_source(rng, graph) for _ in range(rng.randint(2, 4))]


def test_formulas_from_partial_sources_have_the_true_value():
    composite = 0
    for seed in range(500):
        graph, query, sources = partial_problem(seed, 3, 5)
        result = identified(graph, query, sources, budget=2_000)
        if result.formula is not None and len(graph.nodes) <= 6:
            assert Units(graph, seed).agree(result.query, result.formula, 2), seed
            composite += len(result.formula.terms()) > 1
    assert composite >= 20


def test_printed_proofs_are_verified():
    for seed in range(80):
        graph, query, sources = partial_problem(seed, 4, 6)
        if (result := identified(graph, query, sources, budget=2_000)).formula is not None:
            report = dc.verify(graph, str(result.proof))
            assert (report.status, tuple(report.claim)) == ("valid", (result.query, result.formula)), seed


def test_the_search_finds_exactly_what_the_rules_derive():
    verdicts = Counter()
    for seed in range(100):
        graph, query, sources = partial_problem(seed, 3, 4)
        wanted = derivable(graph, sources, query)
        assert (identified(graph, query, sources).status == "identified") == wanted, seed
        if not {*query.y, *query.do, *query.given} & set(graph.latent):
            terms, goal = posed(graph, query, sources)
            atoms = [graph.mask(node) for node in graph.nodes if node not in graph.latent]
            assert bool(Closure(Catalogue(graph, terms), goal, atoms).run(10**6, shorter_than=inf)) == wanted, seed
        verdicts[wanted] += 1
    assert min(verdicts.values()) > 20


def test_the_rules_alone_give_true_formulas(monkeypatch):
    monkeypatch.setattr(Goals, "solve", lambda *_: None)
    composite = 0
    for seed in range(500, 900):
        graph, query, sources = partial_problem(seed, 3, 5)
        result = identified(graph, query, sources, budget=2_000)
        if result.formula is not None and len(result.formula.terms()) > 1 and len(graph.nodes) <= 6:
            assert Units(graph, seed).agree(result.query, result.formula, 2), seed
            composite += 1
    assert composite >= 15


def test_joints_from_several_populations_are_decided():
    verdicts = Counter()
    for seed in range(400):
        rng = random.Random(seed)
        graph = marked_graph(rng, 3, 7, transport=rng.choice([0, 1, 2, 2]), arcs=5)
        query, sources = random_query(rng, graph), [random_source(rng, graph, whole=True) for _ in range(3)]
        result = identified(graph, query, sources)
        assert result.status == ("identified" if transportable(graph, sources, query) else "unidentifiable"), seed
        if result.formula is not None and len(graph.observed) <= 4:
            assert Units(graph, seed).agree(result.query, result.formula, 2), seed
        verdicts[result.status] += 1
    assert min(verdicts.values()) > 100


def test_counterfactuals_from_lists_of_experiments_have_the_true_value():
    verdicts = Counter()
    for seed in range(150):
        rng = random.Random(seed)
        graph, whole = marked_graph(rng, 3, 5, arcs=2), seed % 2 == 0
        (y, w), x = rng.sample(graph.observed, 2), rng.choice(graph.observed)
        world = ",".join(f"{node}=1" for node in sorted({w, x} - {y} | some(rng, set(graph.observed) - {y}, 0, 1)))
        sources = [random_source(rng, graph, whole=whole) for _ in range(3)]
        result = identified(graph, f"P({y}_{{{world}}}=1{rng.choice(',|')}{w}=0)", sources)
        assert not (whole and result.status == "undecided"), seed
        assert result.formula is None or Units(graph, seed).agree(result.query, result.formula), seed
        verdicts[result.status] += 1
    assert verdicts["identified"] > 40


def test_a_factor_that_partial_sources_miss_does_not_refute_a_counterfactual():
    graph = dc.Graph.parse("C -> X -> Y; C -> D -> Y")
    result = identified(graph, "P(Y_{X=1}=1|X=0)", ["P(C,X,Y)"])
    assert Units(graph).agree(result.query, dc.parse("sum_c P(Y=1|X=1,c) P(c|X=0)", graph))
    assert result.status != "unidentifiable"


@pytest.mark.parametrize(
    ("graph", "query", "sources", "formula"),
    [
        ("X -> Z -> Y; X <-> Z", "P(y|do(x))", ["P(Z|do(X))", "P(Y|do(Z))"], "sum_z P(y|do(z)) P(z|do(x))"),
        ("X -> Z -> Y; X <-> Y", "P(y|do(x))", ["P(Y|X,Z)", "P(X,Z)"], "sum_z P(z|x) sum_x' P(y|x',z) P(x')"),
        (
            "X -> Y -> S; S [selection]",
            "P(y|do(x))",
            ["P(X,Y|S)", "P(Y)"],
            "(P(x|y,S) P(y)) / (sum_y' P(x|y',S) P(y'))",
        ),
        ("X -> Y; X -> S; S [selection]", "P(y|do(x),S)", ["P(X,Y)"], "P(y|x)"),
        ("X -> Y; T -> Z -> Y; T [transport]", "P(y|do(x),T)", ["P(Y|X,Z)", "P(Z|T)"], "sum_z P(y|x,z) P(z|T)"),
        # The joint alone gives the front-door formula, which has three terms.
        ("X -> Z -> Y; X <-> Y", "P(y|do(x))", ["P(X,Y,Z)", "P(Y|do(Z))"], "sum_z P(y|do(z)) P(z|x)"),
        ("A -> X -> Y; B -> Y; C -> X; C -> Y", "P(y|do(x))", ["P(Y|A,C,X)", "P(A,B,C)"], "sum_c P(y|a,c,x) P(c)"),
    ],
)
def test_short_formulas(graph, query, sources, formula):
    graph = dc.Graph.parse(graph)
    assert identified(graph, query, sources).formula == dc.parse(formula, graph)


@pytest.mark.parametrize(
    ("graph", "sources", "kind"),
    [
        ("X -> Y", ["P(X)"], Unmeasured),
        ("X -> Y", ["P(Y)"], Unmeasured),
        ("X -> Y; X <- W -> Y", ["P(X,Y)"], MissingFactor),
        ("X -> M -> Y; X -> Y", ["P(X,M)", "P(M,Y)"], NeverTogether),
        ("X -> M -> Y; X <-> M; M <-> Y", ["P(M|do(X))", "P(M,Y)"], NeverTogether),
        ("X -> H -> Y; X -> M -> Y", ["P(X,H,M)", "P(M,Y)"], NeverTogether),
        ("X -> Y -> M -> S; S [selection]", ["P(X,M,Y|S)", "P(X)"], AlwaysSelected),
    ],
)
def test_refutations(graph, sources, kind):
    graph = dc.Graph.parse(graph)
    given = tuple(read_source(graph, source) for source in sources)
    witness = Sources(graph, given).plan(dc.parse("P(y|do(x))", graph), is_factor=False)
    assert type(witness) is kind
    assert witness.conclusive
    assert pickle.loads(pickle.dumps(witness)) == witness


def subgraphs_that_may_hide(graph, sources, witness):
    """A model of a subgraph is a model of the graph, so it is enough that one of these leaves the query open."""
    if isinstance(witness, NeverTogether):
        shown = set(witness.causes).union(*(s.y | s.do | s.given for s in sources if witness.outcome in s.y | s.given))
        roots = shown.union(graph.names(graph.marked["selection"])) - {witness.outcome, *witness.through}
        yield graph.mutilate(incoming=sorted(roots), outgoing=witness.outcome)
        return
    skeleton = nx.Graph([*graph.directed, *graph.bidirected])
    for path in nx.all_simple_paths(skeleton, witness.outcome, witness.selection):
        steps = set(map(frozenset, pairwise(path)))
        yield graph.rewired(
            *([e for e in edges if frozenset(e) in steps] for edges in (graph.directed, graph.bidirected))
        )


def test_refuted_queries_can_change_while_the_sources_stay():
    kinds = Counter()
    for seed in range(400):
        graph, query, sources = partial_problem(seed, 3, 4)
        witness = searched(graph, query, sources, budget=0)
        if isinstance(witness, NeverTogether | AlwaysSelected) and kinds[type(witness)] < 12:
            smaller = subgraphs_that_may_hide(graph, sources, witness)
            assert any(not locally_identifiable(subgraph, sources, query) for subgraph in smaller), seed
            kinds[type(witness)] += 1
    assert len(kinds) == 2


def test_undecided_tells_a_spent_budget_from_exhausted_rules():
    problem = dc.Graph.parse("X <- W -> Y; X -> Z -> Y"), "P(y|do(x))", ["P(X,Z)", "P(Y,Z)"]
    short, full = identified(*problem, budget=5), identified(*problem)
    assert (short.status, full.status) == ("undecided", "undecided")
    assert (short.witness.exhausted, full.witness.exhausted) == (False, True)
    assert "budget of 5 terms" in str(short.witness)


def test_a_larger_budget_finds_more():
    problem = dc.Graph.parse("X -> Y -> S; S [selection]"), "P(y|do(x))", ["P(X,Y|S)", "P(Y)"]
    assert isinstance(searched(*problem, budget=3), Unfound)
    assert not isinstance(searched(*problem, budget=300), Witness)


@pytest.mark.parametrize("budget", [-1, inf, "many", None])
def test_a_budget_must_be_a_number(budget):
    with pytest.raises(dc.QueryError, match="The budget is a number of terms"):
        dc.identify(dc.Graph.parse("X -> Y"), "P(y|do(x))", given=["P(X,Y)"], budget=budget)


@pytest.mark.parametrize("link", ["P({1}|do({0}))", "P({1}|{0})", "P({0},{1})"])
def test_a_long_chain_of_studies(link):
    arrows = list(pairwise(f"V{k}" for k in range(61)))
    result = identified(dc.Graph(arrows), "P(V60|do(V0))", [link.format(*arrow) for arrow in arrows])
    assert len(result.formula.terms()) == 60


def test_like_covariates_are_searched_as_one(monkeypatch):
    monkeypatch.setattr(Goals, "solve", lambda *_: None)
    confounders, idle = [f"C{k}" for k in range(30)], [f"I{k}" for k in range(10)]
    arrows = [("X", "Y"), ("Y", "S"), *((node, "X") for node in confounders + idle), *((c, "Y") for c in confounders)]
    graph = dc.Graph(arrows, marks={"selection": "S"})
    result = identified(graph, "P(y|do(x))", [f"P(X,Y,{','.join(confounders + idle)}|S)", "P(Y)"])
    assert {node for term in result.formula.terms() for node, _ in term.assignments()} == {"X", "Y", "S", *confounders}
