"""Models to try an equation on, and what evaluating it on them costs."""

from __future__ import annotations

import random
from collections.abc import Container, Iterable, Iterator, Sequence
from fractions import Fraction
from functools import partial
from itertools import pairwise
from math import prod

import numpy as np

from docalc.calculus.counterfactual import rank
from docalc.data.model import Chances, Model, Response
from docalc.graph.graph import Graph
from docalc.graph.masks import Mask, members
from docalc.language.claims import Monotone
from docalc.language.tree import Expr, Product, Term, definitions_in

_CELLS_PER_UNIT = 50
_MANY_RESPONSES = 32


def plain_model(graph: Graph, rng: random.Random, crosses_worlds: bool, to_tune: Container[str] = ()) -> Model:
    """Chances in tenths where they fit: probability tables, or a few response functions if worlds are crossed.

    A node `to_tune` has many response functions to choose from. The constant ones always come first.
    """

    def chances(size: int) -> list[Fraction]:
        whole = 10 if size < 7 else 10 * size
        return [Fraction(b - a, whole) for a, b in pairwise([0, *sorted(rng.sample(range(1, whole), size - 1)), whole])]

    def unused(name: str) -> str:
        return unused(name + "*") if name in graph.index else name

    arcs = {unused(f"U[{a},{b}]"): (a, b) for a, b in graph.bidirected}
    # A hidden cause with two values leaves little room for a coincidence.
    noise = {name: chances(3) if to_tune and rng.random() < 0.5 else [Fraction(1, 2)] * 2 for name in arcs}
    mechanisms: dict[str, Response | Chances] = {}
    for node in graph.names(graph.all & ~graph.marked["transport"]):
        inputs = (*graph.names(graph.parents[graph.index[node]]), *(name for name in arcs if node in arcs[name]))
        shape, size = [len(noise.get(name) or graph.domains[name]) for name in inputs], len(graph.domains[node])
        if (crosses_worlds and inputs) or node in to_tune:
            others = _MANY_RESPONSES if node in to_tune else 2
            rows = [[*range(size), *rng.choices(range(size), k=others)] for _ in range(prod(shape))]
            noise[own := unused(f"U[{node}]")] = chances(size + others)
            mechanisms[node] = Response((*inputs, own), np.reshape(rows, (*shape, -1)))
        else:
            table = np.array([chances(size) for _ in range(prod(shape))], object)
            mechanisms[node] = Chances(inputs, table.reshape(*shape, size))
    return Model(graph, domains=graph.domains, noise=noise, mechanisms=mechanisms)


def made_monotone(model: Model, claims: Sequence[Monotone], ordering: Graph) -> Model:
    """The model with every mechanism between a cause and its effect sorted, so that it rises with its inputs.

    `ordering` is the graph whose declared values the claims refer to.
    """
    graph, domains, mechanisms = model.graph, dict(model.domains), dict(model.mechanisms)
    for claim in claims:
        for node in (claim.cause, claim.effect):
            domains[node] = tuple(sorted(domains[node], key=partial(rank, ordering, node)))
        between = graph.names(graph.descendants(graph.mask(claim.cause)) & graph.ancestors(graph.mask(claim.effect)))
        for node in between[1:]:
            inputs, table = mechanisms[node]
            for axis in (axis for axis, name in enumerate(inputs) if name in between):
                table = np.sort(table, axis)
            mechanisms[node] = Response(inputs, table)
    return Model(graph, domains=domains, noise=model.noise, mechanisms=mechanisms) if claims else model


def nodes_of(*sides: Expr) -> list[Expr]:
    """Every node of the expressions and of their definitions."""
    return [node for body in (*sides, *(d.body for d in definitions_in(sides))) for node in body.walk()]


def cost(graph: Graph, *sides: Expr) -> int:
    """The work of evaluating the expressions, from the tables that each node needs and that elimination builds."""
    nodes, size = nodes_of(*sides), max(map(len, graph.domains.values()), default=2)
    terms = [node for node in nodes if isinstance(node, Term)]
    worlds = max((len({event.world for event in t.outcomes | t.given}) for t in terms), default=1)
    families = [1 << k | parents | graph.siblings[k] for k, parents in enumerate(graph.parents)]
    cliques = {graph.mask(symbol.node for symbol in node.free) for node in nodes if not node.children}
    inner = sum(size**width for width in _widths([*families, *cliques], len(families))) * worlds**2
    fractions = 16 * sum(size ** len(node.free) for node in nodes if not isinstance(node, Product))
    tables = 16 * sum(size ** family.bit_count() for family in families)
    return (len(terms) + 8) * (4 + len(families) * worlds) + (
        len(terms) * inner + fractions + tables
    ) // _CELLS_PER_UNIT


def _widths(cliques: Iterable[Mask], size: int) -> Iterator[int]:
    """How many nodes each step of an elimination joins, taking nodes with few neighbours first."""
    near = [1 << position for position in range(size)]
    for clique in cliques:
        for position in members(clique):
            near[position] |= clique
    left = sorted(range(size), key=lambda position: near[position].bit_count())
    while left:
        left.remove(position := min(left[:32], key=lambda position: near[position].bit_count()))
        yield near[position].bit_count()
        for other in members(joined := near[position]):
            near[other] = (near[other] | joined) & ~(1 << position)
