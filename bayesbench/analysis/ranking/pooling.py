r"""Who is best in a close field, where the leader's lead is mostly luck.

Under a flat prior, the leader of ten equal methods would be given nearly even odds. So the
*contenders'* means are taken to come from one distribution, :math:`N(\mu, s^2)`, with flat priors
on :math:`\mu` and :math:`s`. A method that is far behind, or far noisier than the rest, says
nothing of how close they are, and is left out. Choosing contenders so is our own rule.
"""

import numpy as np
from numpy.random import Generator
from scipy import special

from bayesbench.base.arrays import Floats, Ints
from bayesbench.models import joint

# No method beats a contender by more than this many standard errors. Its typical contrast with the
# others has at most this many times the standard error that is usual among them.
_NEAR, _NOISY = 6.0, 3.0
# With fewer, the flat prior on their spread gives no proper posterior.
_FEWEST = 3
# The grid for the spread, in typical standard errors.
_SPREADS = np.geomspace(0.01, 1000, 200)


def pooled(draws: Floats, gains: Floats, loadings: Floats, rng: Generator) -> Floats:
    """Update ``draws`` from the flat prior, whose errors are ``loadings`` times standard noise.

    ``gains`` is their centre, turned so that higher is better. The new prior acts as an
    observation that the contenders' contrasts are zero, give or take their spread.
    """
    chosen = _contenders(gains, loadings)
    if len(chosen) < _FEWEST:
        return draws
    centred = loadings[chosen] - loadings[chosen].mean(axis=0)
    axes, se, directions = np.linalg.svd(centred, full_matrices=False)
    # Contrasts with no error of their own cannot be moved, and centring leaves one such.
    varies = se > 1e-8 * se[0]
    axes, se, directions = axes[:, varies], se[varies], directions[varies]

    spreads = _SPREADS * np.sqrt((se**2).mean())
    variance = se**2 + spreads[:, None] ** 2
    fit = -(np.log(variance) + (gains[chosen] @ axes) ** 2 / variance).sum(axis=1) / 2
    spread = rng.choice(spreads, (len(draws), 1), p=special.softmax(fit + np.log(spreads)))
    surprise = draws[:, chosen] @ axes + spread * rng.standard_normal((len(draws), len(se)))
    # One product for each distinct row keeps identical methods tied.
    distinct, position = np.unique(loadings, axis=0, return_inverse=True)
    shift = (surprise * se / (se**2 + spread**2)) @ directions @ distinct.T
    return np.asarray(draws - shift[:, position.ravel()])


def _contenders(gains: Floats, loadings: Floats) -> Ints:
    """Their positions, with one for each set of methods whose contrast has no error."""
    order = np.argsort(-gains, kind="stable")
    distinct: Ints = order[np.sort(np.unique(loadings[order], axis=0, return_index=True)[1])]
    se = joint.distances(loadings[distinct])
    near = (gains[distinct] - gains[distinct, None] <= _NEAR * se).all(axis=1)
    typical = np.sort(se[near][:, near], axis=1)[:, near.sum() // 2]
    return np.asarray(distinct[near][typical <= _NOISY * np.median(typical)])
