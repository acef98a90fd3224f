"""Checks of what is assumed about the population: its normality, and a user's priors.

References
----------
Box (1980). Sampling and Bayes' inference in scientific modelling and robustness. Journal of the
Royal Statistical Society A 143, 383-430.

D'Agostino and Stephens (1986). Goodness-of-Fit Techniques, table 4.9. Marcel Dekker.
"""

from collections.abc import Iterator

import numpy as np
from scipy import special

from bayesbench.analysis.checks.check import UNUSUAL, Check
from bayesbench.base.arrays import Floats
from bayesbench.estimation.fit import Fit
from bayesbench.models.priors import Prior

# The approximation to Anderson and Darling's p-value holds from this many values.
_FEWEST_SCENARIOS = 8
# From each value of the statistic, the log p-value's quadratic in it; below 0.34, that of 1 - p.
_QUADRATICS = {
    0.6: (0.0186, -5.709, 1.2937),
    0.34: (-1.38, -4.279, 0.9177),
    0.2: (-59.938, 42.796, -8.318),
    0.0: (-223.73, 101.14, -13.436),
}
_LEVELS = (np.arange(400) + 0.5) / 400


def model_checks(fit: Fit) -> Iterator[Check]:
    """Those that apply."""
    contrast, model = fit.contrast, fit.options.model
    if contrast.constant:
        return
    means, error = contrast.moments.mean, contrast.own_errors
    between = max(float(means.var(ddof=1) - error.mean()), 0.0) if len(means) > 1 else 0.0
    # Where Monte Carlo error dominates, the means of 0/1 scores show only that they are discrete.
    discrete = contrast.outcome.binary and (between < error.mean() or not contrast.replicated)
    if len(means) >= _FEWEST_SCENARIOS and not (contrast.homogeneous or discrete):
        yield _normal_population(fit, (means - means.mean()) / np.sqrt(between + error))
    if model.mean:
        variance = (between + error.mean()) / len(means) + contrast.covariance
        df = len(means) - 1 or contrast.moments.df[0]
        z = (means.mean() - model.mean.log_density().quantile(_LEVELS)) / np.sqrt(variance)
        supported = means.mean() + np.sqrt(variance) * np.linspace(-2, 2, 41)
        yield _conflict("mean", model.mean, special.stdtr(df, z).mean(), supported)
    if model.tau:
        tau = model.tau.log_density().positive().quantile(_LEVELS)
        weight = 1 / (error + tau[:, None] ** 2)
        q = np.vecdot(weight, (means - (weight @ means / weight.sum(axis=1))[:, None]) ** 2)
        noise = float(error.mean())
        supported = np.sqrt(np.geomspace(max(between, 1e-6 * noise), between + noise, 41))
        yield _conflict("tau", model.tau, special.chdtr(len(means) - 1, q).mean(), supported)


def normality_p(values: Floats) -> float:
    """The p-value of the Anderson-Darling test, with the mean and SD estimated."""
    count, z = len(values), np.sort(values - values.mean()) / values.std(ddof=1)
    terms = special.log_ndtr(z) + special.log_ndtr(-z[::-1])
    statistic = -count - (2 * np.arange(count) + 1) @ terms / count
    # The first quadratic turns upward far out, where the p-value is 0 for any purpose.
    statistic = min(statistic * (1 + 0.75 / count + 2.25 / count**2), 100.0)
    start = next(x for x in _QUADRATICS if statistic >= x)
    tail = float(np.exp(np.polyval(_QUADRATICS[start], statistic)))
    return tail if start >= 0.34 else 1 - tail


def _normal_population(fit: Fit, standardised: Floats) -> Check:
    p = normality_p(standardised)
    finding = f"The scenario means look like draws from a normal population (p = {p:.2g})."
    if p < UNUSUAL:
        shown = f"p = {p:.1g}" if p >= 0.001 else "p < 0.001"
        limits = "the classical limits" if fit.options.model.adaptive else "all the limits"
        finding = (
            f"The scenario means are skewed or heavy-tailed ({shown}), so {limits} for the "
            "population, a new scenario and tau cover less often than stated."
        )
    return Check.of("normal_population", "Anderson-Darling p-value", p, p < UNUSUAL, True, finding)


def _conflict(name: str, prior: Prior, below: float, supported: Floats) -> Check:
    """``below`` is the prior's chance of data that point to a smaller value than these do.

    That is also tiny for a very wide prior. So it must be low at the ``supported`` values too.
    """
    p, table = 2 * min(below, 1 - below), prior.log_density()
    unusual = p < UNUSUAL and table.at(supported).max() < table.at(table.quantile(0.5)) - 1
    finding = f"The data are in keeping with the {prior} prior on {name}."
    if unusual:
        finding = (
            f"The data point to a {'larger' if below > 0.5 else 'smaller'} {name} than the {prior} "
            "prior allows for. Check the prior and its units before you read the posterior rows."
        )
    return Check.of(f"{name}_prior", "prior predictive p-value", p, unusual, True, finding)
