"""Plots of a comparison."""

import numpy as np
from matplotlib.axes import Axes

from bayesbench.analysis.comparison import summary as tables
from bayesbench.analysis.comparison.heterogeneity import heterogeneity
from bayesbench.base.arrays import Floats
from bayesbench.data.runs import Runs
from bayesbench.estimation.factors import factor_values
from bayesbench.estimation.fit import Fit
from bayesbench.output.plots import priors, style
from bayesbench.output.plots.style import APPROACH, BLUE, FONT, GREY, INK, PALE, ROW, WIDTH, Canvas
from bayesbench.output.words.comparison import claim
from bayesbench.output.words.design import percent
from bayesbench.output.words.nouns import Nouns

_MOST_NAMED = 40


def _contrast_label(fit: Fit) -> str:
    contrast, design, scale = fit.contrast, fit.contrast.design, fit.contrast.scale
    side = scale.words.above_null if design.sign > 0 else scale.words.below_null
    units = f", {design.units}" if design.units and scale.linear else ""
    label = f"{contrast.a} {scale.words.symbol} {contrast.b} ({design.score}{units})"
    return (
        label
        if design.aim
        else f"{label}; {side.replace('values', '').strip()} favours {contrast.a}"
    )


def _mark_null(ax: Axes, fit: Fit, which: str) -> None:
    """Draw no difference and the margin, and set the axis's scale."""
    line, band = (ax.axvline, ax.axvspan) if which == "x" else (ax.axhline, ax.axhspan)
    scale = fit.contrast.scale
    line(scale.null, color=INK, linewidth=0.7, zorder=1)
    if scale.axis == "log":
        style.logarithmic(ax, which)
    if margin := fit.rule().margin:
        limits = scale.inverse(-margin), scale.inverse(margin)
        band(*limits, color=PALE, alpha=0.5, linewidth=0, zorder=0, label="margin")


def _require_scenarios(fit: Fit) -> None:
    if len(fit.contrast.scenarios) == 1 or not fit.contrast.replicated:
        raise ValueError("This plot needs several scenarios, with replicates. Try kind='forest'.")


def forest(fit: Fit, canvas: Canvas, level: float = 0.95) -> Axes:
    """Each scenario, then the averages. Scenarios too many to name are sorted instead."""
    scenarios, summary = tables.scenarios(fit, level), tables.summary(fit, level)
    targets = [x.name for x in fit.contrast.estimands if not x.of_wins]
    count = len(fit.contrast.scenarios) if len(fit.contrast.scenarios) > 1 else 0
    ax = canvas(WIDTH, 1.6 + 1.15 * ROW * ((count if count <= _MOST_NAMED else 14) + len(targets)))
    named = count <= min(_MOST_NAMED, style.rows_that_fit(ax) - len(targets) - 1)
    span = count if named else 14
    order = np.argsort(np.argsort(fit.contrast.moments.mean, kind="stable"))
    y = np.arange(count) if named else order * (span - 1) / (count - 1)
    below = (span + 0.4 if count else 0) + np.arange(len(targets))
    for approach, offset in style.OFFSET.items():
        if count and approach in scenarios.index.unique("approach"):
            shift = offset * (1 if named else span / count)
            style.intervals(
                ax, scenarios.xs(approach, level="approach"), y + shift, approach, not named
            )
        style.intervals(
            ax, summary.xs(approach, level="approach").loc[targets], below + offset, approach
        )
    nouns = Nouns.of(fit.contrast.runs)
    names = (
        list(fit.contrast.scenarios.labels[:count])
        if named
        else [nouns(f"{count:,} scenarios, sorted")]
    )
    style.label_rows(ax, [*(y if named else [span / 2]), *below], [*names, *targets])
    if not named:
        _name_extremes(ax, fit, y.astype(float))
    for label in ax.get_yticklabels()[-len(targets) :]:
        label.set_fontweight("bold")
    if count:
        ax.axhline(span - 0.3, color=PALE, linewidth=0.8)
    ax.set_ylim(below[-1] + 0.6, -0.6)
    _mark_null(ax, fit, "x")
    anytime = "; the classical fixed one is anytime" if fit.options.looks.anytime else ""
    style.titled(
        ax, f"{claim(fit, summary)} ({percent(level)} intervals{anytime})", _contrast_label(fit)
    )
    style.legend(ax)
    return ax


def _name_extremes(ax: Axes, fit: Fit, y: Floats) -> None:
    """The three scenarios at each end, on the side that the others leave emptier."""
    contrast = fit.contrast
    x, order = contrast.scale.inverse(contrast.moments.mean), np.argsort(y)
    line = {"arrowstyle": "-", "color": "#BBBBBB", "linewidth": 0.5}
    side, edge = ("right", 0.99) if np.median(x) < np.mean(ax.get_xlim()) else ("left", 0.01)
    for ends, step in ((order[:3], 1), (order[:-4:-1], -1)):
        for k, s in enumerate(ends):
            ax.annotate(
                style.plain(contrast.scenarios.labels[s], 28),
                (x[s], y[s]),
                (edge, y[ends[0]] + step * 0.8 * (k + 1)),
                textcoords=("axes fraction", "data"),
                ha=side,
                va="center",
                fontsize=FONT - 1,
                arrowprops=line,
            )


def _paired_differences(fit: Fit) -> tuple[Runs, Floats]:
    runs = fit.contrast.runs
    if runs is None or not runs.design.paired:
        raise ValueError("This plot needs paired replicates. Try kind='forest'.")
    return runs, -np.diff(fit.contrast.scale.linearised(runs).values)[:, 0]


def _difference_label(fit: Fit) -> str:
    contrast, words = fit.contrast, fit.contrast.scale.words
    if contrast.scale.linear:
        return _contrast_label(fit)
    return f"linearised {words.working}, {contrast.a} {words.symbol} {contrast.b}"


def differences(fit: Fit, canvas: Canvas) -> Axes:
    """Every paired difference by scenario or, if there are too many, their histogram."""
    runs, values = _paired_differences(fit)
    count = len(runs.scenarios)
    dots = 1 < count <= _MOST_NAMED and len(values) <= 20_000
    ax = canvas(WIDTH, 1.6 + ROW * count if dots else 3.2)
    if dots and count <= style.rows_that_fit(ax):
        jitter = np.random.default_rng(0).uniform(-0.28, 0.28, len(values))
        ax.plot(
            values,
            runs.scenario + jitter,
            ".",
            color=GREY,
            markersize=2.5,
            alpha=0.6,
            label="replicate",
        )
        ax.plot(
            fit.contrast.moments.mean,
            range(count),
            "|",
            color=BLUE,
            markersize=11,
            markeredgewidth=2,
            label="mean",
        )
        style.label_rows(ax, range(count), runs.scenarios.labels)
        ax.set_ylim(count - 0.4, -0.6)
        style.titled(ax, "Paired differences", _difference_label(fit))
    else:
        ax.hist(
            values,
            bins=int(np.clip(2 * np.sqrt(len(values)), 5, 80)),
            color=GREY,
            log=len(values) > 1000,
        )
        ax.axvline(
            float(fit.contrast.weights @ fit.contrast.moments.mean),
            color=BLUE,
            linestyle="--",
            label="mean",
        )
        style.titled(ax, "Paired differences", _difference_label(fit), "replicates")
    ax.axvline(0, color=INK, linewidth=0.7)
    style.legend(ax)
    return ax


def drift(fit: Fit, canvas: Canvas) -> Axes:
    """The weighted contrast along the order of the replicates, in at most 200 blocks."""
    runs, values = _paired_differences(fit)
    weights = fit.contrast.weights
    means = fit.contrast.moments.mean
    counts = runs.counts[runs.scenario, 0]
    blocks = min(int(counts.max()), 200)
    block = (
        (np.arange(len(values)) - np.searchsorted(runs.scenario, runs.scenario) + 0.5)
        / counts
        * blocks
    ).astype(int)
    share = weights[runs.scenario] / counts
    mass, excess = (
        np.bincount(block, share * x, blocks) for x in (1, values - means[runs.scenario])
    )
    x = (np.arange(blocks) + 1) * counts.max() / blocks
    estimate = weights @ means
    used = mass > 0
    ax = canvas(WIDTH, 3.2)
    ax.plot(
        x[used],
        estimate + excess[used] / mass[used],
        ".",
        color=GREY,
        markersize=4,
        label="weighted average",
    )
    ax.plot(
        x[used],
        estimate + excess[used].cumsum() / mass[used].cumsum(),
        color=BLUE,
        label="running estimate",
    )
    ax.axhline(0, color=INK, linewidth=0.7)
    style.titled(
        ax, "Drift against replicate order", "replicate, in sorted order", _difference_label(fit)
    )
    style.legend(ax)
    return ax


def shrinkage(fit: Fit, canvas: Canvas) -> Axes:
    """How far each scenario's estimate moves, against its standard error."""
    _require_scenarios(fit)
    se = np.sqrt(fit.contrast.moments.error)
    estimates = tables.scenarios(fit, 0.95)["estimate"].to_numpy().reshape(-1, 2)
    ax = canvas(WIDTH, 3.8)
    ax.vlines(se, estimates[:, 0], estimates[:, 1], color=GREY, linewidth=0.6)
    for column, approach in enumerate(APPROACH):
        ax.plot(
            se,
            estimates[:, column],
            linestyle="none",
            markersize=4 if len(se) < 200 else 1.5,
            label=approach,
            **APPROACH[approach],
        )
    _mark_null(ax, fit, "y")
    style.titled(
        ax, "Shrinkage of each scenario", "the scenario's Monte Carlo SE", _contrast_label(fit)
    )
    style.legend(ax)
    return ax


def variance(fit: Fit, canvas: Canvas, level: float = 0.95) -> Axes:
    """The variance of the scenario means, split into heterogeneity and Monte Carlo error."""
    _require_scenarios(fit)
    share = heterogeneity(fit, level).loc["heterogeneity_share"]
    ax, y = canvas(WIDTH, 2.1), range(len(share))
    ax.barh(y, share["estimate"], 0.6, color=style.SKY, label="between scenarios")
    ax.barh(
        y,
        1 - share["estimate"],
        0.6,
        share["estimate"],
        color="white",
        edgecolor=GREY,
        hatch="///",
        linewidth=0.5,
        label="Monte Carlo error",
    )
    ax.hlines(
        y,
        share["lower"],
        share["upper"],
        color=INK,
        linewidth=2,
        label=f"{percent(level)} interval",
    )
    style.label_rows(ax, y, share.index)
    ax.set(xlim=(0, 1), ylim=(len(share) - 0.5, -0.5))
    style.titled(ax, "Why the scenario means differ", "share of their variance")
    style.legend(ax)
    return ax


def by_factor(fit: Fit, canvas: Canvas, factor: str | None = None, level: float = 0.95) -> Axes:
    """The scenarios' contrasts against one factor, with the average at each of its levels."""
    _require_scenarios(fit)
    settings = fit.factors.settings if fit.factors else fit.contrast.scenarios.factors
    factor = str(settings.columns[0]) if factor is None else factor
    values = factor_values(fit.contrast, factor)
    code, levels = values.factorize(sort=True)
    continuous = values.dtype.kind == "f" and len(levels) > 8
    position = levels.to_numpy(float) if continuous else np.arange(len(levels))
    members = np.eye(len(levels))[code] if len(levels) <= _MOST_NAMED else None
    ax = canvas(WIDTH, 5.0 if not continuous and len(levels) > 6 else 3.6)
    show = fit.contrast.scale.inverse
    jitter = 0 if continuous else np.random.default_rng(0).uniform(-0.3, -0.08, len(code))
    size = 3.5 if len(code) < 200 else 1.5
    ax.plot(
        position[code] + jitter,
        show(fit.contrast.moments.mean),
        linestyle="none",
        markersize=size,
        label="scenario mean",
        **APPROACH["classical"],
    )
    if members is not None:
        averages = show(fit.posterior.quantities["effect"] @ (members / members.sum(axis=0)))
        lower, median, upper = np.quantile(
            averages, [(1 - level) / 2, 0.5, (1 + level) / 2], axis=0
        )
        ax.errorbar(
            position,
            median,
            [median - lower, upper - median],
            linestyle="none",
            markersize=5,
            label="posterior average",
            **APPROACH["posterior"],
        )
    if not continuous:
        names = style.distinct([f"{x:.15g}" if isinstance(x, float) else x for x in levels], 20)
        crowded = len(names) * max(map(len, names)) > 70
        shown = slice(None, None, -(-len(names) // _MOST_NAMED))
        ax.set_xticks(position[shown], names[shown], rotation=90 if crowded else 0, fontsize=FONT)
    _mark_null(ax, fit, "y")
    style.titled(ax, f"The contrast by {factor}", factor, _contrast_label(fit))
    style.legend(ax)
    return ax


KINDS = {
    "forest": forest,
    "differences": differences,
    "drift": drift,
    "shrinkage": shrinkage,
    "variance": variance,
    "tau": priors.tau,
    "prior": priors.prior,
    "curve": priors.curve,
    "map": priors.verdict_map,
    "factor": by_factor,
}
