"""Run the fast sampler's chains in threads."""

import os
from concurrent.futures import ThreadPoolExecutor, wait

import numpy as np

from bayesbench.base.arrays import Floats
from bayesbench.base.progress import progress
from bayesbench.models import gibbs
from bayesbench.models.priors import LogDensity
from bayesbench.models.standardised import StandardisedData

WARMUP = 100


def sample(
    problem: StandardisedData, chains: int, draws: int, effort: int, rng: np.random.Generator
) -> dict[str, Floats]:
    """Draw in standard units, keeping one sweep in ``effort``.

    Each chain has its own generator, so the result does not depend on the number of cores.
    """
    shape = chains, draws, len(problem.mean)
    parameters = np.empty((chains, draws, gibbs.SLOPES + len(problem.covariates)))
    effect, error = np.empty(shape), np.empty((chains, draws, 2))
    # A cache line apiece, so that the chains' counters do not slow each other down.
    status = np.zeros((chains, 16), dtype=np.int64)
    with ThreadPoolExecutor(min(chains, os.cpu_count() or 1)) as pool:
        try:
            tasks = [
                pool.submit(
                    gibbs.run_chain,
                    problem,
                    _start(problem, stream),
                    WARMUP * effort,
                    effort,
                    stream,
                    parameters[chain],
                    effect[chain],
                    error[chain],
                    status[chain],
                )
                for chain, stream in enumerate(rng.spawn(chains))
            ]
            # The bar waits for the first sweep, so that it does not time the compiler.
            while wait(tasks, timeout=0.5).not_done and not status[:, 0].any():
                pass
            if not all(task.done() for task in tasks):
                with progress("sampling", total=chains * effort * (WARMUP + draws)) as bar:
                    while wait(tasks, timeout=0.2).not_done:
                        bar.update(status[:, 0].sum() - bar.n)
            for task in tasks:
                task.result()
        finally:
            status[:, 1] = 1  # Ctrl-C reaches only this thread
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


def _start(problem: StandardisedData, rng: np.random.Generator) -> Floats:
    """Scatter the chains around rough estimates, so that R-hat can show a failure to mix."""
    state = np.zeros(gibbs.SLOPES + len(problem.covariates))
    centre = float(np.median(problem.mean))
    deviation = np.abs(problem.mean - centre).mean() / problem.floor
    spread = np.arcsinh((deviation + 0.5) * rng.lognormal(0, 0.7))
    state[gibbs.SPREAD] = within(problem.spread_prior, spread)
    state[gibbs.GROWTH] = rng.uniform(0.1, 0.9) * problem.adaptive
    state[gibbs.LOG_NU] = rng.normal(np.log(1 / (problem.log_sd.std() + 0.2)), 0.5)
    state[gibbs.LOG_S0_SQUARED] = rng.normal(-np.log((1 / problem.variance).mean()), 0.5)
    state[gibbs.MU] = within(problem.mean_prior, centre)
    return state


def within(prior: LogDensity, value: float) -> float:
    """Move a starting value to where its prior has some weight."""
    if not len(prior.knots):
        return value
    peak = prior.values[np.argmax(prior.values[:-1] + np.log(np.diff(prior.knots) + 1e-300))]
    likely = prior.knots[prior.values > peak - 20]
    return float(np.clip(value, likely[0], likely[-1]))
