"""The levels above the effects: the anchor, the population, and the regression on factors.

Each variable is built from noise and the one below it, so NUTS has an easy task, and a wide prior
on tau is one potential. Under any other prior the quantity is a variable of its own, and a
potential ties it to the level below. The model is the same either way.
"""

from typing import Any

import numpy as np

from bayesbench.models.anchor import Anchor, Errors, anchored, weighted_average
from bayesbench.models.data import ModelData
from bayesbench.models.population import (
    LEAST_SD,
    Population,
    PopulationDraws,
    new_scenario_z,
    stretched,
    unstretched,
    widening,
)
from bayesbench.models.priors import FLAT, Prior
from bayesbench.models.pymc_forms.parts import Parts, pm, pt, user_variable
from bayesbench.models.regression import Regression
from bayesbench.models.spec import Model

_CONSTANTS = Population._fields[:-2]
# Ratios of a prior's quartiles, and of its support to them. They change only the coordinates.
_WIDE, _FAR = 1.8, 100


def inputs(data: ModelData, model: Model, anchor: Anchor) -> dict[str, Any]:
    """The numbers that the population and the regression need."""
    numbers: dict[str, Any] = {"anchor": anchor.weights}
    if len(data.moments) > 1:
        level = Population.of(data.independent_part, anchor, model)
        numbers |= {name: getattr(level, name) for name in _CONSTANTS}
    if data.factors.size:
        numbers |= Regression.of(data.factors, equal_variances=not model.adaptive)._asdict()
    return numbers


def anchor_inputs(data: ModelData, anchor: Anchor) -> dict[str, Any]:
    """The numbers that `around_means` needs."""
    numbers: dict[str, Any] = {"errors": np.array(anchor.errors), "mean_error": anchor.mean_error}
    df = {
        "error_df": anchor.df,
        "mean_error_df": anchor.mean_error_df if data.clustered else np.inf,
    }
    if anchor.differs_from(data.weights):
        numbers |= {
            "trust": anchor.trust,
            "telling_tau": anchor.telling_tau,
            "log_ratios": anchor.matched_log_ratios(),
        }
    return numbers | {name: value for name, value in df.items() if np.isfinite(value)}


def around_means(parts: Parts, pattern: Any, response: Any, means: Any, errors: Errors) -> Any:
    """Anchor the effects at the average of ``means``, and add the levels above them.

    ``errors`` are the hierarchy's own, which serve where the inputs give no estimate of them.
    Returns how far the population's mean is from that average, in SDs under flat priors.
    """
    weights, estimate = parts["weights"], means @ parts["anchor"]
    if "errors" in parts:
        errors = Errors(*(parts["errors"][i] for i in range(3)))
    ratio = _variance_ratio(parts, "error")
    error = errors.anchor * ratio
    if "mean_error" in parts:
        own = _variance_ratio(parts, "mean_error") if "mean_error_df" in parts else ratio
        pm.Deterministic("mc_error", pt.sqrt(parts["mean_error"] * own))
    if "scenarios" not in parts:
        parts.contrast("effect", _lone_average(parts, estimate, error)[None], "scenario")
        return 0.0
    if parts.model.mean:
        above, variance = population(parts, pattern, estimate, error)
        shrinkage = error / variance
        sd = above.seen_sd * pt.sqrt(shrinkage * parts["concentration"])
        average = estimate + shrinkage * (above.seen_mean - estimate)
        average += sd * pm.Normal("average_noise")
    else:
        average = estimate + pt.sqrt(error) * pm.Normal("average_noise")
        above, variance = population(parts, pattern, average, error)
    fixed = average = pm.Deterministic("average", average)
    if "trust" in parts:
        anchor = Anchor(parts["anchor"], parts["trust"], parts["telling_tau"], errors)
        ratios, noise = (ratio, ratio), pm.Normal("weights_noise")
        if "error_df" in parts:
            own, weighted = parts["log_ratios"][0], parts["log_ratios"][1]
            ratios = ratio, pt.exp(pt.interp(pt.log(ratio), own, weighted))
        fixed = weighted_average(average, anchor, weights, means, pattern, above.tau, ratios, noise)
    fixed = parts.contrast("fixed", fixed)
    effect = parts.contrast("effect", anchored(pattern, response, weights, fixed), "scenario")
    regression(parts, effect + average - effect @ parts["anchor"], average, above)
    return (above.seen_mean - estimate) / pt.sqrt(variance)


def _variance_ratio(parts: Parts, name: str) -> Any:
    """A variance over its estimate; 1 if it is known."""
    if f"{name}_df" not in parts:
        return 1.0
    return 1 / pm.Gamma(f"{name}_precision", parts[f"{name}_df"] / 2, parts[f"{name}_df"] / 2)


def _lone_average(parts: Parts, estimate: Any, error: Any) -> Any:
    if not parts.model.mean:
        return parts.contrast("fixed", estimate + pt.sqrt(error) * pm.Normal("average_noise"))
    fixed = parts.free_contrast("fixed", parts.model.mean)
    pm.Potential("average_fit", pm.logp(pm.Normal.dist(fixed, pt.sqrt(error)), estimate))
    return fixed


def population(parts: Parts, pattern: Any, average: Any, error: Any) -> tuple[PopulationDraws, Any]:
    """Add the population, and a new scenario. Also returns the variance of its mean's estimate.

    Under a prior on the mean, ``average`` is the observed one, with sampling variance ``error``.
    Otherwise it is the effects' own.
    """
    model, level = parts.model, Population._make([*(parts[x] for x in _CONSTANTS), FLAT, FLAT])
    deviations, half_df = pattern - pattern.mean(), (level.scenarios - 1) / 2
    sd = pt.sqrt(deviations @ deviations / (2 * half_df))
    sd = pm.Deterministic("effects_sd", pt.maximum(sd, LEAST_SD))
    shape: tuple[Any, Any, Any] = 0.0, 1.0, 1.0
    if model.adaptive:
        shape = (
            pm.Beta("unseen_share", 1, level.rarity),
            pm.LogNormal("unseen_size", level.size_mean, level.size_sd),
            pm.Deterministic("tail_factor", pt.exp(level.tails_sd * pm.Normal("tail_noise"))),
        )
    wider, factor = widening(*shape)
    tau = _tau(parts, sd, wider, half_df)
    seen_sd = pm.Deterministic("seen_sd", tau / wider)

    variance = error + level.concentration * seen_sd**2
    if model.mean:
        mean = parts.free_contrast("population", model.mean)
        seen_mean, slope = unstretched(mean, seen_sd, factor)
        seen_mean = pm.Deterministic("seen_mean", seen_mean)
        fit = pm.logp(pm.Normal.dist(seen_mean, pt.sqrt(variance)), average)
        pm.Potential("average_fit", fit + pt.log(slope))
    else:
        noise = seen_sd * pt.sqrt(level.concentration) * pm.Normal("mean_noise")
        seen_mean = pm.Deterministic("seen_mean", average + noise)
        mean = parts.contrast("population", stretched(seen_mean, seen_sd, factor))

    position = pt.minimum(pm.Uniform("new_likeness", 0, 1) * level.scenarios, level.scenarios - 1)
    picked = deviations[position.astype("int64")]
    z = new_scenario_z(level, picked, sd, pm.Normal("new_noise"))
    parts.contrast("new_scenario", mean + tau * z)
    return PopulationDraws(seen_mean, seen_sd, *shape, mean, tau), variance


def _tau(parts: Parts, sd: Any, wider: Any, half_df: Any) -> Any:
    prior = parts.model.tau
    if prior and not _is_gentle(prior):
        tau = user_variable("tau", prior, positive=True)
        ratio = (sd * wider / tau) ** 2
        pm.Potential("effects_sd_fit", half_df * (pt.log(ratio) - ratio))
        return tau
    tau = sd * wider / pt.sqrt(pm.Gamma("variance_ratio", half_df, half_df))
    pm.Deterministic("tau", parts.bounded(tau))
    if prior:  # it replaces the default, which is 1 / tau
        pm.Potential("tau_prior", pm.logp(prior.to_pymc(), tau) + pt.log(tau))
    return tau


def _is_gentle(prior: Prior) -> bool:
    """Whether a prior on tau is wide, and has no edge for NUTS to run into."""
    table = prior.log_density().positive()
    lower, upper = table.quantile(np.array([0.25, 0.75]))
    edgeless = table.knots[0] < lower / _FAR and table.knots[-1] > upper * _FAR
    return bool(edgeless and upper > _WIDE * lower)


def regression(parts: Parts, effect: Any, average: Any, above: PopulationDraws) -> None:
    """Add the coefficients of any factors."""
    if "basis" not in parts:
        return
    noise, null = (pm.Normal(x, dims="scenario") for x in ("residual_noise", "residual_null"))
    design = Regression._make(parts[name] for name in Regression._fields)
    gap = above.population - average if parts.model.mean else None
    coefficient, own, pooled = design.draw(effect, noise, null, above.tau / above.seen_sd, gap)
    pm.Deterministic("coefficient", coefficient, dims="term")
    pm.Deterministic("residual_sd", own, dims="scenario")
    pm.Deterministic("residual_tau", pooled)
