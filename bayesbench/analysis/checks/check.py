"""What every check shares. Each asks whether something is unusual, then whether it matters.

A finding matters if allowing for it changes the classical verdict at the 95% level, or moves the
estimate outside its interval.
"""

from collections.abc import Iterable
from dataclasses import asdict, dataclass

import numpy as np
import pandas as pd
from scipy import special

from bayesbench.classical.interval import Procedure
from bayesbench.data.runs import Runs
from bayesbench.estimation import tables
from bayesbench.estimation.scale import Scale
from bayesbench.estimation.verdicts import Rule

LEVEL = 0.95
# With about ten checks, this keeps notes on under a tenth of clean studies.
UNUSUAL = 0.01


@dataclass(frozen=True)
class Check:
    """``statistic`` names ``value``; ``finding`` says in words what was seen."""

    name: str
    statistic: str
    value: float
    flagged: bool
    matters: bool
    finding: str

    @classmethod
    def of(
        cls, name: str, statistic: str, value: float, flagged: object, changes: object, finding: str
    ) -> "Check":
        """A finding matters if it is ``flagged`` and ``changes`` the conclusion."""
        return cls(name, statistic, float(value), bool(flagged), bool(flagged and changes), finding)


def as_table(checks: Iterable[Check]) -> pd.DataFrame:
    """The table of a result's ``diagnostics``."""
    rows = {(row.pop("name"),): row for row in map(asdict, checks)}
    if not rows:
        columns = {
            "statistic": str,
            "value": float,
            "flagged": bool,
            "matters": bool,
            "finding": str,
        }
        return pd.DataFrame(index=pd.Index([], name="check"), columns=list(columns)).astype(columns)
    return tables.from_rows(rows, ["check"])


def not_in_memory(runs: Runs) -> Check:
    """What stands in for the checks on single replicates of a large table."""
    finding = "Checks on single replicates were not run: the table is not in memory."
    return Check("replicates", "scores", float(runs.counts.sum()), False, False, finding)


def overturns(rule: Rule, before: Procedure, after: Procedure) -> bool:
    """Whether the conclusion changes between two intervals."""
    (first, verdict), (second, other_verdict) = (rule.judge(x, LEVEL) for x in (before, after))
    return verdict != other_verdict or not second.lower <= first.estimate <= second.upper


def outlier_p(z: float, count: int, among: int) -> float:
    """The Bonferroni p-value of a standardised residual, against the spread without it."""
    if count < 3:
        return 1.0
    removed = z**2 * count / (count - 1)
    t = np.sqrt((count - 2) * removed / max(count - 1 - removed, 1e-300))
    return float(2 * among * special.stdtr(count - 2, -t))


def shown(scale: Scale, value: float) -> str:
    """A value of the working scale, as a finding quotes it."""
    return f"{scale.inverse(value):.4g}"
