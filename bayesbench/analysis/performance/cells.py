"""One measure in every scenario and method, with its Monte Carlo error."""

from dataclasses import dataclass

import numpy as np

from bayesbench.analysis.performance.measures import Limits, Measure
from bayesbench.analysis.performance.raw import RawEstimates
from bayesbench.base.arrays import Flags, Floats
from bayesbench.base.caching import cached_property
from bayesbench.classical.interval import t_limits
from bayesbench.classical.proportions import wilson_limits
from bayesbench.classical.skewed import shape_of_sum, skewed_arms
from bayesbench.estimation.estimand import FIXED
from bayesbench.estimation.estimate import Estimate
from bayesbench.estimation.outcome import Continuous, Outcome, Proportion
from bayesbench.estimation.series import ReplicateSeries


@dataclass(frozen=True, eq=False)
class Cells:
    """Arrays by scenario and method; NaN where a method has no such measure, or under two runs.

    ``values`` has one entry per run, whose scenario means are the estimates. ``robust`` limits
    allow for their skew and tails.
    """

    measure: Measure
    raw: RawEstimates
    values: Floats
    estimate: Floats
    se: Floats
    count: Floats
    robust: bool

    @classmethod
    def of(cls, measure: Measure, raw: RawEstimates, robust: bool) -> "Cells":
        """Estimate it. An infinite value makes its cell infinite."""
        defined = measure.scenarios(raw)
        with np.errstate(all="ignore"):  # a method with no spread has no finite precision
            scores = np.where(defined[raw.runs.scenario, None], measure.values(raw), np.nan)
            count, infinite = raw.count(scores), raw.runs.totals(np.isinf(scores)) > 0
            scores = np.where(raw.by_row(infinite | (count < 2)), np.nan, scores)
            values = measure.statistic.linearised(raw.moments(scores))
            estimate, se = raw.mean(values), np.sqrt(raw.variance(values) / count)
            if measure.is_rate:
                estimate, se = estimate.round(14), se * np.sqrt(1 - 1 / count)
            if measure.normal_se and not robust:
                normal = np.where(np.isnan(se), np.nan, measure.normal_se(raw))
                scaled = raw.by_row(np.where(se > 0, normal / se, 1))
                values, se = raw.by_row(estimate) + raw.centred(values) * scaled, normal
        return cls(measure, raw, values, np.where(infinite, np.inf, estimate), se, count, robust)

    @property
    def aim(self) -> float | None:
        """The target, if there is one."""
        return self.measure.aim(self.raw) if self.measure.aim else None

    @property
    def bias(self) -> Floats:
        """Each estimate's own bias: slight beside its SE, but not beside that of an average."""
        size = self.estimate + (100 if self.measure.limits is Limits.RATIO else 0)
        relative = np.divide(self.se**2, size, out=np.zeros_like(size), where=size > 0)
        return np.nan_to_num(self.measure.curvature * relative)

    @property
    def _skewed(self) -> bool:
        return self.robust and self.measure.limits in {Limits.SIZE, Limits.RATIO}

    @cached_property
    def shape(self) -> tuple[Floats, Floats]:
        """The skewness and kurtosis of each cell's values."""
        with np.errstate(all="ignore"):
            centred = self.raw.centred(self.values)
            z = centred / self.raw.by_row(np.sqrt(self.raw.mean(centred**2)))
            return np.nan_to_num(self.raw.mean(z**3)), np.nan_to_num(self.raw.mean(z**4), nan=3)

    def limits(self, level: float) -> tuple[Floats, Floats]:
        """Each cell's Monte Carlo interval."""
        if level not in self._limits_by_level:
            self._limits_by_level[level] = self._limits(level)
        return self._limits_by_level[level]

    @cached_property
    def _limits_by_level(self) -> dict[float, tuple[Floats, Floats]]:
        return {}

    def _limits(self, level: float) -> tuple[Floats, Floats]:
        kind, count = self.measure.limits, np.maximum(self.count, 2)
        if kind is Limits.RATE:
            rate, trials = self.estimate.clip(0, 1), count.copy()
            spread = rate * (1 - rate)
            np.divide(spread, self.se**2, out=trials, where=(self.se > 0) & (spread > 0))
            return wilson_limits(rate, np.minimum(trials, count), level)
        if self._skewed:
            return self._skewed_limits(
                self.estimate, self.se, skewed_arms(count, *self.shape, level)
            )
        return t_limits(self.estimate, self.se, count - 1, level)

    def _skewed_limits(
        self, estimate: Floats, se: Floats, arms: tuple[Floats, Floats]
    ) -> tuple[Floats, Floats]:
        lower, above = estimate - arms[0] * se, arms[1] * se
        if self.measure.limits is Limits.SIZE:
            return lower.clip(min=0), estimate + above
        with np.errstate(all="ignore"):  # a ratio reaches further up, as it does on the log scale
            return lower.clip(min=-100), (100 + estimate) * np.exp(above / (100 + estimate)) - 100

    def sides(self, level: float) -> Floats:
        """1 where the interval lies above the target, -1 where it lies below, and 0 elsewhere."""
        lower, upper = self.limits(level)
        aim = np.nan if self.aim is None else self.aim
        return np.asarray(1.0 * (lower > aim) - (upper < aim))

    def average(self, scenarios: Flags, method: int, level: float) -> list[float]:
        """The estimate, SE and limits of a weighted average. A gap in it leaves it undefined."""
        cells = self.estimate[scenarios, method]
        if scenarios.sum() == 1:
            return [
                x[scenarios, method].item() for x in (self.estimate, self.se, *self.limits(level))
            ]
        if not np.isfinite(cells).all():
            return [float(cells.sum()), np.nan, np.nan, np.nan]
        runs = self.raw.runs.select([method])
        values = np.where(scenarios[runs.scenario, None], self.values[:, [method]], np.nan)
        runs = runs.with_values(values)
        outcomes = self.measure.is_rate and self.measure.statistic.per_replicate
        outcome: Outcome = Proportion() if outcomes else Continuous("t", "t")
        series = ReplicateSeries.of(runs, step=1.0 if outcomes else 0.0)
        interval = Estimate.of_series(series, runs, outcome).procedure(FIXED)(level)
        lower, upper = interval.lower, interval.upper
        if self._skewed and interval.se > 0:
            cell, weights = (scenarios, method), runs.scenarios.weights
            shape = shape_of_sum(
                weights * self.se[cell], self.count[cell], *(x[cell] for x in self.shape)
            )
            unbiased = np.array(interval.estimate - weights @ self.bias[cell])
            wide = self._skewed_limits(unbiased, np.array(interval.se), skewed_arms(*shape, level))
            lower, upper = min(lower, float(wide[0])), max(upper, float(wide[1]))
        return [interval.estimate, interval.se, lower, upper]
