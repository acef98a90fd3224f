"""Plots of performance measures."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from bayesbench.analysis.performance.measures import MEASURES
from bayesbench.analysis.performance.record import PerformanceRecord
from bayesbench.base.arrays import Label
from bayesbench.output.plots import style
from bayesbench.output.plots.style import FONT, GREY, INK, ORANGE, WIDTH, Canvas
from bayesbench.output.words.design import percent

_MOST_INTERVALS = 2000


def nested_loop(result: PerformanceRecord, canvas: Canvas, measure: str = "bias") -> Axes:
    """One measure across all scenarios, above the factor levels (Rücker and Schwarzer 2014)."""
    estimate, runs = result.estimates(measure)[0], result.raw.runs
    factors, edges = runs.scenarios.factors, np.arange(len(estimate) + 1)
    ax = canvas(WIDTH, 3.4 + 0.5 * factors.shape[1])
    for j, label in enumerate(style.named(runs.methods)):
        ax.stairs(
            estimate[:, j],
            edges,
            baseline=None,
            label=label,
            linewidth=1.1,
            **style.series(j),
        )
    if aim := MEASURES[measure].aim:
        ax.axhline(aim(result.raw), color=GREY, linewidth=0.6)
    low, high = ax.get_ylim()
    ticks, band = [y for y in ax.get_yticks() if low <= y <= high], 0.22 * (high - low)
    for depth, (name, values) in enumerate(factors.items(), 1):
        levels = pd.Index(values.unique())
        code, base = levels.get_indexer(values), low - depth * band
        ax.stairs(
            base + band * (0.1 + 0.4 * code / max(code.max(), 1)),
            edges,
            baseline=None,
            color=INK,
            linewidth=0.7,
        )
        names = ", ".join(map(str, levels)) if len(levels) <= 8 else f"{levels[0]} to {levels[-1]}"
        ax.text(
            0.005 * edges[-1],
            base + 0.58 * band,
            style.plain(f"{name}: {names}", 90),
            fontsize=FONT - 1,
        )
    ax.set(xlim=(0, edges[-1]), xticks=[], yticks=ticks, ylim=(low - factors.shape[1] * band, high))
    style.titled(ax, f"{measure} in every scenario", f"{len(estimate):,} scenarios", measure)
    style.legend(ax, 5)
    return ax


def zip_plot(
    result: PerformanceRecord,
    canvas: Canvas,
    method: Label | None = None,
    scenario: Label | None = None,
) -> Axes:
    """One method's intervals in one scenario, sorted by how nearly they miss the truth."""
    raw, runs = result.raw, result.raw.runs
    j = 0 if method is None else result.table.locate([method])[0]
    s = 0 if scenario is None else runs.scenarios.locate([scenario])[0]
    rows = (runs.scenario == s) & ~np.isnan(runs.values[:, j])
    lower, upper = ((limit - raw.columns["truth"])[rows, j] for limit in raw.limits())
    error = raw.error[rows, j]
    with np.errstate(divide="ignore", invalid="ignore"):
        order = np.argsort(np.abs(error) / np.where(error > 0, error - lower, upper - error))
    missed, centile = (lower > 0) | (upper < 0), np.empty(len(order))
    centile[order] = 100 * (np.arange(len(order)) + 0.5) / len(order)
    shown = np.isin(np.arange(len(order)), order[:: -(-len(order) // _MOST_INTERVALS)])
    ax, width = canvas(4.6, 4.2), np.clip(200 / len(order), 0.3, 2)
    for chosen, colour, label in ((~missed, "#A9CDE3", "covers"), (missed, ORANGE, "misses")):
        ax.hlines(
            centile[chosen & shown],
            lower[chosen & shown],
            upper[chosen & shown],
            color=colour,
            linewidth=width,
            label=label,
        )
    ax.axvline(0, color=INK, linewidth=0.7)
    ax.axhline(
        100 * raw.level,
        color=INK,
        linestyle="--",
        linewidth=0.8,
        label=f"nominal {percent(raw.level)}",
    )
    where = f", {runs.scenarios.labels[s]}" if len(runs.scenarios) > 1 else ""
    ax.set_ylim(0, 100)
    style.titled(
        ax,
        f"{runs.methods[j]}{where}: {1 - missed.mean():.1%} cover",
        "interval less the truth",
        "centile of the standardised error",
    )
    style.legend(ax)
    return ax


KINDS = {"nested_loop": nested_loop, "zip": zip_plot}
