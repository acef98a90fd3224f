"""What is compared in each scenario: the scores' mean, or another statistic written as a mean.

Each replicate's value becomes the statistic plus that replicate's influence on it. The mean of
the values is then the statistic, and their variance is the delta method's, so pairing and every
design apply unchanged.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from bayesbench.base.arrays import ROUNDING, Floats, Ints


class Centred(NamedTuple):
    """Each score's deviation from its scenario's mean, and that scenario's moments."""

    deviation: Floats
    mean: Floats
    variance: Floats
    replicates: Floats | Ints


@dataclass(frozen=True)
class Statistic:
    """The mean.

    Attributes
    ----------
    name
        Its kind, as saved files spell it.
    per_replicate
        Whether it has a value on a single data set, so that one method can win there.
    second_order
        Whether its linear term can vanish, so that the values' spread and shape say too little.
    """

    name: ClassVar[str] = "mean"
    per_replicate: ClassVar[bool] = True
    second_order: ClassVar[bool] = False

    def linearised(self, scores: Centred) -> Floats:
        """One value for each score, whose scenario means are the statistic."""
        return scores.mean + scores.deviation

    def hidden_variance(
        self, deviations: Floats, totals: Callable[[Floats], Floats], count: Ints
    ) -> Floats:
        """The variance per replicate that linearising leaves out, by scenario.

        ``deviations`` has a column for one method, or for each of a pair, and ``totals`` sums
        by scenario.
        """
        return np.zeros(len(count))


@dataclass(frozen=True)
class Influence(Statistic):
    """A statistic whose scores are already its value plus each replicate's influence."""

    name = "influence"
    per_replicate = False


@dataclass(frozen=True)
class StandardDeviation(Statistic):
    """The scores' SD."""

    name = "sd"
    per_replicate = False

    def linearised(self, scores: Centred) -> Floats:
        deviation, _, variance, count = scores
        return _root(variance, deviation**2 * count / (count - 1) - variance)


@dataclass(frozen=True)
class RootMean(Statistic):
    """The square root of the scores' mean."""

    name = "root_mean"
    per_replicate = False

    def linearised(self, scores: Centred) -> Floats:
        return _root(scores.mean, scores.deviation)


@dataclass(frozen=True)
class SquaredDistance(Statistic):
    r"""The unbiased :math:`(\bar x - \text{aim})^2 - s^2 / R`.

    The plain square is too large by the variance of the mean, and would favour the steadier of
    two methods that are both on aim. ``variance_on_aim`` is a score's variance there, if known.
    """

    name = "distance"
    per_replicate = False
    second_order = True

    aim: float
    variance_on_aim: float

    def linearised(self, scores: Centred) -> Floats:
        miss = scores.mean - self.aim
        return np.asarray(
            miss**2 - scores.variance / scores.replicates + 2 * miss * scores.deviation
        )

    def hidden_variance(
        self, deviations: Floats, totals: Callable[[Floats], Floats], count: Ints
    ) -> Floats:
        r"""On aim the linear term vanishes, and this is all there is.

        It is :math:`2 v^2` for one method whose mean has variance :math:`v`, and
        :math:`2 (v_a^2 + v_b^2 - 2 c_{ab}^2)` for a paired difference.
        """
        # A rate with no misses has no sample variance, though it may well be on aim.
        variances = np.maximum(totals(deviations**2) / (count - 1)[:, None], self.variance_on_aim)
        squares = (variances**2).sum(axis=1)
        if deviations.shape[1] == 2:
            squares -= 2 * (totals(deviations.prod(axis=1)) / (count - 1)) ** 2
        real = squares > ROUNDING * variances.sum(axis=1) ** 2
        return np.asarray(2 * np.where(real, squares, 0) / (count - 1))


MEAN = Statistic()


def _root(square: Floats, influence: Floats) -> Floats:
    root = np.sqrt(square)
    return np.asarray(root + influence / np.where(root > 0, 2 * root, 1))
