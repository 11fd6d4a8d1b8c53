"""The criteria against their definitions over every path and subset, and against numbers."""

import itertools
import pickle
import random
from typing import NamedTuple

import networkx as nx
import numpy as np
import pytest

from docalc.data.model import Model
from docalc.errors import GraphError, QueryError
from docalc.graph.graph import Graph
from docalc.solve.criteria import (
    adjust_for_direct_causes,
    adjustment_sets,
    check_adjustment,
    front_door_sets,
    instruments,
    optimal_adjustment_set,
    paths,
    testable_implications,
    truncated_factorisation,
)


class Problem(NamedTuple):
    graph: Graph
    xs: list
    ys: list
    others: list
    include: list
    exclude: list


def problems(count, *, most=7, hidden=True, single=False):
    for seed in range(count):
        rng = random.Random(seed)
        nodes = rng.sample("ABCDFGHMWXYZ", rng.randint(4, most))
        pairs = list(itertools.combinations(nodes, 2))
        dense, confounded = rng.choice([0.25, 0.4, 0.5]), rng.choice([0, 0.1, 0.2]) * hidden
        ends = rng.sample(nodes, 2 if single else rng.choice([2, 2, 2, 3, 4]))
        ends = sorted(ends, key=nodes.index) if rng.random() < 0.85 else ends
        split = rng.randrange(1, len(ends))
        latent = [v for v in nodes if v not in ends and hidden and rng.random() < 0.12]
        others = [v for v in nodes if v not in ends + latent]
        include = [v for v in others if rng.random() < 0.1]
        exclude = [v for v in others if v not in include and hidden and rng.random() < 0.1]
        arrows, arcs = ([p for p in pairs if rng.random() < share] for share in (dense, confounded))
        graph = Graph(arrows, arcs, nodes=rng.sample(nodes, len(nodes)), marks={"latent": latent})
        yield Problem(graph, ends[:split], ends[split:], others, include, exclude)


def subsets(nodes):
    return [frozenset(part) for size in range(len(nodes) + 1) for part in itertools.combinations(nodes, size)]


def allowed_subsets(problem):
    return [z for z in subsets(problem.others) if z >= set(problem.include) and z.isdisjoint(problem.exclude)]


def minimal(sets):
    return [z for z in sets if not any(other < z for other in sets)]


def same(found, wanted):
    return sorted(map(sorted, found)) == sorted(map(sorted, wanted))


def dag_of(graph, cut_out=()):
    dag = nx.DiGraph([edge for edge in graph.directed if edge[0] not in cut_out])
    dag.add_nodes_from(graph.nodes)
    dag.add_edges_from((pair, end) for pair in graph.bidirected for end in pair)
    return dag


def every_path(graph, xs, ys):
    steps = [(a, "->", b) for a, b in graph.directed] + [(b, "<-", a) for a, b in graph.directed]
    steps += [(a, "<->", b) for pair in graph.bidirected for a, b in (pair, pair[::-1])]
    pending = [(x,) for x in xs]
    for path in pending:
        if path[-1] in ys:
            yield path
        else:
            pending += [(*path, edge, b) for a, edge, b in steps if a == path[-1] and b not in (*path, *xs)]


def is_causal(path):
    return set(path[1::2]) == {"->"}


def is_open(dag, path, given):
    for into, node, onward in zip(path[1::2], path[2::2], path[3::2], strict=False):
        if into[-1] == ">" and onward[0] == "<":
            if given.isdisjoint({node} | nx.descendants(dag, node)):
                return False
        elif node in given:
            return False
    return True


def valid_sets(problem, *, direct=False):
    graph, xs, ys = problem[:3]
    dag, every = dag_of(graph), list(every_path(graph, xs, ys))
    kept = [path for path in every if is_causal(path) and (len(path) == 3 or not direct)]
    carriers = set(ys) if direct else {node for path in kept for node in path[2::2]}
    forbidden = carriers.union(*(nx.descendants(dag, node) for node in carriers))
    return [
        z
        for z in allowed_subsets(problem)
        if z.isdisjoint(forbidden) and not any(is_open(dag, path, z) for path in every if path not in kept)
    ]


class Linear:
    """A random linear Gaussian model."""

    def __init__(self, graph, seed):
        rng, dag = np.random.default_rng(seed), dag_of(graph)
        self.place = {node: k for k, node in enumerate(dag)}
        self.weights = nx.to_numpy_array(dag) * rng.uniform(0.4, 2, (len(dag),) * 2) * rng.choice([-1, 1], len(dag))
        total = np.linalg.inv(np.eye(len(dag)) - self.weights)
        self.covariance = total.T @ np.diag(rng.uniform(0.2, 3, len(dag))) @ total

    def _block(self, rows, columns, matrix=None):
        matrix = self.covariance if matrix is None else matrix
        return matrix[np.ix_(*(np.array([self.place[v] for v in side], int) for side in (rows, columns)))]

    def residual(self, a, b, given):
        given = sorted(given)
        fitted = np.linalg.solve(self._block(given, given), self._block(given, b))
        return self._block(a, b) - self._block(a, given) @ fitted

    def regression(self, xs, ys, given):
        return np.linalg.solve(self.residual(xs, xs, given), self.residual(xs, ys, given))

    def variance(self, xs, ys, given):
        return np.outer(
            np.diag(np.linalg.inv(self.residual(xs, xs, given))), np.diag(self.residual(ys, ys, {*xs, *given}))
        )

    def effect(self, xs, ys):
        weights = self.weights.copy()
        weights[:, [self.place[x] for x in xs]] = 0
        return self._block(xs, ys, np.linalg.inv(np.eye(len(weights)) - weights))


@pytest.mark.parametrize("direct", [False, True])
def test_adjustment_sets_match_the_definition(direct):
    for problem in problems(500, most=8):
        graph, xs, ys, _, include, exclude = problem
        wanted = valid_sets(problem, direct=direct)
        options = {"include": include, "exclude": exclude, "direct": direct}
        assert same(adjustment_sets(graph, xs, ys, minimal=False, **options), wanted)
        assert same(found := adjustment_sets(graph, xs, ys, **options), minimal(wanted))
        assert ("No set exists" in str(found)) == (not wanted)
        assert wanted or "is blocked" not in str(found)


def test_many_minimal_sets_are_each_listed_once():
    for seed in range(40):
        rng = random.Random(seed)
        middle = [f"V{k}" for k in range(9)]
        arrows = [pair for pair in itertools.combinations(middle, 2) if rng.random() < 0.22]
        arrows += [(v, "X") for v in rng.sample(middle, 3)] + [(v, "Y") for v in rng.sample(middle, 3)]
        graph = Graph(arrows, [rng.sample(middle, 2)], nodes=middle)
        wanted = [z for z in subsets(middle) if check_adjustment(graph, "X", "Y", z)]
        assert same(adjustment_sets(graph, "X", "Y"), minimal(wanted))


def test_a_set_passes_exactly_when_it_gives_the_effect_and_otherwise_shows_why():
    for problem in problems(200):
        graph, xs, ys = problem[:3]
        model, dag, wanted = Linear(graph, 0), dag_of(graph), valid_sets(problem)
        for z in allowed_subsets(problem):
            check = check_adjustment(graph, xs, ys, z)
            assert check.holds == (z in wanted)
            assert check.holds == np.allclose(model.regression(xs, ys, z), model.effect(xs, ys), 0, 1e-8)
            if check.path:
                path = tuple(str(check.path).split())
                assert path in every_path(graph, xs, ys) and not is_causal(path) and is_open(dag, path, z)
            assert check.holds or (check.forbidden or check.path.nodes)[0] in check.reason


def test_a_direct_set_gives_the_arrow_its_coefficient():
    for graph, xs, ys, *_ in problems(300, single=True):
        model = Linear(graph, 0)
        for z in adjustment_sets(graph, xs, ys, direct=True, minimal=False):
            assert model.regression(xs, ys, z) == pytest.approx(model._block(xs, ys, model.weights), abs=1e-8)


@pytest.mark.parametrize("hidden", [False, True])
@pytest.mark.parametrize("direct", [False, True])
def test_the_optimal_set_has_the_least_variance(hidden, direct):
    for problem in problems(350 if hidden else 100, hidden=hidden):
        graph, xs, ys, _, include, exclude = problem
        best = optimal_adjustment_set(graph, xs, ys, include=include, exclude=exclude, direct=direct)
        rivals, dag = valid_sets(problem, direct=direct), dag_of(graph)
        assert best.set in rivals if rivals else best.set is None
        if not best:
            continue
        if not hidden and not include and all(any(nx.has_path(dag, x, y) for x in xs) for y in ys):
            assert best.guaranteed
        if not best.guaranteed:
            ancestors = set(include).union(*(nx.ancestors(dag, node) for node in xs + ys + include))
            rivals = [z for z in rivals if z <= ancestors]
        for model in (Linear(graph, seed) for seed in range(2)):
            least = model.variance(xs, ys, best.set)
            assert all((least <= model.variance(xs, ys, z) * (1 + 1e-7)).all() for z in rivals)


def test_optimality_is_not_claimed_where_the_best_set_depends_on_the_model():
    graph = Graph.parse("A -> X -> Y; A -> B <-> Y")
    winners = {
        min([(), ("A", "B")], key=lambda z: Linear(graph, seed).variance(["X"], ["Y"], z).item()) for seed in range(40)
    }
    assert len(winners) == 2
    assert "not guaranteed" in str(optimal_adjustment_set(graph, "X", "Y"))
    certain = optimal_adjustment_set(Graph.parse("X -> Y; X <- C -> Y; C -> W <-> Y"), "X", "Y")
    assert certain.guaranteed and certain.set == {"C", "W"}


def front_door_problems(count):
    for seed, (graph, xs, ys, *rest) in enumerate(problems(count, most=8)):
        arrows = [(a, b) for a, b in graph.directed if a not in xs or b not in ys]
        arcs = [*graph.bidirected[: seed % 3], (xs[0], ys[0])]
        yield Problem(graph.rewired(arrows, arcs), xs, ys, *rest)


def test_front_door_sets_match_the_definition():
    for problem in front_door_problems(400):
        graph, xs, ys, _, include, exclude = problem
        causal = [path for path in every_path(graph, xs, ys) if is_causal(path)]
        wanted = [
            z
            for z in allowed_subsets(problem)
            if not any(z.isdisjoint(path) for path in causal)
            and nx.is_d_separator(dag_of(graph, xs), set(xs), set(z), set())
            and nx.is_d_separator(dag_of(graph, z), set(z), set(ys), set(xs))
        ]
        assert same(front_door_sets(graph, xs, ys, include=include, exclude=exclude, minimal=False), wanted)
        assert same(found := front_door_sets(graph, xs, ys, include=include, exclude=exclude), minimal(wanted))
        assert wanted or ("No set exists" in str(found) and "None" not in str(found))


def test_many_minimal_front_door_sets_are_each_listed_once():
    for rng in map(random.Random, range(60)):
        middle = [f"V{k}" for k in range(10)]
        arrows = [pair for pair in itertools.combinations(middle, 2) if rng.random() < 0.2]
        arrows += [("X", v) for v in rng.sample(middle[:5], 2)] + [(v, "Y") for v in rng.sample(middle[4:], 3)]
        graph = Graph(arrows, [("X", "Y"), rng.sample(middle, 2)], nodes=middle)
        include = rng.sample(middle, rng.randint(0, 1))
        every = list(map(frozenset, front_door_sets(graph, "X", "Y", include=include, minimal=False)))
        assert same(front_door_sets(graph, "X", "Y", include=include), minimal(every))


def test_formulas_equal_the_effect():
    checked = dict.fromkeys(("adjustment", "front door", truncated_factorisation, adjust_for_direct_causes), 0)
    for graph, xs, ys, *_ in [*problems(70, most=6), *front_door_problems(70)]:
        formulas = [("adjustment", z.formula) for z in adjustment_sets(graph, xs, ys, minimal=False).take(2)]
        formulas += [("front door", z.formula) for z in front_door_sets(graph, xs, ys, minimal=False).take(3)]
        for method in (truncated_factorisation, adjust_for_direct_causes):
            try:
                formulas.append((method, method(graph, xs, ys)))
            except QueryError:
                assert graph.latent or graph.bidirected or method is adjust_for_direct_causes
        model, query = Model.random(graph), f"P({','.join(ys)}|do({','.join(xs)}))"
        for method, formula in formulas:
            difference = f"({formula}) - {query}"
            assert model.probability(f"sum_{{{','.join(xs + ys)}}} ({difference}) ({difference})") == 0
            checked[method] += 1
    assert min(checked.values()) > 20


def test_instruments_match_the_definition():
    conditional = 0
    for graph, (x,), ys, others, *_ in problems(700, single=True):
        dag, cut = dag_of(graph), dag_of(graph, [x])
        usable = set(others) - nx.descendants(dag, x)
        working = {
            z: [
                w
                for w in subsets(sorted(usable - {z}))
                if nx.is_d_separator(cut, {z}, set(ys), set(w)) and not nx.is_d_separator(dag, {z}, {x}, set(w))
            ]
            for z in usable
        }
        found = {item.node: frozenset(item.given) for item in instruments(graph, x, ys)}
        ancestral = {z for z in usable for w in working[z] if w <= nx.ancestors(cut, z) | nx.ancestors(cut, ys[0])}
        assert found.keys() == ancestral
        assert all(given in minimal(working[z]) for z, given in found.items())
        assert bool(found) == any(working.values())
        assert {i.node for i in instruments(graph, x, ys, conditional=False)} == {z for z in found if not found[z]}
        conditional += any(found.values())
    assert conditional > 10


def test_paths_match_brute_force():
    for seed, (graph, xs, ys, others, *_) in enumerate(problems(300, most=8)):
        given = set(random.Random(seed).sample(others, min(len(others), seed % 3)))
        dag, every = dag_of(graph), list(every_path(graph, xs, ys))
        marks = {" ".join(path): (is_causal(path), is_open(dag, path, given), path[1] != "->") for path in every}
        for kind, only_open in itertools.product(("all", "causal", "back-door"), (False, True)):
            found = paths(graph, xs, ys, given=given, kind=kind, only_open=only_open)
            assert sorted((str(path), path.is_causal, path.is_open) for path in found) == sorted(
                (path, causal, opened)
                for path, (causal, opened, back) in marks.items()
                if {"all": True, "causal": causal, "back-door": back}[kind] and opened >= only_open
            )


def test_paths_say_what_blocks_them():
    graph = Graph.parse("X <- A -> C <- B -> Y; C -> D")
    verdicts = [paths(graph, "X", "Y", given=given).take(1)[0].verdict for given in ([], "D", "A", ["B", "C"])]
    assert verdicts == [
        "biasing, blocked by the collider C",
        "biasing, opened at the collider C",
        "biasing, blocked by A and the collider C",
        "biasing, blocked by B",
    ]


def test_dead_ends_cost_no_exponential_wait():
    maze = [f"V{k}" for k in range(40)]
    graph = Graph([("X", "M"), ("M", "Y"), *itertools.combinations(maze, 2), *(("M", v) for v in maze)])
    assert list(map(str, paths(graph, "X", "Y"))) == ["X -> M -> Y"]
    closed = graph.rewired([*graph.directed, ("Y", "V39")], [])
    assert list(map(str, paths(closed, "X", "Y", only_open=True))) == ["X -> M -> Y"]


def test_implications_match_brute_force():
    def claims(graph, kind):
        found = testable_implications(graph, kind=kind)
        return [[frozenset(v.node for v in side) for side in (c.left, c.right, c.given)] for c in found]

    for graph, *_ in problems(150, most=6):
        dag, wanted = dag_of(graph), set()
        for a, b in itertools.combinations(graph.observed, 2):
            rest = [v for v in graph.observed if v not in (a, b)]
            separators = [z for z in subsets(rest) if nx.is_d_separator(dag, {a}, {b}, set(z))]
            wanted |= {(frozenset((a, b)), z) for z in minimal(separators)}
        every, pairs = ([(a | b, z) for a, b, z in claims(graph, kind)] for kind in ("minimal", "pairs"))
        assert set(every) == wanted and len(every) == len(wanted)
        assert set(pairs) <= wanted and same([pair for pair, _ in pairs], {pair for pair, _ in wanted})
        local = claims(graph, "local")
        assert all(nx.is_d_separator(dag, *map(set, claim)) and not set(graph.latent) & claim[2] for claim in local)
        if not graph.latent and not graph.bidirected:
            assert sum(len(right) for _, right, _ in local) == len(pairs)


def test_long_chains_need_no_recursion():
    chain = [f"V{k}" for k in range(3000)]
    graph = Graph(itertools.pairwise(chain), [(chain[0], chain[-1])])
    assert front_door_sets(graph, chain[0], chain[-1]).take(1) == [{"V2998"}]
    assert sorted(len(path.nodes) for path in paths(graph, chain[0], chain[-1])) == [2, 3000]


def test_listings_speak_stop_repeat_and_pickle():
    assert "The empty set suffices." in str(adjustment_sets(Graph.parse("X -> Y"), "X", "Y"))
    bow = adjustment_sets(Graph.parse("X -> Y; X <-> Y"), "X", "Y")
    assert not bow and "No set exists: the path X <-> Y is open." in str(bow)
    huge = adjustment_sets(Graph.parse("\n".join(f"X <- A{k} -> B{k} -> Y" for k in range(60))), "X", "Y")
    assert str(huge).endswith("Stopped at the limit of 50; there are more.")
    assert huge.take(3) == huge.take(3) == pickle.loads(pickle.dumps(huge)).take(3)
    with pytest.raises(QueryError, match="negative"):
        huge.text(limit=-1)
    (first,) = huge.take(1)
    assert pickle.loads(pickle.dumps(first)).formula == first.formula
    assert {first} == {frozenset(first)} and "A1" in first and "B1" not in first and first & {"A1", "Q"} == {"A1"}


def test_arguments_of_the_wrong_type_are_named():
    for criterion in (adjustment_sets, paths, testable_implications, truncated_factorisation):
        with pytest.raises(GraphError, match="Expected a Graph"):
            criterion("X -> Y")
    found = paths(Graph.parse("X -> Y"), "X", "Y")
    assert len(found.take(10**30)) == 1
    with pytest.raises(QueryError, match="whole number"):
        found.text(limit=None)


def test_marks_are_the_defaults():
    graph = Graph.parse("X -> Y; X <- A -> B -> Y; X [exposure]; Y [outcome]; B [adjusted]")
    assert list(adjustment_sets(graph)) == [{"B"}] and "Marked as adjusted" in str(adjustment_sets(graph))
    assert list(adjustment_sets(graph, include=[])) == [{"A"}, {"B"}]
    assert list(adjustment_sets(graph, exclude="B")) == [{"A"}]
    assert check_adjustment(graph) and [path.is_open for path in paths(graph)] == [True, False]


def test_selection_and_transport_nodes_are_never_offered():
    graph = Graph.parse("X -> Y; X -> S <- Y; T -> {X Y}; S [selection]; T [transport]")
    found = adjustment_sets(graph, "X", "Y", minimal=False)
    assert list(found) == [set()] and "Selection (S) is not conditioned on" in str(found)
    assert str(truncated_factorisation(graph, "X")) == "P(y|x)"
    opened = paths(graph, "X", "Y", given="S", only_open=True)
    assert list(map(str, opened)) == ["X -> Y", "X -> S <- Y"] and not opened.notes


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        ((), {}, "There is no exposure"),
        (("X", []), {}, "There is no outcome"),
        (("X", "X"), {}, "Both exposure and outcome: X"),
        (("U", "Y"), {}, "U is a latent node"),
        (("X", "Y"), {"include": "U"}, "U is a latent node"),
        (("X", "Y"), {"include": "Y"}, "cannot hold the exposure or outcome: Y"),
        (("X", "Y"), {"include": "Age", "exclude": "Age"}, "Both included and excluded: Age"),
        (("X", "Y"), {"exclude": "Aeg"}, "Did you mean Age"),
    ],
)
def test_bad_questions_are_named(arguments, options, message):
    for criterion in (adjustment_sets, front_door_sets, optimal_adjustment_set):
        with pytest.raises(QueryError, match=message):
            criterion(Graph.parse("X -> Y; {U Age} -> {X Y}; U [latent]"), *arguments, **options)
