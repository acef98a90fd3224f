"""Weigh more replicates against more parts of each, such as questions against samples."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from bayesbench.analysis.planning.plan import PlanRecord
from bayesbench.base.arrays import Floats
from bayesbench.data.matching import match
from bayesbench.data.reductions import AVERAGE
from bayesbench.estimation.contrast import Contrast
from bayesbench.estimation.series import ReplicateSeries

_MOST_PARTS = 1024


def _share_within(contrast: Contrast) -> float:
    """The share of the average's variance that more parts of each replicate would remove.

    It comes from the odd parts' mean less the even parts', which has no replicate effect in it.
    """
    runs = contrast.runs
    if not (runs and contrast.has_pairs and runs.table.parts > 1 and contrast.scale.linear):
        raise ValueError(
            "part_cost= needs a difference of paired scores, with several parts named in within=."
        )
    if runs.design.reduce != AVERAGE or runs.design.normalize:
        raise ValueError("part_cost= is for the mean of the parts' raw scores.")
    table = runs.table.in_memory(runs.methods)
    cells, parts = table.cells, table.parts
    signs = np.where(cells.cell % parts % 2, 1.0, -1.0)
    signs = (signs - (-1 if parts % 2 else 0) / parts) / np.sqrt(1 - parts % 2 / parts**2)
    filled = runs.design.failures.applied_early(cells.score)
    halves = match(table.scored(signs * filled), runs.methods)
    noise = halves.summed(lambda rows: np.diff(rows.values) ** 2)[:, 0] / halves.counts[:, 0] ** 2
    total = contrast.se(contrast.weights) ** 2
    return min(float(halves.scenarios.weights**2 @ noise) / total, 1.0) if total else 0.0


def with_parts(
    contrast: Contrast,
    replicate_cost: float,
    part_cost: float,
    plan_of: Callable[[tuple[ReplicateSeries, ...], float], PlanRecord],
) -> PlanRecord:
    """Plan with one part, today's number, and the cheapest. ``plan_of`` adds a replicate's cost."""
    within = _share_within(contrast)
    assert contrast.runs
    now = contrast.runs.table.parts

    def variance(parts: Floats | int) -> Floats:
        return np.asarray(1 - within + within * now / parts)

    choices = np.arange(1.0, _MOST_PARTS + 1)
    best = int(choices[np.argmin(variance(choices) * (replicate_cost + part_cost * choices))])
    plans = {}
    for parts in sorted({1, now, best}):
        series = tuple(
            x.widened(x.moments.variance * (variance(parts) - 1)) for x in contrast.series
        )
        plans[parts] = plan_of(series, part_cost * parts)
    noun = " and ".join(contrast.design.within)

    def named(parts: int) -> Callable[[str], str]:
        return lambda design: f"{design}, {parts} x {noun}"

    rows = [x.rows.assign(parts=k).rename(index=named(k), level=0) for k, x in plans.items()]
    allocations = [x.allocations.rename(columns=named(k), level=0) for k, x in plans.items()]
    curves = [x.curve.assign(design=x.curve["design"].map(named(k))) for k, x in plans.items()]
    return replace(
        plans[now],
        rows=pd.concat(rows),
        allocations=pd.concat(allocations, axis=1),
        curve=pd.concat(curves, ignore_index=True),
    )
