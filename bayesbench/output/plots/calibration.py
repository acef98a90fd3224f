"""The plot of a calibration."""

from matplotlib.axes import Axes

from bayesbench.analysis.calibration.record import CalibrationRecord
from bayesbench.output.plots import style
from bayesbench.output.plots.style import GREY, INK, ORANGE, WIDTH, Canvas


def rates(result: CalibrationRecord, canvas: Canvas, level: float = 0.95) -> Axes:
    """The highest false-positive rate among the scenarios, and its upper bound."""
    table = result.rates(level).xs("classical", level="approach").reset_index()
    worst = table.loc[table.groupby("cutoff")["estimate"].idxmax()]
    x, ax, several = worst["cutoff"], canvas(WIDTH, 3.6), len(result.labels) > 1
    ax.fill_between(
        x, worst["lower"], worst["upper"], color=style.PALE, linewidth=0, label="Wilson interval"
    )
    ax.plot(
        x,
        worst["estimate"],
        "o",
        color=style.BLUE,
        markersize=3.5,
        label="highest rate" if several else "rate",
    )
    ax.plot(x, worst["smoothed"], color=style.BLUE, linewidth=0.8)
    ax.plot(
        x,
        table.groupby("cutoff")["bound"].max(),
        color=INK,
        linestyle="--",
        linewidth=1,
        label="upper bound",
    )
    ax.axhline(result.selection.alpha, color=GREY, linewidth=0.8, label="target")
    if (cutoff := result.cutoff()) is not None:
        ax.axvline(cutoff, color=ORANGE, linestyle="-.", linewidth=1.2, label="chosen cutoff")
    ax.set_ylim(bottom=0)
    title = (
        "No cutoff passes" if cutoff is None else f"False-positive rate; the cutoff is {cutoff:.5g}"
    )
    style.titled(
        ax,
        title,
        f"cutoff (positive {'above' if result.sign > 0 else 'below'} it)",
        "false-positive rate",
    )
    style.legend(ax, 5)
    return ax


KINDS = {"rates": rates}
