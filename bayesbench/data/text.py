"""From a file's bytes to its text, and from delimited text to rows of cells."""

import csv
import io
import re
from itertools import islice
from pathlib import Path

import chardet
import pyarrow as pa

# What Excel and scripts write. A table has too little prose to tell other code pages from these.
_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252")
_SEPARATORS = ",;\t| "
_ONE_NUMBER = re.compile(r"[+-]?\d+(,\d+)?([eE][+-]?\d+)?|NA")
_SNIFFED_LINES = 60
_BATCH_ROWS = 500
CELLS = pa.large_list(pa.large_string())


def read_text(path: Path) -> io.TextIOWrapper:
    """Decompress and decode a file. Every kind of line end is read as a newline."""
    with pa.input_stream(path, compression="detect") as stream:
        raw = stream.read()
    encoding = chardet.detect(raw, include_encodings=_ENCODINGS, max_bytes=len(raw) + 1)["encoding"]
    if encoding is None:
        raise UnicodeError("it is not text")
    return io.TextIOWrapper(io.BytesIO(raw), encoding)


def split_cells(text: io.TextIOWrapper) -> pa.Array:
    """A list of cells for each line, exactly as typed."""
    separator = _separator(list(islice(text, _SNIFFED_LINES)))
    text.seek(0)
    rows = csv.reader(text, delimiter=separator, skipinitialspace=True, strict=True)
    batches = iter(lambda: list(islice(rows, _BATCH_ROWS)), [])
    return pa.chunked_array([pa.array(x, CELLS) for x in batches], CELLS).combine_chunks()


def _separator(lines: list[str]) -> str:
    """Only a character that the header and the rows both have can separate them."""
    lines = [line.strip(" \n") for line in lines if line.strip()]
    if "," not in "".join(lines[:1]) and all(map(_ONE_NUMBER.fullmatch, lines[1:])):
        return ";"  # a single column, in which any comma is a decimal mark
    candidates = [x for x in _SEPARATORS if 2 * sum(x in line for line in lines) > len(lines)]
    if len(candidates) > 1:
        import clevercsv  # it is slow to import, and most files leave no choice

        dialect = clevercsv.Sniffer().sniff("\n".join(lines), candidates)
        if dialect and dialect.delimiter:
            return str(dialect.delimiter)
    return candidates[0] if candidates else ","
