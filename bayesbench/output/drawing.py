"""Draw a result's plot on given axes, on a pyplot figure, or on a figure of its own."""

import io
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bayesbench.base import checks
from bayesbench.estimation.record import Record
from bayesbench.output import views
from bayesbench.output.plots.style import Canvas, finish, footnote

_CHARACTER_INCHES = 0.075


def _draw(result: Record, kind: str | None, canvas: Canvas, **options: Any) -> Axes:
    kinds = views.plots(result)
    kind = next(iter(kinds)) if kind is None else kind
    if kind not in kinds:
        raise checks.unknown("kind of plot", kind, kinds)
    ax = finish(kinds[kind](result, canvas, **options))
    if views.recomputes(result):
        footnote(ax, views.plot_credit(result))
    return ax


def draw(result: Record, kind: str | None, ax: Axes | None, **options: Any) -> Axes:
    """Draw on ``ax``, or on a new pyplot figure of a suitable size."""

    def canvas(width: float, height: float) -> Axes:
        if ax is not None:
            return ax
        from matplotlib import pyplot

        return pyplot.figure(figsize=(width, height), layout="constrained").add_subplot()

    return _draw(result, kind, canvas, **options)


def figure(result: Record, kind: str | None = None, **options: Any) -> Figure:
    """Draw on a figure that pyplot does not know about, and so need not be closed."""
    detached = Figure(layout="constrained")

    def canvas(width: float, height: float) -> Axes:
        detached.set_size_inches(width, height)
        return detached.add_subplot()

    _draw(result, kind, canvas, **options)
    return detached


def quick_svg(result: Record, kind: str, **options: Any) -> bytes:
    """Draw a plot with named rows for a screen, in fixed margins: a layout takes twice as long."""
    drawn = figure(result, kind, **options)
    drawn.set_layout_engine(None)
    (ax,), (width, height) = drawn.axes, drawn.get_size_inches()
    longest = max(len(label.get_text()) for label in ax.get_yticklabels())
    left, above = _CHARACTER_INCHES * (longest + 2), 0.5 + 0.17 * ax.get_title("left").count("\n")
    drawn.subplots_adjust(left / width, 0.65 / height, 0.98, 1 - (above + 0.1) / height)
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        drawn.savefig(buffer := io.BytesIO(), format="svg")
    return buffer.getvalue()
