"""One value per replicate, reduced by scenario, with the dependence that its design implies."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from bayesbench.base.arrays import Floats, Ints, difference
from bayesbench.classical import variances
from bayesbench.classical.residuals import Residuals, Standardised
from bayesbench.classical.variances import SamplingVariance
from bayesbench.data.moments import Moments, Sums
from bayesbench.data.runs import Rows, Runs
from bayesbench.estimation.seeds import SeedSharing

# A rate's variance rests on about this many events before seeds can show their correlation.
_FEW_EVENTS = 3
# Gives each row's value, and the size of the scores behind it.
Form = Callable[[Rows], tuple[Floats, Floats]]


class _Values(NamedTuple):
    value: Floats
    magnitude: Floats
    scenario: Ints
    seed: Ints


@dataclass(frozen=True, eq=False)
class ReplicateSeries:
    """Paired differences, win credits or one method's scores.

    Attributes
    ----------
    residuals
        Of the scenarios that vary; absent if only summaries were given.
    events
        Whether the values are wins or 0/1 scores, whose rare events say little about their
        own variance.
    magnitude
        The size of the scores behind the values, which sets their rounding error.
    """

    moments: Moments
    residuals: Residuals | None = None
    seeds: SeedSharing = field(default_factory=SeedSharing)
    events: bool = False
    magnitude: float = 0.0

    @classmethod
    def of(
        cls, runs: Runs, shared: bool | None, form: Form | None = None, events: bool = False
    ) -> "ReplicateSeries":
        """Reduce one value for each row, skipping NaN: the first column, or ``form``'s.

        With ``shared=None``, the data decide whether scenarios share seeds.
        """
        size = len(runs.scenarios)

        def present(rows: Rows) -> _Values:
            values, magnitude = (
                form(rows) if form else (rows.values[:, 0], np.abs(rows.values[:, 0]))
            )
            every = _Values(values, magnitude, rows.scenario, rows.seed)
            gaps = np.isnan(values)
            return _Values._make(x[~gaps] for x in every) if gaps.any() else every

        values = runs.chunks.then(present)
        sums = values.merged(lambda x: Sums.of(x.value, x.magnitude, x.scenario, size))
        moments, magnitude = sums.moments(), float((sums.magnitude / sums.count).max())
        mean, sd, varies = moments.mean, np.sqrt(moments.variance), moments.variance > 0

        def standardised(x: _Values) -> Standardised:
            x = x if varies.all() else _Values._make(part[varies[x.scenario]] for part in x)
            return Standardised((x.value - mean[x.scenario]) / sd[x.scenario], x.scenario, x.seed)

        residuals = Residuals(values.then(standardised), moments.count * varies)
        count = variances.effective_count(moments.count, runs.design.test_share)
        seeds = SeedSharing.of(shared, residuals)
        return cls(replace(moments, count=count), residuals, seeds, events, magnitude)

    def pooled(self) -> "ReplicateSeries":
        """Give scenarios with one replicate the pooled variance of the others."""
        return replace(self, moments=self.moments.pooled())

    def widened(self, variance: Floats) -> "ReplicateSeries":
        """Add variance that the values themselves do not show."""
        moments = replace(self.moments, variance=self.moments.variance + variance)
        return replace(self, moments=moments)

    def variance(self, weights: Floats) -> SamplingVariance:
        """Estimate the sampling variance of the weighted average, and its degrees of freedom."""
        moments = self.moments
        independent = variances.weighted_variance(weights, moments.error, moments.df)
        if self.seeds.shared:
            return self._clustered(independent)
        if moments.borrowed.any():
            terms = weights**2 * moments.error
            df = variances.borrowed_df(terms, moments.df, moments.borrowed, moments.variance)
            return replace(independent, df=df)
        return independent

    def _clustered(self, independent: SamplingVariance) -> SamplingVariance:
        """The same with seeds as the independent units."""
        assert self.residuals
        moments, weights = self.moments, independent.weights
        terms = weights**2 * moments.error
        value, df = self.residuals.clustered(np.where(moments.borrowed, 0, np.sqrt(terms)))
        value = self.seeds.variance(value + float(terms[moments.borrowed].sum()), independent.value)
        if self.events:
            gaps = difference(moments.mean, np.asarray(weights @ moments.mean))
            spread = float(weights @ (moments.variance + gaps**2))
            if not value or spread**2 < _FEW_EVENTS * value:
                # Too few events to measure their correlation: count each seed as one trial.
                seeds = float(moments.count[weights > 0].max())
                inflation = max(self.nominal_trials(weights) / seeds, 1.0)
                value, df = max(value, spread / seeds), max(seeds - 1, 1)
                return SamplingVariance(weights, value, df, True, inflation)
        inflation = value / independent.value if independent.value else 1.0
        return SamplingVariance(weights, value, df, True, inflation)

    def covariance(self) -> float:
        """The mean covariance between two scenarios' Monte Carlo errors."""
        if not self.seeds.shared:
            return 0.0
        count = len(self.moments)
        total = self.variance(np.full(count, 1 / count)).value * count**2
        return max(total - float(self.moments.error.sum()), 0.0) / (count * (count - 1))

    def nominal_trials(self, weights: Floats) -> float:
        """The number of independent replicates that the weighted design is worth."""
        return variances.nominal_trials(weights, self.moments.count)

    def effective_trials(self, weights: Floats, one_trial_variance: float) -> float:
        """The sample size for a score interval of the weighted average."""
        return variances.effective_trials(
            self.variance(weights), self.moments.count, one_trial_variance
        )


def sharing_variances(series: Sequence[ReplicateSeries]) -> list[ReplicateSeries]:
    """Lend a method that ran once the other methods' variance there, or else its own elsewhere."""
    df = np.sum([x.moments.df for x in series], axis=0)
    squares = np.sum([x.moments.df * x.moments.variance for x in series], axis=0)
    lent = squares / np.maximum(df, 1)
    return [replace(x, moments=x.moments.borrowing(lent, df).pooled()) for x in series]
