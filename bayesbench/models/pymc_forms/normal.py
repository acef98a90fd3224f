"""Normal replicates, through each scenario's mean and variance."""

from typing import Any

import numpy as np

from bayesbench.base.arrays import Floats
from bayesbench.models.data import ModelData
from bayesbench.models.pymc_forms import hierarchy
from bayesbench.models.pymc_forms.parts import Parts, flat, log_gamma, pm, pt
from bayesbench.models.spec import Model
from bayesbench.models.standardised import CONSTANTS


def inputs(data: ModelData, model: Model) -> dict[str, Any]:
    """Every number that `build` needs. Known standard errors skip the layer of variances."""
    numbers, standard = hierarchy.inputs(data, model)
    if np.isfinite(standard.df).all():
        numbers |= {"df": standard.df, "pooled": standard.pooled}
    return numbers


def build(parts: Parts) -> None:
    """Add the variables."""
    variance = _variances(parts) if "df" in parts else parts["variances"]
    prior = hierarchy.hierarchy(parts, variance / parts["replicates"])
    sd = pt.sqrt(prior.between + prior.error)
    pm.Normal("observed_mean", prior.location, sd, observed=parts["means"], dims="scenario")
    hierarchy.report(parts, prior, hierarchy.shrunken(parts, prior), parts["means"])


def _variances(parts: Parts) -> Any:
    """Each variance is drawn from its posterior given the observed one alone."""
    df, pooled, observed = parts["df"], parts["pooled"], parts["variances"]
    nu = pt.exp(pm.Normal("log_nu", CONSTANTS.log_nu_mean, CONSTANTS.log_nu_sd))
    # The data pin s0 down to a width that depends on nu, so it is sampled in units of that width.
    width = pt.sqrt((2 / nu + 2 / df.mean()) / pt.maximum(pooled.sum(), 1))
    log_s0_squared = pm.Deterministic("log_s0_squared", width * flat("s0_offset"))
    prior = pm.logp(pm.Normal.dist(0, CONSTANTS.log_s0_squared_sd), log_s0_squared)
    pm.Potential("s0_prior", prior + pt.log(width))
    typical = pt.exp(log_s0_squared) * parts["unit"] ** 2
    pm.CustomDist(
        "observed_variance",
        *(typical, df, nu, pooled),
        logp=_scaled_f_density,
        random=_scaled_f_draws,
        class_name="ScaledF",
        observed=observed,
        dims="scenario",
    )
    half_df = (nu * pooled + df) / 2
    divisor = 2 * pt.exp(log_gamma("variance", half_df, dims="scenario"))
    return (nu * pooled * typical + df * observed) / divisor


def _scaled_f_density(value: Any, typical: Any, df: Any, nu: Any, pooled: Any) -> Any:
    """A borrowed variance is no observation, and counts for nothing."""
    odds = df * value / (nu * typical)
    normaliser = pt.gammaln((df + nu) / 2) - pt.gammaln(df / 2) - pt.gammaln(nu / 2)
    return pooled * (
        normaliser + df / 2 * pt.log(odds) - (df + nu) / 2 * pt.log1p(odds) - pt.log(value)
    )


def _scaled_f_draws(
    typical: Floats, df: Floats, nu: Floats, pooled: Floats, rng: Any, size: Any
) -> Any:
    return typical * rng.f(df, nu, size)
