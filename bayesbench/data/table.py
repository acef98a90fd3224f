"""A long table of scores, validated and indexed by method."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from bayesbench.data import checks, limits
from bayesbench.data.arrays import Floats, Ints, Label
from bayesbench.data.columns import column, numbers
from bayesbench.data.design import Design, Fallback
from bayesbench.data.labels import describe, encode, locate
from bayesbench.data.scenarios import Scenarios, Weights


@dataclass(frozen=True, eq=False)
class ScoreTable:
    """Scores keyed by (scenario, replicate, part), a part being a fold or other nested unit.

    The three codes of a row are packed into one integer, its ``cell``, which sorts in that
    order. ``rows[m]`` lists the rows of method ``m`` by increasing cell.
    """

    design: Design
    frame: pd.DataFrame
    methods: tuple[Label, ...]
    scenarios: Scenarios
    replicates: pd.DataFrame
    parts: int
    cell: Ints
    rows: tuple[Ints, ...]
    score: Floats

    @classmethod
    def build(cls, frame: pd.DataFrame, design: Design, weights: Weights = None) -> "ScoreTable":
        """Validate and index ``frame``."""
        for name in design.columns:
            column(frame, name)
        score = numbers(column(frame, design.score))
        method, methods = encode(frame, [design.method])
        if len(methods) > limits.METHODS:
            raise ValueError(
                f"Column '{design.method}' names {len(methods):,} methods, past the limit of "
                f"{limits.METHODS:,}. Is it a row id? Pass the column that names the method."
            )
        scenario, factors = encode(frame, design.scenario)
        scenarios = Scenarios.equal(factors).weighted_by(weights, frame, scenario)
        replicate, replicates = encode(frame, design.replicate)
        cell: Ints = scenario.astype(np.int64) * len(replicates) + replicate
        part, parts = encode(frame, design.within)
        if design.within:
            cell = cell * len(parts) + part
        table = cls(
            design=design,
            frame=frame,
            methods=tuple(methods[design.method].tolist()),
            scenarios=scenarios,
            replicates=replicates,
            parts=len(parts),
            cell=cell,
            rows=tuple(_by_cell(rows, cell, frame, design) for rows in _by_method(method)),
            score=score,
        )
        if isinstance(design.failures, Fallback):
            table.locate([design.failures.method])
        return table

    def locate(self, methods: Iterable[Label]) -> list[int]:
        """Find methods by label."""
        return locate(methods, self.methods, "method")

    def scenario_of(self, cell: Ints) -> Ints:
        """Unpack the scenario code of each cell."""
        return cell // (len(self.replicates) * self.parts)

    def name(self, cell: int) -> str:
        """Identify a cell's replicate by the user's own keys."""
        scenario, replicate = divmod(cell // self.parts, len(self.replicates))
        factors = self.scenarios.factors.iloc[[scenario]]
        return ", ".join(describe(factors) + describe(self.replicates.iloc[[replicate]]))

    def replicate_counts(self, method: int) -> Ints:
        """Count one method's replicates in each scenario, failed ones included."""
        replicates = self.cell[self.rows[method]] // self.parts
        distinct = replicates[np.diff(replicates, prepend=-1) > 0]
        return np.bincount(distinct // len(self.replicates), minlength=len(self.scenarios))

    def distinct(self, methods: Iterable[Label]) -> list[Label]:
        """The study's own labels for a list of methods, sorted and without repeats."""
        if isinstance(methods, str):
            raise TypeError(f"Give a list of methods, not the single string '{methods}'.")
        return [self.methods[j] for j in sorted(set(self.locate(methods)))]

    def column(self, name: str) -> pd.Series:
        """Any column of the data."""
        return column(self.frame, name)

    def with_score(self, name: str, better: str) -> "ScoreTable":
        """Score the same runs by another column, under the same failure policy.

        A number that stands for a failed score means nothing in other units, so it becomes "worst".
        """
        policy = self.design.failures
        policy = "worst" if isinstance(policy, int | float) else policy
        return self.redesigned(
            score=name, better=better, failures=policy, statistic="mean", units=None
        )

    def attribute(self, name: str) -> pd.Series:
        """Give the value in each scenario of a column that describes scenarios."""
        return self.scenarios.attribute(column(self.frame, name), self.scenario_of(self.cell))

    def redesigned(self, **changes: Any) -> "ScoreTable":
        """Change parts of the design that leave the keys alone, such as the score or policy."""
        table = replace(self, design=replace(self.design, **changes))
        if "score" in changes:
            return replace(table, score=numbers(column(self.frame, table.design.score)))
        return table


def _by_method(method: Ints) -> list[Ints]:
    # NumPy sorts 16-bit integers in linear time.
    order = np.argsort(method.astype(np.int16), kind="stable")
    return np.split(order, np.cumsum(np.bincount(method))[:-1])


def _by_cell(rows: Ints, cell: Ints, frame: pd.DataFrame, design: Design) -> Ints:
    cells = cell[rows]
    if (cells[1:] > cells[:-1]).all():
        return rows
    order = np.argsort(cells)
    rows, cells = rows[order], cells[order]
    if (repeats := cells[1:] == cells[:-1]).any():
        raise _repeated(np.sort(rows[cells == cells[repeats.argmax()]]), frame, design)
    return rows


def _repeated(rows: Ints, frame: pd.DataFrame, design: Design) -> ValueError:
    keys = pd.DataFrame({name: column(frame, name) for name in design.keys})
    shown = ", ".join(str(row + 1) for row in rows[:5]) + (", ..." if len(rows) > 5 else "")
    roles = "scenario= or replicate=" if design.replicate else "replicate= or scenario="
    return ValueError(
        f"Data rows {shown} have the same key ({describe(keys.iloc[rows[:1]])[0]}); in all, "
        f"{checks.counted(int(keys.duplicated().sum()), 'row')} repeat an earlier key. If they are "
        "folds or refits of one replicate, name the column that tells them apart in within=. "
        f"If they are separate runs, add it to {roles}. If they are copies, remove them."
    )
