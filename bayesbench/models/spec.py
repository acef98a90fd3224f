"""The description of a model, and of how to sample it."""

from dataclasses import dataclass

from bayesbench.base import checks
from bayesbench.base.options import EffectsName, LikelihoodName
from bayesbench.models.priors import Prior


@dataclass(frozen=True)
class Model:
    """Which hierarchical model to fit.

    Parameters
    ----------
    effects
        ``"adaptive"`` has heavy-tailed effects that may grow with a scenario's noise, and keeps
        averages unbiased. Its population allows for scenarios unlike those seen. ``"normal"``
        is the textbook model, in which precise scenarios
        dominate the average.
    likelihood
        ``"auto"`` is ``"binary"`` for 0/1 scores and ``"normal"`` otherwise. ``"student"`` is
        sampled by PyMC, and estimates a typical difference rather than the mean.
    mean, tau
        Priors for the population mean and for the SD between scenarios, in the score's units
        (on the log scale for ratios). The defaults are flat and scale-free.

    Examples
    --------
    >>> print(Model("normal", tau=Prior("HalfCauchy", beta=25)))
    normal effects, flat prior on the mean, HalfCauchy(beta=25) prior on tau
    """

    effects: EffectsName = "adaptive"
    likelihood: LikelihoodName = "auto"
    mean: Prior | None = None
    tau: Prior | None = None

    def __post_init__(self) -> None:
        checks.one_of("effects", self.effects, EffectsName)
        checks.one_of("likelihood", self.likelihood, LikelihoodName)
        for name, prior in (("mean", self.mean), ("tau", self.tau)):
            if not isinstance(prior, Prior | None):
                raise TypeError(
                    f"{name} must be a Prior, such as Prior('Normal', mu=0, sigma=1), "
                    f"not {prior!r}."
                )
        if self.tau and not self.tau.allows_positive:
            raise ValueError(f"tau is an SD, but {self.tau!r} allows no positive values.")

    @property
    def adaptive(self) -> bool:
        """Whether the effects are the adaptive ones."""
        return self.effects == "adaptive"

    @property
    def has_priors(self) -> bool:
        """Whether the mean or tau has a prior of the user's."""
        return bool(self.mean or self.tau)

    def __str__(self) -> str:
        usual = self.likelihood in {"auto", "normal"}
        likelihood = "" if usual else f", {self.likelihood} likelihood"
        return (
            f"{self.effects} effects{likelihood}, {self.mean or 'flat'} prior on the mean, "
            f"{self.tau or 'scale-free'} prior on tau"
        )


@dataclass(frozen=True)
class Sampling:
    """How to sample. ``effort`` multiplies the work behind each draw that is kept."""

    nuts: bool
    chains: int
    draws: int
    seed: int
    effort: int = 1

    @property
    def size(self) -> int:
        """The number of draws in all."""
        return self.chains * self.draws
