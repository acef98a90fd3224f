r"""Hierarchical models for counts: 0/1 scores, win rates and error rates.

All are built from one layer, whose two hyperparameters are sampled on a grid, with no Markov chain:

.. math::
    k_s \sim \mathrm{Binomial}(n_s, p_s), \qquad p_s \sim \mathrm{Beta}(m \kappa, (1 - m) \kappa)

Shrinkage would bias a weighted average whenever weights and rates are related. So averages
keep their observed shares, and take from the hierarchy only their effective sample size.
The beta-binomial layer is standard; its priors and this treatment of averages are our own.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.random import Generator
from scipy import special

from bayesbench.base.arrays import Floats, Ints
from bayesbench.base.caching import cached_property
from bayesbench.classical.variances import SamplingVariance, nominal_trials
from bayesbench.data.levels import ZERO_ONE, Levels

# m is uniform. The concentration kappa is worth about 7 trials, give or take a factor of 20.
LOG_CONCENTRATION_MEAN, LOG_CONCENTRATION_SD = 2.0, 3.0
# Below the least, rates would be all but certainly 0 or 1. The most is worth a million trials.
LEAST_LOG_CONCENTRATION, MOST_LOG_CONCENTRATION = -1.0, 14.0
# An effective sample size is smooth in the rates, so a few draws of them describe it.
SIZE_DRAWS = 40
HYPERPARAMETERS = ("logit_mean", "log_concentration")

# The sizes of the two grids trade speed against resolution. Offsets are of logit m, in rough
# posterior SDs. The first grid has a point at each whole log kappa.
_COARSE_KAPPAS, _COARSE_OFFSETS = 16, np.linspace(-6, 6, 7)
_FINE_KAPPAS, _FINE_OFFSETS = 18, np.linspace(-7.2, 7.2, 25)
# Values of kappa this far below the peak in log mass, about 1 in 8,000, get no fine grid.
_NEGLIGIBLE_LOG_MASS = 9


class Tally(NamedTuple):
    """The outcomes behind a weighted average, at its effective sample size.

    The average is ``step * (up - against * down) / (up + down + tied)``, with a Dirichlet
    posterior. The prior is one more observation, which is up in half of the draws and down in the
    rest. That gives the mid-p limits. Unlike Jeffreys' prior, it leaves room for a rate of exactly
    0 or 1, and enough room for an event that was never seen.
    """

    up: float
    down: float
    tied: float
    against: float
    step: float = 1.0

    def draw(self, size: int, rng: Generator) -> Floats:
        """Draw the average."""
        extra = rng.permutation(np.arange(size) % 2.0)
        up, down = rng.standard_gamma(self.up + extra), rng.standard_gamma(self.down + 1 - extra)
        tied = rng.standard_gamma(self.tied, size)
        return np.asarray(self.step * (up - self.against * down) / (up + down + tied))


@dataclass(frozen=True, eq=False)
class Binomial:
    """Successes and trials by scenario. Overlapping splits make them fractional."""

    successes: Floats
    trials: Floats

    def take(self, scenarios: Ints) -> Self:
        """Select or reorder scenarios."""
        return type(self)(self.successes[scenarios], self.trials[scenarios])

    @property
    def failures(self) -> Floats:
        """Trials that were not successes."""
        return np.maximum(self.trials - self.successes, 0)

    def hyperparameters(self, size: int, rng: Generator) -> Floats:
        """Draw rows of (logit m, log kappa)."""
        # A coarse pass finds the range of kappa that holds the posterior.
        log_kappa = np.linspace(LEAST_LOG_CONCENTRATION, MOST_LOG_CONCENTRATION, _COARSE_KAPPAS)
        kappa_step = log_kappa[1] - log_kappa[0]
        _, _, mass = self._grid(log_kappa, _COARSE_OFFSETS)
        likely = log_kappa[mass.max(axis=1) > mass.max() - _NEGLIGIBLE_LOG_MASS]
        low = max(likely[0] - kappa_step, LEAST_LOG_CONCENTRATION)
        high = min(likely[-1] + kappa_step, MOST_LOG_CONCENTRATION)

        # A fine pass weighs the cells of that range. A draw is uniform within its cell.
        edges = np.linspace(low, high, _FINE_KAPPAS + 1)
        kappa_step, offsets = edges[1] - edges[0], _FINE_OFFSETS
        log_kappa = edges[:-1] + kappa_step / 2
        logit, sd, mass = self._grid(log_kappa, offsets)
        chance = np.exp(mass - mass.max()).ravel()
        row, col = np.divmod(rng.choice(chance.size, size, p=chance / chance.sum()), len(offsets))
        jitter = rng.random((2, size)) - 0.5
        logit = logit[row, col] + jitter[0] * sd[row, 0] * (offsets[1] - offsets[0])
        return np.column_stack([logit, log_kappa[row] + jitter[1] * kappa_step])

    @cached_property
    def _distinct(self) -> list[tuple[Floats, Ints]]:
        """Of the successes, failures and trials: each value above 0, and how often it occurs."""
        counts = self.successes, self.failures, self.trials
        return [np.unique(x[x > 0], return_counts=True) for x in counts]

    def _grid(self, log_kappa: Floats, offsets: Floats) -> tuple[Floats, Floats, Floats]:
        r"""For each kappa, lay out logit m around its rough posterior, and weigh the cells.

        With :math:`x^{(k)} = \Gamma(x + k) / \Gamma(x)`, the likelihood is

        .. math:: \prod_s (m \kappa)^{(k_s)} \, ((1 - m) \kappa)^{(n_s - k_s)} / \kappa^{(n_s)}

        The rough posterior is a beta, with each scenario's counts divided by their design effect.
        Returns the cells' logits, each kappa's SD of them, and the cells' log masses.
        """
        kappa = np.exp(log_kappa)[:, None]
        discount = (kappa + 1) / (kappa + np.maximum(self.trials, 1))
        a = (discount @ self.successes + 1)[:, None]
        b = (discount @ self.failures + 1)[:, None]
        sd = np.sqrt(1 / a + 1 / b)
        logit = np.log(a / b) + sd * offsets
        m, rest = special.expit(logit), special.expit(-logit)
        successes, failures, trials = self._distinct
        log_mass = _rising(m * kappa, *successes) + _rising(rest * kappa, *failures)
        log_mass += np.log(m * rest * sd) - _rising(kappa, *trials)
        log_mass -= ((np.log(kappa) - LOG_CONCENTRATION_MEAN) / LOG_CONCENTRATION_SD) ** 2 / 2
        return logit, sd, log_mass

    def rates(self, hyperparameters: Floats, rng: Generator) -> Floats:
        r"""Draw every scenario's rate, once for each row of hyperparameters.

        .. math:: p_s \sim \mathrm{Beta}(m \kappa + k_s, (1 - m) \kappa + n_s - k_s)
        """
        logit, kappa = hyperparameters[:, :1], np.exp(hyperparameters[:, 1:])
        a, b = kappa * special.expit(logit), kappa * special.expit(-logit)
        return np.asarray(rng.beta(a + self.successes, b + self.failures))

    def tally(self, rates: Floats, variance: SamplingVariance) -> Tally:
        """The weighted mean rate, given draws of the scenarios' own."""
        n = _effective_trials(rates[:SIZE_DRAWS], rates[:SIZE_DRAWS], self.trials, variance)
        share = float(np.clip(variance.weights @ (self.successes / self.trials), 0, 1))
        return Tally(n * share, n * (1 - share), 0.0, 0.0)


def log_beta_binomial(
    successes: Any, trials: Any, a: Any, b: Any, gammaln: Callable[[Any], Any] = special.gammaln
) -> Any:
    """The log probability of these successes, with the rate integrated out."""
    failures = trials - successes
    ways = gammaln(trials + 1) - gammaln(successes + 1) - gammaln(failures + 1)
    after = gammaln(a + successes) + gammaln(b + failures) - gammaln(a + b + trials)
    return ways + after - gammaln(a) - gammaln(b) + gammaln(a + b)


def _whole(trials: Floats) -> Ints:
    return np.maximum(np.rint(trials), 1).astype(int)


def _rising(base: Floats, distinct: Floats, times: Ints) -> Floats:
    """Sum log(Gamma(base + k) / Gamma(base)) over the counts k, once for each distinct one."""
    total = special.gammaln(base[..., None] + distinct) @ times
    return np.asarray(total - times.sum() * special.gammaln(base))


def _effective_trials(
    mean: Floats, square: Floats, trials: Floats, variance: SamplingVariance
) -> float:
    r"""The size of a simple random sample that is as precise as this stratified one.

    .. math::
        n = \frac{\sum w_s q_s - (\sum w_s \mu_s)^2}{\sum w_s^2 (q_s - \mu_s^2) / n_s}

    :math:`\mu_s` and :math:`q_s` are one trial's ``mean`` and mean ``square``. Where a variance is
    no more than rounding error, the size is the nominal one. Shared seeds divide it by their
    design effect, and by more where that has few degrees of freedom.
    """
    weights = variance.weights
    within = (square - mean**2) @ (weights**2 / trials)
    total = square @ weights - (mean @ weights) ** 2
    n = np.full(len(mean), nominal_trials(weights, trials))
    np.divide(total, within, out=n, where=(within > 1e-12 * total) & (total > 1e-12))
    n /= max(variance.inflation, 1.0) * variance.caution**2
    return float(1 / (1 / n).mean())


@dataclass(frozen=True, eq=False)
class PairedCounts:
    """Pairs in which ``a`` scored higher than ``b``, lower, or the same.

    One layer models how often a pair is discordant, the other which way it then falls.
    The effect is P(higher) - P(lower), times the step between the ``levels``. ``can_tie`` is false
    for continuous scores with no tie.
    """

    higher: Floats
    lower: Floats
    pairs: Floats
    can_tie: bool
    levels: Levels

    def oriented(self, order: Ints, sign: int) -> Self:
        """Reorder the scenarios and, for a negative ``sign``, swap the methods."""
        higher, lower = (self.higher, self.lower) if sign > 0 else (self.lower, self.higher)
        return type(self)(higher[order], lower[order], self.pairs[order], self.can_tie, self.levels)

    @property
    def layers(self) -> dict[str, Binomial]:
        """The binomial layers, by name."""
        discordant = self.higher + self.lower
        layers = {"direction": Binomial(self.higher, discordant)}
        if self.can_tie:
            layers["discordance"] = Binomial(discordant, self.pairs)
        return layers

    def shares(self, weights: Floats) -> tuple[float, float]:
        """The weighted shares of pairs in which ``a`` scored higher, and lower."""
        up, down = self.higher / self.pairs, self.lower / self.pairs
        return float(weights @ up), float(weights @ down)

    def moments(self, rates: Sequence[Floats]) -> tuple[Floats, Floats]:
        """Each scenario's effect, and the sampling variance of its estimate."""
        discordance = rates[1] if self.can_tie else 1.0
        effect = discordance * (2 * rates[0] - 1)
        step = self.levels.step
        return step * effect, step**2 * (discordance - effect**2) / self.pairs

    def simulate(self, rates: Sequence[Floats], rng: Generator) -> Floats:
        """Draw each scenario's observed effect, at these rates."""
        pairs = _whole(self.pairs)
        discordant = rng.binomial(pairs, rates[1]) if self.can_tie else pairs
        return np.asarray(
            self.levels.step * (2 * rng.binomial(discordant, rates[0]) - discordant) / pairs
        )

    def tallies(
        self, rates: Sequence[Floats], variances: Sequence[SamplingVariance]
    ) -> list[Tally]:
        """The weighted mean effect."""
        (variance,) = variances
        effect, error = self.moments([layer[:SIZE_DRAWS] for layer in rates])
        step = self.levels.step
        square = (effect**2 + error * self.pairs) / step**2
        n = _effective_trials(effect / step, square, self.pairs, variance)
        up, down = self.shares(variance.weights)
        return [Tally(n * up, n * down, n * max(1 - up - down, 0) * self.can_tie, 1.0, step)]


@dataclass(frozen=True, eq=False)
class SeparateCounts:
    """The successes of two methods on unrelated trials. The effect is the difference in rates."""

    a: Binomial
    b: Binomial
    levels: Levels

    def oriented(self, order: Ints, sign: int) -> Self:
        """Reorder the scenarios and, for a negative ``sign``, swap the methods."""
        a, b = (self.a, self.b) if sign > 0 else (self.b, self.a)
        return type(self)(a.take(order), b.take(order), self.levels)

    @property
    def layers(self) -> dict[str, Binomial]:
        """The binomial layers, by name."""
        return {"a": self.a, "b": self.b}

    def moments(self, rates: Sequence[Floats]) -> tuple[Floats, Floats]:
        """Each scenario's effect, and the sampling variance of its estimate."""
        (a, b), step = rates, self.levels.step
        return step * (a - b), step**2 * (a * (1 - a) / self.a.trials + b * (1 - b) / self.b.trials)

    def simulate(self, rates: Sequence[Floats], rng: Generator) -> Floats:
        """Draw each scenario's observed effect, at these rates."""
        a, b = _whole(self.a.trials), _whole(self.b.trials)
        gap = rng.binomial(a, rates[0]) / a - rng.binomial(b, rates[1]) / b
        return np.asarray(self.levels.step * gap)

    def tallies(
        self, rates: Sequence[Floats], variances: Sequence[SamplingVariance]
    ) -> list[Tally]:
        """The weighted mean effect is the first less the second."""
        tallies = map(Binomial.tally, (self.a, self.b), rates, variances)
        return [tally._replace(step=self.levels.step) for tally in tallies]


@dataclass(frozen=True, eq=False)
class RateCounts:
    """The successes of one method. The effect is ``sign`` times its rate less the ``aim``."""

    rate: Binomial
    aim: float
    sign: int = 1
    levels: Levels = ZERO_ONE

    def oriented(self, order: Ints, sign: int) -> Self:
        """Reorder the scenarios and, for a negative ``sign``, turn the effect round."""
        return type(self)(self.rate.take(order), self.aim, self.sign * sign)

    @property
    def layers(self) -> dict[str, Binomial]:
        """The binomial layers, by name."""
        return {"rate": self.rate}

    def moments(self, rates: Sequence[Floats]) -> tuple[Floats, Floats]:
        """Each scenario's effect, and the sampling variance of its estimate."""
        (rate,) = rates
        return self.sign * (rate - self.aim), rate * (1 - rate) / self.rate.trials

    def simulate(self, rates: Sequence[Floats], rng: Generator) -> Floats:
        """Draw each scenario's observed effect, at these rates."""
        trials = _whole(self.rate.trials)
        return np.asarray(self.sign * (rng.binomial(trials, rates[0]) / trials - self.aim))

    def tallies(
        self, rates: Sequence[Floats], variances: Sequence[SamplingVariance]
    ) -> list[Tally]:
        """A success counts ``1 - aim``, and a failure ``-aim``."""
        tally, step = self.rate.tally(rates[0], variances[0]), 1 - self.aim
        return [tally._replace(against=self.aim / step, step=self.sign * step)]


Counts = PairedCounts | SeparateCounts | RateCounts


def draw_rates(counts: Counts, size: int, rng: Generator) -> list[Floats]:
    """Draw each layer's rates by scenario."""
    return [layer.rates(layer.hyperparameters(size, rng), rng) for layer in counts.layers.values()]


def draw_average(tallies: Sequence[Tally], size: int, rng: Generator) -> Floats:
    """Draw the first tally's average, less that of any second."""
    first, *others = (tally.draw(size, rng) for tally in tallies)
    return np.asarray(first - sum(others))


def tallies_of(
    counts: Counts, variances: Sequence[SamplingVariance], rng: Generator
) -> list[Tally]:
    """Those of a weighted mean effect, where the scenarios' own effects are not needed."""
    return counts.tallies(draw_rates(counts, SIZE_DRAWS, rng), variances)
