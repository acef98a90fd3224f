"""Tests on ranks over scenarios, as in Demšar (2006).

They equal SciPy's, whose exact test with ties is too slow for hundreds of pairs.

References
----------
Demšar (2006). Statistical comparisons of classifiers over multiple data sets. Journal of Machine
Learning Research 7, 1-30.
"""

import numpy as np
from scipy import special

from bayesbench.base.arrays import Floats

# SciPy's limits for the exact distribution: with no ties or zeros, and with them.
_EXACT, _EXACT_WITH_TIES = 50, 13


def friedman(ranks: Floats) -> tuple[float, float]:
    """The statistic, corrected for ties, and its p-value. ``ranks`` is by scenario and method."""
    size = ranks.shape[1]
    centred = ranks - (size + 1) / 2
    if not centred.any():
        return 0.0, 1.0
    statistic = (size - 1) * (centred.sum(axis=0) ** 2).sum() / (centred**2).sum()
    return float(statistic), float(special.chdtrc(size - 1, statistic))


def signed_rank_p(differences: Floats) -> float:
    """Wilcoxon's two-sided p-value. Zeros are left out."""
    signed = differences[differences != 0]
    if not len(signed):
        return 1.0
    _, group, ties = np.unique(np.abs(signed), return_inverse=True, return_counts=True)
    doubled = (2 * np.cumsum(ties) - ties + 1)[group]  # whole numbers, even where ranks are shared
    lesser = min(doubled[signed > 0].sum(), doubled[signed < 0].sum())
    if len(differences) > (_EXACT if len(ties) == len(differences) else _EXACT_WITH_TIES):
        z = (2 * lesser - doubled.sum()) / np.linalg.norm(doubled)
        return float(2 * special.ndtr(z))
    chances = np.eye(1, lesser + 1)[0]
    for rank in doubled:
        chances = (chances + np.concatenate([np.zeros(rank), chances])[: lesser + 1]) / 2
    return min(2 * float(chances.sum()), 1.0)


def holm(p_values: Floats) -> Floats:
    """Holm's step-down adjustment."""
    order = np.argsort(p_values)
    adjusted = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.asarray(adjusted.clip(max=1)[np.argsort(order)])
