"""Kinds of outcome. Each owns its limits, its least variance, and which interval it gets.

A new interval is a formula in `bayesbench.classical` and a type here.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import ClassVar

import numpy as np

from bayesbench.base.arrays import Floats
from bayesbench.classical import means, proportions
from bayesbench.classical.interval import UNBOUNDED, Bounds, Interval, Procedure, t_limits
from bayesbench.data.design import Design
from bayesbench.data.moments import Moments
from bayesbench.estimation.series import ReplicateSeries
from bayesbench.models.counts import Binomial, Counts, PairedCounts, SeparateCounts

Series = Sequence[ReplicateSeries]
# Each scenario's lower and upper limit, and the name of the interval.
ScenarioLimits = tuple[Floats, Floats, str]


class Outcome:
    """What kind of number each replicate gives.

    Attributes
    ----------
    bounds
        The least and the most that its mean can be.
    binary
        Whether the scores behind it are 0/1, so that one of them still has a known variance.
    """

    bounds: ClassVar[Bounds] = UNBOUNDED
    binary: ClassVar[bool] = False

    def average(self, series: Series, weights: Floats, estimate: float, bias: float) -> Procedure:
        """The interval for the weighted average over exactly these scenarios."""
        raise NotImplementedError

    def by_scenario(self, series: Series, moments: Moments, level: float) -> ScenarioLimits:
        """Each scenario's own interval."""
        raise NotImplementedError

    def least_variance(self, count: Floats) -> Floats:
        """What to add to the variance of ``count`` replicates, wherever 0 would mislead.

        Rare events leave many variances of 0/1 scores at 0. Half an event keeps them honest.
        """
        return 0.5 / (count + 1) if self.binary else np.zeros(len(count))

    def counts(self, series: Series) -> Counts | None:
        """The outcomes of a contrast of 0/1 scores, for the model of counts."""
        return None


@dataclass(frozen=True)
class Continuous(Outcome):
    """Any score: t intervals, under these names for one scenario and for several."""

    one: str
    several: str

    @classmethod
    def of(cls, design: Design, name: str) -> "Continuous":
        """``name`` is that of one scenario's t, unless the splits overlap."""
        return cls("corrected t", "corrected t") if design.test_share else cls(name, "weighted t")

    def average(self, series: Series, weights: Floats, estimate: float, bias: float) -> Procedure:
        t = means.mean_t(
            estimate,
            [x.variance(weights) for x in series],
            self.several if len(weights) > 1 else self.one,
            independent=not any(x.moments.borrowed.all() for x in series),
        )
        name = "normal" if np.isinf(t.df) else t.name
        by_seed = any(x.seeds.shared for x in series)
        return replace(t, name=f"{name}, by seed" if by_seed else name, bias=bias)

    def by_scenario(self, series: Series, moments: Moments, level: float) -> ScenarioLimits:
        lower, upper = t_limits(moments.mean, moments.se, np.maximum(moments.df, 1), level)
        return lower, upper, "normal" if np.isinf(moments.df).all() else self.one


@dataclass(frozen=True)
class Proportion(Outcome):
    """One method's 0/1 scores: Wilson's interval."""

    bounds = (0.0, 1.0)
    binary = True

    def average(self, series: Series, weights: Floats, estimate: float, bias: float) -> Procedure:
        return _wilson(series[0], weights)

    def by_scenario(self, series: Series, moments: Moments, level: float) -> ScenarioLimits:
        return *proportions.wilson_limits(moments.mean, moments.count, level), "Wilson"


@dataclass(frozen=True)
class WinCredit(Proportion):
    """Credits for winning: Wilson's interval, at the credits' own SE if they are not binomial."""

    fractional: bool

    def average(self, series: Series, weights: Floats, estimate: float, bias: float) -> Procedure:
        (credits,), share = series, float(np.clip(estimate, 0, 1))
        trials = credits.nominal_trials(weights)
        if self.fractional or credits.seeds.shared:
            variance = credits.variance(weights)
            se = variance.value**0.5
            return partial(proportions.credit_wilson, share, se, trials / variance.inflation)
        return partial(proportions.wilson, share * trials, trials)


@dataclass(frozen=True)
class PairedProportions(Outcome):
    """Differences of 0/1 scores on the same data sets: Tango's interval."""

    bounds = (-1.0, 1.0)
    binary = True

    pairs: PairedCounts

    def average(self, series: Series, weights: Floats, estimate: float, bias: float) -> Procedure:
        (differences,), (up, down) = series, self.pairs.shares(weights)
        if not differences.moments.df.any():  # the scenarios are the pairs, so the plain SE applies
            return partial(proportions.tango, up * len(weights), down * len(weights), len(weights))
        pairs = differences.effective_trials(weights, up + down - estimate**2)
        se = float(np.sqrt(differences.variance(weights).value))
        return partial(_tango, up * pairs, down * pairs, pairs, se)

    def by_scenario(self, series: Series, moments: Moments, level: float) -> ScenarioLimits:
        tango = cache(partial(proportions.tango, level=level))  # the same counts recur
        intervals = map(tango, self.pairs.higher, self.pairs.lower, self.pairs.pairs)
        lower, upper = np.array([(x.lower, x.upper) for x in intervals]).T
        return lower, upper, "Tango"

    def counts(self, series: Series) -> Counts:
        return self.pairs


@dataclass(frozen=True)
class UnpairedProportions(Outcome):
    """The difference of two methods' rates on unrelated data sets: Newcombe's interval."""

    bounds = (-1.0, 1.0)
    binary = True

    def average(self, series: Series, weights: Floats, estimate: float, bias: float) -> Procedure:
        return partial(_newcombe, _wilson(series[0], weights), _wilson(series[1], weights))

    def by_scenario(self, series: Series, moments: Moments, level: float) -> ScenarioLimits:
        a, b = (
            (x.moments.mean, *proportions.wilson_limits(x.moments.mean, x.moments.count, level))
            for x in series
        )
        return *proportions.newcombe_limits(a, b), "Newcombe"

    def counts(self, series: Series) -> Counts:
        a, b = (Binomial(x.moments.mean * x.moments.count, x.moments.count) for x in series)
        return SeparateCounts(a, b)


def least_relative_variance(count: Floats, first_rate: Floats, second_rate: Floats) -> Floats:
    """The least variance for a ratio of 0/1 scores: two more events in the whole study.

    Unanimous scores have no spread, yet their ratio must keep an honest width.
    """
    return np.where(count > 1, 2 / (len(count) * (count + 2) * first_rate * second_rate), 0)


def _wilson(series: ReplicateSeries, weights: Floats) -> Procedure:
    share = float(np.clip(weights @ series.moments.mean, 0, 1))
    trials = series.effective_trials(weights, share * (1 - share))
    return partial(proportions.wilson, share * trials, trials)


def _tango(higher: float, lower: float, pairs: float, se: float, level: float) -> Interval:
    return replace(proportions.tango(higher, lower, pairs, level), se=se)


def _newcombe(a: Procedure, b: Procedure, level: float) -> Interval:
    return proportions.newcombe(a(level), b(level))
