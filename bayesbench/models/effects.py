"""Draw the hierarchy of scenario effects by the fast samplers, and the levels above it."""

from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
from numpy.random import Generator

from bayesbench.base.arrays import Floats
from bayesbench.models.anchor import Anchor, Errors, anchored, weighted_average
from bayesbench.models.averages import even_normal, evened
from bayesbench.models.counts import HYPERPARAMETERS, draw_average, draw_rates
from bayesbench.models.data import ModelData
from bayesbench.models.population import (
    Population,
    PopulationDraws,
    draw_new_scenario,
    draw_population,
    mean_and_sd,
)
from bayesbench.models.regression import Regression
from bayesbench.models.spec import Model, Sampling
from bayesbench.models.standardised import is_textbook, standardise

Engine = Literal["gibbs", "nuts", "exact"]
# A brief run draws about this many effects, in this range of draws. With more scenarios, each
# draw says more of their variances.
_BRIEF_EFFECTS, _BRIEF_DRAWS = 10_000, (100, 1000)


@dataclass(frozen=True, eq=False)
class Drawn:
    """Draws by name, in the score's units; rows run chain by chain.

    ``quantities`` are reported, and ``parameters`` are the model's own. ``sample_stats`` describes
    each draw of NUTS.
    """

    quantities: dict[str, Floats]
    parameters: dict[str, Floats] = field(default_factory=dict)
    engine: Engine = "exact"
    divergences: int = 0
    sample_stats: dict[str, Floats] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class _Fit:
    """One fit in progress. ``pattern`` is always the effects before they are anchored."""

    data: ModelData
    model: Model
    sampling: Sampling
    rng: Generator
    anchor: Anchor
    level: Population

    @classmethod
    def of(cls, data: ModelData, model: Model, sampling: Sampling, rng: Generator) -> "_Fit":
        anchor = Anchor.of(data, model)
        level = Population.of(data.independent_part, anchor, model)
        return cls(data, model, sampling, rng, anchor, level)

    def noise(self) -> Floats:
        return even_normal(self.sampling.size, self.rng)

    def of_means(self) -> Drawn:
        from bayesbench.models import chains  # importing numba takes a third of a second

        data, anchor, sampling, rng = self.data, self.anchor, self.sampling, self.rng
        standard, textbook = standardise(data, self.model, anchor), is_textbook(data, self.model)
        above: PopulationDraws | None = None
        inflation: Floats | None = None
        if self.model.has_priors and not textbook:
            kept, above, inflation = chains.sample_coupled(
                standard, self.level, anchor, sampling, rng
            )
        else:
            kept = chains.sample(standard, sampling, rng)
        pattern, parameters, summaries = kept.in_score_units(standard.unit)
        quantities = {"mc_error": np.sqrt(summaries["mean_error"] / (1 - data.correlation))}
        if textbook:
            quantities |= self._textbook(pattern, parameters, summaries["shared"])
            return Drawn(quantities, parameters, "gibbs")
        errors = self._errors(summaries, inflation)
        centre, sd = mean_and_sd(pattern)
        average = self._average(errors.anchor, above)
        above = above or draw_population(self.level, average, sd, rng)
        quantities["new_scenario"] = draw_new_scenario(self.level, above, pattern, centre, sd, rng)
        # The weights come last, so that they change no draw of the population's quantities.
        fixed = (
            self._fixed(average, pattern, errors) if anchor.differs_from(data.weights) else average
        )
        effect = anchored(pattern, kept.response, data.weights, fixed)

        # Given the pattern, no reported quantity depends on the intercept. Its noise is taken to
        # be that of the population's mean, so that predictions follow a prior on it.
        error = errors.anchor + self.level.concentration * above.seen_sd**2
        z = (above.seen_mean - anchor.weights @ data.moments.mean) / np.sqrt(error)
        parameters["intercept"] = summaries["intercept_centre"] + summaries["intercept_sd"] * z
        quantities |= {"fixed": fixed, "effect": effect}
        return self._with_population(quantities, parameters, above, average, sd, "gibbs")

    def _errors(self, summaries: dict[str, Floats], inflation: Floats | None = None) -> Errors:
        """The hierarchy's own; or those that shared seeds give, times a draw of their error."""
        size, df = self.sampling.size, self.anchor.df
        if np.isinf(df):
            return Errors(*(np.resize(summaries[name], size) for name in Errors._fields))
        if inflation is None:
            inflation = df / self.rng.chisquare(df, size)
        return Errors(*(inflation * error for error in self.anchor.by_seed))

    def averages_alone(self, few: int) -> dict[str, Floats]:
        """``fixed`` and ``population`` under the default priors, from ``few`` draws of the effects.

        They depend on the hierarchy only through a variance or two, so its draws can be reused.
        """
        data, size, rng = self.data, self.sampling.size, self.rng
        if data.counts:
            rates = draw_rates(data.counts, few, rng)
            pattern = data.counts.moments(rates)[0]
            average, fixed = (
                draw_average(data.counts.tallies(rates, x), size, rng)
                for x in (data.equal, data.fixed)
            )
        else:
            from bayesbench.models import chains

            standard = standardise(data, self.model, self.anchor)
            kept = chains.sample(standard, replace(self.sampling, chains=1, draws=few), rng)
            pattern, _, summaries = kept.in_score_units(standard.unit)
            errors = self._errors(summaries)
            fixed = average = self._average(errors.anchor, None)
            if self.anchor.differs_from(data.weights):
                fixed = self._fixed(average, data.moments.mean, errors)
        above = draw_population(self.level, average, np.resize(mean_and_sd(pattern)[1], size), rng)
        return {"fixed": fixed, "population": above.population}

    def _textbook(
        self, pattern: Floats, parameters: dict[str, Floats], shared: Floats
    ) -> dict[str, Floats]:
        loading, effect = self.data.loading, pattern
        if loading.any():
            effect = pattern - np.outer(shared, loading / loading.mean())
        population, tau = parameters["intercept"] - shared, parameters["scale"]
        return {
            "effect": effect,
            "fixed": effect @ self.data.weights,
            "population": population,
            "tau": tau,
            "new_scenario": population + tau * self.noise(),
        }

    def _average(self, error: Floats, above: PopulationDraws | None) -> Floats:
        """Draw the anchor's average: given the population, if that was drawn first."""
        estimate = float(self.anchor.weights @ self.data.moments.mean)
        if above is None:
            deviation = np.sqrt(error) * self.noise()
            return estimate + self._evened(deviation, error, self.anchor.by_seed.anchor)
        shrinkage = error / (error + self.level.concentration * above.seen_sd**2)
        centre = estimate + shrinkage * (above.seen_mean - estimate)
        sd = above.seen_sd * np.sqrt(shrinkage * self.level.concentration)
        return np.asarray(centre + sd * self.noise())

    def _fixed(self, average: Floats, pattern: Floats, errors: Errors) -> Floats:
        means, weights, anchor = self.data.moments.mean, self.data.weights, self.anchor
        fixed = weighted_average(average, anchor, weights, means, pattern, errors, self.noise())
        if self.model.has_priors:
            return np.asarray(fixed)
        estimate = float(weights @ means)
        return estimate + self._evened(fixed - estimate, errors.weighted, anchor.by_seed.weighted)

    def _evened(self, deviation: Floats, error: Floats, by_seed: float) -> Floats:
        """Under flat priors an average's error has a known law, and needs no noise of its own."""
        sd = np.sqrt(by_seed or error)
        return np.asarray(sd * evened(deviation / sd, self.anchor.df))

    def of_counts(self) -> Drawn:
        data, size, rng = self.data, self.sampling.size, self.rng
        assert data.counts
        layers = data.counts.layers
        hyper = {name: layer.hyperparameters(size, rng) for name, layer in layers.items()}
        rates = [layer.rates(hyper[name], rng) for name, layer in layers.items()]
        parameters = {
            f"{name}_{part}": hyper[name][:, column]
            for name in layers
            for column, part in enumerate(HYPERPARAMETERS)
        }
        pattern, error = data.counts.moments(rates)
        centre, sd = mean_and_sd(pattern)
        fixed = average = draw_average(data.counts.tallies(rates, data.equal), size, rng)
        above = draw_population(self.level, average, sd, rng)
        new_scenario = draw_new_scenario(self.level, above, pattern, centre, sd, rng)
        if self.anchor.differs_from(data.weights):
            fixed = draw_average(data.counts.tallies(rates, data.fixed), size, rng)
        response = data.weights * (error + data.least_variance / data.moments.count)
        quantities = {
            "mc_error": np.sqrt(error.mean(axis=1)),
            "new_scenario": new_scenario,
            "fixed": fixed,
            "effect": anchored(pattern, response, data.weights, fixed),
        }
        return self._with_population(quantities, parameters, above, average, sd, "exact")

    def of_known_effects(self) -> Drawn:
        means, size = self.data.moments.mean, self.sampling.size
        effect = np.tile(means, (size, 1))
        average, sd = np.full(size, means.mean()), np.full(size, means.std(ddof=1))
        if self.model.has_priors:
            from bayesbench.models import chains

            above = chains.sample_population(
                self.level, self.anchor, means, self.sampling, self.rng
            )
        else:
            above = draw_population(self.level, average, sd, self.rng)
        quantities = {
            "mc_error": np.zeros(size),
            "new_scenario": draw_new_scenario(self.level, above, effect, average, sd, self.rng),
            "fixed": np.full(size, self.data.weights @ means),
            "effect": effect,
        }
        engine: Engine = "gibbs" if self.model.has_priors else "exact"
        return self._with_population(quantities, {}, above, average, sd, engine)

    def _with_population(
        self,
        quantities: dict[str, Floats],
        parameters: dict[str, Floats],
        above: PopulationDraws,
        average: Floats,
        sd: Floats,
        engine: Engine,
    ) -> Drawn:
        parameters = parameters | above._asdict() | {"average": average, "effects_sd": sd}
        quantities = quantities | {name: parameters.pop(name) for name in ("population", "tau")}
        if self.data.factors.size:
            effect, wider = quantities["effect"], above.tau / above.seen_sd
            # Whatever the study's weights, the regression has the population's level.
            effect = effect + (average - effect @ self.anchor.weights)[:, None]
            regression = Regression.of(self.data.factors, equal_variances=not self.model.adaptive)
            noise, null = self.rng.standard_normal((2, *effect.shape))
            drawn = regression.draw(effect, noise, null, wider)
            quantities |= zip(("coefficient", "residual_sd", "residual_tau"), drawn, strict=True)
        return Drawn(quantities, parameters, engine)


def of_means(data: ModelData, model: Model, sampling: Sampling, rng: Generator) -> Drawn:
    """Sample the hierarchy of scenario means."""
    return _Fit.of(data, model, sampling, rng).of_means()


def of_counts(data: ModelData, model: Model, sampling: Sampling, rng: Generator) -> Drawn:
    """Sample the beta-binomial layers, on their grids."""
    return _Fit.of(data, model, sampling, rng).of_counts()


def of_known_effects(data: ModelData, model: Model, sampling: Sampling, rng: Generator) -> Drawn:
    """Take the scenario means as the effects."""
    return _Fit.of(data, model, sampling, rng).of_known_effects()


def averages_alone(data: ModelData, model: Model, sampling: Sampling, rng: Generator) -> Drawn:
    """Sample either hierarchy briefly, for ``fixed`` and ``population`` and nothing else."""
    few = int(np.clip(_BRIEF_EFFECTS / len(data.moments), *_BRIEF_DRAWS))
    return Drawn(_Fit.of(data, model, sampling, rng).averages_alone(few))
