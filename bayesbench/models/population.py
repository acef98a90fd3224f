r"""From the effects of these scenarios to the population that they came from.

Real contrasts are skewed and heavy-tailed, and a sample usually lacks the rare scenario in which
the contrast is far larger. So the population has two parts. Scenarios like those seen have mean
:math:`m` and SD :math:`\sigma`, with the textbook posterior given the effects' average and SD:

.. math:: \sigma^2 \sim (S - 1) s^2 / \chi^2_{S-1}, \qquad m \sim N(\text{average}, \sigma^2 / S)

A share :math:`w` is unlike any seen, with contrasts :math:`M` times as large. :math:`K` is what
heavy tails add to the uncertainty of a variance. With :math:`F = 1 - w + w M`,

.. math::
    \tau^2 &= \sigma^2 \, ((1 - w) K + w M^2), \qquad
        \text{population} = m \, (1.5 \sigma F + |m|) / (1.5 \sigma + |m|) \\
    w &\sim \mathrm{Beta}(1, 2S/3), \qquad
        \log M \sim N(0.75 \omega, (0.75 + 0.45 \omega)^2), \qquad
        \log K \sim N(0, (\kappa + 2 \omega^2) / S)

:math:`\omega` is the spread of the scenarios' log SDs, and :math:`\kappa` the excess kurtosis of
their means. A mean near zero is multiplied by :math:`F`, and one far from it moves by at most
:math:`1.5 \sigma (F - 1)`. Its sign never changes, so neither does a verdict.

The construction is our own, and its constants were tuned on four of the collections in the
coverage study. Functions of ``Any`` use arithmetic alone, so that every sampler can share them.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator
from scipy import special

from bayesbench.base.arrays import Floats
from bayesbench.data.moments import Moments
from bayesbench.models.anchor import Anchor
from bayesbench.models.averages import even_normal, even_together
from bayesbench.models.priors import FLAT, LogDensity
from bayesbench.models.spec import Model

_RARITY_PER_SCENARIO = 2 / 3
_SIZE_MEAN_PER_OMEGA, _LEAST_SIZE_SD, _SIZE_SD_PER_OMEGA = 0.75, 0.75, 0.45
_TAILS_PER_OMEGA_SQUARED = 2.0
_REACH = 1.5
_MOST_OMEGA = 1.2
# Where no replicates vary, omega is taken to be what is usual in published benchmarks.
_USUAL_OMEGA = 0.85
# A new scenario resembles one of those seen, as if this many more had been normal.
_SMOOTHING = 3
# Rates of 0/1 scores can all round to the same value, and an SD is a divisor.
LEAST_SD = 1e-150
_BLOCK = 256  # draws, so that their deviations stay in the cache


class Population(NamedTuple):
    r"""The constants of this level, and the user's priors on it.

    Attributes
    ----------
    rarity
        The second parameter of the beta distribution of :math:`w`; infinite for normal effects.
    size_mean, size_sd, tails_sd
        Of :math:`\log M` and :math:`\log K`.
    concentration
        The variance of the effects' average, as a share of :math:`\sigma^2`.
    smoothing
        The share of a new scenario's variance that is normal.
    """

    scenarios: float
    rarity: float
    size_mean: float
    size_sd: float
    tails_sd: float
    concentration: float
    smoothing: float
    mean_prior: LogDensity
    log_tau_prior: LogDensity

    @classmethod
    def of(cls, moments: Moments, anchor: Anchor, model: Model) -> "Population":
        """Read the constants off ``moments``, whose variances are all positive or all zero."""
        count, omega = float(len(moments)), _omega(moments)
        tails = _excess_kurtosis(moments.mean) + _TAILS_PER_OMEGA_SQUARED * omega**2
        return cls(
            scenarios=count,
            rarity=_RARITY_PER_SCENARIO * count if model.adaptive else np.inf,
            size_mean=_SIZE_MEAN_PER_OMEGA * omega,
            size_sd=_LEAST_SIZE_SD + _SIZE_SD_PER_OMEGA * omega,
            tails_sd=float(np.sqrt(tails / count)) if model.adaptive else 0.0,
            concentration=float(anchor.weights @ anchor.weights),
            smoothing=min(_SMOOTHING / (count - 2 + _SMOOTHING), 1.0) if model.adaptive else 1.0,
            mean_prior=model.mean.log_density() if model.mean else FLAT,
            log_tau_prior=model.tau.log_density().of_log() if model.tau else FLAT,
        )


class PopulationDraws(NamedTuple):
    r"""Draws of :math:`m`, :math:`\sigma`, :math:`w`, :math:`M`, :math:`K` and what they imply."""

    seen_mean: Floats
    seen_sd: Floats
    unseen_share: Floats
    unseen_size: Floats
    tail_factor: Floats
    population: Floats
    tau: Floats


def _omega(moments: Moments) -> float:
    """The SD of the scenarios' log SDs, less what chance would give."""
    if len(moments) == 1 or not moments.variance.any():
        return _USUAL_OMEGA
    by_chance = special.polygamma(1, moments.df / 2).mean()
    excess = max(np.log(moments.variance).var(ddof=1) - by_chance, 0.0)
    return min(float(np.sqrt(excess)) / 2, _MOST_OMEGA)


def _excess_kurtosis(values: Floats) -> float:
    if not (sd := values.std()):
        return 0.0
    if_normal = 3 * (len(values) - 1) / (len(values) + 1)
    return max(float((((values - values.mean()) / sd) ** 4).mean()) - if_normal, 0.0)


def unseen(level: Population, exponential: Any, size_z: Any, tails_z: Any) -> tuple[Any, Any, Any]:
    """:math:`w`, :math:`M` and :math:`K`, from a standard exponential and two standard normals."""
    share = -np.expm1(-exponential / level.rarity)
    return share, np.exp(level.size_mean + level.size_sd * size_z), np.exp(level.tails_sd * tails_z)


def widening(share: Any, size: Any, tails: Any) -> tuple[Any, Any]:
    r""":math:`\tau / \sigma`, and :math:`F`."""
    return ((1 - share) * tails + share * size**2) ** 0.5, 1 - share + share * size


def stretched(mean: Any, sd: Any, factor: Any) -> Any:
    """The population's mean, from that of scenarios like those seen."""
    return mean * (_REACH * sd * factor + abs(mean)) / (_REACH * sd + abs(mean))


def unstretched(population: Any, sd: Any, factor: Any) -> tuple[Any, Any]:
    """The inverse of `stretched`, and its slope."""
    reach = _REACH * sd
    gap = abs(population) - reach * factor
    size = (gap + (gap**2 + 4 * reach * abs(population)) ** 0.5) / 2
    slope = 1 / (1 + (factor - 1) * (reach / (reach + size)) ** 2)
    return population * (reach + size) / (reach * factor + size), slope


def mean_and_sd(effects: Floats) -> tuple[Floats, Floats]:
    """Of each draw."""
    centre = effects.mean(axis=1)
    squares = np.empty(len(effects))
    for start in range(0, len(effects), _BLOCK):
        rows = slice(start, start + _BLOCK)
        deviations = effects[rows] - centre[rows, None]
        squares[rows] = np.vecdot(deviations, deviations)
    sd = np.sqrt(squares / (effects.shape[1] - 1))
    return centre, np.maximum(sd, LEAST_SD)


def draw_population(
    level: Population, average: Floats, sd: Floats, rng: Generator
) -> PopulationDraws:
    """Under the default priors, draw once for each ``average`` and ``sd`` of the effects."""
    size, df = len(average), level.scenarios - 1
    # The far limits rest on rare combinations of these, which plain draws would place noisily.
    mean_z, size_z, tails_z, twice_exponential, chi_squared = even_together(3, [2, df], size, rng)
    seen_sd = sd * np.sqrt(df / chi_squared)
    seen_mean = average + seen_sd * np.sqrt(level.concentration) * mean_z
    shape = unseen(level, twice_exponential / 2, size_z, tails_z)
    wider, factor = widening(*shape)
    population = stretched(seen_mean, seen_sd, factor)
    return PopulationDraws(seen_mean, seen_sd, *shape, population, seen_sd * wider)


def new_scenario_z(level: Population, deviation: Any, sd: Any, noise: Any) -> Any:
    """Where one more scenario falls, in units of tau, from a random effect's ``deviation``."""
    alike = (1 - level.smoothing) * level.scenarios / (level.scenarios - 1)
    return alike**0.5 * deviation / sd + level.smoothing**0.5 * noise


def draw_new_scenario(
    level: Population,
    above: PopulationDraws,
    effects: Floats,
    centre: Floats,
    sd: Floats,
    rng: Generator,
) -> Floats:
    """Draw one for each row of ``effects``, some or all of those with this mean and SD."""
    picked = effects[np.arange(len(sd)), rng.integers(effects.shape[1], size=len(sd))]
    z = new_scenario_z(level, picked - centre, sd, even_normal(len(sd), rng))
    return np.asarray(above.population + above.tau * z)
