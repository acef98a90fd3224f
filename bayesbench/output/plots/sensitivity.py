"""Plots of a sensitivity sweep."""

from collections.abc import Sequence
from typing import Any

import pandas as pd
from matplotlib.axes import Axes

from bayesbench.analysis.sensitivity.record import BASELINE, OTHER_UNITS, TAU, SweepRecord
from bayesbench.base import checks
from bayesbench.estimation.estimand import POPULATION
from bayesbench.output.plots import curves, style
from bayesbench.output.plots.style import GREY, INK, ORANGE, ROW, WIDTH, Canvas

_MOST_CHOICES, _MOST_PANELS = 14, 3


def _targets(result: SweepRecord, asked: str | Sequence[str] | None) -> list[str]:
    """Those asked for; or of those that the axes can move, the first, the population and tau."""
    present = list(result.rows.index.unique("target"))
    if asked is not None:
        wanted = [asked] if isinstance(asked, str) else list(asked)
        for target in wanted:
            checks.one_of("target", target, present)
        return wanted
    movable = {x for axis in result.rows.index.unique("axis")[1:] for x in result.targets_of(axis)}
    targets = [x for x in present if x in movable] or present
    if len(targets) > _MOST_PANELS:
        return [x for x in targets if x in (targets[0], POPULATION.name, TAU)]
    return targets


def _labelled_rows(result: SweepRecord, targets: list[str], most: int) -> pd.DataFrame:
    """The rows on the baseline's scale, each with a ``label``. A long axis shares one."""
    table = result.rows.assign(moved=result.moved).reset_index()
    table = table[table["target"].isin(targets)]
    same_units, varied = ~table["axis"].str.contains(OTHER_UNITS), table["axis"] != "baseline"
    table = table[same_units if (same_units & varied).any() or not varied.any() else varied]
    choices = table.groupby("axis")["choice"].transform("nunique")
    labels = (table["axis"] + ": " + table["choice"]).where(
        choices <= most, table["axis"] + ": all " + choices.astype(str)
    )
    labels = labels.where(table["axis"] != "baseline", BASELINE)
    return table.assign(label=labels.where(~table["changes_question"], labels + " *"))


def sweep(result: SweepRecord, canvas: Canvas, target: str | Sequence[str] | None = None) -> Axes:
    """Every choice's interval, in a panel for each target. Choices in other units are left out."""
    targets, one_axis = _targets(result, target), len(result.rows.index.unique("axis")) == 2
    table = _labelled_rows(result, targets, 40 if one_axis else _MOST_CHOICES)
    ax = canvas(WIDTH + 1.5 * (len(targets) > 2), 1.6 + 0.9 * ROW * table["label"].nunique())
    if table["label"].nunique() > style.rows_that_fit(ax):
        table = _labelled_rows(result, targets, 1)
    y, names = pd.factorize(table["label"])
    note = "; * changes the question" if table["changes_question"].any() else ""
    style.titled(ax, f"Sensitivity of {result.subject}{note}")
    for name, panel in zip(targets, style.panels(ax, len(targets)), strict=True):
        _panel(panel, table.assign(y=y)[table["target"] == name], result, name)
    style.label_rows(ax, range(len(names)), names)
    ax.set_ylim(len(names) - 0.4, -0.6)
    style.legend(ax)
    return ax


def _panel(ax: Axes, rows: pd.DataFrame, result: SweepRecord, target: str) -> None:
    rows = rows.assign(y=rows["y"] + rows["approach"].map(style.OFFSET))
    for approach, chosen in rows.groupby("approach"):
        style.intervals(ax, chosen, chosen["y"], approach)
    for column, marker, label in (("flipped", "x", "conclusion flips"), ("moved", "o", "moves")):
        if len(marked := rows[rows[column]]):
            look: dict[str, Any] = {
                "color": ORANGE,
                "markersize": 9,
                "markerfacecolor": "none",
                "label": label,
            }
            ax.plot(marked["estimate"], marked["y"], marker, **look)
    ax.axvline(rows["estimate"].iloc[0], color=GREY, linestyle=":", linewidth=0.8)
    if result.null is not None:
        ax.axvline(result.null_of(target), color=INK, linewidth=0.7)
    ax.set_xlabel(style.plain(target), fontsize=style.FONT)


KINDS = {"sweep": sweep, "curve": curves.curve, "map": curves.verdict_map}
