"""The PyMC form of each model against its fast sampler."""

import numpy as np
import pytest
from pytest import approx
from scipy import stats

import bayesbench as bb
from bayesbench.models import nuts
from bayesbench.models.convergence import Convergence, by_arviz
from bayesbench.models.pymc_forms import student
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


def assert_agree(study, a, b, fast_draws=1000, **options):
    """At each of three quantiles of one, the other's distribution is within four MC errors."""
    fits = [
        study.compare(a, b, draws=fast_draws, seed=1, **options),
        study.compare(a, b, sampler="nuts", seed=1, **options),
    ]
    assert fits[1]._record.posterior.engine == "nuts"
    assert fits[1]._record.posterior.divergences == 0
    both = []
    for fit in fits:
        draws = fit._record.posterior.quantities | fit._record.posterior.parameters
        draws["effect"] = draws["effect"][:, 0]
        both.append({name: x for name, x in draws.items() if x.ndim == 1 and np.ptp(x)})
    sizes = [Convergence.by(by_arviz, draws, 4).ess for draws in both]
    names = both[0].keys() & both[1].keys()
    assert len(names) >= 8
    for name in names:
        for p in (0.1, 0.5, 0.9):
            error = np.sqrt(p * (1 - p) * (1 / sizes[0][name] + 1 / sizes[1][name]))
            assert (both[1][name] < np.quantile(both[0][name], p)).mean() == approx(
                p, abs=4 * error
            ), name


def test_adaptive_model_on_the_example():
    assert_agree(bb.example_study(), "huber", "ols")
    compiled = len(nuts._compiled)
    assert_agree(bb.example_study(), "lad", "theil_sen", scale="ratio")
    assert len(nuts._compiled) == compiled


def test_adaptive_model_on_the_bakeoff():
    assert_agree(bb.Study(shared("tsc_bakeoff_112.csv.gz"), **BAKEOFF), "HC2", "MR-Hydra")


def test_two_scenarios_with_few_replicates():
    for seed in range(3):
        study = study_of_differences(normal_differences(np.random.default_rng(seed), 2, 4))
        # The variance layer mixes slowly here, and a short run's MC error cannot be trusted.
        assert_agree(study, "A", "B", fast_draws=20_000)


def test_normal_effects_with_priors_and_a_factor():
    model = bb.Model(
        "normal",
        mean=bb.Prior("Cauchy", alpha=0, beta=0.002),
        tau=bb.Prior("HalfNormal", sigma=0.01),
    )
    assert_agree(bb.example_study(), "lad", "ols", model=model, factors="n")


def test_count_model():
    assert_agree(bb.example_study(score="covered", better="higher"), "lad", "ols")


def test_student_likelihood_finds_the_typical_difference():
    model, rng = bb.Model(likelihood="student"), np.random.default_rng(1)
    differences = rng.normal(0.3, 0.05, (4, 25))
    clean = fit_differences(differences, model=model)
    compiled = len(nuts._compiled)
    differences[1, 3] = -1000
    spoilt = fit_differences(differences, model=model)
    assert len(nuts._compiled) == compiled
    for fit in (clean, spoilt):
        assert row(fit, approach="posterior")["estimate"] == approx(0.3, abs=0.02)
        assert fit._record.posterior.divergences == 0
    assert row(clean, approach="posterior")["se"] == approx(row(clean)["se"], rel=0.15)
    assert row(spoilt)["estimate"] == approx(differences.mean())
    assert "a typical difference, not the mean" in words(spoilt)


def test_the_blocked_student_density_is_scipys_on_ragged_scenarios():
    rng, model = np.random.default_rng(1), bb.Model(likelihood="student")
    differences = [rng.normal(size=size) for size in (2, 8, 19)]
    reduced = fit_differences(differences)._record.contrast.model_data(replicates=True)
    data = student.inputs(reduced, model)
    centre, scale = np.array([0.1, -0.4, 0.0]), np.array([0.7, 1.0, 1.5])
    density = student.student_density(data, centre, scale, np.float64(3.5)).eval()
    expected = sum(
        stats.t.logpdf(x / data["unit"], 3.5, *given).sum()
        for x, *given in zip(differences, centre, scale, strict=True)
    )
    assert density - 29 * np.log(np.pi) / 2 == approx(expected)


@pytest.mark.parametrize("score", ["sqerr", "covered"])
def test_to_pymc_and_to_arviz(score):
    fit = bb.example_study(score=score).compare("huber", "ols", seed=1)
    model = fit.to_pymc()
    assert isinstance(model, load("pymc").Model)
    assert list(model.coords["scenario"]) == fit.posterior["scenario"].to_numpy().tolist()
    summary = load("arviz").summary(fit.to_arviz(), var_names=["fixed", "tau"])
    assert list(summary.index) == ["fixed", "tau"]
