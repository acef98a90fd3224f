r"""The studentised bootstrap of a contrast.

Each resample gives :math:`t^* = (\hat\theta^* - \hat\theta) / SE^*`, whose quantiles replace
Student's. On skewed losses this corrects the imbalance between the tails that the t and the
percentile interval both leave. Chance skew in a symmetric sample would pull one limit in too far,
so neither limit is allowed inside the classical one.
"""

from collections import defaultdict
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.random import Generator

from bayesbench.analysis import classical_rows
from bayesbench.analysis.contrast import Contrast, win_credit
from bayesbench.analysis.resampling import Resampler, batches
from bayesbench.analysis.tables import quantiles
from bayesbench.classical.interval import Interval, Recipe
from bayesbench.data import checks
from bayesbench.data.arrays import Floats
from bayesbench.data.runs import Runs


@dataclass(frozen=True, eq=False)
class _Statistic:
    """A scenario mean or, with ``signs``, a signed sum of log means.

    ``powers`` holds each row's centred values and their products, whose resampled means give the
    statistic and its variance.
    """

    powers: Floats
    signs: Floats | None

    @classmethod
    def of(cls, values: Floats, means: Floats, signs: Floats | None = None) -> "_Statistic":
        centred = values - means if signs is None else values / means - 1
        products = (centred[:, :, None] * centred[:, None, :]).reshape(len(centred), -1)
        return cls(np.hstack([centred, products]), signs)

    def change(self, means: Floats) -> tuple[Floats, Floats]:
        """From resampled means of ``powers``: the change in the statistic, and a row's variance."""
        if self.signs is None:
            return means[..., 0], means[..., 1] - means[..., 0] ** 2
        width = len(self.signs)
        first, second = means[..., :width], means[..., width:]
        covariance = second.reshape(*first.shape, width) - first[..., None] * first[..., None, :]
        gradient = self.signs / (1 + first)
        variance = np.einsum("sbi,sbij,sbj->sb", gradient, covariance, gradient)
        return np.log1p(first) @ self.signs, variance

    def linear(self, powers: Floats) -> Floats:
        """Each row's influence on the statistic."""
        return powers[:, 0] if self.signs is None else powers[:, : len(self.signs)] @ self.signs


@dataclass(frozen=True, eq=False)
class _Source:
    """Rows that are resampled together, and the statistics of them by target."""

    rows: Resampler
    statistics: dict[str, _Statistic]

    @classmethod
    def of(cls, runs: Runs, shared: bool, **statistics: _Statistic) -> "_Source":
        powers = np.hstack([statistic.powers for statistic in statistics.values()])
        return cls(Resampler.of(runs, powers, shared), statistics)

    def resample(
        self, size: int, weights: Floats, rng: Generator
    ) -> dict[str, tuple[Floats, Floats]]:
        """By target: each scenario's change in estimate, and the variance of their average."""
        rows, own = self.rows, slice(0, 0)
        results: dict[str, tuple[Floats, Floats]] = {}
        picks = rows.seed_counts(size, rng)
        means = rows.means(size, picks, rng)
        for target, statistic in self.statistics.items():
            own = slice(own.stop, own.stop + statistic.powers.shape[1])
            shift, variance = statistic.change(means[..., own])
            if picks is None:
                total = (weights**2 / np.maximum(rows.sizes - 1, 1)) @ np.maximum(variance, 0)
            else:
                influence = (
                    statistic.linear(rows.values[:, own]) * (weights / rows.sizes)[rows.scenario]
                )
                part = np.bincount(rows.seed, influence)
                squares = picks @ part**2 - (picks @ part) ** 2 / len(part)
                total = np.maximum(squares, 0) * len(part) / (len(part) - 1)
            results[target] = shift, total
        return results


def _sources(contrast: Contrast, runs: Runs) -> list[_Source]:
    values, means = runs.values, runs.means[runs.scenario]
    if not contrast.design.paired:
        alone = np.ones(1) if contrast.ratio else None
        return [
            _Source.of(
                runs, stream.shared, fixed=_Statistic.of(values[:, [j]], means[:, [j]], alone)
            )
            for j, stream in enumerate(contrast.streams)
        ]
    if contrast.ratio:
        statistics = {"fixed": _Statistic.of(values, means, np.array([1.0, -1.0]))}
    else:
        statistics = {
            "fixed": _Statistic.of(-np.diff(values), contrast.moments.mean[runs.scenario, None])
        }
    if contrast.credits:
        credits = win_credit(contrast.design.sign, runs.rows)
        statistics["win_rate"] = _Statistic.of(
            credits, contrast.credits.moments.mean[runs.scenario, None]
        )
    return [_Source.of(runs, contrast.shared, **statistics)]


def studentised(contrast: Contrast, resamples: int, rng: Generator) -> dict[str, Recipe]:
    """For each target, a function from level to interval."""
    if contrast.runs is None:
        raise ValueError("The bootstrap resamples replicates, which summaries lack. Use a Study.")
    sources, weights = _sources(contrast, contrast.runs), contrast.weights
    rows = sum(len(source.rows.values) for source in sources)
    width = max(source.rows.width + 8 * len(weights) for source in sources)
    pivots: dict[str, list[Floats]] = defaultdict(list)
    # A resample with no spread, or no positive mean, has an infinite or undefined pivot.
    with np.errstate(divide="ignore", invalid="ignore"):
        for size in batches(resamples, rows, width):
            first, *other = (source.resample(size, weights, rng) for source in sources)
            for target, (shift, variance) in first.items():
                shift = shift - sum(x[target][0] for x in other)
                pivots[target].append(
                    weights @ shift / np.sqrt(variance + sum(x[target][1] for x in other))
                )
                if target == "fixed" and len(weights) > 1:
                    pivots["population"].append(_population_pivots(contrast, shift, rng))
    targets = [x for x in classical_rows.supported_targets(contrast) if x in pivots]
    return {x: partial(_interval, contrast, x, np.concatenate(pivots[x])) for x in targets}


def _population_pivots(contrast: Contrast, shift: Floats, rng: Generator) -> Floats:
    """Pick scenarios too. One picked twice gets another resample's rows, unless seeds tie them."""
    means, (scenarios, size) = contrast.moments.mean, shift.shape
    offsets = np.arange(scenarios)[:, None] * (not contrast.shared)
    picks = rng.integers(scenarios, size=(scenarios, size))
    drawn = means[picks] + shift[picks, (np.arange(size) + offsets) % size]
    return np.asarray(
        (drawn.mean(axis=0) - means.mean()) / drawn.std(axis=0, ddof=1) * np.sqrt(scenarios)
    )


def _interval(contrast: Contrast, target: str, pivots: Floats, level: float) -> Interval:
    classical = classical_rows.classical_row(contrast, target, level)
    tail = (1 - checks.share("level", level)) / 2
    # Rounding turns a pivot of 0/0 or x/0 into a large finite number.
    usable = pivots[np.abs(pivots) < 1e6]
    lost = 1 - len(usable) / len(pivots)
    if lost > tail / 2 or not classical.se or contrast.moments.borrowed.all():
        return replace(classical, name=f"{classical.name} (too few distinct values to resample)")
    if target == "fixed":
        se = np.sqrt(sum(stream.target(contrast.weights).variance for stream in contrast.streams))
    elif target == "win_rate" and contrast.credits:
        se = np.sqrt(contrast.credits.target(contrast.weights).variance)
    else:
        se = contrast.moments.mean.std(ddof=1) / np.sqrt(len(contrast.scenarios))
    least, most = (
        (0, 1) if target == "win_rate" else (-1, 1) if contrast.binary else (-np.inf, np.inf)
    )
    lower, upper = classical.estimate - se * quantiles(usable, [1 - tail, tail])
    lower = max(min(lower, classical.lower), least)
    upper = min(max(upper, classical.upper), most)
    return Interval(classical.estimate, float(se), float(lower), float(upper), level, "bootstrap t")
