import numpy as np
import pytest
from pytest import approx
from scipy import special, stats

from bayesbench.classical.variances import SamplingVariance
from bayesbench.data.levels import ZERO_ONE
from bayesbench.models.counts import Binomial, PairedCounts

ONE = SamplingVariance(np.ones(1), 0.0, 1.0)


@pytest.mark.parametrize(
    ("successes", "trials"),
    [
        ([3, 0, 9, 4], [10, 12, 11, 30]),
        ([0, 0, 0], [20, 20, 20]),
        ([510, 480, 495] * 30, [1000] * 90),
    ],
)
def test_grid_matches_a_brute_force_posterior(successes, trials):
    logit, log_kappa = np.meshgrid(np.sinh(np.linspace(-3.5, 3.5, 1401)), np.linspace(-1, 14, 151))
    m, kappa = special.expit(logit), np.exp(log_kappa)
    log_density = np.log(m * (1 - m) * np.hypot(1, logit)) + stats.norm.logpdf(log_kappa, 2, 3)
    for (k, n), times in zip(
        *np.unique(np.transpose([successes, trials]), axis=0, return_counts=True), strict=True
    ):
        log_density += times * stats.betabinom.logpmf(k, n, m * kappa, (1 - m) * kappa)
    mass = special.softmax(log_density)
    layer = Binomial(np.array(successes, float), np.array(trials, float))
    draws = layer.hyperparameters(40_000, np.random.default_rng(1))
    for drawn, grid in zip(draws.T, (logit, log_kappa), strict=True):
        mean = np.average(grid, weights=mass)
        sd = np.average((grid - mean) ** 2, weights=mass) ** 0.5
        assert (drawn.mean(), drawn.std()) == approx((mean, sd), abs=0.07 * sd)


def test_a_single_rate_has_the_mid_p_limits():
    tally = Binomial(np.array([3.0]), np.array([20.0])).tally(np.full((1, 1), 0.5), ONE)
    draws = tally.draw(400_000, np.random.default_rng(1))
    upper = np.quantile(draws, 0.975)
    assert stats.binom.cdf(2, 20, upper) + stats.binom.pmf(3, 20, upper) / 2 == approx(
        0.025, abs=0.001
    )


@pytest.mark.parametrize(
    ("only_a", "only_b"), [(0.12, 0.0), (0.02, 0.01), (0.05, 0.05), (0.3, 0.02)]
)
def test_exact_coverage_with_rare_discordance(only_a, only_b):
    rng, covered = np.random.default_rng(1), 0.0
    for b in range(16):
        for c in range(min(8, 21 - b)):
            counts = PairedCounts(
                np.array([b], float), np.array([c], float), np.array([20.0]), True, levels=ZERO_ONE
            )
            draws = counts.tallies([np.full((1, 1), 0.5)] * 2, [ONE])[0].draw(8000, rng)
            lower, upper = np.quantile(draws, [0.025, 0.975])
            chance = stats.multinomial.pmf(
                [b, c, 20 - b - c], 20, [only_a, only_b, 1 - only_a - only_b]
            )
            covered += chance * (lower <= only_a - only_b <= upper)
    assert covered >= 0.93
