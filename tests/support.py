"""Ways to build studies in tests and benchmarks, and to find the published data."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bayesbench as bb

SHARED = Path(__file__).resolve().parents[2] / "shared" / "data"
BAKEOFF = {
    "score": "accuracy",
    "better": "higher",
    "method": "classifier",
    "scenario": "dataset",
    "replicate": "resample",
}


def shared(name):
    """The path of a published data set; the test is skipped where it is absent."""
    if not (SHARED / name).exists():
        pytest.skip(f"the published data set {name} is not in ../shared/data")
    return SHARED / name


def published(name):
    """The same for a benchmark, which stops where it is absent."""
    if not (SHARED / name).exists():
        raise SystemExit(f"This benchmark needs the published data set {name} in ../shared/data.")
    return SHARED / name


def automl(**options):
    """The AutoML benchmark, in which a failed run falls back on the constant predictor."""
    keys = {"method": "framework", "scenario": "task", "replicate": "fold", "test_share": 0.1}
    keys |= {"failures": bb.Fallback("constantpredictor")}
    return study_from(shared("amlb2019_4h.csv"), **(keys | options))


def long_table(**scores):
    """Each method's scores, as one list of replicates per scenario."""
    frames = []
    for method, scenarios in scores.items():
        sizes = [len(values) for values in scenarios]
        columns = {
            "scenario": np.repeat(np.arange(1, len(sizes) + 1), sizes),
            "replicate": np.concatenate([np.arange(1, size + 1) for size in sizes]),
            "method": method,
            "score": np.concatenate(list(scenarios)).astype(float),
        }
        frames.append(pd.DataFrame(columns))
    return pd.concat(frames, ignore_index=True)


def study_from(table, **options):
    keys = {"score": "score", "better": "higher", "scenario": "scenario", "replicate": "replicate"}
    return bb.Study(table, **(keys | options))


def study_of_differences(differences, **options):
    """A study in which A - B is exactly ``differences``, one list per scenario."""
    zeros = [np.zeros(len(values)) for values in differences]
    return study_from(long_table(A=differences, B=zeros), **options)


def fit_differences(differences, *, study=None, **options):
    return study_of_differences(differences, **(study or {})).compare(
        "A", "B", **({"seed": 1} | options)
    )


def normal_differences(rng, scenarios=8, replicates=12, mean=0.3, tau=0.4):
    effects = rng.normal(mean, tau, (scenarios, 1))
    return effects + rng.lognormal(0, 0.3, (scenarios, 1)) * rng.normal(
        size=(scenarios, replicates)
    )


def row(fit, target="fixed", approach="classical", **options):
    return fit.summary(**options).loc[(target, approach)]


def draws(fit, name):
    """One quantity's draws, chain after chain."""
    return fit.posterior[name].to_numpy().ravel()


def words(result):
    """Printed output with its line breaks removed."""
    return " ".join(str(result).split())


AWKWARD = ["=1+1 é", "_a_b 5% & $x^$", "<script>alert(1)</script>", "[x] a/b|c\\d*#"]


def awkward_table():
    keys = [AWKWARD, [10, 20], AWKWARD[:2], range(6)]
    table = pd.MultiIndex.from_product(keys, names=["method", "n", "kind", "seed"]).to_frame(
        index=False
    )
    rng = np.random.default_rng(1)
    table["loss_%"], table["seconds"] = rng.normal(5, 1, len(table)), rng.uniform(1, 2, len(table))
    table["private"] = "not for sharing"
    return table.drop(index=3)


def frailty():
    """Two estimands, four methods, and some fits that did not converge."""
    return bb.performance(
        shared("rsimsum_frailty.csv.gz"),
        estimate="b",
        se="se",
        method="model",
        scenario="fv_dist",
        replicate="i",
        estimand="par",
        truth={"trt": -0.5, "fv": 0.75},
        failures="by_method",
    )
