"""Simultaneous claims about a field of methods, classical and posterior."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from bayesbench.analysis.ranking.field import Field
from bayesbench.analysis.tables import Row
from bayesbench.classical.interval import Interval, critical
from bayesbench.classical.simultaneous import MaxT, hybrid_winner
from bayesbench.data import checks
from bayesbench.data.arrays import Flags, Floats
from bayesbench.models import joint

SIMULATIONS = 10_000
ADJUSTMENTS = ["max_t", "bonferroni", "none"]


@dataclass(frozen=True, eq=False)
class Claims:
    """The joint posterior is a multivariate t around the unbiased estimates.

    The classical claims use the same correlations, but each pair's own interval.
    """

    field: Field
    seed: int

    @cached_property
    def centre(self) -> Floats:
        """The posterior's centre."""
        return self.field.means - self.field.bias

    @cached_property
    def scale(self) -> Floats:
        """The posterior scale of every contrast."""
        return joint.distances(self.field.loadings)

    def noise(self, size: int, stream: int) -> tuple[Floats, Floats]:
        """Normal errors of the means, and the factors that make them Student's."""
        rng, df = np.random.default_rng([self.seed, stream]), self.field.df
        stretch = np.sqrt(df / rng.chisquare(df, size)) if np.isfinite(df) else np.ones(size)
        distinct, position = np.unique(self.field.loadings, axis=0, return_inverse=True)
        # One product for each distinct row keeps identical methods exactly tied.
        errors = (rng.standard_normal((size, distinct.shape[1])) @ distinct.T)[:, position.ravel()]
        return errors, stretch[:, None]

    def draws(self, size: int) -> Floats:
        """Draw the means, in mirrored pairs so that the medians are the estimates."""
        errors, stretch = self.noise((size + 1) // 2, stream=0)
        both = np.stack([errors * stretch, -errors * stretch], axis=1)
        return np.asarray(self.centre + both.reshape(-1, errors.shape[1])[:size])

    @cached_property
    def _simulated(self) -> tuple[MaxT, Floats]:
        errors, stretch = self.noise(SIMULATIONS, stream=1)
        return MaxT(errors, self.scale), stretch[:, 0]

    @cached_property
    def _leads(self) -> Floats:
        return self._simulated[0].largest_leads()

    def _pair_level(
        self, largest: Floats, approach: str, level: float, least: float, tests: float
    ) -> float:
        """The level at which single intervals hold together, given the simulated largest z.

        Simulation noise is kept within the exact bounds: one test's level, and Bonferroni's.
        """
        df = self.field.df if approach == "posterior" else np.inf
        bound = np.quantile(largest * (self._simulated[1] if approach == "posterior" else 1), level)
        return float(np.clip(1 - 2 * special.stdtr(df, -bound), least, 1 - (1 - level) / tests))

    def pair_level(self, approach: str, adjust: str, level: float, against: int | None) -> float:
        """The level of each interval, for all pairs or for those with one method."""
        checks.one_of("adjust", adjust, ADJUSTMENTS)
        size = len(self.centre)
        tests = len(self.field.pairs) if against is None else size - 1
        if adjust != "max_t":
            return level if adjust == "none" else 1 - (1 - checks.share("level", level)) / tests
        leads = self._leads
        if against is not None:
            involved = np.arange(size) == against
            leads = self._simulated[0].largest_leads(involved | involved[:, None])
        return self._pair_level(
            leads.max(axis=1), approach, checks.share("level", level), level, tests
        )

    def limits(self, approach: str, pair_level: float) -> Row:
        """Matrices of the estimate, SE and limits of row less column."""
        field = self.field
        if approach == "posterior":
            estimate, half = (
                self.centre[:, None] - self.centre,
                critical(pair_level, field.df) * self.scale,
            )
            return {
                "estimate": estimate,
                "se": self.scale * self.sd_factor,
                "lower": estimate - half,
                "upper": estimate + half,
            }
        intervals = [pair.recipe(pair_level) for pair in field.pairwise]
        estimate = field.square([x.estimate for x in intervals], antisymmetric=True)
        below = field.square([x.estimate - x.lower for x in intervals])
        above = field.square([x.upper - x.estimate for x in intervals])
        arm = np.triu(below) + np.tril(above)
        se = field.square([x.se for x in intervals])
        return {"estimate": estimate, "se": se, "lower": estimate - arm, "upper": estimate + arm.T}

    @property
    def sd_factor(self) -> float:
        """A t's SD over its scale. With df of 2 or less it has none, and the scale is shown."""
        df = self.field.df
        return float(np.sqrt(1 + 2 / (df - 2))) if df > 2 else 1.0

    def clearly_better(self, approach: str, pair_level: float) -> Flags:
        """Where the row's interval shows that it beats the column."""
        limits, means = self.limits(approach, pair_level), self.field.means
        apart = limits["lower"] > 0 if self.field.sign > 0 else limits["upper"] < 0
        return np.asarray(apart & (means[:, None] != means))

    def best_set(self, approach: str, level: float) -> Flags:
        """The methods that may be best. It holds every one of them, however many are tied.

        Hsu's one-sided bound protects a single best method. Here the bound protects all that
        remain, and is lowered as methods drop out.
        """
        size = len(self.centre)
        remaining = np.ones(size, dtype=bool)
        while remaining.sum() > 1:
            largest, tests = self._leads[:, remaining].max(axis=1), remaining.sum() * (size - 1) / 2
            pair_level = self._pair_level(largest, approach, level, level, tests)
            beaten = self.clearly_better(approach, pair_level).any(axis=0)
            if not (beaten & remaining).any():
                break
            remaining &= ~beaten
        return remaining

    def corrected_winner(self, level: float) -> Interval:
        """The winner's gain, corrected for selection."""
        field, errors = self.field, self._simulated[0].errors
        se = np.linalg.norm(field.loadings, axis=1)
        largest = np.abs(errors / np.where(se > 0, se, 1)).max(axis=1)
        df = min(field.df, field.own[0](level).df)
        return hybrid_winner(
            field.sign * field.means, field.loadings @ field.loadings.T, df, largest, level
        )
