"""Front-door sets.

Z is one if (1) it meets every causal path from X to Y, (2) no back-door path from X to Z is open, and (3) X blocks
every back-door path from Z to Y. Conditions 2 and 3 survive unions, so one largest set decides whether any exists.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from docalc.graph.graph import Graph, Names
from docalc.graph.masks import Mask, neighbours
from docalc.graph.separation import Separation, reach
from docalc.language.tree import Expr
from docalc.solve.criteria.effect import Effect, NodeSet, effect_of
from docalc.solve.criteria.formulas import front_door_formula
from docalc.solve.criteria.listing import Listing
from docalc.solve.criteria.subsets import all_sets, minimal_cuts


class FrontDoorSet(NodeSet):
    @property
    def formula(self) -> Expr:
        return front_door_formula(self.effect, self.mask)


@dataclass(frozen=True, repr=False)
class FrontDoorSets(Listing[FrontDoorSet]):
    effect: Effect
    forced: Mask
    optional: Mask
    minimal: bool

    def __iter__(self) -> Iterator[FrontDoorSet]:
        largest = self._largest()
        if self.forced & ~largest:
            return
        optional = largest & ~self.forced
        if self.minimal:
            found = minimal_cuts(lambda moved: self._nearest(self.forced, optional & ~moved), self.forced)
        else:
            found = all_sets(self._nearest, self.forced, optional)
        yield from (FrontDoorSet(self.effect, nodes) for nodes in found)

    def _largest(self) -> Mask:
        """The largest set that meets conditions 2 and 3."""
        causes = self.effect.causes
        return self._shielded((self.forced | self.optional) & ~reach(self.graph, causes, 0, cut_out=causes))

    def _shielded(self, nodes: Mask) -> Mask:
        """The largest subset that meets condition 3. Dropping a node restores its arrows, which may expose others."""
        while exposed := nodes & reach(self.graph, self.effect.effects, self.effect.causes, cut_out=nodes):
            nodes ^= exposed
        return nodes

    def _nearest(self, forced: Mask, optional: Mask) -> Mask | None:
        """The minimal set that lies nearest to the outcome, from nodes that all meet condition 2."""
        graph, causes = self.graph, self.effect.causes

        def met_going_up(start: Mask, stops: Mask) -> Mask:
            return stops & neighbours(graph.parents, graph.ancestors(start, ~(stops | causes)))

        largest = self._shielded(forced | optional)
        boundary = met_going_up(self.effect.effects, largest | causes) | forced
        if boundary & ~largest:
            return None
        # A member of the boundary is needed if a causal path meets it first, or if without it a back-door path
        # from a needed member would run through it to the outcome.
        needed = added = forced | boundary & neighbours(graph.children, graph.descendants(causes, ~boundary))
        while added and needed != boundary:
            behind = met_going_up(added, boundary) | reach(graph, added, causes, cut_out=boundary)
            added = boundary & behind & ~needed
            needed |= added
        return needed

    @property
    def heading(self) -> str:
        return f"{'Minimal' if self.minimal else 'All'} front-door sets for {self.effect}"

    def line(self, item: FrontDoorSet) -> str:
        return str(item) if item else "The empty set suffices: there is no causal path."

    @property
    def absence(self) -> str:
        largest, causes = self._largest(), self.effect.causes
        for name in self.graph.names(self.forced & ~largest):
            return f"No set exists: {name} has an open back-door path from the exposure or to the outcome."
        path = Separation(self.graph, causes, self.effect.effects, 0, cut_in=causes | largest).path
        if path and len(path.edges) == 1:
            return f"No set exists: the arrow {path} passes no mediator."
        return f"No set exists: each mediator on the path {path} is confounded or cannot be used."


def front_door_sets(
    graph: Graph,
    exposure: Names | None = None,
    outcome: Names | None = None,
    *,
    include: Names = (),
    exclude: Names = (),
    minimal: bool = True,
) -> FrontDoorSets:
    """The sets of mediators for the front-door formula, lazily and with polynomial delay: the minimal ones, or all.

    >>> (mediators,) = front_door_sets(Graph.parse("X -> Z -> Y; X <-> Y"), "X", "Y")
    >>> print(mediators.formula)
    sum_z P(z|x) sum_x' P(y|x',z) P(x')
    """
    effect = effect_of(graph, exposure, outcome)
    return FrontDoorSets(graph, effect, *effect.choices(include, exclude), minimal)
