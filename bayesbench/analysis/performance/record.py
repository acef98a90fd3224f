"""The record under a table of performance measures."""

import contextlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from bayesbench.analysis.performance.measures import MEASURES, RawEstimates
from bayesbench.base import checks, limits
from bayesbench.base.arrays import Flags, Floats, Label
from bayesbench.base.caching import cached_property
from bayesbench.base.checks import NotApplicableError
from bayesbench.data.columns import column, numbers, row_name
from bayesbench.data.matching import failure_counts, match
from bayesbench.data.moments import Moments
from bayesbench.data.table import ScoreTable
from bayesbench.estimation.outcome import Continuous, Proportion
from bayesbench.estimation.record import Record, question, recorded


@dataclass(frozen=True, kw_only=True)
class Roles:
    """Which column plays which part, and the constants of the intervals and tests."""

    columns: Mapping[str, str | float]
    level: float
    alpha: float
    null: float
    reference: Label | None

    def __post_init__(self) -> None:
        checks.share("level", self.level)
        checks.share("alpha", self.alpha)
        checks.number("null", self.null)
        if ("lower" in self.columns) != ("upper" in self.columns):
            raise ValueError("Give both lower= and upper=, or neither.")


@dataclass(frozen=True, eq=False)
class PerformanceRecord(Record):
    """A simulation's raw output, and the part that each of its columns plays."""

    table: ScoreTable
    roles: Roles

    def __post_init__(self) -> None:
        if (policy := self.table.design.failures).invents_scores:
            raise ValueError(
                "A failed run has no estimate, standard error or limits to call worst. "
                f"Use failures='drop' or Fallback('other_method'), not {policy.label}."
            )
        if (self.raw.runs.counts < 2).any():
            raise ValueError(
                "Performance measures need at least two replicates of each method in each "
                "scenario. Check replicate= and scenario=."
            )

    @cached_property
    def _by_row(self) -> dict[str, Floats]:
        frame, values = self.table.frame, {}
        for role, source in self.roles.columns.items():
            given = (
                numbers(column(frame, source))
                if isinstance(source, str)
                else checks.number(role, source)
            )
            values[role] = np.broadcast_to(given, len(frame))
        invalid = {
            "truth must be a finite number": ~np.isfinite(values["truth"]),
            "se must not be negative": values.get("se", 0) < np.zeros(len(frame)),
            "df must be above 0": values.get("df", 1) <= np.zeros(len(frame)),
            "lower must not exceed upper": values.get("lower", 0)
            > values.get("upper", np.zeros(len(frame))),
            "p_value must lie between 0 and 1": np.abs(
                values.get("p_value", np.zeros(len(frame))) - 0.5
            )
            > 0.5,
        }
        for rule, broken in invalid.items():
            if np.any(broken):
                raise ValueError(
                    f"{rule}, but {row_name(frame, int(np.argmax(broken)))} breaks that. Check "
                    "the column."
                )
        for role in values.keys() & {"estimate", "se"}:
            finite = np.where(np.isfinite(values[role]), values[role], np.nan)
            limits.require_squarable(finite, role, partial(row_name, frame))
        return values

    @cached_property
    def _failed(self) -> Flags:
        """Where a run lacks something that was asked for."""
        may_be_infinite = {"lower", "upper", "df"}
        lacks = [
            np.isnan(x) if role in may_be_infinite else ~np.isfinite(x)
            for role, x in self._by_row.items()
        ]
        return np.asarray(np.any(lacks, axis=0))

    def _scored(self, values: Floats) -> ScoreTable:
        return self.table.scored(np.where(self._failed, np.nan, values))

    @cached_property
    def raw(self) -> RawEstimates:
        """The columns, lined up by scenario and replicate."""
        # Matching row numbers instead of scores applies the failure policy to all columns alike.
        row_numbers = self._scored(np.arange(len(self.table.frame), dtype=float))
        runs, roles = match(row_numbers, self.table.methods, substitutes=False), self.roles
        rows, absent = np.nan_to_num(runs.values).astype(int), np.isnan(runs.values)
        columns = {role: np.where(absent, np.nan, x[rows]) for role, x in self._by_row.items()}
        reference = 0 if roles.reference is None else self.table.locate([roles.reference])[0]
        return RawEstimates(runs, columns, roles.level, roles.alpha, roles.null, reference)

    @recorded("measures")
    def measures(self) -> list[str]:
        """The measures that the given columns support. "size" is "power" under another aim."""
        return self._supported

    @cached_property
    def _supported(self) -> list[str]:
        available = []
        for name, measure in MEASURES.items():
            with contextlib.suppress(NotApplicableError), np.errstate(all="ignore"):
                measure.values(self.raw)
                available.append(name)
        pointless = {"size"} if len(self.table.methods) > 1 else {"size", "precision_gain"}
        return [name for name in available if name not in pointless]

    def estimates(self, measure: str) -> tuple[Floats, Floats]:
        """One measure and its Monte Carlo SE, as arrays by scenario and method."""
        if measure not in MEASURES:
            raise checks.unknown("measure", measure, MEASURES)
        # A method with no spread has no finite precision or SE error.
        with np.errstate(all="ignore"):
            estimate, se = MEASURES[measure].estimate(self.raw, MEASURES[measure].values(self.raw))
        if measure != "size":
            return estimate, se
        null = self.raw.mean(np.abs(self.raw.columns["truth"] - self.roles.null)) == 0
        if not null.any():
            raise ValueError(
                f"size needs a scenario whose truth is null={self.roles.null:g}. Use power, "
                "or set null=."
            )
        return np.where(null, estimate, np.nan), np.where(null, se, np.nan)

    def summary(self, measures: Sequence[str] | None, level: float) -> pd.DataFrame:
        """The table of `Performance.summary`. Part of a saved table has that table's figures."""
        saved = question("summary", level=level) in self.figures.saved
        if not (measures and saved and set(measures) <= set(known := self.measures())):
            return self._summary(measures, level)
        whole = self._summary(None, level)
        rows = np.arange(len(whole)).reshape(-1, len(known))[:, list(map(known.index, measures))]
        return whole.iloc[rows.ravel()].reset_index(drop=True)

    @recorded("summary")
    def _summary(self, measures: Sequence[str] | None, level: float) -> pd.DataFrame:
        runs, chosen, layers = self.raw.runs, measures or self.measures(), []
        for name in chosen:
            estimate, se = self.estimates(name)
            outcome = Proportion() if MEASURES[name].is_share else Continuous("t", "t")
            count = runs.counts.astype(float)
            moments = Moments(estimate, se**2 * count, count, count - 1, np.zeros(se.shape, bool))
            with np.errstate(invalid="ignore"):
                lower, upper, _ = outcome.by_scenario((), moments, level)
            layers.append([estimate, se, lower, upper])
        scenarios, methods = runs.counts.shape
        keys = runs.scenarios.factors.iloc[np.arange(scenarios).repeat(methods * len(chosen))]
        values = np.transpose(layers, (2, 3, 0, 1)).reshape(-1, 4)
        table = pd.DataFrame(values, columns=["estimate", "se", "lower", "upper"])
        table.insert(0, "method", [m for m in runs.methods for _ in chosen] * scenarios)
        table.insert(1, "measure", list(chosen) * (scenarios * methods))
        table["replicates"] = runs.counts.repeat(len(chosen))
        keys = keys.rename(columns=lambda name: f"scenario_{name}" if name in table else name)
        return pd.concat([keys.reset_index(drop=True), table], axis=1)

    def scores(self, measure: str) -> ScoreTable:
        """One value per run, and the design under which methods are compared on ``measure``."""
        self.estimates(measure)
        definition, raw, table = MEASURES[measure], self.raw, self.table
        if definition.needs_other_runs:
            with np.errstate(all="ignore"):
                table = self._matched_table(definition.values(raw))
        else:
            # A run's value stands alone, so each analysis can apply the failure policy afresh.
            raw = replace(raw, columns={role: x[:, None] for role, x in self._by_row.items()})
            with np.errstate(invalid="ignore"):
                table = self._scored(definition.values(raw)[:, 0])
        null = self._by_row["truth"] == self.roles.null
        if measure == "size" and not null.all():
            rows = [table.cells.rows(j) for j in range(len(table.methods))]
            table = table.of_rows(table.methods, [own[null[own]] for own in rows])
            table = replace(table, caveat="Size is defined only where the truth is the null.")
        if measure == "power" and null.any():
            table = replace(
                table, caveat="Where the truth is the null, these rejections are errors."
            )
        name = measure
        if definition.aim:
            aim = definition.aim(raw)
            name = f"squared distance of {measure} from {aim:g}" if aim else f"squared {measure}"
        table = table.scored(table.cells.score, name, better=definition.better)
        return replace(table, statistic=definition.compared_by(raw))

    def _matched_table(self, values: Floats) -> ScoreTable:
        """A table of the runs that the failure policy left, which remembers what failed."""
        runs = self.raw.runs
        present = ~np.isnan(runs.values.T)
        failed = failure_counts(runs.methods, runs.tally)
        sources = [rows[own].astype(int) for rows, own in zip(runs.values.T, present, strict=True)]
        table = self.table.of_rows(runs.methods, sources).scored(values.T[present])
        caveat = f"{failed}. The failure policy was applied before this measure was computed."
        return replace(table, caveat=caveat if failed else None)
