"""One value per replicate, reduced by scenario, with the dependence that its design implies."""

from dataclasses import dataclass, replace

import numpy as np

from bayesbench.classical.interval import critical, satterthwaite
from bayesbench.classical.means import effective_count
from bayesbench.classical.residuals import Residuals
from bayesbench.data.arrays import Floats
from bayesbench.data.moments import Moments, reduce
from bayesbench.data.runs import Runs
from bayesbench.models.targets import Target

SEED_TEST_SIZE = 0.05


@dataclass(frozen=True, eq=False)
class Stream:
    """Paired differences, win credits or one method's scores.

    ``residuals`` covers the scenarios that vary, and is absent if only summaries were given.
    ``seed_p`` is the p-value of the test for shared seeds, if one was run.
    """

    moments: Moments
    residuals: Residuals | None = None
    shared: bool = False
    seed_p: float | None = None

    @classmethod
    def of(
        cls, values: Floats, runs: Runs, shared: bool | None, magnitude: Floats | None = None
    ) -> "Stream":
        """Reduce one value for each row of ``runs``, skipping NaN.

        With ``shared=None``, the data decide whether scenarios share seeds.
        """
        scenario, replicate = runs.scenario, runs.replicate
        magnitude = np.abs(values) if magnitude is None else magnitude
        if not (present := ~np.isnan(values)).all():
            values, magnitude = values[present], magnitude[present]
            scenario, replicate = scenario[present], replicate[present]
        moments = reduce(values, scenario, magnitude)
        varies = moments.variance > 0
        if not varies.all():
            rows = varies[scenario]
            values, scenario, replicate = values[rows], scenario[rows], replicate[rows]
        standardised = (values - moments.mean[scenario]) / np.sqrt(moments.variance)[scenario]
        residuals = Residuals(standardised, scenario, replicate)
        moments = replace(moments, count=effective_count(moments.count, runs.design.test_share))
        if varies.sum() < 2:
            return cls(moments, residuals)
        if shared is None:
            seed_p = residuals.seed_effect_p()
            return cls(moments, residuals, seed_p < SEED_TEST_SIZE, seed_p)
        return cls(moments, residuals, shared)

    def pooled(self) -> "Stream":
        """Give scenarios with one replicate the pooled variance of the others."""
        return replace(self, moments=self.moments.pooled())

    def widened(self, variance: Floats | float) -> "Stream":
        """Add variance that the values themselves do not show."""
        return replace(
            self, moments=replace(self.moments, variance=self.moments.variance + variance)
        )

    def target(self, weights: Floats) -> Target:
        """Estimate the sampling variance of the weighted average, and its degrees of freedom."""
        moments = self.moments
        terms, df = weights**2 * moments.error, moments.df
        independent = float(terms.sum())
        if moments.borrowed.any():
            # Borrowed variances repeat one estimate, so they count as a single term.
            own, borrowed = ~moments.borrowed, moments.borrowed
            parts = np.append(terms[own], terms[borrowed].sum())
            df = np.append(df[own], df[borrowed].max())
            independent_df = min(float(satterthwaite(parts, df)), df[:-1].sum() or np.inf)
        else:
            independent_df = float(satterthwaite(terms, df))
        if not (self.shared and self.residuals and independent):
            return Target(weights, independent, max(independent_df, 1.0))
        variance, seeds_df = self.residuals.clustered(np.sqrt(terms) * ~moments.borrowed)
        variance += float(terms[moments.borrowed].sum())
        return Target(weights, variance, seeds_df, shared=True, inflation=variance / independent)

    def covariance(self) -> float:
        """The mean covariance between two scenarios' Monte Carlo errors."""
        if not self.shared:
            return 0.0
        count = len(self.moments)
        total = self.target(np.ones(count)).variance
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
            return nominal
        penalty = float(critical(0.95, max(nominal - 1, target.df)) / critical(0.95, target.df))
        return min(nominal, (one_trial_variance / target.variance + 1) * penalty**2)
