"""A weighted mean over scenarios: a method's own, a contrast, or a frequency of wins."""

from dataclasses import dataclass, replace

import numpy as np

from bayesbench.base.arrays import ROUNDING, Flags, Floats, difference
from bayesbench.base.caching import cached_property
from bayesbench.classical.interval import Procedure, satterthwaite
from bayesbench.classical.variances import SamplingVariance
from bayesbench.data.moments import Moments
from bayesbench.data.runs import Runs
from bayesbench.data.scenarios import Scenarios
from bayesbench.estimation.estimand import Estimand
from bayesbench.estimation.outcome import Continuous, Outcome, Proportion, WinCredit
from bayesbench.estimation.scale import DIFFERENCE, Scale
from bayesbench.estimation.seeds import SeedSharing
from bayesbench.estimation.series import ReplicateSeries, sharing_variances


@dataclass(frozen=True, eq=False)
class Estimate:
    """One series of replicates, or the difference of two unpaired ones, on a working scale.

    Every classical interval for an average comes from `procedure`. ``bias`` is the small-sample
    bias of each scenario's mean, which only a nonlinear scale has.
    """

    series: tuple[ReplicateSeries, ...]
    scenarios: Scenarios
    outcome: Outcome
    scale: Scale
    bias: Floats

    @classmethod
    def of_series(cls, series: ReplicateSeries, runs: Runs, outcome: Outcome) -> "Estimate":
        """The plain mean of one series of ``runs``."""
        unbiased = np.zeros(len(runs.scenarios))
        return cls((series.pooled(),), runs.scenarios, outcome, DIFFERENCE, unbiased)

    @classmethod
    def of_wins(cls, credits: Runs, shared: bool | None, fractional: bool) -> "Estimate":
        """A frequency of wins, from one credit per data set."""
        series = ReplicateSeries.of(credits, shared, events=True)
        return cls.of_series(series, credits, WinCredit(fractional))

    @property
    def weights(self) -> Floats:
        """The target weights."""
        return self.scenarios.weights

    @cached_property
    def moments(self) -> Moments:
        """By scenario; Welch's, for two series."""
        if len(self.series) == 1:
            return self.series[0].moments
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
    def seeds(self) -> SeedSharing:
        """Whether the scenarios' errors are treated as correlated."""
        return SeedSharing.in_any(x.seeds for x in self.series)

    @cached_property
    def covariance(self) -> float:
        """The mean covariance between two scenarios' Monte Carlo errors."""
        return sum(x.covariance() for x in self.series)

    @cached_property
    def homogeneous(self) -> bool:
        """Whether all scenario means are equal, up to rounding."""
        mean = self.moments.mean
        size = np.abs(mean).max() + np.sqrt(self.moments.variance.max()) + self.scale.rounding
        size += max(x.magnitude for x in self.series)
        return bool(np.ptp(mean) <= ROUNDING * size)

    @property
    def constant(self) -> bool:
        """Whether every replicate gives the same value, leaving nothing to estimate."""
        return not (self.outcome.binary or self.moments.variance.any()) and self.homogeneous

    @property
    def flat_scenarios(self) -> Flags:
        """Scenarios whose replicates all give the same value."""
        return np.asarray((self.moments.variance == 0) & (self.moments.df > 0))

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
        common = [(x.covariance(), x.variance(weights).df) for x in self.series if x.seeds.shared]
        t = estimand.across_scenarios(self.moments.mean, common)
        return replace(t, bias=float(self.bias.mean()), bounds=self.outcome.bounds)

    def by_scenario(self, level: float) -> tuple[dict[str, Floats], str]:
        """Each scenario's own estimate, SE and limits, and the name of the interval."""
        moments = self.moments
        lower, upper, name = self.outcome.by_scenario(self.series, moments, level)
        return {"estimate": moments.mean, "se": moments.se, "lower": lower, "upper": upper}, name


def own_means(runs: Runs, scale: Scale) -> list[Estimate]:
    """Each method's own mean."""
    linearised, binary = scale.linearised(runs), scale.has_outcomes(runs)
    series = [
        ReplicateSeries.of(linearised.select([j]), runs.design.shared_seeds, events=binary).widened(
            scale.hidden_variance(runs, [j])
        )
        for j in range(len(runs.methods))
    ]
    outcome = Proportion() if binary else Continuous.of(runs.design, "t")
    return [
        Estimate((own,), runs.scenarios, outcome, scale, bias)
        for own, bias in zip(sharing_variances(series), scale.bias(runs).T, strict=True)
    ]
