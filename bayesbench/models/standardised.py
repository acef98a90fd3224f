"""The model for scenario means, in standard units: the input of both of its samplers."""

from typing import NamedTuple

import numpy as np
from scipy import special

from bayesbench.base.arrays import Floats
from bayesbench.data.moments import Moments
from bayesbench.models.priors import FLAT, LogDensity
from bayesbench.models.spec import Model


class Constants(NamedTuple):
    r"""The fixed degrees of freedom and default priors, shared by both forms of the model.

    All are our own choices. The symbols are those of `bayesbench.models.gibbs`.

    Attributes
    ----------
    effect_df
        Of the Student-t effects: tails heavy enough to leave an outlying scenario alone, with
        the finite variance that a prediction needs.
    spread_sd
        Of the half-normal factor that makes the prior of :math:`u` proper. One SD is a scale of
        200 times the noise floor, and two are 80,000 times.
    log_nu_mean, log_nu_sd
        :math:`\nu` has median 4.5, and 95% of its prior lies between 0.24 and 85: from
        variances that are unrelated to variances that are nearly equal.
    log_s0_squared_sd
        :math:`\log s_0^2` has mean 0, the data's own scale, and is nearly flat around it.
    """

    effect_df: float = 4.0
    spread_sd: float = 6.0
    log_nu_mean: float = 1.5
    log_nu_sd: float = 1.5
    log_s0_squared_sd: float = 10.0

    def log_spread_prior(self, spread: Floats) -> Floats:
        r"""The default prior's log density, up to a constant.

        .. math:: p(u) \propto \tanh(u) \exp(-u^2 / 72)

        It is flat in tau squared below the noise floor and about log-uniform above it. Without
        the tanh it would be flat in tau, and predictions would undercover near the floor.
        """
        return np.asarray(np.log(np.tanh(spread)) - (spread / self.spread_sd) ** 2 / 2)


CONSTANTS = Constants()
# A slope's prior SD, in root mean squares of the scenario means: wide enough not to shrink it.
_SLOPE_PRIOR_WIDTH = 10


class StandardisedData(NamedTuple):
    """Data and covariates, in units of the geometric mean of the scenario SDs.

    ``pooled`` is 1 where a scenario's variance belongs to the hierarchy of variances, and 0
    where it is known or borrowed. ``floor`` is the typical Monte Carlo error: the scale of the
    effects is ``floor * sinh(spread)``.
    """

    mean: Floats
    variance: Floats
    replicates: Floats
    df: Floats
    weights: Floats
    pooled: Floats
    effect_df: Floats
    log_sd: Floats
    covariates: Floats
    covariate_sd: Floats
    floor: float
    adaptive: bool
    mean_prior: LogDensity
    spread_prior: LogDensity
    constants: Constants = CONSTANTS


def unit_of(moments: Moments) -> float:
    """The geometric mean of the scenario SDs. Working in it makes results unit-free."""
    return float(np.exp(np.log(moments.variance).mean() / 2))


def noise_floor(moments: Moments) -> float:
    r"""The typical Monte Carlo error: the geometric mean of the true standard errors.

    The logarithm of an estimated variance is low by :math:`\log(d/2) - \psi(d/2)`. Left in,
    that would halve the floor at two replicates, and predictions would undercover. So

    .. math:: \log f^2 = \frac1S \sum_s \left(\log(k_s^2 / R_s) + \log(d_s/2) - \psi(d_s/2)\right)
    """
    half = moments.df[(moments.df > 0) & np.isfinite(moments.df)] / 2
    shortfall = (np.log(half) - special.digamma(half)).sum()
    return float(np.exp((np.log(moments.error).sum() + shortfall) / len(moments) / 2))


def standardise(
    moments: Moments, weights: Floats, factors: Floats, model: Model
) -> StandardisedData:
    """Set up ``model`` for positive variances; ``factors`` has one column per term."""
    unit = unit_of(moments)
    mean, variance = moments.mean / unit, moments.variance / unit**2
    error = variance / moments.count
    floor = noise_floor(moments) / unit
    vague = _SLOPE_PRIOR_WIDTH * np.sqrt((mean**2 + error).mean())
    columns = [((x - x.mean()) / x.std(), vague) for x in factors.T]
    if columns and model.adaptive:
        # The adaptive mean grows with the noise, so a regression needs a constant of its own.
        columns.append((np.ones(len(mean)), vague))
    # The adaptive model applies user priors later, to the population behind the effects.
    mean_prior, tau_prior = (None, None) if model.adaptive else (model.mean, model.tau)
    return StandardisedData(
        mean=mean,
        variance=variance,
        replicates=moments.count.astype(float),
        df=moments.df.astype(float),
        weights=weights.copy(),
        pooled=(np.isfinite(moments.df) & ~moments.borrowed).astype(float),
        effect_df=_effect_df(moments),
        log_sd=np.log(variance) / 2,
        covariates=np.array([x for x, _ in columns]).reshape(len(columns), len(mean)),
        covariate_sd=np.array([sd for _, sd in columns], dtype=float),
        floor=floor,
        adaptive=model.adaptive,
        mean_prior=mean_prior.log_density().scaled(1 / unit) if mean_prior else FLAT,
        spread_prior=_on_spread(tau_prior.log_density(), unit * floor) if tau_prior else FLAT,
    )


def _effect_df(moments: Moments) -> Floats:
    """Keep each effect's tails heavier than those of its own error. This rule is our own.

    Otherwise a real outlier with few replicates is explained away as noise. The error has about
    ``df + nu`` degrees of freedom, and ``nu`` is near ``1 + 2 / V`` when the true log variances
    have variance ``V``.
    """
    if len(moments) == 1 or (moments.df >= CONSTANTS.effect_df).all():
        return np.full(len(moments), CONSTANTS.effect_df)
    by_chance = special.polygamma(1, moments.df / 2).mean()
    # The 0.1 only keeps the divisor positive: anything that small gives the usual effect_df.
    excess = max(np.log(moments.variance).var(ddof=1) - by_chance, 0.1)
    return np.asarray(np.minimum(moments.df + 2 / excess, CONSTANTS.effect_df))


def _on_spread(tau: LogDensity, floor: float) -> LogDensity:
    """Change variable from ``tau = floor * sinh(spread)``; the Jacobian is ``cosh(spread)``."""
    knots, log_density = tau.positive().scaled(1 / floor)
    return LogDensity(np.arcsinh(knots), log_density + np.log(np.hypot(1, knots)))
