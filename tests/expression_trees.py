"""Arbitrary expression trees and claims, over nodes whose names are as awkward as can be."""

from fractions import Fraction

from hypothesis import strategies as st

from docalc.graph.graph import Graph
from docalc.graph.variables import Event, Setting, Symbol, Variable
from docalc.language.claims import Independence, Monotone
from docalc.language.shorthands import mean_events, weighted
from docalc.language.terms import Conditions
from docalc.language.tree import Definition, Magnitude, Negative, Ratio, Use, addition, number, product, summed, term

AWKWARD = [
    *[
        "X",
        "x",
        "Y",
        "Z",
        "Z1",
        "Z_1",
        "z1",
        "P",
        "p",
        "E",
        "e",
        "Pr",
        "do",
        "sum",
        "sum_x",
        "q1",
        "Q1",
        "q_1",
        "PN",
        "u",
    ],
    *["a_b", "a", "b", "Y_x", 'a"b', "<script>", "50%_x", "{}", "年齢", "Warm up", "where", "ind", "vs", "by", "rule2"],
    *[
        "x'",
        "1",
        "a\\b",
        "a.b",
        "a.",
        "Σ",
        "σ",
        "#",
        "&amp;",
        "a^b~c",
        "dag",
        "graph",
        "assume",
        "lemma",
        "`",
        "$",
        "é",
    ],
    *["monotone", "_", "a|b", "a\nb", " ", "𝑃", "xY", "ind.a", "a_", "आयु", "where.x"],
]
LABELS = ["0", "1", "-1", "01", "1.50", "yes", "x", "X", "", "1e3", "<18", "a b", "50%", "\\", '"', "Warm up", "高"]


@st.composite
def graphs(draw):
    names = draw(st.lists(st.sampled_from(AWKWARD) | st.text(min_size=1, max_size=3), min_size=1, max_size=5))
    return Graph(nodes=names, marks={"exposure": names[: draw(st.integers(0, 1))]})


def symbol(rng, node):
    return Symbol(node, rng.choice([0, 0, 1, 2]))


def value(rng, node):
    return rng.choice(LABELS) if rng.random() < 0.3 else symbol(rng, node)


def some(rng, nodes, least=0):
    return rng.sample(nodes, min(len(nodes), rng.randint(least, 2)))


def world(rng, nodes, depth=2):
    def held(node):
        return Variable(node, world(rng, nodes, depth - 1)) if depth and rng.random() < 0.2 else value(rng, node)

    return frozenset(Setting(node, held(node)) for node in some(rng, nodes))


def variables(rng, nodes, least=0):
    return [Variable(n, world(rng, nodes) if rng.random() < 0.3 else frozenset()) for n in some(rng, nodes, least)]


def events(rng, nodes, least=0):
    return [Event(node, value(rng, node), world) for node, world in variables(rng, nodes, least)]


def expression(rng, nodes, depth):
    def inner():
        return expression(rng, nodes, depth - 1)

    def mean():
        averaged, conditions = variables(rng, nodes, 1), Conditions(events(rng, nodes), world(rng, nodes))
        found = mean_events(averaged, conditions)
        return weighted([found[v] for v in averaged], term(found.values(), *conditions))

    def use():
        body = inner()
        parameters = sorted(body.free)
        return Use(Definition(parameters, body), tuple(value(rng, parameter.node) for parameter in parameters))

    leaves = [
        lambda: term(events(rng, nodes, 1), events(rng, nodes), world(rng, nodes)),
        lambda: number(Fraction(rng.randint(-3, 30), rng.choice([1, 1, 3, 8, 10]))),
        lambda: Magnitude(symbol(rng, rng.choice(nodes))),
        mean,
    ]
    branches = [
        lambda: product([inner() for _ in range(rng.randint(2, 3))]),
        lambda: addition([inner() for _ in range(rng.randint(2, 3))]),
        lambda: summed([symbol(rng, node) for node in some(rng, nodes * 2, 1)], inner()),
        lambda: Ratio(inner(), inner()),
        lambda: Negative(inner()),
        use,
    ]
    return rng.choice(branches if depth and rng.random() < 0.8 else leaves)()


def claim(rng, nodes):
    if len(nodes) > 1 and rng.random() < 0.1:
        return Monotone(*rng.sample(nodes, 2))
    sides = (variables(rng, nodes, 1), variables(rng, nodes, 1), variables(rng, nodes), events(rng, nodes))
    return Independence(*map(frozenset, sides))
