"""Size each way of growing a study until it reaches a goal or uses up a budget."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bayesbench.analysis.planning.goal import Goal
from bayesbench.analysis.planning.pilot import Layout
from bayesbench.base import checks
from bayesbench.base.arrays import Floats
from bayesbench.base.options import PlanApproach
from bayesbench.classical.planning import smallest
from bayesbench.estimation import tables
from bayesbench.estimation.record import Record
from bayesbench.estimation.scale import Scale
from bayesbench.estimation.tables import Row

_LARGEST = 10**10
APPROACHES = {"plug_in": False, "posterior": True}


@dataclass(frozen=True, eq=False)
class PlanRecord(Record):
    """Designs, each sized two ways, and the half-width against the cost.

    If they extend the pilot, ``kept`` has its replicates by scenario, and costs are additional.
    """

    goal: str
    rows: pd.DataFrame
    allocations: pd.DataFrame
    curve: pd.DataFrame
    half_width: float | None
    budget: float | None
    seed: int | None
    kept: Floats | None = None
    anytime: bool = False
    note: str | None = None

    @property
    def yardstick(self) -> str:
        """The column that says how precise a design is."""
        return "mcse" if "mcse" in self.rows else "half_width"

    def best(self, approach: PlanApproach = "posterior") -> pd.Series:
        """The cheapest design that reaches the goal or, if none does, the nearest one."""
        checks.one_of("approach", approach, PlanApproach)
        rows = self.rows.xs(approach, level="approach")
        if rows["reached"].any():
            return rows.loc[rows.loc[rows["reached"], "cost"].idxmin()]
        return rows.loc[rows[self.yardstick].idxmin()]

    def allocation(self, design: str | None, approach: PlanApproach | None) -> pd.DataFrame:
        """The table of `Plan.allocation`."""
        if self.kept is None and design is None and approach is None:
            return self.allocations.copy()
        approach = approach or "posterior"
        best = self.best(approach).name
        checks.one_of("design", design := design or best, list(self.rows.index.unique("design")))
        if (design, approach) not in self.allocations:
            raise ValueError(
                f"'{design}' has no replicates to allocate: it uses new scenarios, or no size "
                "reaches the goal. See summary(), or give a budget=."
            )
        total = self.allocations[design, approach]
        kept = 0 if self.kept is None else self.kept.astype(int)
        table = pd.DataFrame({"kept": kept, "additional": total - kept, "total": total})
        size = self.rows.loc[(design, approach)]
        if new := int(size["scenarios"]) - len(table):
            rest = int(size["total_replicates"]) - total.sum()
            table.loc[f"{new} new scenarios"] = 0, rest, rest
        return table


# A way of growing: the layout at each size from 2 up, given whether the pilot is uncertain.
Growth = Callable[[int, bool], Layout]


@dataclass(frozen=True, eq=False)
class Planner:
    """``replicate_cost`` has one entry per scenario of the pilot; what is ``kept`` is free."""

    goal: Goal
    has_goal: bool
    budget: float | None
    replicate_cost: Floats
    scenario_cost: float
    scale: Scale
    kept: Layout | None = None

    def cost(self, layout: Layout) -> float:
        """In the units of the two costs."""
        return self._whole_cost(layout) - (self._whole_cost(self.kept) if self.kept else 0.0)

    def _whole_cost(self, layout: Layout) -> float:
        each = float((layout.replicates * self.replicate_cost).mean()) + self.scenario_cost
        return layout.scenarios * each

    def _width(self, layout: Layout) -> float:
        typical = self.goal.pilot.forecast(layout, self.goal.level, False).typical
        return float(self.scale.size(typical))

    def _first_above(self, cost: float, grow: Growth, uncertain: bool) -> int:
        return smallest(lambda n: self.cost(grow(n, uncertain)) > cost, 2, _LARGEST) or _LARGEST

    def _size(self, grow: Growth, uncertain: bool) -> tuple[int | None, bool]:
        """The size to run, if there is one, and whether it reaches the goal."""
        needed: int | None = None
        ends = (grow(n, uncertain) for n in (2, _LARGEST))
        if self.has_goal and any(self.goal.met(layout, uncertain) for layout in ends):
            needed = smallest(lambda n: self.goal.met(grow(n, uncertain), uncertain), 2, _LARGEST)
        if (budget := self.budget) is None:
            return needed, needed is not None
        too_dear = self._first_above(budget, grow, uncertain)
        if needed is not None and needed < too_dear:
            return needed, True
        return (too_dear - 1 if too_dear > 2 else None), False

    def _row(self, layout: Layout, finite: bool, reached: bool) -> Row:
        size: Row = {
            "scenarios": layout.scenarios,
            "replicates": layout.replicates.mean(),
            "total_replicates": round(layout.scenarios * layout.replicates.mean()),
            "cost": self.cost(layout),
        }
        if not finite:
            size = {
                name: np.inf if value >= _LARGEST / 1e6 else value for name, value in size.items()
            }
            size |= {"total_replicates": np.inf, "cost": np.inf}
        chance = self.goal.success(layout, True) if self.has_goal else np.nan
        return size | {"half_width": self._width(layout), "chance": chance, "reached": reached}

    def plan(
        self, designs: Mapping[str, Growth], labels: pd.Index | None, goal: str, seed: int
    ) -> PlanRecord:
        """Size every design. ``labels`` names the scenarios, if they are the pilot's own."""
        rows: dict[tuple[str, ...], Any] = {}
        allocations = {}
        for name, grow in designs.items():
            for approach, uncertain in APPROACHES.items():
                size, reached = self._size(grow, uncertain)
                if size is None and self.budget is not None:
                    continue
                layout = grow(size or _LARGEST, uncertain)
                rows[name, approach] = self._row(layout, size is not None, reached)
                if size and labels is not None:
                    allocations[name, approach] = layout.replicates.astype(int)
        if not rows:
            cheapest = min(self.cost(grow(2, False)) for grow in designs.values())
            raise ValueError(
                f"The smallest design costs {cheapest:g}, more than the budget of {self.budget:g}."
            )
        table = tables.from_rows(rows, ["design", "approach"])
        columns = (
            pd.MultiIndex.from_tuples(allocations, names=["design", "approach"])
            if allocations
            else None
        )
        allocated = (
            pd.DataFrame(np.transpose(list(allocations.values())), labels, columns)
            if allocations
            else pd.DataFrame()
        )
        half_width = self.goal.half_width and float(self.scale.size(self.goal.half_width))
        return PlanRecord(
            goal,
            table,
            allocated,
            self._curve(designs, table["cost"]),
            half_width,
            self.budget,
            seed,
            self.kept.replicates if self.kept else None,
        )

    def _curve(self, designs: Mapping[str, Growth], costs: pd.Series) -> pd.DataFrame:
        """Plug-in half-widths, from well below the planned costs to well above."""
        finite, points = costs[np.isfinite(costs) & (costs > 0)], []
        for name, grow in designs.items():
            least = self.cost(grow(self._first_above(0, grow, False), False))
            low, high = (
                (finite.min() / 10, finite.max() * 4) if len(finite) else (least, 1e3 * least)
            )
            for cost in np.geomspace(max(low, least), max(high, 4 * least), 24):
                layout = grow(self._first_above(cost * (1 - 1e-9), grow, False), False)
                points.append((name, self.cost(layout), self._width(layout)))
        table = pd.DataFrame(points, columns=["design", "cost", "half_width"])
        return table.drop_duplicates(ignore_index=True)
