"""Write the fixtures of a file format, with whichever release is installed.

    python -m tests.output.saved FOLDER [NAME ...]

Each file gets the answers that it gave, in ``answers.json``. Released fixtures are never rewritten:
add files under new names.
"""

import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd

import bayesbench as bb
from tests.support import AWKWARD, awkward_table

TABLES = ["summary", "scenarios", "heterogeneity", "coefficients", "contrasts", "allocation"]


def examples():
    """For each name, a function that makes one result."""
    table, rng = awkward_table(), np.random.default_rng(1)
    table = table.assign(hit=(table["loss_%"] > 5).astype(float), fold=table["seed"] % 2)
    keys = {"scenario": ["n", "kind"], "replicate": "seed", "failures": "drop"}
    nulls = {x: rng.normal(size=100) for x in AWKWARD[:2]}
    given = pd.DataFrame({"s": AWKWARD, "d": [0.1, 0.3, 0.2, 0.6], "sd": 0.3, "r": [9, 4, 1, 7]})

    def study(data=table, **changes):
        return bb.Study(data, **({"score": "loss_%", "better": "lower"} | keys | changes))

    def fit(source, **options):
        return source.compare(*AWKWARD[:2], draws=50, chains=2, seed=1, **options)

    def measured():
        return bb.performance(table, estimate="loss_%", truth=5, se="seconds", **keys)

    prior = bb.Model(tau=bb.Prior("HalfNormal", sigma=1))
    one = table.query("n == 10 and kind == kind.min()")
    folds = table.assign(seed=table["seed"] // 2)
    return {
        "comparison": lambda: fit(study(weights="n"), margin=0.1, factors="n", model=prior),
        "ratio_with_levels": lambda: fit(study(failures=7), scale="ratio", factors="kind + log(n)"),
        "outcomes": lambda: fit(study(score="hit", failures="worst", shared_seeds=True)),
        "outcomes_with_factors": lambda: fit(study(score="hit"), factors="n"),
        "one_scenario": lambda: fit(study(one, score="hit", paired=False)),
        "one_score_each": lambda: fit(study(table.query("seed == 0"), replicate=None)),
        "folds": lambda: fit(study(folds, within="fold", failures=bb.Fallback(AWKWARD[3]))),
        "coverage": lambda: fit(measured().study("coverage")),
        "summaries": lambda: bb.compare_summaries(
            given, estimate="d", sd="sd", count="r", scenario="s", better="higher", draws=50, seed=1
        ),
        "ranking": lambda: study().rank(cost="seconds", draws=100, seed=1),
        "population_ranking": lambda: study(test_share=0.2).rank(
            AWKWARD[1:], target="population", scale="ratio", ties="separate", draws=100, seed=1
        ),
        "performance": measured,
        "sensitivity": lambda: fit(study(), margin=0.1).sensitivity(leave_out=True, margin=True),
        "plan": lambda: fit(study()).plan(half_width=0.1),
        "calibration": lambda: bb.calibrate(nulls, alternative=rng.normal(2, 1, 50), seed=1),
        "counts": lambda: bb.calibrate(
            counts=[71, 44, 30], runs=1000, candidates=[1, 2, 3], seed=1
        ),
        "table": lambda: bb.Table(fit(study()).scenarios()),
    }


def answers(result):
    """What a result shows: its text, and those of its main tables that it has, as CSV."""
    found = {"text": str(result)}
    for name in TABLES:
        slow = isinstance(result, bb.Ranking) and name == "scenarios"
        if (
            hasattr(result, name)
            and not slow
            and (name != "coefficients" or "Intercept" in str(result))
        ):
            found[name] = getattr(result, name)().to_csv(lineterminator="\n")
    return found


if __name__ == "__main__":
    folder, makers = Path(sys.argv[1]), examples()
    index = folder / "answers.json"
    known = json.loads(index.read_text("utf-8")) if index.exists() else {}
    for name in sys.argv[2:] or makers:
        path = folder / f"{name}_py3{sys.version_info.minor}.nc"
        if path.exists():
            sys.exit(f"{path} exists, and must stay as it is.")
        result = makers[name]()
        result.save(path)
        known[path.stem] = answers(result)
    index.write_text(json.dumps(known, indent=1) + "\n", "utf-8")
