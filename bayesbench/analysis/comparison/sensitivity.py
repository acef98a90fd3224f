"""The choices behind a comparison, and its answer under each."""

from collections.abc import Mapping
from concurrent.futures import Executor
from dataclasses import dataclass, fields, replace
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from bayesbench.analysis.checks.scales import unlike_scales
from bayesbench.analysis.comparison.summary import classical_row, posterior_row
from bayesbench.analysis.sensitivity.choices import (
    MOST_LEFT_OUT,
    failure_policies,
    kept_without,
    mapping_of,
    normalization_label,
    normalizations,
    policy_label,
    reweighted,
    reweightings,
    tripled,
    weights_label,
)
from bayesbench.analysis.sensitivity.sweep import (
    Answers,
    Axis,
    SweepRecord,
    sweep,
)
from bayesbench.analysis.sensitivity.tipping import Groups, Tipping
from bayesbench.base import checks
from bayesbench.base.arrays import Flags, Floats
from bayesbench.base.checks import NotApplicableError
from bayesbench.data.failures import failure_policy
from bayesbench.data.matching import match
from bayesbench.data.runs import Runs
from bayesbench.estimation import tables
from bayesbench.estimation.contrast import Contrast
from bayesbench.estimation.estimand import Estimand
from bayesbench.estimation.fit import Fit
from bayesbench.estimation.judges import Closer
from bayesbench.estimation.options import CompareOptions
from bayesbench.estimation.record import recorded
from bayesbench.estimation.scale import SCALES, scale_named
from bayesbench.estimation.verdicts import Rule
from bayesbench.models.priors import Prior
from bayesbench.models.spec import Model


def _priors(fit: Fit) -> Mapping[str, Any]:
    """Priors set by the data's own scale, as a referee's would be."""
    moments, model = fit.contrast.moments, fit.options.model
    if not moments.variance.any() and fit.contrast.homogeneous:
        raise NotApplicableError("the scores do not vary")
    size = float(
        f"{np.sqrt((moments.mean**2).mean() + 4 * moments.error.mean() / len(moments)):.2g}"
    )
    spread = float(f"{max(moments.mean.std(), np.sqrt(moments.error.mean())):.2g}")
    options: list[dict[str, Prior | None]] = [{"mean": Prior("Normal", mu=0, sigma=size)}]
    if len(moments) > 1:
        options += [
            {"tau": Prior("HalfNormal", sigma=spread)},
            {"tau": Prior("HalfCauchy", beta=5 * spread)},
        ]
    if model.mean or model.tau:
        options.append({"mean": None, "tau": None})
    return {_prior_label(option): option for option in options}


def _as_priors(value: object) -> dict[str, Any]:
    if isinstance(value, Model):
        return {x.name: getattr(value, x.name) for x in fields(value)}
    if isinstance(value, Mapping) and value.keys() <= {"mean", "tau"}:
        return dict(value)
    raise TypeError(
        "Each of priors must be a Model or a mapping such as {'tau': Prior('HalfNormal', "
        f"sigma=1)}}, not {value!r}."
    )


def _prior_label(value: object) -> str:
    unusual = {k: x for k, x in _as_priors(value).items() if x != getattr(Model(), k)}
    parts = (f"{k} ~ {x}" if isinstance(x, Prior) else f"{x} {k}" for k, x in unusual.items())
    return ", ".join(parts) or "default"


def _effects(fit: Fit) -> Mapping[str, Any]:
    if not fit.posterior.hierarchical:
        raise NotApplicableError("there is no hierarchy of effects to vary")
    other = "normal" if fit.options.model.adaptive else "adaptive"
    return {other: other}


def _weights(fit: Fit) -> Mapping[str, Any]:
    contrast, scenarios = fit.contrast, fit.contrast.scenarios
    if not contrast.replicated:
        raise NotApplicableError("the population rows are unweighted")
    options = reweightings(scenarios)
    current = dict(zip(scenarios.labels, scenarios.weights, strict=True))
    moments, extra = contrast.moments, {}
    if np.ptp(moments.count):
        extra["by replicate count"] = moments.count
    if (noisy := moments.error > np.median(moments.error)).any():
        extra["noisier half x 3"] = tripled(scenarios.weights, noisy)
        extra["steadier half x 3"] = tripled(scenarios.weights, ~noisy)
    return options | {name: dict(zip(current, x, strict=True)) for name, x in extra.items()}


def _leave_out(fit: Fit) -> Mapping[str, Any]:
    contrast = fit.contrast
    if len(contrast.scenarios) == 1:
        raise NotApplicableError("there is one scenario")
    mean = contrast.moments.mean
    pull = np.maximum(contrast.weights, contrast.scenarios.equal_weights) * np.abs(
        mean - mean.mean()
    )
    chosen = np.sort(np.argsort(-pull, kind="stable")[:MOST_LEFT_OUT])
    return {str(label): label for label in contrast.scenarios.labels[chosen]}


def _replicates(fit: Fit) -> Mapping[str, Any]:
    runs = fit.contrast.runs
    if not fit.contrast.statistic.per_replicate or (runs and runs.singles):
        raise NotApplicableError("this measure is not a mean of replicates")
    if runs is None or not (_influence(fit.contrast, runs) > 0).any():
        raise NotApplicableError("no scenario has three or more replicates that vary")
    return {_replicates_label(count): count for count in (1, 3)}


def _replicates_label(count: int) -> str:
    if checks.whole("replicates", count, 1) == 1:
        return "without the most influential"
    return f"without the {count} most influential"


def _influence(contrast: Contrast, runs: Runs) -> Floats:
    """How far the average moves when each run is left out, by row and (if unpaired) method."""
    centred = contrast.scale.influence(runs.values, runs.means[runs.scenario])
    centred = np.diff(centred).repeat(2, axis=1) if runs.design.paired else np.nan_to_num(centred)
    loading = np.where(runs.counts > 2, contrast.weights[:, None], 0) / np.maximum(
        runs.counts - 1, 1
    )
    return np.asarray(np.abs(centred) * loading[runs.scenario])


def _without_influential(contrast: Contrast, count: int) -> Contrast:
    runs = contrast.runs
    if runs is None or runs.singles or not runs.statistic.per_replicate:
        raise ValueError("Replicates can be left out only where the score is a mean of them.")
    for _ in range(count):
        contrast.scale.linearised(runs)  # refuses a mean that has left the scale's domain
        influence = _influence(replace(contrast, scenarios=runs.scenarios), runs)
        values = np.where(_cell(influence, runs.design.paired), np.nan, runs.values)
        runs = runs.with_values(values)
    return Contrast.between(runs, contrast.scale, contrast.outcome.levels)


def _cell(influence: Floats, whole_row: bool) -> Flags:
    chosen = np.zeros(influence.shape, dtype=bool)
    row, column = divmod(int(influence.argmax()), 2)
    chosen[row, slice(None) if whole_row else column] = influence.max() > 0
    return chosen


def _scale(fit: Fit) -> Mapping[str, Any]:
    if fit.contrast.design.normalize:
        raise NotApplicableError("the scores are already normalised")
    if fit.contrast.design.aim:
        raise NotApplicableError("a ratio says nothing of the distance from a target")
    runs, others = fit.contrast.runs, [x for x in SCALES.values() if x != fit.contrast.scale]
    if usable := [x.name for x in others if runs and not x.outside(runs.means).any()]:
        return {name: name for name in usable}
    words = others[0].words
    raise NotApplicableError(
        f"a {words.contrast} needs each method's mean score to be {words.domain}"
    )


def _normalize(fit: Fit) -> Mapping[str, Any]:
    runs, scale = fit.contrast.runs, fit.contrast.scale
    if runs and not (runs.design.normalize or unlike_scales(runs, scale)):
        raise NotApplicableError("the scenarios are on one scale; name normalize='rank' to try it")
    return normalizations(runs, scale)


def _margin(fit: Fit) -> Mapping[str, Any]:
    if (margin := fit.options.margin) is None:
        raise NotApplicableError("no margin was set")
    return {f"{x:g}": x for x in (margin / 2, 2 * margin)}


AXES = {
    "priors": Axis(_priors, False, _prior_label, mapping_of(Prior)),
    "effects": Axis(_effects, False),
    "weights": Axis(_weights, True, weights_label, mapping_of(Real)),
    "leave_out": Axis(_leave_out, True, str, lambda x: isinstance(x, tuple)),
    "replicates": Axis(_replicates, False, _replicates_label),
    "failures": Axis(lambda fit: failure_policies(fit.contrast.runs), True, policy_label),
    "scale": Axis(_scale, True),
    "normalize": Axis(_normalize, True, normalization_label),
    "margin": Axis(_margin, True),
}


@recorded("tipping_points")
def tipping_points(fit: Fit, groups: Groups | None, level: float) -> pd.DataFrame:
    """The table of `Comparison.tipping_points`."""
    if isinstance(fit.judge, Closer):
        return Tipping(fit.judge.squares, Rule(-1), level).table(groups, ["winner"])
    if fit.contrast.design.aim:
        raise NotApplicableError("Tipping points need two methods. Try sensitivity(weights=True).")
    return Tipping(fit.contrast, fit.rule(), level).table(groups)


def sensitivity(
    fit: Fit, axes: Mapping[str, object], cross: bool, level: float, executor: Executor | None
) -> SweepRecord:
    """The sweep of `Comparison.sensitivity`."""
    answer = _Refit(fit, checks.share("level", level))
    rows, skipped = sweep(fit, AXES, axes, answer, cross, executor)
    return SweepRecord(fit.pair, rows, skipped, level, fit.options.seed, fit.contrast.scale.null)


@dataclass(frozen=True, eq=False)
class _Refit:
    """Answers a comparison under changed choices, with the same seed."""

    fit: Fit
    level: float

    def __call__(self, changes: dict[str, Any]) -> Answers:
        fit, options = self.fit, self._options(changes)
        if changes.keys() - {"margin"}:
            fit = Fit.of(self._contrast(changes, options), options)
        answers = self._answers(replace(fit, options=options))
        if self._other_units(changes) and self.fit.options.margin is not None:
            # The margin is in the old scale's units, so both verdicts are taken without one.
            plain = self._answers(replace(self.fit, options=replace(self.fit.options, margin=None)))
            for key in answers.keys() & plain.keys():
                answers[key]["comparable_with"] = plain[key]["conclusions"]
        return answers

    def _other_units(self, changes: dict[str, Any]) -> bool:
        scale = self.fit.options.scale.name
        return "normalize" in changes or changes.get("scale", scale) != scale

    def _options(self, changes: dict[str, Any]) -> CompareOptions:
        # The fast sampler fits the same model as NUTS, and factors do not enter these rows.
        options = replace(self.fit.options, sampler="auto", factors=None, target=None)
        scale = scale_named(changes.get("scale", options.scale.name))
        if self._other_units(changes):
            # Priors and the margin are in the old scale's units, and 0/1 outcomes are its too.
            likelihood = options.model.likelihood if options.likelihood().of_replicates else "auto"
            model = Model(options.model.effects, likelihood)
            options = replace(options, scale=scale, margin=None, model=model)
        model = replace(options.model, **_as_priors(changes.get("priors", {})))
        model = replace(model, effects=changes.get("effects", model.effects))
        return replace(options, model=model, margin=changes.get("margin", options.margin))

    def _contrast(self, changes: dict[str, Any], options: CompareOptions) -> Contrast:
        contrast = self.fit.contrast
        other_likelihood = options.model.likelihood != self.fit.options.model.likelihood
        if changes.keys() & {"failures", "scale", "normalize"} or (
            other_likelihood and contrast.runs
        ):
            if (runs := contrast.runs) is None:
                raise ValueError("Summaries have no failures and only one scale.")
            if "failures" in changes:
                policy = failure_policy(changes["failures"])
                runs = match(runs.table.redesigned(failures=policy), runs.methods)
            if "normalize" in changes:
                runs = match(runs.table.normalized(changes["normalize"]), runs.methods)
            contrast = options.contrast(runs)
        if "weights" in changes:
            if not contrast.replicated:
                raise ValueError("With one score per scenario, every row is unweighted.")
            contrast = contrast.reweighted(
                reweighted(contrast.scenarios, changes["weights"], contrast.table)
            )
        if "leave_out" in changes:
            contrast = contrast.only(kept_without(contrast.scenarios, changes["leave_out"]))
        if "replicates" in changes:
            contrast = _without_influential(contrast, changes["replicates"])
        return contrast

    def _answers(self, fit: Fit) -> Answers:
        answers = {}
        for estimand in sorted(fit.contrast.estimands, key=lambda x: x != self.fit.target):
            row = classical_row(fit, estimand, self.level)
            answers[estimand.name, "classical"] = _shown(row) | {"conclusions": {row["verdict"]}}
            row, plausible = (
                posterior_row(fit, estimand, self.level),
                self._plausible(fit, estimand),
            )
            if fit.contrast.design.aim:  # its verdicts do not come from these limits alone
                plausible = {row["verdict"]}
            answers[estimand.name, "posterior"] = _shown(row) | {"conclusions": plausible}
        return answers

    def _plausible(self, fit: Fit, estimand: Estimand) -> set[str]:
        """The verdicts within three sampling errors of the limits' tail probabilities."""
        rule, draws = fit.rule(estimand), fit.draws(estimand)
        tails = (1 - np.array([self.level, rule.inner_level(self.level)])) / 2
        noise = 3 * np.sqrt(tails * (1 - tails) / fit.effective_draws)
        shifted = np.clip(tails + np.outer([-1, 0, 1], noise), 0, 0.5)
        levels = [*shifted.ravel(), *(1 - shifted.ravel())]
        lower, upper = tables.quantiles(draws, levels).reshape(2, 3, 2)
        return {
            rule.verdict((low[0], high[0]), (low[1], high[1]))
            for low, high in zip(lower, upper, strict=True)
        }


def _shown(row: tables.Row) -> tables.Row:
    return {
        name: row.get(name, np.nan)
        for name in ("estimate", "se", "lower", "upper", "p_better", "verdict")
    }
