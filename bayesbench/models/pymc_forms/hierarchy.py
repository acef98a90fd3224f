"""The hierarchy of scenario effects, which the likelihoods for continuous scores share.

NUTS sees standard normal-looking variables only. The effects are integrated out and then
rebuilt from noise, and the coefficients and variances are expressed relative to their
conditional posteriors. That removes the funnels that few scenarios or replicates would cause.
These changes of variable are our own, and leave the model of `bayesbench.models.gibbs` as it is.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from bayesbench.models.data import ModelData
from bayesbench.models.priors import Prior
from bayesbench.models.spec import Model
from bayesbench.models.stack import load
from bayesbench.models.standardised import CONSTANTS, StandardisedData, standardise, unit_of

pm = load("pymc")
pt = load("pytensor.tensor")


def shared_inputs(data: ModelData, model: Model) -> tuple[dict[str, Any], StandardisedData]:
    """The numbers that the hierarchy needs, and the data in standard units."""
    moments = data.independent_part
    if not moments.variance.any():
        raise ValueError("No scenario's replicates vary, so there is no model to build.")
    standard = standardise(moments, data.weights, data.factors, model)
    inputs: dict[str, Any] = {
        "unit": np.float64(unit_of(moments)),
        "floor": np.float64(standard.floor),
        "weights": data.weights,
        "means": standard.mean,
        "variances": standard.variance,
        "replicates": standard.replicates,
    }
    if model.adaptive:
        inputs |= {"log_sd": standard.log_sd, "effect_df": standard.effect_df}
    if len(standard.covariates):
        inputs |= {"covariates": standard.covariates, "covariate_sd": standard.covariate_sd}
    return inputs, standard


def build_around(
    effects: Callable[[dict[str, Any], Model], tuple[Any, Any]],
    values: dict[str, Any],
    model: Model,
    labels: list[Any] | None,
) -> Any:
    """Build a model whose ``effects`` gives each scenario's effect and sampling variance.

    ``effect`` and ``fixed`` are in the score's units.
    """
    with pm.Model(coords={"scenario": labels or range(len(values["means"]))}) as built:
        data = {name: pm.Data(name, value, shape=np.shape(value)) for name, value in values.items()}
        effect, error = effects(data, model)
        pm.Deterministic("error", error * data["unit"] ** 2, dims="scenario")
        effect = pm.Deterministic("effect", effect * data["unit"], dims="scenario")
        pm.Deterministic("fixed", pt.dot(effect, data["weights"]))
    return built


def gamma(name: str, shape: Any) -> Any:
    """A Gamma(shape, 1) variable for each scenario, written so that both tails are gentle."""
    offset = pm.Flat(name, dims="scenario") / (2 * pt.sqrt(shape))
    # 2 asinh is linear near zero; on the right the variable then grows as a square, not as exp.
    log_gamma = pt.log(shape) + offset + pt.arcsinh(offset) - (pt.sqrt(1 + offset**2) - 1)
    slope = (1 + (1 - offset) / pt.sqrt(1 + offset**2)) / pt.sqrt(shape)
    density = shape * log_gamma - pt.exp(log_gamma) - pt.gammaln(shape) + pt.log(slope)
    pm.Potential(f"{name}_prior", density.sum())
    return pt.exp(log_gamma)


def shrunken(data: dict[str, Any], model: Model, error: Any, observed: bool) -> tuple[Any, Any]:
    """The effects' prior times a normal likelihood for the means; also that log likelihood."""
    spread = _spread(data, None if model.adaptive else model.tau)
    column, precision = pt.ones_like(data["means"]), 1.0
    if model.adaptive:
        column = pt.exp(pm.Uniform("growth", 0, 1) * data["log_sd"])
        precision = gamma("precision_offset", data["effect_df"] / 2) * 2 / data["effect_df"]
    between = (data["floor"] * pt.sinh(spread) * column) ** 2 / precision
    location = _location(data, column, between + error, None if model.adaptive else model.mean)
    total_sd = pt.sqrt(between + error)
    if observed:
        pm.Normal("observed_mean", location, total_sd, observed=data["means"], dims="scenario")
    else:
        pm.Potential("rough_fit", pm.logp(pm.Normal.dist(location, total_sd), data["means"]).sum())
    reliability = between / (between + error)
    noise = pt.sqrt(reliability * error) * pm.Normal("effect_noise", dims="scenario")
    effect = location + reliability * (data["means"] - location) + noise
    return effect, pm.logp(pm.Normal.dist(effect, pt.sqrt(error)), data["means"]).sum()


def _spread(data: dict[str, Any], tau: Prior | None) -> Any:
    if tau is None:
        spread = pm.HalfNormal("spread", CONSTANTS.spread_sd)
        pm.Potential("spread_lift", pt.log(pt.tanh(spread)))
        return spread
    variable = _user_variable("tau", tau)
    if tau.log_density().knots[0] < 0:
        raise ValueError(f"With sampler='nuts', tau needs a prior on positive values, not {tau!r}.")
    return pm.Deterministic("spread", pt.arcsinh(variable / (data["unit"] * data["floor"])))


def _user_variable(name: str, prior: Prior) -> Any:
    return getattr(pm, prior.name)(name, **dict(prior.parameters))


def _location(data: dict[str, Any], column: Any, variance: Any, mean: Prior | None) -> Any:
    """Write the coefficients as their generalised least-squares values plus whitened offsets."""
    terms = data["covariates"].type.shape[0] if "covariates" in data else 0
    known = 0.0
    rows, prior_precision = [], []
    if terms:
        rows.append(data["covariates"])
        prior_precision.append(data["covariate_sd"] ** -2)
    if mean:
        known = pm.Deterministic("mu", _user_variable("population", mean) / data["unit"]) * column
    else:
        rows.append(column[None, :])
        prior_precision.append(pt.zeros(1))
    if not rows:
        return known
    design, precision = pt.concatenate(rows), pt.concatenate(prior_precision)
    factor = pt.linalg.cholesky((design / variance) @ design.T + pt.diag(precision))
    projection = design @ ((data["means"] - known) / variance)
    whitened = pt.linalg.solve_triangular(factor, projection, lower=True)
    whitened += pm.Flat("coefficient_offset", shape=terms if mean else terms + 1)
    coefficients = pt.linalg.solve_triangular(factor.T, whitened, lower=False)
    prior = -pt.dot(precision, coefficients**2) / 2
    pm.Potential("coefficient_prior", prior - pt.log(pt.diag(factor)).sum())
    if terms:
        pm.Deterministic("slopes", coefficients[:terms])
    if mean is None:
        pm.Deterministic("mu", coefficients[-1])
    return known + coefficients @ design
