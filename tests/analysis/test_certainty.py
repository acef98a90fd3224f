"""No interval claims more than the scores give, on whatever scale or offset they are written."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import bayesbench as bb
from tests.support import long_table, row, study_from, words

FIGURES, LIMITS = ["estimate", "se", "lower", "upper"], ["lower", "upper"]
SCALES = [(0, 100), (-1, 1), (1, 2), (0.25, 0.75), (1e14, 1e14 + 1)]


def compared(a, b, study=None, **options):
    return study_from(long_table(A=a, B=b), **(study or {})).compare("A", "B", seed=1, **options)


def test_three_pairs_of_100_and_0_are_inconclusive():
    fit = compared([[100] * 3], [[0] * 3])
    tango = bb.classical.tango(3, 0, 3)
    assert row(fit)[LIMITS].tolist() == approx([100 * tango.lower, 100])
    assert row(fit)["verdict"] == "inconclusive"
    assert "0/100 scores" in words(fit)
    assert "have a constant difference" in words(fit)


@pytest.mark.parametrize(("low", "high"), SCALES)
@pytest.mark.parametrize("paired", [True, False])
@pytest.mark.parametrize("shape", [(1, 12), (5, 8), (15, 1)])
def test_two_values_are_outcomes_on_another_scale(low, high, paired, shape):
    a, b = np.random.default_rng(1).random((2, *shape)) < [[[0.8]], [[0.4]]]
    plain, scaled = (
        study_from(long_table(A=x + (y - x) * a, B=x + (y - x) * b), paired=paired)
        for x, y in [(0, 1), (low, high)]
    )
    expected, found = (x.compare("A", "B", draws=200, seed=1) for x in (plain, scaled))
    tables = [x.summary() for x in (expected, found)]
    step = np.where(tables[0].index.isin(["win_rate"], "target"), 1, high - low)[:, None]
    assert tables[1][FIGURES].to_numpy() / step == approx(tables[0][FIGURES].to_numpy(), abs=1e-6)
    assert tables[1]["verdict"].equals(tables[0]["verdict"])
    own, own_scaled = (
        x.rank(draws=200, seed=1).summary()[LIMITS].to_numpy() for x in (plain, scaled)
    )
    assert (own_scaled - low) / (high - low) == approx(own, abs=max(1e-9, 4e-16 * high))


@pytest.mark.parametrize("top", [1, 100, 5])
def test_unanimous_scores_take_their_scale_from_the_study(top, tmp_path):
    others = {"C": [[0, top] * 10]} if top == 5 else {}
    fit = study_from(long_table(A=[[top] * 20], B=[[top] * 20], **others)).compare("A", "B")
    fit.save(tmp_path / "fit.nc")
    assert row(fit)["upper"] == approx(0.1611 * top, rel=1e-3)
    assert bb.load(tmp_path / "fit.nc").summary(0.7).equals(fit.summary(0.7))


def with_epochs(a, b, **options):
    keys = pd.MultiIndex.from_product(map(range, a.shape), names=["question", "epoch"])
    table = pd.concat(
        {m: pd.Series(x.ravel(), keys) for m, x in {"A": a, "B": b}.items()}, names=["method"]
    )
    return bb.Study(
        table.rename("score"), score="score", better="higher", within="epoch", **options
    )


@pytest.mark.parametrize("top", [1, 100])
@pytest.mark.parametrize("role", ["replicate", "scenario"])
def test_averages_of_outcomes_keep_their_width_and_bounds(top, role):
    scores = np.full((30, 4), float(top))
    scores[7, 2] = 0
    study = with_epochs(scores, scores, **{role: "question"})
    summary = study.compare("A", "B", margin=0.01 * top, seed=1).summary().iloc[:2]
    assert summary["upper"].between(0.05 * top, 0.12 * top).all()
    assert set(summary["verdict"]) == {"inconclusive"}
    own = study.rank(seed=1).summary()
    assert own["upper"].max() <= top
    assert own["lower"].between(0.8 * top, 0.95 * top).all()


def test_epochs_that_vary_buy_precision():
    a, b = 1.0 * (np.random.default_rng(1).random((2, 400, 8)) < 0.6)
    fit = with_epochs(a, b, replicate="question").compare("A", "B", seed=1)
    t = bb.classical.paired_t(a.mean(axis=1), b.mean(axis=1))
    for approach in ("classical", "posterior"):
        assert row(fit, approach=approach)[LIMITS].tolist() == approx(
            [t.lower, t.upper], abs=0.2 * t.se
        )
    assert row(fit)["se"] == approx(t.se)
    wins = (1 + np.sign(a.mean(axis=1) - b.mean(axis=1)).mean()) / 2
    assert fit.summary().loc["win_rate", "estimate"].tolist() == approx([wins] * 2, abs=0.003)


def everything(scores, **design):
    study = study_from(long_table(**dict(zip("ABC", scores, strict=True))), **design)
    fit, ranking = study.compare("A", "B", seed=1), study.rank(seed=1)
    return fit.summary(), ranking, ranking.summary()


@pytest.mark.parametrize("paired", [True, False])
@pytest.mark.parametrize(
    ("offset", "unit"),
    [(1e9, 2**-16), (1e14, 1), (-1e14, 1), ([[0], [1e14], [0], [0]], 1), (0, 1e95), (0, 1e-110)],
    ids=str,
)
def test_neither_an_offset_nor_a_unit_changes_a_conclusion(offset, unit, paired):
    scores = np.random.default_rng(1).normal([[[1]], [[0.8]], [[0]]], 3, (3, 4, 30)).round()
    expected, ranking, ranks = everything(scores, paired=paired)
    found, moved, moved_ranks = everything(np.add(offset, unit * scores), paired=paired)
    units = np.where(found.index.isin(["win_rate"], "target"), 1, unit)[:, None]
    assert (found[FIGURES] / units).to_numpy()[::2] == approx(expected[FIGURES].to_numpy()[::2])
    assert found["verdict"].equals(expected["verdict"])
    assert moved.methods == ranking.methods
    assert (moved_ranks["se"] / unit).tolist() == approx(ranks["se"].tolist(), rel=1e-3)
    assert moved.p_best == approx(ranking.p_best, abs=0.03)
    sets = ["rank_lower", "rank_upper", "in_best_set"]
    assert moved_ranks[sets].equals(ranks[sets])
    assert "Note" not in str(moved)
    if paired:
        assert moved.wins("run")["estimate"].tolist() == approx(
            ranking.wins("run")["estimate"].tolist()
        )


@pytest.mark.parametrize("change", [(1, 1e160), (1e200, 1), (1e-170, 1)], ids=str)
def test_scores_that_cannot_be_squared_are_refused_by_row(change):
    a, b = np.random.default_rng(1).uniform(1, 2, (2, 3, 5)) * change[0]
    a[1, 3] *= 3 * change[1]
    study = study_from(long_table(A=a, B=b))
    for analyse in (lambda: study.compare("A", "B"), study.rank):
        with pytest.raises(ValueError, match=r"score of A reaches .* at scenario=2, replicate=4"):
            analyse()
    given = pd.DataFrame({"d": a[:, 3], "se": b[:, 0]})
    with pytest.raises(ValueError, match="data row 2"):
        bb.compare_summaries(given, estimate="d", se="se", better="higher")
    with pytest.raises(ValueError, match="data row 2"):
        bb.performance(given, estimate="d", truth=0, method=None)
    with pytest.raises(ValueError, match="position 3"):
        bb.classical.paired_t(a[1])


def test_a_huge_score_does_not_stop_the_other_methods():
    a, b, c = np.random.default_rng(1).normal(size=(3, 3, 5))
    c[0, 0] = 1e300
    found = study_from(long_table(A=a, B=b, C=c)).compare("A", "B", seed=1)
    assert found.summary().equals(compared(a, b).summary())


def test_scenario_means_that_are_equal_up_to_rounding_keep_their_error():
    a = np.array([[0.1, 0.2, 0.6], [0.2, 0.4, 0.3], [0.7, 0.1, 0.1]])
    study = study_from(long_table(A=a, B=0 * a), shared_seeds=False)
    own = study.rank(target="population").summary().loc[("A", "classical"), LIMITS]
    assert own.tolist() == approx(row(study.compare("A", "B"), "population")[LIMITS].tolist())
    assert np.ptp(own) > 0.3


@pytest.mark.parametrize("failures", [-1, 0.5])
def test_a_score_for_failing_leaves_tied_outcomes_their_width(failures):
    scores = [[0, np.nan, *[1] * 28]]
    assert row(compared(scores, scores, {"failures": failures}, margin=0.01))["upper"] > 0.1


def test_levels_are_found_up_to_rounding():
    assert row(compared([[0.1 + 0.2, 0.3, 0.3]], [[0, 0, 0]]))["verdict"] == "inconclusive"


def test_outcomes_keep_their_width_in_every_table_of_a_ranking():
    table = long_table(A=[[1] * 30], B=[[1] * 29 + [0]], C=[np.linspace(0, 0.9, 30)])
    ranking, wilson = study_from(table).rank(seed=1), bb.classical.wilson(30, 30)
    for found in (
        ranking.summary(),
        ranking.bootstrap(),
        ranking.aggregates(),
        ranking.profile(0.5),
    ):
        assert found.loc["A", "lower"].tolist() == approx(
            [wilson.lower] * len(found.loc["A"]), abs=0.01
        )
        assert found["upper"].max() <= 1


@pytest.mark.parametrize("unit", [1e-90, 1e80])
def test_a_plan_does_not_depend_on_the_unit(unit):
    a, b = np.random.default_rng(1).normal(size=(2, 4, 8))
    plans = [compared(x * a, x * b).plan(half_width=0.1 * x).summary() for x in (1, unit)]
    assert plans[1]["cost"].tolist() == approx(plans[0]["cost"].tolist())
