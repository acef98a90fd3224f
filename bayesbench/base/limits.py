"""The largest requests that are accepted. Each is set well above real use."""

from collections.abc import Sequence

from bayesbench.base.checks import listing

METHODS = 1_000
RANKED_METHODS = 300
SCENARIOS = 100_000
DRAWS = 1_000_000
CHAINS = 64
VARIANTS = 10_000
CANDIDATES = 2_000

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
