"""Arguments of the wrong kind, and sizes at the limits: a clear error, or what the caller meant."""

from itertools import pairwise

import pytest

import docalc as dc

GRAPH = dc.Graph.parse("Z -> X -> Y; Z -> Y")
EDGES = [("X", "Y")]


@pytest.mark.parametrize(
    "call",
    [
        lambda: dc.identify("X -> Y"),
        lambda: dc.identify("X -> Y", "P(y)"),
        lambda: dc.identify(GRAPH, "P(y)", given=3),
        lambda: dc.rule("X -> Y", 1, y="Y", z="X"),
        lambda: dc.rule(GRAPH, 1, y=3, z="X"),
        lambda: dc.Graph("X -> Y"),
        lambda: dc.Graph(["BP", "HR"]),
        lambda: dc.Graph({"AB": ["Y"]}),
        lambda: dc.Graph([("X1", "Y1")], ("X1", "Y1")),
        lambda: dc.Graph([("X", "Y", "Z")]),
        lambda: dc.Graph([("X", ["Y"])]),
        lambda: dc.Graph(nodes=3),
        lambda: dc.Graph(EDGES, marks=["X"]),
        lambda: dc.Graph(EDGES, domains={"X": 2}),
        lambda: dc.Graph(EDGES, positions={"X": 3}),
        lambda: dc.Graph.parse("T -> Y; T [latent, transport]"),
        lambda: dc.Graph.parse('Y -> S; S [selection, values="in,out"]'),
        lambda: dc.Graph.parse("X -> Y.\nY -> Z."),
        lambda: dc.independent(GRAPH, "Y ⫫ X | Z=0, Z=1"),
        lambda: dc.Graph.read(0),
        lambda: dc.Graph.from_adjacency([[0]], 3),
        lambda: GRAPH.twin(3),
        lambda: GRAPH.mutilate(incoming=[["X"]]),
        lambda: dc.P("Y") + "a",
        lambda: dc.P("Y") * None,
        lambda: dc.P("Y") * float("nan"),
        lambda: dc.sum_over(3, dc.P("Y")),
    ],
)
def test_a_wrong_kind_of_argument_is_a_docalc_error(call):
    with pytest.raises(dc.DocalcError):
        call()


def test_none_is_the_empty_set_and_text_is_read_as_meant():
    assert dc.rule(GRAPH, 2, y="Y", z="X", x=None, w="Z").holds
    assert dc.P("Y", do=None, given=None) == dc.P("Y")
    assert dc.Graph(nodes="BMI").nodes == ("BMI",)
    assert dc.Graph(EDGES, None) == dc.Graph(EDGES)
    assert dc.Graph(nodes="Age", domains={"Age": "young, old"}).domains == {"Age": ("young", "old")}


def test_a_query_at_the_limit_of_nesting_is_identified():
    assert dc.identify(GRAPH, "sum_z P(z) " * 99 + "P(y|do(x))").proof.holds


def test_a_name_of_many_subscripts_is_read_in_one_pass():
    assert str(dc.parse("P(Y" + "_X" * 25 + ")", GRAPH)).count("{") == 25


def test_too_many_copies_are_refused():
    graph = dc.Graph(pairwise(f"V{k}" for k in range(2000)))
    with pytest.raises(dc.LimitError, match="copies"):
        dc.identify(graph, dc.P({dc.potential("V1999", {"V0": k}): 1 for k in range(250)}))
