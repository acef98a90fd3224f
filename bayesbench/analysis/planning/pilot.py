"""What a pilot predicts about the interval that a fresh study would get."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Protocol

import numpy as np
from numpy.random import Generator
from scipy import special

from bayesbench.base.arrays import Floats
from bayesbench.base.caching import cached_property
from bayesbench.classical.interval import critical, satterthwaite
from bayesbench.classical.variances import effective_count, nominal_trials
from bayesbench.estimation.estimate import Estimate
from bayesbench.estimation.outcome import PairedProportions, WinCredit
from bayesbench.estimation.series import ReplicateSeries
from bayesbench.models.counts import PairedCounts

DRAWS = 4000
_NODES = 200


@dataclass(frozen=True, eq=False)
class Layout:
    """A study to run. ``replicates`` has an entry for each of the pilot's scenarios."""

    replicates: Floats
    scenarios: int
    shared_seeds: bool

    def at_least(self, other: "Layout") -> "Layout":
        """The smallest layout that holds this one and the ``other``."""
        replicates = np.maximum(self.replicates, other.replicates)
        return Layout(replicates, max(self.scenarios, other.scenarios), self.shared_seeds)


@dataclass(frozen=True, eq=False)
class Forecast:
    """A future study: the pilot's plug-in half-width, and draws of its half-width and true SE.

    If it keeps the pilot, its estimate has a share ``kept`` of the pilot's, which was ``seen``.
    """

    typical: float
    half_width: Floats
    se: Floats
    kept: float = 0.0
    seen: float = 0.0

    def centre(self, effect: Floats | float) -> Floats | float:
        """The expected estimate, given the true ``effect``."""
        return self.kept * self.seen + (1 - self.kept) * effect


class Pilot(Protocol):
    """Forecasts take the pilot's estimates as exact unless ``uncertain``."""

    def forecast(self, layout: Layout, level: float, uncertain: bool) -> Forecast:
        """Predict the interval that ``layout`` would give."""


class Noise:
    """Random numbers that every design reuses, so that a larger design never looks worse."""

    def __init__(self, rng: Generator) -> None:
        self.nodes = rng.permuted(np.tile(np.arange(DRAWS) % _NODES, (3, 1)), axis=1)
        self.normal = rng.standard_normal((2, DRAWS))

    def mean_square(self, df: float, source: int) -> Floats:
        """Draws of a chi-squared variable over its degrees of freedom."""
        return np.asarray(mean_squares(df)[self.nodes[source]])


@lru_cache(maxsize=256)
def mean_squares(df: float) -> Floats:
    """Evenly spaced quantiles of a chi-squared variable over its degrees of freedom."""
    if df > 1e9:
        return np.ones(_NODES)
    return np.asarray(special.chdtri(df, (np.arange(_NODES) + 0.5) / _NODES) / df)


@dataclass(frozen=True, eq=False)
class MeansPilot:
    """A pilot for t intervals. With ``population``, for the scenario t."""

    series: tuple[ReplicateSeries, ...]
    weights: Floats
    test_share: float | None
    noise: Noise
    population: bool = False

    @cached_property
    def variance(self) -> Floats:
        """Of one replicate's contrast, by scenario."""
        return np.asarray(np.sum([one.moments.variance / one.worth for one in self.series], axis=0))

    @cached_property
    def df(self) -> Floats:
        """Behind each variance."""
        moments = [one.moments for one in self.series]
        return np.maximum(satterthwaite([m.variance for m in moments], [m.df for m in moments]), 1)

    @cached_property
    def _df_per_replicate(self) -> Floats | float:
        """Groups of replicates are taken to keep their size."""
        first = self.series[0]
        return (first.moments.df + 1) * first.worth / first.moments.count if first.grouped else 1.0

    @cached_property
    def moderated(self) -> Floats:
        """The variances shrunk toward each other, with the same weighted total.

        Allocating by raw variances starves the scenarios that only looked steady in the pilot.
        """
        if len(self.variance) == 1 or not self.variance.any():
            return self.variance
        logs = np.log(np.maximum(self.variance, self.variance[self.variance > 0].min()))
        by_chance = special.polygamma(1, np.minimum(self.df * self.tail_factor, 1e9) / 2)
        real = max(logs.var(ddof=1) - by_chance.mean(), by_chance.mean() / len(logs))
        shrunk = np.exp(logs.mean() + (logs - logs.mean()) * real / (real + by_chance))
        return np.asarray(shrunk * ((self.weights**2 @ self.variance) / (self.weights**2 @ shrunk)))

    @cached_property
    def tail_factor(self) -> float:
        """Heavy tails make a variance as uncertain as if its df were this many times as large."""
        residuals = [one.residuals for one in self.series if one.residuals]
        # Small samples understate kurtosis: by about a third at 50 replicates of a skewed loss.
        kurtosis = [
            x.shape().clear_kurtosis * (1 + 25 / float(x.count.max(initial=1))) for x in residuals
        ]
        return 2 / (2 + max([0.0, *kurtosis]))

    @cached_property
    def inflation(self) -> float:
        """What shared seeds did to the variance of the pilot's average."""
        variances = [one.variance(self.weights) for one in self.series]
        independent = sum(x.value / x.inflation for x in variances if x.value)
        return sum(x.value for x in variances) / independent if independent else 1.0

    @cached_property
    def _spread(self) -> tuple[float, float]:
        """The variance of the scenario means, and the part that is their own Monte Carlo error."""
        first, *other = (one.moments for one in self.series)
        means = first.mean - sum(x.mean for x in other)
        own = sum(one.moments.error.mean() - one.covariance() for one in self.series)
        return float(means.var(ddof=1)), float(own)

    def tau_squared(self, uncertain: bool) -> Floats:
        """Draws of the spread beyond Monte Carlo error, from the pivot behind the scenario t."""
        total, own = self._spread
        pivot = self.noise.mean_square(len(self.weights) - 1, 2) if uncertain else np.ones(1)
        return np.maximum(total / pivot - own, 0)

    def forecast(self, layout: Layout, level: float, uncertain: bool) -> Forecast:
        """Predict the interval that ``layout`` would give."""
        variance = self.moderated if uncertain and np.ptp(layout.replicates) else self.variance
        count = effective_count(layout.replicates, self.test_share)
        terms = self.weights**2 * variance / count
        own_df = (layout.replicates - 1) * len(self.series) * self._df_per_replicate
        error = float(terms.sum())
        df = float(satterthwaite(terms, np.maximum(own_df, 1)))
        pilot_df = float(satterthwaite(terms, self.df))
        if layout.shared_seeds:
            error *= self.inflation
            df = float(own_df.max())
            pilot_df = min(one.variance(self.weights).df for one in self.series)
        true_over_pilot = (
            1 / self.noise.mean_square(pilot_df * self.tail_factor, 0) if uncertain else 1.0
        )
        true, spread_df = np.full(DRAWS, error) * true_over_pilot, df * self.tail_factor
        if self.population:
            # The scenario t: of the error, only the part common to all scenarios escapes 1 / S.
            size, independent = len(self.weights), float(terms.sum())
            common = max(error - independent, 0) * size / (size - 1)
            within = (independent * size - common) / layout.scenarios + common
            tau_squared = self.tau_squared(uncertain)
            true = np.full(DRAWS, within) * true_over_pilot + tau_squared / layout.scenarios
            error = within + float(self.tau_squared(False)[0]) / layout.scenarios
            df = spread_df = layout.scenarios - 1
        elif not layout.shared_seeds:
            df = _reported_df(df, terms, np.maximum(layout.replicates - 1, 1))
        t = float(critical(level, df))
        return Forecast(
            t * error**0.5, t * np.sqrt(true * self.noise.mean_square(spread_df, 1)), np.sqrt(true)
        )


def _reported_df(df: float, terms: Floats, term_df: Floats) -> float:
    """The Satterthwaite df that a study will get from its own variances, given the true ``df``.

    Chance makes estimated variances unequal, which at two replicates halves the df. This is the
    expected numerator over the expected denominator. It is a little low on average, which makes
    up for the studies whose df is much lower.
    """
    if not terms.any():
        return df
    parts = (terms / terms.max()) ** 2 / term_df
    return float((df + 2) * parts.sum() / (parts @ (1 + 2 / term_df)))


@dataclass(frozen=True, eq=False)
class CountsPilot:
    """A pilot for Tango's and Wilson's intervals, on outcomes of -1, 0 and 1 times ``unit``.

    ``stratified`` is the average's true variance over that of a simple random sample, and
    ``credited`` the same ratio as the interval assumes it; both with independent seeds.
    """

    shares: Floats
    share_draws: Floats
    weights: Floats
    unit: float
    stratified: float
    credited: float
    inflation: float
    test_share: float | None
    worth: Floats | float
    noise: Noise

    def forecast(self, layout: Layout, level: float, uncertain: bool) -> Forecast:
        """Predict the interval that ``layout`` would give."""
        n = nominal_trials(
            self.weights, effective_count(layout.replicates, self.test_share) * self.worth
        )
        true_ratio = self.stratified * (self.inflation if layout.shared_seeds else 1)
        trials = n / (max(true_ratio, self.credited) if layout.shared_seeds else self.credited)
        up, down = self.share_draws if uncertain else np.tile(self.shares[:, None], DRAWS)
        se = np.sqrt(_variance(up, down) * true_ratio / n)
        discordant = np.minimum(up + down, 1)
        seen = discordant + np.sqrt(discordant * (1 - discordant) / n) * self.noise.normal[0]
        # The future's net share, given its discordant share.
        direction = (up - down) / np.maximum(discordant, 1e-300)
        seen = seen.clip(0, 1)
        net = (
            seen * direction
            + np.sqrt(seen * (1 - np.minimum(direction**2, 1)) / n) * self.noise.normal[1]
        )
        z_squared = float(critical(level)) ** 2 / trials

        def half_width(variance: Floats) -> Floats:
            return np.asarray(
                self.unit * np.sqrt(z_squared * variance + z_squared**2) / (1 + z_squared)
            )

        typical = float(half_width(_variance(*self.shares)))
        return Forecast(typical, half_width(np.maximum(seen - net**2, 0)), self.unit * se)


def _variance(up: Floats, down: Floats) -> Floats:
    return np.maximum(up + down - (up - down) ** 2, 0)


def counts_pilot(
    estimate: Estimate, counts: PairedCounts, test_share: float | None, rng: Generator
) -> CountsPilot:
    """The pilot of a difference of 0/1 scores, or of a win rate, whose steps are half as large."""
    outcome, weights, (series,) = estimate.outcome, estimate.weights, estimate.series
    counts = outcome.pairs if isinstance(outcome, PairedProportions) else counts
    unit, (up, down) = float(np.ptp(outcome.bounds)) / 2, counts.shares(weights)
    nominal, variance = series.nominal_trials(weights), series.variance(weights)
    simple = unit**2 * float(_variance(np.array(up), np.array(down))) / nominal
    known = simple and variance.value and len(weights) > 1
    stratified = variance.value / variance.inflation / simple if known else 1.0
    effective = nominal / (stratified * variance.inflation or 1)
    # Jeffreys' half an event each way; ties get none, since continuous scores cannot tie.
    prior = np.array([0.5, 0.5, 1e-9])
    draws = rng.dirichlet(effective * np.array([up, down, max(1 - up - down, 0)]) + prior, DRAWS)
    # Only the interval by credits takes its width from the stratified SE.
    credited = stratified if outcome == WinCredit(fractional=True) else 1.0
    return CountsPilot(
        np.array([up, down]),
        draws.T[:2],
        weights,
        unit,
        stratified,
        credited,
        variance.inflation,
        test_share,
        series.worth,
        Noise(rng),
    )
