"""What a picture shows: which nodes and edges, how each is marked, and the caption that explains the marks."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Final, NamedTuple

from docalc.errors import QueryError, listing
from docalc.graph.graph import Graph, Names
from docalc.graph.masks import Mask, first, members, neighbours
from docalc.graph.separation import Path, Separation
from docalc.graph.twin import TwinNetwork
from docalc.graph.variables import quoted
from docalc.solve.identification.witnesses import Hedge, MissingFactor, Witness
from docalc.solve.identify import Identification
from docalc.solve.independence import IndependenceResult

MOST_NODES: Final = 80
MOST_EDGES: Final = 240

Subject = Graph | Separation | Path | Hedge | IndependenceResult | Identification


class Link(NamedTuple):
    """An edge. The tail of an arc is its earlier end."""

    tail: str
    head: str
    is_arc: bool


class Look(NamedTuple):
    """How a node is marked."""

    square: bool
    shaded: bool
    dashed: bool
    heavy: bool
    double: bool


@dataclass(frozen=True)
class Scene:
    """A graph with marks. `heavy` nodes are what it is about, and `trail` lists the edges that are drawn heavy."""

    graph: Graph
    heavy: Mask = 0
    double: Mask = 0
    given: Mask = 0
    cut_in: Mask = 0
    cut_out: Mask = 0
    trail: tuple[Link, ...] = ()
    remark: str = ""
    focus: Mask = 0
    """The heavy nodes to keep before any others, if the graph is too large."""
    most: int = MOST_NODES

    @cached_property
    def kept(self) -> Mask:
        """All nodes or, if that is too many, the marked ones and then those nearest to them."""
        graph, kept, edges = self.graph, 0, 0
        on_trail = graph.mask(node for link in self.trail for node in link[:2])
        # A large set gives only a share of the nodes, which leaves room for the edges around them.
        share = self.most // 5
        wanted = [(self.focus, share), (self.heavy, share), (on_trail, self.most)]
        wanted += [(self.cut_in | self.cut_out, share), (self.given, share)]
        while kept != graph.all:
            if not wanted:
                near = neighbours(graph.parents, kept) | neighbours(graph.children, kept)
                near = (near | neighbours(graph.siblings, kept)) & ~kept
                wanted = [(near or first(~kept), self.most)]
            nodes, count = wanted.pop(0)
            waiting = members(nodes & ~kept)
            # Both ends take turns, so that a long path keeps its start and its finish.
            for turn in range(min(count, len(waiting))):
                position = waiting[~(turn // 2) if turn % 2 else turn // 2]
                edges += ((graph.parents[position] | graph.children[position]) & kept).bit_count()
                edges += (graph.siblings[position] & kept).bit_count()
                if kept.bit_count() == self.most or edges > MOST_EDGES * (self.most / MOST_NODES) ** 2:
                    return kept
                kept |= 1 << position
        return kept

    @cached_property
    def nodes(self) -> tuple[str, ...]:
        return self.graph.names(self.kept)

    @cached_property
    def links(self) -> tuple[Link, ...]:
        return links_among(self.graph, self.kept)

    def is_cut(self, link: Link) -> bool:
        tail, head = self.graph.mask(link.tail), self.graph.mask(link.head)
        return bool(head & self.cut_in or tail & (self.cut_in if link.is_arc else self.cut_out))

    def look(self, node: str) -> Look:
        bit, marked = self.graph.mask(node), self.graph.marked
        square = self.given | marked["selection"] | marked["transport"]
        return Look(*(bool(bit & mask) for mask in (square, self.given, marked["latent"], self.heavy, self.double)))

    def label(self, node: str) -> tuple[str, str]:
        """The text and its subscript."""
        graph = self.graph
        if not isinstance(graph, TwinNetwork):
            return graph.labels.get(node, node), ""
        variable = graph.variables[node]
        subscript = str(variable).removeprefix(quoted(variable.node))[2:-1]
        return graph.original.labels.get(variable.node, variable.node), subscript

    @property
    def caption(self) -> str:
        """What the marks mean, and what is left out, with a line for each sentence."""
        shown, every = len(self.nodes), len(self.graph.nodes)
        sentences = {
            self.remark: True,
            "Shaded squares are conditioned on.": self.given & self.kept,
            "Dotted edges are cut.": any(map(self.is_cut, self.links)),
            f"The graph is too large to draw: this is {shown} of its {every:,} nodes.": shown < every,
        }
        return "\n".join(sentence for sentence, applies in sentences.items() if applies).strip()


def links_among(graph: Graph, nodes: Mask) -> tuple[Link, ...]:
    return tuple(
        Link(graph.order[tail], graph.order[head], is_arc)
        for is_arc, adjacent in ((False, graph.parents), (True, graph.siblings))
        for head in members(nodes)
        for tail in members(adjacent[head] & nodes & (1 << head) - 1)
    )


def scene_of(subject: Subject, incoming: Names = (), outgoing: Names = ()) -> Scene:
    """A separation is decided again with the further cuts, so that its caption stays true."""
    subject = subject.separation if isinstance(subject, IndependenceResult) else subject
    scene = _scene(subject)
    cut_in, cut_out = scene.cut_in | scene.graph.mask(incoming), scene.cut_out | scene.graph.mask(outgoing)
    if isinstance(subject, Separation) and (cut_in, cut_out) != (subject.cut_in, subject.cut_out):
        return _scene(replace(subject, cut_in=cut_in, cut_out=cut_out))
    return replace(scene, cut_in=cut_in, cut_out=cut_out)


def hedge_in(witness: Witness | None) -> Hedge | None:
    """The witness, or the first of its obstacles that is a hedge."""
    parts = [part for _, part in witness.obstacles] if isinstance(witness, MissingFactor) else [witness]
    return next((part for part in parts if isinstance(part, Hedge)), None)


def _scene(subject: object) -> Scene:
    match subject:
        case Graph(marked=marked):
            return Scene(subject, marked["exposure"] | marked["outcome"], given=marked["adjusted"])
        case Path(graph, nodes, edges):
            ordered = (sorted(pair, key=graph.index.__getitem__) for pair in pairwise(nodes))
            trail = tuple(Link(a, b, edge == "<->") for (a, b), edge in zip(ordered, edges, strict=True))
            remark = f"Heavy edges: the path from {nodes[0]} to {nodes[-1]}."
            return Scene(graph, graph.mask([nodes[0], nodes[-1]]), trail=trail, remark=remark)
        case Separation(graph, left, right, given, cut_in, cut_out):
            if (path := subject.path) is None:
                ends = f"from {listing(graph.names(left), 4)} to {listing(graph.names(right), 4)}"
                remark = f"Every path {ends} is blocked." if left and right else "One side is a constant."
                return Scene(
                    graph, left | right, 0, given, cut_in, cut_out, (), remark, min(left, right, key=int.bit_count)
                )
            on_path = _scene(path)
            trail = on_path.trail
            ends = f"from {path.nodes[0]} to {path.nodes[-1]}"
            remark = f"Heavy edges: an open path {ends}." if trail else f"{path} is on both sides."
            return Scene(graph, left | right, 0, given, cut_in, cut_out, trail, remark, on_path.heavy)
        case Hedge(graph, inner, outer):
            remark = "A hedge: heavy nodes and edges are its outer set, and double rings its inner set."
            trail = links_among(graph.visible, graph.mask(outer))
            if trail != links_among(graph, graph.mask(outer)):
                graph = graph.project(graph.names(graph.marked["latent"] | graph.marked["selection"]))
                trail, remark = links_among(graph, graph.mask(outer)), f"{remark} Unseen nodes are projected out."
            return Scene(
                graph, graph.mask(outer), graph.mask(inner), trail=trail, remark=remark, focus=graph.mask(inner)
            )
        case Identification(graph=graph, query=query):
            if hedge := hedge_in(subject.witness):
                return _scene(hedge)
            return Scene(graph, graph.mask(node for term in query.terms() for node, _ in term.assignments()))
    raise QueryError(
        f"There is no picture of {type(subject).__name__}. "
        "Draw a graph, a separation, a path, a hedge, or the result of `independent` or `identify`."
    )
