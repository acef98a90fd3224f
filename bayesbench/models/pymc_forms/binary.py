"""0/1 scores, as beta-binomial layers."""

from typing import Any

import numpy as np

from bayesbench.models import counts as count_priors
from bayesbench.models.data import ModelData
from bayesbench.models.spec import Model
from bayesbench.models.stack import load

pm = load("pymc")
pt = load("pytensor.tensor")
betaln = load("pymc.distributions.dist_math").betaln


def inputs(data: ModelData, model: Model) -> dict[str, Any]:
    """Every number that `build` needs."""
    assert data.counts
    return {
        f"{name}_{part}": values
        for name, layer in data.counts.layers.items()
        for part, values in (("successes", layer.successes), ("failures", layer.failures))
    }


def build(values: dict[str, Any], model: Model, labels: list[Any] | None = None) -> Any:
    """Build the beta-binomial layers, with the scenarios' rates integrated out."""
    scenarios = len(next(iter(values.values())))
    with pm.Model(coords={"scenario": labels or range(scenarios)}) as built:
        data = {name: pm.Data(name, value, shape=np.shape(value)) for name, value in values.items()}
        for layer in [
            name.removesuffix("_failures") for name in data if name.endswith("_failures")
        ]:
            # A standard logistic logit makes the mean uniform.
            mean = pm.math.sigmoid(pm.Logistic(f"{layer}_logit_mean", 0, 1))
            log_concentration = pm.TruncatedNormal(
                f"{layer}_log_concentration",
                mu=count_priors.LOG_CONCENTRATION_MEAN,
                sigma=count_priors.LOG_CONCENTRATION_SD,
                lower=count_priors.LEAST_LOG_CONCENTRATION,
                upper=count_priors.MOST_LOG_CONCENTRATION,
            )
            a = pt.exp(log_concentration) * mean
            b = pt.exp(log_concentration) * (1 - mean)
            after_a = a + data[f"{layer}_successes"]
            after_b = b + data[f"{layer}_failures"]
            pm.Potential(f"{layer}_fit", (betaln(after_a, after_b) - betaln(a, b)).sum())
            pm.Deterministic(f"{layer}_rate", after_a / (after_a + after_b), dims="scenario")
    return built
