"""The prior and likelihood of a fit, as densities, for checks and plots that need them."""

import numpy as np

from bayesbench.base.arrays import Floats
from bayesbench.models import counts
from bayesbench.models.data import ModelData
from bayesbench.models.posterior import Posterior
from bayesbench.models.spec import Model
from bayesbench.models.standardised import CONSTANTS, is_textbook, log_scale_prior, noise_floor

_NORMAL_PRIORS = {
    "log_nu": (CONSTANTS.log_nu_mean, CONSTANTS.log_nu_sd),
    "log_s0_squared": (0, CONSTANTS.log_s0_squared_sd),
    "log_concentration": (counts.LOG_CONCENTRATION_MEAN, counts.LOG_CONCENTRATION_SD),
}


def log_priors(posterior: Posterior, data: ModelData, model: Model) -> dict[str, Floats]:
    """At each draw, the log density of each top-level prior that is not flat, up to a constant."""
    parameters, quantities, parts = posterior.parameters, posterior.quantities, {}
    for name, draws in parameters.items():
        for suffix, (mean, sd) in _NORMAL_PRIORS.items():
            if name.endswith(suffix):
                parts[name] = -(((draws - mean) / sd) ** 2) / 2
    if "scale" in parameters and not model.tau:
        floors = parameters["scale"] / noise_floor(data.independent_part)
        parts["scale"] = log_scale_prior(floors, CONSTANTS.spread_sd)
    mean_name = "population" if "population" in quantities else "fixed"
    for name, prior in ((mean_name, model.mean), ("tau", model.tau)):
        if prior and name in quantities:
            density = prior.log_density().at(quantities[name])
            # A draw on the edge of a prior can be rounded to just outside it.
            parts[name] = np.maximum(density, density[np.isfinite(density)].min(initial=0))
    return parts


def log_likelihood(posterior: Posterior, data: ModelData) -> Floats:
    """At each draw, all that stands between the priors and the data.

    That is the likelihood of the means given the effects, with variances integrated out, and of
    the effects' average and SD given the population.
    """
    moments, parameters = data.independent_part, posterior.parameters
    squares = (moments.mean - posterior.quantities["effect"]) ** 2 / moments.error
    df = np.minimum(moments.df, 1e9)  # a known variance gives the normal limit
    total = np.asarray(-np.log1p(squares / df) @ (df + 1) / 2)
    if "seen_sd" in parameters:
        count, sd = len(moments), parameters["seen_sd"]
        ratio = (parameters["effects_sd"] / sd) ** 2
        total += (count - 1) * (np.log(np.maximum(ratio, 1e-300)) - ratio) / 2
        total -= count * ((parameters["average"] - parameters["seen_mean"]) / sd) ** 2 / 2
    return total


def tau_prior(tau: Floats, posterior: Posterior, data: ModelData, model: Model) -> Floats:
    """The prior density of ``tau``; up to a constant, unless the prior is the user's."""
    if model.tau:
        return np.exp(model.tau.log_density().at(tau))
    if not (posterior.hierarchical and is_textbook(data, model)):
        return 1 / tau
    floors = tau / noise_floor(data.independent_part)
    return np.asarray(np.exp(log_scale_prior(floors, CONSTANTS.spread_sd)) / tau)
