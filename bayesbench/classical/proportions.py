"""Score intervals for frequencies and their differences."""

import math
from dataclasses import replace

import numpy as np
import scipy  # its optimize is slow to import, and this way loads on first use
from numpy.typing import ArrayLike

from bayesbench.base import checks
from bayesbench.base.arrays import Floats
from bayesbench.classical.interval import Interval, critical, vector


def wilson_limits(rate: ArrayLike, trials: ArrayLike, level: float) -> tuple[Floats, Floats]:
    """Return Wilson's limits for arrays of observed rates."""
    p = np.asarray(rate, dtype=float)
    n = np.asarray(trials, dtype=float)
    z = critical(level)
    centre = (p + z**2 / (2 * n)) / (1 + z**2 / n)
    half = z * np.sqrt(p * (1 - p) / n + z**2 / (4 * n**2)) / (1 + z**2 / n)
    return np.where(p == 0, 0.0, centre - half), np.where(p == 1, 1.0, centre + half)


def wilson(successes: float, trials: float, level: float = 0.95) -> Interval:
    r"""Wilson's interval for a binomial proportion.

    .. math::
        \frac{\hat p + z^2/2n \pm z \sqrt{\hat p (1 - \hat p)/n + z^2/4n^2}}{1 + z^2/n}

    Parameters
    ----------
    successes, trials
        The counts, which may be fractional.
    level
        The confidence level, between 0 and 1.

    Returns
    -------
    Interval
        The observed rate as ``estimate``, its binomial ``se``, and the limits ``lower`` and
        ``upper``.

    References
    ----------
    Wilson (1927). Probable inference, the law of succession, and statistical inference. Journal of
    the American Statistical Association 22, 209-212.

    Examples
    --------
    >>> result = wilson(54, 100)
    >>> round(result.lower, 4), round(result.upper, 4)
    (0.4426, 0.6344)
    """
    _require_counts(trials, successes=successes)
    rate = float(successes / trials)
    lower, upper = wilson_limits(rate, trials, level)
    se = float(np.sqrt(rate * (1 - rate) / trials))
    return Interval(rate, se, float(lower), float(upper), level, "Wilson")


def credit_wilson(rate: float, se: float, trials: float, level: float) -> Interval:
    """Wilson's interval for credits with this ``se``, which are worth so many ``trials``."""
    interval = wilson(rate * trials, trials, level)
    return replace(interval, estimate=rate, se=se, name="Wilson, by credits")


def credit_frequency(credits: ArrayLike, level: float = 0.95) -> Interval:
    r"""A win frequency from one credit per replicate: 1 for a win, 1/k for a k-way tie.

    Credits of 0 and 1 get `wilson`. Fractional credits are not binomial, so, as our own adaptation,
    the standard error comes from their SD and Wilson's formula takes the size that it implies:

    .. math:: n = \hat p (1 - \hat p) / SE^2

    Parameters
    ----------
    credits
        At least two, each between 0 and 1.
    level
        The confidence level, between 0 and 1.

    Returns
    -------
    Interval
        The mean credit as ``estimate``, its ``se``, and the limits ``lower`` and ``upper``.

    References
    ----------
    Wilson (1927). Probable inference, the law of succession, and statistical inference. Journal of
    the American Statistical Association 22, 209-212.

    Examples
    --------
    >>> result = credit_frequency([1, 0.5, 0, 0.5])
    >>> result.estimate, round(result.se, 3)
    (0.5, 0.204)
    """
    credit = vector("credits", credits)
    if ((credit < 0) | (credit > 1)).any():
        raise ValueError("credits must lie between 0 and 1.")
    if np.isin(credit, (0, 1)).all():
        return wilson(float(credit.sum()), len(credit), level)
    se = float(credit.std(ddof=1) / np.sqrt(len(credit)))
    rate = float(credit.mean())
    return credit_wilson(rate, se, rate * (1 - rate) / se**2 if se else len(credit), level)


def _tango_upper(b: float, c: float, n: float, z: float) -> float:
    def excess(d: float) -> float:
        w = (2 * n - b + c) * d - b - c
        q = (math.sqrt(max(w**2 + 8 * n * c * d * (1 - d), 0)) - w) / (4 * n)
        return n * d - (b - c) - z * math.sqrt(max(n * (2 * q + d * (1 - d)), 0))

    # The estimate itself is a root when its variance is zero, so the search starts just past it.
    start = (b - c) / n + 1e-6 * min(z * z, 1) / (n + 1)
    return 1.0 if start >= 1 else float(scipy.optimize.brentq(excess, start, 1, xtol=1e-14))


def tango(only_a: float, only_b: float, pairs: float, level: float = 0.95) -> Interval:
    r"""Tango's (1998) score interval for a difference of paired proportions.

    With :math:`b` pairs where only A succeeds and :math:`c` where only B does, it keeps every
    :math:`D` with :math:`|b - c - nD| \le z \sqrt{n (2q + D(1 - D))}`, where :math:`q` is the
    most likely chance of "only B" given :math:`D`:

    .. math::
        q = \frac{\sqrt{w^2 + 8ncD(1 - D)} - w}{4n}, \qquad w = (2n - b + c) D - b - c

    Parameters
    ----------
    only_a, only_b
        The discordant counts :math:`b` and :math:`c`.
    pairs
        The number :math:`n` of all pairs.
    level
        The confidence level, between 0 and 1.

    Returns
    -------
    Interval
        A's rate less B's as ``estimate``, its Wald ``se``, and the limits ``lower`` and ``upper``.

    References
    ----------
    Tango (1998). Equivalence test and confidence interval for the difference in proportions for the
    paired-sample design. Statistics in Medicine 17, 891-908.

    Examples
    --------
    >>> round(tango(0, 0, 20).upper, 4)
    0.1611
    """
    _require_counts(pairs, only_a=only_a, only_b=only_b)
    z = float(critical(level))
    lower = -_tango_upper(only_b, only_a, pairs, z)
    upper = _tango_upper(only_a, only_b, pairs, z)
    estimate = float((only_a - only_b) / pairs)
    se = float(np.sqrt(max((only_a + only_b) / pairs - estimate**2, 0) / pairs))
    return Interval(estimate, se, lower, upper, level, "Tango")


def newcombe_limits(a: ArrayLike, b: ArrayLike) -> tuple[Floats, Floats]:
    """Return Newcombe's limits from two triples of (rate, lower limit, upper limit)."""
    rate_a, lower_a, upper_a = np.asarray(a)
    rate_b, lower_b, upper_b = np.asarray(b)
    below = np.hypot(rate_a - lower_a, upper_b - rate_b)
    above = np.hypot(upper_a - rate_a, rate_b - lower_b)
    return rate_a - rate_b - below, rate_a - rate_b + above


def newcombe(a: Interval, b: Interval) -> Interval:
    r"""Newcombe's (1998) interval for a difference of unpaired proportions, from their Wilsons.

    With rates :math:`p` and Wilson limits :math:`(l, u)`, it runs from

    .. math::
        p_a - p_b - \sqrt{(p_a - l_a)^2 + (u_b - p_b)^2} \quad\text{to}\quad
        p_a - p_b + \sqrt{(u_a - p_a)^2 + (p_b - l_b)^2}

    Parameters
    ----------
    a, b
        The `wilson` interval of each proportion, at the same level.

    Returns
    -------
    Interval
        The rate of ``a`` less that of ``b`` as ``estimate``, its ``se``, and the limits ``lower``
        and ``upper``.

    References
    ----------
    Newcombe (1998). Interval estimation for the difference between independent proportions:
    comparison of eleven methods. Statistics in Medicine 17, 873-890.

    Examples
    --------
    >>> result = newcombe(wilson(56, 70), wilson(48, 80))
    >>> round(result.lower, 4), round(result.upper, 4)
    (0.0524, 0.3339)
    """
    if a.level != b.level:
        raise ValueError(f"Give intervals at the same level, not {a.level} and {b.level}.")
    lower, upper = newcombe_limits((a.estimate, a.lower, a.upper), (b.estimate, b.lower, b.upper))
    estimate, se = a.estimate - b.estimate, float(np.hypot(a.se, b.se))
    return Interval(estimate, se, float(lower), float(upper), a.level, "Newcombe")


def _require_counts(trials: float, **counts: float) -> None:
    checks.positive("The number of trials", trials)
    if sum(checks.non_negative(*item) for item in counts.items()) > trials * (1 + 1e-12):
        raise ValueError(f"{' plus '.join(counts)} cannot exceed the {trials} trials.")
