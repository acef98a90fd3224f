"""Which replicates of a study move together. It is decided once, and every analysis follows.

Scenarios may share seeds, and replicates may come in groups, such as the folds of one data set.
The evidence is each method's scores and, if they are paired, its contrast with the next best.
"""

from dataclasses import dataclass
from enum import Enum

import numpy as np
import pandas as pd
from scipy import special

from bayesbench.base import limits
from bayesbench.base.arrays import Floats, Ints
from bayesbench.classical.dependence import Deviations, Inflations
from bayesbench.classical.residuals import Residuals
from bayesbench.data.cells import Cells
from bayesbench.data.table import Scores

# With fewer seeds, sharing that would spoil an interval cannot be told from none.
TELLING_SEEDS = 20
# A typical inflation above this is a sign of sharing. Ignoring any less keeps coverage above 91%.
_SIGN = 1.4
# Significance levels, over all series: for a sign of sharing, for proof of it, and for groups.
_SUSPECT, _PROVEN, _GROUPED = 0.05, 0.01, 0.05
# The evidence is taken from so many methods and about so many scores, with at least so many seeds.
_METHODS, _SCORES, _SEEDS = 64, 1_000_000, 50
_EPSILON = float(np.finfo(float).eps)


class Seeds(Enum):
    """What is known of seeds shared across scenarios."""

    SEPARATE = "separate"
    NO_SIGN = "no_sign"
    POSSIBLE = "possible"
    FOUND = "found"
    DECLARED = "declared"
    # A result saved before 0.4 keeps the rule behind its draws: a 5% test of each series.
    BY_TEST = "by_test"

    @property
    def allowed_for(self) -> bool:
        """Whether intervals take their variance from whole seeds."""
        return self is Seeds.POSSIBLE or self.evident

    @property
    def evident(self) -> bool:
        """Whether they are known to be shared, and not only might be."""
        return self in (Seeds.FOUND, Seeds.DECLARED)

    def of_series(self, residuals: Residuals) -> "Seeds":
        """What holds for one series."""
        if self is not Seeds.BY_TEST:
            return self
        found = np.count_nonzero(residuals.count) > 1 and residuals.seed_effect_p() < _SUSPECT
        return Seeds.FOUND if found else Seeds.NO_SIGN


@dataclass(frozen=True)
class Dependence:
    """Replicates are alike within the values of each of ``columns``, the strongest first."""

    seeds: Seeds = Seeds.SEPARATE
    columns: tuple[str, ...] = ()


def groups_of(table: Scores, column: str) -> Ints:
    """The group of each of the table's replicates."""
    return np.asarray(pd.factorize(table.replicates[column])[0])


def dependence_of(table: Scores, scenarios: int) -> Dependence:
    """The study's own, for an analysis of so many scenarios."""
    declared = table.design.shared_seeds
    if scenarios == 1 or declared is not None:
        seeds = Seeds.DECLARED if declared and scenarios > 1 else Seeds.SEPARATE
        return Dependence(seeds, as_found(table).columns if _may_group(table) else ())
    return as_found(table)


def as_found(table: Scores) -> Dependence:
    """What the study's scores show, whatever was declared of seeds."""
    study = table.study or table
    if study.design.score not in study.dependence:
        study.dependence[study.design.score] = _judged(study)
    found: Dependence = study.dependence[study.design.score]
    return found


def saved_before_0_4(table: Scores) -> bool:
    """Whether it belongs to a result whose figures follow that time's rules."""
    return as_found(table).seeds is Seeds.BY_TEST


def _may_group(table: Scores) -> bool:
    """Overlapping splits have a correction of their own."""
    return len(table.design.replicate) > 1 and table.design.test_share is None


def _judged(table: Scores) -> Dependence:
    if len(table.replicates) == 1 or not (len(table.scenarios) > 1 or _may_group(table)):
        return Dependence()
    cell, method, score = _sample(table)
    if not len(score):
        return Dependence()
    series, methods = _series(table, cell, method, score)
    if columns := _groupings(table, series, methods):
        series = series.grouped(groups_of(table, columns[0]))
    return Dependence(_sharing(series, methods, table.scenarios.weights), columns)


def _sharing(series: Deviations, methods: int, weights: Floats) -> Seeds:
    seeds = series.seed_counts()[:methods]
    if len(pd.unique(series.unit)) == len(series.unit) or not seeds.any():
        return Seeds.SEPARATE
    views = [x.across_scenarios() for x in (series.weighted(weights), series.standardised())]
    p_value = min(_least_p(view) for view in views)
    if p_value < _PROVEN:
        return Seeds.FOUND
    typical = max(x for view in views for x in _typical(view, methods))
    sign = p_value < _SUSPECT or typical > _SIGN
    return (
        Seeds.POSSIBLE if sign or seeds[seeds > 0].min().round() < TELLING_SEEDS else Seeds.NO_SIGN
    )


def _least_p(found: Inflations) -> float:
    """Bonferroni's, over the series."""
    p_values = found.p_value[~np.isnan(found.p_value)]
    return float(p_values.min() * len(p_values)) if len(p_values) else 1.0


def _typical(found: Inflations, methods: int) -> list[float]:
    """The mean inflation of the methods' own scores and of their contrasts; also by variance."""
    means = [0.0]
    for ratio, variance, _ in np.split(np.array(found), [methods], axis=1):
        if (told := ~np.isnan(ratio)).any():
            means += [np.average(ratio[told], weights=x) for x in (None, variance[told])]
    return means


def _groupings(table: Scores, series: Deviations, methods: int) -> tuple[str, ...]:
    """The declared cluster, or else the replicate columns that show an effect, largest first."""
    if table.design.cluster:
        return (table.design.cluster,)
    effects = {}
    for name in table.design.replicate if _may_group(table) else ():
        found = series.within_groups(groups_of(table, name))
        z = -special.ndtri(found.p_value.clip(1e-300, 1 - 1e-9))
        typical_z = _typical(found._replace(ratio=z), methods)
        if _least_p(found) < _PROVEN or special.ndtr(-max(typical_z)) < _GROUPED:
            effects[name] = np.nanmean(found.ratio)
    return tuple(sorted(effects, key=effects.__getitem__, reverse=True))


def _series(table: Scores, cell: Ints, method: Ints, score: Floats) -> tuple[Deviations, int]:
    """The methods' scores and then their contrasts, and the number of methods."""
    packing = table.packing
    row, units = pd.factorize(cell // packing.parts, sort=True)
    shape = len(units), int(method.max(initial=0)) + 1
    position = row * shape[1] + method
    totals, parts = (np.bincount(position, x, np.prod(shape)).reshape(shape) for x in (score, None))
    values = totals / np.where(parts > 0, parts, np.nan)
    if table.design.paired:
        means = totals.sum(axis=0) / np.maximum(parts.sum(axis=0), 1)
        ordered = values[:, np.argsort(means, kind="stable")]
        values, sizes = np.hstack([values, np.diff(ordered)]), np.hstack([values, ordered[:, 1:]])
    else:
        sizes = values
    series = Deviations.of(values, *np.divmod(units, packing.replicates))
    # A constant contrast leaves rounding errors, which follow the scores' own pattern.
    squares, least = (series.by_scenario(x**2) for x in (series.values, _EPSILON * sizes))
    return series._replace(values=series.values * (squares > least)[series.scenario]), shape[1]


def _sample(table: Scores) -> tuple[Ints, Ints, Floats]:
    """The cell, method and value of the finite scores; of a large table, its first ones."""
    packing, sizes = table.packing, table.chunks.merged(lambda x: np.diff(x.ends, prepend=0))
    methods = np.sort(np.argsort(-sizes, kind="stable")[:_METHODS])
    share = _SCORES / sizes[methods].sum()
    seeds = max(_SEEDS, share * packing.replicates)
    scenarios = max(
        2, share * packing.replicates / min(seeds, packing.replicates) * packing.scenarios
    )

    def first(cells: Cells) -> list[tuple[Ints, Ints, Floats]]:
        pieces = []
        for position, (cell, score) in enumerate(map(cells.of, methods)):
            kept = np.abs(score) <= limits.LARGEST_SCORE
            if share < 1:
                scenario, replicate, _ = packing.codes(cell)
                kept &= (replicate < seeds) & (scenario < scenarios)
            pieces.append((cell[kept], np.full(kept.sum(), position), score[kept]))
        return pieces

    cell, method, score = map(np.concatenate, zip(*table.chunks.merged(first), strict=True))
    return cell, method, score
