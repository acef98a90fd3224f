"""A posterior under a small change, from draws that are already made.

Each function gives None where its diagnostic says that a new chain is needed. Draws are reweighted
by importance sampling, which is trusted only while the weights stay even (Kong 1992).

References
----------
Kong (1992). A note on importance sampling using standardized weights. Technical Report 348,
Department of Statistics, University of Chicago.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from bayesbench.base.arrays import Flags, Floats, Ints
from bayesbench.base.caching import cached_property
from bayesbench.models import counts, effects
from bayesbench.models.anchor import Anchor
from bayesbench.models.data import ModelData
from bayesbench.models.likelihoods import NORMAL
from bayesbench.models.population import LEAST_SD
from bayesbench.models.posterior import Posterior, Structure, bounded, net_wins, resolve
from bayesbench.models.predictive import predictive
from bayesbench.models.spec import Model, Sampling
from bayesbench.models.standardised import CONSTANTS, log_scale_prior, noise_floor
from bayesbench.models.stopping import converged_posterior

# These cuts are our own, checked against refits. Weights must be worth this share of the draws.
_LEAST_SHARE = 0.7
# No weight may be this many times the mean: a heavy tail of them hides from the share.
_HEAVIEST = 5
# A prior on tau may move the anchor's average by this many of its standard errors.
_ANCHOR_MOVES = 0.05
# With fewer scenarios, leaving one out also moves the constants that the model takes from the data.
_FEWEST_SCENARIOS = 10
# The pattern is drawn about this many times in all, but in no fewer draws to a chain than this.
_EFFECTS, _FEWEST_DRAWS = 200_000, 100
_HAVE_PATTERNS = Structure.HIERARCHY, Structure.KNOWN_EFFECTS


def resampled(log_weights: Floats, size: int) -> tuple[Ints, float] | None:
    """Rows that stand for the weighted draws, evenly spread, and the share that they are worth."""
    if not np.isfinite(log_weights.max()):
        return None
    weights = special.softmax(log_weights) * len(log_weights)
    share = float(1 / (weights**2).mean())
    if share < _LEAST_SHARE or weights.max() > _HEAVIEST:
        return None
    ends = weights.cumsum() * size / len(weights)
    return np.repeat(np.arange(len(ends)), np.diff(ends.round().astype(int), prepend=0)), share


def under_priors(plain: Posterior, data: ModelData, model: Model) -> tuple[Posterior, float] | None:
    """From draws under the default priors, those under the ``model``'s, and their worth."""
    quantities = plain.quantities
    if (
        plain.likelihood != NORMAL
        or "tau" not in quantities
        or resolve(data, model)[0] != plain.structure
    ):
        return None
    log_weights = np.zeros(len(quantities["tau"]))
    if model.mean:
        log_weights += model.mean.log_density().at(quantities["population"])
    if model.tau:
        if not _keeps_anchor(data, model):
            return None
        log_weights += model.tau.log_density().of_log().at(np.log(quantities["tau"]))
        if plain.hierarchical:  # the scale gives up its own prior
            floors = plain.parameters["scale"] / noise_floor(data.independent_part)
            log_weights -= log_scale_prior(floors, CONSTANTS.spread_sd)
    # In this order, rounding the weights costs the population's own quantiles nothing.
    order = np.argsort(quantities["population"])
    if (found := resampled(log_weights[order], len(order))) is None:
        return None
    rows = order[found[0]]
    moved = {
        name: quantities[name][rows] for name in ("fixed", "population", "new_scenario", "tau")
    }
    wins = {name: x for name, x in quantities.items() if name == "net_wins"}
    return Posterior(moved | wins, plain.structure, plain.likelihood), found[1]


def _keeps_anchor(data: ModelData, model: Model) -> bool:
    """A tight prior on tau changes the average that the population is reached from."""
    anchor, equal = Anchor.of(data, model), data.equal[0].weights
    gap = (anchor.weights - equal) @ data.moments.mean
    if not anchor.errors.anchor:
        return True
    narrowing = 1 - np.sqrt(anchor.errors.anchor / Anchor.of(data, Model()).errors.anchor)
    return bool(max(abs(gap) / np.sqrt(anchor.errors.anchor), narrowing) < _ANCHOR_MOVES)


@dataclass(frozen=True, eq=False)
class Pattern:
    """The effects of all of ``data``'s scenarios under the default model, drawn on first use.

    Weights do not enter them. Leaving a scenario out divides their density by its likelihood.
    """

    data: ModelData
    sampling: Sampling

    @cached_property
    def _structure(self) -> Structure:
        return resolve(self.data, Model())[0]

    @cached_property
    def _drawn(self) -> Posterior:
        if self._structure is Structure.KNOWN_EFFECTS:
            return Posterior({"effect": self.data.moments.mean[None]}, self._structure, NORMAL)
        draws = _EFFECTS // (len(self.data.moments) * self.sampling.chains)
        brief = replace(self.sampling, draws=min(max(draws, _FEWEST_DRAWS), self.sampling.draws))
        return converged_posterior(self.data, Model(), brief, effects.pattern_alone)[0]

    @cached_property
    def _sums(self) -> tuple[Floats, Floats]:
        """By scenario and draw, each effect less that draw's mean; and their sum of squares."""
        effect = self._drawn.quantities["effect"]
        deviations = np.ascontiguousarray((effect - effect.mean(axis=1, keepdims=True)).T)
        return deviations, (deviations**2).sum(axis=0)

    @cached_property
    def _log_likelihood(self) -> Floats:
        """By scenario and draw."""
        data, order, _ = self.data.canonical(may_flip=True)
        if (model := predictive(self._drawn, data, Model())) is None:
            return np.zeros((len(order), 1))
        return np.asarray(model.rough_log_likelihood().T[np.argsort(order)])

    @cached_property
    def _rates(self) -> list[list[Floats]]:
        """A few draws of the outcomes' rates, and of the wins', for their effective sizes."""
        rng = np.random.default_rng(self.sampling.seed)
        both = self.data.counts, self.data.wins
        return [counts.draw_rates(x, counts.SIZE_DRAWS, rng) if x else [] for x in both]

    def _fits(self, data: ModelData) -> bool:
        """Whether ``data``, which has some of these scenarios, gets a model of the same form."""
        structure, count = resolve(data, Model())[0], len(data.moments)
        if structure is Structure.HIERARCHY and count < min(
            _FEWEST_SCENARIOS, len(self.data.moments)
        ):
            return False
        pairs = (data.counts, self.data.counts), (data.wins, self.data.wins)
        same_layers = all((x and list(x.layers)) == (y and list(y.layers)) for x, y in pairs)
        return same_layers and structure == self._structure and structure in _HAVE_PATTERNS

    def posterior(self, data: ModelData, keep: Flags) -> Posterior | None:
        """The averages for ``data``: the scenarios that ``keep`` marks, under any weights."""
        if not self._fits(data):
            return None
        size, rng = self.sampling.size, np.random.default_rng(self.sampling.seed)
        if (found := resampled(-self._log_likelihood[~keep].sum(axis=0), size)) is None:
            return None
        rows, (deviations, squares), count = found[0], self._sums, int(keep.sum())
        centre = -deviations[~keep].sum(axis=0) / count
        left = squares - (deviations[~keep] ** 2).sum(axis=0) - count * centre**2
        if (left < 1e-6 * squares).any():  # what remains would be mostly rounding error
            return None
        sd = np.maximum(np.sqrt(left / (count - 1)), LEAST_SD)[rows]
        picked = np.flatnonzero(keep)[rng.integers(count, size=size)]
        rates, win_rates = ([x[:, keep] for x in layers] for layers in self._rates)
        hierarchy = _with_rounded_df(effects.Hierarchy.of(data, Model(), self.sampling, rng))
        drawn = hierarchy.given_pattern(deviations[picked, rows], centre[rows], sd, rates)
        quantities = drawn.quantities | net_wins(data, Model(), drawn, rng, win_rates)
        scale = {name: x[rows] for name, x in self._drawn.parameters.items() if name == "scale"}
        return Posterior(bounded(quantities, data), *resolve(data, Model()), parameters=scale)


def _with_rounded_df(hierarchy: effects.Hierarchy) -> effects.Hierarchy:
    """Variants then share their tables of t quantiles. A 95% limit moves by about 0.1%."""

    def rounded(df: float) -> float:
        return 1000 / steps if (steps := round(1000 / df)) else np.inf

    anchor = hierarchy.anchor
    df, weighted_df = rounded(anchor.df), rounded(anchor.weighted_df)
    return replace(hierarchy, anchor=anchor._replace(df=df, weighted_df=weighted_df))
