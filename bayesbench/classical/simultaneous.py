"""Claims about many methods at once, from simulated errors with the right correlations.

References
----------
Andrews, Kitagawa and McCloskey (2024). Inference on winners. Quarterly Journal of Economics 139,
305-358.

Mogstad, Romano, Shaikh and Wilhelm (2024). Inference for ranks with applications to mobility across
neighbourhoods and academic achievement across countries. Review of Economic Studies 91, 476-518.

Šidák (1967). Rectangular confidence regions for the means of multivariate normal distributions.
Journal of the American Statistical Association 62, 626-633.
"""

from dataclasses import dataclass

import numpy as np
import scipy  # its optimize is slow to import, and this way loads on first use
from scipy import special

from bayesbench.base import checks
from bayesbench.base.arrays import Flags, Floats, Ints
from bayesbench.base.options import Adjustment
from bayesbench.classical.interval import Interval, critical


def each_level(adjust: Adjustment | None, level: float, intervals: int) -> float:
    """The level of each of so many intervals, if they are to hold together at ``level``.

    Without their correlations, max-t is Šidák's level: exact for independent errors, and
    conservative for any others.
    """
    checks.one_of("adjust", adjust or "none", Adjustment)
    checks.share("level", level)
    levels = {"max_t": level ** (1 / intervals), "bonferroni": 1 - (1 - level) / intervals}
    return float(levels.get(adjust or "none", level))


@dataclass(frozen=True, eq=False)
class MaxT:
    """``errors`` has one row per simulation; ``se[i, j]`` is the SD of error i less error j."""

    errors: Floats
    se: Floats

    def largest_leads(self, rivals: Flags | None = None) -> Floats:
        """For each simulation and method, the largest standardised lead of another over it."""
        precision = np.divide(1, self.se, out=np.zeros_like(self.se), where=self.se > 0)
        if rivals is not None:
            precision = np.where(rivals, precision, 0.0)
        columns = np.ascontiguousarray(self.errors.T)
        gaps = np.empty_like(columns)
        leads = np.zeros_like(columns)
        for i in range(len(columns) - 1):
            # Each pair's gap is one method's lead and, negated, the other's. Working in place
            # saves a third of the time, which is milliseconds with dozens of methods.
            later = np.subtract(columns[i + 1 :], columns[i], out=gaps[i + 1 :])
            later *= precision[i, i + 1 :, None]
            np.maximum(leads[i], later.max(axis=0), out=leads[i])
            np.maximum(leads[i + 1 :], np.negative(later, out=later), out=leads[i + 1 :])
        return leads.T


def rank_sets(clearly_better: Flags) -> tuple[Ints, Ints]:
    """Simultaneous limits for ranks (Mogstad, Romano, Shaikh and Wilhelm 2024).

    ``clearly_better[i, j]`` says that i beats j by a simultaneous interval.
    """
    return 1 + clearly_better.sum(axis=0), len(clearly_better) - clearly_better.sum(axis=1)


def hybrid_winner(
    gains: Floats, covariance: Floats, df: float, largest_z: Floats, level: float
) -> Interval:
    """The largest of ``gains``, corrected for being the largest.

    This is the hybrid of Andrews, Kitagawa and McCloskey (2024). Given the other estimates, the
    winner's is a truncated normal; a simultaneous interval, at a tenth of the error rate, keeps
    near ties from making the result endless. ``largest_z`` simulates the largest absolute error.

    Two changes are our own: the standard error is stretched by the ratio of the t quantile to the
    normal one, and the limits always include the plain estimate.
    """
    winner = int(gains.argmax())
    estimate, se = float(gains[winner]), float(np.sqrt(covariance[winner, winner]))
    if not se:
        return Interval(estimate, 0.0, estimate, estimate, level, "hybrid")
    scale = se * float(critical(level, df) / critical(level))
    # Moving the winner's estimate by x moves its lead over each rival by x * slope.
    slope, lead = 1 - covariance[winner] / se**2, (estimate - gains) / scale
    least = np.max(-lead[slope > 1e-9] / slope[slope > 1e-9], initial=-np.inf)
    most = np.min(-lead[slope < -1e-9] / slope[slope < -1e-9], initial=np.inf)
    spent = (1 - level) / 10
    reach = float(np.quantile(largest_z, 1 - spent))

    def solve(share_below: float) -> float:
        def excess(mean: float) -> float:
            low, here, high = special.ndtr(
                [max(least - mean, -reach), -mean, min(most - mean, reach)]
            )
            return float(here - low - share_below * (high - low))

        edge = reach * (1 - 1e-9)
        if excess(-edge) <= 0 or excess(edge) >= 0:
            return estimate + scale * (-reach if excess(-edge) <= 0 else reach)
        return estimate + scale * float(scipy.optimize.brentq(excess, -edge, edge))

    tail = (1 - level - spent) / (1 - spent) / 2
    # At a near tie the hybrid interval collapses far below the data, so it is made to reach them.
    lower, upper = min(solve(1 - tail), estimate), max(solve(tail), estimate)
    return Interval(solve(0.5), se, lower, upper, level, "hybrid")
