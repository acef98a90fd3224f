"""Statistics other than the mean, written as means of per-replicate values.

Each value is the statistic plus that replicate's influence on it. Its mean is then the
statistic and its variance the delta method's, so pairing and every design apply unchanged.
"""

import numpy as np

from bayesbench.data.arrays import Floats, Ints
from bayesbench.data.design import Design


def linear_form(
    design: Design, deviation: Floats, mean: Floats, variance: Floats, count: Floats | Ints
) -> Floats:
    """Each argument has one entry per score; the last three describe that score's scenario."""
    match design.statistic:
        case "sd":
            return _root(variance, deviation**2 * count / (count - 1) - variance)
        case "root_mean":
            return _root(mean, deviation)
        case "distance":
            # The plain square is too large by the variance of the mean, and would favour
            # the steadier of two methods that are both on aim.
            miss = mean - design.aim
            return np.asarray(miss**2 - variance / count + 2 * miss * deviation)
        case _:
            return mean + deviation


def _root(square: Floats, influence: Floats) -> Floats:
    root = np.sqrt(square)
    return np.asarray(root + influence / np.where(root > 0, 2 * root, 1))
