"""From a results file to everything that a paper needs, with no interaction.

python examples/batch_pipeline.py OUTPUT_FOLDER
"""

import sys
from pathlib import Path

import matplotlib as mpl

import bayesbench as bb

mpl.use("agg")
out = Path(sys.argv[1])
out.mkdir(parents=True, exist_ok=True)

study = bb.Study(
    bb.example_path(),
    score="sqerr",
    better="lower",
    scenario=["n", "errors"],
    replicate="seed",
    failures=bb.Fallback("ols"),
    shared_seeds=False,
    notes="Each replicate is a fresh data set; the estimators are deterministic.",
)
fit = study.compare("huber", "ols", seed=1)

fit.to_latex(out / "comparison.tex")
fit.plot().figure.savefig(out / "forest.png", dpi=110)
(out / "methods.txt").write_text(fit.methods_paragraph(), encoding="utf-8")
bb.Table(fit.scenarios()).to_csv(out / "scenarios.csv")
fit.save(out / "comparison.nc")
study.report(out / "report.html", cost="seconds", seed=1)

# A pipeline can stop when a conclusion rests on an arbitrary choice.
flips = fit.sensitivity().flips().query("target == 'fixed' and not changes_question")
print(flips if len(flips) else "The fixed verdict survives every choice that keeps the question.")
