"""Errors that are correlated across scenarios because replicate r reuses one seed in all."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from bayesbench.data.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class Residuals:
    """Each replicate's departure from its scenario's mean, in units of that scenario's SD."""

    value: Floats
    scenario: Ints
    replicate: Ints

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
