r"""Keep averages over scenarios unbiased, however much the scenarios themselves are shrunk.

The hierarchy gives the *pattern* of the effects. Their level has a flat prior of its own, and is
learnt from the same average of the observed means:

.. math:: \textstyle\sum a_s y_s \sim N(\text{average}, \sum a_s^2 \sigma_s^2 / R_s)

Each draw of the pattern is then moved along its conditional covariance with the weighted average,
until it has that level. This is what the covariate ``weight * sampling variance`` would do under a
flat prior. The construction is our own.

Functions of ``Any`` use arithmetic alone, so that the PyMC form can share them.
"""

from typing import Any, NamedTuple

import numpy as np

from bayesbench.base.arrays import Floats
from bayesbench.classical.interval import critical, satterthwaite
from bayesbench.classical.variances import SamplingVariance
from bayesbench.models.data import ModelData
from bayesbench.models.spec import Model

# The quantile of a prior on tau that is taken as the most it allows.
_LARGE_TAU = 0.95


class Errors(NamedTuple):
    """The sampling variances of the anchor's average and the study's, and their covariance."""

    anchor: Any
    both: Any
    weighted: Any


class Anchor(NamedTuple):
    r"""The average from which the population is reached, and the way from it to ``fixed``.

    Attributes
    ----------
    weights
        The :math:`a_s`. They are equal, unless a prior on tau limits the bias that inverse-variance
        weights could have: then they are proportional to :math:`1 / (V_s + S \tau_{95}^2)`.
    trust
        How far the means, and not the pattern, tell the study's average from the anchor's. It is
        1, unless such a prior says that the two can hardly differ.
    by_seed, df
        With shared seeds, the variances that the seeds give, and their degrees of freedom.
        Otherwise they are 0 and infinite, and the hierarchy's own variances are used.
    """

    weights: Floats
    trust: float
    by_seed: Errors
    df: float

    @classmethod
    def of(cls, data: ModelData, model: Model) -> "Anchor":
        """Choose the weights, and reduce what the seeds say."""
        error, weights, trust = data.independent_part.error, data.equal[0].weights.copy(), 1.0
        if model.tau:
            reach = len(error) * model.tau.log_density().positive().quantile(_LARGE_TAU) ** 2
            weights = 1 / (error + reach) / (1 / (error + reach)).sum()
            gaps = (data.weights - weights) ** 2
            trust = float(reach / (reach + gaps @ error / gaps.sum())) if gaps.any() else 1.0
        if not any(variance.clustered for variance in data.equal):
            return cls(weights, trust, Errors(0.0, 0.0, 0.0), np.inf)
        (equal, df), (weighted, weighted_df) = _total(data.equal), _total(data.fixed)
        rows = np.array([weights, data.weights, data.equal[0].weights])
        shared = rows @ data.loading
        modelled = (rows * error) @ rows.T + np.outer(shared, shared)
        # Rare events, or errors that cancel, can leave the seeds with no variance to show.
        least = rows**2 @ (data.least_variance / data.moments.count)
        equal, weighted = (
            (equal + least[2]) or modelled[2, 2],
            (weighted + least[1]) or modelled[1, 1],
        )
        own = equal * (modelled[0, 0] / modelled[2, 2])
        weighted *= float(critical(0.95, weighted_df) / critical(0.95, df)) ** 2
        both = modelled[0, 1] * np.sqrt(own / modelled[0, 0]) * np.sqrt(weighted / modelled[1, 1])
        return cls(weights, trust, Errors(float(own), float(both), float(weighted)), df)

    def differs_from(self, weights: Floats) -> bool:
        """Whether these weights give another average than the anchor's."""
        return not np.allclose(weights, self.weights, rtol=1e-12, atol=0)


def _total(variances: tuple[SamplingVariance, ...]) -> tuple[float, float]:
    values, df = np.array([(x.value, x.df) for x in variances]).T
    return float(values.sum()), max(float(satterthwaite(values, df)), 1.0)


def weighted_average(
    average: Any,
    anchor: Anchor,
    weights: Any,
    means: Any,
    pattern: Any,
    errors: Errors,
    noise: Any,
) -> Any:
    """The average under the study's ``weights``, given the anchor's and standard normal ``noise``.

    Under flat priors it is normal around ``weights @ means``, with variance ``errors.weighted``.
    """
    gaps, slope = weights - anchor.weights, errors.both / errors.anchor
    observed = means @ gaps + (slope - 1) * (average - means @ anchor.weights)
    unexplained = abs(errors.weighted - slope * errors.both)
    gap = anchor.trust * observed + (1 - anchor.trust) * (pattern @ gaps)
    return average + gap + (anchor.trust * unexplained) ** 0.5 * noise


def anchored(pattern: Any, response: Any, weights: Any, average: Any) -> Any:
    """Move the effects in proportion to ``response``, until their weighted average is this."""
    moved = response * ((average - pattern @ weights) / (response @ weights))[..., None]
    moved += pattern
    return moved
