"""Match methods' scores on their keys, apply the failure policy, and average nested parts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bayesbench.base import checks, limits
from bayesbench.base.arrays import Flags, Floats, Ints, Label
from bayesbench.base.checks import NotApplicableError
from bayesbench.data.cells import Cells, Packing
from bayesbench.data.chunks import Chunks, InMemory
from bayesbench.data.design import Design
from bayesbench.data.failures import STOP, FailedRows, policy_choices
from bayesbench.data.levels import ZERO_ONE, Spread
from bayesbench.data.moments import scenario_totals
from bayesbench.data.normalization import RAW
from bayesbench.data.reductions import AVERAGE
from bayesbench.data.runs import Rows, Runs, Tally
from bayesbench.data.stand_ins import completed, normalised
from bayesbench.data.statistics import Centred, SquaredDistance
from bayesbench.data.table import Scores

_NO_CELL = np.iinfo(np.int64).max


class _Lined(NamedTuple):
    """The cells that any method has, the scores there (else NaN), the failures, the fallback."""

    cell: Ints
    values: Floats
    failed: Flags
    fallback: Floats | None


@dataclass(frozen=True, eq=False)
class _Survey:
    """What must be known of all chunks before any failure can be resolved.

    ``extremes`` has each scenario's least score and, negated, its largest.
    """

    tally: Tally
    extremes: Floats
    stranded: Ints
    first_failure: int

    def __add__(self, other: "_Survey") -> "_Survey":
        return _Survey(
            Tally(
                self.tally.attempted + other.tally.attempted, self.tally.failed + other.tally.failed
            ),
            np.fmin(self.extremes, other.extremes),
            self.stranded + other.stranded,
            min(self.first_failure, other.first_failure),
        )


@dataclass(frozen=True, eq=False)
class _Matcher:
    """The steps of matching, each on one chunk."""

    design: Design
    packing: Packing
    columns: Sequence[int]
    fallback: int | None
    whole_table: bool
    signs: Ints

    @classmethod
    def of(cls, table: Scores, methods: Sequence[Label]) -> "_Matcher":
        fallback = next(iter(table.locate(table.design.failures.other_methods)), None)
        return cls(
            table.design,
            table.packing,
            table.locate(methods),
            fallback,
            isinstance(table.chunks, InMemory),
            table.signs,
        )

    def line_up(self, cells: Cells) -> _Lined:
        keys, scores = zip(*map(cells.of, self.columns), strict=True)
        unrelated = not self.design.paired and len(self.design.replicate) == 1
        if self.whole_table and unrelated and len(keys) > 2 and not self.design.normalize:
            keys = tuple(map(self._renumbered, keys))
        aligned = all(np.array_equal(own, keys[0]) for own in keys[1:])
        cell = keys[0] if aligned else np.sort(pd.unique(np.concatenate(keys)))
        limits.require_room(
            len(cell) * len(keys),
            f"Matching {len(keys):,} methods on {len(cell):,} keys",
            "Check that the replicate column is not a row id, or analyse fewer methods at once.",
        )
        values = np.full((len(cell), len(keys)), np.nan, order="F")
        owed = self.design.paired and self.design.absent == "failed"
        expected = np.full(values.shape, owed, order="F")
        for k, (own, score) in enumerate(zip(keys, scores, strict=True)):
            rows = slice(None) if aligned else np.searchsorted(cell, own)
            values[rows, k], expected[rows, k] = score, True
        failed = expected & ~np.isfinite(values)
        values[failed] = np.nan
        if self.fallback is None or not failed.any():
            return _Lined(cell, values, failed, None)
        spare_cell, spare = cells.of(self.fallback)
        return _Lined(cell, values, failed, pd.Series(spare, spare_cell).reindex(cell).to_numpy())

    def _renumbered(self, cell: Ints) -> Ints:
        """Unrelated replicates can share rows, which keeps a many-method matrix full."""
        replicate = cell // self.packing.parts % self.packing.replicates
        return np.asarray(
            cell + (pd.factorize(replicate, sort=True)[0] - replicate) * self.packing.parts
        )

    def survey(self, lined: _Lined) -> _Survey:
        scenario, size = self.packing.scenario(lined.cell), self.packing.scenarios
        troubled, worst = lined.failed.any(axis=1), np.full((2, size), np.nan)
        if self.design.failures.needs_worst:
            for least, sign in zip(worst, (1, -1), strict=True):
                np.fmin.at(least, scenario, np.fmin.reduce(sign * lined.values, axis=1))
        stranded = (
            scenario[:0]
            if lined.fallback is None
            else scenario[troubled & ~np.isfinite(lined.fallback)]
        )
        attempted, failed = (
            scenario_totals(x, scenario, size).astype(np.int64)
            for x in (lined.failed | ~np.isnan(lined.values), lined.failed)
        )
        first = int(lined.cell[troubled].min(initial=_NO_CELL))
        return _Survey(
            Tally(attempted, failed), worst, np.bincount(stranded, minlength=size), first
        )

    def resolve(self, lined: _Lined, extremes: Floats) -> _Lined:
        """A scenario with no finite score has no worst one: it stays NaN, and is removed."""
        cell, values, failed, fallback = lined
        if not failed.any():
            return lined
        worst = self._worst(extremes[0], -extremes[1])[self.packing.scenario(cell)]
        rescue = np.full(len(cell), np.nan) if fallback is None else fallback
        failures = FailedRows(values, failed, self.design.paired, worst, rescue)
        return lined._replace(values=np.asfortranarray(self.design.failures.resolve(failures)))

    def _worst(self, least: Floats, largest: Floats) -> Floats:
        if aim := self.design.aim:
            return np.where(aim.value - least > largest - aim.value, least, largest)
        return np.where(self.signs > 0, least, largest)

    def by_replicate(self, lined: _Lined) -> Rows:
        cell, values = lined.cell, lined.values
        if self.packing.parts > 1 or self.design.reduce != AVERAGE:
            signs = self.signs[self.packing.scenario(cell)]
            cell, unit = np.unique(cell // self.packing.parts, return_inverse=True)
            values = self.design.reduce(values, unit, signs)
        scenario, replicate = np.divmod(cell, self.packing.replicates)
        seed = replicate if self.whole_table else pd.factorize(replicate, sort=True)[0]
        rows = Rows(scenario, replicate, seed, values)
        scored = ~np.isnan(values).all(axis=1)
        return rows if scored.all() else rows.take(scored)


def count_failures(table: Scores, methods: Sequence[Label]) -> Tally:
    """Count the failures among ``methods``, whatever the policy."""
    matcher = _Matcher.of(table, methods)
    return table.chunks.then(matcher.line_up).merged(matcher.survey).tally


def match(table: Scores, methods: Sequence[Label], *, substitutes: bool = True) -> Runs:
    """Line up the scores of ``methods`` by key, never by position, and resolve failures.

    Without ``substitutes``, no error recommends a policy that invents a score.
    """
    design, wanted = table.design, [table.methods[j] for j in table.locate(methods)]
    anchors = [x for x in design.normalize.methods if x not in wanted]
    runs = _matched(table, [*wanted, *anchors], substitutes)
    runs = normalised(runs, len(wanted)) if design.normalize else runs
    runs = completed(runs) if design.absent == "not_run" else runs
    return runs if table.statistic.per_replicate else _linearised(runs)


def _matched(table: Scores, methods: Sequence[Label], substitutes: bool) -> Runs:
    matcher, size = _Matcher.of(table, methods), len(table.scenarios)
    labels = tuple(table.methods[j] for j in matcher.columns)
    lined = table.chunks.then(matcher.line_up)
    survey = lined.merged(matcher.survey)
    _require_remedy(table, labels, survey, substitutes)
    worst = survey.extremes
    resolved = lined.then(lambda piece: matcher.resolve(piece, worst))
    chunks: Chunks[Rows] = resolved.then(matcher.by_replicate).stored()
    averaged = table.parts > 1 and not table.design.reduce.picks_one
    spreads = resolved.merged(_spreads) if averaged else ()
    counts = chunks.merged(
        lambda rows: scenario_totals(~np.isnan(rows.values), rows.scenario, size)
    )
    everywhere = np.ones(size, dtype=bool)
    runs = Runs(
        table,
        labels,
        table.scenarios,
        everywhere,
        survey.tally,
        chunks,
        counts.astype(np.int64),
        tuple(spreads),
    )
    runs = runs if table.design.failures.leaves_gaps else runs.scored()
    _require_squarable(runs)
    return runs


def _spreads(lined: _Lined) -> Any:
    """An array of objects, so that chunks add up method by method."""
    return np.array([Spread.of_array(own) for own in lined.values.T], dtype=object)


def _require_squarable(runs: Runs) -> None:
    largest = runs.chunks.merged(
        lambda rows: np.fmax.reduce(np.abs(rows.values), initial=0.0), np.maximum
    )
    for j in np.flatnonzero(~limits.squarable(largest)).tolist():
        own = with_own_keys(runs, [j])
        limits.require_squarable(own.values[:, 0], f"The score of {runs.methods[j]}", own.row_name)


def with_own_keys(runs: Runs, columns: Sequence[int]) -> Runs:
    """Some of the methods, with each row under the replicate that the user's table gives it.

    Many unpaired methods share rows under other numbers, so they are matched again.
    """
    if runs.design.paired or len(runs.methods) <= 2 or runs.design.normalize:
        return runs.select(columns)
    return _rematched(runs, runs.table, [runs.methods[j] for j in columns])


def _rematched(runs: Runs, table: Scores, methods: Sequence[Label]) -> Runs:
    """Match again, on the scenarios of ``runs`` and with their weights."""
    whole = match(table, methods)
    return replace(whole.only(runs.kept[whole.kept]), scenarios=runs.scenarios)


def unnormalised(runs: Runs) -> Runs:
    """The same runs with their raw scores. If directions differ, `Scores.signs` has them."""
    if not runs.design.normalize:
        return runs
    return _rematched(runs, runs.table.redesigned(normalize=RAW, better="higher"), runs.methods)


def in_own_order(runs: Runs) -> Runs:
    """Scores whose means, and whose runs, stand in the raw scores' order in each scenario."""
    if runs.design.normalize.keeps_order:
        return runs
    raw, signs = unnormalised(runs), runs.table.signs[runs.kept]

    def gains(scores: Runs) -> Runs:
        return scores.mapped(lambda rows: signs[rows.scenario, None] * rows.values)

    return replace(gains(raw), singles=raw.singles and gains(raw.singles))


def as_distances(runs: Runs) -> Runs:
    """From scores that have an aim, values whose means are unbiased squared distances from it."""
    aim = runs.design.aim
    assert aim
    statistic = SquaredDistance(aim.value, aim.rate_variance if runs.levels == ZERO_ONE else 0.0)
    return _linearised(replace(runs, table=replace(runs.table, statistic=statistic)))


def _linearised(runs: Runs) -> Runs:
    """Replace scores by values whose scenario means are the table's statistic."""
    if (runs.counts < 2).any():
        raise NotApplicableError(
            f"{runs.design.score} needs two replicates of each method in each scenario, but "
            f"scenario {checks.listing(runs.scenarios.labels[(runs.counts < 2).any(axis=1)])} "
            "has one. Leave it out, or compare a per-replicate score such as mse."
        )
    mean, count = runs.means[runs.scenario], runs.counts[runs.scenario]
    deviations = runs.values - mean
    variance = runs.totals(deviations**2)[runs.scenario] / (count - 1)
    rows = runs.rows._replace(
        values=runs.statistic.linearised(Centred(deviations, mean, variance, count)),
        deviations=deviations if runs.statistic.second_order else None,
    )
    return replace(runs, chunks=InMemory(rows))


def failure_counts(methods: Sequence[Label], tally: Tally) -> str:
    """Write ``A failed 2 of 4 runs`` for each method that failed."""
    totals = zip(methods, tally.failed.sum(axis=0), tally.attempted.sum(axis=0), strict=True)
    counts = [f"{method} failed {k:,} of {n:,} runs" for method, k, n in totals if k]
    rest = f"; {len(counts) - 8} more methods failed too" if len(counts) > 8 else ""
    return "; ".join(counts[:8]) + rest


def _require_remedy(
    table: Scores, methods: Sequence[Label], survey: _Survey, substitutes: bool
) -> None:
    policy = table.design.failures
    if policy == STOP and survey.tally.failed.any():
        first = table.name(survey.first_failure) if table.design.paired else ""
        columns = table.locate(methods)
        present = table.chunks.merged(lambda cells: sum(len(cells.rows(j)) for j in columns))
        absent = int(survey.tally.attempted.sum()) - present
        unpaired = (
            f" For {absent:,} of them there is no row at all; if the methods ran "
            "on unrelated replicates, set paired=False, and if some were simply not run, "
            "absent='not_run'."
        )
        raise ValueError(
            f"Some scores are missing, NaN or infinite: {failure_counts(methods, survey.tally)}"
            f"{first and f' (first at {first})'}.{unpaired if absent else ''} Say what a failure "
            f"means: {policy_choices(table.design.paired, substitutes)}."
        )
    if survey.stranded.any():
        raise NotApplicableError(
            f"The fallback '{policy.other_methods[0]}' has no score itself for "
            f"{checks.counted(int(survey.stranded.sum()), 'failed run')}, in scenario "
            f"{checks.listing(table.scenarios.labels[survey.stranded > 0])}. Fall back on a "
            "method that never fails, or use failures='drop'."
        )
