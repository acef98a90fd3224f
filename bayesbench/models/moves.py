"""The general-purpose parts of the compiled samplers.

References
----------
Neal (2003). Slice sampling. Annals of Statistics 31, 705-767.

Yang and Rodríguez (2013). Searching for efficient Markov chain Monte Carlo proposal kernels.
Proceedings of the National Academy of Sciences 110, 19307-19312.
"""

import math
from collections.abc import Callable
from typing import Any

from numpy.random import Generator

from bayesbench.base.arrays import Floats
from bayesbench.models.compiling import step
from bayesbench.models.priors import LogDensity

# Yang and Rodríguez's proposal, and the acceptance rate that they recommend for it.
_HUMP_MEAN = 0.95
_HUMP_SD = 0.31  # about sqrt(1 - 0.95^2), so that the proposal has variance 1
_ACCEPTANCE = 0.3
_GAIN_DELAY = 4  # in sweeps; it damps the first changes to a step size
_SLICE_WIDTH = 12  # in rough posterior SDs

# A running product is turned into its logarithm once it leaves this range: half of a float's.
LEAST_PRODUCT, MOST_PRODUCT = 1e-150, 1e150
# A relative size below which a difference is rounding error.
ROUNDING = 1e-14


def slice_sampler(log_density: Callable[[float, Any], float]) -> Callable[..., float]:
    """Make a step of Neal's (2003) sampler, which needs no tuning however tight the density.

    A wide interval is placed at random around ``x`` and shrunk; there is no stepping out.
    """

    @step
    def draw(x: float, sd: float, given: Any, rng: Generator) -> float:
        width = _SLICE_WIDTH * sd
        low = x - width * rng.random()
        high, candidate, threshold = low + width, x, math.nan
        while high - low > ROUNDING * width:
            density = log_density(candidate, given)
            if math.isnan(threshold):  # the first pass, at x itself, sets the slice's height
                threshold = density + math.log(rng.random())
                if math.isnan(threshold):
                    break
            elif density >= threshold:
                return candidate
            elif candidate < x:
                low = candidate
            else:
                high = candidate
            candidate = low + (high - low) * rng.random()
            if not low < candidate < high:
                break
        return x

    return draw


@step
def adaptation(sweep: int, warmup: int) -> float:
    """The ``gain`` of `accept`: it falls during warm-up, and is 0 afterwards."""
    return 1 / math.sqrt(sweep + _GAIN_DELAY) if sweep < warmup else 0.0


@step
def look_up(table: LogDensity, x: float) -> float:
    """`LogDensity.at` for one value; numba's own ``interp`` takes seconds to compile."""
    knots, low, high = table.knots, 0, len(table.knots) - 1
    if high < 0:
        return 0.0
    if not knots[0] <= x <= knots[high]:
        return -math.inf
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if x < knots[middle] else (middle, high)
    along = (x - knots[low]) / max(knots[high] - knots[low], 1e-300)
    return float((1 - along) * table.values[low] + along * table.values[high])


@step
def chi_squared(df: float, rng: Generator) -> float:
    # The usual case for a precision, and twice as fast: 2 df for each exponential, 1 for a square.
    if df == 5:
        exponentials = rng.standard_exponential() + rng.standard_exponential()
        return 2 * exponentials + rng.standard_normal() ** 2
    return 2 * rng.standard_gamma(df / 2)


@step
def jump(size: float, rng: Generator) -> float:
    """Yang and Rodríguez's (2013) Bactrian proposal: two humps, so few steps are tiny."""
    hump = _HUMP_MEAN if rng.random() < 0.5 else -_HUMP_MEAN
    return size * (hump + _HUMP_SD * rng.standard_normal())


@step
def accept(change: float, step_size: Floats, parameter: int, gain: float, rng: Generator) -> bool:
    """Decide a Metropolis step from the ``change`` in log density.

    During warm-up ``gain`` is positive, and the step size moves toward the target acceptance rate.
    """
    accepted = change > math.log(rng.random())
    if gain > 0:
        surplus = 1 - _ACCEPTANCE if accepted else -_ACCEPTANCE
        step_size[parameter] *= math.exp(gain * surplus)
    return accepted


@step
def sum_logs(values: Floats) -> float:
    """Take one logarithm for as long a product as floating point can hold.

    A logarithm for each value would add milliseconds to a fit of a hundred scenarios.
    """
    total, product = 0.0, 1.0
    for s in range(len(values)):
        product *= values[s]
        if not LEAST_PRODUCT < product < MOST_PRODUCT:
            total, product = total + math.log(product), 1.0
    return total + math.log(product)
