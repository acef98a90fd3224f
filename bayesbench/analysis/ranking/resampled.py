"""The whole-row bootstrap of a ranking: means, ranks, the winner, and robust aggregates."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.random import Generator
from scipy import sparse

from bayesbench.analysis import tables
from bayesbench.analysis.ranking.field import Field
from bayesbench.analysis.ranking.places import Places, first_place
from bayesbench.analysis.resampling import Resampler, batches, multiplicities
from bayesbench.analysis.tables import Row
from bayesbench.classical.means import effective_count
from bayesbench.data import checks
from bayesbench.data.arrays import Floats
from bayesbench.lazy import load

AGGREGATES = ("iqm", "median", "mean")
# Takes one method's scores, and gives a function from rows of weights on them to the statistic.
Measure = Callable[[Floats], Floats]
Statistic = Callable[[Floats, Resampler], Measure]


@dataclass(frozen=True, eq=False)
class Bootstrap:
    """Rows are resampled within scenarios and, for the population, the scenarios too."""

    field: Field
    resamples: int
    rng: Generator

    def _groups(self, values: Floats, together: bool) -> Iterator[tuple[list[int], Resampler]]:
        """Group the columns that are resampled with the same picks.

        Where only one method's interval is wanted at a time, unpaired methods with the same
        rows can reuse picks as well.
        """
        runs = self.field.runs
        size = len(self.field.methods)
        groups = dict[object, list[int]]()
        for column, absent in enumerate(np.isnan(values.T)):
            apart = together and not runs.design.paired
            groups.setdefault(column % size if apart else absent.tobytes(), []).append(column)
        for columns in groups.values():
            yield columns, Resampler.of(runs, values[:, columns], self.field.shares_seeds(columns))

    def _stretch(self, rows: Resampler) -> Floats:
        """By scenario, the factor that gives resampled means their full variance."""
        sizes = rows.sizes
        worth = effective_count(sizes, self.field.runs.design.test_share)
        return np.asarray(np.sqrt(sizes / np.maximum(sizes - 1, 1) * sizes / worth))

    def _scenario_weights(self, size: int) -> Floats:
        weights = self.field.weights
        if self.field.target == "fixed":
            return np.broadcast_to(weights, (size, len(weights)))
        return multiplicities(size, len(weights), self.rng) / len(weights)

    def means(self, values: Floats, logs: int = 0) -> Floats:
        """Resample the weighted mean of each column; of the first ``logs``, the mean log mean."""
        runs, parts = self.field.runs, []
        groups = list(self._groups(values, together=True))
        observed = runs.totals(values) / runs.totals(1.0 * ~np.isnan(values))
        width = max(rows.width for _, rows in groups) + observed.size
        for size in batches(self.resamples, len(values), width):
            weights = self._scenario_weights(size)
            part = np.empty((size, values.shape[1]))
            for columns, rows in groups:
                centre = observed[:, None, columns]
                drawn = rows.means(size, rows.seed_counts(size, self.rng), self.rng)
                if logged := sum(column < logs for column in columns):
                    for x in (drawn, centre):
                        x[..., :logged] = np.log(np.maximum(x[..., :logged], 1e-300))
                drawn = centre + (drawn - centre) * self._stretch(rows)[:, None, None]
                part[:, columns] = np.einsum("bs,sbk->bk", weights, drawn)
            parts.append(part)
        return np.concatenate(parts)

    def ranking(self, ties: str, tolerance: float, level: float) -> pd.DataFrame:
        """The table of `Ranking.bootstrap`."""
        field = self.field
        means = self.means(field.runs.values, len(field.methods) * field.ratio)
        row = tables.from_draws(means, level) | {"estimate": field.means}
        row, means = (tables.exponentiated(row), np.exp(means)) if field.ratio else (row, means)
        ranks = Places.of(field.sign * means, tolerance).middle
        tails = [(1 - level) / 2, (1 + level) / 2]
        lower, upper = np.quantile(ranks, tails, axis=0, method="inverted_cdf")
        first = first_place(field.sign * means, ties, tolerance).mean(axis=0)
        row |= {
            "share_first": first,
            "mean_rank": ranks.mean(axis=0),
            "rank_lower": lower,
            "rank_upper": upper,
        }
        return tables.side_by_side({"method": field.methods}, {"bootstrap": row}).rename(
            columns={"estimate": "mean"}
        )

    def _intervals(self, statistic: Statistic, level: float) -> list[Row]:
        """Percentile intervals of a vector statistic for each method."""
        field, results = self.field, dict[int, Row]()
        if field.runs.design.statistic != "mean":
            raise ValueError("Aggregates of single runs need a per-replicate score, such as mse.")
        for columns, rows in self._groups(field.runs.values, together=False):
            prepared = [statistic(x, rows) for x in np.ascontiguousarray(rows.values.T)]
            drawn = []
            for size in batches(self.resamples, len(rows.values), 4 * len(rows.values)):
                weights = rows.row_weights(self._scenario_weights(size), self.rng)
                drawn.append([measure(weights) for measure in prepared])
            as_run = (field.weights / rows.sizes)[None, rows.scenario]
            stretch = (
                np.sqrt(field.weights @ self._stretch(rows) ** 2) if field.target == "fixed" else 1
            )
            for column, measure, draws in zip(
                columns, prepared, np.concatenate(drawn, axis=1), strict=True
            ):
                estimate = measure(as_run)[0]
                row = tables.from_draws(estimate + (draws - estimate) * stretch, level)
                if field.target == "fixed" and rows.sizes.max() == 1:  # one run cannot be resampled
                    row = dict.fromkeys(row, estimate * np.nan)
                results[column] = row | {"estimate": estimate}
        return [results[column] for column in range(len(field.methods))]

    def _table(self, name: str, labels: Sequence[object], rows: list[Row]) -> pd.DataFrame:
        methods = self.field.methods
        keys = [[method for method in methods for _ in labels], list(labels) * len(methods)]
        columns = {column: np.concatenate([row[column] for row in rows]) for column in rows[0]}
        return pd.DataFrame(columns, index=tables.ordered_index(keys, ["method", name]))

    def aggregates(self, names: Sequence[str], level: float) -> pd.DataFrame:
        """The table of `Ranking.aggregates`."""
        for name in names:
            checks.one_of("An aggregate", name, AGGREGATES)
        trimmer = load("bayesbench.models.trimming").trimmer

        def statistic(scores: Floats, rows: Resampler) -> Measure:
            each: dict[str, Measure] = {
                "iqm": trimmer(scores, 0.25, 0.75),
                "median": lambda weights: _median_scenario(weights, scores, rows),
                "mean": lambda weights: weights @ scores,
            }
            return lambda weights: np.column_stack([each[name](weights) for name in names])

        return self._table("aggregate", names, self._intervals(statistic, level))

    def profile(self, thresholds: Floats, level: float) -> pd.DataFrame:
        """The table of `Ranking.profile`."""
        sign = self.field.sign

        ordered, position = np.unique(sign * thresholds, return_inverse=True)

        def statistic(scores: Floats, rows: Resampler) -> Measure:
            # Each score adds its weight to the one band between thresholds that it lies in.
            band = np.searchsorted(ordered, sign * scores)
            bands = sparse.csr_array(
                (np.ones(len(band)), (np.arange(len(band)), band)), (len(band), len(ordered) + 1)
            )
            return lambda weights: (weights @ bands)[:, :0:-1].cumsum(axis=1)[:, ::-1][:, position]

        table = self._table("threshold", thresholds.tolist(), self._intervals(statistic, level))
        return table.clip(0, 1)


def _median_scenario(weights: Floats, scores: Floats, rows: Resampler) -> Floats:
    """The weighted median of the scenario means; at an even split, the midpoint."""
    starts = np.cumsum(rows.sizes) - rows.sizes
    mass = np.add.reduceat(weights, starts, axis=1)
    means = np.add.reduceat(weights * scores, starts, axis=1) / np.where(mass > 0, mass, 1)
    order = np.argsort(means, axis=1)
    below = np.take_along_axis(mass, order, axis=1).cumsum(axis=1)
    middle = np.column_stack([(below < 0.5 + x).sum(axis=1) for x in (-1e-9, 1e-9)])
    return np.asarray(
        np.take_along_axis(np.take_along_axis(means, order, axis=1), middle, axis=1).mean(axis=1)
    )
