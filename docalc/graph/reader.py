"""Graphs from text."""

from __future__ import annotations

from os import PathLike
from pathlib import Path
from typing import Any

from docalc.graph.graph import MARKS, Graph
from docalc.graph.syntax import parse_text, parser


def parse_graph(text: str) -> Graph:
    tree = parse_text(parser("graph", ("graph",)), text, "graph", {"ID": "a name", "ARROW": "an arrow"})
    nodes: list[str] = []
    arrows, arcs, domains = [], [], {}
    marks: dict[str, list[str]] = {}

    def walk(item: Any) -> list[str]:
        if isinstance(item, str):
            nodes.append(item.strip('"'))
            return nodes[-1:]
        if item.data == "setting":
            return []
        if item.data != "chain":
            return [n for child in item.children if not isinstance(child, str) for n in walk(child)]
        parts = item.children
        attributes = parts.pop().children if getattr(parts[-1], "data", "") == "attributes" else []
        ends = [walk(part) for part in parts[::2]]
        for link, left, right in zip(parts[1::2], ends, ends[1:], strict=False):
            for a in left:
                for b in right:
                    if link != ",":
                        (arcs if link == "<->" else arrows).append((b, a) if link == "<-" else (a, b))
        for attribute in attributes:
            key = str(attribute.children[0])
            if key in MARKS:
                marks.setdefault(key, []).extend(ends[0])
            elif key == "values":
                domains[ends[0][0]] = attribute.children[1].strip('"').split(",")
        return [n for end in ends for n in end]

    walk(tree)
    return Graph(arrows, arcs, nodes=nodes, marks=marks, domains=domains)


def read_graph(path: str | PathLike[str], encoding: str) -> Graph:
    return parse_graph(Path(path).read_text(encoding))
