"""Models against enumeration of their noise."""

import random
from fractions import Fraction

import numpy as np
import pytest
from naive import assert_agrees, random_expression, small_graph, units_of

from docalc.data.model import Model, Response


def tiny_model(rng):
    """Few noise states, so that many events are impossible."""
    graph = small_graph(rng, 3, 1)
    domains = {node: "012"[: rng.choice([1, 2, 2, 3])] for node in graph.nodes}
    noise = {name: [p := Fraction(rng.randint(1, 6), 7), 1 - p] for name in ["u", *(f"u{n}" for n in graph.nodes)]}
    mechanisms = {}
    for node in graph.nodes:
        inputs = [*(a for a, b in graph.directed if b == node), f"u{node}", *["u"] * (node in graph.bidirected[0])]
        shape = [len(domains.get(name) or noise[name]) for name in inputs]
        table = np.reshape(rng.choices(range(len(domains[node])), k=np.prod(shape)), shape)
        mechanisms[node] = Response(tuple(inputs), table)
    return Model(graph, domains=domains, noise=noise, mechanisms=mechanisms)


@pytest.mark.parametrize("seed", range(90))
def test_any_expression_equals_enumeration(seed):
    rng = random.Random(seed)
    model = tiny_model(rng)
    expr = random_expression(rng, model.domains, worlds=True, depth=seed % 3)
    assert_agrees(model.values(expr), expr, units_of(model), model.domains, rng)
