"""A conclusion along one numeric axis of a sweep, and over two."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap

from bayesbench.analysis.sensitivity.record import TAU, SweepRecord
from bayesbench.base import checks
from bayesbench.base.arrays import Floats
from bayesbench.output.plots import style
from bayesbench.output.plots.style import BLUE, FONT, GREY, INK, WIDTH, Canvas
from bayesbench.output.words.design import percent

# They differ in lightness too, so that they survive greyscale.
_VERDICTS = {
    "inconclusive": "#FFFFFF",
    "better": "#CBE1EF",
    "worse": "#E8955C",
    "equivalent": "#C9C9A8",
}
_CHANCES = {
    "p_better": "better",
    "p_equivalent": "within the margin",
    "p_superior": "better by more",
}
_AXIS_LABELS = {
    "mean_scale": "SD of a normal prior on the mean, at no difference",
    "tau_scale": "scale of a half-normal prior on tau",
}


def _grid(
    result: SweepRecord, target: str | None, count: int
) -> tuple[pd.DataFrame, list[str], str]:
    """The posterior rows of the one axis with so many parts, with a column of numbers for each."""
    axes = [x for x in result.rows.index.unique("axis")[1:] if len(x.split(" x ")) == count]
    example = "mean_scale=True" if count == 1 else "mean_scale=True, margin=[...], cross=True"
    wanted = "one axis" if count == 1 else "two axes"
    fix = f"This plot needs a comparison's sweep over {wanted} of numbers"
    if len(axes) != 1 or "p_better" not in result.rows:
        raise ValueError(f"{fix}, such as sensitivity({example}).")
    names, target = axes[0].split(" x "), target or _usual_target(result, axes[0])
    checks.one_of("target", target, list(result.rows.index.unique("target")))
    rows = result.rows.xs((axes[0], target, "posterior"), level=["axis", "target", "approach"])
    labels = rows.index.to_series().str.split(" | ", regex=False, expand=True)
    values = labels.apply(pd.to_numeric, errors="coerce").set_axis(names, axis=1)
    if not (values > 0).all(axis=None) or (values.nunique() < 2).any():
        raise ValueError(f"{fix}, with several values above 0, such as sensitivity({example}).")
    return rows.join(values).sort_values(names), names, target


def _usual_target(result: SweepRecord, axis: str) -> str:
    movable = result.targets_of(axis)
    return next(x for x in (*result.acts_on.get(axis, ()), *movable) if x in movable)


def _edges(values: Any) -> Floats:
    """Of cells around increasing values, on a log axis."""
    logs = np.log(np.asarray(values, dtype=float))
    return np.asarray(np.exp([logs[0], *(logs[1:] + logs[:-1]) / 2, logs[-1]]))


def curve(result: SweepRecord, canvas: Canvas, target: str | None = None) -> Axes:
    """The posterior's interval along a prior's scale, or its probabilities along the margin."""
    rows, (name,), target = _grid(result, target, 1)
    ax, x = canvas(WIDTH, 3.6), rows[name]
    edges = _edges(x)
    for verdict, left, right in zip(rows["verdict"], edges, edges[1:], strict=False):
        if verdict not in ("", "inconclusive"):
            ax.axvspan(left, right, color=_VERDICTS[verdict], linewidth=0, label=verdict, zorder=0)
    if name == "margin" and target != TAU:
        chances = [column for column in _CHANCES if column in rows and rows[column].notna().any()]
        for k, column in enumerate(chances):
            ax.plot(x, rows[column], label=_CHANCES[column], **style.series(k))
        ax.set_ylim(-0.02, 1.02)
        measure = "posterior probability"
    else:
        ax.plot(x, rows["estimate"], color=BLUE, marker="o", markersize=3, label="posterior median")
        for limit in ("lower", "upper"):
            ax.plot(x, rows[limit], "--", color=BLUE, label=f"{percent(result.level)} limits")
        reported = result.rows.xs((target, "posterior"), level=["target", "approach"]).iloc[0]
        for limit in ("lower", "upper"):
            ax.axhline(reported[limit], color=GREY, linestyle=":", label="as reported")
        ax.axhline(result.null_of(target), color=INK, linewidth=0.7)
        measure = target
    ax.set_xlim(edges[0], edges[-1])
    style.logarithmic(ax, "x")
    title = f"{result.subject}, {target}" + ("" if target == TAU else ": shaded by verdict")
    style.titled(ax, title, _AXIS_LABELS.get(name, name), measure)
    style.legend(ax)
    return ax


def verdict_map(result: SweepRecord, canvas: Canvas, target: str | None = None) -> Axes:
    """The posterior's verdict over two axes, with the probability behind it in each cell."""
    rows, (across, up), target = _grid(result, target, 2)
    if target == TAU:
        raise ValueError("tau has no verdict to map. Choose another target.")
    chance = "p_equivalent" if "margin" in (across, up) else "p_better"
    if rows[chance].isna().all():
        raise ValueError(f"{target} has no {chance} to map. Choose another target or axis.")
    table = rows.assign(code=rows["verdict"].map(list(_VERDICTS).index))
    codes, chances = (table.pivot(index=up, columns=across, values=x) for x in ("code", chance))
    ax, colours = canvas(WIDTH, 4.6), ListedColormap(list(_VERDICTS.values()))
    ax.imshow(codes, colours, vmin=0, vmax=len(_VERDICTS) - 1, origin="lower", aspect="auto")
    if max(codes.shape) <= 20:
        for (row, column), value in np.ndenumerate(chances):
            text = (
                f"{min(max(value, 0.01), 0.99):.2f}".removeprefix("0") if np.isfinite(value) else ""
            )
            beyond = ">" if value > 0.995 else "<" if value < 0.005 else ""
            ax.text(
                column, row, beyond + text, ha="center", va="center", color=INK, fontsize=FONT - 2
            )
    for verdict in rows["verdict"].unique():
        ax.fill([], [], facecolor=_VERDICTS[verdict], edgecolor=GREY, label=verdict)
    for axis, values in ((ax.xaxis, codes.columns), (ax.yaxis, codes.index)):
        places = range(0, len(values), -(-len(values) // 8))
        axis.set_ticks(places, [f"{values[k]:g}" for k in places])
    title = (
        f"{result.subject}, {target}: the verdict, and the probability of being {_CHANCES[chance]}"
    )
    style.titled(ax, title, *(_AXIS_LABELS.get(name, name) for name in (across, up)))
    style.legend(ax)
    return ax
