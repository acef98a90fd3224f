"""Phrases about a study's design that several results share."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bayesbench.base.arrays import Ints, difference
from bayesbench.base.checks import counted, listing
from bayesbench.data.design import Design
from bayesbench.data.matching import failure_counts
from bayesbench.data.normalization import NORMALIZATIONS
from bayesbench.data.runs import Runs
from bayesbench.data.scenarios import Scenarios
from bayesbench.estimation.dependence import Seeds, dependence_of
from bayesbench.output.words.nouns import names_scenarios

SCOPE = "Intervals describe this study's own design, not performance in the real world."


def percent(level: float) -> str:
    """Write 0.95 as ``95%``."""
    return f"{100 * level:.6g}%"


def score(design: Design) -> str:
    """``accuracy (higher is better)``."""
    units = f"{design.units}; " if design.units else ""
    if design.normalize:
        return f"{design.analysed_score} ({design.better} is better)"
    if design.aim:
        return f"{design.score} ({units}closer to {design.aim.value:g} is better)"
    return f"{design.score} ({units}{design.better} is better)"


def span(values: ArrayLike, show: Callable[[Any], str] = "{:,.0f}".format) -> str:
    """``30``, or ``5 to 30``."""
    numbers = np.asarray(values)
    low, high = show(numbers.min()), show(numbers.max())
    return low if low == high else f"{low} to {high}"


def layout(design: Design, scenarios: Scenarios, counts: Ints | None) -> str:
    """``12 scenarios x 100 paired replicates, equal weights``."""
    parts = [counted(len(scenarios), "scenario")]
    if counts is not None:
        kind = "overlapping split" if design.test_share else "replicate"
        pairing = "paired" if design.paired else "unpaired"
        if design.aim and design.aim.assessed:
            pairing = "converged"
        parts[0] += f" x {span(counts)} {pairing} {kind}{'s' if np.max(counts) > 1 else ''}"
    if design.within:
        parts.append(design.reduce.describe(" and ".join(design.within)))
    if design.test_share:
        parts.append(f"variance corrected for a test share of {design.test_share:.3g}")
    if len(scenarios) > 1:
        low, high = scenarios.weights.min(), scenarios.weights.max()
        parts.append(
            "equal weights"
            if scenarios.equally_weighted
            else f"weights from {low:.3g} to {high:.3g}"
        )
    return ", ".join(parts)


_SEEDS = {
    Seeds.NO_SIGN: "No sign of seeds shared across scenarios.",
    Seeds.POSSIBLE: "Seeds may be shared across scenarios, so the limits allow for it{}; if "
    "they are not, set shared_seeds=False.",
    Seeds.FOUND: "Seeds appear to be shared across scenarios; limits allow for it{}.",
    Seeds.BY_TEST: "Shared seeds are allowed for where a 5% test found them{}.",
    Seeds.DECLARED: "Seeds are shared across scenarios, and the limits allow for it{}.",
}


def dependence(runs: Runs, inflation: float = 1.0) -> Iterator[str]:
    """What was decided for the study about groups of replicates and shared seeds."""
    found = dependence_of(runs.table, len(runs.scenarios))
    if runs.design.cluster:
        yield f"Errors are clustered by {runs.design.cluster}."
    elif found.columns:
        yield (
            f"Replicates with the same {' or '.join(found.columns)} are alike, so each "
            f"{' and each '.join(found.columns)} counts as one independent unit."
        )
    if found.seeds in _SEEDS:
        yield _SEEDS[found.seeds].format(
            f" with a variance inflation of {inflation:.2f}" if inflation > 1.005 else ""
        )


def losses(runs: Runs) -> Iterator[str]:
    """Failures, and scenarios that the analysis lacks."""
    if runs.table.caveat:
        yield runs.table.caveat
    if runs.design.normalize.name in NORMALIZATIONS and len(runs.methods) == 2:
        yield (
            "These two methods alone set the scale. For their contrast within a larger field, rank "
            "all its methods and see contrasts()."
        )
    if runs.design.paired and (fewer := runs.as_run.counts < runs.counts).any():
        partial = [x for x, lacks in zip(runs.methods, fewer.any(axis=0), strict=True) if lacks]
        yield (
            f"Some replicates were not run by {listing(partial, 4)}. Means use all of a method's "
            "runs, and errors allow for those that two methods share."
        )
    if runs.tally.failed.any():
        policy = runs.design.failures.describe(runs.design.paired)
        yield f"{failure_counts(runs.methods, runs.tally)}. {policy}"
    failed = runs.tally.failed.any(axis=1)
    if runs.design.failures.needs_worst and failed.any():
        first = runs.means[:, :1]
        level = runs.summed(lambda rows: np.abs(difference(rows.values, first[rows.scenario])))
        if (unpunished := failed[runs.kept] & ~level.any(axis=1)).any():
            yield (
                f"In scenario {listing(runs.scenarios.labels[unpunished], 4)} the worst score is "
                "also the best, so failing costs nothing there. Give failures= a number instead."
            )
    for gone, cause in (
        (~runs.kept & failed, "The failure policy removed"),
        (~runs.kept & ~failed, "For want of scores, the analysis leaves out"),
    ):
        if gone.any():
            gaps = f" {runs.tally.gaps(runs.methods)}" if len(runs.methods) > 2 else ""
            yield (
                f"{cause} {counted(int(gone.sum()), 'scenario')} "
                f"({listing(runs.table.scenarios.labels[gone], 4)}). That changes the estimand: "
                f"averages are over the remaining {len(runs.scenarios):,}.{gaps}"
            )


def units_and_failures(runs: Runs) -> Iterator[str]:
    """For a methods paragraph: the design's units, what failed, and the user's notes."""
    yield from units(runs)
    yield from list(losses(runs)) or ["No run failed."]
    if runs.design.notes:
        yield f"{runs.design.notes.rstrip('.')}."


def units(runs: Runs) -> Iterator[str]:
    """What a scenario and a replicate are."""
    design, scenarios = runs.design, runs.scenarios
    if design.scenario and not names_scenarios(design.scenario):
        *others, last = design.scenario
        yield f"Scenarios were defined by {', '.join(others)}{' and ' if others else ''}{last}."
    if design.aim and design.aim.assessed:
        yield "The method was judged on its own."
    elif design.paired:
        yield f"Scores were paired on {', '.join((*design.scenario, *design.replicate))}."
    else:
        yield "The methods ran on unrelated replicates, so scores were not paired."
    if design.normalize:
        yield design.normalize.describe()
    if not scenarios.equally_weighted and len(scenarios) <= 12:
        weights = zip(scenarios.labels, scenarios.weights, strict=True)
        yield (
            f"The weights were {'; '.join(f'{label}: {weight:.3g}' for label, weight in weights)}."
        )


def at_every_look(what: str) -> str:
    """What ``anytime=True`` promises."""
    return f"{what} hold at every look as replicates are added (an asymptotic confidence sequence)."
