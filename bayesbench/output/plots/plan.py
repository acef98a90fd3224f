"""The plot of a plan."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from bayesbench.analysis.planning.plan import PlanRecord
from bayesbench.output.plots import style
from bayesbench.output.plots.style import GREY, INK, WIDTH, Canvas


def budget(plan: PlanRecord, canvas: Canvas) -> Axes:
    """The expected half-width of each design against its cost."""
    ax = canvas(WIDTH, 3.8)
    for i, (design, curve) in enumerate(plan.curve.groupby("design", sort=False)):
        ax.plot(
            curve["cost"], curve[plan.yardstick], label=design, linewidth=1.3, **style.series(i)
        )
    planned = plan.rows[np.isfinite(plan.rows["cost"])]
    for approach, look in (("plug_in", "classical"), ("posterior", "posterior")):
        rows = planned[planned.index.get_level_values("approach") == approach]
        marks: dict[str, Any] = style.APPROACH[look] | {
            "color": INK,
            "linestyle": "none",
            "markersize": 4.5,
        }
        ax.plot(rows["cost"], rows[plan.yardstick], label=f"{approach} plan", **marks)
    for value, line, label in (
        (plan.half_width, ax.axhline, "goal"),
        (plan.budget, ax.axvline, "budget"),
    ):
        if value:
            line(value, color=GREY, linewidth=0.7, label=label)
    style.logarithmic(ax, "x")
    if (plan.curve[plan.yardstick] > 0).all():
        style.logarithmic(ax, "y")
    precision = {"half_width": "expected half-width", "mcse": "largest Monte Carlo SE"}
    style.titled(ax, "Precision against budget", "cost", precision[plan.yardstick])
    style.legend(ax, 3)
    return ax


KINDS = {"budget": budget}
