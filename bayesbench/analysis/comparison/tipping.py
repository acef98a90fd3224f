"""The least changes that alter a comparison's conclusion."""

import numpy as np
import pandas as pd
from scipy import special

from bayesbench.analysis.comparison.fitting import Variants
from bayesbench.analysis.comparison.summary import posterior_row
from bayesbench.analysis.sensitivity.tipping import Groups, Tipping, never
from bayesbench.base.checks import NotApplicableError
from bayesbench.classical.interval import critical
from bayesbench.estimation import tables
from bayesbench.estimation.fit import Fit
from bayesbench.estimation.judges import Closer
from bayesbench.estimation.record import recorded
from bayesbench.estimation.tables import Row
from bayesbench.estimation.verdicts import Rule

# The search for a prior's scale stops within this ratio, which is about the sampler's own noise.
_CLOSE_ENOUGH = 1.2
_LARGEST_STEP, _MOST_STEPS = 4, 12


@recorded("tipping_points")
def tipping_points(fit: Fit, groups: Groups | None, level: float) -> pd.DataFrame:
    """The table of `Comparison.tipping_points`."""
    contrast = fit.contrast
    if isinstance(fit.judge, Closer):
        return Tipping(fit.judge.squares, Rule(-1), level).table(groups, ["winner"])
    if contrast.design.aim:
        raise NotApplicableError("Tipping points need two methods. Try sensitivity(weights=True).")
    tipping = Tipping(contrast, fit.rule(), level, fit.options.looks)
    rows = tipping.rows(groups) if contrast.replicated or groups else {}
    # Each fit of the Student likelihood takes seconds, and a constant contrast has no posterior.
    if np.ptp(fit.draws(fit.prior_target)) and not fit.posterior.likelihood.of_replicates:
        rows["posterior verdict", "sceptical prior"] = _sceptical_prior(fit, level)
    return tipping.tabulated(rows)


def _sceptical_prior(fit: Fit, level: float) -> Row:
    """The least SD of a normal prior around no difference under which the verdict still holds."""
    contrast, target, variants = fit.contrast, fit.prior_target, Variants(fit)

    def under(sd: float | None) -> tuple[float, str]:
        """How far the verdict is from changing, in posterior SDs, and the verdict."""
        variant = variants({"mean_scale": sd} if sd or fit.options.model.mean else {})[0]
        return _slack(variant, level), posterior_row(variant, target, level)["verdict"]

    slack, before = under(None)
    if contrast.outcome.binary and contrast.homogeneous and not contrast.replicated:
        return _untipped(before) | {"detail": "no prior applies"}
    if before not in ("better", "worse"):
        detail = f"there is no verdict on {target.name} for scepticism to undo"
        if fit.options.model.mean:
            detail = f"without your prior on the mean, {detail}"
        return _untipped(before) | {"detail": detail}
    sd, step, ends, after = _first_guess(fit, slack, level), _CLOSE_ENOUGH, {}, "inconclusive"
    for _ in range(_MOST_STEPS):
        slack, verdict = under(sd)
        holds = verdict == before
        ends[holds], after = (np.log(sd), slack), after if holds else verdict
        if len(ends) == 1:
            sd, step = sd / step if holds else sd * step, min(step**2, _LARGEST_STEP)
        elif abs(ends[True][0] - ends[False][0]) <= np.log(_CLOSE_ENOUGH) + 1e-9:
            break
        else:
            sd = float(np.exp((ends[True][0] + ends[False][0]) / 2))
    if False not in ends:
        return _untipped(before)
    if True not in ends:
        return _untipped(before) | {"detail": "it barely holds, and under no such prior"}
    (low, short), (high, spare) = ends[False], ends[True]
    share = float(np.clip(-short / (spare - short), 0, 1)) if spare > short else 0.5
    sd = float(np.exp(low + share * (high - low)))
    detail = f"on {target.name}, it holds under Normal(0, {sd:.2g}) and any wider prior"
    return {"amount": sd, "before": before, "after": after, "detail": detail}


def _untipped(verdict: str) -> Row:
    return {"amount": np.inf, "before": verdict} | never(verdict)


def _slack(fit: Fit, level: float) -> float:
    """The room that the nearer limit has before zero, or the farther before the margin."""
    target = fit.prior_target
    draws, rule = fit.draws(target), fit.rule(target)
    draws = draws * np.copysign(1, np.median(draws))
    tails = (1 - level) / 2, (1 + rule.inner_level(level)) / 2
    near, far, low, high = tables.quantiles(draws, [*tails, *special.ndtr([-1, 1])])
    return float(min(near, far - (rule.margin or -np.inf)) / ((high - low) / 2 or draws.std()))


def _first_guess(fit: Fit, slack: float, level: float) -> float:
    r"""The answer for a normal posterior: :math:`SE / \sqrt{z^2 / z_0^2 - 1}` (Matthews 2018)."""
    se = fit.procedure(fit.prior_target)(level).se or fit.draws(fit.prior_target).std()
    return float(se / np.sqrt((1 + max(slack, 0.01) / critical(level)) ** 2 - 1))
