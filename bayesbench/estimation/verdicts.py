"""The rule that turns an interval into a word."""

from dataclasses import dataclass

import numpy as np

from bayesbench.base.arrays import Floats
from bayesbench.classical.interval import Interval, Procedure

Limits = tuple[float, float]


@dataclass(frozen=True)
class Rule:
    """``sign`` is +1 if values above ``null`` favour ``a``; ``margin`` is either side."""

    sign: int
    null: float = 0.0
    margin: float | None = None

    def inner_level(self, level: float) -> float:
        """The level of the interval that decides equivalence: two one-sided tests."""
        if self.margin is not None and level <= 0.5:
            raise ValueError(f"With a margin, level must be above 0.5, not {level}.")
        return level if self.margin is None else 2 * level - 1

    def verdict(self, limits: Limits, inner: Limits) -> str:
        """Say of ``a``: equivalent, better, worse or inconclusive."""
        if self.margin is not None and max(abs(x - self.null) for x in inner) < self.margin:
            return "equivalent"
        if limits[0] > self.null or limits[1] < self.null:
            return "better" if self.sign * (limits[0] - self.null) > 0 else "worse"
        return "inconclusive"

    def judge(self, interval_at: Procedure, level: float) -> tuple[Interval, str]:
        """The interval at ``level``, and the verdict from it and from the inner one."""
        outer = interval_at(level)
        inner = outer if self.margin is None else interval_at(self.inner_level(level))
        return outer, self.verdict((outer.lower, outer.upper), (inner.lower, inner.upper))

    def p_better(self, draws: Floats) -> Floats:
        """The posterior probability that ``a`` is better, an exact tie counting half."""
        return np.asarray((1 + np.sign(self.sign * (draws - self.null)).mean(axis=0)) / 2)

    def p_equivalent(self, draws: Floats) -> float:
        """The posterior probability of lying within the margin."""
        if self.margin is None:
            return np.nan
        return float((np.abs(draws - self.null) < self.margin).mean())

    def p_superior(self, draws: Floats) -> float:
        """The posterior probability that ``a`` is better by more than the margin."""
        if self.margin is None:
            return np.nan
        return float((self.sign * (draws - self.null) >= self.margin).mean())
