"""Graphs as text."""

from docalc.graph.graph import MARKS, Graph
from docalc.graph.variables import quoted


def graph_text(graph: Graph) -> str:
    joined = {node for edge in graph.directed + graph.bidirected for node in edge}
    lines = [f"{quoted(a)} -> {quoted(b)}" for a, b in graph.directed]
    lines += [f"{quoted(a)} <-> {quoted(b)}" for a, b in graph.bidirected]
    for node in graph.nodes:
        marks = [mark for mark in MARKS if graph.marked[mark] >> graph.index[node] & 1]
        marks += [f'values="{",".join(graph.domains[node])}"'] if node in graph.domains else []
        if marks or node not in joined:
            lines.append(quoted(node) + (f" [{', '.join(marks)}]" if marks else ""))
    return "; ".join(lines)
