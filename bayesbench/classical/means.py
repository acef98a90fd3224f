"""Intervals for mean contrasts: in one scenario, over a fixed set, and over a population.

`mean_t`, `population_t` and `prediction_t` are the formulas. The public functions below check
their arguments and call them, and so does every summary.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import special

from bayesbench.base import checks
from bayesbench.base.arrays import Floats
from bayesbench.classical.interval import (
    Interval,
    StudentT,
    same_length,
    satterthwaite,
    scores,
    vector,
)
from bayesbench.classical.variances import SamplingVariance, effective_count, weighted_variance


@dataclass(frozen=True)
class PairedInterval(Interval):
    """A paired t `Interval`, and what the pairing was worth.

    Attributes
    ----------
    sd
        The standard deviation of the differences.
    variance_saved
        The share of the unpaired variance that pairing removed. It is negative when the scores are
        negatively correlated, and NaN if only differences were given.
    """

    sd: float = np.nan
    variance_saved: float = np.nan


@dataclass(frozen=True)
class Equivalence:
    """The result of two one-sided tests.

    Attributes
    ----------
    equivalent
        Whether both reject, so that the contrast is shown to lie within the margin.
    p_value
        The larger of their p-values.
    margin
        The margin that was tested.
    interval
        The `Interval` at ``2 * level - 1`` that decides them.
    """

    equivalent: bool
    p_value: float
    margin: float
    interval: Interval


def mean_t(
    estimate: float, parts: Sequence[SamplingVariance], name: str, *, independent: bool = True
) -> StudentT:
    r"""The t for a weighted mean, or for the difference of two unpaired ones.

    .. math:: \hat\theta \pm t_\nu \sqrt{\sum V_j}

    Each part is a :math:`V_j`, and :math:`\nu` is Welch and Satterthwaite's. If the parts are not
    ``independent`` estimates, because one is borrowed from the other, it is their smallest.
    """
    values, df = [part.value for part in parts], [part.df for part in parts]
    combined = float(satterthwaite(values, df)) if independent else min(df)
    return StudentT(estimate, float(np.sqrt(sum(values))), combined, name)


def population_t(means: Floats, common: Sequence[tuple[float, float]] = ()) -> StudentT:
    r"""The t for the mean of the population that the scenarios were drawn from.

    .. math:: \bar d \pm t_{S-1} \, s / \sqrt{S}

    Error ``common`` to all scenarios does not show in :math:`s`. As our own correction, we add each
    such variance, given with its degrees of freedom.
    """
    se = means.std(ddof=1) / np.sqrt(len(means))
    return _across(means, float(se), common, "scenario t")


def prediction_t(values: Floats, common: Sequence[tuple[float, float]] = ()) -> StudentT:
    r"""The t for one more value from the same population; ``common`` is as in `population_t`.

    .. math:: \bar d \pm t_{n-1} \, s \sqrt{1 + 1/n}
    """
    se = values.std(ddof=1) * np.sqrt(1 + 1 / len(values))
    return _across(values, float(se), common, "t prediction")


def _across(
    values: Floats, se: float, common: Sequence[tuple[float, float]], name: str
) -> StudentT:
    variances, df = zip((se**2, len(values) - 1.0), *common, strict=True)
    combined = min(float(satterthwaite(variances, df)), max(df))
    return StudentT(float(values.mean()), float(np.sqrt(sum(variances))), combined, name)


def paired_t(
    a: ArrayLike,
    b: ArrayLike | None = None,
    level: float = 0.95,
    *,
    test_share: float | None = None,
) -> PairedInterval:
    r"""The t interval for the mean of ``a - b``, or of ``a`` if it already holds differences.

    .. math:: \bar d \pm t_{R-1} \, s_d / \sqrt{R}

    Parameters
    ----------
    a, b
        The scores, one for each replicate. Two Series are matched on their index; anything else by
        position.
    level
        The confidence level, between 0 and 1.
    test_share
        The share :math:`q` of the data held out, if replicates are overlapping splits of one data
        set. :math:`1/R` then becomes Nadeau and Bengio's :math:`1/R + q/(1-q)`.

    Returns
    -------
    PairedInterval
        The mean difference as ``estimate``, its ``se`` and ``df``, the limits ``lower`` and
        ``upper``, the differences' ``sd``, and the ``variance_saved`` by pairing.

    References
    ----------
    Nadeau and Bengio (2003). Inference for the generalization error. Machine Learning 52, 239-281.

    Examples
    --------
    >>> result = paired_t([0.70, 0.80, 0.90], [0.69, 0.78, 0.87])
    >>> round(result.se, 5), round(result.variance_saved, 3)
    (0.00577, 0.994)
    """
    if isinstance(a, pd.Series) and isinstance(b, pd.Series) and not a.index.equals(b.index):
        if not (a.index.is_unique and b.index.is_unique and set(a.index) == set(b.index)):
            raise ValueError(
                "a and b are Series with different index labels. Index both by replicate, or "
                "pass arrays to pair them by position."
            )
        b = b.reindex(a.index)
    differences, saved = scores("a", a), np.nan
    if b is not None:
        first, second = differences, scores("b", b)
        same_length(a=first, b=second)
        differences = first - second
        if (unpaired := first.var() + second.var()) > 0:
            saved = float(1 - differences.var() / unpaired)
    count, sd = len(differences), float(differences.std(ddof=1))
    error = sd**2 / effective_count([count], test_share)
    variance = weighted_variance(np.ones(1), error, np.array([count - 1.0]))
    name = "paired t" if test_share is None else "corrected t"
    interval = mean_t(float(differences.mean()), [variance], name)(level)
    return PairedInterval(**vars(interval), sd=sd, variance_saved=saved)


def weighted_t(
    means: ArrayLike,
    sds: ArrayLike,
    counts: ArrayLike,
    weights: ArrayLike | None = None,
    level: float = 0.95,
    *,
    normal: bool = False,
) -> Interval:
    r"""The interval for a weighted average over exactly these scenarios.

    .. math:: \sum w_s \bar d_s \pm t_\nu \sqrt{\sum w_s^2 s_s^2 / R_s}

    with Satterthwaite's :math:`\nu`.

    Parameters
    ----------
    means, sds, counts
        Each scenario's mean difference, the SD of its differences, and its number of replicates.
    weights
        Scaled to sum to one. They default to equal, never to the replicate counts.
    level
        The confidence level, between 0 and 1.
    normal
        Whether to use a normal quantile instead of the t.

    Returns
    -------
    Interval
        The weighted average as ``estimate``, its ``se`` and ``df``, and the limits ``lower`` and
        ``upper``.

    References
    ----------
    Satterthwaite (1946). An approximate distribution of estimates of variance components.
    Biometrics Bulletin 2, 110-114.

    Examples
    --------
    >>> result = weighted_t([0.04, -0.01, 0.02], [0.06, 0.04, 0.05], [20, 20, 20])
    >>> round(result.estimate, 4), round(result.se, 5)
    (0.0167, 0.00654)
    """
    mean = scores("means", means, 1)
    sd = scores("sds", sds, 1)
    count = vector("counts", counts, 1)
    weight = np.ones(len(mean)) if weights is None else vector("weights", weights, 1)
    same_length(means=mean, sds=sd, counts=count, weights=weight)
    if (sd < 0).any() or (count < 2).any():
        raise ValueError("Each of sds must be 0 or more, and each of counts at least 2.")
    if (weight < 0).any() or not weight.any():
        raise ValueError("weights must be 0 or more, and not all 0.")
    weight = weight / weight.sum()
    variance = weighted_variance(weight, sd**2 / count, count - 1)
    interval = mean_t(float(weight @ mean), [variance], "weighted t")
    return (replace(interval, df=np.inf, name="weighted normal") if normal else interval)(level)


def scenario_t(means: ArrayLike, level: float = 0.95) -> Interval:
    r"""The interval for the mean of the population that the scenarios were drawn from.

    .. math:: \bar d \pm t_{S-1} \, s / \sqrt{S}

    Parameters
    ----------
    means
        Each scenario's mean difference; at least two.
    level
        The confidence level, between 0 and 1.

    Returns
    -------
    Interval
        The plain average as ``estimate``, its ``se`` and ``df``, and the limits ``lower`` and
        ``upper``.

    Examples
    --------
    >>> result = scenario_t([-0.02, 0.0, 0.01, 0.02, 0.03, 0.05])
    >>> round(result.lower, 4), round(result.upper, 4)
    (-0.0105, 0.0405)
    """
    return population_t(scores("means", means))(level)


def new_replicate(differences: ArrayLike, level: float = 0.95) -> Interval:
    r"""The prediction interval for the difference on one more data set.

    .. math:: \bar d \pm t_{R-1} \, s_d \sqrt{1 + 1/R}

    Parameters
    ----------
    differences
        One scenario's paired differences; at least two. They are taken to be normal.
    level
        The confidence level, between 0 and 1.

    Returns
    -------
    Interval
        The average as ``estimate``, the ``se`` of the prediction and its ``df``, and the limits
        ``lower`` and ``upper``.

    References
    ----------
    Hahn and Meeker (1991). Statistical Intervals: A Guide for Practitioners. Wiley.

    Examples
    --------
    >>> round(new_replicate([0.01, 0.03, 0.02, 0.04]).upper, 4)
    0.0709
    """
    return prediction_t(scores("differences", differences))(level)


def new_scenario(means: ArrayLike, level: float = 0.95) -> Interval:
    r"""The prediction interval for the contrast in one more scenario.

    .. math:: \bar d \pm t_{S-1} \, s \sqrt{1 + 1/S}

    :math:`s` includes Monte Carlo error, so this predicts the mean that the new scenario would
    show, which varies more than its true contrast.

    Parameters
    ----------
    means
        Each scenario's mean difference; at least two.
    level
        The confidence level, between 0 and 1.

    Returns
    -------
    Interval
        The average as ``estimate``, the ``se`` of the prediction and its ``df``, and the limits
        ``lower`` and ``upper``.

    References
    ----------
    Hahn and Meeker (1991). Statistical Intervals: A Guide for Practitioners. Wiley.

    Examples
    --------
    >>> round(new_scenario([-0.02, 0.0, 0.01, 0.02, 0.03, 0.05]).upper, 4)
    0.0824
    """
    return prediction_t(scores("means", means))(level)


def equivalence(result: Interval, margin: float) -> Equivalence:
    """Test whether the contrast behind a t interval lies within ``margin`` of zero.

    Each one-sided test has size ``1 - result.level``. An interval that merely contains zero
    is no evidence of equivalence.

    Parameters
    ----------
    result
        A t interval, such as that of `paired_t`, at a level above 0.5.
    margin
        The largest contrast that counts as equivalent.

    Returns
    -------
    Equivalence
        The verdict ``equivalent``, its ``p_value``, the ``margin``, and the ``interval`` that must
        lie within it.

    References
    ----------
    Schuirmann (1987). A comparison of the two one-sided tests procedure and the power approach for
    assessing the equivalence of average bioavailability. Journal of Pharmacokinetics and
    Biopharmaceutics 15, 657-680.

    Examples
    --------
    >>> equivalence(paired_t([0.01, 0.03, 0.02, 0.04]), margin=0.05).equivalent
    True
    """
    checks.positive("margin", margin)
    if result.level <= 0.5:
        raise ValueError(f"An equivalence test needs a level above 0.5, not {result.level}.")
    inner = StudentT(result.estimate, result.se, result.df, result.name)(2 * result.level - 1)
    room = margin - abs(result.estimate)
    if result.se:
        p_value = float(special.stdtr(result.df, -room / result.se))
    else:
        p_value = 0.0 if room > 0 else 1.0
    return Equivalence(-margin < inner.lower and inner.upper < margin, p_value, margin, inner)


def sd_limits(sd: float, df: float, level: float) -> tuple[float, float]:
    """Return the chi-squared limits for a normal standard deviation."""
    if np.isinf(df):
        return sd, sd
    lower, upper = sd * np.sqrt(df / special.chdtri(df, [(1 - level) / 2, (1 + level) / 2]))
    return float(lower), float(upper)
