"""Arithmetic on tensors, dense while they are small and sparse otherwise. Tables and models both use it.

`contract` is variable elimination: it sums one axis at a time, multiplying only the tensors that have it.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from functools import reduce
from math import prod
from typing import Any, Final

import numpy as np

from docalc import limits
from docalc.data.counts import Array
from docalc.data.tensors import sparse
from docalc.data.tensors.dense import Axis, Cells, Sizes, Tensor, divided, spoilt, times, unbounded
from docalc.data.tensors.elimination import elimination_plan
from docalc.data.tensors.sparse import ADVICE, Factor, Flag, Rows, Sparse, sizes_of

SMALL: Final = 1 << 16
"""A tensor of up to this many cells is always held whole."""
_LARGE: Final = 1 << 22
_AT_ONCE: Final = 512
_OPERANDS: Final = 24


def contract(factors: Sequence[Factor], summed: Collection[Axis] = ()) -> Factor:
    """The product of one or more factors, summed along those of their axes that are in `summed`."""
    tensors = [factor for factor in factors if isinstance(factor, Tensor)]
    others = [factor for factor in factors if isinstance(factor, Sparse)]
    sizes = sizes_of(factors)
    if not others and prod(sizes.values()) <= _AT_ONCE:
        return _multiplied(tensors, tuple([axis for axis in sizes if axis not in summed]))
    awaited = sizes_of(others)
    tensors = _eliminated(tensors, [axis for axis in sizes if axis in summed and axis not in awaited], sizes)
    kept = {axis: size for axis, size in sizes.items() if axis not in summed}
    if not others and prod(kept.values()) <= _LARGE:
        return _multiplied(tensors, tuple(kept))
    rest: list[Factor] = [*others, *tensors]
    product = sparse.sum_product(rest, summed) if prod(kept.values()) > SMALL else _joined(rest, summed, kept)
    # A join never looks at a cell that it multiplies by zero, though an unbounded one spoils the product.
    spoilers = [contract([factor], summed) for factor in rest if factor.spoils and len(rest) > 1]
    return pointwise(spoilt, product, *spoilers) if spoilers else product


def _eliminated(tensors: list[Tensor], axes: list[Axis], sizes: Sizes) -> list[Tensor]:
    """Tensors with the same product once the axes are summed. The plan is checked before anything is allocated."""
    steps = elimination_plan([tensor.axes for tensor in tensors], axes, sizes)
    limits.CELLS.check(max([step.cells for step in steps], default=0), ADVICE)
    live = dict(enumerate(tensors))
    for number, (operands, kept, cells) in enumerate(steps, len(tensors)):
        live[number] = _multiplied([live.pop(operand) for operand in operands], kept, in_pairs=cells > SMALL)
    return list(live.values())


def _multiplied(tensors: list[Tensor], kept: tuple[Axis, ...], *, in_pairs: bool = False) -> Tensor:
    """The product in one step, summed along all but the kept axes. `in_pairs` pays off on large tensors."""
    while len(tensors) > _OPERANDS:
        groups = [tensors[start : start + _OPERANDS] for start in range(0, len(tensors), _OPERANDS)]
        tensors = [_multiplied(group, tuple(sizes_of(group))) for group in groups]
    label = {axis: k for k, axis in enumerate(kept)}
    operands: list[Any] = []
    has_gaps = False
    for axes, values, gaps in tensors:
        operands += values, [label.setdefault(axis, len(label)) for axis in axes]
        has_gaps |= gaps is not None
    if has_gaps:
        values, gaps = reduce(times, [tensor.along(label) for tensor in tensors])
        assert gaps is not None
        rest = tuple(range(len(kept), len(label)))
        return Tensor.of(kept, Cells(np.asarray(values.sum(rest), values.dtype), np.asarray(gaps.max(rest))))
    values = np.einsum(*operands, list(range(len(kept))), optimize=in_pairs)
    return Tensor(kept, values if kept else np.asarray(values, np.result_type(*[t.values for t in tensors])))


def _joined(factors: Sequence[Factor], summed: Collection[Axis], kept: Sizes) -> Tensor:
    """A sum of products with sparse factors, held whole.

    A trial on a sample of the rows comes first. What it finds undefined is undefined, so an empty stratum is named
    even where the strata are too many to list.
    """

    def attempt(most: int) -> tuple[Tensor, bool]:
        rows, thinned = sparse.join(Rows.ones({}, 1), factors, summed, most)
        index = (rows.origin, *(rows.columns[axis] for axis in kept))
        return Tensor.of(kept, sparse.scattered(rows.cells, index, (1, *kept.values())).at((0,))), thinned

    trial, thinned = attempt(SMALL)
    return trial if not thinned or (trial.gaps is not None and trial.gaps.all()) else attempt(0)[0]


def whole(factor: Factor) -> Tensor:
    """The factor as a dense tensor."""
    if isinstance(factor, Tensor):
        return factor
    limits.CELLS.check(prod(factor.sizes.values()), ADVICE)
    return _joined([factor], (), factor.sizes)


def _dense(factors: Sequence[Factor]) -> list[Tensor]:
    """The factors if they are dense, and a tensor along all their axes would not be large. Otherwise none."""
    tensors = [factor for factor in factors if isinstance(factor, Tensor)]
    return tensors if len(tensors) == len(factors) and prod(sizes_of(tensors).values()) <= _LARGE else []


def pointwise(operation: Callable[..., Cells], *factors: Factor) -> Factor:
    """An operation on cells, done at every position."""
    if not (tensors := _dense(factors)):
        return sparse.pointwise(operation, factors)
    axes = sizes_of(tensors)
    return Tensor.of(axes, operation(*[tensor.along(axes) for tensor in tensors]))


def quotient(numerator: Factor, denominator: Factor, flag: Flag, *, bounded: bool) -> Factor:
    """The ratio, with a gap from `flag` wherever the denominator is zero. Only if it is `bounded` can its gaps be."""
    denominator = _with_gaps(denominator, flag)
    if not bounded:
        denominator = pointwise(unbounded, denominator)
        if isinstance(denominator, Sparse):
            denominator.spoils = True
    if _dense([numerator, denominator]):
        return pointwise(divided, numerator, denominator)
    if isinstance(denominator, Tensor) and denominator.gaps is not None and denominator.gaps.all():
        return denominator
    return sparse.quotient(numerator, denominator)


def _with_gaps(denominator: Factor, flag: Flag) -> Factor:
    """The denominator, with each zero made a gap."""
    if isinstance(denominator, Sparse):
        return sparse.with_gaps(denominator, flag)
    axes = denominator.axes

    def positions(zero: Array) -> dict[Axis, Array]:
        return dict(zip(axes, np.argwhere(zero).T, strict=True))

    return Tensor(axes, *sparse.flagged(denominator.cells, positions, flag))
