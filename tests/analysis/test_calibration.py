import numpy as np
import pytest
from pytest import approx
from scipy import stats

import bayesbench as bb
from bayesbench.classical.cutoffs import most_positives
from tests.support import words

NULL = np.random.default_rng(1).normal(size=4000)
GRID = np.linspace(1.2, 2.4, 13)


@pytest.mark.parametrize(
    ("runs", "k"), [(58, None), (59, 59), (100, 99), (1000, 962), (10_000, 9537)]
)
def test_order_statistic_rule(runs, k):
    ranks = np.arange(runs, 0, -1)
    assert bb.calibrate(ranks).cutoff == k
    assert bb.calibrate(-ranks, reject="below").cutoff == (k and -k)


def test_the_plain_percentile_misses_half_the_time_and_says_so():
    result = bb.calibrate(range(1, 1001), rule="point")
    assert stats.beta.sf(0.05, 1001 - result.cutoff, result.cutoff) == approx(0.54, abs=0.005)
    assert "no guarantee" in words(result)


@pytest.mark.parametrize(("candidates", "allowed"), [(1, 38), (10, 32), (20, 31), (100, 28)])
def test_false_positives_allowed(candidates, allowed):
    assert most_positives(1000, 0.05, 1 - 0.05 / candidates) == allowed
    counts = np.arange(candidates)[::-1] + allowed - candidates // 4
    result = bb.calibrate(counts=counts, runs=1000, candidates=-counts, rule="bonferroni")
    assert result.cutoff == -allowed


def test_statistics_decisions_and_counts_agree():
    decisions = NULL[:, None] > GRID
    for rule in ("fixed_sequence", "bonferroni", "band", "point"):
        options = {"candidates": GRID[::-1], "rule": rule, "seed": 1}
        first, *others = (
            bb.calibrate(NULL, **options),
            bb.calibrate(decisions=decisions[:, ::-1], **options),
            bb.calibrate(counts=decisions.sum(axis=0)[::-1], runs=4000, **options),
        )
        assert all(x.cutoff == first.cutoff and x.rates().equals(first.rates()) for x in others)
    exact = (
        stats.binomtest(int(decisions[:, 0].sum()), 4000, alternative="less").proportion_ci().high
    )
    assert first.rates()["bound"].iloc[0] == approx(exact)


@pytest.mark.parametrize("discrete", [False, True])
@pytest.mark.parametrize("candidates", [None, np.linspace(1, 3, 21)], ids=["own", "grid"])
@pytest.mark.long
def test_guarantees_hold_and_the_default_is_never_stricter(candidates, discrete):
    rng, cutoffs = np.random.default_rng(1), []
    law = stats.binom(12, 0.1) if discrete else stats.norm()
    for _ in range(300):
        nulls = {"a": law.rvs(400, random_state=rng), "b": law.rvs(600, random_state=rng) - 1}
        cutoffs.append(
            [
                bb.calibrate(nulls, candidates=candidates, rule=rule).cutoff or np.inf
                for rule in ("fixed_sequence", "band", "bonferroni")
            ]
        )
    assert (np.diff(np.minimum(cutoffs, 99), axis=1) >= 0).all()
    assert (law.sf(cutoffs) > 0.05).sum(axis=0).max() <= stats.binom.ppf(0.99, 300, 0.05)


def test_the_fixed_sequence_stops_at_the_first_failure():
    options = {"counts": [20, 60, 30, 10], "runs": 1000, "candidates": [1, 2, 3, 4]}
    result = bb.calibrate(**options)
    assert (result.cutoff, bb.calibrate(**options, rule="bonferroni").cutoff) == (3, 1)
    assert result.rates()["smoothed"].dropna().tolist() == approx([0.04, 0.04, 0.03, 0.01])
    assert "not nested" in words(result)


def test_the_cutoffs_own_uncertainty():
    table = bb.calibrate(NULL, seed=1).uncertainty()
    se = (0.05 * 0.95 / 4000) ** 0.5 / stats.norm.pdf(1.6449)
    assert ((table["upper"] - table["lower"]) / 3.92).tolist() == approx([se] * 3, rel=0.3)
    assert table.eval("lower < 1.6449 < upper").all()
    mirrored = bb.calibrate(-NULL, reject="below", seed=1).uncertainty()
    assert mirrored["lower"].tolist() == approx((-table["upper"]).tolist())


def test_the_delta_method_uses_the_nested_covariance():
    result = bb.calibrate(counts=[700, 400], runs=10_000, candidates=[1, 2])
    between, above = np.random.default_rng(1).multinomial(10_000, [0.03, 0.04, 0.93], 40_000).T[:2]
    assert result.uncertainty().loc["delta", "se"] == approx(
        ((between + above - 500) / between).std(), rel=0.03
    )


def test_a_flat_slope_is_reported_not_divided_by():
    result = bb.calibrate(counts=[51, 49], runs=1000, candidates=[1, 2])
    assert "flat" in result.uncertainty().loc["delta", "interval"]
    assert result.undecided() == [1, 2]


def test_when_nothing_passes_it_says_how_many_runs_would_do():
    assert "about 59 runs" in words(bb.calibrate(NULL[:58]))
    needed = bb.calibrate(counts=[4], runs=100, candidates=[1]).runs_needed()
    assert stats.binom.cdf(most_positives(needed, 0.05, 0.95), needed, 0.04) == approx(
        0.8, abs=0.02
    )
    assert "add stricter candidates" in words(bb.calibrate(counts=[9], runs=100, candidates=[1]))


def test_pooling_informs_the_posterior_but_not_the_guarantee():
    counts = {"small": [6], **{s: [30] for s in range(8)}}
    result = bb.calibrate(
        counts=counts, runs=dict.fromkeys(counts, 1000) | {"small": 100}, candidates=[1], seed=1
    )
    assert result.cutoff is None
    assert result.rates().loc[("small", 1, "posterior"), "p_within"] > 0.9


def test_validation_and_power():
    rng = np.random.default_rng(2)
    fresh, shifted = rng.normal(size=20_000), rng.normal(2, 1, 5000)
    result = bb.calibrate(NULL, validation=fresh, alternative=shifted)
    assert result.validate()["estimate"].item() == (fresh > result.cutoff).mean()
    lost = (shifted > np.sort(NULL)[3799]).mean() - (shifted > result.cutoff).mean()
    assert result.power().loc[("alternative", "given up"), "estimate"] == approx(lost)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"statistics": [1, np.nan]}, "1 missing value"),
        ({"counts": [1], "runs": 5}, "need candidates="),
        ({"decisions": [[2]], "candidates": [1]}, "0 or 1"),
        ({"statistics": [1], "alpha": 5}, "between 0 and 1"),
        ({}, "exactly one of"),
    ],
)
def test_bad_input_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        bb.calibrate(**options)
