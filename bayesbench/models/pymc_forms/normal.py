"""Normal replicates, through each scenario's mean and sum of squares."""

from typing import Any

import numpy as np

from bayesbench.models.data import ModelData
from bayesbench.models.pymc_forms.hierarchy import (
    build_around,
    gamma,
    pm,
    pt,
    shared_inputs,
    shrunken,
)
from bayesbench.models.spec import Model
from bayesbench.models.standardised import CONSTANTS


def inputs(data: ModelData, model: Model) -> dict[str, Any]:
    """Every number that `build` needs. Known standard errors skip the layer of variances."""
    values, standard = shared_inputs(data, model)
    if np.isfinite(standard.df).all():
        values |= {"df": standard.df, "pooled": standard.pooled}
    return values


def build(values: dict[str, Any], model: Model, labels: list[Any] | None = None) -> Any:
    """Build the model."""
    return build_around(_effects, values, model, labels)


def _effects(data: dict[str, Any], model: Model) -> tuple[Any, Any]:
    error = _error_variances(data)
    return shrunken(data, model, error, observed=True)[0], error


def _error_variances(data: dict[str, Any]) -> Any:
    """Each variance is drawn from its posterior given the sum of squares alone."""
    if "df" not in data:
        return data["variances"] / data["replicates"]
    nu = pt.exp(pm.Normal("log_nu", CONSTANTS.log_nu_mean, CONSTANTS.log_nu_sd))
    # The data pin s0 down to a width that depends on nu, so it is sampled in units of that width.
    width = pt.sqrt((2 / nu + 2 / data["df"].mean()) / pt.maximum(data["pooled"].sum(), 1))
    log_s0_squared = pm.Deterministic("log_s0_squared", width * pm.Flat("s0_offset"))
    prior = pm.logp(pm.Normal.dist(0, CONSTANTS.log_s0_squared_sd), log_s0_squared)
    pm.Potential("s0_prior", prior + pt.log(width))

    prior_squares = nu * pt.exp(log_s0_squared)
    shape = (nu * data["pooled"] + data["df"]) / 2
    squares = prior_squares * data["pooled"] + data["df"] * data["variances"]
    marginal = pt.gammaln(shape) - pt.gammaln(nu / 2) + nu / 2 * pt.log(prior_squares)
    pm.Potential("sums_of_squares", pt.dot(data["pooled"], marginal - shape * pt.log(squares)))
    return squares / (2 * gamma("variance_offset", shape) * data["replicates"])
