"""The shared look. Series differ in marker or dash as well as colour, so they survive greyscale."""

import textwrap
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

# Gives axes for a plot that would like this width and height, in inches.
Canvas = Callable[[float, float], Axes]

WIDTH, ROW, FONT = 7.0, 0.24, 8.5
# From Okabe and Ito's colour-blind safe palette.
BLUE, ORANGE, INK, GREY, PALE = "#0072B2", "#D55E00", "#222222", "#767676", "#DDDDDD"
SKY = "#7FB8D8"
APPROACH: dict[str, dict[str, Any]] = {
    "classical": {"color": GREY, "marker": "s", "markerfacecolor": "white"},
    "posterior": {"color": BLUE, "marker": "o"},
}
# How far each approach stands from the middle of its row.
OFFSET = {"classical": -0.17, "posterior": 0.17}
_COLOURS = [BLUE, ORANGE, "#009E73", INK, "#CC79A7", "#E69F00", "#56B4E9", GREY]
_DASHES: list[Any] = [
    "-",
    "--",
    "-.",
    ":",
    (0, (5, 1, 1, 1, 1, 1)),
    (0, (8, 2)),
    (0, (2, 2)),
    (0, (1, 3)),
]
MARKERS = "osD^vP<X"
MOST_SERIES = len(_COLOURS)
MOST_METHODS = 40
_LONGEST_LABEL = 44
_GAP = 0.12  # between panels, in their widths


def series(index: int) -> dict[str, Any]:
    """The colour and dash of one of several lines."""
    return {"color": _COLOURS[index % MOST_SERIES], "linestyle": _DASHES[index % MOST_SERIES]}


def plain(label: object, longest: int = _LONGEST_LABEL) -> str:
    """A label that Matplotlib will not read as mathematics, shortened if very long."""
    text, half = " ".join(str(label).splitlines()), longest // 2
    text = (
        text if len(text) <= longest else f"{text[:half]}\N{HORIZONTAL ELLIPSIS}{text[1 - half :]}"
    )
    return text.replace("$", r"\$")


def distinct(labels: Iterable[object], longest: int = _LONGEST_LABEL) -> list[str]:
    """Several such labels, shortened only as far as keeps them apart."""
    texts = [str(label) for label in labels]
    whole = max(map(len, texts), default=0)
    while longest < whole and len({plain(x, longest) for x in texts}) < len(set(texts)):
        longest += 8
    return [plain(text, longest) for text in texts]


def top(shown: int, total: int) -> str:
    """Words for a title, if only the leading methods fit."""
    return f" (the top {shown} of {total})" if shown < total else ""


def caption(text: str, width: int = 72) -> str:
    """Wrap a title or axis label that may hold users' text."""
    return textwrap.fill(text, width, break_on_hyphens=False).replace("$", r"\$")


def wrapped(label: str, width: int) -> str:
    """Break a label that is already `plain` into lines."""
    return textwrap.fill(label, width, break_on_hyphens=False, break_long_words=False)


def rows_that_fit(ax: Axes) -> int:
    """How many labels can stand one above another."""
    inches = ax.figure.bbox.height / ax.figure.dpi * min(ax.get_position().height / 0.77, 1)
    return int((inches - 1.1) * 72 / (FONT + 1.5))


def panels(ax: Axes, count: int) -> list[Axes]:
    """Split the axes into panels, side by side, that share its rows."""
    if count == 1:
        return [ax]
    width = 1 / (count + _GAP * (count - 1))
    parts = [ax.inset_axes((k * width * (1 + _GAP), 0, width, 1), sharey=ax) for k in range(count)]
    ax.xaxis.set_visible(False)
    ax.spines[["left", "bottom"]].set_visible(False)
    for part in parts:
        finish(part).locator_params(axis="x", nbins=3)
        part.tick_params(axis="y", left=False, labelleft=False)
    return parts


def intervals(
    ax: Axes, table: Any, y: ArrayLike, approach: str, thin: bool = False, centre: str = "estimate"
) -> None:
    """Horizontal intervals with their estimates, in an approach's style."""
    style = APPROACH[approach]
    ax.hlines(
        y, table["lower"], table["upper"], color=style["color"], linewidth=0.5 if thin else 1.2
    )
    size: dict[str, Any] = (
        {"markersize": 1.5, "markeredgewidth": 0.4} if thin else {"markersize": 4.2}
    )
    ax.plot(table[centre], y, linestyle="none", label=approach, **style, **size)


def label_rows(ax: Axes, positions: ArrayLike, labels: Iterable[object]) -> None:
    """Name the rows of a plot that reads downward."""
    ax.set_yticks(np.asarray(positions), distinct(labels))
    ax.tick_params(axis="y", length=0)


# In characters; each entry's marker takes about six.
_LEGEND_WIDTH = 72


def legend(ax: Axes, columns: int = 4) -> None:
    """A legend between the title and the plot, where it covers nothing."""
    entries = {
        label: handle
        for part in (ax, *ax.child_axes)
        if isinstance(part, Axes)
        for handle, label in zip(*part.get_legend_handles_labels(), strict=True)
    }
    columns = min(columns, max(_LEGEND_WIDTH // (max(map(len, entries), default=0) + 6), 2))
    box = ax.legend(
        entries.values(), entries, loc="lower left", bbox_to_anchor=(0, 1), ncols=columns,
        frameon=False, fontsize=FONT, borderaxespad=0.1, columnspacing=1.2, handletextpad=0.4,
    )  # fmt: skip
    lines = -(-len(box.get_texts()) // columns)
    ax.set_title(ax.get_title("left"), loc="left", pad=9 + 13 * lines, fontsize=FONT + 1)


def named(labels: Iterable[object]) -> list[str]:
    """Legend entries. Matplotlib hides those that start with an underscore."""
    return [f" {text}" if text.startswith("_") else text for text in distinct(labels, 32)]


def titled(ax: Axes, title: str, x: str = "", y: str = "") -> None:
    """Set the title and axis labels."""
    ax.set_title(caption(title, 62), loc="left", fontsize=FONT + 1)
    ax.set_xlabel(caption(x, 66), fontsize=FONT)
    ax.set_ylabel(caption(y, 34), fontsize=FONT)


def footnote(ax: Axes, text: str) -> None:
    """Small print below the axis label."""
    ax.annotate(
        plain(text, 100), (1, 0), (0, -3), xycoords=("axes fraction", ax.xaxis.label),
        textcoords="offset points", ha="right", va="top", color=GREY, fontsize=FONT - 2,
    )  # fmt: skip


def logarithmic(ax: Axes, which: str) -> None:
    """Use a log axis with plain, well-spaced numbers. Call it after drawing."""
    ax.set(**{f"{which}scale": "log"})
    axis = ax.xaxis if which == "x" else ax.yaxis
    low, high = sorted(axis.get_view_interval())
    steps: Sequence[float] = (1.0,) if high > 300 * low else (1.0, 2.0, 5.0)
    axis.set_major_locator(
        ticker.LogLocator(subs=steps, numticks=10) if high > 6 * low else ticker.MaxNLocator(6)
    )
    axis.set_major_formatter(ticker.StrMethodFormatter("{x:g}"))
    axis.set_minor_locator(ticker.NullLocator())


def finish(ax: Axes) -> Axes:
    """Apply what all plots share."""
    ax.spines[["top", "right"]].set_visible(False)
    ax.tick_params(labelsize=FONT)
    if type(ax.xaxis.get_major_locator()) is ticker.AutoLocator:
        ax.locator_params(axis="x", nbins=6)
    for axis in (ax.xaxis, ax.yaxis):
        axis.get_offset_text().set_fontsize(FONT)
    return ax
