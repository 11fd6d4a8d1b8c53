"""Sources whose cells are counted, with bootstrap replicates beside each estimate."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from itertools import product
from math import prod
from typing import NamedTuple

import numpy as np

from docalc.data.counts import Array, number_cells
from docalc.data.estimation.association import Strata
from docalc.data.estimation.intervals import Resample
from docalc.data.estimation.studies import read_studies
from docalc.data.table import Table
from docalc.errors import DataError
from docalc.graph.graph import Graph
from docalc.graph.variables import Variable
from docalc.language.claims import Independence
from docalc.language.sources import provider
from docalc.language.tree import Term
from docalc.solve.bounds.fitting import RELAX_ADVICE, ROUNDING, WITHOUT_SAMPLE_SIZE
from docalc.solve.bounds.polynomials import STEPS, Weight
from docalc.solve.bounds.sources import Cell, Conditional, Source

_FALSE_ALARMS = 1e-8
_FEW_OUTCOMES = 64


class Tables(NamedTuple):
    """Each source's table, and the graph that the sources are written in."""

    graph: Graph
    of: Mapping[Term, Table]


class _Stratum(NamedTuple):
    units: float
    shares: dict[tuple[str, ...], Weight]


class Counted:
    """The tables' counts on the nodes of one graph."""

    def __init__(self, graph: Graph, tables: Tables, drawn: Sequence[Resample] = ()) -> None:
        """`drawn` has some replicates of each of the `studies`."""
        self.graph = graph
        self.sources = [source for term in tables.of if (source := Source(graph, term)).outcomes]
        used = {source.whole: tables.of[source.whole] for source in self.sources}
        self.studies, self.domains = read_studies(tables.graph, used, graph.index)
        self.domains |= dict.fromkeys(graph.names(graph.all & ~graph.measured), ("0", "1"))
        self._counts = {source: study.counts for source, study in zip(self.sources, self.studies, strict=True)}
        try:
            weights = [study.counts.weights.astype(float)[:, None] for study in self.studies]
        except TypeError:
            raise DataError("The table's weights are symbols. For bounds as formulas, leave the table out.") from None
        if drawn:
            weights = [np.c_[own, resample.weights.T] for own, resample in zip(weights, drawn, strict=True)]
        self._weights = dict(zip(self.sources, weights, strict=True))
        self._conditionals: dict[tuple[Source, Conditional], dict[tuple[str, ...], _Stratum]] = {}
        self.steps = 0

    def number(self, value: Fraction) -> Weight:
        return float(value)

    def _totals(self, source: Source, nodes: Sequence[str]) -> tuple[Array, Array, Array]:
        """The group of each of the table's cells, one cell of each group, and each group's weights."""
        counts, weights = self._counts[source], self._weights[source]
        codes = counts.codes[:, [counts.nodes.index(node) for node in nodes]]
        group, first = number_cells(codes, [len(self.domains[node]) for node in nodes])
        np.add.at(totals := np.zeros((len(first), weights.shape[1])), group, weights)
        return group, first, totals

    def _conditional(self, source: Source, conditional: Conditional) -> dict[tuple[str, ...], _Stratum]:
        """The strata that are not empty. In a replicate that empties one, it keeps its estimate."""
        if (source, conditional) not in self._conditionals:
            counts, (outcomes, given) = self._counts[source], conditional
            _, first, joint = self._totals(source, given + outcomes)
            self.steps += len(first) * (2 + len(given) // 4)
            STEPS.check(self.steps)
            stratum, _, totals = self._totals(source, given)
            sizes = totals[stratum[first]]
            shares = np.where(sizes > 0, joint, joint[:, :1]) / np.where(sizes > 0, sizes, sizes[:, :1])
            units = sizes[:, 0] if counts.sample_size else np.full(len(first), np.inf)
            columns = [
                np.array(self.domains[n], object)[counts.codes[first, counts.nodes.index(n)]] for n in given + outcomes
            ]
            strata = self._conditionals[source, conditional] = {}
            each = shares if shares.shape[1] > 1 else shares[:, 0].tolist()
            for labels, size, share in zip(zip(*columns, strict=True), units.tolist(), each, strict=True):
                strata.setdefault(labels[: len(given)], _Stratum(size, {})).shares[labels[len(given) :]] = share
        return self._conditionals[source, conditional]

    def _share(self, source: Source, conditional: Conditional, values: Mapping[str, str]) -> Weight:
        """None in an empty stratum."""
        stratum = self._conditional(source, conditional).get(tuple([values[node] for node in conditional.given]))
        return stratum and stratum.shares.get(tuple([values[node] for node in conditional.outcomes]), 0.0)

    def cells(self, source: Source, chain: Sequence[Conditional]) -> Iterator[Cell]:
        *earlier, (outcomes, given) = chain
        domains = [self.domains[node] for node in outcomes]
        is_small = len(outcomes) == 1 or prod(map(len, domains)) <= _FEW_OUTCOMES
        for labels, (units, shares) in self._conditional(source, chain[-1]).items():
            values = dict(zip(given, labels, strict=True))
            before = prod(self._share(source, conditional, values) for conditional in earlier)
            self.steps += len(domains[0])
            STEPS.check(self.steps)
            for outcome in product(*domains) if is_small else shares:
                stated = values | dict(zip(outcomes, outcome, strict=True))
                yield Cell(source, chain, stated, before * shares.get(outcome, 0.0), units)

    def probability(self, term: Term) -> Weight | None:
        wanted = provider(self.graph, [source.term for source in self.sources], term)
        if wanted is None or not term.is_regular:
            return None
        values = {n: self.domains[n][self.domains.position(n, str(value))] for n, value in term.assignments()}
        outcomes = self.graph.mask(event.node for event in term.outcomes)
        given = self.graph.mask(values) & ~outcomes & self.graph.measured
        source = next(source for source in self.sources if source.term is wanted)
        return self._share(source, Conditional(self.graph.names(outcomes), self.graph.names(given)), values)

    def broken_independences(self, graph: Graph, *, relax: bool) -> list[tuple[Independence, float]]:
        """Those of a graph on the same nodes that a table breaks, each with the share of its weight that must move.

        C-factors pool the strata that these say are alike. Beyond what chance explains, that is an error.
        """
        broken = []
        for source in self.sources:
            strict = Source(graph, source.whole)
            earlier = strict.table.given
            for *_, (outcomes, given) in strict.chains() if strict.factorises else ():
                if others := [node for node in earlier if node not in given]:
                    left, right, under = (frozenset(map(Variable, side)) for side in (outcomes, others, given))
                    claim = Independence(left, right, under)
                    gap, is_gross = self._difference(source, given, others, outcomes)
                    if is_gross and not relax:
                        raise DataError(
                            f"No model of the graph fits {source.whole if len(self.sources) > 1 else 'the table'}: "
                            f"the graph implies {claim}, which is off by {gap:.3g}. Check the graph. {RELAX_ADVICE}"
                        )
                    broken += [(claim, gap)] * (gap > ROUNDING)
                earlier += outcomes
        return broken

    def _difference(self, source: Source, *sides: Sequence[str]) -> tuple[float, bool]:
        """How far the second set of nodes is from independent of the third given the first, and if that is too far."""
        _, first, totals = self._totals(source, [node for nodes in sides for node in nodes])
        stratum, x, y = (self._totals(source, nodes)[0][first] for nodes in sides)
        strata = Strata(stratum, x, y, totals[:, 0])
        gap = strata.distance()
        if gap <= WITHOUT_SAMPLE_SIZE or not self._counts[source].sample_size:
            return gap, gap > WITHOUT_SAMPLE_SIZE
        test = strata.test(matters_below=_FALSE_ALARMS)
        return gap, test is not None and test.p_value < _FALSE_ALARMS
