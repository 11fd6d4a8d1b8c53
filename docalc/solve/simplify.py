"""`simplify`: the shortest equal expression that can be found, and the proof that it is equal."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial

from docalc.calculus.proof import Proof
from docalc.calculus.steps import Refusal
from docalc.errors import LimitError
from docalc.graph.graph import Graph
from docalc.language.parser import parse
from docalc.language.tree import Addition, Expr
from docalc.solve.chain import Chain
from docalc.solve.rewrite.bench import DEFAULT_BUDGET, Bench, Budget, Exhausted, checked_budget, linked
from docalc.solve.rewrite.flat import joint_form
from docalc.solve.rewrite.normal import identified, written_out
from docalc.solve.rewrite.shorten import arranged, shortened, size
from docalc.solve.rewrite.values import values_to_spell, without_last_values


def simplify(graph: Graph, expression: str | Expr, *, budget: int = DEFAULT_BUDGET) -> Expr:
    """An expression that is equal in every model of the graph, and no longer in terms or in characters.

    Needless conditions, interventions and subscripts are dropped, and what can be is summed out, joined and
    cancelled. The search is greedy, and each of its few routes stops after `budget` units of work.

    >>> graph = dc.Graph.parse("Z -> X -> M -> Y; Z -> Y")
    >>> print(dc.simplify(graph, "sum_{z,m} P(y|z,x,m) P(m|z,x) P(z)"))
    sum_z P(y|x,z) P(z)
    >>> print(dc.simplify(graph, "P(M_{x,y}=m|z)"))
    P(m|x)
    """
    return simplification(graph, expression, budget=budget).end


def simplification(graph: Graph, expression: str | Expr, *, budget: int = DEFAULT_BUDGET) -> Proof:
    """The proof that leads from the expression to what `simplify` returns. The kernel has replayed it."""
    start = parse(expression, graph)
    unchanged, length = Proof(graph, start), len(str(start))
    proofs = [unchanged, *_candidates(unchanged, checked_budget(budget))]
    return next(
        proof
        for proof in sorted(proofs, key=lambda proof: size(proof.end))
        if proof.end.free <= start.free and len(str(proof.end)) <= length and proof.holds
    )


def _candidates(unchanged: Proof, budget: int) -> Iterator[Proof]:
    """Shorten the expression as it is, and after each detour that might let more cancel."""
    graph, start = unchanged.graph, unchanged.start
    seen = set[Expr]()
    for detour in _detours(graph, start):
        with suppress(Exhausted, LimitError, Refusal):
            bench = Bench(graph, Budget(budget))
            if (opening := detour(bench)) and opening.end not in seen:
                seen.add(opening.end)
                chain = opening.extend(shortened(bench, opening.end))
                yield Proof(graph, start, tuple(chain.steps))
                yield Proof(graph, start, tuple(linked(start, [chain], arranged(chain.end, nested=False)).steps))


def _detours(graph: Graph, start: Expr) -> Iterator[Callable[[Bench], Chain | None]]:
    def opened(bench: Bench, then: Callable[[Bench, Expr], Chain]) -> Chain:
        chain = written_out(bench, start)
        return chain.extend(then(bench, chain.end))

    yield lambda _: Chain(start)
    yield partial(written_out, expr=start)
    if size(start)[0] > 1:
        yield partial(opened, then=joint_form)
    if graph.domains and any(isinstance(node, Addition) for node in start.walk()):
        yield from (partial(opened, then=partial(_by_complements, step=step)) for step in (1, -1))
    if size(start)[2]:
        yield partial(identified, expr=start)


def _by_complements(bench: Bench, expr: Expr, step: int) -> Chain:
    chain = joint_form(bench, expr)
    values = {node: [way[::step] for way in ways] for node, ways in values_to_spell(bench, chain.end).items()}
    return chain.extend(without_last_values(bench, chain.end, values, joint_form))
