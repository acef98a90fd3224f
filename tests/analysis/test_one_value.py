"""One quantity has one value, whichever call returns it, over random designs."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import bayesbench as bb
from tests.benchmarks.dependence import seed_noise
from tests.support import long_table, row, study_from

FIGURES = ["estimate", "se", "lower", "upper"]


def random_study(seed):
    rng = np.random.default_rng(seed)

    def pick(*options):
        return options[rng.integers(len(options))]

    shape, correlation = (pick(4, 7), pick(4, 12, 24)), pick(0, 0.05, 0.5)
    written = pick(
        *[np.exp] * 3,
        lambda x: 1.0 * (x > -0.5),
        lambda x: 50 + 50 * (x > 0),
        lambda x: np.round(x) + 9,
    )
    base = rng.normal(size=shape)
    scores = {
        x: written(
            (base + seed_noise(rng, shape, correlation) + rng.normal(0, 0.5, (shape[0], 1))) / 2
        )
        for x in "ABC"
    }
    table = long_table(**scores).assign(seconds=lambda x: rng.uniform(1, 2, len(x)))
    table.loc[(rng.random(len(table)) < pick(0, 0.05)) & (table["method"] == "A"), "score"] = np.nan
    table = table.assign(unit=(table["replicate"] - 1) // 2, part=table["replicate"] % 2)
    design = {
        "better": pick("higher", "lower"),
        "failures": pick("drop", "worst", 1, np.int64(2)),
        "paired": pick(True, True, False),
        "shared_seeds": pick(None, None, True, False),
        "weights": pick(None, dict(enumerate(rng.uniform(1, 5, shape[0]), 1))),
    }
    design |= pick(
        {},
        {},
        {"test_share": 0.2},
        {"replicate": ["unit", "part"]},
        {"replicate": "unit", "within": "part"},
    )
    return table, design, pick("fixed", "population")


def same(found, expected, **tolerance):
    assert list(found[FIGURES]) == approx(list(expected[FIGURES]), **tolerance)


@pytest.mark.parametrize("seed", range(24))
def test_every_call_gives_the_same_figures(seed, tmp_path):
    table, design, target = random_study(seed)
    study = study_from(table, **design)
    fit = study.compare("A", "B", target=target, seed=1)
    ranking = study.rank(["A", "B"], target=target, cost="seconds", seed=1)

    pair = ranking.contrasts("none", against="B").droplevel(["a", "b"])
    same(pair.loc["classical"], row(fit, target))
    posterior = row(fit, target, "posterior")
    for limit in ("lower", "upper"):
        width = posterior["upper"] - posterior["lower"]
        assert pair.loc["posterior", limit] == approx(posterior[limit], abs=0.15 * width)
    if "win_rate" in fit.targets and not fit._record.contrast.design.paired:
        if target == "fixed":
            same(ranking.improvement(against="B").loc["A", "B"], row(fit, "win_rate"))
    elif "win_rate" in fit.targets:
        wins = ranking.wins("run").loc["A"]
        same(wins.loc["classical"], row(fit, "win_rate"))
        same(wins.loc["posterior"], row(fit, "win_rate", "posterior"), abs=0.25 * wins["se"].max())

    sweep = fit.sensitivity(leave_out=True, margin=[1.0]).summary()
    for key, expected in fit.summary().iterrows():
        same(sweep.loc[("baseline", "as reported", *key)], expected)
        same(sweep.loc[("margin", "1.0", *key)], expected)
    checks = fit.diagnostics()["finding"]
    if finding := checks.get("influential_scenario"):
        without = sweep.loc[("leave_out", finding.split("'")[1], "population", "classical")]
        assert f"({without['lower']:.4g} to {without['upper']:.4g})" in finding

    summary = ranking.summary()
    means = summary.xs("classical", level="approach")["mean"]
    assert means["A"] - means["B"] == approx(row(fit, target)["estimate"])
    assert ranking.tipping_points()["before"].iloc[0] in (ranking.methods[0], "neither")
    front = ranking.pareto(resamples=100)
    assert front["score"].tolist() == approx(means.tolist())
    costs = ranking.costs().xs("mean", level="measure")["estimate"]
    assert front["seconds"].tolist() == approx(costs.tolist())
    free = ranking.trade_off(0).summary()
    pd.testing.assert_frame_equal(free[["mean", *FIGURES[1:]]], summary[["mean", *FIGURES[1:]]])

    for result in (fit, ranking):
        result.save(tmp_path / "result.nc")
        loaded = bb.load(tmp_path / "result.nc")
        assert loaded.summary().equals(result.summary())
        assert loaded.summary(0.7).equals(result.summary(0.7))
        assert loaded.diagnostics().equals(result.diagnostics())


def test_dropped_runs_take_their_costs_with_them():
    table = long_table(A=[[1, 2, np.nan]], B=[[2, 4, 3]])
    table["seconds"] = np.where(table["score"].isna(), 1000, 1)
    ranking = study_from(table, failures="drop").rank(cost="seconds")
    assert ranking.costs().loc[("A", "mean"), "estimate"] == 1
    assert ranking.pareto().loc["A", "seconds"] == 1


def test_a_populations_tipping_points_ignore_the_weights():
    a = np.array([[5.0], [-3], [-4]]) + np.random.default_rng(1).normal(0, 0.1, (3, 5))
    ranking = study_from(long_table(A=a, B=0 * a), weights={1: 9, 2: 1, 3: 1}).rank(
        target="population"
    )
    assert ranking.tipping_points()["before"].iloc[0] == ranking.methods[0] == "B"
    assert "equal weights (the study's own apply only" in " ".join(str(ranking).split())


def test_a_classical_prediction_includes_monte_carlo_error_with_factors_too():
    noise = np.random.default_rng(1).normal(size=(60, 20))
    table = long_table(A=noise, B=0 * noise).eval("x = scenario % 3 - 1")
    fit = study_from(table, shared_seeds=False).compare("A", "B", factors="x", seed=1)
    predicted = fit.predict({"x": 0}).loc[("x=0", "new_scenario", "classical"), "se"]
    assert predicted == approx(row(fit, "new_scenario")["se"], rel=0.15)
