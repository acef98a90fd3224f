"""Scores made comparable between scenarios. Each way is a type, which works on one scenario."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import compress
from numbers import Real
from typing import Any, ClassVar, NamedTuple

import numpy as np

from bayesbench.base import checks
from bayesbench.base.arrays import Flags, Floats, Label, difference
from bayesbench.base.checks import NotApplicableError
from bayesbench.base.options import Better
from bayesbench.data.labels import locate
from bayesbench.data.scenarios import Scenarios
from bayesbench.data.ties import TiedRanks

# A method that leads by luck shows no error of its own, since its mean is 1 by definition. Drawing
# errors this much further out makes up for that; it was chosen on three published benchmarks.
_REACH_OF_A_RACE = 2**0.5


class Field(NamedTuple):
    """One scenario's scores by replicate and method; NaN is a run that does not exist.

    The analysed methods are the first ``size``, and any others only serve as anchors.
    """

    scores: Floats
    methods: Sequence[Label]
    size: int
    sign: int
    position: int


class Normalised(NamedTuple):
    """Each run's score. If these hide some error, ``stand_ins`` have their means and show it."""

    scores: Floats
    stand_ins: Floats | None = None
    bias: Floats | float = 0.0


@dataclass(frozen=True)
class Normalization:
    """None: the scores as they are.

    Attributes
    ----------
    name
        Its kind, as saved files spell it.
    words
        A template for what the scores then are.
    better
        The direction of the result.
    keeps_order
        Whether a scenario's means stay in their order.
    """

    name: ClassVar[str] = "none"
    words: ClassVar[str] = "{}"
    better: ClassVar[Better | None] = None
    needs_pairs: ClassVar[bool] = False
    keeps_order: ClassVar[bool] = True

    def __bool__(self) -> bool:
        return self.better is not None

    @property
    def methods(self) -> tuple[Label, ...]:
        """Those whose scores it reads, whether or not they are analysed."""
        return ()

    def only(self, keep: Flags) -> "Normalization":
        """The same for some of the study's scenarios."""
        return self

    def describe(self) -> str:
        """A sentence for a methods paragraph."""
        return ""

    def __call__(self, field: Field) -> Normalised:
        return Normalised(field.scores)


@dataclass(frozen=True)
class Ranks(Normalization):
    """Each score's rank on its run: 1 is best, and ties share."""

    name, words, better, needs_pairs = "rank", "rank of {}", "lower", True
    keeps_order = False

    def describe(self) -> str:
        return "Each score was replaced by its rank among these methods on the same data set."

    def __call__(self, field: Field) -> Normalised:
        gains = field.sign * field.scores
        if not np.isnan(gains).any():
            return Normalised(TiedRanks.of(gains, 0.0).middle)
        ranks = np.array([_ragged_ranks(gains, j) for j in range(field.size)])
        return Normalised(ranks[:, 0].T, ranks[:, 1].T)


def _ragged_ranks(gains: Floats, j: int) -> tuple[Floats, Floats]:
    """A rival that is absent counts as often as it wins where both ran, or else by the means."""
    behind = (1 + np.sign(difference(gains, gains[:, [j]]))) / 2
    shared, means = (~np.isnan(behind)).sum(axis=0), np.nanmean(gains, axis=0)
    by_means = (1 + np.sign(difference(means, means[j]))) / 2
    rate = np.where(shared > 0, np.nansum(behind, axis=0) / np.maximum(shared, 1), by_means)
    luck = np.nan_to_num(behind - rate)
    rank = np.where(np.isnan(gains[:, j]), np.nan, 0.5 + rate.sum())
    return rank + luck.sum(axis=1), rank + luck @ widening(shared, shared[j])


def widening(count: Any, rows: Any) -> Floats:
    """The factor on ``count`` deviations that keeps their mean's variance among more ``rows``."""
    return np.asarray(np.sqrt(rows * (rows - 1) / np.maximum(count * (count - 1), 1)))


@dataclass(frozen=True)
class MinMax(Normalization):
    """The worst method's mean becomes 0 and the best 1. If all are equal, each is a half."""

    name, words, better = "minmax", "min-max normalised {}", "higher"

    def describe(self) -> str:
        return (
            "In each scenario, the worst of these methods' means was scaled to 0 and the best to "
            "1, allowing for the error of both."
        )

    def __call__(self, field: Field) -> Normalised:
        def anchors(means: Floats) -> tuple[Floats, Floats]:
            return means.min(axis=-1, keepdims=True), means.max(axis=-1, keepdims=True)

        return _between(field.sign * field.scores, anchors, _REACH_OF_A_RACE)


@dataclass(frozen=True)
class Between:
    """The normalisation that puts one anchor at 0 and another at 1, in each scenario.

    Parameters
    ----------
    low, high
        The worse anchor and the better. Each is a method's name, a mapping by scenario, or one
        number. A method's mean is estimated, and the intervals allow for that.

    Examples
    --------
    >>> Between("random", {"Pong": 14.6, "Breakout": 30.5}).low
    'random'
    """

    low: Any
    high: Any


@dataclass(frozen=True)
class Anchored(Normalization):
    """`Between`, for one study: each anchor is a method, or a list of values by scenario."""

    name, words, better = "between", "normalised {}", "higher"

    low: Label | list[float]
    high: Label | list[float]

    @property
    def methods(self) -> tuple[Label, ...]:
        return tuple(x for x in (self.low, self.high) if not isinstance(x, list))

    def only(self, keep: Flags) -> "Anchored":
        low, high = (
            list(compress(x, keep)) if isinstance(x, list) else x for x in (self.low, self.high)
        )
        return Anchored(low, high)

    def describe(self) -> str:
        low, high = (
            "a given value" if isinstance(x, list) else f"the mean of {x}"
            for x in (self.low, self.high)
        )
        error = ", allowing for the anchors' error" if self.methods else ""
        return f"In each scenario, {low} was scaled to 0 and {high} to 1{error}."

    def __call__(self, field: Field) -> Normalised:
        def anchors(means: Floats) -> tuple[Floats, Floats]:
            low, high = (
                np.array([x[field.position]])
                if isinstance(x, list)
                else means[..., [field.methods.index(x)]]
                for x in (self.low, self.high)
            )
            return low, high

        low, high = anchors(np.nanmean(field.scores, axis=0))
        if not field.sign * difference(high, low).item() > 0:
            raise NotApplicableError(
                f"the anchor for 1 ({high.item():.4g}) is no better than the anchor for 0 "
                f"({low.item():.4g}). Give the worse anchor first, or leave that scenario out."
            )
        result = _between(field.scores, anchors, 1.0)
        return result if self.methods else Normalised(result.scores)


def _between(
    scores: Floats, anchors: Callable[[Floats], tuple[Floats, Floats]], reach: float
) -> Normalised:
    """Scale the scores between anchors that are a function of the methods' means.

    A replicate's deviations over the root of their count are a draw of the means' error. So the
    anchors are found again under each, and the results' spread becomes that of the stand-ins. That
    is the delta method where anchors are clear, and it also sees a close race for one. The draws
    are ``reach`` times as far out as the error itself.
    """

    def scaled(values: Floats, means: Floats) -> Floats:
        low, high = anchors(means)
        unit = difference(high, low)
        return np.where(unit == 0, 0.5 + 0 * values, (values - low) / np.where(unit, unit, 1))

    ran, means = ~np.isnan(scores), np.nanmean(scores, axis=0)
    count, errors = ran.sum(axis=0), scores - means
    for j in np.flatnonzero(count < len(scores)):
        errors[~ran[:, j], j] = np.resize(errors[ran[:, j], j], len(scores) - count[j])
    moved = means + reach * errors / np.sqrt(count)
    estimate, drawn = scaled(means, means), np.where(ran, scaled(moved, moved), np.nan)
    centre = np.nanmean(drawn, axis=0)
    stand_ins = estimate + np.sqrt(count) * difference(drawn, centre)
    return Normalised(scaled(scores, means), stand_ins, difference(centre, estimate) / reach)


RAW = Normalization()
NORMALIZATIONS = {x.name: x for x in (Ranks(), MinMax())}


def normalization(given: object, scenarios: Scenarios, methods: Sequence[Label]) -> Normalization:
    """Read the argument ``normalize=``."""
    match given:
        case None:
            return RAW
        case Between(low, high):
            return Anchored(*(_anchor(x, scenarios, methods) for x in (low, high)))
        case Normalization():
            return given
        case str() if given in NORMALIZATIONS:
            return NORMALIZATIONS[given]
    raise ValueError(f"normalize must be 'rank', 'minmax' or Between(low, high), not {given!r}.")


def _anchor(given: Any, scenarios: Scenarios, methods: Sequence[Label]) -> Label | list[float]:
    if isinstance(given, Real) and given not in methods:
        return [checks.number("An anchor", given)] * len(scenarios)
    if not isinstance(given, Mapping) and not hasattr(given, "items"):
        return methods[locate([given], methods, "method")[0]]
    values = np.full(len(scenarios), np.nan)
    for key, value in given.items():
        with suppress(ValueError):  # a published table of anchors may have more scenarios
            values[scenarios.locate([key])] = value
    if (missing := ~np.isfinite(values)).any():
        raise ValueError(
            f"An anchor has no number for scenario {checks.listing(scenarios.labels[missing])}. "
            "Add it to the mapping."
        )
    return list(values.tolist())
