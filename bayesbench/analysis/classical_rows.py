"""The classical interval for each target of a contrast, chosen to suit its design and score."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial

import numpy as np

from bayesbench.analysis.contrast import Contrast
from bayesbench.analysis.stream import Stream
from bayesbench.classical import means, proportions
from bayesbench.classical.interval import Interval, Recipe, critical, satterthwaite, t_interval
from bayesbench.data.arrays import Floats
from bayesbench.models.counts import PairedCounts

Bounds = tuple[float, float]
UNBOUNDED = (-np.inf, np.inf)


def supported_targets(contrast: Contrast) -> list[str]:
    """The questions that the design can answer."""
    several = len(contrast.scenarios) > 1
    supported = {
        "fixed": contrast.replicated,
        "population": several,
        "new_scenario": several and contrast.replicated,
        "win_rate": contrast.has_wins,
    }
    return [target for target, answerable in supported.items() if answerable]


def classical_row(contrast: Contrast, target: str, level: float) -> Interval:
    """The interval for one target; on the log scale for ratios."""
    return recipe(contrast, target)(level)


def recipe(contrast: Contrast, target: str) -> Recipe:
    """Reduce one target to a few numbers, so that a ranking can keep them for every pair."""
    if target == "fixed":
        return fixed(contrast, contrast.weights)
    if target == "win_rate":
        assert contrast.credits
        return frequency(contrast.credits, contrast.weights, contrast.tied)
    if contrast.level_across_scenarios or (contrast.binary and not contrast.replicated):
        # A scenario t could have no width here, yet the average still has Monte Carlo error.
        return fixed(contrast, contrast.equal_weights)
    bounds = (-1.0, 1.0) if contrast.binary else UNBOUNDED
    mean, bias = contrast.moments.mean, float(contrast.bias.mean())
    return across_scenarios(contrast.streams, mean, target, bias, bounds)


def _t(
    estimate: float, se: float, df: float, name: str, bias: float, bounds: Bounds, level: float
) -> Interval:
    """A t interval, stretched so that it also holds the one corrected for ``bias``."""
    interval = t_interval(estimate, se, df, level, name)
    if not bias and bounds == UNBOUNDED:
        return interval
    lower, upper = interval.lower - max(bias, 0), interval.upper - min(bias, 0)
    return replace(interval, lower=max(lower, bounds[0]), upper=min(upper, bounds[1]))


def _tango(higher: float, lower: float, pairs: float, se: float, level: float) -> Interval:
    return replace(proportions.tango(higher, lower, pairs, level), se=se)


def _newcombe(a: Recipe, b: Recipe, level: float) -> Interval:
    return proportions.newcombe(a(level), b(level))


def fixed(contrast: Contrast, weights: Floats) -> Recipe:
    """The interval for a weighted average of the scenarios' contrasts."""
    streams, estimate = contrast.streams, float(weights @ contrast.moments.mean)
    if isinstance(counts := contrast.counts, PairedCounts):
        up, down = counts.shares(weights)
        pairs = streams[0].effective_trials(weights, up + down - estimate**2)
        if not contrast.replicated:  # the scenarios are the pairs, so the plain SE applies
            return partial(proportions.tango, up * len(weights), down * len(weights), len(weights))
        se = float(np.sqrt(streams[0].target(weights).variance))
        return partial(_tango, up * pairs, down * pairs, pairs, se)
    if counts:
        return partial(_newcombe, rate(streams[0], weights), rate(streams[1], weights))
    name = "weighted t" if len(weights) > 1 else "paired t" if len(streams) == 1 else "Welch t"
    name = "corrected t" if contrast.design.test_share else name
    return weighted(streams, weights, estimate, float(weights @ contrast.bias), name)


def weighted(
    streams: Sequence[Stream],
    weights: Floats,
    estimate: float,
    bias: float = 0.0,
    name: str = "weighted t",
) -> Recipe:
    """The t interval for an estimate whose error is that of these streams' averages together."""
    targets = [stream.target(weights) for stream in streams]
    variances, df = [t.variance for t in targets], [t.df for t in targets]
    repeated = any(stream.moments.borrowed.all() for stream in streams)
    combined_df = min(df) if repeated or len(df) == 1 else float(satterthwaite(variances, df))
    name = "normal" if np.isinf(combined_df) else name
    name += ", by seed" * any(stream.shared for stream in streams)
    return partial(_t, estimate, float(np.sqrt(sum(variances))), combined_df, name, bias, UNBOUNDED)


def rate(stream: Stream, weights: Floats) -> Recipe:
    """Wilson's interval for the weighted mean of 0/1 scores."""
    share = float(np.clip(weights @ stream.moments.mean, 0, 1))
    trials = stream.effective_trials(weights, share * (1 - share))
    return partial(proportions.wilson, share * trials, trials)


def frequency(credits: Stream, weights: Floats, fractional: bool) -> Recipe:
    """Wilson's interval for a win frequency; ties and shared seeds use the credits' own SE."""
    share = float(np.clip(weights @ credits.moments.mean, 0, 1))
    trials = credits.nominal_trials(weights)
    if fractional or credits.shared:
        target = credits.target(weights)
        return partial(
            proportions.credit_wilson, share, target.variance**0.5, trials / target.inflation
        )
    return partial(proportions.wilson, share * trials, trials)


def across_scenarios(
    streams: Sequence[Stream], values: Floats, target: str, bias: float, bounds: Bounds
) -> Recipe:
    """The scenario t or its prediction interval.

    Error common to all scenarios does not show in their spread, so it is added to the variance.
    """
    plain = (means.scenario_t if target == "population" else means.new_scenario)(values)
    shared = [stream for stream in streams if stream.shared]
    variances = [plain.se**2, *(stream.covariance() for stream in shared)]
    df = [plain.df, *(stream.target(np.full(len(values), 1 / len(values))).df for stream in shared)]
    combined_df = min(float(satterthwaite(variances, df)), max(df)) if shared else plain.df
    return partial(
        _t, plain.estimate, float(np.sqrt(sum(variances))), combined_df, plain.name, bias, bounds
    )


def by_scenario(contrast: Contrast, level: float) -> tuple[Floats, Floats, Floats, str]:
    """Each scenario's own SE and limits, and the name of the interval."""
    moments = contrast.moments
    se = np.sqrt(moments.error) if contrast.replicated else np.full(len(moments), np.nan)
    if isinstance(counts := contrast.counts, PairedCounts):
        tango = cache(partial(proportions.tango, level=level))
        intervals = list(map(tango, counts.higher, counts.lower, counts.pairs))
        lower, upper = np.array([(x.lower, x.upper) for x in intervals]).T
        return se, lower, upper, "Tango"
    if counts:
        a, b = (stream.moments for stream in contrast.streams)
        lower, upper = proportions.newcombe_limits(
            (a.mean, *proportions.wilson_limits(a.mean, a.count, level)),
            (b.mean, *proportions.wilson_limits(b.mean, b.count, level)),
        )
        return se, lower, upper, "Newcombe"
    half = se * critical(level, np.maximum(moments.df, 1))
    name = "Welch t" if len(contrast.streams) > 1 else "paired t"
    name = "corrected t" if contrast.design.test_share else name
    return (
        se,
        moments.mean - half,
        moments.mean + half,
        "normal" if np.isinf(moments.df).all() else name,
    )
