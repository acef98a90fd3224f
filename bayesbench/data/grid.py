"""Find the table among the rows of a text file or a sheet: its header, and what is only padding."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import compute

from bayesbench.base.arrays import Flags, Ints
from bayesbench.data.columns import fold

_HEADER_SEARCH_ROWS = 50
# An editor may leave this many blank lines at the end of a file.
_STRAY_LINES = 2


@dataclass(frozen=True)
class Wanted:
    """The columns that a caller will ask for.

    ``keys`` label the rows. Without any, an empty row is a run whose scores are missing.
    """

    keys: Collection[str] = ()
    values: Collection[str] = ()

    @property
    def names(self) -> set[str]:
        """All of them, as headings are compared."""
        return {fold(name) for name in (*self.keys, *self.values)}


class Grid:
    """Rows of any length, with their cells trimmed and laid end to end."""

    def __init__(self, rows: pa.Array) -> None:
        self.cells = compute.utf8_trim(rows.flatten(), " \t\n\N{NO-BREAK SPACE}\ufeff")
        bounds = rows.offsets.to_numpy()
        self.starts, self.widths = bounds[:-1], np.diff(bounds)
        filled = compute.binary_length(self.cells).to_numpy() > 0
        self.filled = np.diff(np.append(0, filled.cumsum())[bounds])

    def row(self, index: int) -> list[str]:
        """One row's cells."""
        return list(self.cells.slice(self.starts[index], self.widths[index]).to_pylist())

    def column(self, rows: Ints, position: int) -> pa.Array:
        """One cell of each of these rows; empty where a row is too short."""
        present = self.widths[rows] > position
        return self.cells.take(pa.array(self.starts[rows] + position, mask=~present)).fill_null("")

    def table(self, wanted: Wanted) -> pd.DataFrame:
        """The rows under the header, as text."""
        if not self.filled.any():
            return pd.DataFrame()
        top = self._header_row(wanted)
        header, body = self.row(top), np.arange(top + 1, len(self.widths))
        repeats = self._repeats(header, body)
        body = body[~repeats]
        body = body[~self._padding(header, body, wanted)]
        header = self._fitted(header, body, joined=bool(repeats.any()))
        columns = [(name, self.column(body, k)) for k, name in enumerate(header)]
        used = [(name, cells) for name, cells in columns if name or not _empty(cells)]
        return pa.table([x for _, x in used], [name for name, _ in used]).to_pandas()

    def _header_row(self, wanted: Wanted) -> int:
        """The first row with the most wanted names. A title has far fewer cells than the rest."""
        rows, names = np.flatnonzero(self.filled)[:_HEADER_SEARCH_ROWS], wanted.names
        full = np.median(self.filled[rows]) / 2

        def merit(row: int) -> tuple[int, bool]:
            found = len(names.intersection(map(fold, self.row(row))))
            return found, bool(self.filled[row] > full)

        first = int(rows[0])
        return first if names and merit(first)[0] == len(names) else int(max(rows, key=merit))

    def _repeats(self, header: list[str], body: Ints) -> Flags:
        """Where joining files has left the header again."""
        words = ((k, name) for k, name in enumerate(header) if any(map(str.isalpha, name)))
        position, name = next(words, (0, None))
        if name is None:  # a header of numbers alone may well equal a row of scores
            return np.zeros(len(body), dtype=bool)
        first = compute.utf8_trim(self.column(body, position), '"')
        same = compute.equal(compute.utf8_lower(first), name.lower()).to_numpy(False, writable=True)
        same[same] = [_spelling(self.row(row)) == _spelling(header) for row in body[same]]
        return np.asarray(same)

    def _padding(self, header: list[str], body: Ints, wanted: Wanted) -> Flags:
        """The empty rows that stand for no run."""
        empty: Flags = self.filled[body] == 0
        double_spaced = empty[::2].all()  # as Python's csv module writes on Windows
        if wanted.keys:
            return empty
        runs: Flags = empty & (np.maximum(self.widths[body], 1) == len(header))
        if double_spaced:
            runs[::2] = False
        stray = runs.sum() <= _STRAY_LINES and not (runs[:-1] & ~empty[1:]).any()
        return empty if stray and not self.widths[body[runs]].any() else empty & ~runs

    def _fitted(self, header: list[str], body: Ints, joined: bool) -> list[str]:
        """A name for each field of the body. Row names start again in each file that was joined."""
        rows = body[self.filled[body] > 0]
        widths, size = self.widths[rows], len(header)
        if len(rows) and not np.ptp(widths):
            width = int(widths[0])
            if width <= size and not any(header[width:]):
                return header[:width]
            if width == size + 1 and _empty(self.column(rows, size)):
                return header
            if width == size + 1 and (joined or len(self.column(rows, 0).unique()) == len(rows)):
                return ["", *header]  # R's write.table gives its row names no heading
        if (uneven := widths != size).any():
            raise ValueError(
                f"Data row {np.searchsorted(body, rows[uneven.argmax()]) + 1} has "
                f"{widths[uneven.argmax()]} fields, but the header has {size}. Complete or remove "
                "that row, and put quotes around any value that contains the separator."
            )
        return header


def _spelling(row: list[str]) -> list[str]:
    """A byte-order mark before a joined file's header leaves its first quotes in the cell."""
    return [fold(cell.strip('"')) for cell in row]


def _empty(cells: pa.Array) -> bool:
    return not compute.max(compute.binary_length(cells)).as_py()
