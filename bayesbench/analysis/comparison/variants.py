"""A comparison under changed choices, which are given by the name of their axis."""

from collections.abc import Mapping
from dataclasses import fields, replace
from typing import Any

import numpy as np

from bayesbench.analysis.sensitivity.choices import (
    DECLARATIONS,
    groups,
    kept_without,
    redeclared,
    reweighted,
)
from bayesbench.base import checks
from bayesbench.base.arrays import Flags, Floats
from bayesbench.data.matching import match
from bayesbench.data.runs import Runs
from bayesbench.data.scenarios import Scenarios
from bayesbench.data.summaries import SummaryTable
from bayesbench.data.table import Scores
from bayesbench.estimation.contrast import Contrast
from bayesbench.estimation.fit import Fit
from bayesbench.estimation.options import CompareOptions
from bayesbench.estimation.scale import scale_named
from bayesbench.models.priors import Prior
from bayesbench.models.spec import Model

# Choices that leave the scores as they were matched.
OF_PRIORS = {"priors", "mean_scale", "tau_scale"}
OF_WEIGHTS = {"weights", "level_weights"}
Changes = Mapping[str, Any]


def as_priors(value: object) -> dict[str, Any]:
    """Read one value of ``priors``, as fields of a `Model`."""
    if isinstance(value, Model):
        return {x.name: getattr(value, x.name) for x in fields(value)}
    if isinstance(value, Mapping) and value.keys() <= {"mean", "tau"}:
        return dict(value)
    raise TypeError(
        "Each of priors must be a Model or a mapping such as {'tau': Prior('HalfNormal', "
        f"sigma=1)}}, not {value!r}."
    )


def other_units(fit: Fit, changes: Changes) -> bool:
    """Whether estimates, priors and the margin lose their meaning."""
    scale = fit.options.scale.name
    return "normalize" in changes or changes.get("scale", scale) != scale


def options_under(fit: Fit, changes: Changes) -> CompareOptions:
    """The fit's options, changed."""
    options = fit.options
    if other_units(fit, changes):
        # Priors and the margin are in the old scale's units, and 0/1 outcomes are its too.
        likelihood = options.model.likelihood if options.likelihood().of_replicates else "auto"
        scale = scale_named(changes.get("scale", options.scale.name))
        model = Model(options.model.effects, likelihood)
        options = replace(options, scale=scale, margin=None, model=model)
    parts = as_priors(changes.get("priors", {}))
    parts |= {name: changes[name] for name in ("effects", "likelihood") if name in changes}
    for name, family in (("mean", "Normal"), ("tau", "HalfNormal")):
        if (axis := f"{name}_scale") in changes:
            sigma = changes[axis]
            parts[name] = (
                None if sigma is None else Prior(family, sigma=checks.positive(axis, sigma))
            )
    model = replace(options.model, **parts)
    return replace(options, model=model, margin=changes.get("margin", options.margin))


def contrast_under(fit: Fit, changes: Changes, options: CompareOptions) -> Contrast:
    """The fit's contrast, changed. ``options`` are those under the same changes."""
    contrast = _with_all_scenarios(fit, changes, options)
    if "leave_out" in changes:
        contrast = contrast.only(kept_without(contrast.scenarios, changes["leave_out"]))
    if "replicates" in changes:
        contrast = _without_influential(contrast, changes["replicates"])
    return contrast


def _with_all_scenarios(fit: Fit, changes: Changes, options: CompareOptions) -> Contrast:
    contrast = fit.contrast
    other_likelihood = options.model.likelihood != fit.options.model.likelihood
    if changes.keys() & {"scale", *DECLARATIONS} or (other_likelihood and contrast.runs):
        if (runs := contrast.runs) is None:
            raise ValueError("Summaries have no failures, seeds or splits, and only one scale.")
        if changes.keys() & DECLARATIONS:
            runs = match(redeclared(runs.table, changes), runs.methods)
        contrast = options.contrast(runs)
    if changes.keys() & OF_WEIGHTS:
        if not contrast.replicated:
            raise ValueError("With one score per scenario, every row is unweighted.")
        scenarios = contrast.scenarios
        if "weights" in changes:
            scenarios = reweighted(scenarios, changes["weights"], contrast.table)
        contrast = contrast.reweighted(_by_level(scenarios, changes.get("level_weights", {})))
    return contrast


def _by_level(scenarios: Scenarios, factors: Mapping[str, float]) -> Scenarios:
    """Multiply the weights of the scenarios at each named level of a factor."""
    if not factors:
        return scenarios
    weights = scenarios.weights.copy()
    levels = groups(scenarios.factors, most_levels=len(scenarios))
    for name, times in factors.items():
        weights[checks.entry("level_weights", name, levels)] *= checks.non_negative(name, times)
    return scenarios.with_weights(weights)


def refit(fit: Fit, changes: Changes) -> Fit:
    """The fit of `Comparison.refit`. Its table holds the changes, so it saves and varies again."""
    options, left_out = options_under(fit, changes), changes.get("leave_out", [])
    if changes.keys() <= {"margin"}:
        return replace(fit, options=options)
    contrast = _with_all_scenarios(fit, changes, options)
    table, runs = contrast.table, contrast.runs
    analysed = runs.kept if runs else np.ones(len(table.scenarios), dtype=bool)
    if changes.keys() & OF_WEIGHTS:
        weights = table.scenarios.weights.copy()
        weights[analysed] = contrast.weights * weights[analysed].sum()
        table = replace(table, scenarios=table.scenarios.with_weights(weights))
    keep = kept_without(table.scenarios, left_out)
    if not keep.any():
        raise ValueError("leave_out names every scenario. Keep at least one.")
    if isinstance(table, SummaryTable):
        return Fit.of(Contrast.of_summaries(table.only(keep), contrast.a, contrast.b), options)
    if not keep.all():
        gone = f"Left out by choice: {checks.listing(table.scenarios.labels[~keep])}."
        table = _noting(table.in_memory([contrast.a, contrast.b]).only(keep), gone)
    if other_units(fit, changes) and (fit.options.margin or fit.options.model.has_priors):
        table = _noting(table, "The first fit's margin and priors, in other units, do not apply.")
    contrast = options.contrast(match(table, [contrast.a, contrast.b]))
    options.require_looks(contrast)
    return Fit.of(contrast, options)


def _noting(table: Scores, text: str) -> Scores:
    return replace(table, caveat=" ".join(filter(None, [table.caveat, text])))


def influence(contrast: Contrast, runs: Runs) -> Floats:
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
        pull = influence(replace(contrast, scenarios=runs.scenarios), runs)
        values = np.where(_cell(pull, runs.design.paired), np.nan, runs.values)
        runs = runs.with_values(values)
    return Contrast.between(runs, contrast.scale, contrast.outcome.levels)


def _cell(pull: Floats, whole_row: bool) -> Flags:
    chosen = np.zeros(pull.shape, dtype=bool)
    row, column = divmod(int(pull.argmax()), 2)
    chosen[row, slice(None) if whole_row else column] = pull.max() > 0
    return chosen
