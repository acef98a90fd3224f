"""The record under a ranking."""

from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace

import numpy as np

from bayesbench.analysis.ranking.by_scenario import ScenarioLevel
from bayesbench.analysis.ranking.means import MethodMeans
from bayesbench.analysis.ranking.pairs import fit_effects
from bayesbench.analysis.ranking.pooling import pooled
from bayesbench.analysis.ranking.simultaneous import SimultaneousInference
from bayesbench.base import checks, limits
from bayesbench.base.arrays import Floats, Label
from bayesbench.base.caching import cached_property
from bayesbench.data.design import Design
from bayesbench.data.matching import in_own_order, match
from bayesbench.data.runs import Runs
from bayesbench.data.table import Scores
from bayesbench.data.ties import FRACTIONAL, TieRule
from bayesbench.estimation.estimand import FIXED, Estimand
from bayesbench.estimation.estimate import own_means
from bayesbench.estimation.looks import ONCE, Looks
from bayesbench.estimation.record import Record
from bayesbench.estimation.scale import DIFFERENCE, Scale


@dataclass(frozen=True, kw_only=True)
class RankOptions:
    """The keyword arguments of `Study.rank`, checked."""

    estimand: Estimand = FIXED
    ties: TieRule = FRACTIONAL
    tolerance: float = 0.0
    cost: str | None = None
    scale: Scale = DIFFERENCE
    margin: float | None = None
    looks: Looks = ONCE
    draws: int = 4000
    seed: int

    def __post_init__(self) -> None:
        checks.non_negative("tolerance", self.tolerance)
        checks.whole("draws", self.draws, 100, limits.DRAWS)
        if self.margin is not None:
            checks.positive("margin", self.margin)

    def means(self, runs: Runs) -> MethodMeans:
        """The methods' averages and contrasts, under these options."""
        return replace(MethodMeans.of(runs, self.estimand, self.scale), looks=self.looks)


@dataclass(frozen=True, eq=False)
class RankingFit(Record):
    """Draws need every pair's contrast, so they are made on use, unless they were ``saved``."""

    options: RankOptions
    inference: SimultaneousInference
    scenario_level: ScenarioLevel
    saved: tuple[Floats, Floats] | None = None

    @classmethod
    def of(cls, runs: Runs, options: RankOptions, executor: Executor | None = None) -> "RankingFit":
        """Rank the columns of ``runs``. An executor is used now, since it may not outlive this."""
        means, seed = options.means(runs), options.seed
        fits = None
        if executor is not None and means.replicated:
            fits = fit_effects(means, seed, executor)
        return cls(options, SimultaneousInference(means, seed), ScenarioLevel(means, seed, fits))

    @cached_property
    def draws(self) -> Floats:
        """A column for each method's mean, best first, on the working scale."""
        if self.saved:
            return self.saved[0]
        # In the order of a loaded array, whose sums then round in the same way.
        return np.ascontiguousarray(self.inference.draws(self.options.draws))

    @cached_property
    def pooled_draws(self) -> Floats:
        """The same allowing for a close field, for the questions of who is best."""
        if self.saved:
            return self.saved[1]
        rng = np.random.default_rng([self.options.seed, 4])
        return np.ascontiguousarray(_contest(self.inference, self.options.draws, rng))

    @property
    def means(self) -> MethodMeans:
        """The methods' averages and contrasts."""
        return self.inference.means

    @property
    def gains(self) -> Floats:
        """The pooled draws, turned so that higher is better."""
        return self.means.gains(self.pooled_draws)

    @property
    def runs(self) -> Runs:
        """The scores that were ranked."""
        return self.means.as_scored.runs

    @cached_property
    def contrasting(self) -> SimultaneousInference:
        """The inference behind the table of contrasts."""
        if self.means.signed is None:
            return self.inference
        return SimultaneousInference(self.means.as_scored, self.options.seed)

    @cached_property
    def by_raw_order(self) -> ScenarioLevel:
        """The scenarios, on scores that order the methods as their raw means do."""
        runs = in_own_order(self.means.runs)
        if runs is self.means.runs:
            return self.scenario_level
        means = MethodMeans(runs, self.means.estimand, DIFFERENCE, own_means(runs, DIFFERENCE))
        return ScenarioLevel(means, self.options.seed)

    @property
    def design(self) -> Design:
        """What the user declared about the study."""
        return self.runs.design

    @property
    def methods(self) -> list[Label]:
        """The methods, best estimate first."""
        return list(self.means.methods)

    @property
    def scale(self) -> Scale:
        """The scale on which the means are shown."""
        return self.means.shown_on

    def cost_column(self) -> str:
        """The column of costs, for the questions that need one."""
        if self.options.cost is None:
            raise ValueError(
                "This ranking has no cost. Name its column: study.rank(cost='seconds')."
            )
        return self.options.cost


def _contest(inference: SimultaneousInference, size: int, rng: np.random.Generator) -> Floats:
    """The draws that say who is best: a close field is pooled, and diverged runs only do harm."""
    means, tamed = inference.means, inference.tamed
    gains, loadings = means.gains(tamed.centre), tamed.means.loadings * tamed.sd_factor
    close = pooled(means.gains(tamed.draws(size)), gains, loadings, rng)
    if means.diverged:
        close = close - means.diverged.charges(means.weights, size, rng)
    return np.asarray(means.sign * close + means.weights @ means.origin)


def rank(
    table: Scores, methods: Sequence[Label], options: RankOptions, executor: Executor | None = None
) -> RankingFit:
    """Rank some methods of a study."""
    if options.cost is not None:
        table.require_column(options.cost)
    labels = table.distinct(methods)
    checks.whole("The number of methods to rank", len(labels), 2, limits.RANKED_METHODS)
    fit = RankingFit.of(match(table, labels), options, executor)
    fit.means.estimates[0].require_use_for_weights()
    for estimate in fit.means.estimates:
        options.looks.require_support(estimate, fit.means.estimand, fit.means.runs.design)
    return fit
