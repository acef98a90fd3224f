"""Exact bounds for error rates, and the simulation sizes that they need.

References
----------
Clopper and Pearson (1934). The use of confidence or fiducial limits illustrated in the case of the
binomial. Biometrika 26, 404-413.

Tong, Feng and Li (2018). Neyman-Pearson classification algorithms and NP receiver operating
characteristics. Science Advances 4, eaao1659.
"""

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from bayesbench.base.arrays import Floats
from bayesbench.classical.planning import smallest


def upper_bound(positives: ArrayLike, runs: ArrayLike, confidence: float) -> Floats:
    """Clopper and Pearson's one-sided bound for a rate: a quantile of Beta(k + 1, n - k)."""
    k, n = np.asarray(positives, dtype=float), np.asarray(runs, dtype=float)
    return np.where(k < n, special.betaincinv(k + 1, np.maximum(n - k, 1), confidence), 1.0)


def lower_bound(positives: ArrayLike, runs: ArrayLike, confidence: float) -> Floats:
    """The same bound from below."""
    return 1 - upper_bound(np.subtract(runs, positives), runs, confidence)


def at_most(count: float, runs: float, rate: float) -> float:
    """The binomial probability of ``count`` or fewer positives."""
    if not 0 <= count < runs:
        return 1.0 if count >= runs else 0.0
    return float(special.betaincc(count + 1, runs - count, rate))


def most_positives(runs: int, alpha: float, confidence: float) -> int:
    """The most false positives whose upper bound is within ``alpha``; -1 if even none is not.

    With "positive above the k-th smallest statistic", k is ``runs`` less this number (Tong,
    Feng and Li 2018).

    Examples
    --------
    >>> [runs - most_positives(runs, 0.05, 0.95) for runs in (59, 100, 1000, 10_000)]
    [59, 99, 962, 9537]
    """
    too_many = smallest(lambda n: at_most(n - 1, runs, alpha) > 1 - confidence, 1, runs + 1)
    return (too_many or runs + 1) - 2


def runs_needed(rate: float, alpha: float, confidence: float, chance: float = 0.8) -> int | None:
    """The runs with which a rule whose true rate is ``rate`` passes with this chance.

    There is no such number if ``rate`` is not below ``alpha``.

    Examples
    --------
    >>> runs_needed(0, 0.05, 0.95)
    59
    """
    if rate >= alpha:
        return None
    return smallest(lambda n: at_most(most_positives(n, alpha, confidence), n, rate) >= chance, 1)
