"""Expressions evaluated the slow, obvious way, and random ones to try. Shares no arithmetic with docalc."""

import math
from fractions import Fraction
from itertools import product

from docalc.graph.graph import Graph
from docalc.graph.variables import Event, Setting, Symbol, Variable
from docalc.language import tree

UNKNOWN, SPOILT = "a bounded 0/0", "any other division by zero"


def small_graph(rng, size, arcs):
    nodes = list("ABCDEFG"[:size])
    pairs = [(a, b) for k, b in enumerate(nodes) for a in nodes[:k]]
    return Graph([pair for pair in pairs if rng.random() < 0.5], rng.sample(pairs, arcs), nodes=nodes)


def units_of(model):
    """Each state of all the noises, as its chance and a function from a node and a world to a label."""

    def unit(state):
        def value(node, world):
            held = dict(world).get(node)
            if held is not None:
                return value(*held) if isinstance(held, Variable) else held
            inputs, table = model.mechanisms[node]
            case = [state[n] if n in state else model.domains[n].index(value(n, world)) for n in inputs]
            return model.domains[node][table[tuple(case)]]

        return math.prod(model.noise[name][k] for name, k in state.items()), value

    states = product(*(range(len(chances)) for chances in model.noise.values()))
    return [unit(dict(zip(model.noise, state, strict=True))) for state in states]


def units_in(rows):
    """The same for a table: a list of (weight, {node: label})."""
    return [(weight, lambda node, _, row=row: row[node]) for weight, row in rows]


def naive(expr, units, domains, at):
    """A Fraction, UNKNOWN or SPOILT. `at` has a label for each free symbol."""

    def mass(events):
        return sum(w for w, value in units if all(value(e.node, e.world) == e.value for e in events))

    def worst(values):
        return next((gap for gap in (SPOILT, UNKNOWN) if any(value is gap for value in values)), None)

    if isinstance(expr, tree.Term):
        outcomes, given = expr.substitute(at).in_worlds()
        below = mass(given)
        return Fraction(mass(outcomes | given)) / below if below else UNKNOWN
    if isinstance(expr, tree.Number):
        return expr.value
    if isinstance(expr, tree.Magnitude):
        return Fraction(at[expr.symbol])
    if isinstance(expr, tree.Use):
        return naive(expr.unfolded(), units, domains, at)
    if isinstance(expr, tree.Sum):
        symbols = list(expr.symbols)
        cases = product(*(domains[symbol.node] for symbol in symbols))
        parts = [naive(expr.body, units, domains, at | dict(zip(symbols, case, strict=True))) for case in cases]
    else:
        parts = [naive(child, units, domains, at) for child in expr.children]
    if isinstance(expr, tree.Product):
        return 0 if 0 in parts and SPOILT not in parts else worst(parts) or math.prod(parts)
    if isinstance(expr, tree.Ratio):
        above, below = parts
        if below == 0 or isinstance(below, str):
            return SPOILT
        return worst(parts) or Fraction(above) / below
    return worst(parts) or (-parts[0] if isinstance(expr, tree.Negative) else sum(parts))


def random_expression(rng, domains, *, worlds, depth=3, ratios=True):
    nodes = sorted(domains)

    def value(node):
        return rng.choice([Symbol(node), Symbol(node), Symbol(node, 1), rng.choice(domains[node])])

    def world(nesting):
        held = rng.sample(nodes, rng.choice([0, 1, 1, 2]) if worlds else 0)
        nested = [nesting and rng.random() < 0.25 for _ in held]
        pairs = zip(held, nested, strict=True)
        return frozenset(Setting(n, Variable(n, world(nesting - 1)) if deep else value(n)) for n, deep in pairs)

    def events(count):
        return [Event(node, value(node), world(1)) for node in rng.choices(nodes, k=count)]

    def part():
        return random_expression(rng, domains, worlds=worlds, depth=depth - 1, ratios=ratios)

    kind = rng.choice(["term", "sum", "sum", "product", "difference", "ratio", "mean", "use"]) if depth else "term"
    if kind == "term" or (kind == "ratio" and not ratios):
        return tree.term(events(rng.randint(1, 2)), events(rng.randint(0, 2)))
    if kind == "sum":
        body = part() * part()
        symbols = [*sorted(body.free), Symbol(nodes[0], 2)]
        return tree.summed([symbol for symbol in symbols if rng.random() < 0.75], body)
    if kind == "mean":
        symbol = Symbol(rng.choice(nodes))
        return tree.summed([symbol], tree.Magnitude(symbol) * part())
    if kind == "use":
        body = part()
        return tree.Use(tree.Definition(sorted(body.free), body), tuple(value(s.node) for s in sorted(body.free)))
    return {"product": tree.Expr.__mul__, "difference": tree.Expr.__sub__, "ratio": tree.Ratio}[kind](part(), part())


def assert_agrees(table, expr, units, domains, rng, tolerance=0):
    """A few cells of docalc's table of values are right, and undefined only if they should be."""
    keys = [*table.cells, *table.undefined]
    for key in rng.sample(keys, min(len(keys), 3)):
        wanted = naive(expr, units, domains, dict(zip(table.symbols, key, strict=True)))
        if isinstance(wanted, str):
            assert key in table.undefined
        else:
            assert abs(table[key] - wanted) <= tolerance * max(1, abs(wanted))
            assert isinstance(table[key], float if tolerance else Fraction)
