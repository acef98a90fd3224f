"""Power-scaling sensitivity (Kallioinen, Paananen, Bürkner and Vehtari 2024), through ArviZ."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy import special

from bayesbench.analysis import tables
from bayesbench.data.arrays import Floats
from bayesbench.lazy import load
from bayesbench.models import counts
from bayesbench.models.problem import CONSTANTS

if TYPE_CHECKING:
    from bayesbench.analysis.comparison import Comparison

_POWERS = (0.99, 1 / 0.99)
_THRESHOLD = 0.05


def power_scaling(fit: "Comparison") -> pd.DataFrame:
    """The table of `Comparison.power_scaling`."""
    if (
        not fit.contrast.replicated
        or not fit.evidence.independent_part.variance.any()
        or fit.request.model.likelihood == "student"
    ):
        raise ValueError(
            "Power scaling needs replicates that vary, and the normal or binary likelihood. "
            "Use sensitivity(priors=True), which refits."
        )
    stats = load("arviz_stats.base").array_stats
    names = [
        name
        for name in ("fixed", "population", "new_scenario", "tau")
        if name in fit.fitted.quantities
    ]
    columns = {}
    for part, log_density in (("prior", _log_prior(fit)), ("likelihood", _log_likelihood(fit))):
        if not np.ptp(log_density):  # a flat prior is unchanged by any power
            columns[part] = np.zeros(len(names))
            continue
        centred = log_density - log_density.mean()
        weights = [_weights(stats, centred, power)[None] for power in _POWERS]
        columns[part] = np.array(
            [stats.power_scale_sense(fit.draws_of(x)[None], *weights, *_POWERS) for x in names]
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


def _log_prior(fit: "Comparison") -> Floats:
    """The top-level priors only, as the method prescribes for hierarchical models."""
    model = fit.request.model
    parameters = fit.fitted.parameters
    quantities = fit.fitted.quantities
    total = np.zeros(fit.request.sampling.size)
    normals = {
        "log_nu": (CONSTANTS.log_nu_mean, CONSTANTS.log_nu_sd),
        "log_s0_squared": (0, CONSTANTS.log_s0_squared_sd),
        "log_concentration": (counts.LOG_CONCENTRATION_MEAN, counts.LOG_CONCENTRATION_SD),
    }
    for name, draws in parameters.items():
        for suffix, (mean, sd) in normals.items():
            if name.endswith(suffix):
                total -= ((draws - mean) / sd) ** 2 / 2
    if "spread" in parameters and (model.adaptive or not model.tau):
        total += CONSTANTS.log_spread_prior(parameters["spread"])
    if model.mean:
        total += model.mean.table().at(quantities.get("population", quantities["fixed"]))
    if model.tau:
        total += model.tau.table().at(quantities["tau"])
    return np.nan_to_num(total, neginf=total[np.isfinite(total)].min())


def _log_likelihood(fit: "Comparison") -> Floats:
    """Of the scenario means given the effects, with each variance integrated out."""
    moments = fit.evidence.independent_part
    squares = (moments.mean - fit.draws_of("effect")) ** 2 / moments.error
    df = np.minimum(moments.df, 1e9)
    return np.asarray(-np.log1p(squares / df) @ (df + 1) / 2)
