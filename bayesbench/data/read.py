"""Turn a file, a glob or any library's table into one pandas frame."""

import glob
import os
import zipfile
from collections.abc import Collection
from pathlib import Path

import pandas as pd

from bayesbench.base.checks import listing
from bayesbench.data.columns import fold

_HEADER_SEARCH_ROWS = 50
# Every cell is read as text. Only the fields that a short line lacks come back as null.
_DELIMITED = """
    FROM read_csv($path, all_varchar=true, header=false, comment='', quote='"', escape='"',
                  null_padding=true, nullstr=chr(1), parallel=false, hive_partitioning=false)
"""


def read_table(data: object, expected: Collection[str] = ()) -> pd.DataFrame:
    """Read ``data``. The ``expected`` column names tell a file's header from a title above it."""
    if isinstance(data, str | os.PathLike):
        frame = _stack({path: read_file(path, expected) for path in find_files(data)})
    else:
        frame = _from_memory(data)
    if frame.empty:
        raise ValueError("The table has no rows of data.")
    return frame


def find_files(pattern: str | os.PathLike[str]) -> list[Path]:
    """List the files that a path or glob names."""
    path = Path(pattern).expanduser()
    if path.is_dir():
        raise ValueError(f"'{path}' is a folder. Name its files with a glob: '{path / '*.csv'}'.")
    if path.exists():
        return [path]
    # Path.glob cannot take an absolute pattern.
    if matches := sorted(glob.glob(str(path), recursive=True)):  # noqa: PTH207
        return [Path(match) for match in matches]
    raise ValueError(f"No file matches '{pattern}'. Check the path.")


def is_parquet(path: Path) -> bool:
    """Whether the name marks a Parquet file."""
    return path.suffix.lower() in {".parquet", ".pq"}


def read_file(path: Path, expected: Collection[str] = ()) -> pd.DataFrame:
    """Read one file. Cells of text files and workbooks arrive as text, exactly as typed."""
    if is_parquet(path):
        return _read_parquet(path)
    if path.suffix.lower() in {".xlsx", ".xlsm"}:
        return _read_workbook(path, expected)
    return _under_header(_read_delimited(path), expected, path)


def _read_parquet(path: Path) -> pd.DataFrame:
    try:
        return _from_memory(pd.read_parquet(path))
    except (OSError, ValueError) as error:
        raise ValueError(f"Cannot read '{path}' as Parquet: {error}") from error


def _read_delimited(path: Path) -> pd.DataFrame:
    import duckdb

    try:
        # Large buffers are the kind that pandas keeps, so the text is not copied.
        with duckdb.connect(config={"arrow_large_buffer_size": True}) as engine:
            literal_path = glob.escape(str(path.resolve()))
            return (
                engine.sql(_DELIMITED, params={"path": literal_path}).to_arrow_table().to_pandas()
            )
    except duckdb.Error as error:
        cause = str(error).split("Possible")[0].split("The search space")[0]
        raise ValueError(
            f"Cannot read '{path}' as a table. Save it as UTF-8 CSV, with one kind of line ending "
            "and the same number of fields in every row, or as Parquet or xlsx. "
            f"The reader said: {' '.join(cause.split())}"
        ) from error


def _read_workbook(path: Path, expected: Collection[str]) -> pd.DataFrame:
    try:
        sheets = pd.read_excel(
            path, sheet_name=None, header=None, dtype=str, na_filter=False, engine="openpyxl"
        )
    except (OSError, ValueError, KeyError, zipfile.BadZipFile) as error:
        raise ValueError(f"Cannot read '{path}' as an xlsx workbook: {error}") from error
    tables = {name: _under_header(cells, expected, path) for name, cells in sheets.items()}
    wanted = {fold(name) for name in expected}
    usable = [
        name
        for name, table in tables.items()
        if len(table) and wanted <= set(map(fold, table.columns))
    ]
    if len(usable) > 1:
        raise ValueError(
            f"Several sheets of '{path}' could hold the results: {listing(usable)}. Keep one, "
            "or pass pandas.read_excel(path, sheet_name=...)."
        )
    return tables[usable[0]] if usable else max(tables.values(), key=len)


def _under_header(cells: pd.DataFrame, expected: Collection[str], path: Path) -> pd.DataFrame:
    """Drop padding, empty rows and anything above the header, and name the columns."""
    cells = cells.astype("str").apply(lambda column: column.str.strip())
    filled = cells.notna() & (cells != "")
    cells = cells.loc[filled.any(axis=1), filled.any(axis=0)]
    if cells.empty:
        return cells
    wanted = {fold(name) for name in expected}
    top = cells.head(_HEADER_SEARCH_ROWS).fillna("").to_numpy()
    merit = [(len(wanted & set(map(fold, row))), (row != "").mean() > 0.5) for row in top]
    start = merit.index(max(merit))
    header, body = list(cells.iloc[start].dropna()), cells.iloc[start + 1 :]
    fields = body.notna().sum(axis=1).to_numpy()
    if len(body) and (fields == len(header) + 1).all() and body.iloc[:, 0].is_unique:
        header.insert(0, "")  # R's write.table gives its row names no heading
    if (uneven := fields != len(header)).any():
        raise ValueError(
            f"Data row {uneven.argmax() + 1} of '{path}' has {fields[uneven.argmax()]} fields, but "
            f"the header has {len(header)}. Complete or remove that row, and put quotes around "
            "any value that contains the separator."
        )
    return body.iloc[:, : len(header)].set_axis(header, axis=1).reset_index(drop=True)


def _stack(frames: dict[Path, pd.DataFrame]) -> pd.DataFrame:
    """Join files that have the same columns, in any order and letter case."""
    (first_path, first), *others = frames.items()
    spelling = {fold(name): name for name in first.columns}
    aligned = [first]
    for path, frame in others:
        if odd := set(map(fold, frame.columns)) ^ set(spelling):
            raise ValueError(
                f"'{path}' and '{first_path}' have different columns: {listing(sorted(odd))}. "
                "Narrow the glob, or give every file the same header."
            )
        aligned.append(frame.rename(columns=lambda name: spelling[fold(name)]))
    return pd.concat(aligned, ignore_index=True)


def _from_memory(data: object) -> pd.DataFrame:
    if type(data).__module__.startswith("xarray"):
        data = _from_xarray(data)
    elif isinstance(data, pd.Series):
        data = data.to_frame()
    elif not isinstance(data, pd.DataFrame):
        data = _from_other_frame(data)
    frame: pd.DataFrame = data
    keys = [name for name in frame.index.names if name is not None and name not in frame.columns]
    return (frame.reset_index(keys) if keys else frame).reset_index(drop=True)


def _from_xarray(data: object) -> pd.DataFrame:
    import xarray as xr

    if isinstance(data, xr.DataArray):
        return data.to_dataframe(name=data.name or "score")
    if isinstance(data, xr.Dataset):
        return data.to_dataframe()
    raise TypeError(f"data must be an xarray Dataset or DataArray, not {type(data).__name__}.")


def _from_other_frame(data: object) -> pd.DataFrame:
    import narwhals

    frame = narwhals.from_native(data, pass_through=True)
    if isinstance(frame, narwhals.LazyFrame):
        frame = frame.collect()
    if not isinstance(frame, narwhals.DataFrame):
        raise TypeError(
            "data must be a pandas, Polars or Arrow table, an xarray object, or a path or glob, "
            f"not {type(data).__name__}. Try pandas.DataFrame(data)."
        )
    return frame.to_pandas()
