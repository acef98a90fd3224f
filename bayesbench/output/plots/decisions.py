"""Plots of sensitivity sweeps, plans and calibrations."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from bayesbench.analysis.calibration.result import Calibration
from bayesbench.analysis.planning.plan import Plan
from bayesbench.analysis.sensitivity.sweep import BASELINE, Sensitivity
from bayesbench.data import checks
from bayesbench.output.plots import style
from bayesbench.output.plots.style import GREY, INK, ORANGE, ROW, WIDTH, Canvas

_MOST_CHOICES = 14


def _sweep_rows(result: Sensitivity, target: str, most: int) -> tuple[pd.DataFrame, pd.Series]:
    """The rows on the baseline's scale, and each one's label. A long axis shares one label."""
    table = result.rows.xs(target, level="target").reset_index()
    on_other_scale = table["axis"].str.contains(r"\b(?:scale|score)\b")
    table = (
        table[~on_other_scale]
        if (~on_other_scale).sum() > 2
        else table[table["axis"] != "baseline"]
    )
    choices = table.groupby("axis")["choice"].transform("nunique")
    labels = (table["axis"] + ": " + table["choice"]).where(
        choices <= most, table["axis"] + ": all " + choices.astype(str)
    )
    return table, labels.where(table["axis"] != "baseline", BASELINE)


def sweep(result: Sensitivity, canvas: Canvas, target: str | None = None) -> Axes:
    """Every choice's interval for one target. Choices on another scale are left out."""
    targets = list(result.rows.index.unique("target"))
    checks.one_of("target", target := target or targets[0], targets)
    table, labels = _sweep_rows(
        result, target, 40 if len(result.rows.index.unique("axis")) == 2 else _MOST_CHOICES
    )
    ax = canvas(WIDTH, 1.6 + 0.9 * ROW * labels.nunique())
    if labels.nunique() > style.rows_that_fit(ax):
        table, labels = _sweep_rows(result, target, 1)
    y, names = pd.factorize(labels)
    for approach, offset in style.OFFSET.items():
        chosen = (table["approach"] == approach).to_numpy()
        style.intervals(ax, table[chosen], y[chosen] + offset, approach)
    if (flipped := table["flipped"].to_numpy()).any():
        ax.plot(
            table["estimate"][flipped],
            y[flipped],
            "x",
            color=ORANGE,
            markersize=9,
            markeredgewidth=1.6,
            label="conclusion flips",
        )
    ax.axvline(table["estimate"].iloc[0], color=GREY, linestyle=":", linewidth=0.8)
    if result.null is not None:
        ax.axvline(0.5 if target == "win_rate" else result.null, color=INK, linewidth=0.7)
    other = set(labels[table["changes_question"]])
    style.label_rows(ax, range(len(names)), [name + " *" * (name in other) for name in names])
    ax.set_ylim(len(names) - 0.4, -0.6)
    style.titled(
        ax,
        f"Sensitivity of {result.subject}",
        f"{target} estimate" + "; * changes the question" * bool(other),
    )
    style.legend(ax)
    return ax


def budget(plan: Plan, canvas: Canvas) -> Axes:
    """The expected half-width of each design against its cost."""
    ax = canvas(WIDTH, 3.8)
    for i, (design, curve) in enumerate(plan.curve.groupby("design", sort=False)):
        ax.plot(curve["cost"], curve["half_width"], label=design, linewidth=1.3, **style.series(i))
    planned = plan.rows[np.isfinite(plan.rows["cost"])]
    for approach, look in (("plug_in", "classical"), ("posterior", "posterior")):
        rows = planned[planned.index.get_level_values("approach") == approach]
        marks: dict[str, Any] = style.APPROACH[look] | {
            "color": INK,
            "linestyle": "none",
            "markersize": 4.5,
        }
        ax.plot(rows["cost"], rows["half_width"], label=f"{approach} plan", **marks)
    for value, line, label in (
        (plan.half_width, ax.axhline, "goal"),
        (plan.budget, ax.axvline, "budget"),
    ):
        if value:
            line(value, color=GREY, linewidth=0.7, label=label)
    style.logarithmic(ax, "x")
    if (plan.curve["half_width"] > 0).all():
        style.logarithmic(ax, "y")
    style.titled(ax, "Interval width against budget", "cost", "expected half-width")
    style.legend(ax, 3)
    return ax


def rates(result: Calibration, canvas: Canvas, level: float = 0.95) -> Axes:
    """The highest false-positive rate among the scenarios, and its upper bound."""
    table = result.rates(level).xs("classical", level="approach").reset_index()
    worst = table.loc[table.groupby("cutoff")["estimate"].idxmax()]
    x, ax, several = worst["cutoff"], canvas(WIDTH, 3.6), len(result.labels) > 1
    ax.fill_between(
        x, worst["lower"], worst["upper"], color=style.PALE, linewidth=0, label="Wilson interval"
    )
    ax.plot(
        x,
        worst["estimate"],
        "o",
        color=style.BLUE,
        markersize=3.5,
        label="highest rate" if several else "rate",
    )
    ax.plot(x, worst["smoothed"], color=style.BLUE, linewidth=0.8)
    ax.plot(
        x,
        table.groupby("cutoff")["bound"].max(),
        color=INK,
        linestyle="--",
        linewidth=1,
        label="upper bound",
    )
    ax.axhline(result.selection.alpha, color=GREY, linewidth=0.8, label="target")
    if result.cutoff is not None:
        ax.axvline(
            result.cutoff, color=ORANGE, linestyle="-.", linewidth=1.2, label="chosen cutoff"
        )
    ax.set_ylim(bottom=0)
    title = (
        "No cutoff passes"
        if result.cutoff is None
        else f"False-positive rate; the cutoff is {result.cutoff:.5g}"
    )
    style.titled(
        ax,
        title,
        f"cutoff (positive {'above' if result.sign > 0 else 'below'} it)",
        "false-positive rate",
    )
    style.legend(ax, 5)
    return ax
