"""Exact linear algebra for small programs: the double description method, on integers."""

from __future__ import annotations

from collections.abc import Sequence
from math import gcd
from operator import mul
from typing import TypeAlias

from docalc.limits import Limit

RAYS = Limit(1_500, "candidate terms in a bound's formula")
Vector: TypeAlias = tuple[int, ...]


def cone(normals: Sequence[Vector]) -> tuple[list[Vector], list[Vector]]:
    """The lines and the extreme rays that generate the cone of all y with normal · y ≥ 0 for each normal.

    Starts from the whole space and cuts by one normal at a time. Each ray carries the set of normals that it lies on.

    >>> cone([(1, 0, 0), (1, 1, 0)])
    ([(0, 0, 1)], [(1, -1, 0), (0, 1, 0)])
    """
    size = len(normals[0])
    lines = [tuple(int(i == j) for j in range(size)) for i in range(size)]
    rays: list[tuple[Vector, int]] = []
    for number, normal in enumerate(normals):
        bit = 1 << number
        if crossing := next((line for line in lines if _dot(normal, line)), None):
            lines.remove(crossing)
            inward = crossing if _dot(normal, crossing) > 0 else tuple(-entry for entry in crossing)
            lines = [_onto(normal, inward, line) for line in lines]
            rays = [*((_onto(normal, inward, ray), on | bit) for ray, on in rays), (inward, bit - 1)]
        else:
            rays = _cut(rays, normal, bit, size - len(lines) - 2)
            RAYS.check(len(rays), "Pass a table to get the bounds as numbers.")
    return lines, [ray for ray, _ in rays]


def _cut(rays: list[tuple[Vector, int]], normal: Vector, bit: int, least_shared: int) -> list[tuple[Vector, int]]:
    """Keep the rays inside, and add one where the plane meets each edge from a ray inside to one outside."""
    sides = [(_dot(normal, ray), ray, on) for ray, on in rays]
    kept = [(ray, on if side else on | bit) for side, ray, on in sides if side >= 0]
    outside = [(ray, on) for side, ray, on in sides if side < 0]
    for side, inner, inner_on in sides:
        for outer, outer_on in outside if side > 0 else ():
            shared = inner_on & outer_on
            # Two rays span an edge when no third lies on all the planes that they share.
            if shared.bit_count() >= least_shared and sum(on & shared == shared for _, on in rays) == 2:
                kept.append((_onto(normal, inner, outer), shared | bit))
    return kept


def _dot(a: Vector, b: Vector) -> int:
    return sum(map(mul, a, b))


def _onto(normal: Vector, inward: Vector, vector: Vector) -> Vector:
    """The vector, moved along `inward` until it lies on the plane, in lowest terms."""
    keep, move = _dot(normal, inward), _dot(normal, vector)
    moved = [keep * a - move * b for a, b in zip(vector, inward, strict=True)]
    divisor = gcd(*moved)
    return tuple(entry // divisor for entry in moved)
