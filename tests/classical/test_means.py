"""The worked examples of the requirements, and SciPy as an independent implementation."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats

from bayesbench import classical

AUC_A = [0.780, 0.810, 0.750, 0.830, 0.800, 0.770]
AUC_B = [0.768, 0.792, 0.754, 0.810, 0.794, 0.762]
SAMPLED = [-0.020, 0.000, 0.010, 0.020, 0.030, 0.050]


def test_paired_interval_from_39_replicates():
    z = stats.zscore(np.arange(39.0), ddof=1)
    result = classical.paired_t(0.0100 + 0.0643 * z)
    assert result.se == approx(0.0103, abs=5e-5)
    assert result.upper - result.estimate == approx(2.024 * 0.0643 / 39**0.5, rel=1e-3)
    assert (result.lower, result.upper) == approx((-0.0108, 0.0308), abs=5e-5)


def test_paired_auc_difference():
    result = classical.paired_t(AUC_A, AUC_B)
    assert (result.estimate, result.sd, result.se) == approx((0.01, 0.008764, 0.003578), abs=5e-7)
    assert (result.lower, result.upper) == approx((0.0008, 0.0192), abs=5e-5)
    assert result.p_value == approx(stats.ttest_rel(AUC_A, AUC_B).pvalue)


def test_variance_saved_is_twice_the_covariance():
    covariance = np.cov(AUC_A, AUC_B)
    saved = classical.paired_t(AUC_A, AUC_B).variance_saved
    assert saved == approx(2 * covariance[0, 1] / covariance.trace())
    assert classical.paired_t([1, 2, 3], [3, 2, 1]).variance_saved == approx(-1)


def test_series_are_matched_on_their_index():
    a, b = pd.Series({1: 0.70, 2: 0.80, 3: 0.90}), pd.Series({3: 0.87, 2: 0.78, 1: 0.69})
    assert classical.paired_t(a, b).se == approx(0.00577, abs=5e-6)
    with pytest.raises(ValueError, match="different index labels"):
        classical.paired_t(a, b.rename({3: 4}))


def test_weighted_average_of_three_scenarios():
    inputs = [0.040, -0.010, 0.020], [0.060, 0.040, 0.050], [20, 20, 20]
    normal = classical.weighted_t(*inputs, normal=True)
    assert (normal.estimate, normal.se) == approx((0.05 / 3, (0.0077 / 180) ** 0.5))
    assert (normal.lower, normal.upper) == approx((0.0038, 0.0295), abs=5e-5)
    assert classical.weighted_t(*inputs).df == approx(19 * 77**2 / (36**2 + 16**2 + 25**2))


def test_two_weighted_scenarios_have_welchs_df():
    welch = stats.ttest_ind_from_stats(1.0, 2.0, 5, -0.5, 0.7, 12, equal_var=False)
    assert classical.weighted_t([1.0, 0.5], [2.0, 0.7], [5, 12]).p_value == approx(welch.pvalue)


def test_mean_over_sampled_scenarios():
    result = classical.scenario_t(SAMPLED)
    assert (result.estimate, result.se) == approx((0.015, (0.00295 / 30) ** 0.5))
    assert (result.lower, result.upper) == approx((-0.0105, 0.0405), abs=5e-5)


@pytest.mark.parametrize("predict", [classical.new_replicate, classical.new_scenario])
def test_predictions_cover_the_next_value(predict):
    samples = np.random.default_rng(1).normal(size=(4000, 5))
    results = [(predict(x[:4]), x[4]) for x in samples]
    assert np.mean([r.lower < new < r.upper for r, new in results]) == approx(0.95, abs=0.012)


def test_equivalence_is_two_one_sided_tests():
    differences = np.subtract(AUC_A, AUC_B)
    result = classical.equivalence(classical.paired_t(differences), 0.02)
    assert result.p_value == approx(stats.ttest_1samp(differences, 0.02, alternative="less").pvalue)
    assert result.equivalent
    assert not classical.equivalence(classical.paired_t([-1, 1, 0.1]), 0.02).equivalent


def test_replication_count():
    assert classical.replicates_needed(0.008764, 0.005) == 15
    assert classical.replicates_needed(0.008764, 0.00507) == 14
    assert classical.replicates_needed(1e-9, 1) == 2
    assert classical.replicates_needed(1, 1e-3) == approx(1.959964**2 * 1e6, abs=4)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: classical.paired_t([1, 2, 3], [1, 2]), "same length"),
        (lambda: classical.paired_t([1, np.nan]), "position 1"),
        (lambda: classical.paired_t([1]), "at least 2"),
        (lambda: classical.paired_t([1, 2], level=95), "not a percentage"),
        (lambda: classical.weighted_t([1, 2], [1, 1], [3, 3], [1, -1]), "0 or more"),
        (lambda: classical.replicates_needed(1, 0), "above 0"),
        (lambda: classical.wilson(11, 10), "cannot exceed"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
