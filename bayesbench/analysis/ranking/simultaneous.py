"""Simultaneous claims about many methods, classical and posterior."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from bayesbench.analysis.ranking.means import MethodMeans
from bayesbench.base import checks
from bayesbench.base.arrays import Flags, Floats, Ints
from bayesbench.base.caching import cached_property
from bayesbench.base.options import Adjustment
from bayesbench.classical.interval import Interval, t_limits
from bayesbench.classical.simultaneous import MaxT, each_level, hybrid_winner
from bayesbench.estimation.tables import Row
from bayesbench.models import joint

# Enough to place a 95% level within half a point.
SIMULATIONS = 10_000
# Set by simulation, so that family-wise coverage holds from 7 degrees of freedom up.
_TRUSTED_DF = 18


@dataclass(frozen=True, eq=False)
class SimultaneousInference:
    """The joint posterior is a multivariate t around the unbiased estimates.

    The classical claims use the same correlations, but each pair's own interval.
    """

    means: MethodMeans
    seed: int

    @cached_property
    def centre(self) -> Floats:
        """The posterior's centre."""
        return self.means.values - self.means.bias

    @cached_property
    def spread(self) -> Floats:
        """The posterior scale of every contrast."""
        return joint.distances(self.means.loadings)

    @cached_property
    def _distinct(self) -> tuple[Floats, Ints]:
        return np.unique(self.means.loadings, axis=0, return_inverse=True)

    def _errors(self, size: int, rng: np.random.Generator) -> Floats:
        """Normal errors of the means. One product per distinct row keeps identical methods tied."""
        distinct, position = self._distinct
        return np.asarray(
            (rng.standard_normal((size, distinct.shape[1])) @ distinct.T)[:, position.ravel()]
        )

    def draws(self, size: int) -> Floats:
        """Draw the means, in mirrored pairs so that the medians are the estimates."""
        rng, df = np.random.default_rng([self.seed, 0]), self.means.df
        errors = self._errors((size + 1) // 2, rng)
        if np.isfinite(df):
            errors *= np.sqrt(df / rng.chisquare(df, (len(errors), 1)))
        both = np.stack([errors, -errors], axis=1).reshape(-1, errors.shape[1])
        return np.asarray(self.centre + both[:size])

    @cached_property
    def _simulated(self) -> MaxT:
        return MaxT(self._errors(SIMULATIONS, np.random.default_rng([self.seed, 1])), self.spread)

    @cached_property
    def _leads(self) -> Floats:
        return self._simulated.largest_leads()

    def _joint_level(self, approach: str, largest: Floats, level: float, tests: float) -> float:
        """The level at which single intervals hold together, given the simulated largest z.

        Correlations estimated on few degrees of freedom look stronger than they are, so the
        level then moves toward Bonferroni's. Over many looks, only Bonferroni's is known to hold.
        """
        bonferroni, caution = (1 - level) / tests, -np.expm1(-_TRUSTED_DF / self.means.df)
        if approach == "classical" and self.means.looks.anytime:
            return 1 - bonferroni
        simulated = np.clip(2 * special.ndtr(-np.quantile(largest, level)), bonferroni, 1 - level)
        return float(1 - simulated ** (1 - caution) * bonferroni**caution)

    def pair_level(
        self, approach: str, adjust: Adjustment, level: float, against: int | None = None
    ) -> float:
        """The level of each interval, for all pairs or for those with one method."""
        checks.share("level", level)
        size = len(self.centre)
        tests = len(self.means.pairs) if against is None else size - 1
        if adjust != "max_t":
            return each_level(adjust, level, tests)
        if against is None:
            return self._joint_level(approach, self._leads.max(axis=1), level, tests)
        involved = np.arange(size) == against
        leads = self._simulated.largest_leads(involved | involved[:, None])
        return self._joint_level(approach, leads.max(axis=1), level, tests)

    def limits(self, approach: str, pair_level: float) -> Row:
        """Matrices of the estimate and limits of row less column, and the classical SE."""
        means = self.means
        estimate: Floats
        if approach == "posterior":
            centre = means.relative - means.bias
            estimate = centre[:, None] - centre
            lower, upper = t_limits(estimate, self.spread, means.df, pair_level)
            return {"estimate": estimate, "lower": lower, "upper": upper}
        intervals = [pair.procedure(pair_level) for pair in means.pairwise]
        estimate = means.square([x.estimate for x in intervals], antisymmetric=True)
        below = means.square([x.estimate - x.lower for x in intervals])
        above = means.square([x.upper - x.estimate for x in intervals])
        arm = np.triu(below) + np.tril(above)
        se = means.square([x.se for x in intervals])
        return {"estimate": estimate, "se": se, "lower": estimate - arm, "upper": estimate + arm.T}

    @property
    def sd_factor(self) -> float:
        """A t's SD over its scale. With df of 2 or less it has none, and the scale is shown."""
        df = self.means.df
        return float(np.sqrt(1 + 2 / (df - 2))) if df > 2 else 1.0

    def clearly_better(self, approach: str, pair_level: float) -> Flags:
        """Where the row beats the column, even with any diverged runs of the column tamed."""
        apart = self._apart(approach, pair_level)
        if diverged := self.means.diverged:
            only_column = ~diverged.methods[:, None] & diverged.methods
            apart |= only_column & self.tamed._apart(approach, pair_level)
        return apart

    def _apart(self, approach: str, pair_level: float) -> Flags:
        limits, values = self.limits(approach, pair_level), self.means.relative
        apart = limits["lower"] > 0 if self.means.sign > 0 else limits["upper"] < 0
        return np.asarray(apart & (values[:, None] != values))

    @cached_property
    def tamed(self) -> "SimultaneousInference":
        """The same with stand-ins for any diverged runs."""
        return SimultaneousInference(self.means.tamed, self.seed) if self.means.diverged else self

    def best_set(self, approach: str, level: float) -> Flags:
        """The methods that may be best. It holds every one of them, however many are tied.

        Hsu's one-sided bound protects a single best method. Here the bound protects all that
        remain, and is lowered as methods drop out.
        """
        size = len(self.centre)
        remaining = np.ones(size, dtype=bool)
        while remaining.sum() > 1:
            largest = self._leads[:, remaining].max(axis=1)
            tests = remaining.sum() * (size - 1) / 2
            pair_level = self._joint_level(approach, largest, level, tests)
            beaten = self.clearly_better(approach, pair_level).any(axis=0)
            if not (beaten & remaining).any():
                break
            remaining &= ~beaten
        return remaining

    def corrected_winner(self, level: float) -> Interval:
        """The winner's gain, corrected for selection."""
        means, errors = self.means, self._simulated.errors
        if means.looks.anytime:  # limits that hold for every method hold for any that is chosen
            own = means.own[0](each_level("bonferroni", level, len(means.methods)))
            lower, upper = sorted([means.sign * own.lower, means.sign * own.upper])
            return Interval(means.sign * own.estimate, own.se, lower, upper, level, own.name)
        se = np.linalg.norm(means.loadings, axis=1)
        largest = np.abs(errors / np.where(se > 0, se, 1)).max(axis=1)
        return hybrid_winner(
            means.sign * means.values, means.loadings @ means.loadings.T, means.df, largest, level
        )
