"""Weighted averages of outcomes: the Dirichlet posterior of `bayesbench.models.counts.Tally`."""

from typing import Any

from bayesbench.models.pymc_forms.parts import log_small_gamma, pm, pt


def average(name: str, tallies: Any) -> Any:
    """The average of the first row of ``tallies``, less that of any second."""
    count = tallies.type.shape[0]
    gammas = pt.exp(log_small_gamma(f"{name}_outcomes", tallies[:, :3], shape=(count, 3)))
    # One more observation is an exponential added to either side, by the toss of a coin.
    extra = pm.Laplace(f"{name}_one_more", 0, 1, shape=count)
    up, down = gammas[:, 0] + pt.maximum(extra, 0), gammas[:, 1] + pt.maximum(-extra, 0)
    averages = tallies[:, 4] * (up - tallies[:, 3] * down) / (up + down + gammas[:, 2])
    return averages[0] - averages[1:].sum()
