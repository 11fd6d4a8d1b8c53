"""Identification from partial sources, for which no complete algorithm is known.

The stages go from the quick to the thorough, and all read the sources through one `catalogue`: a proof that there is no
formula (`refutation`); a few large moves back from the query (`goals`), among them whole c-factors (`blocks`); and then
every term that the rules derive (`closure`), first with like nodes treated as one and at last node by node.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import inf

from docalc.graph.graph import Graph
from docalc.graph.masks import Mask, members, upstream
from docalc.language.tree import Term
from docalc.solve.identification.plan import Plan
from docalc.solve.identification.search.catalogue import Catalogue, Goal
from docalc.solve.identification.search.closure import Closure
from docalc.solve.identification.search.goals import Goals
from docalc.solve.identification.search.refutation import refute
from docalc.solve.identification.witnesses import Undecided, Witness

# What may be spent on shortening a formula, and the size of one that is not worth it.
_SHORTENING, _SHORT_ENOUGH = 1_500, 3
# The moves back from the query get this part of the budget. Each of their terms takes several walks.
_GOALS_SHARE = 10


@dataclass(frozen=True, repr=False)
class Unfound(Undecided):
    """A search that ended with no formula: the rules were `exhausted`, or else the budget ran out."""

    exhausted: bool


def search(graph: Graph, sources: Sequence[Term], y: Mask, do: Mask, given: Mask, budget: int) -> Plan | Witness:
    """A plan for P(y|do(do),given) that reads only what the sources provide, within `budget` derived terms."""
    catalogue, goal = Catalogue(graph, sources), (y, do, given)
    if witness := refute(catalogue, *goal):
        return witness
    if plan := Goals(catalogue, budget // _GOALS_SHARE).solve(*goal):
        return _shortened(catalogue, plan, budget)
    for atoms in _partitions(catalogue, goal):
        is_finest = len(atoms) == sum(atoms).bit_count()
        allowed = (budget - catalogue.spent) // catalogue.price
        closure = Closure(catalogue, goal, atoms)
        if plan := closure.run(allowed if is_finest else allowed // 2, shorter_than=inf):
            return plan
    if closure.pending:
        return Unfound(
            f"No formula came from the sources' c-factors or from adjustment, and the search by the rules ran out of "
            f"its budget of {budget:,} terms, on {len(atoms):,} nodes. A larger budget may find one.",
            exhausted=False,
        )
    return Unfound(
        f"The rules are exhausted: rules 1-3, marginalising, conditioning and the chain rule derive "
        f"{len(closure.known):,} terms from the sources, and the query is not among them. A larger budget will not "
        f"help, but for such sources these rules are not known to be complete.",
        exhausted=True,
    )


def shorten(graph: Graph, sources: Sequence[Term], plan: Plan) -> Plan:
    """The plan, or a shorter one for its term if a few moves back from it find one."""
    catalogue, goal = Catalogue(graph, sources), (plan.y, plan.do, plan.given)
    other = catalogue.read(*goal) if plan.size == 2 else Goals(catalogue, _SHORTENING // _GOALS_SHARE).solve(*goal)
    return other if other and other.size < plan.size else plan


def _shortened(catalogue: Catalogue, plan: Plan, budget: int) -> Plan:
    if plan.size <= _SHORT_ENOUGH:
        return plan
    goal = plan.y, plan.do, plan.given
    partitions = list(_partitions(catalogue, goal))
    atoms = next((atoms for atoms in reversed(partitions) if 3 ** len(atoms) <= _SHORTENING), partitions[0])
    other = Closure(catalogue, goal, atoms).run(min(budget, _SHORTENING) // catalogue.price, shorter_than=plan.size)
    return other if other and other.size < plan.size else plan


def _partitions(catalogue: Catalogue, goal: Goal) -> Iterator[list[Mask]]:
    """Ever finer atoms, down to single nodes. What is no ancestor of the query or of a stratum is left out.

    First, nodes are one if they have the same role in every term and the same place around the query. Then they
    must also have the same edges to the nodes that stand alone.
    """
    graph, (y, do, given) = catalogue.graph, goal
    strata, named, traits = 0, y | do | given, [*goal, graph.measured, graph.marked["transport"]]
    for source in catalogue.sources:
        strata, named = strata | source.strata, named | source.named
        traits += [source.measured, source.forced, source.strata]
    nodes = named & (upstream(graph.lineage, y | given | strata) | do)
    coarse = _refined([nodes], [*traits, graph.descendants(do), graph.descendants(y), graph.ancestors(y | given)])
    alone = [atom.bit_length() - 1 for atom in coarse if atom.bit_count() == 1]
    finer = _refined(coarse, [edges[at] for at in alone for edges in (graph.parents, graph.children, graph.siblings)])
    yield from {len(atoms): atoms for atoms in (coarse, finer, [1 << at for at in members(nodes)])}.values()


def _refined(atoms: list[Mask], traits: list[Mask]) -> list[Mask]:
    for trait in traits:
        atoms = [part for atom in atoms for part in (atom & trait, atom & ~trait) if part]
    return atoms
