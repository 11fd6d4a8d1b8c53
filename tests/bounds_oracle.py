"""Oracles for bounds: the linear program over all response types, and random models with empty strata."""

import itertools
import math

import highspy
import numpy as np
from oracle import Units

import docalc as dc


class Skewed(Units):
    """A random model whose noises are lopsided and lack some states, so that bounds are tight and strata empty."""

    def __init__(self, graph, seed=0, size=2):
        super().__init__(graph, seed, size)
        rng = np.random.default_rng(seed)
        self.weight = np.ones(len(self.weight))
        for source, states in self.noise.items():
            chances = rng.dirichlet(np.ones(states.max() + 1))
            if source in self.response and rng.random() < 0.6:
                chances[:size] *= rng.random(size) < 0.3
            self.weight *= (chances / chances.sum())[states]


def table_of(units, columns=None, do=(), switched=()):
    """The exact table of some nodes, with an arm for each value of those in `do`."""
    columns = [node for node in columns or units.graph.observed if node not in do]
    shape, rows = [units.size] * len(columns), []
    for arm in np.ndindex(*[units.size] * len(do)):
        world = frozenset([*zip(do, arm, strict=True), *((node, 1) for node in switched)])
        cells = np.ravel_multi_index([units.column(node, world) for node in columns], shape)
        joint = np.bincount(cells, units.weight, math.prod(shape)).reshape(shape)
        rows += [[*arm, *cell, float(p)] for cell, p in np.ndenumerate(joint)]
    return dc.Table.from_rows([*do, *columns, "weight"], rows, weight="weight")


def random_variable(rng, nodes, node, size, nested=True):
    held = rng.sample([other for other in nodes if other != node], rng.choice([0, 1, 1, 2]))
    settings = []
    for other in held:
        inner = random_variable(rng, nodes, other, size, False) if nested and rng.random() < 0.2 else other
        settings.append(inner if inner != other else f"{other}={rng.randrange(size)}")
    return f"{node}_{{{','.join(settings)}}}" if settings else node


def random_query(rng, graph, size=2):
    nodes = list(graph.observed)

    def term():
        names = [nodes[-1], *rng.choices(nodes, k=rng.randint(0, 2))]
        events = [f"{random_variable(rng, nodes, node, size)}={rng.randrange(size)}" for node in names]
        cut = rng.randint(1, len(events))
        return f"P({','.join(events[:cut])}{'|' * (cut < len(events))}{','.join(events[cut:])})"

    return term() if rng.random() < 0.8 else f"{term()} {rng.choice('+-*/')} {term()}"


class Types:
    """The textbook program: independent roots with known chances, and one hidden parent of all the other nodes."""

    def __init__(self, units, roots):
        self.units, self.size, graph = units, units.size, units.graph
        self.order, self.roots = graph.observed, roots
        self.parents = {node: [tail for tail, head in graph.project().directed if head == node] for node in self.order}
        free = [node for node in self.order if node not in roots]
        cases = {node: self.size ** len(self.parents[node]) for node in free}
        functions = [np.array(list(itertools.product(range(self.size), repeat=cases[node]))) for node in free]
        picks = np.indices([len(each) for each in functions]).reshape(len(free), -1)
        self.function = {node: each[pick] for node, each, pick in zip(free, functions, picks, strict=True)}
        self.count = picks.shape[1]
        self.rows, self.sums = [], []
        self.fit(self.order)

    def chance(self, *events):
        """For each type, the chance that the events hold. Each is (node, value, {node: value})."""
        total = np.zeros(self.count)
        for values in np.ndindex(*[self.size] * len(self.roots)):
            roots = dict(zip(self.roots, values, strict=True))
            share = self._true([(node, value, {}) for node, value in roots.items()])
            total += share * math.prod(self._value(node, roots | do) == value for node, value, do in events)
        return total

    def _value(self, node, held):
        if node in held:
            return held[node]
        case = 0
        for parent in self.parents[node]:
            case = case * self.size + self._value(parent, held)
        return self.function[node][np.arange(self.count), case]

    def _true(self, events):
        holds = math.prod(self.units.column(node, frozenset(do.items())) == value for node, value, do in events)
        return float((self.units.weight * holds).sum())

    def fit(self, columns, do=None):
        for cell in np.ndindex(*[self.size] * len(columns)):
            events = [(node, value, do or {}) for node, value in zip(columns, cell, strict=True)]
            self.rows.append(self.chance(*events))
            self.sums.append(self._true(events))

    def range(self, numerator, denominator=None):
        """By bisection on the ratio, which shares nothing with a change of variables."""
        solver = highspy.Highs()
        solver.setOptionValue("output_flag", False)
        solver.addVars(self.count, np.zeros(self.count), np.ones(self.count))
        columns = np.arange(self.count, dtype=np.int32)
        for row, total in zip(self.rows, self.sums, strict=True):
            solver.addRow(total, total, self.count, columns, row)

        def least(cost):
            solver.changeColsCost(self.count, columns, cost)
            solver.run()
            assert solver.getModelStatus() == highspy.HighsModelStatus.kOptimal
            return solver.getObjectiveValue()

        def least_ratio(top):
            low, high = -1.0, 1.0
            for _ in range(26):
                middle = (low + high) / 2
                low, high = (middle, high) if least(top - middle * denominator) >= -1e-10 else (low, middle)
            return low

        end = least if denominator is None else least_ratio
        return end(numerator), -end(-numerator)
