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

refits = []
for seed in range(1, int(sys.argv[2]) + 1):
    start = time.perf_counter()
    fit = study.compare("HC2", "MR-Hydra", seed=seed)
    fit.summary()
    refits.append(time.perf_counter() - start)
if refits:
    print(json.dumps({"refits": refits, "ess": fit.convergence(effects=True)["ess"].min()}))
