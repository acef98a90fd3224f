"""The options of a comparison, checked."""

from dataclasses import dataclass, field

from bayesbench.base import checks, limits
from bayesbench.base.checks import NotApplicableError
from bayesbench.base.options import SamplerName, Target
from bayesbench.data.runs import Runs
from bayesbench.estimation.contrast import Contrast
from bayesbench.estimation.estimand import ESTIMANDS, Estimand
from bayesbench.estimation.looks import ONCE, Looks
from bayesbench.estimation.scale import DIFFERENCE, Scale
from bayesbench.models import likelihoods
from bayesbench.models.likelihoods import Likelihood
from bayesbench.models.spec import Model, Sampling


@dataclass(frozen=True, kw_only=True)
class CompareOptions:
    """The keyword arguments of `Study.compare`, with the seed and model filled in."""

    target: Target | None = None
    margin: float | None = None
    scale: Scale = DIFFERENCE
    factors: str | None = None
    model: Model = field(default_factory=Model)
    looks: Looks = ONCE
    sampler: SamplerName = "auto"
    draws: int = 1000
    chains: int = 4
    seed: int

    def __post_init__(self) -> None:
        if self.margin is not None:
            checks.positive("margin", self.margin)
        if self.target is not None:
            checks.one_of("target", self.target, Target)
        checks.one_of("sampler", self.sampler, SamplerName)
        checks.whole("draws", self.draws, 50, limits.DRAWS)
        checks.whole("chains", self.chains, 1, limits.CHAINS)
        if not isinstance(self.model, Model):
            raise TypeError(f"model must be a Model, such as Model('normal'), not {self.model!r}.")
        if not isinstance(self.factors, str | None):
            raise TypeError(
                f"factors must be a formula, such as 'n * errors', not {self.factors!r}."
            )

    def likelihood(self, outcomes: bool = False) -> Likelihood:
        """The likelihood asked for, given whether the scores are 0/1 ``outcomes``."""
        return likelihoods.requested(self.model, outcomes)

    @property
    def sampling(self) -> Sampling:
        """The sampler's settings."""
        nuts = self.sampler == "nuts" or self.likelihood().of_replicates
        return Sampling(nuts, self.chains, self.draws, self.seed)

    def contrast(self, runs: Runs) -> Contrast:
        """Contrast two methods on the requested scale, under the requested likelihood."""
        self.scale.require_meaning(runs.design)
        levels = self.scale.levels(runs)
        likelihood = self.likelihood(bool(levels))
        if likelihood.of_outcomes and not levels:
            raise NotApplicableError(
                f"likelihood='{likelihood.name}' needs scale='difference' and scores that "
                "take two values, such as 0 and 1. Use likelihood='auto'."
            )
        return Contrast.between(runs, self.scale, levels if likelihood.of_outcomes else None)

    def estimand(self, contrast: Contrast) -> Estimand:
        """The one that leads the text."""
        return ESTIMANDS[self.target] if self.target else contrast.estimands[0]

    def require_looks(self, contrast: Contrast) -> None:
        """Refuse looks that cannot be protected. A sweep's variants are not held to this."""
        self.require_support(contrast)
        self.looks.require_support(contrast, self.estimand(contrast), contrast.design)

    def require_support(self, contrast: Contrast) -> None:
        """Refuse options that this design cannot answer."""
        scenarios, likelihood = len(contrast.scenarios), self.likelihood(contrast.outcome.binary)
        if scenarios == 1 and not contrast.replicated:
            raise NotApplicableError(
                "One scenario with one replicate has no uncertainty to estimate. Run more "
                "replicates, or check replicate=, scenario= and the failure policy."
            )
        if self.target not in (None, *(possible := [x.name for x in contrast.estimands])):
            raise NotApplicableError(
                f"This design cannot answer target='{self.target}'. It has "
                f"{checks.listing(possible)}."
            )
        if scenarios == 1 and self.model.tau:
            raise NotApplicableError(
                "One scenario has no tau. Leave that prior out, or name scenario=."
            )
        one_outcome_each = contrast.outcome.binary and not contrast.replicated
        if self.model.has_priors and one_outcome_each and contrast.homogeneous:
            raise NotApplicableError(
                "Every scenario has one outcome, and the same one, so a prior has no spread to "
                "act on. Leave the priors out."
            )
        if likelihood.of_replicates and not (contrast.has_pairs and contrast.scale.linear):
            raise NotApplicableError(
                f"likelihood='{likelihood.name}' models paired differences, so it needs a paired "
                "study with replicates and scale='difference'. Use likelihood='auto'."
            )
        if likelihood.of_outcomes and not contrast.outcome.binary:
            raise NotApplicableError(
                f"likelihood='{likelihood.name}' needs the 0/1 scores themselves: use a Study."
            )
        limits.require_room(
            self.chains * self.draws * scenarios,
            f"Keeping {self.chains * self.draws:,} draws for each of {scenarios:,} scenarios",
            "Ask for fewer draws.",
        )
