"""Two sets of equations from a hedge, which differ only in what its inner nodes read.

In the first, each node of the hedge adds up its arcs and its parents in the forest. In the second, the inner nodes
ignore the outer ones. Either way all patterns of bits are equally likely, but for the parity of the inner nodes'
sums, which only one rare flip disturbs. Setting a treatment leaves an arc unmatched, and so destroys that parity in
the first model alone. The links carry it to the outcome.
"""

from __future__ import annotations

from collections import Counter
from fractions import Fraction
from itertools import count
from typing import Final

from docalc.graph.graph import Graph
from docalc.graph.masks import members
from docalc.solve.counterexample.equations import FAIR, Bit, Equations, Source
from docalc.solve.identification.hedges import Forest, Links, Pair, underlying

_RARE: Final = Fraction(1, 10)


class _Board:
    """Bits of the user's graph, and what each reads. An unseen node gets a bit for each edge that passes through."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.sources: dict[Bit, list[Source]] = {}
        self.noise: dict[str, Fraction] = {}
        self._relayed: Counter[str] = Counter()
        self._arrows: dict[tuple[Bit, str], Source] = {}
        self._numbers = {"U": count(1), "N": count(1)}

    def coin(self, chance: Fraction) -> str:
        letter = "U" if chance == FAIR else "N"
        names = (f"{letter}{number}" for number in self._numbers[letter])
        name = next(name for name in names if name.casefold() not in self.graph.by_folded_name)
        self.noise[name] = chance
        return name

    def read(self, bit: Bit, source: Source) -> None:
        self.sources.setdefault(bit, []).append(source)

    def _relay(self, source: Source, nodes: tuple[str, ...], *, noisy: bool = True) -> Source:
        """Pass a bit down through unseen nodes. Each has a flip of its own, so that it is positive too."""
        for node in nodes:
            bit = Bit(node, self._relayed[node])
            self._relayed[node] += 1
            self.sources[bit] = [source, self.coin(_RARE)] if noisy else [source]
            source = bit
        return source

    def arrow(self, edge: Pair, tail: Bit) -> Source:
        """What the head of an arrow reads to learn a bit of its tail."""
        if (key := (tail, self.graph.order[edge[1]])) not in self._arrows:
            self._arrows[key] = self._relay(tail, underlying(self.graph, edge, is_arc=False).nodes[1:-1])
        return self._arrows[key]

    def arc(self, edge: Pair) -> list[Source]:
        """What the two ends of an arc read to share a fair bit."""
        path = underlying(self.graph, edge, is_arc=True)
        top, is_fork = path.edges.count("<-"), "<->" not in path.edges
        shared = self._relay(self.coin(FAIR), path.nodes[top : top + is_fork], noisy=False)
        sides = path.nodes[top - is_fork : 0 : -1], path.nodes[top + 1 : -1]
        return [self._relay(shared, side) for side in sides]

    def equations(self, toggled: dict[Bit, list[Source]]) -> Equations:
        """The equations with some more sources, of which one that is read twice cancels."""
        sources = {}
        for bit in sorted(self.sources, key=lambda bit: (self.graph.index[bit.node], bit.place)):
            times = Counter([*self.sources[bit], *toggled.get(bit, ())])
            odd = (source for source in times if times[source] % 2)
            sources[bit] = tuple(sorted(odd, key=lambda s: (isinstance(s, str), self.noise.get(str(s)) == _RARE)))
        return Equations(sources, dict(self.noise))


def wire(graph: Graph, forest: Forest, links: Links) -> tuple[Equations, Equations]:
    """The two models. An outer node that a link must pass through does so in a second bit."""
    board, order = _Board(graph), graph.order
    only_first: dict[Bit, list[Source]] = {}

    def carried(node: int) -> Bit:
        return Bit(order[node], (forest.outer & links.carriers) >> node & 1)

    def hedge_reads(node: int, other: int, source: Source) -> None:
        crosses = forest.inner >> node & forest.outer >> other & 1
        (only_first if crosses else board.sources).setdefault(Bit(order[node]), []).append(source)

    for tail, head in forest.arrows:
        hedge_reads(head, tail, board.arrow((tail, head), Bit(order[tail])))
    for edge in sorted(forest.arcs):
        ends = board.arc(edge)
        for node, other, source in zip(edge, edge[::-1], ends, strict=True):
            hedge_reads(node, other, source)
        if isinstance(ends[0], Bit):
            # To be positive each node needs a noise that is its own. Here an unseen node has taken the arc's.
            board.read(Bit(order[edge[0]]), board.coin(_RARE))
    board.read(Bit(order[forest.root]), flip := board.coin(_RARE))
    for tail, head in dict.fromkeys(links.arrows):
        board.read(carried(head), board.arrow((tail, head), carried(tail)))
    for edge in links.arcs:
        for node, source in zip(edge, board.arc(edge), strict=True):
            board.read(carried(node), source)
    for node in members(links.nodes & ~forest.inner & (links.carriers | ~forest.outer)):
        board.read(carried(node), board.coin(_RARE if links.carriers >> node & 1 else FAIR))
    return _balanced(graph, board.equations(only_first), board.equations({}), flip)


def _balanced(graph: Graph, first: Equations, second: Equations, flip: str) -> tuple[Equations, Equations]:
    """Flips of unseen nodes may disturb the parity more in one model. The root's flip makes up for it in the other."""
    biases = []
    for model in (first, second):
        flips = model.flips(seen_bits(graph, model))
        blur = model.blur(flips)
        biases.append(model.biases(flips, blur)[blur.residue(flips[flip])])
    for model, bias in zip((first, second), biases, strict=True):
        model.noise[flip] = (1 - (1 - 2 * _RARE) * min(biases) / bias) / 2
    return first, second


def seen_bits(graph: Graph, equations: Equations) -> list[Bit]:
    return [bit for bit in equations.sources if graph.measured >> graph.index[bit.node] & 1]
