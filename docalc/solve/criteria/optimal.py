"""The adjustment set whose estimate has the least asymptotic variance.

A set O is no worse than a set Z if O tells all that Z does about the outcome (Y ⫫ Z - O | O, X), and nothing more
about the exposure (X ⫫ O - Z | Z). `guaranteed` means that both were shown for every adjustment set Z.
"""

from __future__ import annotations

from dataclasses import dataclass

from docalc.display import Displayable
from docalc.graph.graph import Graph, Names
from docalc.graph.masks import members
from docalc.graph.separation import mutilated_ancestors, reach
from docalc.solve.criteria.adjustment import AdjustmentSet, AdjustmentSets, adjustment_sets


@dataclass(frozen=True, repr=False)
class OptimalAdjustment(Displayable):
    """The best of `candidates`; `set` is None if there are none."""

    candidates: AdjustmentSets
    set: AdjustmentSet | None
    guaranteed: bool

    def __bool__(self) -> bool:
        return self.set is not None

    def __str__(self) -> str:
        if self.set is None:
            lines = [self.candidates.absence]
        elif self.guaranteed:
            lines = [f"{self.set or 'The empty set'} is the optimal adjustment set for {self.candidates.effect}."]
        else:
            lines = [
                f"{self.set or 'The empty set'} suffices for {self.candidates.effect}, and no set of their ancestors "
                "is more precise.",
                "Optimality is not guaranteed: with these unmeasured nodes, the best set may depend on the model.",
            ]
        return "\n".join([*lines, *self.candidates.notes])

    def __repr__(self) -> str:
        return f"<OptimalAdjustment {self}>"


def optimal_adjustment_set(
    graph: Graph,
    exposure: Names | None = None,
    outcome: Names | None = None,
    *,
    include: Names | None = None,
    exclude: Names = (),
    direct: bool = False,
) -> OptimalAdjustment:
    """The most precise of the sets that `adjustment_sets` allows. It is found whenever any set exists.

    With every node usable, it is the parents of the nodes on causal paths, other than those nodes and the exposure.
    With hidden causes there may be no set that is best in every model, and then `guaranteed` is false.

    >>> print(optimal_adjustment_set(Graph.parse("A -> X -> Y; A -> B -> Y; C -> Y"), "X", "Y"))
    {B, C} is the optimal adjustment set for the effect of X on Y.
    """
    sets = adjustment_sets(graph, exposure, outcome, include=include, exclude=exclude, minimal=False, direct=direct)
    if not sets:
        return OptimalAdjustment(sets, None, False)
    effect, forced, optional = sets.effect, sets.forced, sets.optional
    causes, effects = effect.causes, effect.effects
    graph, cut = effect.biasing_graph(forced | optional)

    # The outcome's boundary among the ancestors. An open path from the exposure to a member would go on to the
    # outcome, so given any adjustment set, the rest of the boundary says nothing about the exposure.
    ancestors = mutilated_ancestors(graph, causes | effects | forced, cut_out=cut)
    usable = forced | optional & ancestors
    boundary = forced | usable & reach(graph, effects, usable, cut_out=cut, within=ancestors, ancestral=True)

    # Other nodes that say nothing about the exposure cost nothing, and help if they say something about the outcome.
    harmless = optional & ~reach(graph, causes, boundary, cut_out=cut) & ~boundary
    extra = harmless & reach(graph, effects, boundary | harmless, cut_out=cut)
    best = boundary | extra

    # Another set might open colliders between the exposure and an extra node, or hold a further predictor.
    exposed = reach(graph, causes, boundary, cut_out=cut, within=~(effect.forbidden | effects), ancestral=True)
    predictors = optional & ~best & reach(graph, effects, best, cut_out=cut)
    has_rival = extra & exposed or any(
        sets.find(forced | 1 << position, optional) is not None for position in members(predictors)
    )
    return OptimalAdjustment(sets, AdjustmentSet(effect, best), not has_rival)
