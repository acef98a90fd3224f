import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats

from bayesbench import classical
from tests.support import shared


def test_bcg_matches_metafor():
    trials = pd.read_csv(shared("meta_bcg.csv"))
    fit = classical.random_effects(trials["yi"], trials["vi"])
    wald = classical.random_effects(trials["yi"], trials["vi"], knapp_hartung=False)
    assert fit.se == approx((-0.3206 + 1.1084) / 2 / 2.1788, abs=6e-5)  # that of its own limits
    assert (fit.q, fit.tau2, fit.estimate, wald.se) == approx(
        (152.2330, 0.3132, -0.7145, 0.1798), abs=6e-5
    )
    assert (fit.i2, fit.lower, fit.upper) == approx((0.9222, -1.1084, -0.3206), abs=6e-5)
    assert (fit.tau2_lower, fit.tau2_upper) == approx((0.1197, 1.1115), abs=6e-5)
    by_moments = classical.random_effects(trials["yi"], trials["vi"], estimator="dersimonian_laird")
    assert by_moments.tau2 == approx(0.3088, abs=6e-5)


def test_equal_variances_give_ordinary_least_squares():
    rng = np.random.default_rng(1)
    x, y = rng.normal(size=(2, 15))
    fit = classical.meta_regression(y, np.full(15, 0.1), np.column_stack([np.ones(15), x]))
    line = stats.linregress(x, y)
    assert fit.coefficients == approx([line.intercept, line.slope])
    assert fit.covariance[1, 1] ** 0.5 == approx(line.stderr)
    assert fit.tau2 == approx(((y - line.intercept - line.slope * x) ** 2).sum() / 13 - 0.1)


def test_homogeneous_estimates_have_no_tau():
    fit = classical.random_effects([1.0, 1.01, 0.99], [1, 1, 1])
    assert (fit.tau2, fit.tau2_lower, fit.i2) == (0, 0, 0)


def test_zero_variance_is_refused():
    with pytest.raises(ValueError, match="infinite weight"):
        classical.random_effects([1, 2], [0, 1])


@pytest.mark.parametrize("design", [[1, 1, 1], [[1], [1], [float("nan")]]])
def test_a_design_must_be_a_finite_matrix(design):
    with pytest.raises(ValueError, match="matrix of finite numbers"):
        classical.meta_regression([1, 2, 4], [1, 1, 1], design)


def test_paule_mandel_sets_q_to_its_expectation():
    y, v = np.array([0.1, 0.9, -0.4, 3.0]), np.array([0.01, 0.2, 0.05, 1.0])
    fit = classical.random_effects(y, v, estimator="paule_mandel")
    assert ((y - fit.estimate) ** 2 / (v + fit.tau2)).sum() == approx(3)
