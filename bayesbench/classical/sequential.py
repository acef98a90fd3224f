"""Limits that hold however often a growing study is looked at.

References
----------
Johnson (1978). Modified t tests and confidence intervals for asymmetrical populations. Journal of
the American Statistical Association 73, 536-544.

Waudby-Smith, Arbour, Sinha, Kennedy and Ramdas (2024). Time-uniform central limit theory and
asymptotic confidence sequences. Annals of Statistics 52, 2613-2640.
"""

import numpy as np
from scipy import special

from bayesbench.base import checks
from bayesbench.base.arrays import Floats

# Our own choice, fixed for every study. Limits are then tightest near 40 replicates per scenario,
# and within 1.8 times the ordinary width from about 10 to 3,000.
_REPLICATES_PER_UNIT = 5
# Set by simulation. A single outlier can feign any skewness, so the short arm keeps the rest of
# what it has beyond an ordinary one.
_MOST_SHIFT = 0.6


def anytime_level(level: float, replicates: float) -> float:
    r"""The level at which one look's interval keeps ``level`` over all looks.

    .. math:: z = \sqrt{(1 + 1/x) \log((1 + x) / \alpha^2)}, \qquad x = R / 5

    That is the boundary of an asymptotic confidence sequence. Using its level, and not :math:`z`
    itself, is our own step: a t or a score interval then keeps its allowance for few replicates.

    Examples
    --------
    >>> round(float(special.ndtri((1 + anytime_level(0.95, 40)) / 2)), 2)
    3.04
    """
    x, alpha = replicates / _REPLICATES_PER_UNIT, 1 - checks.share("level", level)
    z = np.sqrt((1 + 1 / x) * np.log((1 + x) / alpha**2))
    return float(1 - max(2 * special.ndtr(-z), np.finfo(float).eps))


def equal_replicates(weights: Floats, variances: Floats, counts: Floats) -> float:
    """The number per scenario at which an equal design would be as precise as this one.

    It grows in proportion to the information, however replicates are added.
    """
    terms = weights**2 * (variances if (weights * variances).any() else 1.0)
    return float(terms.sum() / (terms / counts).sum())


def skew_shift(skew: float, strict: float, ordinary: float) -> float:
    r"""How many standard errors to move limits toward the long tail of an estimate with this skew.

    .. math:: \gamma \, (2 t^2 + 1) / 6

    That is the first term of a t statistic's expansion (Johnson 1978). It matters far out, at the
    ``strict`` critical value. The limits always hold those of the ``ordinary`` one.
    """
    room = _MOST_SHIFT * (strict - ordinary)
    return float(np.clip(skew * (2 * strict**2 + 1) / 6, -room, room))
