r"""The studentised bootstrap of a contrast.

Each resample gives :math:`t^* = (\hat\theta^* - \hat\theta) / SE^*`, whose quantiles replace
Student's. On skewed losses this corrects the imbalance between the tails that the t and the
percentile interval both leave. Chance skew in a symmetric sample would pull one limit in too far,
so by our own rule neither limit is allowed inside the classical one.
"""

from collections import defaultdict
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.random import Generator

from bayesbench.base import checks
from bayesbench.base.arrays import Floats
from bayesbench.classical.interval import Interval, Procedure
from bayesbench.classical.means import population_t
from bayesbench.data.runs import Runs
from bayesbench.estimation.contrast import Contrast, win_credit
from bayesbench.estimation.estimand import FIXED, POPULATION, WIN_RATE, Estimand
from bayesbench.estimation.resampling import Resampler, batches
from bayesbench.estimation.scale import DIFFERENCE, Scale
from bayesbench.estimation.tables import quantiles

# Rounding turns a pivot of 0/0 or x/0 into a finite number larger than this.
_LARGEST_PIVOT = 1e6


@dataclass(frozen=True, eq=False)
class _Statistic:
    """One linked scenario mean, or the first of two less the second.

    ``powers`` holds each row's influence values and their products, whose resampled means give
    the statistic and its variance.
    """

    powers: Floats
    means: Floats
    scale: Scale

    @classmethod
    def of(cls, runs: Runs, values: Floats, means: Floats, scale: Scale) -> "_Statistic":
        centred = scale.influence(values, means[runs.scenario])
        products = (centred[:, :, None] * centred[:, None, :]).reshape(len(centred), -1)
        return cls(np.hstack([centred, products]), means, scale)

    @property
    def signs(self) -> Floats:
        return np.array([1.0, -1.0])[: self.means.shape[1]]

    def change(self, resampled: Floats) -> tuple[Floats, Floats]:
        """From resampled means of ``powers``: the change in the statistic, and a row's variance."""
        width = len(self.signs)
        first, second = resampled[..., :width], resampled[..., width:]
        if self.scale.linear:  # a difference is then a single column
            return first[..., 0], second[..., 0] - first[..., 0] ** 2
        covariance = second.reshape(*first.shape, width) - first[..., None] * first[..., None, :]
        change, slope = self.scale.moved(first, self.means[:, None])
        gradient = self.signs * slope
        return change @ self.signs, np.einsum("sbi,sbij,sbj->sb", gradient, covariance, gradient)

    def influence(self, powers: Floats) -> Floats:
        """Each row's influence on the statistic."""
        return powers[:, : len(self.signs)] @ self.signs


@dataclass(frozen=True, eq=False)
class _Source:
    """Rows that are resampled together, and the statistics of them by estimand."""

    rows: Resampler
    statistics: dict[Estimand, _Statistic]

    @classmethod
    def of(cls, runs: Runs, statistics: dict[Estimand, _Statistic]) -> "_Source":
        powers = np.hstack([statistic.powers for statistic in statistics.values()])
        return cls(Resampler.of(runs, powers), statistics)

    def resample(
        self, size: int, weights: Floats, rng: Generator
    ) -> dict[Estimand, tuple[Floats, Floats]]:
        """By estimand: each scenario's change in estimate, and the variance of their average."""
        rows, own = self.rows, slice(0, 0)
        results: dict[Estimand, tuple[Floats, Floats]] = {}
        picks = rows.seed_counts(size, rng)
        means = rows.means(size, picks, rng)
        for estimand, statistic in self.statistics.items():
            own = slice(own.stop, own.stop + statistic.powers.shape[1])
            shift, variance = statistic.change(means[..., own])
            if picks is None:
                total = (weights**2 / np.maximum(rows.sizes - 1, 1)) @ np.maximum(variance, 0)
            else:
                influence = statistic.influence(rows.values[:, own])
                part = np.bincount(rows.seed, influence * (weights / rows.sizes)[rows.scenario])
                squares = picks @ part**2 - (picks @ part) ** 2 / len(part)
                total = np.maximum(squares, 0) * len(part) / (len(part) - 1)
            results[estimand] = shift, total
        return results


def _sources(contrast: Contrast, runs: Runs) -> list[_Source]:
    scale = contrast.scale
    runs = runs.centred if scale.linear else runs
    values = runs.values
    if not contrast.design.paired:
        own = (_Statistic.of(runs, values[:, [j]], runs.means[:, [j]], scale) for j in range(2))
        return [_Source.of(runs, {FIXED: statistic}) for statistic in own]
    if scale.linear:
        gaps = _Statistic.of(runs, -np.diff(values), contrast.moments.mean[:, None], scale)
    else:
        gaps = _Statistic.of(runs, values, runs.means, scale)
    statistics = {FIXED: gaps}
    if contrast.has_pairs:
        credits, rates = win_credit(contrast.design.sign, runs.rows), contrast.wins.moments.mean
        statistics[WIN_RATE] = _Statistic.of(runs, credits, rates[:, None], DIFFERENCE)
    return [_Source.of(runs, statistics)]


def studentised(contrast: Contrast, resamples: int, rng: Generator) -> dict[Estimand, Procedure]:
    """The bootstrap interval of each estimand that has one."""
    if contrast.runs is None:
        raise ValueError("The bootstrap resamples replicates, which summaries lack. Use a Study.")
    sources, weights = _sources(contrast, contrast.runs), contrast.weights
    rows = sum(len(source.rows.values) for source in sources)
    width = max(source.rows.width + 8 * len(weights) for source in sources)
    pivots: dict[Estimand, list[Floats]] = defaultdict(list)
    # A resample with no spread, or no positive mean, has an infinite or undefined pivot.
    with np.errstate(divide="ignore", invalid="ignore"):
        for size in batches(resamples, rows, width):
            first, *other = (source.resample(size, weights, rng) for source in sources)
            for estimand, (shift, variance) in first.items():
                shift = shift - sum(x[estimand][0] for x in other)
                variance = variance + sum(x[estimand][1] for x in other)
                pivots[estimand].append(weights @ shift / np.sqrt(variance))
                if estimand == FIXED and len(weights) > 1:
                    pivots[POPULATION].append(_population_pivots(contrast, shift, rng))
    estimands = [x for x in contrast.estimands if x in pivots]
    return {x: partial(_interval, contrast, x, np.concatenate(pivots[x])) for x in estimands}


def _population_pivots(contrast: Contrast, shift: Floats, rng: Generator) -> Floats:
    """Pick scenarios too. One picked twice gets another resample's rows, unless seeds tie them."""
    means, (scenarios, size) = contrast.moments.mean, shift.shape
    offsets = 0 if contrast.seeds.evident else np.arange(scenarios)[:, None]
    picks = rng.integers(scenarios, size=(scenarios, size))
    drawn = means[picks] + shift[picks, (np.arange(size) + offsets) % size]
    return np.asarray(
        (drawn.mean(axis=0) - means.mean()) / drawn.std(axis=0, ddof=1) * np.sqrt(scenarios)
    )


def _interval(contrast: Contrast, estimand: Estimand, pivots: Floats, level: float) -> Interval:
    estimate = contrast.estimate_of(estimand)
    classical = estimate.procedure(estimand)(level)
    tail = (1 - checks.share("level", level)) / 2
    usable = pivots[np.abs(pivots) < _LARGEST_PIVOT]
    lost = 1 - len(usable) / len(pivots)
    if lost > tail / 2 or not classical.se or contrast.moments.borrowed.all():
        return replace(classical, name=f"{classical.name} (too few distinct values to resample)")
    # The SE must be the one that the pivots divide by.
    if estimand.generalises:
        se = population_t(estimate.moments.mean).se
    else:
        se = estimate.se(estimate.weights)
    least, most = estimate.outcome.bounds
    lower, upper = classical.estimate - se * quantiles(usable, [1 - tail, tail])
    lower = max(min(lower, classical.lower), least)
    upper = min(max(upper, classical.upper), most)
    return Interval(classical.estimate, se, float(lower), float(upper), level, "bootstrap t")
