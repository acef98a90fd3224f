"""A comparison's answers under each of its choices."""

from collections.abc import Mapping
from concurrent.futures import Executor
from dataclasses import dataclass

import numpy as np

from bayesbench.analysis.comparison.axes import AXES
from bayesbench.analysis.comparison.fitting import Variants
from bayesbench.analysis.comparison.heterogeneity import classical_tau
from bayesbench.analysis.comparison.summary import classical_row, posterior_row
from bayesbench.analysis.comparison.variants import Changes, other_units
from bayesbench.analysis.sensitivity.record import TAU, SweepRecord
from bayesbench.analysis.sensitivity.sweep import Answers, sweep
from bayesbench.base import checks
from bayesbench.estimation import tables
from bayesbench.estimation.estimand import Estimand
from bayesbench.estimation.fit import Fit

_COLUMNS = "estimate", "se", "lower", "upper", "p_better", "p_equivalent", "p_superior", "verdict"


def sensitivity(
    fit: Fit,
    axes: Mapping[str, object],
    cross: bool = False,
    level: float = 0.95,
    executor: Executor | None = None,
    refit: bool = False,
) -> SweepRecord:
    """The sweep of `Comparison.sensitivity`."""
    checks.one_of("refit", refit, [True, False])
    answer = _Answer(Variants(fit, refit), checks.share("level", level))
    rows, skipped, acts_on = sweep(fit, AXES, axes, answer, cross, executor)
    unused = [name for name in ("p_equivalent", "p_superior") if rows[name].isna().all()]
    seed, null = fit.options.seed, fit.contrast.scale.null
    return SweepRecord(fit.pair, rows.drop(columns=unused), skipped, level, seed, null, acts_on)


@dataclass(frozen=True, eq=False)
class _Answer:
    """Gives every target's rows, and tau's, under changed choices."""

    variants: Variants
    level: float

    def __call__(self, changes: Changes) -> Answers:
        reported, (fit, source) = self.variants.fit, self.variants(changes)
        answers = self._targets(fit) | self._tau(fit)
        options = reported.options
        if other_units(reported, changes) and (options.margin or options.model.has_priors):
            # The margin and priors are in the old units, so both verdicts are taken without them.
            flat = {"priors": {"mean": None, "tau": None}} if options.model.has_priors else {}
            plain = self._targets(self.variants({"margin": None, **flat})[0])
            for key in answers.keys() & plain.keys():
                answers[key]["comparable_with"] = plain[key]["conclusions"]
        other_question = fit.posterior.likelihood.caveat != reported.posterior.likelihood.caveat
        for (_, approach), row in answers.items():
            row["draws"] = source if approach == "posterior" else ""
            row["other_question"] = other_question
        return answers

    def _targets(self, fit: Fit) -> Answers:
        answers = {}
        for estimand in sorted(fit.contrast.estimands, key=lambda x: x != self.variants.fit.target):
            row = classical_row(fit, estimand, self.level)
            answers[estimand.name, "classical"] = _shown(row, {row["verdict"]})
            row = posterior_row(fit, estimand, self.level)
            # Verdicts about an aim do not come from these limits alone.
            plausible = (
                {row["verdict"]} if fit.contrast.design.aim else self._plausible(fit, estimand)
            )
            answers[estimand.name, "posterior"] = _shown(row, plausible)
        return answers

    def _tau(self, fit: Fit) -> Answers:
        if not (fit.contrast.replicated and TAU in fit.posterior.quantities):
            return {}
        values = classical_tau(fit.contrast, self.level)[0]
        rows = {
            "classical": dict(zip(("estimate", "lower", "upper"), values, strict=True)),
            "posterior": tables.from_draws(fit.posterior.quantities[TAU], self.level),
        }
        return {(TAU, name): _shown(row | {"verdict": ""}, set()) for name, row in rows.items()}

    def _plausible(self, fit: Fit, estimand: Estimand) -> set[str]:
        """The verdicts within three sampling errors of the limits' tail probabilities."""
        rule, draws = fit.rule(estimand), fit.draws(estimand)
        tails = (1 - np.array([self.level, rule.inner_level(self.level)])) / 2
        noise = 3 * np.sqrt(tails * (1 - tails) / fit.effective_draws)
        shifted = np.clip(tails + np.outer([-1, 0, 1], noise), 0, 0.5)
        levels = [*shifted.ravel(), *(1 - shifted.ravel())]
        lower, upper = tables.quantiles(draws, levels).reshape(2, 3, 2)
        return {
            rule.verdict((low[0], high[0]), (low[1], high[1]))
            for low, high in zip(lower, upper, strict=True)
        }


def _shown(row: tables.Row, conclusions: set[str]) -> tables.Row:
    return {name: row.get(name, np.nan) for name in _COLUMNS} | {"conclusions": conclusions}
