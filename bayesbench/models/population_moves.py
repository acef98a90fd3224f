"""Sample the level of `bayesbench.models.population` under a user's priors.

The coordinates are the population's mean and log tau themselves, so that a slice step can follow a
prior however tight. The effects' average is integrated out.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from bayesbench.base.arrays import Floats
from bayesbench.models.anchor import Anchor
from bayesbench.models.compiling import kernel, step
from bayesbench.models.moves import chi_squared, look_up, slice_sampler
from bayesbench.models.population import Population, PopulationDraws, unseen, unstretched, widening

# The noise behind w, M and K comes after tau. The last divides the average's variance.
POPULATION, LOG_TAU, LOG_EXPONENTIAL, SIZE_Z, TAILS_Z, LOG_PRECISION = range(6)

_unseen, _widening, _unstretched = step(unseen), step(widening), step(unstretched)


class Top(NamedTuple):
    """One chain's coordinates, and the constants of their density, in the score's units."""

    state: Floats
    level: Population
    estimate: float
    error: float
    error_df: float

    @classmethod
    def start(cls, level: Population, anchor: Anchor, means: Floats, sd: float) -> "Top":
        """Start near the data, and within the priors. ``sd`` is a guess at tau."""
        state, estimate = np.zeros(LOG_PRECISION + 1), float(anchor.weights @ means)
        state[POPULATION] = level.mean_prior.nearest(estimate)
        state[LOG_TAU] = level.log_tau_prior.nearest(float(np.log(sd)))
        return cls(state, level, estimate, anchor.errors.anchor, anchor.df)


def as_draws(level: Population, kept: Floats) -> PopulationDraws:
    """Read rows of coordinates."""
    shape = unseen(level, np.exp(kept[:, LOG_EXPONENTIAL]), kept[:, SIZE_Z], kept[:, TAILS_Z])
    (wider, factor), tau = widening(*shape), np.exp(kept[:, LOG_TAU])
    population = kept[:, POPULATION].copy()
    seen_mean = unstretched(population, tau / wider, factor)[0]
    return PopulationDraws(seen_mean, tau / wider, *shape, population, tau)


@kernel
def run_alone(
    top: Top, variance: float, warmup: int, thin: int, rng: Generator, kept: Floats
) -> None:
    """Fill ``kept``, for effects that are known and have this ``variance``."""
    for sweep in range(warmup + thin * len(kept)):
        update(top, variance, rng)
        for j in range(len(top.state)):
            kept[max(sweep - warmup, 0) // thin, j] = top.state[j]


@step
def _factors(top: Top) -> tuple[float, float]:
    state = top.state
    exponential = math.exp(state[LOG_EXPONENTIAL])
    share, size, tails = _unseen(top.level, exponential, state[SIZE_Z], state[TAILS_Z])
    return _widening(share, size, tails)


@step
def seen_sd(top: Top) -> float:
    """The SD of scenarios like those seen."""
    return math.exp(top.state[LOG_TAU]) / _factors(top)[0]


@step
def log_chi_squared(ratio: float, df: float) -> float:
    """The log density of the logarithm of a chi-squared over its ``df``, at this ``ratio``."""
    return df * (math.log(ratio) - ratio) / 2


@step
def _parts(top: Top, observed: float) -> tuple[float, float]:
    """The log density in two terms. The first is that from which `update` proposes."""
    state, level = top.state, top.level
    wider, factor = _factors(top)
    sd = math.exp(state[LOG_TAU]) / wider
    proposed = log_chi_squared(observed / sd**2, level.scenarios - 1)
    proposed += state[LOG_EXPONENTIAL] - math.exp(state[LOG_EXPONENTIAL])
    proposed -= (state[SIZE_Z] ** 2 + state[TAILS_Z] ** 2) / 2
    rest, error = 0.0, top.error
    if top.error_df < math.inf:
        precision = math.exp(state[LOG_PRECISION])
        rest, error = log_chi_squared(precision, top.error_df), error / precision
    mean, slope = _unstretched(state[POPULATION], sd, factor)
    variance = error + level.concentration * sd**2
    rest += math.log(slope / math.sqrt(variance)) - (mean - top.estimate) ** 2 / variance / 2
    rest += look_up(level.mean_prior, state[POPULATION])
    return proposed, rest + look_up(level.log_tau_prior, state[LOG_TAU])


@step
def log_density(top: Top, observed: float) -> float:
    """The log density of the coordinates and the effects' ``observed`` variance."""
    proposed, rest = _parts(top, observed)
    return proposed + rest


@step
def _along(x: float, given: tuple[Top, float, int, float]) -> float:
    """Set a coordinate. If the SD of the seen scenarios is given, tau moves so as to keep it."""
    top, observed, coordinate, held_sd = given
    top.state[coordinate] = x
    if held_sd:
        top.state[LOG_TAU] = math.log(held_sd * _factors(top)[0])
    return log_density(top, observed)


_draw_along = slice_sampler(_along)


@step
def update(top: Top, observed: float, rng: Generator) -> None:
    """Propose tau and the unseen scenarios as under the default priors, then slice each."""
    state, level, df = top.state, top.level, top.level.scenarios - 1
    old = state[LOG_TAU], state[LOG_EXPONENTIAL], state[SIZE_Z], state[TAILS_Z]
    before = _parts(top, observed)[1]
    state[LOG_EXPONENTIAL] = math.log(rng.standard_exponential())
    state[SIZE_Z], state[TAILS_Z] = rng.standard_normal(), rng.standard_normal()
    variance = observed * df / chi_squared(df, rng)
    state[LOG_TAU] = math.log(_factors(top)[0] * math.sqrt(variance))
    if not _parts(top, observed)[1] - before > -rng.standard_exponential():
        state[LOG_TAU], state[LOG_EXPONENTIAL], state[SIZE_Z], state[TAILS_Z] = old
    # A tight prior holds tau, and many scenarios hold the SD of those seen, so each gets a turn.
    hold_sd = rng.random() < 0.5
    for coordinate in range(LOG_PRECISION + (top.error_df < math.inf)):
        width, held_sd = 0.5, 0.0
        if coordinate == POPULATION:
            width = math.sqrt(top.error + level.concentration * math.exp(2 * state[LOG_TAU]))
        elif coordinate == LOG_TAU:
            width = 1 / math.sqrt(2 * df)
        elif hold_sd:
            held_sd = seen_sd(top)
        given = top, observed, coordinate, held_sd
        _along(_draw_along(state[coordinate], width, given, rng), given)
