"""The record under a table of performance measures, and its tidy tables."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bayesbench.analysis.performance.cells import Cells
from bayesbench.analysis.performance.measures import MEASURES, measure_named
from bayesbench.analysis.performance.simulation import Simulation
from bayesbench.base import checks
from bayesbench.base.arrays import Flags, Ints, Label
from bayesbench.classical.proportions import wilson_limits
from bayesbench.data.labels import encode, locate
from bayesbench.estimation.record import Record, question, recorded

FIGURES = ["estimate", "se", "lower", "upper"]
_COUNTS = ["replicates", "runs", "failed", "attempted"]
_OWN_COLUMNS = {"estimand", "method", "measure", *_COUNTS, *FIGURES}


@dataclass(frozen=True, eq=False)
class PerformanceRecord(Record):
    """One simulation for each estimand. An older file ``listed`` only the measures of its time."""

    parts: tuple[Simulation, ...]
    listed: Sequence[str] = tuple(MEASURES)

    @property
    def estimands(self) -> list[Label]:
        """Their labels; none, if the study names none."""
        return [part.estimand for part in self.parts if part.estimand is not None]

    def chosen(self, estimand: Label | None) -> Sequence[Simulation]:
        """That estimand's simulation or, with None, all of them."""
        if estimand is None:
            return self.parts
        if not self.estimands:
            raise ValueError(
                "This study has no estimands. Name their column: performance(estimand=)."
            )
        return [self.parts[locate([estimand], self.estimands, "estimand")[0]]]

    def part(self, estimand: Label | None) -> Simulation:
        """The one simulation that a question is about."""
        if len(parts := self.chosen(estimand)) > 1:
            raise ValueError(
                "Estimands are never mixed, so choose one with estimand=: "
                f"{checks.listing(self.estimands)}."
            )
        return parts[0]

    @recorded("measures")
    def measures(self) -> list[str]:
        """The measures that the given columns support, for any estimand."""
        return [name for name in self.listed if any(name in x.measures for x in self.parts)]

    def checked(self, measures: Sequence[str], parts: Sequence[Simulation]) -> Sequence[str]:
        """Refuse a measure that none of these estimands supports, with the first one's reason."""
        for name in measures:
            measure_named(name)
            if not any(part.supports(name) for part in parts):
                parts[0].cells(name)
        return measures

    def summary(
        self, measures: Sequence[str] | None, level: float, by: Sequence[str] | None = None
    ) -> pd.DataFrame:
        """The table of `Performance.summary`. Part of a saved table has that table's figures."""
        saved = by is None and question("summary", level=level) in self.figures.saved
        if not (measures and saved and set(measures) <= set(self.measures())):
            return self._summary(measures, level, by)
        whole = self._summary(None, level)
        keys = list(whole.columns[: whole.columns.get_loc("measure")])
        cell = whole.groupby(keys, sort=False, observed=True).ngroup()
        place = whole["measure"].map({name: k for k, name in enumerate(measures)})
        order = np.lexsort((place, cell))
        return whole.iloc[order[place.notna().to_numpy()[order]]].reset_index(drop=True)

    @recorded("summary")
    def _summary(
        self, measures: Sequence[str] | None, level: float, by: Sequence[str] | None = None
    ) -> pd.DataFrame:
        chosen = self.checked(measures or self.measures(), self.parts)
        checks.share("level", level)
        return self._stacked(lambda part: tidy(part, chosen, level, by))

    @recorded("failures")
    def failures(self, level: float) -> pd.DataFrame:
        """The table of `Performance.failures`."""
        return self._stacked(lambda part: convergence(part, level))

    def _stacked(self, table_of: Callable[[Simulation], pd.DataFrame]) -> pd.DataFrame:
        tables = []
        for part in self.parts:
            if len(table := table_of(part)) and self.estimands:
                table.insert(0, "estimand", [part.estimand] * len(table))
            tables += [table] if len(table) else []
        return pd.concat(tables, ignore_index=True)


def _keys(factors: pd.DataFrame, methods: Sequence[Label]) -> pd.DataFrame:
    """A row for each of these scenarios and methods."""
    keys = factors.rename(columns=lambda x: f"scenario_{x}" if x in _OWN_COLUMNS else x)
    keys = keys.iloc[np.arange(len(keys)).repeat(len(methods))].reset_index(drop=True)
    return keys.assign(method=list(methods) * len(factors))


def tidy(
    part: Simulation, measures: Sequence[str], level: float, by: Sequence[str] | None
) -> pd.DataFrame:
    """A row for each scenario (or each setting of ``by``), method and measure that is defined."""
    runs = part.raw.runs
    factors = runs.scenarios.factors
    group: Ints = np.arange(len(factors))
    if by is not None:
        names = [factors.columns[k] for k in locate(by, factors.columns, "factor")]
        group, factors = encode(factors, names)
    keys, layers = _keys(factors, runs.methods), []
    for name in filter(part.supports, measures):
        cells = part.cells(name)
        weighted = cells.measure.scenarios(part.raw) & ((runs.scenarios.weights > 0) | (by is None))
        members = (group == np.arange(len(factors))[:, None]) & weighted if by is not None else None
        layer = keys.assign(measure=name, **_figures(cells, members, level))
        defined = np.bincount(group, weighted, len(factors)) > 0
        layers.append(layer[defined.repeat(len(runs.methods))])
    if not layers:
        return pd.DataFrame()
    return pd.concat(layers).sort_index(kind="stable").reset_index(drop=True)


def _figures(cells: Cells, members: Flags | None, level: float) -> dict[str, Any]:
    """By scenario and method or, with a row of ``members`` for each group, by group and method."""
    runs = cells.raw.runs
    tried = runs.tally.attempted if runs.design.failures.leaves_gaps else runs.counts
    if members is None:
        figures = np.array([cells.estimate, cells.se, *cells.limits(level)])
        counts = tried, runs.counts
    else:
        methods, none = range(len(runs.methods)), [np.nan] * len(FIGURES)
        rows = [[cells.average(x, j, level) if x.any() else none for j in methods] for x in members]
        figures, counts = np.transpose(rows, (2, 0, 1)), (members @ tried, members @ runs.counts)
    columns = zip([*FIGURES, "replicates", "runs"], [*figures, *counts], strict=True)
    return {name: values.ravel() for name, values in columns}


def convergence(part: Simulation, level: float) -> pd.DataFrame:
    """A row for each scenario and method, with its rate of failure."""
    runs = part.raw.runs
    attempted, failed = runs.tally.attempted.ravel(), runs.tally.failed.ravel()
    used = np.zeros_like(runs.tally.failed)
    used[runs.kept] = runs.counts
    trials = np.maximum(attempted, 1)
    rate = failed / trials
    figures = rate, np.sqrt(rate * (1 - rate) / trials), *wilson_limits(rate, trials, level)
    table = _keys(part.table.scenarios.factors, runs.methods).assign(
        attempted=attempted,
        failed=failed,
        runs=used.ravel(),
        **dict(zip(FIGURES, figures, strict=True)),
    )
    return table[attempted > 0].reset_index(drop=True)
