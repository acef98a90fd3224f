"""The model for scenario means, in standard units: the input of both of its samplers."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from bayesbench.base.arrays import Floats
from bayesbench.classical.interval import critical
from bayesbench.data.moments import Moments
from bayesbench.models.anchor import Anchor
from bayesbench.models.data import ModelData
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
    slope_width
        The scale of the slopes' Cauchy prior, as a multiple of the effects' own.
    spread_sd
        Of the half-normal factor that makes `log_scale_prior` proper. One SD is a scale of 200
        times the noise floor, and two are 80,000 times.
    log_nu_mean, log_nu_sd
        :math:`\nu` has median 4.5, and 95% of its prior lies between 0.24 and 85: from
        variances that are unrelated to variances that are nearly equal.
    log_s0_squared_sd
        :math:`\log s_0^2` has mean 0, the data's own scale, and is nearly flat around it.
    """

    effect_df: float = 4.0
    slope_width: float = 3.0
    spread_sd: float = 6.0
    log_nu_mean: float = 1.5
    log_nu_sd: float = 1.5
    log_s0_squared_sd: float = 10.0


CONSTANTS = Constants()
# Of replicates. With none, scenario intervals undercover on published benchmarks.
_KURTOSIS = 3.0
_STAND_IN_DF = 2.0  # of the variance that is lent to a scenario whose replicates all tie
_LOG_UNIFORM = LogDensity(np.array([-200.0, 200.0]), np.zeros(2))


def log_scale_prior(floors: Any, spread_sd: float) -> Any:
    r"""The default log density of the effects' log scale, at a scale of so many noise ``floors``.

    .. math:: p(\log c) \propto \tanh^2(u) \exp(-u^2 / 72), \qquad c = f \sinh(u)

    It is flat in the variance below the noise floor and about log-uniform above it. If it were
    flat in the SD, predictions would undercover near the floor.
    """
    return -np.log1p(floors**-2) - (np.arcsinh(floors) / spread_sd) ** 2 / 2


class StandardisedData(NamedTuple):
    """Data and covariates, divided by ``unit``: the geometric mean of the scenario SDs.

    Attributes
    ----------
    pooled
        1 where a scenario's variance belongs to the hierarchy of variances, and 0 where it is
        known or borrowed.
    loading
        The SD of the error that a scenario shares with the others.
    shared_sd
        That of the error which shared seeds add to ``mu``, where ``mu`` is the population.
    restoring
        How far anchoring undoes the shrinkage of noisy scenarios: fully, unless a prior on tau
        rules out the large effects that they might have.
    terms
        The number of slopes.
    floor
        The typical Monte Carlo error.
    """

    mean: Floats
    variance: Floats
    replicates: Floats
    df: Floats
    weights: Floats
    pooled: Floats
    effect_df: Floats
    log_sd: Floats
    loading: Floats
    shared_sd: float
    restoring: float
    covariates: Floats
    terms: int
    unit: float
    floor: float
    adaptive: bool
    mean_prior: LogDensity
    log_scale_prior: LogDensity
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


def is_textbook(data: ModelData, model: Model) -> bool:
    """Whether the effects' own mean and scale are the population's, with no level above them."""
    return not (model.adaptive or data.factors.size)


def standardise(data: ModelData, model: Model) -> StandardisedData:
    """Set up ``model`` for data in which some replicates vary."""
    moments = data.independent_part
    unit, loading = unit_of(moments), data.loading
    mean_prior, scale_prior, shared_sd = FLAT, FLAT, 0.0
    if is_textbook(data, model):
        mean_prior = model.mean.log_density().scaled(1 / unit) if model.mean else FLAT
        scale_prior = model.tau.log_density().scaled(1 / unit).of_log() if model.tau else FLAT
        # A normal with the 95% limits of the seeds' own t.
        seed_df = min(variance.df for variance in data.equal)
        shared_sd = float(loading.mean() * critical(0.95, seed_df) / critical(0.95))
    elif model.tau:
        # The scale then has no prior of its own, so that the one on tau is tau's marginal prior.
        scale_prior = _LOG_UNIFORM
    df = _variance_df(data) if model.adaptive else moments.df.astype(float)
    factors = data.factors - data.factors.mean(axis=0)
    return StandardisedData(
        mean=moments.mean / unit,
        variance=moments.variance / unit**2,
        replicates=moments.count.astype(float),
        df=df,
        weights=data.weights.copy(),
        pooled=(np.isfinite(moments.df) & ~moments.borrowed).astype(float),
        effect_df=_effect_df(replace(moments, df=df)),
        log_sd=np.log(moments.variance / unit**2) / 2,
        loading=loading / unit,
        shared_sd=shared_sd / unit,
        covariates=np.ascontiguousarray((factors / factors.std(axis=0)).T),
        restoring=Anchor.of(data, model).trust ** 2 if model.tau else 1.0,
        terms=factors.shape[1] + model.adaptive,
        unit=unit,
        floor=noise_floor(moments) / unit,
        adaptive=model.adaptive,
        mean_prior=mean_prior,
        log_scale_prior=scale_prior,
    )


def _variance_df(data: ModelData) -> Floats:
    df = data.variance_df(_KURTOSIS)
    stand_in = (data.moments.variance + data.least_variance == 0) & np.isfinite(df)
    return np.where(stand_in, np.minimum(df, _STAND_IN_DF), df)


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
