"""The choices behind a comparison, and the usual alternatives to each."""

from collections.abc import Callable, Mapping
from numbers import Real
from typing import Any

import numpy as np

from bayesbench.analysis.checks.scales import unlike_scales
from bayesbench.analysis.comparison.variants import as_priors, influence
from bayesbench.analysis.sensitivity.choices import (
    failure_policies,
    groups,
    held_out_shares,
    mapping_of,
    most_left_out,
    normalization_label,
    normalizations,
    policy_label,
    reweightings,
    seed_sharing,
    seeds_label,
    share_label,
    tripled,
    weights_label,
)
from bayesbench.analysis.sensitivity.record import TAU
from bayesbench.analysis.sensitivity.sweep import (
    Axis,
)
from bayesbench.base import checks
from bayesbench.base.checks import NotApplicableError
from bayesbench.estimation import tables
from bayesbench.estimation.estimand import FIXED, NEW_SCENARIO, POPULATION, WIN_RATE
from bayesbench.estimation.fit import Fit
from bayesbench.estimation.scale import SCALES
from bayesbench.models.likelihoods import NORMAL, STUDENT
from bayesbench.models.priors import Prior
from bayesbench.models.spec import Model

# The scales of a prior, and the margins, that a curve runs through.
_STEPS = 13


def _priors(fit: Fit) -> Mapping[str, Any]:
    """Priors set by the data's own scale, as a referee's would be."""
    size, spread = data_scales(fit)
    options: list[dict[str, Prior | None]] = [{"mean": Prior("Normal", mu=0, sigma=size)}]
    if len(fit.contrast.scenarios) > 1:
        options += [
            {"tau": Prior("HalfNormal", sigma=spread)},
            {"tau": Prior("HalfCauchy", beta=5 * spread)},
        ]
    if fit.options.model.has_priors:
        options.append({"mean": None, "tau": None})
    return {_prior_label(option): option for option in options}


def data_scales(fit: Fit) -> tuple[float, float]:
    """The typical size of a scenario's contrast, and their spread, to two figures."""
    moments = fit.contrast.moments
    if not moments.variance.any() and fit.contrast.homogeneous:
        raise NotApplicableError("the scores do not vary")
    size = np.sqrt((moments.mean**2).mean() + 4 * moments.error.mean() / len(moments))
    spread = max(moments.mean.std(), np.sqrt(moments.error.mean()))
    return float(f"{size:.2g}"), float(f"{spread:.2g}")


def _steps(least: float, most: float, count: int = _STEPS) -> Mapping[str, Any]:
    values = (float(f"{x:.2g}") for x in np.geomspace(least, most, count))
    return {_number_label(x): x for x in values}


def _number_label(value: object) -> str:
    return str(value) if value is None else f"{checks.number('A scale or margin', value):g}"


def _mean_scales(fit: Fit) -> Mapping[str, Any]:
    """From a prior that overrules the data to one that they overrule."""
    size, _ = data_scales(fit)
    return _steps(min(fit.procedure(fit.prior_target)(0.95).se or size, size) / 4, 10 * size)


def _tau_scales(fit: Fit) -> Mapping[str, Any]:
    """The same around the spread of the scenario means."""
    if len(fit.contrast.scenarios) == 1:
        raise NotApplicableError("there is one scenario")
    _, spread = data_scales(fit)
    return _steps(spread / 10, 20 * spread)


def margins(fit: Fit, count: int = _STEPS) -> Mapping[str, Any]:
    """From well inside the narrowest interval to beyond the farthest limit."""
    data_scales(fit)
    averages = [x for x in fit.contrast.estimands if not (x.of_wins or x.predicts)]
    limits = np.array([tables.quantiles(fit.draws(x), [0.025, 0.975]) for x in averages])
    farthest = float(np.abs(limits).max())
    least = max(float(np.ptp(limits, axis=1).min()) / 8, farthest / 100)
    size = fit.contrast.scale.size
    return _steps(float(size(least)), float(size(2 * farthest)), count)


def _prior_label(value: object) -> str:
    unusual = {k: x for k, x in as_priors(value).items() if x != getattr(Model(), k)}
    parts = (f"{k} ~ {x}" if isinstance(x, Prior) else f"{x} {k}" for k, x in unusual.items())
    return ", ".join(parts) or "default"


def _effects(fit: Fit) -> Mapping[str, Any]:
    if not fit.posterior.hierarchical:
        raise NotApplicableError("there is no hierarchy of effects to vary")
    other = "normal" if fit.options.model.adaptive else "adaptive"
    return {other: other}


def _likelihood(fit: Fit) -> Mapping[str, Any]:
    contrast = fit.contrast
    if contrast.constant or contrast.runs is None:
        raise NotApplicableError("there are no replicates that vary")
    if fit.posterior.likelihood.of_replicates:
        return {"auto": "auto"}
    if contrast.scale.levels(contrast.runs):
        other = NORMAL.name if contrast.outcome.binary else "auto"
        return {other: other}
    if not (contrast.has_pairs and contrast.scale.linear):
        raise NotApplicableError("the Student-t needs paired differences")
    return {STUDENT.name: STUDENT.name}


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
    distance = np.hypot(mean - mean.mean(), np.sqrt(contrast.moments.error))
    pull = np.maximum(contrast.weights, contrast.scenarios.equal_weights) * distance
    chosen = np.sort(np.argsort(-pull, kind="stable")[: most_left_out(len(mean))])
    return {str(label): label for label in contrast.scenarios.labels[chosen]}


def _replicates(fit: Fit) -> Mapping[str, Any]:
    runs = fit.contrast.runs
    if not fit.contrast.statistic.per_replicate or (runs and runs.singles):
        raise NotApplicableError("this measure is not a mean of replicates")
    if runs is None or not (influence(fit.contrast, runs) > 0).any():
        raise NotApplicableError("no scenario has three or more replicates that vary")
    return {_replicates_label(count): count for count in (1, 3)}


def _replicates_label(count: int) -> str:
    if checks.whole("replicates", count, 1) == 1:
        return "without the most influential"
    return f"without the {count} most influential"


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


def _level_weights(fit: Fit) -> Mapping[str, Any]:
    if not (levels := groups(fit.contrast.scenarios.factors)):
        raise NotApplicableError("no factor has a handful of levels")
    return {f"{name} x 3": {name: 3} for name in levels}


def _level_weights_label(factors: Mapping[str, float]) -> str:
    return ", ".join(f"{name} x {times:g}" for name, times in factors.items())


# The axes that are a number, and the run of values that a curve or a slider offers for each.
GRIDS: dict[str, Callable[[Fit], Mapping[str, Any]]] = {
    "mean_scale": _mean_scales,
    "tau_scale": _tau_scales,
    "margin": margins,
}

_OF_THE_POPULATION = POPULATION.name, NEW_SCENARIO.name, TAU
_WEIGHTED = FIXED.name, WIN_RATE.name
_IN_SCORE_UNITS = FIXED.name, POPULATION.name, NEW_SCENARIO.name

AXES = {
    "priors": Axis(_priors, False, _prior_label, mapping_of(Prior), _OF_THE_POPULATION),
    "mean_scale": Axis(_mean_scales, False, _number_label, moves=_OF_THE_POPULATION, routine=False),
    "tau_scale": Axis(_tau_scales, False, _number_label, moves=_OF_THE_POPULATION, routine=False),
    "effects": Axis(_effects, False, moves=(*_IN_SCORE_UNITS, TAU)),
    "likelihood": Axis(_likelihood, False, slow=lambda name: name == STUDENT.name),
    "weights": Axis(_weights, True, weights_label, mapping_of(Real), _WEIGHTED),
    "level_weights": Axis(
        _level_weights, True, _level_weights_label, mapping_of(Real), _WEIGHTED, routine=False
    ),
    "leave_out": Axis(_leave_out, True, str, lambda x: isinstance(x, tuple)),
    "replicates": Axis(_replicates, False, _replicates_label),
    "failures": Axis(lambda fit: failure_policies(fit.contrast.runs), True, policy_label),
    "shared_seeds": Axis(lambda fit: seed_sharing(fit.contrast.runs), False, seeds_label),
    "test_share": Axis(lambda fit: held_out_shares(fit.contrast.runs), False, share_label),
    "scale": Axis(_scale, True),
    "normalize": Axis(_normalize, True, normalization_label),
    "margin": Axis(_margin, True, moves=_IN_SCORE_UNITS),
}
