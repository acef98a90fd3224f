import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats

import bayesbench as bb
from tests.support import long_table, shared, study_from, words

GRID = pd.MultiIndex.from_product(
    [[10, 20, 40, 80, 160], ["x", "y"], range(3)], names=["n", "kind", "copy"]
).to_frame(index=False)
TRUTH = 0.5 * np.log(GRID["n"]) + 0.8 * (GRID["kind"] == "y")


def grid_study(noise, tau, seed=1):
    rng = np.random.default_rng(seed)
    effects = TRUTH.to_numpy() + rng.normal(0, tau, 30)
    table = long_table(A=effects[:, None] + rng.normal(0, noise, (30, 8)), B=np.zeros((30, 8)))
    return study_from(table.join(GRID.set_axis(range(1, 31)), on="scenario")), effects


def test_without_monte_carlo_error_both_approaches_are_least_squares():
    study, effects = grid_study(1e-5, 0.2)
    model = bb.Model("normal")
    fit = study.compare("A", "B", factors="log(n) * kind", model=model, draws=5000, seed=1)
    log_n, y = np.log(GRID["n"]), GRID["kind"] == "y"
    design = np.column_stack([np.ones(30), log_n, y, log_n * y])
    solution, squares = np.linalg.lstsq(design, effects)[:2]
    half = 2.05553 * np.sqrt(squares / 26 * np.diag(np.linalg.inv(design.T @ design)))
    for approach, tolerance in (("classical", 1e-4), ("posterior", 0.02)):
        table = fit.coefficients().xs(approach, level="approach")
        assert table["upper"].tolist() == approx(solution + half, abs=tolerance)
    explained = fit.explained()["estimate"]
    assert explained["all"].tolist() == approx(
        [1 - squares[0] / 26 / effects.var(ddof=1)] * 2, abs=1e-3
    )
    without, including = (np.linalg.lstsq(design[:, :k], effects)[1][0] / (30 - k) for k in (2, 3))
    share = (without - including) / effects.var(ddof=1)
    assert explained["kind"].tolist() == approx([share] * 2, abs=1e-3)


def test_noise_does_not_attenuate_coefficients_or_predictions():
    slopes, covered = [], []
    for seed in range(60):
        fit = grid_study(2.0, 0.1, seed)[0].compare(
            "A", "B", factors="log(n) + kind", draws=100, seed=seed
        )
        slopes.append(fit.coefficients().loc[("log(n)", "posterior"), "estimate"])
        predicted = fit.predict({"n": 320, "kind": "y"}).xs("population", level="target")
        covered.append(predicted.eval(f"lower < {0.5 * np.log(320) + 0.8} < upper").to_numpy())
    assert np.mean(slopes) == approx(0.5, abs=0.05)
    assert np.mean(covered, axis=0).min() >= 0.88


def test_bcg_latitude():
    trials = pd.read_csv(shared("meta_bcg.csv")).eval("se = vi ** 0.5")
    fit = bb.compare_summaries(
        trials, estimate="yi", se="se", scenario="trial", better="lower", factors="ablat", seed=1
    )
    expected = bb.classical.meta_regression(
        trials["yi"], trials["vi"], np.column_stack([np.ones(13), trials["ablat"]])
    )
    assert fit.coefficients().xs("classical", level="approach")["estimate"].tolist() == approx(
        expected.coefficients
    )
    assert "ablat" in words(fit)


@pytest.mark.parametrize("options", [{"score": "covered"}, {"score": "seconds"}])
def test_factors_work_with_outcomes_and_ratios(options):
    scale = "ratio" if options["score"] == "seconds" else "difference"
    fit = bb.example_study(**options).compare("lad", "ols", scale=scale, factors="C(n)", seed=1)
    table = fit.predict(pd.DataFrame({"n": [20, 200]}))
    assert table.index.names == ["setting", "target", "approach"]
    assert table.eval("lower < estimate < upper").all()


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("eror", "Did you mean 'errors'"),
        ("C(n) * errors", "needs more than 12 scenarios"),
        ("n + I(2 * n)", "cannot be told from"),
        ("sqerr ~ n", "right-hand side"),
        ("seconds", "varies within scenario"),
        ("n +* errors", "Cannot use the formula"),
    ],
)
def test_bad_formulas_are_named(formula, message):
    with pytest.raises(ValueError, match=message):
        bb.example_study().compare("huber", "ols", factors=formula)


def test_a_level_that_was_not_run_cannot_be_predicted():
    fit = bb.example_study().compare("huber", "ols", factors="errors", seed=1)
    with pytest.raises(ValueError, match="only at levels that were run"):
        fit.predict({"errors": ["cauchy"]})


def test_each_level_of_a_factor_has_its_own_heterogeneity():
    rng = np.random.default_rng(1)
    effects = np.append(rng.normal(0, 1, 40), rng.normal(2, 5, 20))
    table = long_table(A=effects[:, None] + [-1e-5, 0, 1e-5], B=np.zeros((60, 3)))
    table["kind"] = np.where(table["scenario"] > 40, "wild", "calm")
    study = study_from(table, shared_seeds=False)
    fit = study.compare("A", "B", factors="kind", draws=5000, seed=1)
    welch = stats.ttest_ind(effects[40:], effects[:40], equal_var=False).confidence_interval()
    slope = fit.coefficients().xs("posterior", level="approach").iloc[1]
    assert slope[["lower", "upper"]].tolist() == approx(welch, abs=0.1)
    new = fit.predict({"kind": ["calm", "wild"]}).xs(("new_scenario", "posterior"), level=[1, 2])
    calm, wild = new["upper"] - new["lower"]
    assert wild / calm == approx(effects[40:].std() / effects[:40].std(), rel=0.15)


def by_levels(name, levels, effects):
    """Three scenarios at each level, whose contrast is that level's effect."""
    noise = np.random.default_rng(1).normal(0, 0.01, (3 * len(levels), 20))
    table = long_table(A=noise + np.repeat(effects, 3)[:, None], B=0 * noise)
    return study_from(
        table.assign(**{name: np.array(levels, dtype=object)[(table["scenario"] - 1) // 3]})
    )


@pytest.mark.parametrize(
    "name", ["n", "scale", "C", "lag", "n.obs", "np", "class", "size (n)", "größe"]
)
@pytest.mark.parametrize("form", ["{}", "np.abs({})", "center({})", "I({} * 1)", "poly({}, 1)"])
def test_any_column_name_can_be_a_factor(name, form):
    study = by_levels(name, [1, 2, 4], [1, 2, 4])
    for spelt in [f"`{name}`", name][: 1 if name in ("class", "size (n)") else 2]:
        fit = study.compare("A", "B", factors=form.format(spelt), draws=50, seed=1)
        assert fit.predict({name: [3]})["estimate"].iloc[0] == approx(3, abs=0.01)


@pytest.mark.parametrize("level", ["5", 5, 5.0])
def test_predict_reads_a_level_as_the_fit_did(level):
    fit = by_levels("depth", ["2", "5", "none"], [0, 3, 6]).compare(
        "A", "B", factors="depth", seed=1
    )
    assert fit.predict({"depth": [level]})["estimate"].iloc[0] == approx(3, abs=0.01)


def test_versions_that_are_equal_as_numbers_are_two_levels():
    study = by_levels("version", ["1.1", "1.10", "1.2"], [0, 3, 6])
    fit = study.compare("A", "B", factors="C(version)", seed=1)
    found = fit.predict({"version": ["1.1", "1.10"]})["estimate"].iloc[::4]
    assert found.tolist() == approx([0, 3], abs=0.01)
