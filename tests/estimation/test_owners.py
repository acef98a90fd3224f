"""Each decision has one owner, so the calls that depend on it cannot disagree."""

import numpy as np
import pytest
from pytest import approx

import bayesbench as bb
from bayesbench import classical
from bayesbench.classical import means, variances
from tests.support import fit_differences, long_table, normal_differences, row, study_from, words

LIMITS = ["estimate", "se", "lower", "upper"]
DIFFERENCES = normal_differences(np.random.default_rng(1), 6, 10)
INDEPENDENT = {"shared_seeds": False}


def limits(interval):
    return approx([getattr(interval, name) for name in LIMITS], rel=1e-12)


def assert_summaries_are_the_public_formulas():
    mean, sd, weights = DIFFERENCES.mean(axis=1), DIFFERENCES.std(axis=1, ddof=1), np.arange(1, 7)
    design = INDEPENDENT | {"weights": dict(enumerate(weights, 1))}
    fit, one = fit_differences(DIFFERENCES, study=design), fit_differences(DIFFERENCES[:1])
    expected = [
        (row(fit), classical.weighted_t(mean, sd, [10] * 6, weights)),
        (row(fit, "population"), classical.scenario_t(mean)),
        (row(fit, "new_scenario"), classical.new_scenario(mean)),
        (row(one), classical.paired_t(DIFFERENCES[0])),
        (row(one, "win_rate"), classical.wilson((DIFFERENCES[0] > 0).sum(), 10)),
    ]
    for found, interval in expected:
        assert found[LIMITS].tolist() == limits(interval)
    return [interval.upper for _, interval in expected[:4]]


def test_changing_a_formula_in_classical_changes_the_summary_with_it(monkeypatch):
    before = assert_summaries_are_the_public_formulas()
    for module in (means, variances):
        monkeypatch.setattr(module, "satterthwaite", lambda *_: 2.0)
    after = assert_summaries_are_the_public_formulas()
    assert (np.array(after) > before).all()


@pytest.mark.parametrize("target", ["fixed", "population"])
@pytest.mark.parametrize("design", [{}, {"shared_seeds": True}, {"test_share": 0.2}], ids=str)
def test_a_methods_own_mean_is_its_contrast_with_zero(target, design):
    study = study_from(long_table(A=DIFFERENCES, B=0 * DIFFERENCES), **design)
    own = study.rank(target=target, seed=1).summary().loc[("A", "classical")]
    contrast = row(study.compare("A", "B", seed=1), target)
    assert own.rename({"mean": "estimate"})[LIMITS].tolist() == approx(contrast[LIMITS].tolist())


def test_scenario_means_equal_up_to_rounding_keep_their_width_in_a_ranking():
    scores = [[0.1, 0.2, 0.6], [0.6, 0.2, 0.1], [0.3, 0.3, 0.3], [0.7, 0.1, 0.1 + 3e-16]]
    assert np.ptp(np.mean(scores, axis=1)) > 0
    study = study_from(long_table(A=scores, B=np.zeros((4, 3))), **INDEPENDENT)
    own = study.rank(target="population", seed=1).summary().loc[("A", "classical")]
    assert own["se"] == approx(np.sqrt(np.var(scores, axis=1, ddof=1).sum() / 3) / 4)


def test_the_influential_scenario_is_judged_as_leaving_it_out_would():
    rng = np.random.default_rng(1)
    effects = np.array([[0.9], [0.88], [0.92], [0.9], [0.89], [9]])
    scores = effects + rng.normal(size=8) + rng.normal(0, 0.05, (6, 8))
    fit = fit_differences(
        scores, study={"shared_seeds": True, "weights": dict(enumerate(np.eye(6)[5], 1))}
    )
    without = row(fit_differences(scores[:5], study={"shared_seeds": True}), "population")
    assert without["upper"] - without["lower"] > 0.5  # the seeds' error, which the means hide
    quoted = "{estimate:.4g} ({lower:.4g} to {upper:.4g})".format(**without)
    assert quoted in fit.diagnostics().loc["influential_scenario", "finding"]


def test_a_numpy_number_is_the_same_failure_policy():
    table = long_table(A=[[1, np.nan, 4], [2, 5, 3]], B=[[0, 3, 1], [1, 1, 4]]).assign(cost=1.0)
    tables = [
        study_from(table, failures=number).rank(cost="cost", seed=1).trade_off(1).summary()
        for number in (0, np.int64(0), np.float32(0))
    ]
    assert tables[0].loc[("A", "classical"), "mean"] == approx(15 / 6 - 1)
    assert tables[1].equals(tables[0])
    assert tables[2].equals(tables[0])


OUTCOMES = (DIFFERENCES > 0.3).astype(float)
PRIOR = bb.Model(mean=bb.Prior("Normal", mu=0, sigma=1))
MODELS = {
    "hierarchy": (DIFFERENCES, {}, "adaptive effects;", "hierarchical model with adaptive"),
    "counts": (OUTCOMES, {}, "hierarchical counts;", "hierarchical beta-binomial model"),
    "counts with factors": (
        OUTCOMES,
        {"factors": "scenario"},
        "adaptive effects, a normal approximation",
        "adaptive effects, a normal approximation for the 0/1 scores",
    ),
    "one scenario": (DIFFERENCES[:1], {}, "one scenario;", "one scenario with a normal likelihood"),
    "one scenario of counts": (OUTCOMES[:1], {}, "one scenario;", "with a binomial likelihood"),
    "the same with a prior": (
        OUTCOMES[:1],
        {"model": PRIOR},
        "one scenario, a normal approximation",
        "Normal(mu=0, sigma=1) prior on the mean.",
    ),
    "no replicates": (DIFFERENCES[:, :1], {}, "population of the scenario", "taken as exact"),
    "one outcome each": (OUTCOMES[:, :1], {}, "one outcome per scenario", "scenario as one trial"),
}


@pytest.mark.parametrize(("scores", "options", "footer", "sentence"), MODELS.values(), ids=MODELS)
def test_the_words_name_the_model_that_ran(scores, options, footer, sentence):
    fit = fit_differences(scores, draws=100, **options)
    assert f"Model: {footer}" in words(fit)
    assert sentence in fit.methods_paragraph()
    assert ("prior on tau" in fit.methods_paragraph()) == (
        "tau" in fit._record.posterior.quantities
    )
