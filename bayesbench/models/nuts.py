"""Sample the PyMC models with nutpie, compiling once for each structure."""

import warnings
from collections.abc import Callable, Hashable
from typing import Any

import numpy as np
from numpy.random import Generator

from bayesbench.data.arrays import Floats
from bayesbench.data.progress import announce, progress
from bayesbench.lazy import load
from bayesbench.models import pymc_models
from bayesbench.models.counts import Counts
from bayesbench.models.evidence import Evidence
from bayesbench.models.problem import average_errors
from bayesbench.models.spec import Model, Sampling

_KEPT = {
    "effect",
    "error",
    "spread",
    "growth",
    "log_nu",
    "log_s0_squared",
    "mu",
    "slopes",
    "tail_df",
}
_compiled: dict[Hashable, Any] = {}


def sample_means(
    evidence: Evidence, model: Model, sampling: Sampling, rng: Generator
) -> tuple[dict[str, Floats], int]:
    """Return draws in standard units, named as the fast sampler's are, and the divergences."""
    data = pymc_models.data_for_means(evidence, model)
    likelihood = "student" if model.likelihood == "student" else "normal"
    structure = Model(likelihood=likelihood) if model.adaptive else model
    draws, divergences = _sample(
        lambda: pymc_models.build_for_means(data, structure), structure, data, sampling, rng
    )
    absent = {"growth": np.zeros(sampling.size), "slopes": np.zeros((sampling.size, 0))}
    draws = absent | {name: values for name, values in draws.items() if name in _KEPT}
    draws["effect"] = draws["effect"] / data["unit"]
    draws["error"] = average_errors(draws["error"], evidence.weights) / data["unit"] ** 2
    return draws, divergences


def sample_counts(
    counts: Counts, sampling: Sampling, rng: Generator
) -> tuple[dict[str, Floats], int]:
    """Return each layer's draws of (logit m, log kappa), and the divergences."""
    data = pymc_models.data_for_counts(counts)
    draws, divergences = _sample(
        lambda: pymc_models.build_for_counts(data), "counts", data, sampling, rng
    )
    return {
        name: np.column_stack([draws[f"{name}_logit_mean"], draws[f"{name}_log_concentration"]])
        for name in counts.layers
    }, divergences


def _sample(
    build: Callable[[], Any],
    structure: Hashable,
    data: dict[str, Any],
    sampling: Sampling,
    rng: Generator,
) -> tuple[dict[str, Floats], int]:
    nutpie = load("nutpie")
    key = structure, tuple((name, np.shape(value)) for name, value in data.items())
    with warnings.catch_warnings():
        # The compiler remarks on its own performance and caching; users can act on none of it.
        warnings.filterwarnings("ignore", module="numba|pytensor|nutpie")
        warnings.simplefilter("ignore", load("numba.core.errors").NumbaWarning)
        if key not in _compiled:
            announce("compiling the PyMC model, once for this structure.")
            _compiled[key] = nutpie.compile_pymc_model(build(), freeze_model=False)
        sampler = nutpie.sample(
            _compiled[key].with_data(**data),
            draws=sampling.draws * sampling.effort,
            tune=600,
            chains=sampling.chains,
            seed=int(rng.integers(2**31)),
            target_accept=1 - 0.08 / sampling.effort,
            save_warmup=False,
            progress_bar=False,
            blocking=False,
        )
        trace = _finish(sampler)
    kept = {name: x.to_numpy()[:, :: sampling.effort] for name, x in trace["posterior"].items()}
    draws = {str(name): x.reshape(sampling.size, *x.shape[2:]) for name, x in kept.items()}
    return draws, int(trace["sample_stats"]["diverging"].sum())


def _finish(sampler: Any) -> Any:
    """Wait for the chains. Left to itself, nutpie would answer Ctrl-C with a partial trace."""
    with progress("sampling with NUTS", layout="{desc}: {elapsed}") as bar:
        while True:
            try:
                return sampler.wait(timeout=0.25)
            except TimeoutError:
                bar.update()
            except KeyboardInterrupt:
                sampler.cancel()
                raise
