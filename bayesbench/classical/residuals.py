"""Standardised residuals: their shape, and their correlation when scenarios share seeds."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import special

from bayesbench.base.arrays import Floats, Ints
from bayesbench.data.chunks import Chunks


@dataclass(frozen=True)
class Shape:
    """Skewness and excess kurtosis, with their SDs under normality."""

    skew: float = 0.0
    skew_sd: float = np.inf
    kurtosis: float = 0.0
    kurtosis_sd: float = np.inf

    @property
    def clear_kurtosis(self) -> float:
        """The excess kurtosis if it is beyond chance, by our own cut of 2.5 SDs; otherwise 0."""
        return self.kurtosis if self.kurtosis > 2.5 * self.kurtosis_sd else 0.0


class Standardised(NamedTuple):
    """Departures from the scenario's mean, in its SDs. ``seed`` is numbered within the chunk."""

    value: Floats
    scenario: Ints
    seed: Ints


@dataclass(frozen=True, eq=False)
class Residuals:
    """The residuals of the scenarios that vary; ``count`` is 0 for the others.

    Each chunk holds whole seeds, so a sum over seeds is a sum over chunks.
    """

    chunks: Chunks[Standardised]
    count: Floats

    def shape(self) -> Shape:
        """Pool the scenarios that have four or more replicates."""
        if not (usable := self.count >= 4).any():
            return Shape()
        n, total, size = self.count[usable], self.count[usable].sum(), len(usable)

        def powers(z: Standardised) -> Floats:
            square = z.value**2
            return np.array(
                [np.bincount(z.scenario, square * x, size) for x in (z.value, square)], dtype=float
            )

        third, fourth = self.chunks.merged(powers)[:, usable]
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

        def sums(z: Standardised) -> Floats:
            size, total = np.bincount(z.seed), np.bincount(z.seed, z.value)
            return np.array([np.count_nonzero(size), (total**2 / np.maximum(size, 1)).sum()])

        seeds, between = self.chunks.merged(sums)
        # Standardised residuals have a sum of squares equal to their degrees of freedom.
        total = self.count.sum() - np.count_nonzero(self.count)
        between_df, within_df = seeds - 1, total - (seeds - 1)
        if between_df < 1 or within_df < 1:
            return 1.0
        ratio = (between / between_df) / (max(total - between, 1e-12 * between) / within_df)
        return float(special.fdtrc(between_df, within_df, ratio))

    def clustered(self, scaled_se: Floats) -> tuple[float, float]:
        r"""The variance of a weighted average with seeds as the independent units, and its df.

        ``scaled_se`` is each scenario's weight times its standard error. In a balanced study
        this is the t interval on each replicate's weighted average.

        The degrees of freedom are our own rule, :math:`(\sum h_r)^2 / \sum h_r^2 - 1`, where
        :math:`h_r` is seed :math:`r`'s part of the variance if scenarios were independent.
        """
        if not (unit := float(np.abs(scaled_se * self.count).max())):
            return 0.0, 1.0
        loading = scaled_se / unit / np.sqrt(np.maximum(self.count - 1, 1))
        share = (scaled_se / unit) ** 2 / np.maximum(self.count, 1)

        def sums(z: Standardised) -> Floats:
            part = np.bincount(z.seed, loading[z.scenario] * z.value)
            leverage = np.bincount(z.seed, share[z.scenario])
            return np.array([part @ part, leverage.sum(), leverage @ leverage], dtype=float)

        variance, leverage, leverage_squares = self.chunks.merged(sums)
        return float(variance * unit**2), max(float(leverage**2 / leverage_squares) - 1, 1.0)
