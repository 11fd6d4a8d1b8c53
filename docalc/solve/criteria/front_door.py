"""Front-door sets.

Z is one if (1) it meets every causal path from X to Y, (2) no back-door path from X to Z is open, and (3) X blocks
every back-door path from Z to Y. Conditions 2 and 3 survive unions, so one largest set decides whether any exists.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from docalc.graph.graph import Graph, Names
from docalc.graph.masks import Mask
from docalc.graph.separation import Separation, reach
from docalc.language.tree import Expr
from docalc.solve.criteria.effect import Effect, NodeSet, effect_of
from docalc.solve.criteria.formulas import front_door_formula
from docalc.solve.criteria.listing import Listing
from docalc.solve.criteria.subsets import subsets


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
        for nodes in subsets(self._find, self.forced, largest & ~self.forced, supersets=not self.minimal):
            if not self.minimal or self._find(self.forced, nodes & ~self.forced) == nodes:
                yield FrontDoorSet(self.effect, nodes)

    def _largest(self) -> Mask:
        """The largest set that meets conditions 2 and 3."""
        causes = self.effect.causes
        return self._shielded((self.forced | self.optional) & ~reach(self.graph, causes, 0, cut_out=causes))

    def _shielded(self, nodes: Mask) -> Mask:
        """The largest subset that meets condition 3. Dropping a node restores its arrows, which may expose others."""
        while exposed := nodes & reach(self.graph, self.effect.effects, self.effect.causes, cut_out=nodes):
            nodes ^= exposed
        return nodes

    def _find(self, forced: Mask, optional: Mask) -> Mask | None:
        """A set from which no optional nodes can be dropped. They are dropped by halves, the latest first."""

        def largest_within(nodes: Mask) -> Mask | None:
            if self.graph.descendants(self.effect.causes, ~nodes) & self.effect.effects:
                return None
            kept = self._shielded(nodes)
            return None if forced & ~kept else kept if kept == nodes else largest_within(kept)

        nodes = largest_within(forced | optional)
        if nodes is None:
            return None
        pending = [optional]
        while pending:
            if not (part := pending.pop() & nodes):
                continue
            if (smaller := largest_within(nodes & ~part)) is not None:
                nodes = smaller
            elif part.bit_count() > 1:
                middle = ((part & -part).bit_length() + part.bit_length()) // 2
                pending += [part & (1 << middle) - 1, part >> middle << middle]
        return nodes

    @property
    def heading(self) -> str:
        return f"{'Minimal' if self.minimal else 'All'} front-door sets for {self.effect}"

    def _line(self, item: FrontDoorSet) -> str:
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
    """The sets of mediators for the front-door formula, lazily: the minimal ones, or else all.

    The first comes in polynomial time, and so does each next one when all are listed. Between two minimal sets,
    the search may pass over others that are not minimal.

    >>> (mediators,) = front_door_sets(Graph.parse("X -> Z -> Y; X <-> Y"), "X", "Y")
    >>> print(mediators.formula)
    sum_z P(z|x) sum_x' P(y|x',z) P(x')
    """
    effect = effect_of(graph, exposure, outcome)
    return FrontDoorSets(graph, effect, *effect.choices(include, exclude), minimal)
