"""Reading and writing graphs: the three notations, and exchange with other programs."""

import random
from itertools import pairwise

import networkx as nx
import numpy as np
import pandas as pd
import pygraphviz
import pytest
from hypothesis import given, settings, strategies as st

from docalc.errors import DocalcError, GraphError, LimitError
from docalc.graph.graph import Graph
from docalc.graph.quoting import dot_id, dot_label

FRONT_DOOR = Graph([("X", "Z"), ("Z", "Y")], [("X", "Y")])
AWKWARD = [
    "<script>",
    'a"b',
    "50%_x",
    "{}",
    "年齢",
    "\\",
    'a\\"b',
    "a\\\\",
    "\\N",
    "a\\\nb",
    "a&lt;b",
    "%1",
    " a ",
    "उम्र",
]
AWKWARD += [
    "node",
    "Edge",
    "graph",
    "dag",
    "strict",
    "subgraph",
    "-1",
    "1e-3",
    "a-b",
    "a:b",
    "#",
    "//",
    "a,b",
    "'",
    "→",
]


@pytest.mark.parametrize(
    "text",
    [
        "X -> Z -> Y; X <-> Y",
        "Y <- Z <- X\r\nY <-> X  # hidden\r\n",
        "\ufeffX→Z→Y;X↔Y;",
        "X –> Z --> Y;\u00a0“X” <--> Y",
        "dag{X->Z Z->Y [beta=-0.25] X<->Y}",
        'DAG G {\nbb="0,0,1,1"\ngraph [bb="0,0,1,1"] {X Y} {X} -> Z -> Y <-> X }',
        "X -> Z\nZ -> Y\n<-> X",
        "digraph {\nedge [dir=back]; Z -> X\nY -> Z\nX -> Y\n[dir=both]\n}",
        "pdag { X -> Z -> Y <-> X }",
        '/* a */ DiGraph "my graph" // b\n{ rankdir=LR; X -> Z:in:n; Z:s -> Y; X -> Y [dir=both] };',
        "digraph{ Z -> X [dir=back]; Z -> Y; subgraph cluster { EDGE [dir=both]; X -> Y } }",
        "digraph{ { edge [dir=both] X -> Y } X -> Z; edge [dir=back] Y -> Z }",
        "strict digraph { X -> Y; X -> Z -> Y; X -> Y [color=red][dir=both] }",
        "digraph { X -> Z [dir=both, arrowtail=none]; Y -> Z [dir=both; arrowhead=none]; X -> Y [dir=both] }",
        'digraph { "" + "X" -> <Z> -> "Y\\\n"; X -> Y [dir="bo" + "th"]; Z [target="_blank", fontname=Times-Roman] }',
        'graph [ directed 1 multigraph 1 node [ id 0 label "X" ] node [ id "Z" ] node [ id 2 label "Y" ]\n'
        'edge [ source 0 target "Z" ] edge [ source "Z" target 2 ] edge [ source 0 target 2 dir "both" ] ]',
    ],
)
def test_spellings_of_one_graph(text):
    assert Graph.parse(text) == FRONT_DOOR


def test_marks_values_positions_and_labels():
    graph = Graph.parse(
        'dag { A [source,pos="1,-2.5"] B [target label="b c"] C [u] D [Unobserved] E [selected] F [a] }'
    )
    assert graph == Graph.parse("A [exposure]; B [outcome]; C, D [latent]; E [selection]; F [adjusted, latent=no]")
    assert (graph.positions, graph.labels) == ({"A": (1, -2.5)}, {"B": "b c"})
    assert Graph.parse("X [values=\"low, high ,'a,b'\"]").domains == {"X": ("low", "high", "a,b")}


def test_dot_defaults_hold_for_later_nodes_in_their_block():
    graph = Graph.parse("digraph { a; { node [observed=no]; a -> u; { v; w [observed=yes] } } u -> b }")
    assert graph.latent == ("u", "v")


def test_dot_labels_are_the_text_drawn():
    graph = Graph.parse(
        r'digraph { node [label="\N"] a; b [label="\N:\nx &amp; y"]; c [label=<<b>Age</b><br/>&lt; 5>, pos="1,2!"] }'
    )
    assert (graph.labels, graph.positions) == ({"b": "b:\nx & y", "c": "Age\n< 5"}, {"c": (1, -2)})


def test_keywords_are_names_in_our_notation():
    graph = Graph.parse("dag -> {graph subgraph}; node [latent]\ndigraph <-> {edge}\ngraph [exposure]")
    assert graph.nodes == ("dag", "graph", "subgraph", "node", "digraph", "edge")
    assert (graph.latent, graph.exposure) == (("node",), ("graph",))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "holds no graph"),
        ("X -> Y\nU [latnet]", r"(?s)Line 2, column 4: .*'latnet'. Did you mean latent\?"),
        ("dag { U [hidden] }", "no mark 'hidden'"),
        ('digraph { U [obsreved="no"] }', "Did you mean observed"),
        ('X [valeus="0,1"]', "Did you mean values"),
        ("X [values=0,1]", 'as in values="0,1"'),
        ("X [latent=maybe]", "Write yes or no"),
        ('X [pos="left"]', "two numbers"),
        ("U -> X [latent]", "an edge has no mark 'latent'"),
        ("X -- Y", "between X and Y is undirected"),
        ("graph { X -- Y }", "undirected"),
        ("digraph { X -> Y [dir=none] }", "undirected"),
        ("digraph { X -> Y [arrowhead=none] }", "undirected"),
        ("digraph { X -> Y [dir=bth] }", "dir=bth"),
        ("digraph { X -> Y [dir=both, arrowtail=odot] }", "PAG"),
        ("dag { X @-> Y }", "PAG"),
        ("mag { X -> Y }", "a mag stands for many"),
        ("pag { X -> Y }", "a pag stands for many"),
        ("blood pressure -> Y", "name with spaces in quotes"),
        ("blood pressure -> Y\nA -> B\nC", "name with spaces in quotes"),
        ("Income -> Self-Esteem", '"Self-Esteem" in quotes'),
        ("A:B -> Y", "colon"),
        ("A -> B, C -> D", "a comma could"),
        ("A ->\nB -> C", "line ends after this arrow"),
        ("Y = X", "no equations"),
        ("diagraph\n{ X -> Y }", "Did you mean digraph"),
        ("digraph { X -> node }", "keyword of DOT"),
        ('X -> ""', "cannot be empty"),
        ('X -> "Y', "Line 1, column 6"),
        ("dag { X -> Y", "but found the end"),
        ("X -> Y -> X", "cycle"),
        ("graph [ node [ id 0 ] ]", "directed 1"),
        ("graph [ directed 1 node [ id 0 ] edge [ source 0 target 1 ] ]", "undefined target"),
        ("graph [ directed 1 node 3 ]", "GML cannot be read"),
    ],
)
def test_refusals_name_the_cause(text, message):
    with pytest.raises(DocalcError, match=message):
        Graph.parse(text)


def test_limits():
    group = "{" + " ".join(f"v{k}" for k in range(1500)) + "}"
    for text in ("{" * 5000 + "a" + "}" * 5000, f"{group} <-> {group}"):
        with pytest.raises(LimitError):
            Graph.parse(text)
    with pytest.raises(DocalcError):
        Graph.parse("graph " + "[ a " * 5000)


def test_files(tmp_path):
    path = tmp_path / "graph.txt"
    path.write_bytes("Âge -> Y\r\n".encode("utf-8-sig"))
    assert Graph.read(path).nodes == ("Âge", "Y")
    path.write_bytes("Âge -> Y".encode("cp1252"))
    assert Graph.read(path, encoding="cp1252").nodes == ("Âge", "Y")
    for bad, message in ((path, "name its encoding"), (tmp_path / "absent", "Cannot read"), (tmp_path, "Cannot read")):
        with pytest.raises(GraphError, match=message):
            Graph.read(bad)
    path.write_text("X ->")
    with pytest.raises(DocalcError, match=r"graph\.txt: Line 1"):
        Graph.read(path)


def test_any_text_gives_a_graph_or_an_error_of_ours():
    pieces = [*'ab;,:=+{}[]"<>#\\\n', "->", "<-", "<->", "--", '"x"', "<y>", "/*", "*/", "1", "label", "pos", "values"]
    pieces += ["node", "edge", "subgraph", "graph", "latent", "dir", "both", "id", "a", "b", "a -> b", "[a=b]", "{a}"]
    rng, read = random.Random(0), 0
    for _ in range(3000):
        frame = rng.choice(
            ["%s", "dag { %s }", "digraph { %s }", "strict digraph { a [%s] }", "graph [ directed 1 %s ]"]
        )
        try:
            graph = Graph.parse(frame % rng.choice(["", " "]).join(rng.choices(pieces, k=rng.randint(1, 6))))
        except DocalcError:
            continue
        read += 1
        assert Graph.parse(str(graph)) == graph
    assert read > 150


def decorated(names):
    a, b, c, *_ = names
    return Graph(
        zip(names, names[2:], strict=False),
        [(a, c), (b, c)],
        marks={"latent": a, "exposure": b, "outcome": c, "adjusted": a, "selection": c, "transport": "T"},
        nodes=["T"],
        domains={a: [*names, ""]},
        positions={b: (1e-7, -2.5), c: (0, 300)},
        labels=dict(pairwise(names)),
    )


def assert_round_trips(graph):
    copies = [Graph.parse(text) for text in (str(graph), graph.to_dagitty(), graph.to_dot())]
    for copy in (*copies, Graph.from_networkx(graph.to_networkx())):
        assert (copy, copy.positions, copy.labels) == (graph, graph.positions, graph.labels)


def test_awkward_names_round_trip():
    assert_round_trips(decorated(AWKWARD))
    assert_round_trips(Graph())
    for name in AWKWARD:
        assert_round_trips(Graph(nodes=[name]))


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.lists(st.text("\\\"',<>&;\n\r aN{" + "é“”", min_size=1) | st.text(min_size=1), min_size=3, unique=True))
def test_any_names_round_trip(names):
    assert_round_trips(decorated([name for name in names if name != "T"] + ["p", "q"][: "T" in names]))


def test_graphviz_reads_and_draws_our_names():
    names = [name for name in AWKWARD if name[0] != "%"]
    assert pygraphviz.AGraph(string=Graph(nodes=names).to_dot()).nodes() == names
    drawn = pygraphviz.AGraph(string=f"digraph {{ {dot_id('node')} [label={dot_label('a&lt;' + chr(92) + 'N')}] }}")
    assert ">a&amp;lt;\\N</text>" in drawn.draw(format="svg", prog="dot").decode()


def test_dot_is_read_as_graphviz_reads_it():
    def statements(rng, depth):
        def end():
            if depth and rng.random() < 0.3:
                return f"{rng.choice(['', 'subgraph', 'subgraph s', 'subgraph t'])} {{ {statements(rng, depth - 1)} }}"
            return ", ".join(rng.choices("abcdefghijklmnop", k=rng.choice([1, 1, 1, 2])))

        forms = [
            lambda: f"node [observed={rng.choice(['yes', 'no'])}]",
            lambda: f"edge [dir={rng.choice(['forward', 'back', 'both'])}]",
            lambda: f"{rng.choice('abc')} [observed=no]",
            lambda: f"{end()} -> {rng.choice('wxyz')} {rng.choice(['', '[dir=both]'])}",
            end,
        ]
        return "; ".join(rng.choice(forms)() for _ in range(rng.randint(1, 4)))

    compared = 0
    for rng in map(random.Random, range(400)):
        text = f"{rng.choice(['', 'strict'])} digraph {{ {statements(rng, 2)} }}"
        theirs = pygraphviz.AGraph(string=text)
        edges = [(*map(str, edge), edge.attr.get("dir")) for edge in theirs.edges()]
        try:
            wanted = Graph(
                [(b, a) if way == "back" else (a, b) for a, b, way in edges if way != "both"],
                [(a, b) for a, b, way in edges if way == "both"],
                nodes=map(str, theirs.nodes()),
                marks={"latent": [str(node) for node in theirs.nodes() if node.attr.get("observed") == "no"]},
            )
        except GraphError:
            continue
        assert Graph.parse(text) == wanted, text
        compared += 1
    assert compared > 200


def test_networkx_conventions():
    dowhy = nx.DiGraph([("U", 1), (1, (2, "t"))])
    dowhy.nodes["U"].update(observed="no", color="red")
    assert Graph.from_networkx(dowhy) == Graph.parse("U -> 1 -> \"(2, 't')\"; U [latent]")
    pgmpy = nx.MultiDiGraph([("X", "Y", {"type": "directed"})])
    pgmpy.add_edges_from([("X", "Y"), ("Y", "X")], type="bidirected")
    pgmpy.add_nodes_from([("X", {"roles": {"exposures"}}), ("U", {"roles": {"latents"}}), "V"])
    pgmpy.latents = {"V"}
    assert Graph.from_networkx(pgmpy) == Graph.parse("X -> Y; X <-> Y; X [exposure]; U, V [latent]")
    for bad, message in ((nx.Graph([(1, 2)]), "undirected"), (nx.DiGraph([(1, "1")]), "same name"), ([], "Expected")):
        with pytest.raises(GraphError, match=message):
            Graph.from_networkx(bad)


def test_arcs_become_latent_parents_and_survive_gml():
    graph = Graph.parse('X -> Y; X <-> Y; U_X_Y [latent]; X [exposure, values="0,1", pos="1,2"]; 年齢 -> X')
    dag = graph.to_networkx()
    assert set(dag.successors("U_X_Y_")) == {"X", "Y"} and dag.nodes["U_X_Y_"]["observed"] == "no"
    assert Graph.parse("\n".join(nx.generate_gml(dag))) == graph
    dag.latents = {"U_X_Y_"}
    assert Graph.from_networkx(dag) == graph
    dag.add_edge("U_X_Y_", "年齢")
    assert Graph.from_networkx(dag).latent == ("U_X_Y", "U_X_Y_")


def test_adjacency_matrices():
    rows, wanted = [[0, 0.5, 0], [0, 0, -1], [0, 0, 0]], Graph.parse("A -> B -> C")
    frame = pd.DataFrame(rows, index=list("ABC"), columns=list("ABC"))
    assert Graph.from_adjacency(rows, "ABC") == Graph.from_adjacency(np.array(rows) != 0, iter("ABC")) == wanted
    for same in (frame, frame.iloc[::-1], frame[list("CAB")], frame.reset_index(drop=True)):
        assert Graph.from_adjacency(same) == wanted
    assert Graph.from_adjacency(rows).directed == (("V0", "V1"), ("V1", "V2"))
    for bad, message in (
        ([[0, 1]], "square"),
        ([[0, 1], [0]], "equal length"),
        ([[0, None], [0, 0]], "V0 -> V1 is missing"),
        ([[0, 1], [1, 0]], "cycle"),
        (frame.reset_index(), "only numbers"),
        (frame.set_axis(list("ABD")), "are not the columns"),
    ):
        with pytest.raises(GraphError, match=message):
            Graph.from_adjacency(bad)


def test_the_looks_of_an_edge_are_skipped_and_its_direction_is_not():
    graph = Graph.parse(
        'digraph {\n A -> B [weight=2]\n B -> "C]" [label="D -> E]", color=red];\n A -> F [weight=-1.5, dir=back]\n'
        " A -> G [style=dashed] [dir=both]\n G -> H [label=I]\n}"
    )
    assert graph == Graph([("A", "B"), ("B", "C]"), ("F", "A"), ("G", "H")], [("A", "G")])
