"""What each notation means, and what is refused."""

import subprocess
import sys
from bisect import bisect
from fractions import Fraction
from functools import reduce
from operator import truediv

import pytest

from docalc.errors import LimitError, ParseError
from docalc.graph.graph import Graph
from docalc.graph.variables import Event, Setting, Symbol, Variable
from docalc.language.builder import E, P, potential, sum_over
from docalc.language.claims import Independence, Monotone
from docalc.language.parser import parse, parse_claim
from docalc.language.tree import Magnitude, Number, Ratio, Sum, Term, Use, definitions_in

GRAPH = Graph(nodes=["X", "Y", "Z", "W", "M", "N", "Z1", "Cancer", "Warm up"], marks={"exposure": "X", "outcome": "Y"})
FRONT_DOOR = sum_over("Z", P("Z", given="X") * sum_over("X'", P("Y", given=["X'", "Z"]) * P("X'")))


def y_at(*settings):
    return potential("Y", *settings)


def test_a_term_is_the_tree_that_it_spells():
    x, y, z = (Symbol(node) for node in "XYZ")
    wanted = Term(frozenset([Event("Y", y)]), frozenset([Event("Z", z)]), frozenset([Setting("X", x)]))
    assert parse("P(y|do(x),z)", GRAPH) == wanted
    mean = parse("E[Y]", GRAPH)
    assert isinstance(mean, Sum) and mean.symbols == {y} and mean.body.factors == (Magnitude(y), P("Y"))
    assert parse("0.25", GRAPH) == Number(Fraction(1, 4))


@pytest.mark.parametrize(
    ("wanted", "spellings"),
    [
        (
            P("Y", do="X", given="Z"),
            [
                "P(Y|do(X),Z)",
                "P( y | z, do(x) )",
                "Pr(Y=y ∣ do(X=x), Z=z).",
                "P[y|do(x),\n z]",
                "p(y|do(x),z)",
                "P(y_x|z_x)",
                "P(Y(x)=y|Z_{do(x)}=z)",
                "𝑃(𝑦\u2009|\xa0𝑑𝑜(𝑥), 𝑧)",
                r"$P(y \mid \hat{x}, z)$",
                r"\Pr\left(y \,\middle|\, \operatorname{do}\left(x\right), z\right)",
                r"\[\mathbb{P}\big[y \vert \mathrm{do}(x), z\big]\]",
                r"P(y \mid \text{do}(x), z)  % a comment",
            ],
        ),
        (P({"Cancer": "yes"}), ["P(Cancer=yes)", 'P(cancer="yes")', r"P(\text{Cancer} = \mathrm{yes})"]),
        (P({"Y": "y"}), ['P(Y="y")']),
        (P({"Y": -1.5}), ["P(Y=-1.5)", "P(Y=−1.5)"]),
        (P("Warm up'"), ['P("Warm up"\')', "P(`Warm up`')", "P(“warm up”’)"]),
        (P("Z1'"), ["P(z1')", "P(z_1')", "P(z_{1}')", "P(z'_1)", "P(z₁′)", r"P(Z_1=z_1^\prime)"]),
        (P(y_at("X'")), ["P(Y_x')", "P(y_{x’})", "P(Y(x'))", r"P(Y_{x^{\prime }}\left(u\right)=y)"]),
        (P({y_at("X"): Symbol("Y", 1)}), ["P(y'_x)", "P(y_{x}')", "P(Y_x=y')"]),
        (P(y_at("X", "Z")), ["P(y_{x,z})", "P(y_{xz})", "P(y_xz)", "P(Y(x,z))", "P(y|do(x),do(z))"]),
        (P({y_at({"X": 0}): 1}), ["P(Y(0)=1)", "P(Y_0=1)", "P(Y_{0}=1)", "P(Y_{X=0}=1)", "P(Y=1|do(X=0))"]),
        (
            E(y_at({"X": 1}, potential("M", {"X": 0}))),
            ["E[Y_{X=1,M_{X=0}}]", "E[Y(1,M(0))]", "E(Y_{X=1,M=M_0})", r"\mathbb{E}\left[Y_{1 M_0}\right]"],
        ),
        (
            FRONT_DOOR,
            [
                "sum_z P(z|x) sum_x' P(y|x',z) P(x')",
                "sum_{Z} P(z|x) * [sum_{w} P(y|X=w,z) * P(X=w)]",
                "∑z. P(z|x) ∑x’P(y|z, x’)P(x’).",
                "Σ_zP(z|x)·Σx′ P(y|x′,z) × P(x′),",
                "sum_z P(z|x) sum_x P(y|x,z)\n  P(x)",
                r"\sum\limits_{z \in \mathcal{Z}} P(z \mid x) \cdot \sum_{x^{\prime}} P(y \,|\, x', z)\, P(x')",
            ],
        ),
        (sum_over(["Z", "W"], P("Z", "W")), ["sum_{z,w} P(z,w)", "∑w∑z P(z,w)", "∑z,w P(z,w)", "sum_z (sum_w P(z,w))"]),
        (E("Y", given="X"), ["sum_y y P(y|x)", "sum_k k P(Y=k|x)", r"\sum_y yP(y|x)", "E[y|x]"]),
        (E("Y", given="Y"), ["sum_k k P(Y=k|y)", "sum_y' y' P(y'|y)"]),
        (sum_over("Y'", P("Y'", given="Y")), ["sum_k P(Y=k|y)"]),
        (sum_over(["X", "Y"], P(y_at("X"))), ["sum_{k,j} P(Y(k)=j)", "sum_k sum_y P(y_k)"]),
        (E("X", "Y") - E("Y") + 2 * E("X") - 2, ["E[(X - 1) (Y + 2)]", "E[X Y - Y + 2 X - 2]"]),
        (Ratio(P("X") * P("Y"), P("Z")), ["P(x) P(y) / P(z)", r"\frac{P(x)P(y)}{P(z)}", "P(x) * P(y) ÷ P(z)"]),
        ((P("X") / P("Y")) * (P("Z") / P("W")), ["P(x) / P(y) * P(z) / P(w)", "[P(x)/P(y)][P(z)/P(w)]"]),
        (P("X") / P("Y") / P("Z"), ["P(x)/P(y)/P(z)"]),
        (P("X") / sum_over("Z", P("Y") * P("Z")), ["P(x) / sum_z P(y) P(z)"]),
        (sum_over("Z", P("Z")) - P("X"), ["sum_z P(z) - P(x)", "sum_z P(z) − P(x)"]),
        (P("X") * 0.5 * 0.1, ["0.5(0.1) P(x)", ".5 P(x) * 1e-1"]),
    ],
)
def test_spellings(wanted, spellings):
    assert {text: parse(text, GRAPH) for text in spellings} == dict.fromkeys(spellings, wanted)


@pytest.mark.parametrize(
    ("shorthand", "meaning"),
    [
        ("PN(X,Y)", "P(Y_{X=0}=0|X=1,Y=1)"),
        ("PN", "P(Y_{X=0}=0|X=1,Y=1)"),
        ("PS(X,Y|z)", "P(Y_{X=1}=1|X=0,Y=0,z)"),
        ("PNS(X,Y)", "P(Y_{X=1}=1,Y_{X=0}=0)"),
        ("PN(X=yes,Y=True)", "P(Y_{X=no}=False|X=yes,Y=True)"),
        ("PN(X=0,Y=high vs low)", "P(Y_{X=1}=low|X=0,Y=high)"),
        ("ATE(X,Y)", "E[Y|do(X=1)] - E[Y|do(X=0)]"),
        ("ATE(X=2 vs 1, Y | Z=0)", "E[Y(2) - Y(1)|Z=0]"),
        ("ATE(X,Cancer=yes)", "P(Cancer=yes|do(X=1)) - P(Cancer=yes|do(X=0))"),
        ("ETT(X=2,Y)", "E[Y(2) - Y(0)|X=2]"),
        ("NDE(X,Y,M,N)", "E[Y(1,M(0),N(0)) - Y(0)]"),
        ("NIE(X,Y,M)", "E[Y(0,M(1)) - Y(0)]"),
        ("CDE(X,Y,M=0,N)", "E[Y|do(X=1,M=0,n)] - E[Y|do(X=0,M=0,n)]"),
    ],
)
def test_shorthands(shorthand, meaning):
    assert parse(shorthand, GRAPH) == parse(meaning, GRAPH)


@pytest.mark.parametrize(
    ("text", "column", "words"),
    [
        ("", 1, "found none"),
        ("P(y|do(x)", 2, "closing bracket"),
        ("P(y|x]", 6, "expected ')'"),
        ("P(y))", 5, "closes no bracket"),
        ("P(Warm up)", 8, "goes in quotes"),
        ("P(X=18-25)", 7, "goes in quotes"),
        ("P(y|)", 5, "expected a name"),
        ("P(x) P(y|)", 10, "expected a name"),
        ("P(y|x,)", 7, "expected a name"),
        ("P(x) P(y|do(Cancr))", 13, "Did you mean Cancer?"),
        ("P(do(x))", 3, "after '|'"),
        ("P(x)/P(y) P(z)", 11, "`(a/b) c` or `a/(b c)`"),
        ("sum_w P(w) / sum_w P(w)", 14, "could be"),
        ("P(y) 2", 6, "starts its product"),
        ("P(y) (2)", 6, "label"),
        ("(2) P(y)", 1, "label"),
        ("P(y) (3.1) P(x)", 6, "label"),
        ("50%", 3, "found '%'"),
        ("P(y|do(X=1,X=0))", 12, "set twice"),
        ("P(y|do(x),do(x'))", 11, "set twice"),
        ("sum_k P(y)", 5, "no node k"),
        ("sum_k P(X=k,Y=k)", 15, "both X and Y"),
        ("sum_z P(X=z,z)", 5, "both Z and X"),
        ("sum_{z,Z} P(z)", 8, "twice"),
        ("P(X=k')", 5, "expected a value of X"),
        ("P(y|x_1)", 5, "X=1 or the potential outcome"),
        ("Y_x", 1, "P( ) or E[ ]"),
        ("E[P(y|z)]", 3, "write the sum"),
        ("E[1/Y]", 5, "divide"),
        ("NDE(X,Y)", 1, "mediators"),
        ("ATE(X,X)", 7, "twice"),
        ("ATE(X=big,Y)", 5, "vs"),
        ("P(y) = P(y)", 6, "verify"),
        ("E[Y^2]", 4, "no powers"),
        ("P(y) where", 6, "expected a definition"),
        ("q1(y)", 1, "not defined"),
        ("q1(y) where q1(y) = P(y|x)", 13, "q1(y,x)"),
        ("q1(x) where q1(y) = P(y)", 4, "a value of Y"),
        ("q1(x,y) where q1(y) = P(y)", 1, "each parameter"),
        ("q1(y) where q1(y) = q2(y); q2(y) = q1(y)", 13, "q1 uses q2 uses q1"),
        ("q1(y) where q1(y) = 1 where q1(y) = 2", 29, "defined twice"),
    ],
)
def test_refusals_give_the_place_and_the_cause(text, column, words):
    with pytest.raises(ParseError) as caught:
        parse(text, GRAPH)
    message = str(caught.value)
    assert message.startswith(f"Line 1, column {column}:") and words in message
    assert message.splitlines()[-1] == " " * (3 + column) + "^"


def test_names_resolve_exactly_then_by_case_then_by_splitting():
    graph = Graph(nodes=["X", "x", "Y", "Y_x", "a", "b_c", "a_b", "c", "AGE", "Age", "P", "E"])
    assert parse("P(x|X)", graph) == P("x", given="X")
    assert parse("P(y_X)", graph) == P("Y_x")
    assert parse("P(a_c)", graph) == P("a", do="c")
    assert parse("E[E|P] P(P|E)", graph) == E("E", given="P") * P("P", given="E")
    for text, readings in [("P(age)", "AGE or Age"), ("P(a_b_c)", "a_{b_c} or a_b_{c}"), ("P(Y(0))", "exposure")]:
        with pytest.raises(ParseError, match=readings):
            parse(text, graph)


def test_declared_domains():
    graph = Graph(nodes=["X", "Y"], domains={"X": ["off", "on"]}, marks={"exposure": "X"})
    assert parse("ATE(X=on,Y)", graph) == parse("E[Y(on) - Y_off]", graph)
    assert parse("sum_x'' P(x,x',x'')", graph).free == {Symbol("X"), Symbol("X", 1)}
    for bad in ["P(X=1)", "P(y_{X=1})", "ATE(X,Y)", "P(x) P(x') P(x'')", P({"X": 1}), P("X", "X'", "X''")]:
        with pytest.raises(ParseError, match=r"no value|two values|only 2"):
            parse(bad, graph)


def test_selection_and_transport_nodes():
    graph = Graph([("T", "Y"), ("X", "Y"), ("X", "S")], marks={"selection": "S", "transport": "T"})
    wanted = P("Y", do="X", given={"S": 1, "T": 1})
    for written in ["P(y|do(x),S,T)", "P(y|do(x,T),s)", "P(y|do(x),S=1,T=1)", P("Y", do="X", given=["S", "T"])]:
        assert parse(written, graph) == wanted
    assert parse(wanted, graph) is wanted
    assert parse("P(y|T=0)", graph) == P("Y")
    assert parse("P(y|s) sum_s P(y|s) P(s)", graph) == P("Y", given={"S": 1}) * sum_over(
        "S", P("Y", given="S") * P("S")
    )
    for bad in ["P(T)", "P(y|T=2)", "P(y|t')", "P(y_t)", "P(y|T,T=0)", "sum_t P(y|t)", "t", P("T")]:
        with pytest.raises(ParseError, match="transport"):
            parse(bad, graph)


def test_definitions():
    expr = parse("q7(X=1,y) q2() where q7(x,y) = q3(y) P(y|x)\n q3(y) = P(y); q2 = 0.5", GRAPH)
    use = expr.factors[0]
    assert isinstance(use, Use) and use.arguments == ("1", Symbol("Y"))
    assert str(expr) == "q2(X=1,y) q3() where q1(y) = P(y); q2(x,y) = q1(y) P(y|x); q3() = 0.5"
    assert parse("sum_k q1(k) q1(0) where q1(y) = P(y)", GRAPH) == parse(
        "sum_y q1(y) q1(Y=0) where q1(y) = P(y)", GRAPH
    )


def test_claims():
    y, x, z = (Variable(node) for node in "YXZ")
    both = frozenset([y_at("X"), y_at("X'")])
    wanted = Independence(both, frozenset([x]), frozenset([z]), frozenset([Event("W", "1")]))
    for text in [
        "<Y_x,Y_x'> ⫫ X | Z, W=1",
        "({Y(x), Y(x’)} ind x | W=1, z).",
        "Y_x, Y_x'_||_X|{Z,W=1}",
        "(Y_x, Y_x') ⊥⊥ X ∣ Z,W=1",
        r"$$\left\{Y_{x^{\prime }}\left(u\right),Y_x\left(u\right)\right\}\perp\!\!\!\perp X \mid Z, W=1 ,$$",
    ]:
        assert parse_claim(text, GRAPH) == wanted
    assert parse_claim("Y ⊥ X | Z=z", GRAPH).stated == {Event("Z", Symbol("Z"))}
    assert parse_claim("Y ⊥ Z | do(x), W", GRAPH) == parse_claim("Y_x ⊥ Z_x | W_x", GRAPH)
    assert parse_claim(Monotone("x", "y"), GRAPH) == parse_claim("monotone(X, Y)", GRAPH) == Monotone("X", "Y")
    for bad in ["Y ⫫", "Y=1 ⫫ X", "monotone(X)", "P(y)", Independence(frozenset([y]), frozenset([Variable("Q")]))]:
        with pytest.raises(ParseError):
            parse_claim(bad, GRAPH)


def test_a_tree_is_checked_and_spelled_as_the_graph_spells_it():
    assert parse(FRONT_DOOR, GRAPH) is FRONT_DOOR
    assert parse(sum_over("z", P("y", given="z") * P("Z")), GRAPH) == parse("sum_z P(y|z) P(z)", GRAPH)
    assert str(parse(P("X", given="x"), Graph(nodes=["X", "x"]))) == "P(X|x)"
    with pytest.raises(ParseError, match="Did you mean Cancer"):
        parse(P("Y") * E(y_at("Cancr")), GRAPH)
    with pytest.raises(ParseError, match="got int"):
        parse(3, GRAPH)


def test_trees_and_simple_terms_need_no_lark():
    code = (
        "import sys, docalc as dc; g = dc.Graph([('X', 'Y')]);"
        "assert dc.parse(dc.P('y', do='x'), g) == dc.parse('P(y|do(x))', g); assert 'lark' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_long_flat_formulas_and_long_chains_of_definitions():
    for joint in (" ", " * ", " - ", " / P(x) * "):
        expr = parse(joint.join(["P(y)"] * 2000), GRAPH)
        assert len(expr.children) == 2000 and parse(str(expr), GRAPH) == expr
    text = (
        "q1(y) where " + "; ".join(f"q{k}(y) = q{k + 1}(y) q{k + 1}(y)" for k in range(1, 1200)) + "; q1200(y) = P(y)"
    )
    expr = parse(text, GRAPH)
    assert len(definitions_in([expr])) == 1200 and parse(str(expr), GRAPH) == expr


NESTINGS = [
    ("(", "P(y)", ")"),
    ("sum_z P(z) ", "P(y)", ""),
    ("sum_z P(z|y) ", "P(y|z)", ""),
    ("sum_z ", "P(z)", ""),
    ("sum_k P(Y=k) ", "P(Y=k)", ""),
    ("", "P(y)", " / P(x)"),
    ("(", "P(y)", " / 2 / 2 / 2)"),
    ("-(", "P(y)", ")"),
    ("P(x) (2 + ", "P(y)", ")"),
    ("2 - sum_z P(z) (", "P(y)", ") / P(z) * P(x)"),
    ("2 / 3 * P(z) (", "P(y)", ") / P(z)"),
    ("sum_z (", "P(y)", ") / P(z)"),
    (r"P(x) \frac{2}{", "P(y)", "}"),
    ("P(x) (P(z) ", "E[Y_{M_{x}}|do(w)]", " / P(z))"),
    ("1 / (", "E[Y / (2 - 1 / 3)]", ")"),
]


@pytest.mark.parametrize(("before", "core", "after"), NESTINGS)
def test_nesting_is_refused_before_python_would_overflow(before, core, after):
    depth = bisect(range(140), False, key=lambda k: not reads(before * k + core + after * k)) - 1
    assert 15 <= depth <= 130
    expr = parse(before * depth + core + after * depth, GRAPH)
    assert parse(expr, GRAPH) is expr and hash(expr) and str(expr) and expr.latex()
    assert parse(str(expr), GRAPH) == parse(expr.latex(), GRAPH) == expr
    assert not reads(before * 3000 + core + after * 3000)


def reads(text):
    try:
        parse(text, GRAPH)
    except LimitError:
        return False
    return True


@pytest.mark.parametrize(
    "text",
    [
        "P(" + "Y_{" * 40 + "x" + "}" * 40 + ")",
        "P(" + ",".join(f"Y({k})" for k in range(300)) + ")",
        "E[" + "(X + Y) " * 30 + "]",
        "E[" + "X " * 500 + "]",
        "1" * 5000,
        reduce(truediv, [P("X")] * 2000),
    ],
    ids=["subscripts", "worlds", "summands", "factors", "digits", "tree"],
)
def test_other_limits(text):
    assert not reads(text)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("P(y|~x)", "no negation"),
        ("P(~y)", "no negation"),
        ("P(y|z, ~x)", "no negation"),
        ("P(Y=~1)", "no negation"),
        ("P(Y~=1)", "no negation"),
        (r"sum_{x' \in X \setminus x} P(y,x')", "every value"),
        (r"sum_{z \in Z: z>0} P(y,z)", "every value"),
        (r"sum_{z \in \{1\}} P(y,z)", "every value"),
        (r"sum_{w \in \{0,1\}} P(y,w)", "every value of its node: 0, 1, 2"),
        ("P(Y_x_z)", "could be Y_{x,z}"),
        ("sum_x E[x Y]", "the value that the sum binds"),
        ("ATE(X=0.0,Y)", "which two values"),
    ],
)
def test_text_that_would_pass_for_something_else_is_refused(text, cause):
    with pytest.raises(ParseError) as error:
        parse(text, Graph(nodes=["W", "X", "Y", "Z"], domains={"W": range(3)}))
    assert cause in str(error.value)


@pytest.mark.parametrize(
    "text",
    [
        r"\sum_z~P(y~|~x,z)~P(z)",
        r"\sum_z P(Y~=~y \mid~x,z) \cdot~P(z)",
        *(rf"\sum_{{z \in {span}}} P(y|x,z) P(z)" for span in (r"\mathcal{Z}", r"\Omega_{Z}", "dom(Z)", r"\{0, 1\}")),
    ],
)
def test_ties_and_whole_ranges_mean_nothing(text):
    assert parse(text, GRAPH) == parse("sum_z P(y|x,z) P(z)", GRAPH)
