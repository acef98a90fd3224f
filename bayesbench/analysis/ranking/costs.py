"""Cost as an outcome of its own, and decisions that weigh it against the score."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.random import Generator

from bayesbench.analysis.ranking.means import MethodMeans
from bayesbench.analysis.ranking.resampled import Bootstrap
from bayesbench.base import checks
from bayesbench.base.arrays import Floats, difference
from bayesbench.base.options import Better
from bayesbench.classical.interval import Interval
from bayesbench.classical.quantiles import WeightedSample
from bayesbench.data.matching import match
from bayesbench.data.runs import Runs
from bayesbench.data.stand_ins import completed
from bayesbench.data.table import ScoreTable
from bayesbench.estimation import tables
from bayesbench.estimation.estimand import Estimand
from bayesbench.estimation.estimate import Estimate
from bayesbench.estimation.outcome import Continuous, Outcome, Proportion
from bayesbench.estimation.series import ReplicateSeries


def other_scores(runs: Runs, name: str, better: Better) -> Runs:
    """Match another column for the same methods, on the replicates whose scores were kept."""
    try:
        other = match(runs.table.with_score(name, better), runs.methods)
        other = other.only(runs.kept[other.kept])
        if not runs.tally.failed.any():
            return other
        if other.singles:
            gone = np.isnan(_on_rows_of(other, runs.as_run))
            return completed(other.as_run.with_values(np.where(gone, np.nan, other.as_run.values)))
        return other.with_values(np.where(np.isnan(_on_rows_of(other, runs)), np.nan, other.values))
    except ValueError as error:
        raise ValueError(f"In column '{name}': {error}") from error


def _on_rows_of(layout: Runs, runs: Runs) -> Floats:
    """The values of ``runs`` in the rows of ``layout``; NaN where it has none."""
    own, wanted = (
        np.flatnonzero(x.kept)[x.scenario] * len(x.table.replicates) + x.replicate
        for x in (runs, layout)
    )
    return np.asarray(pd.DataFrame(runs.values, index=own).reindex(wanted).to_numpy())


def cost_table(
    means: MethodMeans, name: str, quantile: float, limit: float | None, level: float
) -> pd.DataFrame:
    """The table of `Ranking.costs`."""
    checks.share("quantile", quantile)
    runs = other_scores(means.as_scored.runs, name, "lower").as_run
    if runs.ever(lambda cost: cost < 0):
        raise ValueError(f"Column '{name}' has negative values, so it cannot be a cost.")
    estimand, rows, continuous = means.estimand, {}, Continuous.of(runs.design, "t")

    def mean_of(own: Runs, function: Callable[[Floats], Floats], outcome: Outcome) -> Interval:
        return _mean(own, function, outcome).procedure(estimand)(level)

    for j, (method, count) in enumerate(zip(runs.methods, runs.counts.T, strict=True)):
        own = runs.select([j])
        measures = {"mean": mean_of(own, np.positive, continuous)}
        if not own.ever(lambda cost: cost == 0):
            measures["log_mean"] = mean_of(own, np.log, continuous)
        measures["quantile"] = _quantile(own, estimand, quantile, level)
        if limit is not None:
            measures["exceeds_limit"] = mean_of(
                own, partial(_above, checks.number("limit", limit)), Proportion()
            )
        for measure, interval in measures.items():
            row = tables.from_interval(interval) | {"interval": interval.name}
            if not estimand.generalises and count.max() == 1 and measure != "exceeds_limit":
                row = {"estimate": interval.estimate, "interval": "none: one run"}
            rows[method, measure] = row
    return tables.from_rows(rows, ["method", "measure"])[
        ["estimate", "se", "lower", "upper", "interval"]
    ]


def _mean(own: Runs, function: Callable[[Floats], Floats], outcome: Outcome) -> Estimate:
    values = own.mapped(lambda rows: function(rows.values))
    return Estimate.of_series(ReplicateSeries.of(values), own, outcome)


def _above(limit: float, cost: Floats) -> Floats:
    return np.asarray(np.heaviside(cost - limit, 0))


def _quantile(own: Runs, estimand: Estimand, share: float, level: float) -> Interval:
    """Woodruff's interval, at the sample size that the share above the quantile is worth."""
    weights = estimand.weights(own.scenarios)
    cost, weight = own.values[:, 0], (weights / own.counts[:, 0])[own.scenario]
    order = np.argsort(cost)[: np.count_nonzero(~np.isnan(cost))]
    order = order[weight[order] > 0]
    sample = WeightedSample(cost[order], weight[order])
    above = _mean(own, partial(_above, sample.quantile(share)), Proportion())
    trials = above.series[0].effective_trials(weights, share * (1 - share))
    if estimand.generalises and (se := above.procedure(estimand)(level).se):
        trials = min(trials, share * (1 - share) / se**2)
    return sample.woodruff(share, trials, level)


def pareto_table(
    means: MethodMeans, scores: Mapping[str, Better], resamples: int, rng: Generator
) -> pd.DataFrame:
    """The table of `Ranking.pareto`. All scores are resampled together, on the runs they share."""
    everything = [means.runs, *(other_scores(means.runs, *item) for item in scores.items())]
    stacked = np.stack([_on_rows_of(means.runs, x) for x in everything])
    complete = ~np.isnan(stacked).any(axis=0)
    values = np.hstack(list(np.where(complete, stacked, np.nan)))
    runs = means.runs.with_values(values)
    size = len(means.methods)
    common = replace(means, runs=runs.with_values(runs.values[:, :size]))
    draws = Bootstrap(common, resamples, rng).averages(runs.values)
    others = [means.estimand.weights(x.scenarios) @ x.means for x in everything[1:]]
    observed = np.array([means.values, *others])
    signs = np.array([x.design.sign for x in everything])[:, None]
    columns: dict[str, Any] = {
        x.design.score: mean for x, mean in zip(everything, observed, strict=True)
    }
    columns[means.runs.design.score] = means.shown_on.inverse(observed[0])
    columns["on_front"] = _undominated(signs * observed[None])[0]
    columns["p_front"] = _undominated(signs * draws.reshape(len(draws), -1, size)).mean(axis=0)
    return pd.DataFrame(columns, index=tables.ordered_index([means.methods], ["method"]))


def _undominated(gains: Floats) -> Floats:
    """``gains`` is by draw, score and method."""
    front = []
    for j in range(gains.shape[2]):
        lead = difference(gains, gains[:, :, [j]])
        front.append(~((lead >= 0).all(axis=1) & (lead > 0).any(axis=1)).any(axis=1))
    return np.column_stack(front)


def traded_off(table: ScoreTable, rates: Mapping[str, float]) -> ScoreTable:
    """Charge each run's score for its costs, at a rate in score units for each unit of cost."""
    design, score = table.design, table.cells.score
    if design.aim or not table.statistic.per_replicate:
        raise ValueError("A trade-off needs a per-replicate score, such as mse.")
    # A number that stands for a failed score stands for that alone: the run still pays its cost.
    name, filled = design.score, design.failures.applied_early(score)
    if (np.isfinite(filled) != np.isfinite(score)).any():
        caveat = f"Failed runs got the score {design.failures.label} before the charge."
        table, score = replace(table, caveat=caveat), filled
    signs = table.signs[table.packing.scenario(table.cells.cell)]
    for cost, rate in rates.items():
        score = score - signs * checks.number(f"The rate for '{cost}'", rate) * table.numbers(cost)
        name += f" {'-' if signs[0] * rate > 0 else '+'} {abs(rate):g} x {cost}"
    return table.scored(score, name, failures=design.failures.in_other_units())
