r"""The fast sampler: partially collapsed Gibbs over each scenario's sufficient statistics.

In standard units, scenario :math:`s` has mean :math:`y_s` and SD :math:`k_s` from :math:`R_s`
replicates, and

.. math::
    y_s &\sim N(\delta_s, \sigma_s^2 / R_s), \qquad
        d_s k_s^2 / \sigma_s^2 \sim \chi^2_{d_s}, \qquad
        \nu s_0^2 / \sigma_s^2 \sim \chi^2_\nu \\
    \delta_s &\sim N(m_s, A_s), \qquad
        m_s = \mu k_s^g + x_s^\top b, \qquad
        A_s = (f \sinh(u) \, k_s^g)^2 / \lambda_s, \qquad
        \eta_s \lambda_s \sim \chi^2_{\eta_s}

so that the effects are Student-t. The textbook model has :math:`g = 0` and :math:`\lambda_s = 1`.
The layer of variances is that of Smyth (2004). The equation of the effects is our own, and so is
the choice of moves, which `run_chain` lists. `Constants` has the priors.

In the code :math:`u` is ``spread``, :math:`g` ``growth``, :math:`b` ``slopes``, :math:`f`
``floor``, :math:`A_s` ``between``, :math:`d_s` ``df`` and :math:`\eta_s` ``effect_df``.
`Workspace` names the rest.

Numba's cache notices edits to one file only, so every compiled function lives in this one.
They use plain loops, which compile and run several times faster than array expressions.

References
----------
Neal (2003). Slice sampling. Annals of Statistics 31, 705-767.

Smyth (2004). Linear models and empirical Bayes methods for assessing differential expression in
microarray experiments. Statistical Applications in Genetics and Molecular Biology 3, article 3.

van Dyk and Park (2008). Partially collapsed Gibbs samplers: theory and methods. Journal of the
American Statistical Association 103, 790-796.

Yang and Rodríguez (2013). Searching for efficient Markov chain Monte Carlo proposal kernels.
Proceedings of the National Academy of Sciences 110, 19307-19312.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from bayesbench.base.arrays import Floats, Ints
from bayesbench.models.compiling import kernel, step
from bayesbench.models.priors import LogDensity
from bayesbench.models.standardised import StandardisedData

# Positions in the vector of parameters, which ends with the slopes.
SPREAD, GROWTH, LOG_NU, LOG_S0_SQUARED, MU, SLOPES = range(6)
# Positions in a chain's status.
SWEEPS_DONE, STOP = range(2)

# Yang and Rodríguez's proposal, and the acceptance rate that they recommend for it.
_HUMP_MEAN = 0.95
_HUMP_SD = 0.31  # about sqrt(1 - 0.95^2), so that the proposal has variance 1
_ACCEPTANCE = 0.3

# Our own tuning. These affect how fast a chain mixes, and not what it converges to.
_FIRST_STEP_SIZE = 0.5
_GAIN_DELAY = 4  # in sweeps; it damps the first changes to a step size
_SPREAD_STEPS = 3
_NEAR_THE_FLOOR = 1.5  # a spread at which the effects' scale is about twice the noise floor
_FEW_DF = 12  # with more, a variance is too well known to explain an outlier
_OUTLYING_Z = 3
_SLICE_WIDTH = 20  # in SDs of a mean, and a similar number for a log SD
_POPULATION_WARMUP = 50  # the first draw gets this many times the usual sweeps

# A running product is turned into its logarithm once it leaves this range: half of a float's.
_LEAST_PRODUCT, _MOST_PRODUCT = 1e-150, 1e150
# A relative size below which a difference is rounding error.
_ROUNDING = 1e-14


class Workspace(NamedTuple):
    r"""One chain's arrays, which the steps overwrite. The first seven have a value per scenario.

    Attributes
    ----------
    effect, location, precision
        :math:`\delta_s`, :math:`m_s` and :math:`\lambda_s`.
    error
        The sampling variance :math:`V_s = \sigma_s^2 / R_s`.
    weight
        The precision of :math:`y_s` with its effect integrated out, :math:`1 / (A_s + V_s)`.
    squares
        The replicates' sum of squares about :math:`\delta_s`.
    previous_column
        :math:`k_s^g` before a proposal for :math:`g`.
    design
        A row for each covariate, then :math:`k_s^g`, then :math:`y_s - \mu k_s^g`.
    cholesky
        The lower factor of the weighted cross-products of those rows.
    step_size
        Of the random walk for each parameter before ``MU``.
    """

    effect: Floats
    location: Floats
    precision: Floats
    error: Floats
    weight: Floats
    squares: Floats
    previous_column: Floats
    design: Floats
    cholesky: Floats
    step_size: Floats


def workspace(data: StandardisedData, state: Floats) -> Workspace:
    """Set up the arrays of a chain that starts from ``state``."""
    scenarios, terms = len(data.mean), len(data.covariates)
    column = [math.exp(state[GROWTH] * log_sd) for log_sd in data.log_sd]
    return Workspace(
        effect=np.empty(scenarios),
        location=np.empty(scenarios),
        precision=np.ones(scenarios),
        error=data.variance / data.replicates,
        weight=np.empty(scenarios),
        squares=np.empty(scenarios),
        previous_column=np.empty(scenarios),
        design=np.array([*data.covariates, column, np.zeros(scenarios)]),
        cholesky=np.empty((terms + 2, terms + 2)),
        step_size=np.full(MU, _FIRST_STEP_SIZE),
    )


@kernel
def run_chain(
    data: StandardisedData,
    state: Floats,
    work: Workspace,
    warmup: int,
    thin: int,
    rng: Generator,
    parameters: Floats,
    effects: Floats,
    errors: Floats,
    status: Ints,
) -> None:
    """Fill ``parameters``, ``effects`` and ``errors``, one row per draw, starting from ``state``.

    Steps 1 to 3 integrate the effects out, so step 4 must redraw them before any step conditions
    on them (van Dyk and Park 2008).

    ``errors`` gets the sampling variances of the plain and the weighted average of the means.
    Sweeps are counted in ``status[SWEEPS_DONE]``; setting ``status[STOP]`` stops the chain.
    """
    scenarios, rounds, few_df = len(data.mean), 1, False
    for s in range(scenarios):
        few_df = few_df or data.df[s] <= _FEW_DF
    # The variances are the dearest step and mix at once, the more so with many replicates.
    variance_period = 2 if few_df else 3

    for sweep in range(warmup + thin * len(parameters)):
        if status[STOP]:
            return
        status[SWEEPS_DONE] += 1
        gain = 0.0
        if sweep < warmup:
            gain = 1 / math.sqrt(sweep + _GAIN_DELAY)
            # Near the noise floor the effects lean on step 1, which then gets a second round.
            rounds = 2 if state[SPREAD] < _NEAR_THE_FLOOR else 1

        # 1. g and u, with the coefficients and the effects integrated out.
        for _ in range(rounds):
            _update_spread_and_growth(data, state, work, gain, rng)
        # 2. mu and b, with the effects integrated out.
        _draw_coefficients(data, state, work, rng)
        # 3. For outlying means, exchange A_s and V_s.
        if data.adaptive and few_df:
            _swap_variances(data, state, work, rng)
        # 4. The effects.
        _draw_effects(data, state, work, rng)
        # 5. nu and s0 with the variances integrated out, then the variances.
        if sweep < warmup or sweep % variance_period == 0:
            _update_variances(data, state, work, gain, rng)
        # 6. Keep the draw.
        row, remainder = divmod(sweep - warmup, thin)
        if row >= 0 and remainder == 0:
            for j in range(len(state)):
                parameters[row, j] = state[j]
            unweighted = weighted = 0.0
            for s in range(scenarios):
                effects[row, s] = work.effect[s]
                unweighted += work.error[s] / scenarios**2
                weighted += work.error[s] * data.weights[s] ** 2
            errors[row, 0], errors[row, 1] = unweighted, weighted
        # 7. The precisions, then those and u together.
        if data.adaptive:
            _update_precisions(data, state, work, rng)


@step
def _update_spread_and_growth(
    data: StandardisedData, state: Floats, work: Workspace, gain: float, rng: Generator
) -> None:
    """Metropolis steps on `_collapsed_density`.

    On return, ``work.cholesky`` belongs to the accepted values.
    """
    column, previous, step_size = work.design[-2], work.previous_column, work.step_size
    current = _collapsed_density(data, state[SPREAD], state[MU], work)
    if data.adaptive:
        # The walk is on the logit, since a contrast common to all scenarios pins growth near 0.
        old = state[GROWTH]
        new = 1 / (1 + (1 / old - 1) * math.exp(_jump(step_size[GROWTH], rng)))
        for s in range(len(column)):
            previous[s], column[s] = column[s], math.exp(new * data.log_sd[s])
        proposed = _collapsed_density(data, state[SPREAD], state[MU], work)
        jacobian = math.log(new * (1 - new) / (old * (1 - old)))
        if _accept(proposed - current + jacobian, step_size, GROWTH, gain, rng):
            state[GROWTH], current = new, proposed
        else:
            for s in range(len(column)):
                column[s] = previous[s]
    accepted = False
    for _ in range(_SPREAD_STEPS):
        new = abs(state[SPREAD] + _jump(step_size[SPREAD], rng))
        proposed = _collapsed_density(data, new, state[MU], work)
        accepted = _accept(proposed - current, step_size, SPREAD, gain, rng)
        if accepted:
            state[SPREAD], current = new, proposed
    if not accepted:
        _collapsed_density(data, state[SPREAD], state[MU], work)


@step
def _collapsed_density(data: StandardisedData, spread: float, mu: float, work: Workspace) -> float:
    r"""The log posterior of (spread, growth), up to a constant.

    .. math::
        \log p(u) + \tfrac12 \log|W| - \tfrac12 \log|X^\top W X + B^{-1}| - \tfrac12 Q

    :math:`W` holds the weights, :math:`B` is the coefficients' prior variance, and :math:`Q` is
    the penalised residual sum of squares. One Cholesky factor gives it all: its last row is the
    whitened least-squares step, and its last pivot is :math:`\sqrt Q`. A flat ``mu`` is among the
    coefficients; one with a prior is held fixed.
    """
    design, cholesky, weight = work.design, work.cholesky, work.weight
    precision, error = work.precision, work.error
    mu_row, y_row = len(design) - 2, len(design) - 1
    scale = data.floor * math.sinh(spread)
    for s in range(len(weight)):
        squared_scale = (scale * design[mu_row, s]) ** 2
        weight[s] = precision[s] / (squared_scale + error[s] * precision[s])
        design[y_row, s] = data.mean[s] - mu * design[mu_row, s]
    density = _sum_logs(weight) / 2
    for i in range(len(design)):
        for j in range(i + 1):
            entry = 0.0
            for s in range(len(weight)):
                entry += weight[s] * design[i, s] * design[j, s]
            if i == j and i < mu_row:
                entry += 1 / data.covariate_sd[i] ** 2
            total = entry
            for k in range(j):
                entry -= cholesky[i, k] * cholesky[j, k]
            if i == j:
                # Rounding can push the pivot of a nearly repeated column below zero.
                cholesky[i, j] = math.sqrt(max(entry, _ROUNDING * total))
            else:
                cholesky[i, j] = entry / cholesky[j, j]
    for i in range(mu_row):
        density -= math.log(cholesky[i, i])
    density -= cholesky[y_row, y_row] ** 2 / 2
    if len(data.mean_prior.knots):
        density -= cholesky[y_row, mu_row] ** 2 / 2
    else:
        density -= math.log(cholesky[mu_row, mu_row])
    return float(density + _spread_prior(data.spread_prior, data.constants.spread_sd, spread))


@step
def _spread_prior(prior: LogDensity, spread_sd: float, spread: float) -> float:
    """The user's log prior, or else `Constants.log_spread_prior`."""
    if len(prior.knots):
        return _look_up(prior, spread)
    return math.log(math.tanh(spread)) - (spread / spread_sd) ** 2 / 2


@step
def _draw_coefficients(
    data: StandardisedData, state: Floats, work: Workspace, rng: Generator
) -> None:
    """Draw mu, then the slopes given mu, by back-substitution in ``work.cholesky``."""
    design, cholesky, location = work.design, work.cholesky, work.location
    mu_row, y_row = len(design) - 2, len(design) - 1
    sd = 1 / cholesky[mu_row, mu_row]
    centre = state[MU] + cholesky[y_row, mu_row] * sd
    if len(data.mean_prior.knots):
        mu = _slice(data.mean_prior, state[MU], centre, sd, 0.0, 0.0, rng)
    else:
        mu = centre + sd * rng.standard_normal()
    for s in range(len(location)):
        location[s] = mu * design[mu_row, s]
    for i in range(mu_row - 1, -1, -1):
        whitened = cholesky[y_row, i] + rng.standard_normal()
        whitened -= cholesky[mu_row, i] * (mu - state[MU])
        for j in range(i + 1, mu_row):
            whitened -= cholesky[j, i] * state[SLOPES + j]
        state[SLOPES + i] = whitened / cholesky[i, i]
        for s in range(len(location)):
            location[s] += state[SLOPES + i] * design[i, s]
    state[MU] = mu


@step
def _draw_effects(data: StandardisedData, state: Floats, work: Workspace, rng: Generator) -> None:
    r"""Draw each effect from its normal full conditional.

    .. math::
        \delta_s \sim N(m_s + r_s (y_s - m_s), \, r_s V_s), \qquad r_s = A_s / (A_s + V_s)

    :math:`r_s` is the ``reliability`` of the mean: one less its shrinkage.
    """
    column, effect, location = work.design[-2], work.effect, work.location
    precision, error = work.precision, work.error
    scale = data.floor * math.sinh(state[SPREAD])
    # The noise is drawn first, so that the arithmetic can be vectorised.
    for s in range(len(effect)):
        effect[s] = rng.standard_normal()
    for s in range(len(effect)):
        squared_scale = (scale * column[s]) ** 2
        reliability = squared_scale / (squared_scale + error[s] * precision[s])
        shrunken = location[s] + reliability * (data.mean[s] - location[s])
        effect[s] = shrunken + math.sqrt(reliability * error[s]) * effect[s]


@step
def _swap_variances(data: StandardisedData, state: Floats, work: Workspace, rng: Generator) -> None:
    r"""Propose that an outlying mean is due to a large error instead of a large effect, or back.

    Gibbs steps cross slowly between these explanations. This Metropolis move, our own, exchanges
    :math:`A_s` and :math:`V_s`. The likelihood of the mean depends on their sum, so only their
    inverse-gamma densities decide.
    """
    column, location, precision, error = work.design[-2], work.location, work.precision, work.error
    scale, nu = data.floor * math.sinh(state[SPREAD]), math.exp(state[LOG_NU])
    prior_squares = nu * math.exp(state[LOG_S0_SQUARED])
    for s in range(len(error)):
        if data.df[s] > _FEW_DF:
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
def _update_precisions(
    data: StandardisedData, state: Floats, work: Workspace, rng: Generator
) -> None:
    r"""Draw the Student-t precisions, then rescale them and the scale together.

    .. math::
        \lambda_s \sim \chi^2_{\eta_s + 1} / (\eta_s + e_s^2), \qquad
        e_s = (\delta_s - m_s) / (f \sinh(u) \, k_s^g)

    Given the precisions the scale is tightly pinned. The joint move multiplies them and
    :math:`\sinh^2 u` by one ``ratio``, which leaves every :math:`A_s` unchanged. The ratio is
    proposed from the precisions' gamma prior, so only the prior of :math:`u` can refuse it.
    """
    column, effect, location = work.design[-2], work.effect, work.location
    precision, df, scale = work.precision, data.effect_df, math.sinh(state[SPREAD])
    shape = rate = 0.0
    for s in range(len(effect)):
        e = (effect[s] - location[s]) / (data.floor * scale * column[s])
        precision[s] = _chi_squared(df[s] + 1, rng) / (df[s] + e**2)
        shape, rate = shape + df[s] / 2, rate + df[s] * precision[s] / 2
    ratio = rng.standard_gamma(shape) / rate
    old, new = state[SPREAD], math.asinh(scale * math.sqrt(ratio))
    jacobian = math.log(math.tanh(new) / math.tanh(old))
    prior, sd = data.spread_prior, data.constants.spread_sd
    change = _spread_prior(prior, sd, new) - _spread_prior(prior, sd, old) + jacobian
    if change > math.log(rng.random()):
        state[SPREAD] = new
        for s in range(len(effect)):
            precision[s] *= ratio


@step
def _update_variances(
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
        state[j] += _jump(step_size[j], rng)
        proposed = _variance_density(data, state, squares)
        if _accept(proposed - current, step_size, j, gain, rng):
            current = proposed
        else:
            state[j] = old
    nu, s0_squared = math.exp(state[LOG_NU]), math.exp(state[LOG_S0_SQUARED])
    for s in range(len(effect)):
        if data.df[s] < math.inf:
            prior_df = nu * data.pooled[s]
            chi_squared = _chi_squared(prior_df + data.df[s] + 1, rng)
            error[s] = (prior_df * s0_squared + squares[s]) / (chi_squared * data.replicates[s])


@step
def _variance_density(data: StandardisedData, state: Floats, squares: Floats) -> float:
    r"""The log posterior of (log nu, log s0^2), with the variances integrated out.

    Each pooled scenario multiplies the prior by

    .. math::
        \frac{\Gamma(a_s) \, (\nu s_0^2)^{\nu/2}}{\Gamma(\nu/2) \, (\nu s_0^2 + S_s)^{a_s}},
        \qquad a_s = (\nu + d_s + 1) / 2

    Neighbours with equal df share one logarithm and one log gamma, as in `_sum_logs`.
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
        if members and (ends or not _LEAST_PRODUCT < product < _MOST_PRODUCT):
            shape = (nu + data.df[s] + 1) / 2
            density += members * (normaliser + math.lgamma(shape)) - shape * math.log(product)
            product, members = 1.0, 0
    return float(density)


@kernel
def draw_population(
    means: Floats,
    squares: Floats,
    scenarios: int,
    mean_prior: LogDensity,
    log_tau_prior: LogDensity,
    start: tuple[float, float],
    sweeps: int,
    rng: Generator,
    out: Floats,
) -> None:
    """For each draw of the effects' mean and sum of squares, draw (population, log tau).

    This is the second stage under a user's priors. Each draw takes ``sweeps`` Gibbs sweeps from
    the one before.
    """
    mean, log_tau = start
    for i in range(len(means)):
        for _ in range(_POPULATION_WARMUP * sweeps if i == 0 else sweeps):
            total = squares[i] + scenarios * (mean - means[i]) ** 2
            log_tau = _slice(log_tau_prior, log_tau, 0.0, math.inf, float(scenarios), total, rng)
            sd = math.exp(log_tau) / math.sqrt(scenarios)
            mean = _slice(mean_prior, mean, means[i], sd, 0.0, 0.0, rng)
        out[i, 0], out[i, 1] = mean, log_tau


@step
def _slice(
    prior: LogDensity,
    x: float,
    centre: float,
    sd: float,
    count: float,
    squares: float,
    rng: Generator,
) -> float:
    """One step of Neal's (2003) slice sampler, which needs no tuning however tight the prior.

    A wide interval is placed at random around ``x`` and shrunk; there is no stepping out.

    The likelihood is Normal(centre, sd) if ``x`` is a mean. If it is a log SD, the likelihood
    is that of ``count`` normal values with this sum of ``squares``.
    """
    width = _SLICE_WIDTH / math.sqrt(count) if count else _SLICE_WIDTH * sd
    low = x - width * rng.random()
    high, candidate, threshold = low + width, x, math.nan
    while high - low > _ROUNDING * width:
        density = _look_up(prior, candidate) - ((candidate - centre) / sd) ** 2 / 2
        if count:
            density -= count * candidate + squares * math.exp(-2 * candidate) / 2
        if math.isnan(threshold):  # the first pass, at x itself, sets the height of the slice
            threshold = density + math.log(rng.random())
        elif density >= threshold:
            return candidate
        elif candidate < x:
            low = candidate
        else:
            high = candidate
        candidate = low + (high - low) * rng.random()
    return x


@step
def _look_up(table: LogDensity, x: float) -> float:
    """`LogDensity.at` for one value; numba's own ``interp`` takes seconds to compile."""
    knots, low, high = table.knots, 0, len(table.knots) - 1
    if high < 0:
        return 0.0
    if not knots[0] <= x <= knots[high]:
        return -math.inf
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if x < knots[middle] else (middle, high)
    along = (x - knots[low]) / max(knots[high] - knots[low], 1e-300)
    return float((1 - along) * table.values[low] + along * table.values[high])


@step
def _chi_squared(df: float, rng: Generator) -> float:
    # The usual case for a precision, and twice as fast: 2 df for each exponential, 1 for a square.
    if df == 5:
        exponentials = rng.standard_exponential() + rng.standard_exponential()
        return 2 * exponentials + rng.standard_normal() ** 2
    return 2 * rng.standard_gamma(df / 2)


@step
def _jump(size: float, rng: Generator) -> float:
    """Yang and Rodríguez's (2013) Bactrian proposal: two humps, so few steps are tiny."""
    hump = _HUMP_MEAN if rng.random() < 0.5 else -_HUMP_MEAN
    return size * (hump + _HUMP_SD * rng.standard_normal())


@step
def _accept(change: float, step_size: Floats, parameter: int, gain: float, rng: Generator) -> bool:
    """Decide a Metropolis step from the ``change`` in log density.

    During warm-up ``gain`` is positive, and the step size moves toward the target acceptance rate.
    """
    accepted = change > math.log(rng.random())
    if gain > 0:
        surplus = 1 - _ACCEPTANCE if accepted else -_ACCEPTANCE
        step_size[parameter] *= math.exp(gain * surplus)
    return accepted


@step
def _sum_logs(values: Floats) -> float:
    """Take one logarithm for as long a product as floating point can hold.

    A logarithm for each value would add milliseconds to a fit of a hundred scenarios.
    """
    total, product = 0.0, 1.0
    for s in range(len(values)):
        product *= values[s]
        if not _LEAST_PRODUCT < product < _MOST_PRODUCT:
            total, product = total + math.log(product), 1.0
    return total + math.log(product)
