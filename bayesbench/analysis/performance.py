"""From a simulation's raw estimates to its table of performance measures."""

import contextlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, cast

import numpy as np
import pandas as pd

from bayesbench.analysis.measures import MEASURES, Raw
from bayesbench.analysis.result import Plottable
from bayesbench.caching import cached_property
from bayesbench.classical.interval import critical
from bayesbench.classical.proportions import wilson_limits
from bayesbench.data import checks
from bayesbench.data.arrays import Floats, Label
from bayesbench.data.columns import Columns, column, names, numbers
from bayesbench.data.design import Design, FailurePolicy, Fallback
from bayesbench.data.matching import failure_counts, match
from bayesbench.data.read import read_table
from bayesbench.data.scenarios import Weights
from bayesbench.data.table import ScoreTable
from bayesbench.lazy import load

if TYPE_CHECKING:
    from bayesbench.study import Study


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


@dataclass(frozen=True, eq=False, repr=False)
class Performance(Plottable):
    """Bias, coverage and the other standard measures, by scenario and method.

    Plots: nested_loop, zip.
    """

    table: ScoreTable
    roles: Roles

    def __post_init__(self) -> None:
        if (
            not isinstance(policy := self.table.design.failures, Fallback | None)
            and policy != "drop"
        ):
            raise ValueError(
                "A failed run has no estimate, standard error or limits to call worst. "
                f"Use failures='drop' or Fallback('other_method'), not {policy!r}."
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
                    f"{rule}, but data row {np.argmax(broken) + 1} breaks that. Check the column."
                )
        return values

    @cached_property
    def _failed(self) -> Floats:
        """NaN where a run lacks something that was asked for, and 0 elsewhere."""
        may_be_infinite = {"lower", "upper", "df"}
        lacks = [
            np.isnan(x) if role in may_be_infinite else ~np.isfinite(x)
            for role, x in self._by_row.items()
        ]
        return np.where(np.any(lacks, axis=0), np.nan, 0.0)

    @cached_property
    def _rows(self) -> ScoreTable:
        # Matching row numbers instead of scores applies the failure policy to all columns alike.
        return self.table.scored(np.arange(len(self.table.frame)) + self._failed)

    @cached_property
    def raw(self) -> Raw:
        """The columns, lined up by scenario and replicate."""
        runs, roles = match(self._rows, self.table.methods), self.roles
        rows, absent = np.nan_to_num(runs.values).astype(int), 0 * runs.values
        columns = {role: values[rows] + absent for role, values in self._by_row.items()}
        reference = 0 if roles.reference is None else self.table.locate([roles.reference])[0]
        return Raw(runs, columns, roles.level, roles.alpha, roles.null, reference)

    @cached_property
    def measures(self) -> list[str]:
        """The measures that the given columns support. "size" is "power" under another aim."""
        available = []
        for name, measure in MEASURES.items():
            with contextlib.suppress(ValueError), np.errstate(all="ignore"):
                measure.values(self.raw)
                available.append(name)
        pointless = {"size", *["precision_gain"] * (len(self.table.methods) == 1)}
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

    def summary(
        self, measures: str | Sequence[str] | None = None, *, level: float = 0.95
    ) -> pd.DataFrame:
        """One row for each scenario, method and measure, with its Monte Carlo SE and interval.

        ``model_se_error`` and ``precision_gain`` are in percent. Proportions have Wilson limits.
        """
        runs, chosen, layers = self.raw.runs, names(measures) or self.measures, []
        for name in chosen:
            estimate, se = self.estimates(name)
            half = critical(level, runs.counts - 1) * se
            with np.errstate(invalid="ignore"):
                symmetric = estimate - half, estimate + half
            limits = (
                wilson_limits(estimate, runs.counts, level)
                if MEASURES[name].is_share
                else symmetric
            )
            layers.append([estimate, se, *limits])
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
                table = table.scored(definition.values(raw)[:, 0] + self._failed)
        null = self._by_row["truth"] == self.roles.null
        if measure == "size" and not null.all():
            rows = [table.cells.rows(j) for j in range(len(table.methods))]
            table = table.of_rows(table.methods, [own[null[own]] for own in rows])
            table = table.redesigned(caveat="Size is defined only where the truth is the null.")
        if measure == "power" and null.any():
            table = table.redesigned(
                caveat="Where the truth is the null, these rejections are errors."
            )
        aim, name = definition.aim(raw), measure
        if definition.statistic == "distance":
            name = f"squared distance of {measure} from {aim:g}" if aim else f"squared {measure}"
        return table.scored(
            table.cells.score,
            name,
            better=definition.better,
            statistic=definition.statistic,
            aim=aim,
            aim_variance=aim * (1 - aim),
        )

    def _matched_table(self, values: Floats) -> ScoreTable:
        """A table of the runs that the failure policy left, which remembers what failed."""
        runs = self.raw.runs
        present = ~np.isnan(runs.values.T)
        failed = failure_counts(runs.methods, runs.tally)
        sources = [rows[own].astype(int) for rows, own in zip(runs.values.T, present, strict=True)]
        table = self.table.of_rows(runs.methods, sources).scored(values.T[present])
        caveat = f"{failed}. The failure policy was applied before this measure was computed."
        return table.redesigned(caveat=caveat if failed else None)

    def study(self, measure: str) -> "Study":
        """Take a measure into the paired comparison and ranking.

        Bias, coverage, size and the error in model SE are best when on target, so they are
        compared by an unbiased estimate of their squared distance from it.
        """
        return cast("Study", load("bayesbench.study").Study._of(self.scores(measure)))


def performance(
    data: object,
    *,
    estimate: str,
    truth: str | float,
    se: str | None = None,
    lower: str | None = None,
    upper: str | None = None,
    df: str | float | None = None,
    p_value: str | None = None,
    method: str | None = "method",
    scenario: Columns = None,
    replicate: Columns = None,
    level: float = 0.95,
    alpha: float = 0.05,
    null: float = 0.0,
    reference: Label | None = None,
    weights: Weights = None,
    failures: FailurePolicy = None,
    paired: bool = True,
    shared_seeds: bool | None = None,
    notes: str | None = None,
) -> Performance:
    """Estimate bias, coverage and the other standard measures from raw estimates.

    Parameters
    ----------
    estimate, truth
        The column of estimates; the true value, as a number or a column.
    se, lower, upper, df, p_value
        Optional columns. Without limits, intervals are ``estimate`` plus and minus a normal (or,
        with ``df``, a t) multiple of ``se``. Without p-values, the test is by that interval.
    method
        ``None`` if the table holds a single method.
    replicate
        With ``None`` every row is a replicate of its own, and methods are unpaired.
    level, alpha, null
        The intervals' nominal level, the tests' nominal size, and the value that they test.
    reference
        The method that ``precision_gain`` is measured against; the first by default.
    failures
        ``"drop"`` or a `Fallback`. The other arguments are as in `Study`.

    Examples
    --------
    >>> runs = pd.DataFrame({"b": [0.8, 1.1, 1.3, 0.9, 1.4]})
    >>> result = performance(runs, estimate="b", truth=1, method=None)
    >>> result.summary("mse")[["estimate", "se"]].round(5).to_numpy().tolist()
    [[0.062, 0.02853]]
    """
    given = {
        "estimate": estimate,
        "truth": truth,
        "se": se,
        "lower": lower,
        "upper": upper,
        "df": df,
        "p_value": p_value,
    }
    columns = {role: source for role, source in given.items() if source is not None}
    roles = Roles(columns=columns, level=level, alpha=alpha, null=null, reference=reference)
    frame = read_table(data, [estimate, *names(method), *names(scenario), *names(replicate)])
    if method is None:
        frame, method = frame.assign(_method=estimate), "_method"
    if replicate is None:
        frame, replicate, paired = frame.assign(_row=range(len(frame))), "_row", False
    design = Design(
        score=estimate,
        better="lower",
        method=method,
        scenario=names(scenario),
        replicate=names(replicate),
        failures=failures,
        paired=paired,
        shared_seeds=shared_seeds,
        notes=notes,
    )
    return Performance(ScoreTable.build(frame, design, weights), roles)
