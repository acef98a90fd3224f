r"""The second stage: from draws of the effects to the population that they came from.

Given one draw, :math:`\delta_s \sim N(\text{population}, \tau^2)`. Under the default prior
:math:`1/\tau` this equals the scenario t interval when Monte Carlo error vanishes:

.. math::
    \tau^2 \sim \sum (\delta_s - \bar\delta)^2 / \chi^2_{S-1}, \qquad
    \text{population} \sim N(\bar\delta, \tau^2 / S)

That is the textbook posterior of a normal sample. Applying it to each draw of a first stage, which
it does not inform in return, is our own construction.
"""

import numpy as np
from numpy.random import Generator
from scipy import special

from bayesbench.base.arrays import Floats
from bayesbench.models.averages import even_normal
from bayesbench.models.priors import FLAT, LogDensity, Prior
from bayesbench.models.spec import Model

# Gibbs sweeps for each draw under a user's priors, at an effort of 1. A tuning choice.
_SWEEPS = 4


def draw_population(
    effect: Floats, model: Model, effort: int, rng: Generator
) -> tuple[Floats, Floats]:
    """Draw the population mean and tau, once for each row of effects."""
    size, scenarios = effect.shape
    means = effect.mean(axis=1)
    deviations = effect - means[:, None]
    squares = np.vecdot(deviations, deviations)
    if (model.mean or model.tau) and squares.any():
        return _under_priors(means, squares, scenarios, model, effort, rng)
    tau = np.sqrt(squares / rng.chisquare(scenarios - 1, size))
    return means + tau * even_normal(size, rng) / np.sqrt(scenarios), tau


def _under_priors(
    means: Floats, squares: Floats, scenarios: int, model: Model, effort: int, rng: Generator
) -> tuple[Floats, Floats]:
    from bayesbench.models import chains, gibbs

    mean_prior, log_tau_prior = model.mean.log_density() if model.mean else FLAT, FLAT
    if model.tau:
        knots, log_density = model.tau.log_density().positive()
        log_tau_prior = LogDensity(np.log(knots), log_density + np.log(knots))
    start = (
        chains.within(mean_prior, float(means[0])),
        chains.within(log_tau_prior, float(np.log(squares.mean() / scenarios) / 2)),
    )
    out = np.empty((len(means), 2))
    sweeps = _SWEEPS * effort
    gibbs.draw_population(
        means, squares, scenarios, mean_prior, log_tau_prior, start, sweeps, rng, out
    )
    return out[:, 0], np.exp(out[:, 1])


def draw_regression(effect: Floats, design: Floats, rng: Generator) -> tuple[Floats, Floats]:
    r"""The same stage with covariates: draw coefficients and the residual tau.

    .. math::
        \tau^2 \sim \|\delta - X \hat\beta\|^2 / \chi^2_{S-p}, \qquad
        \beta \sim N(\hat\beta, \tau^2 (X^\top X)^{-1})

    ``design`` includes the intercept.
    """
    basis, triangle = np.linalg.qr(design)
    projection = effect @ basis
    residual = effect - projection @ basis.T
    df = design.shape[0] - design.shape[1]
    tau = np.sqrt(np.vecdot(residual, residual) / rng.chisquare(df, len(effect)))
    projection += tau[:, None] * rng.standard_normal(projection.shape)
    return np.linalg.solve(triangle, projection.T).T, tau


def t_times_prior(
    mean: float, se: float, df: float, prior: Prior, size: int, rng: Generator
) -> Floats:
    """Draw a single scenario's contrast under a user's prior, by inverting its distribution."""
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
