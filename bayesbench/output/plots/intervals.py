"""Plots of a simulation's single runs: zip plots, and one method against another."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from matplotlib.axes import Axes

from bayesbench.analysis.performance.record import PerformanceRecord
from bayesbench.analysis.performance.simulation import Simulation
from bayesbench.base import checks
from bayesbench.base.arrays import Flags, Floats, Label
from bayesbench.output.plots import style
from bayesbench.output.plots.style import BLUE, FONT, GREY, INK, ORANGE, WIDTH, Canvas
from bayesbench.output.words.design import percent

_MOST_COLUMNS, _MOST_ROWS = 5, 4
_LINES_PER_PANEL, _MOST_POINTS = 200, 2000
# A panel is 1 wide and 100 high, and has this much room above it for its coverage.
_GAP = 22


def chosen_part(record: PerformanceRecord, estimand: Label | None) -> tuple[Simulation, str]:
    """That estimand or else the first, and the words that name it in a title."""
    part = record.chosen(estimand)[0]
    return part, "" if part.estimand is None else f" for {part.estimand}"


def _several(given: Label | list[Label]) -> list[Label]:
    return given if isinstance(given, list) else [given]


def _farthest(distance: Floats, most: int) -> list[int]:
    return sorted(np.argsort(-np.nan_to_num(distance, nan=-1), kind="stable")[:most].tolist())


def zip_plot(
    record: PerformanceRecord,
    canvas: Canvas,
    method: Label | list[Label] | None = None,
    scenario: Label | list[Label] | None = None,
    estimand: Label | None = None,
) -> Axes:
    """A panel for each method and scenario: its intervals, by how nearly they miss the truth."""
    part, subject = chosen_part(record, estimand)
    raw, runs, coverage = part.raw, part.raw.runs, part.cells("coverage")
    miss = np.abs(coverage.estimate - raw.level)
    having = np.flatnonzero(coverage.count.any(axis=0))
    columns = having[_farthest(np.fmax.reduce(miss[:, having], axis=0), _MOST_COLUMNS)].tolist()
    columns = columns if method is None else part.table.locate(_several(method))
    rows = _farthest(np.fmax.reduce(miss[:, columns], axis=1), _MOST_ROWS)
    rows = rows if scenario is None else runs.scenarios.locate(_several(scenario))
    ax = canvas(
        min(WIDTH, 2.8 + 1.9 * len(columns)), 1.9 + (1.5 if len(rows) > 1 else 2.4) * len(rows)
    )
    ends = np.array(raw.limits) - raw.columns["truth"]
    shown = np.abs(ends[:, np.isin(runs.scenario, rows)][..., columns])
    reach = 1.1 * float(np.quantile(shown[np.isfinite(shown)], 0.995)) or 1.0
    for y, s in enumerate(rows[::-1]):
        for x, j in enumerate(columns):
            _panel(
                ax,
                part,
                ends[:, raw.rows_of(ends[0], s, j), j] / (2.2 * reach),
                (s, j),
                (x, y * (100 + _GAP)),
            )
    tick = float(f"{0.55 * reach:.1g}")
    places = np.add.outer(np.arange(len(columns)), np.array([-tick, 0, tick]) / (2.2 * reach))
    ax.set_xticks(places.ravel(), [f"{x:g}" for x in (-tick, 0, tick)] * len(columns))
    bottoms = np.arange(len(rows)) * (100 + _GAP)
    names = (
        style.distinct(runs.scenarios.labels[rows[::-1]], 60) if len(runs.scenarios) > 1 else [""]
    )
    ax.set_yticks(bottoms + 50, [name.replace(", ", "\n") for name in names])
    ax.tick_params(axis="y", length=0)
    top = bottoms[-1] + 100 + _GAP
    for x, name in enumerate(style.distinct([runs.methods[j] for j in columns], 44)):
        ax.text(
            x,
            top,
            style.wrapped(name, max(80 // len(columns), 14)),
            ha="center",
            va="bottom",
            fontsize=FONT,
        )
    ax.set(xlim=(-0.5, len(columns) - 0.5), ylim=(-2, top + (28 if len(rows) > 1 else 12)))
    cut = (
        ""
        if scenario is not None or len(rows) == len(runs.scenarios)
        else f", in the {len(rows)} scenarios farthest from nominal"
    )
    if method is None and len(columns) < len(having):
        cut += f" ({len(columns)} of {len(having)} methods)"
    style.titled(
        ax, f"Intervals{subject}{cut}", "interval less the truth; the nearest misses are at the top"
    )
    style.legend(ax)
    return ax


def _panel(
    ax: Axes, part: Simulation, ends: Floats, cell: tuple[int, int], corner: tuple[float, float]
) -> None:
    """``ends`` are in panel widths. The band is the Monte Carlo interval of the coverage."""
    (x, y), coverage = corner, part.cells("coverage")
    if np.isnan(rate := coverage.estimate[cell]):
        ax.text(x, y + 50, "no runs", ha="center", color=GREY, fontsize=FONT)
        return
    with np.errstate(all="ignore"):
        nearness = np.nan_to_num(np.abs(ends.sum(axis=0)) / (ends[1] - ends[0]), nan=0)
    missed = (ends[0] > 0) | (ends[1] < 0)
    order = np.lexsort((nearness, missed))
    places = np.unique(np.linspace(0, len(order) - 1, _LINES_PER_PANEL).round().astype(int))
    lower, upper = x + ends[:, order[places]].clip(-0.47, 0.47)
    height, misses = y + 100 * (places + 0.5) / len(order), missed[order[places]]
    for chosen, colour, label in ((~misses, "#A9CDE3", "covers"), (misses, ORANGE, "misses")):
        ax.hlines(height[chosen], lower[chosen], upper[chosen], colour, linewidth=0.7, label=label)
    low, high = (y + 100 * limit[cell] for limit in coverage.limits(0.95))
    ax.fill_between(
        [x - 0.47, x + 0.47],
        low,
        high,
        color=GREY,
        alpha=0.3,
        linewidth=0,
        label="Monte Carlo limits",
    )
    nominal = f"nominal {percent(part.raw.level)}"
    ax.plot(
        [x - 0.47, x + 0.47],
        [y + 100 * part.raw.level] * 2,
        "--",
        color=INK,
        linewidth=0.7,
        label=nominal,
    )
    ax.plot([x, x], [y, y + 100], color=INK, linewidth=0.6)
    ax.text(
        x,
        y + 102,
        f"{100 * rate:.1f}% ({100 * coverage.se[cell]:.1f})",
        ha="center",
        va="bottom",
        fontsize=FONT - 1,
    )


def scatter(
    record: PerformanceRecord,
    canvas: Canvas,
    a: Label | None = None,
    b: Label | None = None,
    of: Literal["estimate", "se"] = "estimate",
    scenario: Label | list[Label] | None = None,
    estimand: Label | None = None,
) -> Axes:
    """Each run of one method against the same run of another, with their means and targets."""
    checks.one_of("of", of, ["estimate", "se"])
    part, subject = chosen_part(record, estimand)
    raw, runs = part.raw, part.raw.runs
    if len(runs.methods) < 2 or not runs.design.paired:
        raise ValueError("This plot needs two methods on the same data sets. Try kind='lollipop'.")
    named = part.table.locate(x for x in (a, b) if x is not None)
    spare = (j for j in range(len(runs.methods)) if j not in named)
    pair = [next(spare) if x is None else part.table.locate([x])[0] for x in (a, b)]
    within = (
        np.ones(len(runs.scenarios), bool)
        if scenario is None
        else runs.scenarios.mask(_several(scenario))
    )
    values = (raw.error if of == "estimate" else raw.need("se"))[within[runs.scenario]][:, pair]
    values = values[np.isfinite(values).all(axis=1)]
    if not len(values):
        raise ValueError(
            f"These methods share no run with a finite {of}. Choose others with a= and b=."
        )
    ax, points = canvas(5.2, 5.2), values[:: -(-len(values) // _MOST_POINTS)]
    ax.plot(points[:, 1], points[:, 0], ".", color=GREY, markersize=2.5, alpha=0.5, label="run")
    ax.axline((float(values.mean()),) * 2, slope=1, color=INK, linewidth=0.6, label="equal")
    mean = _averages(part, "bias" if of == "estimate" else "model_se", within, pair)
    target = (
        np.zeros(2) if of == "estimate" else _averages(part, "empirical_se", within, pair)[:, 0]
    )
    arms = np.abs(mean[:, 2:] - mean[:, :1])[:, :, None]
    ax.errorbar(
        mean[1, 0],
        mean[0, 0],
        arms[0],
        arms[1],
        "o",
        color=BLUE,
        markersize=3.5,
        label="mean, with Monte Carlo limits",
    )
    ax.axhline(
        target[0],
        color=ORANGE,
        linestyle="--",
        linewidth=0.8,
        label="truth" if of == "estimate" else "empirical SE",
    )
    ax.axvline(target[1], color=ORANGE, linestyle="--", linewidth=0.8)
    what = "estimate less the truth" if of == "estimate" else "standard error"
    first, second = (runs.methods[j] for j in pair)
    style.titled(ax, f"Each run's {what}{subject}", str(second), str(first))
    style.legend(ax)
    return ax


def _averages(part: Simulation, name: str, scenarios: Flags, methods: Sequence[int]) -> Floats:
    return np.array([part.cells(name).average(scenarios, j, 0.95) for j in methods])
