r"""The fast sampler: partially collapsed Gibbs over each scenario's sufficient statistics.

In standard units, scenario :math:`s` has mean :math:`y_s` and SD :math:`k_s` from :math:`R_s`
replicates, and

.. math::
    y_s &\sim N(\delta_s, \sigma_s^2 / R_s), \qquad
        d_s k_s^2 / \sigma_s^2 \sim \chi^2_{d_s}, \qquad
        \nu s_0^2 / \sigma_s^2 \sim \chi^2_\nu \\
    \delta_s &\sim N(m_s, A_s), \qquad
        m_s = \mu + x_s^\top b, \qquad
        A_s = (c \, k_s^g)^2 / \lambda_s, \qquad
        \eta_s \lambda_s \sim \chi^2_{\eta_s} \\
    b &\sim N(0, (B c)^2 / \lambda_b), \qquad \lambda_b \sim \chi^2_1

so that the effects are Student-t and the slopes Cauchy. The last covariate is :math:`k_s^g`. The
textbook model lacks it, and has :math:`g = 0` and :math:`\lambda_s = 1`. The layer of variances is
that of Smyth (2004). The equation of the effects is our own, and so is the choice of moves, which
`run_chain` lists. `Constants` has the priors.

In the code :math:`c` is ``scale``, :math:`g` ``growth``, :math:`b` ``slopes``, :math:`A_s`
``between``, :math:`d_s` ``df`` and :math:`\eta_s` ``effect_df``. `Workspace` names the rest.
Compiled functions use plain loops, which run several times faster than array expressions.

References
----------
Smyth (2004). Linear models and empirical Bayes methods for assessing differential expression in
microarray experiments. Statistical Applications in Genetics and Molecular Biology 3, article 3.

van Dyk and Park (2008). Partially collapsed Gibbs samplers: theory and methods. Journal of the
American Statistical Association 103, 790-796.
"""

import math

from numpy.random import Generator

from bayesbench.base.arrays import Floats, Ints
from bayesbench.models.chain_state import (
    GROWTH,
    LOG_SCALE,
    MU,
    SHARED,
    SLOPE_PRECISION,
    SLOPES,
    STOP,
    SWEEPS_DONE,
    Kept,
    Workspace,
    keep,
)
from bayesbench.models.compiling import kernel, step
from bayesbench.models.moves import (
    ROUNDING,
    accept,
    adaptation,
    chi_squared,
    jump,
    look_up,
    slice_sampler,
    sum_logs,
)
from bayesbench.models.priors import LogDensity
from bayesbench.models.standardised import StandardisedData, log_scale_prior
from bayesbench.models.variance_moves import share_with_few_df, swap_variances, update_variances

# Our own tuning. These affect how fast a chain mixes, and not what it converges to.
_SCALE_STEPS = 2
_REST_PERIOD = 4
_MANY = 0.2  # a share of the scenarios
_NEAR_THE_FLOOR = 2  # a scale, in noise floors

_default_scale_prior = step(log_scale_prior)


@kernel
def run_chain(
    data: StandardisedData,
    state: Floats,
    work: Workspace,
    warmup: int,
    thin: int,
    rng: Generator,
    kept: Kept,
    status: Ints,
) -> None:
    """Fill ``kept``, starting from ``state``.

    Steps 1 to 3 integrate the effects out, so step 4 must redraw them before any step conditions
    on them (van Dyk and Park 2008).

    Sweeps are counted in ``status[SWEEPS_DONE]``; setting ``status[STOP]`` stops the chain.
    """
    near_floor, share = True, share_with_few_df(data)
    few_df = share > _MANY
    # The variances are the dearest step and mix at once, the more so with many replicates.
    variance_period = 2 if few_df else _REST_PERIOD

    for sweep in range(warmup + thin * len(kept.parameters)):
        if status[STOP]:
            return
        status[SWEEPS_DONE] += 1
        gain = adaptation(sweep, warmup)
        if gain:
            near_floor = math.exp(state[LOG_SCALE]) < _NEAR_THE_FLOOR * data.floor
        # Near the noise floor the effects lean on the other steps, and the first runs twice.
        # Far above it they hardly do, and those steps can often rest.
        busy = near_floor or few_df or gain > 0 or sweep % _REST_PERIOD == 0

        # 1. g and c, with the coefficients and the effects integrated out.
        for _ in range(busy + near_floor):
            update_scale_and_growth(data, state, work, gain, rng)
        # 2. mu and b, with the effects integrated out.
        if busy:
            draw_coefficients(data, state, work, rng)
        # 3. For outlying means, exchange A_s and V_s.
        if data.adaptive and share > 0 and busy:
            swap_variances(data, state, work, rng)
        # 4. The effects.
        draw_effects(data, state, work, rng)
        # 5. nu and s0 with the variances integrated out, then the variances.
        if gain or sweep % variance_period == 0:
            update_variances(data, state, work, gain, rng)
        # 6. The precisions, then those and c together.
        if busy:
            update_precisions(data, state, work, rng)
        row, remainder = divmod(sweep - warmup, thin)
        if row >= 0 and remainder == 0:
            keep(data, state, work, kept, row)


@step
def update_scale_and_growth(
    data: StandardisedData, state: Floats, work: Workspace, gain: float, rng: Generator
) -> None:
    """Metropolis steps on `collapsed_density`.

    On return, ``work.cholesky`` belongs to the accepted values.
    """
    current, accepted = collapsed_density(data, state, work), True
    for move in range(_SCALE_STEPS + data.adaptive):
        parameter = GROWTH if move == _SCALE_STEPS else LOG_SCALE
        old = state[parameter]
        jacobian = propose(data, state, work, parameter, work.step_size[parameter], rng)
        proposed = collapsed_density(data, state, work)
        accepted = accept(proposed - current + jacobian, work.step_size, parameter, gain, rng)
        if accepted:
            current = proposed
        else:
            state[parameter] = old
            if parameter == GROWTH:
                for s in range(len(work.column)):
                    work.column[s] = work.previous_column[s]
    if not accepted:
        collapsed_density(data, state, work)


@step
def propose(
    data: StandardisedData,
    state: Floats,
    work: Workspace,
    parameter: int,
    size: float,
    rng: Generator,
) -> float:
    """Move the log scale or the growth at random, and return the log Jacobian of the move."""
    old, change = state[parameter], jump(size, rng)
    if parameter == LOG_SCALE:
        state[LOG_SCALE] += change
        return 0.0
    # The walk is on the logit, since growth is often pinned near 0 or 1.
    new = state[GROWTH] = 1 / (1 + (1 / old - 1) * math.exp(change))
    for s in range(len(work.column)):
        work.previous_column[s], work.column[s] = work.column[s], math.exp(new * data.log_sd[s])
    return math.log(new * (1 - new) / (old * (1 - old)))


@step
def collapsed_density(data: StandardisedData, state: Floats, work: Workspace) -> float:
    r"""The log posterior of (log scale, growth), up to a constant.

    .. math::
        \log p(\log c) + \tfrac12 \log|W| + \tfrac12 \log|P| - \tfrac12 \log|X^\top W X + P|
        - \tfrac12 Q

    :math:`W` holds the weights, :math:`P` is the slopes' prior precision, and :math:`Q` is the
    penalised residual sum of squares. One Cholesky factor gives it all: its last row is the
    whitened least-squares step, and its last pivot is :math:`\sqrt Q`. A flat ``mu`` is among the
    coefficients; one with a prior is held fixed.
    """
    design, cholesky, weight = work.design, work.cholesky, work.weight
    precision, error, column = work.precision, work.error, work.column
    mu_row, y_row, mu = len(design) - 2, len(design) - 1, state[MU]
    scale = math.exp(state[LOG_SCALE])
    slope_precision = state[SLOPE_PRECISION] / (data.constants.slope_width * scale) ** 2
    for s in range(len(weight)):
        weight[s] = precision[s] / ((scale * column[s]) ** 2 + error[s] * precision[s])
        design[y_row, s] = data.mean[s] - mu
    density = sum_logs(weight) / 2 - mu_row * state[LOG_SCALE]
    for i in range(len(design)):
        for j in range(i + 1):
            entry = 0.0
            for s in range(len(weight)):
                entry += weight[s] * design[i, s] * design[j, s]
            if i == j and i < mu_row:
                entry += slope_precision
            total = entry
            for k in range(j):
                entry -= cholesky[i, k] * cholesky[j, k]
            if i == j:
                # Rounding can push the pivot of a nearly repeated column below zero.
                cholesky[i, j] = math.sqrt(max(entry, ROUNDING * total))
            else:
                cholesky[i, j] = entry / cholesky[j, j]
    for i in range(mu_row):
        density -= math.log(cholesky[i, i])
    density -= cholesky[y_row, y_row] ** 2 / 2
    if len(data.mean_prior.knots):
        density -= cholesky[y_row, mu_row] ** 2 / 2
    else:
        density -= math.log(cholesky[mu_row, mu_row])
    return float(density + _scale_prior(data, state[LOG_SCALE]))


@step
def _scale_prior(data: StandardisedData, log_scale: float) -> float:
    if len(data.log_scale_prior.knots):
        return look_up(data.log_scale_prior, log_scale)
    return float(_default_scale_prior(math.exp(log_scale) / data.floor, data.constants.spread_sd))


@step
def _mean_density(mean: float, given: tuple[LogDensity, float, float]) -> float:
    prior, centre, sd = given
    return look_up(prior, mean) - ((mean - centre) / sd) ** 2 / 2


_draw_mean = slice_sampler(_mean_density)


@step
def draw_coefficients(
    data: StandardisedData, state: Floats, work: Workspace, rng: Generator
) -> None:
    """Draw mu, then the slopes given mu, by back-substitution in ``work.cholesky``."""
    design, cholesky, location = work.design, work.cholesky, work.location
    mu_row, y_row = len(design) - 2, len(design) - 1
    own_sd = 1 / cholesky[mu_row, mu_row]
    centre, sd = state[MU] + cholesky[y_row, mu_row] * own_sd, math.hypot(own_sd, data.shared_sd)
    if len(data.mean_prior.knots):
        mean = _draw_mean(state[MU] - state[SHARED], sd, (data.mean_prior, centre, sd), rng)
    else:
        mean = centre + sd * rng.standard_normal()
    if data.shared_sd > 0:
        share = data.shared_sd / sd
        state[SHARED] = share * (share * (centre - mean) + own_sd * rng.standard_normal())
    mu = mean + state[SHARED]
    for s in range(len(location)):
        location[s] = mu
    for i in range(mu_row - 1, -1, -1):
        whitened = cholesky[y_row, i] + rng.standard_normal()
        whitened -= cholesky[mu_row, i] * (mu - state[MU])
        for j in range(i + 1, mu_row):
            whitened -= cholesky[j, i] * state[SLOPES + j]
        slope = whitened / cholesky[i, i]
        state[SLOPES + i] = slope
        for s in range(len(location)):
            location[s] += slope * design[i, s]
    state[MU] = mu


@step
def draw_effects(data: StandardisedData, state: Floats, work: Workspace, rng: Generator) -> None:
    """Draw each effect from its full conditional."""
    effect, scale = work.effect, math.exp(state[LOG_SCALE])
    # The noise is drawn first, so that the arithmetic can be vectorised.
    for s in range(len(effect)):
        effect[s] = rng.standard_normal()
    for s in range(len(effect)):
        effect[s] = conditional_effect(data, work, scale, s, effect[s])


@step
def conditional_effect(
    data: StandardisedData, work: Workspace, scale: float, s: int, noise: float
) -> float:
    r"""Turn standard normal ``noise`` into a draw of one effect, given all else.

    .. math::
        \delta_s \sim N(m_s + r_s (y_s - m_s), \, r_s V_s), \qquad r_s = A_s / (A_s + V_s)

    :math:`r_s` is the ``reliability`` of the mean: one less its shrinkage.
    """
    squared_scale = (scale * work.column[s]) ** 2
    reliability = squared_scale / (squared_scale + work.error[s] * work.precision[s])
    shrunken = work.location[s] + reliability * (data.mean[s] - work.location[s])
    return float(shrunken + math.sqrt(reliability * work.error[s]) * noise)


@step
def update_precisions(
    data: StandardisedData, state: Floats, work: Workspace, rng: Generator
) -> None:
    r"""Draw the precisions of the slopes and the effects, then rescale them and the scale together.

    .. math::
        \lambda_s \sim \chi^2_{\eta_s + 1} / (\eta_s + e_s^2), \qquad
        e_s = (\delta_s - m_s) / (c \, k_s^g)

    Given the precisions the scale is tightly pinned. The joint move multiplies them and
    :math:`c^2` by one ``ratio``, which leaves every :math:`A_s` unchanged. The ratio is proposed
    from the precisions' gamma prior, so only the prior of :math:`c` can refuse it.
    """
    column, effect, location = work.column, work.effect, work.location
    precision, df, scale = work.precision, data.effect_df, math.exp(state[LOG_SCALE])
    squares = 1.0
    for j in range(SLOPES, len(state)):
        squares += (state[j] / (data.constants.slope_width * scale)) ** 2
    state[SLOPE_PRECISION] = chi_squared(1.0 + len(state) - SLOPES, rng) / squares
    if not data.adaptive:
        return
    for s in range(len(effect)):
        precision[s] = chi_squared(df[s] + 1, rng)
    shape, rate = 1 / 2, state[SLOPE_PRECISION] / 2
    for s in range(len(effect)):
        precision[s] /= df[s] + ((effect[s] - location[s]) / (scale * column[s])) ** 2
        shape, rate = shape + df[s] / 2, rate + df[s] * precision[s] / 2
    ratio = rng.standard_gamma(shape) / rate
    old, new = state[LOG_SCALE], state[LOG_SCALE] + math.log(ratio) / 2
    if _scale_prior(data, new) - _scale_prior(data, old) > math.log(rng.random()):
        state[LOG_SCALE] = new
        state[SLOPE_PRECISION] *= ratio
        for s in range(len(effect)):
            precision[s] *= ratio
