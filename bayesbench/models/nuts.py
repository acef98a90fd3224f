"""Sample the PyMC models with nutpie, compiling once for each structure."""

from collections.abc import Hashable
from types import ModuleType
from typing import Any

import numpy as np
from numpy.random import Generator

from bayesbench.base.arrays import Floats
from bayesbench.base.progress import announce, progress
from bayesbench.base.quiet import ignoring
from bayesbench.models.spec import Model, Sampling
from bayesbench.models.stack import load

# Tuning choices, which trade speed against divergences. The second is one less the target
# acceptance rate; it is divided by the effort, so that a rerun takes smaller steps.
_WARMUP = 600
_REJECTION_RATE = 0.08

_compiled: dict[Hashable, Any] = {}


def sample(
    form: ModuleType, inputs: dict[str, Any], model: Model, sampling: Sampling, rng: Generator
) -> tuple[dict[str, Floats], int]:
    """Return the draws of every variable of a PyMC form, and the number of divergences."""
    from numba.core.errors import NumbaWarning

    nutpie = load("nutpie")
    key = form.__name__, model, tuple((name, np.shape(value)) for name, value in inputs.items())
    # The compiler remarks on its own performance and caching; users can act on none of it.
    with ignoring(module="numba|pytensor|nutpie"), ignoring(category=NumbaWarning):
        if key not in _compiled:
            announce("compiling the PyMC model, once for this structure.")
            built = form.build(inputs, model)
            _compiled[key] = nutpie.compile_pymc_model(built, freeze_model=False)
        sampler = nutpie.sample(
            _compiled[key].with_data(**inputs),
            draws=sampling.draws * sampling.effort,
            tune=_WARMUP,
            chains=sampling.chains,
            seed=int(rng.integers(2**31)),
            target_accept=1 - _REJECTION_RATE / sampling.effort,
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
