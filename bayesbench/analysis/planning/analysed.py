"""Pilots for how the next study will be analysed. Each wraps another pilot's forecasts."""

from dataclasses import dataclass, replace

import numpy as np

from bayesbench.analysis.planning.pilot import DRAWS, Forecast, Layout, Pilot, mean_squares
from bayesbench.base.arrays import Floats
from bayesbench.classical.dependence import eased_df
from bayesbench.classical.interval import Procedure, critical, satterthwaite
from bayesbench.classical.sequential import anytime_level, equal_replicates
from bayesbench.classical.variances import nominal_trials
from bayesbench.estimation.dependence import TELLING_SEEDS
from bayesbench.estimation.looks import FIRST_LOOK


@dataclass(frozen=True, eq=False)
class Undeclared:
    """With few replicates, the study will allow for seeds that may be shared.

    ``variances`` has each scenario's part in the variance of the average of one replicate.
    """

    pilot: Pilot
    variances: Floats

    def forecast(self, layout: Layout, level: float, uncertain: bool) -> Forecast:
        """Predict the interval that ``layout`` would give."""
        future = self.pilot.forecast(layout, level, uncertain)
        terms = self.variances / layout.replicates
        if not terms.any():
            return future
        seeds = float(terms.sum() / (terms / layout.replicates).sum())
        if round(seeds) >= TELLING_SEEDS:
            return future
        df = float(satterthwaite(terms, np.maximum(layout.replicates - 1, 1)))
        seed_df = max(seeds - 1, 1)
        # By chance the variance by seed exceeds the usual one, the more so with many scenarios.
        inflation = np.maximum(mean_squares(seed_df / max(1 - seed_df / df, 1e-12)), 1)
        t = critical(level, np.minimum(eased_df(seed_df, inflation), df))
        wider = np.sqrt(inflation) * t / critical(level, df)
        half_width = future.half_width * np.resize(wider, DRAWS)
        return replace(
            future, typical=future.typical * float(np.median(wider)), half_width=half_width
        )


@dataclass(frozen=True, eq=False)
class AtEveryLook:
    """The study will have anytime limits. ``variances`` are those of one replicate."""

    pilot: Pilot
    weights: Floats
    variances: Floats

    def forecast(self, layout: Layout, level: float, uncertain: bool) -> Forecast:
        """Predict the interval that ``layout`` would give."""
        replicates = equal_replicates(self.weights, self.variances, layout.replicates)
        future = self.pilot.forecast(layout, anytime_level(level, replicates), uncertain)
        if round(nominal_trials(self.weights, layout.replicates)) < FIRST_LOOK:
            return replace(future, typical=np.inf, half_width=np.full(DRAWS, np.inf))
        return future


@dataclass(frozen=True, eq=False)
class Extended:
    r"""The study keeps the pilot, which has the layout ``now`` and the interval ``so_far``.

    If the pilot holds a share :math:`f` of the final information, the final estimate is :math:`f`
    times the pilot's plus :math:`1 - f` times that of the new replicates. The final variance
    estimate is pinned in the same way: its logarithm varies :math:`(1 - f) / (1 + f)` times as much
    as that of a fresh study.
    """

    pilot: Pilot
    now: Layout
    so_far: Procedure
    null: float

    def forecast(self, layout: Layout, level: float, uncertain: bool) -> Forecast:
        """Predict the interval that ``layout`` would give."""
        before, after = (self.pilot.forecast(x, level, False) for x in (self.now, layout))
        fresh, interval = self.pilot.forecast(layout, level, uncertain), self.so_far(level)
        if not (before.se[0] and fresh.typical):
            return fresh
        kept = min(float(after.se[0] / before.se[0]) ** 2, 1.0)
        # With nothing added, the forecast must be the very interval that the pilot has.
        typical = fresh.typical * ((interval.upper - interval.lower) / 2 / before.typical) ** kept
        half_width = typical * (fresh.half_width / fresh.typical) ** np.sqrt(
            (1 - kept) / (1 + kept)
        )
        seen = (interval.lower + interval.upper) / 2 - self.null
        return Forecast(typical, half_width, fresh.se * np.sqrt(1 - kept), kept, seen)
