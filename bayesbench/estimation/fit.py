"""A fitted contrast: the record under a comparison, which sensitivity and planning start from."""

from dataclasses import dataclass
from typing import Any

from bayesbench.base.arrays import Floats
from bayesbench.base.caching import cached_property
from bayesbench.classical.interval import Procedure
from bayesbench.estimation.contrast import Contrast
from bayesbench.estimation.estimand import FIXED, POPULATION, Estimand
from bayesbench.estimation.factors import Factors
from bayesbench.estimation.judges import Judge, judge_of
from bayesbench.estimation.options import CompareOptions
from bayesbench.estimation.record import Record
from bayesbench.estimation.scale import Scale
from bayesbench.estimation.verdicts import Rule
from bayesbench.models.data import ModelData
from bayesbench.models.posterior import Posterior
from bayesbench.models.stopping import converged_posterior


@dataclass(frozen=True, eq=False)
class Fit(Record):
    """``converged`` and ``effective_draws`` are as the sampler's own stopping rule found them."""

    contrast: Contrast
    options: CompareOptions
    factors: Factors | None
    posterior: Posterior
    converged: bool
    effective_draws: float

    @classmethod
    def of(cls, contrast: Contrast, options: CompareOptions) -> "Fit":
        """Sample the posterior of ``contrast``."""
        options.require_support(contrast)
        factors = Factors.parse(options.factors, contrast) if options.factors else None
        data = _model_data(contrast, options, factors)
        posterior, found = converged_posterior(data, options.model, options.sampling)
        return cls(contrast, options, factors, posterior, found.converged, found.least_ess)

    @property
    def pair(self) -> str:
        """``a vs b``."""
        return f"{self.contrast.a} vs {self.contrast.b}"

    @property
    def target(self) -> Estimand:
        """The estimand that leads the text."""
        return self.options.estimand(self.contrast)

    @property
    def prior_target(self) -> Estimand:
        """The estimand that a prior on the mean is about."""
        return POPULATION if len(self.contrast.scenarios) > 1 else FIXED

    @cached_property
    def model_data(self) -> ModelData:
        """What the model was told."""
        return _model_data(self.contrast, self.options, self.factors)

    @property
    def regressed(self) -> bool:
        """Whether there are factors, and any spread between scenarios for them to explain."""
        return "coefficient" in self.posterior.quantities

    def scale(self, estimand: Estimand) -> Scale:
        """The scale on which an estimand is shown."""
        return self.contrast.estimate_of(estimand).scale

    def procedure(self, estimand: Estimand) -> Procedure:
        """An estimand's classical interval, on the working scale."""
        return self.options.looks.procedure(self.contrast.estimate_of(estimand), estimand)

    def draws(self, estimand: Estimand) -> Floats:
        """An estimand's draws, chain after chain, on the working scale."""
        if estimand.of_wins:
            return (1 + self.contrast.design.sign * self.posterior.quantities["net_wins"]) / 2
        return self.posterior.quantities[estimand.name]

    def rule(self, estimand: Estimand = FIXED) -> Rule:
        """An estimand's rule for verdicts, on the working scale."""
        return self.judge.rule(estimand)

    @cached_property
    def judge(self) -> Judge:
        """What gives each row its verdict and probabilities."""
        margin = self.options.margin and self.contrast.scale.distance(self.options.margin)
        return judge_of(self.contrast, margin, self.options.seed)

    def to_pymc(self) -> Any:
        """The PyMC form of the model that ran."""
        form, contrast = self.posterior.pymc_form, self.contrast
        from bayesbench.models.pymc_forms import whole  # PyMC takes seconds to import

        coords = {"scenario": contrast.scenarios.labels.tolist()}
        if self.factors:
            coords["term"] = self.factors.design.names
        data, model, ratios = self.model_data, self.options.model, not contrast.scale.linear
        return whole.for_users(form, data, model, coords, ratios=ratios, sign=contrast.design.sign)


def _model_data(contrast: Contrast, options: CompareOptions, factors: Factors | None) -> ModelData:
    covariates = factors.design.matrix[:, 1:] if factors else None
    return contrast.model_data(covariates, replicates=options.likelihood().of_replicates)
