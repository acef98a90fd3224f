"""From evidence to draws of every reported quantity."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from bayesbench.data.arrays import Floats
from bayesbench.lazy import load
from bayesbench.models import population
from bayesbench.models.counts import SIZE_DRAWS, Counts
from bayesbench.models.evidence import Evidence
from bayesbench.models.problem import Effects, average_errors, in_score_units, standardise, unit_of
from bayesbench.models.spec import Model, Sampling
from bayesbench.models.targets import Target, benchmark, even_normal, even_t

_SIGNED = {"fixed", "population", "new_scenario", "effect", "net_wins", "coefficient"}


@dataclass(frozen=True, eq=False)
class Posterior:
    """Draws by name, with rows running chain by chain, and the engine that made them."""

    quantities: dict[str, Floats]
    parameters: dict[str, Floats]
    engine: str
    divergences: int = 0


def draw_posterior(evidence: Evidence, model: Model, sampling: Sampling) -> Posterior:
    """Fit ``model``. ``net_wins`` is the chance that a scores higher, less that it scores lower."""
    evidence, order, sign = evidence.canonical(may_flip=model.mean is None)
    rng, win_rng = np.random.default_rng(sampling.seed).spawn(2)
    posterior = _Fit(evidence, model, sampling, rng).run()
    quantities = dict(posterior.quantities)
    if evidence.wins and evidence.win_target:
        if evidence.counts and model.adaptive:
            quantities["net_wins"] = quantities["fixed"]
        else:
            rates = draw_rates(evidence.wins, SIZE_DRAWS, win_rng)
            targets = [evidence.win_target]
            quantities["net_wins"] = evidence.wins.average(rates, targets, sampling.size, win_rng)
    quantities["effect"] = quantities["effect"].take(np.argsort(order), axis=1)
    for name in _SIGNED & set(quantities):
        if sign < 0:
            quantities[name] = 0.0 - quantities[name]
        if evidence.counts and name != "coefficient":
            quantities[name] = quantities[name].clip(-1, 1)
    return replace(posterior, quantities=quantities)


def draw_rates(counts: Counts, size: int, rng: Generator) -> list[Floats]:
    """Draw each layer's rates by scenario."""
    return [layer.rates(layer.hyperparameters(size, rng), rng) for layer in counts.layers.values()]


def uses_counts(evidence: Evidence, model: Model) -> bool:
    """Whether the effects come from the model for counts rather than the one for means."""
    return bool(evidence.counts) and model.adaptive and not evidence.factors.size


@dataclass
class _Fit:
    """One fit in progress: first the scenario effects, then what is reported from them."""

    evidence: Evidence
    model: Model
    sampling: Sampling
    rng: Generator
    rates: list[Floats] | None = None

    def run(self) -> Posterior:
        moments, size = self.evidence.moments, self.sampling.size
        if self.evidence.counts and len(moments) > 1 and not moments.df.any():
            return Posterior(self._one_outcome_each(self.evidence.counts), {}, "exact")
        if not (moments.variance.any() or self.evidence.counts):
            if not np.ptp(moments.mean):
                return Posterior(self._constant(float(moments.mean[0])), {}, "exact")
            effect = np.tile(moments.mean, (size, 1))
            effects = Effects(effect, np.zeros((size, 2)), even_normal(size, self.rng), {})
            engine = "exact"
        elif len(moments) == 1 and not self.sampling.nuts:
            return Posterior(self._one_scenario(), {}, "exact")
        elif uses_counts(self.evidence, self.model):
            effects = self._count_effects()
            engine = "nuts" if self.sampling.nuts else "exact"
        else:
            effects = self._mean_effects()
            engine = "nuts" if self.sampling.nuts else "gibbs"
        return Posterior(self._report(effects), effects.parameters, engine, effects.divergences)

    def _constant(self, value: float) -> dict[str, Floats]:
        size, scenarios = self.sampling.size, len(self.evidence.moments)
        values = {"fixed": value, "mc_error": 0.0}
        if scenarios > 1:
            values |= {"population": value, "new_scenario": value, "tau": 0.0}
        draws = {name: np.full(size, constant) for name, constant in values.items()}
        return draws | {"effect": np.full((size, scenarios), value)}

    def _one_scenario(self) -> dict[str, Floats]:
        moments = self.evidence.independent_part
        size = self.sampling.size
        prior = self.model.mean
        mean, se, df = moments.mean[0], np.sqrt(moments.error[0]), moments.df[0]
        if prior:
            fixed = population.t_times_prior(mean, se, df, prior, size, self.rng)
        elif self.evidence.counts:
            fixed = self._average(self.evidence.fixed, None)
        else:
            fixed = mean + se * even_t(df, size, self.rng)
        return {"fixed": fixed, "effect": fixed[:, None]}

    def _one_outcome_each(self, counts: Counts) -> dict[str, Floats]:
        """With one 0/1 outcome per scenario, the scenarios are themselves the trials."""
        mean, size = self.evidence.moments.mean, self.sampling.size
        alike = [np.full((1, len(mean)), 0.5) for _ in counts.layers]
        average = counts.average(alike, self.evidence.equal, size, self.rng)
        return {"population": average, "effect": np.tile(mean, (size, 1))}

    def _count_effects(self) -> Effects:
        counts, size, divergences = self.evidence.counts, self.sampling.size, 0
        assert counts
        if self.sampling.nuts:
            from bayesbench.models import nuts

            hyper, divergences = nuts.sample_counts(counts, self.sampling, self.rng)
        else:
            hyper = {name: x.hyperparameters(size, self.rng) for name, x in counts.layers.items()}
        self.rates = [x.rates(hyper[name], self.rng) for name, x in counts.layers.items()]
        parameters = {
            f"{name}_{part}": draws[:, column]
            for name, draws in hyper.items()
            for column, part in enumerate(["logit_mean", "log_concentration"])
        }
        novelty = even_normal(size, self.rng)
        effect, error = counts.moments(self.rates)
        return Effects(
            effect, average_errors(error, self.evidence.weights), novelty, parameters, divergences
        )

    def _mean_effects(self) -> Effects:
        evidence, sampling, rng = self.evidence, self.sampling, self.rng
        moments = evidence.independent_part
        problem = standardise(moments, evidence.weights, evidence.factors, self.model)
        divergences = 0
        if sampling.nuts:
            from bayesbench.models import nuts

            draws, divergences = nuts.sample_means(evidence, self.model, sampling, rng)
        else:
            chains = load("bayesbench.models.chains")
            draws = chains.sample(problem, sampling.chains, sampling.draws, sampling.effort, rng)
        effects = in_score_units(problem, unit_of(moments), draws, rng, divergences)
        return self._with_shared_error(effects) if evidence.correlation else effects

    def _with_shared_error(self, effects: Effects) -> Effects:
        """Add back the error common to all scenarios, which no data can tell from the mean."""
        correlation = self.evidence.correlation
        df = min(target.df for target in self.evidence.equal)
        loading = np.sqrt(correlation * self.evidence.moments.error)
        common = np.multiply.outer(even_t(df, self.sampling.size, self.rng), loading)
        return replace(
            effects,
            effect=effects.effect + common,
            error=effects.error / (1 - correlation),
            parameters=effects.parameters | {"mu": effects.parameters["mu"] + common.mean(axis=1)},
        )

    def _average(self, targets: Sequence[Target], error: Floats | None) -> Floats:
        """Draw a weighted average under a flat prior: centred on its unbiased estimate."""
        counts = self.evidence.counts
        size = self.sampling.size
        weights = targets[0].weights
        if counts:
            self.rates = self.rates or draw_rates(counts, SIZE_DRAWS, self.rng)
            return counts.average(self.rates, targets, size, self.rng)
        estimate = float(weights @ self.evidence.moments.mean)
        if error is None or any(target.shared for target in targets):
            return estimate + np.sum([t.error_draws(size, self.rng) for t in targets], axis=0)
        return np.asarray(estimate + np.sqrt(error) * even_normal(size, self.rng))

    def _report(self, effects: Effects) -> dict[str, Floats]:
        evidence = self.evidence
        weights = self.evidence.weights
        equal = self.evidence.equal[0].weights
        unbiased = self.model.adaptive and self.model.likelihood != "student" and effects.parameters
        unweighted = weighted = effects.effect
        if unbiased:
            average = self._average(evidence.equal, effects.error[:, 0])
            unweighted = weighted = benchmark(effects.effect, equal, average)
        reported = {"mc_error": np.sqrt(effects.error[:, 0] * len(weights))}
        if len(weights) > 1:
            reported |= self._second_stage(unweighted, effects)
        # The weights come last, so that they change no draw of the population's quantities.
        if unbiased and not np.allclose(weights, equal, rtol=1e-12, atol=0):
            average = self._average(evidence.fixed, effects.error[:, 1])
            weighted = benchmark(effects.effect, weights, average)
        return reported | {"fixed": weighted @ weights, "effect": weighted}

    def _second_stage(self, effect: Floats, first: Effects) -> dict[str, Floats]:
        factors, model, rng = self.evidence.factors, self.model, self.rng
        if model.adaptive or not first.parameters:
            mean, tau = population.draw_population(effect, model, self.sampling.effort, rng)
        elif factors.size:  # the textbook model's scale is then residual, and has met the priors
            mean, tau = population.draw_population(effect, Model(), 1, rng)
        else:
            mean, tau = first.parameters["mu"], first.parameters["scale"]
        reported = {"population": mean, "tau": tau, "new_scenario": mean + tau * first.novelty}
        if factors.size:
            design = np.column_stack([np.ones(len(factors)), factors])
            coefficient, residual_tau = population.draw_regression(effect, design, rng)
            reported |= {"coefficient": coefficient, "residual_tau": residual_tau}
        return reported
