"""One value per replicate, reduced by scenario, with the dependence that its design implies."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from bayesbench.base.arrays import ROUNDING, Floats, Ints, difference
from bayesbench.base.caching import cached_property
from bayesbench.classical import variances
from bayesbench.classical.dependence import eased_df, group_errors
from bayesbench.classical.interval import satterthwaite
from bayesbench.classical.residuals import Residuals, Standardised
from bayesbench.classical.variances import SamplingVariance
from bayesbench.data.chunks import InMemory
from bayesbench.data.levels import Levels
from bayesbench.data.moments import Moments, Sums
from bayesbench.data.runs import Rows, Runs
from bayesbench.estimation.dependence import Seeds, dependence_of, groups_of

# A rate's variance rests on about this many events before seeds can show their correlation.
_FEW_EVENTS = 3
# A score's last digit is only as fine as its offset allows; this is that, in units of ROUNDING.
_GRAIN = float(np.finfo(float).eps) / 2 / ROUNDING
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
    step
        The size of one event, if the values are wins or 0/1 scores; otherwise 0. Rare events say
        little about their own variance.
    magnitude
        The size of the scores behind the values, which sets their rounding error.
    worth
        By scenario, the independent trials that one replicate counts as. It is below 1 if they
        are ``grouped``, and above if each is an average of 0/1 outcomes.
    """

    moments: Moments
    residuals: Residuals | None = None
    seeds: Seeds = Seeds.SEPARATE
    step: float = 0.0
    magnitude: float = 0.0
    grouped: bool = False
    worth: Floats | float = 1.0

    @classmethod
    def of(cls, runs: Runs, form: Form | None = None, step: float = 0.0) -> "ReplicateSeries":
        """Reduce one value for each row, skipping NaN: the first column, or ``form``'s."""
        size = len(runs.scenarios)
        dependence = dependence_of(runs.table, size)

        def present(rows: Rows) -> _Values:
            values, magnitude = (
                form(rows) if form else (rows.values[:, 0], np.abs(rows.values[:, 0]))
            )
            every = _Values(values, magnitude, rows.scenario, rows.seed)
            gaps = np.isnan(values)
            return _Values._make(x[~gaps] for x in every) if gaps.any() else every

        values = runs.chunks.then(present)
        sums = values.merged(lambda x: Sums.of(x.value, x.magnitude, x.scenario, size))
        sums = replace(sums, magnitude=sums.magnitude + sums.count * np.abs(runs.removed) * _GRAIN)
        moments, magnitude = sums.moments(), float((sums.magnitude / sums.count).max())
        # A method that ran on only some replicates has fewer degrees of freedom than rows.
        most_df = np.maximum(runs.singles.counts.min(axis=1) - 1, 1) if runs.singles else np.inf
        moments = replace(moments, df=np.minimum(moments.df, most_df))
        if dependence.columns:
            (by_group, residuals), *crossed = (
                _by_group(
                    present(runs.rows._replace(seed=groups_of(runs.table, x)[runs.replicate])),
                    moments,
                )
                for x in dependence.columns
            )
            for other, _ in crossed:
                by_group = _two_way(by_group, other, moments)
            worth = by_group.count / moments.count
            return cls(by_group, residuals, dependence.seeds, step, magnitude, True, worth)
        mean, sd, varies = moments.mean, np.sqrt(moments.variance), moments.variance > 0

        def standardised(x: _Values) -> Standardised:
            x = x if varies.all() else _Values._make(part[varies[x.scenario]] for part in x)
            return Standardised((x.value - mean[x.scenario]) / sd[x.scenario], x.scenario, x.seed)

        residuals = Residuals(values.then(standardised), moments.count * varies)
        count = variances.effective_count(moments.count, runs.design.test_share)
        seeds = dependence.seeds.of_series(residuals)
        return cls(replace(moments, count=count), residuals, seeds, step, magnitude)

    def as_trials(self, square: Floats, levels: Levels) -> "ReplicateSeries":
        """Count an average of 0/1 outcomes as the number of single ones that are as precise.

        ``square`` is a single outcome's mean square, by scenario. One more replicate that is all
        or nothing keeps scores with no spread from counting as more than one trial each.
        """
        if not levels.averaged:
            return self
        mean, variance, count = self.moments.mean, self.moments.variance, self.moments.count
        single, seen = float(count @ (square - mean**2)), float(count @ variance)
        if not self.moments.df.any():
            single, seen = (
                float(square.sum() - mean.sum() * mean.mean()),
                float(len(mean) * mean.var()),
            )
        gain = np.clip((single + levels.step**2) / (seen + levels.step**2), 1, levels.parts)
        moments = replace(self.moments, variance=variance * gain, count=count * gain)
        return replace(self, moments=moments, worth=self.worth * gain)

    def pooled(self) -> "ReplicateSeries":
        """Give scenarios with one replicate the pooled variance of the others."""
        return replace(self, moments=self.moments.pooled())

    def widened(self, variance: Floats) -> "ReplicateSeries":
        """Add variance that the values themselves do not show."""
        moments = replace(self.moments, variance=self.moments.variance + variance)
        return replace(self, moments=moments)

    def variance(self, weights: Floats) -> SamplingVariance:
        """Estimate the sampling variance of the weighted average, and its degrees of freedom."""
        known, key = self._latest_variances, weights.tobytes()
        if (found := known.get(key)) is None:
            if len(known) > 2:  # a search over weights must not fill the memory
                known.clear()
            found = known[key] = self._variance(weights)
        return found

    @cached_property
    def _latest_variances(self) -> dict[bytes, SamplingVariance]:
        return {}

    def _variance(self, weights: Floats) -> SamplingVariance:
        moments = self.moments
        independent = variances.weighted_variance(weights, moments.error, moments.df)
        if self.seeds.allowed_for and (moments.df * ~moments.borrowed).any():
            return self._clustered(independent)
        independent = replace(independent, clustered=self.grouped)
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
        value += float(terms[moments.borrowed].sum())
        if self.seeds is not Seeds.DECLARED:  # a mere suspicion must not narrow anything
            value = max(value, independent.value)
        inflation = value / independent.value if independent.value else 1.0
        if not self.seeds.evident:
            df = min(float(eased_df(df, inflation)), independent.df) if value else independent.df
        elif self.step:
            gaps = difference(moments.mean, np.asarray(weights @ moments.mean))
            spread = float(weights @ (moments.variance + gaps**2))
            if not value or (spread / self.step) ** 2 < _FEW_EVENTS * value:
                # Too few events to measure their correlation: count each seed as one trial.
                seeds = float(moments.count[weights > 0].max())
                inflation = max(self.nominal_trials(weights) / seeds, 1.0)
                value, df = max(value, spread / seeds), max(seeds - 1, 1)
                return SamplingVariance(weights, value, df, True, inflation)
        return SamplingVariance(weights, value, df, True, inflation)

    def covariance(self) -> float:
        """The mean covariance between two scenarios' Monte Carlo errors."""
        if not self.seeds.allowed_for:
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


def _by_group(values: _Values, moments: Moments) -> tuple[Moments, Residuals]:
    """Take the groups of replicates, which ``seed`` numbers, as the independent units."""
    size = int(values.seed.max()) + 1
    unit, pairs = pd.factorize(values.scenario * size + values.seed, sort=True)
    scenario, seed = np.divmod(pairs, size)
    varies = moments.variance > 0
    totals = np.bincount(unit, values.value - moments.mean[values.scenario]) * varies[scenario]
    errors = group_errors(totals, np.bincount(unit).astype(float), scenario, moments.variance)
    count = errors.groups.copy()
    np.divide(moments.variance, errors.error, out=count, where=varies & (errors.df > 0))

    groups, squares = np.bincount(scenario), np.bincount(scenario, totals**2)
    seen = (groups > 1) & (squares > 0)
    kept = seen[scenario]
    z = totals[kept] / np.sqrt(squares / np.maximum(groups - 1, 1))[scenario[kept]]
    residuals = Residuals(
        InMemory(Standardised(z, scenario[kept], seed[kept])), 1.0 * groups * seen
    )
    return replace(moments, count=count, df=errors.df), residuals


def _two_way(first: Moments, second: Moments, rows: Moments) -> Moments:
    """Crossed groupings add their errors, less the rows' own (Cameron, Gelbach and Miller 2011)."""
    shares = np.array([1 / first.count, np.maximum(1 / second.count - 1 / rows.count, 0)])
    df = satterthwaite(shares, np.maximum([first.df, second.df], 1))
    return replace(first, count=1 / shares.sum(axis=0), df=np.where(first.df > 0, df, 0.0))


def sharing_variances(series: Sequence[ReplicateSeries]) -> list[ReplicateSeries]:
    """Lend a method that ran once the other methods' variance there, or else its own elsewhere."""
    df = np.sum([x.moments.df for x in series], axis=0)
    squares = np.sum([x.moments.df * x.moments.variance for x in series], axis=0)
    lent = squares / np.maximum(df, 1)
    return [replace(x, moments=x.moments.borrowing(lent, df).pooled()) for x in series]
