"""A plan in words."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from bayesbench.analysis.planning.plan import PlanRecord
from bayesbench.output import digits
from bayesbench.output.page import Block, Heading, Paragraph, Table, Terms


def page(plan: PlanRecord) -> Iterator[Block]:
    """The recommendation, and every design that was weighed."""
    rows, has_goal = plan.rows, plan.rows["chance"].notna().any()
    yield Heading(f"Plan for {plan.goal}")
    yield Paragraph(advice(plan))
    cells = {name: rows[name].map(_count) for name in ("scenarios", "replicates", "cost")}
    cells[plan.yardstick] = rows[plan.yardstick].map("{:.3g}".format)
    if has_goal:
        cells |= {
            "chance": rows["chance"].map(digits.probability),
            "reached": rows["reached"].map({True: "yes", False: "no"}),
        }
    yield Table.of(pd.DataFrame(cells))
    where = (
        "in a fresh study" if plan.kept is None else "with those already run, which cost nothing"
    )
    meanings = [
        ("plug_in", "Takes the pilot's estimates as exact."),
        ("posterior", "Allows for the pilot's uncertainty."),
        (
            "replicates",
            f"Per scenario, on average, {where}; allocation() gives each one's.",
        ),
        (
            "chance",
            "Of reaching the goal, allowing for the pilot's uncertainty and the new study's luck.",
        ),
    ]
    if plan.yardstick == "mcse":
        meanings[-1] = (
            "chance",
            "That the hardest method and scenario reach it; failures are allowed for.",
        )
    yield Terms(meanings if has_goal else meanings[:-1])
    if plan.anytime:
        yield Paragraph("The designs are sized for anytime limits.")
    if plan.note:
        yield Paragraph(plan.note, note=True)
    for (design, approach), row in rows[np.isinf(rows["cost"])].iterrows():
        if approach == "posterior":
            what = "scenarios" if np.isinf(row["scenarios"]) else "replicates"
            yield Paragraph(
                f"With '{design}', no number of {what} reaches the goal: the half-width falls to "
                f"{row['half_width']:.2g}, and the chance is at best "
                f"{digits.probability(row['chance'])}.",
                note=True,
            )


def methods(plan: PlanRecord) -> Iterator[str]:
    """The goal, and the design that reaches it."""
    seed = "" if plan.seed is None else f" (seed {plan.seed})"
    what = "a fresh study" if plan.kept is None else "further replicates"
    limits = " with anytime limits" if plan.anytime else ""
    yield f"We planned {what}{limits} for {plan.goal}, allowing for the pilot's uncertainty{seed}."
    yield advice(plan)


def advice(plan: PlanRecord) -> str:
    """The design to run."""
    best = plan.best()
    if np.isinf(best["cost"]):
        return "No design reaches this goal with the chance asked for."
    if best["reached"] and not best["cost"]:
        return "The replicates already run reach this goal."
    design = _fresh(plan, best) if plan.kept is None else _additional(plan, best)
    if best["reached"]:
        return f"Run {design}. Its chance of success is {digits.probability(best['chance'])}."
    shortfall = "" if np.isnan(best["chance"]) else "The budget does not reach the goal. "
    return (
        f"{shortfall}The narrowest interval, {best['half_width']:.3g} either side, comes "
        f"from {design}."
    )


def _fresh(plan: PlanRecord, best: pd.Series) -> str:
    size = f"{_count(best['scenarios'])} x {_count(best['replicates'])} replicates"
    each = plan.allocations.get((best.name, "posterior"), pd.Series()).dropna()
    return f"{size} ({best.name}), at a cost of {_count(best['cost'])}{_spread(each)}"


def _additional(plan: PlanRecord, best: pd.Series) -> str:
    each = plan.allocation(None, None).query("kept > 0")["additional"]
    parts = [f"{_count(each.sum())} more replicates"]
    if (new := best["scenarios"] - len(each)) > 0:
        scenarios = f"{_count(new)} new scenarios x {_count(best['replicates'])} replicates"
        parts = [*parts, scenarios] if each.any() else [scenarios]
    return (
        f"{' and '.join(parts)} ({best.name}), at a cost of {_count(best['cost'])}{_spread(each)}"
    )


def _spread(each: pd.Series) -> str:
    if each.nunique() < 2:
        return ""
    return f": from {_count(each.min())} to {_count(each.max())} in a scenario"


def _count(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 or float(value).is_integer() else f"{value:.3g}"
