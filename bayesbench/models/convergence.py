"""R-hat and effective sample sizes, and the standard that they must meet."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from bayesbench.base.arrays import Floats
from bayesbench.models.posterior import Posterior

_HEADLINE = ("fixed", "population", "new_scenario", "tau", "net_wins")


def headline(posterior: Posterior) -> dict[str, Floats]:
    """The draws behind the summary and heterogeneity tables."""
    return {name: posterior.quantities[name] for name in _HEADLINE if name in posterior.quantities}


def by_arviz(chains: Floats) -> tuple[float, float]:
    """ArviZ's default R-hat and effective sample size; a row per chain."""
    from arviz_stats.base import array_stats

    return float(array_stats.rhat(chains)), float(array_stats.ess(chains))


@dataclass(frozen=True)
class Convergence:
    """Rank-normalised split R-hat and bulk effective sample size, by quantity."""

    r_hat: dict[str, float]
    ess: dict[str, float]
    chains: int
    draws: int

    @classmethod
    def by(
        cls,
        measure: Callable[[Floats], tuple[float, float]],
        quantities: Mapping[str, Floats],
        chains: int,
    ) -> "Convergence":
        """Measure each quantity that varies."""
        size = len(next(iter(quantities.values())))
        rows = max(chains, 2)  # R-hat needs two chains, so a single one is compared with itself
        r_hat, ess = {}, {}
        for name, values in quantities.items():
            if np.ptp(values) > 0:
                r_hat[name], ess[name] = measure(values[: size // rows * rows].reshape(rows, -1))
        return cls(r_hat, ess, chains, size // chains)

    @property
    def worst_r_hat(self) -> float:
        """The largest R-hat."""
        return max(self.r_hat.values(), default=1.0)

    @property
    def least_ess(self) -> float:
        """The smallest effective sample size."""
        return min(self.ess.values(), default=self.chains * self.draws)

    @property
    def r_hat_limit(self) -> float:
        """Vehtari et al.'s 1.01, or more for chains so short that independent draws exceed it."""
        return 1 + max(0.01, 10 / self.draws)

    @property
    def ess_needed(self) -> float:
        """A quarter of the draws, up to the 1,000 that place a 95% limit within 0.1 SD."""
        return min(1000, self.chains * self.draws / 4)

    @property
    def converged(self) -> bool:
        """Whether every quantity passes both checks."""
        return self.worst_r_hat <= self.r_hat_limit and self.least_ess >= self.ess_needed
