"""Plots of performance measures. Each shows the Monte Carlo error, and any target."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from bayesbench.analysis.performance.cells import Cells
from bayesbench.analysis.performance.record import PerformanceRecord, tidy
from bayesbench.analysis.performance.simulation import Simulation
from bayesbench.base.arrays import Floats, Label
from bayesbench.data.columns import Columns, names
from bayesbench.data.labels import describe, encode
from bayesbench.output.plots import intervals, style
from bayesbench.output.plots.style import FONT, GREY, INK, PALE, ROW, WIDTH, Canvas
from bayesbench.output.words.design import percent
from bayesbench.output.words.paper_table import OFF_TARGET, heading, precision

_MOST_POINTS = 72
_MOST_ROWS, _MOST_COLUMNS = 36, 12


def _subject(
    record: PerformanceRecord, measure: str | None, estimand: Label | None
) -> tuple[Simulation, str, Cells, str]:
    """The simulation, the measure's name and cells, and the start of a title."""
    part, subject = intervals.chosen_part(record, estimand)
    name = measure or part.measures[0]
    cells = part.cells(name)
    return part, name, cells, cells.measure.bare_title + subject


def _settings(part: Simulation, name: str, level: float, by: Columns) -> tuple[pd.DataFrame, str]:
    """Rows labelled by ``setting``, few enough to read, and words for how they were chosen."""
    factors, methods = part.raw.runs.scenarios.factors, len(part.table.methods)

    def labelled(columns: Any) -> pd.DataFrame:
        rows = tidy(part, [name], level, columns)
        keys = rows.iloc[:, : rows.columns.get_loc("method")]
        return rows.assign(setting=describe(keys) or "all")

    if by is not None:
        return labelled(names(by)), ", averaged over the other factors"
    if len(factors) * methods <= _MOST_POINTS:
        return labelled(None), ""
    varied = [x for x in factors if factors[x].nunique() > 1]
    if len(varied) > 1 and factors[varied].nunique().sum() * methods <= 2 * _MOST_POINTS:
        return pd.concat(labelled([x]) for x in varied), ", averaged at each level of each factor"
    rows, most = labelled(None), max(_MOST_POINTS // methods, 3)
    distance = (rows["estimate"] - (part.cells(name).aim or 0)).abs().groupby(rows["setting"]).max()
    return rows[
        rows["setting"].isin(distance.nlargest(most).index)
    ], f", in the {most} most extreme scenarios"


def lollipop(
    record: PerformanceRecord,
    canvas: Canvas,
    measure: str | None = None,
    estimand: Label | None = None,
    by: Columns = None,
    level: float = 0.95,
) -> Axes:
    """Each method's estimate and limits, on a stem from the target."""
    part, name, cells, title = _subject(record, measure, estimand)
    rows, how = _settings(part, name, level, by)
    y, settings = pd.factorize(rows["setting"])
    methods, unit = part.table.methods, cells.measure.unit
    # One setting, or more methods than colours, leaves each point a row of its own.
    apart = len(settings) == 1 or len(methods) > style.MOST_SERIES
    ax = canvas(
        WIDTH, 1.7 + len(settings) * (ROW * len(methods) if apart else 0.1 + 0.11 * len(methods))
    )
    for j, label in enumerate(style.named(methods)):
        own = (rows["method"] == methods[j]).to_numpy()
        estimate, lower, upper = (
            unit * rows.loc[own, ["estimate", "lower", "upper"]].to_numpy(float).T
        )
        height = (
            y[own] + (j + 0.5) / len(methods) * (1 if apart else 0.76) - (0.5 if apart else 0.38)
        )
        colour = style.series(0 if apart else j)["color"]
        if cells.aim is not None:
            ax.hlines(height, unit * cells.aim, estimate, colour, linewidth=0.5, alpha=0.6)
        ax.hlines(height, lower, upper, colour, linewidth=2)
        marker = style.MARKERS[0 if apart else j]
        ax.plot(
            estimate,
            height,
            marker,
            color=colour,
            markerfacecolor="white",
            markersize=4.5,
            label=None if apart else label,
        )
    if apart:
        labels = [f"{x}: {m}" if len(settings) > 1 else m for x in settings for m in methods]
        style.label_rows(ax, (np.arange(len(labels)) + 0.5) / len(methods) - 0.5, labels)
    else:
        style.label_rows(ax, range(len(settings)), settings)
    for boundary in np.arange(len(settings) - 1) + 0.5:
        ax.axhline(boundary, color=PALE, linewidth=0.5)
    if cells.aim is not None:
        ax.axvline(unit * cells.aim, color=INK, linewidth=0.8, label="target")
    ax.set_ylim(len(settings) - 0.5, -0.5)
    style.titled(ax, title + how, f"{heading(name)}, with {percent(level)} Monte Carlo limits")
    if cells.aim is not None or not apart:
        style.legend(ax, 5)
    return ax


def _grid(factors: pd.DataFrame, methods: int) -> tuple[list[str], list[str]]:
    """The factors that go down, and those that go across so that the rows are few."""
    down, across = [x for x in factors if factors[x].nunique() > 1], list[str]()
    while len(down) > 1 and len(encode(factors, down)[1]) > _MOST_ROWS:
        narrowest = min(down[::-1], key=lambda x: factors[x].nunique())
        if methods * len(encode(factors, [*across, narrowest])[1]) > 3 * _MOST_COLUMNS:
            break
        down.remove(narrowest)
        across.append(narrowest)
    return down, across


def heat_map(
    record: PerformanceRecord,
    canvas: Canvas,
    measure: str | None = None,
    estimand: Label | None = None,
    level: float = 0.95,
) -> Axes:
    """Every scenario and method as a tile, coloured by its side of the target."""
    part, name, cells, title = _subject(record, measure, estimand)
    defined, methods, unit = (
        cells.measure.scenarios(part.raw),
        part.table.methods,
        cells.measure.unit,
    )
    factors = part.raw.runs.scenarios.factors[defined]
    (row, rows), (inner, inners) = (encode(factors, x) for x in _grid(factors, len(methods)))
    shape, column = (
        (len(rows), len(methods) * len(inners)),
        inner[:, None] + len(inners) * np.arange(len(methods)),
    )
    estimate, se, side = np.full((3, *shape), np.nan)
    for tiles, values in (
        (estimate, unit * cells.estimate),
        (se, unit * cells.se),
        (side, cells.sides(level)),
    ):
        tiles[row[:, None], column] = values[defined]
    ax = canvas(WIDTH, 2.3 + 0.8 * ROW * np.clip(shape[0], 3, _MOST_ROWS))
    mesh = ax.pcolormesh(np.ma.masked_invalid(estimate), **_colours(estimate, cells))
    ax.figure.colorbar(mesh, ax=ax, shrink=min(1, 16 / shape[0]) ** 0.5, aspect=25).ax.tick_params(
        labelsize=FONT
    )
    show, off = precision(se.ravel().tolist(), name), np.abs(side) == 1
    if shape[1] <= _MOST_COLUMNS and shape[0] <= _MOST_ROWS:
        for i, j in np.argwhere(~np.isnan(estimate)):
            error = f" ({show(se[i, j])})" if shape[1] <= 4 else ""
            text = f"{show(estimate[i, j])}{error}{OFF_TARGET if off[i, j] else ''}"
            ax.text(
                j + 0.5,
                i + 0.5,
                text,
                ha="center",
                va="center",
                fontsize=FONT - (1 if shape[1] <= 6 else 2.5),
            )
    else:
        ax.plot(*(np.argwhere(off)[:, ::-1].T + 0.5), "*", color=INK, markersize=2.5)
    step = -(-shape[0] // _MOST_ROWS)
    style.label_rows(ax, np.arange(shape[0])[::step] + 0.5, (describe(rows) or [""])[::step])
    _label_columns(ax, methods, inners)
    ax.set_ylim(shape[0], 0)
    target = (
        "" if cells.aim is None else f"; {OFF_TARGET} is off the target of {unit * cells.aim:g}"
    )
    typical = show(float(np.median(se[np.isfinite(se)]))) if np.isfinite(se).any() else "unknown"
    style.titled(
        ax,
        f"{title}{' (%)' if '%' in heading(name) else ''}: typical Monte Carlo SE "
        f"{typical}{target}",
        ", ".join(map(str, inners)),
    )
    return ax


def _colours(values: Floats, cells: Cells) -> dict[str, Any]:
    """Pale enough for black numbers; around a target, white is on it."""
    finite = values[np.isfinite(values)]
    if cells.aim is None:
        return {
            "cmap": "Blues",
            "vmin": finite.min(),
            "vmax": finite.min() + (1.6 * np.ptp(finite) or 1),
        }
    aim = cells.measure.unit * cells.aim
    reach = 1.5 * np.abs(finite - aim).max() or 1
    return {"cmap": "RdBu_r", "vmin": aim - reach, "vmax": aim + reach}


def _label_columns(ax: Axes, methods: tuple[Label, ...], inners: pd.DataFrame) -> None:
    labels, each = style.distinct(methods, 36), len(inners)
    if each == 1 and len(methods) > 5:
        ax.set_xticks(np.arange(len(methods)) + 0.5, labels, rotation=90)
        return
    labels = [style.wrapped(x, 56 // len(methods)) for x in labels]
    if each == 1:
        ax.set_xticks(np.arange(len(methods)) + 0.5, labels)
        return
    levels = style.distinct(inners.astype(str).agg(", ".join, axis=1), 16) * len(methods)
    crowded = len(levels) * max(map(len, levels)) > 50
    ax.set_xticks(np.arange(len(levels)) + 0.5, levels, rotation=90 if crowded else 0)
    top = ax.secondary_xaxis("top")
    top.set_xticks((np.arange(len(methods)) + 0.5) * each, labels, fontsize=FONT)
    for boundary in range(each, len(levels), each):
        ax.axvline(boundary, color=INK, linewidth=0.8)


def nested_loop(
    record: PerformanceRecord,
    canvas: Canvas,
    measure: str | None = None,
    estimand: Label | None = None,
    level: float = 0.95,
) -> Axes:
    """One measure across all scenarios, above the factor levels (Rücker and Schwarzer 2014)."""
    part, name, cells, title = _subject(record, measure, estimand)
    defined, unit = cells.measure.scenarios(part.raw), cells.measure.unit
    estimate, lower, upper = (
        unit * np.where(np.isinf(x), np.nan, x)[defined]
        for x in (cells.estimate, *cells.limits(level))
    )
    factors, edges = part.raw.runs.scenarios.factors[defined], np.arange(len(estimate) + 1)
    ax = canvas(WIDTH + (2 if len(estimate) > 60 else 0), 3.6 + 0.5 * factors.shape[1])
    for j, label in enumerate(style.named(part.table.methods)):
        look = style.series(j)
        ax.fill_between(
            edges.repeat(2)[1:-1],
            lower[:, j].repeat(2),
            upper[:, j].repeat(2),
            color=look["color"],
            alpha=0.15,
            linewidth=0,
        )
        ax.stairs(
            estimate[:, j],
            edges,
            baseline=None,
            label=label,
            linewidth=0.8 if len(estimate) > 60 else 1.2,
            **look,
        )
    if cells.aim is not None:
        ax.axhline(unit * cells.aim, color=GREY, linewidth=0.8, label="target")
    low, high = ax.get_ylim()
    ticks, band = [y for y in ax.get_yticks() if low <= y <= high], 0.2 * (high - low)
    for depth, factor in enumerate(factors, 1):
        (code, table), base = encode(factors, [factor]), low - depth * band
        levels = table[factor].tolist()
        ax.stairs(
            base + band * (0.1 + 0.4 * code / max(len(levels) - 1, 1)),
            edges,
            baseline=None,
            color=INK,
            linewidth=0.7,
        )
        listed = ", ".join(map(str, levels)) if len(levels) <= 8 else f"{levels[0]} to {levels[-1]}"
        ax.text(
            0.005 * edges[-1],
            base + 0.58 * band,
            style.plain(f"{factor}: {listed}", 90),
            fontsize=FONT - 1,
        )
    ax.set(xlim=(0, edges[-1]), xticks=[], yticks=ticks, ylim=(low - factors.shape[1] * band, high))
    style.titled(
        ax,
        f"{title} in every scenario",
        f"{len(estimate):,} scenarios; bands are {percent(level)} Monte Carlo limits",
        heading(name),
    )
    style.legend(ax, 5)
    return ax


KINDS = {
    "nested_loop": nested_loop,
    "lollipop": lollipop,
    "heat_map": heat_map,
    "zip": intervals.zip_plot,
    "scatter": intervals.scatter,
}
