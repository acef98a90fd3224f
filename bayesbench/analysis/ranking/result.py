"""The ranking of many methods."""

from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from bayesbench.analysis import tables
from bayesbench.analysis.draws import as_dataset
from bayesbench.analysis.ranking import costs
from bayesbench.analysis.ranking.by_scenario import ScenarioLevel
from bayesbench.analysis.ranking.claims import Claims
from bayesbench.analysis.ranking.field import Field
from bayesbench.analysis.ranking.places import TIE_RULES, Places, first_place
from bayesbench.analysis.ranking.resampled import AGGREGATES, Bootstrap
from bayesbench.analysis.ranking.wins import Contests
from bayesbench.analysis.result import Plottable, Sampled
from bayesbench.analysis.sensitivity import of_ranking
from bayesbench.analysis.sensitivity.sweep import Sensitivity, sweep
from bayesbench.analysis.sensitivity.tipping import Groups, winner_tipping_points
from bayesbench.analysis.tables import Row
from bayesbench.caching import cached_property
from bayesbench.classical.interval import critical, vector
from bayesbench.classical.simultaneous import rank_sets
from bayesbench.data import checks, limits
from bayesbench.data.arrays import Floats, Label
from bayesbench.data.columns import names
from bayesbench.data.labels import locate
from bayesbench.data.matching import match
from bayesbench.data.runs import Runs
from bayesbench.data.table import Scores

if TYPE_CHECKING:
    import xarray as xr

APPROACHES = ("classical", "posterior")


@dataclass(frozen=True, kw_only=True)
class RankRequest:
    """The keyword arguments of `Study.rank`, checked."""

    target: str = "fixed"
    ties: str = "fractional"
    tolerance: float = 0.0
    cost: str | None = None
    scale: str = "difference"
    margin: float | None = None
    draws: int = 4000
    seed: int

    def __post_init__(self) -> None:
        checks.one_of("target", self.target, ["fixed", "population"])
        checks.one_of("ties", self.ties, TIE_RULES)
        checks.non_negative("tolerance", self.tolerance)
        checks.one_of("scale", self.scale, ["difference", "ratio"])
        checks.whole("draws", self.draws, 100, limits.DRAWS)
        if self.margin is not None:
            checks.positive("margin", self.margin)


def rank(
    table: Scores, methods: Sequence[Label], request: RankRequest, executor: Executor | None = None
) -> "Ranking":
    """Rank some methods of a study."""
    if request.cost is not None:
        table.require_column(request.cost)
    labels = table.distinct(methods)
    checks.whole("The number of methods to rank", len(labels), 2, limits.RANKED_METHODS)
    return Ranking.of(match(table, labels), request, executor)


@dataclass(frozen=True, eq=False, repr=False)
class Ranking(Plottable, Sampled):
    """Many methods ranked by their weighted mean scores. Tables list the best first.

    Plots: ranks, probabilities, contrasts, cost, profile.
    """

    claims: Claims
    request: RankRequest
    draws: Floats
    executor: Executor | None = None

    @classmethod
    def of(cls, runs: Runs, request: RankRequest, executor: Executor | None = None) -> "Ranking":
        """Rank the columns of ``runs``."""
        claims = Claims(Field.of(runs, request.target, request.scale == "ratio"), request.seed)
        return cls(claims, request, claims.draws(request.draws), executor)

    @property
    def field(self) -> Field:
        """The methods' averages and contrasts."""
        return self.claims.field

    @property
    def methods(self) -> list[Label]:
        """The methods, best estimate first."""
        return list(self.field.methods)

    @property
    def seed(self) -> int:
        """The seed that reproduces this ranking."""
        return self.request.seed

    @cached_property
    def _scores(self) -> Floats:
        """Draws of the means, in the score's own units."""
        return np.exp(self.draws) if self.field.ratio else self.draws

    def _on_scale(self, row: Row) -> Row:
        return tables.exponentiated(row) if self.field.ratio else row

    def summary(self, level: float = 0.95, *, margin: float | None = None) -> pd.DataFrame:
        """Each method's mean, rank set, and chance of having the best mean.

        The rank limits hold for all methods at once, and so does the best set. ``regret`` is the
        expected loss from choosing that method, and ``p_near_best`` the probability that the
        loss is within ``margin``. For ratios both are relative.
        """
        field, claims, blocks = self.field, self.claims, {}
        margin = self.request.margin if margin is None else checks.positive("margin", margin)
        pair_level = claims.pair_level("max_t", level)
        for approach in APPROACHES:
            lower, upper = rank_sets(claims.clearly_better(approach, pair_level))
            blocks[approach] = self._on_scale(self._means(approach, level)) | {
                "p_best": np.nan,
                "rank_lower": lower,
                "rank_upper": upper,
                "in_best_set": claims.best_set(approach, level),
            }
        gains = field.sign * self.draws
        regret = gains.max(axis=1, keepdims=True) - gains
        with np.errstate(over="ignore"):
            regret = np.expm1(regret) if field.ratio else regret
        blocks["posterior"] |= {"p_best": self.p_best, "regret": regret.mean(axis=0)}
        if margin is not None:
            blocks["posterior"]["p_near_best"] = (regret <= margin).mean(axis=0)
        return tables.side_by_side({"method": field.methods}, blocks).rename(
            columns={"estimate": "mean"}
        )

    @cached_property
    def p_best(self) -> Floats:
        """Each method's posterior probability of the best mean; identical methods share it."""
        return np.asarray(first_place(self.field.sign * self.draws, "fractional", 0.0).mean(axis=0))

    def _means(self, approach: str, level: float) -> Row:
        field = self.field
        own = [recipe(level) for recipe in field.own]
        if approach == "classical":
            return {
                k: np.array([getattr(x, k) for x in own])
                for k in ("estimate", "se", "lower", "upper")
            }
        centre, scale = self.claims.centre, np.linalg.norm(field.loadings, axis=1)
        half = critical(level, field.df) * scale
        least, most = (0, 1) if field.binary else (-np.inf, np.inf)
        lower, upper = np.clip([centre - half, centre + half], least, most)
        return {
            "estimate": centre,
            "se": scale * self.claims.sd_factor,
            "lower": lower,
            "upper": upper,
        }

    def _pairs(self, against: Label | None) -> tuple[int | None, list[tuple[int, int]]]:
        if against is None:
            return None, self.field.pairs
        (j,) = locate([against], self.methods, "ranked method")
        return j, [(i, j) for i in range(len(self.methods)) if i != j]

    def contrasts(
        self, adjust: str | None = "max_t", *, against: Label | None = None, level: float = 0.95
    ) -> pd.DataFrame:
        """``a - b`` (or ``a / b``) for all pairs, or for all methods ``against`` one.

        With ``adjust`` "max_t" or "bonferroni" the intervals hold simultaneously; with "none",
        each holds alone.
        """
        reference, pairs = self._pairs(against)
        a, b = np.transpose(pairs)
        blocks = {}
        pair_level = self.claims.pair_level(adjust or "none", level, reference)
        for approach in APPROACHES:
            matrices = self.claims.limits(approach, pair_level)
            blocks[approach] = self._on_scale({name: x[a, b] for name, x in matrices.items()})
        methods = self.field.methods
        return tables.side_by_side(
            {"a": [methods[i] for i in a], "b": [methods[j] for j in b]}, blocks
        )

    def winner(self, level: float = 0.95) -> pd.DataFrame:
        """The top method's mean as observed, and corrected for having been selected."""
        field, gain = self.field, self.claims.corrected_winner(level)
        values = field.sign * np.array([gain.estimate, gain.lower, gain.upper])
        values = values.clip(0, 1) if field.binary else values
        corrected = {
            "estimate": values[0],
            "se": gain.se,
            "lower": values[1:].min(),
            "upper": values[1:].max(),
        }
        rows = {"naive": tables.from_interval(field.own[0](level)), "corrected": corrected}
        keyed = {(field.methods[0], name): self._on_scale(row) for name, row in rows.items()}
        return tables.from_rows(keyed, ["method", "approach"])

    def rank_probabilities(self) -> pd.DataFrame:
        """The posterior probability that each method's mean takes each rank."""
        places = Places.of(self.field.sign * self.draws, 0.0)
        ranks = range(1, len(self.methods) + 1)
        columns = {rank: places.credit(rank, "fractional").mean(axis=0) for rank in ranks}
        index = tables.ordered_index([self.methods], ["method"])
        return pd.DataFrame(columns, index).rename_axis(columns="rank")

    @property
    def posterior(self) -> "xr.Dataset":
        """Draws of each ``candidate``'s ``mean`` and ``rank``."""
        draws = {"mean": self._scores, "rank": Places.of(self.field.sign * self.draws, 0.0).middle}
        return as_dataset(
            draws, 1, dict.fromkeys(draws, ("candidate",)), {"candidate": self.methods}
        )

    @cached_property
    def _scenario_level(self) -> ScenarioLevel:
        return ScenarioLevel(self.field, self.seed, self.executor)

    def scenarios(self, level: float = 0.95) -> pd.DataFrame:
        """Each method in each scenario. The first call fits every pair of methods."""
        return self._scenario_level.table(self.request.ties, self.request.tolerance, level)

    def contests(self, unit: str, ties: str | None = None) -> Contests:
        """The rows on which wins are counted."""
        checks.one_of("unit", unit, ["replicate", "run"])
        request = replace(self.request, ties=ties or self.request.ties)
        return Contests(self.field, unit, request.ties, request.tolerance, self.seed, request.draws)

    def wins(
        self, unit: str = "replicate", *, ties: str | None = None, level: float = 0.95
    ) -> pd.DataFrame:
        """How often each method comes first. None of these is the chance of being best.

        ``unit`` names the event: "replicate" ranks each replicate's weighted score over all
        scenarios, "run" ranks each data set alone, and "scenario" ranks each scenario's
        expected score.
        """
        checks.one_of("unit", unit, ["replicate", "run", "scenario"])
        if unit == "scenario":
            request = replace(self.request, ties=ties or self.request.ties)
            return self._scenario_level.wins(request.ties, request.tolerance, level)
        return self.contests(unit, ties).wins(level)

    def rank_frequencies(
        self, unit: str = "replicate", *, ties: str | None = None, level: float = 0.95
    ) -> pd.DataFrame:
        """How often each method takes each rank, by "replicate" or by "run"."""
        return self.contests(unit, ties).rank_frequencies(level)

    def win_differences(
        self,
        unit: str = "replicate",
        *,
        against: Label | None = None,
        ties: str | None = None,
        level: float = 0.95,
    ) -> pd.DataFrame:
        """Paired differences between the frequencies of `wins`, unadjusted."""
        contests = self.contests(unit, ties)
        return contests.differences(self._pairs(against)[1], level)

    def _bootstrap(self, resamples: int) -> Bootstrap:
        return Bootstrap(self.field, resamples, np.random.default_rng([self.seed, 4]))

    def bootstrap(self, resamples: int = 2000, *, level: float = 0.95) -> pd.DataFrame:
        """How the means, ranks and winner vary when whole rows are resampled.

        These rank limits describe stability. Near ties they are too narrow to be confidence
        limits; those are in `summary`.
        """
        return self._bootstrap(resamples).ranking(self.request.ties, self.request.tolerance, level)

    def aggregates(
        self, which: str | Sequence[str] = AGGREGATES, *, resamples: int = 2000, level: float = 0.95
    ) -> pd.DataFrame:
        """Robust summaries with stratified bootstrap intervals.

        "iqm" is the mean of the middle half of all runs, and "median" the median of the
        scenario means. Both follow the scenario weights.
        """
        return self._bootstrap(resamples).aggregates(names(which), level)

    def profile(
        self, thresholds: ArrayLike | None = None, *, resamples: int = 2000, level: float = 0.95
    ) -> pd.DataFrame:
        """The performance profile: the weighted share of runs better than each threshold."""
        if thresholds is None:
            thresholds = np.unique(np.nanquantile(self.field.runs.values, np.linspace(0, 0.99, 34)))
        return self._bootstrap(resamples).profile(
            vector("thresholds", np.ravel(thresholds), 1), level
        )

    def _cost(self) -> str:
        if self.request.cost is None:
            raise ValueError(
                "This ranking has no cost. Name its column: study.rank(cost='seconds')."
            )
        return self.request.cost

    def costs(
        self, *, quantile: float = 0.9, limit: float | None = None, level: float = 0.95
    ) -> pd.DataFrame:
        """Mean cost, mean log cost, a high quantile, and the chance of exceeding ``limit``."""
        return costs.cost_table(self.field, self._cost(), quantile, limit, level)

    def pareto(
        self, scores: Mapping[str, str] | None = None, *, resamples: int = 2000
    ) -> pd.DataFrame:
        """Each method's probability that no other beats it on every score.

        ``scores`` maps further columns to "higher" or "lower"; the default is the cost.
        """
        rng = np.random.default_rng([self.seed, 5])
        return costs.pareto_table(self.field, scores or {self._cost(): "lower"}, resamples, rng)

    def trade_off(self, rate: float | Mapping[str, float]) -> "Ranking":
        """Rank again, giving up ``rate`` units of score for each unit of cost.

        A mapping gives a rate for each of several columns; a negative rate rewards a column.
        """
        rates: Any = rate if isinstance(rate, Mapping) else {self._cost(): rate}
        return rank(
            costs.traded_off(self.field.runs.table.in_memory(self.methods), rates),
            self.methods,
            self.request,
            self.executor,
        )

    def sensitivity(
        self,
        *,
        cross: bool = False,
        level: float = 0.95,
        executor: Executor | None = None,
        **axes: Any,
    ) -> Sensitivity:
        """Rank again under other choices, following the best mean and the most frequent winner.

        The axes are ``score`` (pairs of column and direction), ``weights``, ``ties``,
        ``tolerance``, ``candidates`` (lists of methods) and ``failures``. They are given as in
        `Comparison.sensitivity`.
        """
        answer = of_ranking.Rerank(replace(self, executor=None), checks.share("level", level))
        rows, skipped = sweep(self, of_ranking.AXES, axes, answer, cross, executor)
        return Sensitivity(
            f"the ranking by {self.field.runs.design.score}", rows, skipped, level, self.seed
        )

    def tipping_points(self, groups: Groups | None = None) -> pd.DataFrame:
        """The least change that gives another method the best mean, as for a comparison."""
        return winner_tipping_points(self.field, groups)
