"""The record under a bare table."""

from dataclasses import dataclass

import pandas as pd

from bayesbench.estimation.record import Record


@dataclass(frozen=True, eq=False)
class TableRecord(Record):
    """Any tidy frame."""

    frame: pd.DataFrame
