"""Bounds on what the data do not identify.

1. A `question` finds the nodes that it needs, and coarser graphs for when those are too many (`reduction`).
2. Its `sources` give cells, which are counted (`tables`) or symbols. With them the query and the
   assumptions become a `problem`: `polynomials` in the probabilities of response patterns. `events` expands each
   probability, `factors` puts in those that the data give, and `quotients` does the query's arithmetic.
3. A `diagram` holds every distribution of the patterns as a flow.
4. With counts, `numeric` tries the `forms` of the linear `program` over those flows. `ends` finds and certifies its
   range by HiGHS (`simplex`), after `fitting` if the data fit no model. On request, the optimal flows become models
   (`attaining`) of the user's graph (`lifting`).
5. Without counts, `symbolic` has `formulas` list the `vertices` of the dual program.

Either way the answer is a `result`.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from typing import Any

from docalc.data.domains import Domains
from docalc.data.estimation import intervals
from docalc.data.estimation.studies import read_studies, tables_of
from docalc.data.model import Model
from docalc.data.table import Table
from docalc.errors import DataError, LimitError, QueryError, listing
from docalc.graph.graph import Graph
from docalc.graph.variables import Event, Symbol, reading_order
from docalc.language.claims import Claim
from docalc.language.parser import parse, parse_claims
from docalc.language.tree import ZERO, Expr, Term
from docalc.solve.bounds.attaining import Attaining
from docalc.solve.bounds.numeric import Numeric, dropped_rows
from docalc.solve.bounds.problem import choices
from docalc.solve.bounds.question import Question
from docalc.solve.bounds.quotients import Stated, UndefinedError
from docalc.solve.bounds.result import Bounds, BoundsTable
from docalc.solve.bounds.tables import Tables
from docalc.solve.estimate import Estimate
from docalc.solve.evaluate import evaluate
from docalc.solve.identify import identify, marked_effect

__all__ = ["Bounds", "BoundsTable", "bounds"]


def bounds(
    graph: Graph,
    query: str | Expr | None,
    data: Any = None,
    *,
    assume: str | Claim | Iterable[str | Claim] = (),
    given: str | Iterable[str | Expr] | None = None,
    relax: bool = False,
    interval: float | None = None,
    replicates: int = 1000,
    seed: int = 0,
) -> Bounds | BoundsTable:
    """The least and the greatest value of the query in the models that fit the graph, the data and the assumptions.

    `data` is as for `evaluate`. Without it the bounds are formulas in the terms of the sources that are `given`, by
    default the observed joint, and a node is binary unless it declares its values. Free symbols give a table of bounds.
    `assume` takes `monotone(X,Y)` and independence claims. Data that no model fits are an error, unless chance explains
    it or `relax` is set. `interval=0.95` adds a bootstrap interval for the range, from so many seeded replicates.

    This is a linear program over response types. Its size grows with the strata, and exponentially with the number of
    values that an instrument and its treatment both have. One that is too large is replaced by a looser one.

    >>> table = Table.from_rows("XYn", [(1, 1, 30), (1, 0, 10), (0, 1, 20), (0, 0, 40)], weight="n")
    >>> bounds(Graph.parse("X -> Y; X <-> Y"), "P(Y=1|do(X=1))", table)
    0.3 ≤ P(Y=1|do(X=1)) ≤ 0.9   (sharp)
    """
    expr = marked_effect(graph) if query is None else parse(query, graph)
    claims = tuple(dict.fromkeys(parse_claims(assume, graph)))
    if data is None:
        if interval is not None:
            raise QueryError("An interval needs a table of counts. Without one the bounds are formulas.")
        from docalc.solve.bounds.symbolic import Symbolic

        found = identify(graph, expr, given=given)
        if not found.sources:
            raise QueryError('Bounds need the experiments listed, as in given=["P(X,Y)", "P(Y|do(X))"].')
        symbolic = Symbolic(Question(graph, expr, found.sources, claims), found)
        return _each(expr, symbolic.domains, symbolic.bounds)
    if given is not None:
        raise QueryError('With tables, the sources are the keys of the data: {"P(Y|do(X))": table}. Leave out `given`.')
    if interval is not None:
        intervals.check_request(interval, replicates, seed)
    tables = _tables(graph, data.table() if isinstance(data, Model) else data)
    numeric = Numeric(
        Question(graph, expr, list(tables), claims), Tables(graph, tables), relax, interval, replicates, seed
    )
    estimate = None
    if identify(numeric.question.graph, expr, given=list(tables)).formula is not None:
        # Empty strata can spoil the formula, and the program copes with them. It meets any other fault again.
        with suppress(DataError):
            estimate = evaluate(graph, expr, tables, interval=interval, replicates=replicates, seed=seed)
    nodes = {symbol.node for symbol in expr.free}
    domains = read_studies(graph, tables, nodes)[1] if nodes else Domains()
    return _each(
        expr,
        domains,
        _points(numeric, estimate) if estimate else lambda values: numeric.bounds(expr.substitute(values)),
    )


def _tables(graph: Graph, data: Any) -> dict[Term, Table]:
    """A lone table is the joint of the nodes that it has columns for. The others count as hidden."""
    tables = tables_of(graph, data)
    if isinstance(data, Mapping):
        return tables
    [table] = tables.values()
    if not (present := [node for node in graph.observed if table.has(node)]):
        raise DataError(f"None of the table's columns, {listing(table.columns)}, is a node: {listing(graph.observed)}.")
    return {Term(frozenset(Event(node, Symbol(node)) for node in present)): table}


def _points(numeric: Numeric, estimate: Estimate) -> Callable[[Stated], Bounds]:
    """An identified query's values. Assumptions cannot move them, but the data may still contradict those."""
    question = numeric.question
    relaxations: list[str] = []
    if question.claims:
        with suppress(LimitError):
            relaxations = numeric.finest(ZERO).relaxations
    remarks = [f"No interval: {estimate.no_interval}."] * bool(estimate.no_interval) + dropped_rows(estimate.dropped)

    def point(values: Stated) -> Bounds:
        key = tuple(values[symbol] for symbol in estimate.values.symbols)
        return Bounds(
            query := question.query.substitute(values),
            estimate.values[key],
            estimate.values[key],
            True,
            tuple(question.claims),
            (*relaxations, *remarks),
            graph=question.whole,
            relaxed=bool(relaxations),
            interval=estimate.intervals.get(key),
            identification=estimate.identification,
            attaining=Attaining(question, numeric.tables, query),
        )

    return point


def _each(query: Expr, domains: Domains, solve: Callable[[Stated], Bounds]) -> Bounds | BoundsTable:
    if not query.free:
        return solve({})
    table = BoundsTable(tuple(sorted(query.free, key=reading_order)), {}, {})
    for values in choices(query.free, domains):
        try:
            table.cells[tuple(values.values())] = solve(values)
        except UndefinedError as error:
            table.undefined[tuple(values.values())] = str(error)
    return table
