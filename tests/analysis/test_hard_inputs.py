"""Small inputs that other tools get wrong, through every output."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import bayesbench as bb
from tests.support import fit_differences, long_table, row, study_from, words

FOUR = [[0.01, 0.03, 0.02, 0.04]]
INDEPENDENT = {"shared_seeds": False}
LOSSES = {"A": [[1.1, 1.3, 0.9, 1.2]], "B": [[1.5, 1.6, 1.4, 1.8]]}


@pytest.mark.parametrize("approach", ["classical", "posterior"])
def test_one_scenario_is_the_paired_t(approach):
    fit = fit_differences(FOUR)
    assert row(fit)["se"] == approx(0.00645, abs=5e-6)
    assert row(fit, approach=approach)[["lower", "upper"]].tolist() == approx(
        [0.00446, 0.04554], abs=6e-6
    )
    assert fit.targets == ["fixed", "win_rate"]
    assert "One scenario says nothing of a population" in words(fit)


def test_scores_are_joined_on_their_ids():
    table = pd.DataFrame(
        {
            "method": list("AAABBB"),
            "id": [1, 2, 3, 3, 2, 1],
            "score": [0.7, 0.8, 0.9, 0.87, 0.78, 0.69],
        }
    )
    fit = bb.Study(table, score="score", better="higher", replicate="id").compare("A", "B")
    assert row(fit)["se"] == approx(0.00577, abs=5e-6)


def test_replicate_counts_are_not_weights():
    fit = fit_differences([[0.09, 0.11], [-0.03, -0.01] * 4], study=INDEPENDENT)
    assert row(fit)[["estimate", "se"]].tolist() == approx([0.040, 0.00535], abs=5e-6)
    assert row(fit, approach="posterior")["estimate"] == approx(0.040, abs=1e-4)


def test_fixed_and_population_errors_are_kept_apart():
    fit = fit_differences(np.add.outer([-0.02, 0.05, 0.03], [-0.001, 0, 0.001]), study=INDEPENDENT)
    assert row(fit)["se"] == approx(0.00033, abs=5e-6)
    assert row(fit, "population")[["se", "lower", "upper"]].tolist() == approx(
        [0.0208, -0.070, 0.110], abs=5e-4
    )
    lower, upper = row(fit, "population", "posterior")[["lower", "upper"]]
    assert -0.12 < lower < -0.070
    assert 0.110 < upper < 0.16


@pytest.mark.parametrize("flip", [1, -1])
@pytest.mark.parametrize("order", ["AB", "BA"])
def test_a_is_better_whatever_the_order_or_direction(order, flip):
    table = long_table(**LOSSES).eval("score = score * @flip")
    fit = study_from(table, better="lower" if flip == 1 else "higher").compare(*order, seed=1)
    sign = -flip if order == "AB" else flip
    assert sorted(sign * row(fit)[["lower", "estimate", "upper"]]) == approx(
        [0.245, 0.45, 0.655], abs=5e-4
    )
    assert set(fit.summary().loc["fixed", "verdict"]) == {"better" if order == "AB" else "worse"}
    assert "A is better than B" in words(fit)


def test_failures_stop_until_a_policy_is_named():
    table = long_table(A=[[0.8, 0.9, np.nan, np.nan]], B=[[0.7, 0.8, 0.2, 0.1]])
    with pytest.raises(ValueError, match=r"A failed 2 of 4.*'drop'.*'worst'.*Fallback"):
        study_from(table).compare("A", "B")
    fit = study_from(table, failures="drop").compare("A", "B")
    assert row(fit)["estimate"] == approx(0.10)
    assert "A failed 2 of 4" in words(fit)
    assert "2 paired replicates" in words(fit)


def test_a_repeated_key_is_an_error():
    table = long_table(**LOSSES)
    with pytest.raises(ValueError, match=r"row 2 and data row 9 .*replicate=2, method=A.*within="):
        study_from(pd.concat([table, table.iloc[[1]]]))


@pytest.mark.parametrize("unit", [1e-9, 1, 1e9])
def test_a_wide_margin_gives_equivalence_in_any_units(unit):
    summary = fit_differences(np.multiply(FOUR, unit), margin=unit).summary()
    assert set(summary.loc["fixed", "verdict"]) == {"equivalent"}
    reference = fit_differences(FOUR, margin=1).summary()
    pd.testing.assert_frame_equal(summary.filter(like="p_"), reference.filter(like="p_"))


def test_a_scenario_without_variance_is_kept_and_named():
    fit = fit_differences([[0, 0, 0], [0.01, 0.03, 0.02], [-0.01, 0.02, 0.05]])
    assert fit.summary().loc["fixed", "estimate"].tolist() == approx([0.0133] * 2, abs=1e-4)
    for table in (fit.summary(), fit.scenarios(), fit.heterogeneity()):
        assert np.isfinite(table[["estimate", "lower", "upper"]]).all(axis=None)
    assert "zero variance in scenario '1'" in words(fit)


@pytest.mark.parametrize("scenarios", [1, 3])
@pytest.mark.parametrize(
    ("gap", "phrase"), [(0.0, "are identical"), (0.1, "constant difference of 0.1")]
)
def test_identical_methods_and_constant_differences(gap, phrase, scenarios, monkeypatch):
    monkeypatch.delattr("bayesbench.models.chains.sample")
    scores = np.random.default_rng(1).normal(size=(scenarios, 6))
    fit = study_from(long_table(A=scores + gap, B=scores)).compare("A", "B")
    assert phrase in words(fit)
    assert fit.summary().drop(index="win_rate")[
        ["estimate", "lower", "upper"]
    ].to_numpy() == approx(gap)
    assert not fit.summary().drop(columns="p_better").isna().any(axis=None)
    assert np.isfinite(fit.heterogeneity()["estimate"]).all()


def test_no_discordant_pairs_still_leave_width():
    scores = [[1] * 12 + [0] * 8]
    fit = study_from(long_table(A=scores, B=scores)).compare("A", "B", seed=1)
    assert row(fit)[["estimate", "lower", "upper"]].tolist() == approx([0, -0.161, 0.161], abs=5e-4)
    expected = 1 - 0.05 ** (1 / 20)
    assert row(fit, approach="posterior")[["estimate", "lower", "upper"]].tolist() == approx(
        [0, -expected, expected], abs=0.015
    )
    assert "identical" not in words(fit)


def test_ten_wins_of_ten():
    fit = fit_differences([np.linspace(0.1, 1, 10)])
    assert row(fit, "win_rate")[["lower", "upper"]].tolist() == approx([0.722, 1], abs=5e-4)


def test_ties_earn_half_credit():
    fit = study_from(long_table(A=[[3, 2, 1, 0.1 + 0.2]], B=[[1, 2, 3, 0.3]])).compare("A", "B")
    assert row(fit, "win_rate")[["estimate", "se"]].tolist() == approx([0.5, 0.204], abs=5e-4)


def test_one_replicate_per_scenario():
    table = long_table(A=[[0.5], [0.7], [0.4], [0.9]], B=[[0.4], [0.4], [0.5], [0.6]])
    fit = study_from(table, replicate=None).compare("A", "B", model=bb.Model("normal"), seed=1)
    assert fit.targets == ["population"]
    limits = [
        row(fit, "population", x)[["lower", "upper"]].tolist() for x in ("classical", "posterior")
    ]
    assert limits[1] == approx(limits[0], abs=0.03)
    assert "Monte Carlo error and heterogeneity cannot be separated" in words(fit)


@pytest.mark.parametrize("scenarios", [2, 3])
def test_few_scenarios_have_honest_width(scenarios):
    for seed in range(20):
        fit = fit_differences(np.random.default_rng(seed).normal(0, 1, (scenarios, 8)), seed=seed)
        width = fit.summary().xs("posterior", level="approach").eval("upper - lower")
        assert width["fixed"] < width["population"] < width["new_scenario"]
        assert not fit.diagnostics().loc["convergence", "flagged"]


@pytest.mark.parametrize("scenarios", [1, 5])
def test_an_outlier_stays_in_the_mean_and_is_named(scenarios):
    differences = np.random.default_rng(1).normal(0.3, 0.02, (scenarios, 20))
    differences[0, 6] = -1000
    fit = fit_differences(differences)
    assert fit.summary().loc["fixed", "estimate"].tolist() == approx(
        [differences.mean()] * 2, rel=0.01
    )
    assert "scenario=1, replicate=7 carries 100% of the variance" in words(fit)


def test_large_scores_keep_their_precision():
    rng = np.random.default_rng(1)
    base, gap = 1e7 + rng.normal(size=(3, 50)), rng.normal(1, 0.01, (3, 50))
    for paired, parts in ((True, [gap]), (False, [base - 1e7 + gap, base - 1e7])):
        fit = study_from(long_table(A=base + gap, B=base), paired=paired, **INDEPENDENT).compare(
            "A", "B"
        )
        expected = np.sqrt(sum(x.var(axis=1, ddof=1).sum() for x in parts) / 50) / 3
        assert row(fit)["se"] == approx(expected, rel=1e-6)


def test_misspellings_get_the_closest_match():
    with pytest.raises(ValueError, match=r"Did you mean 'sqerr'\?.*'estimate'"):
        bb.example_study(score="sqer")
    with pytest.raises(ValueError, match=r"Did you mean 'huber'\?.*'theil_sen'"):
        bb.example_study().compare("hubr", "ols")
