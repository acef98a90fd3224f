"""Find a column by name, and read numbers out of it without guessing."""

from collections.abc import Hashable, Sequence

import numpy as np
import pandas as pd

from bayesbench.base.arrays import Flags, Floats
from bayesbench.base.checks import counted, unknown

# An argument that takes no column, one column or several.
Columns = str | Sequence[str] | None

# The level of a frame's index that names each row's file, if there were several.
SOURCE = "source file"

# Text in which a missing value stays missing, in every release of pandas.
TEXT = "string[pyarrow]"
# How R, Stata, SQL, Python and spreadsheets write a score that is not there.
# The outer group is for pandas 2, which anchors only the first and last of bare alternatives.
_MISSING = (
    r"(|na|<na>|null|none|\.[a-z]?|#?n/a|\\n|#(div/0|value|num|ref|null|spill|calc)!|#name\?)"
)
_TRUTHS = {"true": "1", "false": "0"}
_NUMBER = r"[+-]?((\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?|inf|infinity|nan)"
_THOUSANDS = r"[+-]?[1-9]\d{0,2},\d{3}"


def fold(name: object) -> str:
    """Reduce a column name to what matters: not its letter case or padding."""
    return str(name).strip().casefold()


def names(value: Columns) -> tuple[str, ...]:
    """Read such an argument as a tuple."""
    if value is None:
        return ()
    return (value,) if isinstance(value, str | int) else tuple(value)


def column(frame: pd.DataFrame, name: str) -> pd.Series:
    """Select a column by its exact name or, failing that, ignoring case and padding."""
    if not isinstance(name, Hashable):
        raise TypeError(f"A column is named by one string, not by a {type(name).__name__}.")
    if frame.columns.is_unique and isinstance(name, str | int) and name in frame.columns:
        return frame[name]
    found = [i for i, heading in enumerate(frame.columns) if heading == name] or [
        i for i, heading in enumerate(frame.columns) if fold(heading) == fold(name)
    ]
    if not found:
        raise unknown("column", name, frame.columns)
    if len(found) > 1:
        raise ValueError(f"{len(found)} columns are named '{name}'. Rename all but one.")
    return frame.iloc[:, found[0]]


def numbers(values: pd.Series) -> Floats:
    """Read a column as floats. Empty cells and ``NA``'s kin are NaN; other text is an error."""
    if pd.api.types.is_timedelta64_dtype(values):
        values = values.dt.total_seconds()
    if pd.api.types.is_numeric_dtype(values) and not pd.api.types.is_complex_dtype(values):
        return np.asarray(values.to_numpy(dtype=float, na_value=np.nan))
    try:
        return _parse(values.astype(TEXT))
    except ValueError:
        return _parse(_plain_numbers(values))


def _parse(text: pd.Series) -> Floats:
    return np.asarray(text.astype("float64[pyarrow]").to_numpy(dtype=float, na_value=np.nan))


def _plain_numbers(values: pd.Series) -> pd.Series:
    """Respell missing values, truth values and decimal commas, or say what is wrong."""
    text = values.astype(TEXT).fillna("").str.strip().str.lower()
    text = text.mask(text.str.fullmatch(_MISSING), "nan").str.replace("\N{MINUS SIGN}", "-")
    if text.isin([*_TRUTHS, "0", "1", "0.0", "1.0", "nan"]).all():
        text = text.replace(_TRUTHS)
    if (words := ~text.str.fullmatch(_NUMBER).to_numpy(bool)).any():
        raise ValueError(
            f"Column '{values.name}' must hold numbers, but has other text in "
            f"{counted(int(words.sum()), 'row')}: {_first(values, words)}. Write plain numbers, "
            "with no units or thousands separators; leave the cell empty for a failed run."
        )
    if (commas := text.str.contains(",", regex=False).to_numpy(bool)).any():
        points = text.str.contains(".", regex=False).any()
        if points or text[commas].str.fullmatch(_THOUSANDS).all():
            raise ValueError(
                f"In column '{values.name}', the comma of {_first(values, commas)} could be a "
                "decimal mark or a thousands separator. Save the numbers with decimal points "
                "and no thousands separators."
            )
    return text.str.replace(",", ".")


def _first(values: pd.Series, flagged: Flags) -> str:
    row = int(flagged.argmax())
    return f"'{values.iloc[row]}' in {row_name(values, row)}"


def row_name(table: pd.DataFrame | pd.Series, position: int) -> str:
    """Say where a row is, by its own file if the table has several."""
    if table.index.names[0] == SOURCE:
        path, row = table.index[position]
        return f"data row {row + 1} of '{path}'"
    row = table.index[position]  # a part of a table keeps its rows' numbers
    return f"data row {(row if isinstance(row, int | np.integer) else position) + 1}"
