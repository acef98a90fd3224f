import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import integrate, stats

import bayesbench as bb
from bayesbench.models.stack import load
from tests.support import (
    draws,
    fit_differences,
    long_table,
    normal_differences,
    row,
    shared,
    study_from,
)


@pytest.mark.parametrize(
    "prior",
    [
        bb.Prior("Normal", mu=1, sigma=2),
        bb.Prior("Normal", sigma=2),
        bb.Prior("StudentT", nu=3, mu=1, sigma=2),
        bb.Prior("Cauchy", alpha=1, beta=2),
        bb.Prior("HalfNormal", sigma=2),
        bb.Prior("HalfCauchy", beta=2),
        bb.Prior("Exponential", lam=2),
        bb.Prior("LogNormal", mu=0.5, sigma=2),
        bb.Prior("Uniform", lower=0.1, upper=4),
    ],
    ids=str,
)
def test_tables_are_pymcs_densities(prior):
    x = np.array([0.2, 1.3, 3.9])
    expected = load("pymc").logp(prior.to_pymc(), x).eval(mode="FAST_COMPILE")
    assert prior.log_density().at(x) == approx(expected, abs=1e-3)


def test_any_pymc_family_can_be_tabulated():
    x = np.array([0.2, 1.3, 3.9])
    assert bb.Prior("Gamma", alpha=2, beta=3).log_density().at(x) == approx(
        stats.gamma.logpdf(x, 2, scale=1 / 3), abs=1e-3
    )


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: bb.Prior("HalfCauchi", beta=1), "HalfCauchy"),
        (lambda: bb.Prior("HalfCauchy", scale=1), "valid parameters"),
        (lambda: bb.Prior("Normal", mu=0, sigma=-1), "scale is above 0"),
        (lambda: bb.Model(tau=bb.Prior("Uniform", lower=-2, upper=-1)), "no positive values"),
        (lambda: bb.Model("robust"), "'adaptive', 'normal'"),
    ],
)
def test_bad_priors_are_named(make, message):
    with pytest.raises(ValueError, match=message):
        make()


def test_eight_schools_match_bayesmeta():
    model = bb.Model(
        "normal", mean=bb.Prior("Normal", mu=0, sigma=50), tau=bb.Prior("HalfCauchy", beta=25)
    )
    schools = pd.read_csv(shared("meta_eight_schools.csv"))
    options = {"estimate": "effect", "se": "stderr", "scenario": "school", "better": "higher"}
    drawn = bb.compare_summaries(schools, **options, model=model, draws=100_000, seed=1).posterior
    published = {
        "tau": (drawn["tau"], 5.8845, 4.8699, 4.7585),
        "population": (drawn["population"], 7.9857, 4.9958, 7.9630),
        "new": (drawn["new_scenario"], 7.9857, 9.1268, 7.9268),
        "A": (drawn["effect"].sel(scenario="A"), 11.0953, 7.9011, 10.0936),
    }
    for values, *expected in published.values():
        assert [float(values.mean()), float(values.std()), float(values.median())] == approx(
            expected, abs=0.06
        )
    assert float((drawn["population"] > 0).mean()) == approx(0.9488, abs=0.002)


def test_priors_on_known_normal_effects_match_quadrature():
    effects = np.array([0.1, 0.5, 0.9, 1.4])
    model = bb.Model(
        "normal", mean=bb.Prior("Normal", mu=-0.2, sigma=0.3), tau=bb.Prior("HalfNormal", sigma=0.5)
    )
    fit = fit_differences(
        effects[:, None] + [0, 0, 0],
        model=model,
        draws=10_000,
        study={"shared_seeds": False},
    )
    mean, tau = np.meshgrid(np.linspace(-2, 2, 401), np.linspace(0.01, 3, 300))
    density = stats.norm.pdf(mean, -0.2, 0.3) * stats.norm.pdf(tau, 0, 0.5)
    density *= stats.norm.pdf(effects, mean[..., None], tau[..., None]).prod(axis=-1)
    assert draws(fit, "population").mean() == approx(np.average(mean, weights=density), abs=0.01)
    assert draws(fit, "tau").mean() == approx(np.average(tau, weights=density), abs=0.01)


def test_a_prior_acts_on_a_single_scenario():
    fit = fit_differences(
        [[0.01, 0.03, 0.02, 0.04]], model=bb.Model(mean=bb.Prior("Normal", mu=0, sigma=0.01))
    )

    def density(x):
        return stats.t.pdf(x, 3, 0.025, 0.006455) * stats.norm.pdf(x, 0, 0.01)

    below = integrate.quad(density, -0.1, row(fit, approach="posterior")["estimate"])[0]
    assert below / integrate.quad(density, -0.1, 0.1)[0] == approx(0.5, abs=0.002)


@pytest.mark.parametrize("effects", ["adaptive", "normal"])
def test_tight_and_bounded_priors_are_obeyed(effects):
    model = bb.Model(
        effects,
        mean=bb.Prior("Normal", mu=5, sigma=1e-4),
        tau=bb.Prior("Uniform", lower=2, upper=3),
    )
    fit = fit_differences(normal_differences(np.random.default_rng(1)), model=model)
    assert row(fit, "population", "posterior")[["estimate", "se"]].tolist() == approx(
        [5, 1e-4], abs=1e-5
    )
    assert 2 <= draws(fit, "tau").min() < draws(fit, "tau").max() <= 3
    assert not fit.diagnostics().loc["convergence", "flagged"]


def assert_quantiles(values, distribution, tolerance):
    levels = [0.05, 0.5, 0.95]
    assert distribution.cdf(np.quantile(values, levels)) == approx(levels, abs=tolerance)


@pytest.mark.parametrize("effects", ["adaptive", "normal"])
def test_with_no_information_the_posterior_is_the_prior(effects):
    priors = {"mean": bb.Prior("Normal", mu=1, sigma=2), "tau": bb.Prior("HalfNormal", sigma=1)}
    zeros = pd.DataFrame({"y": np.zeros(8), "se": 100.0})
    options = {"model": bb.Model(effects, **priors), "draws": 5000, "seed": 1}
    fit = bb.compare_summaries(zeros, estimate="y", se="se", better="higher", **options)
    assert_quantiles(draws(fit, "tau"), stats.halfnorm(), 0.02)
    assert_quantiles(draws(fit, "population"), stats.norm(1, 2), 0.02)


def test_a_tight_prior_pools_the_eight_schools_as_the_textbook_model_does():
    priors = {"mean": bb.Prior("Normal", mu=0, sigma=5), "tau": bb.Prior("HalfNormal", sigma=1)}
    schools = pd.read_csv(shared("meta_eight_schools.csv"))
    options = {"estimate": "effect", "se": "stderr", "better": "higher", "draws": 5000, "seed": 1}
    medians = bb.compare_summaries(schools, model=bb.Model(**priors), **options).posterior.median(
        ["chain", "draw"]
    )
    assert float(medians["population"]) == approx(4.6, abs=0.2)
    assert float(medians["tau"]) == approx(0.67, abs=0.04)
    assert medians["effect"].to_numpy() == approx(4.7, abs=0.3)


@pytest.mark.parametrize("shared_seeds", [False, True])
def test_a_prior_on_the_mean_reweights_every_quantity_by_bayes_rule(shared_seeds):
    differences = normal_differences(np.random.default_rng(1), replicates=4, tau=0.2)
    study = {"shared_seeds": shared_seeds, "weights": dict(enumerate([1, 1, 1, 1, 2, 3, 5, 9], 1))}
    flat = fit_differences(differences, study=study, draws=40_000).posterior
    model = bb.Model(mean=bb.Prior("Normal", mu=-0.2, sigma=0.2))
    informed = fit_differences(differences, study=study, model=model, draws=10_000).posterior
    weights = stats.norm.pdf(flat["population"].to_numpy().ravel(), -0.2, 0.2)
    for name in ("population", "tau", "fixed", "new_scenario", "mc_error", "effect"):
        before, after = (x[name].isel(scenario=0, missing_dims="ignore") for x in (flat, informed))
        limits = np.quantile(after, [0.1, 0.5, 0.9])
        shares = np.average(before.to_numpy().ravel() < limits[:, None], axis=1, weights=weights)
        assert shares == approx([0.1, 0.5, 0.9], abs=0.02), name
    assert float(informed["fixed"].median()) < float(flat["fixed"].median()) - 0.05


@pytest.mark.parametrize("replicates", [1, 20])
def test_priors_act_on_0_1_scores(replicates):
    scores = np.random.default_rng(1).random((2, 30, replicates)) < [[[0.8]], [[0.4]]]
    study = study_from(long_table(A=scores[0], B=scores[1]))
    fit = study.compare("A", "B", model=bb.Model(mean=bb.Prior("Normal", mu=0.1, sigma=0.001)))
    assert row(fit, "population", "posterior")["estimate"] == approx(0.1, abs=0.001)


def test_a_wide_prior_leaves_one_outcome_per_scenario_nearly_as_it_was():
    scores = np.random.default_rng(0).random((2, 50, 1)) < [[[0.8]], [[0.4]]]
    study = study_from(long_table(A=scores[0], B=scores[1]))
    fit = study.compare("A", "B", model=bb.Model(mean=bb.Prior("Normal", sigma=10)), seed=1)
    tango, posterior = (row(fit, "population", x) for x in ("classical", "posterior"))
    assert [posterior["lower"], posterior["upper"]] == approx(
        [tango["lower"], tango["upper"]], abs=0.06
    )


def test_a_wide_prior_leaves_the_average_of_rare_outcomes_nearly_as_it_was():
    scores = np.random.default_rng(0).random((2, 50, 5)) < [[[0.99]], [[0.95]]]
    study, model = (
        study_from(long_table(A=scores[0], B=scores[1])),
        bb.Model(mean=bb.Prior("Normal", sigma=10)),
    )
    flat, wide = (
        row(study.compare("A", "B", model=x, seed=1), approach="posterior") for x in (None, model)
    )
    assert wide["se"] == approx(flat["se"], rel=0.15)


def test_predictions_follow_a_prior_on_the_mean():
    table = long_table(A=normal_differences(np.random.default_rng(0), 12, 10), B=np.zeros((12, 10)))
    table["half"] = np.where(table["scenario"] > 6, "b", "a")
    model = bb.Model(mean=bb.Prior("Normal", sigma=0.001))
    fit = study_from(table).compare("A", "B", factors="half", model=model, seed=1)
    levels = fit.predict({"half": ["a", "b"]}).xs(("population", "posterior"), level=[1, 2])
    assert abs(levels["estimate"].mean()) < 0.15 * row(fit)["estimate"]


def test_under_a_tight_tau_fixed_lies_within_tau_of_the_population():
    rng = np.random.default_rng(1)
    differences = 0.3 + rng.lognormal(0, 0.7, (12, 1)) * rng.normal(size=(12, 10))
    fit = fit_differences(differences, model=bb.Model(tau=bb.Prior("HalfNormal", sigma=0.01)))
    gaps = np.abs(draws(fit, "fixed") - draws(fit, "population")) / draws(fit, "tau")
    assert np.median(gaps) < 1
