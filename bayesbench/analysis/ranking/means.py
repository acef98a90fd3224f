"""All the methods of a ranking: each one's own mean, and every pair's contrast."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from bayesbench.analysis.ranking.diverged import Diverged
from bayesbench.base.arrays import Floats, Label, difference
from bayesbench.base.caching import cached_property
from bayesbench.base.checks import NotApplicableError
from bayesbench.base.progress import progress
from bayesbench.classical.interval import Interval, Procedure, critical
from bayesbench.data.matching import as_distances
from bayesbench.data.runs import Runs
from bayesbench.estimation.contrast import Contrast
from bayesbench.estimation.estimand import POPULATION, Estimand
from bayesbench.estimation.estimate import Estimate, own_means
from bayesbench.estimation.looks import ONCE, Looks
from bayesbench.estimation.scale import ROOT, Scale
from bayesbench.models import joint

# The level at which the joint posterior is made as wide as each classical interval.
_MATCHED_LEVEL = 0.95


@dataclass(frozen=True, eq=False)
class MethodMeans:
    """The columns of ``runs`` and the ``estimates`` are sorted best first.

    Values are on the working scale. Scores with an aim are ranked by their squared distances from
    it, and ``signed`` keeps the scores themselves.
    """

    runs: Runs
    estimand: Estimand
    scale: Scale
    estimates: list[Estimate]
    signed: Runs | None = None
    looks: Looks = ONCE

    @classmethod
    def of(cls, runs: Runs, estimand: Estimand, scale: Scale) -> "MethodMeans":
        """Sort the methods. With no replicates, only the population can be ranked."""
        if len(runs.methods) < 2:
            raise ValueError("A ranking needs at least two methods.")
        scale.require_meaning(runs.design)
        signed, runs = (runs, as_distances(runs)) if runs.design.aim else (None, runs)
        replicated = runs.counts.max() > 1
        if len(runs.scenarios) == 1 and (estimand.generalises or not replicated):
            raise NotApplicableError(
                "With one scenario, a ranking needs replicates and target='fixed'. "
                "Check scenario= and replicate=."
            )
        unsorted = cls(
            runs, estimand if replicated else POPULATION, scale, own_means(runs, scale), signed
        )
        return unsorted.in_order(
            np.argsort(-unsorted.sign * unsorted.relative, kind="stable").tolist()
        )

    def in_order(self, order: Sequence[int]) -> "MethodMeans":
        """Rearrange the methods."""
        estimates = [self.estimates[j] for j in order]
        signed = self.signed and self.signed.select(order)
        return replace(self, runs=self.runs.select(order), estimates=estimates, signed=signed)

    @property
    def shown_on(self) -> Scale:
        """The scale on which the methods' own means are shown."""
        return ROOT if self.signed else self.scale

    @cached_property
    def as_scored(self) -> "MethodMeans":
        """The means of the scores themselves, whose contrasts are a comparison's."""
        if self.signed is None:
            return self
        estimates = own_means(self.signed, self.scale)
        return replace(self, runs=self.signed, estimates=estimates, signed=None)

    @property
    def methods(self) -> tuple[Label, ...]:
        """The labels, best first."""
        return self.runs.methods

    @property
    def sign(self) -> int:
        """The factor that turns a score into a gain."""
        return self.runs.design.sign

    @property
    def replicated(self) -> bool:
        """Whether Monte Carlo error can be estimated at all."""
        return self.estimates[0].replicated

    @cached_property
    def bounds(self) -> Floats:
        """Two rows: the least and the most that each method's mean can be."""
        return np.array([estimate.outcome.bounds for estimate in self.estimates]).T

    @property
    def weights(self) -> Floats:
        """The weight of each scenario."""
        return self.estimand.weights(self.runs.scenarios)

    @cached_property
    def by_scenario(self) -> Floats:
        """The means by scenario and method."""
        return np.column_stack([estimate.moments.mean for estimate in self.estimates])

    @cached_property
    def origin(self) -> Floats:
        """By scenario, what all the scores have in common. Ties are judged without it."""
        return self.scale.origin(self.runs)

    @cached_property
    def relative(self) -> Floats:
        """Each method's estimate less the origin; those equal up to rounding are made equal."""
        means = self.weights @ np.column_stack([x.series[0].moments.mean for x in self.estimates])
        return np.asarray(means[(difference(means[:, None], means) == 0).argmax(axis=1)])

    @property
    def values(self) -> Floats:
        """Each method's estimate."""
        return np.asarray(self.relative + self.weights @ self.origin)

    def gains(self, means: Floats) -> Floats:
        """Turn averages so that higher is better, and take off the origin."""
        return np.asarray(self.sign * (means - self.weights @ self.origin))

    @property
    def has_single_runs(self) -> bool:
        """Whether each mean is a plain average of runs that are at hand."""
        runs = self.runs
        plain = self.scale.linear and runs.statistic.per_replicate and not runs.levels
        return plain and runs.near_at_hand and not runs.singles

    @cached_property
    def diverged(self) -> Diverged | None:
        """The runs that are far behind all others, if there are any."""
        return Diverged.among(self.runs, self.sign) if self.has_single_runs else None

    @cached_property
    def tamed(self) -> "MethodMeans":
        """The same methods in the same order, with stand-ins for any such runs."""
        if not self.diverged:
            return self
        runs = self.diverged.tamed
        return replace(self, runs=runs, estimates=own_means(runs, self.scale))

    @cached_property
    def bias(self) -> Floats:
        """The small-sample bias of each estimate."""
        return self.weights @ np.column_stack([estimate.bias for estimate in self.estimates])

    @cached_property
    def own(self) -> list[Procedure]:
        """Each method's classical interval."""
        return [self.looks.procedure(x, self.estimand) for x in self.estimates]

    @property
    def pairs(self) -> list[tuple[int, int]]:
        """Every two positions, the better-placed first."""
        return list(combinations(range(len(self.methods)), 2))

    def contrast(self, i: int, j: int) -> Contrast:
        """A pair's contrast, as `Study.compare` builds it."""
        contrast = Contrast.of(self.runs.select([i, j]), self.scale)
        if self.replicated and not contrast.replicated:
            # Two methods that ran once can borrow a variance only from the other methods.
            return replace(contrast, series=self.estimates[i].series + self.estimates[j].series)
        return contrast

    def contrasts(self) -> Iterator[Contrast]:
        """Those of all the pairs. They are large, so none is kept."""
        return (self.contrast(i, j) for i, j in self.pairs)

    @cached_property
    def pairwise(self) -> list["Pair"]:
        """What the ranking needs of each pair."""
        contrasts = progress("contrasts", self.contrasts(), len(self.pairs))
        return [Pair.of(contrast, self.estimand, self.looks) for contrast in contrasts]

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
        own = [x.procedure(self.estimand)(_MATCHED_LEVEL) for x in self.estimates]
        own_se = self._widened([_spread(x) for x in own], [x.df for x in own])
        pair_se = self._widened([x.spread for x in self.pairwise], [x.df for x in self.pairwise])
        return joint.loadings(own_se, self.square(pair_se))

    def _widened(self, spreads: list[float], df: list[float]) -> Floats:
        """The scales at which the joint t is as wide as t's with these ``df``."""
        return spreads * (critical(_MATCHED_LEVEL, df) / critical(_MATCHED_LEVEL, self.df))

    @cached_property
    def df(self) -> float:
        """The joint posterior's degrees of freedom: those of the typical pair."""
        df = np.array([pair.df for pair in self.pairwise])
        if (
            self.diverged
            and (sound := ~self.diverged.methods[np.array(self.pairs)].any(axis=1)).any()
        ):
            df = df[sound]
        return float(np.quantile(df, 0.5, method="lower"))


@dataclass(frozen=True, eq=False)
class Pair:
    """A contrast's classical interval, and the scale and degrees of freedom of its posterior."""

    procedure: Procedure
    spread: float
    df: float

    @classmethod
    def of(cls, contrast: Contrast, estimand: Estimand, looks: Looks) -> "Pair":
        """Reduce a contrast."""
        procedure = contrast.procedure(estimand)
        interval = procedure(_MATCHED_LEVEL)
        spread = _spread(interval)
        if estimand.generalises and contrast.replicated:
            # A few scenario means can agree by chance; their Monte Carlo error remains.
            monte_carlo = contrast.average(contrast.scenarios.equal_weights)
            spread = max(spread, monte_carlo(_MATCHED_LEVEL).se)
        if looks.anytime:
            procedure = looks.procedure(contrast, estimand)
        return cls(procedure, spread, interval.df)


def _spread(interval: Interval) -> float:
    """The scale of a symmetric error as wide as the longer arm of a score interval; else the SE."""
    if np.isfinite(interval.df):
        return interval.se
    arm = max(interval.estimate - interval.lower, interval.upper - interval.estimate)
    return arm / float(critical(interval.level))
