"""Replicate counts from a pilot's plug-in estimates."""

import math
from collections.abc import Callable

from bayesbench.base import checks
from bayesbench.classical.interval import critical

MOST_REPLICATES = 10**12


def smallest(enough: Callable[[int], bool], least: int, most: int = MOST_REPLICATES) -> int | None:
    """Find the first count that is ``enough``, given that all larger ones are too."""
    low, high = least - 1, least
    while not enough(high):
        if high >= most:
            return None
        low, high = high, min(2 * high, most)
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if enough(middle) else (middle, high)
    return high


def replicates_needed(sd: float, half_width: float, level: float = 0.95) -> int:
    r"""The smallest :math:`R` with :math:`t_{R-1} \, s / \sqrt{R} \le h`.

    It takes the pilot's ``sd`` as exact; `Comparison.plan` allows for its uncertainty.

    Parameters
    ----------
    sd
        The standard deviation :math:`s` of the paired differences.
    half_width
        The half-width :math:`h` wanted of the t interval, in the same units.
    level
        The confidence level, between 0 and 1.

    Returns
    -------
    int
        The number of replicates; at least 2.

    Examples
    --------
    >>> replicates_needed(0.008764, 0.005)
    15
    """
    ratio = checks.non_negative("sd", sd) / checks.positive("half_width", half_width)
    count = smallest(lambda r: bool(critical(level, r - 1) * ratio <= math.sqrt(r)), 2)
    if count is None:
        raise ValueError(
            f"A half_width of {half_width} needs over {MOST_REPLICATES:.0e} replicates. "
            "Is it in the same units as sd?"
        )
    return count


def replicates_for_rate(rate: float, se: float) -> int:
    r"""The replicates that estimate a rate with a given Monte Carlo SE: :math:`p(1-p)/SE^2`.

    Parameters
    ----------
    rate
        The rate :math:`p` that is expected, such as a coverage of 0.95.
    se
        The Monte Carlo standard error wanted.

    Returns
    -------
    int
        The number of replicates, rounded up.

    References
    ----------
    Morris, White and Crowther (2019). Using simulation studies to evaluate statistical methods.
    Statistics in Medicine 38, 2074-2102.

    Examples
    --------
    >>> replicates_for_rate(0.95, 0.005)
    1900
    """
    exact = checks.share("rate", rate) * (1 - rate) / checks.positive("se", se) ** 2
    return math.ceil(round(exact, 6))  # so that floating-point error cannot add a replicate
