"""One simulated scenario, from statistics, per-replicate decisions or counts.

Cutoffs are oriented here so that a higher one is stricter, whichever way the user's test rejects.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bayesbench.base import checks
from bayesbench.base.arrays import Floats, Ints, Label


@dataclass(frozen=True, eq=False)
class Simulation:
    """Either sorted ``statistics``, or ``joint`` counts of runs positive at two candidates.

    With counts alone, ``joint`` assumes that the rules are nested, and ``observed_jointly`` is off.
    """

    runs: int
    statistics: Floats | None = None
    candidates: Floats | None = None
    joint: Floats | None = None
    observed_jointly: bool = True

    def positives(self, cutoffs: Floats) -> Ints:
        """The runs that are positive at each cutoff."""
        if self.statistics is not None:
            return self.runs - np.searchsorted(self.statistics, cutoffs, side="right")
        return np.asarray(np.diag(self.together(cutoffs)).astype(int))

    def together(self, cutoffs: Floats) -> Floats:
        """The runs that are positive at both of two cutoffs."""
        if self.joint is None or self.candidates is None:
            counts = self.positives(cutoffs)
            return np.asarray(np.minimum.outer(counts, counts).astype(float))
        rows = np.searchsorted(self.candidates, cutoffs)
        return self.joint[np.ix_(rows, rows)]

    def allowing(self, positives: Ints) -> Floats:
        """The least cutoffs that leave at most these numbers of positives."""
        assert self.statistics is not None
        return self.statistics[np.clip(self.runs - 1 - positives, 0, self.runs - 1)]


def by_scenario(data: Any, tables: bool = False) -> dict[Label, Any]:
    """Read an argument that is one scenario's data, or a mapping from scenario to data."""
    several = isinstance(data, Mapping) or (isinstance(data, pd.DataFrame) and not tables)
    if several and not len(data.keys()):
        raise ValueError("The mapping of scenarios is empty.")
    return dict(data.items()) if several else {"null": data}


def _array(name: str, values: Any, dimensions: int) -> Floats:
    try:
        array = np.asarray(values, dtype=float)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must hold numbers only: {error}") from error
    if array.ndim != dimensions or not array.size:
        shape = (
            "a list of numbers" if dimensions == 1 else "a row per run and a column per candidate"
        )
        raise ValueError(f"{name} must be {shape}, but has shape {array.shape}.")
    return array


def from_statistics(data: Any, sign: int, name: str = "statistics") -> dict[Label, Simulation]:
    """Sort each scenario's statistics."""
    simulations = {}
    for label, values in by_scenario(data).items():
        ordered = _array(name, values, 1) * sign
        ordered.sort()
        if np.isnan(ordered[-1]):
            raise ValueError(
                f"{name} has {checks.counted(int(np.isnan(ordered).sum()), 'missing value')} in "
                f"'{label}'. Dropping failed runs could hide false positives, so say what each "
                "decides: inf or -inf counts as always or never above a cutoff."
            )
        simulations[label] = Simulation(len(ordered), statistics=ordered)
    return simulations


def oriented_candidates(candidates: Any, sign: int) -> tuple[Floats, Ints]:
    """Sort the candidates from lenient to strict, and return the order that did so."""
    values = _array("candidates", candidates, 1) * sign
    if not np.isfinite(values).all() or len(np.unique(values)) < len(values):
        raise ValueError("candidates must be finite and all different.")
    order = np.argsort(values)
    return values[order], order


def from_decisions(data: Any, candidates: Floats, order: Ints) -> dict[Label, Simulation]:
    """Count each scenario's decisions, singly and jointly."""
    simulations = {}
    for label, values in by_scenario(data, tables=True).items():
        decisions = _array("decisions", values, 2)
        if decisions.shape[1] != len(candidates) or ((decisions != 0) & (decisions != 1)).any():
            raise ValueError(
                "decisions must be 0 or 1, in one column for each of the "
                f"{len(candidates)} candidates."
            )
        joint = (decisions.T @ decisions)[np.ix_(order, order)]
        simulations[label] = Simulation(len(decisions), candidates=candidates, joint=joint)
    return simulations


def from_counts(data: Any, runs: Any, candidates: Floats, order: Ints) -> dict[Label, Simulation]:
    """Take each scenario's counts of positives."""
    simulations = {}
    for label, values in by_scenario(data).items():
        size = checks.whole("runs", runs.get(label) if isinstance(runs, Mapping) else runs, 1)
        counts = _array("counts", values, 1)
        if (
            len(counts) != len(candidates)
            or not ((counts >= 0) & (counts <= size) & (counts % 1 == 0)).all()
        ):
            raise ValueError(
                f"counts needs a whole number from 0 to {size:,} for each of the "
                f"{len(candidates)} candidates."
            )
        joint = np.minimum.outer(counts[order], counts[order])
        simulations[label] = Simulation(
            size, candidates=candidates, joint=joint, observed_jointly=False
        )
    return simulations
