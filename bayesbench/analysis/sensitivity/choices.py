"""The choices that comparisons and rankings share: scenario weights, and what is declared."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from bayesbench.base import checks
from bayesbench.base.arrays import Flags
from bayesbench.base.checks import NotApplicableError
from bayesbench.data.columns import numbers
from bayesbench.data.failures import Drop, Fallback, Worst, failure_policy
from bayesbench.data.normalization import NORMALIZATIONS, RAW, Between
from bayesbench.data.runs import Runs
from bayesbench.data.scenarios import Scenarios
from bayesbench.data.summaries import SummaryTable
from bayesbench.data.table import Scores
from bayesbench.estimation.dependence import Seeds, as_found
from bayesbench.estimation.scale import Scale

# Each scenario that is left out costs a pass over all, so the more there are, the fewer are tried.
_ALL_LEFT_OUT, _FEWEST_LEFT_OUT = 150, 20


def most_left_out(scenarios: int) -> int:
    """How many of the most influential scenarios a sweep leaves out, one at a time."""
    return max(_ALL_LEFT_OUT**2 // scenarios, _FEWEST_LEFT_OUT)


def reweightings(scenarios: Scenarios) -> dict[str, pd.Series]:
    """Equal weights, if they are not already, and triple weight on each level of each factor."""
    if len(scenarios) == 1:
        raise NotApplicableError("there is one scenario")
    current = pd.Series(scenarios.weights, scenarios.labels)
    options = {} if current.nunique() == 1 else {"equal": pd.Series(1.0, scenarios.labels)}
    for name, group in groups(scenarios.factors).items():
        options[f"{name} x 3"] = tripled(current, group)
    return options


def tripled(weights: Any, chosen: Flags) -> Any:
    """Weights under which the chosen scenarios count three times as much."""
    return weights * np.where(chosen, 3, 1)


def groups(factors: pd.DataFrame, most_levels: int = 6) -> dict[str, Any]:
    """The scenarios at each level of the factors that have a handful of levels."""
    return {
        f"{name}={level}": (values == level).to_numpy()
        for name, values in factors.items()
        if 1 < values.nunique() <= min(most_levels, len(values) - 1)
        for level in values.unique()
    }


def kept_without(scenarios: Scenarios, gone: object) -> Flags:
    """Mark the scenarios that stay when one, or a list of them, is left out."""
    return ~scenarios.mask(gone if isinstance(gone, list | set) else [gone])


def mapping_of(kind: type) -> Callable[[Any], bool]:
    """Recognise a mapping, or a Series, whose values are all of one kind."""
    return lambda x: hasattr(x, "items") and all(isinstance(value, kind) for _, value in x.items())


def weights_label(weights: object) -> str:
    """Name weights given by the user."""
    if _asks_for_equal(weights):
        return "equal"
    return f"by {weights}" if isinstance(weights, str) else "custom"


def _asks_for_equal(weights: object) -> bool:
    return weights is None or (isinstance(weights, str) and weights == "equal")


def reweighted(scenarios: Scenarios, weights: Any, table: Scores | SummaryTable) -> Scenarios:
    """Apply weights given for the study's scenarios, or only for those that the analysis has."""
    if _asks_for_equal(weights):
        return scenarios.weighted(None)
    if isinstance(weights, str):
        everywhere = numbers(table.attribute(weights))
    elif len(weights) == len(scenarios):
        return scenarios.weighted(weights)
    else:
        everywhere = table.scenarios.weighted(weights).weights
    return scenarios.with_weights(everywhere[table.scenarios.labels.get_indexer(scenarios.labels)])


def failure_policies(runs: Runs | None) -> Mapping[str, Any]:
    """The other policies: dropping, the worst score, and falling back on a method that held up."""
    if runs is None or not runs.tally.failed.any():
        raise NotApplicableError("no run failed")
    sound = [
        m
        for m, failed in zip(runs.methods, runs.tally.failed.any(axis=0), strict=True)
        if not failed
    ]
    if runs.design.aim and runs.design.aim.assessed:
        sound = []  # the second method is only the target
    policies = [Drop(), Worst(), *(Fallback(m) for m in sound[-1:] if runs.design.paired)]
    return {policy.label: policy for policy in policies if policy != runs.design.failures}


def policy_label(policy: object) -> str:
    """Name a failure policy."""
    return failure_policy(policy).label


def normalizations(runs: Runs | None, scale: Scale) -> Mapping[str, Any]:
    """The other ways to put the scenarios on one scale, where that is in question."""
    if runs is None or len(runs.scenarios) == 1 or runs.design.aim or not scale.linear:
        raise NotApplicableError("there are no differences of raw scores to put on one scale")
    if not runs.statistic.per_replicate:
        raise NotApplicableError("this measure is not a mean of replicates")
    others = [x for x in (RAW, *NORMALIZATIONS.values()) if x != runs.design.normalize]
    return {x.name: x for x in others if x or not runs.design.direction_column}


def normalization_label(given: object) -> str:
    """Name a normalisation."""
    if isinstance(given, Between):
        ends = ("given" if hasattr(x, "items") else x for x in (given.low, given.high))
        return "between {} and {}".format(*ends)
    return str(given or "none")


def seed_sharing(runs: Runs | None) -> Mapping[str, Any]:
    """Declaring that scenarios share seeds, and that they do not; whichever was not declared."""
    if runs is None or len(runs.scenarios) == 1 or runs.counts.max() == 1:
        raise NotApplicableError("only the replicates of several scenarios can share seeds")
    if as_found(runs.table).seeds is Seeds.SEPARATE:
        raise NotApplicableError("no replicate recurs in another scenario")
    return {seeds_label(x): x for x in (True, False) if x is not runs.design.shared_seeds}


def seeds_label(shared: object) -> str:
    """Name a declaration about seeds."""
    return "undeclared" if shared is None else "shared" if shared else "not shared"


def held_out_shares(runs: Runs | None) -> Mapping[str, Any]:
    """No correction for overlapping splits, and a stronger one."""
    if runs is None or not (share := runs.design.test_share):
        raise NotApplicableError("none was declared; name test_share=[0.1] to try one")
    return {share_label(x): x for x in (None, min(2 * share, (1 + share) / 2))}


def share_label(share: float | None) -> str:
    """Name a test share."""
    return "no correction" if share is None else f"{checks.number('test_share', share):.3g}"


DECLARATIONS = {"failures", "normalize", "shared_seeds", "test_share"}


def redeclared(table: Scores, changes: Mapping[str, Any]) -> Scores:
    """The table under those of the ``changes`` that are arguments of `Study`."""
    design = {name: changes[name] for name in ("shared_seeds", "test_share") if name in changes}
    if "failures" in changes:
        design["failures"] = failure_policy(changes["failures"])
    table = table.redesigned(**design)
    return table.normalized(changes["normalize"]) if "normalize" in changes else table
