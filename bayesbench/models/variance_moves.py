"""The fast sampler's moves of the scenarios' variances, in the symbols of its `gibbs` module."""

import math

from numpy.random import Generator

from bayesbench.base.arrays import Floats
from bayesbench.models.chain_state import (
    LOG_NU,
    LOG_S0_SQUARED,
    LOG_SCALE,
    Workspace,
)
from bayesbench.models.compiling import step
from bayesbench.models.moves import (
    LEAST_PRODUCT,
    MOST_PRODUCT,
    accept,
    chi_squared,
    jump,
)
from bayesbench.models.standardised import StandardisedData

FEW_DF = 8  # with more, a variance is too well known to explain an outlier
_OUTLYING_Z = 3


@step
def share_with_few_df(data: StandardisedData) -> float:
    """The share of scenarios whose variance is poorly known."""
    few = 0
    for s in range(len(data.df)):
        few += data.df[s] <= FEW_DF
    return few / len(data.df)


@step
def swap_variances(data: StandardisedData, state: Floats, work: Workspace, rng: Generator) -> None:
    r"""Propose that an outlying mean is due to a large error instead of a large effect, or back.

    Gibbs steps cross slowly between these explanations. This Metropolis move, our own, exchanges
    :math:`A_s` and :math:`V_s`. The likelihood of the mean depends on their sum, so only their
    inverse-gamma densities decide.
    """
    column, location, precision, error = work.column, work.location, work.precision, work.error
    scale, nu = math.exp(state[LOG_SCALE]), math.exp(state[LOG_NU])
    prior_squares = nu * math.exp(state[LOG_S0_SQUARED])
    for s in range(len(error)):
        if data.df[s] > FEW_DF:
            continue
        squared_scale = (scale * column[s]) ** 2
        between = squared_scale / precision[s]
        squared_residual = (data.mean[s] - location[s]) ** 2
        if squared_residual < _OUTLYING_Z**2 * min(between, error[s]):
            continue
        squares = data.pooled[s] * prior_squares + data.df[s] * data.variance[s]
        df_gap = data.effect_df[s] - data.pooled[s] * nu - data.df[s]
        rate_gap = data.effect_df[s] * squared_scale - squares / data.replicates[s]
        change = df_gap * math.log(between / error[s]) + rate_gap * (1 / between - 1 / error[s])
        if change / 2 > math.log(rng.random()):
            precision[s], error[s] = squared_scale / error[s], between


@step
def update_variances(
    data: StandardisedData, state: Floats, work: Workspace, gain: float, rng: Generator
) -> None:
    r"""Update (nu, s0) by Metropolis steps on `_variance_density`, then draw the variances.

    .. math::
        \sigma_s^2 \sim (\nu s_0^2 + S_s) / \chi^2_{\nu + d_s + 1}, \qquad
        S_s = d_s k_s^2 + R_s (y_s - \delta_s)^2

    A scenario that is not ``pooled`` takes :math:`\nu = 0`, and a known variance stays as it is.
    """
    effect, error, squares, step_size = work.effect, work.error, work.squares, work.step_size
    for s in range(len(effect)):
        of_the_mean = data.replicates[s] * (data.mean[s] - effect[s]) ** 2
        squares[s] = data.df[s] * data.variance[s] + of_the_mean
    current = _variance_density(data, state, squares)
    for j in range(LOG_NU, LOG_S0_SQUARED + 1):
        old = state[j]
        state[j] += jump(step_size[j], rng)
        proposed = _variance_density(data, state, squares)
        if accept(proposed - current, step_size, j, gain, rng):
            current = proposed
        else:
            state[j] = old
    nu, s0_squared = math.exp(state[LOG_NU]), math.exp(state[LOG_S0_SQUARED])
    for s in range(len(effect)):
        if data.df[s] < math.inf:
            prior_df = nu * data.pooled[s]
            divisor = chi_squared(prior_df + data.df[s] + 1, rng) * data.replicates[s]
            error[s] = (prior_df * s0_squared + squares[s]) / divisor


@step
def _variance_density(data: StandardisedData, state: Floats, squares: Floats) -> float:
    r"""The log posterior of (log nu, log s0^2), with the variances integrated out.

    Each pooled scenario multiplies the prior by

    .. math::
        \frac{\Gamma(a_s) \, (\nu s_0^2)^{\nu/2}}{\Gamma(\nu/2) \, (\nu s_0^2 + S_s)^{a_s}},
        \qquad a_s = (\nu + d_s + 1) / 2

    Neighbours with equal df share one logarithm and one log gamma, as in `sum_logs`.
    """
    constants = data.constants
    nu = math.exp(state[LOG_NU])
    prior_squares = nu * math.exp(state[LOG_S0_SQUARED])
    density = -(((state[LOG_NU] - constants.log_nu_mean) / constants.log_nu_sd) ** 2) / 2
    density -= (state[LOG_S0_SQUARED] / constants.log_s0_squared_sd) ** 2 / 2
    normaliser = nu / 2 * math.log(prior_squares) - math.lgamma(nu / 2)
    product, members = 1.0, 0
    for s in range(len(squares)):
        if data.pooled[s]:
            product *= prior_squares + squares[s]
            members += 1
        ends = s + 1 == len(squares) or data.df[s + 1] != data.df[s]
        if members and (ends or not LEAST_PRODUCT < product < MOST_PRODUCT):
            shape = (nu + data.df[s] + 1) / 2
            density += members * (normaliser + math.lgamma(shape)) - shape * math.log(product)
            product, members = 1.0, 0
    return float(density)
