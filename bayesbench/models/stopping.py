"""Sample for longer until the chains have mixed.

The rule is the sampler's own, so that a fit need not import ArviZ. It follows Vehtari, Gelman,
Simpson, Carpenter and Bürkner (2021), and tests hold it to ArviZ's figures, which are the only
ones that users see.
"""

from dataclasses import replace
from functools import lru_cache

import numpy as np
from scipy import special

from bayesbench.base.arrays import Floats
from bayesbench.models.convergence import Convergence, headline
from bayesbench.models.data import ModelData
from bayesbench.models.likelihoods import Sampler
from bayesbench.models.posterior import Posterior, draw_posterior
from bayesbench.models.spec import Model, Sampling

# The most sweeps behind each kept draw: a few seconds' work for either sampler on a large study.
MOST_EFFORT = {"gibbs": 64, "nuts": 4, "exact": 1}


def converged_posterior(
    data: ModelData, model: Model, sampling: Sampling, instead: Sampler | None = None
) -> tuple[Posterior, Convergence]:
    """Sample, thinning more each time, so that the number of draws stays as requested."""
    while True:
        posterior = draw_posterior(data, model, sampling, instead)
        # The wins are drawn independently, or are `fixed` again.
        chained = {name: x for name, x in headline(posterior).items() if name != "net_wins"}
        found = Convergence.by(r_hat_and_ess, chained, sampling.chains)
        most = MOST_EFFORT[posterior.engine]
        if (found.converged and not posterior.divergences) or sampling.effort >= most:
            return posterior, found
        # Aiming half as high again makes a third attempt rare.
        shortfall = np.clip(1.5 * found.ess_needed / found.least_ess, 2, 8)
        effort = most if sampling.nuts else min(int(np.ceil(sampling.effort * shortfall)), most)
        sampling = replace(sampling, effort=effort)
        del posterior  # its memory is needed for the next


def r_hat_and_ess(chains: Floats) -> tuple[float, float]:
    """The rank-normalised split R-hat and the bulk effective sample size; a row per chain."""
    half = chains.shape[1] // 2
    split = np.vstack([chains[:, :half], chains[:, -half:]])
    bulk, median = _normal_scores(split)
    tails, _ = _normal_scores(np.abs(split - median))
    variances = _variances(bulk)
    return max(_r_hat(*variances), _r_hat(*_variances(tails))), _ess(bulk, *variances)


def _normal_scores(values: Floats) -> tuple[Floats, float]:
    """Blom's scores of the ranks, which tied values share; and the median of an even number."""
    order = values.ravel().argsort()
    ordered, scores = values.ravel()[order], np.empty(values.size)
    # Indexed by twice the rank, since ties make half ranks.
    table, starts = _blom(values.size), np.flatnonzero(ordered[1:] != ordered[:-1]) + 1
    if len(starts) == values.size - 1:
        scores[order] = table[2::2]
    else:
        bounds = np.concatenate([[0], starts, [values.size]])
        scores[order] = table[bounds[:-1] + bounds[1:] + 1].repeat(np.diff(bounds))
    middle = values.size // 2
    return scores.reshape(values.shape), float(ordered[middle - 1] + ordered[middle]) / 2


@lru_cache(maxsize=4)
def _blom(size: int) -> Floats:
    return np.asarray(special.ndtri((np.arange(2 * size + 1).clip(1) / 2 - 3 / 8) / (size + 1 / 4)))


def _variances(chains: Floats) -> tuple[float, float]:
    r"""The variance within chains, :math:`W`, and in all, :math:`(n - 1) W / n + B / n`."""
    (count, length), means = chains.shape, chains.mean(axis=1)
    deviations, between = (chains - means[:, None]).ravel(), means - means.sum() / count
    within = float(deviations @ deviations) / (count * (length - 1))
    return within, within * (length - 1) / length + float(between @ between) / (count - 1)


def _r_hat(within: float, total: float) -> float:
    return float(np.sqrt(total / within)) if within else 1.0


def _ess(chains: Floats, within: float, total: float) -> float:
    """The draws over their autocorrelation time, summed by Geyer's initial monotone sequence."""
    length = chains.shape[1]
    spectrum = np.fft.rfft(chains - chains.mean(axis=1, keepdims=True), 2 * length)
    autocovariance = np.fft.irfft((np.abs(spectrum) ** 2).mean(axis=0))[:length] / length
    correlation = np.append(1, 1 - (within - autocovariance[1:]) / total)
    pairs = correlation[: (length - 1) // 2 * 2].reshape(-1, 2).sum(axis=1)
    end = int(np.append(pairs[:-1] <= 0, True).argmax())
    last = correlation[2 * end] if pairs[end] >= 0 else max(correlation[2 * end], 0)
    time = 2 * np.minimum.accumulate(pairs[:end]).sum() - 1 + last
    return float(chains.size / max(time, 1 / np.log10(chains.size)))
