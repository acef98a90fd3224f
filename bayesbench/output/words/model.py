"""The model that ran, in words. They are read off the posterior, never guessed from the options."""

from collections.abc import Iterator

from bayesbench.analysis.comparison.diagnostics import convergence_check
from bayesbench.estimation.fit import Fit
from bayesbench.models.likelihoods import BINARY, NORMAL
from bayesbench.models.posterior import Structure

_ENGINES = {"gibbs": "fast sampler", "nuts": "NUTS", "exact": "direct draws"}
# For each structure but the hierarchy: its name in the footer, and in a sentence.
_STRUCTURES = {
    Structure.ONE_SCENARIO: ("one scenario", "a model of the one scenario"),
    Structure.KNOWN_EFFECTS: (
        "population of the scenario means",
        "a population model of the scenario means, taken as exact,",
    ),
    Structure.ONE_OUTCOME_EACH: (
        "one outcome per scenario",
        "a model that takes each scenario as one trial,",
    ),
}


def footer(fit: Fit) -> str:
    """The model and what reproduces it, in a line."""
    posterior, options, model = fit.posterior, fit.options, fit.options.model
    if posterior.structure is Structure.CONSTANT:
        return ""
    if not posterior.hierarchical:
        parts = [_STRUCTURES[posterior.structure][0]]
    elif posterior.likelihood == BINARY:
        parts = ["hierarchical counts"]
    else:
        parts = [f"{model.effects} effects"]
    if posterior.likelihood not in (NORMAL, BINARY):
        parts.append(posterior.likelihood.words)
    if model.mean or model.tau:
        parts += _priors(fit)
    return (
        f"Model: {', '.join(parts)}; {_ENGINES[posterior.engine]}, {options.chains} x "
        f"{options.draws:,} draws, seed {options.seed}."
    )


def methods(fit: Fit) -> Iterator[str]:
    """The same for a methods paragraph."""
    posterior, options = fit.posterior, fit.options
    if posterior.structure is Structure.CONSTANT:
        return
    parts = [posterior.likelihood.words, *_priors(fit)]
    if not posterior.hierarchical:
        name = _STRUCTURES[posterior.structure][1]
    elif posterior.likelihood == BINARY:
        name = "a hierarchical beta-binomial model"
    else:
        name, parts = "a hierarchical model", [f"{options.model.effects} effects", *parts]
    yield f"The posterior came from {name} with {', '.join(parts)}."
    if posterior.allows_for_unseen:
        yield "Its population allowed for heavy tails, and for scenarios unlike those seen."
    if fit.regressed:
        yield f"It was regressed on {options.factors}."
    yield (
        f"We kept {options.chains} x {options.draws:,} draws ({_ENGINES[posterior.engine]}, seed "
        f"{options.seed})."
    )
    yield convergence_check(fit).finding


def _priors(fit: Fit) -> list[str]:
    """The priors that took part."""
    posterior, model, scale = fit.posterior, fit.options.model, fit.contrast.scale
    of = "" if scale.linear else f" {scale.words.working}"
    mean = f"{model.mean or 'flat'} prior on the mean{of}"
    if "tau" in posterior.quantities:
        return [mean, f"{model.tau or 'scale-free'} prior on tau{of and f', the SD of the{of}s'}"]
    return ["a prior of one more observation"] if posterior.likelihood == BINARY else [mean]
