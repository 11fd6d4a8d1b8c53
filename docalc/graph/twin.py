"""Twin networks, for any number of worlds: the merged copies, drawn as an ordinary graph."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from itertools import combinations, product

from docalc import limits
from docalc.graph.graph import Edge, Graph, Names
from docalc.graph.masks import Mask, members
from docalc.graph.separation import Separation
from docalc.graph.variables import ACTUAL, Event, Setting, Symbol, Variable, World, reading_order
from docalc.graph.worlds import Worlds


class TwinNetwork(Graph):
    """Copies of the nodes of `original`. `variables` tells what each is a copy of, and in which world."""

    original: Graph
    variables: dict[str, Variable]


def separation(
    graph: Graph,
    left: Iterable[Variable],
    right: Iterable[Variable],
    given: Iterable[Variable] = (),
    stated: Iterable[Event] = (),
) -> Separation:
    """Whether two sets of variables are separated, at every value of `given` and at the `stated` values.

    A variable that the conditions or its own subscript fix is a constant, and so independent of everything.
    """
    stated = sorted(stated, key=reading_order)
    sides = [sorted(side, key=reading_order) for side in (left, right, [*given, *(e.variable for e in stated)])]
    if any(variable.world for side in sides for variable in side):
        worlds = Worlds(graph, stated)
        copies = [[c for variable in side if isinstance(c := worlds.copy(variable), int)] for side in sides]
        limits.NODES.check(len(worlds.copies), "They are the copies in a twin network: ask about fewer worlds.")
        names = _names(worlds)
        graph = _network(worlds, names)
        masks: list[Mask] = [graph.mask(names[copy] for copy in side) for side in copies]
    else:
        masks = [graph.mask(variable.node for variable in side) for side in sides]
    return Separation(graph, masks[0] & ~masks[2], masks[1] & ~masks[2], masks[2])


def twin(graph: Graph, interventions: Iterable[Names | Mapping[str, object]]) -> Graph:
    """The whole network, in which each node that a world sets is drawn as a root."""
    every_world = list(dict.fromkeys([ACTUAL, *(_world(graph, nodes) for nodes in interventions)]))
    limits.WORLDS.check(len(every_world))
    limits.NODES.check(len(every_world) * len(graph.nodes))
    worlds = Worlds(graph)
    found = [(node, worlds.copy(Variable(node, world))) for world in every_world for node in graph.order]
    names = _names(worlds)

    def root(node: str, value: str | Symbol) -> Variable:
        return Variable(node, frozenset({Setting(node, value)}))

    nodes = [worlds.variable(copy) if isinstance(copy, int) else root(node, copy) for node, copy in found]
    from_roots = [
        (_unused(graph, root(parent, source)), name)
        for name, (position, inputs) in zip(names, worlds.copies, strict=True)
        for parent, source in zip(graph.names(graph.parents[position]), inputs, strict=True)
        if not isinstance(source, int)
    ]
    return _network(worlds, names, nodes, from_roots)


def _world(graph: Graph, nodes: Names | Mapping[str, object]) -> World:
    if isinstance(nodes, Mapping):
        return frozenset(Setting(graph.node(node), str(value)) for node, value in nodes.items())
    return frozenset(Setting(node, Symbol(node)) for node in graph.names(graph.mask(nodes)))


def _names(worlds: Worlds) -> list[str]:
    return [_unused(worlds.graph, worlds.variable(number)) for number in range(len(worlds.copies))]


def _unused(graph: Graph, variable: Variable) -> str:
    """The variable as a node's name, kept apart from any node of the graph that is spelled like it."""
    name = str(variable) if variable.world else variable.node
    while variable.world and name in graph.index:
        name += "*"
    return name


def _network(worlds: Worlds, names: list[str], nodes: Iterable[Variable] = (), extra: Iterable[Edge] = ()) -> Graph:
    graph = worlds.graph
    copies_of: dict[int, list[str]] = {}
    arrows = list(extra)
    for name, (position, inputs) in zip(names, worlds.copies, strict=True):
        copies_of.setdefault(position, []).append(name)
        arrows += [(names[source], name) for source in inputs if isinstance(source, int)]
    arcs: list[Edge] = []
    for position, copies in copies_of.items():
        arcs += combinations(copies, 2)
        for sibling in members(graph.siblings[position] >> position << position):
            arcs += product(copies, copies_of.get(sibling, ()))
        limits.EDGES.check(len(arcs), "Ask about fewer worlds.")
    marks = {
        mark: [name for position in members(graph.marked[mark]) for name in copies_of.get(position, ())]
        for mark in ("latent", "selection", "transport")
    }
    variables = {_unused(graph, variable): variable for variable in nodes}
    variables |= {name: worlds.variable(number) for number, name in enumerate(names)}
    network = TwinNetwork(arrows, arcs, nodes=variables, marks=marks)
    network.original, network.variables = graph, variables
    return network
