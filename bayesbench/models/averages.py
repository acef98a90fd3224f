"""Draws whose own quantiles carry no Monte Carlo noise."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.random import Generator
from scipy import special

from bayesbench.base.arrays import Floats, Ints


@lru_cache(maxsize=128)
def _t_quantiles(df: float, size: int) -> Floats:
    """The quantiles at ``(i + 0.5) / size``, mirrored so that they are exactly symmetric."""
    upper = special.stdtrit(df, (np.arange((size + 1) // 2, size) + 0.5) / size)
    return np.concatenate([-upper[::-1], np.zeros(size % 2), upper])


def even_t(df: float, size: int, rng: Generator) -> Floats:
    """Shuffle evenly spaced Student-t quantiles."""
    return rng.permutation(_t_quantiles(df, size))


def even_normal(size: int, rng: Generator) -> Floats:
    """Shuffle evenly spaced normal quantiles."""
    return even_t(np.inf, size, rng)


@lru_cache(maxsize=16)
def _lattice(size: int, dimensions: int) -> Ints:
    """Ranks of the Kronecker sequence on the powers of a generalised golden ratio."""
    ratio = np.roots([1, *[0] * (dimensions - 1), -1, -1]).real.max()
    points = np.outer(ratio ** -np.arange(1.0, dimensions + 1), np.arange(1, size + 1)) % 1
    return points.argsort(axis=1).argsort(axis=1)


@lru_cache(maxsize=128)
def _chi_squared_quantiles(df: float, size: int) -> Floats:
    return np.asarray(special.chdtri(df, (np.arange(size) + 0.5) / size))


def even_together(
    normals: int, chi_squared_df: Sequence[float], size: int, rng: Generator
) -> list[Floats]:
    """Independent normals, then chi-squareds, whose combinations are evenly spread as well."""
    quantiles = [_t_quantiles(np.inf, size)] * normals
    quantiles += [_chi_squared_quantiles(df, size) for df in chi_squared_df]
    ranks = _lattice(size, len(quantiles))[:, rng.permutation(size)]
    return [values[rank] for values, rank in zip(quantiles, ranks, strict=True)]


def evened(draws: Floats, df: float) -> Floats:
    """Replace draws of a Student-t, of any location and scale, by the standard one's quantiles."""
    even = np.empty(len(draws))
    even[np.argsort(draws)] = _t_quantiles(df, len(draws))
    return even


def variance_ratios(df: float, size: int, rng: Generator) -> Floats:
    """Draws of a variance over its estimate, which has ``df`` degrees of freedom."""
    return df / rng.chisquare(df, size) if np.isfinite(df) else np.ones(size)
