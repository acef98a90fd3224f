"""Per-scenario moments: all that the models need to know of the replicates."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from bayesbench.data.arrays import ROUNDING, Flags, Floats, Ints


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


def reduce(values: Floats, scenario: Ints, magnitude: Floats) -> Moments:
    """Reduce values sorted by scenario, centring before squaring.

    ``magnitude`` is the size of the scores behind each value. Spread within the rounding
    error of numbers that large counts as none.
    """
    starts = np.searchsorted(scenario, np.arange(scenario[-1] + 1))
    count = np.diff(starts, append=len(values)).astype(float)
    mean = np.add.reduceat(values, starts) / count
    squares = np.add.reduceat((values - mean[scenario]) ** 2, starts)
    variance = squares / np.maximum(count - 1, 1)
    variance[np.sqrt(variance) <= ROUNDING * np.add.reduceat(magnitude, starts) / count] = 0.0
    return Moments(mean, variance, count, count - 1, np.zeros(len(mean), dtype=bool))
