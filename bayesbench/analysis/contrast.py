"""Two methods' scores, turned into the per-scenario contrast that every analysis starts from."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bayesbench.analysis.stream import Stream
from bayesbench.classical.interval import satterthwaite
from bayesbench.data import checks
from bayesbench.data.arrays import ROUNDING, Flags, Floats, Label, difference
from bayesbench.data.design import Design
from bayesbench.data.moments import Moments
from bayesbench.data.runs import Runs
from bayesbench.data.scenarios import Scenarios
from bayesbench.data.summaries import SummaryTable
from bayesbench.data.table import ScoreTable
from bayesbench.models.counts import Binomial, Counts, PairedCounts, SeparateCounts
from bayesbench.models.evidence import Evidence

# Beyond this, scenarios would be left with no error of their own to shrink by.
_MOST_CORRELATION = 0.99


@dataclass(frozen=True, eq=False)
class Contrast:
    """``a - b``, or ``log(a / b)`` if ``ratio``, in every scenario.

    ``streams`` holds the paired differences or, in an unpaired study, each method's own scores.
    """

    a: Label
    b: Label
    table: ScoreTable | SummaryTable
    scenarios: Scenarios
    streams: tuple[Stream, ...]
    runs: Runs | None = None
    ratio: bool = False
    binary: bool = False

    @classmethod
    def between(cls, runs: Runs, ratio: bool = False, binary: bool | None = None) -> "Contrast":
        """Contrast the two columns of ``runs``; by default, 0/1 scores are recognised."""
        if runs.design.paired:
            shared, (a, b) = runs.design.shared_seeds, linearised(runs, ratio).T
            stream = Stream.of(difference(a, b), runs, shared, np.abs(a) + np.abs(b) + ratio)
            streams = [stream.widened(second_order(runs, [0, 1])).pooled()]
        else:
            streams = own_streams(runs, ratio)
        binary = runs.binary and not ratio if binary is None else binary
        return cls(
            runs.methods[0],
            runs.methods[1],
            runs.table,
            runs.scenarios,
            tuple(streams),
            runs,
            ratio,
            binary,
        )

    @classmethod
    def of_summaries(cls, table: SummaryTable, a: Label, b: Label) -> "Contrast":
        """Wrap per-scenario estimates of ``a - b``."""
        return cls(a, b, table, table.scenarios, (Stream(table.moments.pooled()),))

    @property
    def design(self) -> Design:
        """What the user declared about the study."""
        return self.table.design

    @property
    def weights(self) -> Floats:
        """The target weights."""
        return self.scenarios.weights

    @cached_property
    def equal_weights(self) -> Floats:
        """The weights of the population's quantities."""
        return np.full(len(self.scenarios), 1 / len(self.scenarios))

    @cached_property
    def moments(self) -> Moments:
        """The contrast's own moments; Welch's, for unpaired methods."""
        if len(self.streams) == 1:
            return self.streams[0].moments
        a, b = (stream.moments for stream in self.streams)
        count = 2 / (1 / a.count + 1 / b.count)
        df = satterthwaite([a.error, b.error], [a.df, b.df])
        df = np.where(a.borrowed | b.borrowed, np.minimum(a.df, b.df), df)
        variance = (a.error + b.error) * count
        return Moments(difference(a.mean, b.mean), variance, count, df, a.borrowed & b.borrowed)

    @cached_property
    def bias(self) -> Floats:
        """The small-sample bias of each scenario's estimate, which only log ratios have."""
        if not (self.ratio and self.runs):
            return np.zeros(len(self.scenarios))
        return np.asarray(-np.diff(log_mean_bias(self.runs))[:, 0] * (self.moments.variance > 0))

    @property
    def replicated(self) -> bool:
        """Whether Monte Carlo error can be estimated at all."""
        return bool(self.moments.df.any())

    @property
    def shared(self) -> bool:
        """Whether the scenarios' errors are treated as correlated."""
        return any(stream.shared for stream in self.streams)

    @cached_property
    def level_across_scenarios(self) -> bool:
        """Whether all scenario means are equal, up to rounding."""
        mean = self.moments.mean
        size = np.abs(mean).max() + np.sqrt(self.moments.variance.max()) + self.ratio
        if self.runs and not self.ratio:
            size += np.nanmax(np.abs(self.runs.values))
        return bool(np.ptp(mean) <= ROUNDING * size)

    @property
    def constant(self) -> bool:
        """Whether the contrast is the same on every replicate, leaving nothing to estimate."""
        return not (self.binary or self.moments.variance.any()) and self.level_across_scenarios

    @cached_property
    def signs(self) -> Floats | None:
        """For each data set, 1 if ``a`` scored higher, -1 if lower, 0 for a tie."""
        per_data_set = self.design.paired and self.design.statistic == "mean"
        if not (self.runs and per_data_set and self.replicated):
            return None
        return np.sign(difference(*self.runs.values.T))

    @cached_property
    def credits(self) -> Stream | None:
        """``a``'s credit on each data set: 1 for a win, 1/2 for a tie."""
        if self.signs is None or self.runs is None:
            return None
        return Stream.of((1 + self.design.sign * self.signs) / 2, self.runs, self.shared).pooled()

    def sign_counts(self, signs: Floats) -> PairedCounts:
        """Count the signs by scenario, at the effective number of replicates."""
        assert self.runs
        pairs, starts = self.streams[0].moments.count, self.runs.starts
        worth = pairs / self.runs.counts[:, 0]
        higher = np.add.reduceat(np.maximum(signs, 0), starts) * worth
        lower = np.add.reduceat(np.maximum(-signs, 0), starts) * worth
        return PairedCounts(higher, lower, pairs, can_tie=self.binary or not signs.all())

    @cached_property
    def counts(self) -> Counts | None:
        """The outcomes of 0/1 scores."""
        if not (self.binary and self.runs):
            return None
        if self.design.paired:
            return self.sign_counts(self.runs.values[:, 0] - self.runs.values[:, 1])
        a, b = (stream.moments for stream in self.streams)
        return SeparateCounts(
            Binomial(a.mean * a.count, a.count), Binomial(b.mean * b.count, b.count)
        )

    @cached_property
    def covariance(self) -> float:
        """The mean covariance between two scenarios' Monte Carlo errors."""
        return sum(stream.covariance() for stream in self.streams)

    @cached_property
    def correlation(self) -> float:
        """The common correlation between scenarios that accounts for that covariance."""
        if not self.covariance:
            return 0.0
        se = np.sqrt(self.moments.error)
        if_perfect = (se.sum() ** 2 - se @ se) / (len(se) * (len(se) - 1))
        return min(self.covariance / max(float(if_perfect), self.covariance), _MOST_CORRELATION)

    @property
    def flat_scenarios(self) -> Flags:
        """Scenarios whose replicates all give the same contrast."""
        return np.asarray((self.moments.variance == 0) & (self.moments.df > 0))

    def reweighted(self, scenarios: Scenarios) -> "Contrast":
        """Give the same scenarios other weights."""
        return replace(
            self, scenarios=scenarios, runs=self.runs and replace(self.runs, scenarios=scenarios)
        )

    def only(self, keep: Flags) -> "Contrast":
        """Keep some of the scenarios."""
        if self.runs:
            runs = self.runs.where(keep[self.runs.scenario])
            return Contrast.between(runs, self.ratio, self.binary)
        streams = (Stream(self.moments.take(keep)),)
        return replace(self, scenarios=self.scenarios.subset(keep), streams=streams)

    def evidence(
        self, factors: Floats | None = None, replicates: bool = False, wins: bool = True
    ) -> Evidence:
        """Reduce the contrast to what a model needs."""
        signs, rows, mean = self.signs if wins else None, None, self.moments.mean - self.bias
        if self.constant:
            mean = np.full(len(mean), self.weights @ mean)
        if replicates and self.runs:
            rows = self.runs.scenario, difference(*self.runs.values.T)
        return Evidence(
            moments=replace(self.moments, mean=mean),
            fixed=tuple(stream.target(self.weights) for stream in self.streams),
            equal=tuple(stream.target(self.equal_weights) for stream in self.streams),
            correlation=self.correlation,
            counts=self.counts,
            wins=None if signs is None else self.sign_counts(signs),
            win_target=self.credits.target(self.weights) if wins and self.credits else None,
            factors=np.empty((len(self.scenarios), 0)) if factors is None else factors,
            replicates=rows,
        )


def linearised(runs: Runs, ratio: bool) -> Floats:
    r"""Per-replicate values whose scenario means are the quantity compared.

    For ratios these are :math:`\log \bar x + x_r / \bar x - 1`: their mean is the log of the
    mean, and their variance is the delta method's.
    """
    if not ratio:
        return runs.values
    means = runs.means
    for method, mean in zip(runs.methods, means.T, strict=True):
        if (mean <= 0).any():
            raise ValueError(
                f"scale='ratio' needs positive mean scores, but {method}'s mean is 0 or less in "
                f"scenario {checks.listing(runs.scenarios.labels[mean <= 0])}. "
                "Use scale='difference', or leave those scenarios out."
            )
    return np.asarray(np.log(means)[runs.scenario] + (runs.values / means[runs.scenario] - 1))


def log_mean_bias(runs: Runs) -> Floats:
    """The log of a mean is too low by about half its squared relative standard error.

    That is negligible in one scenario, but it does not average away over many.
    """
    squares = runs.totals((runs.values / runs.means[runs.scenario] - 1) ** 2)
    return np.asarray(-squares / (2 * runs.counts * np.maximum(runs.counts - 1, 1)))


def second_order(runs: Runs, columns: Sequence[int]) -> Floats | float:
    r"""The variance per replicate that linearising a squared distance leaves out.

    On aim the linear term vanishes, and this is all there is: :math:`2 v^2` for one method whose
    mean has variance :math:`v`, and :math:`2 (v_a^2 + v_b^2 - 2 c_{ab}^2)` for a paired difference.
    """
    if runs.deviations is None:
        return 0.0
    deviations, count = runs.deviations[:, list(columns)], runs.counts[:, columns[0]]
    # A rate with no misses has no sample variance, though it may well be on aim.
    variances = np.maximum(
        runs.totals(deviations**2) / (count - 1)[:, None], runs.design.aim_variance
    )
    squares = (variances**2).sum(axis=1)
    if len(columns) == 2:
        squares -= 2 * (runs.totals(deviations.prod(axis=1)) / (count - 1)) ** 2
    return np.asarray(
        2 * np.where(squares > ROUNDING * variances.sum(axis=1) ** 2, squares, 0) / (count - 1)
    )


def own_streams(runs: Runs, ratio: bool) -> list[Stream]:
    """Each method's own scores, or their logs' linear forms."""
    columns = enumerate(linearised(runs, ratio).T)
    shared = runs.design.shared_seeds
    return share_variances(
        [Stream.of(x, runs, shared).widened(second_order(runs, [j])) for j, x in columns]
    )


def share_variances(streams: Sequence[Stream]) -> list[Stream]:
    """Lend a method that ran once the other methods' variance there, or else its own elsewhere."""
    df = np.sum([stream.moments.df for stream in streams], axis=0)
    squares = np.sum([stream.moments.df * stream.moments.variance for stream in streams], axis=0)
    lent = [stream.moments.borrowing(squares / np.maximum(df, 1), df) for stream in streams]
    return [replace(stream, moments=m.pooled()) for stream, m in zip(streams, lent, strict=True)]
