"""Checking what a person wrote: a derivation step by step, or one equation.

Each `=` goes to `judge`, with the rules that its `citations` allow. To prove it, `matching` sets aside what the sides
share and hands the rest to `tactics`, and the kernel replays the chain that they find. To refute it, `refutation`
evaluates both sides on seeded `models`, which `coincidences` tunes to any assumed independence. The verdict is worded
by `reasons`, and returned in the classes of `report`.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from docalc.calculus.proof import Lemma, Proof
from docalc.graph.graph import Graph
from docalc.language.claims import Claim, WrittenChain, WrittenStep
from docalc.language.parser import parse, parse_claims, parse_derivation
from docalc.language.tree import Expr
from docalc.solve.rewrite.bench import DEFAULT_BUDGET, checked_budget
from docalc.solve.rewrite.normal import with_latents
from docalc.solve.verify.citations import read_citation
from docalc.solve.verify.judge import Judge, Proved
from docalc.solve.verify.report import CheckedChain, CheckedStep, Status, Verification, worst

__all__ = ["CheckedStep", "Status", "Verification", "equal", "verify"]


def verify(graph: Graph | None, derivation: str | Proof, *, budget: int = DEFAULT_BUDGET) -> Verification:
    """Check each `=` of a derivation. The graph may be None if the text states it.

    A step is valid only if the kernel has replayed a proof of it, by the cited rules if it cites any. It is invalid
    if the cited rule does not license it, or if the sides differ in some model. Each attempt on a step stops after
    `budget` units of work, about one for each term written, and a step that no attempt settles is undecided.

    >>> graph = dc.Graph.parse("X -> Z -> Y; X <-> Y")
    >>> dc.verify(graph, "P(z|do(x)) = P(z|x)").steps[0].reason
    'by rule 2, since Z ⫫ X in the graph without the arrows out of X.'
    >>> print(dc.verify(graph, "P(y|do(x)) = P(y|x) [rule 2]").steps[0].path)
    Y <-> X
    """
    if isinstance(derivation, Proof):
        if graph is None or (isinstance(graph, Graph) and derivation.graph == with_latents(graph)):
            graph = derivation.graph
        derivation = str(derivation)
    written = parse_derivation(derivation, graph)
    judge = Judge(written.graph, written.assumptions, checked_budget(budget))
    lemmas: dict[str, Status | None] = {chain.name: None for chain in written.chains if chain.name}
    chains = tuple(_checked(judge, chain, lemmas) for chain in written.chains)
    return Verification(written.graph, written.assumptions, chains)


def equal(
    graph: Graph,
    left: str | Expr,
    right: str | Expr,
    *,
    assume: str | Claim | Iterable[str | Claim] = (),
    budget: int = DEFAULT_BUDGET,
) -> CheckedStep:
    """Whether two expressions are equal in every model of the graph, with a `proof` or a counter-`model`.

    The result is true only if it is valid; its `status` tells invalid from undecided.

    >>> graph = dc.Graph.parse("Z -> X -> Y; Z -> Y")
    >>> bool(dc.equal(graph, "P(y|do(x))", "sum_z P(y|x,z) P(z)"))
    True
    >>> dc.equal(graph, "P(y|do(x))", "P(y|x)").model
    <Model of Z, X, Y>
    """
    claims = parse_claims(assume, graph)
    step = Judge(graph, claims, checked_budget(budget)).check(parse(left, graph), parse(right, graph))
    return replace(step, line=1, text=right if isinstance(right, str) else str(right))


def _checked(judge: Judge, chain: WrittenChain, lemmas: dict[str, Status | None]) -> CheckedChain:
    """Check a chain, and record it if it is a lemma. `lemmas` has None for those still to come."""
    steps, left = [], chain.start
    for written in chain.steps:
        step = _step(judge, left, written, lemmas)
        steps.append(replace(step, line=written.line, text=written.text, citations=written.citations, lemma=chain.name))
        left = written.result
    if chain.name:
        lemmas[chain.name] = worst(step.status for step in steps)
        if all(steps):
            proofs = [step.proof for step in steps if step.proof]
            lemma = Lemma(chain.name, chain.start, tuple(step for proof in proofs for step in proof.steps))
            graph = next((proof.graph for proof in proofs if proof.graph is not judge.graph), judge.graph)
            judge.proved[chain.name] = Proved(lemma, graph, tuple(p for step in steps for p in step.provisos))
    return CheckedChain(chain.name, chain.start, tuple(steps))


def _step(judge: Judge, left: Expr, written: WrittenStep, lemmas: dict[str, Status | None]) -> CheckedStep:
    citation = read_citation(written.citations, lemmas)
    for name in citation.lemmas if citation else ():
        if (status := lemmas[name]) is not Status.VALID:
            reason = f"it cites lemma {name}, which is {status or 'not proved before it'}."
            return CheckedStep(status or Status.INVALID, reason, left, written.result)
    return judge.check(left, written.result, citation)
