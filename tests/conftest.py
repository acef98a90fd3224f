import gc

import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest

import bayesbench as bb
from tests.support import AWKWARD, awkward_table

mpl.use("agg")


def pytest_collection_finish():
    """Full collections would otherwise walk every imported module, again and again."""
    gc.freeze()
    gc.set_threshold(20_000)


@pytest.fixture(scope="session")
def results():
    """One result of every kind, all with labels that markup could mistake for its own."""
    table, rng = awkward_table(), np.random.default_rng(1)
    keys = {"scenario": ["n", "kind"], "replicate": "seed", "failures": "drop"}
    study = bb.Study(
        table, score="loss_%", better="lower", weights="n", notes="On <one> core", **keys
    )
    model = bb.Model(tau=bb.Prior("HalfNormal", sigma=1))
    fit = study.compare(*AWKWARD[:2], margin=0.1, factors="n", model=model, draws=50, seed=1)
    summaries = pd.DataFrame({"s": AWKWARD[:3], "d": [0.1, 0.3, 0.2], "se": 0.1})
    return {
        "comparison": fit,
        "ratio": study.compare(*AWKWARD[2:4], scale="ratio", draws=50, seed=1),
        "summaries": bb.compare_summaries(
            summaries, estimate="d", se="se", scenario="s", better="higher", draws=50, seed=1
        ),
        "ranking": study.rank(cost="seconds", draws=100, seed=1),
        "performance": bb.performance(table, estimate="loss_%", truth=5, se="seconds", **keys),
        "sensitivity": fit.sensitivity(leave_out=True, margin=True),
        "plan": fit.plan(half_width=0.1),
        "calibration": bb.calibrate(
            {x: rng.normal(size=100) for x in AWKWARD[:2]}, alternative=rng.normal(2, 1, 50), seed=1
        ),
        "table": bb.Table(fit.scenarios()),
    }
