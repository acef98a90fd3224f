"""The population of scenario means that are taken as exact."""

from typing import Any

from bayesbench.models.anchor import Anchor
from bayesbench.models.data import ModelData
from bayesbench.models.pymc_forms import upper
from bayesbench.models.pymc_forms.parts import Parts, pm
from bayesbench.models.spec import Model


def inputs(data: ModelData, model: Model) -> dict[str, Any]:
    """Every number that `build` needs."""
    numbers = upper.inputs(data, model, Anchor.of(data, model))
    numbers |= {"means": data.moments.mean, "weights": data.weights}
    return numbers | ({"bound": data.bound} if data.counts else {})


def build(parts: Parts) -> None:
    """Add the variables."""
    means = parts["means"]
    above, _ = upper.population(parts, means, means.mean(), 0.0)
    parts.contrast("fixed", means @ parts["weights"])
    upper.regression(parts, means, means.mean(), above)
    given = above.seen_mean, above.seen_sd
    pm.Normal("observed_mean", *given, observed=means, dims="scenario")
    # The population's coordinates hold this likelihood already.
    pm.Potential("change_of_variables", -pm.logp(pm.Normal.dist(*given), means).sum())
