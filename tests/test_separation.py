import itertools
import random

import networkx as nx
import pytest

from docalc.graph.graph import Graph
from docalc.graph.separation import Separation, nearest_separator, separated


def random_graph(rng, most=8):
    nodes = rng.sample("ABCDFGHMWXYZ", rng.randint(3, most))
    pairs = list(itertools.combinations(nodes, 2))
    return Graph([p for p in pairs if rng.random() < 0.35], [p for p in pairs if rng.random() < 0.15], nodes=nodes)


def with_hidden_parents(graph, cut_in=(), cut_out=()):
    dag = nx.DiGraph(graph.directed)
    dag.add_nodes_from(graph.nodes)
    dag.add_edges_from((pair, end) for pair in graph.bidirected for end in pair)
    dag.remove_edges_from([*dag.in_edges(list(cut_in)), *dag.out_edges(list(cut_out))])
    return dag


def problems(count):
    for seed in range(count):
        rng = random.Random(seed)
        graph = random_graph(rng)
        a, b, *rest = rng.sample(graph.nodes, len(graph.nodes))
        cuts = [rng.sample(graph.nodes, rng.randint(0, 2)) for _ in range(2)]
        yield graph, a, b, [node for node in rest if rng.random() < 0.4], cuts


def test_verdicts_match_networkx_and_paths_are_open():
    for graph, a, b, given, cuts in problems(1500):
        dag = with_hidden_parents(graph, *cuts)
        separation = Separation(graph, *map(graph.mask, (a, b, given, *cuts)))
        assert separation.holds == nx.is_d_separator(dag, {a}, {b}, set(given))
        if separation.holds:
            assert separation.path is None
            continue
        nodes, edges = separation.path.nodes, separation.path.edges
        assert (nodes[0], nodes[-1], len(set(nodes))) == (a, b, len(nodes))
        cut = separation.graph
        for u, edge, v in zip(nodes, edges, nodes[1:], strict=False):
            drawn = {"->": cut.directed, "<-": [e[::-1] for e in cut.directed]}
            assert (u, v) in drawn.get(edge, [*cut.bidirected, *(e[::-1] for e in cut.bidirected)])
        for before, node, after in zip(edges, nodes[1:], edges[1:], strict=False):
            if before.endswith(">") and after.startswith("<"):
                assert {node, *nx.descendants(dag, node)} & set(given)
            else:
                assert node not in given


def test_nearest_separator_is_minimal_and_found_whenever_one_exists():
    for graph, a, b, forced, cuts in problems(600):
        dag = with_hidden_parents(graph, *cuts)
        allowed = [node for node in graph.nodes[1:] if node not in (a, b, *forced)]
        subsets = (set(s) for size in range(len(allowed) + 1) for s in itertools.combinations(allowed, size))
        valid = [s for s in subsets if nx.is_d_separator(dag, {a}, {b}, s | set(forced))]
        cut_in, cut_out = map(graph.mask, cuts)
        found = nearest_separator(graph, *map(graph.mask, (a, b, allowed, forced)), cut_in=cut_in, cut_out=cut_out)
        if found is None:
            assert not valid
        else:
            chosen = set(graph.names(found))
            assert chosen in valid and not any(other < chosen for other in valid)


def test_projection_keeps_every_separation():
    for graph, a, b, given, (hidden, _) in problems(600):
        projected = graph.project([node for node in hidden if node not in (a, b, *given)])
        expected = nx.is_d_separator(with_hidden_parents(graph), {a}, {b}, set(given))
        assert separated(projected, *map(projected.mask, (a, b, given))) == expected


def test_a_chain_of_latents_projects_to_arrows_and_one_arc():
    graph = Graph([("A", "U"), ("U", "V"), ("V", "B"), ("V", "C")], marks={"latent": ["U", "V"]})
    assert graph.project() == Graph([("A", "B"), ("A", "C")], [("B", "C")])


@pytest.mark.parametrize("layers", [30, 2000])
def test_layered_graphs_stay_linear(layers):
    graph = Graph([(f"{a}{k}", f"{b}{k + 1}") for k in range(layers) for a in "AB" for b in "AB"], nodes=["alone"])
    assert separated(graph, graph.mask(f"A{layers}"), graph.mask("alone"), 0)
    assert len(Separation(graph, graph.mask("A0"), graph.mask(f"B{layers}"), 0).path.nodes) == layers + 1
