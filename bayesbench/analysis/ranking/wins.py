"""How often each method comes first, or takes each rank, on replicates or on single runs."""

from dataclasses import dataclass, replace
from itertools import product

import numpy as np
import pandas as pd

from bayesbench.analysis import classical_rows, tables
from bayesbench.analysis.contrast import Contrast
from bayesbench.analysis.ranking.field import Field
from bayesbench.analysis.ranking.places import Places, first_place
from bayesbench.analysis.stream import Stream
from bayesbench.analysis.tables import Row
from bayesbench.caching import cached_property
from bayesbench.data.chunks import InMemory
from bayesbench.data.progress import progress
from bayesbench.data.runs import Rows, Runs
from bayesbench.data.scenarios import Scenarios
from bayesbench.models.counts import SIZE_DRAWS, Binomial
from bayesbench.models.posterior import draw_rates

TIE = "(tie)"


def obstacle(field: Field, unit: str) -> str | None:
    """Say why wins cannot be counted on this unit, if they cannot."""
    runs = field.runs
    if unit == "scenario":
        return None
    if not runs.design.paired or runs.design.statistic != "mean":
        return (
            f"unit='{unit}' needs every method's score on the same data sets, which this study "
            "does not have. Use unit='scenario'."
        )
    if not field.replicated:
        return "With one replicate per scenario, a run is a scenario. Use unit='scenario'."
    if unit == "replicate" and not _aligned(runs):
        return (
            "unit='replicate' ranks each replicate's weighted score over all scenarios, which "
            "needs the same replicates in each, held in memory. Use unit='run' to rank each data "
            "set alone."
        )
    if unit == "replicate" and field.ratio and runs.ever(lambda x: x <= 0):
        return "On the ratio scale, unit='replicate' needs positive scores. Use unit='run'."
    return None


def _aligned(runs: Runs) -> bool:
    """Whether the scenarios have the same replicate ids, or equally many ids of their own."""
    used = runs.scenarios.weights > 0
    if np.ptp(runs.counts[used]) or not runs.near_at_hand:
        return False
    ids = runs.replicate[used[runs.scenario]].reshape(used.sum(), -1)
    return bool((ids == ids[0]).all() or len(np.unique(ids)) == ids.size)


def _whole_replicates(field: Field) -> Runs:
    """One row per replicate, holding its weighted score over all scenarios."""
    runs, weights = field.runs, field.runs.scenarios.weights
    rows = runs.values[weights[runs.scenario] > 0]
    by_scenario = rows.reshape(np.count_nonzero(weights), -1, rows.shape[1])
    logs = np.log(by_scenario) if field.ratio else by_scenario
    values = np.tensordot(weights[weights > 0], logs, axes=1)
    index = np.arange(len(values))
    return replace(
        runs,
        scenarios=Scenarios.equal(pd.DataFrame(index=range(1))),
        chunks=InMemory(Rows(0 * index, index, index, np.exp(values) if field.ratio else values)),
        counts=np.full((1, values.shape[1]), len(values)),
    )


@dataclass(frozen=True, eq=False)
class Contests:
    """The rows on which methods are ranked against each other, and the rule for ties."""

    field: Field
    unit: str
    ties: str
    tolerance: float
    seed: int
    draws: int

    @cached_property
    def runs(self) -> Runs:
        """One row for each contest."""
        if reason := obstacle(self.field, self.unit):
            raise ValueError(reason)
        return _whole_replicates(self.field) if self.unit == "replicate" else self.field.runs

    @cached_property
    def credits(self) -> Runs:
        """Each method's credit for first place in each contest."""
        sign, ties, tolerance = self.field.sign, self.ties, self.tolerance
        credited = self.runs.mapped(
            lambda rows: np.asfortranarray(first_place(sign * rows.values, ties, tolerance))
        )
        return replace(credited, chunks=credited.chunks.stored())

    def _frequency(self, credits: Runs, level: float) -> dict[str, Row]:
        weights = self.runs.scenarios.weights
        fractional = credits.ever(lambda x: x % 1 > 0)
        stream = Stream.of(credits, self.runs.design.shared_seeds, outcomes=True).pooled()
        interval = classical_rows.frequency(stream, weights, fractional)(level)
        moments, rng = stream.moments, np.random.default_rng(self.seed)
        # Fractional credits vary less than 0/1 outcomes would, and are worth that many more trials.
        spread = weights**2 @ (moments.variance * (1 - 1 / self.runs.counts[:, 0]))
        worth = 1.0
        if fractional and spread > 0:
            worth = max(float(weights**2 @ (moments.mean * (1 - moments.mean)) / spread), 1.0)
        layer = Binomial(moments.mean * moments.count * worth, moments.count * worth)
        rates = layer.rates(layer.hyperparameters(SIZE_DRAWS, rng), rng)
        draws = layer.average(rates, stream.target(weights), self.draws, rng)
        return {
            "classical": tables.from_interval(interval),
            "posterior": tables.from_draws(draws, level),
        }

    def wins(self, level: float) -> pd.DataFrame:
        """First-place frequencies; ties get a row of their own if they are a separate outcome."""
        columns = {name: self.credits.select([j]) for j, name in enumerate(self.field.methods)}
        if self.ties == "separate":
            columns[TIE] = self.credits.mapped(
                lambda rows: 1 - rows.values.sum(axis=1, keepdims=True)
            )
        rows = {
            (method, approach): row
            for method, credits in columns.items()
            for approach, row in self._frequency(credits, level).items()
        }
        return tables.from_rows(rows, ["method", "approach"])

    def rank_frequencies(self, level: float) -> pd.DataFrame:
        """The frequency of every rank for every method."""
        methods, rows = self.field.methods, {}
        places = Places.of(self.field.sign * self.runs.values, self.tolerance)
        never = self._frequency(self.runs.mapped(lambda rows: 0 * rows.values[:, :1]), level)
        cells = product(range(len(methods)), range(1, len(methods) + 1))
        for j, rank in progress("ranks", cells, len(methods) ** 2):
            credits = Places(places.first[:, [j]], places.last[:, [j]]).credit(rank, self.ties)
            for approach, row in (
                self._frequency(self.runs.with_values(credits), level) if credits.any() else never
            ).items():
                rows[methods[j], rank, approach] = row
        return tables.from_rows(rows, ["method", "rank", "approach"])

    def differences(self, pairs: list[tuple[int, int]], level: float) -> pd.DataFrame:
        """Paired differences between first-place frequencies."""
        rows = {}
        for pair in progress("win differences", pairs):
            contrast = Contrast.between(self.credits.select(pair), binary=True)
            assert contrast.counts
            rng = np.random.default_rng(self.seed)
            targets = [contrast.streams[0].target(contrast.weights)]
            rates = draw_rates(contrast.counts, SIZE_DRAWS, rng)
            draws = contrast.counts.average(rates, targets, self.draws, rng)
            interval = classical_rows.classical_row(contrast, "fixed", level)
            rows[contrast.a, contrast.b, "classical"] = tables.from_interval(interval)
            rows[contrast.a, contrast.b, "posterior"] = tables.from_draws(draws, level)
        return tables.from_rows(rows, ["a", "b", "approach"])
