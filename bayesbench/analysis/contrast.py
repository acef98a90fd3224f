"""Two methods' scores, turned into the per-scenario contrast that every analysis starts from."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from bayesbench.analysis.forms import hidden_variance, linearised, log_mean_bias, own_streams
from bayesbench.analysis.stream import Stream
from bayesbench.caching import cached_property
from bayesbench.classical.interval import satterthwaite
from bayesbench.data.arrays import ROUNDING, Flags, Floats, Label, difference
from bayesbench.data.design import Design
from bayesbench.data.moments import Moments
from bayesbench.data.runs import Rows, Runs
from bayesbench.data.scenarios import Scenarios
from bayesbench.data.summaries import SummaryTable
from bayesbench.data.table import Scores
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
    table: Scores | SummaryTable
    scenarios: Scenarios
    streams: tuple[Stream, ...]
    runs: Runs | None = None
    ratio: bool = False
    binary: bool = False

    @classmethod
    def between(cls, runs: Runs, ratio: bool = False, binary: bool | None = None) -> "Contrast":
        """Contrast the two columns of ``runs``; by default, 0/1 scores are recognised."""
        binary = runs.binary and not ratio if binary is None else binary
        if runs.design.paired:
            shared, form = runs.design.shared_seeds, partial(_paired, ratio)
            stream = Stream.of(linearised(runs, ratio), shared, form, binary)
            streams = [stream.widened(hidden_variance(runs, [0, 1], ratio)).pooled()]
        else:
            streams = own_streams(runs, ratio)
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
        size += max(stream.magnitude for stream in self.streams)
        return bool(np.ptp(mean) <= ROUNDING * size)

    @property
    def constant(self) -> bool:
        """Whether the contrast is the same on every replicate, leaving nothing to estimate."""
        return not (self.binary or self.moments.variance.any()) and self.level_across_scenarios

    @property
    def has_wins(self) -> bool:
        """Whether one method can beat the other on a single data set."""
        per_data_set = self.design.paired and self.design.statistic == "mean"
        return bool(self.runs) and per_data_set and self.replicated

    @cached_property
    def credits(self) -> Stream | None:
        """``a``'s `win_credit` on each data set."""
        if not (self.has_wins and self.runs):
            return None
        credits = self.runs.mapped(partial(win_credit, self.design.sign))
        return Stream.of(credits, self.shared, outcomes=True).pooled()

    @cached_property
    def outcomes(self) -> PairedCounts:
        """How often ``a`` scored higher and lower, at the effective number of replicates.

        Fractional 0/1 scores, such as shared credits, count by the size of their difference.
        """
        assert self.runs
        gap = (lambda rows: -np.diff(rows.values)) if self.binary else _signs
        counts = self.runs.summed(lambda rows: np.maximum(gap(rows) * [1, -1], 0))
        pairs, rows = self.streams[0].moments.count, self.runs.counts[:, 0]
        higher, lower = counts.T * (pairs / rows)
        return PairedCounts(
            higher, lower, pairs, can_tie=self.binary or bool(counts.sum() < rows.sum())
        )

    @property
    def tied(self) -> bool:
        """Whether the methods tied on any data set."""
        outcomes = self.outcomes
        return bool((outcomes.higher + outcomes.lower < outcomes.pairs * (1 - 1e-12)).any())

    @cached_property
    def counts(self) -> Counts | None:
        """The outcomes of 0/1 scores."""
        if not (self.binary and self.runs):
            return None
        if self.design.paired:
            return self.outcomes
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
            return Contrast.between(self.runs.only(keep), self.ratio, self.binary)
        streams = (Stream(self.moments.take(keep)),)
        return replace(self, scenarios=self.scenarios.subset(keep), streams=streams)

    def evidence(
        self, factors: Floats | None = None, replicates: bool = False, wins: bool = True
    ) -> Evidence:
        """Reduce the contrast to what a model needs."""
        wins, rows, mean = wins and self.has_wins, None, self.moments.mean - self.bias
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
            wins=self.outcomes if wins else None,
            win_target=self.credits.target(self.weights) if wins and self.credits else None,
            factors=np.empty((len(self.scenarios), 0)) if factors is None else factors,
            replicates=rows,
        )


def _paired(ratio: bool, rows: Rows) -> tuple[Floats, Floats]:
    a, b = rows.values.T
    return difference(a, b), np.abs(a) + np.abs(b) + ratio


def _signs(rows: Rows) -> Floats:
    """A column with 1 where the first method scored higher, -1 where lower, and 0 for a tie."""
    return np.sign(difference(rows.values[:, :1], rows.values[:, 1:]))


def win_credit(sign: int, rows: Rows) -> Floats:
    """A column with 1 where the first method won, 0 where it lost, and 1/2 for a tie."""
    return (1 + sign * _signs(rows)) / 2
