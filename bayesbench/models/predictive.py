"""What the model says of a scenario's observed mean, with its own effect integrated out.

That is the unit which cross-validation should leave out, and which a predictive check should
draw afresh: a scenario's own effect would reproduce its mean under any model.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy import special

from bayesbench.base.arrays import Floats
from bayesbench.models import counts
from bayesbench.models.data import ModelData
from bayesbench.models.likelihoods import BINARY
from bayesbench.models.posterior import Posterior, Structure
from bayesbench.models.robust import robust_data
from bayesbench.models.spec import Model
from bayesbench.models.standardised import standardise

_MOST_NODES = 40
# A mean this many SDs out may be due to a variance far in the tail of its distribution.
_OUTLYING_Z = 3


class StudentSum(NamedTuple):
    """A location plus two independent Student-t variables, by draw and scenario.

    Those of the effects and of Monte Carlo error. Each has a squared scale and degrees of freedom,
    which may be infinite.
    """

    observed: Floats
    location: Floats
    between: Floats
    effect_df: Floats
    error: Floats
    error_df: Floats

    def log_likelihood(self) -> Floats:
        """Integrate over both precisions by the trapezium rule, a scenario at a time."""
        location, between, effect_df, error, error_df = np.broadcast_arrays(*self[1:])
        result = np.empty(location.shape)
        for s, observed in enumerate(self.observed):
            squares, own, noise = (observed - location[:, s]) ** 2, between[:, s], error[:, s]
            excess = squares / (own + noise) > _OUTLYING_Z**2
            effects = _variances(own, effect_df[:, s], squares * excess)
            errors = _variances(noise, error_df[:, s], squares * excess)
            variance = effects[0][:, None] + errors[0]
            terms = effects[1][:, None] + errors[1] - (squares / variance + np.log(variance)) / 2
            peak = terms.max(axis=(0, 1))
            result[:, s] = peak + np.log(np.exp(terms - peak).sum(axis=(0, 1)))
        return np.asarray(result - np.log(2 * np.pi) / 2)

    def rough_log_likelihood(self) -> Floats:
        """The same up to a constant for each scenario, as one t with the heavier of the tails."""
        variance, df = self.between + self.error, np.minimum(self.effect_df, self.error_df)
        squares = (self.observed - self.location) ** 2 / variance
        return np.asarray(-(np.log(variance) + (df + 1) * np.log1p(squares / df)) / 2)

    def replicate(self, rng: Generator) -> Floats:
        """Draw the means of scenarios like these."""
        shape = len(self.location), len(self.observed)
        pairs = (self.between, self.effect_df), (self.error, self.error_df)
        # NumPy's t is not defined at infinity.
        noise = (np.sqrt(x) * rng.standard_t(np.minimum(df, 1e12), shape) for x, df in pairs)
        return np.asarray(self.location + sum(noise))


def _variances(scale: Floats, df: Floats, squares: Floats) -> tuple[Floats, Floats]:
    """Nodes and log weights for a t as a mixture of normals, reaching as far as ``squares``."""
    if np.isinf(df).all() or not scale.any():
        return scale[None], np.zeros((1, 1))
    shape = df / 2
    reach = 4 / np.sqrt(shape) + 3 / shape
    low, high = -np.log1p(squares / (scale * df)) - reach, np.log1p(reach)
    needed = ((high - low) / np.minimum(1.2 / np.sqrt(shape), 0.8)).max()
    log_precision = np.linspace(low, high, min(int(needed) + 2, _MOST_NODES))
    precision = np.exp(log_precision)
    return scale / precision, special.log_softmax(shape * (log_precision - precision), axis=0)


@dataclass(frozen=True, eq=False)
class BetaBinomial:
    """The layers of counts, with a row of (logit mean, log concentration) for each draw."""

    observed: Floats
    outcomes: counts.Counts
    hyperparameters: dict[str, Floats]

    def _shapes(self, layer: str) -> tuple[Floats, Floats]:
        logit, log_kappa = self.hyperparameters[layer].T[:, :, None]
        return np.exp(log_kappa) * special.expit(logit), np.exp(log_kappa) * special.expit(-logit)

    def log_likelihood(self) -> Floats:
        """The log probability of each scenario's counts."""
        layers = self.outcomes.layers.items()
        terms = [
            counts.log_beta_binomial(x.successes, x.trials, *self._shapes(k)) for k, x in layers
        ]
        return np.asarray(np.sum(terms, axis=0))

    rough_log_likelihood = log_likelihood

    def rates(self, rng: Generator) -> list[Floats]:
        """Draw each layer's rates in scenarios like these."""
        shape = len(next(iter(self.hyperparameters.values()))), len(self.observed)
        return [rng.beta(*self._shapes(name), shape) for name in self.outcomes.layers]

    def replicate(self, rng: Generator) -> Floats:
        """Draw the means of scenarios like these."""
        return self.outcomes.simulate(self.rates(rng), rng)


def predictive(
    posterior: Posterior, data: ModelData, model: Model
) -> StudentSum | BetaBinomial | None:
    """For canonical ``data``; None if the posterior has no parameters that predict a scenario."""
    parameters, means, exact = posterior.parameters, data.moments.mean, np.array(np.inf)
    if posterior.hierarchical and posterior.likelihood == BINARY:
        assert data.counts
        hyperparameters = {
            name: np.column_stack([parameters[f"{name}_{x}"] for x in counts.HYPERPARAMETERS])
            for name in data.counts.layers
        }
        return BetaBinomial(means, data.counts, hyperparameters)
    if "intercept" in parameters:
        return _of_hierarchy(parameters, data, model)
    if posterior.structure is Structure.KNOWN_EFFECTS and "seen_sd" in parameters:
        location, sd = (parameters[name][:, None] for name in ("seen_mean", "seen_sd"))
        return StudentSum(means, location, sd**2, exact, np.zeros(len(means)), exact)
    return None


def _of_hierarchy(parameters: dict[str, Floats], data: ModelData, model: Model) -> StudentSum:
    if "typical_difference" in parameters:
        data = robust_data(data)
    standard = standardise(data, model)
    size, factors = len(parameters["scale"]), len(standard.covariates)
    slopes = parameters.get("slopes", np.empty((size, 0)))
    location = parameters["intercept"][:, None] + slopes[:, :factors] @ standard.covariates
    scale, effect_df = parameters["scale"][:, None], np.array(np.inf)
    if model.adaptive:
        column = np.exp(np.outer(parameters["growth"], standard.log_sd))
        location, scale = location + slopes[:, -1:] * column, scale * column
        effect_df = standard.effect_df
    observed, error, error_df = data.moments.mean, data.independent_part.error, np.array(np.inf)
    if "typical_difference" in parameters:
        observed, error = parameters["typical_difference"], parameters["typical_error"]
    elif np.isfinite(standard.df).all():
        prior_df = np.outer(np.exp(parameters["log_nu"]), standard.pooled)
        typical = np.exp(parameters["log_s0_squared"])[:, None] / standard.variance
        error_df = prior_df + standard.df
        error = error * (prior_df * typical + standard.df) / error_df
    return StudentSum(observed, location, scale**2, effect_df, error, error_df)
