"""What a chain of the fast sampler holds, and what it keeps of each draw.

The symbols are those of `bayesbench.models.gibbs`.
"""

import math
from typing import NamedTuple

import numpy as np

from bayesbench.base.arrays import Floats
from bayesbench.models.compiling import step
from bayesbench.models.standardised import StandardisedData

# Positions in the vector of parameters, which ends with the slopes. SHARED is the part of mu that
# is the error of shared seeds.
LOG_SCALE, GROWTH, LOG_NU, LOG_S0_SQUARED, MU, SHARED, SLOPE_PRECISION, SLOPES = range(8)
# Positions in a chain's status.
SWEEPS_DONE, STOP = range(2)
# The mean sampling variance, and mu's mean and SD given the variances; each with the power of the
# score's units that it has.
SUMMARIES = {"mean_error": 2, "intercept_centre": 1, "intercept_sd": 1}

_FIRST_STEP_SIZE = 0.5  # it affects only how soon a chain mixes


class Workspace(NamedTuple):
    r"""One chain's arrays, which the steps overwrite. The first eight have a value per scenario.

    Attributes
    ----------
    effect, location, precision, column
        :math:`\delta_s`, :math:`m_s`, :math:`\lambda_s` and :math:`k_s^g`.
    error
        The sampling variance :math:`V_s = \sigma_s^2 / R_s`.
    weight
        The precision of :math:`y_s` with its effect integrated out, :math:`1 / (A_s + V_s)`.
    squares
        The replicates' sum of squares about :math:`\delta_s`.
    previous_column
        :math:`k_s^g` before a proposal for :math:`g`.
    design
        A row for each covariate, then ones, then :math:`y_s - \mu`.
    cholesky
        The lower factor of the weighted cross-products of those rows.
    step_size
        Of the random walk for each parameter before ``MU``.
    """

    effect: Floats
    location: Floats
    precision: Floats
    column: Floats
    error: Floats
    weight: Floats
    squares: Floats
    previous_column: Floats
    design: Floats
    cholesky: Floats
    step_size: Floats


class Kept(NamedTuple):
    """Draws, one row each. `keep` says what they are."""

    parameters: Floats
    effect: Floats
    response: Floats
    summaries: Floats

    @classmethod
    def empty(cls, data: StandardisedData, size: int) -> "Kept":
        """Make room for ``size`` draws."""
        widths = SLOPES + data.terms, len(data.mean), len(data.mean), len(SUMMARIES)
        return cls._make(np.empty((size, width)) for width in widths)

    def in_score_units(self, unit: float) -> tuple[Floats, dict[str, Floats], dict[str, Floats]]:
        """The effects, rescaled in place; the parameters by name; and the summaries by name."""
        state, effect = self.parameters, self.effect
        effect *= unit
        parameters = {
            "scale": np.exp(state[:, LOG_SCALE]) * unit,
            "growth": state[:, GROWTH],
            "log_nu": state[:, LOG_NU],
            "log_s0_squared": state[:, LOG_S0_SQUARED],
            "intercept": state[:, MU] * unit,
            "slopes": state[:, SLOPES:] * unit,
        }
        columns = zip(SUMMARIES.items(), self.summaries.T, strict=True)
        summaries = {name: values * unit**power for (name, power), values in columns}
        return effect, parameters, summaries | {"shared": state[:, SHARED] * unit}


def workspace(data: StandardisedData, state: Floats) -> Workspace:
    """Set up the arrays of a chain that starts from ``state``."""
    scenarios, terms = len(data.mean), data.terms
    design = np.ones((terms + 2, scenarios))
    design[: len(data.covariates)] = data.covariates
    column = design[terms - 1] if data.adaptive else np.empty(scenarios)
    column[:] = np.exp(state[GROWTH] * data.log_sd)
    return Workspace(
        effect=np.empty(scenarios),
        location=np.empty(scenarios),
        precision=np.ones(scenarios),
        column=column,
        error=data.variance / data.replicates,
        weight=np.empty(scenarios),
        squares=np.empty(scenarios),
        previous_column=np.empty(scenarios),
        design=design,
        cholesky=np.empty((terms + 2, terms + 2)),
        step_size=np.full(MU, _FIRST_STEP_SIZE),
    )


@step
def keep(data: StandardisedData, state: Floats, work: Workspace, kept: Kept, row: int) -> None:
    r"""Record a draw, its `SUMMARIES`, and each effect's ``response`` to their weighted average.

    With :math:`\mu` integrated out, :math:`W_s = 1 / (A_s + V_s)` and :math:`r_s = A_s W_s`, the
    response is the weights times the effects' conditional covariance,

    .. math:: \mathrm{diag}(r V) + (1 - r)(1 - r)^\top / \textstyle\sum W + l l^\top

    :math:`l` is the error of shared seeds, shrunk as the means are. To that is added
    :math:`w (1 - r) V`, so that an outlier which was mistaken for noise gets back what it lost.
    """
    effect, response, pull = kept.effect[row], kept.response[row], work.squares
    error, precision, column = work.error, work.precision, work.column
    weights, loading = data.weights, data.loading
    for j in range(len(state)):
        kept.parameters[row, j] = state[j]
    scale = math.exp(state[LOG_SCALE])
    information = pooled_loading = pulled = own_loading = total = score = 0.0
    for s in range(len(effect)):
        effect[s] = work.effect[s]
        weight = precision[s] / ((scale * column[s]) ** 2 + error[s] * precision[s])
        pull[s] = weight * error[s]
        information += weight
        score += weight * (data.mean[s] - work.location[s])
        total += error[s]
        pooled_loading += weight * loading[s]
        pulled += weights[s] * pull[s]
        own_loading += weights[s] * (1 - pull[s]) * loading[s]
    pooled_loading /= information
    shared = own_loading + pulled * pooled_loading
    common = pulled / information + pooled_loading * shared
    for s in range(len(effect)):
        own = weights[s] * error[s] + loading[s] * shared
        restored = data.restoring * weights[s] * error[s]
        response[s] = (1 - pull[s]) * own + pull[s] * (common + restored)
    centre, sd = state[MU] + score / information, 1 / math.sqrt(information)
    for j, value in enumerate((total / len(effect), centre, sd)):
        kept.summaries[row, j] = value
