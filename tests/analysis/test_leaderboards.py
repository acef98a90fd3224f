"""Average ranks, their tests, rliable's figures and the paper's table."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats

import bayesbench as bb
from bayesbench.classical.ranks import holm, signed_rank_p
from bayesbench.cli import main
from tests.support import long_table, row, shared, study_from, words

SCORES = np.random.default_rng(0).normal([[[0.9]], [[0.8]], [[0.0]]], 0.5, (3, 8, 12))
TABLE = long_table(A=SCORES[0], B=SCORES[1], C=SCORES[2])


def classical(table):
    return table.xs("classical", level="approach")


@pytest.fixture(scope="module")
def ranking():
    return study_from(TABLE).rank(seed=1)


def test_the_bake_offs_reference_figures():
    keys = {"method": "classifier", "scenario": "dataset", "replicate": "resample"}
    study = bb.Study(shared("tsc_bakeoff_112.csv.gz"), score="accuracy", better="higher", **keys)
    ranking = study.rank(["HC2", "MR-Hydra", "RDST", "ROCKET"], seed=1)
    ranks, tests = classical(ranking.average_ranks()), ranking.rank_tests()
    assert ranks["estimate"].tolist() == approx([1.9464, 2.1250, 2.8348, 3.0938], abs=1e-4)
    assert tests.attrs["friedman"]["statistic"] == approx(63.654, abs=1e-3)
    assert tests.loc["HC2", "MR-Hydra"][:4].tolist() == approx([59, 7, 46, 0.10], abs=0.005)
    assert "112 datasets x 30 paired resamples" in words(ranking)
    assert "differ so much in scale" not in words(ranking)


@pytest.mark.parametrize(("size", "decimals"), [(6, 9), (9, 0), (30, 9), (30, 1), (80, 9), (80, 0)])
def test_wilcoxons_test_equals_scipys(size, decimals):
    differences = np.random.default_rng(size).normal(0.4, 1.5, size).round(decimals)
    method = stats.PermutationMethod() if size < 10 else "auto"  # as "auto" does from SciPy 1.15
    assert signed_rank_p(differences) == approx(stats.wilcoxon(differences, method=method).pvalue)


def test_friedmans_test_and_holms_steps(ranking):
    expected = stats.friedmanchisquare(*SCORES.mean(axis=2))
    assert list(ranking.rank_tests().attrs["friedman"].values()) == approx(list(expected))
    assert holm(np.array([0.04, 0.01, 0.03])) == approx([0.06, 0.03, 0.06])


def test_the_posterior_allows_for_error_in_each_scenarios_order(ranking):
    table = ranking.average_ranks()
    expected = stats.rankdata(-SCORES.mean(axis=2), axis=0).mean(axis=1)
    assert classical(table).loc[list("ABC"), "estimate"].tolist() == approx(expected)
    assert table.loc[("C", "posterior"), "lower"] > 2.7
    assert table.loc[("A", "posterior"), "upper"] - table.loc[("A", "posterior"), "lower"] > 0.3


def test_improvement_is_mann_and_whitneys_statistic_and_the_unpaired_win_rate():
    a, b = SCORES[0].round(1), SCORES[1, :, :5].round(1)
    expected = stats.mannwhitneyu(a, b, axis=1).statistic.mean() / 60
    study = study_from(long_table(A=a, B=b), paired=False)
    fit = study.compare("A", "B", seed=1).summary().loc["win_rate"]
    assert fit["estimate"].tolist() == approx([expected, expected], abs=0.005)
    improvement = study.rank(seed=1).improvement(against="B").loc["A", "B"]
    assert improvement.tolist() == approx(fit.loc["classical", improvement.index].tolist())
    mirrored = study.compare("B", "A", seed=1).summary().loc["win_rate", "classical"]
    assert mirrored["lower"] == approx(1 - improvement["upper"])


def test_ranking_each_run_leaves_the_scenarios_order_alone(ranking):
    flipped = TABLE.assign(score=-TABLE["score"])
    ranked = study_from(flipped, better="lower", normalize="rank").rank(seed=1)
    for question in ("rank_tests", "improvement", "average_ranks"):
        ours, raw = (getattr(x, question)().to_numpy() for x in (ranked, ranking))
        assert ours == approx(raw)


def test_the_iqm_trims_whole_runs_as_scipy_does():
    ranking = study_from(long_table(A=SCORES[0, :3, :5], B=SCORES[2, :3, :5])).rank(seed=1)
    expected = stats.trim_mean(SCORES[0, :3, :5], 0.25, axis=None)
    assert ranking.aggregates("iqm")["estimate"]["A", "iqm"] == approx(expected)


def test_the_optimality_gap(ranking):
    for optimum in (None, 0.5):
        gaps = ranking.aggregates("optimality_gap", optimum=optimum)["estimate"]
        best = optimum or 1
        assert gaps["A"].item() == approx(best - np.minimum(SCORES[0], best).mean())
    with pytest.raises(ValueError, match="optimum= is for"):
        ranking.aggregates("iqm", optimum=1)


def test_the_table_marks_the_best_and_those_not_told_apart(ranking, tmp_path):
    table = ranking.table(digits=2)
    cells = table.summary().set_index("scenario")
    for s, scores in enumerate(SCORES.transpose(1, 0, 2)):
        best = scores.mean(axis=1).argmax()
        for j, method in enumerate("ABC"):
            close = j != best and stats.ttest_rel(scores[j], scores[best]).pvalue > 0.025
            mark = "*" if j == best else "\N{DAGGER}" * int(close)
            expected = f"{scores[j].mean().round(2) + 0:.2f} ({stats.sem(scores[j]):.2f}){mark}"
            assert cells.loc[str(s + 1), method] == expected
    assert cells.index[-3:].tolist() == ["Mean score", "Average rank", "Times best"]
    latex = table.to_latex(caption="Scores", label="tab:a")
    assert (latex.count(r"\textbf"), latex.count(r"\midrule")) == (10, 2)
    table.save(tmp_path / "table.nc")
    assert bb.load(tmp_path / "table.nc").to_html() == table.to_html()
    assert ranking.table(across="scenario").summary()["method"].tolist() == ranking.methods


def test_the_diagram_joins_the_methods_that_are_not_told_apart():
    ranking = study_from(long_table(A=SCORES[0], B=SCORES[0, ::-1], C=SCORES[2] - 1)).rank(seed=1)
    ax = ranking.plot("critical_difference")
    (bar,) = (x.get_xdata() for x in ax.lines if x.get_linewidth() > 2)
    ranks = classical(ranking.average_ranks())["estimate"]
    assert [bar[0] <= ranks[x] <= bar[1] for x in "ABC"] == [True, True, False]
    assert any("Friedman" in x.get_text() for x in ax.texts)


def test_one_command_gives_the_diagram_and_the_table(tmp_path, capsys):
    TABLE.to_csv(tmp_path / "a.csv", index=False)
    options = "--score score --better higher --scenario scenario --replicate replicate --normalize "
    options += "between:C,2 --table leaderboard --digits 2 --format latex --diagram"
    assert main(["rank", str(tmp_path / "a.csv"), *options.split(), str(tmp_path / "a.pdf")]) == 0
    assert "Mean normalised score" in capsys.readouterr().out
    assert (tmp_path / "a.pdf").read_bytes().startswith(b"%PDF")


def test_the_words_use_the_users_nouns_and_leave_their_text_alone(tmp_path):
    table = TABLE.rename(columns={"scenario": "task", "replicate": "question_id"})
    table["method"] = table["method"].replace({"A": "best scenario model"})
    keys = {"scenario": "task", "replicate": "question_id", "notes": "Two seeds per scenario."}
    study = bb.Study(table, score="score", better="higher", **keys)
    fit = study.compare("best scenario model", "C", seed=1)
    assert "best scenario model is better than C on average over these tasks" in words(fit)
    assert "new_scenario" in words(fit)
    assert "Two seeds per scenario." in fit.methods_paragraph()
    page = study.report(tmp_path / "r.html", seed=1).read_text("utf-8")
    assert "8 tasks x 12 paired questions" in page
    assert page.index("Average ranks") < page.rindex("Design and failures")


def test_a_large_forest_plot_names_its_extremes():
    gaps = np.random.default_rng(0).normal(size=(60, 4))
    gaps[41] += 20
    fit = study_from(long_table(A=gaps, B=0 * gaps)).compare("A", "B", draws=100, seed=1)
    assert "42" in [x.get_text() for x in fit.plot().texts]
    assert row(fit)["estimate"] == approx(gaps.mean())


def test_the_regression_results_rank_whole_and_their_scales_are_named():
    keys = {"scenario": "dataset", "replicate": "resample", "absent": "not_run"}
    data = pd.read_csv(shared("tsml_regression.csv.gz"))
    raw = bb.Study(data, score="rmse", better="lower", **keys).rank(
        ["RIST", "DrCIF", "TSF"], seed=1
    )
    assert "1 dataset ('SteamPredictor') of 55" in words(raw)
    assert "use normalize='rank'" in words(raw)
    ranked = bb.Study(data, score="rmse", better="lower", normalize="rank", **keys).rank(seed=1)
    assert classical(ranked.summary())["mean"].sum() == approx(23 * 24 / 2)
    assert "failed" not in words(ranked)


def test_h2o_leads_the_automl_benchmark_by_rank():
    keys = {"method": "framework", "scenario": "task", "replicate": "fold", "failures": "worst"}
    study = bb.Study(
        shared("amlb2019_4h.csv"), score="score", better="higher", normalize="rank", **keys
    )
    assert study.rank(seed=1).methods[0] == "h2oautoml"


def test_the_aggregates_plot_has_a_panel_for_each(ranking):
    ax = ranking.plot("aggregates", which=["iqm", "optimality_gap"], optimum=0.5)
    assert [x.get_xlabel() for x in ax.child_axes] == ["IQM", "Optimality gap"]
    gaps = ranking.aggregates("optimality_gap", optimum=0.5)["estimate"]
    assert ax.child_axes[1].lines[0].get_xdata().tolist() == approx(gaps.tolist())


def test_any_result_becomes_a_bare_latex_table(ranking):
    latex = ranking.to_latex(caption="Means", digits=1)
    assert latex.startswith(r"\begin{table}")
    assert f" {SCORES[0].mean():.1f} " in latex


def test_the_shell_takes_clusters_reductions_and_absences(tmp_path, capsys):
    table = TABLE.assign(passage=TABLE["replicate"] // 3).iloc[8:]
    table.to_csv(tmp_path / "a.csv", index=False)
    options = "--score score --better higher --replicate scenario --within replicate --reduce best "
    options += "--absent not_run --table rank-tests"
    assert main(["rank", str(tmp_path / "a.csv"), *options.split()]) == 2
    assert "Rank tests need several scenarios" in capsys.readouterr().err
    options = "--score score --better higher --scenario scenario --replicate replicate "
    options += "--cluster passage --absent not_run"
    assert main(["compare", str(tmp_path / "a.csv"), "B", "C", *options.split()]) == 0
    assert "clustered by passage" in " ".join(capsys.readouterr().out.split())
