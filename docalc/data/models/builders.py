"""Models made at random, from Python functions and from probability tables."""

from __future__ import annotations

import inspect
import random
from collections.abc import Callable, Iterable, Mapping
from fractions import Fraction
from itertools import combinations, pairwise, product
from math import prod
from typing import Any, Final

import numpy as np

from docalc import limits
from docalc.data.counts import Array
from docalc.data.model import Model, domains_of, label_of
from docalc.data.models.mechanisms import Chances, Response
from docalc.errors import DataError, listing, suggestion
from docalc.graph.graph import Graph
from docalc.graph.variables import reading_order

_EVERY_FUNCTION: Final = 27
"""A node with no more possible response functions than this has them all."""
_TRIES: Final = 12
_MOST_LEVELS: Final = 256


def random_model(graph: Graph, seed: int, levels: int | Mapping[str, int]) -> Model:
    """Each arc has a noise, and each node one whose state picks its response function."""
    rng = random.Random(seed)
    counts = (
        dict.fromkeys(graph.names(graph.measured | graph.marked["latent"]), levels)
        if not isinstance(levels, Mapping)
        else {graph.node(node): count for node, count in levels.items()}
    )
    for node, count in counts.items():
        if count not in range(2, _MOST_LEVELS + 1):
            raise DataError(f"In a random model, {node} needs from 2 to {_MOST_LEVELS} levels; got {count!r}.")
    domains = domains_of(graph, {n: graph.domains.get(n) or range(counts.get(n, 2)) for n in graph.nodes})
    sizes = {node: len(labels) for node, labels in domains.items()}
    inputs = {node: list(graph.names(parents)) for node, parents in zip(graph.order, graph.parents, strict=True)}
    noise = {}

    def unused(name: str) -> str:
        while name in sizes:
            name += "*"
        return name

    for a, b in graph.bidirected:
        name = unused(f"U[{a},{b}]")
        sizes[name] = min(sizes[a], sizes[b])
        noise[name] = _fractions(_shares(rng, sizes[name]))
        inputs[a].append(name)
        inputs[b].append(name)
    mechanisms = {}
    for node in graph.names(graph.all & ~graph.marked["transport"]):
        shape = [sizes[name] for name in inputs[node]]
        table, shares = _responses(rng, prod(shape), sizes[node])
        name = unused(f"U[{node}]")
        sizes[name], noise[name] = len(shares), _fractions(shares)
        mechanisms[node] = Response((*inputs[node], name), table.reshape(*shape, -1))
    return Model(graph, domains=domains, noise=noise, mechanisms=mechanisms)


def _shares(rng: random.Random, count: int) -> list[int]:
    """Positive hundredths, or finer parts when there are many."""
    whole = 10 ** max(2, len(str(6 * count)))
    return [b - a for a, b in pairwise([0, *sorted(rng.sample(range(1, whole), count - 1)), whole])]


def _fractions(shares: list[int]) -> list[Fraction]:
    whole = sum(shares)
    return [Fraction(share, whole) for share in shares]


def _responses(rng: random.Random, cases: int, size: int) -> tuple[Array, list[int]]:
    """A response to each case in each state of a noise, and the states' shares.

    The constant functions are always there, which makes every value possible in every case. Of a few tries, the one
    is kept in which most chances differ, since equal ones are independences that the graph does not imply.
    """
    complete = cases <= _EVERY_FUNCTION and size**cases <= max(size, _EVERY_FUNCTION)
    states = size**cases if complete else max(16, 3 * size)
    limits.CELLS.check(cases * states * size, "A random model needs fewer parents, arcs or levels at each node.")
    tries = []
    for _ in range(_TRIES if cases <= 32 else 1):
        if complete:
            table = np.array(list(product(range(size), repeat=cases))).T
        else:
            table = np.frombuffer(rng.randbytes(2 * cases * states), "<u2").reshape(cases, states) % size
            table[:, :size] = range(size)
        shares = _shares(rng, states)
        variety = len(np.unique(np.array([(table == value) @ shares for value in range(size)])))
        tries.append((variety, table, shares))
        if variety == cases * size:
            break
    return max(tries, key=lambda attempt: attempt[0])[1:]


def from_functions(
    functions: Mapping[str, Callable[..., object]],
    noise: Mapping[str, Mapping[Any, Any]],
    domains: Mapping[str, Iterable[object]],
) -> Model:
    inputs = {node: _parameters(node, function, [*functions, *noise]) for node, function in functions.items()}
    arrows = [(name, node) for node in functions for name in inputs[node] if name in functions]
    arcs = [pair for name in noise for pair in combinations([n for n in functions if name in inputs[n]], 2)]
    graph = Graph(arrows, arcs, nodes=functions)
    values = {name: list(_mapping(name, chances)) for name, chances in noise.items()}
    declared = {graph.node(node): list(domain) for node, domain in domains.items()}
    mechanisms = {}
    for node in graph.order:
        shape = [len(values[name]) for name in inputs[node]]
        limits.CELLS.check(prod(shape))
        cases = product(*(values[name] for name in inputs[node]))
        results = [functions[node](**dict(zip(inputs[node], case, strict=True))) for case in cases]
        returned = {label_of(result): result for result in results}
        values[node] = declared.get(node) or [returned[label] for label in sorted(returned, key=reading_order)]
        position = {label_of(value): k for k, value in enumerate(values[node])}
        if strays := [label for label in returned if label not in position]:
            raise DataError(f"The function of {node} returns {strays[0]}, but its values are {listing(position)}.")
        mechanisms[node] = Response(inputs[node], np.reshape([position[label_of(r)] for r in results], shape))
    chances = {name: list(noise[name].values()) for name in noise}
    return Model(graph, domains={node: values[node] for node in functions}, noise=chances, mechanisms=mechanisms)


def _parameters(node: str, function: Callable[..., object], known: list[str]) -> tuple[str, ...]:
    parameters = inspect.signature(function).parameters
    for name, parameter in parameters.items():
        if name not in known and parameter.default is parameter.empty:
            raise DataError(
                f"The function of {node} reads {name}, which is no node or noise. {suggestion(name, known)}"
            )
    return tuple(name for name in parameters if name in known)


def _mapping(name: str, chances: object) -> Mapping[Any, Any]:
    if not isinstance(chances, Mapping) or not chances:
        raise DataError(f"The chances of {name} must map each value to a number, as {{0: 0.3, 1: 0.7}} does.")
    return chances


def from_tables(graph: Graph, tables: Mapping[str, Mapping[Any, Any]]) -> Model:
    for a, b in graph.bidirected:
        raise DataError(f"Probability tables cannot describe {a} <-> {b}. Draw a [latent] parent, with its own table.")
    rank = {node: k for k, node in enumerate(graph.nodes)}
    rows, parents, domains = {}, {}, {}
    for name, table in tables.items():
        node = graph.node(name)
        parents[node] = tuple(sorted(graph.names(graph.parents[graph.index[node]]), key=rank.__getitem__))
        cases = _mapping(node, table) if parents[node] else {(): table}
        rows[node] = {
            tuple(map(label_of, case if isinstance(case, tuple) else [case])): {
                label_of(value): chance for value, chance in _mapping(node, chances).items()
            }
            for case, chances in cases.items()
        }
        domains[node] = graph.domains.get(node) or tuple({value: None for row in rows[node].values() for value in row})
    if missing := [node for node in graph.names(graph.all & ~graph.marked["transport"]) if node not in rows]:
        raise DataError(f"There is no probability table for {listing(missing)}.")
    labels = domains_of(graph, domains)
    mechanisms = {node: _chances(node, parents[node], rows[node], labels) for node in rows}
    return Model(graph, domains=labels, noise={}, mechanisms=mechanisms)


def _chances(
    node: str,
    parents: tuple[str, ...],
    rows: Mapping[tuple[str, ...], Mapping[str, Any]],
    domains: Mapping[str, tuple[str, ...]],
) -> Chances:
    """The table that has one row, from values to chances, for each case of the parents' values."""
    shape = [len(domains[name]) for name in (*parents, node)]
    limits.CELLS.check(prod(shape))
    for case, row in rows.items():
        if len(case) != len(parents):
            raise DataError(
                f"The row ({', '.join(case)}) of {node} needs one value for each of ({', '.join(parents)})."
            )
        for name, label in [*zip(parents, case, strict=True), *((node, value) for value in row)]:
            if label not in domains[name]:
                raise DataError(
                    f"In the table of {node}, {name} has no value {label}. {suggestion(label, domains[name])}"
                )
    table = []
    for case in product(*(domains[parent] for parent in parents)):
        if (found := rows.get(case)) is None:
            at = ", ".join(map("=".join, zip(parents, case, strict=True)))
            raise DataError(f"The table of {node} has no row{at and ' for ' + at}.")
        table.append([found.get(value, 0) for value in domains[node]])
    return Chances(parents, np.array(table, object).reshape(shape))
