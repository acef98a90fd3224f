"""Find the files that a path names, and read each kind. A new kind is an entry in `_READERS`."""

import contextlib
import csv
import glob
import json
import os
import re
from collections.abc import Callable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import pandas as pd
import pyarrow as pa

from bayesbench.base.checks import listing
from bayesbench.data.columns import fold
from bayesbench.data.grid import Grid, Wanted
from bayesbench.data.text import (
    CELLS,
    COMPRESSIONS,
    read_text,
    separator_of,
    split_cells,
    split_rows,
)

# Excel's lock files, and what macOS and Spark leave beside data.
_NOT_DATA = ("~$", ".", "_SUCCESS", "_metadata", "_common_metadata")
_NOT_SPACE = re.compile(r"\S")
_PLACEHOLDER = re.compile(r"\{([^{}/\\]+)\}")
_WILDCARDS = {"**/": "(?:.*/)?", "*": "[^/]*?", "?": "[^/]"}
_SMALL_BYTES = 200_000
_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"


def find_files(pattern: str | os.PathLike[str]) -> list[Path]:
    """List the files that a path, a glob or a folder of Parquet files names."""
    path = Path(pattern).expanduser()
    if path.is_file():
        return [path]
    if path.is_dir():
        parts = _data_files([x for x in path.rglob("*") if not _is_scratch(x.relative_to(path))])
        if not (parts and all(map(is_parquet, parts))):
            raise ValueError(
                f"'{path}' is a folder, and not of Parquet files alone. Name its files with a "
                f"glob, such as '{Path(glob.escape(str(path)), '*.csv')}'."
            )
        return parts
    # Path.glob cannot take an absolute pattern.
    found = glob.glob(_PLACEHOLDER.sub("*", str(path)), recursive=True)  # noqa: PTH207
    if matches := [
        x for x in _data_files(list(map(Path, found))) if _named_parts(x, path) is not None
    ]:
        return matches
    raise ValueError(f"No file matches '{pattern}'. Check the path.")


def _named_parts(path: Path, pattern: Path) -> dict[str, str] | None:
    """What each ``{name}`` matches, or None if one name would have two values."""
    if not (names := _PLACEHOLDER.findall(pattern.as_posix())) or path == pattern:
        return {}
    found = _as_regex(pattern.as_posix()).fullmatch(path.as_posix())
    return found and dict(zip(dict.fromkeys(names), found.groups(), strict=True))


@lru_cache(maxsize=8)
def _as_regex(text: str) -> re.Pattern[str]:
    """A glob, with a group for each distinct ``{name}``."""
    tokens = re.split(r"(\{[^{}/\\]+\}|\*\*/|[*?]|\[[^]]+\])", text)
    regex, seen = "", list[str]()
    for k, token in enumerate(tokens):
        if not k % 2:
            regex += re.escape(token)
        elif not token.startswith("{"):
            regex += _WILDCARDS.get(token, "[^/]")
        elif token[1:-1] in seen:
            regex += f"(?:\\{seen.index(token[1:-1]) + 1})"
        else:
            seen.append(token[1:-1])
            regex += "([^/]+)"
    return re.compile(regex)


def _is_scratch(path: Path) -> bool:
    """In a Parquet folder, writers keep their own files under names such as ``_temporary``."""
    return any(part.startswith(("_", ".")) and "=" not in part for part in path.parts)


def _data_files(paths: list[Path]) -> list[Path]:
    return sorted(x for x in paths if x.is_file() and not x.name.startswith(_NOT_DATA))


def _kind(path: Path) -> str:
    return (path.with_suffix("") if path.suffix.lower() in COMPRESSIONS else path).suffix.lower()


def is_parquet(path: Path) -> bool:
    """Whether the name marks a Parquet file."""
    return _READERS.get(_kind(path)) is _read_parquet


def has_free_fields(path: Path) -> bool:
    """Whether its kind has no header, so that files of one study may differ in their fields."""
    return _READERS.get(_kind(path)) is _read_json


def partition_labels(path: Path, root: str | os.PathLike[str]) -> dict[str, str]:
    """The columns in a file's path: ``{name}`` in a glob, or ``name=label`` in a folder."""
    folder = Path(root).expanduser()
    if not folder.is_dir():
        return _named_parts(path, folder) or {}
    parts = path.relative_to(folder).parent.parts
    pairs = (part.split("=", 1) for part in parts if "=" in part)
    return {name: "" if label == _NULL_PARTITION else unquote(label) for name, label in pairs}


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


def read_alike(paths: Sequence[Path], wanted: Wanted) -> tuple[pd.DataFrame, list[int]] | None:
    """Small delimited files as one table, and the rows from each, which spares a table for each.

    It gives None unless every file is the same header over whole rows. `read_file` deals with
    anything else, and says what is wrong.
    """
    if any(_kind(path) in _READERS or path.stat().st_size > _SMALL_BYTES for path in paths):
        return None
    try:
        separator = separator_of(read_text(paths[0]))
        files = [split_rows(read_text(path), separator) for path in paths]
    except (OSError, ValueError, csv.Error, pa.ArrowException):
        return None
    if wanted.keys:
        files = [list(filter(None, rows)) for rows in files]
    header, body = files[0][:1], [row for rows in files for row in rows[1:]]
    if not (body and all(rows[:1] == header for rows in files)):
        return None
    if set(map(len, body)) != {len(header[0])} or len(header[0]) == 1:
        return None
    table = Grid(pa.array(header + body, CELLS)).table(wanted)
    return (table, [len(rows) - 1 for rows in files]) if len(table) == len(body) else None


def _read_delimited(path: Path, wanted: Wanted) -> pd.DataFrame:
    return Grid(split_cells(read_text(path))).table(wanted)


def _read_parquet(path: Path, wanted: Wanted) -> pd.DataFrame:
    return pd.read_parquet(path, partitioning=None)


def _read_json(path: Path, wanted: Wanted) -> pd.DataFrame:
    """One object for each line, a list of objects, or one object of columns or of such a list."""
    text, decoder, documents, end = read_text(path).read(), json.JSONDecoder(), [], 0
    while start := _NOT_SPACE.search(text, end):
        document, end = decoder.raw_decode(text, start.start())
        documents.append(document)
    match documents:
        case [list(records)] | [{"data": [dict(), *_] as records}]:
            documents = records
        case [{"columns": list(names), "data": list(rows)}]:
            return pd.DataFrame(rows, columns=names)
        case [dict(whole)] if not wanted.names & set(map(fold, whole)) and len(whole) == 1:
            (documents,) = (x if isinstance(x, list) else [whole] for x in whole.values())
        case [dict(columns)] if all(isinstance(x, list | dict) for x in columns.values()):
            return pd.DataFrame(columns)
    if not all(isinstance(record, dict) for record in documents):
        raise ValueError('Each row must be a JSON object, such as {"method": "a", "score": 1}.')
    return pd.json_normalize(documents)


def _sheets(path: Path) -> dict[str, list[list[str]]]:
    """Every cell as text. pandas would drop empty rows at the end, which may be failed runs."""
    import openpyxl

    def text(cell: Any) -> str:
        return "" if cell.value is None or cell.data_type == "e" else str(cell.value)

    with contextlib.closing(openpyxl.load_workbook(path, read_only=True, data_only=True)) as book:
        for sheet in book:
            sheet.reset_dimensions()  # writers often state them wrongly
        sheets = {x.title: [list(map(text, row)) for row in x.rows] for x in book}
    for rows in sheets.values():
        width = max(map(len, rows), default=0)
        rows[:] = [row + [""] * (width - len(row)) for row in rows]
    return sheets


def _read_workbook(path: Path, wanted: Wanted) -> pd.DataFrame:
    try:
        rows = _sheets(path)
    except Exception as error:  # a broken workbook fails in zipfile, zlib, the XML parser or later
        raise OSError(f"it is not a whole xlsx workbook ({error})") from error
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
    ".jsonl": _read_json,
    ".ndjson": _read_json,
    ".xlsx": _read_workbook,
    ".xlsm": _read_workbook,
}
