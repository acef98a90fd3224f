"""A comparison's estimates: by estimand, by scenario, by the bootstrap, and as draws."""

from functools import cache, partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from bayesbench.base import checks
from bayesbench.base.options import Adjustment
from bayesbench.classical.interval import Procedure
from bayesbench.classical.simultaneous import each_level
from bayesbench.estimation import tables
from bayesbench.estimation.bootstrap import studentised
from bayesbench.estimation.draws import as_dataset
from bayesbench.estimation.estimand import Estimand
from bayesbench.estimation.fit import Fit
from bayesbench.estimation.judges import Draws
from bayesbench.estimation.record import recorded
from bayesbench.estimation.tables import Row

if TYPE_CHECKING:
    import xarray as xr

_COLUMNS = ["estimate", "se", "lower", "upper", "p_better", "interval", "verdict"]


@recorded("summary")
def summary(fit: Fit, level: float) -> pd.DataFrame:
    """The table of `Comparison.summary`."""
    checks.share("level", level)
    columns = _COLUMNS if fit.options.margin is None else [*_COLUMNS, "p_equivalent", "p_superior"]
    rows = {}
    for estimand in fit.contrast.estimands:
        for approach, make in (("classical", classical_row), ("posterior", posterior_row)):
            row = make(fit, estimand, level)
            rows[estimand.name, approach] = {name: row.get(name, np.nan) for name in columns}
    return pd.DataFrame(tables.by_column(rows.values()), _index(tuple(rows)).copy(), copy=False)


@cache
def _index(keys: tuple[tuple[str, str], ...]) -> pd.Index:
    """There are only a few, and each takes a fiftieth of a fit to build."""
    return tables.ordered_index(list(zip(*keys, strict=True)), ["target", "approach"])


def classical_row(fit: Fit, estimand: Estimand, level: float) -> Row:
    """One classical row of the summary."""
    return _judged(fit, estimand, fit.procedure(estimand), level)


def posterior_row(fit: Fit, estimand: Estimand, level: float) -> Row:
    """One posterior row of the summary."""
    draws, posterior = fit.draws(estimand), fit.posterior.quantities
    row = _judged(fit, estimand, partial(tables.equal_tailed, draws), level, posterior)
    return row | fit.judge.chances(estimand, draws, posterior)


def _judged(
    fit: Fit, estimand: Estimand, procedure: Procedure, level: float, posterior: Draws | None = None
) -> Row:
    interval, verdict = fit.judge.verdict(estimand, procedure, level, posterior)
    row = tables.from_interval(interval) | {"interval": interval.name, "verdict": verdict}
    return fit.scale(estimand).shown(row)


@recorded("scenarios")
def scenarios(fit: Fit, level: float, adjust: Adjustment | None = None) -> pd.DataFrame:
    """The table of `Comparison.scenarios`."""
    contrast, effect = fit.contrast, fit.posterior.quantities["effect"]
    each = each_level(adjust, level, len(contrast.scenarios))
    raw, name = contrast.by_scenario(each)
    blocks = {"classical": contrast.scale.shown(raw) | {"p_better": np.nan, "interval": name}}
    if contrast.replicated:
        if each == level:
            shrunken = tables.from_draws(effect, level)
        else:
            shrunken = tables.beyond_draws(effect, each, np.maximum(contrast.moments.df, 1))
            shrunken |= {x: shrunken[x].clip(*contrast.outcome.bounds) for x in ("lower", "upper")}
        blocks["posterior"] = contrast.scale.shown(shrunken) | {
            "p_better": fit.judge.p_better_by_scenario(effect),
            "interval": "equal-tailed",
        }
    about: Row = {"weight": contrast.weights}
    if contrast.runs:
        about["replicates"] = contrast.runs.counts.min(axis=1)
    keys = {"scenario": contrast.scenarios.labels}
    return tables.side_by_side(keys, {name: block | about for name, block in blocks.items()})


@recorded("bootstrap")
def bootstrap(fit: Fit, resamples: int, level: float, seed: int | None) -> pd.DataFrame:
    """The table of `Comparison.bootstrap`."""
    rng = np.random.default_rng(checks.seed(fit.options.seed if seed is None else seed))
    rows = {
        (estimand.name, "bootstrap"): _judged(fit, estimand, procedure, level)
        for estimand, procedure in studentised(fit.contrast, resamples, rng).items()
    }
    return tables.from_rows(rows, ["target", "approach"])


def draws(fit: Fit) -> "xr.Dataset":
    """The dataset of `Comparison.posterior`."""
    contrast, quantities = fit.contrast, fit.posterior.quantities
    shown = {x.name: fit.scale(x).inverse(fit.draws(x)) for x in contrast.estimands}
    if contrast.replicated:
        shown |= {name: quantities[name] for name in ("tau", "mc_error") if name in quantities}
        shown["effect"] = contrast.scale.inverse(quantities["effect"])
    coords: dict[str, Any] = {"scenario": contrast.scenarios.labels}
    if fit.factors and fit.regressed:
        shown |= {name: quantities[name] for name in ("coefficient", "residual_tau")}
        coords["term"] = fit.factors.design.names
    dims = {"effect": ["scenario"], "coefficient": ["term"]}
    return as_dataset(shown, fit.options.chains, dims, coords)
