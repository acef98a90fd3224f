"""HC2 against MR-Hydra with Bambi. Arguments: the data file, and the number of refits."""

import json
import sys
import time

import arviz as az
import bambi
import pandas as pd

scores = pd.read_csv(sys.argv[1]).pivot(
    index=["dataset", "resample"], columns="classifier", values="accuracy"
)
data = (scores["HC2"] - scores["MR-Hydra"]).rename("d").reset_index()
REPORTED = ["Intercept", "1|dataset_sigma"]


def fit(seed):
    model = bambi.Model("d ~ 1 + (1 | dataset)", data)
    trace = model.fit(draws=1000, chains=4, cores=2, random_seed=seed, progressbar=False)
    return az.summary(trace, var_names=REPORTED)


summary = fit(0)
print(summary)

refits = []
for seed in range(1, int(sys.argv[2]) + 1):
    start = time.perf_counter()
    summary = fit(seed)
    refits.append(time.perf_counter() - start)
if refits:
    print(json.dumps({"refits": refits, "ess": summary["ess_bulk"].astype(float).min()}))
