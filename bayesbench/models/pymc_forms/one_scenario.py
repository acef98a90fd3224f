"""The contrast in a single scenario."""

from typing import Any

import numpy as np

from bayesbench.models.counts import tallies_of
from bayesbench.models.data import ModelData
from bayesbench.models.pymc_forms import tallies
from bayesbench.models.pymc_forms.parts import Parts, flat, pm
from bayesbench.models.spec import Model


def inputs(data: ModelData, model: Model) -> dict[str, Any]:
    """Every number that `build` needs."""
    if data.counts and not model.mean:
        return {"tallies": np.array(tallies_of(data.counts, data.fixed, np.random.default_rng(0)))}
    moments = data.independent_part
    numbers = {"means": moments.mean, "se": np.sqrt(moments.error[0])}
    return numbers | ({"df": moments.df[0]} if np.isfinite(moments.df[0]) else {})


def build(parts: Parts) -> None:
    """Add the variables."""
    if "tallies" in parts:
        fixed = parts.contrast("fixed", tallies.average("fixed", parts["tallies"]))
    else:
        if parts.model.mean:
            fixed = parts.free_contrast("fixed", parts.model.mean)
        else:
            fixed = parts.contrast("fixed", parts["means"][0] + parts["se"] * flat("offset"))
        given = {"mu": fixed, "sigma": parts["se"], "observed": parts["means"], "dims": "scenario"}
        if "df" in parts:
            pm.StudentT("observed_mean", nu=parts["df"], **given)
        else:
            pm.Normal("observed_mean", **given)
    parts.contrast("effect", fixed[None], "scenario")
