"""The checks on a ranking. Each asks whether something unusual decides its winner."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import special

from bayesbench.analysis.checks.check import UNUSUAL, Check, as_table, not_in_memory, outlier_p
from bayesbench.analysis.checks.replicates import ReplicateChecks, on_single_runs
from bayesbench.analysis.ranking.diverged import Diverged
from bayesbench.analysis.ranking.fit import RankingFit
from bayesbench.analysis.ranking.means import MethodMeans
from bayesbench.base.arrays import Floats, Label
from bayesbench.base.checks import counted
from bayesbench.data.matching import with_own_keys
from bayesbench.estimation.contrast import Contrast
from bayesbench.estimation.record import recorded
from bayesbench.estimation.verdicts import Rule

# Leaving one run out moves a contrast by one Monte Carlo error at most; this leaves some room.
_WITHIN_ONE_RUN = 1.5
_MOST_NAMED = 3


@recorded("diagnostics")
def diagnostics(fit: RankingFit) -> pd.DataFrame:
    """The table of `Ranking.diagnostics`."""
    return as_table(_checks(fit.means))


def _checks(means: MethodMeans) -> Iterator[Check]:
    rivals = [means.contrast(0, j) for j in range(1, len(means.methods))]
    if len(means.runs.scenarios) > 2:
        yield _influential_scenario(means, rivals)
    if not means.runs.near_at_hand:
        yield not_in_memory(means.runs)
        return
    if means.has_single_runs:
        yield _diverged_runs(means)
    if means.replicated:
        yield from _against_rivals(means, rivals)


def reversal(means: MethodMeans, level: float) -> tuple[Label, pd.Index]:
    """The rival that clearly beats the leader in the most scenarios, and those scenarios."""
    rivals = range(1, len(means.methods))
    sides = [means.contrast(0, j).clear_scenarios(level, len(rivals)) for j in rivals]
    losses = [below if means.sign > 0 else above for above, below in sides]
    rival = int(np.argmax(np.sum(losses, axis=1)))
    return means.methods[rival + 1], means.runs.scenarios.labels[losses[rival]]


def leads_without(means: MethodMeans) -> Floats:
    """By scenario left out and by rival: how far the leader is then ahead."""
    leads = means.sign * (means.by_scenario[:, :1] - means.by_scenario[:, 1:])
    weights = means.weights[:, None]
    return np.asarray((means.weights @ leads - weights * leads) / np.maximum(1 - weights, 1e-300))


def _influential_scenario(means: MethodMeans, rivals: list[Contrast]) -> Check:
    without, count = leads_without(means), len(means.weights)
    suspects = without.argmin(axis=0)
    tipped = [j for j in np.argsort(without.min(axis=0)) if without[suspects[j], j] < 0]
    found = [j for j in tipped if _stands_out(rivals[j], means.sign, suspects[j], len(rivals))]
    deciding, leader = int((without < 0).any(axis=1).sum()), means.methods[0]
    finding = f"{leader} leads whichever scenario is left out."
    if tipped:
        scenario = suspects[(found or tipped)[0]]
        rival = int(without[scenario].argmin())
        won = int((means.sign * rivals[rival].moments.mean < 0).sum())
        finding = (
            f"Without scenario '{means.runs.scenarios.labels[scenario]}', "
            f"{means.methods[rival + 1]} would lead, not {leader}. It is ahead of {leader} in "
            f"{won:,} of the {count:,} scenarios."
        )
    elif found := [j for j, x in enumerate(rivals) if _mostly_behind(x, means.sign, len(rivals))]:
        contrast, lead = rivals[found[0]], means.sign * rivals[found[0]].moments.mean
        finding = (
            f"{contrast.b} is ahead of {leader} in {int((lead < 0).sum()):,} of the {count:,} "
            "scenarios, "
            f"but a few outweigh them, above all '{contrast.scenarios.labels[suspects[found[0]]]}'."
        )
    if found and means.scale.linear and not (means.runs.design.normalize or means.signed):
        finding += " If their scales differ, try normalize='rank'."
    statistic = "scenarios whose removal changes the winner"
    return Check.of("influential_scenario", statistic, deciding, found, True, finding)


def _mostly_behind(contrast: Contrast, sign: int, among: int) -> bool:
    """By the sign test over scenarios."""
    lead = sign * contrast.moments.mean
    losses = int((lead < 0).sum())
    return losses > 0 and special.bdtrc(losses - 1, np.count_nonzero(lead), 0.5) * among < UNUSUAL


def _stands_out(contrast: Contrast, sign: int, scenario: int, among: int) -> bool:
    """Whether a scenario is an outlier beyond its own error, or outweighs a clear majority."""
    lead, error = sign * contrast.moments.mean, contrast.moments.error[scenario]
    others = np.delete(lead, scenario)
    if _mostly_behind(contrast, sign, among):
        return True
    if not lead[scenario] - others.mean() > 3 * np.sqrt(error):
        return False
    z = (lead[scenario] - lead.mean()) / lead.std(ddof=1)
    # Near a tie any scenario can tip the order, so only one direction is of interest.
    return outlier_p(z, len(lead), among * len(lead)) / 2 < UNUSUAL


def _diverged_runs(means: MethodMeans) -> Check:
    """Runs far behind all others, and any far ahead that the leader owes its place to."""
    excess = means.diverged.excess if means.diverged else np.zeros(means.runs.values.shape)
    share = excess * (means.weights[:, None] / means.runs.counts)[means.runs.scenario]
    # They are named if they cost their method more than its standard error would be without them.
    se = np.array([procedure(0.95).se for procedure in means.tamed.own])
    cost = share.sum(axis=0)
    named = np.where(cost > se, share, 0.0)
    consequence = "The means keep them, and p_best counts them only against their method."
    if lucky := Diverged.among(means.runs, -means.sign):
        gains = means.sign * means.weights @ lucky.tamed.means
        if lucky.methods[0] and gains.argmax() > 0:
            excess = excess + lucky.excess * (np.arange(len(se)) == 0)
            named[:, 0] = np.where(lucky.excess[:, 0] > 0, named.max() + lucky.excess[:, 0], 0)
            consequence = f"Without them, {means.methods[gains.argmax()]} would lead."
    count, finding = int(np.count_nonzero(excess)), "No run lies far beyond all the others."
    if count:
        shown = named if named.any() else excess
        largest = np.argsort(-shown, axis=None)[: min(np.count_nonzero(shown), _MOST_NAMED)]
        names = [_run_name(means, *divmod(int(x), shown.shape[1])) for x in largest]
        finding = f"Far beyond all the others: {'; '.join(names)} ({counted(count, 'run')} in all)."
        finding += f" {consequence}"
    return Check.of(
        "diverged_runs", "runs far beyond all others", count, count, named.any(), finding
    )


def _run_name(means: MethodMeans, row: int, method: int) -> str:
    scores, own = means.runs.values[:, method], with_own_keys(means.runs, [method])
    place = np.flatnonzero(~np.isnan(own.values[:, 0]))[np.count_nonzero(~np.isnan(scores[:row]))]
    return f"{means.methods[method]} scoring {scores[row]:.4g} at {own.row_name(place)}"


def _against_rivals(means: MethodMeans, rivals: list[Contrast]) -> Iterator[Check]:
    """A comparison's checks: on the closest rival, and on any that one run may have decided."""
    wild = means.diverged.methods[1:] if means.diverged else np.zeros(len(rivals), dtype=bool)
    leads = np.array([abs(means.weights @ x.moments.mean) for x in rivals])
    errors = np.array([x.se(means.weights) for x in rivals])
    z = np.divide(leads, errors, out=np.full(len(leads), np.inf), where=(errors > 0) & ~wild)
    closest, *others = np.argsort(z, kind="stable").tolist()

    def checks_on(j: int) -> list[ReplicateChecks]:
        runs = with_own_keys(means.as_scored.runs, [0, j + 1])
        runs = replace(runs, scenarios=runs.scenarios.with_weights(means.weights))
        found = on_single_runs(Contrast.of(runs, means.scale), Rule(means.sign))
        return [found] if found else []

    def named(j: int, check: Check) -> Check:
        pair = f"For {means.methods[0]} against {means.methods[j + 1]}"
        return replace(check, finding=f"{pair}: {check.finding[0].lower()}{check.finding[1:]}")

    close = [
        j for j in [closest, *others] if (j == closest or z[j] < _WITHIN_ONE_RUN) and not wild[j]
    ]
    influences = [
        named(j, x) for j in close for own in checks_on(j) for x in own.influence(len(close))
    ]
    yield from sorted(influences, key=lambda x: (not x.matters, not x.flagged))[:1]
    yield from (named(closest, check) for own in checks_on(closest) for check in own.of_design())
