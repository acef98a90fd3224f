"""Comparisons of performance measures: signed, in their own units, and judged against a target."""

from functools import cache

import numpy as np
import pytest
from pytest import approx

import bayesbench as bb
from bayesbench.analysis.performance.measures import MEASURES
from tests.benchmarks import performance as worlds
from tests.support import frailty, row, words


@cache
def example(null):
    keys = {"scenario": ["n", "errors"], "replicate": "seed", "failures": bb.Fallback("ols")}
    return bb.performance(
        bb.example_path(), estimate="estimate", se="se", truth=1, null=null, **keys
    )


@pytest.mark.parametrize("measure", [x for x in MEASURES if x != "size_adjusted_power"])
def test_a_contrast_is_the_difference_of_the_tables_figures(measure):
    result = example(float(measure == "size"))
    table = result.summary(measure, by=[]).set_index("method")["estimate"]
    fit = result.compare("huber", "lad", measure, draws=100, seed=1)
    assert row(fit)["estimate"] == approx(table["huber"] - table["lad"])
    study = result.study(measure)
    assert study.compare("huber", "lad", draws=100, seed=1).summary().equals(fit.summary())
    assert len(study.rank(seed=1).summary()) == 10


@pytest.mark.parametrize(
    "measure", ["model_se_error", "precision_gain", "bias_eliminated_coverage"]
)
def test_failures_are_remembered_by_measures_that_need_other_runs(measure):
    assert example(0.0).study(measure).failures().loc["bisquare", "failed"] == 5


def test_margins_and_half_widths_are_in_the_measures_own_units():
    rng = np.random.default_rng(0)
    result = worlds.two_methods(rng, (1, 1000), coverage=(0.75, 0.9))
    fit = result.compare("A", "B", "coverage", margin=0.05, seed=1)
    assert row(fit)["estimate"] == approx(-0.15, abs=0.04)
    assert set(fit.summary()["verdict"]) == {"worse"}
    assert "points lower than with B" in words(fit)
    needed = fit.plan(half_width=0.005).summary()["replicates"].iloc[0]
    assert needed == approx(1000 * (1.96 * row(fit)["se"] / 0.005) ** 2, rel=0.1)


def test_better_means_closer_to_the_target_from_either_side():
    result = worlds.two_methods(np.random.default_rng(0), (1, 400), bias=(0.1, -0.6))
    for a, b, verdict in (("A", "B", "better"), ("B", "A", "worse")):
        assert set(result.compare(a, b, "bias", seed=1).summary()["verdict"]) == {verdict}


def test_opposite_biases_do_not_cancel_into_on_target():
    result = worlds.two_methods(np.random.default_rng(0), (6, 400), bias=worlds.OPPOSITE * [1, 0])
    off, on = (result.assess(x, "bias", margin=0.15, seed=1) for x in "AB")
    assert -0.15 < row(off)["lower"] < row(off)["upper"] < 0.15
    assert set(off.summary().loc["fixed", "verdict"]) == {"worse"}
    assert "hides opposite signs" in words(off)
    assert set(on.summary().loc["fixed", "verdict"]) == {"equivalent"}
    assert result.study("bias").rank(seed=1).summary().index[0][0] == "B"


def test_the_models_small_sample_bias_is_not_taken_for_a_miss():
    result = worlds.two_methods(np.random.default_rng(0), (400, 20))
    plain = result.summary("model_se_error", by=[]).iloc[0]
    assert plain["estimate"] > 3 * plain["se"]
    for limits in (plain, row(result.assess("A", "model_se_error", draws=100, seed=1))):
        assert limits["lower"] < 0 < limits["upper"]


def test_factors_show_what_drives_a_bias():
    bias = np.outer(0.2 * np.arange(8), [1, 0])
    fit = worlds.two_methods(np.random.default_rng(0), (8, 200), bias=bias).assess(
        "A", "bias", factors="s", seed=1
    )
    slope = fit.coefficients().xs("classical", level="approach").iloc[-1]
    assert slope["estimate"] == approx(0.2, abs=3 * slope["se"])


def test_the_worst_policy_never_flatters_the_method_that_failed():
    fit = frailty().compare("Cox, Gamma", "Cox, Log-Normal", "coverage", estimand="fv", seed=1)
    sweep = fit.sensitivity().summary().drop(index="tau", level="target")
    worst = sweep[sweep.index.to_frame().astype(str).agg(" ".join, axis=1).str.contains("worst")]
    assert len(worst)
    assert (worst["estimate"] < row(fit)["estimate"]).all()


def test_methods_that_are_equally_far_off_are_seldom_told_apart():
    rng = np.random.default_rng(1)
    told = [worlds.closer(rng, "bias", (1, 60), bias=(0.5, -0.5))["classical"] for _ in range(200)]
    assert np.mean(told) <= 0.08


def test_a_measure_without_a_target_cannot_be_assessed():
    with pytest.raises(ValueError, match="has no target"):
        example(0.0).assess("ols", "mse")


def test_points_are_not_taken_for_proportions():
    with pytest.raises(ValueError, match=r"pass 0\.02"):
        example(0.0).assess("ols", "coverage", margin=2)
    with pytest.raises(ValueError, match=r"pass 0\.005"):
        example(0.0).plan({"coverage": 0.5})


def test_lucky_coverage_does_not_weigh_more_in_a_regression():
    result = worlds.two_methods(np.random.default_rng(0), (300, 50))
    fit = result.assess("A", "coverage", factors="s", draws=100, seed=1)
    intercept = fit.coefficients().xs("classical", level="approach").iloc[0]
    assert intercept["lower"] < 0 < intercept["upper"]


@pytest.mark.parametrize("measure", ["median_bias", "model_se_error", "precision_gain"])
def test_a_contrast_uses_only_the_runs_that_both_methods_have(measure):
    b, se = worlds.resampled(np.random.default_rng(0), "normal", (1, 300))
    b[..., 1][np.abs(b[..., 1] - worlds.TRUTH) > 0.5] = np.nan
    own, both = (worlds.measured(b, se, failures=x) for x in ("by_method", "drop"))
    first, second = both.summary(measure)["estimate"]
    assert row(own.compare("A", "B", measure, seed=1))["estimate"] == approx(first - second)
