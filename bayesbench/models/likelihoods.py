"""The likelihoods: for each, its sampler, its PyMC form, and what may be said of it."""

from collections.abc import Callable
from dataclasses import dataclass

from numpy.random import Generator

from bayesbench.models import effects
from bayesbench.models.data import ModelData
from bayesbench.models.effects import Drawn
from bayesbench.models.spec import Model, Sampling

Sampler = Callable[[ModelData, Model, Sampling, Generator], Drawn]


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
        The fast sampler of its hierarchy. One that needs every paired difference has none.
    form
        Its module in ``pymc_forms``.
    of_outcomes
        Whether it is for 0/1 scores.
    caveat
        What it estimates, if that is not the mean.
    """

    name: str
    words: str
    sampler: Sampler | None
    form: str
    of_outcomes: bool = False
    caveat: str | None = None

    @property
    def of_replicates(self) -> bool:
        """Whether it needs every paired difference, and so is sampled by NUTS."""
        return self.sampler is None


NORMAL = Likelihood("normal", "a normal likelihood", effects.of_means, "normal")
BINARY = Likelihood(
    "binary", "a binomial likelihood", effects.of_counts, "binary", of_outcomes=True
)
STUDENT = Likelihood(
    "student",
    "a Student-t likelihood",
    None,
    "student",
    caveat="With the Student-t likelihood, the posterior estimates a typical difference, not the "
    "mean: it discounts extreme replicates. The classical rows still estimate the mean.",
)
# The beta-binomial layers have no place for factors, priors or normal effects.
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
