"""Text, LaTeX and sympy output, and the builder."""

import itertools
import pickle
import random
from xml.etree import ElementTree

import pytest
import sympy
from expression_trees import AWKWARD, claim, expression, graphs
from hypothesis import given, settings, strategies as st
from latex2mathml.converter import convert

from docalc.errors import QueryError
from docalc.graph.graph import Graph
from docalc.language.builder import E, P, potential, sum_over
from docalc.language.latex import LatexPrinter, claim_to_latex, latex_name
from docalc.language.parser import parse, parse_claim
from docalc.language.symbolic import Probability, Shared, size_of
from docalc.language.text import TextPrinter

GRAPH = Graph(nodes=["X", "Y", "Z", "W", "Z2", "Z10"])


@settings(derandomize=True, deadline=None, max_examples=250)
@given(graphs(), st.integers(0, 2**32), st.integers(0, 3))
def test_what_is_printed_reads_back_equal(graph, seed, depth):
    rng = random.Random(seed)
    expr, said = expression(rng, graph.nodes, depth), claim(rng, graph.nodes)
    assert parse(str(expr), graph) == expr
    assert parse(expr.latex(), graph) == expr
    assert parse(expr, graph) is expr
    assert parse_claim(claim_to_latex(said), graph) == parse_claim(said, graph) == said


@pytest.mark.parametrize(
    "text",
    [
        "sum_z P(z|x) sum_x' P(y|x',z) P(x')",
        "sum_{w,z} P(y|do(x,z),w) P(z2,z10)",
        "P(Y_{x}=y|x')",
        "E[Y|do(X=1)] - E[X Y|z]",
        "(sum_w P(x,y|w,z) P(w)) / (sum_w P(x|w,z) P(w))",
        "(sum_z P(z)) P(y) * 2",
        "(sum_z P(z)) + P(z) - (1 - P(x))",
        "sum_z (P(y,z) / P(z)) P(x)",
        '-0.125 P(Y="yes")',
    ],
)
def test_text_is_like_a_textbooks(text):
    assert str(parse(text, GRAPH)) == text


def test_latex():
    expr = parse("sum_z2 P(Y_x=1|z2) / (1 - q1(z2)) where q1(z2) = E[Y|do(z2)]", GRAPH)
    assert expr.latex() == (
        r"\sum_{z_{2}} \frac{P(Y_{x}=1 \mid z_{2})}{1 - q_{1}(z_{2})} \quad\text{where}\quad "
        r"q_{1}(z_{2}) = \operatorname{E}[Y \mid \operatorname{do}(z_{2})]"
    )


@pytest.mark.parametrize("printer", [TextPrinter, LatexPrinter])
def test_several_expressions_share_their_definitions(printer):
    first = parse("q1(y) where q1(y) = P(y)", GRAPH)
    second = parse("q1(x) q2(y') where q1(x) = P(x); q2(y') = P(y')", GRAPH)
    shared = printer([first, second])
    assert len(shared.definitions()) == 2
    assert parse(f"{shared.formula(second)} where {'; '.join(shared.definitions())}", GRAPH) == second


@pytest.mark.parametrize("name", [name for name in AWKWARD if not set(name) & set("^\n")])
def test_a_name_stays_text_in_mathml(name):
    shown = "".join(ElementTree.fromstring(convert(latex_name(name))).itertext())
    assert shown.replace("\xa0", " ") == name


def test_sympy_sums_give_the_number_that_plain_loops_give():
    rng = random.Random(0)
    cells = {cell: sympy.Rational(rng.randint(1, 9)) for cell in itertools.product("01", repeat=3)}

    def mass(events):
        return sum(w for cell, w in cells.items() if all(cell["XYZ".index(node)] == v for node, v, *_ in events))

    def p(outcomes, given=()):
        return mass([*outcomes, *given]) / mass(given)

    expr = parse("sum_z P(z|X=1) q1(z) - 0.5 where q1(z) = sum_x E[Y|x,z] P(x)", GRAPH).to_sympy()
    written = expr.doit().subs({size_of(node): 2 for node in "XYZ"}).doit()
    value = written.xreplace({t: p(t.term.outcomes, t.term.given) for t in written.atoms(Probability)})
    wanted = sum(
        p([("Z", z)], [("X", "1")]) * p([("Y", "1")], [("X", x), ("Z", z)]) * p([("X", x)]) for x in "01" for z in "01"
    )
    assert value == wanted - sympy.Rational(1, 2)


def test_sympy_algebra_substitution_and_printing():
    effect = P({potential("Y", {"X": 1}, potential("Z", "X'")): "yes"}, given="X").to_sympy()
    assert str(effect) == 'P(Y_{X=1,Z_{x\'}}="yes"|x)' and sympy.pretty(effect) == str(effect)
    assert effect.free_symbols == {sympy.Symbol("x"), sympy.Symbol("x'")}
    assert pickle.loads(pickle.dumps(effect)) == effect
    assert P("Y", do="X").to_sympy().subs(sympy.Symbol("x"), 1) == P("Y", do={"X": 1}).to_sympy()
    assert sympy.simplify(((P("X") * P("Y") + P("X")) / P("X")).to_sympy()) == P("Y").to_sympy() + 1
    assert sympy.latex(P("Y", given="X").to_sympy()) == r"P(y \mid x)"
    assert "50%" not in sympy.latex(E("50%_x", given="exit()").to_sympy())


def test_sympy_keeps_definitions_shared_and_unfolds_without_capture():
    doubling = "; ".join(f"q{k}(y) = q{k + 1}(y) + P(y) q{k + 1}(y)" for k in range(1, 200))
    top = parse(f"q1(y) where {doubling}; q200(y) = P(y)", GRAPH).to_sympy()
    assert str(top) == "q200(y)" and [str(use) for use in top.doit(deep=False).atoms(Shared)] == ["q199(y)"]
    use = parse("q1(x') where q1(x) = sum_x' P(x') P(Y=1|x)", GRAPH).to_sympy()
    assert use.doit().free_symbols == {sympy.Symbol("x'"), size_of("X")}
    assert use != parse("q1(x') where q1(x) = P(x)", GRAPH).to_sympy()


@pytest.mark.parametrize(
    "build",
    [
        lambda: P(),
        lambda: P(1),
        lambda: P({"Y": [0, 1]}),
        lambda: P("Y", do=["X", {"X": 1}]),
        lambda: E({"Y": 1}),
        lambda: sum_over("Z", "P(z)"),
    ],
)
def test_the_builder_refuses_what_means_nothing(build):
    with pytest.raises(QueryError):
        build()
