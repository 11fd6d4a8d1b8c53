"""Properties of the whole engine, on docalc's own strategies, judged by brute force."""

import math
from dataclasses import replace

from hypothesis import HealthCheck, Phase, assume, given, settings, strategies as st
from naive import naive, units_of
from oracle import Units

import docalc as dc
from docalc import strategies as ds
from docalc.calculus.steps import Rule
from docalc.graph.variables import Event, Symbol
from docalc.language.tree import Term, summed, term

seeded = settings(
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=70,
    suppress_health_check=list(HealthCheck),
    phases=(Phase.generate, Phase.shrink),
)


def about(questions, **options):
    """A graph, and something drawn for it."""
    return ds.graphs(**{"min_nodes": 3, **options}).flatmap(lambda graph: st.tuples(st.just(graph), questions(graph)))


def identified(case):
    result = dc.identify(*case)
    assume(result.status == "identified")
    return result


def assert_right(result):
    units = Units(result.graph)
    # Evidence across worlds can be impossible in a model, and then the query has no value there.
    if not result.query.given or result.query.is_regular or units.value(term(result.query.in_worlds()[1]), {}):
        assert units.agree(result.query, result.formula)
    report = dc.verify(result.graph, str(result.proof))
    assert report.status == "valid" and tuple(report.claim) == (result.query, result.formula)


@settings(seeded, max_examples=100)
@given(about(ds.rule_instances, max_latent=1))
def test_each_rule_holds_just_when_its_condition_does(case):
    graph, sets = case
    units = Units(graph)
    for number in (1, 2, 3):
        if dc.rule(graph, number, **sets._asdict()).holds:
            assert units.agree(*sets.equation(number))
        else:
            assert not all(Units(graph, seed).agree(*sets.equation(number), most=32) for seed in range(60))


@seeded
@given(about(ds.queries, max_latent=1))
def test_effects_equal_brute_force_and_their_proofs_verify(case):
    assert_right(identified(case))


@seeded
@given(about(ds.counterfactual_queries, max_nodes=4, max_arcs=2))
def test_counterfactuals_equal_brute_force_and_their_proofs_verify(case):
    assert_right(identified(case))


@settings(seeded, max_examples=30)
@given(about(lambda graph: st.tuples(ds.models(graph), ds.queries(graph)), max_nodes=3, max_arcs=2))
def test_drawn_models_are_positive_and_give_formulas_exactly(case):
    graph, (model, query) = case
    assert all(model.probability(f"P({','.join(graph.nodes)})").values())
    result, units = identified((graph, query)), units_of(model)
    at = dict.fromkeys(query.free | result.formula.free, "1")
    assert naive(query, units, model.domains, at) == naive(result.formula, units, model.domains, at)


@seeded
@given(about(ds.independence_claims, max_nodes=4))
def test_claimed_independences_hold(case):
    graph, claim = case
    assume(dc.independent(graph, claim).holds)
    units, variables = Units(graph), sorted(claim.left | claim.right | claim.given, key=str)
    symbols = {variable: Symbol(variable.node, k) for k, variable in enumerate(variables)}
    a, b, c = ({Event(v.node, symbols[v], v.world) for v in side} for side in (claim.left, claim.right, claim.given))
    for at in units.assignments(symbols.values()):
        assert math.isclose(units.value(term(a | b, c), at), units.value(term(a, c) * term(b, c), at), abs_tol=1e-12)


@seeded
@given(st.data(), about(lambda graph: st.lists(ds.queries(graph), min_size=3, max_size=3), max_nodes=3))
def test_substitution_avoids_capture(data, case):
    graph, terms = case
    symbols = [Symbol(node, primes) for node in graph.nodes for primes in (0, 1)]

    def renaming():
        return {s: data.draw(st.sampled_from([s, Symbol(s.node, 1 - s.primes), Symbol(s.node, 2)])) for s in symbols}

    expr = dc.parse("1", graph)
    for part in terms:
        expr = summed(data.draw(st.sets(st.sampled_from(symbols), max_size=2)), part.substitute(renaming()) * expr)
    values, units = renaming(), Units(graph)
    at = {Symbol(node, primes): data.draw(st.integers(0, 1)) for node in graph.nodes for primes in range(3)}
    assert math.isclose(
        units.value(expr.substitute(values), at), units.value(expr, at | {s: at[v] for s, v in values.items()})
    )


def corruptions(step, graph):
    """The step under another rule, with another symbol, with a condition less, or with an intervention observed."""
    yield from (step._replace(rule=rule) for rule in Rule)
    for symbol in sorted(step.right.free):
        yield step._replace(right=step.right.substitute({symbol: Symbol(symbol.node, 3)}))
    if isinstance(right := step.right, Term):
        yield from (step._replace(right=term(right.outcomes, right.given - {e}, right.do)) for e in right.given)
        for setting in right.do:
            yield step._replace(right=term(right.outcomes, right.given | {Event(*setting)}, right.do - {setting}))
        yield from (
            step._replace(right=term(right.outcomes, right.given | {Event(n, "1")}, right.do)) for n in graph.nodes
        )


@settings(seeded, max_examples=60)
@given(about(lambda graph: ds.queries(graph) | ds.counterfactual_queries(graph), max_nodes=4))
def test_corrupted_proofs_are_refused(case):
    proof = identified(case).proof
    assume(proof.steps)
    graph, units = proof.graph, Units(proof.graph)
    for place, step in enumerate(proof.steps):
        if step.before != step.after and place + 1 < len(proof.steps):
            assert not replace(proof, steps=proof.steps[:place] + proof.steps[place + 1 :]).holds
        for forged in corruptions(step, graph):
            if replace(proof, start=forged.before, steps=(forged,)).holds:
                assert units.agree(forged.before, forged.after), forged
    pairs = [(a, b) for k, b in enumerate(graph.order) for a in graph.order[:k]]
    if replace(proof, graph=(complete := dc.Graph(pairs, pairs))).holds:
        assert Units(complete).agree(proof.start, proof.end)
