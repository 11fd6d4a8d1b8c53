"""The strategies shrink to the smallest cases, and the trials find what is false and only that."""

import pickle
import subprocess
import sys
from fractions import Fraction

import pytest
from hypothesis import Phase, find, settings
from naive import naive, units_of

import docalc as dc
from docalc import strategies as ds

GRAPH = dc.Graph.parse('A -> B -> C; A <-> C; B [values="u,v,w"]')


def least(strategy, condition=lambda _: True):
    return find(
        strategy, condition, settings=settings(derandomize=True, database=None, phases=(Phase.generate, Phase.shrink))
    )


def test_the_least_examples():
    assert str(least(ds.graphs())) == "A; B"
    assert str(least(ds.graphs(), lambda graph: graph.bidirected)) == "A <-> B"
    assert len(least(ds.graphs(max_latent=2), lambda graph: graph.latent).observed) == 2
    assert str(least(ds.graphs(nodes=["T", "A"], min_nodes=3))) == "A; T; B"
    assert str(least(ds.queries(GRAPH))) == "P(c|do(a))"
    assert least(ds.rule_instances(GRAPH)) == (("C",), ("A",), (), ())
    assert str(least(ds.counterfactual_queries(GRAPH), lambda term: term.do)) == "P(C=0|do(A=0))"
    assert str(least(ds.independence_claims(GRAPH))) == "C ⫫ A"
    assert set(least(ds.models(GRAPH)).probability("P(a,b,c)").values()) == {Fraction(1, 12)}


def confirmed(refutation):
    model = refutation.model
    values = tuple(naive(side, units_of(model), model.domains, {}) for side in refutation.sides)
    assert values == refutation.values and values[0] != values[1]
    assert str(pickle.loads(pickle.dumps(refutation))) == str(refutation)
    return str(refutation.graph)


@pytest.mark.parametrize("seed", range(3))
def test_rule_3_needs_z_of_w(seed):
    def careless(graph, sets):
        return dc.rule(graph.mutilate(incoming=sets.z), 1, **sets._asdict())

    assert confirmed(ds.refute_rule(careless, 3, seed=seed)) in ("A -> B; B -> C", "B -> C; A <-> B")


def test_an_equation_of_ones_own():
    def equation(sets):
        return sets.term(do=sets.z), str(sets.term(given=sets.z))

    assert confirmed(ds.refute_rule(lambda graph, sets: not graph.bidirected, equation)) == "A -> B"


def test_a_criterion_that_forgets_colliders():
    def marginally(graph, claim):
        return dc.rule(graph, 1, y=[v.node for v in claim.left], z=[v.node for v in claim.right])

    assert confirmed(ds.refute_independence(marginally, counterfactual=False, max_arcs=0)) == "A -> C; B -> C"


def test_the_two_worlds_of_one_claim_may_agree():
    refutation = ds.refute_independence(lambda *_: True, claim="Y_t ⫫ Y_t'", nodes=["T", "Y"])
    assert confirmed(refutation) in ("T; Y", "Y; T")


def test_adjusting_for_parents_fails_under_confounding():
    def for_parents(graph, query):
        (x, *others), ys = [node for node, _ in query.do], [event.node for event in query.outcomes]
        parents = [tail for tail, head in graph.directed if head == x]
        if others or parents:
            return None
        return f"P({','.join(ys)}|{x})"

    assert confirmed(ds.refute_identification(for_parents, conditional=False)) == "A <-> B"


def test_what_is_true_is_not_refuted():
    results = [
        ds.refute_rule(lambda graph, sets: dc.rule(graph, 2, **sets._asdict()), 2, max_nodes=3, examples=20),
        ds.refute_independence(dc.independent, max_nodes=3, examples=10),
        ds.refute_identification(lambda *q: dc.identify(*q).formula, counterfactual=True, max_nodes=3, examples=5),
    ]
    assert all(not result and result.instances > 50 for result in results)
    assert "Nothing was tested" in str(ds.refute_rule(lambda *_: False, 1, max_nodes=2))


def test_bad_arguments_are_refused():
    for call in (
        lambda: ds.graphs(min_nodes=4, max_nodes=3),
        lambda: ds.graphs(max_nodes=1000),
        lambda: ds.queries(dc.Graph(nodes="A")),
        lambda: ds.models(GRAPH, levels=1),
        lambda: ds.refute_rule(lambda *_: True, 4),
        lambda: ds.refute_rule(lambda *_: True, 1, max_nodes=1),
        lambda: ds.refute_independence(dc.independent, claim="Y ⫫ X"),
    ):
        with pytest.raises(dc.DocalcError):
            call()


def test_without_hypothesis_it_says_how_to_install_it():
    code = "import sys; sys.modules['hypothesis'] = None; import docalc.strategies"
    assert (
        'pip install ".[strategies]"'
        in subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr
    )
