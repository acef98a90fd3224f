"""One run, one scenario or copied rows never decide a ranking in silence."""

import numpy as np
import pytest
from pytest import approx

from tests.benchmarks.dependence import ranking_notes
from tests.support import automl, long_table, study_from, words

LIMITS = ["lower", "upper"]


def ranked(scores, better="lower", study=None, **options):
    table = long_table(**dict(zip("ABCD", scores, strict=False)))
    return study_from(table, better=better, **(study or {})).rank(seed=1, **options)


@pytest.mark.parametrize("better", ["lower", "higher"])
@pytest.mark.parametrize("wild", [1e14, 1e99])
@pytest.mark.parametrize("scenarios", [1, 4])
def test_one_huge_score_leaves_the_other_rows_alone(better, wild, scenarios):
    scores = np.random.default_rng(1).normal(11, 1, (4, scenarios, 30))
    before = ranked(scores, better, {"shared_seeds": False}).summary().loc[["A", "B", "C"]]
    scores[3, 0, 5] = wild
    ranking = ranked(scores, better, {"shared_seeds": False})
    after, figures = ranking.summary().loc[["A", "B", "C"]], ["mean", "se", *LIMITS]
    assert after[figures].to_numpy() == approx(before[figures].to_numpy(), rel=0.01)
    assert after["in_best_set"].all()
    assert "replicate=6" in words(ranking)


@pytest.mark.parametrize("study", [{}, {"paired": False}], ids=str)
@pytest.mark.parametrize("runs", [[7], [7, 20], [7, 20, 21, 22, 23]], ids=str)
def test_a_diverged_run_gives_its_method_no_chance(study, runs):
    scores = np.random.default_rng(1).normal([[[1]], [[1.1]], [[2]]], 0.01, (3, 1, 30))
    scores[2, 0, runs] = 1e6
    ranking = ranked(scores, study=study)
    posterior = ranking.summary().xs("posterior", level="approach")
    assert posterior["p_best"].tolist() == [1, 0, 0]
    assert posterior.loc["A", "regret"] == 0
    assert posterior.loc["C", "mean"] == approx(scores[2].mean())
    assert ranking.summary()["in_best_set"].sum() == 2
    assert "C scoring 1e+06 at scenario=1, replicate=8" in words(ranking)
    assert ranking.scenarios().loc[(1, "C", "posterior"), "p_best"] == 0
    assert ranking.bootstrap().loc[("C", "bootstrap"), "share_first"] == 0


def test_the_same_holds_for_one_score_in_each_scenario():
    rng = np.random.default_rng(1)
    scores = rng.uniform(0, 1, (30, 1)) + rng.normal([[[1]], [[1.1]], [[2]]], 0.01, (3, 30, 1))
    scores[2, 4] = 1e6
    assert ranked(scores).p_best.tolist() == [1, 0, 0]


def test_a_run_is_named_by_its_own_key_among_unpaired_methods():
    scores = np.random.default_rng(1).normal(5, 1, (3, 2, 20))
    scores[1, 1, 3] = 1e6
    table = long_table(**dict(zip("ABC", scores, strict=True)))
    table["replicate"] += table["method"].map({"A": 0, "B": 100, "C": 200})
    assert "scenario=2, replicate=104" in words(
        study_from(table, better="lower", paired=False).rank()
    )


def test_a_winner_that_owes_its_place_to_one_run_is_named():
    scores = np.random.default_rng(1).normal([[[0]], [[0.1]], [[0.5]]], 0.3, (3, 1, 30))
    scores[0, 0, 9] = 40
    ranking = ranked(scores, "higher")
    assert ranking.methods[0] == "A"
    assert "replicate=10" in words(ranking)


@pytest.mark.parametrize("study", [{}, {"paired": False}], ids=str)
def test_copied_rows_are_named(study):
    ranking = ranked(np.tile(np.random.default_rng(1).normal(size=(3, 2, 6)), 10), study=study)
    assert ranking.diagnostics().loc["copied_replicates", "matters"]
    assert "the SE should be 3.16 times as large" in words(ranking)


def test_the_task_that_decides_the_automl_benchmark_is_named(tmp_path):
    study = automl()
    ranking = study.rank(seed=1)
    assert "Without task 'dionis', h2oautoml would lead" in words(ranking)
    assert "in 35 of the 39 tasks" in words(ranking)
    assert ranking.tipping_points()["amount"].iloc[0] == approx(0.0095, abs=5e-5)
    flips = ranking.sensitivity(leave_out=["dionis"], failures=["drop"]).flips()
    assert set(flips.xs("mean", level="target")["winner"]) == {"h2oautoml"}
    report = study.report(tmp_path / "report.html", seed=1).read_text("utf-8")
    assert "dionis" in report.split("Ranking</h2>")[0]
    assert "0.009" in report.split("let any rival win")[1][:1000]
    assert "changed a conclusion:" in report


def test_leaving_a_scenario_out_is_ranking_without_it():
    scores = np.random.default_rng(1).normal(size=(3, 4, 25))
    sweep = ranked(scores, study={"shared_seeds": False}).sensitivity(leave_out=True).summary()
    expected = ranked(scores[:, 1:], study={"shared_seeds": False}).summary().iloc[0]
    assert list(sweep.loc["leave_out"].index.unique("choice")) == ["1", "2", "3", "4"]
    assert sweep.loc[("leave_out", "1", "mean", "classical"), LIMITS].tolist() == approx(
        expected[LIMITS].tolist()
    )


@pytest.mark.parametrize("shape", [(1, 20), (6, 5)])
def test_clean_rankings_seldom_get_notes(shape):
    rng = np.random.default_rng(1)
    assert np.mean([ranking_notes(rng, 4, shape, 0)["noted"] for _ in range(100)]) < 0.1


def test_two_scenarios_that_outweigh_the_rest_are_named():
    scores = np.random.default_rng(1).normal([[[0.02]], [[0]], [[1]]], 0.01, (3, 20, 10))
    scores[0, :2] -= 1
    assert "B is ahead of A in 18 of the 20 scenarios" in words(ranked(scores))
    assert "B is clearly better than A in 1 scenario ('2')" in words(
        ranked(scores[:, 1:3] - np.array([[[0]], [[0.1]], [[0]]]))
    )


def test_copied_outcomes_are_named():
    outcomes = np.random.default_rng(1).random((3, 1, 12)) < 0.5
    assert "the SE should be 3.16 times as large" in words(ranked(np.tile(outcomes, 10)))
