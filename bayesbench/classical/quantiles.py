"""Intervals for a quantile of weighted data.

References
----------
Woodruff (1952). Confidence intervals for medians and other position measures. Journal of the
American Statistical Association 47, 635-646.
"""

from dataclasses import dataclass

import numpy as np

from bayesbench.base.arrays import Floats
from bayesbench.classical.interval import Interval, critical
from bayesbench.classical.proportions import wilson_limits


@dataclass(frozen=True, eq=False)
class WeightedSample:
    """Values of 0 or more, in increasing order, with positive weights that sum to one."""

    values: Floats
    weights: Floats

    def quantile(self, share: float) -> float:
        """The least value with at least this share of the weight at or below it."""
        return float(self.values[np.searchsorted(self.weights.cumsum(), share - 1e-12)])

    def woodruff(self, share: float, trials: float, level: float) -> Interval:
        """Woodruff's (1952) interval: limits for the share below, read off the sample.

        His limits for the share are symmetric. Taking Wilson's, at ``trials``, is our own change.
        Where the values are too few to bound the quantile, the limit is 0 or infinite.
        """
        values, below = self.values, self.weights.cumsum()
        low, high = wilson_limits(share, trials, level)
        lower = float(values[np.searchsorted(below, low)]) if low > below[0] else 0.0
        bounded = high < 1 - self.weights[-1]
        upper = float(values[np.searchsorted(below, high)]) if bounded else np.inf
        se = (upper - lower) / (2 * float(critical(level))) if bounded else np.nan
        name = f"Woodruff, {share:g} quantile"
        return Interval(self.quantile(share), se, lower, upper, level, name)
