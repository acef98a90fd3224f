"""Names for the array and label types used throughout the package."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.integer[Any]]
Flags: TypeAlias = NDArray[np.bool_]

# A method, scenario or replicate as the user wrote it: text, a number, a date, ...
Label: TypeAlias = Any

# Two scores this close, relative to their size, differ only by floating-point rounding.
ROUNDING = 256 * float(np.finfo(float).eps)


def difference(a: Floats, b: Floats) -> Floats:
    """Return ``a - b``, exactly zero where the two are equal up to rounding."""
    gap = a - b
    return np.where(np.abs(gap) <= ROUNDING * np.maximum(np.abs(a), np.abs(b)), 0.0, gap)


def truly_differ(low: Any, high: Any) -> Any:
    """Whether the least and the largest score differ by more than arithmetic would make them.

    This is stricter than `ROUNDING`, under which all the scores on a large offset would be equal.
    """
    whole = (low % 1 == 0) & (high % 1 == 0)
    return high - low > np.where(whole, 0, ROUNDING / 16 * np.maximum(abs(low), abs(high)))
