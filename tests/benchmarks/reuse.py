"""Hold a sweep's reused draws against refits, on studies cut from published benchmarks.

    python -m tests.benchmarks.reuse

It needs ../shared/data. A gap is the larger of the two limits' gaps, as a share of the interval's
width. Beside it stands the gap between two refits with different seeds: the sampler's own noise.
"""

import numpy as np
import pandas as pd

import bayesbench as bb
from tests.benchmarks.timing import table
from tests.support import BAKEOFF, published


def studies(rng):
    bakeoff = pd.read_csv(published("tsc_bakeoff_112.csv.gz"))
    regression = pd.read_csv(published("tsml_regression.csv.gz"))
    rmse = {"score": "rmse", "better": "lower", "scenario": "dataset", "replicate": "resample"}
    complete = regression.groupby("method")["dataset"].transform("nunique") == 63
    for frame, design, options in (
        (bakeoff, BAKEOFF, {}),
        (bakeoff.assign(accuracy=1 * (bakeoff["accuracy"] > 0.85)), BAKEOFF, {}),
        (regression[complete], rmse | {"failures": "drop"}, {"scale": "ratio"}),
    ):
        for scenarios, replicates in ((11, 5), (11, 30), (20, 3), (20, 10), (50, 5), (50, 30)):
            chosen = rng.choice(frame["dataset"].unique(), scenarios, replace=False)
            part = frame[frame["dataset"].isin(chosen) & (frame["resample"] < replicates)]
            study = bb.Study(part, **design)
            yield study, rng.choice(study.methods, 2, replace=False), options


def gaps(study, pair, options):
    axes = {"priors": True, "mean_scale": True, "tau_scale": True, "weights": True}
    axes["leave_out"] = list(study.scenarios.index[:12])
    reused, first, second = (
        study.compare(*pair, seed=seed, **options)
        .sensitivity(refit=refit, **axes)
        .summary()
        .xs("posterior", level="approach")
        .drop(index="baseline")
        for seed, refit in ((1, False), (2, True), (3, True))
    )
    limits = ["lower", "upper"]
    width = first["upper"] - first["lower"]
    return pd.DataFrame(
        {
            "reused": reused["draws"] == "reused",
            "gap": (reused[limits] - first[limits]).abs().max(axis=1) / width,
            "noise": (second[limits] - first[limits]).abs().max(axis=1) / width,
        }
    )


def main():
    found = pd.concat(gaps(*case) for case in studies(np.random.default_rng(0)))
    rows = []
    for axis, part in found.groupby(level="axis", sort=False):
        reused = part[part["reused"]]
        figures = (f"{reused[x].quantile(q):.3f}" for q in (0.5, 0.99) for x in ("gap", "noise"))
        rows.append([axis, f"{part['reused'].mean():.0%}", *figures])
    table(["Axis", "Reused", "Median gap", "Noise", "99th percentile", "Noise"], rows)


if __name__ == "__main__":
    main()
