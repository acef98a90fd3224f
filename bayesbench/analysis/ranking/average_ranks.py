"""The order of the methods within scenarios: average ranks, and the tests on them."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from bayesbench.analysis.ranking.fit import RankingFit
from bayesbench.analysis.ranking.resampled import Bootstrap
from bayesbench.base.arrays import Floats, difference
from bayesbench.base.caching import cached_property
from bayesbench.base.checks import NotApplicableError
from bayesbench.classical.interval import t_limits
from bayesbench.classical.ranks import friedman, holm, signed_rank_p
from bayesbench.data.ties import TiedRanks
from bayesbench.estimation import tables
from bayesbench.estimation.record import recorded
from bayesbench.estimation.tables import Row

_RESAMPLES, _DRAWS = 1000, 2000


@dataclass(frozen=True, eq=False)
class ScenarioRanks:
    """Methods are in the ranking's order. Scores within its tolerance are tied."""

    fit: RankingFit

    @cached_property
    def gains(self) -> Floats:
        """By scenario and method."""
        means = self.fit.by_raw_order.means
        return means.sign * (means.runs.means - means.origin[:, None])

    def _ranked(self, gains: Floats) -> Floats:
        flat = gains.reshape(-1, gains.shape[-1])
        return TiedRanks.of(flat, self.fit.options.tolerance).middle.reshape(gains.shape)

    @cached_property
    def observed(self) -> Floats:
        """The rank of each scenario mean."""
        return self._ranked(self.gains)

    @cached_property
    def average(self) -> Floats:
        """By method."""
        return np.asarray(self.fit.by_raw_order.means.weights @ self.observed)

    def classical(self, level: float) -> Row:
        """For the population a t; for these scenarios, resampled runs."""
        means, count = self.fit.by_raw_order.means, len(self.observed)
        if means.estimand.generalises:
            se = self.observed.std(axis=0, ddof=1) / np.sqrt(count)
            lower, upper = t_limits(self.average, se, count - 1, level)
            return {"estimate": self.average, "se": se, "lower": lower, "upper": upper}
        bootstrap = Bootstrap(means, _RESAMPLES, np.random.default_rng([self.fit.options.seed, 8]))
        drawn = [
            np.tensordot(
                means.weights, self._ranked(means.sign * (x - means.origin[:, None, None])), 1
            )
            for x in bootstrap.scenario_means()
        ]
        row = tables.from_draws(np.concatenate(drawn), level)
        # Noise draws ranks toward the middle, so the truth may lie as far out as resamples lie in.
        reach = np.maximum(row["upper"] - self.average, self.average - row["lower"])
        limits = {"lower": self.average - reach, "upper": self.average + reach}
        return row | {"estimate": self.average} | limits

    def posterior(self, level: float) -> Row:
        """From each scenario's posterior order and, for the population, a Bayesian bootstrap."""
        means, rng = self.fit.by_raw_order.means, np.random.default_rng([self.fit.options.seed, 9])
        if not means.estimand.generalises:
            return tables.from_draws(self._summed(means.weights[None]), level)
        weights = rng.dirichlet(np.ones(len(self.observed) + 1), _DRAWS)
        # One more scenario, in any order, leaves room for what a few have not shown.
        unseen = 1 + rng.random((_DRAWS, len(means.methods))).argsort(axis=1)
        return tables.from_draws(self._summed(weights[:, 1:]) + weights[:, :1] * unseen, level)

    def _summed(self, weights: Floats) -> Floats:
        """Draws of the weighted sum of ranks. ``weights`` is by draw and scenario."""
        scenarios = self.fit.by_raw_order
        if not scenarios.means.replicated:
            return np.asarray(weights @ self.observed)
        ranks = (self._ranked(scenarios.means.sign * x) for x in scenarios.draws())
        return np.asarray(sum(w[:, None] * x for w, x in zip(weights.T, ranks, strict=True)))

    @cached_property
    def tests(self) -> pd.DataFrame:
        """By pair, the better average rank first."""
        methods, order = self.fit.methods, np.argsort(self.average, kind="stable")
        if len(self.observed) < 2:
            raise NotApplicableError("Rank tests need several scenarios. Use contrasts().")
        first, second = (order[x] for x in np.triu_indices(len(methods), 1))
        leads = difference(self.gains[:, first], self.gains[:, second])
        leads[np.abs(leads) <= self.fit.options.tolerance] = 0
        p_value = np.array([signed_rank_p(x) for x in leads.T])
        counts = {"wins": leads > 0, "ties": leads == 0, "losses": leads < 0}
        keys = [[methods[j] for j in side] for side in (first, second)]
        table = pd.DataFrame(
            {name: x.sum(axis=0) for name, x in counts.items()},
            tables.ordered_index(keys, ["a", "b"]),
        )
        return table.assign(p_value=p_value, p_holm=holm(p_value))

    def cliques(self, level: float) -> list[tuple[int, int]]:
        """The longest runs of places, from first to last, within which no pair is told apart."""
        size = len(self.fit.methods)
        apart = np.zeros((size, size), dtype=bool)
        apart[np.triu_indices(size, 1)] = self.tests["p_holm"] < 1 - level
        found, last = [], 0
        for first in range(size):
            end = max(last, first)
            while end + 1 < size and not apart[first : end + 1, end + 1].any():
                end += 1
            if end > max(last, first):
                found.append((first, end))
            last = end
        return found


@recorded("average_ranks")
def average_ranks(fit: RankingFit, level: float) -> pd.DataFrame:
    """The table of `Ranking.average_ranks`."""
    ranks = ScenarioRanks(fit)
    order = np.argsort(ranks.average, kind="stable")
    blocks = {
        name: {k: x[order] if k == "se" else x[order].clip(1, len(order)) for k, x in row.items()}
        for name, row in (
            ("classical", ranks.classical(level)),
            ("posterior", ranks.posterior(level)),
        )
    }
    return tables.side_by_side({"method": [fit.methods[j] for j in order]}, blocks)


@recorded("rank_tests")
def rank_tests(fit: RankingFit) -> pd.DataFrame:
    """The table of `Ranking.rank_tests`."""
    ranks = ScenarioRanks(fit)
    table = ranks.tests
    statistic, p_value = friedman(ranks.observed)
    table.attrs["friedman"] = {"statistic": statistic, "p_value": p_value}
    return table
