"""Graphs as text. `Graph.parse` reads each notation back to an equal graph, with its positions and labels."""

from collections.abc import Iterator, Mapping

from docalc.graph.draft import values_text
from docalc.graph.graph import Graph
from docalc.graph.masks import members
from docalc.graph.quoting import DAGITTY, DOT, OURS, Notation, dot_label

_DAGITTY_MARKS = {"selection": "selected"}
_DOT_MARKS = {mark: f"{mark}=true" for mark in ("exposure", "outcome", "adjusted", "selection", "transport")} | {
    "latent": 'observed="no", style=dashed'
}


def graph_text(graph: Graph) -> str:
    """docalc's own notation, on one line: the edges, then what they leave unsaid."""
    joined = {node for edge in graph.directed + graph.bidirected for node in edge}
    described = _attributes(graph, OURS, {})
    nodes = [_node(OURS, node, described[node]) for node in graph.nodes if described[node] or node not in joined]
    return "; ".join([*_edges(graph, OURS, "{} <-> {}"), *nodes]) or "dag {}"


def dagitty_text(graph: Graph) -> str:
    nodes = [_node(DAGITTY, *described) for described in _attributes(graph, DAGITTY, _DAGITTY_MARKS).items()]
    return "\n".join(["dag {", *nodes, *_edges(graph, DAGITTY, "{} <-> {}"), "}\n"])


def dot_text(graph: Graph) -> str:
    nodes = [_node(DOT, *described) for described in _attributes(graph, DOT, _DOT_MARKS).items()]
    lines = [*nodes, *_edges(graph, DOT, "{} -> {} [dir=both, style=dashed]")]
    return "digraph {\n" + "".join(f"  {line};\n" for line in lines) + "}\n"


def _edges(graph: Graph, notation: Notation, arc: str) -> Iterator[str]:
    written = {node: notation.quote(node) for node in graph.nodes}
    yield from (f"{written[tail]} -> {written[head]}" for tail, head in graph.directed)
    yield from (arc.format(written[a], written[b]) for a, b in graph.bidirected)


def _node(notation: Notation, node: str, attributes: list[str]) -> str:
    listed = ("," if notation is DAGITTY else ", ").join(attributes)
    return notation.quote(node) + (f" [{listed}]" if attributes else "")


def _attributes(graph: Graph, notation: Notation, spelling: Mapping[str, str]) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {node: [] for node in graph.nodes}
    for mark, marked in graph.marked.items():
        for position in members(marked):
            found[graph.order[position]].append(spelling.get(mark, mark))
    for node, values in graph.domains.items():
        found[node].append(f"values={notation.quote(values_text(values))}")
    for node, (x, y) in graph.positions.items():
        place = f"{_decimal(x)},{_decimal(-y)}!" if notation is DOT else f"{_decimal(x)},{_decimal(y)}"
        found[node].append(f'pos="{place}"')
    # Without a label Graphviz draws the name, taking `\` and `&` in it for escapes and a first `%` for no name.
    misdrawn = (
        [node for node in graph.nodes if "\\" in node or "&" in node or node[0] == "%"] if notation is DOT else []
    )
    for node, text in ({node: node for node in misdrawn} | graph.labels).items():
        found[node].append(f"label={dot_label(text) if notation is DOT else notation.quote(text)}")
    return found


def _decimal(number: float) -> str:
    """Without an exponent, which DAGitty does not read."""
    return f"{number:z.9f}".rstrip("0").rstrip(".")
