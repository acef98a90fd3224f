"""The summaries from which the Student likelihood starts, which no outlier can move."""

from dataclasses import replace

import numpy as np

from bayesbench.base.checks import NotApplicableError
from bayesbench.classical.variances import SamplingVariance
from bayesbench.models.data import ModelData

# A normal distribution's SD over its median absolute deviation: 1 / Phi^-1(3/4).
_SD_PER_MAD = 1.4826


def robust_data(data: ModelData) -> ModelData:
    """Replace the means and SDs by medians and median deviations."""
    assert data.replicates
    (scenario, values), moments = data.replicates, data.moments
    ends = np.cumsum(np.bincount(scenario))[:-1]
    groups = np.split(values[np.argsort(scenario, kind="stable")], ends)
    medians = np.array([np.median(group) for group in groups])
    scale = _SD_PER_MAD * np.array([np.median(np.abs(g - np.median(g))) for g in groups])
    if (scale == 0).mean() > 0.5:
        raise NotApplicableError(
            "In most scenarios, over half of the differences are the same. A Student-t cannot "
            "describe such ties. Use likelihood='auto'."
        )
    robust = replace(
        moments, mean=medians, variance=np.where(scale > 0, scale**2, moments.variance)
    )

    def rescaled(variances: tuple[SamplingVariance, ...]) -> tuple[SamplingVariance, ...]:
        (old,) = variances
        before, after = (old.weights**2 @ x.floored().error for x in (moments, robust))
        return (replace(old, value=float(old.value * after / before)),)

    return replace(data, moments=robust, fixed=rescaled(data.fixed), equal=rescaled(data.equal))
