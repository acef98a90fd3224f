"""Each method in each scenario, and the share of scenarios that it wins."""

from collections.abc import Iterator
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from bayesbench.analysis import classical_rows, tables
from bayesbench.analysis.ranking.field import Field
from bayesbench.analysis.ranking.places import first_place
from bayesbench.analysis.ranking.wins import TIE
from bayesbench.analysis.tables import Row
from bayesbench.caching import cached_property
from bayesbench.classical.interval import critical
from bayesbench.classical.proportions import wilson_limits
from bayesbench.data.arrays import Floats
from bayesbench.data.progress import map_tasks
from bayesbench.models import joint
from bayesbench.models.evidence import Evidence
from bayesbench.models.posterior import draw_posterior
from bayesbench.models.spec import Model, Sampling

# Only each effect's mean and spread are used, and all of a method's pairs are averaged.
_PAIR_DRAWS = 500
_DRAWS = 2000


def _fit_pair(seed: int, evidence: Evidence) -> Floats:
    """Each scenario's posterior median, and the SD of a normal with the same 95% width."""
    sampling = Sampling(nuts=False, chains=2, draws=_PAIR_DRAWS, seed=seed)
    effect = draw_posterior(evidence, Model(), sampling).quantities["effect"]
    lower, median, upper = tables.quantiles(effect, [0.025, 0.5, 0.975])
    return np.array([median, (upper - lower) / (2 * critical(0.95))])


@dataclass(frozen=True, eq=False)
class ScenarioLevel:
    """Every pair is fitted as `Study.compare` would, then reconciled within each scenario."""

    field: Field
    seed: int
    executor: Executor | None = None

    def _classical(self, level: float) -> Row:
        """Arrays by scenario and method."""
        field, mean = self.field, self.field.scenario_means
        error, df, count = (
            np.column_stack([getattr(stream.moments, name) for stream in field.streams])
            for name in ("error", "df", "count")
        )
        se = np.sqrt(error) if field.replicated else np.full(mean.shape, np.nan)
        half = se * critical(level, np.maximum(df, 1))
        lower, upper = (
            wilson_limits(mean, count, level) if field.binary else (mean - half, mean + half)
        )
        return {"mean": mean, "se": se, "lower": lower, "upper": upper}

    @cached_property
    def _normals(self) -> list[tuple[Floats, Floats]]:
        """Each scenario's posterior mean and loadings."""
        field, raw = self.field, self._classical(0.95)
        arms = np.maximum(raw["upper"] - raw["mean"], raw["mean"] - raw["lower"])
        own_sd = arms / critical(0.95)
        evidence = (contrast.evidence(wins=False) for contrast in field.contrasts())
        fit = partial(_fit_pair, self.seed)
        fits = np.array(map_tasks("fitting pairs", fit, evidence, len(field.pairs), self.executor))
        normals = []
        for s, observed in enumerate(raw["mean"]):
            sd = field.square(fits[:, 1, s])
            relative = joint.reconciled(field.square(fits[:, 0, s], antisymmetric=True), sd)
            # Contrasts leave the common level open; the best-measured methods set it.
            floor = max(own_sd[s].max() * 1e-6, 1e-300)
            level = np.average(
                observed - relative, weights=(floor / np.maximum(own_sd[s], floor)) ** 2
            )
            normals.append((relative + level, joint.loadings(own_sd[s], sd)))
        return normals

    def _draws(self) -> Iterator[Floats]:
        """Each scenario's draws of the methods' means."""
        rng = np.random.default_rng([self.seed, 2])
        for mean, loadings in self._normals:
            yield mean + rng.standard_normal((_DRAWS, loadings.shape[1])) @ loadings.T

    def table(self, ties: str, tolerance: float, level: float) -> pd.DataFrame:
        """The table of `Ranking.scenarios`."""
        field, blocks = self.field, {"classical": self._classical(level)}
        if field.replicated:
            mean = np.array([mean for mean, _ in self._normals])
            sd = np.array([np.linalg.norm(loadings, axis=1) for _, loadings in self._normals])
            least, most = (0, 1) if field.binary else (-np.inf, np.inf)
            limits = {
                "mean": mean,
                "lower": mean - critical(level) * sd,
                "upper": mean + critical(level) * sd,
            }
            best = [self._credits(x, ties, tolerance).mean(axis=0) for x in self._draws()]
            blocks["posterior"] = {k: x.clip(least, most) for k, x in limits.items()} | {
                "se": sd,
                "p_best": np.array(best),
            }
        labels, size = field.runs.scenarios.labels, len(field.methods)
        flat = {name: {k: x.ravel() for k, x in block.items()} for name, block in blocks.items()}
        if field.ratio:
            flat = {name: tables.exponentiated(block) for name, block in flat.items()}
        keys = {"scenario": labels.repeat(size), "method": field.methods * len(labels)}
        return tables.side_by_side(keys, flat)

    def _credits(self, means: Floats, ties: str, tolerance: float) -> Floats:
        scores = np.exp(means) if self.field.ratio else means
        return first_place(self.field.sign * scores, ties, tolerance)

    def wins(self, ties: str, tolerance: float, level: float) -> pd.DataFrame:
        """The share of scenarios in which each method has the best expected score.

        The classical limits count the scenarios that a method clearly wins, and those that it
        may win. For the population, both approaches add the sampling of scenarios.
        """
        field, rng = self.field, np.random.default_rng([self.seed, 3])
        observed = self._credits(field.scenario_means, ties, tolerance)
        count, population = len(observed), field.target == "population"
        weights = rng.dirichlet(np.ones(count), _DRAWS).T if population else field.weights[:, None]
        drawn = (self._credits(x, ties, tolerance) for x in self._draws())
        credits = drawn if field.replicated else observed[:, None]
        shares = sum(w[:, None] * credit for w, credit in zip(weights, credits, strict=True))
        shares = np.broadcast_to(shares, (_DRAWS, len(field.methods)))
        surely, possibly = self._bounds(observed, tolerance, level)
        estimate, lower, upper = (field.weights @ x for x in (observed, surely, possibly))
        methods = list(field.methods)
        if ties == "separate":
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
        field = self.field
        if not field.replicated:
            return observed, observed
        size = len(field.methods)
        surely, possibly = np.ones(observed.shape), np.ones(observed.shape)
        for (i, j), contrast in zip(field.pairs, field.contrasts(), strict=True):
            _, lower, upper, _ = classical_rows.by_scenario(contrast, 1 - (1 - level) / (size - 1))
            least, most = (lower, upper) if field.sign > 0 else (-upper, -lower)
            slack = (
                tolerance / np.exp(field.scenario_means[:, [i, j]].min(axis=1))
                if field.ratio
                else tolerance
            )
            for method, low, high in ((i, least, most), (j, -most, -least)):
                surely[:, method] *= low > slack
                possibly[:, method] *= high >= -slack
        return np.minimum(surely, observed), np.maximum(possibly, observed)
