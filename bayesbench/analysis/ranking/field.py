"""All the methods of a ranking: each one's own average, and every pair's contrast."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from bayesbench.analysis import classical_rows
from bayesbench.analysis.contrast import Contrast
from bayesbench.analysis.forms import log_mean_bias, own_streams
from bayesbench.analysis.stream import SEED_TEST_SIZE, Stream
from bayesbench.caching import cached_property
from bayesbench.classical.interval import Interval, Recipe, critical
from bayesbench.data.arrays import Floats, Label, difference
from bayesbench.data.progress import progress
from bayesbench.data.runs import Runs
from bayesbench.models import joint


@dataclass(frozen=True, eq=False)
class Field:
    """The columns of ``runs`` are sorted best first, and ``streams`` holds each one's own scores.

    Values are logs if ``ratio``.
    """

    runs: Runs
    target: str
    ratio: bool
    streams: list[Stream]

    @classmethod
    def of(cls, runs: Runs, target: str, ratio: bool) -> "Field":
        """Sort the methods. With no replicates, only the population can be ranked."""
        if len(runs.methods) < 2:
            raise ValueError("A ranking needs at least two methods.")
        if len(runs.scenarios) == 1 and (target == "population" or runs.counts.max() == 1):
            raise ValueError(
                "With one scenario, a ranking needs replicates and target='fixed'. "
                "Check scenario= and replicate=."
            )
        target = target if runs.counts.max() > 1 else "population"
        field = cls(runs, target, ratio, own_streams(runs, ratio))
        order = np.argsort(-runs.design.sign * field.means, kind="stable").tolist()
        return replace(field, runs=runs.select(order), streams=[field.streams[j] for j in order])

    @property
    def methods(self) -> tuple[Label, ...]:
        """The labels, best first."""
        return self.runs.methods

    @property
    def sign(self) -> int:
        """The factor that turns a score into a gain."""
        return self.runs.design.sign

    @cached_property
    def replicated(self) -> bool:
        """Whether Monte Carlo error can be estimated at all."""
        return bool(self.runs.counts.max() > 1)

    @property
    def binary(self) -> bool:
        """Whether the means are rates of 0/1 scores, rather than logs or other scores."""
        return self.runs.binary and not self.ratio

    @cached_property
    def weights(self) -> Floats:
        """The target weights, which are equal for the population."""
        weights = self.runs.scenarios.weights
        return weights if self.target == "fixed" else np.full(len(weights), 1 / len(weights))

    @cached_property
    def scenario_means(self) -> Floats:
        """By scenario and method."""
        return np.column_stack([stream.moments.mean for stream in self.streams])

    @cached_property
    def means(self) -> Floats:
        """Each method's estimate; those equal up to rounding are made exactly equal."""
        means = self.weights @ self.scenario_means
        return np.asarray(means[(difference(means[:, None], means) == 0).argmax(axis=1)])

    @cached_property
    def bias(self) -> Floats:
        """The small-sample bias of each estimate."""
        return (
            self.weights @ log_mean_bias(self.runs) if self.ratio else np.zeros(len(self.methods))
        )

    @cached_property
    def own(self) -> list[Recipe]:
        """Each method's classical interval."""
        return [
            average(stream, self.weights, self.target, self.binary, float(bias))
            for stream, bias in zip(self.streams, self.bias, strict=True)
        ]

    @property
    def pairs(self) -> list[tuple[int, int]]:
        """Every two positions, the better-placed first."""
        return list(combinations(range(len(self.methods)), 2))

    def contrasts(self) -> Iterator[Contrast]:
        """Each pair's contrast, as `Study.compare` builds it. They are large, so none is kept."""
        for i, j in self.pairs:
            contrast = Contrast.between(self.runs.select([i, j]), self.ratio)
            if self.replicated and not contrast.replicated:
                # Two methods that ran once can borrow a variance only from the rest of the field.
                contrast = replace(contrast, streams=(self.streams[i], self.streams[j]))
            yield contrast

    @cached_property
    def pairwise(self) -> list["Pair"]:
        """What the ranking needs of each pair."""
        contrasts = progress("contrasts", self.contrasts(), len(self.pairs))
        return [Pair.of(contrast, self.target) for contrast in contrasts]

    def shares_seeds(self, columns: list[int]) -> bool:
        """Whether to resample seeds whole: if declared, or if the tests find it beyond chance."""
        if (declared := self.runs.design.shared_seeds) is not None:
            return declared and len(self.weights) > 1
        tests = [self.streams[j % len(self.methods)].seed_p for j in columns]
        if self.runs.design.paired:
            tests += [pair.seed_p for pair in self.pairwise]
        p_values = [p for p in tests if p is not None]
        return bool(p_values) and min(p_values) * len(p_values) < SEED_TEST_SIZE

    def square(self, values: list[float] | Floats, antisymmetric: bool = False) -> Floats:
        """Arrange one value (or array) for each pair as a matrix."""
        array, size = np.asarray(values), len(self.methods)
        matrix = np.zeros((size, size, *array.shape[1:]))
        rows, columns = np.triu_indices(size, 1)
        matrix[rows, columns] = array
        matrix[columns, rows] = -array if antisymmetric else array
        return matrix

    @cached_property
    def loadings(self) -> Floats:
        """The estimates' errors are these rows times independent noise."""
        own = [recipe(0.95) for recipe in self.own]
        pairs = [self._widened(pair.spread, pair.df) for pair in self.pairwise]
        return joint.loadings(
            np.array([self._widened(spread(x), x.df) for x in own]), self.square(pairs)
        )

    def _widened(self, scale: float, df: float) -> float:
        """The scale at which the joint t is as wide, at 95%, as a t with this ``df``."""
        return (
            scale if df == self.df else scale * float(critical(0.95, df) / critical(0.95, self.df))
        )

    @cached_property
    def df(self) -> float:
        """The joint posterior's degrees of freedom: those of the typical pair."""
        return float(np.quantile([pair.df for pair in self.pairwise], 0.5, method="lower"))


@dataclass(frozen=True, eq=False)
class Pair:
    """A contrast's classical interval, its posterior scale, and whether its seeds are shared."""

    recipe: Recipe
    spread: float
    df: float
    shared: bool
    seed_p: float | None

    @classmethod
    def of(cls, contrast: Contrast, target: str) -> "Pair":
        """Reduce a contrast."""
        recipe = classical_rows.recipe(contrast, target)
        interval = recipe(0.95)
        scale = spread(interval)
        if target == "population" and contrast.replicated:
            # A few scenario means can agree by luck; their Monte Carlo error remains.
            scale = max(scale, classical_rows.fixed(contrast, contrast.equal_weights)(0.95).se)
        return cls(recipe, scale, interval.df, contrast.shared, contrast.streams[0].seed_p)


def spread(interval: Interval) -> float:
    """The scale of a symmetric error as wide as the longer arm of a score interval; else the SE."""
    if np.isfinite(interval.df):
        return interval.se
    arm = max(interval.estimate - interval.lower, interval.upper - interval.estimate)
    return arm / float(critical(interval.level))


def average(
    stream: Stream, weights: Floats, target: str, binary: bool, bias: float = 0.0
) -> Recipe:
    """The classical interval for one stream's average."""
    mean = stream.moments.mean
    level = not np.ptp(mean) or (binary and not stream.moments.df.any())
    if target == "population" and not level:
        bounds = (0.0, 1.0) if binary else classical_rows.UNBOUNDED
        return classical_rows.across_scenarios([stream], mean, target, bias, bounds)
    if binary:
        return classical_rows.rate(stream, weights)
    return classical_rows.weighted([stream], weights, float(weights @ mean), bias)
