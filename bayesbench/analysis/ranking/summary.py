"""The tables that a ranking gives of its methods' means."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from bayesbench.analysis.ranking.fit import RankingFit
from bayesbench.analysis.ranking.pairs import posterior_rows
from bayesbench.base import checks
from bayesbench.base.arrays import Floats, Label
from bayesbench.base.options import Adjustment
from bayesbench.classical.interval import t_limits
from bayesbench.classical.simultaneous import rank_sets
from bayesbench.data.labels import locate
from bayesbench.data.ties import FRACTIONAL, TiedRanks, first_place
from bayesbench.estimation import tables
from bayesbench.estimation.draws import as_dataset
from bayesbench.estimation.record import recorded
from bayesbench.estimation.tables import Row

if TYPE_CHECKING:
    import xarray as xr

APPROACHES = ("classical", "posterior")


@recorded("summary")
def summary(fit: RankingFit, level: float, margin: float | None = None) -> pd.DataFrame:
    """The table of `Ranking.summary`."""
    if margin is not None:  # it moves one column, so the others stay those that were saved
        table = summary(fit, level)
        near = _p_near_best(_regret(fit), checks.positive("margin", margin))
        table.loc[table.index.isin(["posterior"], "approach"), "p_near_best"] = near
        return table
    inference, blocks = fit.inference, {}
    for approach, means in zip(APPROACHES, (_classical_means, _posterior_means), strict=True):
        pair_level = inference.pair_level(approach, "max_t", level)
        lower, upper = rank_sets(inference.clearly_better(approach, pair_level))
        blocks[approach] = fit.scale.shown(means(fit, level)) | {
            "p_best": np.nan,
            "rank_lower": lower,
            "rank_upper": upper,
            "in_best_set": inference.best_set(approach, level),
        }
    regret = _regret(fit)
    blocks["posterior"] |= {"p_best": p_best(fit), "regret": regret.mean(axis=0)}
    if fit.options.margin is not None:
        blocks["posterior"]["p_near_best"] = _p_near_best(regret, fit.options.margin)
    return tables.side_by_side({"method": fit.methods}, blocks).rename(columns={"estimate": "mean"})


def _regret(fit: RankingFit) -> Floats:
    gains = -fit.scale.inverse(fit.pooled_draws) if fit.means.signed else fit.gains
    return np.asarray(fit.scale.size(gains.max(axis=1, keepdims=True) - gains))


def _p_near_best(regret: Floats, margin: float) -> Floats:
    return np.asarray((regret <= margin).mean(axis=0))


def _classical_means(fit: RankingFit, level: float) -> Row:
    rows = [tables.from_interval(procedure(level)) for procedure in fit.means.own]
    return {name: np.array([row[name] for row in rows]) for name in rows[0]}


def _posterior_means(fit: RankingFit, level: float) -> Row:
    means, centre = fit.means, fit.inference.centre
    spread = np.linalg.norm(means.loadings, axis=1)
    lower, upper = np.clip(t_limits(centre, spread, means.df, level), *means.bounds)
    se = spread * fit.inference.sd_factor
    return {"estimate": centre, "se": se, "lower": lower, "upper": upper}


@recorded("p_best")
def p_best(fit: RankingFit) -> Floats:
    """Each method's posterior probability of the best mean; identical methods share it."""
    return np.asarray(first_place(fit.gains, FRACTIONAL, 0.0).mean(axis=0))


def pairs(fit: RankingFit, against: Label | None) -> tuple[int | None, list[tuple[int, int]]]:
    """The position of ``against``, and every pair of positions or those with it."""
    if against is None:
        return None, fit.means.pairs
    (j,) = locate([against], fit.methods, "ranked method")
    return j, [(i, j) for i in range(len(fit.methods)) if i != j]


@recorded("contrasts")
def contrasts(
    fit: RankingFit, adjust: Adjustment, against: Label | None, level: float
) -> pd.DataFrame:
    """The table of `Ranking.contrasts`."""
    reference, chosen = pairs(fit, against)
    each = {x: fit.contrasting.pair_level(x, adjust, level, reference) for x in APPROACHES}
    blocks = {
        "classical": _classical_contrasts(fit, chosen, each["classical"]),
        "posterior": fit.options.scale.shown(
            posterior_rows(fit.means.as_scored, chosen, each["posterior"], fit.options.seed)
        ),
    }
    return _by_pair(fit, chosen, blocks)


def leader_contrasts(fit: RankingFit, level: float) -> pd.DataFrame:
    """The leader's classical rows of `contrasts`, which need no pair to be fitted."""
    chosen = fit.means.pairs[: len(fit.methods) - 1]
    rows = _classical_contrasts(
        fit, chosen, fit.contrasting.pair_level("classical", "max_t", level)
    )
    return _by_pair(fit, chosen, {"classical": rows}).droplevel("approach")


def _by_pair(
    fit: RankingFit, chosen: list[tuple[int, int]], blocks: dict[str, Row]
) -> pd.DataFrame:
    a, b = ([fit.methods[i] for i in side] for side in zip(*chosen, strict=True))
    return tables.side_by_side({"a": a, "b": b}, blocks)


def _classical_contrasts(fit: RankingFit, chosen: list[tuple[int, int]], pair_level: float) -> Row:
    matrices = fit.contrasting.limits("classical", pair_level)
    return fit.options.scale.shown(
        {name: x[tuple(np.transpose(chosen))] for name, x in matrices.items()}
    )


@recorded("winner")
def winner(fit: RankingFit, level: float) -> pd.DataFrame:
    """The table of `Ranking.winner`."""
    means, gain = fit.means, fit.inference.corrected_winner(level)
    values = means.sign * np.array([gain.estimate, gain.lower, gain.upper])
    estimate, *limits = values.clip(*means.bounds[:, 0])
    rows = {
        "naive": tables.from_interval(means.own[0](level)),
        "corrected": {
            "estimate": estimate,
            "se": gain.se,
            "lower": min(limits),
            "upper": max(limits),
        },
    }
    keyed = {(means.methods[0], name): fit.scale.shown(row) for name, row in rows.items()}
    return tables.from_rows(keyed, ["method", "approach"])


@recorded("rank_probabilities")
def rank_probabilities(fit: RankingFit) -> pd.DataFrame:
    """The table of `Ranking.rank_probabilities`."""
    places = TiedRanks.of(fit.gains, 0.0)
    ranks = range(1, len(fit.methods) + 1)
    columns = {rank: places.credit(rank, FRACTIONAL).mean(axis=0) for rank in ranks}
    index = tables.ordered_index([fit.methods], ["method"])
    return pd.DataFrame(columns, index).rename_axis(columns="rank")


def draws(fit: RankingFit) -> "xr.Dataset":
    """The dataset of `Ranking.posterior`."""
    ranks = TiedRanks.of(fit.gains, 0.0).middle
    shown = {"mean": fit.scale.inverse(fit.draws), "rank": ranks}
    shown["pooled_mean"] = fit.scale.inverse(fit.pooled_draws)
    return as_dataset(shown, 1, dict.fromkeys(shown, ("candidate",)), {"candidate": fit.methods})
