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
