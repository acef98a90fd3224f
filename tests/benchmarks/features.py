"""Every public feature as a job to time, on a simulated study of any size."""

import numpy as np
import pandas as pd

import bayesbench as bb
from bayesbench.output import drawing

KEYS = {"scenario": "scenario", "replicate": "replicate"}


def simulated(methods, scenarios, replicates, seed=0, extras=True):
    """Positive, skewed losses whose scale varies between scenarios."""
    rng, shape = np.random.default_rng(seed), (methods, scenarios, replicates)
    scale = np.random.default_rng(0).lognormal(0, 0.7, (1, scenarios, 1))
    scale = scale * np.random.default_rng(1).lognormal(0, 0.15, (methods, scenarios, 1))
    loss = scale * (rng.exponential(size=shape[1:]) + rng.gamma(2, 0.3, shape))
    method, scenario, replicate = np.indices(shape, dtype=np.int32).reshape(3, -1)
    names = pd.Categorical.from_codes(method, [f"m{k}" for k in range(methods)]).astype("str")
    frame = pd.DataFrame(
        {"method": names, "scenario": scenario, "replicate": replicate, "loss": loss.ravel()}
    )
    if not extras:
        return frame
    return frame.assign(
        size=scenario % 5,
        kind=np.array(["x", "y"])[scenario % 2],
        run=replicate // 2,
        fold=replicate % 2,
        hit=(frame["loss"] > 1.5).astype(int),
        seconds=rng.lognormal(method / 5, 0.5),
        estimate=rng.normal(0, 1 + method / 10),
        se=1 + method / 10,
        failing=frame["loss"].where(rng.random(len(frame)) > 0.02),
    )


def jobs(frame, folder):
    """Map each feature's name to a call. Names shared with ``with_peers.py`` are the same job."""

    def study(data=frame, **changes):
        return bb.Study(data, **({"score": "loss", "better": "lower", **KEYS} | changes))

    def refit(design=None, **options):
        built = study(**(design or {}))
        return lambda: built.compare("m0", "m1", seed=1, **options).summary()

    def ranked(question, *arguments):
        return lambda: getattr(plain.rank(cost="seconds", seed=1), question)(*arguments)

    def measured():
        return bb.performance(frame, estimate="estimate", truth=0, se="se", **KEYS)

    def unsaved(result):
        """Forget the tables that saving kept, so that jobs compute them as a first call does."""
        result._record.figures.restore(result.versions, {})
        return result

    def drawn(result, kind=None):
        return lambda: drawing.figure(result._record, kind).savefig(folder / "plot.png")

    frame.to_csv(folder / "scores.csv", index=False)
    frame.to_parquet(folder / "scores.parquet")
    plain = study()
    fit, ranking = plain.compare("m0", "m1", margin=0.05, seed=1), plain.rank(seed=1)
    fit.save(folder / "fit.nc")
    unsaved(fit)
    scores = frame["loss"].to_numpy().reshape(len(plain.methods), len(plain.scenarios), -1)
    np.save(folder / "scores.npy", scores)
    a, b = scores[:2]
    gaps, errors = (a - b).mean(axis=1), (a - b).var(axis=1, ddof=1) / a.shape[1]
    summaries = pd.DataFrame({"gap": gaps, "se": errors**0.5})
    means = study(
        frame.groupby(["method", "scenario"], as_index=False)["loss"].mean(), replicate=None
    )
    single = study(frame.query("scenario == 0")).compare("m0", "m1", seed=1)
    wide = frame.pivot(index=list(KEYS), columns="method", values="loss").reset_index()
    nulls = dict(enumerate(a))
    by_method = {f"m{k}": pd.DataFrame(x).add_prefix("r") for k, x in enumerate(scores[:2])}
    by_tuple = {(s, s % 5): 1 + s % 3 for s in range(len(a))}
    (folder / "parts").mkdir(exist_ok=True)
    for scenario, part in frame.query("method in ['m0', 'm1']").groupby("scenario"):
        part.to_csv(folder / "parts" / f"{scenario}.csv", index=False)
    anytime = plain.compare("m0", "m1", anytime=True, seed=1)
    ragged = frame.query("method != 'm1' or replicate % 3 > 0")
    margin = fit.explore().widget.children[0].children[0].children[2]

    def redraw():
        margin.index = 3 if margin.index != 3 else 5

    def perform(question, *arguments, **options):
        return lambda: getattr(measured(), question)(*arguments, **options)

    return {
        "Study, from a frame": study,
        "Study, from CSV": lambda: study(folder / "scores.csv"),
        "Study, from Parquet": lambda: study(folder / "scores.parquet"),
        "Study.from_wide": lambda: bb.Study.from_wide(wide, better="lower", **KEYS),
        "Study, from a glob of CSV files": lambda: study(folder / "parts" / "*.csv"),
        "Study.from_wide, a column per replicate": lambda: bb.Study.from_wide(
            by_method, better="lower"
        ),
        "Study, weights by tuples": lambda: study(scenario=["scenario", "size"], weights=by_tuple),
        "means": plain.means,
        "print a study": lambda: str(plain),
        "compare": refit(),
        "compare, shared seeds": refit({"shared_seeds": True}),
        "compare, within": refit({"replicate": "run", "within": "fold"}),
        "compare, test_share": refit({"test_share": 0.1}),
        "compare, unpaired": refit({"paired": False}),
        "compare, failures": refit({"score": "failing", "failures": "worst"}),
        "compare, 0/1 scores": refit({"score": "hit"}),
        "compare, cluster": refit({"cluster": "run"}),
        "compare, pass@k": refit(
            {
                "score": "hit",
                "replicate": "run",
                "within": "fold",
                "reduce": "pass@2",
                "better": "higher",
            }
        ),
        "compare, not run": refit({"data": ragged, "absent": "not_run"}),
        "compare, anytime": refit(anytime=True),
        "compare, ratio": refit(scale="ratio"),
        "compare, factors": refit(factors="size * kind"),
        "compare, priors": refit(model=bb.Model(tau=bb.Prior("HalfNormal", sigma=1))),
        "compare, normal effects": refit(model=bb.Model("normal")),
        "compare, NUTS": refit(sampler="nuts"),
        "compare, Student likelihood": refit(model=bb.Model(likelihood="student")),
        "compare, one score each": lambda: means.compare("m0", "m1", seed=1).summary(),
        "compare_summaries": lambda: bb.compare_summaries(
            summaries, estimate="gap", se="se", better="lower"
        ),
        "compare and print": lambda: str(plain.compare("m0", "m1", seed=1)),
        "scenarios": fit.scenarios,
        "heterogeneity": fit.heterogeneity,
        "bootstrap": fit.bootstrap,
        "bootstrap, one scenario": single.bootstrap,
        "sensitivity": fit.sensitivity,
        "curve over a prior": drawn(fit, "curve"),
        "map of verdicts": drawn(fit, "map"),
        "redraw the widget": redraw,
        "plan, extend": lambda: anytime.plan(budget=1000, extend=True),
        "tipping_points": fit.tipping_points,
        "power_scaling": fit.power_scaling,
        "plan": lambda: fit.plan(half_width=0.005),
        "rank, summary": ranked("summary"),
        "rank, contrasts": ranked("contrasts"),
        "rank, wins": ranked("wins", "run"),
        "rank, win_differences": ranked("win_differences"),
        "rank, rank_frequencies": ranked("rank_frequencies", "run"),
        "rank, scenarios": ranked("scenarios"),
        "rank, bootstrap": ranked("bootstrap"),
        "rank, costs": ranked("costs"),
        "rank, pareto": ranked("pareto"),
        "rank, profile": ranked("profile"),
        "rank, sensitivity": ranked("sensitivity"),
        "rank, anytime": lambda: plain.rank(anytime=True, seed=1).summary(),
        "rank, normalised ranks": lambda: study(normalize="rank").rank(seed=1).summary(),
        "rank, min-max": lambda: study(normalize="minmax").rank(seed=1).summary(),
        "rank, ragged ranks": lambda: (
            study(ragged, normalize="rank", absent="not_run").rank(seed=1).summary()
        ),
        "rank, average_ranks": ranked("average_ranks"),
        "rank, rank_tests": ranked("rank_tests"),
        "rank, improvement": ranked("improvement"),
        "rank, table": ranked("table"),
        "rank, diagnostics": ranked("diagnostics"),
        "critical-difference diagram": drawn(ranking, "critical_difference"),
        "rank, one score each": lambda: means.rank(seed=1).summary(),
        "best set": lambda: means.rank(seed=1)._record.inference.best_set("classical", 0.95),
        "interquartile means": lambda: plain.rank(plain.methods[:5], seed=1).aggregates("iqm"),
        "performance": lambda: measured().summary(),
        "performance, compare bias": lambda: measured().study("bias").compare("m0", "m1"),
        "performance, table": perform("table"),
        "performance, assess": perform("assess", "m0", "coverage"),
        "performance, plan": perform("plan", mcse={"coverage": 0.005}),
        "performance, report": perform("report", folder / "results.html"),
        "calibrate and print": lambda: str(bb.calibrate(a.ravel())),
        "calibrate and print, by scenario": lambda: str(bb.calibrate(nulls, alpha=0.2)),
        "paired_t": lambda: bb.classical.paired_t(a[0], b[0]),
        "corrected t": lambda: bb.classical.equivalence(
            bb.classical.paired_t(a[0], b[0], test_share=0.1), 0.01
        ),
        "wilson": lambda: bb.classical.wilson(54, 100),
        "random_effects": lambda: bb.classical.random_effects(
            gaps, errors, estimator="dersimonian_laird"
        ),
        "plot a comparison": drawn(fit),
        "plot a ranking": drawn(ranking),
        "to_latex": ranking.to_latex,
        "save": lambda: unsaved(fit).save(folder / "again.nc"),
        "load": lambda: bb.load(folder / "fit.nc"),
        "report": lambda: plain.report(folder / "report.html", seed=1),
    }
