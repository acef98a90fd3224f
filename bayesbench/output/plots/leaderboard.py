"""The figures of a benchmark paper: the critical-difference diagram, and robust aggregates."""

from collections.abc import Sequence

import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes

from bayesbench.analysis.ranking import questions
from bayesbench.analysis.ranking.average_ranks import ScenarioRanks
from bayesbench.analysis.ranking.fit import RankingFit
from bayesbench.base import checks
from bayesbench.base.options import AggregateName
from bayesbench.classical.ranks import friedman
from bayesbench.data.columns import names
from bayesbench.output.plots import style
from bayesbench.output.plots.style import BLUE, FONT, GREY, INK, PALE, ROW, WIDTH, Canvas
from bayesbench.output.words import design as phrases
from bayesbench.output.words.nouns import Nouns

# In rows of names: the height of one clique, and the room above the first.
_CLIQUE, _MARGIN = 0.42, 0.6
_TITLES = {"iqm": "IQM", "median": "Median", "mean": "Mean", "optimality_gap": "Optimality gap"}


def critical_difference(ranking: RankingFit, canvas: Canvas, level: float = 0.95) -> Axes:
    """Average ranks. Bars join methods that pairwise tests do not tell apart (Benavoli 2016)."""
    ranks, total = ScenarioRanks(ranking), len(ranking.methods)
    order = np.argsort(ranks.average, kind="stable")[: style.MOST_METHODS]
    place, size = ranks.average[order], len(order)
    cliques = [
        (place[first], place[min(last, size - 1)])
        for first, last in ranks.cliques(checks.share("level", level))
        if first < size - 1
    ]
    low, high = int(place[0]), int(np.ceil(place[-1] + 1e-9 * (place[0] == place[-1])))
    pad, half = 0.012 * (high - low), -(-size // 2)
    tiers = _tiers(cliques, 4 * pad)
    top = 2 * _MARGIN + _CLIQUE * max(tiers, default=0)
    ax = canvas(WIDTH, 1.1 + 0.8 * ROW * (top + half))
    for (start, end), tier in zip(cliques, tiers, strict=True):
        y = _MARGIN + _CLIQUE * tier
        ax.plot(
            [start - pad, end + pad], [y, y], color=BLUE, linewidth=2.6, zorder=3, clip_on=False
        )
    edges = low - 3 * pad, high + 3 * pad
    for k, label in enumerate(style.distinct([ranking.methods[j] for j in order], 26)):
        right = k >= half
        y = top + (size - 1 - k if right else k)
        ax.plot([place[k], place[k], edges[right]], [0, y, y], color=GREY, linewidth=0.6)
        ax.annotate(
            f"{place[k]:.2f}  {label}" if right else f"{label}  {place[k]:.2f}",
            (edges[right], y),
            (4 if right else -4, 0),
            textcoords="offset points",
            ha="left" if right else "right",
            va="center",
            fontsize=FONT,
            color=INK,
        )
    ax.set(xlim=edges, ylim=(top + half - 0.5, 0), yticks=[])
    ax.xaxis.set_major_locator(ticker.MaxNLocator(10, integer=True))
    ax.xaxis.tick_top()
    ax.spines["left"].set_visible(False)
    ax.spines["bottom"].set_position(("axes", 1))
    statistic, p_value = friedman(ranks.observed)
    kind = "Weighted average" if np.ptp(ranking.means.weights) else "Average"
    title = f"{kind} rank over {len(ranks.observed):,} scenarios{style.top(size, total)}"
    chance = "p < 0.001" if p_value < 0.001 else f"p = {p_value:.3f}"
    style.titled(ax, Nouns.of(ranking.runs)(title))
    ax.annotate(
        f"Friedman's statistic {statistic:.1f} on {total - 1} df, {chance}\nBars: not told apart "
        f"by Wilcoxon-Holm tests at {phrases.percent(1 - level)}",
        (0.5, 0),
        (0, -4),
        xycoords="axes fraction",
        textcoords="offset points",
        ha="center",
        va="top",
        color=GREY,
        fontsize=FONT - 1,
    )
    return ax


def _tiers(bars: Sequence[tuple[float, float]], gap: float) -> list[int]:
    """The highest line on which each bar touches no other."""
    ends, tiers = list[float](), []
    for start, end in bars:
        tier = next((k for k, taken in enumerate(ends) if taken + gap < start), len(ends))
        ends[tier : tier + 1] = [end]
        tiers.append(tier)
    return tiers


def aggregates(
    ranking: RankingFit,
    canvas: Canvas,
    which: AggregateName | Sequence[AggregateName] = ("median", "iqm", "mean"),
    optimum: float | None = None,
    level: float = 0.95,
) -> Axes:
    """A panel of bootstrap intervals for each aggregate (Agarwal et al. 2021)."""
    chosen, methods = names(which), ranking.methods[: style.MOST_METHODS]
    table = questions.aggregates(ranking, chosen, 2000, level, optimum)
    ax, y = canvas(WIDTH, 1.5 + 0.85 * ROW * len(methods)), np.arange(len(methods))
    for name, panel in zip(chosen, style.panels(ax, len(chosen)), strict=True):
        rows = table.xs(name, level="aggregate").iloc[: len(methods)]
        style.intervals(panel, rows, y, "posterior")
        panel.grid(axis="y", color=PALE, linewidth=0.4)
        if rows["lower"].min() > 0 and rows["upper"].max() > 100 * rows["lower"].min():
            style.logarithmic(panel, "x")
            panel.xaxis.set_major_locator(ticker.LogLocator(numticks=3))
        panel.set_xlabel(_TITLES[name], fontsize=FONT)
    style.label_rows(ax, y, methods)
    ax.set_ylim(len(y) - 0.4, -0.6)
    unknown = "; a method that ran once has none" if table["lower"].isna().any() else ""
    subject = phrases.score(ranking.design) + style.top(len(methods), len(ranking.methods))
    style.titled(
        ax, f"{subject}, with {phrases.percent(level)} intervals{unknown}", ax.get_xlabel()
    )
    return ax
