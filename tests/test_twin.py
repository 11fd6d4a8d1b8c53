import pytest

import docalc as dc


@pytest.mark.parametrize(
    ("graph", "claim", "path"),
    [
        ("A -> T -> Y", "<Y_t,Y_t'> ⫫ T", None),
        ("A -> T -> Y; A -> Y", "Y_t ⫫ T", "Y_{t} <- A -> T"),
        ("Y -> T", "Y_t ⫫ T", "Y -> T"),
        ("X -> Y", "Y_{X=0} ⫫ Y_{X=1}", "Y_{X=0} <-> Y_{X=1}"),
        ("X -> Y -> Z", "Y_x ⫫ X | Z", "Y_{x} <-> Y <- X"),
        ("X -> Y -> Z", "Y_x ⫫ X | Z_x", None),
        ("A -> B; B <-> C", "A ⫫ C | B", "A -> B <-> C"),
        ("A -> Z -> B -> Y; Z -> Y; Z <-> B", "Y_{A=1,B=1} ⫫ B | Z, A=1", None),
        ("X -> Y; X <-> Y", "X_x ⫫ Y", None),
        ("X -> Y; X <-> Y", "Y_x ⫫ Y_x' | Y, X=x", None),
        ("X -> Y; Z", "Y_z ⫫ Y", "Y"),
    ],
)
def test_claims_and_their_open_paths(graph, claim, path):
    result = dc.independent(dc.Graph.parse(graph), claim)
    assert (result.holds, result.path and str(result.path)) == (path is None, path)


def test_a_twin_network_shares_what_the_intervention_does_not_reach():
    twin = dc.Graph.parse("Z -> X -> Y; Z -> Y; X <-> Y").twin({"X": 1})
    arrows = [("Z", "X"), ("X", "Y"), ("Z", "Y"), ("Z", "Y_{X=1}"), ("X_{X=1}", "Y_{X=1}")]
    assert twin == dc.Graph(arrows, [("X", "Y"), ("X", "Y_{X=1}"), ("Y", "Y_{X=1}")])


def test_monotonicity_is_no_independence_claim():
    with pytest.raises(dc.QueryError):
        dc.independent(dc.Graph.parse("X -> Y"), "monotone(X,Y)")
