"""Words say what was computed, and no option is ignored."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from pytest import approx

import bayesbench as bb
from bayesbench import cli
from tests.support import draws, fit_differences, long_table, row, study_from, words

NOISE = np.random.default_rng(1).normal(size=(4, 25))
UNIT = (NOISE - NOISE.mean(axis=1, keepdims=True)) / NOISE.std(axis=1, ddof=1, keepdims=True) * 5


def axes():
    return Figure(figsize=(7, 9)).subplots()


def test_reversals_between_scenarios_are_counted():
    text = words(fit_differences(UNIT[:2] + np.array([[18], [-4]])))
    assert "A is clearly better in 1 scenario and clearly worse in 1." in text
    assert "clearly worse" not in words(fit_differences(UNIT[:2] + np.array([[18], [-1]])))


def test_a_gain_that_is_probably_within_the_margin_says_so():
    fit = fit_differences(0.6 + 0.26 * UNIT[:1], margin=1)
    posterior = row(fit, approach="posterior")
    assert row(fit)["verdict"] == "better"
    assert "probably within the margin of 1" in words(fit)
    assert posterior["p_superior"] == approx((draws(fit, "fixed") > 1).mean())
    assert posterior["p_superior"] + posterior["p_equivalent"] == approx(1, abs=1e-3)
    mirrored = fit_differences(-0.6 - 0.26 * UNIT[:1], margin=1, study={"better": "lower"})
    assert row(mirrored, approach="posterior")["p_superior"] == posterior["p_superior"]


@pytest.mark.parametrize(
    ("target", "claim"),
    [
        (None, "A is better than B on average over these scenarios"),
        ("population", "Neither A nor B is shown to be better on average in the population"),
        ("new_scenario", "Neither A nor B is shown to be better in one more scenario"),
        ("win_rate", "A is better than B by its share of wins"),
    ],
)
def test_the_target_leads(target, claim, tmp_path):
    fit = fit_differences(UNIT + np.array([[20], [1], [-3], [9]]), target=target)
    assert claim in words(fit)
    assert claim[:30] in fit.plot(ax=axes()).get_title("left").replace("\n", " ")
    assert f"moves {target or 'fixed'} as reported" in words(fit.sensitivity(leave_out=1))
    assert {"new_scenario": "population"}.get(target, target or "fixed") in words(fit.plan())
    fit.save(tmp_path / "fit.nc")
    assert claim in " ".join(bb.load(tmp_path / "fit.nc").to_text(level=0.96).split())


def test_a_target_that_the_design_lacks_is_refused():
    with pytest.raises(ValueError, match="cannot answer target='population'"):
        fit_differences(UNIT[:1], target="population")
    with pytest.raises(ValueError, match="target must be one of 'fixed', 'win_rate', not"):
        fit_differences(UNIT[:1]).plan(target="population")


def test_priors_are_those_that_were_typed():
    with pytest.raises(ValueError, match=r"no parameter 'sd'.*'sigma'"):
        bb.Prior("Normal", mu=0, sd=0.002)
    with pytest.raises(ValueError, match="not vague but extreme"):
        bb.Prior("InverseGamma", alpha=0.001, beta=0.001)
    model = bb.Model(mean=bb.Prior("Normal", mu=0, sigma=1))
    fit = bb.example_study().compare("huber", "ols", scale="ratio", model=model, draws=100)
    for text in (words(fit), fit.methods_paragraph()):
        assert "prior on the mean log ratio" in text


def test_a_model_among_the_priors_is_fitted_whole():
    differences, model = UNIT * [[1], [1], [9], [9]] + [[0], [0], [20], [20]], bb.Model("normal")
    sweep = fit_differences(differences).sensitivity(priors=[model]).summary()
    expected = row(fit_differences(differences, model=model), "population", "posterior")
    assert (
        sweep.loc[("priors", "normal effects", "population", "posterior"), "estimate"]
        == expected["estimate"]
    )
    with pytest.raises(ValueError, match="student likelihood: likelihood='student' models paired"):
        fit_differences(UNIT, study={"paired": False}).sensitivity(
            priors=[bb.Model(likelihood="student")]
        )


def test_weights_that_no_row_would_use_are_refused():
    study = study_from(long_table(A=UNIT[:, :1], B=UNIT[:, 1:2]), weights={1: 1, 2: 1, 3: 1, 4: 5})
    for analyse in (study.rank, lambda: study.compare("A", "B")):
        with pytest.raises(ValueError, match="Leave weights= out"):
            analyse()


def test_a_plan_is_for_the_verdict_that_it_names():
    fit, rng = fit_differences(UNIT[:1] / 5, margin=0.2), np.random.default_rng(1)
    with pytest.raises(ValueError, match="would call the methods equivalent"):
        fit.plan(power=0.9, effect=0.1)
    size = int(fit.plan(power=0.9, effect=0.21).best("plug_in")["replicates"])
    studies = [bb.classical.paired_t(x) for x in rng.normal(0.21, 1, (1000, size))]
    better = [x.lower > 0 and not bb.classical.equivalence(x, 0.2).equivalent for x in studies]
    assert np.mean(better) == approx(0.9, abs=0.03)
    for ignored in ({"margin": 1}, {"power": 0.9, "chance": 0.5}):
        with pytest.raises(ValueError, match=list(ignored)[-1]):
            fit.plan(**ignored)


def test_a_sure_winner_with_a_wider_rank_set_is_explained():
    rng, explained = np.random.default_rng(1), 0
    for scores in rng.normal([[[1.1]], [[0]], [[0]], [[-5]], [[-9]]], 1, (40, 5, 1, 12)):
        ranking = study_from(long_table(**dict(zip("ABCDE", scores, strict=True)))).rank(seed=1)
        table = ranking.summary().xs("classical", level="approach")
        puzzling = table["in_best_set"].sum() == 1 and table["rank_upper"].iloc[0] > 1
        assert ("wider only because" in words(ranking)) == puzzling
        explained += puzzling
    assert explained


def measured(**options):
    table = long_table(A=NOISE[:2], B=NOISE[2:]).eval("p_missing = scenario ** 2 / 10000")
    table = table.assign(mean=table["p_missing"])
    keys = {"scenario": ["p_missing", "mean"], "replicate": "replicate"}
    return bb.performance(table, estimate="score", truth=0, **keys, **options)


def test_labels_are_never_rounded_and_levels_are_shown():
    result = measured()
    assert "0.0001,0.0001,A" in result.to_csv(rounded=True)
    assert "0.0004,0.0004,A" in result.to_csv(rounded=True)
    assert "0.0004" in str(bb.Table(result.summary()))
    assert "90% Monte Carlo limits" in result.to_markdown(level=0.9)
    assert f"{result.summary('bias', level=0.9)['upper'][0]:.2f})" in result.to_markdown(level=0.9)


def test_what_a_result_hands_out_is_a_copy():
    ranking, result = study_from(long_table(A=NOISE, B=-NOISE)).rank(seed=1), measured()
    before = str(ranking), str(result), ranking.p_best.tolist(), list(result.measures)
    ranking.p_best[:] = 0
    ranking.methods.reverse()
    result.measures.clear()
    assert (str(ranking), str(result), ranking.p_best.tolist(), result.measures) == before


def test_errors_recommend_only_policies_that_work():
    table = long_table(A=[[1, 2, np.nan]], B=[[2, 4, 3]])
    with pytest.raises(ValueError, match="failures='worst'") as unpaired:
        study_from(table, paired=False).compare("A", "B")
    assert "Fallback" not in str(unpaired.value)
    with pytest.raises(ValueError, match="Fallback") as estimates:
        bb.performance(table, estimate="score", truth=0, replicate="replicate")
    assert "worst" not in str(estimates.value)


def test_the_shell_takes_negative_numbers_and_a_target(capsys):
    options = "--score sqerr --better lower --scenario n,errors --replicate seed --failures -1e9"
    assert not cli.main(
        [
            "compare",
            str(bb.example_path()),
            "bisquare",
            "ols",
            *options.split(),
            "--target",
            "population",
        ]
    )
    text = " ".join(capsys.readouterr().out.split())
    assert "gets the score -1000000000" in text
    assert "on average in the population" in text


def test_long_labels_stay_distinct_in_plots():
    table = long_table(A=NOISE, B=-NOISE).rename(columns={"scenario": "correlation"})
    constant = dict.fromkeys(("sample_size", "errors", "missingness", "design"), "moderate")
    factors = [*list(constant)[:2], "correlation", *list(constant)[2:]]
    fit = study_from(table.assign(**constant), scenario=factors).compare("A", "B")
    labels = [x.get_text() for x in fit.plot(ax=axes()).get_yticklabels()]
    assert len(set(labels)) == len(labels) == 7


def test_an_ordered_categorical_keeps_its_order(tmp_path):
    order = ["low", "mid", "high"]
    table = long_table(A=np.vstack([NOISE, -NOISE[:2]]), B=np.zeros((6, 25)))
    table["dose"] = pd.Categorical.from_codes(table["scenario"] % 3, order, ordered=True)
    fit = study_from(table, scenario=["dose", "scenario"]).compare("A", "B", factors="dose", seed=1)
    fit.save(tmp_path / "fit.nc")
    for result in (fit, bb.load(tmp_path / "fit.nc")):
        assert list(result.coefficients(0.7).index.unique("term"))[1:] == [
            "dose[T.mid]",
            "dose[T.high]",
        ]
        assert result.scenarios(0.7).index[0][0].startswith("dose=low")
        assert [x.get_text() for x in result.plot("factor", ax=axes()).get_xticklabels()] == order
        high = result.predict({"dose": ["high"]})["estimate"].iloc[0]
        terms = result.coefficients().xs("classical", level="approach")["estimate"]
        assert high == approx(terms["Intercept"] + terms["dose[T.high]"])


def test_sizes_past_the_limits_are_refused():
    given = pd.DataFrame({"d": np.ones(100_001), "se": 1.0})
    with pytest.raises(ValueError, match="at most 100,000"):
        bb.compare_summaries(given, estimate="d", se="se", better="higher")
    with pytest.raises(ValueError, match="at most 10,000"):
        study_from(long_table(A=NOISE, B=-NOISE)).rank().profile(np.arange(10**6))


def test_a_few_ties_are_not_called_proof():
    scores = np.random.default_rng(1).random((5, 5))
    fit = study_from(long_table(A=scores, B=scores)).compare("A", "B")
    assert "up to 13% of further replicates" in words(fit)  # Wilson's z^2 / (25 + z^2)
