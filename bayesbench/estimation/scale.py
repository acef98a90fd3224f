"""The scale on which scenario means are contrasted and averaged.

A scale is a link function :math:`g`. Analyses work on :math:`g(\bar x)`, and show their results
through its inverse. A new scale is a type here, and its name in `bayesbench.base.options`.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal

import numpy as np

from bayesbench.base import checks
from bayesbench.base.arrays import Flags, Floats
from bayesbench.base.checks import NotApplicableError
from bayesbench.data.design import Design
from bayesbench.data.levels import Levels
from bayesbench.data.runs import Runs
from bayesbench.estimation.outcome import least_relative_variance
from bayesbench.estimation.tables import Row


@dataclass(frozen=True)
class ScaleWords:
    """How text and plots speak of a scale. ``working`` names a contrast before its inverse."""

    symbol: str
    contrast: str
    working: str
    one_scenario: str
    average: str
    mean: str
    loss: str
    above_null: str
    below_null: str
    domain: str
    outside: str


class Scale:
    """Differences of means: the identity link.

    Attributes
    ----------
    linear
        Whether the link is the identity, so that a contrast keeps the score's units and outcome.
    axis
        Matplotlib's name for an axis on which intervals are symmetric.
    rounding
        The size that sets the rounding error of a linked mean, beyond that mean's own.
    """

    name: ClassVar[str] = "difference"
    linear: ClassVar[bool] = True
    axis: ClassVar[Literal["linear", "log"]] = "linear"
    rounding: ClassVar[float] = 0.0
    words: ClassVar[ScaleWords] = ScaleWords(
        symbol="-",
        contrast="difference",
        working="contrast",
        one_scenario="mean difference",
        average="average",
        mean="mean",
        loss="loss",
        above_null="positive values",
        below_null="negative values",
        domain="finite",
        outside="not finite",
    )

    def levels(self, runs: Runs) -> Levels | None:
        """The two values of scores that are 0/1 outcomes, and still are on this scale."""
        return runs.levels if self.linear else None

    def require_meaning(self, design: Design) -> None:
        """Refuse scores that this scale says nothing about."""
        if design.aim and not self.linear:
            raise NotApplicableError(
                f"{design.score} is judged by its distance from {design.aim.value:g}, which a "
                f"{self.words.contrast} does not show. Use scale='difference'."
            )

    def origin(self, runs: Runs) -> Floats:
        """What `linearised` takes off every score of a scenario."""
        return runs.origin if self.linear else np.zeros(len(runs.scenarios))

    def link(self, mean: Any) -> Any:
        """From a mean score to the working scale."""
        return mean

    def inverse(self, value: Any) -> Any:
        """From a mean or contrast on the working scale to what is shown."""
        return value

    def inverse_slope(self, value: Any) -> Any:
        """The derivative of `inverse`, for the delta method."""
        return 1.0

    def outside(self, scores: Floats) -> Flags:
        """Where the link is undefined."""
        return np.zeros(scores.shape, dtype=bool)

    def inside(self, scores: Floats, typical: Floats) -> Floats:
        """Move scores that have left the link's domain just back into it."""
        return scores

    def influence(self, scores: Floats, means: Floats) -> Floats:
        r"""Each score's influence on its linked mean, :math:`g'(\bar x) (x - \bar x)`."""
        return scores - means

    def moved(self, influence: Floats, means: Floats) -> tuple[Floats, Floats]:
        """For a resample's mean ``influence``: the change in the linked mean, and its slope."""
        return influence, np.ones_like(influence)

    def bias(self, runs: Runs) -> Floats:
        """The small-sample bias of each linked mean, by scenario and method."""
        return np.zeros(runs.counts.shape) if runs.bias is None else runs.bias

    def hidden_variance(self, runs: Runs, columns: Sequence[int]) -> Floats:
        """The variance per replicate that the linearised scores of these columns do not show."""
        return runs.hidden_variance(columns)

    def distance(self, size: float) -> float:
        """From a user's margin or half-width to the working scale."""
        return size

    def size(self, distance: Any) -> Any:
        """The inverse of `distance`."""
        return distance

    def effect(self, value: object) -> float:
        """From a contrast that a user assumes to the working scale."""
        return checks.number("effect", value)

    @property
    def null(self) -> float:
        """No difference, as it is shown."""
        return float(self.inverse(0.0))

    def shown(self, row: Row) -> Row:
        """Move a table's row from the working scale, its SE by the delta method."""
        centre = "mean" if "mean" in row else "estimate"
        limits = {name: self.inverse(row[name]) for name in (centre, "lower", "upper")}
        with np.errstate(over="ignore", invalid="ignore"):
            return row | limits | {"se": self.inverse_slope(row[centre]) * row["se"]}

    def linearised(self, runs: Runs) -> Runs:
        r"""Per-replicate values, :math:`g(\bar x)` plus each score's influence.

        Their scenario means are the linked means less `origin`, and their variance is the delta
        method's.
        """
        if self.linear:
            return runs.centred
        means = runs.means
        for method, outside in zip(runs.methods, self.outside(means).T, strict=True):
            if outside.any():
                raise NotApplicableError(
                    f"scale='{self.name}' needs {self.words.domain} mean scores, but {method}'s "
                    f"mean is {self.words.outside} in scenario "
                    f"{checks.listing(runs.scenarios.labels[outside])}. "
                    "Use scale='difference', or leave those scenarios out."
                )
        linked = self.link(means)
        return runs.mapped(
            lambda rows: linked[rows.scenario] + self.influence(rows.values, means[rows.scenario])
        )

    def __eq__(self, other: object) -> bool:
        return type(self) is type(other)

    def __hash__(self) -> int:
        return hash(self.name)


class Ratio(Scale):
    """Ratios of means: the log link. Averages are geometric, and margins are relative."""

    name = "ratio"
    linear = False
    axis = "log"
    rounding = 1.0  # a mean's relative error is its logarithm's absolute one
    words = ScaleWords(
        symbol="/",
        contrast="ratio",
        working="log ratio",
        one_scenario="ratio of means",
        average="geometric mean of the ratios of means",
        mean="geometric mean",
        loss="relative loss",
        above_null="values above 1",
        below_null="values below 1",
        domain="positive",
        outside="0 or less",
    )

    def link(self, mean: Any) -> Any:
        return np.log(np.maximum(mean, 1e-300))  # a resampled mean can be 0

    def inverse(self, value: Any) -> Any:
        with np.errstate(over="ignore"):
            return np.exp(value)

    def inverse_slope(self, value: Any) -> Any:
        return self.inverse(value)

    def outside(self, scores: Floats) -> Flags:
        return np.asarray(scores <= 0)

    def inside(self, scores: Floats, typical: Floats) -> Floats:
        return np.asarray(np.maximum(scores, 1e-9 * typical))

    def influence(self, scores: Floats, means: Floats) -> Floats:
        return np.asarray(scores / means - 1)

    def moved(self, influence: Floats, means: Floats) -> tuple[Floats, Floats]:
        return np.log1p(influence), 1 / (1 + influence)

    def bias(self, runs: Runs) -> Floats:
        """The log of a mean is too low by about half its squared relative standard error.

        That is negligible in one scenario, but it does not average away over many.
        """
        means = runs.means
        squares = runs.summed(lambda rows: self.influence(rows.values, means[rows.scenario]) ** 2)
        return np.asarray(-squares / (2 * runs.counts * np.maximum(runs.counts - 1, 1)))

    def hidden_variance(self, runs: Runs, columns: Sequence[int]) -> Floats:
        if not runs.levels:
            return runs.hidden_variance(columns)
        count = runs.counts[:, columns[0]].astype(float)
        first, second = (runs.means[:, columns[k]] / runs.levels.step for k in (0, -1))
        return least_relative_variance(count, first, second)

    def distance(self, size: float) -> float:
        return float(np.log1p(size))

    def size(self, distance: Any) -> Any:
        with np.errstate(over="ignore"):
            return np.expm1(distance)

    def effect(self, value: object) -> float:
        return float(np.log(checks.positive("effect", value)))


class Root(Scale):
    """Shows a mean of squared distances as a distance. Users cannot ask for it."""

    name = "root"
    words = replace(Scale.words, mean="typical distance from the target")

    def inverse(self, value: Any) -> Any:
        return np.sqrt(np.maximum(value, 0))

    def shown(self, row: Row) -> Row:
        """The root has no slope at 0, so the SE is half the span of one SE either side."""
        centre = row["mean" if "mean" in row else "estimate"]
        top = np.maximum(centre, 0) + row["se"]
        return super().shown(row) | {
            "se": (self.inverse(top) - self.inverse(top - 2 * row["se"])) / 2
        }


DIFFERENCE, ROOT = Scale(), Root()
SCALES = {scale.name: scale for scale in (DIFFERENCE, Ratio())}


def scale_named(name: object) -> Scale:
    """Read the argument ``scale=``."""
    return checks.entry("scale", name, SCALES)
