"""The likelihoods: for each, its sampler, its PyMC form, and what may be said of it."""

import importlib
from collections.abc import Callable
from dataclasses import dataclass
from types import ModuleType

from numpy.random import Generator

from bayesbench.models import effects
from bayesbench.models.data import ModelData
from bayesbench.models.effects import Effects
from bayesbench.models.spec import Model, Sampling


@dataclass(frozen=True)
class Likelihood:
    """How a scenario's replicates are modelled.

    Attributes
    ----------
    name
        As ``Model(likelihood=)`` and saved files spell it.
    words
        Its name in a sentence.
    sampler
        Draws the scenario effects; by NUTS, if it is given the PyMC form.
    form
        Its module in ``pymc_forms``, which has the functions ``inputs`` and ``build``.
    of_outcomes
        Whether it is for 0/1 scores.
    of_replicates
        Whether it needs every paired difference. The fast sampler sees only their moments, so
        such a likelihood is sampled by NUTS.
    caveat
        What it estimates, if that is not the mean. Its averages are then not benchmarked to the
        classical ones, and checks that assume normal errors do not apply.
    """

    name: str
    words: str
    sampler: Callable[[ModelData, Model, Sampling, ModuleType | None, Generator], Effects]
    form: str
    of_outcomes: bool = False
    of_replicates: bool = False
    caveat: str | None = None

    @property
    def estimates_mean(self) -> bool:
        """Whether a scenario's effect is its expected difference."""
        return self.caveat is None

    def pymc_form(self) -> ModuleType:
        """Import its PyMC form, and with it PyMC."""
        return importlib.import_module(f"bayesbench.models.pymc_forms.{self.form}")

    def draw_effects(
        self, data: ModelData, model: Model, sampling: Sampling, rng: Generator
    ) -> Effects:
        """Sample the hierarchy of scenario effects."""
        return self.sampler(data, model, sampling, self.pymc_form() if sampling.nuts else None, rng)


NORMAL = Likelihood("normal", "a normal likelihood", effects.of_means, "normal")
BINARY = Likelihood(
    "binary", "a binomial likelihood", effects.of_counts, "binary", of_outcomes=True
)
STUDENT = Likelihood(
    "student",
    "a Student-t likelihood",
    effects.of_means,
    "student",
    of_replicates=True,
    caveat="With the Student-t likelihood, the posterior estimates a typical difference, not the "
    "mean: it discounts extreme replicates. The classical rows still estimate the mean.",
)
# The beta-binomial layers have no place for factors, or for normal effects.
APPROXIMATE_BINARY = Likelihood(
    "approximate_binary",
    "a normal approximation for the 0/1 scores",
    effects.of_means,
    "normal",
    of_outcomes=True,
)
LIKELIHOODS = {x.name: x for x in (NORMAL, BINARY, STUDENT, APPROXIMATE_BINARY)}


def requested(model: Model, outcomes: bool) -> Likelihood:
    """The likelihood that ``model`` asks for, given whether the scores are 0/1 ``outcomes``."""
    if model.likelihood == "auto":
        return BINARY if outcomes else NORMAL
    return LIKELIHOODS[model.likelihood]
