"""Remedies, against trying every change."""

import pickle
import random
from itertools import combinations

import pytest
from oracle import Units, random_graph

import docalc as dc
from docalc.solve.remedies import remedies


def smallest(items, works, sizes=None):
    for size in sizes or range(1, len(items) + 1):
        if found := {frozenset(chosen) for chosen in combinations(items, size) if works(set(chosen))}:
            return found
    return set()


def by_trying_everything(graph, query):
    def identified(arrows=graph.directed, arcs=graph.bidirected, latent=graph.latent, given=None):
        changed = dc.Graph(arrows, arcs, nodes=graph.nodes, marks={"latent": latent})
        return dc.identify(changed, query, given=given).status == "identified"

    def measured(chosen):
        parents = [(f"K{k}", end) for k, arc in enumerate(arcs) if arc in chosen for end in arc]
        rest = [tuple(arc) for arc in arcs if arc not in chosen]
        return identified([*graph.directed, *parents], rest, set(graph.latent) - chosen)

    def without(chosen):
        return identified(set(graph.directed) - chosen, [tuple(arc) for arc in arcs if arc not in chosen])

    def experiment(chosen):
        rest = ",".join(node for node in graph.observed if node not in chosen)
        return rest and identified(given=[f"P({','.join(graph.observed)})", f"P({rest}|do({','.join(chosen)}))"])

    arcs = [frozenset(arc) for arc in graph.bidirected]
    return [
        smallest([*graph.latent, *arcs], measured),
        smallest([*graph.directed, *arcs], without, [1]),
        smallest(graph.observed, experiment),
    ]


def changes(options):
    assert options.complete and bool(options.found) != bool(options.note)
    return {
        frozenset([*r.nodes, *((a, b) if mark == "->" else frozenset((a, b)) for a, mark, b in r.edges)])
        for r in options.found
    }


@pytest.mark.parametrize("form", ["P({y}|do({x}))", "P({y}|do({x},{z}))", "P({y}|do({x}),{z})", "ETT({x},{y})"])
def test_exactly_the_smallest_remedies_are_listed(form):
    rng, found = random.Random(form), 0
    while found < 15:
        graph = random_graph(rng, 3, 5 if "ETT" in form else 6, arcs=4, latent=2)
        x, z = rng.sample(graph.observed[:-1], 2)
        result = remedies(graph, query := form.format(x=x, y=graph.observed[-1], z=z), limit=100)
        if result.identification.status != "identified":
            found += 1
            listed = [changes(options) for options in (result.measurements, result.removals, result.experiments)]
            assert listed == by_trying_everything(graph, query), (graph, query)
            for answer in (remedy.identification for remedy in list(result)[:2]):
                assert Units(answer.graph).agree(answer.query, answer.formula, most=1)


def test_a_latent_mediator_is_worth_measuring():
    result = remedies(dc.Graph.parse("X -> M -> Y; X <-> Y; M [latent]; X [exposure]; Y [outcome]"))
    assert [r.identification.method for r in result.measurements.found] == [
        "front-door through {M}",
        "back-door over {U1}",
    ]
    assert str(pickle.loads(pickle.dumps(result))) == str(result)


def test_excluding_the_treatment_leaves_a_surrogate_or_nothing():
    graph = dc.Graph.parse("Z -> X -> Y; Z <-> X; Z <-> Y")
    assert [r.nodes for r in remedies(graph, "P(y|do(x))", exclude="X").experiments.found] == [("Z",)]
    assert "No one experiment would do." in str(remedies(graph, "P(y|do(x))", exclude=["X", "Z"]))


def many_bows(count):
    arrows = [(f"{a}{k}", f"{b}{k}") for k in range(count) for a, b in ("XL", "LY")]
    ks = range(count)
    graph = dc.Graph(arrows, [(f"X{k}", f"Y{k}") for k in ks], marks={"latent": [f"L{k}" for k in ks]})
    return graph, f"P({','.join(f'Y{k}' for k in ks)}|do({','.join(f'X{k}' for k in ks)}))"


def test_a_huge_listing_stops_and_says_so():
    result = remedies(*many_bows(40), limit=3)
    assert [len(r.nodes + r.edges) for r in result.measurements.found] == [40] * 3
    assert not result.measurements.complete
    assert "Stopped at the limit of 3" in str(result)
    assert "No single edge" in str(result)


def test_past_the_budget_a_remedy_is_not_called_smallest():
    (remedy,), complete, note = remedies(*many_bows(40), budget=1).measurements
    assert remedy.identification.status == "identified"
    assert not complete and "a smaller set may do" in note


def test_an_identified_query_needs_none():
    result = remedies(dc.Graph.parse("X -> Y"), "P(y|do(x))")
    assert not list(result) and "needs no remedy" in str(result)
    with pytest.raises(dc.QueryError, match="whole numbers"):
        remedies(dc.Graph.parse("X -> Y"), "P(y|do(x))", limit=1.5)
    with pytest.raises(dc.QueryError, match="1 or more"):
        remedies(dc.Graph.parse("X -> Y"), "P(y|do(x))", limit=0)
