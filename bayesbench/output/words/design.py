"""Phrases about a study's design that several results share."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bayesbench.data.arrays import Ints, difference
from bayesbench.data.checks import counted, listing
from bayesbench.data.design import Design, Fallback
from bayesbench.data.matching import failure_counts
from bayesbench.data.runs import Runs
from bayesbench.data.scenarios import Scenarios

SCOPE = "Intervals describe this simulation design, not performance in the real world."

SAMPLED = "It assumes that they are a random sample, which a factorial grid is not."


def percent(level: float) -> str:
    """Write 0.95 as ``95%``."""
    return f"{100 * level:.6g}%"


def score(design: Design) -> str:
    """``accuracy (higher is better)``."""
    units = f"{design.units}; " if design.units else ""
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
        parts[0] += f" x {span(counts)} {pairing} {kind}{'s' * bool(np.max(counts) > 1)}"
    if design.within:
        parts.append(f"each averaged over {' and '.join(design.within)}")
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


def policy(design: Design) -> str:
    """What becomes of failed runs."""
    match design.failures:
        case None:
            return "No failure policy is set, so an analysis that meets one will stop."
        case "drop":
            return "Their matched sets are dropped." if design.paired else "Those runs are dropped."
        case "worst":
            return "Each gets the worst finite score in its scenario."
        case Fallback(method):
            return f"Each gets the score of {method} on the same data set."
        case value:
            return f"Each gets the score {value}."


def losses(runs: Runs) -> Iterator[str]:
    """Failures, and scenarios that the analysis lacks."""
    if runs.design.caveat:
        yield runs.design.caveat
    if runs.tally.failed.any():
        yield f"{failure_counts(runs.methods, runs.tally)}. {policy(runs.design)}"
    failed = runs.tally.failed.any(axis=1)
    if runs.design.failures == "worst" and failed.any():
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
            yield (
                f"{cause} {counted(int(gone.sum()), 'scenario')} "
                f"({listing(runs.table.scenarios.labels[gone], 4)}). That changes the estimand: "
                f"averages are over the remaining {len(runs.scenarios):,}."
            )
