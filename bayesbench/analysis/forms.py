"""Ratios and squared distances, written so that they can be analysed as means."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bayesbench.analysis.stream import Stream
from bayesbench.data import checks
from bayesbench.data.arrays import ROUNDING, Floats
from bayesbench.data.runs import Runs


def linearised(runs: Runs, ratio: bool) -> Runs:
    r"""Per-replicate values whose scenario means are the quantity compared.

    For ratios these are :math:`\log \bar x + x_r / \bar x - 1`: their mean is the log of the
    mean, and their variance is the delta method's.
    """
    if not ratio:
        return runs
    means = runs.means
    for method, mean in zip(runs.methods, means.T, strict=True):
        if (mean <= 0).any():
            raise ValueError(
                f"scale='ratio' needs positive mean scores, but {method}'s mean is 0 or less in "
                f"scenario {checks.listing(runs.scenarios.labels[mean <= 0])}. "
                "Use scale='difference', or leave those scenarios out."
            )
    logs = np.log(means)
    return runs.mapped(lambda x: logs[x.scenario] + (x.values / means[x.scenario] - 1))


def log_mean_bias(runs: Runs) -> Floats:
    """The log of a mean is too low by about half its squared relative standard error.

    That is negligible in one scenario, but it does not average away over many.
    """
    means = runs.means
    squares = runs.summed(lambda rows: (rows.values / means[rows.scenario] - 1) ** 2)
    return np.asarray(-squares / (2 * runs.counts * np.maximum(runs.counts - 1, 1)))


def hidden_variance(runs: Runs, columns: Sequence[int], ratio: bool) -> Floats | float:
    """The variance per replicate that the linear forms of these columns do not show."""
    if ratio and runs.binary:
        # Unanimous 0/1 scores have no spread. Two more events in all keep a ratio's width honest.
        count, means = runs.counts[:, columns[0]], runs.means[:, list(columns)]
        return np.asarray(2 * (count > 1) / (len(count) * (count + 2) * means[:, 0] * means[:, -1]))
    return _second_order(runs, columns)


def _second_order(runs: Runs, columns: Sequence[int]) -> Floats | float:
    r"""The variance per replicate that linearising a squared distance leaves out.

    On aim the linear term vanishes, and this is all there is: :math:`2 v^2` for one method whose
    mean has variance :math:`v`, and :math:`2 (v_a^2 + v_b^2 - 2 c_{ab}^2)` for a paired difference.
    """
    if runs.design.statistic != "distance" or runs.rows.deviations is None:
        return 0.0
    deviations = runs.rows.deviations[:, list(columns)]
    count = runs.counts[:, columns[0]]
    # A rate with no misses has no sample variance, though it may well be on aim.
    variances = np.maximum(
        runs.totals(deviations**2) / (count - 1)[:, None], runs.design.aim_variance
    )
    squares = (variances**2).sum(axis=1)
    if len(columns) == 2:
        squares -= 2 * (runs.totals(deviations.prod(axis=1)) / (count - 1)) ** 2
    return np.asarray(
        2 * np.where(squares > ROUNDING * variances.sum(axis=1) ** 2, squares, 0) / (count - 1)
    )


def own_streams(runs: Runs, ratio: bool) -> list[Stream]:
    """Each method's own scores, or their logs' linear forms."""
    linear, shared = linearised(runs, ratio), runs.design.shared_seeds
    binary = runs.binary and not ratio
    streams = [
        Stream.of(linear.select([j]), shared, outcomes=binary) for j in range(len(runs.methods))
    ]
    return share_variances(
        [x.widened(hidden_variance(runs, [j], ratio)) for j, x in enumerate(streams)]
    )


def share_variances(streams: Sequence[Stream]) -> list[Stream]:
    """Lend a method that ran once the other methods' variance there, or else its own elsewhere."""
    df = np.sum([stream.moments.df for stream in streams], axis=0)
    squares = np.sum([stream.moments.df * stream.moments.variance for stream in streams], axis=0)
    lent = [stream.moments.borrowing(squares / np.maximum(df, 1), df) for stream in streams]
    return [replace(stream, moments=m.pooled()) for stream, m in zip(streams, lent, strict=True)]
