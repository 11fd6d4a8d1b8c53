"""Every distribution over response types, as a flow through a decision diagram.

A node with k parent settings has 2^k response types, but a problem only asks whether some patterns hold. The diagram
decides one coordinate at a time, forgets the patterns that have failed, and lets the rest fall apart into groups that
share no coordinate. A unit goes on into every group, and equal groups are one node. Any distribution over types gives
a flow, and any flow comes from one (`types`), so nothing is lost; strata and the arms of an instrument add to the
size where they would multiply it.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypeAlias

from docalc.graph.masks import Mask, members
from docalc.solve.bounds.polynomials import STEPS, Coordinate, Pattern

Shape: TypeAlias = tuple[tuple[int, ...], tuple[tuple[tuple[int, int], ...], ...]]
"""The number of values of each coordinate, and the patterns as pairs of numbers. Most strata have the same shape."""
_Group: TypeAlias = tuple[Mask, Mask]
_DUST = 1e-13


class Branch(NamedTuple):
    """At node `origin`, the coordinate takes a value; the unit goes on to each of `targets`."""

    origin: int
    coordinate: int
    value: int
    targets: tuple[int, ...]


class Diagram:
    """Node 0 is the root. Pattern i holds in the units that take one of the branches `completing[i]`."""

    def __init__(self, shape: Shape, steps: int) -> None:
        """`steps` counts the work done so far, on other diagrams too."""
        sizes, patterns = shape
        self.steps = steps + len(sizes) * len(patterns) // 256  # for the masks below
        STEPS.check(self.steps)
        self.branches: list[Branch] = []
        self.leaving: list[range] = []
        self.completing: list[list[int]] = [[] for _ in patterns]
        self._coordinates = [sum(1 << coordinate for coordinate, _ in pattern) for pattern in patterns]
        self._wanting: list[dict[int, Mask]] = [{} for _ in sizes]
        for number, pattern in enumerate(patterns):
            for coordinate, value in pattern:
                self._wanting[coordinate][value] = self._wanting[coordinate].get(value, 0) | 1 << number
        self._reading = [sum(wanting.values()) for wanting in self._wanting]
        self._groups: list[_Group] = [((1 << len(patterns)) - 1, (1 << len(sizes)) - 1)]
        self._numbers: dict[_Group, int] = {}
        for node, (alive, undecided) in enumerate(self._groups):
            coordinate = self._hub(alive, undecided)
            self._decide(node, coordinate, sizes[coordinate])

    def _hub(self, alive: Mask, undecided: Mask) -> int:
        """The coordinate that shares patterns with most others: deciding it first splits the group soonest."""
        if undecided.bit_count() <= 2:
            return undecided.bit_length() - 1
        near = dict.fromkeys(members(undecided), 0)
        for together in {self._coordinates[pattern] & undecided for pattern in members(alive)}:
            for coordinate in members(together):
                near[coordinate] |= together
        return max(near, key=lambda coordinate: near[coordinate].bit_count())

    def _decide(self, node: int, coordinate: int, size: int) -> None:
        alive, undecided = self._groups[node]
        wanted = {value: alive & wanting for value, wanting in self._wanting[coordinate].items() if alive & wanting}
        if len(wanted) < size:  # one branch stands for all the values that no pattern wants
            wanted[next(value for value in range(size) if value not in wanted)] = 0
        others, undecided = alive & ~self._reading[coordinate], undecided ^ 1 << coordinate
        self.leaving.append(range(len(self.branches), len(self.branches) + len(wanted)))
        for value, agreeing in wanted.items():
            # Operations on masks slow down as they grow long.
            self.steps += (2 + (others | agreeing).bit_count()) * (1 + alive.bit_length() // 4096)
            STEPS.check(self.steps)
            for pattern in members(agreeing):
                if not self._coordinates[pattern] & undecided:
                    self.completing[pattern].append(len(self.branches))
                    agreeing ^= 1 << pattern
            targets = tuple(map(self._number, self._split(others | agreeing, undecided)))
            self.branches.append(Branch(node, coordinate, value, targets))

    def _split(self, alive: Mask, undecided: Mask) -> Iterator[_Group]:
        while alive:
            group = frontier = alive & -alive
            coordinates = 0
            while frontier:
                found = 0
                for pattern in members(frontier):
                    found |= self._coordinates[pattern]
                found &= undecided & ~coordinates
                coordinates |= found
                frontier = 0
                for coordinate in members(found):
                    frontier |= self._reading[coordinate]
                frontier &= alive & ~group
                group |= frontier
            alive ^= group
            yield group, coordinates

    def _number(self, group: _Group) -> int:
        if group not in self._numbers:
            self._numbers[group] = len(self._groups)
            self._groups.append(group)
        return self._numbers[group]

    def heaviest(self, flow: Sequence[float]) -> list[int]:
        """The branches of one type: from each node that it meets, the branch with most flow."""
        taken, nodes = [], [0]
        for node in nodes:
            taken.append(max(self.leaving[node], key=flow.__getitem__))
            nodes += self.branches[taken[-1]].targets
        return taken


class Block(NamedTuple):
    """Patterns that shared coordinates link, and their diagram. Nothing constrains how two blocks are coupled."""

    patterns: list[Pattern]
    coordinates: list[Coordinate]
    diagram: Diagram


def linked(patterns: Sequence[Pattern]) -> list[list[Pattern]]:
    """The patterns, in groups that share no coordinate."""
    readers: dict[Coordinate, list[Pattern]] = {}
    for pattern in patterns:
        for coordinate, _ in pattern:
            readers.setdefault(coordinate, []).append(pattern)
    groups, seen = [], set()
    for start in patterns:
        if start not in seen:
            seen.add(start)
            group = [start]
            for pattern in group:
                for coordinate, _ in pattern:
                    found = [other for other in readers.pop(coordinate, ()) if other not in seen]
                    seen.update(found)
                    group += found
            groups.append(sorted(group))
    return groups


def blocks_of(patterns: Sequence[Pattern], values: Sequence[tuple[str, ...]]) -> list[Block]:
    """`values[i]` is the domain of the node at position i."""
    code = [{value: number for number, value in enumerate(domain)} for domain in values]
    diagrams: dict[Shape, Diagram] = {}
    blocks, steps = [], 0
    for group in linked(patterns):
        coordinates = sorted({coordinate for pattern in group for coordinate, _ in pattern})
        number = {coordinate: place for place, coordinate in enumerate(coordinates)}
        shape = (
            tuple(len(values[coordinate.position]) for coordinate in coordinates),
            tuple(tuple([(number[c], code[c.position][value]) for c, value in pattern]) for pattern in group),
        )
        if shape not in diagrams:
            diagrams[shape] = Diagram(shape, steps)
            steps = diagrams[shape].steps
        blocks.append(Block(group, coordinates, diagrams[shape]))
    return blocks


def types(flows: Sequence[tuple[Block, Sequence[float]]]) -> list[tuple[float, dict[Coordinate, int]]]:
    """A distribution over types that has these flows. A coordinate that a type leaves out may take any value."""
    left = [list(flow) for _, flow in flows]
    found: list[tuple[float, dict[Coordinate, int]]] = []
    mass = 1.0
    while mass > _DUST:
        taken = [block.diagram.heaviest(flow) for (block, _), flow in zip(flows, left, strict=True)]
        # Flow that rounding has used up a little early must not stop the other blocks.
        spare = [flow[b] for flow, branches in zip(left, taken, strict=True) for b in branches if flow[b] > _DUST]
        share, responses = min([mass, *spare]), {}
        for (block, _), flow, branches in zip(flows, left, taken, strict=True):
            for number in branches:
                flow[number] -= share
                branch = block.diagram.branches[number]
                responses[block.coordinates[branch.coordinate]] = branch.value
        found.append((share, responses))
        mass -= share
    return found
