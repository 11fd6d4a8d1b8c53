"""From a model of a latent projection to one of the graph itself, whose hidden nodes pass values and noises on."""

from __future__ import annotations

from math import prod

import numpy as np

from docalc import limits
from docalc.data.counts import Array
from docalc.data.model import Model, Response
from docalc.graph.graph import Graph
from docalc.graph.masks import Mask, members
from docalc.solve.bounds.reduction import cover


def lifted(graph: Graph, model: Model) -> Model:
    """Each noise must have a `cover` of the nodes that read it. A hidden node that carries nothing is a constant."""
    relay = _Relay(graph, model)
    domains, mechanisms = dict(model.domains), {}
    for node, (inputs, table) in model.mechanisms.items():
        names, signals = relay.read(node, inputs)
        mechanisms[node] = Response(names, table[signals])
    for node in graph.names(relay.hidden):
        if carried := tuple(relay.feeders.get(node, ())):
            names, signals = relay.read(node, carried)
            mechanisms[node] = Response(names, np.ravel_multi_index(signals, relay.shape(node)))
            domains[node] = tuple(map(str, range(prod(relay.shape(node)))))
        else:
            domains[node] = graph.domains.get(node, ("0", "1"))
            mechanisms[node] = Response((), int(graph.mask(node) & graph.marked["selection"] > 0))
    return Model(graph, domains=domains, noise=model.noise, mechanisms=mechanisms)


class _Relay:
    """A signal is a noise or a node of the model. A hidden node's value has a digit for each that it passes on.

    `feeders[node][signal]` is what the node reads to learn the signal: a hidden parent, or the signal itself.
    """

    def __init__(self, graph: Graph, model: Model) -> None:
        self._graph = graph
        self.hidden = graph.all & ~graph.mask(model.domains) & ~graph.marked["transport"]
        self._sizes = {name: len(values) for name, values in (model.domains | model.noise).items()}
        self.feeders: dict[str, dict[str, str]] = {}
        readers: dict[str, Mask] = {}
        for node, mechanism in model.mechanisms.items():
            readers |= {signal: readers.get(signal, 0) | graph.mask(node) for signal in mechanism.inputs}
        for signal, nodes in readers.items():
            is_noise = signal in model.noise
            direct = cover(graph, self.hidden, nodes) if is_noise else graph.children[graph.index[signal]]
            self._route(signal, direct, nodes)

    def _route(self, signal: str, direct: Mask, readers: Mask) -> None:
        """Walk up from each reader, through hidden nodes, to one of those that can read the signal directly."""
        graph = self._graph
        informed = graph.descendants(direct & self.hidden, self.hidden)
        for position in members(readers):
            while not direct >> position & 1:
                parent = members(graph.parents[position] & informed)[0]
                self.feeders.setdefault(graph.order[position], {})[signal] = graph.order[parent]
                position = parent
            self.feeders.setdefault(graph.order[position], {})[signal] = signal

    def shape(self, name: str) -> list[int]:
        """The number of values of each signal in a hidden node, or of a signal itself."""
        return [self._sizes[signal] for signal in ([name] if name in self._sizes else self.feeders[name])]

    def read(self, node: str, signals: tuple[str, ...]) -> tuple[tuple[str, ...], tuple[Array, ...]]:
        """What the node reads, and each signal's value in a table with an axis for each of those."""
        feeders = [self.feeders[node][signal] for signal in signals]
        names = tuple(dict.fromkeys(feeders))
        sizes = [prod(self.shape(name)) for name in names]
        limits.CELLS.check(prod(sizes), f"They are the responses of {node} in a model that attains a bound.")
        digits = {}
        for name, axis in zip(names, np.indices(sizes, sparse=True), strict=True):
            held = [name] if name in self._sizes else self.feeders[name]
            values = np.unravel_index(axis.ravel(), self.shape(name))
            digits[name] = {signal: own.reshape(axis.shape) for signal, own in zip(held, values, strict=True)}
        return names, tuple(digits[name][signal] for name, signal in zip(feeders, signals, strict=True))
