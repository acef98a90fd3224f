"""What `to_arviz` gives, through the installed ArviZ."""

import warnings

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import integrate, stats

import bayesbench as bb
from bayesbench.models.predictive import StudentSum
from bayesbench.models.stack import load
from tests.support import fit_differences, long_table, normal_differences, study_from

az = load("arviz")
GROUPS = ["observed_data", "log_likelihood", "posterior_predictive", "prior", "prior_predictive"]
PARTS = ("prior", "likelihood")
DIFFERENCES = normal_differences(np.random.default_rng(1), scenarios=20, mean=-0.3)


@pytest.fixture(autouse=True)
def _arviz_may_remark():
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="arviz")
        yield
    plt.close("all")


def values(data, group, name="observed_mean"):
    return data[group][name].to_numpy()


@pytest.mark.parametrize("dfs", [(4, 30), (2, 2.5), (np.inf, 4), (4, np.inf)], ids=str)
def test_the_log_likelihood_is_the_convolution_of_two_students(dfs):
    observed, scales = np.array([0.3, 2.5, 40]), (1.0, 0.5)
    effect, error = (stats.t(df, scale=scale) for df, scale in zip(dfs, scales, strict=True))
    exact = [
        integrate.quad(lambda x, y=y: effect.pdf(x) * error.pdf(y - x), -200, 200, points=[0, y])[0]
        for y in observed
    ]
    given = np.zeros((1, 3)), *map(np.array, (1.0, dfs[0], 0.25, dfs[1]))
    assert StudentSum(observed, *given).log_likelihood()[0] == approx(np.log(exact), abs=0.02)


def test_loo_of_the_textbook_model_is_that_of_leaving_each_scenario_out():
    table = pd.DataFrame({"y": DIFFERENCES.mean(axis=1), "se": np.linspace(0.1, 0.4, 20)})
    model = bb.Model("normal", tau=bb.Prior("HalfNormal", sigma=1))
    options = {"estimate": "y", "se": "se", "better": "higher", "model": model, "seed": 1}
    exact = 0.0
    for s, (y, se) in table.iterrows():
        rest = bb.compare_summaries(table.drop(index=s), **options).posterior
        exact += np.log(stats.norm.pdf(y, rest["population"], np.hypot(rest["tau"], se)).mean())
    loo = az.loo(bb.compare_summaries(table, **options).to_arviz())
    assert (loo.elpd if hasattr(loo, "elpd") else loo.elpd_loo) == approx(exact, abs=0.25)


def test_compare_prefers_adaptive_effects_where_contrasts_grow_with_the_noise():
    rng = np.random.default_rng(1)
    sd = rng.lognormal(0, 1.5, (40, 1))
    differences = sd * (rng.normal(0.5, 0.3, (40, 1)) + rng.normal(size=(40, 30)))
    fits = {x: fit_differences(differences, model=bb.Model(x)) for x in ("normal", "adaptive")}
    table = az.compare({name: fit.to_arviz() for name, fit in fits.items()})
    assert table.index[0] == "adaptive"
    assert abs(table.loc["normal", "elpd_diff"]) > 2 * table.loc["normal", "dse"]


def outcomes(paired):
    rng = np.random.default_rng(1)
    a, b = rng.random((2, 20, 30)) < rng.beta([[[4]], [[8]]], 4, (2, 20, 1))
    return study_from(long_table(A=a, B=b), paired=paired).compare("A", "B", seed=1)


FITS = {
    "adaptive": lambda: fit_differences(DIFFERENCES),
    "normal": lambda: fit_differences(DIFFERENCES, model=bb.Model("normal")),
    "one score each": lambda: fit_differences(DIFFERENCES[:, :1] - 1),
    "ratio with factors": lambda: bb.example_study().compare(
        "huber", "ols", scale="ratio", factors="errors", seed=1
    ),
    "paired outcomes": lambda: outcomes(True),
    "unpaired outcomes": lambda: outcomes(False),
}


@pytest.mark.parametrize("kind", FITS)
def test_predictions_are_centred_on_the_observed_means(kind):
    fit = FITS[kind]()
    data = fit.to_arviz()
    assert all(data[group] is not None for group in GROUPS)
    observed, replicated = values(data, "observed_data"), values(data, "posterior_predictive")
    own = fit.scenarios().xs("classical", level="approach")["estimate"]
    assert observed == approx(np.log(own) if "ratio" in kind else own, abs=0.02)
    assert 0.3 < (replicated < observed).mean() < 0.7
    assert replicated.shape == values(data, "prior_predictive").shape
    assert np.isfinite(values(data, "log_likelihood")).all()
    assert az.loo(data) is not None


def test_the_prior_group_is_the_users_prior_and_names_any_stand_in():
    data = fit_differences(DIFFERENCES, model=bb.Model(tau=bb.Prior("HalfNormal", sigma=2)))
    data = data.to_arviz()
    assert stats.kstest(values(data, "prior", "tau").ravel(), stats.halfnorm(0, 2).cdf)[1] > 0.001
    assert data["prior"].attrs["stand_ins"].startswith("population ~ Normal(0, ")
    plot = az.plot_ppc_dist if hasattr(az, "plot_ppc_dist") else az.plot_ppc
    assert plot(data) is not None


def test_power_scaling_tells_a_conflicting_prior_from_a_harmless_one():
    def sensitivities(sigma):
        model = bb.Model(mean=bb.Prior("Normal", mu=0.1, sigma=sigma))
        data = fit_differences(DIFFERENCES, model=model).to_arviz()
        if hasattr(az, "psense"):
            found = [az.psense(data, var_names=["population"], group=x) for x in PARTS]
        else:
            found = [az.psens(data, component=x) for x in PARTS]
        return [float(x["population"]) for x in found]

    assert min(sensitivities(0.1)) > 0.05
    assert sensitivities(10)[0] < 0.05
