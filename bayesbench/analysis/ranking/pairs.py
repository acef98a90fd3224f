"""Each pair's own posterior, as `Study.compare` would give it."""

from collections.abc import Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import nullcontext
from functools import partial

import numpy as np

from bayesbench.analysis.ranking.means import MethodMeans
from bayesbench.base.arrays import Floats
from bayesbench.base.progress import map_tasks, progress
from bayesbench.classical.interval import critical
from bayesbench.estimation import tables
from bayesbench.estimation.tables import Row
from bayesbench.models.data import ModelData
from bayesbench.models.effects import alone
from bayesbench.models.posterior import draw_posterior
from bayesbench.models.spec import Model, Sampling

Positions = tuple[int, int]
_AVERAGE_DRAWS = 4000
# Of the effects only a median and a spread are used, and all of a method's pairs are averaged. So
# each method gets about this many draws in all, within this range for each pair.
_EFFECT_DRAWS, _PER_PAIR = 12_000, (300, 1000)


def _effects(sampling: Sampling, data: ModelData) -> Floats:
    """Each scenario's posterior median, and the SD of a normal with the same 95% width."""
    effect = draw_posterior(data, Model(), sampling, partial(alone, "effect")).quantities["effect"]
    lower, median, upper = tables.quantiles(effect, [0.025, 0.5, 0.975])
    return np.array([median, (upper - lower) / (2 * critical(0.95))])


def fit_effects(means: MethodMeans, seed: int, executor: Executor | None) -> Floats:
    """Fit every pair's scenarios; by pair, then median and SD, then scenario."""
    data = (contrast.model_data(wins=False) for contrast in means.contrasts())
    draws = int(np.clip(_EFFECT_DRAWS / (len(means.methods) - 1), *_PER_PAIR))
    fit = partial(_effects, Sampling(nuts=False, chains=1, draws=draws, seed=seed))
    # The sampler runs without the interpreter's lock, so a second thread fills its time.
    with nullcontext(executor) if executor else ThreadPoolExecutor(2) as pool:
        return np.array(map_tasks("fitting pairs", fit, data, len(means.pairs), pool))


def posterior_rows(means: MethodMeans, pairs: Sequence[Positions], level: float, seed: int) -> Row:
    """Those of the ranked average, for first less second."""
    sampling = Sampling(nuts=False, chains=1, draws=_AVERAGE_DRAWS, seed=seed)
    briefly = partial(alone, means.estimand.name)
    df, rows = means.square([pair.df for pair in means.pairwise]), []
    for i, j in progress("fitting pairs", pairs):
        posterior = draw_posterior(
            means.contrast(i, j).model_data(wins=False), Model(), sampling, briefly
        )
        rows.append(tables.beyond_draws(posterior.quantities[means.estimand.name], level, df[i, j]))
    row, most = (
        {name: np.array([x[name] for x in rows]) for name in rows[0]},
        np.ptp(means.bounds),
    )
    return row | {name: row[name].clip(-most, most) for name in ("lower", "upper")}
