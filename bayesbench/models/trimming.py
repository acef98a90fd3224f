"""Weighted trimmed means of many resamples at once."""

from collections.abc import Callable

import numpy as np

from bayesbench.base.arrays import Floats, Ints
from bayesbench.models.compiling import kernel


def trimmer(values: Floats, low: float, high: float) -> Callable[[Floats], Floats]:
    r"""Return a function that averages the quantiles of ``values`` from ``low`` to ``high``.

    .. math:: \frac{1}{h - l} \int_l^h F^{-1}(p) \, dp

    It gives one result for each row of weights, which sums to one.
    """
    order = np.argsort(values)
    ordered = values[order]

    def trimmed_means(weights: Floats) -> Floats:
        out = np.empty(len(weights))
        _scan(np.require(weights, float, ["C", "W"]), order, ordered, low, high, out)
        return out

    return trimmed_means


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
