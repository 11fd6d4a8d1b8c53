"""The order in which to sum the axes of a product. Finding the best is NP-hard, so two greedy rules compete."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from heapq import heapify, heappop, heappush
from itertools import combinations
from math import prod
from typing import Final, NamedTuple, TypeAlias

from docalc.data.tensors.dense import Axis, Sizes

_WORTH_A_SECOND_PLAN: Final = 1 << 19
_WIDEST: Final = 64
_Score: TypeAlias = Callable[[int, list[set[int]], list[int]], int]


class Step(NamedTuple):
    """Multiply these tensors, over so many cells, and keep these axes. The result takes the next number."""

    operands: list[int]
    kept: tuple[Axis, ...]
    cells: int


def elimination_plan(scopes: Sequence[tuple[Axis, ...]], summed: list[Axis], sizes: Sizes) -> list[Step]:
    def work(steps: list[Step]) -> int:
        return sum([step.cells for step in steps])

    plan = _greedy(scopes, summed, sizes, _result_size)
    return plan if work(plan) < _WORTH_A_SECOND_PLAN else min(plan, _greedy(scopes, summed, sizes, _fill), key=work)


def _result_size(axis: int, near: list[set[int]], size: list[int]) -> int:
    return prod([size[k] for k in near[axis]]) // size[axis]


def _fill(axis: int, near: list[set[int]], size: list[int]) -> int:
    """The pairs of axes that would newly share a tensor, weighted by their sizes."""
    if len(near[axis]) > _WIDEST:
        return 1 << _WIDEST
    return sum([size[a] * size[b] for a, b in combinations(near[axis], 2) if b not in near[a]])


def _greedy(scopes: Sequence[tuple[Axis, ...]], summed: list[Axis], sizes: Sizes, score: _Score) -> list[Step]:
    """Axes are numbered, the summed ones first. `near` has those that share a tensor with each, itself included."""
    names, count = list(dict.fromkeys([*summed, *sizes])), len(summed)
    number = {axis: k for k, axis in enumerate(names)}
    size = [sizes[axis] for axis in names]
    holders: list[set[int]] = [set() for _ in names]
    near: list[set[int]] = [set() for _ in names]
    for holder, axes in enumerate(scopes):
        scope = [number[axis] for axis in axes]
        for k in scope:
            holders[k].add(holder)
            near[k].update(scope)
    scores = {k: score(k, near, size) for k in range(count)}
    queue = [(points, k) for k, points in scores.items()]
    heapify(queue)
    steps: list[Step] = []
    while scores:
        points, chosen = heappop(queue)
        if scores.get(chosen) != points:
            continue
        operands, kept, gone, cells = holders[chosen], [], [], 1
        for k in sorted(near[chosen]):
            cells *= size[k]
            if k < count and holders[k] <= operands:
                gone.append(k)
                del scores[k]
            else:
                kept.append(k)
        for k in kept:
            holders[k] -= operands
            holders[k].add(len(scopes) + len(steps))
            near[k].difference_update(gone)
            near[k].update(kept)
        for k in kept:
            if k < count and scores[k] != (points := score(k, near, size)):
                scores[k] = points
                heappush(queue, (points, k))
        steps.append(Step(sorted(operands), tuple([names[k] for k in kept]), cells))
        if cells >> _WIDEST:  # far past any limit, so the rest does not matter
            break
    return steps
