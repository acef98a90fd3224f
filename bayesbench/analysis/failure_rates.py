"""Failures as results in their own right."""

import contextlib
from collections.abc import Sequence

import numpy as np
import pandas as pd

from bayesbench.base import checks
from bayesbench.base.arrays import Label
from bayesbench.base.checks import NotApplicableError
from bayesbench.base.options import FailuresBy
from bayesbench.classical.proportions import wilson_limits
from bayesbench.data.failures import STOP
from bayesbench.data.matching import count_failures, match
from bayesbench.data.table import Scores
from bayesbench.estimation.tables import ordered_index


def failure_rates(
    table: Scores, methods: Sequence[Label], by: FailuresBy, level: float
) -> pd.DataFrame:
    """The table of `Study.failures`. A rate by method pools that method's runs."""
    checks.one_of("by", by, FailuresBy)
    table = table.attempts or table
    labels = [table.methods[j] for j in table.locate(methods)]
    tally = count_failures(table, labels)
    counts = {"failed": tally.failed, "attempted": tally.attempted}
    if table.design.failures != STOP or not tally.failed.any():
        counts["analysed"] = np.zeros_like(tally.failed)
        with contextlib.suppress(NotApplicableError):  # the policy may leave nothing to analyse
            runs = match(table, labels)
            counts["analysed"][runs.kept] = runs.counts
    if by == "method":
        index = ordered_index([labels], ["method"])
        frame = pd.DataFrame({name: x.sum(axis=0) for name, x in counts.items()}, index)
    else:
        scenarios = table.scenarios.labels
        keys = [scenarios.repeat(len(labels)), labels * len(scenarios)]
        index = ordered_index(keys, ["scenario", "method"])
        frame = pd.DataFrame({name: x.ravel() for name, x in counts.items()}, index)
    frame = frame[frame["attempted"] > 0]
    rate = frame["failed"] / frame["attempted"]
    lower, upper = wilson_limits(rate, frame["attempted"], level)
    se = np.sqrt(rate * (1 - rate) / frame["attempted"])
    return frame.assign(estimate=rate, se=se, lower=lower, upper=upper)
