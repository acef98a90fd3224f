import numpy as np
import pytest
from pytest import approx
from scipy import stats

import bayesbench as bb
from tests.support import fit_differences, long_table, normal_differences, study_from, words

PILOT = [[0.012, 0.018, -0.004, 0.020, 0.006, 0.008]]
SD = np.std(PILOT, ddof=1)


def equal(plan, approach="plug_in"):
    return plan.summary().loc[("equal replicates", approach)]


def test_the_worked_example_and_its_chance():
    plan = fit_differences(PILOT).plan(half_width=0.005)
    assert equal(plan)["replicates"] == 15
    assert equal(plan, "posterior")["replicates"] > 15
    for approach in ("plug_in", "posterior"):
        count, chance = equal(plan, approach)[["replicates", "chance"]]
        # The ratio of the new variance to the pilot's is F-distributed.
        assert chance == approx(
            stats.f.cdf(count * (0.005 / SD / stats.t.ppf(0.975, count - 1)) ** 2, count - 1, 5),
            abs=0.015,
        )


def test_power_is_the_noncentral_ts():
    def power(count):
        return stats.nct.sf(stats.t.ppf(0.975, count - 1), count - 1, 0.004 * count**0.5 / SD)

    count = equal(fit_differences(PILOT).plan(power=0.9, effect=0.004))["replicates"]
    assert power(count - 1) < 0.9 <= power(count)


def test_equivalence_has_its_power():
    count = int(
        equal(fit_differences(PILOT).plan(equivalence=True, margin=0.005, effect=0.001, power=0.8))[
            "replicates"
        ]
    )
    x = np.random.default_rng(1).normal(0.001, SD, (20_000, count))
    reach = np.abs(x.mean(axis=1)) + stats.t.ppf(0.95, count - 1) * stats.sem(x, axis=1)
    assert (reach < 0.005).mean() == approx(0.805, abs=0.015)


def test_replicates_follow_weight_noise_and_cost():
    differences = stats.zscore(np.random.default_rng(1).normal(size=(3, 20)), axis=1, ddof=1) * [
        [1],
        [2],
        [4],
    ]
    fit = fit_differences(differences, study={"weights": {1: 3, 2: 1, 3: 1}, "shared_seeds": False})
    plan = fit.plan(budget=100_000, replicate_cost={1: 1, 2: 1, 3: 16})
    counts = plan.allocation()["allocated replicates", "plug_in"]
    assert (counts / counts[3]).tolist() == approx([3, 2, 1], rel=1e-3)
    assert 99_980 < counts @ [1, 1, 16] <= 100_000
    assert plan.best("plug_in").name == "allocated replicates"


def test_more_replicates_cannot_beat_heterogeneity():
    differences = normal_differences(np.random.default_rng(3))
    plan = fit_differences(differences).plan(
        half_width=0.05, target="population", scenario_cost=100
    )
    table = plan.summary().xs("plug_in", level="approach")
    assert not table.loc["more replicates", "reached"]
    assert "no number of replicates reaches the goal" in words(plan)
    means, noise = differences.mean(axis=1), differences.var(axis=1, ddof=1).mean()
    assert table.loc["more scenarios", "scenarios"] == bb.classical.replicates_needed(
        means.std(ddof=1), 0.05
    )
    assert table.loc["best balance", "replicates"] == round(
        (noise / (means.var(ddof=1) - noise / 12) * 100) ** 0.5
    )


def test_fresh_seeds_are_weighed_against_shared_ones():
    rng = np.random.default_rng(1)
    fit = fit_differences(rng.normal(size=40) + rng.normal(size=(10, 40)))
    cost = fit.plan(half_width=0.02).summary().xs("plug_in", level="approach")["cost"]
    assert cost["equal replicates"] / cost["equal replicates, fresh seeds"] == approx(
        fit._record.model_data.fixed[0].inflation, rel=0.01
    )


def test_a_win_rate_needs_the_binomial_count():
    plan = fit_differences([[1.5] * 95 + [-1.5] * 5]).plan(
        half_width=1.959964 * 0.005, target="win_rate"
    )
    assert equal(plan)["replicates"] == approx(1900, rel=0.01)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"half_width": 1, "power": 0.8}, "one goal"),
        ({"equivalence": True}, "needs margin="),
        ({"budget": 1}, "smallest design costs 2"),
        ({"target": "population"}, "'fixed', 'win_rate'"),
    ],
)
def test_bad_goals_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        fit_differences(PILOT).plan(**options)


def test_a_pilot_with_no_events_does_not_promise_certainty():
    fit = study_from(long_table(A=[[0] * 20], B=[[0] * 20]), paired=False).compare("A", "B")
    assert bb.classical.wilson(0, equal(fit.plan(half_width=0.01))["replicates"]).upper <= 0.01


@pytest.mark.parametrize(("replicates", "effect"), [(2, 1.65), (3, 0.5), (3, 1.0)])
def test_the_power_of_a_tiny_study_allows_for_its_estimated_df(replicates, effect):
    rng, sd = np.random.default_rng(1), np.array([0.6, 0.8, 1, 1, 1.3, 1.6])
    pilot = fit_differences(sd[:, None] * rng.normal(size=(6, 2000)), study={"shared_seeds": False})
    plan = pilot.plan(power=0.999, effect=effect, budget=6 * replicates)
    runs = effect + sd[:, None] * rng.normal(size=(20_000, 6, replicates))
    terms = runs.var(axis=2, ddof=1) / replicates / 36
    df = terms.sum(axis=1) ** 2 / (terms**2).sum(axis=1) * (replicates - 1)
    power = np.mean(runs.mean(axis=(1, 2)) > stats.t.ppf(0.975, df) * np.sqrt(terms.sum(axis=1)))
    assert plan.summary().loc[("equal replicates", "posterior"), "chance"] == approx(
        power, abs=0.03
    )
