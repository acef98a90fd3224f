"""The record under a bare table."""

from dataclasses import dataclass

import pandas as pd

from bayesbench.estimation.record import Record


@dataclass(frozen=True, eq=False)
class TableRecord(Record):
    """Any tidy frame. Its first ``keys`` columns name the rows, and a ``note`` stands under it.

    Cells that end in ``bold_mark`` stand out, and the last ``summary_rows`` are set apart.
    """

    frame: pd.DataFrame
    keys: int = 0
    note: str | None = None
    bold_mark: str | None = None
    summary_rows: int = 0
