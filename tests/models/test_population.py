import numpy as np
from pytest import approx

from bayesbench.models.population import stretched, unstretched
from tests.support import draws, fit_differences, normal_differences, row


def test_the_stretch_keeps_the_sign_and_can_be_undone():
    rng = np.random.default_rng(1)
    mean, factor = rng.standard_cauchy(1000), rng.lognormal(0, 1, 1000)
    population = stretched(mean, 0.7, factor)
    back, slope = unstretched(population, 0.7, factor)
    assert (np.sign(population) == np.sign(mean)).all()
    assert back == approx(mean)
    assert slope == approx(1e-7 / (stretched(mean + 1e-7, 0.7, factor) - population), rel=1e-3)


def test_the_population_reaches_further_where_the_noise_differs_between_scenarios():
    rng = np.random.default_rng(1)
    effects, noise = rng.normal(0.7, 1, (10, 1)), np.linspace(-0.01, 0.01, 21)
    ratios = []
    for scales in (np.ones(10), np.geomspace(0.1, 3, 10)):
        fit = fit_differences(effects + np.outer(scales, noise), study={"shared_seeds": False})
        t, posterior = (row(fit, "population", x) for x in ("classical", "posterior"))
        ratios.append((posterior["upper"] - posterior["lower"]) / (t["upper"] - t["lower"]))
    assert 1 < ratios[0] < 1.25 < ratios[1]


def test_fixed_is_the_weighted_average_of_the_effects_in_every_draw():
    weights = np.array([1, 1, 1, 1, 2, 3, 5, 9])
    study = {"weights": dict(enumerate(weights, 1))}
    fit = fit_differences(normal_differences(np.random.default_rng(1)), study=study)
    effect = fit.posterior["effect"].to_numpy().reshape(-1, 8)
    assert effect @ weights / weights.sum() == approx(draws(fit, "fixed"))
    assert np.median(draws(fit, "fixed")) == approx(row(fit)["estimate"], abs=1e-4)


def test_an_outlier_with_few_replicates_keeps_its_size():
    differences = np.random.default_rng(1).normal(size=(40, 3))
    differences[0] = [22, 30, 38]
    effect = fit_differences(differences, study={"shared_seeds": False}).scenarios()["estimate"]
    assert effect.iloc[1] == approx(30, rel=0.2)
