"""Instruments.

Z is one given W if X affects neither, Z depends on X given W, and W separates Z from Y once the arrows out of X
are cut. Then Z ⫫ Y_x | W.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from docalc.display import Displayable
from docalc.errors import QueryError
from docalc.graph.graph import Graph, Names
from docalc.graph.masks import Mask, members
from docalc.graph.separation import nearest_separator, reach, separated
from docalc.graph.variables import joined
from docalc.solve.criteria.effect import Effect, effect_of
from docalc.solve.criteria.listing import Listing


@dataclass(frozen=True, repr=False)
class Instrument(Displayable):
    """A node that is an instrument within each stratum of `given`."""

    node: str
    given: tuple[str, ...] = ()

    def __str__(self) -> str:
        return self.node + (f" given {joined(self.given, ', ')}" if self.given else "")

    def __repr__(self) -> str:
        return f"<Instrument {self}>"


@dataclass(frozen=True, repr=False)
class Instruments(Listing[Instrument]):
    effect: Effect
    usable: Mask
    conditional: bool

    def __iter__(self) -> Iterator[Instrument]:
        graph, cause, effects = self.graph, self.effect.causes, self.effect.effects
        confounded = reach(graph, effects, 0, cut_out=cause)
        yield from map(Instrument, graph.names(self.usable & ~confounded & reach(graph, cause, 0)))
        for position in members(self.usable & confounded if self.conditional else 0):
            # The separator nearest to the outcome leaves the most paths from the candidate to the exposure open.
            given = nearest_separator(graph, effects, 1 << position, self.usable, cut_out=cause)
            if given is not None and not separated(graph, cause, 1 << position, given):
                yield Instrument(graph.order[position], graph.names(given))

    @property
    def heading(self) -> str:
        return f"Instruments for {self.effect}"

    @property
    def absence(self) -> str:
        return f"No {'instrument exists, even given other nodes' if self.conditional else 'plain instrument exists'}."

    @property
    def notes(self) -> tuple[str, ...]:
        caution = "An instrument gives bounds on the effect, not a point, unless more is assumed, such as linearity."
        return (caution, *super().notes) if self else super().notes


def instruments(
    graph: Graph,
    exposure: Names | None = None,
    outcome: Names | None = None,
    *,
    exclude: Names = (),
    conditional: bool = True,
) -> Instruments:
    """The instruments for one exposure, lazily: the plain ones, then those that need a minimal set of conditions.

    Conditions are sought among the ancestors of the instrument and the outcome, in linear time for each candidate.

    >>> list(instruments(Graph.parse("Z -> X -> Y; X <-> Y; Z <- W -> Y"), "X", "Y"))
    [<Instrument Z given W>]
    """
    effect = effect_of(graph, exposure, outcome)
    if len(effect.exposure) > 1:
        raise QueryError(f"Instruments are found for one exposure at a time; got {joined(effect.exposure, ', ')}.")
    _, usable = effect.choices((), exclude)
    return Instruments(graph, effect, usable & ~graph.descendants(effect.causes), conditional)
