"""The designs that leave no hierarchy to fit, and whose posteriors are drawn directly."""

import numpy as np
from numpy.random import Generator
from scipy import special

from bayesbench.base.arrays import Floats
from bayesbench.models.averages import even_t
from bayesbench.models.counts import Tally, draw_average, tallies_of
from bayesbench.models.data import ModelData
from bayesbench.models.effects import Drawn
from bayesbench.models.priors import Prior
from bayesbench.models.spec import Model, Sampling


def constant(data: ModelData, model: Model, sampling: Sampling, rng: Generator) -> Drawn:
    """Every replicate gave the same contrast."""
    size, scenarios, value = sampling.size, len(data.moments), float(data.moments.mean[0])
    values = {"fixed": value, "mc_error": 0.0}
    if scenarios > 1:
        values |= {"population": value, "new_scenario": value, "tau": 0.0}
    draws = {name: np.full(size, each) for name, each in values.items()}
    return Drawn(draws | {"effect": np.full((size, scenarios), value)})


def one_scenario(data: ModelData, model: Model, sampling: Sampling, rng: Generator) -> Drawn:
    """The Student-t that matches the paired t, times any prior; or the posterior of counts."""
    moments, size = data.independent_part, sampling.size
    mean, se, df = moments.mean[0], np.sqrt(moments.error[0]), moments.df[0]
    if model.mean:
        fixed = _t_times_prior(mean, se, df, model.mean, size, rng)
    elif data.counts:
        fixed = draw_average(tallies_of(data.counts, data.fixed, rng), size, rng)
    else:
        fixed = mean + se * even_t(df, size, rng)
    return Drawn({"fixed": fixed, "effect": fixed[:, None]})


def one_outcome_each(data: ModelData, model: Model, sampling: Sampling, rng: Generator) -> Drawn:
    """The scenarios are themselves the trials."""
    population = draw_average(scenario_tallies(data), sampling.size, rng)
    effect = np.tile(data.moments.mean, (sampling.size, 1))
    return Drawn({"population": population, "effect": effect})


def scenario_tallies(data: ModelData) -> list[Tally]:
    """The outcomes of scenarios that have one each."""
    assert data.counts
    alike = [np.full((1, len(data.moments)), 0.5) for _ in data.counts.layers]
    return data.counts.tallies(alike, data.equal)


def _t_times_prior(
    mean: float, se: float, df: float, prior: Prior, size: int, rng: Generator
) -> Floats:
    """Draw by inverting the distribution function."""
    table = prior.log_density()
    # Knots are 0.005 SE apart at the mean, and reach 2e8 SEs out for the tails of a t with 1 df.
    near_data = mean + se * np.sinh(np.linspace(-20, 20, 8001))
    knots = np.union1d(near_data, table.knots)
    middles = (knots[1:] + knots[:-1]) / 2
    z_squared = ((middles - mean) / se) ** 2
    log_likelihood = -z_squared / 2 if np.isinf(df) else -(df + 1) / 2 * np.log1p(z_squared / df)
    mass = special.softmax(log_likelihood + table.at(middles) + np.log(np.diff(knots)))
    levels = rng.permutation((np.arange(size) + 0.5) / size)
    return np.asarray(np.interp(levels, np.append(0, mass.cumsum()), knots))
