"""Bounds as formulas, against published ones and against the numeric program."""

import itertools
import random

import numpy as np
import pytest
import sympy
from bounds_oracle import table_of
from oracle import Units

import docalc as dc
from docalc.language.symbolic import Probability
from docalc.solve.bounds.vertices import cone


def value_in(units, formula):
    return float(formula.xreplace({p: sympy.Float(units.value(p.term, {})) for p in formula.atoms(Probability)}))


def test_the_probabilities_of_causation_under_exogeneity():
    graph = dc.Graph.parse("T -> Y")
    texts = ("P(Y=1|T=1)", "P(Y=1|T=0)", "P(Y=0|T=0)")
    treated, untreated, spared = (dc.parse(text, graph).to_sympy() for text in texts)
    for query, divisor in (("PN(T,Y)", treated), ("PS(T,Y)", spared)):
        result = dc.bounds(graph, query)
        assert result.lower == sympy.Max(0, treated - untreated) / divisor
        assert result.upper == sympy.Min(treated, spared) / divisor
        monotone = dc.bounds(graph, query, assume="monotone(T,Y)")
        assert monotone.lower == monotone.upper == (treated - untreated) / divisor
        assert result.sharp and monotone.sharp


def test_the_instrument_has_eight_terms_a_side():
    result = dc.bounds(dc.Graph.parse("Z -> X -> Y; X <-> Y"), "ATE(X,Y)")
    assert (type(result.lower), len(result.lower.args)) == (sympy.Max, 8)
    assert (type(result.upper), len(result.upper.args)) == (sympy.Min, 8)


@pytest.mark.parametrize(
    ("text", "query", "experiment", "sharp"),
    [
        ("Z -> X -> Y; X <-> Y", "ATE(X,Y)", False, True),
        ("Z -> X -> Y; X <-> Y", "P(Y=1|do(X=1)) / 2 - 3 P(Y=1|X=0)", False, True),
        ("Z -> X -> Y; X <-> Y", "PN(X,Y)", False, False),
        ("X -> Y; X <-> Y", "PN(X,Y)", True, True),
        ("C -> X -> Y; C -> Y", "PS(X,Y)", False, True),
        ("A -> X -> Y; B -> Y; A -> B", "PNS(X,Y)", False, True),
        ("X -> M -> Y", "PNS(X,Y)", False, False),
        ("X -> M -> Y; X -> Y; M <-> Y", "NDE(X,Y,M)", False, True),
        ("X -> M -> Y; X <-> Y", "PNS(X,M)", False, True),
        ('X [values="0,1,2"]; Y [values="0,1,2"]; X -> Y', "P(Y_{X=2}=2,Y_{X=0}=0,Y_{X=1}=1)", False, True),
    ],
)
def test_formulas_agree_with_the_numeric_program(text, query, experiment, sharp):
    graph = dc.Graph.parse(text)
    formulas = dc.bounds(graph, query, given=["P(X,Y)", "P(Y|do(X))"] if experiment else None)
    assert formulas.sharp == sharp
    for seed in range(4):
        units = Units(graph, seed, 3 if graph.domains else 2)
        data = {"P(X,Y)": table_of(units), "P(Y|do(X))": table_of(units, do="X")} if experiment else table_of(units)
        numbers = dc.bounds(graph, query, data)
        lower, upper = value_in(units, formulas.lower), value_in(units, formulas.upper)
        assert lower <= numbers.lower + 1e-9 and numbers.upper <= upper + 1e-9
        assert not sharp or (lower, upper) == pytest.approx((numbers.lower, numbers.upper), abs=1e-9)


def test_every_term_of_the_instrument_bounds_agrees_on_lopsided_tables():
    graph = dc.Graph.parse("Z -> X -> Y; X <-> Y")
    result, rng, winners = dc.bounds(graph, "ATE(X,Y)"), np.random.default_rng(0), set()
    cells = sorted(result.lower.atoms(Probability) | result.upper.atoms(Probability), key=str)
    lower, upper = (
        sympy.lambdify(
            [sympy.symbols(f"p:{len(cells)}")],
            [t.xreplace(dict(zip(cells, sympy.symbols(f"p:{len(cells)}"), strict=True))) for t in end.args],
        )
        for end in (result.lower, result.upper)
    )
    for _ in range(80):
        joint = np.zeros((2, 2, 2))
        for (z, (x0, x1, y0, y1)), share in zip(
            itertools.product((0, 1), np.ndindex(2, 2, 2, 2)), np.tile(rng.dirichlet([0.1] * 16), 2), strict=True
        ):
            x = (x0, x1)[z]
            joint[z, x, (y0, y1)[x]] += share
        at = [{node: int(value) for node, value in cell.term.assignments()} for cell in cells]
        values = [joint[v["Z"], v["X"], v.get("Y", slice(None))].sum() for v in at]
        table = dc.Table.from_rows("ZXYp", [(*cell, float(p)) for cell, p in np.ndenumerate(joint)], weight="p")
        numbers = dc.bounds(graph, "ATE(X,Y)", table)
        assert (max(lower(values)), min(upper(values))) == pytest.approx((numbers.lower, numbers.upper), abs=1e-7)
        winners |= {("lower", int(np.argmax(lower(values)))), ("upper", int(np.argmin(upper(values))))}
    assert len(winners) >= 10


def test_an_identified_query_has_one_formula_and_free_symbols_a_table():
    graph = dc.Graph.parse("X -> Y")
    result = dc.bounds(graph, "P(y|do(x))")
    assert result[1, 0].lower == result[1, 0].upper == dc.parse("P(Y=0|X=1)", graph).to_sympy()


@pytest.mark.parametrize(
    ("query", "options", "message"),
    [
        ("P(Y_{X=1}=1|Y_{X=0}=0)", {}, "no formula"),
        ("PN(X,Y)", {"assume": "Y_x ⫫ X"}, "cannot use the assumption"),
        ("P(Y=1|do(X=1)) / (P(Y=1|X=1) - P(Y=1|X=0))", {}, "sign depends on the data"),
        ("PN(X,Y)", {"interval": 0.95}, "needs a table"),
        ("PN(X,Y)", {"given": "experiments"}, "listed"),
    ],
)
def test_what_has_no_formula_is_refused(query, options, message):
    with pytest.raises(dc.QueryError, match=message):
        dc.bounds(dc.Graph.parse("X -> Y; X <-> Y"), query, **options)


@pytest.mark.parametrize("seed", range(20))
def test_double_description_finds_the_rays_that_enumeration_does(seed):
    rng = random.Random(seed)
    normals = [
        *map(tuple, np.eye(4, dtype=int).tolist()),
        *(tuple(rng.randint(-1, 2) for _ in range(4)) for _ in range(5)),
    ]
    rng.shuffle(normals)
    matrix, wanted = np.array(normals), set()
    for rows in itertools.combinations(matrix, 3):
        ray = np.array([round((-1) ** k * np.linalg.det(np.delete(rows, k, axis=1))) for k in range(4)])
        wanted |= {tuple(r // np.gcd.reduce(r)) for r in (ray, -ray) if r.any() and (matrix @ r >= 0).all()}
    lines, rays = cone(normals)
    assert (lines, sorted(rays)) == ([], sorted(wanted))
