"""A test of X ⫫ Y | Z on counts that stays sound when strata are sparse.

Under independence every pairing of a stratum's X values with its Y values is equally likely. Both statistics here
are referred to that distribution, so nothing depends on strata being large:

- Pearson's, summed over strata, sees any dependence. Its tail is that of a scaled chi-squared with its exact mean and
  variance. The mean is the degrees of freedom, which count only the values that occur in each stratum.
- The Cochran-Mantel-Haenszel statistic pools the strata, and so sees a dependence that is faint in each of many.

Where counts are small, a tail that matters is drawn by Monte Carlo instead. The smaller p-value is doubled.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from docalc.data.counts import Array, Counts, number_cells

_POOLED_LEVELS = 8
_LARGE_COUNT = 10
_DRAWS, _FEWEST_DRAWS, _DRAWN_CELLS = 20_000, 200, 2_000_000


class Association(NamedTuple):
    statistic: float
    degrees_of_freedom: int
    p_value: float


class _Margin:
    """The totals of one node's values within strata."""

    def __init__(self, stratum: Array, codes: Array, weights: Array) -> None:
        self.codes, self.levels = codes, int(codes.max(initial=0)) + 1
        line, first = number_cells(np.stack([stratum, codes], axis=1), [int(stratum.max(initial=0)) + 1, self.levels])
        self._totals, self._stratum, self._code = np.bincount(line, weights), stratum[first], codes[first]
        self.of_cell = self._totals[line]
        self.occurring = np.bincount(self._stratum)
        self.reciprocals = np.bincount(self._stratum, 1 / self._totals)

    def dense(self) -> Array:
        table = np.zeros((len(self.occurring), self.levels))
        table[self._stratum, self._code] = self._totals
        return table


class Strata:
    """The two-way table of the last two nodes of some counts, for each value of the others."""

    def __init__(self, stratum: Array, x: Array, y: Array, weights: Array) -> None:
        self.stratum, self.weights, self.sizes = stratum, weights, np.bincount(stratum, weights)
        self.x, self.y = _Margin(stratum, x, weights), _Margin(stratum, y, weights)
        self.expected = self.x.of_cell * self.y.of_cell / self.sizes[stratum]

    @staticmethod
    def of(counts: Counts) -> Strata:
        stratum, _ = number_cells(counts.codes[:, :-2], [len(levels) for levels in counts.levels[:-2]])
        return Strata(stratum, counts.codes[:, -2], counts.codes[:, -1], counts.weights)

    def distance(self) -> float:
        """The share of the weight that must move to make the independence exact, with the same margins."""
        return float(np.maximum(self.weights - self.expected, 0).sum() / self.weights.sum())

    def test(self, *, matters_below: float) -> Association | None:
        """None if in every stratum one of the two nodes is constant."""
        varied = (self.x.occurring > 1) & (self.y.occurring > 1)
        if not varied.any():
            return None
        kept = varied[self.stratum]
        renumbered = (np.cumsum(varied) - 1)[self.stratum[kept]]
        x, y = (np.unique(margin.codes[kept], return_inverse=True)[1] for margin in (self.x, self.y))
        return Strata(renumbered, x, y, self.weights[kept])._test(matters_below)

    def moments(self) -> tuple[Array, Array]:
        """Each stratum's exact mean and variance of (n - 1)/n times Pearson's statistic."""
        n, r, c = self.sizes, self.x.occurring, self.y.occurring
        uneven_x = (n * self.x.reciprocals - r * r) / np.maximum(n - 2, 1)
        uneven_y = (n * self.y.reciprocals - c * c) / np.maximum(n - 2, 1)
        even = ((r - 1) * (n - r) / (n - 1) - uneven_x) * ((c - 1) * (n - c) / (n - 1) - uneven_y)
        variance = 2 * n / np.maximum(n - 3, 1) * even + n * n / (n - 1) * uneven_x * uneven_y
        return (r - 1) * (c - 1), variance * ((n - 1) / n) ** 2

    def _test(self, matters_below: float) -> Association:
        n = self.sizes
        pearson = (n - 1) / n * np.maximum(np.bincount(self.stratum, self.weights**2 / self.expected) - n, 0)
        means, variances = self.moments()
        free = variances > 1e-9  # the statistic of two units, say, is fixed by the margins
        tails = [1.0]
        if free.any():
            scale = variances[free].sum() / (2 * means[free].sum())
            tails = [chi_squared_tail(pearson[free].sum() / scale, means[free].sum() / scale)]
        observed, whitening = [pearson.sum()], self._whitening()
        if whitening is not None:
            pooled = np.bincount(self.x.codes * self.y.levels + self.y.codes, self.weights, len(whitening))
            expected = (self.x.dense().T / n @ self.y.dense()).ravel()
            observed.append((((pooled - expected) @ whitening) ** 2).sum())
            tails.append(chi_squared_tail(observed[1], whitening.shape[1]))
        draws = min(_DRAWS, _DRAWN_CELLS // (len(n) * self.x.levels * self.y.levels))
        if (
            1e-12 < min(tails) <= matters_below
            and draws >= _FEWEST_DRAWS
            and n.max() < 1e9
            and self._has_small_counts()
        ):
            for k, drawn in enumerate(self._drawn(draws, whitening)):
                beyond = np.count_nonzero(drawn >= observed[k] * (1 - 1e-9))
                tails[k] = (beyond + 1) / (draws + 1) if beyond else min(tails[k], 1 / (draws + 1))
        return Association(float(observed[0]), int(means.sum()), min(1.0, len(tails) * float(min(tails))))

    def _has_small_counts(self) -> bool:
        x, y = (np.where(totals > 0, totals, np.inf).min(axis=1) for totals in (self.x.dense(), self.y.dense()))
        return bool((x * y / self.sizes).min() < _LARGE_COUNT)

    def _whitening(self) -> Array | None:
        """A matrix that takes the pooled table, less its mean, to uncorrelated parts of variance one.

        Parts that only a few units move are far from normal, and are left to Pearson's statistic.
        """
        n, r, c = self.sizes, self.x.levels, self.y.levels
        if len(n) == 1 or max(r, c) > _POOLED_LEVELS:
            return None

        def spread(margin: _Margin) -> Array:
            shares = margin.dense() / n[:, None]
            return (shares[:, :, None] * (np.eye(margin.levels) - shares[:, None, :])).reshape(len(n), -1)

        covariance = (spread(self.x).T * (n * n / (n - 1))) @ spread(self.y)
        variances, axes = np.linalg.eigh(covariance.reshape(r, r, c, c).transpose(0, 2, 1, 3).reshape(r * c, r * c))
        large = variances >= max(_LARGE_COUNT, 1e-12 * variances[-1])
        return axes[:, large] / np.sqrt(variances[large]) if large.any() else None

    def _drawn(self, draws: int, whitening: Array | None) -> list[Array]:
        """The statistics of random tables with these margins, filled in cell by cell."""
        rng, n = np.random.default_rng(0), self.sizes
        xs, ys = self.x.dense().astype(np.int64), self.y.dense().astype(np.int64)
        unpaired = np.repeat(ys.T[:, None, :], draws, axis=1)
        pearson, pooled = np.zeros(draws), []
        for row in xs.T:
            needed, later = np.tile(row, (draws, 1)), unpaired.sum(axis=0)
            for column, left in zip(ys.T, unpaired, strict=True):
                later -= left
                cell = rng.hypergeometric(left, later, needed)
                needed -= cell
                left -= cell
                expected = row * (column / n)
                pearson += (cell - expected) ** 2 @ ((n - 1) / n / np.where(expected > 0, expected, 1))
                pooled.append(cell.sum(axis=1) - expected.sum())
        return [pearson] if whitening is None else [pearson, ((np.stack(pooled, axis=1) @ whitening) ** 2).sum(axis=1)]


def chi_squared_tail(statistic: float, degrees: float) -> float:
    """The upper incomplete gamma ratio: by its series below the mean, and by its continued fraction above."""
    a, x = degrees / 2, statistic / 2
    if x <= 0:
        return 1.0
    front = math.exp(a * math.log(x) - x - math.lgamma(a))
    terms = 200 + int(10 * math.sqrt(a))
    if x < a + 1:
        return max(0.0, 1 - front / a * (1 + float(np.cumprod(x / (a + np.arange(1, terms))).sum())))
    rest = 0.0
    for k in range(terms, 0, -1):
        rest = k * (a - k) / (x + 2 * k + 1 - a + rest)
    return front / (x + 1 - a + rest)
