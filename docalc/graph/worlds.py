"""The copies of each node across worlds, merged where they must be one variable."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable
from typing import NamedTuple, TypeAlias

from docalc.graph.graph import Graph
from docalc.graph.masks import Mask, closure, members
from docalc.graph.variables import Event, Value, Variable, World
from docalc.limits import Limit

Outcome: TypeAlias = int | Value
"""What a variable comes to: a known value, or else the number of the copy that decides it."""
COPIES = Limit(200_000, "copies of nodes across the worlds")


class Copy(NamedTuple):
    """A node's mechanism applied to one input per parent. Equal copies are equal in every unit."""

    position: int
    inputs: tuple[Outcome, ...]


class Conflict(NamedTuple):
    """A variable of this node has the value `known`, and an event says that it is `claimed`."""

    node: str
    known: Value
    claimed: Value


class _Solution:
    """One world, solved as far as has been asked."""

    def __init__(self, graph: Graph, world: World) -> None:
        self.held = {graph.index[node]: value for node, value in world}
        self.unheld: Mask = ~graph.mask(node for node, _ in world)
        self.solved: Mask = 0
        self.copy_at: dict[int, int] = {}


class Worlds:
    """The copies that some variables need, in the units where `events` hold.

    Two copies with the same inputs are merged, which is exclusion; a copy that an event fixes feeds its value to
    its children, which is consistency. Events are taken in topological order, so each sees every earlier value.

    `values` has the value of each fixed copy, and `clashes` the further values that events give to what already
    has one. With `use_values=False` the events fix nothing downstream. A `blurred` node feeds one and the same
    input whatever its value, which merges all that could merge.
    """

    def __init__(
        self,
        graph: Graph,
        events: Iterable[Event] = (),
        *,
        use_values: bool = True,
        blurred: Collection[str] = (),
        numbering: Worlds | None = None,
    ) -> None:
        """Copies have the same numbers as in `numbering`, so that two sets of events can be compared."""
        self.graph = graph
        self.copies: list[Copy] = numbering.copies if numbering else []
        self.first_world: list[World] = numbering.first_world if numbering else []
        self._numbers: dict[Copy, int] = numbering._numbers if numbering else {}
        self.values: dict[int, Value] = {}
        self.clashes: set[Conflict] = set()
        self._fed: dict[int, Value] = self.values if use_values else {}
        self._blurred = graph.mask(blurred)
        self._solutions: dict[World, _Solution] = {}
        self._equal: dict[tuple[int, Value], frozenset[Value]] = {}
        for event in sorted(events, key=lambda event: (graph.index[event.node], _rank(event.value))):
            self._fix(event)

    def _fix(self, event: Event) -> None:
        position, subject = self.graph.index[event.node], self.copy(event.variable)
        claimed = self._usual(position, event.value)
        known = self.values.setdefault(subject, claimed) if isinstance(subject, int) else self._usual(position, subject)
        if known != claimed:
            self.clashes.add(Conflict(event.node, known, claimed))
            merged = frozenset().union(*(self._equal.get((position, value), [value]) for value in (known, claimed)))
            self._equal.update({(position, value): merged for value in merged})
            self.values.update({n: self._usual(self.copies[n].position, value) for n, value in self.values.items()})

    def _usual(self, position: int, value: Value) -> Value:
        """The one spelling for all the values of a node that the events make equal."""
        return min(self._equal[position, value], key=_rank) if (position, value) in self._equal else value

    def copy(self, variable: Variable) -> Outcome:
        """The number of the variable's copy, or its value if its own world sets it."""
        world, position = variable.world, self.graph.index[variable.node]
        if world not in self._solutions:
            self._solutions[world] = _Solution(self.graph, world)
        solution = self._solutions[world]
        if position not in solution.held and position not in solution.copy_at:
            needed = closure(self.graph.parents, 1 << position, solution.unheld & ~solution.solved)
            solution.solved |= needed
            COPIES.check(len(self.copies), "Ask about fewer worlds.")
            for member in members(needed):
                inputs = tuple([self._input(solution, parent) for parent in members(self.graph.parents[member])])
                solution.copy_at[member] = self._number(Copy(member, inputs), world)
        return self._source(solution, position)

    def _source(self, solution: _Solution, position: int) -> Outcome:
        if position not in solution.held:
            return solution.copy_at[position]
        held = solution.held[position]
        return self.copy(held) if isinstance(held, Variable) else held

    def _input(self, solution: _Solution, parent: int) -> Outcome:
        if self._blurred >> parent & 1:
            return ""
        source = self._source(solution, parent)
        fed = self._fed.get(source, source) if isinstance(source, int) else source
        return fed if isinstance(fed, int) else self._usual(parent, fed)

    def _number(self, copy: Copy, world: World) -> int:
        if copy not in self._numbers:
            self._numbers[copy] = len(self.copies)
            self.copies.append(copy)
            self.first_world.append(world)
        return self._numbers[copy]

    def outcome(self, variable: Variable) -> Outcome:
        """The variable's value if the events or its world decide it, else its copy."""
        subject = self.copy(variable)
        return self.values.get(subject, subject) if isinstance(subject, int) else subject

    def variable(self, number: int) -> Variable:
        """A name for a copy: its node, with the settings upstream of it in a world where it occurs."""
        position = self.copies[number].position
        upstream, index = self.graph.lineage[position], self.graph.index
        world = frozenset(s for s in self.first_world[number] if upstream >> index[s.node] & 1)
        return Variable(self.graph.order[position], world)

    @property
    def facts(self) -> set[object]:
        """The events in merged form. Sets of events with the same facts hold in the same units."""
        return {*self.values.items(), *self._equal.items()}

    def contradicts(self, differ: Callable[[Value, Value], bool]) -> bool:
        """Whether the events give one variable two values that `differ`."""
        return any(differ(a, b) for values in set(self._equal.values()) for a in values for b in values)


def _rank(value: Value) -> tuple[bool, Value]:
    """Stated values go before symbols, and ties break by spelling, so that nothing depends on hash order."""
    return not isinstance(value, str), value
