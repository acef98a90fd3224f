"""The whole-row bootstrap of a ranking: means, ranks, the winner, and robust aggregates."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.random import Generator

from bayesbench.analysis.ranking.means import MethodMeans
from bayesbench.base import checks
from bayesbench.base.arrays import Flags, Floats
from bayesbench.base.options import AggregateName
from bayesbench.classical.proportions import wilson_limits
from bayesbench.classical.variances import effective_count
from bayesbench.data.ties import TiedRanks, TieRule, first_place
from bayesbench.estimation import tables
from bayesbench.estimation.resampling import Resampler, batches, multiplicities
from bayesbench.estimation.series import ReplicateSeries
from bayesbench.estimation.tables import Row

# Takes one method's scores, and gives a function from rows of weights on them to the statistic.
Measure = Callable[[Floats], Floats]
Statistic = Callable[[Floats, Resampler], Measure]


@dataclass(frozen=True, eq=False)
class Bootstrap:
    """Rows are resampled within scenarios and, for the population, the scenarios too."""

    means: MethodMeans
    resamples: int
    rng: Generator

    def _groups(self, values: Floats, together: bool) -> Iterator[tuple[list[int], Resampler]]:
        """Group the columns that are resampled with the same picks.

        Where only one method's interval is wanted at a time, unpaired methods with the same
        rows can reuse picks as well.
        """
        runs = self.means.runs
        size = len(self.means.methods)
        groups = dict[object, list[int]]()
        for column, absent in enumerate(np.isnan(values.T)):
            apart = together and not runs.design.paired
            groups.setdefault(column % size if apart else absent.tobytes(), []).append(column)
        for columns in groups.values():
            yield columns, Resampler.of(runs, values[:, columns])

    def _stretch(self, rows: Resampler) -> Floats:
        """By scenario, the factor that gives resampled means their full variance."""
        sizes, series = rows.sizes, [estimate.series[0] for estimate in self.means.estimates]
        effective = effective_count(sizes, self.means.runs.design.test_share)
        if series[0].grouped and not rows.shared:
            runs = self.means.runs
            worth = [ReplicateSeries.of(runs.select([j])).worth for j in range(len(series))]
            effective = effective * np.minimum(np.array(worth).mean(axis=0), 1)
        stretch = np.sqrt(sizes / np.maximum(sizes - 1, 1) * sizes / effective)
        if self.means.estimand.generalises or rows.shared:
            return np.asarray(stretch)
        # Single rows show nothing of groups, or of seeds that only might be shared.
        variances = [x.variance(self.means.weights) for x in series]
        wider = [x.caution * x.inflation**0.5 for x in variances]
        return np.asarray(stretch * np.mean(wider))

    def _scenario_weights(self, size: int) -> Floats:
        weights = self.means.weights
        if not self.means.estimand.generalises:
            return np.broadcast_to(weights, (size, len(weights)))
        return multiplicities(size, len(weights), self.rng) / len(weights)

    def _bounds(self, values: Floats) -> tuple[Floats, Floats]:
        """By scenario and column: stretching must pass no bound, nor a diverged method's best."""
        means, size = self.means, len(self.means.methods)
        least, most = np.full((2, len(means.weights), values.shape[1]), [[[-np.inf]], [[np.inf]]])
        least[:, :size], most[:, :size] = means.bounds
        if means.diverged:
            wild = means.tamed.by_scenario != means.by_scenario
            gains = pd.DataFrame(means.sign * values[:, :size]).groupby(means.runs.scenario).max()
            if gains.shape == wild.shape:
                edge = (most if means.sign > 0 else least)[:, :size]
                edge[wild] = means.sign * gains.to_numpy()[wild]
        return least, most

    def _with_outcomes(self, row: Row, method: int | slice, where: Flags, level: float) -> Row:
        """Resampling cannot show an outcome that never occurred, so add the score limits."""
        means = self.means
        own = np.array([(x(level).lower, x(level).upper) for x in means.own])[method].T
        where = where & np.array([x.outcome.binary for x in means.estimates])[method]
        lower = np.where(where, np.fmin(row["lower"], own[0]), row["lower"])
        upper = np.where(where, np.fmax(row["upper"], own[1]), row["upper"])
        least, most = means.bounds[:, method]
        return row | {"lower": lower.clip(least, most), "upper": upper.clip(least, most)}

    def averages(self, values: Floats) -> Floats:
        """Resample each column's weighted mean. The methods' scores come first, and are linked."""
        runs, parts = self.means.runs, []
        groups = list(self._groups(values, together=True))
        observed = runs.totals(values) / runs.totals(~np.isnan(values))
        least, most = self._bounds(values)
        stretches = [self._stretch(rows)[:, None, None] for _, rows in groups]
        width = max(rows.width for _, rows in groups) + observed.size
        for size in batches(self.resamples, len(values), width):
            weights = self._scenario_weights(size)
            part = np.empty((size, values.shape[1]))
            for (columns, rows), stretch in zip(groups, stretches, strict=True):
                centre = observed[:, None, columns]
                drawn = rows.means(size, rows.seed_counts(size, self.rng), self.rng)
                scores = slice(sum(column < len(runs.methods) for column in columns))
                for x in (drawn, centre):
                    x[..., scores] = self.means.scale.link(x[..., scores])
                drawn = centre + (drawn - centre) * stretch
                drawn = drawn.clip(least[:, None, columns], most[:, None, columns])
                part[:, columns] = np.einsum("bs,sbk->bk", weights, drawn)
            parts.append(part)
        return np.concatenate(parts)

    def scenario_means(self) -> Iterator[Floats]:
        """Batches of resampled means, by scenario, resample and method."""
        runs = self.means.runs
        groups = list(self._groups(runs.values, together=True))
        stretches = [self._stretch(rows)[:, None, None] for _, rows in groups]
        width = max(rows.width for _, rows in groups) + runs.means.size
        for size in batches(self.resamples, len(runs.values), width):
            drawn = np.empty((len(runs.scenarios), size, len(runs.methods)))
            for (columns, rows), stretch in zip(groups, stretches, strict=True):
                centre = runs.means[:, None, columns]
                errors = rows.means(size, rows.seed_counts(size, self.rng), self.rng) - centre
                drawn[..., columns] = centre + errors * stretch
            yield drawn

    def ranking(self, ties: TieRule, tolerance: float, level: float) -> pd.DataFrame:
        """The table of `Ranking.bootstrap`."""
        means = self.means
        drawn = self.averages(means.runs.values)
        row = tables.from_draws(drawn, level) | {"estimate": means.values}
        row = means.shown_on.shown(self._with_outcomes(row, slice(None), np.array(True), level))
        gains = means.gains(means.scale.inverse(drawn))
        ranks = TiedRanks.of(gains, tolerance).middle
        tails = [(1 - level) / 2, (1 + level) / 2]
        lower, upper = np.quantile(ranks, tails, axis=0, method="inverted_cdf")
        first = first_place(gains, ties, tolerance).mean(axis=0)
        row |= {
            "share_first": first,
            "mean_rank": ranks.mean(axis=0),
            "rank_lower": lower,
            "rank_upper": upper,
        }
        return tables.side_by_side({"method": means.methods}, {"bootstrap": row}).rename(
            columns={"estimate": "mean"}
        )

    def _intervals(self, statistic: Statistic, level: float) -> list[Row]:
        """Percentile intervals of a vector statistic for each method."""
        runs = self.means.runs
        rows = self._percentiles(runs.as_run.values, statistic, level)
        if runs.bias is None or not runs.bias.any():
            return rows
        # Single runs are blind to the error of their anchors, which the stand-ins show.
        for row, other in zip(rows, self._percentiles(runs.values, statistic, level), strict=True):
            shift = row["estimate"] - other["estimate"]
            row["se"] = np.fmax(row["se"], other["se"])
            row["lower"] = np.fmin(row["lower"], other["lower"] + shift)
            row["upper"] = np.fmax(row["upper"], other["upper"] + shift)
        return rows

    def _percentiles(self, values: Floats, statistic: Statistic, level: float) -> list[Row]:
        means, results = self.means, dict[int, Row]()
        fixed = not means.estimand.generalises
        if not means.runs.statistic.per_replicate:
            raise ValueError("Aggregates of single runs need a per-replicate score, such as mse.")
        for columns, rows in self._groups(values, together=False):
            prepared = [statistic(x, rows) for x in np.ascontiguousarray(rows.values.T)]
            drawn = []
            for size in batches(self.resamples, len(rows.values), 4 * len(rows.values)):
                weights = rows.row_weights(self._scenario_weights(size), self.rng)
                drawn.append([measure(weights) for measure in prepared])
            as_run = (means.weights / rows.sizes)[None, rows.scenario]
            stretch = np.sqrt(means.weights @ self._stretch(rows) ** 2) if fixed else 1
            for column, measure, draws in zip(
                columns, prepared, np.concatenate(drawn, axis=1), strict=True
            ):
                estimate = measure(as_run)[0]
                row = tables.from_draws(estimate + (draws - estimate) * stretch, level)
                if fixed and rows.sizes.max() == 1:  # one run cannot be resampled
                    row = dict.fromkeys(row, np.full_like(estimate, np.nan))
                results[column] = row | {"estimate": estimate}
        return [results[column] for column in range(len(means.methods))]

    def _table(self, name: str, labels: Sequence[object], rows: list[Row]) -> pd.DataFrame:
        methods = self.means.methods
        keys = [[method for method in methods for _ in labels], list(labels) * len(methods)]
        columns = {column: np.concatenate([row[column] for row in rows]) for column in rows[0]}
        return pd.DataFrame(columns, index=tables.ordered_index(keys, ["method", name]))

    def aggregates(self, names: Sequence[str], level: float, optimum: float) -> pd.DataFrame:
        """The table of `Ranking.aggregates`."""
        for name in names:
            checks.one_of("An aggregate", name, AggregateName)
        from bayesbench.models.trimming import trimmer  # importing numba takes a third of a second

        def statistic(scores: Floats, rows: Resampler) -> Measure:
            # Runs of equal weight are trimmed whole, as rliable and SciPy trim them.
            alike = np.allclose(self.means.weights / rows.sizes * len(scores), 1, rtol=1e-9)
            cut = len(scores) // 4 / len(scores) if alike else 0.25
            gaps = np.maximum(self.means.sign * (optimum - scores), 0)
            each: dict[str, Measure] = {
                "iqm": trimmer(scores, cut, 1 - cut),
                "median": lambda weights: _median_scenario(weights, scores, rows),
                "mean": lambda weights: weights @ scores,
                "optimality_gap": lambda weights: weights @ gaps,
            }
            return lambda weights: np.column_stack([each[name](weights) for name in names])

        rows = self._intervals(statistic, level)
        is_mean, is_gap = (np.array(names) == x for x in ("mean", "optimality_gap"))
        for j, row in enumerate(rows):
            bounded = self._with_outcomes(row, j, is_mean | (row["lower"] == row["upper"]), level)
            rows[j] = {k: np.where(is_gap, row[k].clip(min=0), x) for k, x in bounded.items()}
        return self._table("aggregate", names, rows)

    def profile(self, thresholds: Floats, level: float) -> pd.DataFrame:
        """The table of `Ranking.profile`."""
        from scipy import sparse

        sign = self.means.sign
        ordered, position = np.unique(sign * thresholds, return_inverse=True)

        def statistic(scores: Floats, rows: Resampler) -> Measure:
            # Each score adds its weight to the one band between thresholds that it lies in.
            band = np.searchsorted(ordered, sign * scores)
            bands = sparse.csr_array(
                (np.ones(len(band)), (np.arange(len(band)), band)), (len(band), len(ordered) + 1)
            )
            return lambda weights: (weights @ bands)[:, :0:-1].cumsum(axis=1)[:, ::-1][:, position]

        table = self._table("threshold", thresholds.tolist(), self._intervals(statistic, level))
        # A share that no resample moves still has Wilson's width.
        trials = [x.series[0].nominal_trials(self.means.weights) for x in self.means.estimates]
        share, flat = (
            table["estimate"].round(12).clip(0, 1),
            table["upper"] - table["lower"] < 1e-12,
        )
        limits = wilson_limits(share, np.repeat(trials, len(thresholds)), level)
        table.loc[flat, ["lower", "upper"]] = np.column_stack(limits)[flat]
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
