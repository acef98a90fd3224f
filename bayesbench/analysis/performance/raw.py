"""A simulation's output, lined up by scenario and replicate, and what each run gives."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
import pandas as pd

from bayesbench.base.arrays import Flags, Floats, Ints
from bayesbench.base.caching import cached_property
from bayesbench.base.checks import NotApplicableError
from bayesbench.classical.interval import t_limits
from bayesbench.data.runs import Runs
from bayesbench.data.statistics import Centred

_Array = TypeVar("_Array", Floats, Ints, Flags)

# rsimsum's limits for a wild estimate, in SDs, and for a wild standard error, in typical ones. Here
# both come from medians, which the wild values cannot move.
_WILD_ESTIMATE, _WILD_SE, _MAD_TO_SD = 10, 100, 1.4826


@dataclass(frozen=True, eq=False)
class RawEstimates:
    """Arrays with a row for each row of ``runs``, and a column per method.

    ``columns`` has any of "estimate", "truth", "se", "lower", "upper", "df" and "p_value". NaN
    marks a run that is absent, or a method that gives no such value. ``reference`` is the column
    that precision is measured against.
    """

    runs: Runs
    columns: Mapping[str, Floats]
    level: float
    alpha: float
    null: float
    reference: int

    def need(self, name: str, otherwise: str = "") -> Floats:
        """Get a column that the user may not have given."""
        if name not in self.columns:
            raise NotApplicableError(
                f"This measure needs a column that was not given: pass {name}={otherwise}."
            )
        return self.columns[name]

    @property
    def error(self) -> Floats:
        """Estimate less truth."""
        return self.need("estimate") - self.need("truth")

    @property
    def relative_error(self) -> Floats:
        """The error as a share of the truth."""
        if (self.need("truth") == 0).any():
            raise NotApplicableError("relative_bias divides by the truth, which is 0. Use bias.")
        return self.error / self.columns["truth"]

    @cached_property
    def limits(self) -> tuple[Floats, Floats]:
        """The limits as given or, for a method that gives none, from its standard errors."""
        if "lower" not in self.columns:
            return self._from_se(self.level)
        given = self.columns["lower"], self.columns["upper"]
        if not {"se", "estimate"} <= self.columns.keys():
            return given
        lower, upper = np.where(np.isnan(given), self._from_se(self.level), given)
        return lower, upper

    def _from_se(self, level: float) -> tuple[Floats, Floats]:
        se = self.need("se", ", or lower= and upper=")
        return t_limits(self.need("estimate"), se, self._df, level)

    @property
    def _df(self) -> Floats:
        df = self.columns.get("df", np.array(np.inf))
        return np.where(np.isnan(df), np.inf, df)

    @property
    def width(self) -> Floats:
        """The length of each interval."""
        return self.limits[1] - self.limits[0]

    def covers(self, value: Floats | float, limits: tuple[Floats, Floats] | None = None) -> Floats:
        """1 where the interval holds ``value``, its ends included."""
        lower, upper = limits or self.limits
        return np.where(np.isnan(upper - lower), np.nan, (lower <= value) & (value <= upper))

    @property
    def interval_score(self) -> Floats:
        """The width, plus a penalty for each miss (Gneiting and Raftery 2007)."""
        (lower, upper), truth = self.limits, self.need("truth")
        miss = np.maximum(lower - truth, 0) + np.maximum(truth - upper, 0)
        return np.asarray(upper - lower + 2 / (1 - self.level) * miss)

    @property
    def rejected(self) -> Floats:
        """1 where the test rejects: by the p-value if there is one, or else by an interval."""
        tests = []
        if "p_value" in self.columns:
            p_value = self.columns["p_value"]
            tests.append(np.where(np.isnan(p_value), np.nan, p_value < self.alpha))
        if "lower" in self.columns and np.isclose(self.alpha, 1 - self.level):
            tests.append(1 - self.covers(self.null))
        elif not tests or {"se", "estimate"} <= self.columns.keys():
            self.need("se", ", p_value=, or limits at level 1 - alpha")
            tests.append(1 - self.covers(self.null, self._from_se(1 - self.alpha)))
        return np.where(np.isnan(tests[0]), tests[-1], tests[0])

    @property
    def evidence(self) -> Floats:
        """Against the null, on any scale on which more is stronger."""
        if "p_value" in self.columns:
            return -self.columns["p_value"]
        return np.abs(self.need("estimate") - self.null) / self.need("se", " or p_value=")

    @cached_property
    def under_null(self) -> Flags:
        """The scenarios whose truth is the null."""
        return np.asarray(self.runs.totals(np.abs(self.need("truth") - self.null)).sum(axis=1) == 0)

    def count(self, values: Floats) -> Floats:
        """By scenario and method: the runs that have a value."""
        return self.runs.totals(~np.isnan(values))

    def mean(self, values: Floats) -> Floats:
        """By scenario and method."""
        return np.asarray(self.runs.totals(values) / self.count(values))

    @cached_property
    def wildness(self) -> tuple[Floats, Floats]:
        """How many times its limit each run's estimate lies out, and its standard error."""

        def medians(values: Floats) -> Floats:
            return np.asarray(pd.DataFrame(values).groupby(self.runs.scenario).transform("median"))

        se = self.columns.get("se", np.full(self.error.shape, np.nan))
        distance = np.abs(self.error - medians(self.error))
        with np.errstate(all="ignore"):
            z = distance / (_MAD_TO_SD * medians(distance) * _WILD_ESTIMATE)
            ratio = se / (_WILD_SE * medians(se))
        enough = self.by_row(self.runs.counts) >= 10  # a handful cannot say what is typical
        z, ratio = (np.where(enough, np.nan_to_num(x, posinf=0), 0.0) for x in (z, ratio))
        return z, ratio

    def by_row(self, cells: _Array) -> _Array:
        """Repeat each scenario's values for its rows."""
        return cells[self.runs.scenario]

    def centred(self, values: Floats) -> Floats:
        """Less the scenario's mean."""
        return values - self.by_row(self.mean(values))

    def variance(self, values: Floats) -> Floats:
        """By scenario and method."""
        count = self.count(values)
        return np.where(
            count > 1, self.runs.totals(self.centred(values) ** 2) / (count - 1), np.nan
        )

    def moments(self, values: Floats) -> Centred:
        """What a statistic of ``values`` is linearised from."""
        cells = self.mean(values), self.variance(values), self.count(values)
        mean, variance, count = map(self.by_row, cells)
        return Centred(values - mean, mean, variance, count)

    def rows_of(self, values: Floats, scenario: int, method: int) -> Ints:
        """The rows in which a method has a value in a scenario."""
        start, end = self.runs.scenario.searchsorted([scenario, scenario + 1])
        return np.asarray(start + np.flatnonzero(~np.isnan(values[start:end, method])))
