r"""What a contrast's rows conclude: which method is better, closer to an aim, or on it.

With an aim, :math:`A` and :math:`B` are the methods' signed distances from it, and rows show
:math:`U = A - B`. :math:`|A| < |B|` exactly when :math:`U` and :math:`V = A + B` differ in sign, so
in one scenario two tests decide (Berger 1982). Over several, distances of opposite sign must not
cancel, so verdicts concern their root mean square. Tests use its unbiased square, which is never
shown.

References
----------
Berger (1982). Multiparameter hypothesis testing and acceptance sampling. Technometrics 24, 295-300.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy import special

from bayesbench.base.arrays import Floats
from bayesbench.base.caching import cached_property
from bayesbench.classical.interval import Interval, Procedure, critical, satterthwaite
from bayesbench.data.design import Aim
from bayesbench.data.matching import as_distances
from bayesbench.estimation.contrast import Contrast
from bayesbench.estimation.estimand import Estimand
from bayesbench.estimation.estimate import own_means
from bayesbench.estimation.scale import DIFFERENCE
from bayesbench.estimation.tables import Row
from bayesbench.estimation.verdicts import Rule
from bayesbench.models.averages import even_t

Draws = Mapping[str, Floats]
# The share of the error rate with which single scenarios can overrule an average that is on aim.
_SCENARIOS_SHARE = 0.04


@dataclass(frozen=True, eq=False)
class Judge:
    """For scores that are better when higher, or lower. ``margin`` is on the working scale."""

    contrast: Contrast
    margin: float | None
    seed: int

    def rule(self, estimand: Estimand) -> Rule:
        """The rule for the estimand's own interval."""
        if estimand.of_wins:  # more wins are better, and the margin is in the score's units
            return Rule(1, estimand.null)
        return Rule(self.contrast.design.sign, estimand.null, self.margin)

    def verdict(
        self, estimand: Estimand, procedure: Procedure, level: float, posterior: Draws | None = None
    ) -> tuple[Interval, str]:
        """A row's interval, and its word for ``a``."""
        return self.rule(estimand).judge(procedure, level)

    def chances(self, estimand: Estimand, draws: Floats, posterior: Draws) -> Row:
        """A posterior row's probabilities."""
        rule = self.rule(estimand)
        return {
            "p_better": float(rule.p_better(draws)),
            "p_equivalent": rule.p_equivalent(draws),
            "p_superior": rule.p_superior(draws),
        }

    def p_better(self, contrasts: Floats) -> Floats:
        """From draws of any contrasts, such as a regression's."""
        return Rule(self.contrast.design.sign).p_better(contrasts)

    def p_better_by_scenario(self, effect: Floats) -> Floats:
        """From draws of the scenarios' effects."""
        return self.p_better(effect)


@dataclass(frozen=True, eq=False)
class OnAim(Judge):
    """One method against its aim: "equivalent" is on it within the margin; "worse" is off it."""

    def verdict(
        self, estimand: Estimand, procedure: Procedure, level: float, posterior: Draws | None = None
    ) -> tuple[Interval, str]:
        interval, signed = super().verdict(estimand, procedure, level)
        if signed == "equivalent" and self._small(estimand, level, posterior):
            return interval, signed
        return interval, self._direction(estimand, interval, level)

    def _direction(self, estimand: Estimand, interval: Interval, level: float) -> str:
        off = not interval.lower <= 0 <= interval.upper
        if not (off or estimand.predicts or len(self.contrast.scenarios) == 1):
            sides = self.contrast.clear_scenarios(1 - _SCENARIOS_SHARE * (1 - level))
            off = bool(
                (np.any(sides, axis=0) & (estimand.weights(self.contrast.scenarios) > 0)).any()
            )
        return "worse" if off else "inconclusive"

    def _small(self, estimand: Estimand, level: float, posterior: Draws | None) -> bool:
        """Whether the scenarios' contrasts are within the margin, and not only their average."""
        moments, margin = self.contrast.moments, self.margin
        assert margin
        if estimand.predicts or len(moments) == 1:
            return True
        if posterior is not None:
            return bool((self._size(estimand, posterior) < margin).mean() >= level)
        weights, squares = estimand.weights(self.contrast.scenarios), (moments.mean / margin) ** 2
        error = self.contrast.own_errors / (1 - self.contrast.correlation) / margin**2
        # The variance of the unbiased mean square, were the effects as large as the margin.
        pattern = squares / (weights @ squares) if weights @ squares else 1.0
        terms = weights * np.sqrt(4 * pattern * error + 2 * error**2)
        shared = self.contrast.correlation
        variance = (1 - shared) * terms @ terms + shared * terms.sum() ** 2
        df = float(satterthwaite(terms**2, moments.df))
        if estimand.generalises:
            variance, df = max(variance, squares.var(ddof=1) / len(squares)), len(squares) - 1
        reach = critical(2 * level - 1, df) * np.sqrt(variance)
        return bool(weights @ (squares - moments.error / margin**2) + reach < 1)

    def _size(self, estimand: Estimand, posterior: Draws) -> Floats:
        """Draws of the root mean square of the contrasts that the estimand averages."""
        if estimand.predicts:
            return np.abs(posterior[estimand.name])
        if estimand.generalises:
            return np.hypot(posterior[estimand.name], posterior["tau"])
        return np.sqrt(posterior["effect"] ** 2 @ self.contrast.weights)

    def chances(self, estimand: Estimand, draws: Floats, posterior: Draws) -> Row:
        if self.margin is None:
            return {}
        return {"p_equivalent": float((self._size(estimand, posterior) < self.margin).mean())}

    def p_better(self, contrasts: Floats) -> Floats:
        return np.full(contrasts.shape[1:], np.nan)


@dataclass(frozen=True, eq=False)
class Closer(OnAim):
    """Two methods: "better" is closer to the aim, and "equivalent" is alike within the margin."""

    @cached_property
    def squares(self) -> Contrast:
        """The difference between their squared distances."""
        assert self.contrast.runs
        return Contrast.between(as_distances(self.contrast.runs), DIFFERENCE, None)

    @cached_property
    def _sum(self) -> tuple[Floats, Floats, Floats]:
        """By scenario: the estimate of V, its variance, and its covariance with that of U."""
        runs, aim = self.contrast.runs, self.contrast.design.aim
        assert runs
        assert aim
        a, b = (x.moments for x in own_means(runs, DIFFERENCE))
        # A rate with hardly any misses shows hardly any variance, though it may well be on aim.
        least = aim.rate_variance / 2 if self.contrast.outcome.binary else 0.0
        hidden = sum(np.maximum(least - x.variance, 0) / x.count for x in (a, b))
        variance = np.maximum(2 * (a.error + b.error) - self.contrast.moments.error, 0) + hidden
        return a.mean + b.mean - 2 * aim.value, variance, a.error - b.error

    def signs_by_scenario(self, level: float) -> Floats:
        """1 where ``a`` is shown to be closer, -1 where ``b`` is, and 0 elsewhere."""
        (total, variance, _), limits = self._sum, self.contrast.by_scenario(level)[0]
        clear = np.abs(total) > critical(level, self.contrast.moments.df) * np.sqrt(variance)
        return np.asarray(
            np.sign(total) * clear * ((limits["upper"] < 0) * 1.0 - (limits["lower"] > 0))
        )

    def _direction(self, estimand: Estimand, interval: Interval, level: float) -> str:
        if len(self.contrast.scenarios) == 1:
            (closer,) = self.signs_by_scenario(level)
            return {1: "better", -1: "worse", 0: "inconclusive"}[int(closer)]
        return Rule(-1).judge(self.squares.procedure(estimand), level)[1]

    def _gains(self, effect: Floats) -> Floats:
        """By draw and scenario: how much closer ``a`` is. V is drawn given U."""
        (total, variance, covariance), moments = self._sum, self.contrast.moments
        slope = np.divide(
            covariance, moments.error, out=np.zeros(len(total)), where=moments.error > 0
        )
        noise = even_t(float(moments.df.min()), len(effect), np.random.default_rng([self.seed, 7]))
        rest = np.sqrt(np.maximum(variance - slope * covariance, 0))
        sums = total + slope * (effect - moments.mean) + noise[:, None] * rest
        return np.asarray((np.abs(sums - effect) - np.abs(sums + effect)) / 2)

    def chances(self, estimand: Estimand, draws: Floats, posterior: Draws) -> Row:
        rule, chances = Rule(1, margin=self.margin), super().chances(estimand, draws, posterior)
        if len(self.contrast.scenarios) == 1:
            gains = self._gains(posterior["effect"])[:, 0]
        else:  # a difference of squares, over the sum of the roots, is their difference
            t, (total, variance, _) = self.squares.procedure(estimand)(0.95), self._sum
            spread = t.se * special.stdtrit(t.df, (np.arange(len(draws)) + 0.5) / len(draws))
            gap, weights = self.contrast.moments.mean, estimand.weights(self.contrast.scenarios)
            roots = sum(np.sqrt(weights @ ((total + x) ** 2 + variance)) / 2 for x in (gap, -gap))
            gains = -(t.estimate + spread) / (roots or 1)
        return chances | {
            "p_better": float(rule.p_better(gains)),
            "p_superior": rule.p_superior(gains),
        }

    def p_better_by_scenario(self, effect: Floats) -> Floats:
        return Rule(1).p_better(self._gains(effect))


def judge_of(contrast: Contrast, margin: float | None, seed: int) -> Judge:
    """The one that the contrast's scores call for."""
    match contrast.design.aim:
        case None:
            return Judge(contrast, margin, seed)
        case Aim(assessed=True):
            return OnAim(contrast, margin, seed)
    return Closer(contrast, margin, seed)
