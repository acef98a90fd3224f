"""Match methods' scores on their keys, apply the failure policy, and average nested parts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from bayesbench.data import checks, limits
from bayesbench.data.arrays import Flags, Floats, Ints, Label
from bayesbench.data.design import Design, Fallback
from bayesbench.data.scenarios import Scenarios
from bayesbench.data.statistics import linear_form
from bayesbench.data.table import ScoreTable


@dataclass(frozen=True, eq=False)
class Tally:
    """Runs attempted and failed, by scenario of the study (rows) and method (columns)."""

    attempted: Ints
    failed: Ints


@dataclass(frozen=True, eq=False)
class Runs:
    """One row per independent replicate, sorted by scenario, and one column per method.

    ``values`` is finite in a paired study. In an unpaired one, NaN marks "not run".
    ``kept`` marks the scenarios of the study that remain; ``scenario`` counts among those.
    ``deviations`` holds the centred raw scores if ``values`` stands for a squared distance.
    """

    table: ScoreTable
    methods: tuple[Label, ...]
    scenarios: Scenarios
    kept: Flags
    tally: Tally
    scenario: Ints
    replicate: Ints
    values: Floats
    deviations: Floats | None = None

    @property
    def design(self) -> Design:
        """What the user declared about the study."""
        return self.table.design

    @cached_property
    def starts(self) -> Ints:
        """The first row of each scenario."""
        return np.searchsorted(self.scenario, np.arange(len(self.scenarios)))

    @cached_property
    def counts(self) -> Ints:
        """Replicates by scenario and method."""
        return np.add.reduceat(~np.isnan(self.values), self.starts, dtype=np.int64)

    def totals(self, values: Floats) -> Floats:
        """Sum rows by scenario, skipping NaN."""
        return np.add.reduceat(values if self.design.paired else np.nan_to_num(values), self.starts)

    @cached_property
    def means(self) -> Floats:
        """Mean scores by scenario and method."""
        return np.asarray(self.totals(self.values) / self.counts)

    @cached_property
    def binary(self) -> bool:
        """Whether every score is 0 or 1."""
        return (
            self.design.statistic == "mean"
            and not ((self.values != 0) & (self.values != 1) & ~np.isnan(self.values)).any()
        )

    def select(self, columns: Sequence[int]) -> "Runs":
        """Keep some of the methods."""
        chosen = list(columns)
        return replace(
            self,
            methods=tuple(self.methods[j] for j in chosen),
            tally=Tally(self.tally.attempted[:, chosen], self.tally.failed[:, chosen]),
            values=self.values[:, chosen],
            deviations=None if self.deviations is None else self.deviations[:, chosen],
        )

    def where(self, rows: Flags) -> "Runs":
        """Keep some rows, and the scenarios in which every method still has a score."""
        scored = np.ones(len(self.scenarios), dtype=bool)
        for present in ~np.isnan(self.values.T):
            scored &= np.bincount(self.scenario[rows & present], minlength=len(scored)) > 0
        rows = rows & scored[self.scenario]
        if rows.all() and scored.all():
            return self
        kept = self.kept.copy()
        kept[self.kept] = scored
        return replace(
            self,
            scenarios=self.scenarios.subset(scored),
            kept=kept,
            scenario=(np.cumsum(scored) - 1)[self.scenario[rows]],
            replicate=self.replicate[rows],
            values=self.values[rows],
            deviations=None if self.deviations is None else self.deviations[rows],
        )

    def name(self, scenario: int, replicate: int) -> str:
        """Identify a replicate by the user's own keys."""
        table = self.table
        first_cell = np.flatnonzero(self.kept)[scenario] * len(table.replicates) + replicate
        return table.name(first_cell * table.parts)


def match(table: ScoreTable, methods: Sequence[Label]) -> Runs:
    """Line up the scores of ``methods`` by key, never by position, and resolve failures."""
    columns = table.locate(methods)
    cells, values, failed = _line_up(table, columns)
    scenario = table.scenario_of(cells)
    tally = _tally(scenario, values, failed, len(table.scenarios))
    labels = tuple(table.methods[j] for j in columns)
    if failed.any():
        if table.design.failures is None:
            raise _needs_policy(labels, tally, table.name(cells[failed.any(axis=1).argmax()]))
        values = _resolve(table, cells, values, failed)
    if table.parts > 1:
        cells, values = _average_parts(cells // table.parts, values)
    scenario, replicate = np.divmod(cells, len(table.replicates))
    everywhere = np.ones(len(table.scenarios), dtype=bool)
    runs = Runs(table, labels, table.scenarios, everywhere, tally, scenario, replicate, values)
    runs = runs.where(~np.isnan(values).all(axis=1))
    return runs if table.design.statistic == "mean" else _as_statistic(runs)


def _as_statistic(runs: Runs) -> Runs:
    """Replace scores by values whose scenario means are the design's statistic."""
    if (runs.counts < 2).any():
        raise ValueError(
            f"{runs.design.score} needs two replicates of each method in each scenario, but "
            f"scenario {checks.listing(runs.scenarios.labels[(runs.counts < 2).any(axis=1)])} "
            "has one. Leave it out, or compare a per-replicate score such as mse."
        )
    deviations = runs.values - runs.means[runs.scenario]
    variance = runs.totals(deviations**2) / (runs.counts - 1)
    by_row = (x[runs.scenario] for x in (runs.means, variance, runs.counts))
    values = linear_form(runs.design, deviations, *by_row)
    return replace(
        runs, values=values, deviations=deviations if runs.design.statistic == "distance" else None
    )


def count_failures(table: ScoreTable, methods: Sequence[Label]) -> Tally:
    """Count the failures among ``methods``, whatever the policy."""
    cells, values, failed = _line_up(table, table.locate(methods))
    return _tally(table.scenario_of(cells), values, failed, len(table.scenarios))


def _line_up(table: ScoreTable, columns: Sequence[int]) -> tuple[Ints, Floats, Flags]:
    """Return the cells that any method has, the scores there (else NaN), and the failures."""
    own_cells = [table.cell[table.rows[j]] for j in columns]
    aligned = all(np.array_equal(own, own_cells[0]) for own in own_cells[1:])
    cells = own_cells[0] if aligned else np.sort(pd.unique(np.concatenate(own_cells)))
    limits.require_room(
        len(cells) * len(columns),
        f"Matching {len(columns):,} methods on {len(cells):,} keys",
        "Check that the replicate column is not a row id, or analyse fewer methods at once.",
    )
    values = np.full((len(cells), len(columns)), np.nan, order="F")
    expected = np.full(values.shape, table.design.paired, order="F")
    for k, (j, own) in enumerate(zip(columns, own_cells, strict=True)):
        rows = slice(None) if aligned else np.searchsorted(cells, own)
        values[rows, k] = table.score[table.rows[j]]
        expected[rows, k] = True
    failed = expected & ~np.isfinite(values)
    values[failed] = np.nan
    return cells, values, failed


def _tally(scenario: Ints, values: Floats, failed: Flags, scenarios: int) -> Tally:
    def per_scenario(flags: Flags) -> Ints:
        return np.column_stack([np.bincount(scenario[f], minlength=scenarios) for f in flags.T])

    return Tally(per_scenario(failed | ~np.isnan(values)), per_scenario(failed))


def failure_counts(methods: Sequence[Label], tally: Tally) -> str:
    """Write ``A failed 2 of 4 runs`` for each method that failed."""
    totals = zip(methods, tally.failed.sum(axis=0), tally.attempted.sum(axis=0), strict=True)
    counts = [f"{method} failed {k:,} of {n:,} runs" for method, k, n in totals if k]
    rest = f"; {len(counts) - 8} more methods failed too" if len(counts) > 8 else ""
    return "; ".join(counts[:8]) + rest


def _needs_policy(methods: Sequence[Label], tally: Tally, first: str) -> ValueError:
    return ValueError(
        f"Some scores are missing, NaN or infinite: {failure_counts(methods, tally)}"
        f"{first and f' (first at {first})'}. Say what a "
        "failure means: failures='drop' (leave out the whole matched set), failures='worst' (the "
        "scenario's worst finite score), a number, or Fallback('other_method'). If the methods "
        "ran on unrelated replicates, set paired=False."
    )


def _resolve(table: ScoreTable, cells: Ints, values: Floats, failed: Flags) -> Floats:
    policy = table.design.failures
    if policy == "drop":
        lost = failed.any(axis=1, keepdims=True) if table.design.paired else failed
        return np.where(lost, np.nan, values)
    if isinstance(policy, Fallback):
        substitute = _fallback_scores(table, policy, cells, failed.any(axis=1))
    elif policy == "worst":
        substitute = _worst_scores(table, cells, values)
    else:
        substitute = np.full(len(cells), policy, dtype=float)
    return np.where(failed, substitute[:, None], values)


def _worst_scores(table: ScoreTable, cells: Ints, values: Floats) -> Floats:
    """A scenario with no finite score has no worst one: it stays NaN, and is removed."""
    sign, scenario = table.design.sign, table.scenario_of(cells)
    worst = np.full(len(table.scenarios), np.nan)
    np.fmin.at(worst, scenario, np.fmin.reduce(sign * values, axis=1))
    return np.asarray(sign * worst[scenario])


def _fallback_scores(table: ScoreTable, policy: Fallback, cells: Ints, needed: Flags) -> Floats:
    rows = table.rows[table.locate([policy.method])[0]]
    scores: Floats = pd.Series(table.score[rows], table.cell[rows]).reindex(cells).to_numpy()
    if (stranded := needed & ~np.isfinite(scores)).any():
        where = table.scenarios.labels[np.unique(table.scenario_of(cells[stranded]))]
        raise ValueError(
            f"The fallback '{policy.method}' has no score itself for "
            f"{checks.counted(int(stranded.sum()), 'failed run')}, in scenario "
            f"{checks.listing(where)}. Fall back on a method that never fails, or use "
            "failures='drop', 'worst' or a number."
        )
    return scores


def _average_parts(cells: Ints, values: Floats) -> tuple[Ints, Floats]:
    starts = np.flatnonzero(np.diff(cells, prepend=-1))
    totals = np.add.reduceat(np.nan_to_num(values), starts)
    counts = np.add.reduceat(~np.isnan(values), starts, dtype=np.int64)
    return cells[starts], totals / np.where(counts > 0, counts, np.nan)
