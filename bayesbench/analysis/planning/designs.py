"""Set up the pilot, the goal and the designs for a comparison's next study."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.random import Generator

from bayesbench.analysis.planning.analysed import AtEveryLook, Extended, Undeclared
from bayesbench.analysis.planning.goal import Goal
from bayesbench.analysis.planning.options import PlanOptions
from bayesbench.analysis.planning.parts import with_parts
from bayesbench.analysis.planning.pilot import (
    Layout,
    MeansPilot,
    Noise,
    Pilot,
    counts_pilot,
)
from bayesbench.analysis.planning.plan import Growth, Planner, PlanRecord
from bayesbench.base import checks
from bayesbench.base.arrays import Floats
from bayesbench.base.checks import NotApplicableError
from bayesbench.estimation.contrast import Contrast
from bayesbench.estimation.dependence import Seeds
from bayesbench.estimation.estimand import POPULATION, Estimand
from bayesbench.estimation.fit import Fit
from bayesbench.estimation.series import ReplicateSeries

# Failures leave unpaired methods with somewhat different counts; this ratio is more than that.
_UNEVEN = 1.2
# A skewed scenario that has not yet shown its tail looks steady, and its kept replicates are
# biased too. So this share of an extension goes to all scenarios alike. It was set by simulation.
_EVEN_SHARE = 0.5
_VOIDS_LIMITS = (
    "Adding replicates until a verdict appears voids ordinary limits. For fixed and win_rate, "
    "compare with anytime=True and plan from that."
)


def plan(fit: Fit, options: PlanOptions) -> PlanRecord:
    """Plan the next study, with ``fit`` as its pilot."""
    contrast = fit.contrast
    possible = {x.name: x for x in contrast.estimands if not x.predicts}
    usual = POPULATION if fit.target.predicts else fit.target
    estimand = checks.entry("target", options.target or usual.name, possible)
    if contrast.constant and not estimand.of_wins:
        raise NotApplicableError("The contrast is constant, so more replicates would add nothing.")
    if options.equivalence and (options.margin is None or estimand.of_wins):
        raise ValueError("An equivalence claim needs margin=, and does not apply to win_rate.")
    scale = fit.scale(estimand)
    if not options.has_goal and options.budget is None:
        now = fit.procedure(estimand)(options.level)
        halved = float(f"{scale.size((now.upper - now.lower) / 4):.2g}")
        options = replace(options, half_width=halved or None)
    costs = _replicate_costs(contrast, options.replicate_cost)
    if options.part_cost is None:
        return _sized(fit, estimand, options, _pilot(contrast, estimand, _rng(fit)), costs)
    if estimand.of_wins or estimand.generalises:
        raise ValueError("part_cost= plans for target='fixed'.")

    def plan_of(series: tuple[ReplicateSeries, ...], parts_cost: float) -> PlanRecord:
        pilot = MeansPilot(series, contrast.weights, contrast.design.test_share, Noise(_rng(fit)))
        return _sized(fit, estimand, options, pilot, costs + parts_cost)

    return with_parts(contrast, float(costs.mean()), options.part_cost, plan_of)


def _rng(fit: Fit) -> Generator:
    return np.random.default_rng([fit.options.seed, 6])


def _sized(
    fit: Fit, estimand: Estimand, options: PlanOptions, pilot: Pilot, costs: Floats
) -> PlanRecord:
    contrast, scale = fit.contrast, fit.scale(estimand)
    now = _layout_run(contrast) if options.extend else None
    goal = _goal(fit, estimand, options, _as_analysed(pilot, fit, estimand, now))
    planner = Planner(
        goal, options.has_goal, options.budget, costs, options.scenario_cost, scale, now
    )
    if estimand.generalises:
        assert isinstance(pilot, MeansPilot)
        designs = _population_designs(contrast, pilot, planner)
    else:
        designs = _fixed_designs(contrast, pilot, costs, _EVEN_SHARE if now else 0.0)
    if now:
        designs = {
            name: partial(_topped_up, grow, now)
            for name, grow in designs.items()
            if grow(2, False).shared_seeds == now.shared_seeds
        }
    title = f"{fit.pair}, {estimand.name}: {options.describe()}"
    if contrast.design.aim:
        title += ", for the signed difference"
    labels = contrast.scenarios.labels if now or not estimand.generalises else None
    anytime = fit.options.looks.anytime and not estimand.generalises
    notes = [_VOIDS_LIMITS] if now and options.seeks_verdict and not anytime else []
    if contrast.series[0].grouped:
        notes.append("Replicates must come in new groups, of the size that the pilot's have.")
    planned = planner.plan(designs, labels, title, fit.options.seed)
    return replace(planned, anytime=anytime, note=" ".join(notes) or None)


def _layout_run(contrast: Contrast) -> Layout:
    counts = contrast.runs.counts.min(axis=1) if contrast.runs else contrast.moments.count
    if contrast.runs and contrast.runs.counts.max(axis=1).sum() > _UNEVEN * counts.sum():
        raise NotApplicableError(
            "extend=True adds to both methods alike, but one has many more runs than the other. "
            "Bring them level first, or plan a fresh study."
        )
    if np.isinf(contrast.moments.df).any():
        raise ValueError("extend=True must know the replicates that were run. Give sd= and count=.")
    return Layout(counts.astype(float), len(counts), contrast.seeds.evident)


def _topped_up(grow: Growth, now: Layout, size: int, uncertain: bool) -> Layout:
    return grow(size, uncertain).at_least(now)


def _goal(fit: Fit, estimand: Estimand, options: PlanOptions, pilot: Pilot) -> Goal:
    scale = fit.scale(estimand)
    if options.effect is None:
        effects = fit.draws(estimand) - estimand.null
    else:
        effects = np.array([scale.effect(options.effect) - estimand.null])
    margin = None if estimand.of_wins else options.margin and scale.distance(options.margin)
    effect = float(np.median(effects))
    if options.power and not options.equivalence and margin and abs(effect) < margin:
        raise NotApplicableError(
            f"An effect of {scale.inverse(effect):.3g} lies within the margin of "
            f"{options.margin:g}, so a "
            "large study would call the methods equivalent. Plan for that with equivalence=True, "
            "or give a smaller margin= or a larger effect=."
        )
    return Goal(
        pilot,
        options.level,
        chance=options.power or options.chance,
        half_width=options.half_width and scale.distance(options.half_width),
        margin=margin,
        equivalence=options.equivalence,
        effect=effect,
        effect_draws=effects,
    )


def _pilot(contrast: Contrast, estimand: Estimand, rng: Generator) -> Pilot:
    share, weights = contrast.design.test_share, estimand.weights(contrast.scenarios)
    estimate = contrast.estimate_of(estimand)
    counted = estimand.of_wins or (contrast.has_pairs and estimate.outcome.binary)
    if counted and not estimand.generalises:
        return counts_pilot(estimate, contrast.win_counts, share, rng)
    least = contrast.outcome.least_variance
    series = tuple(x.widened(least(x.moments.count)) for x in contrast.series)
    return MeansPilot(series, weights, share, Noise(rng), population=estimand.generalises)


def _as_analysed(pilot: Pilot, fit: Fit, estimand: Estimand, now: Layout | None) -> Pilot:
    """The next study is taken to declare what this one did."""
    contrast, variances = fit.contrast, fit.contrast.estimate_of(estimand).moments.variance
    if not estimand.generalises:
        if contrast.seeds in (Seeds.NO_SIGN, Seeds.POSSIBLE):
            pilot = Undeclared(pilot, contrast.weights**2 * variances)
        if fit.options.looks.anytime:
            pilot = AtEveryLook(pilot, contrast.weights, variances)
    return Extended(pilot, now, fit.procedure(estimand), estimand.null) if now else pilot


def _replicate_costs(contrast: Contrast, given: Any) -> Floats:
    scenarios = contrast.scenarios
    if isinstance(given, str) and contrast.runs:
        # A column of costs: one replicate runs both methods.
        table = contrast.runs.table.in_memory(contrast.runs.methods)
        cost, code = table.numbers(given), table.packing.scenario(table.cells.cell)
        rows = np.concatenate([table.cells.rows(j) for j in table.locate(contrast.runs.methods)])
        rows = rows[np.isfinite(cost[rows])]
        totals, runs = (
            np.bincount(code[rows], x, len(table.scenarios))[contrast.runs.kept]
            for x in (cost[rows], None)
        )
        costs = 2 * table.parts * totals / np.where(runs > 0, runs, np.nan)
    elif hasattr(given, "items"):
        costs = np.full(len(scenarios), np.nan)
        costs[scenarios.locate(key for key, _ in given.items())] = [
            value for _, value in given.items()
        ]
    else:
        costs = np.full(len(scenarios), checks.positive("replicate_cost", given))
    if not (costs > 0).all():
        raise ValueError(
            "replicate_cost must be above 0 in scenario "
            f"{checks.listing(scenarios.labels[~(costs > 0)])}."
        )
    return np.asarray(costs)


def _fixed_designs(
    contrast: Contrast, pilot: Pilot, costs: Floats, even_share: float
) -> dict[str, Growth]:
    """``even_share`` of the allocated replicates take no account of the SDs."""
    size = len(contrast.scenarios)

    def equal(shared: bool) -> Growth:
        return lambda n, _: Layout(np.full(size, float(n)), size, shared)

    def allocated(n: int, uncertain: bool) -> Layout:
        """Replicates in proportion to weight times SD over the root of the cost."""
        variance: Floats = np.ones(size)
        if isinstance(pilot, MeansPilot) and pilot.variance.any():
            variance = pilot.moderated if uncertain else pilot.variance
        needs = (contrast.weights * np.sqrt(x / costs) for x in (variance, 1))
        by_sd, even = (need / (need.sum() or 1) for need in needs)
        share = (1 - even_share) * by_sd + even_share * even
        return Layout(np.maximum(np.rint(n * share), 2), size, False)

    designs = {"equal replicates": equal(contrast.seeds.evident)}
    if contrast.seeds.evident:
        designs["equal replicates, fresh seeds"] = equal(False)
    if size > 1 and (isinstance(pilot, MeansPilot) or np.ptp(contrast.weights / np.sqrt(costs))):
        designs[_with_fresh_seeds("allocated replicates", contrast)] = allocated
    return designs


def _population_designs(
    contrast: Contrast, pilot: MeansPilot, planner: Planner
) -> dict[str, Growth]:
    size = len(contrast.scenarios)
    now = float(np.rint((contrast.runs.counts if contrast.runs else contrast.moments.count).mean()))

    def layout(scenarios: int, replicates: float, shared: bool) -> Layout:
        return Layout(np.full(size, float(replicates)), scenarios, shared)

    def balanced(n: int, uncertain: bool) -> Layout:
        """The best R is (sigma / tau) sqrt(scenario cost / replicate cost)."""
        # With no sign of heterogeneity, a little is assumed: the formula would ask for endless R.
        tau_squared = max(
            np.median(pilot.tau_squared(uncertain)), pilot.variance.mean() / now / size
        )
        best = np.sqrt(
            pilot.variance.mean()
            / tau_squared
            * planner.scenario_cost
            / planner.replicate_cost.mean()
        )
        return layout(n, max(np.rint(best), 2), False)

    designs: dict[str, Growth] = {
        "more scenarios": lambda n, _: layout(n, now, contrast.seeds.evident)
    }
    if contrast.seeds.evident:
        designs["more scenarios, fresh seeds"] = lambda n, _: layout(n, now, False)
    if pilot.variance.any():
        designs["more replicates"] = lambda n, _: layout(size, n, contrast.seeds.evident)
        designs[_with_fresh_seeds("best balance", contrast)] = balanced
    return designs


def _with_fresh_seeds(name: str, contrast: Contrast) -> str:
    return f"{name}, fresh seeds" if contrast.seeds.evident else name
