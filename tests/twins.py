"""Fits of every kind, and how far ``pm.sample`` on their PyMC form is from what they report."""

from functools import partial

import numpy as np
import pandas as pd
from arviz_stats.base import array_stats

import bayesbench as bb
from bayesbench.base.quiet import ignoring
from bayesbench.models.stack import load
from tests.support import long_table, normal_differences, study_from

# In Monte Carlo errors. A fit has up to a hundred comparisons.
MOST_ERRORS = 4.5

_RNG = np.random.default_rng(0)
DIFFERENCES = normal_differences(_RNG)
SHARED = DIFFERENCES + _RNG.normal(size=12)
OUTCOMES = _RNG.random((2, 8, 30)) < _RNG.beta([[[6]], [[3]]], 2, (2, 8, 1))
WEIGHTS = dict(enumerate([1, 1, 1, 1, 2, 3, 5, 9], 1))
GENTLE = {"mean": bb.Prior("Normal", sigma=0.1), "tau": bb.Prior("HalfNormal", sigma=0.1)}
BOUNDED = {"tau": bb.Prior("Uniform", lower=0.3, upper=0.5)}


def fit(a, b=None, study=None, **options):
    table = long_table(A=a, B=np.zeros_like(a) if b is None else b)
    table["size"] = table["scenario"] % 3
    return study_from(table, **study or {}).compare(
        "A", "B", **{"draws": 5000, "seed": 1} | options
    )


def known_errors(**options):
    table = pd.DataFrame({"y": DIFFERENCES.mean(axis=1), "se": np.linspace(0.3, 0.6, 8)})
    options = {"model": bb.Model(**GENTLE), "draws": 5000, "seed": 1} | options
    return bb.compare_summaries(table, estimate="y", se="se", better="higher", **options)


CASES = {
    "default": partial(fit, DIFFERENCES),
    "everything at once": partial(
        fit,
        np.exp(SHARED / 3),
        np.ones((8, 12)),
        {"weights": WEIGHTS, "shared_seeds": True, "better": "lower"},
        scale="ratio",
        factors="size",
        model=bb.Model(**GENTLE),
    ),
    "weights and shared seeds": partial(
        fit, SHARED, study={"weights": WEIGHTS, "shared_seeds": True}
    ),
    "two scenarios, four replicates": partial(fit, DIFFERENCES[:2, :4]),
    "unpaired": partial(fit, DIFFERENCES, SHARED[::-1], {"paired": False, "weights": WEIGHTS}),
    "a bounded prior": partial(fit, DIFFERENCES, model=bb.Model(**BOUNDED)),
    "known errors": known_errors,
    "normal effects": partial(fit, DIFFERENCES, model=bb.Model("normal")),
    "normal effects with a factor": partial(
        fit, DIFFERENCES, factors="size", model=bb.Model("normal", **GENTLE)
    ),
    "0/1 scores": partial(fit, *OUTCOMES, {"weights": WEIGHTS}),
    "0/1 scores, unpaired": partial(fit, *OUTCOMES, {"paired": False}),
    "0/1 scores with priors": partial(fit, *OUTCOMES, model=bb.Model(**GENTLE)),
    "one outcome each": partial(fit, *OUTCOMES.reshape(2, -1, 1)[:, :40]),
    "one score each": partial(fit, DIFFERENCES[:, :1], model=bb.Model(**BOUNDED)),
    "one scenario": partial(fit, DIFFERENCES[:1], model=bb.Model(mean=GENTLE["mean"])),
    "Student likelihood": partial(
        fit, DIFFERENCES, model=bb.Model(likelihood="student"), draws=1000
    ),
}


def by_pm_sample(fit, chains=4):
    """With PyMC's own choice of sampler and settings."""
    with ignoring():
        options = {"chains": chains, "cores": 1, "progressbar": False, "random_seed": 1}
        return load("pymc").sample(model=fit.to_pymc(), compute_convergence_checks=False, **options)


def disagreement(first, second, names=None):
    """By variable, the most Monte Carlo errors between two posteriors' shares below a quantile."""
    errors = {}
    for name in names or first:
        a, b = (np.reshape(np.asarray(x[name]), (*x[name].shape[:2], -1)) for x in (first, second))
        for j in np.flatnonzero(np.ptp(a, axis=(0, 1))):
            for limit in np.quantile(a[..., j], [0.05, 0.5, 0.95]):
                below = [(x[..., j] < limit).astype(float) for x in (a, b)]
                share = below[0].mean()
                if 0 < share < 1:  # a bound can hold more than a twentieth of the draws
                    variance = (
                        share
                        * (1 - share)
                        * sum(1 / array_stats.ess(x, method="mean") for x in below)
                    )
                    error = abs(below[1].mean() - share) / np.sqrt(variance)
                    errors[name] = max(errors.get(name, 0), error)
    return errors
