"""A table that already holds one estimated contrast per scenario."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from bayesbench.base import checks, limits
from bayesbench.base.arrays import Flags, Floats, Ints
from bayesbench.data.columns import column, numbers, row_name
from bayesbench.data.design import Design
from bayesbench.data.labels import encode
from bayesbench.data.moments import Moments
from bayesbench.data.scenarios import Scenarios, Weights


@dataclass(frozen=True, eq=False)
class SummaryTable:
    """Per-scenario moments given by the user; ``row_scenario`` places each row of ``frame``."""

    design: Design
    frame: pd.DataFrame
    scenarios: Scenarios
    row_scenario: Ints
    moments: Moments

    @classmethod
    def build(
        cls,
        frame: pd.DataFrame,
        design: Design,
        weights: Weights,
        se: str | None,
        sd: str | None,
        count: str | None,
    ) -> "SummaryTable":
        """Validate ``frame``. An ``se`` is taken as known; an ``sd`` has ``count - 1`` df."""
        if (se is None) == (sd is None) or (sd is not None and count is None):
            raise ValueError("Give either se= (standard errors), or both sd= and count=.")
        codes, scenarios = _one_row_each(frame, design)
        order = np.argsort(codes)
        mean = _finite(frame, design.score, -np.inf)[order]
        replicates: Floats = (
            np.ones(len(mean)) if count is None else _finite(frame, count, 1)[order]
        )
        variance: Floats
        df: Floats
        if se is not None:
            variance = _finite(frame, se, 0)[order] ** 2 * replicates
            df = np.full(len(mean), np.inf)
        else:
            df = replicates - 1
            variance = _finite(frame, str(sd), 0, (df == 0)[codes])[order] ** 2
        moments = Moments(mean, variance, replicates, df, np.zeros(len(mean), dtype=bool))
        return cls(design, frame, scenarios.weighted_by(weights, frame, codes), codes, moments)

    def only(self, keep: Flags) -> "SummaryTable":
        """Keep some of the scenarios."""
        rows = keep[self.row_scenario]
        return replace(
            self,
            frame=self.frame[rows].reset_index(drop=True),
            scenarios=self.scenarios.subset(keep),
            row_scenario=(keep.cumsum() - 1)[self.row_scenario[rows]],
            moments=self.moments.take(keep),
        )

    def attribute(self, name: str) -> pd.Series:
        """Give the value in each scenario of a column that describes scenarios."""
        return self.scenarios.attribute(column(self.frame, name), self.row_scenario)


def _one_row_each(frame: pd.DataFrame, design: Design) -> tuple[Ints, Scenarios]:
    checks.whole("The number of scenarios", len(frame), 1, limits.SCENARIOS)
    if not design.scenario:
        rows = np.arange(len(frame))
        return rows, Scenarios.equal(pd.DataFrame({"row": rows + 1}))
    codes, factors = encode(frame, design.scenario)
    scenarios = Scenarios.equal(factors)
    if (repeated := np.bincount(codes) > 1).any():
        raise ValueError(
            f"Scenario {checks.listing(scenarios.labels[repeated])} has several rows. Add the "
            "column that tells them apart to scenario=, or use Study for per-replicate scores."
        )
    return codes, scenarios


def _finite(frame: pd.DataFrame, name: str, least: float, unused: object = False) -> Floats:
    values = np.where(np.asarray(unused), 0.0, numbers(column(frame, name)))
    if (bad := ~np.isfinite(values) | (values < least)).any():
        bound = f", {least:g} or more," if np.isfinite(least) else ""
        raise ValueError(
            f"Column '{name}' needs a finite number{bound} in every row, but "
            f"{row_name(frame, int(bad.argmax()))} has {values[bad.argmax()]}. Correct or remove "
            "that row."
        )
    limits.require_squarable(values, f"Column '{name}'", lambda row: row_name(frame, row))
    return values
