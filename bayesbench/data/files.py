"""Find the files that a path names, and read each kind. A new kind is an entry in `_READERS`."""

import csv
import glob
import json
import os
from collections.abc import Callable
from pathlib import Path
from urllib.parse import unquote

import pandas as pd
import pyarrow as pa

from bayesbench.base.checks import listing
from bayesbench.data.columns import fold
from bayesbench.data.grid import Grid, Wanted
from bayesbench.data.text import CELLS, read_text, split_cells

_COMPRESSED = {".gz", ".bz2", ".zst"}
# Excel's lock files, and what macOS and Spark leave beside data.
_NOT_DATA = ("~$", ".", "_SUCCESS", "_metadata", "_common_metadata")


def find_files(pattern: str | os.PathLike[str]) -> list[Path]:
    """List the files that a path, a glob or a folder of Parquet files names."""
    path = Path(pattern).expanduser()
    if path.is_file():
        return [path]
    if path.is_dir():
        parts = _data_files(list(path.rglob("*")))
        if not (parts and all(map(is_parquet, parts))):
            raise ValueError(
                f"'{path}' is a folder, and not of Parquet files alone. Name its files with a "
                f"glob, such as '{path / '*.csv'}'."
            )
        return parts
    # Path.glob cannot take an absolute pattern.
    if matches := _data_files(list(map(Path, glob.glob(str(path), recursive=True)))):  # noqa: PTH207
        return matches
    raise ValueError(f"No file matches '{pattern}'. Check the path.")


def _data_files(paths: list[Path]) -> list[Path]:
    return sorted(x for x in paths if x.is_file() and not x.name.startswith(_NOT_DATA))


def _kind(path: Path) -> str:
    return (path.with_suffix("") if path.suffix.lower() in _COMPRESSED else path).suffix.lower()


def is_parquet(path: Path) -> bool:
    """Whether the name marks a Parquet file."""
    return _READERS.get(_kind(path)) is _read_parquet


def partition_labels(path: Path, root: str | os.PathLike[str]) -> dict[str, str]:
    """The columns that a partitioned folder keeps in its paths, as ``name=label``."""
    folder = Path(root).expanduser()
    parts = path.relative_to(folder).parent.parts if folder.is_dir() else ()
    return {name: unquote(label) for name, sign, label in (x.partition("=") for x in parts) if sign}


def read_file(path: Path, wanted: Wanted) -> pd.DataFrame:
    """Read one file. Cells of text files and workbooks arrive as text, exactly as typed."""
    try:
        return _READERS.get(_kind(path), _read_delimited)(path, wanted)
    except UnicodeError as error:
        raise ValueError(f"Cannot read '{path}': {error}. Save it as UTF-8 CSV.") from error
    except (OSError, csv.Error, json.JSONDecodeError, pa.ArrowException) as error:
        raise ValueError(
            f"Cannot read '{path}': {error}. It may be damaged or cut short; write or copy it "
            "again."
        ) from error
    except ValueError as error:
        raise ValueError(f"In '{path}': {error}") from error


def _read_delimited(path: Path, wanted: Wanted) -> pd.DataFrame:
    return Grid(split_cells(read_text(path))).table(wanted)


def _read_parquet(path: Path, wanted: Wanted) -> pd.DataFrame:
    return pd.read_parquet(path, partitioning=None)


def _read_json(path: Path, wanted: Wanted) -> pd.DataFrame:
    document = json.load(read_text(path))
    return _from_records(document) if isinstance(document, list) else pd.DataFrame(document)


def _read_json_lines(path: Path, wanted: Wanted) -> pd.DataFrame:
    records = []
    for number, line in enumerate(read_text(path), 1):
        try:
            records += [json.loads(line)] if line.strip() else []
        except json.JSONDecodeError as error:
            raise ValueError(f"Line {number} is not JSON ({error.msg}). Mend it.") from error
    return _from_records(records)


def _from_records(records: list[object]) -> pd.DataFrame:
    if not all(isinstance(record, dict) for record in records):
        raise ValueError('Each row must be a JSON object, such as {"method": "a", "score": 1}.')
    return pd.json_normalize(records)


def _read_workbook(path: Path, wanted: Wanted) -> pd.DataFrame:
    try:
        sheets = pd.read_excel(
            path, sheet_name=None, header=None, dtype=str, na_filter=False, engine="openpyxl"
        )
    except Exception as error:  # a broken workbook fails in zipfile, zlib, the XML parser or later
        raise OSError(f"it is not a whole xlsx workbook ({error})") from error
    # pandas gives NaN for a cell that holds one of Excel's errors.
    rows = {name: cells.fillna("").to_numpy().tolist() for name, cells in sheets.items()}
    tables = {name: Grid(pa.array(x, CELLS)).table(wanted) for name, x in rows.items()}
    usable = [
        name for name, x in tables.items() if len(x) and wanted.names <= set(map(fold, x.columns))
    ]
    if len(usable) > 1:
        raise ValueError(
            f"Several sheets could hold the results: {listing(usable)}. Keep one, or pass "
            "pandas.read_excel(path, sheet_name=...)."
        )
    return tables[usable[0]] if usable else max(tables.values(), key=len)


_READERS: dict[str, Callable[[Path, Wanted], pd.DataFrame]] = {
    ".parquet": _read_parquet,
    ".pq": _read_parquet,
    ".json": _read_json,
    ".jsonl": _read_json_lines,
    ".ndjson": _read_json_lines,
    ".xlsx": _read_workbook,
    ".xlsm": _read_workbook,
}
