"""Whole texts: an expression with its definitions, a claim, a derivation."""

from __future__ import annotations

import re
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from typing import Any

from lark import Token, Tree

from docalc.graph.graph import Graph
from docalc.graph.variables import Event, Symbol, Variable
from docalc.language.claims import Claim, Independence, Monotone, WrittenChain, WrittenDerivation, WrittenStep
from docalc.language.formulas import Call, Formulas, call_in
from docalc.language.layout import place, syntax_tree
from docalc.language.markup import unescape
from docalc.language.names import Names, check_symbols, check_worlds
from docalc.language.tree import Expr, term
from docalc.language.written import Intervention, Item, Mistake

_REASONS = {"rule", "rules", "by", "algebra", "chain", "conditioning", "consistency", "definition", "effectiveness"}
_REASONS |= {"exclusion", "independence", "marginalising", "total", "un", "assumption", "merging"}


def read_expression(text: str, graph: Graph) -> Expr:
    formulas = Formulas(graph)
    statements = _define(formulas, syntax_tree(text, "text", lines=False).children)
    if not statements:
        raise Mistake(0, "expected an expression, such as P(y|do(x)), but found none.")
    first, *others = statements
    if isinstance(first, Token) or first.data != "chain":
        raise Mistake(_start(first), "expected an expression, but found a derivation. Check it with verify.")
    if extra := [*first.children[1:], *others]:
        is_label = isinstance(extra[0], Token) and extra[0].type == "LABEL"
        raise Mistake(
            _start(extra[0]),
            "this could be an equation's label or a factor. Remove it, or multiply with *."
            if is_label
            else "expected the end of the expression. To check an equation, use verify.",
        )
    expr = formulas.formula(first.children[0])
    check_symbols(expr.free if graph.domains else (), graph)
    return expr


def read_claim(text: str, graph: Graph) -> Claim:
    return _claim(Names(graph), syntax_tree(text, "claim", lines=False))


def read_derivation(text: str, graph: Graph | None) -> WrittenDerivation:
    lines = syntax_tree(text, "text", lines=True).children
    graph = _graph(text, [line for line in lines if isinstance(line, Token) and line.type == "GRAPH"], graph)
    formulas = Formulas(graph)
    assumptions: list[Claim] = []
    chains: list[WrittenChain] = []
    lemmas: set[str] = set()
    for statement in _define(formulas, lines):
        if isinstance(statement, Token):
            continue
        if statement.data == "assumption":
            if chains:
                raise Mistake(_start(statement), "`assume` lines come first. Move this one above the derivation.")
            assumptions.append(_claim(formulas.terms, statement.children[1]))
            continue
        name = None
        if statement.data == "lemma":
            head, statement = statement.children
            name = re.sub(r"^.*?emma +| *:[ }]*$", "", unescape(head))
            if name in lemmas:
                raise Mistake(place(head), f"there is already a lemma {name}. Give this one another name.")
            lemmas.add(name)
        chains.append(_chain(text, formulas, name, statement))
    if not chains:
        raise Mistake(len(text.rstrip()), "expected a derivation, such as P(y|do(x)) = P(y|x), but found none.")
    return WrittenDerivation(graph, tuple(assumptions), tuple(chains))


def _start(node: Any) -> int:
    while isinstance(node, Tree):
        node = node.children[0]
    return place(node) if isinstance(node, Token) else int(node.at)


def _graph(text: str, stated: list[Token], passed: Graph | None) -> Graph:
    if len(stated) > 1:
        raise Mistake(place(stated[1]), "a derivation has one graph. Remove this one, or merge the two.")
    if not stated:
        if passed is None:
            raise Mistake(0, "the derivation needs a graph. Pass one, or begin with a line such as `graph: X -> Y`.")
        return passed
    start, end = place(stated[0]), place(stated[0]) + len(stated[0])
    if ours := re.match(r"[Gg]raph\s*([:{])", stated[0]):
        start, end = start + ours.end(), end - (ours[1] == "{")
    # Blanks in place of what precedes it keep the lines and columns of the graph's errors right.
    graph = Graph.parse(re.sub(r"[^\n]", " ", text[:start]) + text[start:end])
    if passed is not None and passed != graph:
        raise Mistake(place(stated[0]), "this graph differs from the one that was passed. Give only one of them.")
    return passed or graph


def _define(formulas: Formulas, lines: list[Any]) -> list[Any]:
    """Read the `where` definitions, each after those that it uses, and return the other statements."""
    bodies: dict[str, tuple[Call, Tree[Any]]] = {}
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
            again = f"{head.name} is defined twice." if head else "expected a definition, such as q1(x,y) = P(y|x)."
            raise Mistake(_start(line), again)
        else:
            others.append(line)
        expected = False
    uses = {name: [used for used in _calls(body) if used in bodies] for name, (_, body) in bodies.items()}
    try:
        order = list(TopologicalSorter(uses).static_order())
    except CycleError as error:
        cycle = error.args[1][::-1]
        raise Mistake(bodies[cycle[0]][0].at, f"the definitions go round in a circle: {' uses '.join(cycle)}.") from None
    for name in order:
        formulas.define(*bodies[name])
    return others


def _head(line: Any) -> Call | None:
    """The left side of a line that has the shape of a definition."""
    if not isinstance(line, Tree) or line.data != "chain" or len(line.children) != 2:
        return None
    left, step = line.children
    is_plain = isinstance(step, Tree) and len(step.children) == 2 and len(left.children) == 1
    return call_in(left.children[0]) if is_plain else None


def _calls(body: Tree[Any]) -> Iterator[str]:
    pending: list[Any] = [body]
    while pending:
        node = pending.pop()
        if isinstance(node, Token):
            if node.type == "PLAIN_USE":
                yield node.partition("(")[0]
        elif call := call_in(node):
            yield call.name
        elif isinstance(node, Tree) and node.data != "sum":
            pending += node.children


def _chain(text: str, formulas: Formulas, name: str | None, node: Tree[Any]) -> WrittenChain:
    start, steps = formulas.formula(node.children[0]), []
    for step in node.children[1:]:
        equals, formula, *notes = step.children
        written = text[place(equals) + len(equals) : equals.end_pos].strip()
        cited = tuple(citation for note in (equals, *notes) for citation in _citations(formulas.terms, note))
        steps.append(WrittenStep(formulas.formula(formula), cited, equals.line, written))
    if formulas.terms.graph.domains:
        check_symbols(start.free.union(*[step.result.free for step in steps]), formulas.terms.graph, _start(node))
    return WrittenChain(name, start, tuple(steps))


def _citations(names: Names, note: Token) -> Iterator[str]:
    if note.type == "EQUALS" and not note.endswith("{=}"):
        return
    words = unescape(re.sub(r"^\\\w+\*?\{(\\\w+\{)?|\}* *\{=\}$|\}$", "", note)).strip(" .")
    words = words[1:-1] if words[:1] in ("[", "(") and words[-1] in "])" else words
    first = re.match(r"\s*(\w*)", words)
    if first and first[1].lower() not in _REASONS and names.find(first[1], place(note)) and note.type != "EQUALS":
        raise Mistake(place(note), f"this could cite a reason or multiply by {first[1]}. Write [by ...], or use ( ).")
    after_rule = False
    for part in re.split(r"[,;]| and (?=(?i:r(?:ule)? ?)?[123]\b)", words):
        part = " ".join(part.split())
        rule = re.fullmatch(r"(?i:(?:by )?(rules? ?|(?-i:R)|r(?!.*\d\d))?)([0-9]+)(?::.*| of .*)?", part)
        after_rule = bool(rule and (rule[1] or after_rule))
        if rule and after_rule:
            yield f"rule {rule[2]}"
        elif part[:3].lower() == "by ":
            yield "by " + re.sub(r"^[Ll]emma (?=\S)", "", part[3:])
        elif re.search(r"[^\W\d]", part):
            yield part.lower()


def _claim(names: Names, node: Tree[Any]) -> Claim:
    if node.data == "bracketed":
        node = node.children[1]
    if node.data == "monotone":
        head, items = node.children
        variables = [names.variable(item) for item in items]
        if len(variables) != 2 or variables[0] == variables[1] or any(variable.world for variable in variables):
            raise Mistake(place(head), "monotone takes a cause and its effect, as in monotone(X,Y).")
        return Monotone(variables[0].node, variables[1].node)
    left, right, conditions = (side.children[-1] if side else () for side in node.children)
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
