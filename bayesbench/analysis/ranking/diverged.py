"""Runs so far behind all others that a symmetric error would make their method look hopeful.

One loss of a million gives a method's mean a standard error as large as itself, and a t then puts a
sixth of its weight below zero. But worse runs can only make a method worse. So claims about who is
best take such runs at the method's worst ordinary score, and then charge for the excess. This
treatment is our own; the means and contrasts keep every run as it is.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.random import Generator

from bayesbench.base.arrays import Flags, Floats
from bayesbench.data.runs import Runs

# A diverged run is behind its scenario's median by so many times a quantile of its method's
# distances from such medians: either of these. It is also far out within that scenario.
_BEYOND_ITS_OWN, _BEYOND_ITS_SCENARIO = {0.9: 20, 0.5: 100}, 10


@dataclass(frozen=True, eq=False)
class Diverged:
    """``excess`` is by row and method: how far each run is behind its stand-in in ``tamed``."""

    tamed: Runs
    excess: Floats

    @classmethod
    def among(cls, runs: Runs, sign: int) -> "Diverged | None":
        """Find the runs whose gain, at this ``sign``, has collapsed."""
        gains, scenario = sign * runs.centred.values, runs.scenario
        median = _medians(gains, runs)
        distance = np.abs(gains - median)
        # A data set on which every method does badly is no method's fault.
        par = np.minimum(median, gains.max(axis=1, keepdims=True)) if runs.design.paired else median
        wild = par - gains > [_reach(own) or _reach(distance) or np.inf for own in distance.T]
        if wild.any():
            wild &= par - gains > _BEYOND_ITS_SCENARIO * _medians(distance, runs)
        if not wild.any():
            return None
        ordinary = pd.DataFrame(np.where(wild, np.nan, gains)).groupby(scenario).transform("min")
        stand_in = np.maximum(np.fmin(ordinary.to_numpy(), par), gains)
        if not (excess := np.where(wild, stand_in - gains, 0.0)).any():
            return None
        origin = runs.origin[scenario, None]
        return cls(runs.with_values(np.where(wild, origin + sign * stand_in, runs.values)), excess)

    @property
    def methods(self) -> Flags:
        """Those that have such a run."""
        return np.asarray(self.excess.any(axis=0))

    def charges(self, weights: Floats, size: int, rng: Generator) -> Floats:
        """Draws of each method's mean excess: a gamma, as the Bayesian bootstrap would give."""
        runs = self.tamed
        parts = self.excess * (weights[:, None] / runs.counts)[runs.scenario]
        mean, variance = parts.sum(axis=0), (parts**2).sum(axis=0)
        scale = variance / np.where(mean > 0, mean, 1)
        return np.asarray(rng.gamma(mean / np.where(scale > 0, scale, 1), scale, (size, len(mean))))


def _reach(distances: Floats) -> float:
    """How far behind an ordinary run can be; 0 if nearly all the runs are level."""
    quantiles = np.quantile(distances[~np.isnan(distances)], list(_BEYOND_ITS_OWN), method="lower")
    return float(min(filter(None, quantiles * list(_BEYOND_ITS_OWN.values())), default=0))


def _medians(values: Floats, runs: Runs) -> Floats:
    """For each row, its scenario's median over all methods."""
    flat = pd.Series(values.ravel()).groupby(runs.scenario.repeat(values.shape[1])).median()
    return np.asarray(flat.to_numpy()[runs.scenario, None])
