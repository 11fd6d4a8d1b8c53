"""Sets of nodes as integers: bit i stands for the i-th node in topological order."""

from collections.abc import Sequence

Mask = int
EVERYTHING: Mask = -1


def members(mask: Mask) -> list[int]:
    """The positions in a set, ancestors first."""
    found = []
    while mask:
        position = mask.bit_length() - 1
        found.append(position)
        mask ^= 1 << position
    found.reverse()
    return found


def first(mask: Mask) -> Mask:
    """The set of just the earliest node."""
    return mask & -mask


def last(mask: Mask) -> Mask:
    """The set of just the latest node, of a set that is not empty."""
    return 1 << mask.bit_length() - 1


def neighbours(adjacent: Sequence[Mask], mask: Mask) -> Mask:
    """The union of `adjacent[i]` over the set."""
    found = 0
    while mask:
        position = mask.bit_length() - 1
        found |= adjacent[position]
        mask ^= 1 << position
    return found


def upstream(lineage: Sequence[Mask], mask: Mask) -> Mask:
    """`neighbours` for the ancestor relation, where a node covers its own ancestors and so spares their visit."""
    found = 0
    while mask:
        found |= lineage[mask.bit_length() - 1]
        mask &= ~found
    return found


def closure(adjacent: Sequence[Mask], start: Mask, within: Mask = EVERYTHING) -> Mask:
    """`start`, and what it reaches by steps that land inside `within`."""
    reached = frontier = start
    while frontier:
        frontier = neighbours(adjacent, frontier) & within & ~reached
        reached |= frontier
    return reached


def components(adjacent: Sequence[Mask], within: Mask) -> list[Mask]:
    """The connected parts of a set under a symmetric relation, ordered by their earliest node."""
    parts = []
    while within:
        parts.append(closure(adjacent, first(within), within))
        within ^= parts[-1]
    return parts
