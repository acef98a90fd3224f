"""Run the fast sampler's chains in threads."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait

import numpy as np
from numpy.random import Generator

from bayesbench.base.arrays import Floats, Ints
from bayesbench.base.progress import progress
from bayesbench.models import chain_state, coupled, gibbs, population_moves
from bayesbench.models.anchor import Anchor
from bayesbench.models.population import Population, PopulationDraws
from bayesbench.models.population_moves import LOG_PRECISION, LOG_TAU, Top
from bayesbench.models.spec import Sampling
from bayesbench.models.standardised import StandardisedData

# Sweeps at an effort of 1. A fit that fails its convergence checks is rerun with more.
WARMUP = 100
_BRIEF = 1000  # draws


def sample(data: StandardisedData, sampling: Sampling, rng: Generator) -> chain_state.Kept:
    """Draw the hierarchy alone, in standard units."""
    kept, start = chain_state.Kept.empty(data, sampling.size), _starts(data)

    def run(rows: slice, stream: Generator, status: Ints) -> None:
        state, own = start(stream), chain_state.Kept._make(x[rows] for x in kept)
        work = chain_state.workspace(data, state)
        gibbs.run_chain(data, state, work, *_sweeps(sampling), stream, own, status)

    _in_threads(run, sampling, rng)
    return kept


def sample_coupled(
    data: StandardisedData, level: Population, anchor: Anchor, sampling: Sampling, rng: Generator
) -> tuple[chain_state.Kept, PopulationDraws, Floats]:
    """Draw the hierarchy with the population above it, and the average's variance ratio."""
    kept, start = chain_state.Kept.empty(data, sampling.size), _starts(data)
    above = np.empty((sampling.size, LOG_PRECISION + 1))

    def run(rows: slice, stream: Generator, status: Ints) -> None:
        state, own = start(stream), chain_state.Kept._make(x[rows] for x in kept)
        scale = float(np.exp(state[chain_state.LOG_SCALE]))
        top = Top.start(level, anchor, data.mean * data.unit, scale * data.unit)
        state[chain_state.LOG_SCALE] = min(
            state[chain_state.LOG_SCALE], top.state[LOG_TAU] - np.log(data.unit)
        )
        work = chain_state.workspace(data, state)
        work.location[:] = state[chain_state.MU]
        work.effect[:] = data.mean + np.sqrt(work.error) * stream.standard_normal(len(data.mean))
        coupling, sweeps = coupled.Coupling.of(data, state, work), _sweeps(sampling)
        coupled.run_chain(
            data, state, work, *sweeps, stream, own, status, coupling, top, above[rows]
        )

    _in_threads(run, sampling, rng)
    return kept, population_moves.as_draws(level, above), np.exp(-above[:, LOG_PRECISION])


def sample_population(
    level: Population, anchor: Anchor, effects: Floats, sampling: Sampling, rng: Generator
) -> PopulationDraws:
    """Draw the population alone, under a user's priors, for known ``effects``."""
    above, sd = np.empty((sampling.size, LOG_PRECISION + 1)), float(effects.std(ddof=1))

    def run(rows: slice, stream: Generator, status: Ints) -> None:
        top = Top.start(level, anchor, effects, sd * stream.lognormal(0, 0.7))
        population_moves.run_alone(top, sd**2, *_sweeps(sampling), stream, above[rows])

    _in_threads(run, sampling, rng)
    return population_moves.as_draws(level, above)


def _sweeps(sampling: Sampling) -> tuple[int, int]:
    """How many to discard, and how many for each draw that is kept."""
    return WARMUP * sampling.effort, sampling.effort


def _in_threads(
    run: Callable[[slice, Generator, Ints], None], sampling: Sampling, rng: Generator
) -> None:
    """Each chain has its own generator, so the result does not depend on the number of cores."""
    chains, draws = sampling.chains, sampling.draws
    status = np.zeros((chains, 2), dtype=np.int64)
    if chains == 1 and sampling.effort == 1 and draws <= _BRIEF:  # over before Ctrl-C matters
        return run(slice(draws), rng.spawn(1)[0], status[0])
    sweeps_done = status[:, chain_state.SWEEPS_DONE]
    with ThreadPoolExecutor(min(chains, os.cpu_count() or 1)) as pool:
        try:
            tasks = [
                pool.submit(run, slice(i * draws, (i + 1) * draws), stream, status[i])
                for i, stream in enumerate(rng.spawn(chains))
            ]
            # The bar waits for the first sweep, so that it does not time the compiler.
            while wait(tasks, timeout=0.5).not_done and not sweeps_done.any():
                pass
            if not all(task.done() for task in tasks):
                with progress("sampling", total=chains * sampling.effort * (WARMUP + draws)) as bar:
                    while wait(tasks, timeout=0.2).not_done:
                        bar.update(sweeps_done.sum() - bar.n)
            for task in tasks:
                task.result()
        finally:
            status[:, chain_state.STOP] = 1  # Ctrl-C reaches only this thread


def _starts(data: StandardisedData) -> Callable[[Generator], Floats]:
    """Scatter the chains around rough estimates, so that R-hat can show a failure to mix.

    The numbers here are tuning choices, which affect only where a chain starts.
    """
    centre = float(np.median(data.mean))
    scale = np.abs(data.mean - centre).mean() + data.floor / 2
    log_nu, log_s0_squared = -np.log([data.log_sd.std() + 0.2, (1 / data.variance).mean()])

    def start(rng: Generator) -> Floats:
        state = np.zeros(chain_state.SLOPES + data.terms)
        log_scale = np.log(scale * rng.lognormal(0, 0.7))
        state[chain_state.LOG_SCALE] = data.log_scale_prior.nearest(log_scale)
        state[chain_state.SLOPE_PRECISION] = 1.0
        growth = rng.uniform(0.1, 0.9)
        state[chain_state.GROWTH] = growth if data.adaptive else 0.0
        state[chain_state.LOG_NU] = rng.normal(log_nu, 0.5)
        state[chain_state.LOG_S0_SQUARED] = rng.normal(log_s0_squared, 0.5)
        state[chain_state.MU] = data.mean_prior.nearest(centre)
        return state

    return start
