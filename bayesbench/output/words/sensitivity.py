"""A sensitivity sweep in words."""

import re
from collections.abc import Iterator

import pandas as pd

from bayesbench.analysis.sensitivity.sweep import BASELINE, OTHER_UNITS, SweepRecord
from bayesbench.base.checks import counted
from bayesbench.output import digits
from bayesbench.output.page import Block, Heading, Paragraph, Table, Terms
from bayesbench.output.words.design import span


def page(result: SweepRecord) -> Iterator[Block]:
    """How many choices changed a conclusion, the range along each axis, and the flips."""
    rows, flips = result.rows, result.flips()
    tried, flipped = len(choices(rows)), len(choices(flips))
    yield Heading(f"Sensitivity of {result.subject}")
    if flipped:
        same = len(choices(flips[~flips["changes_question"]]))
        yield Paragraph(
            f"Of {counted(tried - 1, 'other choice')}, {flipped:,} changed a conclusion: "
            f"{same:,} with the same question, and {flipped - same:,} by asking another."
        )
    else:
        yield Paragraph(f"None of {counted(tried - 1, 'other choice')} changed a conclusion.")
    target = rows.index.get_level_values("target")[0]
    yield Paragraph(f"The range of the '{target}' estimates along each axis:")
    yield _ranges(rows, target)
    if flipped:
        yield Paragraph("Changed conclusions:")
        yield _flips(flips)
    if result.skipped:
        reasons = "; ".join(f"{axis} ({why})" for axis, why in result.skipped.items())
        yield Terms([("skipped", f"{reasons}.")])


def methods(result: SweepRecord) -> Iterator[str]:
    """What was varied, and what that changed."""
    axes = ", ".join(result.rows.index.unique("axis")[1:])
    changed = "; ".join(f"{axis}: {choice}" for axis, choice in choices(result.flips()))
    yield (
        f"We repeated the analysis of {result.subject} under "
        f"{counted(len(choices(result.rows)) - 1, 'other choice')} ({axes}; seed {result.seed})."
    )
    yield f"A conclusion changed under {changed}." if changed else "No conclusion changed."


def choices(rows: pd.DataFrame) -> pd.Index:
    """The distinct (axis, choice) pairs among these rows."""
    return rows.index.droplevel(["target", "approach"]).unique()


def _ranges(rows: pd.DataFrame, target: str) -> Table:
    chosen, cells = rows.xs(target, level="target"), {}
    for axis, part in chosen.groupby(level="axis", sort=False):
        show = digits.Precision.of(part["se"], part["estimate"])
        row = {"choices": "" if axis == "baseline" else str(len(part) // 2)}
        for approach, values in part["estimate"].groupby(level="approach", sort=False):
            mixed = len(values) > 1 and re.search(OTHER_UNITS, axis)
            row[approach] = "units differ" if mixed else span(values, show)
        changed = rows.loc[axis].query("flipped").index.get_level_values("choice").nunique()
        question = "other" if part["changes_question"].any() else "same"
        cells[BASELINE if axis == "baseline" else axis] = row | {
            "flips": str(changed),
            "question": question,
        }
    cells[BASELINE] |= {"flips": "", "question": ""}
    return Table.of(pd.DataFrame(cells).T.rename_axis("axis"))


def _flips(flips: pd.DataFrame) -> Table:
    def conclusion(prefix: str) -> pd.Series:
        verdict = flips[f"{prefix}verdict"].astype(str)
        return (
            flips[f"{prefix}winner"].astype(str) + ", " + verdict if "winner" in flips else verdict
        )

    table = pd.DataFrame({"reported": conclusion("reported_"), "becomes": conclusion("")})
    alike = table.reset_index().groupby(["axis", "choice", "target", *table], sort=False)
    approach = alike["approach"].agg(lambda x: "both" if len(x) > 1 else x.iloc[0])
    return Table.of(approach.reset_index(list(table))[["approach", *table]], most=20)
