"""Structural causal models."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from fractions import Fraction
from functools import cached_property
from numbers import Rational
from os import PathLike
from typing import TYPE_CHECKING, Any, Final

import numpy as np

from docalc.data.counts import Array
from docalc.data.domains import Domains
from docalc.data.evaluation import Evaluator, ValueTable
from docalc.data.models.mechanisms import Chances, Network, Response
from docalc.data.tensors.sparse import Factor
from docalc.display import Displayable
from docalc.errors import DataError, listing, suggestion
from docalc.graph.graph import Graph
from docalc.graph.masks import first
from docalc.graph.variables import Event, Setting, Symbol
from docalc.language import tree
from docalc.language.tree import Expr, Term

if TYPE_CHECKING:
    from docalc.data.table import Table

__all__ = ["Chances", "Model", "Response"]

ROUNDING: Final = 2e-3
"""Floats may miss a total of 1 by this much, as three times 0.333 does. They are then scaled to it."""


class Model(Displayable):
    """Independent discrete noises, and for each node a mechanism of its parents and of some noises.

    `domains` has each node's labels, and `noise` the chances of each noise's states 0, 1, ... `mechanisms` has for
    each node a `Response(inputs, table)`: `inputs` names some of its parents and any noises, and the table, with an
    axis for each, holds the position of the node's value in its domain. A `Chances` may stand in its place.

    >>> from fractions import Fraction
    >>> half, tenth = Fraction(1, 2), Fraction(1, 10)
    >>> model = Model(
    ...     Graph([("X", "Y")], [("X", "Y")]),
    ...     domains={"X": "01", "Y": "01"},
    ...     noise={"U": [half, half], "V": [1 - tenth, tenth]},
    ...     mechanisms={
    ...         "X": Response(("U", "V"), [[0, 1], [1, 0]]),  # U xor V
    ...         "Y": Response(("X", "U"), [[0, 0], [0, 1]]),  # X and U
    ...     },
    ... )
    >>> model.probability("P(Y=1|X=1)"), model.probability("P(Y=1|do(X=1))")
    (Fraction(9, 10), Fraction(1, 2))

    A noise that one node reads is its own, and one that both ends of an arc read is that arc's hidden parent. Any
    nodes of one district may share a noise, such as a response type; unless arcs join every two of them, the model
    is then one of the graph with those arcs added. Results are Fractions if every chance is a Fraction or an integer,
    and floats otherwise. Selection and transport nodes have the values 0 and 1. A transport node has no mechanism:
    it is 0, or else set to the value that a term's conditions give it.
    """

    def __init__(
        self,
        graph: Graph,
        *,
        domains: Mapping[str, Iterable[object]],
        noise: Mapping[str, Any],
        mechanisms: Mapping[str, Response | Chances],
    ) -> None:
        self.graph: Final = graph
        self.domains: Final = domains_of(graph, domains)
        self._transport = frozenset(graph.names(graph.marked["transport"]))
        tables = [*noise.values(), *(m.table for m in mechanisms.values() if isinstance(m, Chances))]
        self.exact: Final = all(isinstance(chance, Rational) for table in tables for chance in _array(table).flat)
        self.noise: Final = {name: self._chances(name, chances) for name, chances in noise.items()}
        for name, chances in self.noise.items():
            if name in graph.index or chances.ndim != 1:
                raise DataError(f"The noise {name} needs one list of chances, and a name that no node has.")
        given = {graph.node(node): mechanism for node, mechanism in mechanisms.items()}
        given |= dict.fromkeys(self._transport, Response((), 0))
        if missing := [node for node in graph.order if node not in given]:
            raise DataError(f"The model has no mechanism for {listing(missing)}.")
        self.mechanisms: Final = {node: self._checked(node, given[node]) for node in graph.order}
        self._check_sharing()

    def _chances(self, name: str, table: Any) -> Array:
        """The table, if it holds distributions along its last axis."""
        try:
            exact = np.frompyfunc(lambda n: Fraction(int(n.numerator), int(n.denominator)), 1, 1)
            chances = np.atleast_1d(exact(_array(table)) if self.exact else np.asarray(table, float))
        except (TypeError, ValueError):
            raise DataError(f"The chances of {name} must be numbers, in rows of one length.") from None
        totals = chances.sum(-1, keepdims=True)
        if not (chances >= 0).all():
            raise DataError(f"The chances of {name} must not be negative or missing.")
        if (wrong := totals[abs(totals - 1) > (0 if self.exact else ROUNDING)]).size:
            raise DataError(f"The chances of {name} add up to {wrong[0]}, not to 1.")
        return chances if self.exact else chances / totals

    def _checked(self, node: str, mechanism: Response | Chances) -> Response | Chances:
        inputs, parents = tuple(mechanism.inputs), self.graph.names(self.graph.parents[self.graph.index[node]])
        for name in inputs:
            if (name not in parents and name not in self.noise) or inputs.count(name) > 1:
                raise DataError(
                    f"{node} can read only its parents and noises, once each, and not {name}. "
                    + suggestion(name, [*parents, *self.noise])
                )
        shape = tuple(len(self.noise[name] if name in self.noise else self.domains[name]) for name in inputs)
        size = len(self.domains[node])
        if isinstance(mechanism, Chances):
            table, shape = self._chances(node, mechanism.table), (*shape, size)
        else:
            table = _array(mechanism.table)
            if not np.isin(table, np.arange(size)).all():
                raise DataError(f"The responses of {node} must be positions in its domain, from 0 to {size - 1}.")
            table = table.astype(np.min_scalar_type(size))
        if table.shape != shape:
            raise DataError(
                f"The table of {node} over ({', '.join(inputs)}) needs the shape {shape}, not {table.shape}."
            )
        return type(mechanism)(inputs, table)

    def _check_sharing(self) -> None:
        readers = dict.fromkeys(self.noise, 0)
        for node, mechanism in self.mechanisms.items():
            for name in readers.keys() & mechanism.inputs:
                readers[name] |= self.graph.mask(node)
        for name, nodes in readers.items():
            if nodes != first(nodes) and nodes & ~self.graph.district(first(nodes)):
                raise DataError(f"{listing(self.graph.names(nodes))} share the noise {name}, but no arcs join them.")

    @staticmethod
    def random(graph: Graph, seed: int = 0, *, levels: int | Mapping[str, int] = 2) -> Model:
        """A strictly positive model in small fractions, in which what the graph does not imply is unlikely to hold.

        A node has its declared values, or else 0 to `levels` - 1. A mapping gives the counts other than two.
        """
        from docalc.data.models.builders import random_model

        return random_model(graph, seed, levels)

    @staticmethod
    def from_functions(
        functions: Mapping[str, Callable[..., object]],
        noise: Mapping[str, Mapping[Any, Any]],
        *,
        domains: Mapping[str, Iterable[object]] | None = None,
    ) -> Model:
        """Each function's parameters name the nodes and noises that it reads; each noise maps values to chances.

        The graph follows from the parameters. A node's values are those that its function returns, unless
        `domains` lists them. True and False are 1 and 0.
        """
        from docalc.data.models.builders import from_functions

        return from_functions(functions, noise, domains or {})

    @staticmethod
    def from_tables(graph: Graph, tables: Mapping[str, Mapping[Any, Any]]) -> Model:
        """A causal Bayesian network. A root's table maps values to chances; any other maps parents' values to those.

        Several parents' values are a tuple, in the order of `graph.nodes`.
        """
        from docalc.data.models.builders import from_tables

        return from_tables(graph, tables)

    @staticmethod
    def read(path: str | PathLike[str], *, encoding: str = "utf-8-sig") -> Model:
        """Read a causal Bayesian network from a BIF file."""
        from docalc.data.models.bif import read_bif

        return read_bif(path, encoding)

    @cached_property
    def _network(self) -> Network:
        return Network(self.graph, self.domains, self.noise, self.mechanisms, exact=self.exact)

    def masses(self, term: Term) -> tuple[Factor, Factor | None]:
        """The probability of all the term's events, and of its conditions if it has any."""
        if populations := {event for event in term.given if event.node in self._transport}:
            do = term.do | {Setting(event.node, event.value) for event in populations}
            term = tree.term(term.outcomes, term.given - populations, do)
        outcomes, given = term.in_worlds()
        # Sorting fixes the order of floating-point operations, whatever the hash seed.
        arranged = (lambda events: events) if self.exact or term.is_single_world else lambda e: sorted(e, key=str)
        return self._network.mass(arranged(outcomes | given)), self._network.mass(arranged(given)) if given else None

    def values(self, query: str | Expr) -> ValueTable:
        """The expression at each value of its free symbols. Those at which it is undefined are listed apart."""
        if not isinstance(query, Expr):
            from docalc.language.parser import parse

            query = parse(query, self.graph)
        evaluator = Evaluator(self)
        return evaluator.table(evaluator.factor(query), query.free)

    def probability(self, query: str | Expr) -> Any:
        """The value of any expression, by variable elimination: a number, or for free symbols a `ValueTable`.

        A division by zero is a `DataError`. The cost is exponential in the treewidth of the worlds that it names.
        """
        table = self.values(query)
        table.require_defined()
        return table if table.symbols else table[()]

    def what_if(self, unit: Mapping[str, object], *, do: Mapping[str, object]) -> dict[str, dict[str, Any]]:
        """What each node would have been, had `do` been set for a unit that was seen to have these values.

        Abduction weighs the noise by what was seen, action replaces the mechanisms in `do`, and prediction runs the
        model. Each node maps the values that it could have had to their chances.
        """
        seen = [Event(self.graph.node(node), label_of(value)) for node, value in unit.items()]
        world = frozenset(Setting(self.graph.node(node), label_of(value)) for node, value in do.items())
        tables = {n: self.probability(tree.term([Event(n, Symbol(n), world)], seen)) for n in self.graph.order}
        return {node: {key[0]: chance for key, chance in table.items() if chance} for node, table in tables.items()}

    def table(self, source: str | Expr | None = None) -> Table:
        """The exact distribution of the observed nodes, or that of a source such as "P(Y,Z|do(X))"."""
        from docalc.data.models.sampling import exact_table

        return exact_table(self, source)

    def sample(self, size: int, *, seed: int = 0, source: str | Expr | None = None) -> Table:
        """So many units' observed nodes, or those of a source, whose `do` nodes are randomised uniformly."""
        from docalc.data.models.sampling import sampled_table

        return sampled_table(self, size, seed, source)

    def __str__(self) -> str:
        from docalc.data.models.text import model_text

        return model_text(self)

    def __repr__(self) -> str:
        return f"<Model of {listing(self.graph.order)}>"


def _array(table: Any) -> Array:
    return table if isinstance(table, np.ndarray) else np.array(table, object)


def label_of(value: object) -> str:
    return str(int(value) if isinstance(value, bool | np.bool_) else value)


def domains_of(graph: Graph, given: Mapping[str, Iterable[object]]) -> Domains:
    """The labels of each node: as given, else as declared, and 0 and 1 for a selection or transport node."""
    known = dict.fromkeys(graph.names(graph.marked["selection"] | graph.marked["transport"]), ("0", "1"))
    named = {graph.node(node): tuple(map(label_of, values)) for node, values in given.items()}
    every = Domains({**known, **graph.domains, **named})
    for node, labels in named.items():
        if not labels or len(set(labels)) < len(labels):
            raise DataError(f"The values of {node} must be one or more, all different; got {listing(labels)}.")
        if set(labels) != set(declared := graph.domains.get(node, labels)):
            raise DataError(f"{node} has the values {listing(labels)}, but the graph declares {listing(declared)}.")
    return Domains({node: every[node] for node in graph.nodes})
