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
    meanings = [
        ("plug_in", "Takes the pilot's estimates as exact."),
        ("posterior", "Allows for the pilot's uncertainty."),
        (
            "replicates",
            "Per scenario, on average, in a fresh study; allocation() gives each one's.",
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
    yield f"We planned a fresh study for {plan.goal}, allowing for the pilot's uncertainty{seed}."
    yield advice(plan)


def advice(plan: PlanRecord) -> str:
    """The design to run."""
    best = plan.best()
    if np.isinf(best["cost"]):
        return "No design reaches this goal with the chance asked for."
    design = (
        f"{_count(best['scenarios'])} x {_count(best['replicates'])} replicates ({best.name}), "
        f"at a cost of {_count(best['cost'])}"
    )
    if best["reached"]:
        each = plan.allocations.get((best.name, "posterior"), pd.Series()).dropna()
        if each.nunique() > 1:
            design += f": from {_count(each.min())} to {_count(each.max())} in a scenario"
        return f"Run {design}. Its chance of success is {digits.probability(best['chance'])}."
    shortfall = "" if np.isnan(best["chance"]) else "The budget does not reach the goal. "
    return (
        f"{shortfall}The narrowest interval, {best['half_width']:.3g} either side, comes "
        f"from {design}."
    )


def _count(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 or float(value).is_integer() else f"{value:.3g}"
