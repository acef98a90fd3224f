"""HC2 against MR-Hydra with bayesbench. Arguments: the data file, and the number of refits."""

import json
import sys
import time

import bayesbench as bb

study = bb.Study(
    sys.argv[1],
    score="accuracy",
    better="higher",
    method="classifier",
    scenario="dataset",
    replicate="resample",
)
fit = study.compare("HC2", "MR-Hydra", seed=0)
print(fit.summary())


def refit(model):
    refits = []
    for seed in range(1, int(sys.argv[2]) + 1):
        start = time.perf_counter()
        fit = study.compare("HC2", "MR-Hydra", model=model, seed=seed)
        fit.summary()
        refits.append(time.perf_counter() - start)
    return {"refits": refits, "ess": fit.convergence(effects=True)["ess"].min()}


if int(sys.argv[2]):
    priors = {"mean": bb.Prior("Normal", sigma=0.05), "tau": bb.Prior("HalfNormal", sigma=0.05)}
    print(json.dumps(refit(bb.Model()) | {"with priors": refit(bb.Model(**priors))}))
