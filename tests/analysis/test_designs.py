"""Shared seeds, nested parts, overlapping splits, unpaired studies, 0/1 scores and ratios."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats

import bayesbench as bb
from tests.support import fit_differences, long_table, row, shared, study_from, words

LIMITS = ["lower", "upper"]


def correlated(seed, correlation=0.5, shape=(12, 20)):
    rng = np.random.default_rng(seed)
    return correlation**0.5 * rng.normal(size=shape[1]) + (1 - correlation) ** 0.5 * rng.normal(
        size=shape
    )


def test_shared_seeds_are_found_and_reported():
    differences, weights = correlated(1), np.arange(1.0, 13)
    fit = fit_differences(differences, study={"weights": dict(enumerate(weights, 1))})
    by_seed = bb.classical.paired_t(np.average(differences, axis=0, weights=weights))
    for approach in ("classical", "posterior"):
        assert row(fit, approach=approach)[LIMITS].tolist() == approx(
            [by_seed.lower, by_seed.upper], abs=1e-3
        )
    naive = bb.classical.weighted_t(
        differences.mean(axis=1), differences.std(axis=1, ddof=1), [20] * 12, weights
    )
    assert f"variance inflation of {(by_seed.se / naive.se) ** 2:.2f}" in words(fit)


def test_shared_seeds_widen_every_row():
    shared_fit, naive = (
        fit_differences(correlated(2), study={"shared_seeds": x}).summary() for x in (True, False)
    )
    assert (shared_fit.eval("upper - lower") > 1.2 * naive.eval("upper - lower")).all()


def test_ten_folds_on_five_data_sets_are_five_replicates():
    scores = np.random.default_rng(1).normal(size=(2, 5, 10))
    table = long_table(A=scores[0], B=scores[1])
    fit = study_from(table, scenario=None, replicate="scenario", within="replicate").compare(
        "A", "B"
    )
    expected = bb.classical.paired_t(*scores.mean(axis=2))
    assert row(fit)[LIMITS].tolist() == approx([expected.lower, expected.upper])
    assert "5 paired replicates" in words(fit)


def test_overlapping_splits_reproduce_the_published_p_values():
    options = {"method": "classifier", "scenario": "dataset_id", "replicate": ["run", "fold"]}
    study = bb.Study(
        shared("benavoli_uci_cv.csv.gz"),
        score="accuracy",
        better="higher",
        test_share=0.1,
        **options,
    )
    raw = study.compare("nbc", "aode", seed=1).scenarios().xs("classical", level="approach")
    published = pd.read_csv(
        shared("published/benavoli_nbc_aode_corr_ttest_p.csv"), index_col="dataset_id"
    )["p"]
    p_values = 2 * stats.t.sf((raw["estimate"] / raw["se"]).abs().fillna(0), 99)
    assert len(p_values) == 54
    assert p_values == approx(published.sort_index().to_numpy(), abs=5.1e-4)


def test_overlapping_splits_widen_the_posterior_and_win_rate_too():
    differences = np.random.default_rng(1).normal(0.2, 1, (5, 100))
    plain, corrected = (
        fit_differences(differences, study={"test_share": q}).summary() for q in (None, 0.1)
    )
    ratio = (corrected["se"] / plain["se"]).loc[["fixed", "win_rate"]]
    assert ratio.tolist() == approx([(1 + 100 / 9) ** 0.5] * 4, rel=0.12)


def test_unpaired_is_welch():
    rng = np.random.default_rng(1)
    a, b = rng.normal(1, 3, 6), rng.normal(0, 1, 15)
    fit = study_from(long_table(A=[a], B=[b]), paired=False).compare("A", "B")
    expected = stats.ttest_ind(a, b, equal_var=False).confidence_interval()
    assert fit.summary().loc["fixed", LIMITS].to_numpy() == approx(
        np.array([expected] * 2), rel=1e-3
    )


def test_a_single_run_borrows_the_other_methods_variance():
    b = np.random.default_rng(1).normal(size=9)
    fit = study_from(long_table(A=[[2.0]], B=[b]), paired=False).compare("A", "B")
    prediction = bb.classical.new_replicate(b)
    assert row(fit)[LIMITS].tolist() == approx([2 - prediction.upper, 2 - prediction.lower])
    assert "A has one replicate" in words(fit)


def test_a_single_paired_replicate_borrows_the_pooled_variance():
    fit = fit_differences([[0.5], [0.1, 0.2, 0.3], [0.0, 0.4, 0.2]], study={"shared_seeds": False})
    assert row(fit)["se"] == approx(np.sqrt(0.025 + 0.01 / 3 + 0.04 / 3) / 3)
    assert "pooled variance stands in" in words(fit)


def test_atari():
    table = pd.read_csv(shared("atari100k.csv"))
    options = {"method": "algorithm", "scenario": "game", "replicate": "run", "paired": False}
    study = bb.Study(table, score="hns", better="higher", **options)
    means = table.groupby(["algorithm", "game"])["hns"].mean().groupby("algorithm").mean()
    for other in ("SPR", "MuZero"):
        fit = study.compare("IRIS", other, seed=1)
        assert fit.summary().loc["fixed", "estimate"].tolist() == approx(
            [1.046 - means[other]] * 2, abs=3e-3
        )
    assert study.compare("EfficientZero", "MuZero").targets == ["population"]


def test_livebench_items_use_the_count_model():
    table = pd.read_csv(shared("llm_livebench_items.csv.gz"))
    table = table[table.groupby("task")["score"].transform(lambda x: x.isin([0, 1]).all())]
    options = {
        "score": "score",
        "better": "higher",
        "method": "model",
        "scenario": "task",
        "replicate": "question_id",
    }
    with pytest.raises(ValueError, match="same key"):
        bb.Study(table, **options)
    study = bb.Study(
        table.drop_duplicates(["task", "question_id", "model"]), failures="drop", **options
    )
    fit = study.compare("Qwen1.5-0.5B-Chat", "vicuna-7b-v1.5", seed=1)
    assert row(fit)["interval"] == "Tango"
    assert (fit.scenarios().eval("upper - lower") > 0).all()
    assert row(fit, approach="posterior")[LIMITS].tolist() == approx(
        row(fit)[LIMITS].tolist(), abs=0.005
    )


def test_one_scenario_of_paired_outcomes_is_tango():
    a, b = np.repeat([[1, 0, 1, 0], [0, 1, 1, 0]], [6, 16, 100, 39], axis=1)
    fit = study_from(long_table(A=[a], B=[b])).compare("A", "B", seed=1)
    assert row(fit)[LIMITS].tolist() == approx([-0.1240, -0.0054], abs=5e-5)
    assert row(fit, approach="posterior")[LIMITS].tolist() == approx([-0.1240, -0.0054], abs=0.005)


@pytest.mark.parametrize("paired", [True, False])
@pytest.mark.parametrize("shape", [(4, 10), (20, 1)])
def test_unanimous_outcomes_leave_width_in_every_row(shape, paired):
    fit = study_from(long_table(A=np.ones(shape), B=np.ones(shape)), paired=paired).compare(
        "A", "B", seed=1
    )
    assert (fit.summary().eval("upper - lower") > 0.05).all()


def test_unpaired_outcomes_are_newcombe():
    table = long_table(A=[[1] * 56 + [0] * 14], B=[[1] * 48 + [0] * 32])
    fit = study_from(table, paired=False).compare("A", "B", seed=1)
    assert row(fit)[LIMITS].tolist() == approx([0.0524, 0.3339], abs=5e-5)
    assert row(fit, approach="posterior")[LIMITS].tolist() == approx([0.0524, 0.3339], abs=0.012)


def test_ratio_is_the_geometric_mean_of_ratios_of_means():
    rng = np.random.default_rng(1)
    a = rng.exponential(size=(3, 400)) * [[1], [10], [100]]
    b = rng.gamma(9, 1 / 9, (3, 400)) * [[2], [10], [50]]
    a[0, 0] = 0
    fit = study_from(long_table(A=a, B=b), weights={1: 2, 2: 1, 3: 1}, shared_seeds=False).compare(
        "A", "B", scale="ratio", margin=0.25, seed=1
    )
    weights = np.array([0.5, 0.25, 0.25])
    assert row(fit)["estimate"] == approx(
        stats.gmean(a.mean(axis=1) / b.mean(axis=1), weights=weights)
    )
    picks = rng.integers(400, size=(3, 4000, 400))
    logs = sum(
        w * np.log(x[i].mean(axis=1) / y[i].mean(axis=1))
        for w, x, y, i in zip(weights, a, b, picks, strict=True)
    )
    assert row(fit)["se"] == approx(np.exp(logs).std(), rel=0.05)
    ratios = fit.posterior["fixed"]
    assert row(fit, approach="posterior")["p_equivalent"] == approx(
        float(((ratios > 0.8) & (ratios < 1.25)).mean())
    )
    assert "values above 1 favour A" in words(fit)


def test_ratio_needs_positive_means():
    with pytest.raises(ValueError, match="B's mean is 0 or less in scenario '2'"):
        study_from(long_table(A=[[1, 2], [1, 2]], B=[[1, 3], [-1, 1]])).compare(
            "A", "B", scale="ratio"
        )


def test_unanimous_outcomes_on_shared_seeds_count_each_seed_once():
    differences = 5 + correlated(1, 0.96, (20, 5))
    wins = fit_differences(differences, study={"shared_seeds": True}).summary().loc["win_rate"]
    assert wins.loc["classical", "lower"] == approx(bb.classical.wilson(5, 5).lower)
    assert wins.loc["posterior", "lower"] < 0.6
    scores = np.tile([1, 1, 1, 0, 1], (20, 1))
    fit = study_from(long_table(A=scores, B=scores), shared_seeds=True).compare("A", "B")
    assert row(fit)["upper"] == approx(bb.classical.tango(0, 0, 5).upper)


def test_a_ratio_of_unanimous_outcomes_has_width():
    scores = [[1] * 20]
    fit = study_from(long_table(A=scores, B=scores)).compare("A", "B", scale="ratio", margin=0.01)
    assert row(fit)["upper"] == approx(1 / (1 - 0.161), abs=0.05)
    assert row(fit)["verdict"] == "inconclusive"


def test_one_outcome_per_scenario_has_the_paired_se():
    a, b = np.repeat([[1, 0, 1, 0], [0, 1, 1, 0]], [8, 2, 6, 4], axis=1)[:, :, None]
    fit = study_from(long_table(A=a, B=b)).compare("A", "B")
    assert row(fit, "population")["se"] == approx(((0.5 - 0.3**2) / 20) ** 0.5)


def test_variances_borrowed_scenario_by_scenario_keep_their_degrees_of_freedom():
    b = np.random.default_rng(1).normal(size=(20, 5))
    fit = study_from(
        long_table(A=np.zeros((20, 1)), B=b), paired=False, shared_seeds=False
    ).compare("A", "B")
    expected = bb.classical.weighted_t(b.mean(axis=1), b.std(axis=1, ddof=1) * 6**0.5, [5] * 20)
    assert row(fit)["upper"] == approx(-expected.lower)


def test_folds_must_not_be_averaged_before_their_correction():
    table = long_table(A=np.ones((3, 10)), B=np.ones((3, 10)))
    with pytest.raises(ValueError, match="from within= to replicate="):
        study_from(table, scenario=None, replicate="scenario", within="replicate", test_share=0.1)
