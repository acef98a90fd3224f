"""Dependence that was not declared: shared seeds, groups in the keys, and mere order."""

import re

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import bayesbench as bb
from bayesbench.data.matching import match
from bayesbench.estimation.contrast import Contrast
from bayesbench.estimation.estimand import FIXED, POPULATION
from tests.benchmarks.dependence import keyed, seed_noise
from tests.support import long_table, row, study_from, study_of_differences, words

LIMITS = ["lower", "upper"]


def classical(study, estimand=FIXED):
    """The summary's row, without the wait for a posterior."""
    return Contrast.of(match(study._table, ["A", "B"])).procedure(estimand)(0.95)


@pytest.mark.parametrize(
    ("shape", "correlation", "blocks"),
    [((12, 3), 0.2, 1), ((12, 5), 0.1, 1), ((50, 3), 0.05, 1), ((12, 3), 0.9, 3)],
    ids=str,
)
def test_undeclared_sharing_is_covered(shape, correlation, blocks):
    rng = np.random.default_rng(1)
    studies = [
        study_of_differences(seed_noise(rng, shape, correlation, blocks)) for _ in range(300)
    ]
    for estimand in (FIXED, POPULATION):
        intervals = [classical(study, estimand) for study in studies]
        assert np.mean([x.lower <= 0 <= x.upper for x in intervals]) >= 0.91


def test_independent_scenarios_pay_little_from_ten_replicates():
    rng, ratios = np.random.default_rng(1), []
    for noise in rng.normal(size=(300, 12, 10)):
        textbook = bb.classical.weighted_t(noise.mean(axis=1), noise.std(axis=1, ddof=1), [10] * 12)
        found = classical(study_of_differences(noise))
        ratios.append((found.upper - found.lower) / (textbook.upper - textbook.lower))
    assert min(ratios) >= 1 - 1e-9
    assert np.mean(ratios) <= 1.15


def test_twenty_replicates_with_no_sign_get_the_textbook_row():
    rng, plain = np.random.default_rng(1), []
    for noise in rng.normal(size=(100, 6, 20)):
        found = classical(study_of_differences(noise))
        textbook = bb.classical.weighted_t(noise.mean(axis=1), noise.std(axis=1, ddof=1), [20] * 6)
        plain.append(found.name == "weighted t")
        assert (found.upper == approx(textbook.upper)) == plain[-1]
    assert np.mean(plain) > 0.75  # a sign turns up by chance in about one study in six


def test_few_replicates_are_never_said_to_show_no_sharing():
    noise = np.random.default_rng(1).normal(size=(12, 3))
    assert "Seeds may be shared" in words(study_of_differences(noise).compare("A", "B"))
    own_ids = long_table(A=noise, B=0 * noise).eval("replicate = replicate + 10 * scenario")
    assert classical(study_from(own_ids)).name == "weighted t"


def test_the_whole_study_decides_also_for_a_saved_pair(tmp_path):
    rng = np.random.default_rng(1)
    a, b = rng.normal(size=(2, 8, 40))
    assert classical(study_from(long_table(A=a, B=b))).name == "weighted t"
    fit = study_from(long_table(A=a, B=b, C=seed_noise(rng, a.shape, 0.5))).compare("A", "B")
    fit.save(tmp_path / "fit.nc")
    assert row(fit)["interval"] == "weighted t, by seed"
    assert bb.load(tmp_path / "fit.nc").summary(0.7).equals(fit.summary(0.7))


@pytest.mark.parametrize("keys", [["unit", "part"], ["part", "unit"]], ids=str)
def test_a_key_column_that_shows_dependence_becomes_the_unit(keys):
    rng = np.random.default_rng(1)
    base = rng.normal(size=(1, 5, 10))
    noise = rng.normal(size=(1, 5, 1)) * 2 + rng.normal(size=base.shape)
    study = keyed(base + noise, base, replicate=keys)
    fit, t = study.compare("A", "B", seed=1), bb.classical.paired_t(noise[0].mean(axis=1))
    for table in (
        fit.summary().loc["fixed"],
        study.rank(["A", "B"], seed=1).contrasts(against="B"),
    ):
        assert table[LIMITS].to_numpy() == approx(
            np.tile([t.lower, t.upper], (2, 1)), abs=0.02 * t.se
        )
    assert "each unit counts as one independent unit" in words(fit)
    assert fit.bootstrap(200)["se"].iloc[0] == approx(t.se)
    assert fit.plan(half_width=t.se / 2).best("plug_in")["replicates"] == approx(800, rel=0.15)


def test_repeated_samples_of_each_question_are_not_more_questions():
    rng = np.random.default_rng(1)
    a, b = rng.random((2, 1, 300, 10)) < rng.beta(0.5, 0.5, (2, 1, 300, 1))
    study = keyed(a, b)
    t = bb.classical.paired_t(a[0].mean(axis=1), b[0].mean(axis=1))
    assert study.compare("A", "B", seed=1).summary().loc["fixed", "se"].tolist() == approx(
        [t.se] * 2, rel=0.05
    )
    ranking, own_se = study.rank(seed=1), bb.classical.paired_t(a[0].mean(axis=1)).se
    assert ranking.summary().loc[("A", "classical"), "se"] == approx(own_se)
    assert ranking.bootstrap().loc[("A", "bootstrap"), "se"] == approx(own_se, rel=0.1)


def test_folds_by_key_are_covered():
    rng = np.random.default_rng(1)
    noise = rng.normal(size=(300, 1, 5, 1)) + rng.normal(size=(300, 1, 5, 10))
    intervals = [classical(keyed(x, 0 * x)) for x in noise]
    assert np.mean([x.lower <= 0 <= x.upper for x in intervals]) >= 0.91


def test_dependence_in_the_order_alone_gets_widened_limits_in_a_note():
    rng = np.random.default_rng(1)
    shocks, base = rng.normal(size=(2, 2000))
    chain = pd.Series(shocks).ewm(alpha=0.3).mean().to_numpy()
    study = study_from(long_table(A=[base + chain], B=[base]))
    for result in (study.compare("A", "B"), study.rank()):
        lower, upper = map(
            float, re.search(r"limits would be (\S+) to (\S+) ", words(result)).groups()
        )
        assert (upper - lower) / 2 / classical(study).se == approx(
            1.96 * (1.7 / 0.3) ** 0.5, rel=0.2
        )


def test_scores_that_follow_their_keys_are_not_unpaired():
    base, noise = np.random.default_rng(1).normal(size=(2, 3, 20))
    study = study_from(long_table(A=base + noise / 10, B=base, C=base - noise / 5), paired=False)
    for result in (study.compare("A", "B"), study.rank()):
        assert "set paired=True" in words(result)


def test_crossed_keys_are_allowed_for_both_ways():
    rng = np.random.default_rng(1)
    noise = sum(rng.normal(size=(200, 1, *shape)) for shape in [(20, 1), (1, 20), (20, 20)])
    intervals = [classical(keyed(x, 0 * x)) for x in noise]
    assert np.mean([x.se for x in intervals]) == approx((2 / 20 + 1 / 400) ** 0.5, rel=0.05)


def test_a_borrowed_variance_keeps_its_degrees_of_freedom():
    a, b = np.random.default_rng(1).normal(size=(2, 10, 8))
    assert classical(study_from(long_table(A=a[:, :1], B=b), paired=False)).df > 5
