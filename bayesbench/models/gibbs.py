r"""The fast sampler: partially collapsed Gibbs over each scenario's sufficient statistics.

In standard units, with :math:`k_s` a scenario's observed SD,

.. math::
    y_s \sim N(\delta_s, \sigma_s^2 / R_s), \qquad
    \delta_s = \mu k_s^g + x_s^\top b + f \sinh(u) \, k_s^g e_s

where ``growth`` is :math:`g`, ``spread`` is :math:`u` and ``slopes`` is :math:`b`. A Student-t
:math:`e_s` is a normal with a gamma-distributed ``precision``. The textbook model has
:math:`g = 0` and all precisions 1.

Numba's cache notices edits to one file only, so every compiled function lives in this one.
They use plain loops, which compile and run several times faster than array expressions.
"""

import math

import numpy as np
from numpy.random import Generator

from bayesbench.base.arrays import Floats, Ints
from bayesbench.models.compiling import kernel, step
from bayesbench.models.priors import LogDensity
from bayesbench.models.standardised import StandardisedData

# Positions in the vector of parameters, which ends with the slopes.
SPREAD, GROWTH, LOG_NU, LOG_S0_SQUARED, MU, SLOPES = range(6)
_SPREAD_STEPS = 3
_ACCEPTANCE = 0.3
_NEAR_THE_FLOOR = 1.5
# With more degrees of freedom than this, a variance is too well known to explain an outlier.
_FEW_DF = 12


@kernel
def run_chain(
    problem: StandardisedData,
    state: Floats,
    warmup: int,
    thin: int,
    rng: Generator,
    parameters: Floats,
    effects: Floats,
    errors: Floats,
    progress: Ints,
) -> None:
    """Fill the three output arrays, one row per draw, starting from ``state``.

    ``errors`` gets the sampling variances of the plain and the weighted average of the means.
    Sweeps are counted in ``progress[0]``; setting ``progress[1]`` stops the chain.
    """
    scenarios, terms = len(problem.mean), len(problem.covariates)
    # Rows: the covariates, the mean's own column k^g, and the data less mu k^g.
    design = np.empty((terms + 2, scenarios))
    factor = np.empty((terms + 2, terms + 2))
    work = np.empty((6, scenarios))
    precision, error, effect, location, scratch = work[0], work[1], work[2], work[3], work[4]
    step_size = np.empty(MU)
    for j in range(MU):
        step_size[j] = 0.5
    few_df, rounds = False, 1
    for s in range(scenarios):
        few_df |= problem.df[s] <= _FEW_DF
        precision[s] = 1.0
        error[s] = problem.variance[s] / problem.replicates[s]
        design[terms, s] = math.exp(state[GROWTH] * problem.log_sd[s])
        for j in range(terms):
            design[j, s] = problem.covariates[j, s]

    for sweep in range(warmup + thin * len(parameters)):
        if progress[1]:
            return
        progress[0] += 1
        gain = 1 / math.sqrt(sweep + 4) if sweep < warmup else 0.0
        if sweep < warmup:
            # Near the noise floor the effects lean on these two, which then get a second round.
            rounds = 2 if state[SPREAD] < _NEAR_THE_FLOOR else 1
        for _ in range(rounds):
            _update_spread_and_growth(problem, state, design, factor, work, step_size, gain, rng)
        _draw_coefficients(problem, state, design, factor, location, rng)
        if problem.adaptive and few_df:
            _swap_blame(problem, state, design[terms], location, precision, error, rng)
        _draw_effects(problem, state, design[terms], location, precision, error, effect, rng)
        # The variances are the dearest step and mix at once, the more so with many replicates.
        if sweep < warmup or sweep % (2 if few_df else 3) == 0:
            _update_variances(problem, state, effect, error, scratch, step_size, gain, rng)

        row, remainder = divmod(sweep - warmup, thin)
        if row >= 0 and remainder == 0:
            for j in range(len(state)):
                parameters[row, j] = state[j]
            unweighted = weighted = 0.0
            for s in range(scenarios):
                effects[row, s] = effect[s]
                unweighted += error[s] / scenarios**2
                weighted += error[s] * problem.weights[s] ** 2
            errors[row, 0], errors[row, 1] = unweighted, weighted
        if problem.adaptive:
            _update_precisions(problem, state, design[terms], effect, location, precision, rng)


@step
def _update_spread_and_growth(
    problem: StandardisedData,
    state: Floats,
    design: Floats,
    factor: Floats,
    work: Floats,
    step_size: Floats,
    gain: float,
    rng: Generator,
) -> None:
    """Metropolis steps with the effects and coefficients integrated out.

    On return, ``factor`` belongs to the accepted values.
    """
    column, previous = design[-2], work[5]
    current = _collapsed_density(problem, state[SPREAD], state[MU], design, factor, work)
    if problem.adaptive:
        # The walk is on the logit, since a contrast common to all scenarios pins growth near 0.
        old = state[GROWTH]
        new = 1 / (1 + (1 / old - 1) * math.exp(_jump(step_size[GROWTH], rng)))
        for s in range(len(column)):
            previous[s], column[s] = column[s], math.exp(new * problem.log_sd[s])
        proposed = _collapsed_density(problem, state[SPREAD], state[MU], design, factor, work)
        jacobian = math.log(new * (1 - new) / (old * (1 - old)))
        if _accept(proposed - current + jacobian, step_size[GROWTH:], gain, rng):
            state[GROWTH], current = new, proposed
        else:
            for s in range(len(column)):
                column[s] = previous[s]
    accepted = False
    for _ in range(_SPREAD_STEPS):
        new = abs(state[SPREAD] + _jump(step_size[SPREAD], rng))
        proposed = _collapsed_density(problem, new, state[MU], design, factor, work)
        accepted = _accept(proposed - current, step_size[SPREAD:], gain, rng)
        if accepted:
            state[SPREAD], current = new, proposed
    if not accepted:
        _collapsed_density(problem, state[SPREAD], state[MU], design, factor, work)


@step
def _collapsed_density(
    problem: StandardisedData,
    spread: float,
    mu: float,
    design: Floats,
    factor: Floats,
    work: Floats,
) -> float:
    """The log posterior of (spread, growth), from one Cholesky factor of the weighted design.

    Its last row holds the whitened least-squares step, and its last pivot the residual sum of
    squares. A flat ``mu`` is integrated out too; one with a prior is held fixed.
    """
    precision, error, weight = work[0], work[1], work[4]
    last = len(design) - 1
    scale = problem.floor * math.sinh(spread)
    for s in range(len(weight)):
        between = (scale * design[last - 1, s]) ** 2
        weight[s] = precision[s] / (between + error[s] * precision[s])
        design[last, s] = problem.mean[s] - mu * design[last - 1, s]
    density = _sum_logs(weight) / 2
    for i in range(last + 1):
        for j in range(i + 1):
            entry = 0.0
            for s in range(len(weight)):
                entry += weight[s] * design[i, s] * design[j, s]
            if i == j and i < last - 1:
                entry += 1 / problem.covariate_sd[i] ** 2
            total = entry
            for k in range(j):
                entry -= factor[i, k] * factor[j, k]
            # Rounding can push the pivot of a nearly repeated column below zero.
            factor[i, j] = math.sqrt(max(entry, 1e-14 * total)) if i == j else entry / factor[j, j]
    for i in range(last - 1):
        density -= math.log(factor[i, i])
    density -= factor[last, last] ** 2 / 2
    if len(problem.mean_prior.knots):
        density -= factor[last, last - 1] ** 2 / 2
    else:
        density -= math.log(factor[last - 1, last - 1])
    return float(density + _spread_prior(problem, spread))


@step
def _spread_prior(problem: StandardisedData, spread: float) -> float:
    if len(problem.spread_prior.knots):
        return _look_up(problem.spread_prior, spread)
    return math.log(math.tanh(spread)) - (spread / problem.constants.spread_sd) ** 2 / 2


@step
def _draw_coefficients(
    problem: StandardisedData,
    state: Floats,
    design: Floats,
    factor: Floats,
    location: Floats,
    rng: Generator,
) -> None:
    """Draw mu, then the slopes given mu, by back-substitution."""
    terms = len(design) - 2
    sd = 1 / factor[terms, terms]
    centre = state[MU] + factor[terms + 1, terms] * sd
    if len(problem.mean_prior.knots):
        mu = _slice(problem.mean_prior, state[MU], centre, sd, 0.0, 0.0, rng)
    else:
        mu = centre + sd * rng.standard_normal()
    for s in range(len(location)):
        location[s] = mu * design[terms, s]
    for i in range(terms - 1, -1, -1):
        whitened = factor[terms + 1, i] + rng.standard_normal()
        whitened -= factor[terms, i] * (mu - state[MU])
        for j in range(i + 1, terms):
            whitened -= factor[j, i] * state[SLOPES + j]
        state[SLOPES + i] = whitened / factor[i, i]
        for s in range(len(location)):
            location[s] += state[SLOPES + i] * design[i, s]
    state[MU] = mu


@step
def _draw_effects(
    problem: StandardisedData,
    state: Floats,
    column: Floats,
    location: Floats,
    precision: Floats,
    error: Floats,
    effect: Floats,
    rng: Generator,
) -> None:
    """The noise is drawn first, so that the arithmetic can be vectorised."""
    scale = problem.floor * math.sinh(state[SPREAD])
    for s in range(len(effect)):
        effect[s] = rng.standard_normal()
    for s in range(len(effect)):
        between = (scale * column[s]) ** 2
        trust = between / (between + error[s] * precision[s])
        shrunken = location[s] + trust * (problem.mean[s] - location[s])
        effect[s] = shrunken + math.sqrt(trust * error[s]) * effect[s]


@step
def _swap_blame(
    problem: StandardisedData,
    state: Floats,
    column: Floats,
    location: Floats,
    precision: Floats,
    error: Floats,
    rng: Generator,
) -> None:
    """Propose that an outlying mean is due to a large error instead of a large effect, or back.

    Gibbs steps cross slowly between these explanations. Swapping the two variances leaves
    the likelihood unchanged, so only their inverse-gamma priors decide.
    """
    scale, nu = problem.floor * math.sinh(state[SPREAD]), math.exp(state[LOG_NU])
    prior_squares = nu * math.exp(state[LOG_S0_SQUARED])
    for s in range(len(error)):
        if problem.df[s] > _FEW_DF:
            continue
        typical = (scale * column[s]) ** 2
        between, miss = typical / precision[s], (problem.mean[s] - location[s]) ** 2
        if miss < 9 * min(between, error[s]):
            continue
        squares = problem.pooled[s] * prior_squares + problem.df[s] * problem.variance[s]
        df_gap = problem.effect_df[s] - problem.pooled[s] * nu - problem.df[s]
        rate_gap = problem.effect_df[s] * typical - squares / problem.replicates[s]
        change = df_gap * math.log(between / error[s]) + rate_gap * (1 / between - 1 / error[s])
        if change / 2 > math.log(rng.random()):
            precision[s], error[s] = typical / error[s], between


@step
def _update_precisions(
    problem: StandardisedData,
    state: Floats,
    column: Floats,
    effect: Floats,
    location: Floats,
    precision: Floats,
    rng: Generator,
) -> None:
    """Draw the Student-t precisions, then rescale them and the scale together.

    Given the precisions the scale is tightly pinned. The joint move leaves every effect's
    variance unchanged, so only the priors resist it.
    """
    df, scale, shape, rate = problem.effect_df, math.sinh(state[SPREAD]), 0.0, 0.0
    for s in range(len(effect)):
        e = (effect[s] - location[s]) / (problem.floor * scale * column[s])
        precision[s] = _chi_squared(df[s] + 1, rng) / (df[s] + e**2)
        shape, rate = shape + df[s] / 2, rate + df[s] * precision[s] / 2
    ratio = rng.standard_gamma(shape) / rate
    old, new = state[SPREAD], math.asinh(scale * math.sqrt(ratio))
    jacobian = math.log(math.tanh(new) / math.tanh(old))
    change = _spread_prior(problem, new) - _spread_prior(problem, old) + jacobian
    if change > math.log(rng.random()):
        state[SPREAD] = new
        for s in range(len(effect)):
            precision[s] *= ratio


@step
def _update_variances(
    problem: StandardisedData,
    state: Floats,
    effect: Floats,
    error: Floats,
    squares: Floats,
    step_size: Floats,
    gain: float,
    rng: Generator,
) -> None:
    """Update (nu, s0) with the variances integrated out, then draw the variances."""
    for s in range(len(effect)):
        miss = problem.replicates[s] * (problem.mean[s] - effect[s]) ** 2
        squares[s] = problem.df[s] * problem.variance[s] + miss
    current = _variance_density(problem, state, squares)
    for j in range(LOG_NU, LOG_S0_SQUARED + 1):
        old = state[j]
        state[j] += _jump(step_size[j], rng)
        proposed = _variance_density(problem, state, squares)
        if _accept(proposed - current, step_size[j:], gain, rng):
            current = proposed
        else:
            state[j] = old
    nu, s0_squared = math.exp(state[LOG_NU]), math.exp(state[LOG_S0_SQUARED])
    for s in range(len(effect)):
        if problem.df[s] < math.inf:
            prior_df = nu * problem.pooled[s]
            chi_squared = _chi_squared(prior_df + problem.df[s] + 1, rng)
            error[s] = (prior_df * s0_squared + squares[s]) / (chi_squared * problem.replicates[s])


@step
def _variance_density(problem: StandardisedData, state: Floats, squares: Floats) -> float:
    """The log posterior of (log nu, log s0^2). Neighbours with equal df share their logarithms."""
    constants = problem.constants
    nu = math.exp(state[LOG_NU])
    prior_squares = nu * math.exp(state[LOG_S0_SQUARED])
    density = -(((state[LOG_NU] - constants.log_nu_mean) / constants.log_nu_sd) ** 2) / 2
    density -= (state[LOG_S0_SQUARED] / constants.log_s0_squared_sd) ** 2 / 2
    normaliser = nu / 2 * math.log(prior_squares) - math.lgamma(nu / 2)
    product, members = 1.0, 0
    for s in range(len(squares)):
        if problem.pooled[s]:
            product *= prior_squares + squares[s]
            members += 1
        ends = s + 1 == len(squares) or problem.df[s + 1] != problem.df[s]
        if members and (ends or not 1e-150 < product < 1e150):
            shape = (nu + problem.df[s] + 1) / 2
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
    """For each draw of the effects' mean and sum of squares, draw (population, log tau)."""
    mean, log_tau = start
    for i in range(len(means)):
        for _ in range(sweeps if i else 50 * sweeps):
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
    """One slice-sampling step, which needs no tuning however tight the prior.

    The likelihood is Normal(centre, sd) if ``x`` is a mean. If it is a log SD, the likelihood
    is that of ``count`` normal values with this sum of ``squares``.
    """
    width = 20 / math.sqrt(count) if count else 20 * sd
    low = x - width * rng.random()
    high, candidate, threshold = low + width, x, math.nan
    while high - low > 1e-14 * width:
        density = _look_up(prior, candidate) - ((candidate - centre) / sd) ** 2 / 2
        if count:
            density -= count * candidate + squares * math.exp(-2 * candidate) / 2
        if math.isnan(threshold):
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
    if df == 5:  # the usual case for a precision, and twice as fast
        exponentials = rng.standard_exponential() + rng.standard_exponential()
        return 2 * exponentials + rng.standard_normal() ** 2
    return 2 * rng.standard_gamma(df / 2)


@step
def _jump(size: float, rng: Generator) -> float:
    """A two-humped proposal, which wastes no steps on tiny moves."""
    return size * ((0.95 if rng.random() < 0.5 else -0.95) + 0.31 * rng.standard_normal())


@step
def _accept(change: float, step_size: Floats, gain: float, rng: Generator) -> bool:
    """Decide a Metropolis step, and during warm-up tune ``step_size[0]``."""
    accepted = change > math.log(rng.random())
    if gain:
        step_size[0] *= math.exp(gain * (accepted - _ACCEPTANCE))
    return accepted


@step
def _sum_logs(values: Floats) -> float:
    """Take one logarithm for as long a product as floating point can hold."""
    total, product = 0.0, 1.0
    for s in range(len(values)):
        product *= values[s]
        if not 1e-150 < product < 1e150:
            total, product = total + math.log(product), 1.0
    return total + math.log(product)
