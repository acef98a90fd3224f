"""Sample the PyMC models with nutpie, compiling once for each structure."""

from collections.abc import Hashable
from typing import Any

from numpy.random import Generator

from bayesbench.base.progress import announce, progress
from bayesbench.base.quiet import ignoring
from bayesbench.models.counts import HYPERPARAMETERS
from bayesbench.models.data import ModelData
from bayesbench.models.effects import Drawn
from bayesbench.models.population import PopulationDraws
from bayesbench.models.spec import Model, Sampling
from bayesbench.models.stack import load

# Tuning choices, which trade speed against divergences. The second is one less the target
# acceptance rate; it is divided by the effort, so that a rerun takes smaller steps.
_WARMUP = 600
_REJECTION_RATE = 0.08

_QUANTITIES = {"fixed", "population", "new_scenario", "tau", "mc_error", "effect"}
_QUANTITIES |= {"coefficient", "residual_sd", "residual_tau"}
_PARAMETERS = {"scale", "growth", "log_nu", "log_s0_squared", "intercept", "slopes", "tail_df"}
_PARAMETERS |= {"average", "effects_sd", *PopulationDraws._fields} - _QUANTITIES
# These have a value for each scenario, of which only the posterior mean is kept.
_AVERAGED = {"typical_difference", "typical_error"}
# nutpie's names, and ArviZ's.
_STATISTICS = {
    "energy": "energy",
    "depth": "tree_depth",
    "n_steps": "n_steps",
    "step_size": "step_size",
    "mean_tree_accept": "acceptance_rate",
    "logp": "lp",
}

_compiled: dict[Hashable, Any] = {}


def sample(form: str, data: ModelData, model: Model, sampling: Sampling, rng: Generator) -> Drawn:
    """Sample a PyMC form, and read everything that is reported off its trace."""
    trace, effort = _trace(form, data, model, sampling, rng), sampling.effort

    def flat(variable: Any) -> Any:
        kept = variable.to_numpy()[:, ::effort]
        return kept.reshape(sampling.size, *kept.shape[2:])

    drawn, statistics = trace["posterior"], trace["sample_stats"]
    names = sorted(map(str, drawn.data_vars))
    own = [x for x in names if x in _PARAMETERS or x.endswith(HYPERPARAMETERS)]
    parameters = {name: flat(drawn[name]) for name in own}
    parameters |= {name: flat(drawn[name]).mean(axis=0) for name in names if name in _AVERAGED}
    diverging = statistics["diverging"].to_numpy().reshape(sampling.size, effort)
    sample_stats = {new: flat(statistics[old]) for old, new in _STATISTICS.items()}
    sample_stats["diverging"] = diverging.any(axis=1)
    quantities = {name: flat(drawn[name]) for name in names if name in _QUANTITIES}
    return Drawn(quantities, parameters, "nuts", int(diverging.sum()), sample_stats)


def _trace(form: str, data: ModelData, model: Model, sampling: Sampling, rng: Generator) -> Any:
    from numba.core.errors import NumbaWarning

    from bayesbench.models.pymc_forms import whole

    nutpie, numbers = load("nutpie"), whole.inputs(form, data, model)
    key = form, model, tuple((name, value.shape) for name, value in numbers.items())
    # The compiler remarks on its own performance and caching; users can act on none of it.
    with ignoring(module="numba|pytensor|nutpie"), ignoring(category=NumbaWarning):
        if key not in _compiled:
            announce("compiling the PyMC model, once for this structure.")
            built = whole.reusable(form, numbers, model, data)
            _compiled[key] = nutpie.compile_pymc_model(built, freeze_model=False)
        sampler = nutpie.sample(
            _compiled[key].with_data(**{f"data_{name}": x for name, x in numbers.items()}),
            draws=sampling.draws * sampling.effort,
            tune=_WARMUP,
            chains=sampling.chains,
            seed=int(rng.integers(2**31)),
            target_accept=1 - _REJECTION_RATE / sampling.effort,
            save_warmup=False,
            progress_bar=False,
            blocking=False,
        )
        return _finish(sampler)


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
