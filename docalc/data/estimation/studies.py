"""One table per source: checked, reduced to counts, and given common levels. `evaluate` and `bounds` start here.

tables = tables_of(graph, data)                        # {source term: Table}
studies, domains = read_studies(graph, tables, nodes)  # counts of those nodes, with the same codes in each
"""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from os import PathLike
from typing import Any, NamedTuple

import numpy as np

from docalc.data.counts import Counts, code_type
from docalc.data.domains import Domains, same_number
from docalc.data.table import Table
from docalc.errors import DataError, listing, suggestion
from docalc.graph.graph import Graph
from docalc.language.sources import observational, read_source, roles
from docalc.language.tree import Term


class Study(NamedTuple):
    """A source's counts. Its `design` nodes, the arms and strata, have sizes that were fixed and not drawn."""

    source: Term
    counts: Counts
    design: tuple[str, ...]


def as_table(data: Any) -> Table:
    """A table, or the one in a file or a frame, which then has a row for each unit."""
    if isinstance(data, Table):
        return data
    return Table.read(data) if isinstance(data, str | PathLike) else Table.from_frame(data)


def columns_of(graph: Graph, source: Term) -> tuple[str, ...]:
    """The nodes of a source that have columns, which selection and transport nodes do not."""
    outcomes, do, given = roles(graph, source)
    return graph.names((outcomes | do | given) & graph.measured)


def tables_of(graph: Graph, data: Any) -> dict[Term, Table]:
    """The table of each source. A lone table is the joint of the observed nodes, and may lack those not needed."""
    if not isinstance(data, Mapping):
        return {observational(graph): as_table(data)}
    if not data:
        raise DataError('There are no tables. Give one, or one for each source: {"P(Y|do(X))": table}.')
    tables: dict[Term, Table] = {}
    for written, content in data.items():
        if isinstance(content, Sequence | np.ndarray) and not isinstance(content, str):
            raise DataError(
                f"{written} maps to a list, not to a table. Build one with Table.from_rows or from a frame."
            )
        source = read_source(graph, written)
        if source in tables:
            raise DataError(f"The source {written} is given twice. Put its rows in one table.")
        with _naming(source):
            tables[source] = table = as_table(content)
            for node in columns_of(graph, source):
                if not table.has(node):
                    raise DataError(f"{table.name} has no column {node}. {suggestion(node, table.columns)}")
    return tables


@contextmanager
def _naming(source: Term, *, wanted: bool = True) -> Iterator[None]:
    try:
        yield
    except DataError as error:
        raise (DataError(f"In the source {source}: {error}") if wanted else error) from None


def read_studies(
    graph: Graph,
    tables: Mapping[Term, Table],
    nodes: Collection[str],
    *,
    exact: bool = False,
    averaged: str | None = None,
) -> tuple[list[Study], Domains]:
    """For each source the counts of its design nodes and of those among `nodes`, and the values of all these.

    A declared domain must hold each table's levels. Without one, the tables must have the same levels. The
    `averaged` node is no key: it is in the `totals` of the sources that measure it.
    """
    several = list(tables) != [observational(graph)]
    studies = []
    for source, table in tables.items():
        outcomes, do, given = roles(graph, source)
        design = graph.names((do | given) & graph.measured)
        keys = [*design, *(node for node in graph.names(outcomes) if node in nodes and node != averaged)]
        mean = averaged if averaged in graph.names(outcomes) else None
        with _naming(source, wanted=several):
            studies.append(Study(source, table.counts(keys, exact=exact, averaged=mean), design))
    if len({study.counts.weights.dtype for study in studies}) > 1 and not exact:  # no float may join symbols
        return read_studies(graph, tables, nodes, exact=True, averaged=averaged)
    domains = Domains(graph.domains)
    origins = dict.fromkeys(domains, "the graph declares")
    for k, (source, counts, design) in enumerate(studies):
        for node, levels in zip(counts.nodes, counts.levels, strict=True):
            domains.setdefault(node, levels)
            origins.setdefault(node, f"the source {source} has")
            if levels != domains[node] and node not in graph.domains and tables[source].is_binned(node):
                raise DataError(
                    f"In the source {source}, {node} has the bins {listing(levels)}, but {origins[node]} "
                    f"{listing(domains[node])}. Give every table the same cut points, with rows in each bin."
                )
        with _naming(source, wanted=several):
            studies[k] = Study(source, _recoded(counts, domains, origins, graph.domains), design)
    return studies, domains


def _recoded(counts: Counts, domains: Domains, origins: Mapping[str, str], declared: Collection[str]) -> Counts:
    levels = tuple(domains[node] for node in counts.nodes)
    if levels == counts.levels:
        return counts
    codes = counts.codes.astype(code_type([*levels, *counts.levels]))
    for axis, (node, own, common) in enumerate(zip(counts.nodes, counts.levels, levels, strict=True)):
        position = {label: k for k, label in enumerate(common)}
        matches = [[label] if label in position else same_number(label, common) for label in own]
        found = {alike[0] for alike in matches if len(alike) == 1}
        if len(found) < len(own) or (node not in declared and len(found) < len(common)):
            fix = (
                "" if node in declared else f' If a value just did not occur, declare them all: {node} [values="..."].'
            )
            raise DataError(
                f"{node} has the values {listing(own)}, but {origins[node]} {listing(common)}. Make them agree.{fix}"
            )
        codes[:, axis] = np.array([position[alike[0]] for alike in matches])[codes[:, axis]]
    return replace(counts, levels=levels, codes=codes).merged()
