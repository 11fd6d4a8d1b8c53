"""Expressions, claims and derivations, from text or as trees, checked against a graph."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TypeVar

from docalc import limits
from docalc.errors import ParseError
from docalc.graph.graph import Graph, require_graph
from docalc.graph.variables import ACTUAL, Symbol, Variable, assignments, settings_in
from docalc.language.claims import Claim, Independence, Monotone, WrittenDerivation
from docalc.language.names import check_symbols, check_worlds
from docalc.language.terms import Terms
from docalc.language.tree import Expr, Magnitude, Sum, Term, Use
from docalc.language.written import SIMPLE_TERM, Mistake, check_nesting

Result = TypeVar("Result")


def parse(expression: str | Expr, graph: Graph) -> Expr:
    """Read an expression, or check one that is already a tree, and spell its nodes as the graph does.

    >>> parse("P(Y | do(X), Z=1)", Graph([("X", "Y"), ("Z", "Y")]))
    <Expr P(y|do(x),Z=1)>
    """
    if isinstance(expression, Expr):
        if _fits(expression, graph):
            return expression
        from docalc.language.text import ExactPrinter

        # Reading its text applies every convention and check, and shows the place of a fault.
        expression = ExactPrinter([expression]).whole(expression)
    return _located(_read_expression, expression, graph, "an expression, such as P(y|do(x))")


def parse_claim(claim: str | Claim, graph: Graph) -> Claim:
    """Read an independence or monotonicity claim, or check one that is already built.

    >>> print(parse_claim("{Y_x, Y_x'} _||_ X", Graph([("X", "Y")])))
    <Y_{x'}, Y_{x}> ⫫ X
    """
    from docalc.language.statements import read_claim
    from docalc.language.text import ExactPrinter

    text = ExactPrinter([]).claim(claim) if isinstance(claim, Independence | Monotone) else claim
    return _located(read_claim, text, graph, "a claim, such as Y ⫫ X | Z")


def parse_claims(claims: str | Claim | Iterable[str | Claim], graph: Graph) -> tuple[Claim, ...]:
    """Read one claim, or each of several."""
    several = [claims] if isinstance(claims, str) or not isinstance(claims, Iterable) else claims
    return tuple(parse_claim(claim, graph) for claim in several)


def parse_derivation(text: str, graph: Graph | None = None) -> WrittenDerivation:
    """Read `assume` lines, lemmas and chains of equations. Without a graph, the text must state its own."""
    from docalc.language.statements import read_derivation

    return _located(lambda text, _: read_derivation(text, graph), text, graph or Graph(), "a derivation")


def _located(read: Callable[[str, Graph], Result], text: object, graph: object, wanted: str) -> Result:
    if not isinstance(text, str):
        raise ParseError(f"Expected the text of {wanted}, but got {type(text).__name__}.")
    limits.TEXT.check(len(text))
    try:
        return read(text, require_graph(graph))
    except Mistake as mistake:
        from docalc.graph.syntax import error_at

        raise error_at(text, mistake.at, mistake.message) from None


def _read_expression(text: str, graph: Graph) -> Expr:
    if found := SIMPLE_TERM.fullmatch(text):
        term = Terms(graph).simple_term(found)
        check_symbols(term.free if graph.domains else (), graph)
        return term
    from docalc.language.statements import read_expression

    return read_expression(text, graph)


def _fits(expr: Expr, graph: Graph) -> bool:
    """Whether the tree is what reading its text would give."""
    if not isinstance(graph, Graph):
        return False
    if type(expr) is Term:
        fits = _term_fits(expr, graph)
    else:
        bodies = expr.bodies()
        check_nesting(max(body.height for body in bodies))
        fits = all(_node_fits(node, graph) for body in bodies for node in body.walk())
    if fits and graph.domains:
        try:
            check_symbols(expr.free, graph)
        except Mistake:
            return False
    return fits


def _node_fits(node: Expr, graph: Graph) -> bool:
    if isinstance(node, Term):
        return _term_fits(node, graph)
    if isinstance(node, Use):
        pairs = zip(node.definition.parameters, node.arguments, strict=True)
        return all(_value_fits(parameter.node, value, graph) for parameter, value in pairs)
    symbols = node.symbols if isinstance(node, Sum) else [node.symbol] if isinstance(node, Magnitude) else ()
    return all(_value_fits(s.node, s, graph) and not graph.mask(s.node) & graph.marked["transport"] for s in symbols)


def _value_fits(node: str, value: object, graph: Graph) -> bool:
    position = graph.index.get(node)
    if position is None or type(graph.order[position]) is not type(node):
        return False
    return not isinstance(value, str) or value in graph.domains.get(node, (value,))


def _term_fits(term: Term, graph: Graph) -> bool:
    marked, do = graph.marked, term.do
    if len(do) > 1 and len({node for node, _ in do}) < len(do):
        return False
    if not (graph.domains or marked["selection"] or marked["transport"]):
        # identify's commonest input, and so worth a loop with no calls.
        index, order = graph.index, graph.order
        for item in (*term.outcomes, *term.given, *do):
            node = item[0]
            if node not in index or type(order[index[node]]) is not type(node) or (len(item) == 3 and item[2]):
                break
        else:
            return True
    return _worlds_fit(term, graph) and _marks_fit(term, graph)


def _worlds_fit(term: Term, graph: Graph) -> bool:
    events = term.outcomes | term.given
    worlds = {term.do, *(event.world for event in events)}
    worlds |= {held.world for world in worlds for _, held in settings_in(world) if isinstance(held, Variable)}
    check_worlds(worlds)
    named = [*(event[:2] for event in events), *(setting for world in worlds for setting in world)]
    is_set_once = all(len(dict(world)) == len(world) for world in worlds)
    return is_set_once and all(_value_fits(node, value, graph) for node, value in named)


def _marks_fit(term: Term, graph: Graph) -> bool:
    selection, transport = graph.marked["selection"], graph.marked["transport"]
    if not selection | transport:
        return True
    conditions = [
        event for event in term.given if not (graph.mask(event.node) & transport and event[1:] == ("1", ACTUAL))
    ]
    named = [node for node, _ in (*assignments([*term.outcomes, *conditions]), *term.do)]
    bare = [node for node, value, _ in conditions if value == Symbol(node)]
    return not (graph.mask(named) & transport or graph.mask(bare) & selection)
