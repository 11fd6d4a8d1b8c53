"""Random steps, most of them false: whatever the kernel accepts must hold in a random model."""

import os
import random
from collections import Counter

from oracle import Units, random_graph

from docalc.calculus.kernel import check
from docalc.calculus.steps import HOLE, Rule, Step
from docalc.graph.variables import Event, Setting, Symbol, Variable
from docalc.language.tree import ONE, ZERO, summed, term

COUNT = int(os.environ.get("DOCALC_RANDOM_STEPS", 150))
RULES = [rule for rule in Rule if rule not in (Rule.LEMMA, Rule.ASSUMPTION, Rule.DOMAIN)]


def value(rng, node):
    return rng.choice(["0", "1", Symbol(node), Symbol(node), Symbol(node, 1)])


def world(rng, nodes, nest=True):
    return frozenset(
        Setting(node, Variable(node, world(rng, nodes, False)) if nest and rng.random() < 0.15 else value(rng, node))
        for node in rng.sample(nodes, rng.choice([0, 0, 1, 1, 2]))
    )


def equations(rng, nodes):
    worlds = [frozenset(), world(rng, nodes), world(rng, nodes)][: rng.randint(1, 3)]
    a, b, c = (
        [Event(node, value(rng, node), rng.choice(worlds)) for node in rng.choices(nodes, k=rng.randint(least, 2))]
        for least in (1, 1, 0)
    )
    moved = [event._replace(world=rng.choice([*worlds, world(rng, nodes)])) for event in a]
    symbols = [event.value for event in b if isinstance(event.value, Symbol)]
    yield from ((term(a, b + c), other) for other in (ZERO, ONE, term(a, c), term(moved, b + c), term(moved, c)))
    yield term(a + b, c), term(a, c) * term(b, c)
    yield term(a + b, c), term(a, b + c) * term(b, c)
    yield term(a, b + c), term(a + b, c) / term(b, c)
    yield summed(symbols, term(a + b, c)), term(a, c)
    yield summed(symbols, term(b, c)), ONE
    yield summed(symbols, term(a) * term(b, c)), term(a) * summed(symbols, term(b, c))
    yield term(a, c) / term(a, c), ONE


def is_positive(units, expr):
    return all(units.value(expr, at) > 0 for at in units.assignments(expr.free))


def test_every_accepted_step_is_true():
    accepted = Counter()
    for seed in range(COUNT):
        rng = random.Random(seed)
        graph = random_graph(rng, 3, 4, arcs=2)
        units = Units(graph, seed, size=3 if len(graph.nodes) == 3 else 2)
        for left, right in equations(rng, graph.nodes):
            bound = [symbol for symbol in sorted(left.free | right.free) if rng.random() < 0.3]
            for rule in RULES:
                verdict = check(graph, step := Step(rule, left, right, (summed(bound, HOLE),)))
                if verdict.holds and all(is_positive(units, proviso) for proviso in verdict.provisos):
                    accepted[rule] += 1
                    assert units.agree(step.before, step.after, 2), (graph, step)
    assert set(accepted) >= {Rule.ONE, Rule.CONSISTENCY, Rule.EXCLUSION, Rule.INDEPENDENCE, Rule.CANCELLING}
