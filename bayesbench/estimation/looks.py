"""How often a study is looked at while it grows, and what that asks of its classical limits."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from bayesbench.base import checks
from bayesbench.base.arrays import Floats
from bayesbench.base.checks import NotApplicableError
from bayesbench.classical.interval import Interval, Procedure, critical
from bayesbench.classical.sequential import anytime_level, equal_replicates, skew_shift
from bayesbench.classical.variances import nominal_trials
from bayesbench.data.design import Design
from bayesbench.estimation.estimand import Estimand
from bayesbench.estimation.estimate import Estimate
from bayesbench.estimation.outcome import Continuous

# Set by simulation: with fewer replicates in all, skewed scores miss too often at the first look.
FIRST_LOOK = 30


@dataclass(frozen=True)
class Looks:
    """One look, at a study whose size was fixed in advance."""

    anytime: ClassVar[bool] = False

    def procedure(self, estimate: Estimate, estimand: Estimand) -> Procedure:
        """The classical interval for an estimand, on the working scale."""
        if estimand.generalises:
            return estimate.procedure(estimand)
        return self.average(estimate, estimate.weights)

    def average(self, estimate: Estimate, weights: Floats) -> Procedure:
        """The interval for any weighted average of exactly these scenarios."""
        return estimate.average(weights)

    def require_support(self, estimate: Estimate, estimand: Estimand, design: Design) -> None:
        """Refuse a study whose leading row these looks cannot protect."""


@dataclass(frozen=True)
class AnyTime(Looks):
    """Any number of looks, with replicates added in between for any reason."""

    anytime = True

    def average(self, estimate: Estimate, weights: Floats) -> Procedure:
        moments = estimate.moments
        variances = moments.variance + estimate.outcome.least_variance(moments.count)
        replicates = equal_replicates(weights, variances, moments.count)
        return _AtEveryLook(estimate.average(weights), replicates, _skew(estimate, weights))

    def require_support(self, estimate: Estimate, estimand: Estimand, design: Design) -> None:
        if estimand.generalises or not estimate.replicated:
            raise NotApplicableError(
                "anytime=True is for adding replicates to these scenarios, so it needs replicates "
                "and target='fixed' (or, in a comparison, 'win_rate')."
            )
        if design.aim:
            raise NotApplicableError(
                "anytime=True does not cover verdicts on the distance from a target. Compare a "
                "measure that is better when higher or lower, such as mse."
            )
        if design.test_share:
            raise NotApplicableError(
                "anytime=True needs independent replicates. More splits of the same data, as "
                "test_share= declares, bring ever less that is new. Leave one of the two out."
            )
        trials = min(nominal_trials(estimate.weights, x.moments.count) for x in estimate.series)
        if round(trials) < FIRST_LOOK:
            groups = ", in new groups" if estimate.series[0].grouped else ""
            raise NotApplicableError(
                f"anytime=True needs {FIRST_LOOK} replicates over all scenarios before the first "
                f"look, and these are worth {trials:.0f}. Run more first{groups}."
            )


ONCE, ANYTIME = Looks(), AnyTime()


def looks_for(anytime: bool) -> Looks:
    """Read the argument ``anytime=``."""
    checks.one_of("anytime", anytime, [True, False])
    return ANYTIME if anytime else ONCE


@dataclass(frozen=True, eq=False)
class _AtEveryLook:
    """An ordinary procedure at a stricter level, moved for the estimate's ``skew``."""

    ordinary: Procedure
    replicates: float
    skew: float

    def __call__(self, level: float) -> Interval:
        interval = self.ordinary(anytime_level(level, self.replicates))
        strict, usual = (float(critical(x, interval.df)) for x in (interval.level, level))
        shift = interval.se * skew_shift(self.skew, strict, usual)
        lower, upper, name = interval.lower + shift, interval.upper + shift, interval.name
        return replace(interval, lower=lower, upper=upper, level=level, name=f"anytime {name}")


def _skew(estimate: Estimate, weights: Floats) -> float:
    """Of the average, from the replicates' pooled skewness. Score intervals have their own."""
    variance = third = 0.0
    unit = estimate.se(weights) or 1.0  # cubes of the scores' own units could overflow
    for series, sign in zip(estimate.series, (1, -1), strict=False):
        if series.residuals is None or not isinstance(estimate.outcome, Continuous):
            return 0.0
        se, count = weights * np.sqrt(series.moments.error) / unit, series.moments.count
        if series.seeds.evident:  # the scenarios may then add up to one scenario's shape
            se, count = se.sum(keepdims=True), count.max(keepdims=True)
        variance += float(se @ se)
        third += sign * series.residuals.shape().skew * float((se**3 / np.sqrt(count)).sum())
    return third / variance**1.5 if third else 0.0
