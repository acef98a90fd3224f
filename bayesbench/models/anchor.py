r"""Keep averages over scenarios unbiased, however much the scenarios themselves are shrunk.

The hierarchy gives the *pattern* of the effects. Their level has a flat prior of its own, and is
learnt from the same average of the observed means:

.. math::
    \textstyle\sum a_s y_s \sim N(\text{average}, V), \qquad
    \textstyle D \sum (a_s^2 k_s^2 / R_s) / V \sim \chi^2_D

:math:`D` is Satterthwaite's. Summing the hierarchy's own variances instead would overstate
:math:`V` by half or more with five replicates, since the posterior of each has a long tail.

Each draw of the pattern is then moved until it has that level, with uncertain scenarios moving
most. The construction is our own.

Functions of ``Any`` use arithmetic alone, so that the PyMC form can share them.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy import special

from bayesbench.base.arrays import Floats
from bayesbench.classical.interval import satterthwaite
from bayesbench.classical.variances import SamplingVariance, borrowed_df
from bayesbench.models.data import ModelData
from bayesbench.models.spec import Model

# The quantile of a prior on tau that is taken as the most it allows.
_LARGE_TAU = 0.95
# Of replicates. It is less than the hierarchy assumes, since an average evens out their skew.
_KURTOSIS = 1.5
# Each variance of 0/1 scores is padded by half an event. An average needs only two events in all.
_PADDED_SCENARIOS = 4
_LEVELS = special.ndtr(np.linspace(-6, 6, 97))
_AS_IF_KNOWN = 1e9  # degrees of freedom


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
    trust, telling_tau
        How far the means, and not the pattern, tell the study's average from the anchor's: fully,
        unless such a prior says that the two can hardly differ. Trust is then halved again in a
        draw with this tau, and less in one with a larger.
    errors, df, weighted_df
        The estimated variances, and the degrees of freedom of the anchor's and the study's.
    mean_error, mean_error_df
        The same for the mean of the scenarios' own sampling variances.
    """

    weights: Floats
    trust: float
    telling_tau: float
    errors: Errors
    df: float = np.inf
    weighted_df: float = np.inf
    mean_error: float = 0.0
    mean_error_df: float = np.inf

    @classmethod
    def of(cls, data: ModelData, model: Model) -> "Anchor":
        """Choose the weights, and estimate the errors of both averages."""
        error, equal = data.independent_part.error, data.equal[0].weights
        weights, trust, telling_tau = equal.copy(), 1.0, 0.0
        # Without replicates, the spread of the scores already holds their Monte Carlo error.
        if not (error.any() and data.moments.df.any()):
            return cls(weights, trust, telling_tau, Errors(0.0, 0.0, 0.0))
        if model.tau:
            reach = len(error) * model.tau.log_density().positive().quantile(_LARGE_TAU) ** 2
            weights = 1 / (error + reach) / (1 / (error + reach)).sum()
            gaps = (data.weights - weights) ** 2
            gap_error = float(gaps @ error / gaps.sum()) if gaps.any() else 0.0
            trust, telling_tau = float(reach / (reach + gap_error)), (gap_error / len(error)) ** 0.5
        least = data.least_variance / data.moments.count * min(_PADDED_SCENARIOS / len(error), 1)
        if data.counts:
            error = data.moments.error * (1 - data.correlation) + least
        rows = np.array([weights, data.weights, equal])
        shared = rows @ data.loading
        covariance = (rows * error) @ rows.T + np.outer(shared, shared)
        df = [_df(row**2 * error, data) for row in rows]
        mean_error = float(error.mean() / (1 - data.correlation)), df[2]
        if data.clustered:
            # Rare events, or errors that cancel, can leave the seeds with no variance to show.
            least = rows**2 @ least
            (of_equal, df[0]), (of_weights, df[1]) = _total(data.equal), _total(data.fixed)
            by_seed = np.array([of_equal, of_weights, of_equal]) + least[[2, 1, 2]]
            ratio = np.sqrt(np.where(by_seed > 0, by_seed / np.diag(covariance)[[2, 1, 2]], 1))
            covariance *= np.outer(ratio, ratio)
        errors = Errors(*covariance[[0, 0, 1], [0, 1, 1]].tolist())
        return cls(weights, trust, telling_tau, errors, df[0], df[1], *mean_error)

    def differs_from(self, weights: Floats) -> bool:
        """Whether these weights give another average than the anchor's."""
        return not np.allclose(weights, self.weights, rtol=1e-12, atol=0)

    def matched_log_ratios(self) -> Floats:
        """Two rows: each average's log variance ratio, at the same quantiles.

        Both variances rest on the same replicates, so they are taken to err together.
        """
        df = np.array([[self.df], [self.weighted_df]]).clip(max=_AS_IF_KNOWN)
        table = np.log(df / special.chdtri(df, _LEVELS))
        # A prior in conflict with the data can push a ratio past these, and the other then follows.
        return np.column_stack([table[:, 0] - 100, table, table[:, -1] + 100])


def _df(terms: Floats, data: ModelData) -> float:
    """Of a sum of the scenarios' variances."""
    moments, df = data.moments, data.variance_df(_KURTOSIS)
    if moments.borrowed.any():
        return borrowed_df(terms, df, moments.borrowed, moments.variance)
    return max(float(satterthwaite(terms, df)), 1.0)


def _total(variances: tuple[SamplingVariance, ...]) -> tuple[float, float]:
    values, df = np.array([(x.value, x.df) for x in variances]).T
    return float(values.sum()), max(float(satterthwaite(values, df)), 1.0)


def weighted_average(
    average: Any,
    anchor: Anchor,
    weights: Any,
    means: Any,
    pattern: Any,
    tau: Any,
    ratios: Any,
    noise: Any,
) -> Any:
    """The average under the study's ``weights``, given the anchor's and standard normal ``noise``.

    ``ratios`` has each one's variance over its estimate. Under flat priors the result is a
    Student-t around ``weights @ means``.
    """
    errors, (own, weighted) = anchor.errors, ratios
    gaps, slope = weights - anchor.weights, errors.both / errors.anchor
    deviation = average - means @ anchor.weights
    observed = means @ gaps + (slope * (weighted / own) ** 0.5 - 1) * deviation
    unexplained = weighted * abs(errors.weighted - slope * errors.both)
    trust = anchor.trust / (1 + (anchor.telling_tau / tau) ** 2)
    gap = trust * observed + (1 - trust) * (pattern @ gaps)
    return average + gap + (trust * unexplained) ** 0.5 * noise


def anchored(pattern: Any, response: Any, weights: Any, average: Any) -> Any:
    """Move the effects in proportion to ``response``, until their weighted average is this.

    An array of responses is overwritten, since a new one would cost a twentieth of a fit.
    """
    response *= ((average - pattern @ weights) / (response @ weights))[..., None]
    response += pattern
    return response
