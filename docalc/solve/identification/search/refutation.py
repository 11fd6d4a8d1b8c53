"""Two cases in which partial sources provably do not give a term."""

from __future__ import annotations

from dataclasses import dataclass

from docalc.errors import listing
from docalc.graph.graph import Graph
from docalc.graph.masks import Mask, members, neighbours
from docalc.graph.projection import project
from docalc.solve.identification.engine import descend
from docalc.solve.identification.search.catalogue import Catalogue
from docalc.solve.identification.witnesses import Unmeasured, Witness


@dataclass(frozen=True, repr=False)
class NeverTogether(Witness):
    """An outcome that can follow its `causes`, with which no source shows it, and hide that from every source.

    Let the causes be fair coins, and the outcome their noisy parity. If that has to pass `through` other nodes, each
    arc among those adds one more coin at both its ends, so that they are noise and the outcome is unchanged. Every
    source then sees independent coins, as it does if the outcome is the opposite of the parity.
    """

    outcome: str
    causes: tuple[str, ...]
    through: tuple[str, ...]

    def __str__(self) -> str:
        masked = f", by way of {listing(self.through)}, which hidden causes turn into noise" if self.through else ""
        return (
            f"No source shows {self.outcome} together with {'all of ' if len(self.causes) > 1 else ''}"
            f"{listing(self.causes)}, on which it can depend{masked}. "
            f"The sources would look the same if that dependence were reversed."
        )


def refute(catalogue: Catalogue, y: Mask, do: Mask, given: Mask) -> Witness | None:
    graph = catalogue.graph
    measured = named = 0
    for source in catalogue.sources:
        measured, named = measured | source.measured, named | source.named
    # The values of a node that no source names can be permuted, and nothing that is seen changes.
    if unseen := y & ~measured | catalogue.needed(y, do, given) & ~named:
        return Unmeasured(graph.names(unseen))
    projections: dict[Mask, Graph] = {}
    found = (_never_together(catalogue, 1 << at, y | do | given, projections) for at in members(y))
    return next(filter(None, found), None)


def _never_together(
    catalogue: Catalogue, outcome: Mask, query: Mask, projections: dict[Mask, Graph]
) -> NeverTogether | None:
    graph = catalogue.graph
    showing = [source for source in catalogue.sources if outcome & (source.measured | source.strata)]
    possible = query & graph.measured & graph.ancestors(outcome)
    if any(not possible & ~source.named for source in showing):
        return None
    seen, forced = query | graph.marked["selection"] | graph.marked["transport"], 0
    for source in showing:
        seen, forced = seen | source.named, forced | source.forced
    if seen not in projections:
        projections[seen] = project(graph, graph.all & ~seen)
    tree = descend(projections[seen], outcome, seen & graph.measured & ~query & ~forced | outcome)
    causes = neighbours(projections[seen].parents, tree) & possible
    if any(not causes & ~source.named for source in showing):
        return None
    return NeverTogether(*graph.names(outcome), graph.names(causes), graph.names(tree & ~outcome))
