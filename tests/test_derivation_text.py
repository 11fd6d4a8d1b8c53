"""Derivations as people write them, and any text at all."""

import random
import re
from contextlib import suppress

import pytest

import docalc as dc
from docalc.errors import DocalcError, ParseError
from docalc.graph.graph import Graph
from docalc.language.parser import parse, parse_claim, parse_derivation

GRAPH = Graph([("X", "Z"), ("Z", "Y")], [("X", "Y")])
PLAIN = """\
P(y|do(x))
= sum_z P(y|do(x),z) P(z|do(x))
= sum_z P(y|do(x),z) P(z|x)  [rule 2]
"""
PDF = """\
# from the slides
P(y∣do(x)) = ∑z. P(y∣do(x), z)P(z∣do(x)),    (3.1)\r
   = ∑z P(y∣do(x), z) ·\r
       P(z∣x).   (by Rule 2)  (2)
"""
LATEX = r"""
\begin{align*}
  P(y \mid \operatorname{do}(x))
    &= \sum_{z} P(y \mid do(x), z) \nonumber \\
    &\quad \times P(z \mid do(x)) \tag{1} \\[2pt]  % total probability
    &= \sum_{z} P(y \mid do(x), z)\, P(z \mid x). && \text{[rule 2]} \label{eq:front}
\end{align*}
"""
WHOLE = """\
assume Y_x ⫫ X | Z
assume monotone(X,Y).
lemma Front:
P(z|do(x)) = P(z|x) [R2]
           = q1(x,z) [definition]
where q1(x,z) = P(z|x)
      q2(y) = P(y)

lemma 2: q1(x,z) = P(z|x)
(P(y)
 P(z|do(x)))
- 1
= q2(y) q1(x,z)
  - 1
  [by Front, Algebra]
"""


def outline(text, graph=GRAPH):
    chains = parse_derivation(text, graph).chains
    return [(c.name, c.start, [(step.result, step.citations) for step in c.steps]) for c in chains]


@pytest.mark.parametrize("text", [PDF, LATEX, "\ufeff" + PLAIN.replace("\n", " ")])
def test_one_derivation_however_it_is_typed(text):
    assert outline(text) == outline(PLAIN)


def test_assumptions_lemmas_definitions_and_continued_lines():
    read = parse_derivation(WHOLE, GRAPH)
    assert read.assumptions == (parse_claim("Y_x ⫫ X | Z", GRAPH), parse_claim("monotone(X,Y)", GRAPH))
    assert [(chain.name, len(chain.steps)) for chain in read.chains] == [("Front", 2), ("2", 1), (None, 1)]
    assert [(step.line, step.text) for step in read.chains[0].steps] == [(4, "P(z|x)"), (5, "q1(x,z)")]
    assert read.chains[2].start == parse("P(y) P(z|do(x)) - 1", GRAPH)
    assert read.chains[2].steps[0].citations == ("by Front", "algebra")
    assert read.chains[0].steps[1].result == read.chains[1].start


def test_a_lone_expression_is_a_chain_and_a_minus_can_start_one():
    assert outline("assume Y ⫫ X\n-P(y)") == [(None, parse("-P(y)", GRAPH), [])]


@pytest.mark.parametrize(
    ("written", "cited"),
    [
        ("[Rule 2]", ["rule 2"]),
        ("[by rule2]", ["rule 2"]),
        ("[R2]", ["rule 2"]),
        ("[rules 2 and 3]", ["rule 2", "rule 3"]),
        ("[rule 2,  Consistency] [un-nesting]", ["rule 2", "consistency", "un-nesting"]),
        ("[Total   probability]", ["total probability"]),
        ("[Bayes' rule]", ["bayes' rule"]),
        ("(by consistency)", ["consistency"]),
        ("[by L1]", ["by L1"]),
        ("[L1]", ["by L1"]),
        ("[by lemma L1]", ["by L1"]),
        ("[by L9]", ["by L9"]),
        (r"\quad\text{(Rule~3)}", ["rule 3"]),
        (r"\tag{Rule 1}", ["rule 1"]),
        (r"\tag{A1}", []),
    ],
)
def test_citations(written, cited):
    assert outline(f"lemma L1: P(y)\nP(y) = P(x) {written}")[1][2] == [(parse("P(x)", GRAPH), tuple(cited))]


def test_a_reason_over_the_equals_sign():
    assert outline(r"P(y) \overset{\text{R2}}{=} P(x)") == outline("P(y) = P(x) [rule 2]")


@pytest.mark.parametrize("inside", ["y", "y - 1", "sum_z P(z)", "P(z)", "1 - P(z)", "E[Y]"])
def test_square_brackets_that_group(inside):
    assert outline(f"P(y) = P(x) [{inside}]") == outline(f"P(y) = P(x) ({inside})")


@pytest.mark.parametrize(
    "top",
    [
        "graph { X -> Z -> Y\n X <-> Y }",
        "graph: X -> Z -> Y; X <-> Y",
        "Graph:\n X -> Z -> Y\n X <-> Y",
        "dag { X -> Z -> Y X <-> Y }",
    ],
)
def test_a_graph_at_the_top(top):
    text = f"# front door\n{top}\n{PLAIN}"
    assert parse_derivation(text).graph == GRAPH and outline(text) == outline(PLAIN)
    with pytest.raises(ParseError, match="differs"):
        parse_derivation(text, GRAPH.mutilate(incoming="X"))


@pytest.mark.parametrize(
    ("text", "graph", "message"),
    [
        (PLAIN, None, "needs a graph"),
        ("# nothing", GRAPH, "found none"),
        ("\ngraph: X -> -> Y\nP(y)", None, "Line 2, column 13"),
        ("P(y)\nassume Y ⫫ X", GRAPH, "Line 2, column 1: `assume` lines come first"),
        ("lemma A: P(y)\nlemma A: P(x)", GRAPH, "already a lemma A"),
        ("P(y)\n= P(x)\n= P(x) P(q)", GRAPH, "Line 3, column 10: the graph has no node q"),
        ("P(y) = 0.5 (2)", GRAPH, "label or a factor"),
        ("1 = sum_age P(age) [age]", Graph(nodes=["age"]), "cite a reason or multiply"),
        ("P(x) + P(x') = P(x'')", Graph(nodes=["X"], domains={"X": [0, 1]}), "only 2"),
    ],
)
def test_refusals(text, graph, message):
    with pytest.raises(ParseError, match=message):
        parse_derivation(text, graph)


SEEDS = [
    *[PLAIN, PDF, LATEX, WHOLE, "graph { X -> Y }\nP(y) = P(y) [R1]", "<Y_x,Y_x'> ⫫ X | Z=1, do(z)", "monotone(X,Y)"],
    *["E[Y(1,Z(0)) - Y_0 / 2|X=1,S]", "sum_k k P(Y=k|T)", "CDE(X=1 vs 0,Y,Z=0|s)", r'\frac{PN}{P("Y"=\mathtt{a})}'],
    *["q1(X=1,y) where q1(x,k) = P(Y=k|x)", r"P(y'_{xz}|\hat{z}) \overset{R2}{=} 1e3"],
]


def mutant(rng):
    tokens = re.findall(r"\\[a-z]+|\w+|[\s\S]", rng.choice(SEEDS))
    for _ in range(rng.choice([1, 1, 2, 4])):
        spare = re.findall(r"\\[a-z]+|[^\W_]+|[\s\S]", rng.choice(SEEDS))
        at, start = rng.randrange(len(tokens) + 1), rng.randrange(len(spare))
        added = rng.choice([[], spare[start : start + rng.choice([1, 1, 4])], [chr(rng.randrange(0x300))]])
        tokens[at : at + rng.randint(0, 2)] = added
    return "".join(tokens)


def test_any_text_gives_a_result_or_an_error():
    marks = {"exposure": "X", "outcome": "Y", "selection": "S", "transport": "T"}
    graph, rng, read = Graph(nodes=list("XYZST"), marks=marks, domains={"X": [0, 1]}), random.Random(0), 0
    for text in (mutant(rng) for _ in range(1000)):
        with suppress(DocalcError):
            parse_claim(text, graph)
        with suppress(DocalcError):
            chains = parse_derivation(text, graph).chains
            read += 1
        with suppress(DocalcError):
            parse(text, graph)
    assert read > 70 and chains


@pytest.mark.parametrize("font", ["text", "textbf"])
def test_a_keyword_in_latex_is_no_citation_of_the_row_above(font):
    rows = [rf"&\{font}{{lemma L1:}}", "P(y) &= P(x)", rf"&\{font}{{lemma L2:}}", r"P(x) &= P(y) && \text{lemma L1}"]
    rows += ["P(y) &= q_{1}(y)", rf"&\{font}{{where }} q_{{1}}(y) = P(y)"]
    chains = parse_derivation(" \\\\\n".join(rows), Graph([("X", "Y")])).chains
    found = [(chain.name, chain.steps[0].citations) for chain in chains]
    assert found == [("L1", ()), ("L2", ("by L1",)), (None, ())]


def test_superscripts_name_worlds_but_are_never_powers():
    graph = dc.Graph.parse("A [exposure]; L -> A -> Y; L -> Y")
    assert dc.parse("E[Y^{a=1}] - E[Y^{a=0}]", graph) == dc.parse("ATE(A,Y)", graph)
    assert dc.parse("P(Y^a=1|L=l)", graph) == dc.parse("P(Y_a=1|l)", graph)
    for power in ("E[Y^2]", "E[Y^{2}]"):
        with pytest.raises(dc.ParseError, match="no powers"):
            dc.parse(power, graph)


@pytest.mark.parametrize(
    "reason", ["d-separation", "action/observation exchange", "insertion/deletion of observations"]
)
def test_textbook_reasons_are_citations(reason):
    report = dc.verify(dc.Graph.parse("D -> X -> Y"), f"P(y|x,d) = P(y|x)  [{reason}]")
    assert report.steps[0].citations == (reason,)
