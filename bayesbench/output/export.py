"""Export a table as CSV or JSON."""

import json
import re
from typing import Literal

import pandas as pd

from bayesbench.output import digits

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
# A number, perhaps with its error in brackets and a mark. No spreadsheet can run that.
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?( \([\d.e+-]+\))?[*\N{DAGGER}]?")


def as_data(table: pd.DataFrame, form: Literal["csv", "json"], rounded: bool) -> str:
    """Write a tidy table with its index as columns."""
    table = digits.rounded(table) if rounded else table
    named = any(name is not None for name in table.index.names)
    table = table.reset_index(drop=not named, allow_duplicates=True)
    return _to_csv(table) if form == "csv" else _to_json(table)


def _to_csv(table: pd.DataFrame) -> str:
    """A leading apostrophe stops a spreadsheet from running a label as a formula."""

    def inert(cell: object) -> object:
        risky = isinstance(cell, str) and _FORMULA.match(cell) and not _NUMBER.fullmatch(cell)
        return f"'{cell}" if risky else cell

    safe = table.astype(object).map(inert).rename(columns=inert)
    return str(safe.to_csv(index=False, lineterminator="\n"))


def _to_json(table: pd.DataFrame) -> str:
    # DataFrame.to_json keeps 15 decimals at most, which would lose very small scores.
    valid = table.notna() & ~table.isin([float("inf"), float("-inf")])
    rows = table.astype(object).where(valid, None).to_dict("records")
    return json.dumps(rows, indent=1, ensure_ascii=False, default=str) + "\n"
