r"""Student-t replicates, around the effects of the shared hierarchy.

.. math:: d_{sr} \sim \delta_s + c_s \, t_\nu, \qquad \nu - 1 \sim \mathrm{Gamma}(2, 0.1)

The gamma prior is that of Juárez and Steel (2010), moved up by 1 so that the mean exists. The
prior of the scales :math:`c_s`, around each scenario's median deviation, is our own.

References
----------
Juárez and Steel (2010). Model-based clustering of non-Gaussian panel data based on skew-t
distributions. Journal of Business & Economic Statistics 28, 52-66.
"""

from typing import Any

import numpy as np

from bayesbench.base.arrays import Floats, Ints
from bayesbench.models.data import ModelData
from bayesbench.models.pymc_forms.hierarchy import build_around, pm, pt, shared_inputs, shrunken
from bayesbench.models.spec import Model
from bayesbench.models.standardised import StandardisedData

# Under a Student-t, tied differences would pull a scenario's scale to zero without this floor.
_LEAST_RELATIVE_SCALE = 0.05
# Multiplying this many densities before taking a logarithm is safe, and three times as fast.
_BLOCK = 8
# A normal distribution's SD over its median absolute deviation: 1 / Phi^-1(3/4).
_SD_PER_MAD = 1.4826


def inputs(data: ModelData, model: Model) -> dict[str, Any]:
    """Every number that `build` needs."""
    assert data.replicates
    values, standard = shared_inputs(data, model)
    scenario, differences = data.replicates
    return values | _replicate_data(standard, scenario, differences / values["unit"])


def _replicate_data(standard: StandardisedData, scenario: Ints, values: Floats) -> dict[str, Any]:
    """Replace the means and SDs, which outliers move, by medians and median deviations.

    Each scenario's differences are padded to whole blocks, one block to a column.
    """
    counts = np.bincount(scenario)
    groups = np.split(values[np.argsort(scenario, kind="stable")], np.cumsum(counts)[:-1])
    medians = np.array([np.median(group) for group in groups])
    scale = _SD_PER_MAD * np.array([np.median(np.abs(g - np.median(g))) for g in groups])
    scale = np.where(scale > 0, scale, np.sqrt(standard.variance))
    error = scale**2 / standard.replicates
    effective = np.minimum(standard.replicates, counts)
    padded = [np.append(group, np.full(-len(group) % _BLOCK, np.nan)) for group in groups]
    blocks = np.concatenate(padded).reshape(-1, _BLOCK).T.copy()
    scenario_of = np.arange(len(counts)).repeat([len(group) // _BLOCK for group in padded])
    growth = {"log_sd": np.log(scale) - np.log(scale).mean()} if standard.adaptive else {}
    return growth | {
        "scenario_of": scenario_of.astype(np.int32),
        "differences": np.nan_to_num(blocks),
        "present": np.where(np.isnan(blocks), 0.0, 1.0),
        "overlap": (effective / counts)[scenario_of],
        "effective_replicates": effective,
        "means": medians,
        "variances": scale**2,
        # Not `noise_floor`, whose correction holds for sample variances only.
        "floor": np.exp(np.log(error).mean() / 2),
    }


def build(values: dict[str, Any], model: Model, labels: list[Any] | None = None) -> Any:
    """Build the model."""
    return build_around(_effects, values, model, labels)


def _effects(data: dict[str, Any], model: Model) -> tuple[Any, Any]:
    """Student-t replicates. A normal stand-in for their likelihood shapes the sampler's
    coordinates, and is divided out again."""
    tail_df = pm.Deterministic("tail_df", 1 + pm.Gamma("tail_df_excess", 2, 0.1))
    # Scales depart from the median deviations by a common factor, and a smaller one of their own.
    typical = pm.Normal("log_scale_mean", 0, 1)
    offsets = pm.Normal("log_scale_offset", 0, 0.5, dims="scenario")
    relative = pt.sqrt(pt.exp(2 * (typical + offsets)) + _LEAST_RELATIVE_SCALE**2)
    scale = relative * pt.sqrt(data["variances"])
    # The inverse of the Fisher information for the location of a t.
    error = scale**2 * (tail_df + 3) / (tail_df + 1) / data["replicates"]
    effect, stand_in = shrunken(data, model, error, observed=False)
    pm.Potential("replicates_fit", student_density(data, effect, scale, tail_df) - stand_in)
    return effect, error


def student_density(data: dict[str, Any], centre: Any, scale: Any, df: Any) -> Any:
    """The replicates' log density, up to a constant, with one logarithm for each block of them."""
    row, width = data["scenario_of"], scale * pt.sqrt(df)
    z = (data["differences"] - centre[row]) * (1 / width)[row]
    products = pt.prod(1 + data["present"] * z**2, axis=0, no_zeros_in_input=True)
    peak = pt.gammaln((df + 1) / 2) - pt.gammaln(df / 2) - pt.log(width)
    tails = pt.dot(data["overlap"], pt.log(products))
    return pt.dot(data["effective_replicates"], peak) - (df + 1) / 2 * tails
