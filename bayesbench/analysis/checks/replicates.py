"""The checks that look at single replicates, through their effect on the ``fixed`` row."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special

from bayesbench.analysis.checks import keys
from bayesbench.analysis.checks.check import LEVEL, UNUSUAL, Check, outlier_p, overturns, shown
from bayesbench.base.arrays import Floats, Ints, difference
from bayesbench.base.caching import cached_property
from bayesbench.classical.interval import Interval, StudentT
from bayesbench.classical.serial import Sequences
from bayesbench.data.runs import Runs
from bayesbench.data.statistics import Influence
from bayesbench.estimation.contrast import Contrast
from bayesbench.estimation.estimand import FIXED
from bayesbench.estimation.verdicts import Rule

# Serial products are skewed, so this z is passed about as seldom as `UNUSUAL` says.
_SERIAL_Z = 2.6
# An SE that should be this many times as large is worth saying, whatever the verdict.
_MUCH_WIDER = 1.2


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
        shape = self._shape() if self.varies and self._raw else ()
        return [*shape, *self.influence(), *self.of_design()]

    @cached_property
    def varies(self) -> bool:
        """Whether any replicate has a part in the error."""
        return bool(
            self.contrast.moments.variance.any() and self.fixed.se and self.rows["part"].any()
        )

    @property
    def _raw(self) -> bool:
        """Score intervals already allow for the shape of 0/1 outcomes, which repeat by nature."""
        return not (self.contrast.outcome.binary or self.runs.statistic.second_order)

    def of_design(self) -> Iterator[Check]:
        """Those that ask whether the replicates are as the study declares them."""
        if not self.varies:
            return
        if not self.runs.design.cluster:  # rows are then in the clusters' order
            yield self._drift()
        copies = [] if self.runs.statistic.second_order else [self._copies()]
        explained = self.contrast.series[0].grouped or self.runs.design.test_share
        if not (explained or any(check.matters for check in copies)):
            yield self._neighbours()
        yield from () if self.contrast.series[0].grouped else copies
        yield from self._pairing()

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

    def influence(self, among: int = 1) -> Iterator[Check]:
        """The replicate that moves the estimate most, in one of so many contrasts."""
        if not (self.varies and self._raw):
            return
        part, count = self.rows["part"].to_numpy(), self.rows["count"].to_numpy()
        shifts = -part * count / (count - 1)
        worst = int(np.abs(shifts).argmax())
        row, n, shift = self.rows.iloc[worst], int(count[worst]), float(shifts[worst])
        carried = float(part[worst] ** 2 * n / (n - 1) / (part @ part))
        flagged = abs(shift) > 0.25 and outlier_p(row["z"], n, among * len(part)) < UNUSUAL
        name = self.runs.name(int(row["scenario"]), int(row["replicate"]))
        scale = self.contrast.scale
        without = self._changed(shift, np.sqrt(max(1 - carried, 0)))
        yield Check.of(
            "influential_replicate",
            "largest shift on removal, in SE",
            shift,
            flagged,
            overturns(self.rule, self._changed(), without)
            or without.estimate * self.fixed.estimate < 0,
            f"The replicate with {name} carries {min(carried, 1):.0%} of the variance. Without it "
            f"the estimate would be {shown(scale, without.estimate)}, not "
            f"{shown(scale, self.fixed.estimate)}. It stays in: the target is the mean.",
        )

    @cached_property
    def _first_rows(self) -> Ints:
        """For each of `rows`, which are sorted, the first of its series and scenario."""
        scenario, replicate = self.rows["scenario"].to_numpy(), self.rows["replicate"].to_numpy()
        new = np.append(True, (scenario[1:] != scenario[:-1]) | (replicate[1:] <= replicate[:-1]))
        return np.asarray(np.maximum.accumulate(np.where(new, np.arange(len(new)), 0)))

    def _neighbours(self) -> Check:
        """Folds, repeated samples and steps of a chain resemble the replicates next to them."""
        rows, scale = self.rows, self.contrast.scale
        # The SD behind z is that of a trial, which an average of outcomes is not.
        z = rows["z"].to_numpy() * np.sqrt((1 - 1 / rows["count"]).sum() / (rows["z"] ** 2).sum())
        sequences = Sequences(z, self._first_rows, rows["count"].to_numpy())
        seed = rows["replicate"].to_numpy() if self.contrast.seeds.allowed_for else None
        flagged, correlation = sequences.z_score(seed) > _SERIAL_Z, sequences.correlation(1)
        finding, widen, df = (
            f"Neighbouring replicates have correlation {correlation:.2f}.",
            1.0,
            None,
        )
        if flagged:
            widen, df = sequences.allowance()
            widened = self._changed(widen=widen, df=min(df, self.fixed.df))(LEVEL)
            lower, upper = np.clip([widened.lower, widened.upper], *self.contrast.outcome.bounds)
            finding += (
                f" Allowing for it, the fixed limits would be {shown(scale, lower)} to "
                f"{shown(scale, upper)} (95%). If they are folds or repeated samples of one unit, "
                "name that unit in replicate= and them in within=."
            )
        changes = widen > _MUCH_WIDER or (flagged and self._overturned(widen=widen, df=df))
        return Check.of(
            "serial_correlation",
            "correlation of neighbours",
            correlation,
            flagged,
            changes,
            finding,
        )

    def _drift(self) -> Check:
        """Regress each seed's part in the error on its position in the order of replicates."""
        replicate = self.rows["replicate"].to_numpy()
        count = self.rows["count"].to_numpy()
        part = self.rows["part"].to_numpy()
        position = (np.arange(len(part)) - self._first_rows + 0.5) / count - 0.5
        terms = part * position
        if self.contrast.seeds.evident:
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
        runs = self.runs.centred
        if self.contrast.outcome.binary:
            copies, what = keys.repeated_outcomes(runs), "the outcomes"
        elif isinstance(self.contrast.statistic, Influence):  # not the runs' own scores
            copies, what = keys.Copies(0, suspect=False, widen=1.0), "the scores"
        elif runs.design.paired:
            copies, what = keys.paired_copies(runs, self.contrast.flat_scenarios), "both scores"
        else:
            copies, what = keys.unpaired_copies(runs), "the score"
        finding = f"{copies.repeats:,} replicates repeat {what} of another in their scenario"
        if copies.suspect:
            finding += f". If they are copies, the SE should be {copies.widen:.2f} times as large."
        else:
            finding += ", as discrete scores can." if copies.repeats else "."
        changes = copies.widen > _MUCH_WIDER or self._overturned(widen=copies.widen)
        statistic = "rows that repeat another exactly"
        return Check.of(
            "copied_replicates", statistic, copies.repeats, copies.suspect, changes, finding
        )

    def _pairing(self) -> Iterator[Check]:
        if (found := keys.pairing(self.runs.centred)) is None:
            return
        correlation, df, widen = found
        finding = f"Within scenarios the scores have correlation {correlation:.2f}"
        if self.runs.design.paired:
            flagged = correlation + 2.33 / np.sqrt(df) < 0.2
            changes = self._overturned(widen=widen)
            advice = (
                "Check that equal replicate ids mean the same data set; if not, set paired=False."
            )
        else:
            flagged = np.arctanh(np.clip(correlation, 0, 1 - 1e-9)) * np.sqrt(df - 2) > 2.58
            changes = widen > _MUCH_WIDER or self._overturned(widen=1 / widen)
            advice = (
                "If equal replicate ids mean the same data set, set paired=True: the SE would be "
                f"{1 / widen:.2g} times as large."
            )
        finding += (
            f". {advice}" if flagged else f"; the unpaired SE is {widen:.2f} times the paired."
        )
        statistic = "correlation of the two methods' scores"
        yield Check.of("pairing", statistic, correlation, flagged, changes, finding)


def on_single_runs(contrast: Contrast, rule: Rule) -> ReplicateChecks | None:
    """The checks need the runs' own scores, on the data sets that both methods have."""
    runs = contrast.runs
    if runs and runs.singles:
        runs = runs.head_to_head if runs.design.paired else runs.as_run
        contrast = Contrast.of(runs, contrast.scale) if runs else contrast
    return ReplicateChecks(contrast, runs, rule) if runs else None
