r"""The studentised bootstrap of a contrast.

Each resample gives :math:`t^* = (\hat\theta^* - \hat\theta) / SE^*`, whose quantiles replace
Student's. On skewed losses this corrects the imbalance between the tails that the t and the
percentile interval both leave. Chance skew in a symmetric sample would pull one limit in too far,
so neither limit is allowed inside the classical one.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.random import Generator

from bayesbench.analysis import classical_rows
from bayesbench.analysis.contrast import Contrast, signs
from bayesbench.analysis.resampling import Resampler, batches
from bayesbench.analysis.stream import Stream
from bayesbench.analysis.tables import quantiles
from bayesbench.classical.interval import Interval
from bayesbench.data import checks
from bayesbench.data.arrays import Floats
from bayesbench.data.runs import Runs


@dataclass(frozen=True, eq=False)
class _Source:
    """One stream's rows, as the centred powers whose resampled means give a mean and variance.

    For a ratio, ``signs`` combines the columns, which are scaled to have mean 1.
    """

    stream: Stream
    rows: Resampler
    signs: Floats | None

    @classmethod
    def of(cls, stream: Stream, runs: Runs, values: Floats, signs: Floats | None) -> "_Source":
        plain = Resampler.of(runs, values, stream.shared)
        starts = np.cumsum(plain.sizes) - plain.sizes
        mean = (np.add.reduceat(plain.values, starts) / plain.sizes[:, None])[plain.scenario]
        centred = plain.values - mean if signs is None else plain.values / mean - 1
        products = (centred[:, :, None] * centred[:, None, :]).reshape(len(centred), -1)
        return cls(stream, replace(plain, values=np.hstack([centred, products])), signs)

    def resample(self, size: int, weights: Floats, rng: Generator) -> tuple[Floats, Floats]:
        """Each scenario's change in estimate, and the variance of their weighted average."""
        seed_counts = self.rows.seed_counts(size, rng)
        width = 1 if self.signs is None else len(self.signs)
        first, second = np.split(self.rows.means(size, seed_counts, rng), [width], axis=-1)
        if self.signs is None:
            shift, variance = first[..., 0], second[..., 0] - first[..., 0] ** 2
        else:
            covariance = (
                second.reshape(*first.shape, width) - first[..., None] * first[..., None, :]
            )
            gradient = self.signs / (1 + first)
            shift = np.log1p(first) @ self.signs
            variance = np.einsum("sbi,sbij,sbj->sb", gradient, covariance, gradient)
        if seed_counts is None:
            return shift, (weights**2 / np.maximum(self.rows.sizes - 1, 1)) @ np.maximum(
                variance, 0
            )
        linear = self.rows.values[:, :width] @ (np.ones(1) if self.signs is None else self.signs)
        part = np.bincount(self.rows.seed, linear * (weights / self.rows.sizes)[self.rows.scenario])
        squares = seed_counts @ part**2 - (seed_counts @ part) ** 2 / len(part)
        return shift, np.maximum(squares, 0) * len(part) / (len(part) - 1)


def studentised(
    contrast: Contrast, resamples: int, rng: Generator
) -> dict[str, Callable[[float], Interval]]:
    """For each target, a function from level to interval."""
    if (runs := contrast.runs) is None:
        raise ValueError("The bootstrap resamples replicates, which summaries lack. Use a Study.")
    if contrast.design.paired and contrast.ratio:
        sources = [_Source.of(contrast.streams[0], runs, runs.values, np.array([1.0, -1.0]))]
    elif contrast.design.paired:
        sources = [_Source.of(contrast.streams[0], runs, -np.diff(runs.values), None)]
    else:
        alone = np.ones(1) if contrast.ratio else None
        sources = [
            _Source.of(stream, runs, runs.values[:, [j]], alone)
            for j, stream in enumerate(contrast.streams)
        ]
    pivots = _pivots(sources, contrast.moments.mean, contrast.weights, resamples, rng)
    if contrast.credits:
        source = _Source.of(contrast.credits, runs, contrast.design.sign * signs(runs.rows), None)
        pivots["win_rate"] = _pivots([source], None, contrast.weights, resamples, rng)["fixed"]
    supported = classical_rows.supported_targets(contrast)
    return {t: partial(_interval, contrast, t, pivots[t]) for t in supported if t in pivots}


def _pivots(
    sources: list[_Source], means: Floats | None, weights: Floats, resamples: int, rng: Generator
) -> dict[str, Floats]:
    scenarios, fixed, population = len(weights), [], []
    rows = sum(len(source.rows.values) for source in sources)
    width = max(source.rows.width + 6 * scenarios for source in sources)
    # A resample with no spread, or no positive mean, has an infinite or undefined pivot.
    with np.errstate(divide="ignore", invalid="ignore"):
        for size in batches(resamples, rows, width):
            shifts, variances = zip(*(x.resample(size, weights, rng) for x in sources), strict=True)
            shift = shifts[0] - sum(shifts[1:])
            fixed.append(weights @ shift / np.sqrt(sum(variances)))
            if means is not None and scenarios > 1:
                # A scenario picked twice gets another resample's rows, unless seeds tie them.
                tied = any(source.rows.shared for source in sources)
                offsets = np.arange(scenarios)[:, None] * (not tied)
                picks = rng.integers(scenarios, size=(scenarios, size))
                drawn = means[picks] + shift[picks, (np.arange(size) + offsets) % size]
                se = drawn.std(axis=0, ddof=1) / np.sqrt(scenarios)
                population.append((drawn.mean(axis=0) - means.mean()) / se)
    found = {"fixed": fixed, "population": population}
    return {target: np.concatenate(parts) for target, parts in found.items() if parts}


def _interval(contrast: Contrast, target: str, pivots: Floats, level: float) -> Interval:
    classical = classical_rows.classical_row(contrast, target, level)
    tail = (1 - checks.share("level", level)) / 2
    # Rounding turns a pivot of 0/0 or x/0 into a large finite number.
    usable = np.abs(pivots) < 1e6
    if (~usable).mean() > tail / 2 or not classical.se or contrast.moments.borrowed.all():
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
    limits = classical.estimate - se * quantiles(pivots[usable], [1 - tail, tail])
    lower, upper = np.clip(
        [min(limits[0], classical.lower), max(limits[1], classical.upper)], least, most
    )
    return Interval(classical.estimate, float(se), float(lower), float(upper), level, "bootstrap t")
