"""Standardised residuals: their shape, and their correlation when scenarios share seeds."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from bayesbench.data.arrays import Floats, Ints


@dataclass(frozen=True)
class Shape:
    """Skewness and excess kurtosis, with their SDs under normality."""

    skew: float = 0.0
    skew_sd: float = np.inf
    kurtosis: float = 0.0
    kurtosis_sd: float = np.inf

    @property
    def clear_kurtosis(self) -> float:
        """The excess kurtosis if it is beyond chance, and otherwise 0."""
        return self.kurtosis if self.kurtosis > 2.5 * self.kurtosis_sd else 0.0


@dataclass(frozen=True, eq=False)
class Residuals:
    """Each replicate's departure from its scenario's mean, in units of that scenario's SD."""

    value: Floats
    scenario: Ints
    replicate: Ints

    def shape(self) -> Shape:
        """Pool the scenarios that have four or more replicates."""
        count = np.bincount(self.scenario).astype(float)
        if not (usable := count >= 4).any():
            return Shape()
        n, total, square = count[usable], count[usable].sum(), self.value**2
        third, fourth = (
            np.bincount(self.scenario, square * x)[usable] for x in (self.value, square)
        )
        # The exact normal-theory means and variances of the sample skewness and kurtosis.
        skew_variance = 6 * (n - 2) / ((n + 1) * (n + 3))
        kurtosis_variance = 24 * n * (n - 2) * (n - 3) / ((n + 1) ** 2 * (n + 3) * (n + 5))
        return Shape(
            skew=float(third @ (n / (n - 1)) ** 1.5 / total),
            skew_sd=float(np.sqrt(n**2 @ skew_variance) / total),
            kurtosis=float((fourth @ (n / (n - 1)) ** 2 - 3 * n @ ((n - 1) / (n + 1))) / total),
            kurtosis_sd=float(np.sqrt(n**2 @ kurtosis_variance) / total),
        )

    def seed_effect_p(self) -> float:
        """The p-value of the F test for a replicate effect common to the scenarios.

        Standardised residuals keep a few noisy scenarios from deciding the test alone.
        """
        size = np.bincount(self.replicate)
        total = np.bincount(self.replicate, self.value)[size > 0]
        between_df = len(total) - 1
        within_df = len(self.value) - np.count_nonzero(np.bincount(self.scenario)) - between_df
        if between_df < 1 or within_df < 1:
            return 1.0
        between = float((total**2 / size[size > 0]).sum())
        within = max(float(self.value @ self.value) - between, 1e-12 * between)
        ratio = (between / between_df) / (within / within_df)
        return float(special.fdtrc(between_df, within_df, ratio))

    def contributions(self, scaled_se: Floats, seeds: int = 0) -> Floats:
        """Each seed's part in the error of a weighted average; their squares sum to its variance.

        ``scaled_se`` is each scenario's weight times its standard error.
        """
        df = np.maximum(np.bincount(self.scenario, minlength=len(scaled_se)) - 1, 1)
        loading = scaled_se / np.sqrt(df)
        return np.bincount(self.replicate, loading[self.scenario] * self.value, minlength=seeds)

    def clustered(self, scaled_se: Floats) -> tuple[float, float]:
        """The variance of a weighted average with seeds as the independent units, and its df.

        In a balanced study this is the t interval on each replicate's weighted average.
        """
        count = np.maximum(np.bincount(self.scenario, minlength=len(scaled_se)), 1)
        leverage = np.bincount(self.replicate, (scaled_se**2 / count)[self.scenario])
        if not leverage.any():
            return 0.0, 1.0
        effective_seeds = 1 / ((leverage / leverage.sum()) ** 2).sum()
        return float((self.contributions(scaled_se) ** 2).sum()), max(effective_seeds - 1, 1.0)
