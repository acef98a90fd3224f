"""The choices behind a comparison, and its answer under each."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np

from bayesbench.analysis import tables
from bayesbench.analysis.contrast import Contrast
from bayesbench.analysis.request import Request
from bayesbench.analysis.sensitivity.choices import (
    failure_policies,
    mapping_of,
    policy_label,
    reweighted,
    reweightings,
    weights_label,
)
from bayesbench.analysis.sensitivity.sweep import Answers, Axis, NotApplicableError
from bayesbench.data import checks
from bayesbench.data.arrays import Floats, Ints
from bayesbench.data.matching import match
from bayesbench.data.runs import Runs
from bayesbench.models.priors import Prior
from bayesbench.models.spec import Model

if TYPE_CHECKING:
    from bayesbench.analysis.comparison import Comparison

MOST_LEFT_OUT = 200


def _priors(fit: "Comparison") -> Mapping[str, Any]:
    """Priors set by the data's own scale, as a referee's would be."""
    moments, model = fit.contrast.moments, fit.request.model
    if not moments.variance.any() and fit.contrast.level_across_scenarios:
        raise NotApplicableError("the scores do not vary")
    size = float(
        f"{np.sqrt((moments.mean**2).mean() + 4 * moments.error.mean() / len(moments)):.2g}"
    )
    spread = float(f"{max(moments.mean.std(), np.sqrt(moments.error.mean())):.2g}")
    options = [{"mean": Prior("Normal", mu=0, sigma=size)}]
    if len(moments) > 1:
        options += [
            {"tau": Prior("HalfNormal", sigma=spread)},
            {"tau": Prior("HalfCauchy", beta=5 * spread)},
        ]
    if model.mean or model.tau:
        options.append({"mean": None, "tau": None})  # type: ignore[dict-item]
    return {_prior_label(option): option for option in options}


def _as_priors(value: object) -> dict[str, Any]:
    if isinstance(value, Model):
        return {"mean": value.mean, "tau": value.tau}
    if isinstance(value, Mapping) and value.keys() <= {"mean", "tau"}:
        return dict(value)
    raise TypeError(
        "Each of priors must be a Model or a mapping such as {'tau': Prior('HalfNormal', "
        f"sigma=1)}}, not {value!r}."
    )


def _prior_label(value: object) -> str:
    return ", ".join(f"{name} ~ {x}" for name, x in _as_priors(value).items() if x) or "default"


def _effects(fit: "Comparison") -> Mapping[str, Any]:
    if not fit.fitted.parameters:
        raise NotApplicableError("there is no hierarchy of effects to vary")
    other = "normal" if fit.request.model.adaptive else "adaptive"
    return {other: other}


def _weights(fit: "Comparison") -> Mapping[str, Any]:
    contrast, scenarios = fit.contrast, fit.contrast.scenarios
    if not contrast.replicated:
        raise NotApplicableError("the population rows are unweighted")
    options = reweightings(scenarios)
    current = dict(zip(scenarios.labels, scenarios.weights, strict=True))
    moments, extra = contrast.moments, {}
    if np.ptp(moments.count):
        extra["by replicate count"] = moments.count
    if (noisy := moments.error > np.median(moments.error)).any():
        extra["noisier half x 3"] = scenarios.weights * (1 + 2 * noisy)
        extra["steadier half x 3"] = scenarios.weights * (3 - 2 * noisy)
    return options | {name: dict(zip(current, x, strict=True)) for name, x in extra.items()}


def _leave_out(fit: "Comparison") -> Mapping[str, Any]:
    contrast = fit.contrast
    if len(contrast.scenarios) == 1:
        raise NotApplicableError("there is one scenario")
    mean = contrast.moments.mean
    pull = np.maximum(contrast.weights, contrast.equal_weights) * np.abs(mean - mean.mean())
    chosen = np.sort(np.argsort(-pull, kind="stable")[:MOST_LEFT_OUT])
    return {str(label): label for label in contrast.scenarios.labels[chosen]}


def _replicates(fit: "Comparison") -> Mapping[str, Any]:
    runs = fit.contrast.runs
    if fit.contrast.design.statistic != "mean":
        raise NotApplicableError("this measure is not a mean of replicates")
    if runs is None or not (_influence(fit.contrast, runs) > 0).any():
        raise NotApplicableError("no scenario has three or more replicates that vary")
    return {_replicates_label(count): count for count in (1, 3)}


def _replicates_label(count: int) -> str:
    number = f"{count} " * (checks.whole("replicates", count, 1) > 1)
    return f"without the {number}most influential"


def _influence(contrast: Contrast, runs: Runs) -> Floats:
    """How far the average moves when each run is left out, by row and (if unpaired) method."""
    centred = runs.values - runs.means[runs.scenario]
    centred = centred / runs.means[runs.scenario] if contrast.ratio else centred
    centred = np.diff(centred).repeat(2, axis=1) if runs.design.paired else np.nan_to_num(centred)
    loading = contrast.weights[:, None] * (runs.counts > 2) / np.maximum(runs.counts - 1, 1)
    return np.asarray(np.abs(centred) * loading[runs.scenario])


def _without_influential(contrast: Contrast, count: int) -> Contrast:
    runs = contrast.runs
    if runs is None or runs.design.statistic != "mean":
        raise ValueError("Replicates can be left out only where the score is a mean of them.")
    for _ in range(count):
        influence = _influence(replace(contrast, scenarios=runs.scenarios), runs)
        values = np.where(_cell(influence, runs.design.paired), np.nan, runs.values)
        runs = runs.with_values(values)
    return Contrast.between(runs, contrast.ratio, contrast.binary)


def _cell(influence: Floats, whole_row: bool) -> Ints:
    chosen = np.zeros(influence.shape, dtype=int)
    row, column = divmod(int(influence.argmax()), 2)
    chosen[row, slice(None) if whole_row else column] = influence.max() > 0
    return chosen


def _scale(fit: "Comparison") -> Mapping[str, Any]:
    runs = fit.contrast.runs
    if runs is None or (runs.means <= 0).any():
        raise NotApplicableError("a ratio needs each method's mean score to be positive")
    other = "difference" if fit.contrast.ratio else "ratio"
    return {other: other}


def _margin(fit: "Comparison") -> Mapping[str, Any]:
    if (margin := fit.request.margin) is None:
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
    "margin": Axis(_margin, True),
}


@dataclass(frozen=True, eq=False)
class Refit:
    """Answers a comparison under changed choices, with the same seed."""

    fit: "Comparison"
    level: float

    def __call__(self, changes: dict[str, Any]) -> Answers:
        fit, request = self.fit, self._request(changes)
        if changes.keys() - {"margin"}:
            fit = type(fit).fit(self._contrast(changes, request), request)
        answers = self._answers(replace(fit, request=request))
        if request.scale != self.fit.request.scale and self.fit.request.margin is not None:
            # The margin is in the old scale's units, so both verdicts are taken without one.
            plain = self._answers(replace(self.fit, request=replace(self.fit.request, margin=None)))
            for key in answers.keys() & plain.keys():
                answers[key]["comparable_with"] = plain[key]["conclusions"]
        return answers

    def _request(self, changes: dict[str, Any]) -> Request:
        # The fast sampler fits the same model as NUTS, and factors do not enter these rows.
        request = replace(self.fit.request, sampler="auto", factors=None)
        if changes.get("scale", request.scale) != request.scale:
            model = Model(request.model.effects, "student" if request.sampling.nuts else "auto")
            request = replace(request, scale=changes["scale"], margin=None, model=model)
        model = replace(request.model, **_as_priors(changes.get("priors", {})))
        model = replace(model, effects=changes.get("effects", model.effects))
        return replace(request, model=model, margin=changes.get("margin", request.margin))

    def _contrast(self, changes: dict[str, Any], request: Request) -> Contrast:
        contrast = self.fit.contrast
        if changes.keys() & {"failures", "scale"}:
            if (runs := contrast.runs) is None:
                raise ValueError("Summaries have no failures and only one scale.")
            if "failures" in changes:
                runs = match(runs.table.redesigned(failures=changes["failures"]), runs.methods)
            contrast = request.contrast(runs)
        if "weights" in changes:
            contrast = contrast.reweighted(
                reweighted(contrast.scenarios, changes["weights"], contrast.table)
            )
        if "leave_out" in changes:
            gone = changes["leave_out"]
            gone = gone if isinstance(gone, list | set) else [gone]
            contrast = contrast.only(~contrast.scenarios.mask(gone))
        if "replicates" in changes:
            contrast = _without_influential(contrast, changes["replicates"])
        return contrast

    def _answers(self, fit: "Comparison") -> Answers:
        answers = {}
        for target in fit.targets:
            row = fit.classical_row(target, self.level)
            answers[target, "classical"] = _shown(row) | {"conclusions": {row["verdict"]}}
            row = fit.posterior_row(target, self.level)
            answers[target, "posterior"] = _shown(row) | {
                "conclusions": self._plausible(fit, target)
            }
        return answers

    def _plausible(self, fit: "Comparison", target: str) -> set[str]:
        """The verdicts within three sampling errors of the limits' tail probabilities."""
        rule, draws = fit.request.rule(fit.contrast, target), fit.draws_of(target)
        tails = (1 - np.array([self.level, rule.inner_level(self.level)])) / 2
        noise = 3 * np.sqrt(tails * (1 - tails) / fit.mixing.least_ess)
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
