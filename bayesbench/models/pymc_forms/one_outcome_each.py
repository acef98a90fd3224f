"""The population of scenarios that have one 0/1 outcome each."""

from typing import Any

import numpy as np

from bayesbench.models.data import ModelData
from bayesbench.models.direct import scenario_tallies
from bayesbench.models.pymc_forms import tallies
from bayesbench.models.pymc_forms.parts import Parts
from bayesbench.models.spec import Model


def inputs(data: ModelData, model: Model) -> dict[str, Any]:
    """Every number that `build` needs."""
    return {"tallies": np.array(scenario_tallies(data))}


def build(parts: Parts) -> None:
    """Add the variables."""
    parts.contrast("population", tallies.average("population", parts["tallies"]))
