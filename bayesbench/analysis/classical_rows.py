"""The classical interval for each target of a contrast, chosen to suit its design and score."""

from dataclasses import replace

import numpy as np

from bayesbench.analysis.contrast import Contrast
from bayesbench.analysis.stream import Stream
from bayesbench.classical import means, proportions
from bayesbench.classical.interval import Interval, critical, satterthwaite, t_interval
from bayesbench.data.arrays import Floats
from bayesbench.models.counts import PairedCounts


def supported_targets(contrast: Contrast) -> list[str]:
    """The questions that the design can answer."""
    several = len(contrast.scenarios) > 1
    supported = {
        "fixed": contrast.replicated,
        "population": several,
        "new_scenario": several and contrast.replicated,
        "win_rate": contrast.signs is not None,
    }
    return [target for target, answerable in supported.items() if answerable]


def classical_row(contrast: Contrast, target: str, level: float) -> Interval:
    """The interval for one target; on the log scale for ratios."""
    if target == "fixed":
        return fixed(contrast, contrast.weights, level)
    if target == "win_rate":
        assert contrast.credits
        assert contrast.signs is not None
        return frequency(contrast.credits, contrast.weights, not contrast.signs.all(), level)
    if contrast.binary and not contrast.replicated:
        return fixed(contrast, contrast.equal_weights, level)
    if contrast.level_across_scenarios:
        # The scenario t would have no width, yet the average still has its Monte Carlo error.
        return fixed(contrast, contrast.equal_weights, level)
    interval = across_scenarios(contrast.streams, contrast.moments.mean, target, level)
    if contrast.binary:
        return replace(interval, lower=max(interval.lower, -1.0), upper=min(interval.upper, 1.0))
    return allowing_for(float(contrast.bias.mean()), interval)


def allowing_for(bias: float, interval: Interval) -> Interval:
    """Stretch one limit, so that the interval also holds the one corrected for ``bias``."""
    return replace(
        interval, lower=interval.lower - max(bias, 0), upper=interval.upper - min(bias, 0)
    )


def fixed(contrast: Contrast, weights: Floats, level: float) -> Interval:
    """The interval for a weighted average of the scenarios' contrasts."""
    streams, estimate = contrast.streams, float(weights @ contrast.moments.mean)
    if isinstance(counts := contrast.counts, PairedCounts):
        up, down = (float(weights @ (k / counts.pairs)) for k in (counts.higher, counts.lower))
        pairs = streams[0].effective_trials(weights, up + down - estimate**2, level)
        return proportions.tango(up * pairs, down * pairs, pairs, level)
    if counts:
        return proportions.newcombe(*(rate(stream, weights, level) for stream in streams))
    targets = [stream.target(weights) for stream in streams]
    variances, df = [t.variance for t in targets], [t.df for t in targets]
    name = "weighted t" if len(weights) > 1 else "paired t" if len(streams) == 1 else "Welch t"
    combined_df = float(satterthwaite(variances, df))
    if any(stream.moments.borrowed.all() for stream in streams):
        combined_df = min(df)
    if contrast.design.test_share:
        name = "corrected t"
    elif np.isinf(combined_df):
        name = "normal"
    name += ", by seed" * contrast.shared
    interval = t_interval(estimate, np.sqrt(sum(variances)), combined_df, level, name)
    return allowing_for(float(weights @ contrast.bias), interval)


def rate(stream: Stream, weights: Floats, level: float) -> Interval:
    """Wilson's interval for the weighted mean of 0/1 scores."""
    share = float(np.clip(weights @ stream.moments.mean, 0, 1))
    trials = stream.effective_trials(weights, share * (1 - share), level)
    return proportions.wilson(share * trials, trials, level)


def frequency(credits: Stream, weights: Floats, fractional: bool, level: float) -> Interval:
    """Wilson's interval for a win frequency; ties and shared seeds use the credits' own SE."""
    share = float(np.clip(weights @ credits.moments.mean, 0, 1))
    trials = credits.nominal_trials(weights)
    if fractional or credits.shared:
        se = float(np.sqrt(credits.target(weights).variance))
        return proportions.credit_wilson(share, se, trials, level)
    return proportions.wilson(share * trials, trials, level)


def across_scenarios(
    streams: tuple[Stream, ...], values: Floats, target: str, level: float
) -> Interval:
    """The scenario t or its prediction interval.

    Error common to all scenarios does not show in their spread, so it is added to the variance.
    """
    plain = (means.scenario_t if target == "population" else means.new_scenario)(values, level)
    if not (shared := [stream for stream in streams if stream.shared]):
        return plain
    variances = [plain.se**2, *(stream.covariance() for stream in shared)]
    df = [plain.df, *(stream.target(np.ones(len(values))).df for stream in shared)]
    # Two estimated variances never earn more degrees of freedom than the scenarios give.
    combined_df = min(float(satterthwaite(variances, df)), max(df))
    return t_interval(plain.estimate, np.sqrt(sum(variances)), combined_df, level, plain.name)


def by_scenario(contrast: Contrast, level: float) -> tuple[Floats, Floats, Floats, str]:
    """Each scenario's own SE and limits, and the name of the interval."""
    moments = contrast.moments
    se = np.sqrt(moments.error) if contrast.replicated else np.full(len(moments), np.nan)
    if isinstance(counts := contrast.counts, PairedCounts):
        lower, upper = proportions.tango_limits(counts.higher, counts.lower, counts.pairs, level)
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
