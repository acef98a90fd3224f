"""Each method in each scenario, and the share of scenarios that it wins."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from bayesbench.analysis.ranking.means import MethodMeans
from bayesbench.analysis.ranking.pairs import fit_effects
from bayesbench.base.arrays import Floats
from bayesbench.base.caching import cached_property
from bayesbench.classical.interval import critical, t_limits
from bayesbench.classical.proportions import wilson_limits
from bayesbench.data.ties import TIE, TieRule, first_place
from bayesbench.estimation import tables
from bayesbench.estimation.tables import Row
from bayesbench.models import joint

_DRAWS = 2000
# Scenarios that are too close to call often fall the same way, as when a method trails slightly in
# most of them. So each draw gives their errors a correlation, from a beta with these parameters.
_CORRELATION = 2.0, 1.0


@dataclass(frozen=True, eq=False)
class ScenarioLevel:
    """The pairs' fits, reconciled within each scenario. If absent, they are made on use."""

    means: MethodMeans
    seed: int
    pair_fits: Floats | None = None

    def _classical(self, level: float) -> Row:
        """Arrays by scenario and method."""
        rows = [estimate.by_scenario(level)[0] for estimate in self.means.estimates]
        columns = {name: np.column_stack([row[name] for row in rows]) for name in rows[0]}
        return {"mean": columns.pop("estimate"), **columns}

    @cached_property
    def _normals(self) -> list[tuple[Floats, Floats]]:
        """Each scenario's posterior mean and loadings."""
        means, raw = self.means, self._classical(0.95)
        arms = np.maximum(raw["upper"] - raw["mean"], raw["mean"] - raw["lower"])
        own_sd = arms / critical(0.95)
        fits = fit_effects(means, self.seed, None) if self.pair_fits is None else self.pair_fits
        normals = []
        for s, observed in enumerate(raw["mean"]):
            sd = means.square(fits[:, 1, s])
            relative = joint.reconciled(means.square(fits[:, 0, s], antisymmetric=True), sd)
            # Contrasts leave the common level open; the best-measured methods set it.
            floor = max(np.median(own_sd[s]) * 1e-6, 1e-300)
            level = np.average(
                observed - relative, weights=(floor / np.maximum(own_sd[s], floor)) ** 2
            )
            normals.append((relative + level, joint.loadings(own_sd[s], sd)))
        return normals

    def draws(self) -> Iterator[Floats]:
        """Each scenario's draws of the methods' means, less its origin."""
        means, rng = self.means, np.random.default_rng([self.seed, 2])
        shape, correlation = (_DRAWS, len(means.methods)), rng.beta(*_CORRELATION, (_DRAWS, 1))
        common, own_sd = np.sqrt(correlation) * rng.standard_normal(shape), np.sqrt(1 - correlation)
        for s, (mean, loadings) in enumerate(self._normals):
            # This rotation gives each method the same column of noise in every scenario.
            left, _, right = np.linalg.svd(loadings, full_matrices=False)
            noise = (common + own_sd * rng.standard_normal(shape)) @ (left @ right) @ loadings.T
            draws = mean - means.origin[s] + noise
            if (
                means.diverged
                and (wild := means.tamed.by_scenario[s] != means.by_scenario[s]).any()
            ):
                only_here = np.arange(len(means.origin)) == s
                charges = means.diverged.charges(1.0 * only_here, _DRAWS, rng)
                tamed = means.tamed.by_scenario[s] - means.origin[s] - means.sign * charges
                draws = np.where(wild & charges.any(axis=0), tamed, draws)
            yield draws

    def table(self, ties: TieRule, tolerance: float, level: float) -> pd.DataFrame:
        """The table of `Ranking.scenarios`."""
        means, blocks = self.means, {"classical": self._classical(level)}
        if means.replicated:
            mean = np.array([mean for mean, _ in self._normals])
            sd = np.array([np.linalg.norm(loadings, axis=1) for _, loadings in self._normals])
            lower, upper = t_limits(mean, sd, np.inf, level)
            limits = {"mean": mean, "lower": lower, "upper": upper}
            best = [self._credits(x, ties, tolerance).mean(axis=0) for x in self.draws()]
            blocks["posterior"] = {k: x.clip(*means.bounds) for k, x in limits.items()} | {
                "se": sd,
                "p_best": np.array(best),
            }
        labels, size = means.runs.scenarios.labels, len(means.methods)
        flat = {name: {k: x.ravel() for k, x in block.items()} for name, block in blocks.items()}
        flat = {name: means.shown_on.shown(block) for name, block in flat.items()}
        keys = {"scenario": labels.repeat(size), "method": means.methods * len(labels)}
        return tables.side_by_side(keys, flat)

    def _credits(self, values: Floats, ties: TieRule, tolerance: float) -> Floats:
        scores = (self.means.shown_on if tolerance else self.means.scale).inverse(values)
        return first_place(self.means.sign * scores, ties, tolerance)

    def wins(self, ties: TieRule, tolerance: float, level: float) -> pd.DataFrame:
        """The share of scenarios in which each method has the best expected score.

        The classical limits count the scenarios that a method clearly wins, and those that it
        may win. For the population, both approaches add the sampling of scenarios.
        """
        means, rng = self.means, np.random.default_rng([self.seed, 3])
        observed = self._credits(means.by_scenario - means.origin[:, None], ties, tolerance)
        count, population = len(observed), means.estimand.generalises
        weights = rng.dirichlet(np.ones(count), _DRAWS).T if population else means.weights[:, None]
        drawn = (self._credits(x, ties, tolerance) for x in self.draws())
        credits = drawn if means.replicated else observed[:, None]
        shares = sum(w[:, None] * credit for w, credit in zip(weights, credits, strict=True))
        shares = np.broadcast_to(shares, (_DRAWS, len(means.methods)))
        surely, possibly = self._bounds(observed, tolerance, level)
        estimate, lower, upper = (means.weights @ x for x in (observed, surely, possibly))
        methods = list(means.methods)
        if ties.own_outcome:
            methods.append(TIE)
            shares = np.column_stack([shares, 1 - shares.sum(axis=1)])
            bounds = 1 - estimate.sum(), 1 - upper.sum(), 1 - lower.sum()
            estimate, lower, upper = (
                np.append(x, tie) for x, tie in zip((estimate, lower, upper), bounds, strict=True)
            )
        limits: tuple[Floats, Floats] = lower.clip(0, 1), upper.clip(0, 1)
        if population:
            limits = (
                wilson_limits(limits[0], count, level)[0],
                wilson_limits(limits[1], count, level)[1],
            )
            # One more scenario, won or lost, leaves room for a winner that was never seen.
            extra = rng.beta(1, count, (_DRAWS, 1))
            shares = shares * (1 - extra) + extra * (np.arange(_DRAWS) % 2)[:, None]
        classical = {"estimate": estimate, "se": np.nan, "lower": limits[0], "upper": limits[1]}
        blocks = {"classical": classical, "posterior": tables.from_draws(shares.clip(0, 1), level)}
        return tables.side_by_side({"method": methods}, blocks)

    def _bounds(self, observed: Floats, tolerance: float, level: float) -> tuple[Floats, Floats]:
        """The least and the most credit that each scenario's own intervals allow."""
        means = self.means
        if not means.replicated:
            return observed, observed
        size = len(means.methods)
        surely, possibly = np.ones(observed.shape), np.ones(observed.shape)
        for (i, j), contrast in zip(means.pairs, means.contrasts(), strict=True):
            row, _ = contrast.by_scenario(1 - (1 - level) / (size - 1))
            lower, upper = row["lower"], row["upper"]
            least, most = (lower, upper) if means.sign > 0 else (-upper, -lower)
            slack = tolerance / means.scale.inverse_slope(means.by_scenario[:, [i, j]].min(axis=1))
            for method, low, high in ((i, least, most), (j, -most, -least)):
                surely[:, method] *= low > slack
                possibly[:, method] *= high >= -slack
        return np.minimum(surely, observed), np.maximum(possibly, observed)
