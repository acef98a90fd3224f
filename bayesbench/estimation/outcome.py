"""Kinds of outcome. Each owns its limits, its least variance, and which interval it gets.

A new interval is a formula in `bayesbench.classical` and a type here.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial

import numpy as np

from bayesbench.base.arrays import Floats
from bayesbench.classical import means, proportions
from bayesbench.classical.interval import UNBOUNDED, Bounds, Interval, Procedure, t_limits
from bayesbench.data.design import Design
from bayesbench.data.levels import ZERO_ONE, Levels
from bayesbench.data.moments import Moments
from bayesbench.estimation.series import ReplicateSeries
from bayesbench.models.counts import Binomial, Counts, PairedCounts, RateCounts, SeparateCounts

Series = Sequence[ReplicateSeries]
# Each scenario's lower and upper limit, and the name of the interval.
ScenarioLimits = tuple[Floats, Floats, str]


class Outcome:
    """What kind of number each replicate gives.

    Attributes
    ----------
    levels
        The two values of the scores behind it, if they are 0/1 outcomes on some scale.
    """

    levels: Levels | None = None

    @property
    def binary(self) -> bool:
        """Whether the scores are 0/1 outcomes, so that one of them still has a known variance."""
        return self.levels is not None

    @property
    def bounds(self) -> Bounds:
        """The least and the most that its mean can be; here, as a difference."""
        return (-self.levels.step, self.levels.step) if self.levels else UNBOUNDED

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
        return 0.5 * self.levels.step**2 / (count + 1) if self.levels else np.zeros(len(count))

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
        unit = ", by seed" if series[0].seeds.allowed_for else ""
        return replace(t, name=name + (", by group" if series[0].grouped else unit), bias=bias)

    def by_scenario(self, series: Series, moments: Moments, level: float) -> ScenarioLimits:
        lower, upper = t_limits(moments.mean, moments.se, np.maximum(moments.df, 1), level)
        return lower, upper, "normal" if np.isinf(moments.df).all() else self.one


@dataclass(frozen=True)
class Proportion(Outcome):
    """One method's 0/1 scores, less the lower level: Wilson's interval."""

    levels: Levels = ZERO_ONE

    @property
    def bounds(self) -> Bounds:
        return self.levels.low, self.levels.high

    def average(self, series: Series, weights: Floats, estimate: float, bias: float) -> Procedure:
        wilson = _wilson(series[0], weights, self.levels)
        return partial(_rescaled, wilson, self.bounds, _own_se(series, weights))

    def by_scenario(self, series: Series, moments: Moments, level: float) -> ScenarioLimits:
        low, step = self.levels.low, self.levels.step
        lower, upper = proportions.wilson_limits((moments.mean - low) / step, moments.count, level)
        return low + step * lower, low + step * upper, "Wilson"


@dataclass(frozen=True)
class WinCredit(Proportion):
    """Credits for winning: Wilson's interval, at the credits' own SE if they are not binomial."""

    fractional: bool = field(kw_only=True)

    def average(self, series: Series, weights: Floats, estimate: float, bias: float) -> Procedure:
        (credits,), share = series, float(np.clip(estimate, 0, 1))
        trials, variance = credits.nominal_trials(weights), credits.variance(weights)
        if not (self.fractional or variance.clustered):
            return partial(proportions.wilson, share * trials, trials)
        se, binomial = variance.value**0.5, share * (1 - share)
        if se and binomial:
            implied = binomial / (se * variance.caution) ** 2
            trials = implied if self.fractional else min(implied, trials)
        else:
            trials /= variance.inflation
        return partial(proportions.credit_wilson, share, se, trials)


@dataclass(frozen=True)
class PairedProportions(Outcome):
    """Differences of 0/1 scores on the same data sets: Tango's interval."""

    pairs: PairedCounts
    levels: Levels = ZERO_ONE

    def average(self, series: Series, weights: Floats, estimate: float, bias: float) -> Procedure:
        (differences,), (up, down), step = series, self.pairs.shares(weights), self.levels.step
        if differences.moments.df.any():
            pairs = differences.effective_trials(weights, (up + down) * step**2 - estimate**2)
            se = float(np.sqrt(differences.variance(weights).value))
        else:  # the scenarios are the pairs, so the plain SE applies
            pairs, se = differences.nominal_trials(weights), None
        tango = partial(proportions.tango, up * pairs, down * pairs, pairs)
        return partial(_rescaled, tango, (0, step), se)

    def by_scenario(self, series: Series, moments: Moments, level: float) -> ScenarioLimits:
        tango = cache(partial(proportions.tango, level=level))  # the same counts recur
        intervals = map(tango, self.pairs.higher, self.pairs.lower, self.pairs.pairs)
        lower, upper = self.levels.step * np.array([(x.lower, x.upper) for x in intervals]).T
        return lower, upper, "Tango"

    def counts(self, series: Series) -> Counts:
        return self.pairs


@dataclass(frozen=True)
class UnpairedProportions(Outcome):
    """The difference of two methods' rates on unrelated data sets: Newcombe's interval."""

    levels: Levels = ZERO_ONE

    def average(self, series: Series, weights: Floats, estimate: float, bias: float) -> Procedure:
        a, b = (_wilson(x, weights, self.levels) for x in series)
        newcombe = partial(_newcombe, a, b)
        return partial(_rescaled, newcombe, (0, self.levels.step), _own_se(series, weights))

    def by_scenario(self, series: Series, moments: Moments, level: float) -> ScenarioLimits:
        rates = [(x.moments.mean / self.levels.step, x.moments.count) for x in series]
        a, b = ((rate, *proportions.wilson_limits(rate, count, level)) for rate, count in rates)
        lower, upper = self.levels.step * np.array(proportions.newcombe_limits(a, b))
        return lower, upper, "Newcombe"

    def counts(self, series: Series) -> Counts:
        moments, step = [x.moments for x in series], self.levels.step
        a, b = (Binomial(x.mean / step * x.count, x.count) for x in moments)
        return SeparateCounts(a, b, self.levels)


@dataclass(frozen=True)
class RateLessAim(Outcome):
    """One method's 0/1 scores less the rate that they aim at: Wilson's interval, shifted."""

    aim: float
    levels: Levels = ZERO_ONE

    @property
    def bounds(self) -> Bounds:
        return -self.aim, 1 - self.aim

    def _rate(self, series: Series) -> ReplicateSeries:
        moments = series[0].moments
        return replace(
            series[0], moments=replace(moments, mean=(moments.mean + self.aim).round(12))
        )

    def average(self, series: Series, weights: Floats, estimate: float, bias: float) -> Procedure:
        return Proportion(Levels(*self.bounds)).average(
            [self._rate(series)], weights, estimate, bias
        )

    def by_scenario(self, series: Series, moments: Moments, level: float) -> ScenarioLimits:
        lower, upper, name = Proportion().by_scenario(series, self._rate(series).moments, level)
        return lower - self.aim, upper - self.aim, name

    def counts(self, series: Series) -> Counts:
        moments = self._rate(series).moments
        return RateCounts(Binomial(moments.mean * moments.count, moments.count), self.aim)


def least_relative_variance(count: Floats, first_rate: Floats, second_rate: Floats) -> Floats:
    """The least variance for a ratio of 0/1 scores: two more events in the whole study.

    Unanimous scores have no spread, yet their ratio must keep an honest width.
    """
    return np.where(count > 1, 2 / (len(count) * (count + 2) * first_rate * second_rate), 0)


def _wilson(series: ReplicateSeries, weights: Floats, levels: Levels) -> Procedure:
    share = float(np.clip(weights @ series.moments.mean / levels.step, 0, 1))
    trials = series.effective_trials(weights, share * (1 - share) * levels.step**2)
    return partial(proportions.wilson, share * trials, trials)


def _own_se(series: Series, weights: Floats) -> float | None:
    """The replicates' own SE, wherever they are not simple trials."""
    variances = [x.variance(weights) for x in series]
    simple = all(np.all(x.worth == 1) for x in series) and not any(x.clustered for x in variances)
    return None if simple else float(np.sqrt(sum(x.value for x in variances))) or None


def _rescaled(procedure: Procedure, ends: Bounds, se: float | None, level: float) -> Interval:
    """Move an interval from 0 and 1 to these ``ends``, and give it any ``se`` that is known."""
    unit, (low, high) = procedure(level), ends
    moved = {x: low + (high - low) * getattr(unit, x) for x in ("estimate", "lower", "upper")}
    return replace(unit, **moved, se=(high - low) * unit.se if se is None else se)


def _newcombe(a: Procedure, b: Procedure, level: float) -> Interval:
    return proportions.newcombe(a(level), b(level))
