import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import optimize

import bayesbench as bb
from tests.support import fit_differences, long_table, normal_differences, row, study_from, words

DIFFERENCES = normal_differences(np.random.default_rng(3))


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
        "scale",
        "margin",
    ]
    assert list(sweep.summary().index.unique("axis")) == ["baseline", *axes]
    assert sweep.to_xarray()["estimate"].sel(
        variant="scale: ratio", target="fixed", approach="classical"
    ) == approx(row(bb.example_study().compare("huber", "ols", scale="ratio"))["estimate"])
    questions = sweep.summary()["changes_question"].groupby("axis").all()
    assert set(questions.index[~questions]) == {"baseline", "priors", "effects", "replicates"}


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
        ({"margin": 0.05}, bb.example_study(), {"margin": 0.05}),
    ]
    for axes, study, options in variants:
        table = fit.sensitivity(**axes).summary().drop(index="baseline").droplevel([0, 1])
        expected = study.compare(
            "huber", "ols", **({"margin": 0.005, "seed": 1} | options)
        ).summary()
        assert table["upper"].tolist() == approx(expected["upper"].tolist())
        assert table["verdict"].tolist() == expected["verdict"].tolist()


def test_axes_can_be_crossed(fit):
    data = fit.sensitivity(margin=[0.01, 0.1], failures=["drop", "worst"], cross=True).to_xarray()
    assert dict(data.sizes) == {
        "margin_choice": 2,
        "failures_choice": 2,
        "target": 4,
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
        "weights",
        "leave_out",
        "failures",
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
        sweep = fit_differences(DIFFERENCES - lower, seed=seed).sensitivity(priors=harmless)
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
