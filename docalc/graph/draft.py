"""What the attributes of nodes and edges mean, in whichever format they arrive."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Mapping
from typing import Any, Final

from docalc.errors import GraphError
from docalc.graph.graph import MARKS, Edge, Graph

SWITCHES: Final = {mark: mark for mark in MARKS} | {"unobserved": "latent", "selected": "selection"}
"""The attributes that set a mark, alone or with a yes or no."""

# DAGitty's other spellings. With a value they are something else: in DOT, `target` belongs to a hyperlink.
_SHORT: Final = {"source": "exposure", "target": "outcome", "e": "exposure", "o": "outcome"} | {
    "l": "latent",
    "u": "latent",
    "a": "adjusted",
    "s": "selection",
}
_ANSWERS: Final = {"yes": True, "true": True, "1": True, "no": False, "false": False, "0": False}
_DRAWN_ENDS: Final = {"forward": (False, True), "back": (True, False), "both": (True, True), "none": (False, False)}
_VALUE = r"(?:^|,)\s*+(?:'((?:[^']|'')*+)'\s*+(?=,|\Z)|([^,]*))"


class Draft:
    """A graph while it is being read. Later attributes override earlier ones."""

    def __init__(self, *, y_points_up: bool) -> None:
        """Positions are kept as DAGitty has them, with y pointing down."""
        self._y_sign = -1 if y_points_up else 1
        self.nodes: dict[str, None] = {}
        self.arrows: list[Edge] = []
        self.arcs: list[Edge] = []
        self._marks: dict[str, set[str]] = {mark: set() for mark in MARKS}
        self._domains: dict[str, list[str]] = {}
        self._positions: dict[str, tuple[float, float]] = {}
        self._labels: dict[str, str] = {}

    def describe(self, node: str, key: str, value: Any = None) -> bool:
        """Record an attribute, which has no value if it stands alone. False if it means nothing to docalc."""
        key = key.casefold()
        if value is None:
            if mark := SWITCHES.get(key) or _SHORT.get(key):
                self._marks[mark].add(node)
            return bool(mark) or key == "observed"
        if key in SWITCHES or key == "observed":
            marked = self._marks[SWITCHES.get(key, "latent")]
            (marked.add if _answer(node, key, value) != (key == "observed") else marked.discard)(node)
        elif key == "values":
            self._domains[node] = _values(node, value)
        elif key == "pos":
            x, y = _position(node, value)
            self._positions[node] = x, self._y_sign * y + 0.0
        elif key == "label":
            self._labels[node] = str(value)
        else:
            return False
        return True

    def join(self, tail: str, head: str, attributes: Mapping[str, Any]) -> None:
        """Add the edge that Graphviz would draw for `tail -> head` with these attributes."""
        direction = str(attributes.get("dir") or "forward").casefold()
        if direction not in _DRAWN_ENDS:
            raise GraphError(f"The edge {tail} -> {head} has dir={direction}. Write forward, back or both.")
        at_tail, at_head = (
            str(attributes.get(key, "normal")) if drawn else "none"
            for key, drawn in zip(("arrowtail", "arrowhead"), _DRAWN_ENDS[direction], strict=True)
        )
        if "odot" in (at_tail, at_head) or at_tail == at_head == "none":
            raise unoriented(tail, head, partly="odot" in (at_tail, at_head))
        (self.arrows if "none" in (at_tail, at_head) else self.arcs).append(
            (head, tail) if at_head == "none" else (tail, head)
        )

    def graph(self) -> Graph:
        return Graph(
            self.arrows,
            self.arcs,
            nodes=self.nodes,
            marks=self._marks,
            domains=self._domains,
            positions=self._positions,
            labels={node: text for node, text in self._labels.items() if text != node},
        )


def unoriented(a: str, b: str, *, partly: bool) -> GraphError:
    kind = "has a circle at one end, as in a PAG" if partly else "is undirected"
    return GraphError(f"The edge between {a} and {b} {kind}. docalc needs one causal graph: make it ->, <- or <->.")


def _answer(node: str, key: str, value: object) -> bool:
    answer = _ANSWERS.get(str(value).strip('" ').casefold())
    if answer is None:
        raise GraphError(f"{node} has {key}={value!r}. Write yes or no.")
    return answer


def _values(node: str, value: object) -> list[str]:
    if isinstance(value, Iterable) and not isinstance(value, str):
        return list(map(str, value))
    found = [
        (part[1] or "").replace("''", "'") or (part[2] and part[2].strip()) for part in re.finditer(_VALUE, str(value))
    ]
    if len(found) < 2 or "" in found:
        raise GraphError(f'The values of {node} must be two or more, as in values="0,1"; got {value!r}.')
    return [item or "" for item in found]


def values_text(values: Iterable[str]) -> str:
    """A domain as the `values` attribute holds it. Single quotes keep commas and outer spaces."""
    return ",".join(
        value if re.fullmatch(r"(?![\s'])[^,]+(?<!\s)", value) else "'" + value.replace("'", "''") + "'"
        for value in values
    )


def _position(node: str, value: Any) -> tuple[float, float]:
    try:
        x, y, *_ = map(float, value.strip('"! ').split(",") if isinstance(value, str) else value)
        if math.isfinite(x + y):
            return x, y
    except (TypeError, ValueError):
        pass
    raise GraphError(f'The position of {node} must be two numbers, as in pos="1.5,2"; got {value!r}.')
