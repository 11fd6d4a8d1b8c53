"""Cutting a numeric column into intervals."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from itertools import pairwise

import numpy as np

from docalc import limits
from docalc.data.counts import Array
from docalc.data.reading.cells import text_of
from docalc.data.reading.groups import BANDS, TINY, Column
from docalc.errors import DataError

_ROUNDING = 1e-13


def checked_bins(column: str, wanted: int | Iterable[float]) -> int | tuple[float, ...]:
    """A number of bins, or cut points."""
    if isinstance(wanted, int | np.integer):
        if wanted >= 2:
            limits.BINS.check(int(wanted))
            return int(wanted)
    elif isinstance(wanted, Iterable) and not isinstance(wanted, str):
        try:
            cuts = tuple(map(float, wanted))
        except (TypeError, ValueError):
            cuts = ()
        limits.BINS.check(len(cuts) + 1)
        if cuts and all(map(math.isfinite, cuts)) and all(a < b for a, b in pairwise(cuts)):
            return cuts
    raise DataError(f"The bins of {column} must be a whole number from 2 up, or rising cut points; got {wanted!r}.")


def bands_of_cuts(means: Array, weights: Array, bins: int) -> list[int]:
    """The bands that hold the numbers on both sides of each quantile, from the mean and the weight of every band."""
    order = np.argsort(means)
    below, bands = np.cumsum(weights[order]), np.floor(BANDS * np.log(np.abs(means[order]) + TINY)).astype(int)
    starts = np.flatnonzero(np.diff(bands, prepend=bands[0] - 1))
    holding = np.searchsorted(starts, np.searchsorted(below, below[-1] * np.arange(1, bins) / bins), "right") - 1
    near = bands[starts[np.clip(holding[:, None] + np.arange(-2, 3), 0, len(starts) - 1)]]
    return sorted({band + rounding for band in near.ravel().tolist() for rounding in (-1, 0, 1)})


def quantile_cuts(values: Array, weights: Array, bins: int) -> tuple[float, ...]:
    """Cut points that share out the weight as evenly as ties allow."""
    order = np.argsort(values)
    values, below = values[order], np.cumsum(weights[order])
    gaps = np.flatnonzero(np.diff(values) > 4 * _ROUNDING * np.abs(values[1:]))
    if not len(gaps):
        return ()
    shares = below[gaps] / below[-1]
    chosen = {int(gaps[np.abs(shares - k / bins + 1e-11).argmin()]) for k in range(1, bins)}
    return tuple(_roundest(float(values[gap]), float(values[gap + 1])) for gap in sorted(chosen))


def _roundest(low: float, high: float) -> float:
    """The number with the fewest digits in (low, high], whose ends carry rounding errors."""
    slack = _ROUNDING * max(abs(low), abs(high))
    coarsest = -math.floor(math.log10(max(abs(low), abs(high)))) - 1
    middle = float(f"{(low + high) / 2:.14g}")
    candidates = (round(end, digits) + 0.0 for digits in range(coarsest, coarsest + 18) for end in (middle, high))
    return next((cut for cut in candidates if low + slack < cut <= high + slack), (low + high) / 2)


def binned(numbers: Array, codes: Array, cuts: Sequence[float]) -> Column:
    """The column of `numbers[codes]` with intervals for labels, in rising order."""
    ends = [text_of(cut) for cut in cuts]
    labels = [f"<{ends[0]}", *(f"[{a},{b})" for a, b in pairwise(ends)), f">={ends[-1]}"] if ends else ["any"]
    return Column(labels, np.searchsorted(cuts, numbers, "right").astype(np.int16)[codes]).trimmed()
