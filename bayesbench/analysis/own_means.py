"""Each method's own mean score, with no comparison."""

from collections.abc import Sequence

import pandas as pd

from bayesbench.base import checks
from bayesbench.base.arrays import Label
from bayesbench.base.checks import NotApplicableError
from bayesbench.data.matching import match
from bayesbench.data.table import Scores
from bayesbench.estimation import tables
from bayesbench.estimation.estimand import FIXED, POPULATION
from bayesbench.estimation.estimate import own_means
from bayesbench.estimation.scale import DIFFERENCE


def mean_scores(table: Scores, methods: Sequence[Label], level: float) -> pd.DataFrame:
    """The table of `Study.means`. Scores are normalised among all the study's methods."""
    labels, rows = table.distinct(methods), {}
    checks.share("level", level)
    for group in [list(table.methods)] if table.design.normalize else [[x] for x in labels]:
        runs = match(table, group)
        for j, estimate in enumerate(own_means(runs, DIFFERENCE)):
            size = {"scenarios": len(runs.scenarios), "replicates": runs.as_run.counts[:, j].sum()}
            for estimand, possible in (
                (FIXED, estimate.replicated),
                (POPULATION, len(runs.scenarios) > 1),
            ):
                if possible and runs.methods[j] in labels:
                    interval = estimate.procedure(estimand)(level)
                    row = tables.from_interval(interval) | {"interval": interval.name} | size
                    rows[runs.methods[j], estimand.name] = row
    if not rows:
        raise NotApplicableError("One score has no interval. Check replicate= and scenario=.")
    return tables.from_rows(rows, ["method", "target"])
