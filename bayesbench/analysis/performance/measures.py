"""The performance measures of Morris, White and Crowther (2019), with Monte Carlo SEs."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from bayesbench.base.arrays import Flags, Floats
from bayesbench.base.checks import NotApplicableError
from bayesbench.base.options import Better
from bayesbench.classical.interval import t_limits
from bayesbench.data.runs import Runs
from bayesbench.data.statistics import (
    MEAN,
    Influence,
    RootMean,
    SquaredDistance,
    StandardDeviation,
    Statistic,
)


@dataclass(frozen=True, eq=False)
class RawEstimates:
    """A simulation's output: arrays with a row for each row of ``runs``, a column per method.

    ``columns`` has "estimate" and "truth", and any of "se", "lower", "upper", "df", "p_value".
    ``reference`` is the column that precision is measured against.
    """

    runs: Runs
    columns: Mapping[str, Floats]
    level: float
    alpha: float
    null: float
    reference: int

    @property
    def error(self) -> Floats:
        """Estimate less truth."""
        return self.columns["estimate"] - self.columns["truth"]

    @property
    def width(self) -> Floats:
        """The length of each interval."""
        lower, upper = self.limits()
        return upper - lower

    @property
    def relative_error(self) -> Floats:
        """The error as a share of the truth."""
        if (self.columns["truth"] == 0).any():
            raise NotApplicableError("relative_bias divides by the truth, which is 0. Use bias.")
        return self.error / self.columns["truth"]

    def need(self, name: str, otherwise: str = "") -> Floats:
        """Get a column that the user may not have given."""
        if name not in self.columns:
            raise NotApplicableError(
                f"This measure needs a column that was not given: pass {name}={otherwise}."
            )
        return self.columns[name]

    def limits(self, level: float | None = None) -> tuple[Floats, Floats]:
        """The limits as given, or else from the standard errors."""
        if "lower" in self.columns and (level is None or "se" not in self.columns):
            return self.columns["lower"], self.columns["upper"]
        se = self.need("se", ", or lower= and upper=")
        df = self.columns.get("df", np.inf)
        return t_limits(self.columns["estimate"], se, df, level or self.level)

    def _indicator(self, holds: Flags) -> Floats:
        """1 or 0 for each run, and NaN where there is none."""
        return np.where(np.isnan(self.error), np.nan, holds)

    def covers(self, value: Floats | float, level: float | None = None) -> Floats:
        """1 where the interval holds ``value``, its ends included."""
        lower, upper = self.limits(level)
        return self._indicator((lower <= value) & (value <= upper))

    @property
    def rejected(self) -> Floats:
        """1 where the test rejects: by the p-value if there is one, or else by an interval."""
        if "p_value" in self.columns:
            return self._indicator(self.columns["p_value"] < self.alpha)
        if np.isclose(self.alpha, 1 - self.level):
            return 1 - self.covers(self.null)
        self.need("se", " or p_value=, since the limits are not at level 1 - alpha")
        return 1 - self.covers(self.null, 1 - self.alpha)

    def mean(self, values: Floats) -> Floats:
        """By scenario and method."""
        return np.asarray(self.runs.totals(values) / self.runs.counts)

    def centred(self, values: Floats) -> Floats:
        """Less the scenario's mean."""
        return np.asarray(values - self.mean(values)[self.runs.scenario])

    def variance(self, values: Floats) -> Floats:
        """By scenario and method."""
        return np.asarray(self.runs.totals(self.centred(values) ** 2) / (self.runs.counts - 1))


Result = tuple[Floats, Floats]


def _mean(raw: RawEstimates, values: Floats) -> Result:
    return raw.mean(values), np.sqrt(raw.variance(values) / raw.runs.counts)


def _share(raw: RawEstimates, values: Floats) -> Result:
    p = raw.mean(values)
    return p, np.sqrt(p * (1 - p) / raw.runs.counts)


def _sd(raw: RawEstimates, values: Floats) -> Result:
    sd = np.sqrt(raw.variance(values))
    return sd, sd / np.sqrt(2 * (raw.runs.counts - 1))


def _root_mean(raw: RawEstimates, values: Floats) -> Result:
    mean, se = _mean(raw, values)
    return np.sqrt(mean), se / (2 * np.sqrt(mean))


def _model_se_error(raw: RawEstimates, _: Floats) -> Result:
    model, model_error = _root_mean(raw, raw.need("se") ** 2)
    empirical, empirical_error = _sd(raw, raw.error)
    ratio = model / empirical
    return 100 * (ratio - 1), 100 * ratio * np.hypot(
        model_error / model, empirical_error / empirical
    )


def _precision_gain(raw: RawEstimates, _: Floats) -> Result:
    variance, df, j = raw.variance(raw.error), raw.runs.counts - 1, [raw.reference]
    ratio, correlation = variance[:, j] / variance, np.zeros_like(variance)
    if raw.runs.design.paired:
        centred = raw.centred(raw.error)
        correlation = (
            raw.runs.totals(centred * centred[:, j]) / df / np.sqrt(variance * variance[:, j])
        )
    correlation[:, j] = 1
    unshared = np.maximum(1 - correlation**2, 0)
    return 100 * (ratio - 1), 100 * ratio * np.sqrt(unshared * (2 / df + 2 / df[:, j]))


def _relative_squares(raw: RawEstimates, squares: Floats) -> Floats:
    """Each run's influence on the log of the mean of ``squares``."""
    return np.asarray(squares / raw.mean(squares)[raw.runs.scenario] - 1)


def _model_se_error_values(raw: RawEstimates) -> Floats:
    error = _model_se_error(raw, raw.error)[0][raw.runs.scenario]
    influence = _relative_squares(raw, raw.need("se") ** 2) - _relative_squares(
        raw, raw.centred(raw.error) ** 2
    )
    return np.asarray(error + (100 + error) * influence / 2)


def _precision_gain_values(raw: RawEstimates) -> Floats:
    gain = _precision_gain(raw, raw.error)[0][raw.runs.scenario]
    own = _relative_squares(raw, raw.centred(raw.error) ** 2)
    reference = own[:, [raw.reference]] if raw.runs.design.paired else 0
    return np.asarray(gain + (100 + gain) * (reference - own))


def _bias_eliminated(raw: RawEstimates) -> Floats:
    return raw.covers(raw.columns["truth"] + raw.mean(raw.error)[raw.runs.scenario])


@dataclass(frozen=True)
class Measure:
    """How a measure is estimated from one value per run, and how methods are compared on it.

    Attributes
    ----------
    statistic
        What of the values is compared, unless there is an ``aim``.
    aim
        Its ideal value, if it has one. Methods are then compared by their distance from it.
    needs_other_runs
        Whether a run's value depends on the rest of its scenario.
    """

    values: Callable[[RawEstimates], Floats]
    estimate: Callable[[RawEstimates, Floats], Result]
    statistic: Statistic = MEAN
    better: Better = "lower"
    aim: Callable[[RawEstimates], float] | None = None
    needs_other_runs: bool = False

    @property
    def is_share(self) -> bool:
        """Whether it is a proportion."""
        return self.estimate is _share

    def compared_by(self, raw: RawEstimates) -> Statistic:
        """The statistic that a comparison or ranking takes."""
        if self.aim is None:
            return self.statistic
        aim = self.aim(raw)
        return SquaredDistance(aim, aim * (1 - aim) if self.is_share else 0.0)


def _zero(raw: RawEstimates) -> float:
    return 0.0


def _nominal_level(raw: RawEstimates) -> float:
    return raw.level


MEASURES = {
    "bias": Measure(lambda raw: raw.error, _mean, aim=_zero),
    "relative_bias": Measure(lambda raw: raw.relative_error, _mean, aim=_zero),
    "empirical_se": Measure(lambda raw: raw.error, _sd, StandardDeviation()),
    "mse": Measure(lambda raw: raw.error**2, _mean),
    "rmse": Measure(lambda raw: raw.error**2, _root_mean, RootMean()),
    "model_se": Measure(lambda raw: raw.need("se") ** 2, _root_mean, RootMean()),
    "model_se_error": Measure(
        _model_se_error_values, _model_se_error, aim=_zero, needs_other_runs=True
    ),
    "precision_gain": Measure(
        _precision_gain_values, _precision_gain, Influence(), "higher", needs_other_runs=True
    ),
    "coverage": Measure(lambda raw: raw.covers(raw.columns["truth"]), _share, aim=_nominal_level),
    "bias_eliminated_coverage": Measure(
        _bias_eliminated, _share, aim=_nominal_level, needs_other_runs=True
    ),
    "power": Measure(lambda raw: raw.rejected, _share, better="higher"),
    "size": Measure(lambda raw: raw.rejected, _share, aim=lambda raw: raw.alpha),
    "width": Measure(lambda raw: raw.width, _mean),
}
