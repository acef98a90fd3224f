"""Simulation-based calibration: the truth's rank among the draws must be uniform."""

import numpy as np
import pytest
from scipy import stats

import bayesbench as bb
from bayesbench.data.moments import Moments
from bayesbench.models import chain_state, chains
from bayesbench.models.priors import FLAT
from bayesbench.models.spec import Sampling
from bayesbench.models.standardised import Constants, StandardisedData, noise_floor

STUDIES, DRAWS = 1500, 19
REPLICATES = np.array([2.0, 2, 3, 5, 5, 30])
LOG_SD = np.array([-1.0, 0.8, 0.2, -0.4, 1.1, -0.7])
COVARIATES = np.array([[-1.0, 0.5, 1.5, 0, -0.5, -0.5]])
EFFECT_DF = np.array([2.0, 2, 3, 4, 4, 4])
# Narrower than the defaults, so that simulated data stay within floating point.
CONSTANTS = Constants(spread_sd=1.5, log_nu_sd=0.7, log_s0_squared_sd=1.0)


def prior_spread(rng):
    while True:
        spread = abs(rng.normal(0, CONSTANTS.spread_sd))
        if rng.random() < np.tanh(spread):
            return spread


def simulate(rng, adaptive, mean_prior):
    size, c = len(REPLICATES), CONSTANTS
    truth = {
        "scale": 0.5 * np.sinh(prior_spread(rng)),
        "growth": rng.random() * adaptive,
        "log_nu": rng.normal(c.log_nu_mean, c.log_nu_sd),
        "log_s0_squared": rng.normal(0, c.log_s0_squared_sd),
        "intercept": rng.normal(0.5, 1) if mean_prior is not FLAT else rng.normal(0, 1000),
    }
    shared_sd = 0.0 if adaptive else 0.7
    truth["intercept"] += rng.normal(0, shared_sd)
    width = c.slope_width * truth["scale"] / abs(rng.normal())
    truth["slopes"] = rng.normal(0, width, 1 + adaptive)
    nu, column = np.exp(truth["log_nu"]), np.exp(truth["growth"] * LOG_SD)
    variance = nu * np.exp(truth["log_s0_squared"]) / rng.chisquare(nu, size)
    e = rng.standard_t(EFFECT_DF) if adaptive else rng.normal(size=size)
    location = truth["intercept"] + truth["slopes"] @ [*COVARIATES, column][: 1 + adaptive]
    truth["effect"] = location + truth["scale"] * column * e
    weights = np.eye(size)[0]
    truth["mean_error"] = (variance / REPLICATES).mean()
    data = StandardisedData(
        mean=rng.normal(truth["effect"], np.sqrt(variance / REPLICATES)),
        variance=variance * rng.chisquare(REPLICATES - 1) / (REPLICATES - 1),
        replicates=REPLICATES,
        df=REPLICATES - 1,
        weights=weights,
        pooled=np.ones(size),
        effect_df=EFFECT_DF,
        log_sd=LOG_SD,
        covariates=COVARIATES,
        terms=1 + adaptive,
        loading=np.zeros(size),
        shared_sd=shared_sd,
        unit=1.0,
        restoring=0.0,
        floor=0.5,
        adaptive=adaptive,
        mean_prior=mean_prior,
        log_scale_prior=FLAT,
        constants=CONSTANTS,
    )
    return truth, data


@pytest.mark.parametrize(
    ("adaptive", "proper_mean"), [(True, False), (False, True), (False, False)]
)
@pytest.mark.long
def test_ranks_are_uniform(adaptive, proper_mean):
    rng = np.random.default_rng(0)
    prior = bb.Prior("Normal", mu=0.5, sigma=1).log_density() if proper_mean else FLAT
    ranks = []
    for _ in range(STUDIES):
        truth, data = simulate(rng, adaptive, prior)
        kept = chains.sample(data, Sampling(False, 1, DRAWS, 0, effort=15), rng)
        effect, parameters, summaries = kept.in_score_units(1.0)
        draws = parameters | summaries | {"effect": effect}
        names = [name for name in truth if adaptive or name != "growth"]
        ranks.append(np.hstack([(draws[name] < truth[name]).sum(axis=0) for name in names]))
    p_values = [
        stats.chisquare(np.bincount(x, minlength=DRAWS + 1)).pvalue for x in np.transpose(ranks)
    ]
    assert min(p_values) > 0.01 / len(p_values)


def test_draws_do_not_depend_on_the_number_of_cores(monkeypatch):
    _, data = simulate(np.random.default_rng(0), True, FLAT)
    results = []
    for cores in (1, 4):
        monkeypatch.setattr("os.cpu_count", lambda cores=cores: cores)
        results.append(chains.sample(data, Sampling(False, 4, 100, 0), np.random.default_rng(1))[1])
    assert np.array_equal(*results)


def test_the_response_is_the_conditional_covariance_with_the_weighted_average():
    _, data = simulate(np.random.default_rng(0), False, FLAT)
    weights, known = np.arange(1, 7) / 21, np.full(6, np.inf)
    data = data._replace(weights=weights, df=known, pooled=np.zeros(6), loading=0.1 * LOG_SD**2)
    kept = chains.sample(data, Sampling(False, 1, 1, 0), np.random.default_rng(1))
    error, scale = data.variance / REPLICATES, np.exp(kept.parameters[0, chain_state.LOG_SCALE])
    prior_precision = (np.eye(6) - 1 / 6) / scale**2  # with a flat intercept
    covariance = np.linalg.inv(prior_precision + np.diag(1 / error))
    shared = covariance @ (data.loading / error)
    assert kept.response[0] == pytest.approx((covariance + np.outer(shared, shared)) @ weights)


@pytest.mark.parametrize("df", [1, 4, 29])
def test_the_noise_floor_is_the_true_standard_error_at_any_replicate_count(df):
    size = 100_000
    variance = 9 * np.random.default_rng(0).chisquare(df, size) / df
    count, borrowed = np.full(size, df + 1.0), np.zeros(size, dtype=bool)
    moments = Moments(np.zeros(size), variance, count, count - 1, borrowed)
    assert noise_floor(moments) == pytest.approx(3 / np.sqrt(df + 1), rel=0.015)
