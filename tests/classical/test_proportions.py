import pytest
from pytest import approx
from scipy import stats

from bayesbench import classical


@pytest.mark.parametrize(("k", "n"), [(54, 100), (0, 7), (10, 10), (1, 1000)])
def test_wilson_matches_scipy(k, n):
    result = classical.wilson(k, n, 0.9)
    expected = stats.binomtest(k, n).proportion_ci(0.9, "wilson")
    assert (result.lower, result.upper) == approx(tuple(expected))


def test_worked_win_frequencies():
    result = classical.wilson(54, 100)
    assert (result.se, result.lower, result.upper) == approx((0.0498, 0.4427, 0.6344), abs=1e-4)
    assert classical.wilson(3, 8).se == approx(0.171, abs=5e-4)
    assert classical.wilson(30, 60).se == approx(0.06455, abs=5e-6)


def test_credits_without_ties_are_binomial():
    assert classical.credit_frequency([1, 0, 1, 1]) == classical.wilson(3, 4)


@pytest.mark.parametrize(
    ("counts", "limits"),
    [
        ((6, 16, 161), (-0.1240, -0.0054)),
        ((55, 45, 100), (-0.0951, 0.2877)),
        ((0, 0, 20), (-0.1611, 0.1611)),
        ((10, 0, 10), (0.4449, 1)),
    ],
)
def test_tango(counts, limits):
    result = classical.tango(*counts)
    assert (result.lower, result.upper) == approx(limits, abs=5e-5)


def test_newcombe_refuses_intervals_at_different_levels():
    with pytest.raises(ValueError, match="same level"):
        classical.newcombe(classical.wilson(5, 9), classical.wilson(3, 9, 0.8))
