r"""The fast sampler under a user's priors, which tie the population to the effects.

Bayes' rule multiplies the density of a whole draw by the user's prior over the default one
(Kessler, Hoff and Dunson 2015). The effects reach the population only through their SD, so the
moves of `bayesbench.models.gibbs` serve as proposals, which the population's density accepts or
refuses. A tight prior would refuse most of them, so there are also moves of one effect at a time,
and of the parameters given the effects.

References
----------
Kessler, Hoff and Dunson (2015). Marginally specified priors for non-parametric Bayesian estimation.
Journal of the Royal Statistical Society B 77, 35-58.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from bayesbench.base.arrays import Floats, Ints
from bayesbench.models import chain_state, gibbs, population_moves, variance_moves
from bayesbench.models.chain_state import GROWTH, LOG_SCALE, MU, STOP, SWEEPS_DONE, Kept, Workspace
from bayesbench.models.compiling import kernel, step
from bayesbench.models.moves import accept, adaptation
from bayesbench.models.population_moves import LOG_TAU, Top
from bayesbench.models.standardised import StandardisedData

# The proposals. In the first, tau follows the effects' SD, which suits a loose prior on it.
_SCALE_AND_TAU, _SCALE, _GROWTH, _SWAP = range(4)
# With few scenarios the scale ranges widely, and its moves are cheap.
_FEW_SCENARIOS = 30


class Coupling(NamedTuple):
    """What a chain needs beyond its `Workspace`.

    Attributes
    ----------
    exact_data, exact_work
        The same arrays, with the effects in the place of the means and no Monte Carlo error.
    saved, saved_state
        What a refused proposal goes back to.
    moves, step_size
        The proposals of one sweep, and the size of each kind.
    """

    exact_data: StandardisedData
    exact_work: Workspace
    saved: Floats
    saved_state: Floats
    moves: Ints
    step_size: Floats

    @classmethod
    def of(cls, data: StandardisedData, state: Floats, work: Workspace) -> "Coupling":
        """Set up the arrays of one chain."""
        exact = work._replace(error=np.zeros(len(data.mean)), step_size=work.step_size.copy())
        saved, step_size = np.empty((5, len(data.mean))), np.resize(work.step_size, _SWAP + 1)
        moves = [_SCALE_AND_TAU] * (3 if len(data.mean) <= _FEW_SCENARIOS else 1)
        moves += [_SCALE] * bool(len(data.log_scale_prior.knots)) + [_GROWTH] * data.adaptive
        moves += [_SWAP] * (data.adaptive and bool(variance_moves.share_with_few_df(data)))
        exact_data = data._replace(mean=work.effect)
        return cls(exact_data, exact, saved, state.copy(), np.array(moves), step_size)


@kernel
def run_chain(
    data: StandardisedData,
    state: Floats,
    work: Workspace,
    warmup: int,
    thin: int,
    rng: Generator,
    kept: Kept,
    status: Ints,
    coupling: Coupling,
    top: Top,
    kept_top: Floats,
) -> None:
    """Run as `gibbs.run_chain` does, and fill ``kept_top`` with the population's coordinates."""
    for sweep in range(warmup + thin * len(kept.parameters)):
        if status[STOP]:
            return
        status[SWEEPS_DONE] += 1
        gain = adaptation(sweep, warmup)
        for move in coupling.moves:
            _try(move, data, state, work, coupling, top, gain, rng)
        if gain or sweep % 2 == 0:
            variance_moves.update_variances(data, state, work, gain, rng)
        _update_single_effects(data, state, work, top, rng)
        _shift_effects(data, state, work, rng)
        if gain or sweep % 2 == 1:
            exact_data, exact_work = coupling.exact_data, coupling.exact_work
            gibbs.update_scale_and_growth(exact_data, state, exact_work, gain, rng)
            gibbs.draw_coefficients(exact_data, state, exact_work, rng)
        gibbs.update_precisions(data, state, work, rng)
        population_moves.update(top, _variance(data, work), rng)
        row, remainder = divmod(sweep - warmup, thin)
        if row >= 0 and remainder == 0:
            chain_state.keep(data, state, work, kept, row)
            for j in range(len(top.state)):
                kept_top[row, j] = top.state[j]


@step
def _try(
    move: int,
    data: StandardisedData,
    state: Floats,
    work: Workspace,
    coupling: Coupling,
    top: Top,
    gain: float,
    rng: Generator,
) -> None:
    """Make a move that is reversible under the default priors, and let the population judge it."""
    _copy(state, work, coupling, False)
    before, log_tau = _variance(data, work), top.state[LOG_TAU]
    change = -population_moves.log_density(top, before)
    if move == _SWAP:
        variance_moves.swap_variances(data, state, work, rng)
    else:
        parameter = GROWTH if move == _GROWTH else LOG_SCALE
        change -= gibbs.collapsed_density(data, state, work)
        change += gibbs.propose(data, state, work, parameter, coupling.step_size[move], rng)
        change += gibbs.collapsed_density(data, state, work)
        gibbs.draw_coefficients(data, state, work, rng)
    gibbs.draw_effects(data, state, work, rng)
    after = _variance(data, work)
    if move == _SCALE_AND_TAU or (move != _SCALE and rng.random() < 0.5):
        top.state[LOG_TAU] += math.log(after / before) / 2
    change += population_moves.log_density(top, after)
    if not accept(change, coupling.step_size, move, gain, rng):
        _copy(state, work, coupling, True)
        top.state[LOG_TAU] = log_tau


@step
def _copy(state: Floats, work: Workspace, coupling: Coupling, back: bool) -> None:
    """Save all that a proposal may change, or put it ``back``."""
    live = work.effect, work.location, work.column, work.precision, work.error
    for i in range(len(live) + 1):
        source = live[i] if i < len(live) else state
        target = coupling.saved[i] if i < len(live) else coupling.saved_state
        if back:
            source, target = target, source
        for j in range(len(source)):
            target[j] = source[j]


@step
def _mean_and_squares(values: Floats) -> tuple[float, float]:
    mean = squares = 0.0
    for s in range(len(values)):
        mean += values[s]
    mean /= len(values)
    for s in range(len(values)):
        squares += (values[s] - mean) ** 2
    return mean, squares


@step
def _variance(data: StandardisedData, work: Workspace) -> float:
    """Of the effects, in the score's units."""
    return _mean_and_squares(work.effect)[1] / (len(work.effect) - 1) * data.unit**2


@step
def _update_single_effects(
    data: StandardisedData, state: Floats, work: Workspace, top: Top, rng: Generator
) -> None:
    """Propose each effect from its default conditional; only the effects' SD can refuse it."""
    effect, count, scale = work.effect, len(work.effect), math.exp(state[LOG_SCALE])
    mean, squares = _mean_and_squares(effect)
    to_ratio = (data.unit / population_moves.seen_sd(top)) ** 2 / (count - 1)
    current = population_moves.log_chi_squared(squares * to_ratio, count - 1)
    for s in range(count):
        new = gibbs.conditional_effect(data, work, scale, s, rng.standard_normal())
        new_mean = mean + (new - effect[s]) / count
        new_squares = squares + (new - effect[s]) * (new - new_mean + effect[s] - mean)
        proposed = population_moves.log_chi_squared(new_squares * to_ratio, count - 1)
        if proposed - current > -rng.standard_exponential():
            effect[s], mean, squares, current = new, new_mean, new_squares, proposed


@step
def _shift_effects(data: StandardisedData, state: Floats, work: Workspace, rng: Generator) -> None:
    """Move mu and all the effects together, which leaves their SD as it is."""
    information = score = 0.0
    for s in range(len(work.effect)):
        information += 1 / work.error[s]
        score += (data.mean[s] - work.effect[s]) / work.error[s]
    shift = (score + math.sqrt(information) * rng.standard_normal()) / information
    state[MU] += shift
    for s in range(len(work.effect)):
        work.effect[s] += shift
        work.location[s] += shift
