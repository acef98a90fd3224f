"""Run the fast sampler's chains in threads."""

import os
from concurrent.futures import ThreadPoolExecutor, wait

import numpy as np

from bayesbench.base.arrays import Floats
from bayesbench.base.progress import progress
from bayesbench.models import gibbs
from bayesbench.models.priors import LogDensity
from bayesbench.models.standardised import StandardisedData

# Sweeps at an effort of 1. A fit that fails its convergence checks is rerun with more.
WARMUP = 100
# A start is kept where the log prior is within this of its value at the prior's heaviest part.
_LOG_PRIOR_RANGE = 20


def sample(
    data: StandardisedData, chains: int, draws: int, effort: int, rng: np.random.Generator
) -> dict[str, Floats]:
    """Draw in standard units, keeping one sweep in ``effort``.

    Each chain has its own generator, so the result does not depend on the number of cores.
    """
    shape = chains, draws, len(data.mean)
    parameters = np.empty((chains, draws, gibbs.SLOPES + len(data.covariates)))
    effect, error = np.empty(shape), np.empty((chains, draws, 2))
    status = np.zeros((chains, 2), dtype=np.int64)
    sweeps_done = status[:, gibbs.SWEEPS_DONE]

    def run(chain: int, stream: np.random.Generator) -> None:
        state = _start(data, stream)
        work = gibbs.workspace(data, state)
        outputs = parameters[chain], effect[chain], error[chain], status[chain]
        gibbs.run_chain(data, state, work, WARMUP * effort, effort, stream, *outputs)

    with ThreadPoolExecutor(min(chains, os.cpu_count() or 1)) as pool:
        try:
            tasks = [pool.submit(run, *numbered) for numbered in enumerate(rng.spawn(chains))]
            # The bar waits for the first sweep, so that it does not time the compiler.
            while wait(tasks, timeout=0.5).not_done and not sweeps_done.any():
                pass
            if not all(task.done() for task in tasks):
                with progress("sampling", total=chains * effort * (WARMUP + draws)) as bar:
                    while wait(tasks, timeout=0.2).not_done:
                        bar.update(sweeps_done.sum() - bar.n)
            for task in tasks:
                task.result()
        finally:
            status[:, gibbs.STOP] = 1  # Ctrl-C reaches only this thread
    flat = parameters.reshape(chains * draws, -1)
    return {
        "effect": effect.reshape(len(flat), -1),
        "error": error.reshape(len(flat), -1),
        "spread": flat[:, gibbs.SPREAD],
        "growth": flat[:, gibbs.GROWTH],
        "log_nu": flat[:, gibbs.LOG_NU],
        "log_s0_squared": flat[:, gibbs.LOG_S0_SQUARED],
        "mu": flat[:, gibbs.MU],
        "slopes": flat[:, gibbs.SLOPES :],
    }


def _start(data: StandardisedData, rng: np.random.Generator) -> Floats:
    """Scatter the chains around rough estimates, so that R-hat can show a failure to mix.

    The numbers here are tuning choices, which affect only where a chain starts.
    """
    state = np.zeros(gibbs.SLOPES + len(data.covariates))
    centre = float(np.median(data.mean))
    deviation = np.abs(data.mean - centre).mean() / data.floor
    spread = np.arcsinh((deviation + 0.5) * rng.lognormal(0, 0.7))
    state[gibbs.SPREAD] = within(data.spread_prior, spread)
    growth = rng.uniform(0.1, 0.9)
    state[gibbs.GROWTH] = growth if data.adaptive else 0.0
    state[gibbs.LOG_NU] = rng.normal(np.log(1 / (data.log_sd.std() + 0.2)), 0.5)
    state[gibbs.LOG_S0_SQUARED] = rng.normal(-np.log((1 / data.variance).mean()), 0.5)
    state[gibbs.MU] = within(data.mean_prior, centre)
    return state


def within(prior: LogDensity, value: float) -> float:
    """Move a starting value to where its prior has some weight."""
    if not len(prior.knots):
        return value
    peak = prior.values[np.argmax(prior.values[:-1] + np.log(np.diff(prior.knots) + 1e-300))]
    likely = prior.knots[prior.values > peak - _LOG_PRIOR_RANGE]
    return float(np.clip(value, likely[0], likely[-1]))
