"""Whether scenarios are on scales so unlike that a few of them decide a mean."""

import numpy as np

from bayesbench.base.checks import counted, listing
from bayesbench.data.runs import Runs
from bayesbench.estimation.scale import Scale

# A tenth of the scenarios must hold over half of the mean, each this many times the typical size.
_TIMES_TYPICAL = 20
# Their methods must lie this much further apart too, since a common offset decides nothing.
_TIMES_THE_GAP = 5


def unlike_scales(runs: Runs, scale: Scale) -> str:
    """A sentence that names them and the fix, or nothing."""
    design = runs.design
    if design.normalize or design.aim or not scale.linear or len(runs.scenarios) < 3:
        return ""
    size = np.median(np.abs(runs.means), axis=1)
    share = runs.scenarios.weights * size
    largest = np.argsort(-share)[: max(len(size) // 10, 1)]
    for measure, times in ((size, _TIMES_TYPICAL), (np.ptp(runs.means, axis=1), _TIMES_THE_GAP)):
        largest = largest[measure[largest] > times * np.median(measure)]
    if runs.levels or not (np.median(size) and 2 * share[largest].sum() > share.sum()):
        return ""
    few = largest[: 1 + np.searchsorted(2 * share[largest].cumsum(), share.sum())]
    fix = f"normalize='{'rank' if design.paired else 'minmax'}'"
    if (runs.means > 0).all():
        fix += ", or scale='ratio'"
    return (
        f"The scenarios differ so much in scale that {counted(len(few), 'scenario')} "
        f"({listing(runs.scenarios.labels[few], 3)}) of {len(size):,} "
        f"{'makes' if len(few) == 1 else 'make'} up {share[few].sum() / share.sum():.0%} of a "
        f"typical method's mean. To count all alike, use {fix}."
    )
