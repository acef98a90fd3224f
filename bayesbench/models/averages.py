"""Draws of weighted averages of scenario effects, and the step that keeps them unbiased."""

from functools import lru_cache

import numpy as np
from numpy.random import Generator
from scipy import special

from bayesbench.base.arrays import Floats
from bayesbench.classical.variances import SamplingVariance


def error_draws(variance: SamplingVariance, size: int, rng: Generator) -> Floats:
    """Draw an average's Monte Carlo error from its Student-t."""
    return np.asarray(np.sqrt(variance.value) * even_t(variance.df, size, rng))


def inflation_draws(variance: SamplingVariance, size: int, rng: Generator) -> Floats | float:
    """Draw the design effect of shared seeds, which is known only as well as they can tell it."""
    if not variance.clustered:
        return 1.0
    return max(variance.inflation, 1.0) * variance.df / rng.chisquare(variance.df, size)


@lru_cache(maxsize=128)
def _t_quantiles(df: float, size: int) -> Floats:
    """The quantiles at ``(i + 0.5) / size``, mirrored so that they are exactly symmetric."""
    upper = special.stdtrit(df, (np.arange((size + 1) // 2, size) + 0.5) / size)
    return np.concatenate([-upper[::-1], np.zeros(size % 2), upper])


def even_t(df: float, size: int, rng: Generator) -> Floats:
    """Shuffle evenly spaced Student-t quantiles: draws whose own quantiles carry no noise."""
    return rng.permutation(_t_quantiles(df, size))


def even_normal(size: int, rng: Generator) -> Floats:
    """Shuffle evenly spaced normal quantiles."""
    return even_t(np.inf, size, rng)


def benchmark(effect: Floats, weights: Floats, average: Floats) -> Floats:
    r"""Move draws of the effects so that their weighted averages become ``average``.

    .. math::
        \delta_s + (a - \bar\delta) \, \frac{Cov(\delta_s, \bar\delta)}{Var(\bar\delta)},
        \qquad \bar\delta = \textstyle\sum w_s \delta_s

    Each scenario moves by its posterior regression on that average, so uncertain scenarios move
    most. For a normal posterior this is what adding the covariate ``weight * sampling variance``
    under a flat prior would give, for any weights and without refitting. Applying it draw by
    draw, to a posterior that is not normal, is our own approximation.
    """
    current = effect @ weights
    centred = current - current.mean()
    if (spread := centred @ centred) > 0:
        # centred sums to zero only up to rounding, which matters if effects are far from zero.
        slope = (centred @ effect - centred.sum() * effect[0]) / spread
    else:
        slope = np.ones(len(weights))
    return np.asarray(effect + np.outer(average - current, slope / (slope @ weights)))
