"""Whole texts: an expression with its definitions, a claim, a derivation."""

from __future__ import annotations

import re
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter

from lark import Token, Tree

from docalc.graph.graph import Graph
from docalc.graph.variables import Event, Symbol, Variable
from docalc.language.citations import Citations
from docalc.language.claims import Claim, Independence, Monotone, WrittenChain, WrittenDerivation, WrittenStep
from docalc.language.formulas import Formulas
from docalc.language.layout import syntax_tree
from docalc.language.names import Names, check_symbols, check_worlds
from docalc.language.pieces import Call, Plain, Syntax, call_in, pieces_of, start_of
from docalc.language.tree import Expr, term
from docalc.language.written import Intervention, Item, Mistake

_NO_DEFINITION = "expected a definition after `where`, such as q1(x,y) = P(y|x)."


def read_expression(text: str, graph: Graph) -> Expr:
    formulas = Formulas(graph)
    # Most queries are one term, which needs few of the terminals that a first parse has to compile.
    expr = formulas.lone_term(Plain(text, 0)) if re.fullmatch(r"P\([^()#%]*\)", text) else _expression(text, formulas)
    check_symbols(expr.free if graph.domains else (), graph)
    return expr


def _expression(text: str, formulas: Formulas) -> Expr:
    statements = _define(formulas, syntax_tree(text, "text", lines=False).children)
    if not statements:
        raise Mistake(0, "expected an expression, such as P(y|do(x)), but found none.")
    first, *others = statements
    if isinstance(first, Token) or first.data != "chain":
        raise Mistake(start_of(first), "expected an expression, but found a derivation. Check it with verify.")
    if extra := [*first.children[1:], *others]:
        raise Mistake(start_of(extra[0]), "expected the end of the expression. To check an equation, use verify.")
    return formulas.formula(first.children[0])


def read_claim(text: str, graph: Graph) -> Claim:
    return _claim(Names(graph), syntax_tree(text, "claim", lines=False))


def read_derivation(text: str, graph: Graph | None) -> WrittenDerivation:
    lines = syntax_tree(text, "text", lines=True).children
    graph = _graph(text, [line for line in lines if isinstance(line, Token) and line.type == "GRAPH"], graph)
    formulas = Formulas(graph)
    assumptions: list[Claim] = []
    chains: list[WrittenChain] = []
    statements = [statement for statement in _define(formulas, lines) if not isinstance(statement, Token)]
    citations = Citations(formulas.terms)
    names = [citations.declare(s.children[0]) if s.data == "lemma" else None for s in statements]
    for name, statement in zip(names, statements, strict=True):
        if statement.data != "assumption":
            chains.append(_chain(text, formulas, citations, name, statement.children[1] if name else statement))
        elif chains:
            raise Mistake(start_of(statement), "`assume` lines come first. Move this one above the derivation.")
        else:
            assumptions.append(_claim(formulas.terms, statement.children[1]))
    if not chains:
        raise Mistake(len(text.rstrip()), "expected a derivation, such as P(y|do(x)) = P(y|x), but found none.")
    return WrittenDerivation(graph, tuple(assumptions), tuple(chains))


def _graph(text: str, stated: list[Token], passed: Graph | None) -> Graph:
    if len(stated) > 1:
        raise Mistake(start_of(stated[1]), "a derivation has one graph. Remove this one, or merge the two.")
    if not stated:
        if passed is None:
            raise Mistake(0, "the derivation needs a graph. Pass one, or begin with a line such as `graph: X -> Y`.")
        return passed
    start, end = start_of(stated[0]), start_of(stated[0]) + len(stated[0])
    if ours := re.match(r"[Gg]raph\s*([:{])", stated[0]):
        start, end = start + ours.end(), end - (ours[1] == "{")
    # Blanks in place of what precedes it keep the lines and columns of the graph's errors right.
    graph = Graph.parse(re.sub(r"[^\n]", " ", text[:start]) + text[start:end])
    if passed is not None and passed != graph:
        raise Mistake(start_of(stated[0]), "this graph differs from the one that was passed. Give only one of them.")
    return passed or graph


def _define(formulas: Formulas, lines: list[Syntax]) -> list[Syntax]:
    """Read the `where` definitions, each after those that it uses, and return the other statements."""
    bodies: dict[str, tuple[Call, Syntax]] = {}
    others = []
    in_block = expected = False
    for line in lines:
        if isinstance(line, Token) and line.type != "GRAPH":
            expected = expected or line.type == "WHERE"
            continue
        head = _head(line) if in_block or expected else None
        # After a block, `q1(x) = ...` for a q1 that is already defined begins a chain.
        in_block = head is not None and head.name not in bodies
        if head and in_block:
            bodies[head.name] = head, line.children[1].children[1]
        elif expected:
            again = f"{head.name} is defined twice." if head else _NO_DEFINITION
            raise Mistake(start_of(line), again)
        else:
            others.append(line)
        expected = False
    if expected:
        raise Mistake(start_of(lines[-1]), _NO_DEFINITION)
    uses = {name: [used for used in _calls(body) if used in bodies] for name, (_, body) in bodies.items()}
    try:
        order = list(TopologicalSorter(uses).static_order())
    except CycleError as error:
        cycle = error.args[1][::-1]
        raise Mistake(
            bodies[cycle[0]][0].at, f"the definitions go round in a circle: {' uses '.join(cycle)}."
        ) from None
    for name in order:
        formulas.define(*bodies[name])
    return others


def _head(line: Syntax) -> Call | None:
    """The left side of a line that has the shape of a definition."""
    if getattr(line, "data", None) != "chain" or len(line.children) != 2:
        return None
    left, step = line.children
    if len(step.children) != 2 or left.data != "product" or len(pieces := pieces_of(left)) != 1:
        return None
    return call_in(pieces[0][1])


def _calls(body: Syntax) -> Iterator[str]:
    pending = [body]
    while pending:
        node = pending.pop()
        if isinstance(node, Token):
            yield from re.findall(r"(?<!\S)q[0-9]+(?=\()", node) if node.type == "PLAIN" else ()
        elif call := call_in(node):
            yield call.name
        elif isinstance(node, Tree) and node.data != "sum":
            pending += node.children


def _chain(text: str, formulas: Formulas, citations: Citations, name: str | None, node: Syntax) -> WrittenChain:
    start, steps = formulas.formula(node.children[0]), []
    for step in node.children[1:]:
        equals, formula, *notes = step.children
        written = text[start_of(equals) + len(equals) : equals.end_pos].strip()
        cited = tuple(citation for note in (equals, *notes) for citation in citations.read(note))
        steps.append(WrittenStep(formulas.formula(formula), cited, equals.line, written))
    if formulas.terms.graph.domains:
        check_symbols(start.free.union(*[step.result.free for step in steps]), formulas.terms.graph, start_of(node))
    return WrittenChain(name, start, tuple(steps))


def _claim(names: Names, node: Syntax) -> Claim:
    if node.data == "bracketed":
        node = node.children[1]
    if node.data == "monotone":
        head, items = node.children
        variables = [names.variable(item) for item in items]
        if len(variables) != 2 or variables[0] == variables[1] or any(variable.world for variable in variables):
            raise Mistake(start_of(head), "monotone takes a cause and its effect, as in monotone(X,Y).")
        return Monotone(variables[0].node, variables[1].node)
    left, right, conditions = (list(side.children[-1]) if side else [] for side in node.children)
    do = names.world(item for item in conditions if isinstance(item, Intervention))

    def in_force(event: Event) -> Event:
        return next(iter(term([event], (), do).in_worlds()[0])) if do else event

    def variables_in(items: list[Item]) -> frozenset[Variable]:
        return frozenset(in_force(Event(v.node, Symbol(v.node), v.world)).variable for v in map(names.variable, items))

    observed = [item for item in conditions if not isinstance(item, Intervention)]
    stated = [item for item in observed if item.values or names.resolved(item).primes]
    given = variables_in([item for item in observed if not (item.values or names.resolved(item).primes)])
    events = frozenset(in_force(names.event(item)) for item in stated)
    claim = Independence(variables_in(left), variables_in(right), given, events)
    check_worlds(part.world for part in (*claim.left, *claim.right, *claim.given, *claim.stated))
    check_symbols(claim.free if names.graph.domains else (), names.graph, left[0].at)
    return claim
