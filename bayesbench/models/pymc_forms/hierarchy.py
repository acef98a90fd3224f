"""The hierarchy of scenario effects, which the likelihoods for continuous scores share.

NUTS sees standard normal-looking variables only. The effects are integrated out and then
rebuilt from noise, and the coefficients and variances are expressed relative to their
conditional posteriors. That removes the funnels that few scenarios or replicates would cause.
These changes of variable are our own, and leave the model of `bayesbench.models.gibbs` as it is.
"""

from typing import Any, NamedTuple

import numpy as np

from bayesbench.models.anchor import Anchor, Errors
from bayesbench.models.data import ModelData
from bayesbench.models.pymc_forms import upper
from bayesbench.models.pymc_forms.parts import Parts, flat, log_gamma, pm, pt, user_variable
from bayesbench.models.spec import Model
from bayesbench.models.standardised import CONSTANTS, StandardisedData, is_textbook, standardise


class Hierarchy(NamedTuple):
    """By scenario, in the score's units: the prior's mean and variance, and the sampling variance.

    ``mean`` is the population's in the textbook model, where ``shared`` is the seeds' own error.
    """

    location: Any
    between: Any
    error: Any
    intercept: Any
    scale: Any
    mean: Any
    shared: Any


def inputs(data: ModelData, model: Model) -> tuple[dict[str, Any], StandardisedData]:
    """The numbers that the hierarchy and the levels above it need; and the data standardised."""
    anchor = Anchor.of(data, model)
    standard = standardise(data, model)
    numbers: dict[str, Any] = {
        "unit": standard.unit,
        "floor": standard.floor * standard.unit,
        "means": data.moments.mean,
        "variances": data.independent_part.variance,
        "replicates": standard.replicates,
        "weights": data.weights,
        "loading": data.loading,
        "restoring": standard.restoring,
        "own_share": 1 - data.correlation,
    }
    if model.adaptive:
        numbers |= {"log_sd": standard.log_sd, "effect_df": standard.effect_df}
    if len(standard.covariates):
        numbers["covariates"] = standard.covariates
    if standard.shared_sd:
        numbers["shared_sd"] = standard.shared_sd * standard.unit
    if not is_textbook(data, model):
        numbers |= upper.inputs(data, model, anchor) | upper.anchor_inputs(data, anchor)
    if data.counts:
        numbers["bound"] = np.float64(data.bound)
    return numbers, standard


def hierarchy(parts: Parts, error: Any) -> Hierarchy:
    """The effects' prior, in coordinates that suit means with these sampling variances."""
    model, textbook = parts.model, "anchor" not in parts
    column, precision = pt.ones_like(parts["means"]), 1.0
    covariates = [parts["covariates"]] if "covariates" in parts else []
    if model.adaptive:
        column = pt.exp(pm.Uniform("growth", 0, 1) * parts["log_sd"])
        covariates.append(column[None, :])
        half = parts["effect_df"] / 2
        precision = pt.exp(log_gamma("precision", half, dims="scenario")) / half
    scale = pm.Deterministic("scale", _scale(parts, textbook))
    between = (scale * column) ** 2 / precision
    shared = pm.Normal("shared_noise") * parts["shared_sd"] if "shared_sd" in parts else 0.0
    if textbook and model.mean:
        mean = parts.free_contrast("population", model.mean)
        intercept, location = mean + shared, (mean + shared) * column
    else:
        intercept, location = _location(parts, covariates, scale, between + error)
        mean = parts.contrast("population", intercept - shared) if textbook else None
    return Hierarchy(location, between, error, intercept, scale, mean, shared)


def _scale(parts: Parts, textbook: bool) -> Any:
    if (tau := parts.model.tau) and textbook:
        return user_variable("tau", tau, positive=True)
    if tau:
        start = pt.minimum(parts["floor"], tau.log_density().positive().quantile(0.5))
        return start * pt.exp(flat("scale_offset"))
    spread = pm.HalfNormal("spread", CONSTANTS.spread_sd, initval=1.0)
    pm.Potential("spread_lift", pt.log(pt.tanh(spread)))
    scale = parts["floor"] * pt.sinh(spread)
    return pm.Deterministic("tau", scale) if textbook else scale


def _location(parts: Parts, covariates: list[Any], scale: Any, variance: Any) -> tuple[Any, Any]:
    """Write the coefficients as their generalised least-squares values plus whitened offsets."""
    design = pt.concatenate([*covariates, pt.ones_like(parts["means"])[None, :]])
    terms = sum(rows.type.shape[0] for rows in covariates)
    precision = pt.zeros(1)
    if terms:
        chi_squared = 2 * pt.exp(log_gamma("slope_precision", 0.5))
        slope_precision = chi_squared / (CONSTANTS.slope_width * scale) ** 2
        precision = pt.concatenate([pt.ones(terms) * slope_precision, precision])
    factor = pt.linalg.cholesky((design / variance) @ design.T + pt.diag(precision))
    whitened = pt.linalg.solve_triangular(factor, design @ (parts["means"] / variance), lower=True)
    whitened += flat("coefficient_offset", shape=terms + 1)
    coefficients = pt.linalg.solve_triangular(factor.T, whitened, lower=False)
    prior = (pt.log(precision[:terms]).sum() - precision @ coefficients**2) / 2
    pm.Potential("coefficient_prior", prior - pt.log(pt.diag(factor)).sum())
    if terms:
        pm.Deterministic("slopes", coefficients[:terms])
    return coefficients[-1], coefficients @ design


def shrunken(parts: Parts, prior: Hierarchy) -> Any:
    """The effects given the means, before they are anchored."""
    reliability = prior.between / (prior.between + prior.error)
    noise = pt.sqrt(reliability * prior.error) * pm.Normal("effect_noise", dims="scenario")
    return prior.location + reliability * (parts["means"] - prior.location) + noise


def report(parts: Parts, prior: Hierarchy, pattern: Any, means: Any) -> None:
    """Add all that is reported. ``means`` are the unshrunken estimates of the effects."""
    weights, loading = parts["weights"], parts["loading"]
    if "mean_error" not in parts:
        pm.Deterministic("mc_error", pt.sqrt(prior.error.mean() / parts["own_share"]))
    if "anchor" not in parts:
        if "shared_sd" in parts:
            pattern = pattern - prior.shared * loading / loading.mean()
        parts.contrast("fixed", parts.contrast("effect", pattern, "scenario") @ weights)
        parts.contrast("new_scenario", prior.mean + prior.scale * pm.Normal("new_noise"))
        pm.Deterministic("intercept", prior.intercept)
        return
    # The weights times the effects' conditional covariance, as in `chain_state.keep`.
    weight = 1 / (prior.between + prior.error)
    pull, information = prior.error * weight, weight.sum()
    shared = (1 - pull) * loading + pull * (weight @ loading) / information
    response = (1 - pull) * prior.error * weights + pull * (pull @ weights) / information
    response += shared * (shared @ weights) + parts["restoring"] * pull * prior.error * weights
    pairs = (parts["anchor"] ** 2, parts["anchor"] * weights, weights**2)
    errors = Errors(*(pair @ prior.error for pair in pairs))
    z = upper.around_means(parts, pattern, response, means, errors)
    centre = prior.intercept + weight @ (parts["means"] - prior.location) / information
    pm.Deterministic("intercept", centre + z / pt.sqrt(information))
