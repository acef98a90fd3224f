"""Plots of what a comparison's priors, and its margin, do to it."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes

from bayesbench.analysis.comparison.axes import GRIDS, margins
from bayesbench.analysis.comparison.heterogeneity import heterogeneity
from bayesbench.analysis.comparison.sensitivity import sensitivity
from bayesbench.analysis.sensitivity.record import SweepRecord
from bayesbench.base import checks
from bayesbench.base.arrays import Floats
from bayesbench.estimation import tables
from bayesbench.estimation.fit import Fit
from bayesbench.models.densities import tau_prior
from bayesbench.output.plots import curves, style
from bayesbench.output.plots.style import INK, WIDTH, Canvas


def _densities(
    ax: Axes, draws: Floats, edges: Floats, prior: Floats, proper: bool, classical: tables.Row
) -> None:
    """The ``prior`` is given at the middle of each bin."""
    heights = np.histogram(draws, edges)[0] / len(draws) / np.diff(edges)
    middles, top = (edges[1:] + edges[:-1]) / 2, 1.1 * heights.max()
    if not proper:
        prior = prior * heights.max() / 4 / np.interp(np.median(draws), middles, prior)
    ax.stairs(heights, edges, fill=True, color=style.SKY, label="posterior")
    ax.plot(
        middles,
        prior,
        "--",
        color=INK,
        linewidth=1,
        label="prior" if proper else "prior (rescaled)",
    )
    style.intervals(ax, {name: [x] for name, x in classical.items()}, [-0.06 * top], "classical")
    ax.set(xlim=(edges[0], edges[-1]), ylim=(-0.12 * top, top), yticks=[])


def prior(fit: Fit, canvas: Canvas, level: float = 0.95) -> Axes:
    """The prior and posterior of the mean, above the classical interval."""
    target, model, scale = fit.prior_target, fit.options.model, fit.contrast.scale
    draws, classical = fit.draws(target), tables.from_interval(fit.procedure(target)(level))
    if not np.ptp(draws):
        raise ValueError("The contrast is constant, so it has no density.")
    low, high = tables.quantiles(draws, [0.01, 0.99])
    ends = [low, high, 0.0, classical["lower"], classical["upper"]]
    if model.mean:  # as much of the prior as leaves the posterior visible
        bulk = model.mean.log_density().quantile(np.array([0.05, 0.95]))
        ends += list(bulk.clip(low - 3 * (high - low), high + 3 * (high - low)))
    edges = np.linspace(min(ends) - np.ptp(ends) / 20, max(ends) + np.ptp(ends) / 20, 101)
    middles = (edges[1:] + edges[:-1]) / 2
    density = np.exp(model.mean.log_density().at(middles)) if model.mean else np.ones(len(middles))
    ax = canvas(WIDTH, 3.2)
    _densities(ax, draws, edges, density, bool(model.mean), classical)
    ax.axvline(0, color=INK, linewidth=0.7)
    contrast = f"{fit.contrast.a} {scale.words.symbol} {fit.contrast.b}"
    label = f"{target.name} {scale.words.working}, {contrast}"
    style.titled(ax, f"The mean, under a {model.mean or 'flat'} prior", label, "density")
    style.legend(ax)
    return ax


def tau(fit: Fit, canvas: Canvas, level: float = 0.95) -> Axes:
    """The prior and posterior of the SD between scenarios, above the classical interval."""
    if len(fit.contrast.scenarios) == 1 or not fit.contrast.replicated:
        raise ValueError("This plot needs several scenarios, with replicates. Try kind='prior'.")
    draws, model, scale = fit.posterior.quantities["tau"], fit.options.model, fit.contrast.scale
    if not draws.any():
        raise ValueError("The contrast is constant, so tau is exactly 0.")
    classical = heterogeneity(fit, level).loc["tau"].iloc[0].to_dict()
    edges = np.linspace(0, 1.25 * np.quantile(draws, 0.97), 61)
    density = tau_prior((edges[1:] + edges[:-1]) / 2, fit.posterior, fit.model_data, model)
    ax = canvas(WIDTH, 3.2)
    _densities(ax, draws, edges, density, bool(model.tau), classical)
    label = "tau" if scale.linear else f"tau, of {scale.words.working}s"
    style.titled(ax, "The SD between scenarios", label, "density")
    style.legend(ax)
    return ax


def _swept(fit: Fit, over: Sequence[str], level: float) -> SweepRecord:
    # The margin comes last, since its values then share each fit.
    names = sorted(over, key=lambda name: name == "margin")
    axes: Mapping[str, object] = {x: checks.entry("over", x, GRIDS)(fit) for x in names}
    if names == ["margin"]:  # it costs no fit, so a curve can have many
        axes = {"margin": margins(fit, 60)}
    return sensitivity(fit, axes, cross=len(axes) > 1, level=level)


def curve(
    fit: Fit,
    canvas: Canvas,
    over: str = "mean_scale",
    target: str | None = None,
    level: float = 0.95,
) -> Axes:
    """The conclusion along ``mean_scale``, ``tau_scale`` or ``margin``."""
    return curves.curve(_swept(fit, [over], level), canvas, target)


def verdict_map(
    fit: Fit,
    canvas: Canvas,
    over: Sequence[str] = ("mean_scale", "margin"),
    target: str | None = None,
    level: float = 0.95,
) -> Axes:
    """The same over two of them."""
    if isinstance(over, str) or len(set(over)) != 2:
        raise ValueError(f"over must name two of {checks.listing(GRIDS)}.")
    return curves.verdict_map(_swept(fit, over, level), canvas, target or fit.prior_target.name)
