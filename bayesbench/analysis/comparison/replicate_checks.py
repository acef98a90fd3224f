"""The checks that look at single replicates, through their effect on the ``fixed`` row."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special

from bayesbench.analysis.comparison.check import LEVEL, UNUSUAL, Check, outlier_p, overturns, shown
from bayesbench.base.arrays import Floats, difference
from bayesbench.base.caching import cached_property
from bayesbench.classical.interval import Interval, StudentT
from bayesbench.data.runs import Runs
from bayesbench.estimation.contrast import Contrast
from bayesbench.estimation.estimand import FIXED
from bayesbench.estimation.verdicts import Rule


@dataclass
class ReplicateChecks:
    """A contrast's rows, and the rule whose verdict they could change."""

    contrast: Contrast
    runs: Runs
    rule: Rule

    @cached_property
    def fixed(self) -> Interval:
        return self.contrast.procedure(FIXED)(LEVEL)

    @cached_property
    def _values(self) -> Floats:
        """A column for each series."""
        values = self.contrast.scale.linearised(self.runs).values
        return difference(values[:, :1], values[:, 1:]) if self.runs.design.paired else values

    @cached_property
    def rows(self) -> pd.DataFrame:
        """Each residual ``z``, and its ``part`` in the estimate's error, in standard errors."""
        frames = []
        for sign, series, own in zip((1, -1), self.contrast.series, self._values.T, strict=False):
            rows = np.flatnonzero(
                ~np.isnan(own)
                & (series.moments.variance > 0)[self.runs.scenario]
                & ~series.moments.borrowed[self.runs.scenario]
            )
            scenario, sd = self.runs.scenario[rows], np.sqrt(series.moments.variance)
            z = sign * (own[rows] - series.moments.mean[scenario]) / sd[scenario]
            count = np.bincount(scenario, minlength=len(sd))
            loading = self.contrast.weights * sd / np.maximum(count, 1) / self.fixed.se
            columns = {"z": z, "part": z * loading[scenario], "count": count[scenario]}
            keys = {"scenario": scenario, "replicate": self.runs.replicate[rows]}
            frames.append(pd.DataFrame(columns | keys, copy=False))
        return pd.concat(frames, ignore_index=True)

    def checks(self) -> list[Check]:
        """Run those that apply."""
        if not self.fixed.se or not self.rows["part"].any():
            return []
        # Score intervals already allow for the shape of 0/1 outcomes, which also repeat by nature.
        raw = not (self.contrast.outcome.binary or self.runs.statistic.second_order)
        shape = [*self._shape(), self._influence()] if raw else []
        paired = self.contrast.design.paired
        copies = [self._copies()] if paired and raw else []
        return [*shape, self._drift(), *copies, *(self._pairing() if paired else ())]

    def _changed(self, shift: float = 0.0, widen: float = 1.0, df: float | None = None) -> StudentT:
        fixed = self.fixed
        return StudentT(fixed.estimate + shift * fixed.se, fixed.se * widen, df or fixed.df, "t")

    def _overturned(self, shift: float = 0.0, widen: float = 1.0, df: float | None = None) -> bool:
        return overturns(self.rule, self._changed(), self._changed(shift, widen, df))

    def _shape(self) -> Iterator[Check]:
        part = self.rows["part"].to_numpy()
        shapes = [series.residuals.shape() for series in self.contrast.series if series.residuals]
        shape = max(shapes, key=lambda x: (x.kurtosis / x.kurtosis_sd, -x.kurtosis_sd))
        if np.isinf(shape.skew_sd):
            return
        skew, skew_sd, kurtosis, kurtosis_sd = vars(shape).values()
        heavy = kurtosis > max(4 * kurtosis_sd, 1)
        # Johnson's correction moves both 95% limits by this many standard errors.
        shift = float((part * part) @ part) * (2 * 1.96**2 + 1) / 6
        yield Check.of(
            "skew",
            "skewness within scenarios",
            skew,
            abs(skew) > max(3 * skew_sd, 0.5) or (heavy and abs(shift) > 0.2),
            self._overturned(shift),
            f"Skew ({skew:.2f}, pooled over scenarios) shifts the limits by about "
            f"{shift:.2f} SE. fit.bootstrap() allows for skew.",
        )
        part_squared = part * part
        df = min(self.fixed.df, 2 * part_squared.sum() ** 2 / (part_squared @ part_squared))
        yield Check.of(
            "heavy_tails",
            "excess kurtosis within scenarios",
            kurtosis,
            heavy,
            self._overturned(df=df),
            f"The differences have excess kurtosis {kurtosis:.1f}, so the SE rests on about "
            f"{df:,.0f} degrees of freedom. See fit.bootstrap(), or run more replicates.",
        )

    def _influence(self) -> Check:
        part, count = self.rows["part"].to_numpy(), self.rows["count"].to_numpy()
        shifts = -part * count / (count - 1)
        worst = int(np.abs(shifts).argmax())
        row, n, shift = self.rows.iloc[worst], int(count[worst]), float(shifts[worst])
        carried = float(part[worst] ** 2 * n / (n - 1) / (part @ part))
        flagged = abs(shift) > 0.25 and outlier_p(row["z"], n, len(part)) < UNUSUAL
        name = self.runs.name(int(row["scenario"]), int(row["replicate"]))
        scale = self.contrast.scale
        without = self._changed(shift, np.sqrt(max(1 - carried, 0)))
        return Check.of(
            "influential_replicate",
            "largest shift on removal, in SE",
            shift,
            flagged,
            overturns(self.rule, self._changed(), without),
            f"The replicate with {name} carries {min(carried, 1):.0%} of the variance. Without it "
            f"the estimate would be {shown(scale, without.estimate)}, not "
            f"{shown(scale, self.fixed.estimate)}. It stays in: the target is the mean.",
        )

    def _drift(self) -> Check:
        """Regress each seed's part in the error on its position in the order of replicates."""
        replicate = self.rows["replicate"].to_numpy()
        count = self.rows["count"].to_numpy()
        scenario, part = self.rows["scenario"].to_numpy(), self.rows["part"].to_numpy()
        # Rows are sorted, so a row's place in its scenario is its distance from the first.
        new = np.append(True, (scenario[1:] != scenario[:-1]) | (replicate[1:] <= replicate[:-1]))
        first = np.maximum.accumulate(np.where(new, np.arange(len(new)), 0))
        position = (np.arange(len(new)) - first + 0.5) / count - 0.5
        terms = part * position
        if self.contrast.seeds.shared:
            terms = np.bincount(replicate, terms)
        z = terms.sum() / np.sqrt(terms @ terms) if terms.any() else 0.0
        rise = 12 * float(terms.sum())
        return Check.of(
            "drift",
            "trend against replicate order, as a z",
            z,
            2 * special.ndtr(-abs(z)) < UNUSUAL,
            self._overturned(rise / 2) or self._overturned(-rise / 2),
            f"From the first replicate to the last, the contrast moves by {rise:.1f} SE. Real "
            "drift would mean that the replicates did not all follow one procedure.",
        )

    def _copies(self) -> Check:
        """Copied rows repeat both scores together; discrete scores mostly repeat one at a time."""
        runs = self.runs
        distinct = difference(*runs.values.T) != 0
        table = pd.DataFrame(
            {"scenario": runs.scenario, "a": runs.values[:, 0], "b": runs.values[:, 1]}
        )
        table = table[distinct & ~self.contrast.flat_scenarios[runs.scenario]]
        singly = [int(table.duplicated(["scenario", x]).sum()) for x in ("a", "b")]
        copies = int(table.duplicated().sum()) if min(singly) else 0
        flagged = copies > 0 and copies >= 0.9 * min(singly) and len(table) - copies >= 3
        widen = 1.0
        if flagged:
            times = table.value_counts(sort=False).to_numpy()
            widen = np.sqrt((times @ times + len(runs.values) - len(table)) / len(runs.values))
        return Check.of(
            "copied_replicates",
            "rows that repeat another exactly",
            copies,
            flagged,
            widen > 1.2 or self._overturned(widen=widen),
            f"{copies:,} replicates repeat both scores of another in their scenario"
            + (
                f". If they are copies, the SE should be {widen:.2f} times as large."
                if flagged
                else ", as discrete scores can."
                if copies
                else "."
            ),
        )

    def _pairing(self) -> Iterator[Check]:
        runs = self.runs
        counts = runs.counts[:, :1]
        centred = runs.values - runs.means[runs.scenario]
        squares = runs.totals(centred * centred)
        products = runs.totals(centred[:, 0] * centred[:, 1])
        usable = (squares > 1e-24 * runs.totals(runs.values**2)).all(axis=1)
        if (df := counts[usable, 0] - 1).sum() < 3:
            return
        correlation = df @ (products[usable] / np.sqrt(squares[usable]).prod(axis=1)) / df.sum()
        scale = self.contrast.weights**2 / np.maximum(counts[:, 0] * (counts[:, 0] - 1), 1)
        unpaired = scale @ squares.sum(axis=1)
        widen = np.sqrt(unpaired / max(unpaired - 2 * scale @ products, 1e-12 * unpaired))
        flagged = correlation + 2.33 / np.sqrt(df.sum()) < 0.2
        yield Check.of(
            "pairing",
            "correlation of the two methods' scores",
            correlation,
            flagged,
            self._overturned(widen=widen),
            f"Within scenarios the scores have correlation {correlation:.2f}"
            + (
                ". Check that equal replicate ids mean the same data set; if not, set paired=False."
                if flagged
                else f"; unpaired, the SE would be {widen:.2f} times as large."
            ),
        )
