"""The sampler's own stopping rule against ArviZ."""

import numpy as np
import pytest
from pytest import approx
from scipy import signal

from bayesbench.models.convergence import by_arviz
from bayesbench.models.stopping import r_hat_and_ess

SHAPES = {
    "normal": lambda x: x,
    "skewed": np.exp,
    "tied": np.round,
    "clipped": lambda x: np.minimum(x, 0.5),
    "apart": lambda x: x + np.arange(len(x))[:, None],
    "unequally spread": lambda x: x * (1 + np.arange(len(x)))[:, None],
}


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("size", [(4, 1000), (2, 25), (3, 101)], ids=str)
def test_r_hat_and_effective_size_are_arvizs(shape, size):
    rng = np.random.default_rng(1)
    for correlation in (-0.6, 0, 0.5, 0.9, 0.99):
        noise = signal.lfilter([1], [1, -correlation], rng.normal(size=size))
        chains = SHAPES[shape](noise / noise.std())
        assert r_hat_and_ess(chains) == approx(by_arviz(chains), rel=1e-6)
