"""Set up the pilot, the goal and the designs for a comparison's next study."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.random import Generator

from bayesbench.analysis.contrast import Contrast
from bayesbench.analysis.planning.goal import Goal
from bayesbench.analysis.planning.pilot import Layout, MeansPilot, Noise, Pilot, counts_pilot
from bayesbench.analysis.planning.plan import Growth, Plan, Planner
from bayesbench.data import checks
from bayesbench.data.arrays import Floats

if TYPE_CHECKING:
    from bayesbench.analysis.comparison import Comparison


@dataclass(frozen=True, kw_only=True)
class PlanRequest:
    """The keyword arguments of `Comparison.plan`, checked."""

    target: str
    half_width: float | None
    power: float | None
    equivalence: bool
    margin: float | None
    effect: float | None
    budget: float | None
    chance: float
    level: float
    replicate_cost: float | str | Mapping[Any, float]
    scenario_cost: float

    def __post_init__(self) -> None:
        checks.one_of("equivalence", self.equivalence, [True, False])
        for name in ("half_width", "budget", "margin"):
            if getattr(self, name) is not None:
                checks.positive(name, getattr(self, name))
        for name in ("power", "chance", "level"):
            if getattr(self, name) is not None:
                checks.share(name, getattr(self, name))
        checks.non_negative("scenario_cost", self.scenario_cost)
        testing = self.power is not None or self.equivalence
        if self.half_width is not None and testing:
            raise ValueError("Give one goal: half_width=, or power=, or equivalence=True.")
        if self.effect is not None and not testing:
            raise ValueError("effect= is the contrast that power= or equivalence=True assumes.")
        if self.equivalence and (self.margin is None or self.target == "win_rate"):
            raise ValueError("An equivalence claim needs margin=, and does not apply to win_rate.")

    @property
    def has_goal(self) -> bool:
        """Whether there is something to reach, beyond spending a budget well."""
        return self.half_width is not None or self.power is not None or self.equivalence

    def describe(self) -> str:
        """The goal in words."""
        assumed = "the pilot's estimate" if self.effect is None else f"{self.effect:g}"
        if self.half_width is not None:
            aim = f"a half-width of {self.half_width:g}, with a chance of {self.chance:g}"
        elif self.equivalence:
            aim = (
                f"equivalence within {self.margin:g}, with power {self.power or self.chance:g} "
                f"at {assumed}"
            )
        elif self.power is not None:
            aim = f"power {self.power:g} to detect {assumed}"
        else:
            aim = "the narrowest interval"
        return f"{aim}{'' if self.budget is None else f', within a budget of {self.budget:g}'}"


def plan(fit: "Comparison", request: PlanRequest) -> Plan:
    """Plan the next study, with ``fit`` as its pilot."""
    contrast, target = fit.contrast, request.target
    checks.one_of("target", target, [x for x in fit.targets if x != "new_scenario"])
    if contrast.constant and target != "win_rate":
        raise ValueError("The contrast is constant, so more replicates would add nothing.")
    pilot = _pilot(fit, target, np.random.default_rng([fit.seed, 6]))
    relative = contrast.ratio and target != "win_rate"
    costs = _replicate_costs(contrast, request.replicate_cost)

    def distance(value: float | None) -> float | None:
        return value and float(np.log1p(value) if relative else value)

    null = fit.request.rule(contrast, target).null
    draws = fit.draws_of(target) - null
    effect = float(np.median(draws))
    if request.effect is not None:
        effect = (
            float(np.log(checks.positive("effect", request.effect)))
            if relative
            else checks.number("effect", request.effect) - null
        )
        draws = np.array([effect])
    margin = distance(request.margin) if request.equivalence else None
    goal = Goal(
        pilot,
        request.level,
        request.power or request.chance,
        distance(request.half_width),
        margin,
        effect,
        draws,
    )
    planner = Planner(
        goal, request.has_goal, request.budget, costs, request.scenario_cost, relative
    )
    if target == "population":
        assert isinstance(pilot, MeansPilot)
        designs, labels = _population_designs(contrast, pilot, planner), None
    else:
        designs = _fixed_designs(contrast, pilot, costs)
        labels = contrast.scenarios.labels
    return planner.plan(
        designs, labels, f"{fit.a} vs {fit.b}, {target}: {request.describe()}", fit.seed
    )


def _pilot(fit: "Comparison", target: str, rng: Generator) -> Pilot:
    contrast, share = fit.contrast, fit.contrast.design.test_share
    # Half an event keeps a pilot of unanimous 0/1 scores from promising no width at all.
    streams = tuple(
        x.widened(contrast.binary * 0.5 / (x.moments.count + 1)) for x in contrast.streams
    )
    if target == "population":
        return MeansPilot(streams, contrast.equal_weights, share, Noise(rng), population=True)
    if not contrast.has_wins or not (target == "win_rate" or contrast.binary):
        return MeansPilot(streams, contrast.weights, share, Noise(rng))
    up, down = contrast.outcomes.shares(contrast.weights)
    if target == "fixed":
        return counts_pilot(
            contrast.streams[0], up, down, contrast.weights, 1.0, "never", share, rng
        )
    assert contrast.credits
    credit = "always" if contrast.tied else "never"
    return counts_pilot(contrast.credits, up, down, contrast.weights, 0.5, credit, share, rng)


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


def _fixed_designs(contrast: Contrast, pilot: Pilot, costs: Floats) -> dict[str, Growth]:
    size = len(contrast.scenarios)

    def equal(shared: bool) -> Growth:
        return lambda n, _: Layout(np.full(size, float(n)), size, shared)

    def allocated(n: int, uncertain: bool) -> Layout:
        """Replicates in proportion to weight times SD over the root of the cost."""
        variance: Floats = np.ones(size)
        if isinstance(pilot, MeansPilot) and pilot.variance.any():
            variance = pilot.moderated if uncertain else pilot.variance
        need = contrast.weights * np.sqrt(variance / costs)
        return Layout(np.maximum(np.rint(n * need / (need.sum() or 1)), 2), size, False)

    designs = {"equal replicates": equal(contrast.shared)}
    if contrast.shared:
        designs["equal replicates, fresh seeds"] = equal(False)
    if size > 1 and (isinstance(pilot, MeansPilot) or np.ptp(contrast.weights / np.sqrt(costs))):
        designs["allocated replicates" + ", fresh seeds" * contrast.shared] = allocated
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

    designs: dict[str, Growth] = {"more scenarios": lambda n, _: layout(n, now, contrast.shared)}
    if contrast.shared:
        designs["more scenarios, fresh seeds"] = lambda n, _: layout(n, now, False)
    if pilot.variance.any():
        designs["more replicates"] = lambda n, _: layout(size, n, contrast.shared)
        designs["best balance" + ", fresh seeds" * contrast.shared] = balanced
    return designs
