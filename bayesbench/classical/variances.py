"""The sampling variance of a weighted mean over scenarios, and the sample size that it is worth.

References
----------
Kish (1965). Survey Sampling. Wiley.

Korn and Graubard (1998). Confidence intervals for proportions with small expected number of
positive counts estimated from survey data. Survey Methodology 24, 193-201.

Nadeau and Bengio (2003). Inference for the generalization error. Machine Learning 52, 239-281.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from bayesbench.base import checks
from bayesbench.base.arrays import Flags, Floats, Ints
from bayesbench.classical.interval import critical, satterthwaite


@dataclass(frozen=True, eq=False)
class SamplingVariance:
    """The estimated variance of the mean under ``weights``, and its degrees of freedom.

    If it is ``clustered``, by seed or by group, ``value`` is ``inflation`` times what independent
    scenarios would give: the design effect.
    """

    weights: Floats
    value: float
    df: float
    clustered: bool = False
    inflation: float = 1.0

    @property
    def caution(self) -> float:
        """How many times as wide few clusters make a 95% interval as a normal one."""
        return float(critical(0.95, self.df) / critical(0.95)) if self.clustered else 1.0

    def take(self, scenarios: Ints) -> Self:
        """Reorder the scenarios."""
        return replace(self, weights=self.weights[scenarios])


def weighted_variance(weights: Floats, errors: Floats, df: Floats) -> SamplingVariance:
    r"""The variance of a weighted mean of independent scenario means.

    .. math:: \sum w_s^2 v_s, \qquad v_s = s_s^2 / R_s

    ``errors`` holds the :math:`v_s`. The degrees of freedom are Satterthwaite's, and at least 1.
    """
    terms = weights**2 * errors
    return SamplingVariance(weights, float(terms.sum()), max(float(satterthwaite(terms, df)), 1.0))


def borrowed_df(terms: Floats, df: Floats, borrowed: Flags, variances: Floats) -> float:
    """Satterthwaite's degrees of freedom when some scenarios use another's ``variances``.

    This rule is our own. Scenarios that borrow the same estimate count as a single term, and the
    total is no more than the scenarios with an estimate of their own can give.
    """
    _, first, source = np.unique(variances[borrowed], return_index=True, return_inverse=True)
    parts = np.append(terms[~borrowed], np.bincount(source, terms[borrowed]))
    combined = float(satterthwaite(parts, np.append(df[~borrowed], df[borrowed][first])))
    return max(min(combined, float(df[~borrowed].sum()) or np.inf), 1.0)


def effective_count(count: ArrayLike, test_share: float | None) -> Floats:
    r"""Return the number of independent replicates that overlapping splits are worth.

    With a share :math:`q` held out, the mean of :math:`n` splits has variance
    :math:`s^2 (1/n + q/(1-q))` (Nadeau and Bengio 2003).
    """
    splits = np.asarray(count, dtype=float)
    if test_share is None:
        return splits
    return np.asarray(
        splits / (1 + splits * checks.share("test_share", test_share) / (1 - test_share))
    )


def nominal_trials(weights: Floats, counts: Floats) -> float:
    r"""Kish's effective sample size of a weighted design, :math:`1 / \sum (w_s^2 / R_s)`.

    It is his :math:`(\sum a_i)^2 / \sum a_i^2`, with a weight of :math:`w_s / R_s` on each trial.
    """
    return float(1 / (weights**2 / counts).sum())


def effective_trials(variance: SamplingVariance, counts: Floats, one_trial: float) -> float:
    r"""The sample size for a score interval: the one the SE implies, at most the nominal one.

    .. math:: \min\left(n, (\sigma^2 / V + 1) \, t_{n-1}^2 / t_\nu^2\right)

    ``one_trial`` is :math:`\sigma^2`. The ratio of quantiles is Korn and Graubard's (1998)
    allowance for a variance :math:`V` with few degrees of freedom. Three things are our own. The
    quantiles are at 95% whatever the interval's level; :math:`n` is Kish's size, not the number of
    trials; and the 1 undoes the :math:`n - 1` in :math:`V`, so that a simple random sample gets
    its own size.
    """
    nominal = nominal_trials(variance.weights, counts)
    if not variance.value > 0:
        return nominal / variance.inflation
    if len(counts) == 1:
        return nominal / variance.caution**2
    penalty = float(critical(0.95, max(nominal - 1, variance.df)) / critical(0.95, variance.df))
    return min(nominal, (one_trial / variance.value + 1) * penalty**2)
