"""Fit many variants of one comparison, with a new chain only where one is needed."""

from dataclasses import dataclass, replace
from typing import NamedTuple

from bayesbench.analysis.comparison.variants import (
    OF_PRIORS,
    OF_WEIGHTS,
    Changes,
    contrast_under,
    options_under,
)
from bayesbench.analysis.sensitivity.choices import kept_without
from bayesbench.analysis.sensitivity.record import REFITTED, REPORTED, REUSED
from bayesbench.base.caching import cached_property
from bayesbench.estimation.contrast import Contrast
from bayesbench.estimation.fit import Fit
from bayesbench.estimation.options import CompareOptions
from bayesbench.models import reuse
from bayesbench.models.posterior import Posterior
from bayesbench.models.spec import Model


class _Latest(NamedTuple):
    """The last variant fitted. Holding ``changes`` keeps the ids in ``key`` from being reused."""

    key: tuple[dict[str, int], bool]
    changes: Changes
    fit: Fit
    source: str


@dataclass(eq=False)
class Variants:
    """All use the fit's seed. Unless ``refit``, draws are reused where that is accurate."""

    fit: Fit
    refit: bool = False
    _latest: _Latest | None = None

    def __call__(self, changes: Changes) -> tuple[Fit, str]:
        """The variant, and where its draws come from. Reused ones are of the averages and tau."""
        # The fast sampler fits the same model as NUTS, and factors do not enter these rows.
        options = replace(
            options_under(self.fit, changes), sampler="auto", factors=None, target=None
        )
        others = {name: value for name, value in changes.items() if name != "margin"}
        if not others:
            return replace(self.fit, options=options), REPORTED
        # Margins that are crossed with another axis follow each other, and share a fit.
        key = {name: id(value) for name, value in others.items()}, options.margin is None
        latest = self._latest
        if latest is None or latest.key != key:
            latest = self._latest = _Latest(key, others, *self._fitted(others, options))
        return replace(latest.fit, options=options), latest.source

    def _fitted(self, changes: Changes, options: CompareOptions) -> tuple[Fit, str]:
        contrast = contrast_under(self.fit, changes, options)
        options.require_support(contrast)
        if self._may_reuse(changes, options) and (
            found := self._reused(changes, contrast, options)
        ):
            posterior, share = found
            worth = share * self.fit.effective_draws
            return Fit(contrast, options, None, posterior, self.fit.converged, worth), REUSED
        return Fit.of(contrast, options), REFITTED

    def _may_reuse(self, changes: Changes, options: CompareOptions) -> bool:
        before, after = (replace(x.model, mean=None, tau=None) for x in (self.fit.options, options))
        needs_effects = self.fit.contrast.design.aim and options.margin
        return (
            not (self.refit or needs_effects or options.likelihood().of_replicates)
            and changes.keys() <= {"leave_out", *OF_PRIORS, *OF_WEIGHTS}
            and before == after
            and after.adaptive
        )

    def _reused(
        self, changes: Changes, contrast: Contrast, options: CompareOptions
    ) -> tuple[Posterior, float] | None:
        data = contrast.model_data()
        if changes.keys() <= OF_PRIORS:
            plain: Posterior | None = self._under_default_priors
        else:
            keep = kept_without(self.fit.contrast.scenarios, changes.get("leave_out", []))
            plain = self._pattern.posterior(data, keep)
        if plain is None:
            return None
        if not options.model.has_priors:
            return plain, 1.0
        return reuse.under_priors(plain, data, options.model)

    @cached_property
    def _under_default_priors(self) -> Posterior:
        fit = self.fit
        # Factors enter the hierarchy, and an earlier release may have had another model.
        as_it_is = not (fit.options.model.has_priors or fit.factors or fit.figures.saved)
        if as_it_is and fit.posterior.engine != "nuts":
            return fit.posterior
        model = Model(likelihood=fit.options.model.likelihood)
        return Fit.of(
            fit.contrast, replace(fit.options, model=model, sampler="auto", factors=None)
        ).posterior

    @cached_property
    def _pattern(self) -> reuse.Pattern:
        sampling = replace(self.fit.options.sampling, nuts=False)
        return reuse.Pattern(self.fit.contrast.model_data(), sampling)
