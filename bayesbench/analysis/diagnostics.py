"""Checks on a comparison. Each asks whether something is unusual, then whether it matters.

A finding matters if allowing for it changes the classical verdict at the 95% level, or moves the
estimate outside its interval.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special

from bayesbench.analysis import classical_rows
from bayesbench.analysis.contrast import Contrast
from bayesbench.analysis.convergence import Mixing
from bayesbench.analysis.forms import linearised
from bayesbench.analysis.request import Request
from bayesbench.analysis.verdicts import Rule
from bayesbench.caching import cached_property
from bayesbench.classical.interval import Interval, t_interval
from bayesbench.classical.means import scenario_t
from bayesbench.data.arrays import Floats, difference
from bayesbench.data.runs import Runs
from bayesbench.models.posterior import Posterior

LEVEL = 0.95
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


def _check(
    name: str, statistic: str, value: float, flagged: object, changes: object, finding: str
) -> Check:
    return Check(name, statistic, float(value), bool(flagged), bool(flagged and changes), finding)


def run_checks(
    contrast: Contrast, request: Request, fitted: Posterior, mixing: Mixing
) -> list[Check]:
    """Run every check that applies."""
    checks, rule = [_convergence(fitted, mixing)], request.rule(contrast)
    if contrast.runs and not contrast.runs.near_at_hand:
        finding = "Checks on single replicates were not run: the table is not in memory."
        checks.append(
            _check("replicates", "scores", float(contrast.runs.counts.sum()), False, False, finding)
        )
    elif contrast.runs and contrast.moments.variance.any():
        checks += _Replicates(contrast, contrast.runs, rule).checks()
    if len(contrast.scenarios) >= 4 and not contrast.level_across_scenarios:
        checks.append(_influential_scenario(contrast, rule))
    if fitted.parameters and len(contrast.scenarios) > 1 and request.model.likelihood != "student":
        checks += _predictive(contrast, fitted)
    return checks


def _convergence(fitted: Posterior, mixing: Mixing) -> Check:
    bad = fitted.engine != "exact" and (not mixing.converged or fitted.divergences > 0)
    finding = (
        f"R-hat is at most {mixing.worst_r_hat:.3f}, with at least {mixing.least_ess:,.0f} "
        "effective draws"
    )
    finding += f" and {fitted.divergences} divergences" * (fitted.engine == "nuts")
    finding += (
        ". The posterior rows are unreliable: raise draws, or relax the priors." if bad else "."
    )
    return _check(
        "convergence", "least effective sample size", mixing.least_ess, bad, True, finding
    )


def _verdict(rule: Rule, estimate: float, se: float, df: float) -> str:
    return rule.judge(lambda level: t_interval(estimate, se, df, level, ""), LEVEL)[1]


def _overturns(rule: Rule, before: Interval, after: Interval) -> bool:
    verdicts = {_verdict(rule, x.estimate, x.se, x.df) for x in (before, after)}
    return len(verdicts) > 1 or not after.lower <= before.estimate <= after.upper


def _outlier_p(z: float, count: int, among: int) -> float:
    """The Bonferroni p-value of a standardised residual, against the spread without it."""
    if count < 3:
        return 1.0
    removed = z**2 * count / (count - 1)
    t = np.sqrt((count - 2) * removed / max(count - 1 - removed, 1e-300))
    return float(2 * among * special.stdtr(count - 2, -t))


def _shown(contrast: Contrast, value: float) -> str:
    return f"{np.exp(value) if contrast.ratio else value:.4g}"


@dataclass
class _Replicates:
    """The checks that look at single replicates, through their effect on the ``fixed`` row."""

    contrast: Contrast
    runs: Runs
    rule: Rule

    @cached_property
    def fixed(self) -> Interval:
        return classical_rows.classical_row(self.contrast, "fixed", LEVEL)

    @cached_property
    def _values(self) -> Floats:
        """A column for each stream."""
        values = linearised(self.runs, self.contrast.ratio).values
        return difference(values[:, :1], values[:, 1:]) if self.runs.design.paired else values

    @cached_property
    def rows(self) -> pd.DataFrame:
        """Each residual ``z``, and its ``part`` in the estimate's error, in standard errors."""
        frames = []
        for sign, stream in zip((1, -1), self.contrast.streams, strict=False):
            own = self._values[:, (1 - sign) // 2]
            rows = np.flatnonzero(
                ~np.isnan(own)
                & (stream.moments.variance > 0)[self.runs.scenario]
                & ~stream.moments.borrowed[self.runs.scenario]
            )
            scenario, sd = self.runs.scenario[rows], np.sqrt(stream.moments.variance)
            z = sign * (own[rows] - stream.moments.mean[scenario]) / sd[scenario]
            count = np.bincount(scenario, minlength=len(sd))
            loading = self.contrast.weights * sd / np.maximum(count, 1) / self.fixed.se
            columns = {"z": z, "part": z * loading[scenario], "count": count[scenario]}
            keys = {"scenario": scenario, "replicate": self.runs.replicate[rows]}
            frames.append(pd.DataFrame(columns | keys, copy=False))
        return pd.concat(frames, ignore_index=True)

    def checks(self) -> list[Check]:
        if not self.fixed.se or not self.rows["part"].any():
            return []
        # Score intervals already allow for the shape of 0/1 outcomes, which also repeat by nature.
        raw = not self.contrast.binary and self.runs.design.statistic != "distance"
        shape = [*self._shape(), self._influence()] if raw else []
        paired = self.contrast.design.paired
        copies = [self._copies()] if paired and raw else []
        return [*shape, self._drift(), *copies, *(self._pairing() if paired else ())]

    def _changed(self, shift: float = 0.0, widen: float = 1.0, df: float | None = None) -> Interval:
        fixed = self.fixed
        return t_interval(
            fixed.estimate + shift * fixed.se, fixed.se * widen, df or fixed.df, LEVEL, ""
        )

    def _overturned(self, shift: float = 0.0, widen: float = 1.0, df: float | None = None) -> bool:
        return _overturns(self.rule, self._changed(), self._changed(shift, widen, df))

    def _shape(self) -> Iterator[Check]:
        part = self.rows["part"].to_numpy()
        shapes = [stream.residuals.shape() for stream in self.contrast.streams if stream.residuals]
        shape = max(shapes, key=lambda x: (x.kurtosis / x.kurtosis_sd, -x.kurtosis_sd))
        if np.isinf(shape.skew_sd):
            return
        skew, skew_sd, kurtosis, kurtosis_sd = vars(shape).values()
        heavy = kurtosis > max(4 * kurtosis_sd, 1)
        # Johnson's correction moves both 95% limits by this many standard errors.
        shift = float((part * part) @ part) * (2 * 1.96**2 + 1) / 6
        yield _check(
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
        yield _check(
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
        flagged = abs(shift) > 0.25 and _outlier_p(row["z"], n, len(part)) < UNUSUAL
        name = self.runs.name(int(row["scenario"]), int(row["replicate"]))
        without = self._changed(shift, np.sqrt(max(1 - carried, 0)))
        return _check(
            "influential_replicate",
            "largest shift on removal, in SE",
            shift,
            flagged,
            _overturns(self.rule, self._changed(), without),
            f"The replicate with {name} carries {min(carried, 1):.0%} of the variance. Without it "
            f"the estimate would be {_shown(self.contrast, without.estimate)}, not "
            f"{_shown(self.contrast, self.fixed.estimate)}. It stays in: the target is the mean.",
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
        if self.contrast.shared:
            terms = np.bincount(replicate, terms)
        z = terms.sum() / np.sqrt(terms @ terms) if terms.any() else 0.0
        rise = 12 * float(terms.sum())
        return _check(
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
        return _check(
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
        yield _check(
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


def _influential_scenario(contrast: Contrast, rule: Rule) -> Check:
    mean = contrast.moments.mean
    z = (mean - mean.mean()) / mean.std(ddof=1)
    worst = int(np.abs(z).argmax())
    before, after = scenario_t(mean, LEVEL), scenario_t(np.delete(mean, worst), LEVEL)
    # A noisy scenario can stand far out by chance, so its own error has to be beaten too.
    real = abs(mean[worst] - after.estimate) > 3 * np.sqrt(contrast.moments.error[worst])
    return _check(
        "influential_scenario",
        "largest shift on removal, in SE",
        (after.estimate - before.estimate) / before.se,
        real and _outlier_p(z[worst], len(z), len(z)) < UNUSUAL,
        _overturns(rule, before, after),
        f"Without scenario '{contrast.scenarios.labels[worst]}' the population estimate would be "
        f"{_shown(contrast, after.estimate)} ({_shown(contrast, after.lower)} to "
        f"{_shown(contrast, after.upper)}), not {_shown(contrast, before.estimate)}.",
    )


def _predictive(contrast: Contrast, fitted: Posterior) -> Iterator[Check]:
    """Posterior predictive p-values: how often replicated means would miss the effects by more."""
    effect, moments = fitted.quantities["effect"], contrast.moments
    error = contrast.evidence(wins=False).independent_part.error / (1 - contrast.correlation)
    misses: Floats = (moments.mean - effect[:: max(len(effect) // 200, 1)]) / np.sqrt(error)
    tail = np.maximum(2 * special.stdtr(np.maximum(moments.df, 1), -np.abs(misses)), 1e-300)
    overall = special.chdtrc(2 * len(moments), -2 * np.log(tail).sum(axis=1)).mean()
    extreme = (1 - (1 - tail.min(axis=1)) ** len(moments)).mean()
    worst = contrast.scenarios.labels[tail.mean(axis=0).argmin()]
    for name, p, subject in (
        ("predictive_fit", overall, "the scenario means"),
        ("predictive_extreme", extreme, f"its worst scenario, '{worst}',"),
    ):
        verb = "fails to reproduce" if p < UNUSUAL else "reproduces"
        finding = f"The model {verb} {subject} within Monte Carlo error (p = {p:.2g})."
        yield _check(name, "posterior predictive p-value", p, p < UNUSUAL, True, finding)
