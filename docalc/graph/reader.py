"""Graphs from text: docalc's own notation, DAGitty's and DOT, which share `grammar/graph.lark`."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from itertools import pairwise, product
from os import PathLike
from typing import Any, Final, NamedTuple, TypeAlias

from lark import Token

from docalc import limits
from docalc.errors import DocalcError, GraphError, ParseError, suggestion
from docalc.graph.draft import SWITCHES, Draft, unoriented
from docalc.graph.graph import MARKS, Edge, Graph
from docalc.graph.quoting import DAGITTY, DOT, OURS, read_dot_label
from docalc.graph.syntax import error_at, parse_text, parser

Part: TypeAlias = Any
"""A token or a tree of the parse."""

_WORDING: Final = {
    **dict.fromkeys(("WORD", "QUOTED"), "a name"),
    **dict.fromkeys(("HTML", "KIND", "PLAIN_EDGES", "_SUBGRAPH", "COLON", "PLUS"), ""),
    "ARROW": "an arrow",
}
_PLAIN_NAME = r'\[(?:[^\]"]|"[^"]*")*+\]|(\w+|"[^"]+")'
_GML = r'(?:\s|#.*+|\w++[ \t]++(?:"[^"]*+"|[\d.]++))*+graph\s*+\[\s*+\w++(?:\s*+[\["]|\s++[-\d])'


def parse_graph(text: str) -> Graph:
    if not isinstance(text, str):
        raise GraphError(f"A graph's text must be a str; got {type(text).__name__}. Graph.read takes a file.")
    limits.TEXT.check(len(text))
    if "graph" in text and re.match(_GML, text):
        from docalc.graph.exchange import from_gml

        return from_gml(text)
    parts = parse_text(parser("graph", ("graph",)), text, "graph", _WORDING).children
    if not parts:
        raise ParseError('The text holds no graph. Write edges, such as "X -> Y; X <-> Y".')
    kind = parts[0].lower().split() if getattr(parts[0], "type", "") == "KIND" else []
    if kind in (["mag"], ["pag"], ["strict", "mag"], ["strict", "pag"]):
        raise error_at(
            text,
            parts[0].start_pos,
            f"a {kind[-1]} stands for many causal graphs, and its arrows may hide confounding. Write one, as a dag.",
        )
    return _Reader(text, kind).read(parts[-1].children[1:] if kind else parts)


def read_graph(path: str | PathLike[str], encoding: str) -> Graph:
    if not isinstance(path, str | PathLike):
        raise GraphError(f"Expected the path of a file, but got {type(path).__name__}.")
    try:
        with open(path, encoding=encoding) as file:
            return parse_graph(file.read(limits.TEXT.most + 1))
    except OSError as error:
        raise GraphError(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeError:
        raise GraphError(f"{path} is not {encoding} text. Save it as UTF-8, or name its encoding.") from None
    except (LookupError, ValueError) as error:
        raise GraphError(f"Cannot read {path}: {error}.") from None
    except DocalcError as error:
        raise type(error)(f"{path}: {error}") from None


class _Attribute(NamedTuple):
    key: str
    value: str | None
    written: Part


class _Scope:
    """A block: the nodes named in it, the defaults that DOT's `node [...]` and `edge [...]` set, its subgraphs."""

    def __init__(self) -> None:
        self.depth = 0
        self.members: dict[str, None] = {}
        self.own_defaults: dict[str, dict[str, _Attribute]] = {"node": {}, "edge": {}}
        self.defaults = self.own_defaults
        self.named: dict[str, _Scope] = {}

    def enter(self, name: str | None) -> _Scope:
        """A block inside this one. A subgraph that is named again goes on where it stopped."""
        inner = _Scope() if name is None else self.named.setdefault(name, _Scope())
        inner.depth = self.depth + 1
        limits.NESTING.check(inner.depth)
        inner.defaults = {of: self.defaults[of] | own for of, own in inner.own_defaults.items()}
        return inner


class _Reader:
    def __init__(self, text: str, kind: list[str]) -> None:
        self._text = text
        self._notation = OURS if not kind else DOT if kind[-1].endswith("graph") else DAGITTY
        self._draft = Draft(y_points_up=self._notation is DOT)
        self._edge_count = 0
        # In a strict graph, a repeated edge is the same edge, and only changes its attributes.
        self._strict_edges: dict[Edge, tuple[Token, dict[str, _Attribute]]] | None = {} if "strict" in kind else None

    def read(self, statements: list[Part]) -> Graph:
        if self._notation is OURS:
            self._check_line_ends(statements)
        self._statements(statements, _Scope())
        for edge, (arrow, attributes) in (self._strict_edges or {}).items():
            self._join(edge, arrow, attributes)
        return self._draft.graph()

    def _error(self, part: Part, message: str) -> ParseError:
        return error_at(self._text, _first_token(part).start_pos or 0, message)

    def _check_line_ends(self, statements: list[Part]) -> None:
        """The other notations need nothing between statements, so there `blood pressure` is two nodes."""
        for before, after in pairwise(statements):
            if isinstance(before, Token) or after == ";":
                continue
            end, start = before.children[-1], after if isinstance(after, Token) else after.children[0]
            if _is_a(start, "block") and len(after.children) == 1:
                opening = suggestion(str(_first_token(before)), ("dag", "digraph"))
                raise self._error(before, f"this is no kind of graph. {opening}")
            if not _is_a(end, "attributes") and _first_token(end).line == _first_token(start).line:
                raise self._error(start, "expected an arrow, ';' or a new line. Put a name with spaces in quotes.")

    def _statements(self, statements: Iterable[Part], scope: _Scope) -> None:
        for statement in statements:
            if isinstance(statement, Token):
                if statement.type == "PLAIN_EDGES":
                    names = [name.strip('"') for name in re.findall(_PLAIN_NAME, statement) if name]
                    self._declare(names, scope)
                    self._arrows(zip(names[::2], names[1::2], strict=True), statement, {}, scope)
            elif statement.data == "chain":
                self._chain(statement.children, scope)
            elif self._notation is OURS and statement.children[0] != "bb":
                raise self._error(statement, "a graph has no equations. Write an arrow from each cause to its effect.")

    def _chain(self, parts: list[Part], scope: _Scope) -> None:
        attributes: dict[str, _Attribute] = {}
        if _is_a(parts[-1], "attributes"):
            attributes = {found.key: found for found in map(self._attribute, parts.pop().children)}
            keyword = parts[0].lower() if len(parts) == 1 and isinstance(parts[0], Token) else ""
            if keyword == "graph" and self._notation is not OURS:
                return
            if keyword in scope.defaults and self._notation is DOT:
                scope.defaults[keyword].update(attributes)
                scope.own_defaults[keyword].update(attributes)
                return
        groups, arrows = [self._nodes(parts[0], scope)], []
        for place in range(1, len(parts), 2):
            link, nodes = parts[place], self._nodes(parts[place + 1], scope)
            if link.type == "COMMA":
                groups[-1] += nodes
                continue
            if self._notation is OURS and link.line != _first_token(parts[place + 1]).line:
                raise self._error(link, "the line ends after this arrow. Name the node at its other end.")
            groups.append(nodes)
            arrows.append(link)
        if not arrows:
            for node in groups[0]:
                self._describe(node, attributes)
        elif len(parts) > 2 * len(arrows) + 1 and self._notation is not DOT:
            comma = next(link for link in parts[1::2] if link.type == "COMMA")
            raise self._error(comma, "a comma could end a statement or list nodes. Write ';' or A -> {B C}.")
        for place, arrow in enumerate(arrows):
            self._edges(groups[place], arrow, groups[place + 1], attributes, scope)

    def _nodes(self, part: Part, scope: _Scope) -> list[str]:
        """Declare the nodes at one end of an arrow."""
        if isinstance(part, Token):
            name = part.value
            if ("-" in name or "+" in name) and not re.fullmatch(r"-[0-9.]+", name):
                raise self._error(part, f'write "{name}" in quotes if it is one name, or use -> if it is an edge.')
            if self._notation is OURS and name[-1] == ".":
                raise self._error(part, f'write "{name}" in quotes if the full stop is part of the name, or remove it.')
            if self._notation is DOT and name.lower() in ("node", "edge", "graph", "digraph", "subgraph", "strict"):
                raise self._error(part, f'{name} is a keyword of DOT. Write "{name}" in quotes to name a node.')
        elif part.data == "block":
            return self._block(part.children, scope)
        elif part.data == "ported":
            if self._notation is not DOT:
                raise self._error(part, "put a name with a colon in quotes.")
            return self._nodes(part.children[0], scope)
        elif not (name := self._string(part)):
            raise self._error(part, "a node's name cannot be empty.")
        self._declare([name], scope)
        return [name]

    def _declare(self, names: list[str], scope: _Scope) -> None:
        for name in names:
            if name not in self._draft.nodes:
                self._draft.nodes[name] = None
                if scope.defaults["node"]:
                    self._describe(name, scope.defaults["node"])
            scope.members[name] = None

    def _block(self, parts: list[Part], outer: _Scope) -> list[str]:
        scope = outer.enter(None if parts[0] == "{" else self._string(parts.pop(0)))
        self._statements(parts, scope)
        outer.members.update(scope.members)
        return list(scope.members)

    def _string(self, part: Part) -> str:
        if isinstance(part, Token):
            return str(part)
        unescape = self._notation.unescape
        return "".join([unescape(t[1:-1]) if t[0] == '"' and "\\" in t else t[1:-1] for t in part.children])

    def _attribute(self, part: Part) -> _Attribute:
        key, *value = map(self._string, part.children)
        return _Attribute(key.casefold(), value[0] if value else None, part)

    def _describe(self, node: str, attributes: Mapping[str, _Attribute]) -> None:
        for key, value, written in attributes.values():
            if self._notation is DOT and key == "label" and value is not None:
                value = read_dot_label(value, node, is_html=_first_token(written.children[1]).type == "HTML")
            elif self._notation is DOT and value == "":
                # Graphviz writes an attribute that a node lacks as empty, if other nodes have it by default.
                continue
            try:
                known = self._draft.describe(node, key, value)
            except GraphError as error:
                raise self._error(written, str(error)) from None
            if not known and (value is None or self._notation is OURS or _resembles_a_mark(key)):
                keys = (*MARKS, "observed", "values", "pos", "label")
                hint = f'Write {key}="...".' if key in keys else suggestion(key, keys)
                raise self._error(written, f"there is no mark '{key}'. {hint}")

    def _edges(
        self, left: list[str], arrow: Token, right: list[str], attributes: dict[str, _Attribute], scope: _Scope
    ) -> None:
        self._edge_count += len(left) * len(right)
        limits.EDGES.check(self._edge_count)
        for key, value, written in attributes.values():
            if value is None or key in SWITCHES or key in ("observed", "values"):
                raise self._error(written, f"an edge has no mark '{key}'. Mark a node in a statement of its own.")
        drawn = arrow.value
        at_left, at_right = drawn[0] in "<←↔⟵⟷", drawn[-1] in ">→↔⟶⟷"
        if left and right and ("@" in drawn or not (at_left or at_right)):
            raise self._error(arrow, str(unoriented(left[0], right[0], partly="@" in drawn)))
        edges = product(left, right) if at_right else product(right, left)
        if at_left and at_right:
            self._draft.arcs += edges
        else:
            self._arrows(edges, arrow, attributes, scope)

    def _arrows(self, edges: Iterable[Edge], arrow: Token, attributes: dict[str, _Attribute], scope: _Scope) -> None:
        if self._strict_edges is not None:
            for edge in edges:
                self._strict_edges.setdefault(edge, (arrow, dict(scope.defaults["edge"])))[1].update(attributes)
        elif attributes or scope.defaults["edge"]:
            for edge in edges:
                self._join(edge, arrow, {**scope.defaults["edge"], **attributes})
        else:
            self._draft.arrows += edges

    def _join(self, edge: Edge, arrow: Token, attributes: Mapping[str, _Attribute]) -> None:
        try:
            self._draft.join(*edge, {key: value for key, value, _ in attributes.values()})
        except GraphError as error:
            raise self._error(arrow, str(error)) from None


def _is_a(part: Part, rule: str) -> bool:
    return not isinstance(part, Token) and part.data == rule


def _first_token(part: Part) -> Token:
    while not isinstance(part, Token):
        part = part.children[0]
    return part


@lru_cache(maxsize=256)
def _resembles_a_mark(key: str) -> bool:
    """DAGitty and DOT allow any attribute, but `obsreved="no"` must not pass for one of no interest."""
    from difflib import get_close_matches

    return bool(get_close_matches(key, [*SWITCHES, "observed"], n=1, cutoff=0.8))
