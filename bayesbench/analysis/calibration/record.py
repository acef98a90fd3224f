"""The record under a calibrated cutoff, and its tables."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from bayesbench.analysis.calibration import crossing
from bayesbench.analysis.calibration import nulls as inputs
from bayesbench.analysis.calibration.nulls import Simulation
from bayesbench.analysis.calibration.selection import Selection, spread_of_counts
from bayesbench.base import checks
from bayesbench.base.arrays import Floats, Label
from bayesbench.base.caching import cached_property
from bayesbench.classical import cutoffs
from bayesbench.classical.proportions import wilson, wilson_limits
from bayesbench.estimation import tables
from bayesbench.estimation.record import Record, recorded
from bayesbench.estimation.tables import Row


@dataclass(frozen=True, eq=False)
class CalibrationRecord(Record):
    """The simulations and the rule. ``sign`` is -1 if low statistics are the positive ones."""

    labels: tuple[Label, ...]
    selection: Selection
    sign: int
    seed: int
    validation: Mapping[Label, Simulation] | None = None
    alternative: Mapping[Label, Simulation] | None = None

    @recorded("cutoff")
    def cutoff(self) -> float | None:
        """The chosen cutoff, or None if nothing passes."""
        chosen = self.selection.cutoff
        return None if chosen is None else self.sign * chosen + 0.0

    def guaranteed(self) -> bool:
        """Whether there is a cutoff, chosen by a rule that carries the stated confidence."""
        return self.cutoff() is not None and self.selection.rule != "point"

    @cached_property
    def _grid(self) -> Floats:
        selection = self.selection
        if selection.candidates is not None:
            return selection.candidates
        fewest = min(null.runs for null in selection.nulls)
        counts = spread_of_counts(fewest, selection.alpha)
        own = [null.allowing(counts * null.runs // fewest) for null in selection.nulls]
        grid = np.append(np.max(own, axis=0), [] if selection.cutoff is None else selection.cutoff)
        return np.unique(grid)

    def _rates(self, grid: Floats, level: float) -> pd.DataFrame:
        selection, alpha = self.selection, self.selection.alpha
        positives = np.array([null.positives(grid) for null in selection.nulls])
        runs = np.array([[null.runs] for null in selection.nulls]).repeat(len(grid), axis=1)
        rate = positives / runs
        lower, upper = wilson_limits(rate, runs, level)
        bound = np.array(
            [
                cutoffs.upper_bound(*x)
                for x in zip(positives, runs, selection.bound_confidence, strict=True)
            ]
        )
        classical = {
            "estimate": rate,
            "se": np.sqrt(rate * (1 - rate) / runs),
            "lower": lower,
            "upper": upper,
            "bound": bound,
        }
        classical |= {
            "smoothed": np.array([crossing.smoothed(x) for x in rate]),
            "positives": positives,
            "runs": runs,
        }
        rows = []
        for cutoff in grid:
            draws = crossing.rate_draws(selection.nulls, cutoff, np.random.default_rng(self.seed))
            extras = {
                "bound": tables.quantiles(draws, [selection.confidence])[0],
                "p_within": (draws <= alpha).mean(axis=0),
            }
            rows.append(tables.from_draws(draws, level) | extras)
        posterior = {name: np.transpose([row[name] for row in rows]) for name in rows[0]}
        blocks = {
            k: {name: x.ravel() for name, x in block.items()}
            for k, block in (("classical", classical), ("posterior", posterior))
        }
        keys: dict[str, Any] = {
            "scenario": [x for x in self.labels for _ in grid],
            "cutoff": np.tile(self.sign * grid + 0.0, len(self.labels)),
        }
        return tables.side_by_side(keys, blocks)

    @recorded("rates")
    def rates(self, level: float) -> pd.DataFrame:
        """The table of `Calibration.rates`."""
        return self._rates(self._grid, level)

    @recorded("summary")
    def summary(self, level: float) -> pd.DataFrame:
        """The rows of `rates` at the chosen cutoff, or at the strictest if nothing passes."""
        chosen = self.selection.cutoff
        table = self._rates(self._grid[-1:] if chosen is None else np.array([chosen]), level)
        return table.drop(columns="smoothed").assign(chosen=chosen is not None)

    @recorded("p_within")
    def p_within(self) -> float:
        """The posterior probability that the cutoff's rate is within alpha in every scenario."""
        if (chosen := self.selection.cutoff) is None:
            return np.nan
        draws = crossing.rate_draws(self.selection.nulls, chosen, np.random.default_rng(self.seed))
        return float((draws.max(axis=1) <= self.selection.alpha).mean())

    @recorded("uncertainty")
    def uncertainty(self, level: float) -> pd.DataFrame:
        """Intervals for the cutoff at which the highest true rate equals alpha."""
        selection, rng = self.selection, np.random.default_rng(self.seed)
        inputs = (
            selection.nulls,
            selection.candidates,
            selection.alpha,
            checks.share("level", level),
        )
        rows = {"delta": crossing.by_delta_method(*inputs)}
        if selection.nulls[0].statistics is not None:
            rows["order_statistic"] = crossing.by_order_statistics(
                selection.nulls, selection.alpha, level
            )
        rows["posterior"] = crossing.by_posterior(*inputs, rng)
        table = tables.from_rows({(name,): row for name, row in rows.items()}, ["approach"])
        table = table.reindex(columns=["estimate", "se", "lower", "upper", "interval"])
        if self.sign < 0:
            table[["estimate", "lower", "upper"]] = -table[
                ["estimate", "upper", "lower"]
            ].to_numpy()
        return table

    @recorded("undecided")
    def undecided(self) -> list[float]:
        """The candidates that the simulation shows neither to meet the target nor to miss it."""
        selection, grid = self.selection, self._grid
        counts = [
            (null.positives(grid), null.runs, selection.confidence) for null in selection.nulls
        ]
        meets = np.all([cutoffs.upper_bound(*x) <= selection.alpha for x in counts], axis=0)
        misses = np.any([cutoffs.lower_bound(*x) > selection.alpha for x in counts], axis=0)
        return list((self.sign * grid[~meets & ~misses]).tolist())

    @recorded("monotonicity")
    def monotonicity(self) -> pd.DataFrame:
        """How far each scenario's rates depart from those of nested rules."""
        rows: dict[tuple[Label, ...], Row] = {}
        for label, null in zip(self.labels, self.selection.nulls, strict=True):
            counts = null.positives(self._grid)
            rises = np.diff(counts).clip(0)
            both = [null.together(self._grid[i : i + 2])[0, 1] for i in range(len(counts) - 1)]
            rows[(label,)] = {
                "rises": np.count_nonzero(rises),
                "largest_rise": rises.max(initial=0) / null.runs,
                "unnested_decisions": (counts[1:] - both).sum()
                if null.observed_jointly
                else np.nan,
                "largest_smoothing": np.abs(
                    crossing.smoothed(counts / null.runs) - counts / null.runs
                ).max(),
            }
        return tables.from_rows(rows, ["scenario"])

    @recorded("runs_needed")
    def runs_needed(self, rate: float | None = None, *, chance: float = 0.8) -> int | None:
        """The answer of `Calibration.runs_needed`."""
        selection = self.selection
        if rate is None:
            rates = np.max(
                [null.positives(self._grid) / null.runs for null in selection.nulls], axis=0
            )
            hopeful = rates[
                (rates < selection.alpha)
                & (self._grid < (np.inf if selection.cutoff is None else selection.cutoff))
            ]
            rate = float(hopeful.min()) if len(hopeful) else float(rates.min())
            too_few_runs = selection.candidates is None and min(selection.allowed) < 0
            if selection.cutoff is None and too_few_runs:
                rate = 0.0
        confidence = max(selection.bound_confidence)
        chance = checks.share("chance", chance)
        return cutoffs.runs_needed(
            checks.non_negative("rate", rate), selection.alpha, confidence, chance
        )

    def _chosen(self) -> Floats:
        if self.selection.cutoff is None:
            raise ValueError("No cutoff passed, so there is none to check. See runs_needed().")
        return np.array([self.selection.cutoff])

    def _other(self, given: Any, name: str) -> Mapping[Label, Simulation]:
        stored = (
            getattr(self, name) if given is None else inputs.from_statistics(given, self.sign, name)
        )
        if stored is None:
            raise ValueError(f"Pass the {name} statistics, here or to calibrate({name}=...).")
        return dict(stored)

    @recorded("validate")
    def validate(
        self, statistics: Any = None, *, positives: int | None = None, runs: int | None = None
    ) -> pd.DataFrame:
        """Check the cutoff on an independent null simulation, given as statistics or a count."""
        chosen, selection = self._chosen(), self.selection
        if positives is None:
            counts = {
                x: (int(null.positives(chosen)[0]), null.runs)
                for x, null in self._other(statistics, "validation").items()
            }
        else:
            counts = {
                "null": (checks.whole("positives", positives, 0), checks.whole("runs", runs, 1))
            }
        rows = {}
        for label, (k, n) in counts.items():
            bound = float(cutoffs.upper_bound(k, n, selection.confidence))
            rows[(label,)] = tables.from_interval(wilson(k, n)) | {
                "bound": bound,
                "runs": n,
                "passes": bound <= selection.alpha,
            }
        return tables.from_rows(rows, ["scenario"])

    @recorded("power")
    def power(self, statistics: Any, level: float) -> pd.DataFrame:
        """Power at the cutoff, at the point estimate's cutoff, and the power given up between."""
        point = replace(self.selection, rule="point").cutoff
        both = np.append(self._chosen(), self._chosen() if point is None else point)
        rows = {}
        for label, simulation in self._other(statistics, "alternative").items():
            safe, bold = simulation.positives(both)
            for quantity, count in (
                ("power", safe),
                ("power without a guarantee", bold),
                ("given up", abs(bold - safe)),
            ):
                name = "alternative" if label == "null" else label
                rows[name, quantity] = tables.from_interval(
                    wilson(int(count), simulation.runs, level)
                )
        return tables.from_rows(rows, ["scenario", "quantity"])
