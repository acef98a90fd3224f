"""Plots of a ranking. Beyond forty methods, they show the leading forty."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from bayesbench.analysis.ranking import questions, summary
from bayesbench.analysis.ranking.fit import RankingFit
from bayesbench.base.arrays import Flags, Floats, Label
from bayesbench.output.plots import leaderboard, style
from bayesbench.output.plots.style import BLUE, FONT, GREY, INK, ORANGE, PALE, ROW, WIDTH, Canvas
from bayesbench.output.words import design as phrases

_MOST_NUMBERED = 12


def _leaders(ranking: RankingFit, ax: Axes | None = None) -> tuple[list[Label], str]:
    """The methods that fit, and words for the title if that is not all of them."""
    most = min(style.MOST_METHODS, max(style.rows_that_fit(ax), 2)) if ax else style.MOST_METHODS
    return ranking.methods[:most], style.top(most, len(ranking.methods))


def _score_label(ranking: RankingFit) -> str:
    return f"{ranking.scale.words.mean} {phrases.score(ranking.design)}"


def ranks(ranking: RankingFit, canvas: Canvas, level: float = 0.95) -> Axes:
    """Each mean with its own interval, and its simultaneous rank set."""
    ax = canvas(WIDTH, 1.5 + 0.9 * ROW * len(_leaders(ranking)[0]))
    methods, cut = _leaders(ranking, ax)
    table = summary.summary(ranking, level).xs("classical", level="approach").iloc[: len(methods)]
    y = np.arange(len(methods))
    for chosen, approach, label in (
        (table["in_best_set"], "posterior", "may be best"),
        (~table["in_best_set"], "classical", "shown not to be"),
    ):
        if chosen.any():
            style.intervals(ax, table[chosen], y[chosen], approach, centre="mean")
            ax.lines[-1].set_label(label)
    style.label_rows(ax, y, methods)
    ax.set_ylim(len(y) - 0.4, -0.6)
    ax.grid(axis="y", color=PALE, linewidth=0.4)
    for row, (low, high) in enumerate(table[["rank_lower", "rank_upper"]].to_numpy()):
        text = f"rank {low} to {high}" if high > low else f"rank {low}"
        ax.annotate(
            text, (1.02, row), xycoords=("axes fraction", "data"), va="center", fontsize=FONT
        )
    if ranking.scale.axis == "log":
        style.logarithmic(ax, "x")
    style.titled(ax, f"Means and {phrases.percent(level)} rank sets{cut}", _score_label(ranking))
    style.legend(ax)
    return ax


def _matrix(ax: Axes, values: Floats, methods: list[Label], label: str, **colours: Any) -> None:
    size = len(methods)
    edges = np.arange(size + 1) - 0.5
    mesh = ax.pcolormesh(edges, edges, values, edgecolors="white", linewidth=0.4, **colours)
    bar = ax.figure.colorbar(mesh, ax=ax, shrink=min(1, 14 / size), aspect=25)
    bar.set_label(style.caption(label, 34), fontsize=FONT)
    bar.ax.tick_params(labelsize=FONT)
    style.label_rows(ax, range(size), methods)
    ax.set_ylim(size - 0.5, -0.5)


def probabilities(ranking: RankingFit, canvas: Canvas) -> Axes:
    """The posterior probability of each rank for each method's mean."""
    ax = canvas(WIDTH, 1.7 + 0.8 * ROW * max(len(_leaders(ranking)[0]), 4))
    methods, cut = _leaders(ranking, ax)
    size = len(methods)
    values = summary.rank_probabilities(ranking).to_numpy()[:size, :size]
    _matrix(ax, values, methods, "posterior probability", cmap="Blues", vmin=0, vmax=1)
    for (row, column), value in np.ndenumerate(values if size <= 10 else []):
        if value >= 0.005:
            ax.text(
                column,
                row,
                f"{value:.2f}",
                ha="center",
                va="center",
                fontsize=FONT - 1,
                color="white" if value > 0.55 else INK,
            )
    ticks = np.arange(0, size, -(-size // 14))
    ax.set_xticks(ticks, ticks + 1)
    style.titled(ax, f"Rank probabilities{cut}", "rank of the mean")
    return ax


def _clearly_better(ranking: RankingFit, level: float) -> Flags:
    """Where the row's simultaneous interval shows that it beats the column."""
    inference = ranking.inference
    return inference.clearly_better("classical", inference.pair_level("classical", "max_t", level))


def contrasts(ranking: RankingFit, canvas: Canvas, level: float = 0.95) -> Axes:
    """The size of every contrast, with a triangle where its simultaneous interval excludes none."""
    ax = canvas(
        WIDTH + 0.04 * len(_leaders(ranking)[0]),
        3.3 + 0.72 * ROW * max(len(_leaders(ranking)[0]), 6),
    )
    methods, cut = _leaders(ranking, ax)
    size, scale = len(methods), ranking.scale
    means = ranking.means.as_scored.values[:size]
    size_of = (
        f"difference in {ranking.design.analysed_score}" if scale.linear else scale.words.working
    )
    label = f"absolute {size_of}"
    _matrix(
        ax,
        np.abs(means[:, None] - means),
        methods,
        label,
        cmap="Blues",
        vmin=0,
        vmax=1.7 * np.ptp(means) or 1,
    )
    better = _clearly_better(ranking, level)[:size, :size]
    marks = {
        "linestyle": "none",
        "markersize": np.clip(40 / size, 3.5, 6),
        "color": INK,
        "markeredgewidth": 0.6,
    }
    lift = 0.22 if size <= _MOST_NUMBERED else 0.0
    for where, marker, fill, meaning in (
        (better.T, "^", INK, "better"),
        (better, "v", "white", "worse"),
    ):
        x, y = np.nonzero(where)
        ax.plot(
            x, y - lift, marker=marker, markerfacecolor=fill, label=f"row is {meaning}", **marks
        )
    if lift:
        gaps = ranking.means.scale.inverse(means[:, None] - means)
        for row, column in np.argwhere(~np.eye(size, dtype=bool)):
            text = f"{gaps[row, column]:.{2 if scale.linear else 3}g}"
            ax.text(column, row + 0.15, text, ha="center", va="center", fontsize=FONT - size / 4)
    ax.set_xticks(range(size), style.distinct(methods, 24), rotation=90)
    style.titled(ax, f"Contrasts, {phrases.percent(level)} simultaneous{cut}")
    style.legend(ax)
    return ax


def cost(ranking: RankingFit, canvas: Canvas, level: float = 0.95) -> Axes:
    """Mean score against mean cost, with the Pareto front."""
    costs = questions.costs(ranking, 0.9, None, level).xs("mean", level="measure")
    ax = canvas(WIDTH, max(3.8, 1.4 + 0.7 * ROW * len(_leaders(ranking)[0])))
    methods, cut = _leaders(ranking, ax)
    scores = summary.summary(ranking, level).xs("classical", level="approach").iloc[: len(methods)]
    costs = costs.iloc[: len(methods)]
    front = questions.pareto(ranking, None, 100)["on_front"].to_numpy()[: len(methods)]
    x, y = costs["estimate"].to_numpy(), scores["mean"].to_numpy()
    ax.hlines(y, np.maximum(costs["lower"], x / 3), costs["upper"], color=GREY, linewidth=0.8)
    ax.vlines(x, scores["lower"], scores["upper"], color=GREY, linewidth=0.8)
    order = np.flatnonzero(front)[np.argsort(x[front])]
    ax.plot(
        x[order],
        y[order],
        "o-",
        drawstyle="steps-post",
        color=BLUE,
        linewidth=1,
        label="on the Pareto front",
    )
    ax.plot(x[~front], y[~front], "s", color=ORANGE, markerfacecolor="white", label="dominated")
    if x.min() > 0 and x.max() > 20 * x.min():
        style.logarithmic(ax, "x")
    # Names stand in a column, in the order of their points, so that none can overlap.
    order = np.argsort(y, kind="stable")
    (low, high) = ax.get_ylim()
    gap, names = min(1 / len(y), 0.07), style.distinct(methods, 28)
    steps = gap * np.arange(len(y))
    heights = np.maximum.accumulate((y[order] - low) / (high - low) - steps)
    line = {"arrowstyle": "-", "color": "#BBBBBB", "linewidth": 0.5, "relpos": (0, 0.5)}
    for j, height in zip(order, np.minimum(heights, 1 - gap / 2 - steps[-1]) + steps, strict=True):
        ax.annotate(
            names[j],
            (x[j], y[j]),
            (1.04, height),
            textcoords="axes fraction",
            va="center",
            fontsize=FONT,
            arrowprops=line,
            zorder=1,
        )
    style.titled(
        ax, f"Score against cost{cut}", f"mean {ranking.options.cost}", _score_label(ranking)
    )
    style.legend(ax)
    return ax


def profile(ranking: RankingFit, canvas: Canvas, level: float = 0.95) -> Axes:
    """The share of runs better than each threshold, for the leading methods."""
    table = questions.profile(ranking, None, 500, level)
    methods = ranking.methods[: style.MOST_SERIES]
    ax = canvas(WIDTH, 3.8)
    for i, (method, label) in enumerate(zip(methods, style.named(methods), strict=True)):
        rows = table.loc[method]
        ax.fill_between(
            rows.index,
            rows["lower"],
            rows["upper"],
            color=style.series(i)["color"],
            alpha=0.2 / np.sqrt(len(methods)),
            linewidth=0,
        )
        ax.plot(
            rows.index,
            rows["estimate"],
            label=label,
            linewidth=1.1,
            marker=style.MARKERS[i],
            markersize=4,
            markerfacecolor="white",
            markevery=(i, style.MOST_SERIES),
            **style.series(i),
        )
    cut = style.top(len(methods), len(ranking.methods))
    ax.set_ylim(0, 1.02)
    thresholds = table.loc[methods[0]].index.to_numpy()
    middle = float(np.median(np.abs(thresholds)))
    if thresholds.min() > 0 and thresholds.max() > 20 * middle:
        style.logarithmic(ax, "x")
    elif middle and np.abs(thresholds).max() > 20 * middle:  # a long tail would squeeze the rest
        ax.set_xscale("symlog", linthresh=10 ** np.ceil(np.log10(middle)))
        ax.xaxis.set_major_formatter("{x:g}")
    if len(thresholds) > 10:  # one stray run would take up much of the axis
        ax.set_xlim(left=thresholds[1])
    style.titled(
        ax,
        f"Performance profiles{cut}",
        phrases.score(ranking.design),
        "share of runs that are better",
    )
    style.legend(ax)
    return ax


KINDS = {
    "ranks": ranks,
    "probabilities": probabilities,
    "contrasts": contrasts,
    "cost": cost,
    "profile": profile,
    "critical_difference": leaderboard.critical_difference,
    "aggregates": leaderboard.aggregates,
}
