"""Where nodes and edges go. A point is a complex number, in printer's points, with y pointing up."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from functools import cache, lru_cache
from importlib.util import find_spec
from itertools import combinations, pairwise
from math import ceil, hypot, sqrt
from statistics import median_low
from typing import Any, Final, NamedTuple
from unicodedata import east_asian_width

from docalc.errors import DocalcError
from docalc.graph.twin import TwinNetwork
from docalc.graph.variables import World
from docalc.io.views.scene import Link, Scene

INSTALL: Final = "Pictures need Graphviz. Install it with: pip install 'docalc[draw]'"
_GAP: Final = 36
_CLEARANCE: Final = 7
_LONGEST_ROW: Final = 500

Places = dict[str, complex]
Sizes = tuple[tuple[str, complex], ...]


class Curve(NamedTuple):
    """A parabola between the centres of two nodes, drawn towards `control`."""

    start: complex
    control: complex
    end: complex

    def at(self, s: float, t: float) -> complex:
        """The point at t if s = t, and otherwise the control point of the part between the two."""
        return self.start * (1 - s) * (1 - t) + self.control * (s + t - 2 * s * t) + self.end * s * t


class Layout(NamedTuple):
    """Each node's centre, and its width and height as a point."""

    places: Places
    sizes: Places
    curves: dict[Link, Curve]


def can_draw() -> bool:
    return find_spec("pygraphviz") is not None


def graphviz(dot: str) -> Any:
    if not can_draw():
        raise DocalcError(f"{INSTALL}. DOT and TikZ need nothing more.")
    return _started()(string=dot)


@cache
def _started() -> Any:
    """Graphviz, with its fonts loaded. Its own Fontconfig writes warnings on a newer system's settings to stderr."""
    from pygraphviz import AGraph

    with suppress(OSError), open(os.dup(2), "wb") as errors, open(os.devnull, "wb") as nowhere:
        try:
            os.dup2(nowhere.fileno(), 2)
            AGraph(string="digraph { a }").layout("dot")
        finally:
            os.dup2(errors.fileno(), 2)
    return AGraph


def layout_of(scene: Scene) -> Layout:
    """The marks play no part, so that the pictures of a proof differ only in them."""
    sizes = tuple((node, _size(*scene.label(node))) for node in scene.nodes)
    graph = scene.graph
    if isinstance(graph, TwinNetwork):
        places = _side_by_side(graph, dict(sizes), scene.links)
    else:
        places = _placed(sizes, scene.links, graph.positions, downwards=False)
    return _routed(tuple(places.items()), sizes, scene.links)


def _size(text: str, subscript: str) -> complex:
    def width(line: str) -> float:
        return sum(14 if east_asian_width(c) in "WF" or c in "MWmw%@" else 10 if c.isupper() else 8 for c in line)

    lines = text.split("\n")
    return complex(max(32, max(map(width, lines)) + 0.8 * width(subscript) + 16), 16 + 16 * len(lines))


def _placed(
    sizes: Sizes, links: tuple[Link, ...], positions: Mapping[str, tuple[float, float]], *, downwards: bool
) -> Places:
    """The author's positions, scaled until no nodes touch, with any other nodes in layers below them."""
    size = dict(sizes)
    spots = {complex(*positions[node]).conjugate(): node for node in reversed(size) if node in positions}
    if len(spots) < 2:
        layered = _layered(sizes, links, downwards, can_draw())
        width, height = _extent(layered)
        if downwards or height > max(_LONGEST_ROW, 1.5 * width):
            return _layered(sizes, links, True, can_draw())
        return _wound(layered)
    nearest = [min(abs(spot - other) for other in spots if other != spot) for spot in spots]
    scale = 80 / median_low(nearest)
    apart = max(1 / _norm(a - b, (size[spots[a]] + size[spots[b]]) / 2 + 22 + 22j) for a, b in combinations(spots, 2))
    places = {node: spot * min(max(scale, apart), 5 * scale) for spot, node in spots.items()}
    rest = tuple(entry for entry in sizes if entry[0] not in places)
    others = _layered(rest, tuple(link for link in links if not places.keys() & link[:2]), False, can_draw())
    corner = complex(min(p.real for p in places.values()), min(p.imag for p in places.values()) - 2 * _GAP)
    top = max((place.imag for place in others.values()), default=0)
    return places | {node: corner + place - 1j * top for node, place in others.items()}


@lru_cache(maxsize=64)
def _layered(sizes: Sizes, links: tuple[Link, ...], downwards: bool, by_graphviz: bool) -> Places:
    """Causes before effects, from left to right or downwards. Nodes and links are in causal order."""
    number = {node: k for k, (node, _) in enumerate(sizes)}
    depth = dict.fromkeys(number, 0)
    for tail, head, is_arc in links:
        depth[head] = max(depth[head], 0 if is_arc else depth[tail] + 1)
    widest = max((size.real for _, size in sizes), default=0) + _GAP
    layers = Counter(depth.values())
    if not by_graphviz:
        places, filled = {}, Counter[int]()
        for node, layer in depth.items():
            across = filled[layer] - (layers[layer] - 1) / 2
            filled[layer] += 1
            x, y = (across, layer) if downwards else (layer, across)
            places[node] = complex(x * widest, -y * 2 * _GAP)
        return places
    lines = ["rankdir=TB; ranksep=0.45" if downwards else "rankdir=LR; ranksep=0.6", "nodesep=0.45; splines=none"]
    lines += ["nslimit=1; mclimit=0.2"] * (len(links) > 100)
    lines += [f'{number[n]} [label="", width={size.real / 72}, height={size.imag / 72}]' for n, size in sizes]
    lines += [f"{number[tail]} -> {number[head]}" for tail, head, is_arc in links if not is_arc]
    drawn = graphviz("digraph {" + ";".join(lines) + "}")
    drawn.layout("dot")
    return {node: complex(*map(float, drawn.get_node(k).attr["pos"].split(","))) for node, k in number.items()}


def _extent(places: Places) -> tuple[float, float]:
    across, up = ([getattr(place, axis) for place in places.values()] or [0] for axis in ("real", "imag"))
    return max(across) - min(across), max(up) - min(up)


def _wound(places: Places) -> Places:
    """A long and narrow layout, wound to and fro in rows."""
    layers, (width, height) = sorted({place.real for place in places.values()}), _extent(places)
    height += 3 * _GAP
    each = ceil(len(layers) / max(1, round(sqrt(width / height / 2))))
    if width < _LONGEST_ROW or each == len(layers):
        return places
    step, wound = max(b - a for a, b in pairwise(layers)), {}
    for node, place in places.items():
        row, column = divmod(layers.index(place.real), each)
        wound[node] = complex(step * (each - 1 - column if row % 2 else column), place.imag - row * height)
    return wound


def _side_by_side(network: TwinNetwork, sizes: Places, links: tuple[Link, ...]) -> Places:
    """The original graph's layout once for each world, the actual one first."""
    copied = {name: network.variables[name].node for name in sizes}
    originals = sorted(set(copied.values()), key=network.original.index.__getitem__)
    largest = {copied[name]: sizes[name] for name in sorted(sizes, key=lambda name: sizes[name].real)}
    arrows = {Link(copied[tail], copied[head], False) for tail, head, is_arc in links if not is_arc}
    ordered = tuple(sorted(arrows, key=lambda link: (originals.index(link.head), link.tail)))
    one = _placed(tuple((n, largest[n]) for n in originals), ordered, network.original.positions, downwards=True)
    # A copy's subscript has only the settings upstream of it, so it joins a larger world that has room for it.
    columns: list[tuple[World, dict[str, str]]] = [(frozenset(), {})]
    for name in sorted(sizes, key=lambda name: -len(network.variables[name].world)):
        node, world = network.variables[name]
        fitting = (column for wider, column in columns if world <= wider and node not in column)
        if (column := next(fitting, None)) is None:
            columns.append((world, column := {}))
        column[node] = name
    places, left = Places(), 0.0
    for _, column in columns:
        sides = [one[node].real + side * sizes[name].real / 2 for node, name in column.items() for side in (-1, 1)]
        places |= {name: one[node] + left - min(sides) for node, name in column.items()}
        left += max(sides) - min(sides) + 2.5 * _GAP if sides else 0
    return places


@lru_cache(maxsize=64)
def _routed(centres: Sizes, sizes: Sizes, links: tuple[Link, ...]) -> Layout:
    """Each edge takes the least bend that clears the other nodes. An arc always bends, away from the crowd."""
    places, size, curves = dict(centres), dict(sizes), dict[Link, Curve]()
    for link in links:
        start, end = places[link.tail], places[link.head]
        length = abs(end - start)
        along = (end - start) / length
        others = [((place - start) / along, size[node] / 2) for node, place in centres if node not in link[:2]]
        between = [
            (p.real / length, p.imag, abs(r.real * along.imag) + abs(r.imag * along.real) + _CLEARANCE)
            for p, r in others
            if 0 < p.real < length
        ]
        side = -1 if sum(p.imag for p, _ in others) > 1 else 1
        least = min(max(19, length / 6 + length**2 / 2500), 70) if link.is_arc else 0
        bends = [sign * (least + 11 * step) for step in range(12) for sign in (side, -side)]
        if arrow := curves.get(link._replace(is_arc=False)):
            bends = [bend for bend in bends if abs(bend - ((arrow.control - start) / along).imag / 2) > 14]
        cost = {}
        for bend in bends:
            rise = 4 * bend
            gaps = (r - abs(y - rise * t * (1 - t)) / hypot(1, rise * (1 - 2 * t) / length) for t, y, r in between)
            overlap = sum(gap for gap in gaps if gap > 0)
            cost[bend] = abs(bend) + 20 * overlap
            if not overlap:
                break
        curves[link] = Curve(start, (start + end) / 2 + 2j * along * min(cost, key=cost.__getitem__), end)
    return Layout(places, size, curves)


def _norm(offset: complex, half: complex, power: int = 8) -> float:
    """1 on the outline of an oval, or for a high power a box, of this half size."""
    return float((abs(offset.real / half.real) ** power + abs(offset.imag / half.imag) ** power) ** (1 / power))


@lru_cache(maxsize=4096)
def leaving(curve: Curve, size: complex, *, is_oval: bool) -> float:
    """The t at which the curve leaves the node at its start."""
    inside, outside = 0.0, 0.9
    for _ in range(11):
        t = (inside + outside) / 2
        is_inside = _norm(curve.at(t, t) - curve.start, size / 2, 2 if is_oval else 8) < 1
        inside, outside = (t, outside) if is_inside else (inside, t)
    return outside
