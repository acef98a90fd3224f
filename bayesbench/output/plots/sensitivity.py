"""The plot of a sensitivity sweep."""

import pandas as pd
from matplotlib.axes import Axes

from bayesbench.analysis.sensitivity.sweep import BASELINE, OTHER_UNITS, SweepRecord
from bayesbench.base import checks
from bayesbench.estimation.estimand import WIN_RATE
from bayesbench.output.plots import style
from bayesbench.output.plots.style import GREY, INK, ORANGE, ROW, WIDTH, Canvas

_MOST_CHOICES = 14


def _sweep_rows(result: SweepRecord, target: str, most: int) -> tuple[pd.DataFrame, pd.Series]:
    """The rows on the baseline's scale, and each one's label. A long axis shares one label."""
    table = result.rows.xs(target, level="target").reset_index()
    on_other_scale = table["axis"].str.contains(OTHER_UNITS)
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


def sweep(result: SweepRecord, canvas: Canvas, target: str | None = None) -> Axes:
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
        ax.axvline(
            WIN_RATE.null if target == WIN_RATE.name else result.null, color=INK, linewidth=0.7
        )
    other = set(labels[table["changes_question"]])
    style.label_rows(
        ax, range(len(names)), [f"{name} *" if name in other else name for name in names]
    )
    ax.set_ylim(len(names) - 0.4, -0.6)
    style.titled(
        ax,
        f"Sensitivity of {result.subject}",
        f"{target} estimate; * changes the question" if other else f"{target} estimate",
    )
    style.legend(ax)
    return ax


KINDS = {"sweep": sweep}
