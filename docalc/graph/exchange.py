"""Graphs from and to other programs: networkx, GML and adjacency matrices."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping
from typing import TYPE_CHECKING, Any

from docalc import limits
from docalc.errors import GraphError, ParseError, listing
from docalc.graph.draft import Draft, unoriented
from docalc.graph.graph import Graph

if TYPE_CHECKING:
    import networkx as nx

_PGMPY_ROLES = {"latent": "latents", "exposure": "exposures", "outcome": "outcomes"}


def from_networkx(source: nx.DiGraph[Any], names: Mapping[Hashable, object] | None = None) -> Graph:
    """Nodes are named by `names`, or else by `str`. Attributes mean what they do in DOT; pgmpy's roles are marks."""
    if not hasattr(source, "is_directed"):
        raise GraphError(f"Expected a networkx DiGraph or MultiDiGraph; got {type(source).__name__}.")
    if not source.is_directed():
        raise GraphError("The graph is undirected. Use a networkx DiGraph, or say `directed 1` in GML.")
    name = dict(zip(source, _distinct(names[node] if names else node for node in source), strict=True))
    draft = Draft(y_points_up=True)
    hidden_parents = {node for node in source if _is_an_arc(source, node)}
    for node, attributes in source.nodes(data=True):
        if node in hidden_parents:
            a, b = source.successors(node)
            draft.arcs.append((name[a], name[b]))
            continue
        draft.nodes[name[node]] = None
        for key, value in attributes.items():
            if value is not None:
                draft.describe(name[node], str(key), value)
        roles = attributes.get("roles")
        for mark, role in _PGMPY_ROLES.items():
            if isinstance(roles, set | frozenset | list | tuple) and (role in roles or mark in roles):
                draft.describe(name[node], mark)
    # pgmpy before 1.1 keeps its latent nodes only here.
    for node in set(getattr(source, "latents", ())) - hidden_parents:
        draft.describe(name[node], "latent")
    for tail, head, attributes in source.edges(data=True):
        kind = str(attributes.get("type"))
        if kind == "undirected":
            raise unoriented(name[tail], name[head], partly=False)
        if tail not in hidden_parents:
            draft.join(name[tail], name[head], {"dir": "both"} if kind == "bidirected" else attributes)
    return draft.graph()


def _is_an_arc(source: nx.DiGraph[Any], node: Hashable) -> bool:
    """Whether `to_networkx` made the node for an arc, and the caller has not changed it since."""
    attributes = source.nodes[node]
    is_hidden = attributes.get("arc") == 1 and attributes.get("observed") == "no"
    return is_hidden and not source.pred[node] and len(source.succ[node]) == 2


def _distinct(nodes: Iterable[object]) -> list[str]:
    names = list(map(str, nodes))
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise GraphError(f"Several nodes have the same name: {listing(repeated)}. Rename them.")
    return names


def to_networkx(graph: Graph) -> nx.DiGraph[str]:
    """Marks become DoWhy's `observed` and attributes that are True. Each arc becomes a latent node with `arc=True`."""
    import networkx as nx

    result: nx.DiGraph[str] = nx.DiGraph()
    result.add_nodes_from(map(str, graph.nodes), observed="yes")
    result.add_edges_from((str(tail), str(head)) for tail, head in graph.directed)
    for mark, marked in graph.marked.items():
        result.add_nodes_from(graph.names(marked), **{mark: True})
    result.add_nodes_from(graph.latent, observed="no")
    places = {node: (x, 0.0 - y) for node, (x, y) in graph.positions.items()}
    for key, values in (("values", graph.domains), ("pos", places), ("label", graph.labels)):
        nx.set_node_attributes(result, dict(values), key)
    for a, b in graph.bidirected:
        parent = f"U_{a}_{b}"
        while parent in result:
            parent += "_"
        result.add_node(parent, observed="no", latent=True, arc=True)
        result.add_edges_from([(parent, str(a)), (parent, str(b))])
    return result


def from_gml(text: str) -> Graph:
    """A node is named by its `label`, else its `name`, else its `id`."""
    import networkx as nx

    try:
        source: Any = nx.parse_gml(text, label="id")
    except nx.NetworkXError as error:
        raise ParseError(f"This GML cannot be read: {error}.") from None
    except (AttributeError, LookupError, RecursionError, TypeError, ValueError):
        raise ParseError("This GML cannot be read: expected graph [ node [ id ... ] edge [ source ... ] ].") from None
    names = {node: data.pop("label", data.get("name", node)) for node, data in source.nodes(data=True)}
    return from_networkx(source, names)


def from_adjacency(matrix: Any, nodes: Iterable[str] | None) -> Graph:
    """Nodes are named by `nodes`, else by a frame's columns, else V0, V1, ...; a frame's rows go by their labels."""
    import numpy as np

    columns = list(getattr(matrix, "columns", ()))
    rows = _distinct(matrix.index) if hasattr(matrix, "iloc") else []
    if sorted(rows) == sorted(_distinct(columns)) != []:
        place = {row: number for number, row in enumerate(rows)}
        matrix = matrix.iloc[[place[str(column)] for column in columns]]
    elif rows != list(map(str, range(len(rows)))):
        raise GraphError(f"The rows, {listing(rows)}, are not the columns, {listing(map(str, columns))}.")
    try:
        cells = np.asarray(matrix.toarray() if hasattr(matrix, "toarray") else matrix)
        cells = cells if cells.dtype.kind in "biuf" else cells.astype(float)
    except (TypeError, ValueError):
        raise GraphError("An adjacency matrix needs rows of equal length that hold only numbers.") from None
    if cells.ndim != 2 or cells.shape[0] != cells.shape[1]:
        raise GraphError(f"An adjacency matrix must be square; this one has the shape {cells.shape}.")
    if not isinstance(nodes, Iterable | None):
        raise GraphError(f"The nodes are a list of names; got {nodes!r}.")
    names = _distinct(nodes if nodes is not None else columns or (f"V{number}" for number in range(len(cells))))
    if len(names) != len(cells):
        raise GraphError(f"The matrix has {len(cells):,} rows, but there are {len(names):,} names.")
    for tail, head in np.argwhere(np.isnan(cells))[:1]:
        raise GraphError(f"The cell for {names[tail]} -> {names[head]} is missing. Write 0 for no arrow.")
    limits.EDGES.check(int(np.count_nonzero(cells)))
    return Graph([(names[tail], names[head]) for tail, head in np.argwhere(cells).tolist()], nodes=names)
