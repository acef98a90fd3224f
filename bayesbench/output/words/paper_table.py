"""The table of performance measures that a paper prints."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from bayesbench.analysis.performance.cautions import flattered
from bayesbench.analysis.performance.findings import on_both_sides
from bayesbench.analysis.performance.measures import MEASURES
from bayesbench.analysis.performance.record import FIGURES, PerformanceRecord, tidy
from bayesbench.analysis.performance.simulation import Simulation
from bayesbench.analysis.table import TableRecord
from bayesbench.base import checks
from bayesbench.base.arrays import Label
from bayesbench.base.options import Across
from bayesbench.data.columns import names
from bayesbench.output.digits import Precision
from bayesbench.output.words.design import percent

ABSENT, OFF_TARGET, FLATTERED = "\N{EN DASH}", "*", "\N{DAGGER}"
_USUAL = ("bias", "empirical_se", "mse", "coverage")
_OF_TESTS = ("size", "power", "size_adjusted_power", "rejection_rate")


def usual_measures(record: PerformanceRecord) -> list[str]:
    """Those of estimates and intervals; those of tests, if the study gave p-values."""
    has_tests = "p_value" in record.parts[0].roles.columns
    return [x for x in record.measures() if x in _USUAL or (has_tests and x in _OF_TESTS)]


def heading(name: str) -> str:
    """A measure's title, with its unit."""
    return MEASURES[name].title + (" (%)" if MEASURES[name].is_rate else "")


def paper_table(
    record: PerformanceRecord,
    measures: Sequence[str] = (),
    *,
    estimand: Label | None = None,
    by: Sequence[str] | None = None,
    digits: int | None = None,
    across: Across = "measure",
    level: float = 0.95,
    limits: bool = False,
) -> TableRecord:
    """The table of `Performance.table`. Brackets hold the SE, or else the ``limits``."""
    checks.one_of("across", across, Across)
    if digits is not None:
        checks.whole("digits", digits, 0, 15)
    parts = record.chosen(estimand)
    measures = record.checked(list(dict.fromkeys(measures or usual_measures(record))), parts)
    blocks = []
    for part in parts:
        if len(rows := tidy(part, measures, checks.share("level", level), by)):
            block = _block(part, rows, measures, digits, limits, by is None)
            blocks.append(block.assign(estimand=part.estimand) if record.estimands else block)
    table = pd.concat(blocks, ignore_index=True)
    figures = ["Runs", *map(heading, measures)]
    keys = sorted((x for x in table if x not in figures), key=lambda x: x != "estimand")
    table = table[[*keys, *figures]].fillna(dict.fromkeys(figures, ABSENT))
    if across == "method":
        table, keys = _methods_across(table, keys[:-1], figures), [*keys[:-1], "measure"]
    note = " ".join(_key(table.iloc[:, len(keys) :], level, limits))
    if "precision_gain" in measures:
        note += f" Precision gain is over {parts[0].table.methods[parts[0].raw.reference]}."
    if by is not None and len(names(by)) < len(parts[0].table.design.scenario):
        note += "".join(_cancelled(parts, measures, level))
    return TableRecord(table, len(keys), note)


def _cancelled(parts: Sequence[Simulation], measures: Sequence[str], level: float) -> Iterator[str]:
    for part in parts:
        for name in filter(part.supports, measures):
            if methods := on_both_sides(part, name, level):
                yield (
                    f" Averages can cancel: the {name} of {checks.listing(methods)} is clearly "
                    "above its target in some scenarios, and below it in others."
                )


def _block(
    part: Simulation,
    rows: pd.DataFrame,
    measures: Sequence[str],
    digits: int | None,
    limits: bool,
    by_scenario: bool,
) -> pd.DataFrame:
    """One estimand's rows, with a column of text for each measure."""
    keys = list(rows.columns[: rows.columns.get_loc("measure")])
    cell = rows.groupby(keys, sort=False, observed=True).ngroup()
    block = rows[keys].set_axis(cell)[~cell.duplicated().to_numpy()]
    block["Runs"] = rows["runs"].groupby(cell).max().map("{:,}".format)
    for name in measures:
        own = rows[rows["measure"] == name].set_axis(cell[rows["measure"] == name])
        block[heading(name)] = (
            _cells(part, name, own, digits, limits, by_scenario) if len(own) else ABSENT
        )
    return block


def _cells(
    part: Simulation,
    name: str,
    rows: pd.DataFrame,
    digits: int | None,
    limits: bool,
    by_scenario: bool,
) -> pd.Series:
    cells = part.cells(name)
    figures = rows[FIGURES] * cells.measure.unit
    show = precision(figures["se"], name, digits)
    marks = pd.Series("", rows.index)
    if cells.aim is not None:
        marks[(rows["lower"] > cells.aim) | (rows["upper"] < cells.aim)] = OFF_TARGET
    presumed, invalid = flattered(part, name)
    if presumed:
        # Coverage is known in the same scenario; size only in others.
        here = by_scenario and presumed == "coverage"
        flagged = ~np.isnan(invalid[cells.measure.scenarios(part.raw)] if here else invalid)
        marks[np.resize(flagged if here else flagged.any(axis=0), len(rows))] = FLATTERED

    def text(estimate: float, se: float, lower: float, upper: float) -> str:
        if not np.isfinite(estimate):
            return ABSENT if np.isnan(estimate) else "inf"
        return f"{show(estimate)} ({f'{show(lower)} to {show(upper)}' if limits else show(se)})"

    texts = pd.Series([text(*row) for row in figures.to_numpy().tolist()], rows.index)
    return texts + marks.where(texts != ABSENT, "")


def precision(errors: Sequence[float], name: str, digits: int | None = None) -> Precision:
    """Two digits of the typical error. Percentages have two decimals fewer, and at least one."""
    in_percent = "%" in heading(name)
    if digits is not None:
        return Precision(max(digits - 2, min(digits, 1)) if in_percent else digits)
    positive = [x for x in errors if 0 < x < np.inf]
    if in_percent and min(positive, default=1) >= 0.095:
        return Precision(1)
    return Precision.of([10 * float(np.median(positive))]) if positive else Precision(3)


def _methods_across(table: pd.DataFrame, keys: list[str], figures: list[str]) -> pd.DataFrame:
    setting = (
        table.groupby(keys, sort=False, observed=True).ngroup() if keys else np.zeros(len(table))
    )
    blocks = []
    for _, rows in table.groupby(setting):
        block = (
            rows.set_index("method")[figures]
            .T.rename(columns=str)
            .rename_axis(index="measure", columns=None)
        )
        blocks.append(
            rows[keys].iloc[[0] * len(block)].reset_index(drop=True).join(block.reset_index())
        )
    return pd.concat(blocks, ignore_index=True).fillna(ABSENT)


def _key(cells: pd.DataFrame, level: float, limits: bool) -> Iterator[str]:
    """What the brackets hold, and what each mark that occurs means."""
    bracketed = f"{percent(level)} Monte Carlo limits" if limits else "Monte Carlo SEs"
    yield f"{bracketed} are in brackets."
    meanings = {
        OFF_TARGET: f"Off target, by its {percent(level)} interval.",
        FLATTERED: "Flattered by invalid size or coverage.",
        ABSENT: "Not defined, or too few runs.",
    }
    text = "".join(map(str, cells.to_numpy().ravel()))
    yield from (f"{mark} {meaning}" for mark, meaning in meanings.items() if mark in text)
