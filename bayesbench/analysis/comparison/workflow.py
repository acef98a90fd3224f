"""The groups that ArviZ needs for cross-validation, predictive checks and power scaling."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from bayesbench.analysis.comparison import summary
from bayesbench.base.arrays import Floats
from bayesbench.estimation.draws import as_dataset
from bayesbench.estimation.fit import Fit
from bayesbench.models import densities, prior_draws
from bayesbench.models.predictive import BetaBinomial, predictive

if TYPE_CHECKING:
    import xarray as xr

OBSERVED = "observed_mean"


def groups(fit: Fit) -> dict[str, "xr.Dataset"]:
    """The groups of `Comparison.to_arviz`."""
    posterior, model, options = fit.posterior, fit.options.model, fit.options

    def labelled(draws: Mapping[str, Floats]) -> "xr.Dataset":
        dims = {name: ["scenario"] for name, values in draws.items() if values.ndim > 1}
        return as_dataset(draws, options.chains, dims, {"scenario": fit.contrast.scenarios.labels})

    def observed(means: Floats) -> "xr.Dataset":
        one_draw = labelled({OBSERVED: np.tile(means, (options.chains, 1))})
        return one_draw.isel(chain=0, draw=0, drop=True)

    found = {
        "posterior": summary.draws(fit),
        "observed_data": observed(fit.model_data.moments.mean),
    }
    if posterior.sample_stats:
        found["sample_stats"] = labelled(posterior.sample_stats)
    data, order, sign = fit.model_data.canonical(may_flip=model.mean is None)
    if (scenario := predictive(posterior, data, model)) is None:
        return found

    rng, back = np.random.default_rng([options.seed, 2]), np.argsort(order)
    from_prior = (
        prior_draws.of_counts if isinstance(scenario, BetaBinomial) else prior_draws.of_means
    )
    prior = from_prior(fit.model_data, model, options.sampling.size, rng)
    shown = {
        name: draws if name == "tau" else fit.contrast.scale.inverse(draws)
        for name, draws in prior.quantities.items()
        if name in found["posterior"]
    }
    found |= {
        "observed_data": observed(sign * scenario.observed[back]),
        "log_likelihood": labelled({OBSERVED: scenario.log_likelihood()[:, back]}),
        "posterior_predictive": labelled({OBSERVED: sign * scenario.replicate(rng)[:, back]}),
        "prior": labelled(shown).assign_attrs(stand_ins="; ".join(prior.stand_ins)),
        "prior_predictive": labelled({OBSERVED: prior.means}),
    }
    if log_priors := densities.log_priors(posterior, fit.model_data, model):
        found["log_prior"] = labelled(log_priors)
    return found
