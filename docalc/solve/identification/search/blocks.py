"""C-factors from partial sources, each by the complete engine on the projection onto what the source names.

A source that misses a node gives its district only together with those of the node's children: a block. The query
is a product of blocks if some of them hold each of its causes exactly once.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import cached_property

from docalc.graph.masks import Mask, components, first, neighbours
from docalc.graph.projection import project
from docalc.solve.identification.engine import inseparable, relevant, split
from docalc.solve.identification.fusion import Study, together
from docalc.solve.identification.joints import Joint
from docalc.solve.identification.plan import Move, Plan
from docalc.solve.identification.search.catalogue import Catalogue, Source

Solver = Callable[[Mask, Mask, Mask], Plan | None]


class Blocks:
    """The engine reads each source as if it were a joint. For a conditional one, `solve` must supply those terms."""

    def __init__(self, catalogue: Catalogue, most_spent: int) -> None:
        self.catalogue, self.graph, self.most_spent = catalogue, catalogue.graph.visible, most_spent

    @cached_property
    def studies(self) -> list[Study]:
        return [self._study(source) for source in self.catalogue.sources]

    def _study(self, source: Source) -> Study:
        graph = self.graph
        population = source.strata & graph.marked["transport"]
        strata = source.strata & ~population
        movable = strata & graph.measured & ~inseparable(self.catalogue.graph, source.measured, source.forced, strata)
        unnamed = graph.measured & ~source.named
        # A stratum that acts as an intervention is one.
        forced = source.forced | movable
        joint = Joint(project(graph, unnamed) if unnamed else graph, source.named & graph.measured & ~forced, forced)
        return Study(source.term, joint, population, is_whole=not strata)

    def effect(self, y: Mask, do: Mask, population: Mask, solve: Solver) -> Plan | None:
        """P(y|do(do)) in the population."""
        causes = relevant(self.graph, y, do)
        offers = [(study, self._offered(study, y, do, causes, population, solve)) for study in self.studies]
        offers.sort(key=lambda offer: (-sum(offer[1]).bit_count(), not offer[0].is_whole))
        chosen = self._cover(causes, dict.fromkeys(block for _, blocks in offers for block in blocks))
        if chosen is None:
            return None
        shares = [(study, [block for block in blocks if block in chosen]) for study, blocks in offers]
        merged = [(study, sum(blocks)) for study, blocks in shares]
        if plan := self._supplied(together(self.graph, merged, y, do, causes, population), solve):
            return plan
        apart = [(s, share) for s, blocks in shares for share in ([sum(blocks)] if s.is_whole else blocks)]
        return self._supplied(together(self.graph, apart, y, do, causes, population), solve)

    def _offered(self, study: Study, y: Mask, do: Mask, causes: Mask, population: Mask, solve: Solver) -> list[Mask]:
        """The study's blocks that it gives."""
        graph, seen = self.graph, study.joint.nodes
        self.catalogue.spent += self.catalogue.price
        unnamed = graph.measured & ~seen & ~study.joint.forced
        ties = [
            arcs | parents & unnamed | (children if unnamed >> position & 1 else 0)
            for position, (arcs, parents, children) in enumerate(
                zip(graph.siblings, graph.parents, graph.children, strict=True)
            )
        ]
        barred = study.joint.forced | y & unnamed | neighbours(graph.children, do & unnamed)
        blocks = components(ties, causes)
        given = study.gives([block & seen for block in blocks if not block & barred], causes & seen, population)
        return [
            block
            for block, (shown, inputs) in zip(blocks, split(graph, y, blocks), strict=True)
            if block & given and (study.is_whole or self._supplied(study.derive(shown, inputs, 0, population), solve))
        ]

    def _cover(self, causes: Mask, blocks: Iterable[Mask]) -> set[Mask] | None:
        """Blocks that part the causes, with a preference for the earlier ones."""
        starting: dict[Mask, list[Mask]] = {}
        for block in blocks:
            starting.setdefault(first(block), []).append(block)
        last_taken, pending = {causes: 0}, [causes]
        while pending and 0 not in last_taken:
            left = pending.pop()
            options = [b for b in starting.get(first(left), ()) if not b & ~left and left ^ b not in last_taken]
            self.catalogue.spent += len(options) > 1
            for block in reversed(options if self.catalogue.spent < self.most_spent else options[:1]):
                last_taken[left ^ block] = block
                pending.append(left ^ block)
        if 0 not in last_taken:
            return None
        chosen, left = set(), 0
        while left != causes:
            chosen.add(last_taken[left])
            left |= last_taken[left]
        return chosen

    def _supplied(self, plan: Plan, solve: Solver) -> Plan | None:
        """The plan with each term that it reads got from the sources as they really are."""
        done: dict[Plan, Plan] = {}
        for step in plan.bottom_up():
            if step.move is not Move.READ:
                done[step] = Plan(step.move, step.y, step.do, step.given, tuple(done[part] for part in step.parts))
            elif found := solve(step.y, step.do, step.given):
                done[step] = found
            else:
                return None
        return done[plan]
