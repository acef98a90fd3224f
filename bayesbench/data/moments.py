"""Per-scenario moments: all that the models need to know of the replicates."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from bayesbench.base.arrays import ROUNDING, Flags, Floats, Ints


@dataclass(frozen=True, eq=False)
class Moments:
    """Each scenario's mean, and what is known about its Monte Carlo error.

    Attributes
    ----------
    mean, variance
        Of one replicate's value.
    count
        The effective number of replicates, so that the mean has variance ``variance / count``.
    df
        Degrees of freedom behind ``variance``: 0 if there is no estimate, infinite if it is known.
    borrowed
        Where ``variance`` comes from other scenarios or another method.
    """

    mean: Floats
    variance: Floats
    count: Floats
    df: Floats
    borrowed: Flags

    def __len__(self) -> int:
        return len(self.mean)

    @property
    def error(self) -> Floats:
        """The sampling variance of each mean."""
        return self.variance / self.count

    @property
    def se(self) -> Floats:
        """The standard error of each mean; NaN if no scenario has replicates."""
        return np.sqrt(self.error) if self.df.any() else np.full(len(self), np.nan)

    def take(self, scenarios: Ints | Flags) -> Self:
        """Select or reorder scenarios."""
        return replace(self, **{name: field[scenarios] for name, field in vars(self).items()})

    def borrowing(self, variance: Floats | float, df: Floats | float) -> Self:
        """Use another estimate of the variance in scenarios that have none."""
        needy = (self.df == 0) & (np.asarray(df) > 0)
        return replace(
            self,
            variance=np.where(needy, variance, self.variance),
            df=np.where(needy, df, self.df),
            borrowed=self.borrowed | needy,
        )

    def pooled(self) -> Self:
        """Give scenarios with one replicate the pooled variance of the others."""
        if self.df.all() or not self.df.any():
            return self
        df = float(self.df.sum())
        return self.borrowing(float(self.df @ self.variance) / df, df)

    def floored(self) -> Self:
        """Raise zero variances to the 10% quantile of the others, so none gets infinite weight."""
        positive = self.variance > 0
        if positive.all() or not positive.any():
            return self
        floor = np.quantile(self.variance[positive], 0.1)
        return replace(self, variance=np.where(positive, self.variance, floor))


def scenario_totals(values: Floats | Flags, scenario: Ints, size: int) -> Floats:
    """Sum rows that are sorted by scenario, skipping NaN. A scenario with no rows gets 0."""
    bounds = scenario.searchsorted(np.arange(size + 1))
    totals, present = np.zeros((size, *values.shape[1:])), bounds[1:] > bounds[:-1]
    if len(values):
        sums = np.add.reduceat(values, bounds[:-1][present], dtype=float)
        totals[present] = (
            np.add.reduceat(np.nan_to_num(values), bounds[:-1][present])
            if np.isnan(sums).any()
            else sums
        )
    return totals


@dataclass(frozen=True, eq=False)
class Sums:
    """Counts, means and centred sums of squares by scenario, which can be merged across chunks.

    ``magnitude`` sums the size of the scores behind the values.
    """

    count: Floats
    mean: Floats
    squares: Floats
    magnitude: Floats

    @classmethod
    def of(cls, values: Floats, magnitude: Floats, scenario: Ints, size: int) -> "Sums":
        """Reduce values sorted by scenario, centring before squaring."""
        count = np.bincount(scenario, minlength=size).astype(float)
        present = count > 0
        starts = (count.cumsum() - count)[present].astype(np.intp)
        mean, squares, sizes = np.zeros((3, size))
        if len(values):
            mean[present] = np.add.reduceat(values, starts) / count[present]
            squares[present] = np.add.reduceat((values - mean[scenario]) ** 2, starts)
            sizes[present] = np.add.reduceat(magnitude, starts)
        return cls(count, mean, squares, sizes)

    def __add__(self, other: "Sums") -> "Sums":
        """Chan, Golub and LeVeque's update, which keeps full precision for large scores."""
        count, gap = self.count + other.count, other.mean - self.mean
        share = other.count / np.maximum(count, 1)
        squares = self.squares + other.squares + gap**2 * self.count * share
        return Sums(count, self.mean + gap * share, squares, self.magnitude + other.magnitude)

    def moments(self) -> Moments:
        """Spread within the rounding error of scores this large counts as none."""
        variance = self.squares / np.maximum(self.count - 1, 1)
        variance[np.sqrt(variance) <= ROUNDING * self.magnitude / self.count] = 0.0
        return Moments(
            self.mean, variance, self.count, self.count - 1, np.zeros(len(variance), dtype=bool)
        )
