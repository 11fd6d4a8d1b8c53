"""Random fusion problems, and slow criteria for them that share no logic with docalc."""

import itertools
from functools import cache
from typing import NamedTuple

import networkx as nx
import numpy as np
from oracle import random_graph

from docalc.graph.graph import Graph


class Roles(NamedTuple):
    y: frozenset
    do: frozenset = frozenset()
    given: frozenset = frozenset()

    def __str__(self):
        right = [f"do({','.join(sorted(self.do))})"] * bool(self.do) + sorted(self.given)
        return f"P({','.join(sorted(self.y))}{'|' * bool(right)}{','.join(right)})"


def some(rng, nodes, *counts):
    return frozenset(rng.sample(sorted(nodes), min(len(nodes), rng.choice(counts))))


def marked_graph(rng, smallest, largest, *, selection=0, transport=0, arcs=3, latent=0):
    plain = random_graph(rng, smallest, largest, arcs, latent)
    marks = {"selection": ["S1", "S2"][:selection], "transport": ["T1", "T2"][:transport], "latent": plain.latent}
    arrows = [(node, s) for s in marks["selection"] for node in sorted(some(rng, plain.nodes, 1, 1, 2))]
    arrows += [(t, node) for t in marks["transport"] for node in sorted(some(rng, plain.nodes, 1, 1, 2))]
    ties = [(s, rng.choice(plain.nodes)) for s in marks["selection"] if rng.random() < 0.2]
    if selection and rng.random() < 0.15 and (plain.nodes[-1], "S1") not in arrows:
        arrows.append(("S1", plain.nodes[-1]))
    return Graph([*plain.directed, *arrows], [*plain.bidirected, *ties], nodes=plain.nodes, marks=marks)


def marked(graph, mark):
    return frozenset(graph.names(graph.marked[mark]))


def random_query(rng, graph):
    y = frozenset(graph.observed[-rng.choice([1, 1, 1, 2]) :])
    do = some(rng, set(graph.observed) - y, 0, 1, 1, 1, 1, 2)
    given = some(rng, set(graph.observed) - y - do, 0, 0, 0, 1, 2)
    return Roles(y, do, given | some(rng, marked(graph, "selection") | marked(graph, "transport"), *[0] * 5, 1))


def random_source(rng, graph, *, whole=False):
    forced = some(rng, graph.observed[:-1], 0, 0, 1, 1, 2)
    rest, population = set(graph.observed) - forced, some(rng, marked(graph, "transport"), 0, 1, 1, 2)
    if whole:
        return Roles(frozenset(rest), forced, population)
    measured = some(rng, rest, *(max(1, len(rest) - missed) for missed in (0, 1, 1, 2, 2, 3)))
    strata = some(rng, rest - measured, 0, 0, 1, 2) | some(rng, marked(graph, "selection"), 0, 1, 1, 2)
    return Roles(measured, forced, strata | population)


def as_dag(graph):
    dag = nx.DiGraph(graph.directed)
    dag.add_nodes_from(graph.nodes)
    dag.add_edges_from((arc, end) for arc in graph.bidirected for end in arc)
    return dag


def separator(graph):
    dag, constants = as_dag(graph), marked(graph, "transport")

    @cache
    def cut(into, out_of):
        return nx.restricted_view(dag, [], [*dag.in_edges(into), *dag.out_edges(out_of)]).copy()

    def holds(y, z, given, into, out_of=frozenset()):
        return nx.is_d_separator(cut(into, out_of), set(y), {z}, set(given | constants) - {z})

    return cut, holds


def derivable(graph, sources, query):
    """Whether the query is in the closure of the sources under the rules, applied node by node."""
    cut, holds = separator(graph)
    known, pending = set(sources), list(sources)

    def successors(y, do, given):
        for node in sorted(set(graph.nodes) - set(graph.latent)):
            z = frozenset([node])
            if node in y:
                yield from [Roles(y - z, do, given), Roles(y - z, do, given | z)] if y != z else []
                continue
            x, w = do - z, given - z
            if node not in do and holds(y, node, x | w, x):
                yield Roles(y, do, given ^ z)
            if node in graph.observed:
                if node in do | given and holds(y, node, x | w, x, z):
                    yield Roles(y, do ^ z, given ^ z)
                leads_to_w = nx.descendants(cut(x, frozenset()), node) & w
                if node not in given and holds(y, node, x | w, x if leads_to_w else x | z):
                    yield Roles(y, do ^ z, given)
        for other in [other for other in known if other.do == do]:
            yield from [Roles(y | other.y, do, given)] if other.given == y | given else []
            yield from [Roles(y | other.y, do, other.given)] if given == other.y | other.given else []

    while pending and query not in known:
        pending += (new := set(successors(*pending.pop())) - known)
        known |= new
    return query in known


def transportable(graph, sources, query):
    """The complete criterion for joints: every c-factor of the query's ancestors must come from some population."""
    (_, holds), switches = separator(graph), marked(graph, "transport")
    y, do, given = query.y, query.do, query.given - switches
    while z := next((z for z in sorted(given) if holds(y, z, do | given, do, frozenset([z]))), None):
        do, given = do | {z}, given - {z}
    dag, arcs, nodes = nx.DiGraph(as_dag(graph).subgraph(graph.nodes)), nx.Graph(graph.bidirected), set(graph.observed)
    arcs.add_nodes_from(nodes)

    def districts(targets, within):
        ancestors = set(targets).union(*(nx.ancestors(dag.subgraph(within), node) for node in targets))
        return list(nx.connected_components(arcs.subgraph(ancestors)))

    def follows(district, hull):
        smaller = next(d for d in districts(district, hull) if district <= d)
        return smaller == district or (smaller != hull and follows(district, smaller))

    def altered(source):
        return source.do.union(*(dag.succ[switch] for switch in (source.given ^ query.given) & switches))

    return all(
        any(not district & altered(source) and follows(district, nodes - source.do) for source in sources)
        for district in districts(y | given, nodes - do)
    )


def distribution(graph, tables, term, noise):
    """The term's table in a model of binary nodes and arcs, with each selection node at 1."""
    axes = {name: place for place, name in enumerate([*graph.nodes, *graph.bidirected])}
    factors = []
    for name, (inputs, table) in tables.items():
        if name in term.do:
            factors += [np.ones(2), [axes[name]]]
        else:
            factors += [table, [axes[item] for item in (*inputs, name)]]
    for switch in marked(graph, "transport"):
        factors += [np.eye(2)[int(switch in term.given)], [axes[switch]]]
    for arc in graph.bidirected:
        factors += [noise, [axes[arc]]]
    for node in term.given & marked(graph, "selection"):
        factors += [np.eye(2)[1], [axes[node]]]
    conditions = sorted((term.do | term.given) & set(graph.observed))
    joint = np.einsum(*factors, [axes[node] for node in (*conditions, *sorted(term.y))], optimize="greedy")
    return joint / joint.sum(axis=tuple(range(len(conditions), joint.ndim)), keepdims=True)


def locally_identifiable(graph, sources, query, seed=0):
    """Whether, at a random binary model, every small change that leaves the sources alone leaves the query alone."""
    rng, switches = np.random.default_rng(seed), marked(graph, "transport")
    inputs = {node: list(as_dag(graph).pred[node]) for node in graph.nodes if node not in switches}
    chances = {node: rng.uniform(0.1, 0.9, [2] * len(causes)).astype(complex) for node, causes in inputs.items()}
    columns = []
    for node, chance in chances.items():
        for cell in itertools.product((0, 1), repeat=chance.ndim):
            chance[cell] += 1e-20j
            tables = {v: (inputs[v], np.stack([1 - p, p], axis=-1)) for v, p in chances.items()}
            terms = (distribution(graph, tables, term, np.array([0.4, 0.6])) for term in (*sources, query))
            columns.append([table.imag.ravel() * 1e20 for table in terms])
            chances[node][cell] -= 1e-20j
    seen = np.array([np.concatenate(column[:-1]) for column in columns])
    both = np.array([np.concatenate(column) for column in columns])
    return np.linalg.matrix_rank(seen, tol=1e-9) == np.linalg.matrix_rank(both, tol=1e-9)
