"""From a contrast's data to draws of every reported quantity, and a record of what made them."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from enum import Enum

import numpy as np
from numpy.random import Generator

from bayesbench.base.arrays import Floats
from bayesbench.classical.variances import SamplingVariance
from bayesbench.models import likelihoods, population
from bayesbench.models.averages import benchmark, error_draws, even_normal, even_t
from bayesbench.models.counts import SIZE_DRAWS, draw_rates
from bayesbench.models.data import ModelData
from bayesbench.models.effects import Effects, Engine
from bayesbench.models.likelihoods import APPROXIMATE_BINARY, BINARY, Likelihood
from bayesbench.models.spec import Model, Sampling

_SIGNED = {"fixed", "population", "new_scenario", "effect", "net_wins", "coefficient"}


class Structure(Enum):
    """How much of the hierarchical model a design leaves to be fitted."""

    HIERARCHY = "hierarchy"
    ONE_SCENARIO = "one_scenario"
    # No Monte Carlo error can be seen, so the scenario means are taken as the effects.
    KNOWN_EFFECTS = "known_effects"
    # With one 0/1 outcome per scenario, the scenarios are themselves the trials.
    ONE_OUTCOME_EACH = "one_outcome_each"
    CONSTANT = "constant"


@dataclass(frozen=True, eq=False)
class Posterior:
    """Draws by name, with rows running chain by chain, and the model that ran.

    Among the ``quantities``, ``net_wins`` is the chance that a scores higher, less that it scores
    lower. ``parameters`` are the hierarchy's own.
    """

    quantities: dict[str, Floats]
    structure: Structure
    likelihood: Likelihood
    engine: Engine = "exact"
    parameters: dict[str, Floats] = field(default_factory=dict)
    divergences: int = 0

    @property
    def hierarchical(self) -> bool:
        """Whether the scenario effects were shrunk toward each other."""
        return self.structure is Structure.HIERARCHY


def resolve(data: ModelData, model: Model, sampling: Sampling) -> tuple[Structure, Likelihood]:
    """Decide which model runs. Everything else reads the decision off the `Posterior`."""
    moments, likelihood = data.moments, likelihoods.requested(model, bool(data.counts))
    if data.counts and len(moments) > 1 and not moments.df.any():
        return Structure.ONE_OUTCOME_EACH, likelihood
    if not (moments.variance.any() or data.counts):
        return Structure.KNOWN_EFFECTS if np.ptp(moments.mean) else Structure.CONSTANT, likelihood
    if len(moments) == 1 and not sampling.nuts:
        structure, beyond_counts = Structure.ONE_SCENARIO, model.mean is not None
    else:
        structure, beyond_counts = Structure.HIERARCHY, not model.adaptive or data.factors.size > 0
    return structure, APPROXIMATE_BINARY if likelihood == BINARY and beyond_counts else likelihood


def draw_posterior(data: ModelData, model: Model, sampling: Sampling) -> Posterior:
    """Fit ``model``."""
    data, order, sign = data.canonical(may_flip=model.mean is None)
    rng, win_rng = np.random.default_rng(sampling.seed).spawn(2)
    posterior = _Sampler(data, model, sampling, *resolve(data, model, sampling), rng).run()
    quantities = dict(posterior.quantities)
    if data.wins and data.win_variance:
        if data.counts and model.adaptive:
            quantities["net_wins"] = quantities["fixed"]
        else:
            rates = draw_rates(data.wins, SIZE_DRAWS, win_rng)
            variances = [data.win_variance]
            quantities["net_wins"] = data.wins.average(rates, variances, sampling.size, win_rng)
    quantities["effect"] = quantities["effect"].take(np.argsort(order), axis=1)
    for name in _SIGNED & set(quantities):
        if sign < 0:
            quantities[name] = 0.0 - quantities[name]  # a bare minus would turn 0 into -0
        if data.counts and name != "coefficient":
            quantities[name] = quantities[name].clip(-1, 1)
    return replace(posterior, quantities=quantities)


@dataclass
class _Sampler:
    """One fit in progress: first the scenario effects, then what is reported from them."""

    data: ModelData
    model: Model
    sampling: Sampling
    structure: Structure
    likelihood: Likelihood
    rng: Generator
    rates: list[Floats] | None = None

    def run(self) -> Posterior:
        directly = {
            Structure.CONSTANT: self._constant,
            Structure.ONE_SCENARIO: self._one_scenario,
            Structure.ONE_OUTCOME_EACH: self._one_outcome_each,
        }
        if self.structure in directly:
            return Posterior(directly[self.structure](), self.structure, self.likelihood)
        if self.structure is Structure.HIERARCHY:
            effects = self.likelihood.draw_effects(self.data, self.model, self.sampling, self.rng)
        else:
            effects = self._known_effects()
        self.rates = effects.rates
        return Posterior(
            self._report(effects),
            self.structure,
            self.likelihood,
            effects.engine,
            effects.parameters,
            effects.divergences,
        )

    def _constant(self) -> dict[str, Floats]:
        size, scenarios = self.sampling.size, len(self.data.moments)
        value = float(self.data.moments.mean[0])
        values = {"fixed": value, "mc_error": 0.0}
        if scenarios > 1:
            values |= {"population": value, "new_scenario": value, "tau": 0.0}
        draws = {name: np.full(size, constant) for name, constant in values.items()}
        return draws | {"effect": np.full((size, scenarios), value)}

    def _one_scenario(self) -> dict[str, Floats]:
        moments, size = self.data.independent_part, self.sampling.size
        mean, se, df = moments.mean[0], np.sqrt(moments.error[0]), moments.df[0]
        if self.model.mean:
            fixed = population.t_times_prior(mean, se, df, self.model.mean, size, self.rng)
        elif self.data.counts:
            fixed = self._average(self.data.fixed, None)
        else:
            fixed = mean + se * even_t(df, size, self.rng)
        return {"fixed": fixed, "effect": fixed[:, None]}

    def _one_outcome_each(self) -> dict[str, Floats]:
        counts, mean, size = self.data.counts, self.data.moments.mean, self.sampling.size
        assert counts
        alike = [np.full((1, len(mean)), 0.5) for _ in counts.layers]
        average = counts.average(alike, self.data.equal, size, self.rng)
        return {"population": average, "effect": np.tile(mean, (size, 1))}

    def _known_effects(self) -> Effects:
        size = self.sampling.size
        effect = np.tile(self.data.moments.mean, (size, 1))
        return Effects(effect, np.zeros((size, 2)), even_normal(size, self.rng), "exact")

    def _average(self, variances: Sequence[SamplingVariance], error: Floats | None) -> Floats:
        """Draw a weighted average under a flat prior: centred on its unbiased estimate."""
        counts, size = self.data.counts, self.sampling.size
        if counts:
            self.rates = self.rates or draw_rates(counts, SIZE_DRAWS, self.rng)
            return counts.average(self.rates, variances, size, self.rng)
        estimate = float(variances[0].weights @ self.data.moments.mean)
        if error is None or any(variance.clustered for variance in variances):
            return estimate + np.sum([error_draws(x, size, self.rng) for x in variances], axis=0)
        return np.asarray(estimate + np.sqrt(error) * even_normal(size, self.rng))

    def _report(self, effects: Effects) -> dict[str, Floats]:
        data, weights, equal = self.data, self.data.weights, self.data.equal[0].weights
        shrunken = self.structure is Structure.HIERARCHY
        benchmarked = shrunken and self.model.adaptive and self.likelihood.estimates_mean
        unweighted = weighted = effects.effect
        if benchmarked:
            average = self._average(data.equal, effects.error[:, 0])
            unweighted = weighted = benchmark(effects.effect, equal, average)
        reported = {"mc_error": np.sqrt(effects.error[:, 0] * len(weights))}
        if len(weights) > 1:
            reported |= self._second_stage(unweighted, effects)
        # The weights come last, so that they change no draw of the population's quantities.
        if benchmarked and not np.allclose(weights, equal, rtol=1e-12, atol=0):
            average = self._average(data.fixed, effects.error[:, 1])
            weighted = benchmark(effects.effect, weights, average)
        return reported | {"fixed": weighted @ weights, "effect": weighted}

    def _second_stage(self, effect: Floats, first: Effects) -> dict[str, Floats]:
        factors, model, rng = self.data.factors, self.model, self.rng
        if model.adaptive or self.structure is Structure.KNOWN_EFFECTS:
            mean, tau = population.draw_population(effect, model, self.sampling.effort, rng)
        elif factors.size:  # the textbook model's scale is then residual, and has met the priors
            mean, tau = population.draw_population(effect, Model(), 1, rng)
        else:
            mean, tau = first.parameters["mu"], first.parameters["scale"]
        reported = {"population": mean, "tau": tau, "new_scenario": mean + tau * first.predictive_z}
        if factors.size:
            design = np.column_stack([np.ones(len(factors)), factors])
            coefficient, residual_tau = population.draw_regression(effect, design, rng)
            reported |= {"coefficient": coefficient, "residual_tau": residual_tau}
        return reported
