"""The prior and likelihood of a fit, as densities, for checks and plots that need them."""

import numpy as np

from bayesbench.base.arrays import Floats
from bayesbench.models import counts
from bayesbench.models.data import ModelData
from bayesbench.models.posterior import Posterior
from bayesbench.models.spec import Model
from bayesbench.models.standardised import CONSTANTS, noise_floor


def log_prior(posterior: Posterior, model: Model) -> Floats:
    """At each draw, the log density of the top-level priors, up to a constant."""
    parameters, quantities = posterior.parameters, posterior.quantities
    total = np.zeros(len(quantities["effect"]))
    normals = {
        "log_nu": (CONSTANTS.log_nu_mean, CONSTANTS.log_nu_sd),
        "log_s0_squared": (0, CONSTANTS.log_s0_squared_sd),
        "log_concentration": (counts.LOG_CONCENTRATION_MEAN, counts.LOG_CONCENTRATION_SD),
    }
    for name, draws in parameters.items():
        for suffix, (mean, sd) in normals.items():
            if name.endswith(suffix):
                total -= ((draws - mean) / sd) ** 2 / 2
    if "spread" in parameters and (model.adaptive or not model.tau):
        total += CONSTANTS.log_spread_prior(parameters["spread"])
    if model.mean:
        total += model.mean.log_density().at(quantities.get("population", quantities["fixed"]))
    if model.tau:
        total += model.tau.log_density().at(quantities["tau"])
    return np.nan_to_num(total, neginf=total[np.isfinite(total)].min())


def log_likelihood(posterior: Posterior, data: ModelData) -> Floats:
    """At each draw, that of the scenario means given the effects, with variances integrated out."""
    moments = data.independent_part
    squares = (moments.mean - posterior.quantities["effect"]) ** 2 / moments.error
    df = np.minimum(moments.df, 1e9)  # a known variance gives the normal limit
    return np.asarray(-np.log1p(squares / df) @ (df + 1) / 2)


def tau_prior(tau: Floats, posterior: Posterior, data: ModelData, model: Model) -> Floats:
    """The prior density of ``tau``; up to a constant, unless the prior is the user's."""
    if model.tau:
        return np.exp(model.tau.log_density().at(tau))
    if model.adaptive or not posterior.hierarchical:
        return 1 / tau
    floor = noise_floor(data.independent_part)
    spread = np.arcsinh(tau / floor)
    return np.asarray(np.exp(CONSTANTS.log_spread_prior(spread)) / np.hypot(floor, tau))
