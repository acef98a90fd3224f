"""The probability of improvement: that a run of one method beats any one run of another.

It is Mann and Whitney's statistic in each scenario (Agarwal et al. 2021). Its error comes from each
run's placement among the other method's runs (DeLong, DeLong and Clarke-Pearson 1988).
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from bayesbench.base.arrays import Floats, Ints
from bayesbench.classical.interval import satterthwaite
from bayesbench.data.moments import Moments
from bayesbench.data.runs import Runs
from bayesbench.estimation.estimate import Estimate
from bayesbench.estimation.outcome import WinCredit
from bayesbench.estimation.series import ReplicateSeries

# That of a uniform placement, for a method that ran once and so shows none.
_VARIANCE_UNSEEN = 1 / 12


@dataclass(frozen=True, eq=False)
class Placements:
    """For each run of two methods, the share of its pairings that the first method wins.

    ``tied`` is each scenario's share of pairings that tie; they count half.
    """

    runs: Runs
    tied: Floats

    @classmethod
    def of(cls, runs: Runs) -> "Placements":
        """Pair every run with all of the other method's in its scenario."""
        ran = ~np.isnan(runs.values)
        order, levels = pd.factorize(runs.design.sign * runs.values.ravel(), sort=True)
        # One sorted search serves all scenarios, since their keys do not overlap.
        keys = runs.scenario[:, None] * len(levels) + order.reshape(ran.shape)
        values, ties = np.full((2, *ran.shape), np.nan)
        for own, other in ((0, 1), (1, 0)):
            rows, rivals = ran[:, own], np.sort(keys[ran[:, other], other])
            scenario, count = runs.scenario[rows], runs.counts[:, other]
            below, up_to = (rivals.searchsorted(keys[rows, own], x) for x in ("left", "right"))
            beaten = ((below + up_to) / 2 - _starts(count)[scenario]) / count[scenario]
            values[rows, own] = 1 - beaten if own else beaten
            ties[rows, own] = (up_to - below) / count[scenario]
        placed = replace(runs.with_values(values), part_spreads=())
        return cls(placed, runs.totals(ties[:, 0]) / runs.counts[:, 0])

    def estimate(self) -> Estimate:
        """The weighted mean of the scenarios' probabilities."""
        runs, share = self.runs, self.runs.means[:, 0]
        if runs.design.paired and not np.isnan(runs.values).any():
            both = runs.mapped(lambda x: (x.values.sum(axis=1) - share[x.scenario])[:, None])
            return Estimate.of_wins(both, fractional=True)
        sides = [ReplicateSeries.of(runs.select([j])) for j in (0, 1)]
        errors = [
            np.where(x.moments.df > 0, x.moments.error, _VARIANCE_UNSEEN)
            * x.variance(runs.scenarios.weights).inflation
            for x in sides
        ]
        first, second = (x.moments.count for x in sides)
        count = 3 * first * second / (first + second + 1)  # the pairs they are worth, if alike
        df = satterthwaite(errors, [np.maximum(x.moments.df, 1) for x in sides])
        moments = Moments(share, sum(errors) * count, count, df, np.zeros(len(share), dtype=bool))
        series = ReplicateSeries(moments, step=1.0, grouped=True)
        return Estimate.of_series(series, runs, WinCredit(fractional=True))


def _starts(count: Ints) -> Ints:
    return np.cumsum(count) - count
