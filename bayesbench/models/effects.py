"""Draw the hierarchy of scenario effects by the fast samplers, and the levels above it."""

from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
from numpy.random import Generator

from bayesbench.base.arrays import Floats
from bayesbench.models.anchor import Anchor, anchored, weighted_average
from bayesbench.models.averages import even_normal, even_t, evened, variance_ratios
from bayesbench.models.counts import HYPERPARAMETERS, Counts, draw_average, draw_rates, tallies_of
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
class Hierarchy:
    """One fit in progress. ``pattern`` is always the effects before they are anchored."""

    data: ModelData
    model: Model
    sampling: Sampling
    rng: Generator
    anchor: Anchor
    level: Population

    @classmethod
    def of(cls, data: ModelData, model: Model, sampling: Sampling, rng: Generator) -> "Hierarchy":
        anchor = Anchor.of(data, model)
        level = Population.of(data.independent_part, anchor, model)
        return cls(data, model, sampling, rng, anchor, level)

    def noise(self) -> Floats:
        return even_normal(self.sampling.size, self.rng)

    def of_means(self) -> Drawn:
        from bayesbench.models import chains  # importing numba takes a third of a second

        data, anchor, sampling, rng = self.data, self.anchor, self.sampling, self.rng
        standard, textbook = standardise(data, self.model), is_textbook(data, self.model)
        above: PopulationDraws | None = None
        if self.model.has_priors and not textbook:
            kept, above, ratio = chains.sample_coupled(standard, self.level, anchor, sampling, rng)
            average = self._average_given(above, ratio)
        else:
            kept = chains.sample(standard, sampling, rng)
            average, ratio = self._average()
        pattern, parameters, summaries = kept.in_score_units(standard.unit)
        if textbook:
            quantities = self._textbook(pattern, parameters, summaries["shared"])
            quantities["mc_error"] = np.sqrt(summaries["mean_error"] / (1 - data.correlation))
            return Drawn(quantities, parameters, "gibbs")

        centre, sd = mean_and_sd(pattern)
        above = above or draw_population(self.level, average, sd, rng)
        own = variance_ratios(anchor.mean_error_df, sampling.size, rng) if data.clustered else ratio
        quantities = {
            "mc_error": np.sqrt(anchor.mean_error * own),
            "new_scenario": draw_new_scenario(self.level, above, pattern, centre, sd, self.rng),
            # The weights come last, so that they change no draw of the population's quantities.
            "fixed": self._fixed(average, ratio, pattern, above.tau),
        }
        quantities["effect"] = anchored(pattern, kept.response, data.weights, quantities["fixed"])

        # Given the pattern, no reported quantity depends on the intercept. Its noise is taken to
        # be that of the population's mean, so that predictions follow a prior on it.
        error = anchor.errors.anchor * ratio + self.level.concentration * above.seen_sd**2
        z = (above.seen_mean - self._estimate) / np.sqrt(error)
        parameters["intercept"] = summaries["intercept_centre"] + summaries["intercept_sd"] * z
        return self._with_population(quantities, parameters, above, average, sd, "gibbs")

    def fixed_alone(self) -> Floats:
        """Under the default priors, it needs no draws of the effects."""
        data, rng = self.data, self.rng
        if data.counts:
            return draw_average(tallies_of(data.counts, data.fixed, rng), self.sampling.size, rng)
        return self._fixed(*self._average(), data.moments.mean, np.ones(1))

    def population_alone(self) -> Floats:
        """Under the default priors it needs only the effects' SD, of which few draws will do."""
        data, size, rng = self.data, self.sampling.size, self.rng
        few = int(np.clip(_BRIEF_EFFECTS / len(data.moments), *_BRIEF_DRAWS))
        if data.counts:
            rates = draw_rates(data.counts, few, rng)
            average = draw_average(data.counts.tallies(rates, data.equal), size, rng)
            pattern = data.counts.moments(rates)[0]
        else:
            average, brief = self._average()[0], replace(self.sampling, chains=1, draws=few)
            pattern = replace(self, sampling=brief).pattern_alone().quantities["effect"]
        sd = np.resize(mean_and_sd(pattern)[1], size)
        return draw_population(self.level, average, sd, rng).population

    def effect_alone(self) -> Floats:
        """The anchored effects under the default priors, with no population above them."""
        from bayesbench.models import chains

        if self.data.counts:
            return self.of_counts().quantities["effect"]
        standard = standardise(self.data, self.model)
        kept = chains.sample(standard, self.sampling, self.rng)
        pattern = kept.in_score_units(standard.unit)[0]
        return np.asarray(anchored(pattern, kept.response, self.data.weights, self.fixed_alone()))

    def pattern_alone(self) -> Drawn:
        """The effects before they are anchored, under the default priors, and their SD as tau."""
        data, size, rng = self.data, self.sampling.size, self.rng
        if data.counts:
            rates, parameters = _layers(data.counts, size, rng)
            pattern = data.counts.moments(rates)[0]
        else:
            from bayesbench.models import chains

            standard = standardise(data, self.model)
            kept = chains.sample(standard, self.sampling, rng)
            pattern, parameters, _ = kept.in_score_units(standard.unit)
        quantities = {"effect": pattern, "tau": mean_and_sd(pattern)[1]}
        return Drawn(quantities, parameters, "exact" if data.counts else "gibbs")

    def given_pattern(self, one: Floats, centre: Floats, sd: Floats, rates: list[Floats]) -> Drawn:
        """The averages under the default priors, given ``one`` random effect of each draw."""
        data, size, rng = self.data, self.sampling.size, self.rng
        if data.counts:
            fixed = average = draw_average(data.counts.tallies(rates, data.equal), size, rng)
            if self.anchor.differs_from(data.weights):
                fixed = draw_average(data.counts.tallies(rates, data.fixed), size, rng)
        elif self.anchor.errors.anchor:
            average, ratio = self._average()
            fixed = self._fixed(average, ratio, data.moments.mean, np.ones(1))
        else:
            average, fixed = (
                np.full(size, x) for x in (self._estimate, data.weights @ data.moments.mean)
            )
        above = draw_population(self.level, average, sd, rng)
        new_scenario = draw_new_scenario(self.level, above, one[:, None], centre, sd, rng)
        quantities = {"population": above.population, "tau": above.tau}
        return Drawn(quantities | {"fixed": fixed, "new_scenario": new_scenario})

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

    @property
    def _estimate(self) -> float:
        return float(self.anchor.weights @ self.data.moments.mean)

    def _average(self) -> tuple[Floats, Floats]:
        """Draw the anchor's average under a flat prior, then its variance over the estimate."""
        df, size = self.anchor.df, self.sampling.size
        t = even_t(df, size, self.rng)
        ratio = variance_ratios(df + 1, size, self.rng) * (1 + (t**2 - 1) / (df + 1))
        return self._estimate + np.sqrt(self.anchor.errors.anchor) * t, ratio

    def _average_given(self, above: PopulationDraws, ratio: Floats) -> Floats:
        """Draw it where the population was drawn first."""
        error, concentration = self.anchor.errors.anchor * ratio, self.level.concentration
        shrinkage = error / (error + concentration * above.seen_sd**2)
        centre = self._estimate + shrinkage * (above.seen_mean - self._estimate)
        return np.asarray(
            centre + above.seen_sd * np.sqrt(shrinkage * concentration) * self.noise()
        )

    def _fixed(self, average: Floats, ratio: Floats, pattern: Floats, tau: Floats) -> Floats:
        means, weights, anchor = self.data.moments.mean, self.data.weights, self.anchor
        if not anchor.differs_from(weights):
            return average
        own, weighted = anchor.matched_log_ratios()
        ratios = ratio, np.exp(np.interp(np.log(ratio), own, weighted))
        fixed = weighted_average(
            average, anchor, weights, means, pattern, tau, ratios, self.noise()
        )
        if not self.model.has_priors:  # its law is then known, and needs no noise of its own
            fixed = weights @ means + np.sqrt(anchor.errors.weighted) * evened(
                fixed, anchor.weighted_df
            )
        return np.asarray(fixed)

    def of_counts(self) -> Drawn:
        data, size, rng = self.data, self.sampling.size, self.rng
        assert data.counts
        rates, parameters = _layers(data.counts, size, rng)
        pattern, error = data.counts.moments(rates)
        centre, sd = mean_and_sd(pattern)
        fixed = average = draw_average(data.counts.tallies(rates, data.equal), size, rng)
        above = draw_population(self.level, average, sd, rng)
        new_scenario = draw_new_scenario(self.level, above, pattern, centre, sd, self.rng)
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
            # Whatever the study's weights, the regression starts from the anchor's average.
            effect = effect + (average - effect @ self.anchor.weights)[:, None]
            regression = Regression.of(self.data.factors, equal_variances=not self.model.adaptive)
            noise, null = self.rng.standard_normal((2, *effect.shape))
            gap = above.population - average if self.model.mean else None
            drawn = regression.draw(effect, noise, null, wider, gap)
            quantities |= zip(("coefficient", "residual_sd", "residual_tau"), drawn, strict=True)
        return Drawn(quantities, parameters, engine)


def _layers(counts: Counts, size: int, rng: Generator) -> tuple[list[Floats], dict[str, Floats]]:
    """Draw each layer's rates, and its hyperparameters by name."""
    hyper = {name: layer.hyperparameters(size, rng) for name, layer in counts.layers.items()}
    rates = [layer.rates(hyper[name], rng) for name, layer in counts.layers.items()]
    return rates, {
        f"{name}_{part}": hyper[name][:, column]
        for name in hyper
        for column, part in enumerate(HYPERPARAMETERS)
    }


def of_means(data: ModelData, model: Model, sampling: Sampling, rng: Generator) -> Drawn:
    """Sample the hierarchy of scenario means."""
    return Hierarchy.of(data, model, sampling, rng).of_means()


def of_counts(data: ModelData, model: Model, sampling: Sampling, rng: Generator) -> Drawn:
    """Sample the beta-binomial layers, on their grids."""
    return Hierarchy.of(data, model, sampling, rng).of_counts()


def of_known_effects(data: ModelData, model: Model, sampling: Sampling, rng: Generator) -> Drawn:
    """Take the scenario means as the effects."""
    return Hierarchy.of(data, model, sampling, rng).of_known_effects()


def alone(name: str, data: ModelData, model: Model, sampling: Sampling, rng: Generator) -> Drawn:
    """Draw one quantity and nothing else, with as little sampling as it needs."""
    fit = Hierarchy.of(data, model, sampling, rng)
    ways = {
        "fixed": fit.fixed_alone,
        "population": fit.population_alone,
        "effect": fit.effect_alone,
    }
    return Drawn({name: ways[name]()})


def pattern_alone(data: ModelData, model: Model, sampling: Sampling, rng: Generator) -> Drawn:
    """Draw the effects before they are anchored, and nothing above them."""
    return Hierarchy.of(data, model, sampling, rng).pattern_alone()
