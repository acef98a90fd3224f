import numpy as np
import pytest
from pytest import approx
from scipy import stats

import bayesbench as bb
from bayesbench.data.matching import match
from bayesbench.estimation.contrast import Contrast
from bayesbench.estimation.estimand import FIXED
from bayesbench.estimation.looks import ANYTIME, ONCE
from tests.support import fit_differences, long_table, row, study_from, study_of_differences, words

SEPARATE = {"shared_seeds": False}


def mirrored(rng, scenarios, replicates, mean=0.0):
    """Differences with no skewness at all."""
    half = rng.normal(size=(scenarios, replicates // 2))
    return mean + np.hstack([half, -half])


def limits(looks, differences):
    contrast = Contrast.of(match(study_of_differences(differences, **SEPARATE)._table, ["A", "B"]))
    return looks.procedure(contrast, FIXED)(0.95)


@pytest.mark.parametrize("replicates", [40, 400, 2000])
def test_the_limits_are_those_of_the_confidence_sequence(replicates):
    x, differences = replicates / 5, mirrored(np.random.default_rng(1), 1, replicates)
    boundary = np.sqrt((1 + 1 / x) * np.log((1 + x) / 0.05**2))
    t = stats.t(replicates - 1).isf(stats.norm.sf(boundary))
    found = row(fit_differences(differences, anytime=True))
    assert found["upper"] == approx(t * stats.sem(differences[0]))
    assert found["interval"] == "anytime paired t"
    assert found["upper"] < 1.8 * row(fit_differences(differences))["upper"]


def test_only_the_classical_fixed_and_win_rate_rows_change():
    once, anytime = (
        bb.example_study().compare("huber", "ols", anytime=x, seed=1).summary()
        for x in (False, True)
    )
    wider = [("fixed", "classical"), ("win_rate", "classical")]
    assert anytime.drop(wider).equals(once.drop(wider))
    assert (anytime.loc[wider, "lower"] < once.loc[wider, "lower"]).all()
    assert (anytime.loc[wider, "upper"] > once.loc[wider, "upper"]).all()


@pytest.mark.parametrize(
    "draw",
    [
        lambda rng: rng.normal(size=(2, 320)),
        lambda rng: rng.exponential(size=(2, 320)) - 1,
    ],
    ids=["normal", "skewed"],
)
def test_they_hold_over_looks_at_which_ordinary_ones_do_not(draw):
    rng, misses = np.random.default_rng(1), []
    for _ in range(100):
        differences = draw(rng)
        found = [
            [limits(x, differences[:, :n]) for n in (20, 50, 125, 320)] for x in (ANYTIME, ONCE)
        ]
        misses.append([any(not x.lower <= 0 <= x.upper for x in looks) for looks in found])
    anytime, once = np.mean(misses, axis=0)
    assert anytime <= 0.06 < once


def test_a_ranking_has_the_comparisons_limits_at_bonferronis_level(tmp_path):
    study, methods = bb.example_study(), ["huber", "lad", "ols"]
    ranking, once = (study.rank(methods, anytime=x, seed=1) for x in (True, False))
    pair = row(study.compare("huber", "lad", anytime=True, seed=1), level=1 - 0.05 / 3)
    found = ranking.contrasts().loc[("huber", "lad", "classical")]
    assert found[["lower", "upper"]].tolist() == approx(pair[["lower", "upper"]].tolist())
    for table in ("summary", "contrasts", "wins"):
        ours, usual = (getattr(x, table)(*["run"][: table == "wins"]) for x in (ranking, once))
        assert ours.xs("posterior", level="approach").equals(
            usual.xs("posterior", level="approach")
        )
        assert (ours["upper"] > usual["upper"]).xs("classical", level="approach").all()
    assert ranking.winner()["upper"].is_monotonic_increasing
    assert "may be dropped" in words(ranking)
    ranking.save(tmp_path / "ranking.nc")
    assert (
        bb.load(tmp_path / "ranking.nc").contrasts(level=0.7).equals(ranking.contrasts(level=0.7))
    )


def test_a_saved_comparison_keeps_its_looks(tmp_path):
    fit = bb.example_study(score="covered", better="higher").compare("lad", "ols", anytime=True)
    fit.save(tmp_path / "fit.nc")
    assert row(bb.load(tmp_path / "fit.nc"), level=0.7).equals(row(fit, level=0.7))
    assert row(fit)["interval"] == "anytime Tango"


@pytest.mark.parametrize(
    ("replicates", "study", "options", "message"),
    [
        (8, {}, {}, "needs 30 replicates"),
        (20, {}, {"target": "population"}, "target='fixed'"),
        (20, {"test_share": 0.1}, {}, "independent replicates"),
    ],
)
def test_what_cannot_be_protected_is_refused(replicates, study, options, message):
    study = study_of_differences(mirrored(np.random.default_rng(1), 3, replicates), **study)
    for analyse in (lambda **x: study.compare("A", "B", **x), study.rank):
        with pytest.raises(ValueError, match=message):
            analyse(anytime=True, **options)


def test_an_extension_is_halfway_between_neymans_allocation_and_an_equal_one(tmp_path):
    differences = mirrored(np.random.default_rng(1), 3, 100)
    differences *= np.array([[0.1], [2], [4]]) / differences.std(axis=1, ddof=1, keepdims=True)
    fit = fit_differences(differences, study=SEPARATE)
    plan = fit.plan(budget=700, extend=True)
    allocation = plan.allocation(approach="plug_in")
    assert allocation["additional"].tolist() == approx([75, 231, 394], abs=2)
    assert (allocation["kept"] + allocation["additional"]).equals(allocation["total"])
    assert plan.best("plug_in")["cost"] == allocation["additional"].sum()
    assert plan.allocation("equal replicates")["total"].tolist() == [333] * 3
    plan.save(tmp_path / "plan.nc")
    assert bb.load(tmp_path / "plan.nc").allocation().equals(plan.allocation())
    assert fit.plan(budget=700).allocation("equal replicates")["kept"].sum() == 0


def test_a_goal_that_is_reached_needs_nothing_more():
    fit = bb.example_study().compare("huber", "ols", anytime=True, seed=1)
    plan = fit.plan(power=0.9, extend=True)
    assert not plan.allocation()["additional"].any()
    assert "already run reach this goal" in words(plan)


def test_the_power_of_an_extension_is_what_extensions_achieve():
    rng = np.random.default_rng(1)
    pilot = mirrored(rng, 2, 100, mean=0.12)
    fit = fit_differences(pilot, study=SEPARATE, anytime=True)
    plan = fit.plan(power=0.7, effect=0.15, extend=True)
    more = plan.allocation("equal replicates", "plug_in")["additional"].iloc[0]
    extended = (np.hstack([pilot, rng.normal(0.15, pilot.std(), (2, more))]) for _ in range(300))
    assert np.mean([limits(ANYTIME, x).lower > 0 for x in extended]) == approx(0.7, abs=0.08)
    assert "voids" not in words(plan)
    assert "voids" in words(fit_differences(pilot).plan(power=0.7, effect=0.15, extend=True))


def test_the_population_is_extended_by_new_scenarios():
    plan = bb.example_study().compare("huber", "ols", target="population", seed=1).plan(extend=True)
    best = plan.best()
    assert best["cost"] == approx(best["total_replicates"] - 1200)
    assert f"{best['scenarios'] - 12:.0f} new scenarios" in words(plan)
    assert plan.allocation()["additional"].sum() == best["cost"]


def test_unpaired_methods_can_be_extended():
    rng = np.random.default_rng(1)
    table = long_table(A=rng.normal(size=(2, 40)), B=rng.normal(size=(2, 40)))
    fit = study_from(table, paired=False).compare("A", "B", anytime=True, seed=1)
    half = (row(fit)["upper"] - row(fit)["lower"]) / 2
    total = fit.plan(half_width=half / 2, extend=True).allocation("equal replicates", "plug_in")
    assert total["total"].iloc[0] == approx(160, rel=0.1)


def test_a_distance_from_a_target_is_refused():
    keys = {"scenario": ["n", "errors"], "replicate": "seed", "failures": "drop"}
    bias = bb.performance(bb.example_path(), estimate="estimate", truth=1, **keys).study("bias")
    with pytest.raises(ValueError, match="distance from a target"):
        bias.compare("huber", "ols", anytime=True)


def test_methods_with_uneven_runs_are_not_extended_as_if_they_were_level():
    rng = np.random.default_rng(1)
    table = long_table(A=rng.normal(size=(4, 10)), B=rng.normal(size=(4, 200)))
    with pytest.raises(ValueError, match="Bring them level"):
        study_from(table, paired=False).compare("A", "B").plan(extend=True)


def test_a_sweep_at_the_first_look_tries_every_variant():
    fit = fit_differences(mirrored(np.random.default_rng(1), 3, 10), anytime=True)
    assert len(fit.sensitivity(leave_out=True).summary().index.unique("choice")) == 4
