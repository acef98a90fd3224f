"""Two methods' scores, turned into the per-scenario contrast that every comparison starts from."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from bayesbench.base.arrays import Flags, Floats, Label, difference
from bayesbench.base.caching import cached_property
from bayesbench.classical.simultaneous import each_level
from bayesbench.data.design import Design
from bayesbench.data.levels import ZERO_ONE, Levels
from bayesbench.data.runs import Rows, Runs
from bayesbench.data.scenarios import Scenarios
from bayesbench.data.statistics import MEAN, Statistic
from bayesbench.data.summaries import SummaryTable
from bayesbench.data.table import Scores
from bayesbench.estimation.estimand import ESTIMANDS, Estimand
from bayesbench.estimation.estimate import Estimate, own_series
from bayesbench.estimation.improvement import Placements
from bayesbench.estimation.outcome import (
    Continuous,
    Outcome,
    PairedProportions,
    RateLessAim,
    UnpairedProportions,
)
from bayesbench.estimation.scale import DIFFERENCE, Scale
from bayesbench.estimation.series import ReplicateSeries
from bayesbench.models.counts import PairedCounts
from bayesbench.models.data import ModelData

# Beyond this, scenarios would be left with no error of their own to shrink by.
_MOST_CORRELATION = 0.99


@dataclass(frozen=True, eq=False)
class Contrast(Estimate):
    """The estimate of ``a`` less ``b``, on the working scale.

    ``series`` holds the paired differences or, in an unpaired study, each method's own scores.
    ``runs`` is absent if only summaries were given. A result that was saved with no draws of a win
    rate never ``counts_wins``.
    """

    a: Label
    b: Label
    table: Scores | SummaryTable
    runs: Runs | None
    counts_wins: bool = True

    @classmethod
    def of(cls, runs: Runs, scale: Scale = DIFFERENCE) -> "Contrast":
        """Contrast the two columns of ``runs``, recognising 0/1 outcomes."""
        return cls.between(runs, scale, scale.levels(runs))

    @classmethod
    def between(cls, runs: Runs, scale: Scale, levels: Levels | None) -> "Contrast":
        """The same, as outcomes with these ``levels`` or else as continuous scores."""
        design = runs.design
        outcome: Outcome
        if design.paired:
            form = partial(_paired, scale.rounding)
            gaps = ReplicateSeries.of(scale.linearised(runs), form, levels.step if levels else 0.0)
            outcome = Continuous.of(design, "paired t")
            if levels and design.aim and design.aim.assessed:
                outcome = RateLessAim(design.aim.value)
            elif levels:
                sides = _sides(runs, lambda rows: -np.diff(rows.values) / levels.step)
                gaps = gaps.as_trials(sides.sum(axis=0) * levels.step**2, levels)
                higher, lower = sides * gaps.moments.count
                pairs = PairedCounts(higher, lower, gaps.moments.count, True, levels)
                outcome = PairedProportions(pairs, levels)
            series = [gaps.widened(scale.hidden_variance(runs, [0, 1])).pooled()]
        else:
            series = own_series(runs, scale, [levels] * 2)
            outcome = UnpairedProportions(levels) if levels else Continuous.of(design, "Welch t")
        varies = np.any([x.moments.variance > 0 for x in series], axis=0)
        bias = np.where(varies, -np.diff(scale.bias(runs))[:, 0], 0)
        a, b = runs.methods
        return cls(tuple(series), runs.scenarios, outcome, scale, bias, a, b, runs.table, runs)

    @classmethod
    def of_summaries(cls, table: SummaryTable, a: Label, b: Label) -> "Contrast":
        """Wrap per-scenario estimates of ``a - b``."""
        series, unbiased = (ReplicateSeries(table.moments.pooled()),), np.zeros(len(table.moments))
        outcome = Continuous.of(table.design, "paired t")
        return cls(series, table.scenarios, outcome, DIFFERENCE, unbiased, a, b, table, None)

    @property
    def design(self) -> Design:
        """What the user declared about the study."""
        return self.table.design

    @property
    def statistic(self) -> Statistic:
        """What is compared in each scenario."""
        return self.runs.statistic if self.runs else MEAN

    @property
    def has_wins(self) -> bool:
        """Whether one method can beat the other on a single run."""
        if not (self.runs and self.counts_wins and self.replicated):
            return False
        meet = self.runs.head_to_head if self.design.paired else self.runs.near_at_hand
        return bool(meet) and self.statistic.per_replicate and not self.design.aim

    @property
    def has_pairs(self) -> bool:
        """Whether each row is the two methods' own scores on one data set."""
        return self.has_wins and self.design.paired and not (self.runs and self.runs.singles)

    @property
    def estimands(self) -> list[Estimand]:
        """The questions that the design can answer."""
        return [
            estimand
            for estimand in ESTIMANDS.values()
            if (self.replicated or not estimand.needs_replicates)
            and (len(self.scenarios) > 1 or not estimand.generalises)
            and (self.has_wins or not estimand.of_wins)
        ]

    def estimate_of(self, estimand: Estimand) -> Estimate:
        """What an estimand averages: the contrast, or its wins."""
        return self.wins if estimand.of_wins else self

    @cached_property
    def wins(self) -> Estimate:
        """How often ``a`` wins: on the same data set or, if unpaired, against any run of ``b``."""
        assert self.runs
        if not (met := self.runs.head_to_head):
            return self._placements.estimate()
        credits = met.centred.mapped(partial(win_credit, self.design.sign))
        wins = Estimate.of_wins(credits, credits.ever(lambda x: x == 0.5))
        return replace(wins, series=(replace(wins.series[0], seeds=self.seeds),))

    @cached_property
    def _placements(self) -> Placements:
        assert self.runs
        return Placements.of(self.runs.as_run)

    @cached_property
    def win_counts(self) -> PairedCounts:
        """How often ``a`` scored higher, and lower, at the effective number of replicates."""
        assert self.runs
        pairs, net = self.wins.moments.count, self.design.sign * (2 * self.wins.moments.mean - 1)
        if met := self.runs.head_to_head:
            sides = _sides(met.centred, _signs)
        else:
            sides = np.maximum(1 - self._placements.tied + np.array([net, -net]), 0) / 2
        can_tie = self.outcome.binary or bool((sides.sum(axis=0) < 1 - 1e-12).any())
        return PairedCounts(sides[0] * pairs, sides[1] * pairs, pairs, can_tie, ZERO_ONE)

    @cached_property
    def correlation(self) -> float:
        """The common correlation between scenarios that accounts for their errors' covariance."""
        if not self.covariance:
            return 0.0
        se = np.sqrt(self.moments.error)
        if_perfect = (se.sum() ** 2 - se @ se) / (len(se) * (len(se) - 1))
        return min(self.covariance / max(float(if_perfect), self.covariance), _MOST_CORRELATION)

    @property
    def own_errors(self) -> Floats:
        """The sampling variances for inverse-variance weights: not shared, and none zero."""
        return self.model_data(wins=False).independent_part.error

    def clear_scenarios(self, level: float, among: int = 1) -> tuple[Flags, Flags]:
        """Where ``a`` is higher, and lower, by limits that hold at once in so many contrasts."""
        limits, _ = self.by_scenario(each_level("max_t", level, among * len(self.scenarios)))
        # Replicates that all agree give limits of no width, which are no evidence.
        told = self.outcome.binary | ~self.flat_scenarios | self.flat_scenarios.all()
        return told & (limits["lower"] > 0), told & (limits["upper"] < 0)

    def reweighted(self, scenarios: Scenarios) -> "Contrast":
        """Give the same scenarios other weights."""
        return replace(
            self, scenarios=scenarios, runs=self.runs and replace(self.runs, scenarios=scenarios)
        )

    def only(self, keep: Flags) -> "Contrast":
        """Keep some of the scenarios."""
        if self.runs:
            return Contrast.between(self.runs.only(keep), self.scale, self.outcome.levels)
        series, scenarios = (ReplicateSeries(self.moments.take(keep)),), self.scenarios.subset(keep)
        return replace(self, series=series, scenarios=scenarios, bias=self.bias[keep])

    def model_data(
        self, factors: Floats | None = None, replicates: bool = False, wins: bool = True
    ) -> ModelData:
        """Reduce the contrast to what a model needs."""
        wins, rows, mean = wins and self.has_wins, None, self.moments.mean - self.bias
        if self.constant:
            mean = np.full(len(mean), self.weights @ mean)
        if replicates and self.runs:
            rows = self.runs.scenario, difference(*self.runs.centred.values.T)
        return ModelData(
            moments=replace(self.moments, mean=mean),
            fixed=self.variances(self.weights),
            equal=self.variances(self.scenarios.equal_weights),
            least_variance=self.outcome.least_variance(self.moments.count),
            correlation=self.correlation,
            counts=self.outcome.counts(self.series),
            wins=self.win_counts if wins else None,
            win_variance=self.wins.variances(self.weights)[0] if wins else None,
            factors=np.empty((len(self.scenarios), 0)) if factors is None else factors,
            replicates=rows,
        )


def _paired(rounding: float, rows: Rows) -> tuple[Floats, Floats]:
    a, b = rows.values.T
    return difference(a, b), np.abs(a) + np.abs(b) + rounding


def _sides(runs: Runs, gap: Callable[[Rows], Floats]) -> Floats:
    """Two rows: by scenario, the means of a column's positive part and of its negative part."""
    return np.asarray(
        runs.summed(lambda rows: np.maximum(gap(rows) * [1, -1], 0)).T / runs.counts.T
    )


def _signs(rows: Rows) -> Floats:
    """A column with 1 where the first method scored higher, -1 where lower, and 0 for a tie."""
    return np.sign(difference(rows.values[:, :1], rows.values[:, 1:]))


def win_credit(sign: int, rows: Rows) -> Floats:
    """A column with 1 where the first method won, 0 where it lost, and 1/2 for a tie."""
    return (1 + sign * _signs(rows)) / 2
