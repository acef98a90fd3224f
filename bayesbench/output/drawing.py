"""Draw a result's plot on given axes, on a pyplot figure, or on a figure of its own."""

from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bayesbench.base import checks
from bayesbench.estimation.record import Record
from bayesbench.output import views
from bayesbench.output.plots.style import Canvas, finish, footnote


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
