"""Models in which an assumed independence holds although their graph does not imply it.

Take A ⫫ B | C, where A has a node that is no cause of B or C. Then P(a,b,c) P(c) - P(a,c) P(b,c) is linear in the
chances of that node's own noise, so chances that make it vanish solve a small linear system.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from itertools import product as choices
from math import lcm

import numpy as np

from docalc.data.model import Chances, Model, Response
from docalc.graph.graph import Graph
from docalc.graph.variables import Event, Symbol, Value, Variable, reading_order
from docalc.language.claims import Independence
from docalc.language.tree import ONE, Expr, term
from docalc.solve.rewrite.bench import Budget

_KEPT = 3
"""So many random responses keep a positive chance, so that the node still depends on its inputs."""


def tuning_nodes(graph: Graph, claim: Independence) -> list[tuple[str | None, Independence]]:
    """The node whose noise can make the claim hold, and likewise for what the claim says of the other nodes.

    The list ends with None if some part has no such node. The graph must imply that part.
    """
    found: list[tuple[str | None, Independence]] = []
    conditions = graph.mask([item.node for part in (claim.given, claim.stated) for item in part])
    while claim.left and claim.right:
        left, right = (graph.mask(variable.node for variable in side) for side in (claim.left, claim.right))
        last = graph.mask(node := graph.names(left | right)[-1])
        if (
            last & (left & right | graph.ancestors(conditions))
            or (left | right | conditions) & graph.marked["transport"]
        ):
            return [*found, (None, claim)]
        claim = claim if last & left else replace(claim, left=claim.right, right=claim.left)
        found.append((node, claim))
        claim = replace(claim, left=frozenset(variable for variable in claim.left if variable.node != node))
    return found


def tuned(model: Model, node: str, claims: Sequence[Independence], budget: Budget) -> Model | None:
    """The model with other chances for the node's own noise, whose first states are the constant responses.

    Half of the weight stays with those, which keeps the model positive. States that are not needed are dropped.
    """
    graph, ((*inputs, own), table) = model.graph, model.mechanisms[node]
    states, size = len(model.noise[own]), len(model.domains[node])
    # With the noise as a node, one evaluation gives the gaps in all of its states.
    opened = Model(
        Graph(
            [*graph.directed, (own, node)],
            graph.bidirected,
            nodes=[*graph.nodes, own],
            marks={mark: graph.names(on) for mark, on in graph.marked.items()},
        ),
        domains={**model.domains, own: range(states)},
        noise={name: chances for name, chances in model.noise.items() if name != own},
        mechanisms={**model.mechanisms, own: Chances((), [Fraction(1, states)] * states)},
    )
    rows: dict[object, list[Fraction]] = {}
    for gap in (gap for claim in claims for gap in _gaps(model, claim, budget, {Event(own, Symbol(own))})):
        values = opened.values(gap)
        place = values.symbols.index(Symbol(own))
        budget.spend(len(values) // 4)
        for key, value in values.items():
            rows.setdefault((gap, key[:place], key[place + 1 :]), [Fraction(0)] * states)[int(key[place])] = value
    if (weights := _cancelling([row[size:] for row in rows.values()], budget)) is None:
        return None
    used = [state for state, weight in enumerate(weights) if weight]
    chances = [Fraction(1, 2 * size)] * size + [Fraction(weights[state], 2 * sum(weights)) for state in used]
    response = Response((*inputs, own), table[..., [*range(size), *(size + state for state in used)]])
    noise, mechanisms = {**model.noise, own: chances}, {**model.mechanisms, node: response}
    return Model(graph, domains=model.domains, noise=noise, mechanisms=mechanisms)


def holds(model: Model, claim: Independence, budget: Budget) -> bool:
    return not any(any(model.values(gap).values()) for gap in _gaps(model, claim, budget, set()))


def _gaps(model: Model, claim: Independence, budget: Budget, beside: set[Event]) -> Iterator[Expr]:
    """P(a,b,c) P(c) - P(a,c) P(b,c), with the events `beside` a, for each instance of the claim.

    Free symbols of a node would have to differ, so only its first variable has one, and the others take each value.
    """
    symbols = sorted(claim.free)
    for labels in choices(*(model.domains[symbol.node] for symbol in symbols)):
        if len({(symbol.node, label) for symbol, label in zip(symbols, labels, strict=True)}) < len(symbols):
            continue
        instance = claim.substitute(dict(zip(symbols, labels, strict=True)))
        variables = sorted(instance.left | instance.right | instance.given, key=reading_order)
        firsts = {variable.node: variable for variable in variables}.values()
        options: list[Sequence[Value]] = [[Symbol(v.node)] if v in firsts else model.domains[v.node] for v in variables]
        for values in choices(*options):
            budget.spend(16 * len(model.graph.nodes))
            events = {v: Event(v.node, value, v.world) for v, value in zip(variables, values, strict=True)}
            a, b, c = (_at(events, part) for part in (instance.left, instance.right, instance.given))
            a, c = a | beside, c | instance.stated
            yield term(a | b | c) * (term(c) if c else ONE) - term(a | c) * term(b | c)


def _at(events: dict[Variable, Event], variables: Iterable[Variable]) -> set[Event]:
    return {events[variable] for variable in variables}


def _cancelling(rows: Sequence[Sequence[Fraction]], budget: Budget) -> list[int] | None:
    """Whole weights, none negative and the first few positive, under which each row adds up to 0.

    It is the dual simplex method with Bland's rule and no objective, in integers so as to be exact.
    """
    if not rows:
        return None
    scaled = [[int(cell * scale) for cell in row] for row in rows for scale in [lcm(*(c.denominator for c in row))]]
    tableau = np.array([[*row, -sum(row[:_KEPT])] for row in scaled], object)
    basis: dict[int, int] = {}

    def pivot(row: int, column: int) -> None:
        budget.spend(tableau.size // 32)
        chosen = tableau[row] * (1 if tableau[row, column] > 0 else -1)
        tableau[:] = tableau * chosen[column] - np.outer(tableau[:, column], chosen)
        tableau[row], basis[row] = chosen, column
        tableau[:] //= np.maximum(np.gcd.reduce(tableau, axis=1), 1)[:, None]

    for row in range(len(tableau)):
        if len(columns := np.flatnonzero(tableau[row, :-1])):
            pivot(row, columns[-1])
    while short := [row for row in basis if tableau[row, -1] < 0]:
        row = min(short, key=basis.__getitem__)
        if not len(columns := np.flatnonzero(tableau[row, :-1] < 0)):
            return None
        pivot(row, columns[0])
    unit = lcm(*(tableau[row, column] for row, column in basis.items()))
    weights = [unit * (column < _KEPT) for column in range(len(rows[0]))]
    for row, column in basis.items():
        weights[column] += tableau[row, -1] * unit // tableau[row, column]
    return weights
