"""What a reader must know before trusting a measure. Each function gives a sentence, or nothing."""

from collections.abc import Sequence

import numpy as np

from bayesbench.analysis.performance.measures import MEASURES
from bayesbench.analysis.performance.simulation import Simulation
from bayesbench.base.arrays import Floats
from bayesbench.base.checks import counted
from bayesbench.classical.simultaneous import each_level
from bayesbench.data.columns import row_name

_MOST_NAMED = 3
# The side of its target on which a measure flatters power or width.
_FLATTERING = {"size": 1, "coverage": -1}


def _of(part: Simulation) -> str:
    return "" if part.estimand is None else f" of {part.estimand}"


def wild(part: Simulation, methods: Sequence[int]) -> str:
    """Name the runs whose estimate or standard error is far beyond the rest of their scenario."""
    raw, chosen = part.raw, list(methods)
    if "estimate" not in raw.columns:
        return ""
    by_estimate, by_se = (x[:, chosen] for x in raw.wildness)
    excess = np.maximum(by_estimate, by_se)
    if not (count := int((excess > 1).sum())):
        return ""
    names = []
    for position in np.argsort(-excess, axis=None)[: min(count, _MOST_NAMED)]:
        row, k = divmod(int(position), len(chosen))
        source = int(raw.runs.values[row, chosen[k]])
        what = "estimate" if by_estimate[row, k] > 1 else "se"
        where = (
            part.table.name(part.table.cells.cell[source])
            if raw.runs.design.paired
            else row_name(part.table.frame, source)
        )
        names.append(
            f"{raw.runs.methods[chosen[k]]} has {what} {raw.columns[what][row, chosen[k]]:.4g} at "
            f"{where}"
        )
    return (
        f"{counted(count, 'wild run')}{_of(part)} {'is' if count == 1 else 'are'} kept in every "
        f"measure: {'; '.join(names)}. median_bias and coverage resist them."
    )


def infinite(part: Simulation, name: str, methods: Sequence[int]) -> str:
    """Name a method whose measure is infinite somewhere."""
    cells = np.isinf(part.cells(name).estimate[:, list(methods)])
    if not cells.any():
        return ""
    k = int(cells.any(axis=0).argmax())
    return (
        f"{part.table.methods[methods[k]]} has infinite intervals, so its {name}{_of(part)} is "
        f"infinite in {counted(int(cells[:, k].sum()), 'scenario')}."
    )


def flattered(part: Simulation, name: str) -> tuple[str, Floats]:
    """The measure that this one presumes, and its value where it errs in this one's favour."""
    presumed = next(filter(part.supports, MEASURES[name].presumes), "")
    if not presumed:
        return "", np.full(part.raw.runs.counts.shape, np.nan)
    cells = part.cells(presumed)
    level = each_level("max_t", 0.95, int(cells.measure.scenarios(part.raw).sum()))
    return presumed, np.where(cells.sides(level) == _FLATTERING[presumed], cells.estimate, np.nan)


def invalid(part: Simulation, name: str, methods: Sequence[int]) -> str:
    """Name the methods whose power or width is bought with a test or interval that is invalid."""
    presumed, values = flattered(part, name)
    if MEASURES[name].presumes and not presumed:
        needed = " or ".join(MEASURES[name].presumes)
        return f"Without {needed}, nothing shows that a good {name} is earned."
    found = []
    for j in methods:
        if len(off := values[~np.isnan(values[:, j]), j]):
            worst = off.max() if _FLATTERING[presumed] > 0 else off.min()
            found.append(f"{part.table.methods[j]} ({worst:.1%} at worst)")
    if not found:
        return ""
    side = "above" if _FLATTERING[presumed] > 0 else "below"
    shown = "; ".join(found[:6]) + (f"; and {len(found) - 6} more" if len(found) > 6 else "")
    remedy = "interval_score" if name == "width" else "size_adjusted_power"
    return (
        f"The {presumed}{_of(part)} is {side} nominal for {shown}. Invalid {presumed} flatters "
        f"{name}{f'; {remedy} allows for it' if part.supports(remedy) else ''}."
    )
