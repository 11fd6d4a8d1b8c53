"""The bootstrap: counts drawn again, many replicates at a time, and percentile intervals."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from numbers import Integral, Real
from typing import NamedTuple

import numpy as np

from docalc import limits
from docalc.data.counts import Array, Counts, number_cells
from docalc.data.estimation.studies import Study
from docalc.data.progress import progress
from docalc.errors import QueryError

# Below this share of the sum of squares, a variance is lost to rounding.
_LEAST_SPREAD = 1e-12


class Interval(NamedTuple):
    """A percentile interval from `replicates` replicates, less the `undefined` ones, which had no value."""

    lower: float
    upper: float
    level: float
    replicates: int
    undefined: int = 0

    def __str__(self) -> str:
        return f"[{self.lower:.6g}, {self.upper:.6g}]"


class Resample(NamedTuple):
    """A row for each replicate of a study, and a column for each of its cells."""

    weights: Array
    totals: Array | None = None


def check_request(level: float, replicates: int, seed: int) -> None:
    if not isinstance(level, Real) or not 0 < level < 1:
        raise QueryError(f"An interval's level lies between 0 and 1, as 0.95 does; got {level!r}.")
    if not isinstance(replicates, Integral) or replicates < 2:
        raise QueryError(f"An interval needs a whole number of replicates, such as 1000; got {replicates!r}.")
    limits.REPLICATES.check(replicates)
    check_seed(seed)


def check_seed(seed: int) -> None:
    if not isinstance(seed, Integral) or seed < 0:
        raise QueryError(f"A seed is a whole number from 0 up; got {seed!r}.")


def why_no_interval(studies: Sequence[Study]) -> str | None:
    """The reason why these studies cannot be resampled, if there is one."""
    for source, counts, design in studies:
        table = "the table" if len(studies) == 1 else f"the table of {source}"
        # Probabilities within each stratum can be all 0 and 1, and so pass for one unit each.
        if counts.sample_size is None or (
            design and len(counts.weights) == counts.sample_size == _strata(counts, design).max() + 1
        ):
            return f"{table} holds probabilities or weights, not counts, so it has no sample size"
        if counts.sample_size >= 2**53:
            return f"{table} counts too many units to draw"
        if counts.totals is not None and counts.squares is not None:
            spread = (counts.squares - counts.totals * counts.totals / counts.weights).sum()
            if spread < _LEAST_SPREAD * counts.squares.sum():
                return "the outcome hardly varies within a stratum, for its size; subtract a constant from it"
    return None


def _strata(counts: Counts, design: Sequence[str]) -> Array:
    axes = [counts.nodes.index(node) for node in design]
    return number_cells(counts.codes[:, axes], [len(counts.levels[axis]) for axis in axes])[0]


def resamples(studies: Sequence[Study], replicates: int, *, seed: int, at_once: int) -> Iterator[list[Resample]]:
    """Batches of up to `at_once` replicates, with a `Resample` for each study. `why_no_interval` must be None.

    Each study is drawn apart, with replacement within each arm and stratum of its design. For an averaged outcome, a
    cell's total is normal, with the mean and variance that so many draws from the cell's units would have.
    """
    rng = np.random.default_rng(seed)
    samplers = [_Sampler(study) for study in studies]
    for start in progress(range(0, replicates, at_once), "Resampling"):
        yield [sampler.draw(rng, min(at_once, replicates - start)) for sampler in samplers]


class _Sampler:
    def __init__(self, study: Study) -> None:
        counts = study.counts
        self.weights = counts.weights.astype(float)
        stratum = _strata(counts, study.design)
        widths = np.bincount(stratum)
        ordered = np.argsort(stratum, kind="stable")
        # Strata with equally many cells are drawn in one call.
        self.blocks = [ordered[widths[stratum[ordered]] == width].reshape(-1, width) for width in np.unique(widths)]
        self.moments = None
        if counts.totals is not None and counts.squares is not None:
            mean = counts.totals / counts.weights
            self.moments = (
                mean.astype(float),
                np.maximum(counts.squares / counts.weights - mean * mean, 0).astype(float),
            )

    def draw(self, rng: np.random.Generator, count: int) -> Resample:
        weights = np.empty((count, len(self.weights)))
        for cells in self.blocks:
            units = self.weights[cells].sum(1)
            shares = self.weights[cells] / units[:, None]
            weights[:, cells] = rng.multinomial(np.rint(units).astype(np.int64), shares, (count, len(cells)))
        if self.moments is None:
            return Resample(weights)
        mean, variance = self.moments
        return Resample(weights, weights * mean + np.sqrt(weights * variance) * rng.standard_normal(weights.shape))


def percentile_interval(values: Array, level: float) -> Interval | None:
    """From one value per replicate, NaN where it had none. None if fewer than half have one."""
    defined = values[~np.isnan(values)]
    if 2 * len(defined) < len(values):
        return None
    lower, upper = np.quantile(defined, [(1 - level) / 2, (1 + level) / 2], method="weibull").tolist()
    return Interval(lower, upper, level, len(values), len(values) - len(defined))
