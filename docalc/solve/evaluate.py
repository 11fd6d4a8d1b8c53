"""`evaluate`: identify a query, and compute its formula from tables or a model."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import partial
from typing import Any, Final

import numpy as np

from docalc import limits
from docalc.data.counts import Array
from docalc.data.domains import Domains
from docalc.data.estimation.empirical import REPLICATE, Empirical, source_of
from docalc.data.estimation.intervals import (
    Interval,
    Resample,
    check_request,
    percentile_interval,
    resamples,
    why_no_interval,
)
from docalc.data.estimation.means import averaged_nodes, by_moments
from docalc.data.estimation.studies import columns_of, read_studies, tables_of
from docalc.data.evaluation import Distribution, Evaluator, Labels, ValueTable
from docalc.data.model import Model
from docalc.data.table import Table
from docalc.data.tensors.contraction import whole
from docalc.data.tensors.factoring import tidied
from docalc.data.tensors.sparse import Factor
from docalc.errors import ContinuousColumnError, DataError, QueryError, listing
from docalc.graph.graph import Graph
from docalc.graph.variables import Event, Symbol, joined, reading_order
from docalc.language import tree
from docalc.language.builder import E
from docalc.language.sources import observational
from docalc.language.tree import Expr, Term
from docalc.solve.estimate import Estimate
from docalc.solve.identify import Identification, identify, marked_effect

_BATCH_CELLS: Final = 1 << 20
_USE_BOUNDS: Final = "The data do not determine this: `bounds` gives the range that they allow."


def evaluate(
    graph: Graph,
    query: str | Expr | None,
    data: Any,
    *,
    exact: bool = False,
    interval: float | None = None,
    replicates: int = 1000,
    seed: int = 0,
) -> Estimate:
    """Identify the query from the data's sources, and put their frequencies into the formula.

    `data` is a `Table`, a frame, a path or a `Model`, or else maps source terms to tables. Free symbols give a table
    of values. `exact` gives sympy rationals. `interval=0.95` adds a percentile interval, from so many seeded
    bootstrap replicates. Each table is read once, and the cost then depends on its distinct rows. With no query it is
    the effect of the marked exposure on the outcome: P(outcome|do(exposure)), or the mean of a continuous outcome.

    >>> table = Table.read("examples/smoking.csv", weight="n")
    >>> evaluate(Graph.parse("X -> Z -> Y; X <-> Y"), "P(Y=1|do(X=1))", table, exact=True).value
    181/400
    """
    if query is None:
        answer = partial(evaluate, graph, data=data, exact=exact, interval=interval, replicates=replicates, seed=seed)
        try:
            return answer(marked_effect(graph))
        except DataError:
            if not _has_continuous_outcome(graph, data):
                raise
        return answer(E(graph.outcome, do=graph.exposure))
    if interval is not None:
        check_request(interval, replicates, seed)
    if isinstance(data, Model):
        return _on_model(_identified(identify(graph, query)), data, exact=exact, interval=interval)
    tables = tables_of(graph, data)
    if isinstance(data, Mapping):
        found = _identified(identify(graph, query, given=list(tables)))
    else:
        found, tables = _from_columns(_identified(identify(graph, query)), *tables.values())
    formula, empirical = _counted(found, tables, exact=exact)
    plan = _Plan(found, formula, empirical)
    studies = list(empirical.studies.values())
    sizes = [study.counts.sample_size for study in studies]
    is_symbolic = any(hasattr(n, "free_symbols") for s in studies if empirical.exact for n in s.counts.weights)
    estimate = Estimate(
        found,
        plan.values(empirical, exact=empirical.exact),
        rows=dict(zip(empirical.studies, sizes, strict=True)),
        dropped=sum(study.counts.dropped for study in studies),
        thinnest=None if is_symbolic else empirical.thinnest(formula),
    )
    if interval is None:
        return estimate
    if reason := why_no_interval(studies):
        return replace(estimate, no_interval=reason)
    ends = plan.intervals(empirical, list(estimate.values), interval, replicates, seed)
    reason = None if len(ends) == len(estimate.values) else "most replicates leave a stratum empty"
    return replace(estimate, intervals=ends, no_interval=reason)


def _has_continuous_outcome(graph: Graph, data: Any) -> bool:
    try:
        if len(graph.outcome) == 1 and not isinstance(data, Model):
            read_studies(graph, tables_of(graph, data), set(graph.outcome), exact=False)
    except DataError as error:
        return isinstance(error, ContinuousColumnError)
    return False


def _identified(found: Identification) -> Identification:
    if found.formula is None:
        raise QueryError(f"{found}\nThere is no formula to evaluate: `bounds` gives the range that the data allow.")
    return found


def _formula(found: Identification) -> Expr:
    assert found.formula is not None
    return found.formula


def _nodes(expr: Expr) -> set[str]:
    """The nodes whose values the expression needs."""
    parts = [part for body in expr.bodies() for part in body.walk()]
    symbols = [s for part in parts for s in (part.symbols if isinstance(part, tree.Sum) else ())]
    named = {node for part in parts if isinstance(part, Term) for node, _ in part.assignments()}
    return named | {symbol.node for symbol in (*symbols, *expr.free)}


def _from_columns(found: Identification, table: Table) -> tuple[Identification, dict[Term, Table]]:
    """If the formula needs a column that the table lacks, there may be another that does not."""
    graph = found.graph
    present = [node for node in graph.observed if table.has(node)]
    needed = _nodes(_formula(found))
    if present and any(node in needed and node not in present for node in graph.observed):
        marginal = Term(frozenset(Event(node, Symbol(node)) for node in present))
        if (other := identify(graph, found.query, given=[marginal])).formula is not None:
            return other, {marginal: table}
    return found, {observational(graph): table}


def _counted(found: Identification, tables: dict[Term, Table], *, exact: bool) -> tuple[Expr, Empirical]:
    """The formula to compute and the counts that it needs. An outcome that cannot be tabulated is averaged."""
    graph, formula = found.graph, _formula(found)
    offered = {n for s, table in tables.items() for n in columns_of(graph, s) if table.has(n)}
    nodes = _nodes(formula) | (_nodes(found.query) & offered)
    terms = [*formula.terms(), *(tree.term([Event(symbol.node, symbol)]) for symbol in found.arbitrary)]
    used = {source for term in terms if (source := source_of(graph, tables, term))}
    unseen = nodes.difference(*(columns_of(graph, source) for source in used))
    tables = {s: t for s, t in tables.items() if s in used or unseen.intersection(columns_of(graph, s))} or tables
    averaged = averaged_nodes(found.query)
    try:
        studies, domains = read_studies(graph, tables, nodes, exact=exact)
        for node in filter(domains.__contains__, averaged):  # bins, 12% and 1,200 are numbers only in the table
            domains.numbers(node)
        return formula, Empirical(graph, studies, domains)
    except (DataError, QueryError) as error:
        refusal = error
    for node in averaged:
        if node not in graph.domains and (linear := by_moments(formula, node)) is not None:
            try:
                studies, domains = read_studies(graph, tables, nodes, exact=exact, averaged=node)
                return linear, Empirical(graph, studies, domains, averaged=node)
            except DataError as error:
                refusal = error
    raise refusal


def _on_model(found: Identification, model: Model, *, exact: bool, interval: float | None) -> Estimate:
    if missing := sorted(_nodes(_formula(found)) - model.domains.keys()):
        raise DataError(f"The model has no node {listing(missing)}. Its nodes are {listing(model.domains)}.")
    if exact and not model.exact:
        raise DataError("This model's chances are floats, so it has no exact values. Build it from Fractions.")
    values = _Plan(found, _formula(found), model).values(model, exact=exact)
    return Estimate(found, values, no_interval=None if interval is None else "a model has no sample size")


class _Plan:
    """A formula, the symbols that the answer ranges over, and the weight to average the others by."""

    def __init__(self, found: Identification, formula: Expr, data: Empirical | Model) -> None:
        self.formula, self.arbitrary = formula, frozenset(found.arbitrary)
        self.symbols = sorted(
            (s for s in found.query.free if s.node in data.domains or s in formula.free), key=reading_order
        )
        # Identification divides only to condition, so its ratios are bounded. The user's own need not be.
        self.bounded_ratios = not _multiplies_a_ratio(found.query)
        self.weight = _weight(found.arbitrary, data)
        self.widest = 1
        _check_values(found.query.terms(), data.domains, getattr(data, "averaged", None))

    def _factor(self, evaluator: Evaluator) -> Factor:
        factor = evaluator.factor(self.formula)
        return evaluator.average(factor, self.arbitrary, self.weight) if self.arbitrary else factor

    def values(self, data: Distribution, *, exact: bool) -> ValueTable:
        evaluator = Evaluator(data, bounded_ratios=self.bounded_ratios)
        table = evaluator.table(self._factor(evaluator), self.symbols)
        table.require_defined(_USE_BOUNDS)
        if not table:
            raise DataError(f"The data have too few values for {joined(self.symbols, ', ')} to differ where they must.")
        self.widest = evaluator.widest
        return replace(table, cells={key: (_simplified if exact else float)(value) for key, value in table.items()})

    def intervals(
        self, data: Empirical, keys: list[Labels], level: float, replicates: int, seed: int
    ) -> dict[Labels, Interval]:
        limits.CELLS.check(len(keys) * replicates, "State values for some symbols, or ask for fewer replicates.")
        studies = list(data.studies.values())
        at_once = max(1, _BATCH_CELLS // max(self.widest, len(keys), *(len(s.counts.weights) for s in studies)))
        batches = resamples(studies, replicates, seed=seed, at_once=at_once)
        drawn = np.concatenate([self._replicates(data, batch) for batch in batches])
        ends = {key: percentile_interval(values, level) for key, values in zip(keys, drawn.T, strict=True)}
        return {key: interval for key, interval in ends.items() if interval}

    def _replicates(self, data: Empirical, batch: Sequence[Resample]) -> Array:
        """A row for each replicate and a column for each value of the answer, with NaN where that is undefined."""
        replicas = Empirical(
            data.graph, list(data.studies.values()), data.domains, averaged=data.averaged, resamples=batch
        )
        evaluator, count = Evaluator(replicas, bounded_ratios=self.bounded_ratios), len(batch[0].weights)
        values, gaps = whole(self._factor(evaluator)).along([REPLICATE, *self.symbols])
        shape = [count, *(len(data.domains[symbol.node]) for symbol in self.symbols)]
        cells = np.broadcast_to(values if gaps is None else np.where(gaps == 0, values, np.nan), shape)
        by_value = np.moveaxis(cells, 0, -1)
        return np.stack([by_value[at] for at in evaluator.positions(self.symbols)], axis=1)


def _multiplies_a_ratio(query: Expr) -> bool:
    """Whether one of the query's own ratios can meet a factor of zero, which a plain risk ratio cannot."""
    inner = [part for part in query.walk() if isinstance(part, tree.Product)]
    bodies = [*inner, *(definition.body for definition in tree.definitions_in([query]))]
    return any(isinstance(part, tree.Ratio) and part.denominator.terms() for body in bodies for part in body.walk())


def _weight(arbitrary: Iterable[Symbol], data: Empirical | Model) -> Expr:
    """The probability of the symbols' values: jointly if a source gives that, else of each that some source gives."""
    layers: dict[int, list[Event]] = {}
    for symbol in arbitrary:
        taken = sum(event.node == symbol.node for events in layers.values() for event in events)
        layers.setdefault(taken, []).append(Event(symbol.node, symbol))

    def given(events: list[Event]) -> bool:
        return isinstance(data, Model) or source_of(data.graph, data.studies, tree.term(events)) is not None

    groups = [part for events in layers.values() for part in ([events] if given(events) else [[e] for e in events])]
    return tree.product(tree.term(events) for events in groups if given(events))


def _check_values(terms: list[Term], domains: Domains, averaged: str | None) -> None:
    """The formula may have lost a value that the query states, and it takes two spellings for two values."""
    spelt: dict[tuple[str, int], str] = {}
    for node, value in sorted((pair for term in terms for pair in term.assignments()), key=str):
        if isinstance(value, str) and node in domains and node != averaged:
            other = spelt.setdefault((node, domains.position(node, value)), value)
            if other != value:
                raise QueryError(f"{node}={other} and {node}={value} are one value. Spell it one way.")


def _simplified(value: Any) -> Any:
    import sympy

    return sympy.Rational(value) if isinstance(value, Fraction) else tidied(value)
