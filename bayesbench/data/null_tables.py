"""Read the long tables that `calibrate` takes on the command line."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from bayesbench.base.arrays import Flags, Floats, Label
from bayesbench.base.checks import listing
from bayesbench.data.columns import column, fold, numbers
from bayesbench.data.labels import encode, index_of
from bayesbench.data.read import read_table


def _scenarios(frame: pd.DataFrame, columns: Sequence[str]) -> Iterator[tuple[Label, Flags]]:
    codes, factors = encode(frame, columns)
    for code, label in enumerate(index_of(factors, "scenario") if columns else ["null"]):
        yield label, codes == code


def statistics(
    data: object, scenario: Sequence[str], name: str | None, optional: bool = False
) -> dict[Label, Floats]:
    """One statistic per row. If ``optional``, the table need not have the scenario columns."""
    frame = read_table(data, () if optional else scenario, [name] if name else ())
    if optional:
        scenario = [x for x in scenario if fold(x) in map(fold, frame.columns)]
    if name is None:
        others = [x for x in frame.columns if fold(x) not in {"", *map(fold, scenario)}]
        if len(others) != 1:
            raise ValueError(
                f"Say which column holds the statistic: --statistic and one of {listing(others)}."
            )
        name = others[0]
        if pd.notna(pd.to_numeric(name, errors="coerce")):
            raise ValueError(f"The first line, '{name}', is a number. Put a column name above it.")
    values = numbers(column(frame, name))
    return {label: values[rows] for label, rows in _scenarios(frame, scenario)}


def _by_candidate(
    frame: pd.DataFrame, scenario: Sequence[str], value: str, cutoff: str, run: Any
) -> dict[Label, pd.DataFrame]:
    """For each scenario, a table with a row per run and a column per candidate."""
    long = pd.DataFrame(
        {
            "run": run,
            "cutoff": numbers(column(frame, cutoff)),
            "value": numbers(column(frame, value)),
        }
    )
    tables, candidates = {}, np.unique(long["cutoff"])
    for label, rows in _scenarios(frame, scenario):
        repeats = long[rows].duplicated(["run", "cutoff"])
        tables[label] = (
            long[rows][~repeats]
            .pivot(index="run", columns="cutoff", values="value")
            .reindex(columns=candidates)
        )
        if repeats.any() or tables[label].isna().any(axis=None):
            raise ValueError(
                f"Scenario '{label}' needs exactly one '{value}' for each candidate in '{cutoff}' "
                "(and, for decisions, each run). Check --scenario, and fill in or remove gaps."
            )
    return tables


def decisions(
    data: object, scenario: Sequence[str], decision: str, cutoff: str, replicate: str
) -> dict[str, Any]:
    """One 0/1 decision for each run and candidate."""
    frame = read_table(data, [*scenario, replicate], [decision, cutoff])
    tables = _by_candidate(frame, scenario, decision, cutoff, encode(frame, [replicate])[0])
    return {"decisions": tables, "candidates": next(iter(tables.values())).columns}


def counts(
    data: object, scenario: Sequence[str], positives: str, cutoff: str, runs: str
) -> dict[str, Any]:
    """One count for each candidate."""
    frame = read_table(data, [*scenario, cutoff], [positives, runs])
    tables, sizes = (_by_candidate(frame, scenario, name, cutoff, 0) for name in (positives, runs))
    if any(np.ptp(size.to_numpy()) or size.iloc[0, 0] % 1 for size in sizes.values()):
        raise ValueError(f"'{runs}' must be one whole number for all the candidates of a scenario.")
    return {
        "counts": {label: table.iloc[0] for label, table in tables.items()},
        "runs": {label: int(size.iloc[0, 0]) for label, size in sizes.items()},
        "candidates": next(iter(tables.values())).columns,
    }
