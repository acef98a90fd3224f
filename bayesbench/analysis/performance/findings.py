"""Who is better where, and which factor of the design drives a method's performance."""

from functools import cache
from typing import NamedTuple

import numpy as np
from scipy import special

from bayesbench.analysis.performance.record import tidy
from bayesbench.analysis.performance.scores import scores
from bayesbench.analysis.performance.simulation import Simulation
from bayesbench.base.arrays import Flags, Floats, Ints, Label
from bayesbench.base.checks import NotApplicableError
from bayesbench.classical.simultaneous import each_level
from bayesbench.data.matching import match
from bayesbench.estimation.contrast import Contrast
from bayesbench.estimation.judges import Closer


class Standings(NamedTuple):
    """By scenario: the method with the best estimate, or -1; and the methods clearly behind it."""

    leader: Ints
    behind: Flags


def standings(part: Simulation, name: str, level: float, eligible: Flags) -> Standings:
    """By paired tests that hold for all pairs in a scenario. Only ``eligible`` methods can lead."""
    cells, methods = part.cells(name), part.table.methods
    sign = 1 if cells.measure.better == "higher" else -1
    gains = sign * cells.estimate if cells.aim is None else -np.abs(cells.estimate - cells.aim)
    gains = np.where(np.isnan(gains) | ~eligible, -np.inf, gains)
    leader = np.where(np.isfinite(gains).any(axis=1), gains.argmax(axis=1), -1)
    each = each_level("bonferroni", level, max(len(methods) * (len(methods) - 1) // 2, 1))

    @cache
    def ahead(i: int, j: int) -> Floats:
        """By scenario: 1 where the first is clearly better, and -1 where the second is."""
        signs = np.zeros(len(part.table.scenarios))
        try:
            runs = match(scores(part, name, [methods[i], methods[j]]), [methods[i], methods[j]])
        except NotApplicableError:  # one lacks a finite measure, or they share no runs
            return signs[part.raw.runs.kept]
        contrast = Contrast.of(runs)
        if cells.aim is None:
            limits = contrast.by_scenario(each)[0]
            signs[runs.kept] = sign * (1.0 * (limits["lower"] > 0) - (limits["upper"] < 0))
        else:
            signs[runs.kept] = Closer(contrast, None, 0).signs_by_scenario(each)
        return signs[part.raw.runs.kept]

    behind = np.isinf(cells.estimate) & (leader >= 0)[:, None]
    for i in set(leader.tolist()) - {-1}:
        for j in set(range(len(methods))) - {i}:
            behind[:, j] |= (leader == i) & ((ahead(i, j) if i < j else -ahead(j, i)) > 0)
    return Standings(leader, behind)


class Driver(NamedTuple):
    """A factor, and its levels with the lowest and the highest average of a measure."""

    factor: str
    levels: tuple[Label, Label]
    values: tuple[float, float]


def drivers(part: Simulation, name: str, level: float) -> dict[Label, list[Driver]]:
    """For each method, the factors whose levels differ beyond Monte Carlo error, most first."""
    factors = part.raw.runs.scenarios.factors
    varied = [x for x in factors if factors[x].nunique() > 1]
    found: dict[Label, list[Driver]] = {method: [] for method in part.table.methods}
    for factor in varied:
        table = tidy(part, [name], level, [factor])
        # A rate of 100% has no standard error, but it has limits.
        table["se"] = (table["upper"] - table["lower"]) / (2 * special.ndtri((1 + level) / 2))
        for method, rows in table[table["se"] > 0].groupby("method", sort=False):
            estimate, precision = rows["estimate"].to_numpy(), rows["se"].to_numpy() ** -2
            q = precision @ (estimate - np.average(estimate, weights=precision)) ** 2
            if len(rows) > 1 and special.chdtrc(len(rows) - 1, q) * len(varied) < 1 - level:
                ends = rows.iloc[[estimate.argmin(), estimate.argmax()]]
                levels, values = tuple(ends.iloc[:, 0]), tuple(ends["estimate"])
                found[method].append(Driver(factor, levels, values))
    return {
        method: sorted(x, key=lambda d: d.values[0] - d.values[1]) for method, x in found.items()
    }


def on_both_sides(part: Simulation, name: str, level: float) -> list[Label]:
    """The methods that are clearly above the target in one scenario, and below it in another."""
    sides = part.cells(name).sides(each_level("max_t", level, len(part.raw.runs.scenarios)))
    both = (sides > 0).any(axis=0) & (sides < 0).any(axis=0)
    return [part.table.methods[j] for j in np.flatnonzero(both)]
