"""The answers of a sweep, and which of them differ from the one that was reported."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from bayesbench.base.caching import cached_property
from bayesbench.estimation.estimand import WIN_RATE
from bayesbench.estimation.record import Record

if TYPE_CHECKING:
    import xarray as xr

BASELINE = "as reported"
TAU = "tau"
# Where a posterior row's draws come from.
REPORTED, REUSED, REFITTED = "reported", "reused", "refitted"
# Matches the axes whose choices each have units of their own.
OTHER_UNITS = r"\b(?:scale|score|normalize)\b"
# Our own cuts for a material move: the share of its size by which an estimate must change, and
# the factor by which an interval's width must.
_MATERIAL_SHARE, _MATERIAL_WIDTH = 0.25, 2.0


@dataclass(frozen=True, eq=False)
class SweepRecord(Record):
    """An analysis repeated under other choices, with both approaches side by side.

    ``skipped`` gives the reason for each axis or choice that did not apply, and ``null`` the
    estimate that means no difference. ``acts_on`` names the targets of each axis that moves
    only some.
    """

    subject: str
    rows: pd.DataFrame
    skipped: Mapping[str, str]
    level: float
    seed: int
    null: float | None = None
    acts_on: Mapping[str, Sequence[str]] = field(default_factory=dict)

    @cached_property
    def reported(self) -> pd.DataFrame:
        """Beside each row, the baseline's."""
        before = self.rows.xs("baseline").xs(BASELINE).reindex(self.rows.index.droplevel([0, 1]))
        return before.set_axis(self.rows.index)

    def null_of(self, target: str) -> float:
        """The value from which a target's size is measured."""
        return {WIN_RATE.name: WIN_RATE.null, TAU: 0.0}.get(target, self.null or 0.0)

    @cached_property
    def moved(self) -> pd.Series:
        """Where the estimate or the width differs materially from the reported one."""
        after, before, index = self.rows, self.reported, self.rows.index
        null = np.array([self.null_of(x) for x in index.get_level_values("target")])
        gap = (after["estimate"] - before["estimate"]).abs()
        size = np.maximum(*((x["estimate"] - null).abs() for x in (after, before)))
        outside = [
            (x["estimate"] < y["lower"]) | (x["estimate"] > y["upper"])
            for x, y in ((after, before), (before, after))
        ]
        widths = [x["upper"] - x["lower"] for x in (after, before)]
        moved = (outside[0] | outside[1]) & (gap > _MATERIAL_SHARE * size)
        moved |= np.maximum(*widths) > _MATERIAL_WIDTH * np.minimum(*widths)
        return moved & ~index.get_level_values("axis").str.contains(OTHER_UNITS)

    def moves(self) -> pd.DataFrame:
        """The table of `Sensitivity.moves`."""
        columns = ["estimate", "lower", "upper"]
        both = self.rows[columns].join(self.reported[columns].add_prefix("reported_"))
        return both.join(self.rows[["changes_question"]])[self.moved]

    def targets_of(self, axis: str) -> list[str]:
        """The targets that an axis acts on, and any other that it moved or flipped."""
        rows = self.rows.loc[axis]
        changed = rows.index[rows["flipped"] | self.moved.loc[axis]].unique("target")
        present = list(rows.index.unique("target"))
        usual = [x for x in present if x in self.acts_on.get(axis, present)] or present
        return [x for x in present if x in usual or x in changed]

    def flips(self) -> pd.DataFrame:
        """The table of `Sensitivity.flips`."""
        flipped = self.rows[self.rows["flipped"]].drop(columns="flipped")
        before = self.reported[self.rows["flipped"]]
        conclusions = [name for name in ("winner", "verdict") if name in flipped]
        return flipped.assign(
            **{f"reported_{name}": before[name].to_numpy() for name in conclusions}
        )

    def to_xarray(self) -> "xr.Dataset":
        """The dataset of `Sensitivity.to_xarray`."""
        import xarray as xr

        keys = self.rows.index.to_frame(index=False)
        dims: Sequence[str] = ["variant"]
        crossed = keys["axis"].str.contains(" x ", regex=False)
        if crossed.any():
            keys = keys[crossed]
            dims = [f"{name}_choice" for name in keys["axis"].iloc[0].split(" x ")]
            keys[list(dims)] = keys["choice"].str.split(
                " | ", n=len(dims) - 1, expand=True, regex=False
            )
        else:
            keys["variant"] = keys["axis"] + ": " + keys["choice"]
        dims = [*dims, "target", "approach"]
        table = self.rows.iloc[keys.index].set_axis(
            pd.MultiIndex.from_frame(keys[dims].astype(object))
        )
        texts = {name: object for name in table if table[name].dtype == "str"}
        dataset = xr.Dataset.from_dataframe(table.astype(texts))
        return dataset.reindex({name: keys[name].unique().tolist() for name in dims})
