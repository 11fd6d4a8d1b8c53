"""Covariate adjustment, by the complete criterion.

P(y|do(x)) = sum_z P(y|x,z) P(z) in every model of the graph exactly when Z holds nothing that is on, or descends
from, a causal path from X to Y, and separates X from Y once the first arrow of each such path is removed.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from docalc.display import Displayable
from docalc.errors import listing
from docalc.graph.graph import Graph, Names
from docalc.graph.masks import Mask
from docalc.graph.separation import Path, mutilated_ancestors, nearest_separator
from docalc.language.tree import Expr
from docalc.solve.criteria.effect import Effect, NodeSet, effect_of
from docalc.solve.criteria.formulas import adjustment_formula
from docalc.solve.criteria.listing import Listing, selection_notes
from docalc.solve.criteria.subsets import all_sets, minimal_separators


class AdjustmentSet(NodeSet):
    @property
    def formula(self) -> Expr:
        return adjustment_formula(self.effect, self.mask)


@dataclass(frozen=True, repr=False)
class AdjustmentCheck(Displayable):
    """Whether adjusting for some nodes gives an effect. If not, `forbidden` or `path` shows why."""

    effect: Effect
    covariates: NodeSet

    @property
    def forbidden(self) -> tuple[str, ...]:
        """The covariates that carry the effect, or descend from a node that does."""
        return self.effect.graph.names(self.covariates.mask & self.effect.forbidden)

    @cached_property
    def path(self) -> Path | None:
        """A biasing path that is open, if no covariate is forbidden."""
        return None if self.forbidden else self.effect.open_path(self.covariates.mask)

    @property
    def holds(self) -> bool:
        return not self.forbidden and self.path is None

    def __bool__(self) -> bool:
        return self.holds

    @property
    def formula(self) -> Expr | None:
        return adjustment_formula(self.effect, self.covariates.mask) if self.holds else None

    @property
    def reason(self) -> str:
        graph, carriers = self.effect.graph, self.effect.carriers
        for name in self.forbidden:
            if graph.mask(name) & carriers:
                return f"{name} lies on a causal path"
            source = graph.names(carriers & graph.ancestors(graph.mask(name), self.effect.forbidden))[-1]
            if source in self.effect.outcome:
                return f"{name} descends from the outcome {source}"
            return f"{name} descends from {source}, which lies on a causal path"
        other = "other" if self.effect.direct else "biasing"
        return f"the path {self.path} is open" if self.path else f"every {other} path is blocked"

    def __str__(self) -> str:
        subject = str(self.covariates) if self.covariates else "The empty set"
        verdict = f"{subject} {'suffices' if self.holds else 'does not suffice'} for {self.effect}: {self.reason}."
        return "\n".join([verdict, *selection_notes(self.effect.graph)])

    def __repr__(self) -> str:
        return f"<AdjustmentCheck {self}>"


@dataclass(frozen=True, repr=False)
class AdjustmentSets(Listing[AdjustmentSet]):
    effect: Effect
    forced: Mask
    optional: Mask
    minimal: bool

    def __iter__(self) -> Iterator[AdjustmentSet]:
        effect = self.effect
        if self.forced & effect.forbidden:
            return iter(())
        if self.minimal:
            graph, cut = effect.biasing_graph(self.forced)
            found = minimal_separators(graph, effect.causes, effect.effects, self.optional, self.forced, cut_out=cut)
        else:
            found = all_sets(self.find, self.forced, self.optional)
        return (AdjustmentSet(effect, nodes) for nodes in found)

    def find(self, forced: Mask, optional: Mask) -> Mask | None:
        """One adjustment set of `forced` and some of `optional`, neither of which holds anything forbidden."""
        graph, cut_out = self.effect.biasing_graph(forced)
        nodes = nearest_separator(graph, self.effect.causes, self.effect.effects, optional, forced, cut_out=cut_out)
        return None if nodes is None else nodes | forced

    @property
    def heading(self) -> str:
        return f"{'Minimal' if self.minimal else 'All'} adjustment sets for {self.effect}"

    def line(self, item: AdjustmentSet) -> str:
        return str(item) if item else "The empty set suffices."

    @property
    def absence(self) -> str:
        effect = self.effect
        # If any set works, so does that of all the ancestors that may be used.
        ancestors = mutilated_ancestors(self.graph, effect.causes | effect.effects | self.forced)
        best = AdjustmentCheck(effect, NodeSet(effect, self.forced | self.optional & ancestors))
        helped = best.path and not set(best.path.nodes).isdisjoint(best.covariates)
        return f"No set exists: {'even given every usable ancestor, ' if helped else ''}{best.reason}."

    @property
    def notes(self) -> tuple[str, ...]:
        marked = self.graph.names(self.forced & self.graph.marked["adjusted"])
        included = [f"Marked as adjusted, and so in every set: {listing(marked)}."] if marked else []
        return *included, *super().notes


def adjustment_sets(
    graph: Graph,
    exposure: Names | None = None,
    outcome: Names | None = None,
    *,
    include: Names | None = None,
    exclude: Names = (),
    minimal: bool = True,
    direct: bool = False,
) -> AdjustmentSets:
    """The sets to adjust for, lazily and with polynomial delay: the minimal ones, or else all.

    Each holds `include`, by default the nodes marked as adjusted, and nothing of `exclude`. With `direct`, they
    block every path but the arrows from exposure to outcome. Exposure and outcome default to the graph's marks.

    >>> adjustment_sets(Graph.parse("A -> X -> Y; A -> B -> Y"), "X", "Y")
    Minimal adjustment sets for the effect of X on Y:
      {A}
      {B}
    """
    effect = effect_of(graph, exposure, outcome, direct=direct)
    forced, optional = effect.choices(include, exclude)
    return AdjustmentSets(graph, effect, forced, optional & ~effect.forbidden, minimal)


def check_adjustment(
    graph: Graph,
    exposure: Names | None = None,
    outcome: Names | None = None,
    covariates: Names | None = None,
    *,
    direct: bool = False,
) -> AdjustmentCheck:
    """Test a set, by default the nodes marked as adjusted, in linear time.

    >>> print(check_adjustment(Graph.parse("X -> Y; X <-> M <-> Y"), "X", "Y", "M"))
    {M} does not suffice for the effect of X on Y: the path X <-> M <-> Y is open.
    """
    effect = effect_of(graph, exposure, outcome, direct=direct)
    nodes = effect.covariates(graph.names(effect.adjusted) if covariates is None else covariates)
    return AdjustmentCheck(effect, NodeSet(effect, nodes))
