"""Statistics other than the mean, written as means of per-replicate values.

Each value is the statistic plus that replicate's influence on it. Its mean is then the
statistic and its variance the delta method's, so pairing and every design apply unchanged.
"""

from dataclasses import replace

import numpy as np

from bayesbench.data import checks
from bayesbench.data.arrays import Floats, Ints
from bayesbench.data.chunks import InMemory
from bayesbench.data.design import Design
from bayesbench.data.runs import Runs


def as_statistic(runs: Runs) -> Runs:
    """Replace scores by values whose scenario means are the design's statistic."""
    if (runs.counts < 2).any():
        raise ValueError(
            f"{runs.design.score} needs two replicates of each method in each scenario, but "
            f"scenario {checks.listing(runs.scenarios.labels[(runs.counts < 2).any(axis=1)])} "
            "has one. Leave it out, or compare a per-replicate score such as mse."
        )
    mean, count = runs.means[runs.scenario], runs.counts[runs.scenario]
    deviations = runs.values - mean
    variance = runs.totals(deviations**2)[runs.scenario] / (count - 1)
    rows = runs.rows._replace(values=_linear_form(runs.design, deviations, mean, variance, count))
    if runs.design.statistic == "distance":
        rows = rows._replace(deviations=deviations)
    return replace(runs, chunks=InMemory(rows))


def _linear_form(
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
