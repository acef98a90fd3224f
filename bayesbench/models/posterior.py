"""From a contrast's data to draws of every reported quantity, and a record of what made them."""

from dataclasses import dataclass, field, replace
from enum import Enum

import numpy as np
from numpy.random import Generator

from bayesbench.base.arrays import Floats
from bayesbench.models import direct, effects, likelihoods, nuts
from bayesbench.models.counts import SIZE_DRAWS, draw_average, draw_rates
from bayesbench.models.data import ModelData
from bayesbench.models.effects import Drawn, Engine
from bayesbench.models.likelihoods import APPROXIMATE_BINARY, BINARY, Likelihood, Sampler
from bayesbench.models.spec import Model, Sampling

_SIGNED = {"fixed", "population", "new_scenario", "effect", "net_wins", "coefficient"}
_BY_SCENARIO = {"effect", "residual_sd"}
# For 0/1 scores, these lie within one step of zero.
_BOUNDED = {"fixed", "population", "new_scenario", "effect", "tau"}


class Structure(Enum):
    """How much of the hierarchical model a design leaves to be fitted."""

    HIERARCHY = "hierarchy"
    ONE_SCENARIO = "one_scenario"
    # No Monte Carlo error can be seen, so the scenario means are taken as the effects.
    KNOWN_EFFECTS = "known_effects"
    # With one 0/1 outcome per scenario, the scenarios are themselves the trials.
    ONE_OUTCOME_EACH = "one_outcome_each"
    CONSTANT = "constant"


_WITHOUT_HIERARCHY: dict[Structure, Sampler] = {
    Structure.ONE_SCENARIO: direct.one_scenario,
    Structure.KNOWN_EFFECTS: effects.of_known_effects,
    Structure.ONE_OUTCOME_EACH: direct.one_outcome_each,
    Structure.CONSTANT: direct.constant,
}


@dataclass(frozen=True, eq=False)
class Posterior:
    """Draws by name, with rows running chain by chain, and the model that ran.

    Among the ``quantities``, ``net_wins`` is the chance that a scores higher, less that it scores
    lower. ``parameters`` are the model's own, for the data as `ModelData.canonical` arranges them.
    """

    quantities: dict[str, Floats]
    structure: Structure
    likelihood: Likelihood
    engine: Engine = "exact"
    parameters: dict[str, Floats] = field(default_factory=dict)
    divergences: int = 0
    sample_stats: dict[str, Floats] = field(default_factory=dict)

    @property
    def hierarchical(self) -> bool:
        """Whether the scenario effects were shrunk toward each other."""
        return self.structure is Structure.HIERARCHY

    @property
    def allows_for_unseen(self) -> bool:
        """Whether the population has a share of scenarios unlike those seen."""
        return bool(np.any(self.parameters.get("unseen_share", 0)))

    @property
    def pymc_form(self) -> str:
        """Its module in ``pymc_forms``."""
        if self.structure is Structure.CONSTANT:
            raise ValueError("The contrast is constant, so there is no model to build.")
        return self.likelihood.form if self.hierarchical else self.structure.value


def resolve(data: ModelData, model: Model) -> tuple[Structure, Likelihood]:
    """Decide which model runs. Everything else reads the decision off the `Posterior`."""
    moments, likelihood = data.moments, likelihoods.requested(model, bool(data.counts))
    beyond_counts = model.has_priors
    if data.counts and len(moments) > 1 and not moments.df.any():
        structure = Structure.KNOWN_EFFECTS if beyond_counts else Structure.ONE_OUTCOME_EACH
    elif not (moments.variance.any() or data.counts):
        structure = Structure.KNOWN_EFFECTS if np.ptp(moments.mean) else Structure.CONSTANT
    elif len(moments) == 1 and not likelihood.of_replicates:
        structure = Structure.ONE_SCENARIO
    else:
        structure = Structure.HIERARCHY
        beyond_counts |= not model.adaptive or data.factors.size > 0
    return structure, APPROXIMATE_BINARY if likelihood == BINARY and beyond_counts else likelihood


def draw_posterior(
    data: ModelData, model: Model, sampling: Sampling, instead: Sampler | None = None
) -> Posterior:
    """Fit ``model``; a hierarchy by its likelihood's own sampler, or by another ``instead``."""
    data, order, sign = data.canonical(may_flip=model.mean is None)
    rng, win_rng = np.random.default_rng(sampling.seed).spawn(2)
    structure, likelihood = resolve(data, model)
    own = None if sampling.nuts else likelihood.sampler
    sampler = _WITHOUT_HIERARCHY.get(structure, instead or own)
    if sampler:
        drawn = sampler(data, model, sampling, rng)
    else:
        drawn = nuts.sample(likelihood.form, data, model, sampling, rng)
    quantities = drawn.quantities | net_wins(data, model, drawn, win_rng)
    for name, draws in quantities.items():
        if name in _BY_SCENARIO:
            draws = draws.take(np.argsort(order), axis=1)
        if name in _SIGNED and sign < 0:  # a bare minus would turn 0 into -0
            draws = np.subtract(0.0, draws, out=draws if name in _BY_SCENARIO else None)
        quantities[name] = draws
    fields = vars(replace(drawn, quantities=bounded(quantities, data)))
    return Posterior(structure=structure, likelihood=likelihood, **fields)


def net_wins(
    data: ModelData, model: Model, drawn: Drawn, rng: Generator, rates: list[Floats] | None = None
) -> dict[str, Floats]:
    """Draw that quantity, if there are wins; ``rates`` are any draws of theirs by scenario."""
    fixed = drawn.quantities.get("fixed")
    if fixed is None or not (data.wins and data.win_variance):
        return {}
    if data.wins_are_the_contrast(model):
        return {"net_wins": (fixed / data.bound).clip(-1, 1)}
    tallies = data.wins.tallies(
        rates or draw_rates(data.wins, SIZE_DRAWS, rng), [data.win_variance]
    )
    return {"net_wins": draw_average(tallies, len(fixed), rng)}


def bounded(quantities: dict[str, Floats], data: ModelData) -> dict[str, Floats]:
    """Keep the quantities of 0/1 scores within what is possible."""
    return {
        name: x.clip(-data.bound, data.bound) if data.counts and name in _BOUNDED else x
        for name, x in quantities.items()
    }
