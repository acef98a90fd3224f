"""Plots in one style. They take and return Matplotlib axes, and change no global setting."""

from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bayesbench.data import checks
from bayesbench.output.plots import comparison, decisions, performance, ranking
from bayesbench.output.plots.style import Canvas, finish

KINDS: dict[str, dict[str, Any]] = {
    "Comparison": {
        "forest": comparison.forest,
        "differences": comparison.differences,
        "drift": comparison.drift,
        "shrinkage": comparison.shrinkage,
        "variance": comparison.variance,
        "tau": comparison.tau,
        "factor": comparison.by_factor,
    },
    "Ranking": {
        "ranks": ranking.ranks,
        "probabilities": ranking.probabilities,
        "contrasts": ranking.contrasts,
        "cost": ranking.cost,
        "profile": ranking.profile,
    },
    "Performance": {"nested_loop": performance.nested_loop, "zip": performance.zip_plot},
    "Sensitivity": {"sweep": decisions.sweep},
    "Plan": {"budget": decisions.budget},
    "Calibration": {"rates": decisions.rates},
}


def _draw(result: Any, kind: str | None, canvas: Canvas, **options: Any) -> Axes:
    kinds = KINDS[type(result).__name__]
    kind = next(iter(kinds)) if kind is None else kind
    if kind not in kinds:
        raise checks.unknown("kind of plot", kind, kinds)
    return finish(kinds[kind](result, canvas, **options))


def draw(result: Any, kind: str | None, ax: Axes | None, **options: Any) -> Axes:
    """Draw on ``ax``, or on a new pyplot figure of a suitable size."""

    def canvas(width: float, height: float) -> Axes:
        if ax is not None:
            return ax
        from matplotlib import pyplot

        return pyplot.figure(figsize=(width, height), layout="constrained").add_subplot()

    return _draw(result, kind, canvas, **options)


def figure(result: Any, kind: str | None = None, **options: Any) -> Figure:
    """Draw on a figure that pyplot does not know about, and so need not be closed."""
    detached = Figure(layout="constrained")

    def canvas(width: float, height: float) -> Axes:
        detached.set_size_inches(width, height)
        return detached.add_subplot()

    _draw(result, kind, canvas, **options)
    return detached
