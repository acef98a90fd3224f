"""The result of a classical procedure, and the t interval that most of them end in."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from bayesbench.base import checks, limits
from bayesbench.base.arrays import Floats


@dataclass(frozen=True)
class Interval:
    """An estimate with its standard error and limits. It also has a `p_value`.

    Attributes
    ----------
    estimate, se
        The point estimate and its standard error.
    lower, upper
        The limits, which need not be symmetric about the estimate.
    level
        Their confidence level.
    name
        How they were made, such as ``"paired t"`` or ``"Wilson"``.
    df
        Degrees of freedom; infinite unless the limits come from a t.

    Examples
    --------
    >>> round(Interval(2.0, 1.0, 0.04, 3.96, 0.95, "normal").p_value, 4)
    0.0455
    """

    estimate: float
    se: float
    lower: float
    upper: float
    level: float
    name: str
    df: float = np.inf

    @property
    def p_value(self) -> float:
        """The two-sided p-value of ``estimate / se`` against zero.

        It is a Wald test, so it can disagree with limits that are not ``estimate`` plus or minus
        a multiple of ``se``.
        """
        if self.se == 0:
            return 1.0 if self.estimate == 0 else 0.0
        return float(2 * special.stdtr(self.df, -abs(self.estimate) / self.se))


# A way of making limits, already applied to the data: it gives the interval at any level.
Procedure = Callable[[float], Interval]
Bounds = tuple[float, float]
UNBOUNDED: Bounds = (-np.inf, np.inf)


def critical(level: float, df: ArrayLike = np.inf) -> Floats:
    """Return the two-sided critical value of Student's t, or of the normal when df is infinite."""
    return np.asarray(special.stdtrit(df, (1 + checks.share("level", level)) / 2))


def t_limits(
    estimate: ArrayLike, se: ArrayLike, df: ArrayLike, level: float
) -> tuple[Floats, Floats]:
    r"""Return :math:`\hat\theta \pm t_\nu \, SE`, for numbers or arrays of them."""
    half = critical(level, df) * np.asarray(se)
    return np.subtract(estimate, half), np.add(estimate, half)


@dataclass(frozen=True)
class StudentT:
    """The procedure behind every t interval.

    Two departures from the textbook are this package's own. One limit is stretched so that the
    interval also holds the one corrected for ``bias``, and both are cut at ``bounds``.
    """

    estimate: float
    se: float
    df: float
    name: str
    bias: float = 0.0
    bounds: Bounds = UNBOUNDED

    def __call__(self, level: float) -> Interval:
        lower, upper = t_limits(self.estimate, self.se, self.df, level)
        least = max(float(lower) - max(self.bias, 0), self.bounds[0])
        most = min(float(upper) - min(self.bias, 0), self.bounds[1])
        estimate, se, df = float(self.estimate), float(self.se), float(self.df)
        return Interval(estimate, se, least, most, level, self.name, df)


def satterthwaite(variances: ArrayLike, df: ArrayLike) -> Floats:
    r"""Return the degrees of freedom of a sum, over the first axis, of independent variances.

    .. math:: \nu = (\sum a_s)^2 / \sum (a_s^2 / \nu_s)

    References
    ----------
    Satterthwaite (1946). An approximate distribution of estimates of variance components.
    Biometrics Bulletin 2, 110-114.
    """
    terms = np.asarray(variances, dtype=float)
    if len(terms) == 1:  # exactly, without the rounding of two reciprocals
        return np.asarray(np.asarray(df, dtype=float)[0])
    total = terms.sum(axis=0)
    with np.errstate(divide="ignore", invalid="ignore"):
        combined = 1 / np.where(terms > 0, (terms / total) ** 2 / df, 0.0).sum(axis=0)
    return np.where(total > 0, combined, np.asarray(df).sum(axis=0))


def vector(name: str, values: ArrayLike, least: int = 2) -> Floats:
    """Require a one-dimensional array of at least ``least`` finite numbers."""
    array = np.asarray(values, dtype=float)
    if array.ndim != 1 or len(array) < least:
        raise ValueError(
            f"{name} must be a list of at least {checks.counted(least, 'number')}; "
            f"it has shape {array.shape}."
        )
    if not np.isfinite(array).all():
        raise ValueError(
            f"{name} has a missing or infinite value at position {np.isfinite(array).argmin()}. "
            "Remove it, or use a Study with a failure policy."
        )
    return array


def scores(name: str, values: ArrayLike, least: int = 2) -> Floats:
    """The same, for numbers that will be squared."""
    array = vector(name, values, least)
    limits.require_squarable(array, name, "position {}".format)
    return array


def same_length(**arrays: Floats) -> None:
    """Require arrays that match one to one."""
    if len({len(array) for array in arrays.values()}) > 1:
        sizes = ", ".join(f"{name} has {len(array)}" for name, array in arrays.items())
        raise ValueError(f"These must have the same length, but {sizes}.")
