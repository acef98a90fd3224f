r"""Student-t replicates, around the effects of the shared hierarchy.

.. math:: d_{sr} \sim \delta_s + c_s \, t_\nu, \qquad \nu - 1 \sim \mathrm{Gamma}(2, 0.1)

The gamma prior is that of Juárez and Steel (2010), moved up by 1 so that the mean exists. The
prior of the scales :math:`c_s`, around each scenario's median deviation, is our own.
Averages are anchored at the scenarios' own M-estimates, where the normal form has their means.

References
----------
Juárez and Steel (2010). Model-based clustering of non-Gaussian panel data based on skew-t
distributions. Journal of Business & Economic Statistics 28, 52-66.
"""

from typing import Any

import numpy as np

from bayesbench.models.data import ModelData
from bayesbench.models.pymc_forms import hierarchy
from bayesbench.models.pymc_forms.parts import Parts, pm, pt
from bayesbench.models.robust import robust_data
from bayesbench.models.spec import Model

# Under a Student-t, tied differences would pull a scenario's scale to zero without this floor.
_LEAST_RELATIVE_SCALE = 0.05
# From the median, this many reweightings bring an M-estimate well within its standard error.
_REWEIGHTINGS = 3


def inputs(data: ModelData, model: Model) -> dict[str, Any]:
    """Every number that `build` needs."""
    assert data.replicates
    (scenario, differences), robust = data.replicates, robust_data(data)
    numbers, standard = hierarchy.inputs(robust, model)
    # Not `noise_floor`, whose correction holds for sample variances only.
    numbers["floor"] = np.exp(np.log(robust.independent_part.error).mean() / 2)
    # Median deviations are too rough to stand as the errors, so the model's own are used.
    rough = {"mean_error", "mean_error_df"}
    rough |= set() if data.clustered else {"errors", "error_df"}
    numbers = {name: value for name, value in numbers.items() if name not in rough}
    overlap = np.minimum(standard.replicates / np.bincount(scenario), 1)
    if (overlap < 1).any():
        numbers["overlap"] = overlap[scenario]
    return numbers | {"scenario_of": scenario.astype(np.int32), "differences": differences}


def build(parts: Parts) -> None:
    """Add the variables. A normal stand-in for the replicates' likelihood shapes the sampler's
    coordinates, and is divided out again."""
    row, differences, medians = parts["scenario_of"], parts["differences"], parts["means"]
    tail_df = pm.Deterministic("tail_df", 1 + pm.Gamma("tail_df_excess", 2, 0.1))
    # Scales depart from the median deviations by a common factor, and a smaller one of their own.
    typical = pm.Normal("log_scale_mean", 0, 1)
    offsets = pm.Normal("log_scale_offset", 0, 0.5, dims="scenario")
    relative = pt.exp(2 * (typical + offsets)) + _LEAST_RELATIVE_SCALE**2
    scale = pt.sqrt(relative * parts["variances"])
    # The inverse of the Fisher information for the location of a t.
    error = scale**2 * (tail_df + 3) / (tail_df + 1) / parts["replicates"]
    prior = hierarchy.hierarchy(parts, pm.Deterministic("typical_error", error, dims="scenario"))
    pattern = hierarchy.shrunken(parts, prior)
    marginal = pm.logp(pm.Normal.dist(prior.location, pt.sqrt(prior.between + error)), medians)
    stand_in = pm.logp(pm.Normal.dist(pattern, pt.sqrt(error)), medians)
    pm.Potential("change_of_variables", (marginal - stand_in).sum())

    given = {"nu": tail_df, "mu": pattern[row], "sigma": scale[row]}
    pm.StudentT("observed_difference", **given, observed=differences)
    if "overlap" in parts:
        density = pm.logp(pm.StudentT.dist(**given), differences)
        pm.Potential("overlap_discount", (parts["overlap"] - 1) @ density)

    estimates, zeros = medians, pt.zeros_like(medians)
    for _ in range(_REWEIGHTINGS):
        weight = 1 / (tail_df + ((differences - estimates[row]) / scale[row]) ** 2)
        estimates = zeros[row].inc(weight * differences) / zeros[row].inc(weight)
    estimates = pm.Deterministic("typical_difference", estimates, dims="scenario")
    hierarchy.report(parts, prior, pattern, estimates)
