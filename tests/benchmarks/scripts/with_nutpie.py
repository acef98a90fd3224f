"""HC2 against MR-Hydra with a hand-tuned PyMC model. Arguments: the file, the number of refits.

Normal effects are integrated out, the scenario SDs are log-normal, the data enter as sufficient
statistics, and the compiled model is reused.
"""

import json
import sys
import time

import arviz_stats
import numpy as np
import nutpie
import pandas as pd
import pymc as pm

scores = pd.read_csv(sys.argv[1]).pivot(
    index=["dataset", "resample"], columns="classifier", values="accuracy"
)
by_scenario = (scores["HC2"] - scores["MR-Hydra"]).groupby("dataset").agg(["mean", "std", "count"])
sd = by_scenario["std"].to_numpy()
sd = np.where(sd > 1e-12, sd, np.quantile(sd[sd > 1e-12], 0.1))
unit, count = np.exp(np.log(sd).mean()), by_scenario["count"].to_numpy()
data = {"means": by_scenario["mean"].to_numpy() / unit, "squares": (count - 1) * (sd / unit) ** 2}

with pm.Model() as model:
    means, squares = pm.Data("means", data["means"]), pm.Data("squares", data["squares"])
    mu, tau = pm.Normal("mu", 0, 10), pm.HalfNormal("tau", 10)
    centre, spread = pm.Normal("centre", 0, 2), pm.HalfNormal("spread", 2)
    log_sigma = pm.Normal("log_sigma", centre, spread, shape=len(sd))
    variance = pm.math.exp(2 * log_sigma)
    pm.Potential("within", (-(count - 1) * log_sigma - squares / (2 * variance)).sum())
    pm.Normal("observed", mu, pm.math.sqrt(tau**2 + variance / count), observed=means)
compiled = nutpie.compile_pymc_model(model)


def fit(seed):
    options = {"draws": 1000, "tune": 400, "chains": 4, "cores": 2, "progress_bar": False}
    return nutpie.sample(compiled.with_data(**data), seed=seed, save_warmup=False, **options)


trace = fit(0)
print(arviz_stats.summary(trace, var_names=["mu", "tau"]))

# A refit is sampling alone, with no tables or convergence checks.
refits = []
for seed in range(1, int(sys.argv[2]) + 1):
    start = time.perf_counter()
    trace = fit(seed)
    refits.append(time.perf_counter() - start)
if refits:
    ess = arviz_stats.ess(trace, var_names=["mu", "tau"])
    print(json.dumps({"refits": refits, "ess": min(float(ess[name]) for name in ("mu", "tau"))}))
