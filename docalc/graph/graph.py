"""The immutable causal graph."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping
from functools import cached_property
from heapq import heappop, heappush
from itertools import chain
from os import PathLike
from typing import TYPE_CHECKING, Any, Final, TypeAlias

from docalc import limits
from docalc.display import Displayable
from docalc.errors import GraphError, QueryError, suggestion
from docalc.graph import arguments, separation
from docalc.graph.arguments import MARKS as MARKS
from docalc.graph.masks import EVERYTHING, Mask, closure, components, members, neighbours, upstream
from docalc.graph.variables import Symbol

if TYPE_CHECKING:
    import networkx as nx

Edge: TypeAlias = tuple[str, str]
Names: TypeAlias = str | Iterable[str]


class Graph(Displayable):
    """An acyclic graph of arrows, `A -> B`, and arcs, `A <-> B`, each a hidden parent of exactly its two ends.

    >>> graph = Graph([("X", "Z"), ("Z", "Y")], [("X", "Y")])
    >>> graph.mutilate(incoming="X").bidirected
    ()

    Algorithms work on masks (`docalc.graph.masks`): node `order[i]` is bit i, and `parents[i]`, `children[i]`,
    `siblings[i]` (joined by an arc), `lineage[i]` and `progeny[i]` (ancestors and descendants, with i) are masks.
    """

    def __init__(
        self,
        directed: Iterable[Edge] = (),
        bidirected: Iterable[Edge] = (),
        *,
        nodes: Names = (),
        marks: Mapping[str, Names] | None = None,
        domains: Mapping[str, Iterable[object]] | None = None,
        positions: Mapping[str, tuple[float, float]] | None = None,
        labels: Mapping[str, str] | None = None,
    ) -> None:
        """`marks` maps a mark, such as "latent", to its nodes. Positions and labels only affect pictures."""
        arrows, arcs = arguments.pairs(directed), arguments.pairs(bidirected)
        limits.EDGES.check(len(arrows) + len(arcs))
        name = arguments.spellings(chain(arguments.names(nodes), *arrows, *arcs))
        self.nodes: Final = tuple(name.values())
        self.directed: Final = tuple((name[tail], name[head]) for tail, head in arrows)
        self.bidirected: Final = tuple({frozenset((a, b)): (name[a], name[b]) for a, b in arcs}.values())
        self.order: Final = _topological_order(self.nodes, self.directed)
        self.index: Final = {node: position for position, node in enumerate(self.order)}
        self.all: Final[Mask] = (1 << len(self.order)) - 1
        self.parents: Final = self._adjacency((head, tail) for tail, head in self.directed)
        self.children: Final = self._adjacency(self.directed)
        self.siblings: Final = self._adjacency(chain(self.bidirected, ((b, a) for a, b in self.bidirected)))
        self.lineage: Final = _transitive(self.parents, range(len(self.order)))
        self.progeny: Final = _transitive(self.children, reversed(range(len(self.order))))
        self.marked: Final = dict.fromkeys(MARKS, 0) | arguments.each(marks, "marks", arguments.mark, self.mask)
        self.domains: Final = arguments.each(domains, "domains", self.node, arguments.domain)
        self.positions: Final = arguments.each(positions, "positions", self.node, arguments.position)
        self.labels: Final = arguments.each(labels, "labels", self.node, str)
        self.measured: Final[Mask] = self.all & ~(
            self.marked["latent"] | self.marked["selection"] | self.marked["transport"]
        )
        self._validate()

    def _adjacency(self, edges: Iterable[Edge]) -> tuple[Mask, ...]:
        adjacent = [0] * len(self.order)
        for source, target in edges:
            adjacent[self.index[source]] |= 1 << self.index[target]
        return tuple(adjacent)

    def _validate(self) -> None:
        for node in self.names(self.marked["transport"] & (self.marked["latent"] | self.marked["selection"])):
            raise GraphError(f"The transport node {node} cannot be latent or a selection node too. Keep one mark.")
        for node in self.names(self.marked["transport"] | self.marked["selection"]):
            if "1" not in self.domains.get(node, "1"):
                raise GraphError(f"{node} stands for {node}=1 among a term's conditions, so its values must include 1.")
        for a, b in self.bidirected:
            if a == b:
                raise GraphError(f"{a} <-> {a} joins a node to itself. Remove it.")
        for node, values in self.domains.items():
            if len(values) < 2 or len(set(values)) < len(values):
                raise GraphError(f"The values of {node} must be two or more, all different; got {', '.join(values)}.")
        for position in members(self.marked["transport"]):
            if self.parents[position] or self.siblings[position]:
                raise GraphError(
                    f"The transport node {self.order[position]} has an arrowhead at it. "
                    "It marks where populations differ, so it can only point at other nodes."
                )

    @staticmethod
    def parse(text: str) -> Graph:
        """Read a graph in docalc's, DAGitty's or DOT's notation."""
        from docalc.graph.reader import parse_graph

        return parse_graph(text)

    @staticmethod
    def read(path: str | PathLike[str], *, encoding: str = "utf-8-sig") -> Graph:
        """Read a file that holds what `parse` reads, or GML."""
        from docalc.graph.reader import read_graph

        return read_graph(path, encoding)

    @staticmethod
    def from_networkx(graph: nx.DiGraph[Any]) -> Graph:
        """Convert a networkx graph, in docalc's, DoWhy's or pgmpy's conventions."""
        from docalc.graph.exchange import from_networkx

        return from_networkx(graph)

    @staticmethod
    def from_adjacency(matrix: Any, nodes: Iterable[str] | None = None) -> Graph:
        """Convert a square matrix whose cell (i, j) is not zero when i -> j."""
        from docalc.graph.exchange import from_adjacency

        return from_adjacency(matrix, nodes)

    def to_networkx(self) -> nx.DiGraph[str]:
        """A networkx DAG in which each arc is a latent node. `from_networkx` gives this graph back."""
        from docalc.graph.exchange import to_networkx

        return to_networkx(self)

    def to_dagitty(self) -> str:
        from docalc.graph.writer import dagitty_text

        return dagitty_text(self)

    def to_dot(self) -> str:
        from docalc.graph.writer import dot_text

        return dot_text(self)

    def __str__(self) -> str:
        from docalc.graph.writer import graph_text

        return graph_text(self)

    def __repr__(self) -> str:
        return f"Graph.parse({str(self)!r})"

    @cached_property
    def _identity(self) -> tuple[object, ...]:
        return (
            frozenset(self.nodes),
            frozenset(self.directed),
            frozenset(map(frozenset, self.bidirected)),
            tuple(frozenset(self.names(self.marked[mark])) for mark in MARKS),
            frozenset(self.domains.items()),
        )

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Graph) and self._identity == other._identity

    def __hash__(self) -> int:
        return hash(self._identity)

    def node(self, name: str) -> str:
        """The node of this name, else the only one that differs from it in case."""
        if isinstance(name, str) and name in self.index:
            return self.order[self.index[name]]
        alike = self.by_folded_name.get(str(name).casefold(), ())
        if len(alike) > 1:
            raise QueryError(f"{name} could be {' or '.join(alike)}. Write the node's exact name.")
        if not alike:
            raise QueryError(f"The graph has no node {name}. {suggestion(str(name), self.nodes)}")
        return alike[0]

    @cached_property
    def by_folded_name(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for node in self.nodes:
            found.setdefault(node.casefold(), []).append(node)
        return found

    def mask(self, names: Names) -> Mask:
        """The set of one name or several."""
        mask, index = 0, self.index
        try:
            for name in (names,) if isinstance(names, str) else names:
                mask |= 1 << index[name if name in index else self.node(name)]
        except TypeError:
            if names is not None:
                raise QueryError(f"Expected the name of a node or a list of names, but got {names!r}.") from None
        return mask

    def names(self, mask: Mask) -> tuple[str, ...]:
        """The names in a set, ancestors first."""
        return tuple([self.order[position] for position in members(mask)])

    @property
    def latent(self) -> tuple[str, ...]:
        return self.names(self.marked["latent"])

    @property
    def observed(self) -> tuple[str, ...]:
        """The nodes that a table has columns for: not latent, selection or transport."""
        return self.names(self.measured)

    @property
    def exposure(self) -> tuple[str, ...]:
        return self.names(self.marked["exposure"])

    @property
    def outcome(self) -> tuple[str, ...]:
        return self.names(self.marked["outcome"])

    def crowded(self, free: Iterable[Symbol]) -> str | None:
        """A node with more free symbols than declared values. That cannot be, since they stand for different values."""
        counts = Counter(symbol.node for symbol in free if symbol.node in self.domains)
        return min((node for node, count in counts.items() if count > len(self.domains[node])), default=None)

    def ancestors(self, of: Mask, within: Mask = EVERYTHING) -> Mask:
        """The set, and the nodes with a directed path to it that stays inside `within`."""
        every = upstream(self.lineage, of)
        return closure(self.parents, of, within) if every & ~within & ~of else every

    def descendants(self, of: Mask, within: Mask = EVERYTHING) -> Mask:
        """The set, and the nodes with a directed path from it that stays inside `within`."""
        every = neighbours(self.progeny, of)
        return closure(self.children, of, within) if every & ~within & ~of else every

    def district(self, of: Mask, within: Mask = EVERYTHING) -> Mask:
        """The set, and what arcs inside `within` join to it."""
        return closure(self.siblings, of, within)

    def districts(self, within: Mask) -> list[Mask]:
        return components(self.siblings, within)

    def separates(self, left: Names, right: Names, given: Names = ()) -> bool:
        """Whether `given` blocks every path between two sets of nodes. `docalc.independent` also gives the path."""
        fixed = self.mask(given)
        return separation.separated(self, self.mask(left) & ~fixed, self.mask(right) & ~fixed, fixed)

    def rewired(self, directed: Iterable[Edge], bidirected: Iterable[Edge], *, keep: Mask = EVERYTHING) -> Graph:
        """The nodes in `keep`, with their marks, joined by those of the given edges that have both ends kept."""
        kept = set(self.names(keep & self.all))
        return Graph(
            filter(kept.issuperset, directed),
            filter(kept.issuperset, bidirected),
            nodes=[node for node in self.nodes if node in kept],
            marks={mark: self.names(on & keep) for mark, on in self.marked.items()},
            domains={node: values for node, values in self.domains.items() if node in kept},
            positions={node: place for node, place in self.positions.items() if node in kept},
            labels={node: text for node, text in self.labels.items() if node in kept},
        )

    def mutilate(self, *, incoming: Names = (), outgoing: Names = ()) -> Graph:
        """The graph without the arrowheads at `incoming` and the arrows out of `outgoing`."""
        closed, silenced = set(self.names(self.mask(incoming))), set(self.names(self.mask(outgoing)))
        arrows = ((tail, head) for tail, head in self.directed if head not in closed and tail not in silenced)
        return self.rewired(arrows, filter(closed.isdisjoint, self.bidirected))

    def project(self, hidden: Names | None = None) -> Graph:
        """The latent projection: the graph over the other nodes, once the latent or `hidden` ones are unseen."""
        if hidden is None:
            return self._projection if self.marked["latent"] else self
        from docalc.graph.projection import project

        unseen = self.mask(hidden)
        aligned = project(self, unseen)
        return self.rewired(aligned.directed, aligned.bidirected, keep=~unseen)

    @cached_property
    def _projection(self) -> Graph:
        return self.project(self.latent)

    @cached_property
    def visible(self) -> Graph:
        """The projection on what can be measured, in which the other nodes stay, without edges, so masks carry over."""
        from docalc.graph.projection import project

        unseen = self.marked["latent"] | self.marked["selection"]
        return project(self, unseen) if unseen else self

    def twin(self, *worlds: Names | Mapping[str, object]) -> Graph:
        """The actual world beside one more for each argument, in which those nodes are set.

        Copies that must agree are one node, and arcs join the copies that share noise.

        >>> Graph([("Z", "X"), ("X", "Y")]).twin("X").nodes
        ('Z', 'X', 'Y', 'X_{x}', 'Y_{x}')
        """
        from docalc.graph.twin import twin

        return twin(self, worlds)


def require_graph(graph: object) -> Graph:
    if not isinstance(graph, Graph):
        raise GraphError(f"Expected a Graph, but got {type(graph).__name__}. Build one with Graph.parse(text).")
    return graph


def _topological_order(nodes: tuple[str, ...], arrows: tuple[Edge, ...]) -> tuple[str, ...]:
    """Parents before children, and otherwise as declared."""
    rank = {node: position for position, node in enumerate(nodes)}
    heads: dict[str, list[str]] = {node: [] for node in nodes}
    waiting = dict.fromkeys(nodes, 0)
    for tail, head in arrows:
        heads[tail].append(head)
        waiting[head] += 1
    ready, order = [rank[node] for node in nodes if not waiting[node]], []
    while ready:
        order.append(nodes[heappop(ready)])
        for head in heads[order[-1]]:
            waiting[head] -= 1
            if not waiting[head]:
                heappush(ready, rank[head])
    if len(order) < len(nodes):
        cycle = _cycle({head: tail for tail, head in arrows if waiting[tail]})
        raise GraphError(f"The graph has a cycle: {' -> '.join(cycle)}. Remove or reverse one of its arrows.")
    return tuple(order)


def _cycle(parent: dict[str, str]) -> list[str]:
    """Walk back along one parent per node until a node repeats."""
    trail: dict[str, int] = {}
    node = next(iter(parent))
    while node not in trail:
        trail[node] = len(trail)
        node = parent[node]
    return [node, *reversed(list(trail)[trail[node] :])]


def _transitive(adjacent: tuple[Mask, ...], order: Iterable[int]) -> tuple[Mask, ...]:
    reached = [0] * len(adjacent)
    for position in order:
        reached[position] = neighbours(reached, adjacent[position]) | 1 << position
    return tuple(reached)
