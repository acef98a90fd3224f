"""One value per replicate, reduced by scenario, with the dependence that its design implies."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from bayesbench.classical.interval import critical, satterthwaite
from bayesbench.classical.means import effective_count
from bayesbench.classical.residuals import Residuals, Standardised
from bayesbench.data.arrays import Floats, Ints, difference
from bayesbench.data.moments import Moments, Sums
from bayesbench.data.runs import Rows, Runs
from bayesbench.models.targets import Target

SEED_TEST_SIZE = 0.05
_FEW_EVENTS = 3
# Gives each row's value, and the size of the scores behind it.
Form = Callable[[Rows], tuple[Floats, Floats]]


class _Values(NamedTuple):
    value: Floats
    magnitude: Floats
    scenario: Ints
    seed: Ints


@dataclass(frozen=True, eq=False)
class Stream:
    """Paired differences, win credits or one method's scores.

    ``residuals`` covers the scenarios that vary, and is absent if only summaries were given.
    ``seed_p`` is the p-value of the test for shared seeds, if one was run. ``outcomes`` marks
    wins and 0/1 scores, whose rare events say little about their own variance.
    ``magnitude`` is the size of the scores behind the values, which sets their rounding error.
    """

    moments: Moments
    residuals: Residuals | None = None
    shared: bool = False
    seed_p: float | None = None
    outcomes: bool = False
    magnitude: float = 0.0

    @classmethod
    def of(
        cls, runs: Runs, shared: bool | None, form: Form | None = None, outcomes: bool = False
    ) -> "Stream":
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
            x = x if varies.all() else _Values._make(field[varies[x.scenario]] for field in x)
            return Standardised((x.value - mean[x.scenario]) / sd[x.scenario], x.scenario, x.seed)

        residuals = Residuals(values.then(standardised), moments.count * varies)
        moments = replace(moments, count=effective_count(moments.count, runs.design.test_share))
        seed_p = residuals.seed_effect_p() if shared is None and varies.sum() > 1 else None
        shared = bool(shared) and size > 1 if seed_p is None else seed_p < SEED_TEST_SIZE
        return cls(moments, residuals, shared, seed_p, outcomes, magnitude)

    def pooled(self) -> "Stream":
        """Give scenarios with one replicate the pooled variance of the others."""
        moments = self.moments.pooled()
        return self if moments is self.moments else replace(self, moments=moments)

    def widened(self, variance: Floats | float) -> "Stream":
        """Add variance that the values themselves do not show."""
        if isinstance(variance, float) and not variance:
            return self
        return replace(
            self, moments=replace(self.moments, variance=self.moments.variance + variance)
        )

    def target(self, weights: Floats) -> Target:
        """Estimate the sampling variance of the weighted average, and its degrees of freedom."""
        moments = self.moments
        terms = weights**2 * moments.error
        independent = float(terms.sum())
        if not (self.shared and self.residuals):
            return Target(weights, independent, self._df(terms))
        variance, df = self.residuals.clustered(np.sqrt(terms) * ~moments.borrowed)
        variance += float(terms[moments.borrowed].sum())
        if self.seed_p is not None:  # a test that only suspects sharing must not narrow anything
            variance = max(variance, independent)
        if self.outcomes:
            gaps = difference(moments.mean, np.asarray(weights @ moments.mean))
            spread = float(weights @ (moments.variance + gaps**2))
            if not variance or spread**2 < _FEW_EVENTS * variance:
                # Too few events to measure their correlation: count each seed as one trial.
                seeds = float(moments.count[weights > 0].max())
                inflation = max(self.nominal_trials(weights) / seeds, 1.0)
                return Target(
                    weights, max(variance, spread / seeds), max(seeds - 1, 1), True, inflation
                )
        return Target(weights, variance, df, True, variance / independent if independent else 1.0)

    def _df(self, terms: Floats) -> float:
        """Satterthwaite's. Scenarios that borrow the same estimate count as a single term."""
        moments, borrowed = self.moments, self.moments.borrowed
        if not borrowed.any():
            return max(float(satterthwaite(terms, moments.df)), 1.0)
        _, first, source = np.unique(
            moments.variance[borrowed], return_index=True, return_inverse=True
        )
        parts = np.append(terms[~borrowed], np.bincount(source, terms[borrowed]))
        df = np.append(moments.df[~borrowed], moments.df[borrowed][first])
        return max(
            min(float(satterthwaite(parts, df)), float(moments.df[~borrowed].sum()) or np.inf), 1.0
        )

    def covariance(self) -> float:
        """The mean covariance between two scenarios' Monte Carlo errors."""
        if not self.shared:
            return 0.0
        count = len(self.moments)
        total = self.target(np.full(count, 1 / count)).variance * count**2
        return max(total - float(self.moments.error.sum()), 0.0) / (count * (count - 1))

    def nominal_trials(self, weights: Floats) -> float:
        """The number of independent replicates that the weighted design is worth."""
        return float(1 / (weights**2 / self.moments.count).sum())

    def effective_trials(self, weights: Floats, one_trial_variance: float) -> float:
        """The sample size for a score interval: the one the SE implies, at most the nominal one.

        A variance with few degrees of freedom reduces it, as a t would widen the interval.
        """
        nominal, target = self.nominal_trials(weights), self.target(weights)
        if len(weights) == 1 or not target.variance > 0:
            return nominal / target.inflation
        penalty = float(critical(0.95, max(nominal - 1, target.df)) / critical(0.95, target.df))
        return min(nominal, (one_trial_variance / target.variance + 1) * penalty**2)
