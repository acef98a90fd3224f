"""The measures whose value for one run depends on the other runs.

Each function gives the measure plus that run's influence on it. A scenario's mean is then the
measure, and its variance the delta method's, which assumes nothing of the estimates' shape.
"""

import numpy as np

from bayesbench.analysis.performance.raw import RawEstimates
from bayesbench.base.arrays import Floats, Ints
from bayesbench.base.checks import NotApplicableError, listing


def _relative(raw: RawEstimates, squares: Floats) -> Floats:
    """Each run's influence on the log of the mean of ``squares``."""
    return np.asarray(squares / raw.by_row(raw.mean(squares)) - 1)


def _lent(influence: Floats, size: int) -> Floats:
    """Other runs' influence, spread over so many runs that their mean has its variance."""
    spread = np.resize(influence, size) * np.sqrt(size / len(influence))
    return np.asarray(spread - spread.mean())


def model_se_error(raw: RawEstimates) -> Floats:
    """In percent. An infinite standard error makes it infinite."""
    se, squares = raw.need("se"), raw.centred(raw.error) ** 2
    ratio = raw.by_row(np.sqrt(raw.mean(se**2) / raw.variance(raw.error)))
    influence = (_relative(raw, se**2) - _relative(raw, squares)) / 2
    return np.where(np.isinf(se), np.inf, 100 * (ratio * (1 + influence) - 1))


def precision_gain(raw: RawEstimates) -> Floats:
    """In percent, over the reference method."""
    variance, j = raw.variance(raw.error), raw.reference
    own = _relative(raw, raw.centred(raw.error) ** 2)
    reference = raw.centred(np.where(np.isnan(own), np.nan, np.nan_to_num(own[:, [j]])))
    if not raw.runs.design.paired:
        for s, k in np.ndindex(variance.shape):
            rows, source = raw.rows_of(own, s, k), raw.rows_of(own, s, j)
            if len(rows) and len(source):
                reference[rows, k] = _lent(own[source, j], len(rows))
    return np.asarray(100 * (raw.by_row(variance[:, [j]] / variance) * (1 + reference - own) - 1))


def bias_eliminated(raw: RawEstimates) -> Floats:
    """1 where the interval holds the mean estimate."""
    return raw.covers(raw.need("truth") + raw.by_row(raw.mean(raw.error)))


def median_bias(raw: RawEstimates) -> Floats:
    """The density at the median comes from the order statistics two standard errors either side."""
    error = raw.error
    values = np.full(error.shape, np.nan)
    for s, k in np.ndindex(raw.runs.counts.shape):
        if len(rows := raw.rows_of(error, s, k)):
            reach = min(1 / np.sqrt(len(rows)) + 1 / len(rows), 0.5)
            low, median, high = np.quantile(error[rows, k], [0.5 - reach, 0.5, 0.5 + reach])
            side = np.sign(error[rows, k] - median)
            values[rows, k] = median + (side - side.mean()) * (high - low) * np.sqrt(len(rows)) / 4
    return values


def size_adjusted_power(raw: RawEstimates) -> Floats:
    """Rejections at the cutoff that has exactly the nominal size in the matching null scenario.

    That cutoff is itself estimated, and its error is added through the slope of power against size.
    """
    evidence, nulls = raw.evidence, matching_nulls(raw)
    values = np.full(evidence.shape, np.nan)
    for s, k in np.ndindex(raw.runs.counts.shape):
        rows, null_rows = raw.rows_of(evidence, s, k), raw.rows_of(evidence, int(nulls[s]), k)
        if len(rows) and len(null_rows):
            own, null = evidence[rows, k], evidence[null_rows, k]
            reach = 2 * np.sqrt(raw.alpha * (1 - raw.alpha) / len(null))
            sizes = np.clip(raw.alpha + np.array([-reach, 0, reach]), 0, 1)
            strict, cutoff, loose = np.quantile(null, 1 - sizes, method="inverted_cdf")
            slope = ((own > loose).mean() - (own > strict).mean()) / (sizes[2] - sizes[0])
            false_alarms = null > cutoff
            values[rows, k] = (own > cutoff) - slope * _lent(
                false_alarms - false_alarms.mean(), len(own)
            )
    return values


def matching_nulls(raw: RawEstimates) -> Ints:
    """For each scenario, the null one that agrees with it on the most factors."""
    nulls, scenarios = np.flatnonzero(raw.under_null), raw.runs.scenarios
    if not len(nulls):
        raise NotApplicableError(
            f"size_adjusted_power needs a scenario whose truth is null={raw.null:g}. Use power."
        )
    codes = scenarios.factors.apply(lambda x: x.factorize()[0]).to_numpy()
    agreement = (codes[:, None] == codes[nulls]).sum(axis=2)
    if (unclear := (agreement == agreement.max(axis=1, keepdims=True)).sum(axis=1) > 1).any():
        raise NotApplicableError(
            f"size_adjusted_power cannot tell which null scenario goes with "
            f"{listing(scenarios.labels[unclear], 2)}. Name each factor in scenario=."
        )
    return np.asarray(nulls[agreement.argmax(axis=1)])
