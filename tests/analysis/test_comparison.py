import dataclasses

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats

import bayesbench as bb
from bayesbench.models import stopping
from bayesbench.models.stack import load
from tests.support import (
    BAKEOFF,
    fit_differences,
    normal_differences,
    row,
    shared,
    study_of_differences,
    words,
)

DIFFERENCES = normal_differences(np.random.default_rng(3))


def test_bakeoff():
    fit = bb.Study(shared("tsc_bakeoff_112.csv.gz"), **BAKEOFF).compare("HC2", "MR-Hydra", seed=1)
    assert row(fit)[["estimate", "se"]].tolist() == approx([0.007422, 0.000374], abs=5e-7)
    assert row(fit, "population")[["lower", "upper"]].tolist() == approx(
        [0.001227, 0.013617], abs=5e-7
    )
    posterior = row(fit, "population", "posterior")
    assert posterior["lower"] == approx(0.001227, abs=3e-4)
    assert 0.013617 < posterior["upper"] < 0.016
    assert "to allow for a rare dataset" in words(fit)
    assert fit.convergence(effects=True)["ess"].min() > 1000
    lines = str(fit).splitlines()
    assert len(lines) <= 30
    assert max(map(len, lines)) <= 100


def test_rows_are_the_classical_functions():
    weights = np.arange(1.0, 9)
    fit = fit_differences(
        DIFFERENCES, study={"weights": dict(enumerate(weights, 1)), "shared_seeds": False}
    )
    means, sds = DIFFERENCES.mean(axis=1), DIFFERENCES.std(axis=1, ddof=1)
    trials = 1 / ((weights / weights.sum()) ** 2 / 12).sum()
    wins = np.average((DIFFERENCES > 0).mean(axis=1), weights=weights)
    expected = {
        "fixed": bb.classical.weighted_t(means, sds, [12] * 8, weights, 0.8),
        "population": bb.classical.scenario_t(means, 0.8),
        "new_scenario": bb.classical.new_scenario(means, 0.8),
        "win_rate": bb.classical.wilson(wins * trials, trials, 0.8),
    }
    for target, x in expected.items():
        assert row(fit, target, level=0.8).iloc[:4].tolist() == approx(
            [x.estimate, x.se, x.lower, x.upper]
        )


def test_weights_move_fixed_but_not_the_population():
    equal = fit_differences(DIFFERENCES)
    weighted = fit_differences(DIFFERENCES, study={"weights": {s: s == 2 for s in range(1, 9)}})
    assert weighted.summary().loc["fixed", "estimate"].tolist() == approx(
        [DIFFERENCES[1].mean()] * 2, abs=2e-3
    )
    for name in ("population", "new_scenario", "tau"):
        assert weighted.posterior[name].equals(equal.posterior[name])
    assert weighted.posterior["effect"].sel(scenario=2).to_numpy() == approx(
        weighted.posterior["fixed"].to_numpy()
    )


def test_normal_effects_tend_to_the_scenario_t_without_monte_carlo_error():
    means = np.array([-0.02, 0.0, 0.01, 0.02, 0.03, 0.05])
    differences = means[:, None] + np.random.default_rng(1).normal(0, 1e-4, (6, 5))
    fit = fit_differences(means[:, None].repeat(5, axis=1), model=bb.Model("normal"), draws=20_000)
    adaptive = fit_differences(differences, draws=20_000)
    # The adaptive population is stretched away from zero, and keeps the t's chance of each sign.
    chance = stats.t.cdf(means.mean() / stats.sem(means), 5)
    assert row(adaptive, "population", "posterior")["p_better"] == approx(chance, abs=0.004)
    assert row(fit, "population", "posterior")[["lower", "upper"]].tolist() == approx(
        [-0.0105, 0.0405], abs=4e-4
    )
    tau = fit.heterogeneity().loc["tau", ["lower", "upper"]].to_numpy()
    exact = means.std(ddof=1) * np.sqrt(5 / stats.chi2.ppf([0.975, 0.025], 5))
    assert tau == approx(np.array([exact, exact]), rel=0.02)


def test_scenarios_are_shrunk_beside_their_own_t():
    table = fit_differences(DIFFERENCES).scenarios()
    first = bb.classical.paired_t(DIFFERENCES[0])
    assert table.loc[(1, "classical")].iloc[:4].tolist() == approx(
        [first.estimate, first.se, first.lower, first.upper]
    )
    spread = table["estimate"].groupby("approach").std()
    assert spread["posterior"] < spread["classical"]


def test_heterogeneity_follows_its_definitions():
    table = (
        fit_differences(DIFFERENCES).heterogeneity().xs("classical", level="approach")["estimate"]
    )
    errors = DIFFERENCES.var(axis=1, ddof=1) / 12
    meta = bb.classical.random_effects(DIFFERENCES.mean(axis=1), errors, estimator="paule_mandel")
    assert table.tolist() == approx(
        [meta.tau, errors.mean() ** 0.5, meta.tau2 / (meta.tau2 + errors.mean()), meta.i2]
    )


def test_equivalence_uses_the_narrower_interval():
    differences = [[0.01, 0.03, 0.02, 0.04]]
    assert row(fit_differences(differences, margin=0.041))["verdict"] == "equivalent"
    assert row(fit_differences(differences, margin=0.040))["verdict"] == "better"


def test_the_textbook_model_says_when_it_departs():
    table = pd.read_csv(shared("rsimsum_nlp.csv.gz")).eval("loss = b ** 2")
    study = bb.Study(
        table, score="loss", better="lower", method="model", scenario="dgm", replicate="i"
    )
    assert "departs from the unbiased" in words(
        study.compare(1, 2, model=bb.Model("normal"), seed=1)
    )
    adaptive = study.compare("1", "2", seed=1)
    assert "fixed rows disagree" not in words(adaptive)
    assert row(adaptive, approach="posterior")["estimate"] == approx(
        row(adaptive)["estimate"], rel=0.01
    )


def test_summaries_give_what_the_replicates_give():
    table = pd.DataFrame(
        {
            "s": range(1, 9),
            "d": DIFFERENCES.mean(axis=1),
            "sd": DIFFERENCES.std(axis=1, ddof=1),
            "n": 12,
        }
    )
    fit = bb.compare_summaries(
        table[::-1], estimate="d", sd="sd", count="n", scenario="s", better="higher", seed=1
    )
    expected = (
        fit_differences(DIFFERENCES, study={"shared_seeds": False}).summary().drop(index="win_rate")
    )
    pd.testing.assert_frame_equal(fit.summary(), expected)
    with pytest.raises(ValueError, match="either se="):
        bb.compare_summaries(table, estimate="d", sd="sd", better="higher")


def test_summaries_with_zero_standard_errors():
    table = pd.read_csv(shared("simhelpers_Tipton_Pusto.csv.gz")).query("test == 'AHA'").head(300)
    assert (table["mcse"] == 0).any()
    fit = bb.compare_summaries(
        table, estimate="rej_rate", se="mcse", better="lower", draws=200, seed=1
    )
    assert fit.summary().loc["fixed", "estimate"].tolist() == approx(
        [table["rej_rate"].mean()] * 2, rel=1e-3
    )


def test_a_drawn_seed_is_recorded_and_results_are_immutable():
    study = study_of_differences(DIFFERENCES)
    fit = study.compare("A", "B")
    assert study.compare("A", "B", seed=fit.seed).posterior.equals(fit.posterior)
    assert dict(fit.posterior.sizes) == {"chain": 4, "draw": 1000, "scenario": 8}
    for name in ("_record", "summary", "anything"):
        with pytest.raises(dataclasses.FrozenInstanceError):
            setattr(fit, name, None)
    with pytest.raises(dataclasses.FrozenInstanceError):
        del fit._record
    with pytest.raises(ValueError, match="read-only"):
        fit.posterior["fixed"].to_numpy()[:] = 0


def test_convergence_figures_are_arvizs_defaults():
    fit, arviz = fit_differences(DIFFERENCES), load("arviz")
    table = fit.convergence()
    for column, measure in (("r_hat", arviz.rhat), ("ess", arviz.ess)):
        expected = measure(fit.posterior[["fixed", "population", "new_scenario", "tau"]])
        assert table[column].iloc[:4].tolist() == approx([float(x) for x in expected.values()])


def test_the_sampler_runs_longer_when_it_must(monkeypatch):
    differences = normal_differences(np.random.default_rng(1), 300, 2, tau=0.5)
    assert fit_differences(differences).convergence()["ess"].min() >= 1000
    monkeypatch.setitem(stopping.MOST_EFFORT, "gibbs", 1)
    assert "The posterior rows are unreliable" in words(fit_differences(differences))


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"margin": -1}, ValueError, "margin must be above 0"),
        ({"scale": "log"}, ValueError, "'difference', 'ratio'"),
        ({"draws": 10.5}, TypeError, "whole number"),
        ({"model": "normal"}, TypeError, "must be a Model"),
        ({"seed": -1}, ValueError, "seed must be at least 0"),
        ({"model": bb.Model(likelihood="binary")}, ValueError, "take two values"),
    ],
)
def test_bad_options_are_named(options, error, message):
    with pytest.raises(error, match=message):
        fit_differences(DIFFERENCES, **options)


def test_classical_heterogeneity_lies_inside_its_own_limits():
    table = pd.read_csv(shared("rsimsum_nlp.csv.gz")).eval("loss = b ** 2")
    design = {"method": "model", "scenario": "dgm", "replicate": "i"}
    fit = bb.Study(table, score="loss", better="lower", **design).compare(1, 2, seed=1)
    rows = fit.heterogeneity()
    assert rows["estimate"].between(rows["lower"], rows["upper"]).all()


def test_scenario_intervals_can_hold_together():
    fit, count = fit_differences(DIFFERENCES), len(DIFFERENCES)
    alone, together = fit.scenarios(), fit.scenarios(adjust="bonferroni")
    classical = (slice(None), "classical"), ["lower", "upper"]
    for adjust, level in (("bonferroni", 1 - 0.05 / count), ("max_t", 0.95 ** (1 / count))):
        assert (
            fit.scenarios(adjust=adjust).loc[classical].equals(fit.scenarios(level).loc[classical])
        )
    many = fit_differences(DIFFERENCES, draws=50_000).scenarios(1 - 0.05 / count)
    assert together["upper"].tolist() == approx(many["upper"].tolist(), abs=alone["se"].max() / 2)
    assert (together["lower"] < alone["lower"]).all()
    assert fit.scenarios(adjust="none").equals(alone)
    with pytest.raises(ValueError, match="'bonferroni'"):
        fit.scenarios(adjust="holm")
