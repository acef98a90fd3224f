"""The largest requests that are accepted. Each is set well above real use."""

from collections.abc import Callable, Sequence

import numpy as np

from bayesbench.base.arrays import Flags, Floats
from bayesbench.base.checks import listing

METHODS = 1_000
RANKED_METHODS = 300
SCENARIOS = 100_000
DRAWS = 1_000_000
CHAINS = 64
VARIANTS = 10_000
CANDIDATES = 2_000
THRESHOLDS = 10_000

# Sums of squares must neither overflow nor vanish.
LARGEST_SCORE, SMALLEST_SCALE = 1e100, 1e-120

# A formula may come from a shared file, and expanding one takes exponential time.
FORMULA_LENGTH = 2_000
FORMULA_TERMS = 2_000
FORMULA_PRODUCTS = 50_000
EXPRESSION_DEPTH = 50
INTERACTION_ORDER = 8
SPLINE_DEGREE = 30

# Parquet files with more values than this are read in batches, and stay on disk.
VALUES_AT_ONCE = 60_000_000
BATCH_ROWS = 1_000_000
FETCHED_UNASKED = 4_000_000

# No single array may hold more numbers than this (4 GB).
NUMBERS = 500_000_000


def require_few(count: int, most: int, columns: Sequence[str], what: str) -> None:
    """Refuse columns with too many distinct values to be what they were passed as."""
    if count > most:
        raise ValueError(
            f"{listing(columns)} gives at least {count:,} {what}, past the limit of {most:,}. "
            "Is it a row id? Check method=, scenario= and replicate=."
        )


def require_room(numbers: float, what: str, fix: str) -> None:
    """Refuse, before allocating, a request for more than ``NUMBERS`` numbers."""
    if numbers > NUMBERS:
        raise ValueError(
            f"{what} would take {8 * numbers / 1e9:,.1f} GB of memory, past the limit of "
            f"{8 * NUMBERS / 1e9:.0f} GB. {fix}"
        )


def squarable(largest: Floats) -> Flags:
    """Whether numbers that reach these sizes have sound moments."""
    return np.asarray((largest == 0) | ((largest >= SMALLEST_SCALE) & (largest <= LARGEST_SCORE)))


def require_squarable(values: Floats, what: str, where: Callable[[int], str]) -> None:
    """Refuse numbers of which one is too large to square, or all are too small. NaN is skipped."""
    sizes = np.abs(values)
    if not squarable(np.fmax.reduce(sizes, initial=0.0)):
        row = int(np.nanargmax(sizes))
        raise ValueError(
            f"{what} reaches {values[row]:.3g} at {where(row)}, but its largest value must lie "
            f"between {SMALLEST_SCALE:g} and {LARGEST_SCORE:g} in size. Change the units or take "
            "logarithms; if that run diverged, leave its score empty so that it counts as failed."
        )
