from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats

import bayesbench as bb
from bayesbench.analysis.ranking.questions import win_counts
from tests.support import BAKEOFF, long_table, row, shared, study_from, study_of_differences, words

NUMBERS = ["estimate", "se", "lower", "upper"]


def scores(seed=1, methods="ABCD", shape=(6, 15), gap=0.15):
    rng = np.random.default_rng(seed)
    common = rng.normal(size=shape)
    return {
        m: 10
        - gap * k
        + common
        + rng.normal(0, 0.3, (shape[0], 1))
        + rng.normal(0, 0.5 + 0.2 * k, shape)
        for k, m in enumerate(methods)
    }


def ranked(data, study=None, **options):
    return study_from(long_table(**data), **(study or {})).rank(**({"seed": 1} | options))


def classical(table):
    return table.xs("classical", level="approach")


@pytest.mark.parametrize(
    ("design", "options", "binary"),
    [
        ({}, {}, False),
        ({}, {"target": "population"}, False),
        ({}, {"scale": "ratio"}, False),
        ({"paired": False}, {}, False),
        ({"shared_seeds": True}, {}, False),
        ({"test_share": 0.1}, {}, False),
        ({"weights": {s: s for s in range(1, 7)}}, {}, False),
        ({}, {}, True),
        ({"paired": False}, {}, True),
    ],
    ids=str,
)
def test_unadjusted_contrasts_are_those_of_compare(design, options, binary):
    data = {m: x > 10 if binary else x for m, x in scores().items()}
    study = study_from(long_table(**data), **design)
    table = study.rank(seed=1, **options).contrasts("none")
    for a, b in table.index.droplevel("approach").unique():
        fit = study.compare(a, b, scale=options.get("scale", "difference"), seed=1)
        target = options.get("target", "fixed")
        assert table.loc[(a, b, "classical")].tolist() == approx(row(fit, target)[NUMBERS].tolist())
        limits = row(fit, target, "posterior")[["lower", "upper"]].to_numpy(float)
        assert table.loc[(a, b, "posterior"), ["lower", "upper"]].tolist() == approx(
            limits, abs=0.15 * np.ptp(limits)
        )


def test_contrasts_add_up_and_the_draws_have_their_errors():
    ranking = ranked(scores(), draws=40_000)
    a, b, c = ranking.methods[:3]
    table = ranking.contrasts("none").xs("posterior", level="approach")
    draws = ranking.posterior["mean"]
    assert table.loc[(a, c), "estimate"] == approx(
        table.loc[[(a, b), (b, c)], "estimate"].sum(), abs=1e-3
    )
    lead = draws.sel(candidate=a) - draws.sel(candidate=c)
    assert lead.quantile([0.025, 0.975]).to_numpy() == approx(
        table.loc[(a, c), ["lower", "upper"]].tolist(), abs=0.01
    )


def test_relabelling_changes_nothing():
    data = scores()
    renamed = ranked(dict(zip(["z", "y é", "=x", "10"], data.values(), strict=True)))
    assert renamed.summary().to_numpy(float) == approx(
        ranked(data).summary().to_numpy(float), nan_ok=True
    )


@pytest.mark.parametrize("noise", [1e2, 1e6])
def test_a_noisy_bad_method_changes_no_other_contrast(noise):
    data = scores()
    before = ranked(data).contrasts("none")
    after = (
        ranked(data | {"bad": np.random.default_rng(2).normal(-noise, noise, (6, 15))})
        .contrasts("none")
        .loc[before.index]
    )
    pd.testing.assert_frame_equal(classical(after), classical(before))
    assert after.to_numpy() == approx(before.to_numpy(), abs=0.05 * before["se"].min())


def test_rank_sets_and_best_set_of_a_near_tie():
    noise = np.linalg.qr(
        np.column_stack([np.ones(50), np.random.default_rng(1).normal(size=(50, 3))])
    )[0][:, 1:].T
    data = {
        m: [mean + x * 0.01 * (49 * 50 / 2) ** 0.5]
        for m, mean, x in zip("ABC", [0.801, 0.8, 0.6], noise, strict=True)
    }
    ranking = ranked(data)
    assert classical(ranking.contrasts())["se"].tolist() == approx([0.01] * 3)
    for approach in ("classical", "posterior"):
        table = ranking.summary().xs(approach, level="approach")
        assert table[["rank_lower", "rank_upper"]].to_numpy().tolist() == [[1, 2], [1, 2], [3, 3]]
        assert table["in_best_set"].tolist() == [True, True, False]
    # Equal independent errors make max-t Tukey's studentised range.
    half = ranking.contrasts().eval("(upper - lower) / 0.02")
    assert half.tolist() == approx(
        [stats.studentized_range.ppf(0.95, 3, 49) / 2**0.5] * 6, abs=0.04
    )
    assert classical(ranking.contrasts("bonferroni")).eval(
        "(upper - lower) / 0.02"
    ).tolist() == approx([stats.t.ppf(1 - 0.025 / 3, 49)] * 3)
    against = ranking.contrasts(against="C")
    assert list(classical(against).index) == [("A", "C"), ("B", "C")]
    assert against.eval("(upper - lower) / 0.02").tolist() == approx(
        [2.277] * 4, abs=0.04
    )  # Dunnett's


def test_two_methods_have_closed_form_probabilities_and_regret():
    data = scores(3, "AB", (1, 200), 0.02)
    ranking, t = ranked(data, draws=200_000), bb.classical.paired_t(data["A"][0], data["B"][0])
    z = abs(t.estimate) / t.se
    top = ranking.summary(margin=0.05).loc[(ranking.methods[0], "posterior")]
    assert top["p_best"] == approx(stats.t.cdf(z, 199), abs=0.004)
    assert top["regret"] == approx(t.se * (stats.norm.pdf(z) - z * stats.norm.sf(z)), rel=0.05)
    assert top["p_near_best"] == approx(stats.t.cdf(z + 0.05 / t.se, 199), abs=0.004)
    assert ranking.rank_probabilities().sum(axis=1).tolist() == approx([1, 1])


def test_identical_methods_share_first_place():
    data = scores(methods="AB", gap=5)
    table = ranked(data | {"copy": data["A"]}).summary().xs("posterior", level="approach")
    assert table["p_best"].tolist() == [0.5, 0.5, 0]
    assert table["in_best_set"].tolist() == [True, True, False]


def test_a_clear_winner_needs_no_correction():
    table = ranked(scores(gap=5), {"better": "lower"}).winner().loc["D"]
    assert table.loc["corrected"].tolist() == approx(
        table.loc["naive"].tolist(), abs=0.08 * table["se"].iloc[0]
    )


@pytest.mark.parametrize("failure", [np.inf, -np.inf, np.nan])
def test_a_failure_never_wins(failure):
    data = {"A": [[2.0, 2.1]], "B": [[2.5, 2.6]], "C": [[failure] * 2]}
    with pytest.raises(ValueError, match="C failed 2 of 2"):
        ranked(data, {"better": "lower"})
    ranking = ranked(data, {"better": "lower", "failures": "worst"})
    assert ranking.methods[0] == "A"
    assert classical(ranking.wins())["estimate"]["C"] == 0


def won_by(winners):
    return {
        m: [[float(m == winner) + 0.5 for winner in winners]] for m in sorted(set(winners) | {"B"})
    }


def test_worked_first_place_frequencies():
    table = (
        np.array(
            [
                [80, 78, 75],
                [76, 79, 77],
                [81, 80, 82],
                [78, 77, 76],
                [74, 76, 75],
                [83, 82, 81],
                [77, 78, 79],
                [80, 81, 78],
            ]
        )
        / 100
    )
    wins = classical(ranked({m: [x] for m, x in zip("ABC", table.T, strict=True)}).wins())
    assert wins["estimate"].to_dict() == {"A": 0.375, "B": 0.375, "C": 0.25}
    assert wins.loc["A", "se"] == approx(0.171, abs=5e-4)
    wins = classical(ranked(won_by("A" * 54 + "B" * 36 + "C" * 10)).wins())
    assert wins["estimate"].tolist() == approx([0.54, 0.36, 0.10])
    assert wins.loc["A", ["lower", "upper"]].tolist() == approx([0.4427, 0.6344], abs=1e-4)


def test_worked_differences_between_win_frequencies():
    close = classical(ranked(won_by("A" * 55 + "B" * 45)).win_differences()).iloc[0]
    assert close.tolist() == approx([0.10, 0.10, -0.0951, 0.2877], abs=5e-5)
    sweep = classical(ranked(won_by("A" * 10)).win_differences()).iloc[0]
    assert sweep[["lower", "upper"]].tolist() == approx([0.445, 1], abs=5e-4)


def test_worked_weighted_scores_within_each_replicate():
    first = {"A": [0.80, 0.40], "B": [0.72, 0.70], "C": [0.75, 0.55]}
    data = {
        m: np.column_stack([x, *([float(m == winner)] * 2 for winner in "BCAC")])
        for m, x in first.items()
    }
    ranking = ranked(data, {"weights": {1: 0.7, 2: 0.3}})
    contests = win_counts(ranking._record, "replicate").runs
    assert dict(zip(contests.methods, contests.values[0], strict=True)) == approx(
        {"A": 0.680, "B": 0.714, "C": 0.690}
    )
    assert classical(ranking.wins())["estimate"].to_dict() == approx({"A": 0.2, "B": 0.4, "C": 0.4})
    assert classical(ranking.wins("run"))["estimate"]["A"] == approx(0.7 * 2 / 5 + 0.3 / 5)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, {"A": 0.5, "B": 0.5}),
        ({"ties": "separate"}, {"A": 0.25, "B": 0.25, "(tie)": 0.5}),
        ({"ties": "among_best"}, {"A": 0.75, "B": 0.75}),
        ({"ties": "among_best", "tolerance": 2}, {"A": 1, "B": 1}),
    ],
)
def test_tie_rules(options, expected):
    ranking = ranked({"A": [[3, 2, 1, 2]], "B": [[1, 2, 3, 2]]}, **options)
    assert classical(ranking.wins())["estimate"].to_dict() == expected
    assert classical(ranking.rank_frequencies()).loc[("A", 1), "estimate"] == expected["A"]
    if not options:
        assert classical(ranking.wins()).loc["A", "se"] == approx(0.204, abs=5e-4)


def test_rank_frequencies_match_average_ranks():
    data = {m: x.round() for m, x in scores().items()}
    table = classical(ranked(data).rank_frequencies("run"))["estimate"].unstack()
    expected = stats.rankdata(-np.array(list(data.values())), axis=0).mean(axis=(1, 2))
    assert (table @ table.columns.to_numpy())[list(data)].tolist() == approx(expected)
    assert table.sum().tolist() == approx([1] * 4)


def test_replicate_wins_need_equal_counts():
    ranking = ranked({m: [x[0], x[1, :9]] for m, x in scores().items()})
    with pytest.raises(ValueError, match="unit='run'"):
        ranking.wins()
    assert classical(ranking.wins("run"))["estimate"].sum() == approx(1)


def test_the_share_of_scenarios_won_is_uncertain_where_the_means_are():
    def share(gap):
        rng = np.random.default_rng(1)
        lead = np.where(np.arange(8) < 6, gap, -gap)[:, None]
        return (
            ranked({"A": lead + rng.normal(size=(8, 10)), "B": rng.normal(size=(8, 10))})
            .wins("scenario")
            .loc["A"]
        )

    assert share(10)[["estimate", "lower", "upper"]].to_numpy() == approx(0.75)
    assert (share(0.1).eval("upper - lower") >= 0.5).all()


def test_scenario_posteriors_agree_with_the_pairs_and_ignore_the_executor():
    study = study_from(long_table(**scores()))
    table = study.rank(seed=1).scenarios()
    means = table["mean"].xs("posterior", level="approach").unstack()
    pair = study.compare("A", "B", seed=1).scenarios().xs("posterior", level="approach")
    assert (means["A"] - means["B"]).tolist() == approx(
        pair["estimate"].tolist(), abs=pair["se"].min()
    )
    with ThreadPoolExecutor(2) as pool:
        pd.testing.assert_frame_equal(study.rank(seed=1, executor=pool).scenarios(), table)


def test_one_score_per_scenario_ranks_the_population():
    data = {m: x[:, :1] for m, x in scores().items()}
    ranking = ranked(data)
    assert classical(ranking.summary()).loc["A", "upper"] == approx(
        bb.classical.scenario_t(data["A"][:, 0]).upper
    )
    assert "ranking is of population means" in words(ranking)
    assert (ranking.wins("scenario").eval("upper - lower") > 0.2).all()


@pytest.mark.parametrize(
    "design", [{}, {"paired": False}, {"shared_seeds": True}, {"test_share": 0.2}], ids=str
)
def test_the_bootstrap_has_the_classical_errors(design):
    ranking = ranked(scores(gap=0.05), {"shared_seeds": False} | design)
    table, summary = ranking.bootstrap(4000).droplevel("approach"), ranking.summary()
    assert table["se"].tolist() == approx(classical(summary)["se"].tolist(), rel=0.06)
    unpooled = ranking.posterior["mean"].to_numpy()[0].argmax(axis=1)
    assert table["share_first"].tolist() == approx(
        np.bincount(unpooled, minlength=4) / 4000, abs=0.05
    )


def test_aggregates_match_scipy():
    data, rng = scores(shape=(6, 20)), np.random.default_rng(1)
    ranking, a = ranked(data, {"shared_seeds": False}), data["A"]
    table = ranking.aggregates(resamples=4000).loc["A"]
    assert table["estimate"].tolist() == approx(
        [stats.trim_mean(a, 0.25, axis=None), np.median(a.mean(axis=1)), a.mean()]
    )
    resampled = a[np.arange(6)[:, None], rng.integers(20, size=(4000, 6, 20))]
    expected = [
        stats.trim_mean(resampled.reshape(4000, -1), 0.25, axis=1).std(),
        np.median(resampled.mean(axis=2), axis=1).std(),
    ]
    assert table["se"].iloc[:2].tolist() == approx(
        np.multiply(expected, (20 / 19) ** 0.5), rel=0.06
    )
    assert ranking.profile([9, 11]).loc["A", "estimate"].tolist() == approx(
        [(a > 9).mean(), (a > 11).mean()]
    )


def test_costs_follow_the_weights():
    frame = pd.read_csv(bb.example_path()).query("method == 'lad'")
    ranking = bb.example_study(weights="n").rank(cost="seconds", seed=1)
    table, weights = ranking.costs(limit=0.0012).loc["lad", "estimate"], frame["n"]
    seconds = frame["seconds"]
    assert table.tolist() == approx(
        [
            np.average(seconds, weights=weights),
            np.average(np.log(seconds), weights=weights),
            float(np.quantile(seconds, 0.9, weights=weights, method="inverted_cdf")),
            np.average(seconds > 0.0012, weights=weights),
        ]
    )


def test_pareto_front_and_trade_off():
    table = long_table(**scores(methods="ABC", gap=2))
    table["cost"] = table["method"].map({"A": 10, "B": 1, "C": 5}) + np.random.default_rng(
        1
    ).normal(0, 0.1, len(table))
    ranking = study_from(table).rank(cost="cost", seed=1)
    assert ranking.pareto()["p_front"].to_dict() == {"A": 1, "B": 1, "C": 0}
    assert ranking.trade_off(0.01).methods[0] == "A"
    means = classical(ranking.trade_off(0.5).summary())["mean"]
    assert means.to_dict() == approx(
        table.eval("score - 0.5 * cost").groupby(table["method"]).mean().to_dict()
    )


def test_published_benchmarks():
    assert bb.Study(shared("tsc_bakeoff_112.csv.gz"), **BAKEOFF).rank(seed=1).methods[:2] == [
        "HC2",
        "MR-Hydra",
    ]
    options = {"method": "algorithm", "scenario": "game", "replicate": "run", "paired": False}
    atari = bb.Study(shared("atari100k.csv"), score="hns", better="higher", **options).rank(seed=1)
    assert classical(atari.summary()).loc["IRIS", "mean"] == approx(1.046, abs=5e-4)
    assert (atari.contrasts()["se"] > 0).all()
    assert np.isnan(atari.aggregates("iqm", resamples=100).loc["MuZero", "lower"]).all()


def test_a_failed_run_still_pays_its_cost():
    table = long_table(A=[[0.8, np.nan] * 10], B=[[0.79, 0.81] * 10]).assign(cost=60)
    means = classical(study_from(table, failures=0.0).rank(cost="cost").trade_off(0.02).summary())
    assert means["mean"].to_dict() == approx({"B": -0.4, "A": -0.8})


def test_costs_cover_the_scenarios_that_the_ranking_does():
    table = long_table(A=[[1, 2], [np.nan] * 2], B=[[2, 4], [1, 3]]).eval(
        "cost = 1000 ** (scenario - 1)"
    )
    assert (
        study_from(table, failures="drop").rank(cost="cost").costs().loc[("A", "mean"), "estimate"]
        == 1
    )


def test_a_method_with_few_runs_keeps_its_own_width():
    data = {m: x[:1] for m, x in scores(shape=(1, 50)).items()} | {"E": [[10.9, 11.2, 11.0]]}
    limits = ranked(data, {"paired": False}).summary().loc["E", ["lower", "upper"]].to_numpy()
    assert limits[1] == approx(limits[0], abs=0.02)


def test_replicates_are_never_joined_by_position():
    table = long_table(**scores(methods="AB", shape=(2, 6))).drop(index=[0, 11])
    with pytest.raises(ValueError, match="unit='run'"):
        study_from(table, failures="drop").rank().wins()


def test_a_policy_that_does_not_punish_failure_is_pointed_out():
    assert "failing costs nothing" in words(
        ranked({"A": [[1], [2], [3]], "B": [[0], [np.nan], [1]]}, {"failures": "worst"})
    )


@pytest.mark.parametrize("target", ["fixed", "population"])
@pytest.mark.parametrize("score", ["sqerr", "covered"])
def test_a_pairs_rows_are_those_of_compare(target, score):
    study = bb.example_study(score=score)
    table = study.rank(target=target, seed=1).contrasts("none", against="lad")
    for (a, b, approach), found in table.iterrows():
        wanted = study.compare(a, b, draws=5000, seed=2).summary().loc[(target, approach)]
        slack = 0.1 * (wanted["upper"] - wanted["lower"]) if approach == "posterior" else 1e-12
        for name in ("estimate", "lower", "upper"):
            assert found[name] == approx(wanted[name], abs=slack)


def close_field(means, **others):
    """Methods with exactly these means, each with a standard error of 1."""
    noise = np.linalg.qr(
        np.column_stack([np.ones(400), np.random.default_rng(1).normal(size=(400, 12))])
    )[0]
    noise = noise[:, 1:].T * np.sqrt(400 * 399)
    scores = {f"m{k}": [mean + noise[k]] for k, mean in enumerate(means)}
    scores |= {name: [mean + sd * noise[-1]] for name, (mean, sd) in others.items()}
    return study_from(long_table(**scores)).rank(draws=40_000, seed=1)


def test_p_best_in_a_close_field_is_that_of_the_normal_hierarchy():
    means, rng = np.array([1.8, 1.0, 0.6, 0.1, -0.2, -0.5, -1.3]), np.random.default_rng(1)
    # Gelman et al.'s one-way model with a flat prior on the spread, on a grid.
    variance = 1 + np.linspace(0, 15, 3000) ** 2
    density = variance**-3 * np.exp(-7 * means.var() / variance / 2)
    variance = rng.choice(variance, (100_000, 1), p=density / density.sum())
    kept = 1 - 1 / variance
    truths = kept * means + np.sqrt(kept) * rng.normal(size=(100_000, 7))
    ranking = close_field(means)
    assert ranking.p_best == approx(np.bincount(truths.argmax(axis=1)) / 100_000, abs=0.01)
    assert ranking.rank_probabilities()[1].tolist() == approx(ranking.p_best)
    assert ranking.summary()["mean"].tolist() == approx(means.repeat(2))


@pytest.mark.parametrize("other", [(-500, 1), (0, 100)], ids=["far off", "noisy"])
def test_one_odd_method_leaves_the_pooling_of_the_others_alone(other):
    means, names = [1.5, 0.5, 0.0, -0.4], ["m0", "m1", "m2", "m3"]

    def chances(ranking):
        draws = ranking.posterior["pooled_mean"].sel(candidate=names).to_numpy()[0]
        return np.bincount(draws.argmax(axis=1)) / len(draws)

    assert chances(close_field(means, odd=other)) == approx(chances(close_field(means)), abs=0.012)


def test_many_steady_methods_far_behind_leave_p_best_alone():
    rng = np.random.default_rng(0)
    close = {f"m{i}": rng.normal(size=(10, 10)) for i in range(6)}
    far = {f"f{i}": rng.normal(-50, 0.05, (10, 10)) for i in range(7)}
    alone, among = (
        study_from(long_table(**x), shared_seeds=False).rank(draws=20_000, seed=1).p_best[:6]
        for x in (close, close | far)
    )
    assert among == approx(alone, abs=0.02)


def test_scenario_wins_allow_for_many_narrow_losses():
    truth, rng, covered = np.repeat([4, -0.5], [5, 15]) / 20**0.5, np.random.default_rng(1), []
    for seed in range(40):
        study = study_of_differences(truth[:, None] + rng.normal(size=(20, 20)))
        wins = study.rank(draws=100, seed=seed).wins("scenario").loc[("A", "posterior")]
        covered.append(wins["lower"] - 1e-9 <= 0.25 <= wins["upper"])
    assert np.mean(covered) >= 0.75


def test_scenario_limits_of_a_ranking_can_hold_together():
    ranking = ranked(scores())
    cells = len(ranking.scenarios()) / 2
    assert ranking.scenarios(adjust="bonferroni").equals(ranking.scenarios(1 - 0.05 / cells))
