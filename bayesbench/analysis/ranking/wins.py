"""How often each method comes first, or takes each rank, on replicates or on single runs."""

from dataclasses import dataclass, replace
from itertools import product

import numpy as np
import pandas as pd

from bayesbench.analysis.ranking.means import MethodMeans
from bayesbench.base.arrays import Floats
from bayesbench.base.caching import cached_property
from bayesbench.base.options import ContestUnit
from bayesbench.base.progress import progress
from bayesbench.data.chunks import InMemory
from bayesbench.data.levels import ZERO_ONE
from bayesbench.data.runs import Rows, Runs
from bayesbench.data.scenarios import Scenarios
from bayesbench.data.ties import FRACTIONAL, TIE, TiedRanks, TieRule, first_place
from bayesbench.estimation import tables
from bayesbench.estimation.contrast import Contrast
from bayesbench.estimation.estimand import FIXED, WIN_RATE
from bayesbench.estimation.estimate import Estimate
from bayesbench.estimation.scale import DIFFERENCE
from bayesbench.estimation.tables import Row
from bayesbench.models.counts import SIZE_DRAWS, Binomial, draw_average, tallies_of


def obstacle(means: MethodMeans, unit: ContestUnit) -> str | None:
    """Say why wins cannot be counted on this unit, if they cannot."""
    runs = means.runs.head_to_head
    if not runs or not runs.statistic.per_replicate:
        return (
            f"unit='{unit}' needs every method's score on the same data sets, which this study "
            "does not have. Use unit='scenario'."
        )
    if not means.replicated:
        return "With one replicate per scenario, a run is a scenario. Use unit='scenario'."
    if unit == "replicate" and not _aligned(runs):
        return (
            "unit='replicate' ranks each replicate's weighted score over all scenarios, which "
            "needs the same replicates in each, held in memory. Use unit='run' to rank each data "
            "set alone."
        )
    if unit == "replicate" and runs.ever(means.scale.outside):
        return (
            f"On the {means.scale.name} scale, unit='replicate' needs {means.scale.words.domain} "
            "scores. Use unit='run'."
        )
    return None


def _aligned(runs: Runs) -> bool:
    """Whether the scenarios have the same replicate ids, or equally many ids of their own."""
    used = runs.scenarios.weights > 0
    if np.ptp(runs.counts[used]) or not runs.near_at_hand:
        return False
    ids = runs.replicate[used[runs.scenario]].reshape(used.sum(), -1)
    return bool((ids == ids[0]).all() or len(np.unique(ids)) == ids.size)


def _whole_replicates(means: MethodMeans) -> Runs:
    """One row per replicate, holding its weighted score over all scenarios."""
    assert means.runs.head_to_head
    runs, weights = means.runs.head_to_head.less(means.origin), means.runs.scenarios.weights
    used = weights[runs.scenario] > 0
    rows = runs.values[used]
    by_scenario = rows.reshape(np.count_nonzero(weights), -1, rows.shape[1])
    values = np.tensordot(weights[weights > 0], means.scale.link(by_scenario), axes=1)
    index, replicate = np.arange(len(values)), runs.replicate[used][: len(values)]
    return replace(
        runs,
        scenarios=Scenarios.equal(pd.DataFrame(index=range(1))),
        chunks=InMemory(Rows(np.zeros_like(index), replicate, index, means.scale.inverse(values))),
        counts=np.full((1, values.shape[1]), len(values)),
        part_spreads=(),
        removed=0.0,
    )


@dataclass(frozen=True, eq=False)
class WinCounts:
    """The rows on which methods are ranked against each other, and the rule for ties."""

    means: MethodMeans
    unit: ContestUnit
    ties: TieRule
    tolerance: float
    seed: int
    draws: int

    @cached_property
    def runs(self) -> Runs:
        """One row for each contest."""
        if reason := obstacle(self.means, self.unit):
            raise ValueError(reason)
        met = self.means.runs.head_to_head
        assert met
        return _whole_replicates(self.means) if self.unit == "replicate" else met.centred

    @cached_property
    def credits(self) -> Runs:
        """Each method's credit for first place in each contest."""
        sign, ties, tolerance = self.means.sign, self.ties, self.tolerance
        credited = self.runs.mapped(
            lambda rows: np.asfortranarray(first_place(sign * rows.values, ties, tolerance))
        )
        return replace(credited, chunks=credited.chunks.stored())

    def _frequency(self, credits: Runs, level: float) -> dict[str, Row]:
        fractional = credits.ever(lambda x: x % 1 > 0)
        wins = Estimate.of_wins(credits, fractional)
        interval, weights = self.means.looks.procedure(wins, WIN_RATE)(level), wins.weights
        moments, rng = wins.moments, np.random.default_rng(self.seed)
        # Fractional credits vary less than 0/1 outcomes would, and are worth that many more trials.
        spread = weights**2 @ (moments.variance * (1 - 1 / self.runs.counts[:, 0]))
        gain = 1.0
        if fractional and spread > 0:
            gain = max(float(weights**2 @ (moments.mean * (1 - moments.mean)) / spread), 1.0)
        layer = Binomial(moments.mean * moments.count * gain, moments.count * gain)
        rates = layer.rates(layer.hyperparameters(SIZE_DRAWS, rng), rng)
        draws = layer.tally(rates, wins.variances(weights)[0]).draw(self.draws, rng)
        return {
            "classical": tables.from_interval(interval),
            "posterior": tables.from_draws(draws, level),
        }

    def wins(self, level: float) -> pd.DataFrame:
        """First-place frequencies; ties get a row of their own if they are a separate outcome."""
        columns = {name: self.credits.select([j]) for j, name in enumerate(self.means.methods)}
        if self.ties.own_outcome:
            columns[TIE] = self.credits.mapped(
                lambda rows: 1 - rows.values.sum(axis=1, keepdims=True)
            )
        rows = {
            (method, approach): row
            for method, credits in columns.items()
            for approach, row in self._frequency(credits, level).items()
        }
        if len(columns) == 2 and self.ties == FRACTIONAL:  # this is a comparison's win rate
            net = self._net(self._contrast((0, 1)))
            for method, draws in zip(columns, ((1 + net) / 2, (1 - net) / 2), strict=True):
                rows[method, "posterior"] = tables.from_draws(draws, level)
        return tables.from_rows(rows, ["method", "approach"])

    def rank_frequencies(self, level: float) -> pd.DataFrame:
        """The frequency of every rank for every method."""
        methods, rows = self.means.methods, {}
        places = TiedRanks.of(self.means.sign * self.runs.values, self.tolerance)
        never = self._frequency(
            self.runs.mapped(lambda rows: np.zeros((len(rows.values), 1))), level
        )
        cells = product(range(len(methods)), range(1, len(methods) + 1))
        for j, rank in progress("ranks", cells, len(methods) ** 2):
            credits = TiedRanks(places.first[:, [j]], places.last[:, [j]]).credit(rank, self.ties)
            for approach, row in (
                self._frequency(self.runs.with_values(credits), level) if credits.any() else never
            ).items():
                rows[methods[j], rank, approach] = row
        return tables.from_rows(rows, ["method", "rank", "approach"])

    def _contrast(self, pair: tuple[int, int]) -> Contrast:
        return Contrast.between(self.credits.select(pair), DIFFERENCE, ZERO_ONE)

    def _net(self, contrast: Contrast) -> Floats:
        """Draws of one method's frequency of wins less the other's."""
        counts, rng = contrast.outcome.counts(contrast.series), np.random.default_rng(self.seed)
        assert counts
        return draw_average(
            tallies_of(counts, contrast.variances(contrast.weights), rng), self.draws, rng
        )

    def differences(self, pairs: list[tuple[int, int]], level: float) -> pd.DataFrame:
        """Paired differences between first-place frequencies."""
        rows = {}
        for pair in progress("win differences", pairs):
            contrast = self._contrast(pair)
            draws = self._net(contrast)
            interval = self.means.looks.procedure(contrast, FIXED)(level)
            rows[contrast.a, contrast.b, "classical"] = tables.from_interval(interval)
            rows[contrast.a, contrast.b, "posterior"] = tables.from_draws(draws, level)
        return tables.from_rows(rows, ["a", "b", "approach"])
