"""Correlation between neighbouring replicates, and the error of a mean that allows for it.

References
----------
Geyer (1992). Practical Markov chain Monte Carlo. Statistical Science 7, 473-483.
"""

from dataclasses import dataclass

import numpy as np

from bayesbench.base.arrays import Floats, Ints

# The test weighs the first three lags, since both folds and chains reach past the first.
_LAG_WEIGHTS = {1: 3, 2: 2, 3: 1}
_LONGEST_LAG = 400


@dataclass(frozen=True, eq=False)
class Sequences:
    """Standardised residuals in their order. ``length`` is that of each one's ``sequence``."""

    z: Floats
    sequence: Ints
    length: Ints

    def _products(self, lag: int) -> Floats:
        """Each value times the one so many places on; 0 where its sequence has ended."""
        same = self.sequence[lag:] == self.sequence[:-lag]
        return np.append(self.z[lag:] * self.z[:-lag] * same, np.zeros(min(lag, len(self.z))))

    def correlation(self, lag: int) -> float:
        """Pooled over the sequences."""
        return float(self._products(lag).sum() / (self.z @ self.z))

    def z_score(self, seed: Ints | None) -> float:
        """Against independence. Terms that have the same ``seed`` may be correlated."""
        terms, variance = np.zeros(len(self.z)), 0.0
        for lag, weight in _LAG_WEIGHTS.items():
            pairs = np.maximum(self.length - lag, 0) / self.length
            # Centring a sequence makes each product negative, by one over its length.
            terms += weight * (self._products(lag) + pairs / self.length)
            variance += weight**2 * pairs.sum()
        if seed is not None:
            variance = max(variance, (np.bincount(seed, terms - terms.mean()) ** 2).sum())
        return float(terms.sum() / np.sqrt(variance)) if variance else 0.0

    def allowance(self) -> tuple[float, float]:
        """The factor for the mean's SE, and its degrees of freedom.

        It is the larger of Geyer's initial positive sequence and a first-order autoregression.
        The corrections for centring a short sequence, and the degrees of freedom, are our own.
        """
        n, first = float(self.length.mean()), self.correlation(1)
        window, time = 1, 1 + 2 * first
        while window + 2 <= min(n / 3, _LONGEST_LAG):
            if (pair := self.correlation(window + 1) + self.correlation(window + 2)) <= 0:
                break
            window, time = window + 2, time + 2 * pair
        span = min(2 * window + 1, 0.75 * n)
        rho = min(first + (1 + 3 * first) / n, 1 - 4 / (n + 2))
        chain = (1 + rho) / (1 - rho)
        variance = max(time / (n - span), chain / (n - chain)) * (n - 1)
        df = len(self.z) / n * (n / max(span, chain) - 1)
        return float(np.sqrt(max(variance, 1))), max(df, 2.0)
