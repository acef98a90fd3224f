"""One estimand's raw output, checked and lined up."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from bayesbench.analysis.performance.cells import Cells
from bayesbench.analysis.performance.measures import MEASURES, measure_named
from bayesbench.analysis.performance.raw import RawEstimates
from bayesbench.base import checks, limits
from bayesbench.base.arrays import Flags, Floats, Label
from bayesbench.base.caching import cached_property
from bayesbench.base.checks import NotApplicableError
from bayesbench.base.options import McseName
from bayesbench.data.columns import column, numbers, row_name
from bayesbench.data.matching import match
from bayesbench.data.table import ScoreTable


@dataclass(frozen=True, kw_only=True)
class Roles:
    """Which column plays which part, and the constants of the intervals and tests."""

    columns: Mapping[str, str | float]
    level: float
    alpha: float
    null: float
    reference: Label | None
    mcse: McseName = "robust"

    def __post_init__(self) -> None:
        checks.share("level", self.level)
        checks.share("alpha", self.alpha)
        checks.number("null", self.null)
        checks.one_of("mcse", self.mcse, McseName)
        if ("lower" in self.columns) != ("upper" in self.columns):
            raise ValueError("Give both lower= and upper=, or neither.")
        if "estimate" in self.columns and "truth" not in self.columns:
            raise ValueError("Estimates need truth=: a number, a column, or a mapping by estimand.")


@dataclass(frozen=True, eq=False)
class Simulation:
    """The table of one ``estimand``, which is None if the study names none."""

    table: ScoreTable
    roles: Roles
    estimand: Label | None = None
    _cells: dict[str, Cells] = field(default_factory=dict, init=False, repr=False)

    def __post_init__(self) -> None:
        policy = self.table.design.failures
        if policy.invents_scores:
            raise ValueError(
                "A failed run has no estimate, standard error or limits to call worst. Use "
                f"failures='by_method', 'drop' or Fallback('other_method'), not {policy.label}."
            )
        too_few = self.raw.runs.counts < 2
        if too_few.all() if policy.leaves_gaps else too_few.any():
            raise ValueError(
                "Performance measures need at least two replicates of each method in each "
                "scenario. Check replicate= and scenario=, or use failures='by_method'."
            )

    @cached_property
    def _given(self) -> dict[str, Floats]:
        frame, values = self.table.frame, {}
        for role, source in self.roles.columns.items():
            is_column = isinstance(source, str)
            given = (
                numbers(column(frame, str(source))) if is_column else checks.number(role, source)
            )
            values[role] = np.broadcast_to(given, len(frame))
        return values

    @cached_property
    def failed(self) -> Flags:
        """Where a run lacks a value that its method gives elsewhere, or has none at all."""
        outputs = {role: x for role, x in self._given.items() if role != "truth"}
        present = [
            np.isfinite(x) if role == "estimate" else ~np.isnan(x) for role, x in outputs.items()
        ]
        has, failed = np.column_stack(present), np.zeros(len(self.table.frame), dtype=bool)
        results = np.isin(list(outputs), ["estimate", "lower", "p_value"])
        for j in range(len(self.table.methods)):
            rows = self.table.cells.rows(j)
            lacks = (has[rows].any(axis=0) & ~has[rows]).any(axis=1)
            failed[rows] = lacks | ~has[rows][:, results].any(axis=1)
        return failed

    @cached_property
    def by_row(self) -> dict[str, Floats]:
        """Each role's value in each row of the table; NaN in those of failed runs."""
        frame, nothing = self.table.frame, np.full(len(self.table.frame), np.nan)
        values = {role: np.where(self.failed, np.nan, x) for role, x in self._given.items()}
        se, df, lower, upper, p = (
            values.get(x, nothing) for x in ("se", "df", "lower", "upper", "p_value")
        )
        invalid = {
            "truth must be a finite number": ~np.isfinite(values.get("truth", 0)) & ~self.failed,
            "se must not be negative": se < 0,
            "df must be above 0": df <= 0,
            "lower must not exceed upper": lower > upper,
            "p_value must lie between 0 and 1": np.abs(p - 0.5) > 0.5,
        }
        for rule, broken in invalid.items():
            if broken.any():
                where = row_name(frame, int(broken.argmax()))
                raise ValueError(f"{rule}, but {where} breaks that. Check the column.")
        for role in values.keys() & {"estimate", "se"}:
            finite = np.where(np.isinf(values[role]), np.nan, values[role])
            limits.require_squarable(finite, role, partial(row_name, frame))
        return values

    @cached_property
    def attempts(self) -> ScoreTable:
        """The table, scored by row number and with NaN for each failed run."""
        return self.table.scored(np.where(self.failed, np.nan, np.arange(len(self.failed))))

    @cached_property
    def raw(self) -> RawEstimates:
        """The columns, lined up by scenario and replicate."""
        # Matching row numbers instead of scores applies the failure policy to all columns alike.
        values, roles = self.by_row, self.roles
        runs = match(self.attempts, self.table.methods, substitutes=False)
        rows, absent = np.nan_to_num(runs.values).astype(int), np.isnan(runs.values)
        columns = {role: np.where(absent, np.nan, x[rows]) for role, x in values.items()}
        reference = 0 if roles.reference is None else self.table.locate([roles.reference])[0]
        return RawEstimates(runs, columns, roles.level, roles.alpha, roles.null, reference)

    def cells(self, name: str) -> Cells:
        """One measure, by scenario and method."""
        if name not in self._cells:
            self._cells[name] = Cells.of(measure_named(name), self.raw, self.roles.mcse == "robust")
        return self._cells[name]

    def supports(self, name: str) -> bool:
        """Whether the given columns and scenarios define a measure."""
        try:
            self.cells(name)
        except NotApplicableError:
            return False
        return True

    @cached_property
    def measures(self) -> list[str]:
        """Those that are supported, and say something that the others do not."""
        redundant = {"rejection_rate"} if "truth" in self.roles.columns else set()
        if len(self.table.methods) == 1:
            redundant.add("precision_gain")
        return [name for name in MEASURES if name not in redundant and self.supports(name)]
