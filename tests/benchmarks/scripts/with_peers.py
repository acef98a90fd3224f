"""Time other packages on single jobs. The argument is an .npy by method, scenario and run."""

import contextlib
import io
import json
import sys
import timeit

import autorank
import baycomp
import numpy as np
import pandas as pd
from arch.bootstrap import MCS
from rliable import library, metrics
from scipy import stats
from statsmodels.stats import meta_analysis, proportion

scores = np.load(sys.argv[1])
a, b = scores[0], scores[1]
means = pd.DataFrame(scores.mean(axis=2).T).rename(columns=str)
gaps, errors = (a - b).mean(axis=1), (a - b).var(axis=1, ddof=1) / a.shape[1]
by_method = {str(k): x.T for k, x in enumerate(scores[:5])}


def mean_and_wins(differences, axis):
    return np.stack([differences.mean(axis), (differences > 0).mean(axis)])


def iqm(x):
    return np.array([metrics.aggregate_iqm(x)])


JOBS = {
    "paired_t": ("SciPy", lambda: stats.ttest_rel(a[0], b[0]).confidence_interval()),
    "corrected t": ("baycomp", lambda: baycomp.two_on_single(a[0], b[0], rope=0.01)),
    "wilson": ("statsmodels", lambda: proportion.proportion_confint(54, 100, method="wilson")),
    "random_effects": (
        "statsmodels",
        lambda: meta_analysis.combine_effects(gaps, errors, "dl").conf_int(),
    ),
    "compare, one score each": (
        "baycomp",
        lambda: baycomp.two_on_multiple(a.mean(1), b.mean(1), nsamples=4000),
    ),
    "bootstrap, one scenario": (
        "SciPy",
        lambda: stats.bootstrap([a[0] - b[0]], mean_and_wins, n_resamples=2000),
    ),
    "rank, one score each": ("autorank", lambda: autorank.autorank(means)),
    "best set": ("arch", lambda: MCS(-means, 0.05, reps=10_000, block_size=1).compute()),
    "interquartile means": (
        "rliable",
        lambda: library.get_interval_estimates(by_method, iqm, reps=2000),
    ),
}

seconds = {}
with contextlib.redirect_stdout(io.StringIO()):
    for name, (package, job) in JOBS.items():
        first = timeit.timeit(job, number=1)
        seconds[name] = package, min(timeit.repeat(job, number=1, repeat=1 if first > 1 else 7))
print(json.dumps(seconds))
