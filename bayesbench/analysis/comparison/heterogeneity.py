"""Split the spread between scenarios into real heterogeneity and Monte Carlo error."""

import numpy as np
import pandas as pd

from bayesbench.base import checks
from bayesbench.base.arrays import Floats
from bayesbench.classical.interval import satterthwaite
from bayesbench.classical.means import sd_limits
from bayesbench.classical.meta import random_effects
from bayesbench.estimation import tables
from bayesbench.estimation.contrast import Contrast
from bayesbench.estimation.fit import Fit
from bayesbench.estimation.record import recorded
from bayesbench.estimation.tables import Row

_COLUMNS = ["estimate", "se", "lower", "upper", "interval"]


@recorded("heterogeneity")
def heterogeneity(fit: Fit, level: float) -> pd.DataFrame:
    """The table of `Comparison.heterogeneity`."""
    contrast, level = fit.contrast, checks.share("level", level)
    rows: dict[tuple[str, ...], Row] = {}
    if contrast.replicated:
        classical, draws = _classical(contrast, level), dict(fit.posterior.quantities)
        if "tau" in draws:
            draws["heterogeneity_share"] = _share(draws["tau"], draws["mc_error"])
        for name, row in classical.items():
            rows[name, "classical"] = row
            if name in draws:
                posterior = tables.from_draws(draws[name], level)
                rows[name, "posterior"] = posterior | {"interval": "equal-tailed"}
    else:
        sd = float(contrast.moments.mean.std(ddof=1))
        limits = sd_limits(sd, len(contrast.scenarios) - 1, level)
        rows["total_sd", "classical"] = _row(np.array([sd, *limits]), "chi-squared")
    return tables.from_rows(rows, ["quantity", "approach"]).reindex(columns=_COLUMNS)


def _classical(contrast: Contrast, level: float) -> dict[str, Row]:
    moments = contrast.moments
    mc_error = float(np.sqrt(moments.error.mean()))
    limits = sd_limits(mc_error, float(satterthwaite(moments.error, moments.df)), level)
    noise = {"mc_error": _row(np.array([mc_error, *limits]), "chi-squared")}
    if len(moments) == 1:
        return noise
    tau, typical_error = classical_tau(contrast, level)
    return {
        "tau": _row(tau, "Paule-Mandel, Q-profile"),
        **noise,
        "heterogeneity_share": _row(_share(tau, mc_error), "Q-profile"),
        "i_squared": _row(_share(tau, typical_error), "Q-profile"),
    }


def classical_tau(contrast: Contrast, level: float) -> tuple[Floats, float]:
    """Its estimate and limits, and meta-analysis's typical standard error."""
    moments = contrast.moments
    if (error := contrast.own_errors).any():
        fit = random_effects(moments.mean, error, level, estimator="paule_mandel")
        return np.sqrt([fit.tau2, fit.tau2_lower, fit.tau2_upper]), fit.typical_variance**0.5
    sd = 0.0 if contrast.constant else float(moments.mean.std(ddof=1))
    return np.array([sd, *sd_limits(sd, len(moments) - 1, level)]), 0.0


def _share(tau: Floats, error: Floats | float) -> Floats:
    total = tau**2 + error**2
    return np.asarray(np.divide(tau**2, total, out=np.zeros_like(tau), where=total > 0))


def _row(values: Floats, name: str) -> Row:
    return {"estimate": values[0], "lower": values[1], "upper": values[2], "interval": name}
