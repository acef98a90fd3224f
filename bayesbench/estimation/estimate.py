"""A weighted mean over scenarios: a method's own, a contrast, or a frequency of wins."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from bayesbench.base.arrays import ROUNDING, Flags, Floats, difference
from bayesbench.base.caching import cached_property
from bayesbench.classical.interval import Procedure, satterthwaite
from bayesbench.classical.variances import SamplingVariance
from bayesbench.data.levels import Levels
from bayesbench.data.moments import Moments
from bayesbench.data.runs import Runs
from bayesbench.data.scenarios import Scenarios
from bayesbench.estimation.dependence import Seeds
from bayesbench.estimation.estimand import Estimand
from bayesbench.estimation.outcome import Continuous, Outcome, Proportion, WinCredit
from bayesbench.estimation.scale import DIFFERENCE, Scale
from bayesbench.estimation.series import ReplicateSeries, sharing_variances


@dataclass(frozen=True, eq=False)
class Estimate:
    """One series of replicates, or the difference of two unpaired ones, on a working scale.

    Every classical interval for an average comes from `procedure`. ``bias`` is the small-sample
    bias of each scenario's mean, which only a nonlinear scale has. ``origin`` was taken off the
    scores before they became a series.
    """

    series: tuple[ReplicateSeries, ...]
    scenarios: Scenarios
    outcome: Outcome
    scale: Scale
    bias: Floats
    origin: Floats | float = field(default=0.0, kw_only=True)

    @classmethod
    def of_series(cls, series: ReplicateSeries, runs: Runs, outcome: Outcome) -> "Estimate":
        """The plain mean of one series of ``runs``."""
        unbiased = np.zeros(len(runs.scenarios))
        return cls((series.pooled(),), runs.scenarios, outcome, DIFFERENCE, unbiased)

    @classmethod
    def of_wins(cls, credits: Runs, fractional: bool) -> "Estimate":
        """A frequency of wins, from one credit per data set."""
        series = ReplicateSeries.of(credits, step=1.0)
        return cls.of_series(series, credits, WinCredit(fractional=fractional))

    @property
    def weights(self) -> Floats:
        """The target weights."""
        return self.scenarios.weights

    @cached_property
    def moments(self) -> Moments:
        """By scenario; Welch's, for two series."""
        if len(self.series) == 1:
            return replace(self.series[0].moments, mean=self.series[0].moments.mean + self.origin)
        a, b = (x.moments for x in self.series)
        count = 2 / (1 / a.count + 1 / b.count)
        df = satterthwaite([a.error, b.error], [a.df, b.df])
        df = np.where(a.borrowed | b.borrowed, np.minimum(a.df, b.df), df)
        variance = (a.error + b.error) * count
        return Moments(difference(a.mean, b.mean), variance, count, df, a.borrowed & b.borrowed)

    @property
    def replicated(self) -> bool:
        """Whether Monte Carlo error can be estimated at all."""
        return bool(self.moments.df.any())

    @property
    def seeds(self) -> Seeds:
        """Whether the scenarios' errors are treated as correlated."""
        return self.series[0].seeds

    @cached_property
    def covariance(self) -> float:
        """The mean covariance between two scenarios' Monte Carlo errors."""
        return sum(x.covariance() for x in self.series)

    @cached_property
    def homogeneous(self) -> bool:
        """Whether all scenario means are equal, up to rounding."""
        mean = self.moments.mean
        size = np.sqrt(self.moments.variance.max()) + self.scale.rounding
        size += max(x.magnitude + np.abs(x.moments.mean).max() for x in self.series)
        return bool(np.ptp(mean) <= ROUNDING * size)

    @property
    def constant(self) -> bool:
        """Whether every replicate gives the same value, leaving nothing to estimate."""
        return not (self.outcome.binary or self.moments.variance.any()) and self.homogeneous

    @property
    def flat_scenarios(self) -> Flags:
        """Scenarios whose replicates all give the same value."""
        return np.asarray((self.moments.variance == 0) & (self.moments.df > 0))

    def require_use_for_weights(self) -> None:
        """Refuse weights that no row would use."""
        if not (self.replicated or self.scenarios.equally_weighted):
            raise ValueError(
                "With one score per scenario, only the population can be estimated, and it weighs "
                "scenarios equally. Leave weights= out, or name the replicates with replicate=."
            )

    def variances(self, weights: Floats) -> tuple[SamplingVariance, ...]:
        """Of each series' weighted average."""
        return tuple(x.variance(weights) for x in self.series)

    def se(self, weights: Floats) -> float:
        """The Monte Carlo standard error of the weighted average."""
        return float(np.sqrt(sum(x.value for x in self.variances(weights))))

    def average(self, weights: Floats) -> Procedure:
        """The interval for any weighted average of exactly these scenarios."""
        estimate, bias = float(weights @ self.moments.mean), float(weights @ self.bias)
        return self.outcome.average(self.series, weights, estimate, bias)

    def procedure(self, estimand: Estimand) -> Procedure:
        """The classical interval for an estimand, on the working scale."""
        weights = estimand.weights(self.scenarios)
        # A scenario t could have no width in these two cases, yet the average still has error.
        no_spread = self.homogeneous or (self.outcome.binary and not self.replicated)
        if estimand.across_scenarios is None or no_spread:
            return self.average(weights)
        common = [(x.covariance(), x.variance(weights).df) for x in self.series if x.covariance()]
        t = estimand.across_scenarios(self.moments.mean, common)
        across = replace(t, bias=float(self.bias.mean()), bounds=self.outcome.bounds)
        if not (self.seeds.allowed_for and self.replicated):
            return across
        # Few seeds may hide the error that scenarios share, which `average` allows for.
        both: list[Procedure] = [across, self.average(weights)]
        return max(both, key=lambda x: x(0.95).upper - x(0.95).lower)

    def by_scenario(self, level: float) -> tuple[dict[str, Floats], str]:
        """Each scenario's own estimate, SE and limits, and the name of the interval."""
        moments = self.moments
        lower, upper, name = self.outcome.by_scenario(self.series, moments, level)
        return {"estimate": moments.mean, "se": moments.se, "lower": lower, "upper": upper}, name


def own_series(runs: Runs, scale: Scale, levels: Sequence[Levels | None]) -> list[ReplicateSeries]:
    """Each method's own scores on the working scale; as 0/1 outcomes, if it has ``levels``."""
    series, linearised = [], scale.linearised(runs)
    for j, two in enumerate(levels):
        if two:
            outcomes = runs.select([j]).less(np.full(len(runs.scenarios), two.low))
            own = ReplicateSeries.of(outcomes, step=two.step)
            own = own.as_trials(own.moments.mean * two.step, two)
        else:
            own = ReplicateSeries.of(linearised.select([j]))
        series.append(own.widened(scale.hidden_variance(runs, [j])))
    return sharing_variances(series)


def own_means(runs: Runs, scale: Scale) -> list[Estimate]:
    """Each method's own mean."""
    levels = runs.own_levels() if scale.linear else [None] * len(runs.methods)
    continuous, origin = Continuous.of(runs.design, "t"), scale.origin(runs)
    return [
        Estimate(
            (own,),
            runs.scenarios,
            Proportion(two) if two else continuous,
            scale,
            bias,
            origin=origin,
        )
        for own, two, bias in zip(
            own_series(runs, scale, levels), levels, scale.bias(runs).T, strict=True
        )
    ]
