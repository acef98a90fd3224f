"""0/1 scores, as beta-binomial layers."""

from typing import Any

import numpy as np

from bayesbench.base.arrays import Floats
from bayesbench.models import counts
from bayesbench.models.anchor import Anchor, anchored
from bayesbench.models.data import ModelData
from bayesbench.models.pymc_forms import tallies, upper
from bayesbench.models.pymc_forms.parts import Parts, log_small_gamma, pm, pt
from bayesbench.models.spec import Model


def inputs(data: ModelData, model: Model) -> dict[str, Any]:
    """Every number that `build` needs."""
    assert data.counts
    anchor, rng = Anchor.of(data, model), np.random.default_rng(0)
    numbers = upper.inputs(data, model, anchor) | {
        "bound": data.bound,
        "weights": data.weights,
        "least_error": data.least_variance / data.moments.count,
        "equal_tallies": np.array(counts.tallies_of(data.counts, data.equal, rng)),
    }
    if anchor.differs_from(data.weights):
        numbers["weighted_tallies"] = np.array(counts.tallies_of(data.counts, data.fixed, rng))
    if isinstance(data.counts, counts.RateCounts):
        numbers |= {"aim": data.counts.aim, "sign": 1.0 * data.counts.sign}
    for name, layer in data.counts.layers.items():
        numbers |= {f"{name}_successes": layer.successes, f"{name}_trials": layer.trials}
    return numbers


def build(parts: Parts) -> None:
    """Add the variables."""
    if "direction_trials" in parts:
        direction, discordance = _rates(parts, "direction"), _rates(parts, "discordance")
        pattern = discordance * (2 * direction - 1)
        error = (discordance - pattern**2) / parts["discordance_trials"]
    elif "aim" in parts:
        rate = _rates(parts, "rate")
        pattern = parts["sign"] * (rate - parts["aim"])
        error = rate * (1 - rate) / parts["rate_trials"]
    else:
        a, b = _rates(parts, "a"), _rates(parts, "b")
        pattern, error = a - b, a * (1 - a) / parts["a_trials"] + b * (1 - b) / parts["b_trials"]
    pattern, error = pattern * parts["bound"], error * parts["bound"] ** 2
    pm.Deterministic("mc_error", pt.sqrt(error.mean()))
    fixed = average = pm.Deterministic("average", tallies.average("equal", parts["equal_tallies"]))
    upper.population(parts, pattern, average, 0.0)
    if "weighted_tallies" in parts:
        fixed = tallies.average("weighted", parts["weighted_tallies"])
    weights, fixed = parts["weights"], parts.contrast("fixed", fixed)
    response = weights * (error + parts["least_error"])
    parts.contrast("effect", anchored(pattern, response, weights, fixed), "scenario")


def _rates(parts: Parts, layer: str) -> Any:
    """The counts are observed with the rates integrated out, which are then rebuilt from noise."""
    successes, trials = parts[f"{layer}_successes"], parts[f"{layer}_trials"]
    # A standard logistic logit makes the mean uniform.
    logit = pm.Logistic(f"{layer}_logit_mean", 0, 1)
    log_concentration = pm.TruncatedNormal(
        f"{layer}_log_concentration",
        mu=counts.LOG_CONCENTRATION_MEAN,
        sigma=counts.LOG_CONCENTRATION_SD,
        lower=counts.LEAST_LOG_CONCENTRATION,
        upper=counts.MOST_LOG_CONCENTRATION,
    )
    a, b = (pt.exp(log_concentration) * pt.sigmoid(x) for x in (logit, -logit))
    # PyMC's own beta-binomial would round the fractional counts of overlapping splits.
    pm.CustomDist(
        f"observed_{layer}",
        *(trials, a, b),
        logp=_density,
        random=_draws,
        class_name="BetaBinomial",
        observed=successes,
        dims="scenario",
    )
    up = log_small_gamma(f"{layer}_success", a + successes, dims="scenario")
    down = log_small_gamma(f"{layer}_failure", b + trials - successes, dims="scenario")
    return pm.Deterministic(f"{layer}_rate", pt.sigmoid(up - down), dims="scenario")


def _density(value: Any, trials: Any, a: Any, b: Any) -> Any:
    return counts.log_beta_binomial(value, trials, a, b, pt.gammaln)


def _draws(trials: Floats, a: Floats, b: Floats, rng: Any, size: Any) -> Any:
    return rng.binomial(np.rint(trials).astype(int), rng.beta(a, b, size)).astype(float)
