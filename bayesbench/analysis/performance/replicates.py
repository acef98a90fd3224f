"""How many replicates give each measure a wanted Monte Carlo SE."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from scipy import special

from bayesbench.analysis.performance.cautions import infinite
from bayesbench.analysis.performance.simulation import Simulation
from bayesbench.analysis.planning.plan import PlanRecord
from bayesbench.base import checks
from bayesbench.base.arrays import Floats
from bayesbench.base.checks import NotApplicableError
from bayesbench.estimation import tables

_SEARCH = np.geomspace(0.1, 4, 24)


def _needs(parts: Sequence[Simulation], mcse: Mapping[str, float]) -> pd.DataFrame:
    """For each cell: the attempts that reach its goal, and the degrees of freedom behind that."""
    cells = []
    for name, goal in mcse.items():
        for part in (x for x in parts if x.supports(name)):
            found, runs = part.cells(name), part.raw.runs
            if unbounded := infinite(part, name, range(len(runs.methods))):
                raise NotApplicableError(f"{unbounded} No number of replicates gives it an SE.")
            count, kurtosis = np.maximum(found.count, 2), found.shape[1]
            variance, df = found.se**2 * count, 2 * count / np.maximum(kurtosis - 1, 1e-9)
            if found.measure.is_rate:  # few misses may be luck, so a rate keeps its aim's variance
                variance = np.maximum(
                    variance, found.aim * (1 - found.aim) if found.aim else 0.5 / count
                )
            tried = runs.tally.attempted[runs.kept] / count
            need = (
                variance * np.maximum(tried, 1) / checks.positive(f"The mcse of {name}", goal) ** 2
            )
            scenario = runs.scenarios.labels.repeat(len(runs.methods))
            cells.append(
                pd.DataFrame({"scenario": scenario, "need": need.ravel(), "df": df.ravel()})
            )
    table = pd.concat(cells, ignore_index=True).dropna()
    if table.empty or not table["need"].any():
        raise NotApplicableError("These measures have no Monte Carlo error to reduce.")
    return table


def plan(parts: Sequence[Simulation], mcse: Mapping[str, float], chance: float) -> PlanRecord:
    """Size a study for its hardest cell. ``mcse`` is shown for the first measure, pro rata."""
    cells, first_goal = _needs(parts, mcse), next(iter(mcse.values()))
    group, labels = pd.factorize(cells["scenario"])
    need, df = cells["need"].to_numpy(), cells["df"].to_numpy().clip(1, 1e9)
    sized = {
        "plug_in": need,
        "posterior": need * df / special.chdtri(df, checks.share("chance", chance)),
    }

    def error(replicates: Floats) -> float:
        return float(first_goal * np.sqrt((need / replicates[group]).max()))

    rows, allocations, curve = {}, {}, []
    for design in ["equal replicates", "allocated replicates"][: min(len(labels), 2)]:
        for approach, wanted in sized.items():
            each = np.maximum(
                np.ceil(pd.Series(wanted).groupby(group).max().to_numpy().round(6)), 2
            )
            each = np.full(len(each), each.max()) if design.startswith("equal") else each
            allocations[design, approach] = each.astype(int)
            rows[design, approach] = {
                "scenarios": len(each),
                "replicates": each.mean(),
                "total_replicates": int(each.sum()),
                "cost": each.sum(),
                "mcse": error(each),
                "chance": float(special.chdtrc(df, df * need / each[group]).min()),
                "reached": True,
            }
        curve += [(design, x * each.sum(), error(x * each)) for x in _SEARCH]
    allocated = pd.DataFrame(allocations, pd.Index(labels, name="scenario"))
    goals = " and ".join(f"{goal:g} for {name}" for name, goal in mcse.items())
    return PlanRecord(
        f"a Monte Carlo SE of {goals}, for every method and scenario",
        tables.from_rows(rows, ["design", "approach"]),
        allocated.rename_axis(columns=["design", "approach"]),
        pd.DataFrame(curve, columns=["design", "cost", "mcse"]),
        first_goal,
        None,
        None,
    )
