"""The rules that pick a cutoff. Every null scenario must pass on its own runs."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from bayesbench.analysis.calibration.nulls import Simulation
from bayesbench.base.arrays import Floats, Ints
from bayesbench.base.caching import cached_property
from bayesbench.base.options import CutoffRule
from bayesbench.classical.cutoffs import most_positives

# Enough to place the band's confidence within half a point.
_SIMULATIONS = 10_000


def spread_of_counts(runs: int, alpha: float) -> Ints:
    """Numbers of positives on both sides of the target, fixed before any statistic is seen."""
    rates = np.geomspace(alpha / 5, min(2 * alpha, (1 + alpha) / 2), 20)
    return np.unique((runs * rates).astype(int))[::-1]


@dataclass(frozen=True, eq=False)
class Selection:
    """Without ``candidates``, each scenario's own order statistics are its candidates."""

    nulls: Sequence[Simulation]
    candidates: Floats | None
    alpha: float
    confidence: float
    rule: CutoffRule

    def _band_confidence(self, null: Simulation) -> float:
        """The confidence for each bound that makes all hold together, given their correlation."""
        if self.candidates is None:
            counts = spread_of_counts(null.runs, self.alpha)
            joint = np.minimum.outer(counts, counts).astype(float)
        else:
            joint = null.together(self.candidates)
        if self.rule == "bonferroni" or (
            not null.observed_jointly and (np.diff(np.diag(joint)) > 0).any()
        ):
            return 1 - (1 - self.confidence) / len(joint)
        # Half a positive run keeps candidates with no positives in the band.
        joint = (joint + 0.5) / (null.runs + 1)
        covariance = joint - np.outer(np.diag(joint), np.diag(joint))
        sd = np.sqrt(np.diag(covariance))
        values, vectors = np.linalg.eigh(covariance / np.outer(sd, sd))
        # This is a numerical integral, so the cutoff must not depend on a seed.
        noise = np.random.default_rng(0).standard_normal((_SIMULATIONS, len(sd)))
        root = (vectors * np.sqrt(np.maximum(values, 0))) @ vectors.T
        largest = (noise @ root).max(axis=1)
        pointwise = special.ndtr(np.quantile(largest, self.confidence))
        return float(np.clip(pointwise, self.confidence, 1 - (1 - self.confidence) / len(sd)))

    @cached_property
    def bound_confidence(self) -> list[float]:
        """The confidence of each scenario's one-sided bounds under this rule."""
        searched = self.rule in {"bonferroni", "band"}
        return [self._band_confidence(null) if searched else self.confidence for null in self.nulls]

    @cached_property
    def allowed(self) -> list[int]:
        """The most false positives that each scenario may show."""
        if self.rule == "point":
            return [int(self.alpha * null.runs * (1 + 1e-12)) for null in self.nulls]
        levels = zip(self.nulls, self.bound_confidence, strict=True)
        return [most_positives(null.runs, self.alpha, confidence) for null, confidence in levels]

    @cached_property
    def cutoff(self) -> float | None:
        """The most lenient cutoff that passes, if any does."""
        limits = list(zip(self.nulls, self.allowed, strict=True))
        if self.candidates is None:
            own = [self._order_statistic(null, allowed) for null, allowed in limits]
            return max(own) if max(own) < np.inf else None
        passes = np.all(
            [null.positives(self.candidates) <= allowed for null, allowed in limits], axis=0
        )
        if self.rule == "fixed_sequence":
            passes = np.logical_and.accumulate(passes[::-1])[::-1]
        return float(self.candidates[passes.argmax()]) if passes.any() else None

    def _order_statistic(self, null: Simulation, allowed: int) -> float:
        if self.rule in {"bonferroni", "band"}:
            counts = spread_of_counts(null.runs, self.alpha)
            allowed = int(counts[counts <= allowed].max(initial=-1))
        return float(null.allowing(np.array(allowed))) if allowed >= 0 else np.inf
