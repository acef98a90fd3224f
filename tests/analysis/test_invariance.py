"""Changes that must not change a comparison, on random ragged studies."""

import numpy as np
import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

from tests.support import long_table, study_from

NUMBERS = ["estimate", "se", "lower", "upper"]
quick = settings(max_examples=15, deadline=None, derandomize=True, database=None)


@st.composite
def tables(draw):
    counts = draw(st.lists(st.integers(2, 12), min_size=1, max_size=7))
    rng = np.random.default_rng(draw(st.integers(0, 2**31)))
    scales = rng.lognormal(size=len(counts))
    a, b = (
        [rng.normal(rng.normal(), k, n) for k, n in zip(scales, counts, strict=True)] for _ in "ab"
    )
    return long_table(A=a, B=b)


def summary(table, methods="AB", margin=0.5, **options):
    return (
        study_from(table, **options).compare(*methods, margin=margin, draws=200, seed=7).summary()
    )


@quick
@given(tables(), st.sampled_from([1e-9, 3.7, 1e9]))
def test_units(table, unit):
    scaled = summary(table.assign(score=table["score"] * unit), margin=0.5 * unit)
    scaled.loc[scaled.index.get_level_values("target") != "win_rate", NUMBERS] /= unit
    pd.testing.assert_frame_equal(scaled, summary(table), rtol=1e-6)


@quick
@given(tables())
def test_row_order(table):
    pd.testing.assert_frame_equal(
        summary(table.sample(frac=1, random_state=1)), summary(table), check_exact=True
    )


@quick
@given(tables())
def test_labels(table):
    renamed = table.assign(
        method=table["method"].map({"A": "z é", "B": "=1"}),
        scenario=table["scenario"].map(lambda s: f"s{s * 5 % 7}"),
        replicate=-table["replicate"],
    )
    pd.testing.assert_frame_equal(summary(renamed, ["z é", "=1"]), summary(table), rtol=1e-6)


@quick
@given(tables(), st.booleans())
def test_swapping_the_methods_mirrors_everything(table, paired):
    forward, backward = summary(table, paired=paired), summary(table, "BA", paired=paired)
    centre = np.where(forward.index.get_level_values("target") == "win_rate", 1, 0)[:, None]
    mirrored = centre - backward[["estimate", "upper", "lower"]].to_numpy()
    assert mirrored == approx(forward[["estimate", "lower", "upper"]].to_numpy())
    assert (1 - backward["p_better"]).tolist() == approx(forward["p_better"].tolist(), nan_ok=True)
    assert (
        backward["verdict"]
        .replace({"better": "worse", "worse": "better"})
        .equals(forward["verdict"])
    )


@quick
@given(tables())
def test_direction_changes_words_but_no_sign(table):
    higher, lower = summary(table), summary(table, better="lower")
    pd.testing.assert_frame_equal(
        higher.drop(index="win_rate")[NUMBERS], lower.drop(index="win_rate")[NUMBERS]
    )
    assert (1 - lower["p_better"]).tolist() == approx(higher["p_better"].tolist(), nan_ok=True)
    negated = summary(table.assign(score=-table["score"]), better="lower")
    conclusions = ["p_better", "p_equivalent", "verdict"]
    pd.testing.assert_frame_equal(negated[conclusions], higher[conclusions])
