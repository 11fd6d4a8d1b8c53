"""Ground truth by enumeration. It reads docalc's graphs and trees as data, and shares no logic with it."""

import itertools
import math
import random

import numpy as np

from docalc.graph.graph import Graph
from docalc.graph.variables import Symbol, Variable
from docalc.language import tree


def random_graph(rng, smallest=3, largest=6, arcs=3, latent=0):
    nodes = rng.sample("ABCDFGHMWXYZ", rng.randint(smallest, largest))
    pairs = list(itertools.combinations(nodes, 2))
    density = rng.uniform(0.3, 0.65)
    return Graph(
        [pair for pair in pairs if rng.random() < density],
        rng.sample(pairs, rng.randint(0, min(arcs, len(pairs)))),
        nodes=nodes,
        marks={"latent": rng.sample(nodes[:-1], rng.randint(0, min(latent, len(nodes) - 3)))},
    )


class Units:
    """A random positive structural model, solved for every state of its noise at once."""

    def __init__(self, graph, seed=0, size=2):
        rng = np.random.default_rng(seed)
        self.graph, self.size, self._solved, self._defined = graph, size, {}, {}
        self.switches = graph.names(graph.marked["transport"])
        random_nodes = [node for node in graph.nodes if node not in self.switches]
        states = dict.fromkeys(random_nodes, size + 2) | dict.fromkeys(graph.bidirected, 2)
        self.noise = dict(zip(states, np.indices(states.values(), dtype=np.int8).reshape(len(states), -1), strict=True))
        chances = {source: rng.dirichlet(np.full(count, 3.0)) for source, count in states.items()}
        self.weight = math.prod(chances[source][self.noise[source]] for source in states)
        self.inputs, self.response = {}, {}
        for node in random_nodes:
            parents = [tail for tail, head in graph.directed if head == node]
            arcs = [arc for arc in graph.bidirected if node in arc]
            self.inputs[node] = parents, arcs
            self.response[node] = rng.integers(size, size=[size + 2] + [size] * len(parents) + [2] * len(arcs))
            self.response[node][:size] = np.arange(size).reshape(-1, *[1] * (len(parents) + len(arcs)))

    def column(self, node, world):
        """The node's value in every unit. `world` pairs nodes with numbers or with inner worlds."""
        if (node, world) not in self._solved:
            held = dict(world).get(node, 0 if node in self.switches else None)
            if held is None:
                parents, arcs = self.inputs[node]
                found = self.response[node][
                    (self.noise[node], *(self.column(p, world) for p in parents), *(self.noise[arc] for arc in arcs))
                ]
            else:
                found = np.full(len(self.weight), held) if isinstance(held, int) else self.column(node, held)
            self._solved[node, world] = found
        return self._solved[node, world]

    def _world(self, settings, values, switched):
        return switched | frozenset(
            (node, self._world(held.world, values, switched) if isinstance(held, Variable) else number(held, values))
            for node, held in settings
        )

    def mass(self, events, do, values, switched=frozenset()):
        holds = np.ones(len(self.weight), bool)
        for node, value, world in events:
            holds &= self.column(node, self._world(world | do, values, switched)) == number(value, values)
        return self.weight[holds].sum()

    def value(self, expr, values):
        """The expression's value, where `values` gives each free symbol a number. A quotient by zero is zero."""
        match expr:
            case tree.Term(outcomes, given, do):
                switched = frozenset((event.node, 1) for event in given if event.node in self.switches)
                evidence = self.mass(given, do, values, switched)
                return evidence and self.mass(outcomes | given, do, values, switched) / evidence
            case tree.Sum(symbols, body):
                return sum(self.value(body, values | chosen) for chosen in self.assignments(symbols))
            case tree.Product(factors):
                return math.prod(self.value(factor, values) for factor in factors)
            case tree.Ratio(above, below):
                return (divisor := self.value(below, values)) and self.value(above, values) / divisor
            case tree.Addition(summands):
                return sum(self.value(summand, values) for summand in summands)
            case tree.Negative(operand):
                return -self.value(operand, values)
            case tree.Magnitude(symbol):
                return values[symbol]
            case tree.Use(definition, arguments):
                key = definition, tuple(number(argument, values) for argument in arguments)
                if key not in self._defined:
                    self._defined[key] = self.value(
                        definition.body, dict(zip(definition.parameters, key[1], strict=True))
                    )
                return self._defined[key]
        return float(expr.value)

    def assignments(self, symbols):
        symbols = sorted(symbols)
        return [dict(zip(symbols, cell, strict=True)) for cell in np.ndindex(*[self.size] * len(symbols))]

    def agree(self, one, other, most=4):
        """Whether two expressions are equal at a few values, where two free symbols of a node differ."""
        free = one.free | other.free
        cells = [at for at in self.assignments(free) if len({(s.node, v) for s, v in at.items()}) == len(free)]
        chosen = random.Random(0).sample(cells, min(most, len(cells)))
        return all(math.isclose(self.value(one, at), self.value(other, at), abs_tol=1e-10) for at in chosen)


def number(value, values):
    return values[value] if isinstance(value, Symbol) else int(value)
