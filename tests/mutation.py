"""Valid derivations with one symbol, sum or condition changed, and what brute force says of each changed step."""

import math
import random
from collections import Counter
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from oracle import Units, random_graph

import docalc as dc
from docalc.graph.variables import Event, Setting, Symbol
from docalc.language import tree
from docalc.language.claims import Monotone
from docalc.language.parser import parse_derivation

FRONT_DOOR = "U [latent]; U -> X; U -> Y; X -> Z -> Y"
WRITTEN = [
    (
        FRONT_DOOR,
        """P(y|do(x)) = sum_z P(y|do(x),z) P(z|do(x)) = sum_z P(y|do(x),z) P(z|x) = sum_z P(y|do(x,z)) P(z|x)
        = sum_z P(y|do(z)) P(z|x) = sum_z P(z|x) sum_x' P(y|z,x') P(x')""",
    ),
    (
        FRONT_DOOR,
        """P(y|do(x')) = sum_z P(z|x') sum_u P(y|z,u) P(u) = sum_z P(z|x') sum_{x,u} P(y|z,u,x) P(u|x) P(x)
        = sum_z P(z|x') sum_{x,u} P(y|z,u,x) P(u|x,z) P(x) = sum_z P(z|x') sum_x P(y|z,x) P(x)""",
    ),
    (
        "Z -> T -> X -> Y; Z -> Y",
        """P(y|do(x)) = sum_t P(y|x,t) P(t) = sum_{t,z} P(y|x,t,z) P(z|x,t) P(t) = sum_{t,z} P(y|x,z) P(z|t) P(t)
        = sum_z P(y|x,z) P(z)""",
    ),
    (
        "W -> Z -> X -> Y; W <-> X; W <-> Y",
        """P(y|do(x)) = P(y|do(x,z)) = P(y|x,do(z)) = P(y,x|do(z)) / P(x|do(z))
        = (sum_w P(y,x|z,w) P(w)) / (sum_w P(x|z,w) P(w))""",
    ),
    ("Z -> X -> Y; Z -> Y", "P(Y_x=y) = sum_z P(Y_x=y|z) P(z) = sum_z P(Y_x=y|x,z) P(z) = sum_z P(y|x,z) P(z)"),
    (
        "X -> M -> Y; X -> Y",
        """P(Y_{X=1,M_{X=0}}=y) = sum_m P(Y_{X=1,m}=y, M_{X=0}=m) = sum_m P(y|do(X=1,m)) P(m|do(X=0))
        = sum_m P(y|X=1,m) P(m|X=0)""",
    ),
    (
        "Z -> X -> Y; Z -> Y",
        """E[Y|do(X=1)] - E[Y|do(X=0)] = sum_z E[Y|X=1,z] P(z) - sum_z E[Y|X=0,z] P(z)
        = sum_z (E[Y|X=1,z] - E[Y|X=0,z]) P(z)""",
    ),
]

BOW, CONFOUNDED = "X -> Y; X <-> Y", "Z -> X -> Y; Z -> Y; X <-> Y"
# Each has its graph, its assumptions, whether it needs two values, and its chain.
ASSUMING = [
    (
        CONFOUNDED,
        ["Y_x ⫫ X | Z"],
        False,
        "P(Y_x=y) = sum_z P(Y_x=y|z) P(z) = sum_z P(Y_x=y|x,z) P(z) = sum_z P(y|x,z) P(z) = sum_z P(x,y,z) / P(x|z)",
    ),
    (
        CONFOUNDED,
        ["Y_{X=0} ⫫ X | Z"],
        False,
        "E[Y_{X=0}|X=1] = sum_z E[Y_{X=0}|X=1,z] P(z|X=1) = sum_z E[Y|X=0,z] P(z|X=1)",
    ),
    (
        "X -> M -> Y; X -> Y; M <-> Y",
        ["Y_{x,m} ⫫ M_{x'}"],
        False,
        "P(Y_{x,M_{x'}}=y) = sum_m P(Y_{x,m}=y, M_{x'}=m) = sum_m P(y|do(x,m)) P(m|do(x')) "
        "= sum_m P(y|do(x,m)) P(m|x')",
    ),
    (BOW, [], True, "P(Y_x=y|x') = (P(y|do(x)) - P(Y_x=y,x)) / P(x') = (P(y|do(x)) - P(x,y)) / P(x')"),
    (BOW, [], True, "P(x|y) = P(y|x) P(x) / P(y) = P(y|x) P(x) / (P(y|x) P(x) + P(y|x') P(x'))"),
    (BOW, ["monotone(X,Y)"], True, "PN(X,Y) = (P(Y=1) - P(Y=1|do(X=0))) / P(X=1,Y=1)"),
    (
        BOW,
        ["monotone(X,Y)", "{Y_x,Y_x'} ⫫ X"],
        True,
        "PNS(X,Y) = P(Y=1|do(X=1)) - P(Y=1|do(X=0)) = P(Y=1|X=1) - P(Y=1|X=0)",
    ),
]


class Outcome(NamedTuple):
    truth: bool
    cited: bool
    status: str
    graph: dc.Graph
    text: str


def random_query(rng, graph):
    *causes, outcome = graph.observed
    x, *others = rng.sample(causes, len(causes))
    given = others[: rng.choice([0, 0, 1])]
    if rng.random() < 0.75:
        return f"P({outcome}|{','.join([f'do({x})', *given])})"
    return f"P({outcome}_{{{x}=1}}=1|{','.join([f'{x}=0', *given])})"


def derivation(rng):
    """A graph and the steps of a valid derivation: one written by hand, a printed proof, or that proof in one leap."""
    if (kind := rng.choice(["written", "proof", "leap"])) == "written":
        text, chain = rng.choice(WRITTEN)
        (chain,) = parse_derivation(chain, graph := dc.Graph.parse(text)).chains
        lines = [chain.start, *(step.result for step in chain.steps)]
        return graph, [(left, right, "") for left, right in pairwise(lines)]
    while True:
        graph = random_graph(rng, 3, 5, arcs=3)
        proof = dc.identify(graph, random_query(rng, graph)).proof
        if proof and proof.steps and not proof.lemmas:
            if kind == "leap":
                return graph, [(proof.start, proof.end, "")]
            return graph, [(line.steps[0].before, line.result, line.citation) for line in proof.lines]


def assumed_derivation(rng):
    """The same with assumptions, or two declared values, or both: from a textbook, or in a random graph."""
    if rng.random() < 0.5:
        text, claims, is_binary, chain = rng.choice(ASSUMING)
        graph = dc.Graph.parse(text)
    else:
        graph, is_binary = random_graph(rng, 3, 4, arcs=2), False
        x, y, z = (graph.order[k] for k in (-2, -1, rng.randrange(len(graph.order) - 2)))
        a, b, c = rng.sample(graph.nodes, 3)
        claim, chain = rng.choice(
            [
                (f"{y}_{x} ⫫ {x} | {z}", f"P({y}|do({x})) = sum_{z} P({y}|{x},{z}) P({z})"),
                (f"{y}_{{{x}=0}} ⫫ {x}", f"P({y}_{{{x}=0}}=1|{x}=1) = P({y}=1|{x}=0)"),
                (f"{a} ⫫ {b} | {c}", f"P({a}|{b},{c}) = P({a}|{c}) = P({a},{b}|{c}) / P({b}|{c})"),
                (f"{a} ⫫ {b}", f"P({a}|{b}) = P({a}) = sum_{c} P({a},{c}|{b})"),
            ]
        )
        claims = [claim]
    if is_binary or rng.random() < 0.3:
        graph = dc.Graph(
            graph.directed, graph.bidirected, nodes=graph.nodes, domains=dict.fromkeys(graph.nodes, ("0", "1"))
        )
    (chain,) = parse_derivation(chain, graph).chains
    lines = [chain.start, *(step.result for step in chain.steps)]
    return graph, claims, list(pairwise(lines))


def changed_term(rng, graph, term):
    outcomes, given, do = map(sorted_items, (term.outcomes, term.given, term.do))
    named = {node for node, _ in term.assignments()}
    other = rng.choice([node for node in graph.nodes if node not in named] or [None])
    match rng.choice(["value", "node", "drop", "add", "move"]):
        case "value":
            part = rng.choice([part for part in (outcomes, given, do) if part])
            item = part.pop(rng.randrange(len(part)))
            part.append(item._replace(value=rng.choice([Symbol(item.node), Symbol(item.node, 1), "0", "1"])))
        case "node" if other:
            part = rng.choice([part for part in (outcomes, given, do) if part])
            part.append(part.pop(rng.randrange(len(part)))._replace(node=other, value=Symbol(other)))
        case "drop" if given or do:
            part = rng.choice([part for part in (given, do) if part])
            part.pop(rng.randrange(len(part)))
        case "add" if other:
            given.append(Event(other, Symbol(other))) if rng.random() < 0.7 else do.append(
                Setting(other, Symbol(other))
            )
        case "move" if do:
            given.append(Event(*do.pop(rng.randrange(len(do)))))
        case "move" if given and term.is_single_world:
            do.append(Setting(*given.pop(rng.randrange(len(given)))[:2]))
    return tree.term(outcomes, given, do)


def sorted_items(items):
    return sorted(items, key=str)


def changed(rng, graph, expr):
    target = rng.choice([node for node in expr.walk() if isinstance(node, tree.Term | tree.Sum)])
    if isinstance(target, tree.Sum):
        new = tree.summed(target.symbols - {rng.choice(sorted(target.symbols))}, target.body)
    elif target.free and rng.random() < 0.1:
        new = tree.summed([rng.choice(sorted(target.free))], target)
    else:
        new = changed_term(rng, graph, target)

    def replaced(node):
        return new if node is target else node.with_children([replaced(child) for child in node.children])

    return replaced(expr)


def is_true(graph, left, right, seeds=range(8)):
    """Whether the sides agree in random models, with three values and with two."""
    crowded = max(Counter(symbol.node for symbol in left.free | right.free).values(), default=0) > 2
    sizes = (3 if seed % 4 == 0 or crowded else 2 for seed in seeds)
    return all(Units(graph, seed, size).agree(left, right, most=6) for seed, size in zip(seeds, sizes, strict=True))


def is_defined(graph, expr):
    """Whether no condition or divisor is impossible, at any value of the symbols."""
    units = Units(graph, 0, 3)
    divisors = [tree.term(t.given, (), t.do) for t in expr.terms() if t.given and not t.is_regular]
    divisors += [node.denominator for node in expr.walk() if isinstance(node, tree.Ratio)]
    others = (
        [Units(graph, seed, 3) for seed in range(1, 6)]
        if divisors and not all(t.is_regular for t in expr.terms())
        else []
    )
    return not others or all(
        any(u.value(divisor, at) for u in (units, *others))
        for divisor in divisors
        for at in units.assignments(divisor.free)
    )


def outcome(seed):
    """Change one side of one step, and check that step with `verify` and by brute force."""
    rng = random.Random(seed)
    while True:
        graph, steps = derivation(rng)
        *sides, citation = rng.choice(steps)
        place = rng.randrange(2)
        if not sides[place].terms():
            continue
        before, sides[place] = sides[place], changed(rng, graph, sides[place])
        defines = any(isinstance(node, tree.Use) for side in sides for node in side.walk())
        if sides[place] != before and not defines and is_defined(graph, sides[place]):
            break
    cited = bool(citation) and rng.random() < 0.3
    text = f"{sides[0]} = {sides[1]}" + f" [{citation}]" * cited
    status = dc.verify(graph, text).status
    # A model can hide a difference by chance, so a disagreement gets a longer look.
    truth = is_true(graph, *sides) and (status == "valid" or is_true(graph, *sides, range(8, 80)))
    return Outcome(truth, cited, status, graph, text)


class ModelUnits(Units):
    """The units of one of docalc's models, read as tables. A table of chances is driven by one uniform draw."""

    def __init__(self, model):
        self.graph, self.switches, self._solved, self._defined = model.graph, (), {}, {}
        self.sizes = {node: len(labels) for node, labels in model.domains.items()}
        assert all(list(labels) == [str(k) for k in range(len(labels))] for labels in model.domains.values())
        chances, self.inputs, self.response = dict(model.noise), {}, {}
        for node, (inputs, table) in model.mechanisms.items():
            if table.ndim > len(inputs):
                ends = table.cumsum(-1)
                cuts = sorted(set(ends.flat))
                chances[node], table = np.diff([0, *cuts]), np.array([(ends < cut).sum(-1) for cut in cuts])
            else:
                chances[node], table = [1], table[None]
            parents, shared = [n for n in inputs if n in self.sizes], [n for n in inputs if n not in self.sizes]
            self.inputs[node] = parents, shared
            self.response[node] = table.transpose(0, *(1 + inputs.index(name) for name in parents + shared))
        states = np.indices([len(each) for each in chances.values()]).reshape(len(chances), -1)
        self.noise = dict(zip(chances, states, strict=True))
        self.weight = math.prod(np.array(each, float)[self.noise[name]] for name, each in chances.items())

    def assignments(self, symbols):
        symbols = sorted(symbols)
        return [dict(zip(symbols, cell, strict=True)) for cell in np.ndindex(*(self.sizes[s.node] for s in symbols))]


def obeys(units, claim):
    """Whether an assumption holds among the units, at all distinct values of its symbols."""
    if isinstance(claim, Monotone):
        causes = [value for at in units.assignments([Symbol(claim.cause)]) for value in at.values()]
        effects = [units.column(claim.effect, frozenset({(claim.cause, cause)})) for cause in causes]
        return all((low <= high).all() for low, high in pairwise(effects))
    sides = [
        {Event(v.node, Symbol(v.node, 10 * k + place + 5), v.world) for place, v in enumerate(sorted_items(side))}
        for k, side in enumerate((claim.left, claim.right, claim.given))
    ]
    a, b, c = sides[0], sides[1], sides[2] | claim.stated
    for at in units.assignments({event.value for side in sides for event in side} | claim.free):
        if len({(symbol.node, at[symbol]) for symbol in claim.free}) == len(claim.free):
            whole, given, one, other = (units.mass(events, frozenset(), at) for events in (a | b | c, c, a | c, b | c))
            if not math.isclose(whole * given, one * other, abs_tol=1e-12):
                return False
    return True


def fitting_units(rng, graph, claims, size, how_many=24):
    """Random models of random subgraphs, kept if the claims hold in them."""
    for seed in range(how_many):
        directed, bidirected = (
            [e for e in edges if rng.random() < 0.65] for edges in (graph.directed, graph.bidirected)
        )
        units = Units(dc.Graph(directed, bidirected, nodes=graph.nodes) if claims else graph, seed, size)
        for claim in claims:
            if isinstance(claim, Monotone) and claim.cause in (parents := units.inputs[claim.effect][0]):
                units.response[claim.effect].sort(1 + parents.index(claim.cause))
        if all(obeys(units, claim) for claim in claims):
            yield units


def assumed_outcome(seed):
    """Change a step that has assumptions or declared values. It is false if brute force finds a model that says so.

    The models tried are random ones, and any that `verify` offers: few random ones fit an assumption by coincidence.
    """
    rng = random.Random(seed)
    while True:
        graph, written, steps = assumed_derivation(rng)
        sides, place = list(rng.choice(steps)), rng.randrange(2)
        before, sides[place] = sides[place], changed(rng, graph, sides[place])
        if sides[place] != before and is_defined(graph, sides[place]):
            break
    text = "".join(f"assume {claim}\n" for claim in written) + f"{sides[0]} = {sides[1]}"
    report = dc.verify(graph, text)
    (step,), claims = report.steps, report.assumptions
    sizes = (2,) if graph.domains else (2, 3)
    truth = all(units.agree(*sides, most=6) for size in sizes for units in fitting_units(rng, graph, claims, size))
    if step.model:
        units, at = ModelUnits(step.model), {symbol: int(label) for symbol, label in step.at}
        assert all(obeys(units, claim) for claim in claims), text
        assert np.allclose([units.value(side, at) for side in sides], np.array(step.numbers, float), atol=1e-12), text
        truth = False
    return Outcome(truth, False, report.status, graph, text)
