"""Each pair's own posterior, as `Study.compare` would give it."""

from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import numpy as np

from bayesbench.analysis.ranking.means import MethodMeans
from bayesbench.base.arrays import Floats
from bayesbench.base.progress import map_tasks
from bayesbench.classical.interval import critical
from bayesbench.estimation import tables
from bayesbench.estimation.tables import Row
from bayesbench.models.data import ModelData
from bayesbench.models.posterior import draw_posterior
from bayesbench.models.spec import Model, Sampling

Positions = tuple[int, int]
_DRAWS = 1000  # in each of two chains


class PairFit(NamedTuple):
    """Draws of the ranked average; each scenario's median, and the SD that matches its limits."""

    average: Floats
    median: Floats
    sd: Floats


def _fit(target: str, seed: int, data: ModelData) -> PairFit:
    sampling = Sampling(nuts=False, chains=2, draws=_DRAWS, seed=seed)
    quantities = draw_posterior(data, Model(), sampling).quantities
    lower, median, upper = tables.quantiles(quantities["effect"], [0.025, 0.5, 0.975])
    return PairFit(quantities[target], median, (upper - lower) / (2 * critical(0.95)))


@dataclass(frozen=True, eq=False)
class PairFits:
    """Pairs are fitted when they are first needed, and then kept."""

    means: MethodMeans
    seed: int
    made: dict[Positions, PairFit] = field(default_factory=dict)

    def of(self, pairs: Sequence[Positions], executor: Executor | None = None) -> list[PairFit]:
        """The fits of these pairs, each with the better-placed method first."""
        if missing := [pair for pair in pairs if pair not in self.made]:
            data = (self.means.contrast(*pair).model_data(wins=False) for pair in missing)
            fit = partial(_fit, self.means.estimand.name, self.seed)
            fits = map_tasks("fitting pairs", fit, data, len(missing), executor)
            self.made.update(zip(missing, fits, strict=True))
        return [self.made[pair] for pair in pairs]

    def contrasts(self, pairs: Sequence[Positions], level: float) -> Row:
        """The posterior rows of first less second, in either order."""
        fits = self.of([(min(pair), max(pair)) for pair in pairs])
        draws = [
            x.average if i < j else 0.0 - x.average for x, (i, j) in zip(fits, pairs, strict=True)
        ]
        df = self.means.square([pair.df for pair in self.means.pairwise])[
            tuple(np.transpose(pairs))
        ]
        row, most = (
            tables.beyond_draws(np.transpose(draws), level, df),
            np.ptp(self.means.outcome.bounds),
        )
        return row | {name: row[name].clip(-most, most) for name in ("lower", "upper")}
