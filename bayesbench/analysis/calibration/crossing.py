"""Where the false-positive rate crosses the target, and how well the simulation locates that."""

from collections.abc import Sequence

import numpy as np
import scipy  # its optimize is slow to import, and this way loads on first use
from numpy.random import Generator

from bayesbench.analysis.calibration.nulls import Simulation
from bayesbench.base.arrays import Floats
from bayesbench.classical.cutoffs import most_positives
from bayesbench.classical.interval import t_limits
from bayesbench.classical.variances import SamplingVariance
from bayesbench.estimation.tables import Row
from bayesbench.models.counts import Binomial

DRAWS = 4000


def smoothed(rates: Floats) -> Floats:
    """The nearest rates, by least squares, that never rise as the cutoff gets stricter."""
    return np.asarray(scipy.optimize.isotonic_regression(rates, increasing=False).x)


def near_target(null: Simulation, alpha: float, errors: Floats) -> Floats:
    """Order statistics that lie these numbers of standard errors from the target rate."""
    counts = null.runs * alpha - errors * np.sqrt(null.runs * alpha * (1 - alpha))
    return np.unique(null.allowing(np.rint(counts).astype(int)))


def _delta_in(null: Simulation, candidates: Floats | None, alpha: float, level: float) -> Row:
    if candidates is None:
        # A window a few errors wide, but narrow enough for the curve to be straight across it.
        reach = max(2.0, (null.runs * alpha) ** (1 / 6))
        candidates = near_target(null, alpha, np.array([-reach, reach]))
    rates = smoothed(null.positives(candidates) / null.runs)
    if not np.isfinite(candidates).all() or not rates[0] > alpha >= rates[-1]:
        return {
            "estimate": np.inf if rates[-1] > alpha else -np.inf,
            "interval": "none: no two cutoffs bracket the target",
        }
    after = int((rates <= alpha).argmax())
    lenient, strict = candidates[after - 1 : after + 1]
    high, low = rates[after - 1 : after + 1]
    joint = null.together(candidates[after - 1 : after + 1]) / null.runs
    covariance = (joint - np.outer(np.diag(joint), np.diag(joint))) / null.runs
    estimate = lenient + (high - alpha) / (high - low) * (strict - lenient)
    fall = np.array([1, -1])
    if (high - low) ** 2 < 4 * fall @ covariance @ fall:
        return {"estimate": estimate, "interval": "none: the rate curve is flat here"}
    gradient = np.array([alpha - low, high - alpha]) * (strict - lenient) / (high - low) ** 2
    se = float(np.sqrt(gradient @ covariance @ gradient))
    lower, upper = t_limits(estimate, se, np.inf, level)
    return {
        "estimate": estimate,
        "se": se,
        "lower": lower,
        "upper": upper,
        "interval": "local linear",
    }


def by_delta_method(
    nulls: Sequence[Simulation], candidates: Floats | None, alpha: float, level: float
) -> Row:
    """Interpolate between two cutoffs, whose rates are correlated, in the scenario that binds."""
    row = max(
        (_delta_in(null, candidates, alpha, level) for null in nulls), key=lambda x: x["estimate"]
    )
    return row if np.isfinite(row["estimate"]) else row | {"estimate": np.nan}


def by_order_statistics(nulls: Sequence[Simulation], alpha: float, level: float) -> Row:
    """Distribution-free limits. Any scenario can raise the lower one, so they share its tail."""
    tail, limits = (1 - level) / 2, []
    for null in nulls:
        above = most_positives(null.runs, alpha, 1 - tail)
        below = most_positives(null.runs, 1 - alpha, 1 - tail / len(nulls))
        estimate, lower, upper = null.allowing(
            np.array([int(alpha * null.runs), null.runs - 1 - below, above])
        )
        limits.append([estimate, lower if below >= 0 else -np.inf, upper if above >= 0 else np.inf])
    return dict(zip(["estimate", "lower", "upper"], np.max(limits, axis=0), strict=True)) | {
        "interval": "exact"
    }


def rate_draws(
    nulls: Sequence[Simulation], cutoff: float, rng: Generator, size: int = DRAWS
) -> Floats:
    """Draw every scenario's rate at one cutoff; several scenarios are pooled hierarchically."""
    positives = np.array([null.positives(np.array([cutoff]))[0] for null in nulls], dtype=float)
    layer = Binomial(positives, np.array([null.runs for null in nulls], dtype=float))
    if len(nulls) > 1:
        return layer.rates(layer.hyperparameters(size, rng), rng)
    alone = SamplingVariance(np.ones(1), 0.0, 1.0)
    return layer.tally(np.full((1, 1), 0.5), alone).draw(size, rng)[:, None]


def by_posterior(
    nulls: Sequence[Simulation],
    candidates: Floats | None,
    alpha: float,
    level: float,
    rng: Generator,
) -> Row:
    """The least safe cutoff is at most c exactly when every rate at c is within the target."""
    cutoffs = candidates
    if cutoffs is None:
        binding = max(
            nulls, key=lambda null: float(null.allowing(np.array(int(alpha * null.runs))))
        )
        cutoffs = near_target(binding, alpha, np.linspace(-5, 5, 41))
    safe = np.array(
        [(rate_draws(nulls, x, rng, DRAWS // 4).max(axis=1) <= alpha).mean() for x in cutoffs]
    )
    below = 1 - smoothed(1 - safe)
    ends = np.concatenate([[-np.inf], cutoffs, [np.inf]])
    # Between two cutoffs nothing is known, so the lower limit steps back to the last unsafe one.
    lower, median, upper = np.searchsorted(below, [(1 - level) / 2, 0.5, (1 + level) / 2])
    return {
        "estimate": ends[median + 1],
        "lower": ends[lower],
        "upper": ends[upper + 1],
        "interval": "equal-tailed",
    }
