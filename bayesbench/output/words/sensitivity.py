"""A sensitivity sweep in words."""

import re
from collections.abc import Iterator

import pandas as pd

from bayesbench.analysis.sensitivity.record import BASELINE, OTHER_UNITS, REUSED, SweepRecord
from bayesbench.base.checks import counted
from bayesbench.output import digits
from bayesbench.output.page import Block, Heading, Paragraph, Table, Terms
from bayesbench.output.words.design import span

_MOST_ROWS = 16


def page(result: SweepRecord) -> Iterator[Block]:
    """What changed a conclusion or moved an estimate, and the range along each axis."""
    flips, moves = result.flips(), result.moves()
    yield Heading(f"Sensitivity of {result.subject}")
    yield Paragraph(f"{_flip_count(result, flips)} {_move_count(moves)}")
    yield Paragraph(
        "Along each axis, for the targets that it can move: the range of the estimates under its "
        "n choices, and the posterior's outermost limits. A * marks a change of question."
    )
    yield _ranges(result)
    if len(flips):
        yield Paragraph("Changed conclusions:")
        yield _flips(flips)
    if len(moves):
        yield Paragraph(
            "Material moves, the largest on each axis: an estimate changes by a quarter and "
            "leaves an interval, or a width halves or doubles."
        )
        yield _moves(moves)
    if result.skipped:
        reasons = "; ".join(f"{axis} ({why})" for axis, why in result.skipped.items())
        yield Terms([("skipped", f"{reasons}.")])


def _flip_count(result: SweepRecord, flips: pd.DataFrame) -> str:
    tried, flipped = counted(len(choices(result.rows)) - 1, "other choice"), len(choices(flips))
    if not flipped:
        return f"None of {tried} changed a conclusion."
    same = len(choices(flips[~flips["changes_question"]]))
    return (
        f"Of {tried}, {flipped:,} changed a conclusion: {same:,} with the same question, and "
        f"{flipped - same:,} by asking another."
    )


def _move_count(moves: pd.DataFrame) -> str:
    if not len(moves):
        return "None moved an estimate or its interval materially."
    axes = ", ".join(moves.index.unique("axis"))
    return f"{len(choices(moves)):,} moved an estimate or its interval materially ({axes})."


def methods(result: SweepRecord) -> Iterator[str]:
    """What was varied, and what that changed."""
    axes = ", ".join(result.rows.index.unique("axis")[1:])
    changed, moved = (
        "; ".join(f"{axis}: {choice}" for axis, choice in choices(rows))
        for rows in (result.flips(), result.moves())
    )
    yield (
        f"We repeated the analysis of {result.subject} under "
        f"{counted(len(choices(result.rows)) - 1, 'other choice')} ({axes}; seed {result.seed})."
    )
    if "draws" in result.rows and (result.rows["draws"] == REUSED).any():
        yield "Draws were reused, with importance weights, wherever those weights stayed even."
    yield f"A conclusion changed under {changed}." if changed else "No conclusion changed."
    if moved:
        yield f"An estimate or its interval moved materially under {moved}."


def choices(rows: pd.DataFrame) -> pd.Index:
    """The distinct (axis, choice) pairs among these rows."""
    return rows.index.droplevel(["target", "approach"]).unique()


def _ranges(result: SweepRecord) -> Table:
    """By target, so that each axis stands under the estimate that was reported."""
    rows = result.rows.assign(moved=result.moved).reset_index()
    targets = {axis: result.targets_of(axis) for axis in rows["axis"].unique()[1:]}
    targets["baseline"] = [x for shown in targets.values() for x in shown] or list(rows["target"])
    cells = {}
    for target, of_target in rows.groupby("target", sort=False):
        for axis, part in of_target.groupby("axis", sort=False):
            if target in targets[axis]:
                own_units = re.search(OTHER_UNITS, axis)
                show = _precision(part if own_units else of_target.iloc[:2])
                name = f"{axis} *" if part["changes_question"].all() else axis
                cells[target, BASELINE if axis == "baseline" else name] = _range(part, show, axis)
    table = pd.DataFrame(cells.values(), pd.MultiIndex.from_tuples(cells, names=["target", "axis"]))
    return Table.of(table)


def _precision(rows: pd.DataFrame) -> digits.Precision:
    return digits.Precision.of((rows["upper"] - rows["lower"]).iloc[:2] / 0.4, rows["estimate"])


def _range(part: pd.DataFrame, show: digits.Precision, axis: str) -> dict[str, str]:
    count, posterior = part["choice"].nunique(), part[part["approach"] == "posterior"]
    row = {"n": str(count)}
    for approach, values in part.groupby("approach", sort=False)["estimate"]:
        row[approach] = span(values, show)
    row["limits"] = span([posterior["lower"].min(), posterior["upper"].max()], show)
    if count > 1 and re.search(OTHER_UNITS, axis):
        row |= {"classical": "units differ", "posterior": "", "limits": ""}
    for name, column in (("flips", "flipped"), ("moves", "moved")):
        row[name] = str(part.loc[part[column], "choice"].nunique())
    return row | dict.fromkeys(("n", "flips", "moves") if axis == "baseline" else (), "")


def _moves(moves: pd.DataFrame) -> Table:
    """For each axis and target, the row whose limits move farthest, in reported widths."""
    shifts = [(moves[x] - moves[f"reported_{x}"]).abs() for x in ("lower", "upper")]
    size = (shifts[0] + shifts[1]) / (moves["reported_upper"] - moves["reported_lower"])
    largest = moves.loc[size.fillna(0).groupby(level=["axis", "target"], sort=False).idxmax()]

    def interval(row: pd.Series, prefix: str) -> str:
        values = [row[prefix + name] for name in ("estimate", "lower", "upper")]
        show = digits.Precision.of([(values[2] - values[1]) / 0.4], values)
        return "{} ({} to {})".format(*map(show, values))

    cells = {
        name: [interval(row, prefix) for _, row in largest.iterrows()]
        for name, prefix in (("reported", "reported_"), ("becomes", ""))
    }
    return Table.of(pd.DataFrame(cells, largest.index), most=_MOST_ROWS)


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
