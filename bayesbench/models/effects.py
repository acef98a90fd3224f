"""The first stage: draws of each scenario's true contrast, from a hierarchical model."""

from dataclasses import dataclass, field, replace
from types import ModuleType
from typing import Literal

import numpy as np
from numpy.random import Generator

from bayesbench.base.arrays import Floats
from bayesbench.models import nuts
from bayesbench.models.averages import even_normal, even_t
from bayesbench.models.data import ModelData
from bayesbench.models.spec import Model, Sampling
from bayesbench.models.standardised import StandardisedData, standardise, unit_of

Engine = Literal["gibbs", "nuts", "exact"]
_PARAMETERS = ("spread", "growth", "log_nu", "log_s0_squared", "mu", "slopes", "tail_df")
# Rounding the growth to this many steps spares an exponential for every draw and scenario.
_GROWTH_STEPS = 64


@dataclass(frozen=True, eq=False)
class Effects:
    """Draws in the score's units; rows run chain by chain.

    Attributes
    ----------
    effect
        Each scenario's true contrast.
    error
        Two columns: the sampling variances of the plain and the weighted average of the means.
    predictive_z
        Where one more scenario falls in the population, with mean 0 and variance 1.
    parameters
        The model's own parameters.
    rates
        For a model of counts, each layer's rates by scenario.
    """

    effect: Floats
    error: Floats
    predictive_z: Floats
    engine: Engine
    parameters: dict[str, Floats] = field(default_factory=dict)
    rates: list[Floats] | None = None
    divergences: int = 0


def of_counts(
    data: ModelData, model: Model, sampling: Sampling, form: ModuleType | None, rng: Generator
) -> Effects:
    """Sample the beta-binomial layers: on their grids, or by NUTS on the PyMC ``form``."""
    assert data.counts
    layers, size, divergences = data.counts.layers, sampling.size, 0
    parts = ["logit_mean", "log_concentration"]
    if form:
        draws, divergences = nuts.sample(form, form.inputs(data, model), Model(), sampling, rng)
        hyper = {name: np.column_stack([draws[f"{name}_{x}"] for x in parts]) for name in layers}
    else:
        hyper = {name: layer.hyperparameters(size, rng) for name, layer in layers.items()}
    rates = [layer.rates(hyper[name], rng) for name, layer in layers.items()]
    parameters = {
        f"{name}_{part}": hyper[name][:, column]
        for name in layers
        for column, part in enumerate(parts)
    }
    predictive_z = even_normal(size, rng)
    effect, error = data.counts.moments(rates)
    errors = _average_errors(error, data.weights)
    engine: Engine = "nuts" if form else "exact"
    return Effects(effect, errors, predictive_z, engine, parameters, rates, divergences)


def of_means(
    data: ModelData, model: Model, sampling: Sampling, form: ModuleType | None, rng: Generator
) -> Effects:
    """Sample the hierarchy of means: by the fast sampler, or by NUTS on the PyMC ``form``."""
    moments, divergences = data.independent_part, 0
    standard, unit = standardise(moments, data.weights, data.factors, model), unit_of(moments)
    draws: dict[str, Floats]
    if form:
        # The adaptive model meets a user's priors later, so one compilation serves them all.
        structure = Model() if model.adaptive else model
        trace, divergences = nuts.sample(form, form.inputs(data, model), structure, sampling, rng)
        draws = {"growth": np.zeros(sampling.size), "slopes": np.zeros((sampling.size, 0))}
        draws |= {name: x for name, x in trace.items() if name in _PARAMETERS}
        effect = trace["effect"] / unit
        error = _average_errors(trace["error"], data.weights) / unit**2
    else:
        from bayesbench.models import chains  # importing numba takes a third of a second

        draws = chains.sample(standard, sampling.chains, sampling.draws, sampling.effort, rng)
        effect, error = draws.pop("effect"), draws.pop("error")
    scale = standard.floor * np.sinh(draws["spread"])
    predictive_z = _predictive_z(standard, draws, scale, rng)
    parameters = draws | {"mu": draws["mu"] * unit, "scale": scale * unit}
    effect *= unit
    engine: Engine = "nuts" if form else "gibbs"
    effects = Effects(effect, error * unit**2, predictive_z, engine, parameters, None, divergences)
    return _with_shared_error(effects, data, rng) if data.correlation else effects


def _average_errors(error: Floats, weights: Floats) -> Floats:
    """Reduce each scenario's sampling variance to the two columns of `Effects.error`."""
    return np.column_stack([error.sum(axis=1) / len(weights) ** 2, error @ weights**2])


def _with_shared_error(effects: Effects, data: ModelData, rng: Generator) -> Effects:
    """Add back the error common to all scenarios, which no data can tell from the mean."""
    df = min(variance.df for variance in data.equal)
    loading = np.sqrt(data.correlation * data.moments.error)
    common = np.multiply.outer(even_t(df, len(effects.effect), rng), loading)
    return replace(
        effects,
        effect=effects.effect + common,
        error=effects.error / (1 - data.correlation),
        parameters=effects.parameters | {"mu": effects.parameters["mu"] + common.mean(axis=1)},
    )


def _predictive_z(
    data: StandardisedData, draws: dict[str, Floats], scale: Floats, rng: Generator
) -> Floats:
    """Draw from the effects equation at a random scenario's covariates, then standardise."""
    size, scenarios = len(scale), len(data.mean)
    level = np.rint(draws["growth"] * _GROWTH_STEPS).astype(int)
    columns = np.exp(np.multiply.outer(np.linspace(0, 1, _GROWTH_STEPS + 1), data.log_sd))
    centred = columns - columns.mean(axis=1, keepdims=True)
    covariates = data.covariates - data.covariates.mean(axis=1, keepdims=True)
    mu, slopes = draws["mu"], draws["slopes"]
    df = data.constants.effect_df
    noise = even_t(df if data.adaptive else np.inf, size, rng)
    noise_variance = scale**2 * (df / (df - 2) if data.adaptive else 1)
    squares = (
        mu**2 * np.vecdot(centred, centred)[level]
        + 2 * mu * np.vecdot(slopes, (centred @ covariates.T)[level])
        + np.vecdot(slopes @ (covariates @ covariates.T), slopes)
        + noise_variance * np.vecdot(columns, columns)[level]
    )
    picked = rng.integers(scenarios, size=size)
    new = mu * centred[level, picked] + np.vecdot(slopes, covariates.T[picked])
    new += scale * columns[level, picked] * noise
    return np.asarray(new / np.sqrt(squares / scenarios))
