"""Cases in which partial sources provably do not give a term."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from docalc.errors import listing
from docalc.graph.graph import Graph
from docalc.graph.masks import Mask, members, neighbours
from docalc.graph.projection import project
from docalc.solve.identification.engine import descend
from docalc.solve.identification.fusion import Study, fuse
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


@dataclass(frozen=True, repr=False)
class AlwaysSelected(Witness):
    """An outcome that is tied to a `selection` node by a path that no source shows without that selection.

    Keep only that path. Other chances of selection, and the opposite change in the distribution of the path's
    nodes, give the same selected sample.
    """

    outcome: str
    selection: str

    def __str__(self) -> str:
        return (
            f"{self.outcome} is measured only in samples selected by {self.selection}, and the selection can depend on "
            f"it in a way that no source shows. A rarer value that is more often selected would look the same."
        )


def refute(catalogue: Catalogue, y: Mask, do: Mask, given: Mask) -> Witness | None:
    """A conclusive witness, if one of the cases applies."""
    return next(filter(None, _attempts(catalogue, y, do, given)), None)


def _attempts(catalogue: Catalogue, y: Mask, do: Mask, given: Mask) -> Iterator[Witness | None]:
    graph = catalogue.graph
    measured = named = 0
    for source in catalogue.sources:
        measured, named = measured | source.measured, named | source.named
    # The values of a node that no source names can be permuted, and nothing that is seen changes.
    if unseen := y & ~measured | catalogue.needed(y, do, given) & ~named:
        yield Unmeasured(graph.names(unseen))
    if unnamed := graph.measured & ~(named | do | given):
        yield _from_joints(catalogue, unnamed, y, do, given)
    for selection in members(graph.marked["selection"] & ~given & ~do):
        yield _always_selected(catalogue, 1 << selection, y, do | given)
    projections: dict[Mask, Graph] = {}
    for outcome in members(y):
        yield _never_together(catalogue, 1 << outcome, y | do | given, projections)


def _from_joints(catalogue: Catalogue, unnamed: Mask, y: Mask, do: Mask, given: Mask) -> Witness | None:
    """What no source names is as good as latent, and no source tells more than the joint of the rest."""
    graph, population = catalogue.graph, given & catalogue.graph.marked["transport"]
    if neighbours(graph.children, graph.marked["selection"]) or (do | given) & graph.marked["selection"]:
        return None
    seen = project(graph.visible, unnamed)
    studies = [Study.of(seen, source.term, graph.measured & ~unnamed) for source in catalogue.sources]
    outcome = fuse(seen, studies, y, do, given & ~population, population)
    return outcome if isinstance(outcome, Witness) else None


def _always_selected(catalogue: Catalogue, selection: Mask, y: Mask, fixed: Mask) -> AlwaysSelected | None:
    graph = catalogue.graph
    unshown, forced = graph.measured | graph.marked["latent"], fixed
    for source in catalogue.sources:
        forced |= source.forced
        unshown &= ~(0 if source.strata & selection else source.measured)
    # A source may set the outcome, which ends the path, but no other node of it.
    inner = unshown & ~forced
    causes = graph.ancestors(selection, inner)
    tops = causes | neighbours(graph.siblings, causes) & unshown
    tied = graph.descendants(tops & inner, inner)
    ends = tops | neighbours(graph.parents, causes) | neighbours(graph.children, tied)
    outcomes = ends & y & unshown
    return AlwaysSelected(graph.names(outcomes)[-1], graph.names(selection)[0]) if outcomes else None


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
    return NeverTogether(graph.names(outcome)[0], graph.names(causes), graph.names(tree & ~outcome))
