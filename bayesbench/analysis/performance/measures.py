"""The table of performance measures, most of them from Morris, White and Crowther (2019)."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum

import numpy as np

from bayesbench.analysis.performance import influence
from bayesbench.analysis.performance.raw import RawEstimates
from bayesbench.base import checks
from bayesbench.base.arrays import Flags, Floats
from bayesbench.base.checks import NotApplicableError
from bayesbench.base.options import Better
from bayesbench.data.statistics import MEAN, Influence, RootMean, StandardDeviation, Statistic


class Limits(Enum):
    """Which Monte Carlo interval a measure gets.

    A ``SIZE`` is skewed and never negative. A ``RATIO`` is skewed, and in percent above 1.
    """

    T = "t"
    RATIO = "ratio"
    SIZE = "size"
    RATE = "rate"


@dataclass(frozen=True)
class Measure:
    """How a measure is estimated from one value per run, and how methods are compared on it.

    Attributes
    ----------
    title
        Its name in a paper.
    statistic
        What of the values it is.
    aim
        Its ideal value, if it has one. Methods are then judged by their distance from it.
    where
        The scenarios in which it is defined, if not all.
    normal_se
        Its Monte Carlo SE for normal estimates, if that is not the usual one.
    curvature
        Its small-sample bias, as a multiple of its squared SE over its size.
    needs_other_runs
        Whether a run's value depends on the rest of the study.
    presumes
        The measure that must be on target for this one to be worth comparing.
    """

    title: str
    values: Callable[[RawEstimates], Floats]
    limits: Limits
    statistic: Statistic = MEAN
    better: Better = "lower"
    aim: Callable[[RawEstimates], float] | None = None
    where: Callable[[RawEstimates], Flags] | None = None
    normal_se: Callable[[RawEstimates], Floats] | None = None
    curvature: float = 0.0
    needs_other_runs: bool = False
    presumes: tuple[str, ...] = ()

    def __reduce__(self) -> tuple[Callable[[str], "Measure"], tuple[str]]:
        """By name, since its functions cannot be pickled."""
        return measure_named, (next(name for name, x in MEASURES.items() if x is self),)

    @property
    def is_rate(self) -> bool:
        """Whether it is a proportion, which tables show in percent."""
        return self.limits is Limits.RATE

    @property
    def unit(self) -> int:
        """The factor by which it is shown."""
        return 100 if self.is_rate else 1

    @property
    def bare_title(self) -> str:
        """Its title with no unit."""
        return self.title.removesuffix(" (%)")

    def require_own_units(self, option: str, value: float | None, most: float) -> None:
        """Tables show rates in percent, so refuse a ``value`` that can only be in points."""
        if self.is_rate and value is not None and checks.number(option, value) >= most:
            raise ValueError(
                f"{option} for {self.title.lower()} is a proportion, so {value:g} is "
                f"{100 * value:g} points. For {value:g} of them, pass {value / 100:g}."
            )

    def scenarios(self, raw: RawEstimates) -> Flags:
        """Those in which it is defined."""
        return self.where(raw) if self.where else np.ones(len(raw.runs.scenarios), dtype=bool)


def _under_null(raw: RawEstimates) -> Flags:
    if not raw.under_null.any():
        raise NotApplicableError(
            f"size needs a scenario whose truth is null={raw.null:g}. Use power, or set null=."
        )
    return raw.under_null


def _under_alternative(raw: RawEstimates) -> Flags:
    if raw.under_null.all():
        raise NotApplicableError(
            f"In every scenario the truth is null={raw.null:g}, so rejections are errors and "
            "there is no power. Use size."
        )
    return ~raw.under_null


def _normal_sd_error(raw: RawEstimates) -> Floats:
    return np.sqrt(raw.variance(raw.error) / (2 * (raw.count(raw.error) - 1)))


def _normal_ratio_error(raw: RawEstimates) -> Floats:
    squares, count = raw.need("se") ** 2, raw.count(raw.error)
    model, empirical = raw.mean(squares), raw.variance(raw.error)
    relative = raw.variance(squares) / (4 * count * model**2) + 1 / (2 * (count - 1))
    return np.asarray(100 * np.sqrt(model / empirical * relative))


def _normal_gain_error(raw: RawEstimates) -> Floats:
    variance, df, j = raw.variance(raw.error), raw.count(raw.error) - 1, [raw.reference]
    correlation, centred = np.zeros_like(variance), raw.centred(raw.error)
    if raw.runs.design.paired:
        products = centred * centred[:, j]
        correlation = (
            raw.runs.totals(products)
            / (raw.count(products) - 1)
            / np.sqrt(variance * variance[:, j])
        )
    correlation[:, j] = 1
    unshared = np.maximum(1 - correlation**2, 0)
    return np.asarray(100 * variance[:, j] / variance * np.sqrt(unshared * (2 / df + 2 / df[:, j])))


def _zero(raw: RawEstimates) -> float:
    return 0.0


def _level(raw: RawEstimates) -> float:
    return raw.level


MEASURES = {
    "bias": Measure("Bias", lambda raw: raw.error, Limits.T, aim=_zero),
    "relative_bias": Measure("Relative bias", lambda raw: raw.relative_error, Limits.T, aim=_zero),
    "median_bias": Measure(
        "Median bias", influence.median_bias, Limits.T, aim=_zero, needs_other_runs=True
    ),
    "empirical_se": Measure(
        "Empirical SE",
        lambda raw: raw.error,
        Limits.SIZE,
        StandardDeviation(),
        normal_se=_normal_sd_error,
        curvature=-0.5,
    ),
    "mse": Measure("MSE", lambda raw: raw.error**2, Limits.SIZE),
    "rmse": Measure("RMSE", lambda raw: raw.error**2, Limits.SIZE, RootMean(), curvature=-0.5),
    "mae": Measure("Mean absolute error", lambda raw: np.abs(raw.error), Limits.SIZE),
    "model_se": Measure(
        "Model SE", lambda raw: raw.need("se") ** 2, Limits.SIZE, RootMean(), curvature=-0.5
    ),
    "model_se_error": Measure(
        "Error in model SE (%)",
        influence.model_se_error,
        Limits.RATIO,
        aim=_zero,
        normal_se=_normal_ratio_error,
        curvature=1.5,
        needs_other_runs=True,
    ),
    "precision_gain": Measure(
        "Precision gain (%)",
        influence.precision_gain,
        Limits.RATIO,
        Influence(),
        "higher",
        normal_se=_normal_gain_error,
        curvature=0.5,
        needs_other_runs=True,
    ),
    "coverage": Measure(
        "Coverage", lambda raw: raw.covers(raw.need("truth")), Limits.RATE, aim=_level
    ),
    "bias_eliminated_coverage": Measure(
        "Bias-eliminated coverage",
        influence.bias_eliminated,
        Limits.RATE,
        aim=_level,
        needs_other_runs=True,
    ),
    "power": Measure(
        "Power",
        lambda raw: raw.rejected,
        Limits.RATE,
        better="higher",
        where=_under_alternative,
        presumes=("size", "coverage"),
    ),
    "size": Measure(
        "Size", lambda raw: raw.rejected, Limits.RATE, aim=lambda raw: raw.alpha, where=_under_null
    ),
    "size_adjusted_power": Measure(
        "Size-adjusted power",
        influence.size_adjusted_power,
        Limits.RATE,
        Influence(),
        "higher",
        where=_under_alternative,
        needs_other_runs=True,
    ),
    "rejection_rate": Measure(
        "Rejection rate",
        lambda raw: raw.rejected,
        Limits.RATE,
        better="higher",
        presumes=("size", "coverage"),
    ),
    "width": Measure("Width", lambda raw: raw.width, Limits.SIZE, presumes=("coverage",)),
    "interval_score": Measure("Interval score", lambda raw: raw.interval_score, Limits.SIZE),
}


def measure_named(name: str) -> Measure:
    """Look a measure up."""
    if name not in MEASURES:
        raise checks.unknown("measure", name, MEASURES)
    return MEASURES[name]
