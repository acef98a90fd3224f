"""The options of a comparison, checked."""

import secrets
from dataclasses import dataclass

import numpy as np

from bayesbench.analysis.contrast import Contrast
from bayesbench.analysis.verdicts import Rule
from bayesbench.data import checks, limits
from bayesbench.data.runs import Runs
from bayesbench.models.spec import Model, Sampling


def resolve_seed(seed: int | None) -> int:
    """Check a seed, or draw one so that it can be recorded."""
    return secrets.randbits(32) if seed is None else checks.whole("seed", seed, 0)


@dataclass(frozen=True, kw_only=True)
class Request:
    """The keyword arguments of `Study.compare`, with the seed and model filled in."""

    margin: float | None = None
    scale: str = "difference"
    factors: str | None = None
    model: Model = Model()  # noqa: RUF009 (frozen)
    sampler: str = "auto"
    draws: int = 1000
    chains: int = 4
    seed: int

    def __post_init__(self) -> None:
        if self.margin is not None:
            checks.positive("margin", self.margin)
        checks.one_of("scale", self.scale, ["difference", "ratio"])
        checks.one_of("sampler", self.sampler, ["auto", "nuts"])
        checks.whole("draws", self.draws, 50, limits.DRAWS)
        checks.whole("chains", self.chains, 1, limits.CHAINS)
        if not isinstance(self.model, Model):
            raise TypeError(f"model must be a Model, such as Model('normal'), not {self.model!r}.")
        if not isinstance(self.factors, str | None):
            raise TypeError(
                f"factors must be a formula, such as 'n * errors', not {self.factors!r}."
            )

    @property
    def sampling(self) -> Sampling:
        """The sampler's settings."""
        nuts = self.sampler == "nuts" or self.model.likelihood == "student"
        return Sampling(nuts, self.chains, self.draws, self.seed)

    def contrast(self, runs: Runs) -> Contrast:
        """Contrast two methods on the requested scale, under the requested likelihood."""
        ratio, likelihood = self.scale == "ratio", self.model.likelihood
        if likelihood == "binary" and (ratio or not runs.binary):
            raise ValueError(
                "likelihood='binary' needs scale='difference' and scores that are all 0 or 1. "
                "Use likelihood='auto'."
            )
        return Contrast.between(runs, ratio, None if likelihood in {"auto", "binary"} else False)

    def rule(self, contrast: Contrast, target: str = "fixed") -> Rule:
        """The verdict rule for a target; on the log scale for ratios."""
        if target == "win_rate":
            return Rule(1, null=0.5)
        if self.margin is not None and contrast.ratio:
            return Rule(contrast.design.sign, margin=float(np.log1p(self.margin)))
        return Rule(contrast.design.sign, margin=self.margin)

    def require_support(self, contrast: Contrast) -> None:
        """Refuse a request that this design cannot answer."""
        scenarios, model = len(contrast.scenarios), self.model
        if scenarios == 1 and not contrast.replicated:
            raise ValueError(
                "One scenario with one replicate has no uncertainty to estimate. Run more "
                "replicates, or check replicate=, scenario= and the failure policy."
            )
        if scenarios == 1 and model.tau:
            raise ValueError("One scenario has no tau. Leave that prior out, or name scenario=.")
        if model.likelihood == "student" and (not contrast.has_wins or contrast.ratio):
            raise ValueError(
                "likelihood='student' models paired differences, so it needs a paired study with "
                "replicates and scale='difference'. Use likelihood='auto'."
            )
        if model.likelihood == "binary" and not contrast.binary:
            raise ValueError("likelihood='binary' needs the 0/1 scores themselves: use a Study.")
        limits.require_room(
            self.chains * self.draws * scenarios,
            f"Keeping {self.chains * self.draws:,} draws for each of {scenarios:,} scenarios",
            "Ask for fewer draws.",
        )
