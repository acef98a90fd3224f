"""Weighted trimmed means of many resamples at once."""

import numpy as np

from bayesbench.data.arrays import Floats, Ints
from bayesbench.models.compiling import kernel


def trimmed_means(weights: Floats, values: Floats, low: float, high: float) -> Floats:
    """Average the quantile function of ``values`` from ``low`` to ``high``.

    There is one result for each row of weights, which sums to one.
    """
    order, out = np.argsort(values), np.empty(len(weights))
    _scan(np.require(weights, float, ["C", "W"]), order, values[order], low, high, out)
    return out


@kernel
def _scan(
    weights: Floats, order: Ints, ordered: Floats, low: float, high: float, out: Floats
) -> None:
    for row in range(len(weights)):
        below, total, mass = 0.0, 0.0, 0.0
        for i in range(len(order)):
            above = below + weights[row, order[i]]
            if above > low:
                inside = min(above, high) - max(below, low)
                total += inside * ordered[i]
                mass += inside
                if above >= high:
                    break
            below = above
        out[row] = total / mass
