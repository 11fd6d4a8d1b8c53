"""The probabilities that studies give to terms."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from math import prod
from typing import Final, NamedTuple

import numpy as np

from docalc.data.counts import Array, add_up, number_cells
from docalc.data.domains import Domains
from docalc.data.estimation.intervals import Resample
from docalc.data.estimation.studies import Study
from docalc.data.tensors import contraction
from docalc.data.tensors.dense import Axis, Cells, Place, Tensor, placed
from docalc.data.tensors.factoring import tidied
from docalc.data.tensors.sparse import Factor, listing, scattered
from docalc.errors import DataError
from docalc.graph.graph import Graph
from docalc.graph.variables import Symbol, Value
from docalc.language import tree
from docalc.language.sources import provider
from docalc.language.tree import Expr, Term

REPLICATE: Final = ("replicate",)
"""The axis along which bootstrap replicates lie."""
MOMENTS: Final = ("0", "1")
"""The two stand-in values of an averaged node: at the first a cell has its weight, and at the second its total."""


class Stratum(NamedTuple):
    """Some values, and the weight that a source's table has at them."""

    source: Term
    values: dict[str, str]
    weight: float

    def __str__(self) -> str:
        return ", ".join(f"{node}={label}" for node, label in self.values.items())


def source_of(graph: Graph, sources: Iterable[Term], term: Term) -> Term | None:
    """The first source that provides the term. What it says of the nodes that it sets needs no table."""
    held = {setting.node for setting in term.do}
    outcomes, given = (frozenset(e for e in part if e.node not in held) for part in (term.outcomes, term.given))
    conditions = {event.node for event in given}
    outcomes = frozenset(event for event in outcomes if event.node not in conditions)
    return provider(graph, sources, Term(outcomes, given, term.do))


class Empirical:
    """A `Distribution` of the studies' counts or, given `resamples`, of a batch of replicates along `REPLICATE`."""

    def __init__(
        self,
        graph: Graph,
        studies: Sequence[Study],
        domains: Domains,
        *,
        averaged: str | None = None,
        resamples: Sequence[Resample] = (),
    ) -> None:
        self.graph, self.averaged = graph, averaged
        self.domains = Domains(domains if averaged is None else {**domains, averaged: MOMENTS})
        self.studies = {study.source: study for study in studies}
        self.exact = not resamples and any(study.counts.weights.dtype == object for study in studies)
        counted = [Resample(c.weights[None], None if c.totals is None else c.totals[None]) for _, c, _ in studies]
        self._weights = dict(zip(self.studies, resamples or counted, strict=True))
        self._marginals: dict[tuple[Term, tuple[str, ...]], Factor] = {}

    def masses(self, term: Term) -> tuple[Factor, Factor]:
        if (source := source_of(self.graph, self.studies, term)) is None:
            raise DataError(f"No table gives {term}.")
        stratum = self._stratum(term)
        return self._mass(source, [*stratum, *sorted(((n, v) for n, v, _ in term.outcomes), key=str)]), self._mass(
            source, stratum
        )

    def _stratum(self, term: Term) -> list[tuple[str, Value]]:
        """The term's interventions and conditions, but for selection and transport nodes."""
        pairs = Term(frozenset(), term.given, term.do).assignments()
        return sorted((pair for pair in pairs if self.graph.mask(pair[0]) & self.graph.measured), key=str)

    def _mass(self, source: Term, values: list[tuple[str, Value]]) -> Factor:
        places: dict[Axis, Place] = {}
        agreements = []
        for node, value in values:
            place = self.domains.place(node, value)
            if places.setdefault(node, place) != place:
                same = np.eye(len(self.domains[node]), dtype=np.int8)
                agreements.append(placed(Cells(same), [places[node], place]))
        nodes = tuple(sorted(node for node in dict(values) if len(self.domains[node]) > 1))
        if (source, nodes) not in self._marginals:
            self._marginals[source, nodes] = self._marginal(source, nodes)
        mass = self._marginals[source, nodes].select(places)
        return contraction.contract([mass, *agreements]) if agreements else mass

    def _cells(self, source: Term, nodes: Sequence[str], weights: Array) -> tuple[Array, Array]:
        """The cells of these nodes that occur, and each replicate's sum in each."""
        counts = self.studies[source].counts
        codes = counts.codes[:, [counts.nodes.index(node) for node in nodes]]
        cell, first = number_cells(codes, [len(self.domains[node]) for node in nodes])
        group = np.arange(len(weights))[:, None] * len(first) + cell
        return codes[first], add_up(weights.ravel(), group.ravel(), len(weights) * len(first))

    def _marginal(self, source: Term, nodes: tuple[str, ...]) -> Factor:
        weights, totals = self._weights[source]
        keys = [node for node in nodes if node != self.averaged]
        batch: dict[Axis, int] = {REPLICATE: len(weights)}
        if self.averaged in nodes and totals is not None:
            batch, weights = {self.averaged: 2} | batch, np.concatenate([weights, totals])
        codes, sums = self._cells(source, keys, weights)
        sizes = batch | {node: len(self.domains[node]) for node in keys}
        outer = np.indices(tuple(batch.values()), np.int32).reshape(len(batch), -1)
        columns = [*np.repeat(outer, len(codes), axis=1), *np.tile(codes.T, len(weights))]
        if prod(sizes.values()) > len(weights) * contraction.SMALL:
            wide = {axis: size for axis, size in sizes.items() if size > 1}
            return listing(wide, dict(zip(sizes, columns, strict=True)), Cells(sums))
        values = scattered(Cells(sums), tuple(columns), tuple(sizes.values())).values
        return Tensor(tuple(sizes), np.frompyfunc(tidied, 1, 1)(values) if self.exact else values)

    def thinnest(self, formula: Expr) -> Stratum | None:
        """Of the strata that the formula's terms condition on and that are not empty, the one of least weight."""
        found = []
        for term in _terms_with_stated_values(formula):
            source, values = source_of(self.graph, self.studies, term), dict(self._stratum(term))
            if source is None or not values:
                continue
            nodes = self.graph.names(self.graph.mask(values))
            codes, sums = self._cells(source, nodes, self._weights[source].weights.astype(float))
            for axis, node in enumerate(nodes):
                if isinstance(label := values[node], str):
                    sums[codes[:, axis] != self.domains.position(node, label)] = np.inf
            if sums[least := sums.argmin()] < np.inf:
                labels = {node: self.domains[node][code] for node, code in zip(nodes, codes[least], strict=True)}
                found.append(Stratum(source, labels, float(sums[least])))
        return min(found, key=lambda stratum: stratum.weight, default=None)


def _terms_with_stated_values(formula: Expr) -> list[Term]:
    """The terms, with the values that uses of their definitions state."""
    terms, pending, seen = [], [formula], set()
    while pending:
        for node in pending.pop().walk():
            if isinstance(node, Term):
                terms.append(node)
            elif isinstance(node, tree.Use):
                pairs = zip(node.definition.parameters, node.arguments, strict=True)
                use = tree.Use(node.definition, tuple(own if isinstance(v, Symbol) else v for own, v in pairs))
                if use not in seen:
                    seen.add(use)
                    pending.append(use.unfolded())
    return list(dict.fromkeys(terms))
