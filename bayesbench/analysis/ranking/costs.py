"""Cost as an outcome of its own, and decisions that weigh it against the score."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.random import Generator

from bayesbench.analysis import tables
from bayesbench.analysis.ranking.field import Field, average
from bayesbench.analysis.ranking.resampled import Bootstrap
from bayesbench.analysis.stream import Stream
from bayesbench.classical.interval import Interval, critical
from bayesbench.classical.proportions import wilson_limits
from bayesbench.data import checks
from bayesbench.data.arrays import Floats, difference
from bayesbench.data.matching import match
from bayesbench.data.runs import Runs
from bayesbench.data.table import ScoreTable


def other_scores(runs: Runs, name: str, better: str) -> Runs:
    """Match another column for the same methods and scenarios."""
    table = runs.table.with_score(name, better)
    try:
        other = match(table, runs.methods)
        return other.only(runs.kept[other.kept])
    except ValueError as error:
        raise ValueError(f"In column '{name}': {error}") from error


def cost_table(
    field: Field, name: str, quantile: float, limit: float | None, level: float
) -> pd.DataFrame:
    """The table of `Ranking.costs`."""
    checks.share("quantile", quantile)
    runs = other_scores(field.runs, name, "lower")
    if runs.ever(lambda cost: cost < 0):
        raise ValueError(f"Column '{name}' has negative values, so it cannot be a cost.")
    costs, rows = replace(field, runs=runs), {}

    def mean_of(own: Runs, function: Callable[[Floats], Floats], binary: bool = False) -> Interval:
        stream = _stream(own, function)
        return average(stream, costs.weights, costs.target, binary)(level)

    for j, (method, count) in enumerate(zip(runs.methods, runs.counts.T, strict=True)):
        own = runs.select([j])
        measures = {"mean": mean_of(own, np.positive)}
        if not own.ever(lambda cost: cost == 0):
            measures["log_mean"] = mean_of(own, np.log)
        measures["quantile"] = _quantile(costs, own, quantile, level)
        if limit is not None:
            measures["exceeds_limit"] = mean_of(
                own, partial(_above, checks.number("limit", limit)), True
            )
        for measure, interval in measures.items():
            row = tables.from_interval(interval) | {"interval": interval.name}
            if costs.target == "fixed" and count.max() == 1 and measure != "exceeds_limit":
                row = {"estimate": interval.estimate, "interval": "none: one run"}
            rows[method, measure] = row
    return tables.from_rows(rows, ["method", "measure"])[
        ["estimate", "se", "lower", "upper", "interval"]
    ]


def _stream(own: Runs, function: Callable[[Floats], Floats]) -> Stream:
    return Stream.of(
        own.mapped(lambda rows: function(rows.values)), own.design.shared_seeds
    ).pooled()


def _above(limit: float, cost: Floats) -> Floats:
    return np.asarray(np.heaviside(cost - limit, 0))


def _quantile(costs: Field, own: Runs, share: float, level: float) -> Interval:
    """Woodruff's interval: Wilson's limits for the share below, read off the weighted costs.

    Where the runs are too few to bound the quantile, the limit is 0 or infinite.
    """
    cost, weight = own.values[:, 0], (costs.weights / own.counts[:, 0])[own.scenario]
    order = np.argsort(cost)[: np.count_nonzero(~np.isnan(cost))]
    order = order[weight[order] > 0]
    ordered, below = cost[order], weight[order].cumsum()
    estimate = float(ordered[np.searchsorted(below, share - 1e-12)])
    stream = _stream(own, partial(_above, estimate))
    trials = stream.effective_trials(costs.weights, share * (1 - share))
    if costs.target == "population":
        se = average(stream, costs.weights, "population", True)(level).se
        trials = min(trials, share * (1 - share) / se**2) if se else trials
    low, high = wilson_limits(share, trials, level)
    lower = float(ordered[np.searchsorted(below, low)]) if low > below[0] else 0.0
    upper = float(ordered[np.searchsorted(below, high)]) if high < 1 - weight[order[-1]] else np.inf
    se = (upper - lower) / (2 * float(critical(level))) if np.isfinite(upper) else np.nan
    return Interval(estimate, se, lower, upper, level, f"Woodruff, {share:g} quantile")


def pareto_table(
    field: Field, scores: Mapping[str, str], resamples: int, rng: Generator
) -> pd.DataFrame:
    """The table of `Ranking.pareto`. All scores are resampled together, on the runs they share."""
    everything = [field.runs, *(other_scores(field.runs, *item) for item in scores.items())]
    keys = [
        np.flatnonzero(x.kept)[x.scenario] * len(x.table.replicates) + x.replicate
        for x in everything
    ]
    frames = [
        pd.DataFrame(x.values, index=key).reindex(keys[0])
        for x, key in zip(everything, keys, strict=True)
    ]
    stacked = np.stack([frame.to_numpy() for frame in frames])
    complete = ~np.isnan(stacked).any(axis=0)
    values = np.hstack(list(np.where(complete, stacked, np.nan)))
    runs = field.runs.with_values(values)
    size = len(field.methods)
    common = replace(field, runs=runs.with_values(runs.values[:, :size]))
    draws = Bootstrap(common, resamples, rng).means(runs.values, size * field.ratio)
    means = runs.means.copy()
    means[:, :size] = common.scenario_means
    observed = (common.weights @ means).reshape(-1, size)
    signs = np.array([x.design.sign for x in everything])[:, None]
    columns: dict[str, Any] = {
        x.design.score: mean for x, mean in zip(everything, observed, strict=True)
    }
    if field.ratio:
        columns[field.runs.design.score] = np.exp(observed[0])
    columns["on_front"] = _undominated(signs * observed[None])[0]
    columns["p_front"] = _undominated(signs * draws.reshape(len(draws), -1, size)).mean(axis=0)
    return pd.DataFrame(columns, index=tables.ordered_index([field.methods], ["method"]))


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
    if design.statistic != "mean":
        raise ValueError("A trade-off needs a per-replicate score, such as mse.")
    name, changes = design.score, dict[str, Any]()
    if isinstance(design.failures, int | float):
        # The number stands for a score alone, so a failed run must still pay for its cost.
        failed = ~np.isfinite(score)
        score, changes["failures"] = np.where(failed, design.failures, score), "worst"
        changes["caveat"] = (
            f"Failed runs got the score {design.failures} before the charge." * bool(failed.any())
            or None
        )
    for cost, rate in rates.items():
        charge = -design.sign * checks.number(f"The rate for '{cost}'", rate)
        score = score + charge * table.numbers(cost)
        name += f" {'-' if charge < 0 else '+'} {abs(charge):g} x {cost}"
    return table.scored(score, name, **changes)
