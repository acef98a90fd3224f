"""Labels, weights and failure policies."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import bayesbench as bb
from tests.support import long_table, row, shared, study_from, words

GAPS = long_table(
    A=[[1, np.nan, 3], [4, 6, np.inf]], B=[[2, 1, 0.5], [5, 3, 8]], C=[[0, 0, 0], [9, 7, 9]]
)


@pytest.mark.parametrize(
    ("policy", "a"),
    [
        ("worst", [1, 0.5, 3, 4, 6, 3]),
        (-1, [1, -1, 3, 4, 6, -1]),
        (bb.Fallback("C"), [1, 0, 3, 4, 6, 9]),
    ],
)
def test_policies_substitute_scores(policy, a):
    fit = study_from(GAPS, failures=policy).compare("A", "B")
    assert row(fit)["estimate"] == approx(np.mean(a) - np.mean([2, 1, 0.5, 5, 3, 8]))


def test_policies_look_only_at_the_methods_analysed():
    assert row(study_from(GAPS).compare("B", "C"))["estimate"] == approx((19.5 - 25) / 6)


def test_an_absent_row_is_a_failure_only_if_paired():
    table = GAPS[np.isfinite(GAPS["score"])]
    with pytest.raises(ValueError, match="A failed 2 of 6"):
        study_from(table).compare("A", "B")
    assert row(study_from(table, paired=False).compare("A", "B"))["estimate"] == approx(3.5 - 3.25)


def test_a_fallback_that_failed_is_an_error():
    with pytest.raises(ValueError, match="fallback 'A' has no score itself"):
        study_from(GAPS, failures=bb.Fallback("A")).compare("A", "B")


def test_failure_rates():
    table = study_from(GAPS, failures="drop").failures()
    expected = bb.classical.wilson(2, 6)
    assert table.loc["A"].tolist() == approx(
        [2, 6, 4, expected.estimate, expected.se, expected.lower, expected.upper]
    )
    assert study_from(GAPS).failures(by="scenario").loc[(2, "A"), "failed"] == 1


def test_whole_cells_fail_in_the_automl_benchmark():
    options = {
        "score": "acc",
        "better": "higher",
        "method": "framework",
        "scenario": "task",
        "replicate": "fold",
    }
    study = bb.Study(shared("amlb2019_1h.csv"), failures="drop", **options)
    rates = study.failures(by="scenario")
    assert (rates["failed"].sum(), (rates["estimate"] == 1).sum()) == (34, 2)
    task, framework = rates["estimate"].idxmax()
    text = words(study.compare(framework, "constantpredictor"))
    assert task in text
    assert "changes the estimand" in text
    kept = bb.Study(shared("amlb2019_1h.csv"), failures=bb.Fallback("constantpredictor"), **options)
    assert "35 tasks" in words(kept.compare(framework, "randomforest"))


def test_scenarios_are_sorted_numerically_and_weighted_by_any_spelling():
    study = bb.example_study()
    assert study.scenarios["n"].unique().tolist() == [20, 50, 200]
    by_tuple = {(n, errors): n for n, errors in study.scenarios.to_numpy()}
    expected = study.scenarios["n"] / study.scenarios["n"].sum()
    for weights in (by_tuple, pd.Series(by_tuple), study.scenarios["n"], "n"):
        assert bb.example_study(weights=weights).weights.tolist() == approx(expected.tolist())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"weights": {1: 1}}, "missing for scenario '2'"),
        ({"weights": {1: 1, 2: -1}}, "negative for scenario '2'"),
        ({"weights": {1: 1, 2: 1, 3: 1}}, "no scenario '3'"),
        ({"weights": {1: 0, 2: 0}}, "Every weight is 0"),
        ({"weights": "replicate"}, "varies within scenario"),
        ({"better": "bigger"}, "'higher', 'lower'"),
        ({"failures": "skip"}, "'drop', 'worst'"),
        ({"replicate": "scenario"}, "two roles"),
        ({"test_share": 10}, "between 0 and 1"),
    ],
)
def test_bad_designs_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        study_from(GAPS, **options)


def test_a_missing_key_is_an_error():
    with pytest.raises(ValueError, match="'scenario' is empty in 1 row, first in data row 3"):
        study_from(GAPS.assign(scenario=GAPS["scenario"].where(GAPS.index != 2)))


def test_later_edits_to_the_frame_do_not_reach_the_study():
    table = GAPS.copy()
    study = study_from(table)
    table.loc[:, "score"] = 0.0
    assert row(study.compare("B", "C"))["estimate"] == approx((19.5 - 25) / 6)


def test_printing_shows_design_balance_and_failures():
    text = words(study_from(GAPS.drop(index=17)))
    for phrase in (
        "2 scenarios x 2 to 3 paired replicates",
        "unequal",
        "3 of 18 runs",
        "will stop",
    ):
        assert phrase in text
