"""Whether scenarios share seeds. Every analysis takes that decision from here."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from bayesbench.classical.residuals import Residuals

# The conventional size: one independent study in twenty is then treated as shared.
TEST_SIZE = 0.05


@dataclass(frozen=True)
class SeedSharing:
    """The decision, and the p-value behind it if the data made it."""

    shared: bool = False
    p_value: float | None = None

    @classmethod
    def of(cls, declared: bool | None, residuals: Residuals) -> "SeedSharing":
        """Follow the user or, if nothing is declared, the F test for a replicate effect."""
        if declared is None and np.count_nonzero(residuals.count) > 1:
            return cls._by_test(residuals.seed_effect_p())
        return cls(bool(declared) and len(residuals.count) > 1)

    @classmethod
    def jointly(cls, decisions: Iterable["SeedSharing"]) -> "SeedSharing":
        """One decision for series that are resampled together, by Bonferroni's bound."""
        decisions = list(decisions)
        if p_values := [x.p_value for x in decisions if x.p_value is not None]:
            return cls._by_test(min(p_values) * len(p_values))
        return cls(any(x.shared for x in decisions))

    @classmethod
    def in_any(cls, decisions: Iterable["SeedSharing"]) -> "SeedSharing":
        """What to say of an estimate whose series each keep their own decision."""
        decisions = list(decisions)
        p_values = [x.p_value for x in decisions if x.p_value is not None]
        return cls(any(x.shared for x in decisions), min(p_values, default=None))

    @classmethod
    def _by_test(cls, p_value: float) -> "SeedSharing":
        return cls(p_value < TEST_SIZE, p_value)

    def variance(self, clustered: float, independent: float) -> float:
        """The variance to use when seeds are shared. A mere suspicion must not narrow anything."""
        return clustered if self.p_value is None else max(clustered, independent)
