"""The checks on a comparison."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from bayesbench.analysis.checks.check import (
    LEVEL,
    UNUSUAL,
    Check,
    as_table,
    not_in_memory,
    outlier_p,
    overturns,
    shown,
)
from bayesbench.analysis.checks.replicates import on_single_runs
from bayesbench.analysis.comparison.model_checks import model_checks
from bayesbench.estimation import tables
from bayesbench.estimation.contrast import Contrast
from bayesbench.estimation.estimand import POPULATION, WIN_RATE
from bayesbench.estimation.fit import Fit
from bayesbench.estimation.record import recorded
from bayesbench.estimation.verdicts import Rule
from bayesbench.models.convergence import Convergence, by_arviz, headline


@recorded("diagnostics")
def diagnostics(fit: Fit) -> pd.DataFrame:
    """The table of `Comparison.diagnostics`."""
    return as_table([convergence_check(fit), *_data_checks(fit)])


def findings_that_matter(fit: Fit) -> list[str]:
    """What is printed with a fit. Chains that the sampler passed need no second opinion here."""
    suspect = not fit.converged or fit.posterior.divergences
    found = [convergence_check(fit), *_data_checks(fit)] if suspect else _data_checks(fit)
    return [check.finding for check in found if check.matters]


def _data_checks(fit: Fit) -> Iterator[Check]:
    contrast, rule = fit.contrast, fit.rule()
    if contrast.runs and not contrast.runs.near_at_hand:
        yield not_in_memory(contrast.runs)
    elif contrast.runs and (own := on_single_runs(contrast, rule)):
        yield from own.checks()
    # With fewer than four scenarios, the others cannot show that one is unusual.
    if len(contrast.scenarios) >= 4 and not contrast.homogeneous:
        yield _influential_scenario(contrast, rule)
    yield from model_checks(fit)


@recorded("convergence")
def convergence(fit: Fit, effects: bool) -> pd.DataFrame:
    """The table of `Comparison.convergence`."""
    draws = {
        WIN_RATE.name if name == "net_wins" else name: values
        for name, values in headline(fit.posterior).items()
    }
    if effects:
        names = [f"effect[{label}]" for label in fit.contrast.scenarios.labels]
        draws |= zip(names, fit.posterior.quantities["effect"].T, strict=True)
    found = Convergence.by(by_arviz, draws, fit.options.chains)
    rows = {(name,): {"r_hat": found.r_hat[name], "ess": found.ess[name]} for name in found.ess}
    return tables.from_rows(rows, ["quantity"]) if rows else pd.DataFrame(columns=["r_hat", "ess"])


def convergence_check(fit: Fit) -> Check:
    """Judge ArviZ's figures for the headline quantities."""
    posterior, options, table = fit.posterior, fit.options, convergence(fit, False)
    found = Convergence(dict(table["r_hat"]), dict(table["ess"]), options.chains, options.draws)
    bad = posterior.engine != "exact" and (not found.converged or posterior.divergences > 0)
    finding = (
        f"R-hat is at most {found.worst_r_hat:.3f}, with at least {found.least_ess:,.0f} "
        "effective draws"
    )
    if posterior.engine == "nuts":
        finding += f" and {posterior.divergences} divergences"
    finding += (
        ". The posterior rows are unreliable: raise draws, or relax the priors." if bad else "."
    )
    return Check.of(
        "convergence", "least effective sample size", found.least_ess, bad, True, finding
    )


def _influential_scenario(contrast: Contrast, rule: Rule) -> Check:
    mean, scale = contrast.moments.mean, contrast.scale
    z = (mean - mean.mean()) / mean.std(ddof=1)
    worst = int(np.abs(z).argmax())
    unweighted = contrast.reweighted(contrast.scenarios.weighted(None))
    others = unweighted.only(np.arange(len(mean)) != worst)
    procedures = contrast.procedure(POPULATION), others.procedure(POPULATION)
    before, after = (procedure(LEVEL) for procedure in procedures)
    # A noisy scenario can stand far out by chance, so its own error has to be beaten too.
    real = abs(mean[worst] - after.estimate) > 3 * np.sqrt(contrast.moments.error[worst])
    return Check.of(
        "influential_scenario",
        "largest shift on removal, in SE",
        (after.estimate - before.estimate) / before.se,
        real and outlier_p(z[worst], len(z), len(z)) < UNUSUAL,
        overturns(rule, *procedures),
        f"Without scenario '{contrast.scenarios.labels[worst]}' the population estimate would be "
        f"{shown(scale, after.estimate)} ({shown(scale, after.lower)} to "
        f"{shown(scale, after.upper)}), not {shown(scale, before.estimate)}.",
    )
