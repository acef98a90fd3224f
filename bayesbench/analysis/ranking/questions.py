"""A ranking's further questions: scenarios, wins, resampling and cost."""

from collections.abc import Mapping, Sequence
from typing import get_args

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from bayesbench.analysis.ranking import costs as cost_tables
from bayesbench.analysis.ranking.fit import RankingFit, rank
from bayesbench.analysis.ranking.resampled import Bootstrap
from bayesbench.analysis.ranking.summary import pairs
from bayesbench.analysis.ranking.wins import WinCounts, obstacle
from bayesbench.base import checks, limits
from bayesbench.base.arrays import Label
from bayesbench.base.checks import NotApplicableError
from bayesbench.base.options import Adjustment, Better, ContestUnit, TiesName, WinUnit
from bayesbench.classical.interval import vector
from bayesbench.classical.simultaneous import each_level
from bayesbench.data.ties import TIE_RULES, TieRule
from bayesbench.estimation import tables
from bayesbench.estimation.improvement import Placements
from bayesbench.estimation.record import recorded


@recorded("scenarios")
def scenarios(fit: RankingFit, level: float, adjust: Adjustment | None = None) -> pd.DataFrame:
    """The table of `Ranking.scenarios`."""
    each = each_level(adjust, level, len(fit.runs.scenarios) * len(fit.methods))
    return fit.scenario_level.table(fit.options.ties, fit.options.tolerance, each)


def contest_units(fit: RankingFit) -> list[ContestUnit]:
    """The units, other than scenarios, on which this design can count wins."""
    return [unit for unit in get_args(ContestUnit) if not obstacle(fit.means, unit)]


def _ties(fit: RankingFit, ties: TiesName | None) -> TieRule:
    return checks.entry("ties", ties, TIE_RULES) if ties else fit.options.ties


def win_counts(fit: RankingFit, unit: ContestUnit, ties: TiesName | None = None) -> WinCounts:
    """The rows on which wins are counted."""
    checks.one_of("unit", unit, ContestUnit)
    options = fit.options
    return WinCounts(
        fit.means, unit, _ties(fit, ties), options.tolerance, options.seed, options.draws
    )


@recorded("wins")
def wins(fit: RankingFit, unit: WinUnit, ties: TiesName | None, level: float) -> pd.DataFrame:
    """The table of `Ranking.wins`."""
    checks.one_of("unit", unit, WinUnit)
    if unit == "scenario":
        return fit.scenario_level.wins(_ties(fit, ties), fit.options.tolerance, level)
    return win_counts(fit, unit, ties).wins(level)


@recorded("rank_frequencies")
def rank_frequencies(
    fit: RankingFit, unit: ContestUnit, ties: TiesName | None, level: float
) -> pd.DataFrame:
    """The table of `Ranking.rank_frequencies`."""
    return win_counts(fit, unit, ties).rank_frequencies(level)


@recorded("win_differences")
def win_differences(
    fit: RankingFit, unit: ContestUnit, against: Label | None, ties: TiesName | None, level: float
) -> pd.DataFrame:
    """The table of `Ranking.win_differences`."""
    return win_counts(fit, unit, ties).differences(pairs(fit, against)[1], level)


def _bootstrap(fit: RankingFit, resamples: int) -> Bootstrap:
    return Bootstrap(fit.means, resamples, np.random.default_rng([fit.options.seed, 4]))


@recorded("bootstrap")
def bootstrap(fit: RankingFit, resamples: int, level: float) -> pd.DataFrame:
    """The table of `Ranking.bootstrap`."""
    return _bootstrap(fit, resamples).ranking(fit.options.ties, fit.options.tolerance, level)


@recorded("aggregates")
def aggregates(
    fit: RankingFit,
    which: Sequence[str],
    resamples: int,
    level: float,
    optimum: float | None = None,
) -> pd.DataFrame:
    """The table of `Ranking.aggregates`."""
    if optimum is not None and "optimality_gap" not in which:
        raise ValueError("optimum= is for the aggregate 'optimality_gap'. Ask for that too.")
    usual = 1.0 if fit.design.normalize or fit.design.sign > 0 else 0.0
    best = usual if optimum is None else checks.number("optimum", optimum)
    return _bootstrap(fit, resamples).aggregates(which, level, best)


@recorded("improvement")
def improvement(fit: RankingFit, against: Label | None, level: float) -> pd.DataFrame:
    """The table of `Ranking.improvement`."""
    means, rows = fit.by_raw_order.means, {}
    if fit.design.aim or not means.runs.statistic.per_replicate:
        raise NotApplicableError("Only single runs can improve on each other. Use contrasts().")
    for i, j in pairs(fit, against)[1]:
        estimate = Placements.of(means.runs.select([i, j]).as_run).estimate()
        interval = estimate.procedure(means.estimand)(checks.share("level", level))
        rows[fit.methods[i], fit.methods[j]] = tables.from_interval(interval)
    return tables.from_rows(rows, ["a", "b"])


@recorded("profile")
def profile(
    fit: RankingFit, thresholds: ArrayLike | None, resamples: int, level: float
) -> pd.DataFrame:
    """The table of `Ranking.profile`."""
    if thresholds is None:
        thresholds = np.unique(np.nanquantile(fit.runs.as_run.values, np.linspace(0, 0.99, 34)))
    checks.whole("The number of thresholds", np.size(thresholds), 1, limits.THRESHOLDS)
    return _bootstrap(fit, resamples).profile(vector("thresholds", np.ravel(thresholds), 1), level)


@recorded("costs")
def costs(fit: RankingFit, quantile: float, limit: float | None, level: float) -> pd.DataFrame:
    """The table of `Ranking.costs`."""
    return cost_tables.cost_table(fit.means, fit.cost_column(), quantile, limit, level)


@recorded("pareto")
def pareto(fit: RankingFit, scores: Mapping[str, Better] | None, resamples: int) -> pd.DataFrame:
    """The table of `Ranking.pareto`."""
    rng = np.random.default_rng([fit.options.seed, 5])
    scores = scores or {fit.cost_column(): "lower"}
    return cost_tables.pareto_table(fit.means, scores, resamples, rng)


def trade_off(fit: RankingFit, rate: float | Mapping[str, float]) -> RankingFit:
    """The ranking of `Ranking.trade_off`."""
    rates = rate if isinstance(rate, Mapping) else {fit.cost_column(): rate}
    charged = cost_tables.traded_off(fit.runs.table.in_memory(fit.methods), rates)
    return rank(charged, fit.methods, fit.options)
