"""Power-scaling sensitivity (Kallioinen, Paananen, Bürkner and Vehtari 2024), through ArviZ."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from bayesbench.base.arrays import Floats
from bayesbench.estimation import tables
from bayesbench.estimation.fit import Fit
from bayesbench.estimation.record import recorded
from bayesbench.models import densities

# The powers and the threshold are ArviZ's defaults.
_POWERS = (0.99, 1 / 0.99)
_THRESHOLD = 0.05


@recorded("power_scaling")
def power_scaling(fit: Fit) -> pd.DataFrame:
    """The table of `Comparison.power_scaling`."""
    from arviz_stats.base import array_stats as stats

    posterior, quantities = fit.posterior, fit.posterior.quantities
    varies = fit.contrast.replicated and fit.model_data.independent_part.variance.any()
    if not varies or posterior.likelihood.of_replicates:
        raise ValueError(
            "Power scaling needs replicates that vary, and the normal or binary likelihood. "
            "Use sensitivity(priors=True), which refits."
        )
    names = [name for name in ("fixed", "population", "new_scenario", "tau") if name in quantities]
    priors = densities.log_priors(posterior, fit.model_data, fit.options.model)
    parts = {
        "prior": np.sum(list(priors.values()), axis=0),
        "likelihood": densities.log_likelihood(posterior, fit.model_data),
    }
    columns = {}
    for part, log_density in parts.items():
        if not np.ptp(log_density):  # a flat prior is unchanged by any power
            columns[part] = np.zeros(len(names))
            continue
        centred = log_density - log_density.mean()
        weights = [_weights(stats, centred, power)[None] for power in _POWERS]
        columns[part] = np.array(
            [stats.power_scale_sense(quantities[x][None], *weights, *_POWERS) for x in names]
        )
    prior = columns["prior"] >= _THRESHOLD
    likelihood = columns["likelihood"] >= _THRESHOLD
    diagnosis = np.select(
        [prior & likelihood, prior],
        ["possible prior-data conflict", "strong prior, weak data"],
        "none",
    )
    return pd.DataFrame(
        columns | {"diagnosis": diagnosis}, index=tables.ordered_index([names], ["quantity"])
    )


def _weights(stats: Any, log_density: Floats, power: float) -> Floats:
    # Pareto smoothing refuses a tail of equal values, which needs no smoothing.
    tied = len(np.unique(log_density)) < 0.9 * len(log_density)
    smoothed = (power - 1) * log_density if tied else stats.power_scale_lw(log_density, alpha=power)
    return np.asarray(special.softmax(smoothed))
