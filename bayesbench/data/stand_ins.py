"""Replace scores by values that have the right means and errors, where the scores' own do not.

That is so if they were normalised by estimated anchors, or if some were not run. Everything that
averages can then treat the study as a plain paired one.
"""

from dataclasses import replace

import numpy as np

from bayesbench.base.arrays import Floats
from bayesbench.base.checks import NotApplicableError
from bayesbench.data.chunks import InMemory
from bayesbench.data.normalization import Field, widening
from bayesbench.data.runs import Runs


def _holding(runs: Runs, values: Floats) -> Runs:
    rows = runs.rows._replace(values=np.asfortranarray(values))
    return replace(runs, chunks=InMemory(rows), part_spreads=())


def normalised(runs: Runs, size: int) -> Runs:
    """The first ``size`` methods, under the design's normalisation."""
    results, ends = [], np.searchsorted(runs.scenario, np.arange(1, len(runs.scenarios)))
    positions = np.flatnonzero(runs.kept).tolist()
    for position, scores in zip(positions, np.split(runs.values, ends), strict=True):
        field = Field(scores, runs.methods, size, runs.table.signs[position], position)
        try:
            results.append(runs.design.normalize(field))
        except NotApplicableError as error:
            label = runs.table.scenarios.labels[position]
            raise NotApplicableError(f"In scenario '{label}', {error}") from None
    singles = _holding(runs, np.concatenate([x.scores for x in results]))
    if any(x.stand_ins is not None for x in results):
        values = np.concatenate([x.scores if x.stand_ins is None else x.stand_ins for x in results])
        bias = np.array([np.broadcast_to(x.bias, len(runs.methods)) for x in results])
        singles = replace(_holding(runs, values), singles=singles, bias=bias)
    return singles.select(range(size))


def completed(runs: Runs) -> Runs:
    """Give every method a value in every row of a paired study.

    A run that does not exist stands at its method's mean, and the others move out to keep that
    mean's variance. Two methods' errors then correlate through the runs that they share.
    """
    rows = np.bincount(runs.scenario)[:, None]
    if not runs.design.paired or (runs.counts == rows).all():
        return runs
    mean, count = runs.means[runs.scenario], runs.counts[runs.scenario]
    deviations = np.nan_to_num(runs.values - mean) * widening(runs.counts, rows)[runs.scenario]
    for s, j in np.argwhere((runs.counts == 1) & (rows > 1)):
        own, lender = runs.scenario == s, runs.counts[s].argmax()
        if runs.counts[s, lender] == 1:
            raise NotApplicableError(
                f"In scenario '{runs.scenarios.labels[s]}' each method ran once, on different "
                "replicates. If the methods' replicates are unrelated, set paired=False."
            )
        # A single run takes the variance of the method that ran most, but not its luck.
        deviations[own, j] = np.roll(deviations[own, lender], 1 + j % (rows[s, 0] - 1)) * np.sqrt(
            runs.counts[s, lender]
        )
    values = np.where(count == rows[runs.scenario], runs.values, mean + deviations)
    counts = np.broadcast_to(rows, runs.counts.shape)
    return replace(_holding(runs, values), counts=counts, singles=runs.as_run)
