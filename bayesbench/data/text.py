"""From a file's bytes to its text, and from delimited text to rows of cells."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path

import chardet
import pyarrow as pa

# What Excel and scripts write. A table has too little prose to tell other code pages from these.
_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252")
_SEPARATORS = ",;\t| "
COMPRESSIONS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd"}
_ONE_NUMBER = re.compile(r"(?i)[+-]?(\d+(,\d+)?(e[+-]?\d+)?|inf|nan|na|#?n/a|\"\")")
_QUOTED = re.compile(r'"[^"]*"')
_SNIFFED_CHARACTERS, _SNIFFED_LINES = 2**18, 60
# An open quote would swallow this last line.
_END = "end of file"
_BATCH_ROWS = 500
CELLS = pa.large_list(pa.large_string())


def read_text(path: Path) -> io.TextIOWrapper:
    """Decompress and decode a file. Every kind of line end is read as a newline."""
    with pa.input_stream(path, compression=COMPRESSIONS.get(path.suffix.lower())) as stream:
        raw = stream.read()
    encoding = chardet.detect(raw, include_encodings=_ENCODINGS, max_bytes=len(raw) + 1)["encoding"]
    return io.TextIOWrapper(io.BytesIO(raw), encoding or "utf-8")


def split_cells(text: io.TextIOWrapper) -> pa.Array:
    """A list of cells for each line, exactly as typed."""
    with _rows(text, separator := separator_of(text)) as rows:
        batches = iter(lambda: list(islice(rows, _BATCH_ROWS)), [])
        cells = pa.concat_arrays([pa.array(batch, CELLS) for batch in batches])
    _require_end(cells[-1].as_py(), separator)
    return cells[:-1]


def split_rows(text: io.TextIOWrapper, separator: str) -> list[list[str]]:
    """The same as lists, for a small file whose separator is known."""
    with _rows(text, separator) as rows:
        *cells, last = rows
    _require_end(last, separator)
    return cells


@contextmanager
def _rows(text: io.TextIOWrapper, separator: str) -> Iterator[Iterator[list[str]]]:
    usual_limit = csv.field_size_limit(2**31 - 1)  # a cell may hold a whole log
    try:
        yield csv.reader(chain(text, [_END]), delimiter=separator, skipinitialspace=True)
    finally:
        csv.field_size_limit(usual_limit)


def _require_end(last: list[str], separator: str) -> None:
    if last != _END.split(separator):
        raise csv.Error("a quote is never closed")


def separator_of(text: io.TextIOWrapper) -> str:
    """What separates the cells of a text that has not been read yet."""
    start = text.read(_SNIFFED_CHARACTERS)
    text.seek(0)
    return _separator(start)


def _separator(start: str) -> str:
    """Only a character that most lines have, outside quotes, can separate their cells."""
    if "\0" in start:
        raise UnicodeError("it is not text")
    lines = [x.strip(" ") for x in _QUOTED.sub('""', start).split("\n") if x.strip()]
    lines = ([x for x in lines if not x.startswith("# ")] or lines)[:_SNIFFED_LINES]
    if (
        "," not in "".join(lines[:1])
        and all(map(_ONE_NUMBER.fullmatch, lines[1:]))
        and len(lines) > 1
    ):
        return ";"  # a single column, in which any comma is a decimal mark
    candidates = [x for x in _SEPARATORS if 2 * sum(x in line for line in lines) > len(lines)]
    if len(candidates) > 1:
        import clevercsv  # it is slow to import, and most files leave no choice

        dialect = clevercsv.Sniffer().sniff("\n".join(lines), candidates)
        if dialect and dialect.delimiter:
            return str(dialect.delimiter)
    return candidates[0] if candidates else ","
