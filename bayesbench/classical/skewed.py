"""Limits for the mean of skewed, heavy-tailed values, such as squared errors.

References
----------
Hall (1992). On the removal of skewness by transformation. Journal of the Royal Statistical Society
B 54, 221-228.
"""

import numpy as np

from bayesbench.base.arrays import Floats
from bayesbench.classical.interval import critical


def skewed_arms(
    count: Floats, skew: Floats, kurtosis: Floats, level: float
) -> tuple[Floats, Floats]:
    r"""How many standard errors the limits lie below and above the mean.

    They invert Hall's :math:`g(T) = T + a T^2 + a^2 T^3 / 3 + a / 2`, with
    :math:`a = \gamma / 3 \sqrt{n}`. Three things are our own. The critical value has the
    :math:`2 n / (\kappa - 1)` degrees of freedom of a variance with this ``kurtosis``, which is 3
    for a normal. Neither arm is shorter than the plain t's. And neither is over twice the critical
    value, since the cubic turns steeply at a skewness that a single value can give.
    """
    plain, a = critical(level, count - 1), skew / (3 * np.sqrt(count))
    t = critical(level, np.minimum(2 * count / np.maximum(kurtosis - 1, 1e-9), count - 1))

    def inverse(value: Floats) -> Floats:
        root = np.cbrt(1 + 3 * a * (value - a / 2))
        return np.asarray(3 * (value - a / 2) / (root**2 + root + 1))

    return inverse(t).clip(plain, 2 * t), (-inverse(-t)).clip(plain, 2 * t)


def shape_of_sum(
    se: Floats, count: Floats, skew: Floats, kurtosis: Floats
) -> tuple[Floats, Floats, Floats]:
    """The count, skewness and kurtosis of values whose mean is shaped like a sum of these means."""
    share, total = se / np.linalg.norm(se), np.asarray(count.sum())
    return (
        total,
        share**3 @ (skew * np.sqrt(total / count)),
        3 + share**4 @ ((kurtosis - 3) * total / count),
    )
