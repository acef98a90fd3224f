"""The table of a benchmark paper: scenario by method, with the summary rows beneath."""

from collections.abc import Iterator
from functools import cache

import numpy as np
import pandas as pd

from bayesbench.analysis.ranking.average_ranks import ScenarioRanks
from bayesbench.analysis.ranking.fit import RankingFit
from bayesbench.analysis.ranking.means import MethodMeans
from bayesbench.analysis.table import TableRecord
from bayesbench.base import checks
from bayesbench.base.arrays import Flags, Floats, Ints
from bayesbench.base.options import TableAcross
from bayesbench.classical.simultaneous import each_level
from bayesbench.data.matching import unnormalised
from bayesbench.data.ties import TIE_RULES, first_place
from bayesbench.estimation.estimand import FIXED
from bayesbench.estimation.estimate import own_means
from bayesbench.estimation.scale import DIFFERENCE
from bayesbench.output.digits import Precision
from bayesbench.output.words import design as phrases
from bayesbench.output.words.nouns import Nouns

BEST, CLOSE = "*", "\N{DAGGER}"


def leaderboard(
    fit: RankingFit, digits: int | None, across: TableAcross, level: float
) -> TableRecord:
    """The table of `Ranking.table`."""
    checks.one_of("across", across, TableAcross)
    if digits is not None:
        checks.whole("digits", digits, 0, 15)
    runs, raw = fit.runs, _raw_means(fit)
    gains = runs.table.signs[runs.kept, None] * raw.by_scenario
    if fit.design.aim:
        gains = -np.abs(raw.by_scenario - fit.design.aim.value)
    best = first_place(gains, TIE_RULES["among_best"], fit.options.tolerance) > 0
    close = _not_told_apart(raw, gains.argmax(axis=1), checks.share("level", level))
    errors = np.column_stack(
        [np.where(x.moments.df > 0, x.moments.se, np.nan) for x in raw.estimates]
    )
    rows = [_cells(*x, digits) for x in zip(raw.by_scenario, errors, best, close, strict=True)]
    labels = list(map(str, runs.scenarios.labels))
    if runs.design.direction_column:
        ways = np.where(runs.table.signs[runs.kept] > 0, "higher", "lower")
        labels = [f"{label} ({way})" for label, way in zip(labels, ways, strict=True)]
    for label, cells in _summary_rows(fit, best, digits, level) if len(rows) > 1 else ():
        labels.append(label)
        rows.append(cells)
    table = pd.DataFrame(rows, labels, list(map(str, fit.methods)))
    key = ", ".join(runs.design.scenario) or "scenario"
    table, key = (table, key) if across == "method" else (table.T, runs.design.method)
    table.insert(0, key, table.index, allow_duplicates=True)
    beneath = len(rows) - len(gains) if across == "method" else 0
    return TableRecord(table.reset_index(drop=True), 1, _key(fit, level), BEST, beneath)


def _raw_means(fit: RankingFit) -> MethodMeans:
    """In the ranking's order, and the scores' own units."""
    runs = unnormalised(fit.runs)
    return MethodMeans(runs, FIXED, DIFFERENCE, own_means(runs, DIFFERENCE))


def _not_told_apart(means: MethodMeans, leader: Ints, level: float) -> Flags:
    size = len(means.methods)
    close = np.zeros((len(leader), size), dtype=bool)
    if not means.replicated:
        return close

    @cache
    def unclear(i: int, j: int) -> Flags:
        limits, _ = means.contrast(i, j).by_scenario(each_level("bonferroni", level, size - 1))
        return np.asarray((limits["lower"] <= 0) & (limits["upper"] >= 0))

    for i in set(leader.tolist()):
        for j in set(range(size)) - {i}:
            close[:, j] |= (leader == i) & unclear(min(i, j), max(i, j))
    return close


def _cells(
    means: Floats, errors: Floats, best: Flags, close: Flags, digits: int | None
) -> list[str]:
    typical = [10 * float(np.median(errors[errors > 0]))] if (errors > 0).any() else []
    show = Precision.of(typical, means) if digits is None else Precision(digits)
    marks = np.where(best, BEST, np.where(close, CLOSE, ""))

    def text(mean: float, se: float) -> str:
        # A diverged run would otherwise make its column a dozen digits wide.
        own = Precision.of([10 * se]) if typical and se > 1000 * typical[0] else show
        return own(mean) + ("" if np.isnan(se) else f" ({own(se)})")

    return [text(*x) + mark for *x, mark in zip(means, errors, marks, strict=True)]


def _summary_rows(
    fit: RankingFit, best: Flags, digits: int | None, level: float
) -> Iterator[tuple[str, list[str]]]:
    means, scale = fit.means, fit.scale
    own = [procedure(level) for procedure in means.own]
    shown = scale.shown(
        {k: np.array([getattr(x, k) for x in own]) for k in ("estimate", "se", "lower", "upper")}
    )
    leads, may_lead = (
        means.relative == means.relative[0],
        fit.inference.best_set("classical", level),
    )
    yield (
        f"{scale.words.mean.capitalize()} {fit.design.analysed_score}",
        _cells(shown["estimate"], shown["se"], leads, may_lead, digits),
    )
    ranks, none = ScenarioRanks(fit).average, np.zeros(len(own), dtype=bool)
    no_errors = np.full(len(own), np.nan)
    equal = np.ptp(means.weights) == 0
    yield (
        "Average rank" if equal else "Weighted average rank",
        _cells(ranks, no_errors, np.isclose(ranks, ranks.min()), none, 2),
    )
    yield "Times best", [f"{count:,}" for count in best.sum(axis=0)]


def _key(fit: RankingFit, level: float) -> str:
    design = fit.design
    direction = (
        "" if design.direction_column else f" ({design.direction or design.better} is better)"
    )
    subject = phrases.score(design) if design.aim else f"{design.score}{direction}"
    sentences = [f"Mean {subject}{', with SEs in brackets' if fit.means.replicated else ''}."]
    sentences.append(
        f"{BEST} Best. {CLOSE} Not told apart from it, by {'paired ' if design.paired else ''}"
        f"{phrases.percent(level)} intervals that allow for the number of rivals."
    )
    if len(fit.runs.scenarios) > 1:
        sentences.append("The average rank is that of the means in each scenario.")
    return Nouns.of(fit.runs)(" ".join([*sentences, *phrases.losses(fit.runs)]))
