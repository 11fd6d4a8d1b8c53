"""The smallest sets that pass a test, where each failure names sets of which any solution must take a member."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from itertools import count
from typing import Final

from docalc.graph.masks import Mask, first, members

_BRANCHES_PER_TEST: Final = 200


class SmallestSets:
    """`test` gives no conflicts for a set that passes, and otherwise some that share nothing with that set.

    Only sets that meet every known conflict are tested. `cut_short` tells that `budget` tests were not enough.
    """

    def __init__(self, test: Callable[[Mask], list[Mask]], budget: int) -> None:
        self._test, self._left = test, budget * _BRANCHES_PER_TEST
        self._conflicts: list[Mask] = []
        self.cut_short = False

    def search(self, largest: int | None = None) -> Iterator[Mask]:
        """Every passing set of the least size. The empty set must be one that fails."""
        self._conflicts = self._test(0)
        for size in count(1) if largest is None else range(1, largest + 1):
            found = may_grow = False
            pending = [(0, 0)]
            while pending:
                if self._left <= 0:
                    self.cut_short = True
                    return
                self._left -= 1
                chosen, banned = pending.pop()
                unmet = sorted((c & ~banned for c in self._conflicts if not c & chosen), key=int.bit_count)
                if not unmet:
                    self._left -= _BRANCHES_PER_TEST
                    if conflicts := self._test(chosen):
                        self._conflicts += conflicts
                        pending.append((chosen, banned))
                    else:
                        found = True
                        yield chosen
                elif unmet[0] and chosen.bit_count() + _disjoint(unmet) > size:
                    may_grow = True
                else:
                    picks = (1 << position for position in reversed(members(unmet[0])))
                    pending += [(chosen | pick, banned | unmet[0] & pick - 1) for pick in picks]
            if found or not may_grow:
                return

    def greedy(self) -> Mask | None:
        """Some passing set, from a member of each conflict in turn."""
        chosen, conflicts = 0, self._conflicts
        while conflicts:
            if not all(conflicts):
                return None
            for conflict in conflicts:
                chosen |= 0 if conflict & chosen else first(conflict)
            conflicts = self._test(chosen)
        return chosen


def _disjoint(sets: list[Mask]) -> int:
    """How many of the sets a greedy choice keeps apart: no fewer members can meet them all."""
    taken = total = 0
    for mask in sets:
        if not mask & taken:
            taken, total = taken | mask, total + 1
    return total
