"""Data sources: terms such as P(Y|do(X),Z) that stand for a whole table."""

from __future__ import annotations

from collections.abc import Iterable

from docalc.errors import DocalcError, QueryError
from docalc.graph.graph import Graph
from docalc.graph.masks import Mask
from docalc.graph.variables import Event, Symbol
from docalc.language.tree import Expr, Term


def observational(graph: Graph) -> Term:
    """The joint distribution of the observed nodes, which is the source when none is named."""
    return Term(frozenset(Event(node, Symbol(node)) for node in graph.observed))


def read_source(graph: Graph, written: str | Expr) -> Term:
    """The source that the text or tree names, if it can name a table. An error quotes it as it was written."""
    from docalc.language.parser import parse

    try:
        expr = parse(written, graph)
    except DocalcError as error:
        raise type(error)(f"In the source {written}: {error}") from None
    if not isinstance(expr, Term) or not expr.is_regular:
        raise QueryError(f"The source {written} must be one term that names no node twice, such as P(Y,Z|do(X)).")
    for node, value in sorted(expr.assignments(), key=lambda assignment: assignment[0]):
        bit = graph.mask(node)
        if bit & graph.marked["latent"]:
            raise QueryError(f"The source {written} names {node}, which is latent. Remove it, or its [latent] mark.")
        if bit & graph.measured and isinstance(value, str):
            raise QueryError(
                f"The source {written} states a value of {node}. A source covers every value: write {node}."
            )
        if not bit & graph.measured and Event(node, "1") not in expr.given:
            raise QueryError(f"The source {written} must have {node} among its conditions, as in P(Y|{node}).")
    return expr


def roles(graph: Graph, term: Term) -> tuple[Mask, Mask, Mask]:
    """The nodes of a single-world term: its outcomes, its interventions and its conditions."""
    outcomes, do, given = (graph.mask([item.node for item in part]) for part in (term.outcomes, term.do, term.given))
    return outcomes, do, given


def provides(graph: Graph, source: Term, term: Term) -> bool:
    """Whether the term is a marginal or a conditional of the source's table."""
    if not term.is_single_world:
        return False
    measured, set_by_source, strata = roles(graph, source)
    outcomes, do, given = roles(graph, term)
    same_sample = all(event in term.given for event in source.given if isinstance(event.value, str))
    return (
        same_sample
        and do == set_by_source
        and not (strata & ~given or outcomes & ~measured or given & ~measured & ~strata)
    )


def provider(graph: Graph, sources: Iterable[Term], term: Term) -> Term | None:
    """The first source that provides the term."""
    return next((source for source in sources if provides(graph, source, term)), None)
