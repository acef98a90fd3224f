import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import integrate, stats

import bayesbench as bb
from bayesbench.models.stack import load
from tests.support import draws, fit_differences, normal_differences, row, shared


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


def test_priors_on_the_adaptive_population_match_quadrature():
    effects = np.array([0.1, 0.5, 0.9, 1.4])
    model = bb.Model(
        mean=bb.Prior("Normal", mu=-0.2, sigma=0.3), tau=bb.Prior("HalfNormal", sigma=0.5)
    )
    fit = fit_differences(
        effects[:, None] + [-1e-6, 0, 1e-6],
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
