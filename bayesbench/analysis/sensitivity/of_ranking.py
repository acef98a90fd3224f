"""The choices behind a ranking, and its winners under each."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np

from bayesbench.analysis.ranking.claims import SIMULATIONS
from bayesbench.analysis.ranking.places import TIE_RULES
from bayesbench.analysis.ranking.wins import TIE, obstacle
from bayesbench.analysis.sensitivity.choices import (
    failure_policies,
    mapping_of,
    policy_label,
    reweighted,
    reweightings,
    weights_label,
)
from bayesbench.analysis.sensitivity.sweep import Answers, Axis, NotApplicableError
from bayesbench.data.matching import match

if TYPE_CHECKING:
    from bayesbench.analysis.ranking.result import Ranking

_MOST_RIVALS = 8


def _score(ranking: "Ranking") -> Mapping[str, Any]:
    raise NotApplicableError("name other columns, as in score=[('logloss', 'lower')]")


def _weights(ranking: "Ranking") -> Mapping[str, Any]:
    if ranking.field.target != "fixed":
        raise NotApplicableError("the population's ranking is unweighted")
    scenarios = ranking.field.runs.scenarios
    if not (options := reweightings(scenarios)):
        level = ranking.field.sign * ranking.field.scenario_means.mean(axis=1)
        harder, current = level < np.median(level), scenarios.weights
        halves = {
            "harder half x 3": current * (1 + 2 * harder),
            "easier half x 3": current * (3 - 2 * harder),
        }
        return {name: dict(zip(scenarios.labels, x, strict=True)) for name, x in halves.items()}
    return options


def _win_unit(ranking: "Ranking") -> str | None:
    return next((unit for unit in ("replicate", "run") if not obstacle(ranking.field, unit)), None)


def _ties(ranking: "Ranking") -> Mapping[str, Any]:
    if not _win_unit(ranking):
        raise NotApplicableError("this design has no wins on replicates to count")
    return {rule: rule for rule in TIE_RULES if rule != ranking.request.ties}


def _tolerance(ranking: "Ranking") -> Mapping[str, Any]:
    """Tolerances under which a tenth, and a quarter, of the contests would be tied."""
    _ties(ranking)
    gains = ranking.field.sign * ranking.contests(str(_win_unit(ranking))).runs.values
    gaps = np.diff(np.sort(gains, axis=1)[:, -2:])
    values = (
        {float(f"{x:.1g}") for x in np.quantile(gaps[gaps > 0], [0.1, 0.25])}
        if gaps.any()
        else set()
    )
    return {f"{x:g}": x for x in sorted((values | {0.0}) - {ranking.request.tolerance})}


def _candidates(ranking: "Ranking") -> Mapping[str, Any]:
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
    "weights": Axis(_weights, True, weights_label, mapping_of(Real)),
    "ties": Axis(_ties, False),
    "tolerance": Axis(_tolerance, False),
    "candidates": Axis(
        _candidates, True, lambda methods: ", ".join(map(str, methods)), _is_method_list
    ),
    "failures": Axis(lambda ranking: failure_policies(ranking.field.runs), True, policy_label),
}


@dataclass(frozen=True, eq=False)
class Rerank:
    """Answers a ranking under changed choices: who has the best mean, and who wins most often."""

    ranking: "Ranking"
    level: float

    def __call__(self, changes: dict[str, Any]) -> Answers:
        ranking = self._ranking(changes)
        answers = self._means(ranking)
        if unit := _win_unit(ranking):
            answers |= self._wins(ranking, unit)
        return answers

    def _ranking(self, changes: dict[str, Any]) -> "Ranking":
        ranking = self.ranking
        request = replace(
            ranking.request, **{k: changes[k] for k in ("ties", "tolerance") if k in changes}
        )
        if not changes.keys() - {"ties", "tolerance"}:
            return replace(ranking, request=request)
        table = ranking.field.runs.table
        if "failures" in changes:
            table = table.redesigned(failures=changes["failures"])
        if (score := changes.get("score")) is not None:
            if not _is_score(score):
                raise TypeError(
                    "Give each score with its direction, as in ('logloss', 'lower'), "
                    f"not {score!r}."
                )
            table = table.with_score(*score)
        runs = match(table, table.distinct(changes.get("candidates", ranking.methods)))
        if "weights" in changes:
            runs = replace(runs, scenarios=reweighted(runs.scenarios, changes["weights"], table))
        return type(ranking).of(runs, request)

    def _means(self, ranking: "Ranking") -> Answers:
        winner, summary, answers = ranking.methods[0], ranking.summary(self.level), {}
        noise = 3 * np.sqrt(self.level * (1 - self.level) / SIMULATIONS)
        levels = [self.level, self.level - noise, min(self.level + noise, (1 + self.level) / 2)]
        for approach in ("classical", "posterior"):
            alone = [ranking.claims.best_set(approach, x).sum() == 1 for x in levels]
            verdicts = ["clear" if x else "unclear" for x in alone]
            row = summary.loc[(winner, approach)].rename({"mean": "estimate"})
            answers["mean", approach] = {
                "winner": winner,
                **row[["estimate", "se", "lower", "upper", "p_best"]].to_dict(),
                "verdict": verdicts[0],
                "conclusions": {(winner, verdict) for verdict in verdicts},
            }
        return answers

    def _wins(self, ranking: "Ranking", unit: str) -> Answers:
        contests = ranking.contests(unit)
        wins = contests.wins(self.level).drop(index=TIE, level="method", errors="ignore")
        first, second = np.argsort(-wins["estimate"].to_numpy()[::2], kind="stable")[:2]
        winner, answers = ranking.methods[first], {}
        for (*_, approach), lead in contests.differences([(first, second)], self.level).iterrows():
            # A limit from 4,000 draws is uncertain by about a twentieth of the SD.
            noise = 3 * lead["se"] * np.sqrt(7 / ranking.request.draws) * (approach == "posterior")
            verdicts = ["clear" if lead["lower"] + x > 0 else "unclear" for x in (0, -noise, noise)]
            answers[f"wins by {unit}", approach] = {
                "winner": winner,
                **wins.loc[(winner, approach)].to_dict(),
                "verdict": verdicts[0],
                "conclusions": {(winner, verdict) for verdict in verdicts},
            }
        return answers
