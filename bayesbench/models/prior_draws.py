"""Draws from the prior, and the scenario means that it predicts.

A flat prior cannot be drawn from, so a wide one on the data's own scale stands in for it.
"""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy import special

from bayesbench.base.arrays import Floats
from bayesbench.models import counts
from bayesbench.models.anchor import Anchor
from bayesbench.models.data import ModelData
from bayesbench.models.population import (
    Population,
    PopulationDraws,
    draw_new_scenario,
    draw_population,
    mean_and_sd,
    unseen,
    unstretched,
    widening,
)
from bayesbench.models.predictive import BetaBinomial
from bayesbench.models.spec import Model
from bayesbench.models.standardised import CONSTANTS, standardise

# The stand-ins, in root mean squares of the scenario means: an SD, and a log-uniform's range.
_MEAN_SD, _TAU_RANGE = 3.0, (0.03, 3.0)


class PriorDraws(NamedTuple):
    """Quantities by name, the means that they predict, and the stand-ins in words."""

    quantities: dict[str, Floats]
    means: Floats
    stand_ins: list[str]


def of_means(data: ModelData, model: Model, size: int, rng: Generator) -> PriorDraws:
    """Draw from the top down, holding the sampling variances at their observed values."""
    moments, anchor, stand_ins = data.independent_part, Anchor.of(data, model), []
    typical = float(np.sqrt((moments.mean**2 + moments.error).mean()))
    if model.mean:
        population = model.mean.log_density().quantile(rng.random(size))
    else:
        population = rng.normal(0, _MEAN_SD * typical, size)
        stand_ins.append(f"population ~ Normal(0, {_MEAN_SD * typical:.3g})")
    if model.tau:
        tau = model.tau.log_density().positive().quantile(rng.random(size))
    else:
        low, high = typical * np.array(_TAU_RANGE)
        tau = np.exp(rng.uniform(np.log(low), np.log(high), size))
        stand_ins.append(f"tau ~ LogUniform({low:.3g}, {high:.3g})")

    level, df = Population.of(moments, anchor, model), len(moments) - 1
    shape = unseen(level, rng.standard_exponential(size), *rng.standard_normal((2, size)))
    wider, factor = widening(*shape)
    seen_mean, seen_sd = unstretched(population, tau / wider, factor)[0], tau / wider
    above = PopulationDraws(seen_mean, seen_sd, *shape, population, tau)
    average = seen_mean + seen_sd * rng.standard_normal(size) / np.sqrt(len(moments))
    sd = seen_sd * np.sqrt(rng.chisquare(df, size) / df)
    effect = average[:, None] + sd[:, None] * _standard_pattern(data, model, size, rng)
    errors = np.sqrt(moments.error) * rng.standard_normal(effect.shape)
    errors += np.outer(rng.standard_normal(size), data.loading)
    return PriorDraws(_quantities(data, level, above, effect, rng), effect + errors, stand_ins)


def _standard_pattern(data: ModelData, model: Model, size: int, rng: Generator) -> Floats:
    """Draws of the effects' equation, each with mean 0 and SD 1."""
    pattern = rng.standard_normal((size, len(data.moments)))
    if data.independent_part.variance.any():
        standard = standardise(data, model)
        width = CONSTANTS.slope_width / np.sqrt(rng.chisquare(1, (size, 1)))
        slopes = width * rng.standard_normal((size, standard.terms))
        if model.adaptive:
            column = np.exp(np.outer(rng.random(size), standard.log_sd))
            pattern = column * (slopes[:, -1:] + rng.standard_t(standard.effect_df, pattern.shape))
        pattern += slopes[:, : len(standard.covariates)] @ standard.covariates
    pattern -= pattern.mean(axis=1, keepdims=True)
    return np.asarray(pattern / pattern.std(axis=1, ddof=1, keepdims=True))


def _quantities(
    data: ModelData, level: Population, above: PopulationDraws, effect: Floats, rng: Generator
) -> dict[str, Floats]:
    return {
        "fixed": effect @ data.weights,
        "population": above.population,
        "new_scenario": draw_new_scenario(level, above, effect, *mean_and_sd(effect), rng),
        "tau": above.tau,
        "effect": effect,
    }


def of_counts(data: ModelData, model: Model, size: int, rng: Generator) -> PriorDraws:
    """The priors of the beta-binomial layers are proper, and need no stand-in."""
    assert data.counts
    mean, sd = counts.LOG_CONCENTRATION_MEAN, counts.LOG_CONCENTRATION_SD
    limits = np.array([counts.LEAST_LOG_CONCENTRATION, counts.MOST_LOG_CONCENTRATION])
    low, high = special.ndtr((limits - mean) / sd)
    hyperparameters = {
        name: np.column_stack(
            [rng.logistic(size=size), mean + sd * special.ndtri(rng.uniform(low, high, size))]
        )
        for name in data.counts.layers
    }
    rates = BetaBinomial(data.moments.mean, data.counts, hyperparameters).rates(rng)
    effect = data.counts.moments(rates)[0]
    level = Population.of(data.independent_part, Anchor.of(data, model), model)
    above = draw_population(level, *mean_and_sd(effect), rng)
    quantities = _quantities(data, level, above, effect, rng)
    bounded = {name: draws.clip(-data.bound, data.bound) for name, draws in quantities.items()}
    return PriorDraws(bounded, data.counts.simulate(rates, rng), [])
