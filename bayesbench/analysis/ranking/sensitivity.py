"""The choices behind a ranking, and its winners under each."""

from collections.abc import Mapping
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from bayesbench.analysis.ranking.diagnostics import leads_without
from bayesbench.analysis.ranking.fit import RankingFit
from bayesbench.analysis.ranking.questions import contest_units, win_counts
from bayesbench.analysis.ranking.simultaneous import SIMULATIONS
from bayesbench.analysis.ranking.summary import APPROACHES, summary
from bayesbench.analysis.sensitivity.choices import (
    failure_policies,
    held_out_shares,
    kept_without,
    mapping_of,
    most_left_out,
    normalization_label,
    normalizations,
    policy_label,
    redeclared,
    reweighted,
    reweightings,
    seed_sharing,
    seeds_label,
    share_label,
    tripled,
    weights_label,
)
from bayesbench.analysis.sensitivity.record import SweepRecord
from bayesbench.analysis.sensitivity.sweep import (
    Answers,
    Axis,
    sweep,
)
from bayesbench.analysis.sensitivity.tipping import Groups, Tipping
from bayesbench.base import checks
from bayesbench.base.checks import NotApplicableError
from bayesbench.base.options import ContestUnit
from bayesbench.data.matching import match
from bayesbench.data.ties import TIE, TIE_RULES
from bayesbench.estimation.record import recorded
from bayesbench.estimation.verdicts import Rule

_MOST_RIVALS = 8
# Each scenario that is left out costs a contrast for every pair, so large fields get fewer.
_FEWEST_LEFT_OUT, _CONTRASTS = 3, 1000


def _score(ranking: RankingFit) -> Mapping[str, Any]:
    raise NotApplicableError("name other columns, as in score=[('logloss', 'lower')]")


def _weights(ranking: RankingFit) -> Mapping[str, Any]:
    if ranking.means.estimand.generalises:
        raise NotApplicableError("the population's ranking is unweighted")
    scenarios = ranking.runs.scenarios
    if not (options := reweightings(scenarios)):
        level = ranking.means.sign * ranking.means.by_scenario.mean(axis=1)
        harder, current = level < np.median(level), scenarios.weights
        halves = {
            "harder half x 3": tripled(current, harder),
            "easier half x 3": tripled(current, ~harder),
        }
        return {name: dict(zip(scenarios.labels, x, strict=True)) for name, x in halves.items()}
    return options


def _leave_out(ranking: RankingFit) -> Mapping[str, Any]:
    """The scenarios without which the leader's lead is smallest."""
    means, labels = ranking.means, ranking.runs.scenarios.labels
    if len(labels) == 1:
        raise NotApplicableError("there is one scenario")
    most = max(min(most_left_out(len(labels)), _CONTRASTS // len(means.pairs)), _FEWEST_LEFT_OUT)
    chosen = np.sort(np.argsort(leads_without(means).min(axis=1), kind="stable")[:most])
    return {str(label): label for label in labels[chosen]}


def _ties(ranking: RankingFit) -> Mapping[str, Any]:
    if not contest_units(ranking):
        raise NotApplicableError("this design has no wins on replicates to count")
    return {rule: rule for rule in TIE_RULES if rule != ranking.options.ties.name}


def _tolerance(ranking: RankingFit) -> Mapping[str, Any]:
    """Tolerances under which a tenth, and a quarter, of the contests would be tied."""
    _ties(ranking)
    gains = ranking.means.sign * win_counts(ranking, contest_units(ranking)[0]).runs.values
    gaps = np.diff(np.sort(gains, axis=1)[:, -2:])
    values = (
        {float(f"{x:.1g}") for x in np.quantile(gaps[gaps > 0], [0.1, 0.25])}
        if gaps.any()
        else set()
    )
    return {f"{x:g}": x for x in sorted((values | {0.0}) - {ranking.options.tolerance})}


def _candidates(ranking: RankingFit) -> Mapping[str, Any]:
    methods = ranking.methods
    if len(methods) == 2:
        raise NotApplicableError("there are only two methods")
    without = {
        f"without {x}": [m for m in methods if m != x] for x in methods[1 : _MOST_RIVALS + 1]
    }
    return without | ({"top two only": methods[:2]} if len(methods) > 3 else {})


def _is_score(value: object) -> bool:
    return isinstance(value, tuple) and len(value) == 2 and value[1] in ("higher", "lower")


def _is_method_list(value: object) -> bool:
    return isinstance(value, list | tuple) and not any(isinstance(x, list | tuple) for x in value)


AXES = {
    "score": Axis(
        _score, True, lambda score: str(score[0] if _is_score(score) else score), _is_score
    ),
    "normalize": Axis(
        lambda ranking: normalizations(ranking.runs, ranking.means.scale), True, normalization_label
    ),
    "weights": Axis(_weights, True, weights_label, mapping_of(Real)),
    "leave_out": Axis(_leave_out, True, str, lambda x: isinstance(x, tuple)),
    "ties": Axis(_ties, False),
    "tolerance": Axis(_tolerance, False),
    "candidates": Axis(
        _candidates, True, lambda methods: ", ".join(map(str, methods)), _is_method_list
    ),
    "failures": Axis(lambda ranking: failure_policies(ranking.runs), True, policy_label),
    "shared_seeds": Axis(lambda ranking: seed_sharing(ranking.runs), False, seeds_label),
    "test_share": Axis(lambda ranking: held_out_shares(ranking.runs), False, share_label),
}


@recorded("tipping_points")
def tipping_points(ranking: RankingFit, groups: Groups | None) -> pd.DataFrame:
    """For each kind of change, the rival that overtakes the leader first."""
    means = ranking.means
    scenarios = means.runs.scenarios.with_weights(means.weights)
    against_leader = (
        means.contrast(0, j).reweighted(scenarios) for j in range(1, len(means.methods))
    )
    rule = Rule(ranking.means.sign)
    every = pd.concat(Tipping(x, rule, 0.95).table(groups, ["winner"]) for x in against_leader)
    table = every.sort_values("amount", kind="stable")
    return table[~table.index.duplicated()].reindex(every.index.unique())


def sensitivity(
    ranking: RankingFit,
    axes: Mapping[str, object],
    cross: bool,
    level: float,
    executor: Executor | None,
) -> SweepRecord:
    """The sweep of `Ranking.sensitivity`."""
    answer = _Rerank(ranking, checks.share("level", level))
    rows, skipped, _ = sweep(ranking, AXES, axes, answer, cross, executor)
    subject = f"the ranking by {ranking.design.score}"
    return SweepRecord(subject, rows, skipped, level, ranking.options.seed)


@dataclass(frozen=True, eq=False)
class _Rerank:
    """Answers a ranking under changed choices: who has the best mean, and who wins most often."""

    ranking: RankingFit
    level: float

    def __call__(self, changes: dict[str, Any]) -> Answers:
        ranking = self._ranking(changes)
        answers = self._means(ranking)
        if units := contest_units(ranking):
            answers |= self._wins(ranking, units[0])
        return answers

    def _ranking(self, changes: dict[str, Any]) -> RankingFit:
        ranking = self.ranking
        ties = checks.entry("ties", changes.get("ties", ranking.options.ties.name), TIE_RULES)
        tolerance = changes.get("tolerance", ranking.options.tolerance)
        options = replace(ranking.options, ties=ties, tolerance=tolerance)
        if not changes.keys() - {"ties", "tolerance"}:
            return replace(ranking, options=options)
        table = ranking.runs.table
        if (score := changes.get("score")) is not None:
            if not _is_score(score):
                raise TypeError(
                    "Give each score with its direction, as in ('logloss', 'lower'), "
                    f"not {score!r}."
                )
            table = table.with_score(*score).normalized(table.design.normalize)
        table = redeclared(table, changes)
        runs = match(table, table.distinct(changes.get("candidates", ranking.methods)))
        if "weights" in changes:
            if ranking.means.estimand.generalises:
                raise ValueError(
                    "The population's ranking is unweighted. Rank with target='fixed'."
                )
            runs = replace(runs, scenarios=reweighted(runs.scenarios, changes["weights"], table))
        if "leave_out" in changes:
            runs = runs.only(kept_without(runs.scenarios, changes["leave_out"]))
        return RankingFit.of(runs, options)

    def _means(self, ranking: RankingFit) -> Answers:
        winner, table, answers = ranking.methods[0], summary(ranking, self.level), {}
        noise = 3 * np.sqrt(self.level * (1 - self.level) / SIMULATIONS)
        levels = [self.level, self.level - noise, min(self.level + noise, (1 + self.level) / 2)]
        for approach in APPROACHES:
            alone = [ranking.inference.best_set(approach, x).sum() == 1 for x in levels]
            verdicts = ["clear" if x else "unclear" for x in alone]
            row = table.loc[(winner, approach)].rename({"mean": "estimate"})
            answers["mean", approach] = {
                "winner": winner,
                **row[["estimate", "se", "lower", "upper", "p_best"]].to_dict(),
                "verdict": verdicts[0],
                "conclusions": {(winner, verdict) for verdict in verdicts},
            }
        return answers

    def _wins(self, ranking: RankingFit, unit: ContestUnit) -> Answers:
        contests = win_counts(ranking, unit)
        wins = contests.wins(self.level).drop(index=TIE, level="method", errors="ignore")
        first, second = np.argsort(-wins["estimate"].to_numpy()[::2], kind="stable")[:2]
        winner, answers = ranking.methods[first], {}
        for (*_, approach), lead in contests.differences([(first, second)], self.level).iterrows():
            # A limit from 4,000 draws is uncertain by about a twentieth of the SD.
            noise = (
                3 * lead["se"] * np.sqrt(7 / ranking.options.draws)
                if approach == "posterior"
                else 0
            )
            verdicts = ["clear" if lead["lower"] + x > 0 else "unclear" for x in (0, -noise, noise)]
            answers[f"wins by {unit}", approach] = {
                "winner": winner,
                **wins.loc[(winner, approach)].to_dict(),
                "verdict": verdicts[0],
                "conclusions": {(winner, verdict) for verdict in verdicts},
            }
        return answers
