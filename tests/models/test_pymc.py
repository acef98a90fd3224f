"""The PyMC form of each model against its fast sampler."""

import shutil

import numpy as np
import pytest
from pytest import approx

import bayesbench as bb
from bayesbench.models import nuts
from bayesbench.models.stack import load
from tests.support import (
    fit_differences,
    long_table,
    normal_differences,
    row,
    study_from,
    study_of_differences,
    words,
)
from tests.twins import CASES, MOST_ERRORS, by_pm_sample, disagreement


@pytest.mark.parametrize("name", ["everything at once", "0/1 scores", "one score each"])
@pytest.mark.long
def test_plain_pm_sample_gives_every_reported_row(name):
    fit = CASES[name]()
    trace = by_pm_sample(fit, chains=2)
    errors = disagreement(fit.posterior, trace.posterior)
    assert set(errors) >= set(fit.targets)
    assert max(errors.values()) < MOST_ERRORS, errors


def assert_agree(study, a, b, **options):
    fast = study.compare(a, b, draws=10_000, seed=1, **options)._record.posterior
    fit = study.compare(a, b, sampler="nuts", seed=1, **options)
    slow = fit._record.posterior
    assert (slow.engine, slow.divergences) == ("nuts", 0)
    assert slow.quantities.keys() == fast.quantities.keys()
    both = [x.quantities | x.parameters for x in (fast, slow)]
    both = [{k: v.reshape(4, len(v) // 4, -1) for k, v in x.items() if v.size} for x in both]
    errors = disagreement(both[0], both[1], both[0].keys() & both[1].keys())
    assert len(errors) >= 10
    assert max(errors.values()) < MOST_ERRORS, errors
    return fit


@pytest.mark.long
@pytest.mark.every_stack
def test_adaptive_model_on_the_example(tmp_path):
    assert_agree(bb.example_study(), "huber", "ols")
    compiled = len(nuts._compiled)
    fit = assert_agree(bb.example_study(), "lad", "theil_sen", scale="ratio")
    assert len(nuts._compiled) == compiled
    fit.save(tmp_path / "fit.nc")
    statistics = bb.load(tmp_path / "fit.nc").to_arviz()["sample_stats"]
    assert statistics["diverging"].dtype == bool
    assert statistics["energy"].shape == (4, 1000)


@pytest.mark.long
def test_normal_effects_with_priors_and_shared_seeds():
    model = bb.Model(
        "normal",
        mean=bb.Prior("Cauchy", alpha=0, beta=0.002),
        tau=bb.Prior("HalfNormal", sigma=0.01),
    )
    rng = np.random.default_rng(1)
    differences = (normal_differences(rng) + rng.normal(size=12)) / 100
    assert_agree(study_of_differences(differences, shared_seeds=True), "A", "B", model=model)


@pytest.mark.long
def test_student_likelihood_finds_the_typical_difference():
    options = {"model": bb.Model(likelihood="student"), "study": {"shared_seeds": False}}
    noisy = np.arange(10)[:, None] >= 8
    differences = np.random.default_rng(1).normal(2 * noisy, 1 + 5 * noisy, (10, 20))
    clean = fit_differences(differences, **options)
    compiled, expected = len(nuts._compiled), row(clean)
    differences[1, 3] = -1000
    spoilt = fit_differences(differences, **options)
    assert len(nuts._compiled) == compiled
    # The noisy scenarios are shrunk, but still count in full.
    for fit in (clean, spoilt):
        posterior = row(fit, approach="posterior")
        assert posterior["estimate"] == approx(expected["estimate"], abs=0.5 * expected["se"])
        assert posterior["se"] == approx(expected["se"], rel=0.2)
        assert fit._record.posterior.divergences == 0
    assert row(spoilt)["estimate"] == approx(differences.mean())
    assert "a typical difference, not the mean" in words(spoilt)
    assert np.isfinite(spoilt.to_arviz()["log_likelihood"]["observed_mean"]).all()


@pytest.mark.parametrize("name", [x for x in CASES if x != "Student likelihood"])
def test_every_model_has_the_reported_variables_and_a_graph(name):
    fit = CASES[name](draws=100)
    model = fit.to_pymc()
    assert set(fit.posterior) <= set(model.named_vars)
    assert list(model.coords["scenario"]) == list(fit.scenarios().index.unique("scenario"))
    graph = load("pymc").model_to_graphviz(model)
    assert fit.targets[0] in graph.source
    if shutil.which("dot"):
        assert b"<svg" in graph.pipe(format="svg")


def test_the_observations_are_in_the_scores_units():
    differences = 1000 * normal_differences(np.random.default_rng(1))
    model = fit_differences(differences).to_pymc()
    observed = {x.name: model.rvs_to_values[x].eval() for x in model.observed_RVs}
    assert observed["observed_mean"] == approx(differences.mean(axis=1))
    assert observed["observed_variance"] == approx(differences.var(axis=1, ddof=1))


def test_a_constant_contrast_has_no_model():
    with pytest.raises(ValueError, match="constant"):
        study_from(long_table(A=np.eye(4) + 2, B=np.eye(4))).compare("A", "B").to_pymc()


def test_the_student_likelihood_refuses_mostly_tied_scores():
    differences = 0.02 * (np.random.default_rng(0).random((12, 10)) < 0.2)
    with pytest.raises(ValueError, match="cannot describe such ties"):
        fit_differences(differences, model=bb.Model(likelihood="student"))
