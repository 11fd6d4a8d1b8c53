"""How a node of a model gets its value, and the probability of events under such mechanisms."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping
from fractions import Fraction
from math import lcm, prod
from typing import Any, NamedTuple

import numpy as np

from docalc import limits
from docalc.data.counts import Array
from docalc.data.domains import Domains
from docalc.data.tensors.contraction import contract, pointwise, whole
from docalc.data.tensors.dense import Axis, Cells, Place, Tensor, placed
from docalc.data.tensors.sparse import Factor
from docalc.errors import QueryError
from docalc.graph.graph import Graph
from docalc.graph.variables import Event
from docalc.graph.worlds import Outcome, Worlds


class Response(NamedTuple):
    """A function of parents and noises: `table[i, j, ...]` is the position of the node's value in its domain."""

    inputs: tuple[str, ...]
    table: Any


class Chances(NamedTuple):
    """A probability table: `table[i, j, ..., k]` is the chance of the node's k-th value, given the inputs.

    It does not say how one unit's responses to different inputs go together.
    """

    inputs: tuple[str, ...]
    table: Any


class _Weights(NamedTuple):
    """Probabilities times `scale`. Exact ones are integers, which multiply far faster than Fractions."""

    inputs: tuple[str, ...]
    values: Array
    scale: int = 1


def _weights(inputs: tuple[str, ...], chances: Array) -> _Weights:
    if chances.dtype != object:
        return _Weights(inputs, chances)
    scale = lcm(*{chance.denominator for chance in chances.flat})
    integers = [chance.numerator * (scale // chance.denominator) for chance in chances.flat]
    return _Weights(inputs, np.array(integers, _integers(scale)).reshape(chances.shape), scale)


def _integers(scale: int) -> type:
    return np.int64 if scale < 2**63 else object


_fractions = np.frompyfunc(Fraction, 2, 1)


class Network:
    """Mechanisms as tensors. An event's probability contracts one tensor per copy of a node that it rests on."""

    def __init__(
        self,
        graph: Graph,
        domains: Domains,
        noise: Mapping[str, Array],
        mechanisms: Mapping[str, Response | Chances],
        *,
        exact: bool,
    ) -> None:
        self.graph, self.domains, self.mechanisms, self.exact = graph, domains, mechanisms, exact
        self._noise = {name: _weights((), chances) for name, chances in noise.items()}
        self._readers = Counter(name for mechanism in mechanisms.values() for name in mechanism.inputs)
        self._parents = [graph.names(parents) for parents in graph.parents]
        self._tables: dict[tuple[str, bool], _Weights] = {}

    def _table(self, node: str, alone: bool) -> _Weights:
        """The chance of each value given the inputs. A copy that is `alone` shares its node's own noise with none."""
        if (node, alone) not in self._tables:
            self._tables[node, alone] = self._averaged(node) if alone else self._shared(node)
        return self._tables[node, alone]

    def _shared(self, node: str) -> _Weights:
        inputs, table = mechanism = self.mechanisms[node]
        if isinstance(mechanism, Response):
            limits.CELLS.check(table.size * len(self.domains[node]))
            return _Weights(inputs, np.eye(len(self.domains[node]), dtype=np.int64 if self.exact else float)[table])
        if not ((table == 0) | (table == 1)).all():
            raise QueryError(
                f"This needs {node} in two worlds at once, which its probability table does not determine. "
                "Build the model from functions, or ask for bounds."
            )
        return _weights(inputs, table)

    def _averaged(self, node: str) -> _Weights:
        mechanism = self.mechanisms[node]
        inputs, values, scale = _weights(*mechanism) if isinstance(mechanism, Chances) else self._shared(node)
        for name in [name for name in inputs if name in self._noise and self._readers[name] == 1]:
            scale *= self._noise[name].scale
            values = values.astype(_integers(scale)) if self.exact else values
            values = np.tensordot(values, self._noise[name].values, (inputs.index(name), 0))
            inputs = tuple(other for other in inputs if other != name)
        return _Weights(inputs, values, scale)

    def mass(self, events: Iterable[Event]) -> Factor:
        """The probability that all the events hold, with their symbols as axes."""
        worlds, order = Worlds(self.graph, events), self.graph.order
        copies = Counter([copy.position for copy in worlds.copies])
        summed: set[Axis] = set()

        def place(node: str, outcome: Outcome) -> Place:
            if type(outcome) is int and outcome not in worlds.values:
                summed.add(axis := (outcome,))
                return axis
            return self.domains.place(node, worlds.values[outcome] if isinstance(outcome, int) else outcome)

        parts: list[tuple[Array, list[Place]]] = []
        noises: dict[str, _Weights] = {}
        scale = 1
        for number, (position, outcomes) in enumerate(worlds.copies):
            inputs, values, own_scale = self._table(order[position], copies[position] == 1)
            fed = dict(zip(self._parents[position], outcomes, strict=True))
            places = [place(name, fed[name]) if name in fed else name for name in inputs]
            parts.append((values, [*places, place(order[position], number)]))
            if self._noise:
                noises |= {name: self._noise[name] for name in inputs if name not in fed}
            scale *= own_scale
        parts += [(noise.values, [name]) for name, noise in noises.items()]
        scale *= prod(noise.scale for noise in noises.values())
        kind = _integers(scale) if self.exact else float
        tensors = [placed(Cells(values.astype(kind, copy=False)), places) for values, places in parts]
        tensors += [self._agreement(event, worlds, kind) for event in events if worlds.clashes]
        total = contract(tensors or [Tensor((), np.ones((), kind))], summed.union(noises))
        if not self.exact:
            return total
        return pointwise(lambda cells: Cells(np.asarray(_fractions(cells.values.astype(object), scale))), total)

    def _agreement(self, event: Event, worlds: Worlds, kind: type) -> Tensor:
        """1 where the event's value is the one that its variable is held to, by its world or by another event."""
        held = worlds.outcome(event.variable)
        assert not isinstance(held, int)
        places = [self.domains.place(event.node, value) for value in (held, event.value)]
        return whole(placed(Cells(np.eye(len(self.domains[event.node]), dtype=int).astype(kind)), places))
