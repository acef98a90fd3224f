"""The bootstrap and the diagnostics."""

import numpy as np
import pytest
from pytest import approx

import bayesbench as bb
from bayesbench.analysis.comparison.model_checks import normality_p
from tests.support import fit_differences, long_table, normal_differences, row, study_from, words

LIMITS = ["lower", "upper"]


def test_bootstrap_matches_a_plain_loop():
    rng = np.random.default_rng(1)
    differences = [rng.exponential(size=n) for n in (15, 25)]

    def estimate(samples):
        return np.mean([x.mean(axis=-1) for x in samples], axis=0), np.sqrt(
            sum(x.var(axis=-1, ddof=1) / x.shape[-1] for x in samples)
        ) / 2

    (mean, se) = estimate(differences)
    (means, ses) = estimate([rng.choice(x, (40_000, len(x))) for x in differences])
    expected = mean - se * np.quantile((means - mean) / ses, [0.975, 0.025])
    fit = fit_differences(differences, study={"shared_seeds": False})
    table, t_lower = fit.bootstrap(40_000), row(fit)["lower"]
    assert expected[0] > t_lower  # right skew moves both limits up, and the t's lower one is kept
    expected[0] = t_lower
    assert table.loc[("fixed", "bootstrap"), LIMITS].tolist() == approx(expected, abs=0.08 * se)


@pytest.mark.parametrize("scale", ["difference", "ratio"])
@pytest.mark.parametrize(
    "design", [{}, {"paired": False}, {"shared_seeds": True}, {"test_share": 0.2}], ids=str
)
def test_on_normal_data_the_bootstrap_agrees_with_the_t_in_every_design(design, scale):
    rng = np.random.default_rng(2)
    common = rng.normal(size=80) * bool(design.get("shared_seeds"))
    a, b = (20 + rng.normal(size=(40, 1)) + rng.normal(size=(40, 80)) for _ in "ab")
    fit = study_from(long_table(A=a + common, B=b), **design).compare("A", "B", scale=scale, seed=1)
    table = fit.bootstrap(4000).droplevel("approach")
    summary = fit.summary().xs("classical", level="approach")
    assert set(table["interval"]) == {"bootstrap t"}
    gaps = (table[LIMITS] - summary[LIMITS]).dropna().abs().div(table["se"], axis=0)
    assert gaps.max(axis=None) < 0.35


def test_the_bootstrap_does_not_claim_precision_from_unanimous_outcomes():
    table = study_from(long_table(A=[[1] * 20], B=[[1] * 20])).compare("A", "B").bootstrap()
    assert table["upper"].iloc[0] == approx(0.161, abs=1e-3)
    assert "too few distinct values" in table["interval"].iloc[0]


def flagged(fit):
    table = fit.diagnostics()
    return set(table.index[table["flagged"]])


def test_each_fault_is_found():
    rng = np.random.default_rng(1)
    base, noise = rng.normal(size=(2, 6, 60))

    def fit(a, b=base):
        return study_from(long_table(A=a, B=b)).compare("A", "B", seed=1)

    assert flagged(fit(base + noise)) == set()
    assert "skew" in flagged(fit(base + np.exp(noise)))
    assert "heavy_tails" in flagged(fit(base + noise**3))
    assert "drift" in flagged(fit(base + noise + np.linspace(-1, 1, 60)))
    assert "pairing" in flagged(fit(noise))
    assert "influential_scenario" in flagged(fit(base + noise + 30 * np.eye(6)[:, :1]))
    copied = fit(np.tile(base + noise, 2), np.tile(base, 2))
    assert "the SE should be 1.41 times as large" in words(copied)
    assert "copied_replicates" not in flagged(fit(np.round(base + noise, 1), np.round(base, 1)))


@pytest.mark.parametrize("effects", ["adaptive", "normal"])
def test_a_prior_that_the_data_contradict_is_named(effects):
    differences = normal_differences(np.random.default_rng(1), mean=5, tau=3)

    def fit(**priors):
        return fit_differences(differences, model=bb.Model(effects, **priors))

    tight, far = bb.Prior("HalfNormal", sigma=0.1), bb.Prior("Normal", mu=50, sigma=1)
    assert "a larger tau than the HalfNormal(sigma=0.1) prior" in words(fit(tau=tight))
    assert "a smaller mean than the Normal(mu=50, sigma=1) prior" in words(fit(mean=far))
    fair = fit(mean=bb.Prior("Normal", sigma=5), tau=bb.Prior("HalfNormal", sigma=1e4))
    assert not fair.diagnostics().loc[["mean_prior", "tau_prior"], "flagged"].any()


def test_a_skewed_population_is_named_beside_the_classical_rows():
    rng = np.random.default_rng(1)
    fit = fit_differences(rng.lognormal(0, 1.5, (30, 1)) + rng.normal(0, 0.1, (30, 10)))
    assert "normal_population" in flagged(fit)
    assert "the classical limits for the population, a new scenario and tau cover" in words(fit)


@pytest.mark.parametrize(("count", "levels"), [(8, [0.01, 0.1]), (40, [0.01, 0.1, 0.3, 0.6, 0.95])])
def test_the_normality_p_value_is_uniform_on_normal_samples(count, levels):
    p = np.array([normality_p(x) for x in np.random.default_rng(1).normal(size=(10_000, count))])
    assert [(p < x).mean() for x in levels] == pytest.approx(levels, rel=0.06, abs=0.003)


def test_a_finding_that_cannot_change_the_conclusion_is_not_printed():
    fit = fit_differences(5 + np.random.default_rng(1).exponential(size=(6, 60)))
    assert "skew" in flagged(fit)
    assert "Note:" not in str(fit)


@pytest.mark.parametrize("shape", [(1, 20), (3, 10), (12, 30)])
@pytest.mark.long
def test_clean_studies_seldom_get_notes(shape):
    rng, noted = np.random.default_rng(1), []
    for seed in range(600):  # enough to tell 8% from 10%
        base = rng.normal(size=shape)
        table = long_table(A=base + normal_differences(rng, *shape), B=base)
        noted.append("Note:" in str(study_from(table).compare("A", "B", draws=250, seed=seed)))
    assert np.mean(noted) < 0.10


def test_a_scenario_t_that_is_narrow_by_luck_is_explained():
    noise = np.array([-2.0, -1, 0, 1, 2])
    assert "narrow by luck" in words(
        fit_differences(
            [0.50 + noise, 0.52 - noise, 0.51 + noise[[1, 4, 0, 2, 3]]],
            study={"shared_seeds": False},
        )
    )
