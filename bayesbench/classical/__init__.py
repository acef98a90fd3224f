"""Frequentist intervals, as functions of arrays."""

from bayesbench.classical.interval import Interval
from bayesbench.classical.means import (
    equivalence,
    new_replicate,
    new_scenario,
    paired_t,
    scenario_t,
    weighted_t,
)
from bayesbench.classical.meta import meta_regression, random_effects
from bayesbench.classical.planning import replicates_for_rate, replicates_needed
from bayesbench.classical.proportions import credit_frequency, newcombe, tango, wilson

__all__ = [
    "Interval",
    "credit_frequency",
    "equivalence",
    "meta_regression",
    "new_replicate",
    "new_scenario",
    "newcombe",
    "paired_t",
    "random_effects",
    "replicates_for_rate",
    "replicates_needed",
    "scenario_t",
    "tango",
    "weighted_t",
    "wilson",
]
