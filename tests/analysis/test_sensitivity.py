import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from pytest import approx
from scipy import optimize

import bayesbench as bb
from tests.support import (
    fit_differences,
    long_table,
    normal_differences,
    row,
    shared,
    study_from,
    words,
)

DIFFERENCES = normal_differences(np.random.default_rng(3))


@pytest.fixture(autouse=True)
def _closed_figures():
    yield
    pyplot.close("all")


@pytest.fixture(scope="module")
def fit():
    return bb.example_study().compare("huber", "ols", margin=0.005, seed=1)


def test_the_default_sweep_covers_every_axis(fit):
    sweep = fit.sensitivity()
    axes = [
        "priors",
        "effects",
        "weights",
        "leave_out",
        "replicates",
        "failures",
        "shared_seeds",
        "scale",
        "margin",
    ]
    assert list(sweep.summary().index.unique("axis")) == ["baseline", *axes]
    assert sweep.to_xarray()["estimate"].sel(
        variant="scale: ratio", target="fixed", approach="classical"
    ) == approx(row(bb.example_study().compare("huber", "ols", scale="ratio"))["estimate"])
    questions = sweep.summary()["changes_question"].groupby("axis").all()
    assert set(questions.index[~questions]) == {
        "baseline",
        "priors",
        "effects",
        "replicates",
        "shared_seeds",
    }


def test_each_variant_is_the_fit_that_a_user_would_run(fit):
    frame, prior = pd.read_csv(bb.example_path()), bb.Prior("HalfNormal", sigma=0.01)
    fewer = frame.query("not (n == 20 and errors == 'heavy')")
    design = {
        "score": "sqerr",
        "better": "lower",
        "scenario": ["n", "errors"],
        "replicate": "seed",
        "failures": bb.Fallback("ols"),
        "shared_seeds": False,
    }
    variants = [
        ({"failures": "drop"}, bb.example_study(failures="drop"), {}),
        ({"weights": "n"}, bb.example_study(weights="n"), {}),
        ({"leave_out": (20, "heavy")}, bb.Study(fewer, **design), {}),
        ({"priors": {"tau": prior}}, bb.example_study(), {"model": bb.Model(tau=prior)}),
        ({"shared_seeds": [True]}, bb.example_study(shared_seeds=True), {}),
        ({"test_share": 0.1}, bb.example_study(test_share=0.1), {}),
        ({"tau_scale": 0.01}, bb.example_study(), {"model": bb.Model(tau=prior)}),
        ({"margin": 0.05}, bb.example_study(), {"margin": 0.05}),
    ]
    for axes, study, options in variants:
        table = fit.sensitivity(refit=True, **axes).summary().drop(index="baseline")
        table = table.droplevel([0, 1]).drop(index="tau")
        expected = study.compare(
            "huber", "ols", **({"margin": 0.005, "seed": 1} | options)
        ).summary()
        assert table["upper"].tolist() == approx(expected["upper"].tolist())
        assert table["verdict"].tolist() == expected["verdict"].tolist()
        one = {name: x[0] if isinstance(x, list) else x for name, x in axes.items()}
        assert fit.refit(**one).summary()["upper"].tolist() == approx(expected["upper"].tolist())


def test_axes_can_be_crossed(fit):
    data = fit.sensitivity(margin=[0.01, 0.1], failures=["drop", "worst"], cross=True).to_xarray()
    assert dict(data.sizes) == {
        "margin_choice": 2,
        "failures_choice": 2,
        "target": 5,
        "approach": 2,
    }
    assert (
        data["verdict"]
        .sel(margin_choice="0.1", failures_choice="drop", target="fixed")
        .to_numpy()
        .tolist()
        == ["equivalent"] * 2
    )


def test_axes_that_do_not_apply_are_named():
    sweep = fit_differences([[0.01, 0.03, 0.02, 0.04]]).sensitivity()
    assert set(sweep.skipped) == {
        "effects",
        "likelihood",
        "weights",
        "leave_out",
        "failures",
        "shared_seeds",
        "test_share",
        "scale",
        "normalize",
        "margin",
    }
    assert "failures (no run failed)" in words(sweep)


def test_a_users_own_bad_value_is_an_error(fit):
    with pytest.raises(ValueError, match="no scenario 'x'"):
        fit.sensitivity(leave_out=["x"])
    with pytest.raises(ValueError, match="Did you mean 'weights'"):
        fit.sensitivity(weight=True)


def test_one_outlier_is_found_as_a_flip():
    differences = np.random.default_rng(1).normal(0.3, 0.1, (3, 10))
    differences[0, 0] = -20
    flips = fit_differences(differences).sensitivity(replicates=1).flips().droplevel([0, 1])
    assert flips.loc[("fixed", "classical"), ["reported_verdict", "verdict"]].tolist() == [
        "inconclusive",
        "better",
    ]


def test_sampler_noise_is_not_a_flip():
    # The population has the sign of this mean, which moves with the data.
    parameters = fit_differences(DIFFERENCES, draws=20_000)._record.posterior.parameters
    lower = np.quantile(parameters["seen_mean"], 0.025)
    harmless = [{"mean": bb.Prior("Normal", mu=0, sigma=sigma)} for sigma in range(100, 112)]
    verdicts = []
    for seed in range(5):
        sweep = fit_differences(DIFFERENCES - lower, seed=seed).sensitivity(
            priors=harmless, refit=True
        )
        rows = sweep.summary().xs(("population", "posterior"), level=[2, 3])
        verdicts.append(rows["verdict"].nunique())
        assert sweep.flips().empty
    assert max(verdicts) == 2  # the noise did change a verdict


def test_the_winners_tipping_point_solves_the_linear_programme():
    means, ones = DIFFERENCES.mean(axis=1), np.ones(8)
    best = optimize.linprog(
        [*ones, *0 * ones],
        [[*means, *-means]],
        [-means.mean()],
        [[*ones, *-ones]],
        [0],
        [(0, 1)] * 8 + [(0, 1 / 8)] * 8,
    )
    tips = fit_differences(DIFFERENCES).tipping_points({"low": [means.argmin() + 1]})
    assert tips.loc[("winner", "weight, any shift"), "amount"] == approx(best.fun, abs=1e-5)
    assert tips.loc[("winner", "weight, toward low"), "amount"] == approx(
        7 / 8 * means.mean() / (means.mean() - means.min()), abs=1e-5
    )


@pytest.mark.parametrize("shift", [0.0, 0.9])
def test_no_smaller_shift_of_weight_changes_the_verdict(shift):
    differences = DIFFERENCES[:4] - DIFFERENCES[:4].mean() + 1 - shift
    tip = (
        fit_differences(differences, study={"shared_seeds": False})
        .tipping_points()
        .loc[("verdict", "weight, any shift")]
    )
    changed = []
    for weights in np.random.default_rng(1).dirichlet(np.ones(4), 5000):
        t = bb.classical.weighted_t(
            differences.mean(axis=1), differences.std(axis=1, ddof=1), [12] * 4, weights
        )
        if (t.lower > 0 or t.upper < 0) != (tip["before"] == "better"):
            changed.append(np.abs(weights - 0.25).sum() / 2)
    assert min(changed) - 0.08 < tip["amount"] <= min(changed) + 0.002


@pytest.mark.parametrize("policy", ["drop", 0.0])
def test_how_bad_failed_runs_would_have_to_be(policy):
    table = long_table(A=[[0.8, 0.9, np.nan, np.nan]], B=[[0.7, 0.8, 0.2, 0.1]])
    tips = study_from(table, failures=policy).compare("A", "B").tipping_points()
    assert tips.loc[("winner", "failed runs of A"), "amount"] == approx(0.85 - 0.05, abs=1e-5)


def test_power_scaling_finds_a_conflicting_prior():
    assert set(
        fit_differences(DIFFERENCES).power_scaling().loc[["fixed", "population"], "diagnosis"]
    ) == {"none"}
    model = bb.Model("normal", mean=bb.Prior("Normal", mu=-0.5, sigma=0.15))
    assert (
        fit_differences(DIFFERENCES, model=model).power_scaling().loc["population", "prior"] > 0.1
    )


def test_a_rankings_winner_is_followed():
    ranking = bb.example_study().rank(seed=1)
    assert list(ranking.sensitivity().summary().index.unique("axis")) == [
        "baseline",
        "normalize",
        "weights",
        "leave_out",
        "ties",
        "tolerance",
        "candidates",
        "failures",
        "shared_seeds",
    ]
    flips = ranking.sensitivity(score=("seconds", "lower"), candidates=["huber", "lad"]).flips()
    assert flips.xs(("mean", "classical"), level=[2, 3])["winner"].tolist() == ["ols", "huber"]
    tip = ranking.tipping_points().loc[("winner", "weight, toward errors=normal")]
    normal = (bb.example_study().scenarios["errors"] == "normal").astype(float)
    share = 0.25 + tip["amount"] + 0.01
    assert (
        bb.example_study(weights=normal * share / 3 + (1 - normal) * (1 - share) / 9)
        .rank()
        .methods[0]
        == tip["after"]
    )


def test_a_prior_sweep_shows_what_a_prior_can_move(fit):
    sweep = fit.sensitivity(priors=True)
    lines = [line.split()[0] for line in str(sweep).splitlines() if "as reported" in line]
    assert lines == ["population", "new_scenario", "tau"]
    assert [x.get_xlabel() for x in sweep.plot().child_axes] == lines
    tau = sweep.summary().loc[("baseline", "as reported", "tau"), ["lower", "upper"]]
    assert tau.to_numpy() == approx(fit.heterogeneity().loc["tau", ["lower", "upper"]].to_numpy())


def test_a_large_move_is_reported_though_no_verdict_flips():
    columns = {"method": "model", "scenario": ["baseline", "ss", "esigma"], "replicate": "i"}
    runs = bb.performance(shared("rsimsum_nlp.csv.gz"), estimate="b", truth=0, **columns)
    sweep = runs.compare(1, 2, "mse", seed=1).sensitivity(effects=True, replicates=True)
    move = sweep.moves().loc[("effects", "normal", "fixed", "posterior")]
    assert move["reported_estimate"] / move["estimate"] == approx(17, abs=1.5)
    assert list(sweep.moves().index.unique("axis")) == ["effects"]
    assert "changed a conclusion. 1 moved an estimate" in words(sweep)


def test_the_likelihood_is_an_axis():
    study = bb.example_study(score="covered", better="higher")
    sweep = study.compare("lad", "ols", seed=1).sensitivity(likelihood=True).summary()
    normal = study.compare("lad", "ols", model=bb.Model(likelihood="normal"), seed=1)
    assert (
        sweep.loc[("likelihood", "normal", "fixed", "classical"), "upper"] == row(normal)["upper"]
    )


def test_a_ranking_follows_its_declarations():
    sweep = bb.example_study().rank(["huber", "ols"], seed=1).sensitivity(test_share=0.1)
    declared = bb.example_study(test_share=0.1).rank(["huber", "ols"], seed=1).summary()
    assert (
        sweep.summary().loc[("test_share", "0.1", "mean", "classical"), "se"]
        == declared["se"].iloc[0]
    )


def heterogeneous(kind):
    rng = np.random.default_rng(2)
    differences = normal_differences(rng, scenarios=30, replicates=1 if kind == "one each" else 20)
    if kind == "0/1":
        return study_from(long_table(A=differences > 0, B=rng.random(differences.shape) > 0.5))
    return study_from(long_table(A=differences, B=0 * differences))


@pytest.mark.parametrize("kind", ["continuous", "0/1", "one each"])
def test_reused_draws_agree_with_refits(kind):
    fit = heterogeneous(kind).compare("A", "B", draws=2500, seed=1)
    axes = {"leave_out": [1, 2, 3], "mean_scale": [1.0], "tau_scale": [0.6], "weights": True}
    reused, refitted = (
        fit.sensitivity(refit=x, **axes)
        .summary()
        .xs("posterior", level="approach")
        .drop("baseline")
        for x in (False, True)
    )
    assert set(refitted["draws"]) == {"refitted"}
    assert set(reused.loc["leave_out", "draws"]) == {"reused"}
    assert kind == "0/1" or set(reused.loc["mean_scale", "draws"]) == {"reused"}
    gaps = (reused.select_dtypes(float) - refitted.select_dtypes(float))[
        ["estimate", "lower", "upper"]
    ]
    assert gaps.abs().div(refitted["upper"] - refitted["lower"], axis=0).max(axis=None) < 0.07


def test_a_prior_in_conflict_and_a_far_outlier_get_a_new_chain():
    differences = normal_differences(
        np.random.default_rng(2), scenarios=12, replicates=20, tau=0.05
    )
    differences[0] += 30
    sweep = fit_differences(differences).sensitivity(leave_out=[1], mean_scale=[0.001, 1000])
    draws = sweep.summary().xs(("tau", "posterior"), level=[2, 3])["draws"]
    assert draws.tolist() == ["reported", "refitted", "refitted", "reused"]


def test_the_sceptical_prior_is_that_of_the_analysis_of_credibility():
    # Matthews (2018): for a normal likelihood, the prior's 95% limit is (U - L)^2 / 4 sqrt(UL).
    fit = fit_differences(np.random.default_rng(1).normal(0.06, 1, (1, 5000)))
    lower, upper = row(fit)[["lower", "upper"]]
    tip = fit.tipping_points().loc[("posterior verdict", "sceptical prior")]
    assert tip["amount"] == approx(
        (upper - lower) ** 2 / (4 * np.sqrt(upper * lower)) / 1.96, rel=0.02
    )
    assert tip[["before", "after"]].tolist() == ["better", "inconclusive"]


def test_the_verdict_tips_at_the_sceptical_prior(fit):
    sd = fit.tipping_points().loc[("posterior verdict", "sceptical prior"), "amount"]
    verdicts = [row(fit.refit(mean_scale=sd * x), "population", "posterior") for x in (0.6, 1.6)]
    assert [x["verdict"] for x in verdicts] == ["inconclusive", "better"]


def test_a_curve_and_a_map_show_the_sweeps_own_figures(fit):
    margins = [0.03, 0.001, 0.02]
    curve = fit.sensitivity(margin=margins).plot("curve")
    (within,) = (line for line in curve.lines if line.get_label() == "within the margin")
    expected = [row(fit.refit(margin=x), approach="posterior") for x in sorted(margins)]
    assert list(within.get_ydata()) == [x["p_equivalent"] for x in expected]
    crossed = fit.sensitivity(mean_scale=[0.005, 1], margin=[0.001, 1], cross=True)
    cells = crossed.plot("map", target="population").images[0].get_array()
    assert cells.tolist() == [[0, 1], [3, 3]]  # inconclusive, better; equivalent twice
    with pytest.raises(ValueError, match="one axis of numbers"):
        fit.sensitivity(failures=True).plot("curve")


def test_a_refit_holds_its_changes_when_saved_and_varied(fit, tmp_path):
    study = bb.example_study()
    weights = study.weights * np.where(study.scenarios["n"] == 20, 3, 1)
    changed = fit.refit(level_weights={"n=20": 3}, leave_out=[(50, "heavy")], failures="drop")
    weights["n=50, errors=heavy"] = 0
    same = bb.example_study(weights=weights, failures="drop").compare("huber", "ols")
    assert row(changed)["upper"] == approx(row(same)["upper"])
    assert "Left out by choice: 'n=50, errors=heavy'" in words(changed)
    changed.save(tmp_path / "fit.nc")
    again = bb.load(tmp_path / "fit.nc").refit(failures="worst").refit(failures="drop")
    assert again.summary().equals(changed.summary())
    with pytest.raises(ValueError, match="Did you mean 'margin'"):
        fit.refit(margins=1)


def test_summaries_and_anchors_can_lose_a_scenario():
    frame = pd.DataFrame({"s": list("dcba"), "d": [0.1, 0.3, 0.2, 0.9], "se": 0.1})
    whole, part = (
        bb.compare_summaries(x, estimate="d", se="se", scenario="s", better="higher", seed=1)
        for x in (frame, frame.iloc[1:])
    )
    assert whole.refit(leave_out="d").summary().equals(part.summary())
    table = long_table(A=DIFFERENCES, B=0 * DIFFERENCES)
    between = bb.Between(-5, {s: s for s in range(1, 9)})
    whole, part = (
        study_from(x, normalize=between, shared_seeds=False).compare("A", "B", seed=1)
        for x in (table, table.query("scenario != 2"))
    )
    assert row(whole.refit(leave_out=2))["upper"] == approx(row(part)["upper"])


def test_a_prior_that_another_scale_loses_is_not_blamed_on_the_scale():
    model = bb.Model(mean=bb.Prior("Normal", mu=0.3, sigma=0.05))
    table = long_table(A=20 + DIFFERENCES - DIFFERENCES.mean(), B=20 + 0 * DIFFERENCES)
    fit = study_from(table).compare("A", "B", model=model, seed=1)
    assert row(fit, "population", "posterior")["verdict"] == "better"
    assert fit.sensitivity(scale=True).flips().empty
    assert "priors, in other units, do not apply" in words(fit.refit(scale="ratio"))
    assert "without your prior" in fit.tipping_points()["detail"].iloc[-1]


def test_a_comparisons_curve_and_map_run_over_what_is_named(fit):
    assert "half-normal prior" in fit.plot("curve", over="tau_scale", target="tau").get_xlabel()
    assert fit.plot("curve", over="margin").get_ylabel() == "posterior probability"
    assert fit.plot("map", over=("margin", "tau_scale")).images[0].get_array().shape == (13, 13)
    with pytest.raises(ValueError, match="must name two"):
        fit.plot("map", over="margin")
    with pytest.raises(ValueError, match="win_rate has no p_equivalent"):
        fit.plot("map", target="win_rate")
