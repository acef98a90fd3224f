"""Check draws with ArviZ, and sample for longer until they pass."""

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
from scipy import special

from bayesbench.data.arrays import Floats, Ints
from bayesbench.lazy import load_alone
from bayesbench.models.evidence import Evidence
from bayesbench.models.posterior import Posterior, draw_posterior
from bayesbench.models.spec import Model, Sampling

HEADLINE = ("fixed", "population", "new_scenario", "tau", "net_wins")
_MOST_EFFORT = 64
_MOST_NUTS_EFFORT = 4


@dataclass(frozen=True)
class Mixing:
    """Rank-normalised split R-hat and bulk effective sample size, by quantity."""

    r_hat: dict[str, float]
    ess: dict[str, float]
    chains: int
    draws: int

    @classmethod
    def of(cls, quantities: dict[str, Floats], chains: int) -> "Mixing":
        """Measure each quantity that varies."""
        array_stats = load_alone("arviz_stats.base.array").array_stats
        varying = {name: x for name, x in quantities.items() if np.ptp(x) > 0}
        draws = len(next(iter(quantities.values()))) // chains
        r_hat, ess = {}, {}
        for name, values in varying.items():
            # R-hat needs two chains, so a single one is compared with itself.
            rows = max(chains, 2)
            values = values[: len(values) // rows * rows]
            bulk = _normal_scores(values).reshape(rows, -1)
            tails = _normal_scores(np.abs(values - np.median(values))).reshape(rows, -1)
            r_hat[name] = max(float(array_stats.rhat(z, method="split")) for z in (bulk, tails))
            ess[name] = float(array_stats.ess(bulk, method="mean"))
        return cls(r_hat, ess, chains, draws)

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
        """1.01, or more for chains so short that independent draws would exceed it."""
        return 1 + max(0.01, 10 / self.draws)

    @property
    def ess_needed(self) -> float:
        """A quarter of the draws, up to 1,000."""
        return min(1000, self.chains * self.draws / 4)

    @property
    def converged(self) -> bool:
        """Whether every quantity passes both checks."""
        return self.worst_r_hat <= self.r_hat_limit and self.least_ess >= self.ess_needed


def _normal_scores(values: Floats) -> Floats:
    """Rank-normalise, as ArviZ's defaults do at four times the cost. Ties fall at random."""
    shuffle, scores = _shuffle_and_scores(len(values))
    normalised = np.empty(len(values))
    normalised[shuffle[values[shuffle].argsort()]] = scores
    return normalised


@lru_cache(maxsize=4)
def _shuffle_and_scores(size: int) -> tuple[Ints, Floats]:
    scores = special.ndtri((np.arange(1, size + 1) - 3 / 8) / (size + 1 / 4))
    return np.random.default_rng(0).permutation(size), scores


def headline_mixing(posterior: Posterior, chains: int) -> Mixing:
    """Measure the quantities that the summary and heterogeneity tables report."""
    quantities = posterior.quantities
    return Mixing.of({name: quantities[name] for name in HEADLINE if name in quantities}, chains)


def converged_posterior(
    evidence: Evidence, model: Model, sampling: Sampling
) -> tuple[Posterior, Mixing]:
    """Sample, thinning more each time, so the number of draws stays as requested."""
    while True:
        posterior = draw_posterior(evidence, model, sampling)
        mixing = headline_mixing(posterior, sampling.chains)
        most = {"gibbs": _MOST_EFFORT, "nuts": _MOST_NUTS_EFFORT}.get(posterior.engine, 1)
        if (mixing.converged and not posterior.divergences) or sampling.effort >= most:
            return posterior, mixing
        shortfall = np.clip(1.5 * mixing.ess_needed / mixing.least_ess, 2, 8)
        effort = most if sampling.nuts else min(int(np.ceil(sampling.effort * shortfall)), most)
        sampling = replace(sampling, effort=effort)
        del posterior  # its memory is needed for the next
